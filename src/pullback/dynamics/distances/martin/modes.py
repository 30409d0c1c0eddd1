"""Martin's distance between VAR models, from their modes.

A mode is the free response c λᵏ. Two have the inner product c* c' / (1 - λ* λ'), so the product of
the angles' cosines is a ratio of determinants, and no Stein equation has to be solved.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pullback.core.arrays import Complexes, Floats, Ints
from pullback.core.compiled.jit import kernel
from pullback.core.compiled.simd import WIDTH, broadcast, log, sqrt, store
from pullback.dynamics.distances.gap.complex_columns import inner, new_stack, put, subtract
from pullback.dynamics.models.ar import ARModels
from pullback.dynamics.models.batch import Batch
from pullback.dynamics.models.lags import companion


@dataclass(frozen=True, eq=False)
class Modes(Batch):
    models: ARModels
    #: (n, modes, d + 1): the c of each mode of unit length, and then its λ.
    modes: Complexes
    #: log det of the modes' Gram matrix, and its rounding error in units of the last place.
    norms: Floats
    errors: Floats

    @classmethod
    def of(cls, models: ARModels) -> Self:
        poles, states = np.linalg.eig(companion(models.coefficients))
        # The oldest lag of a state is the largest, and is not zero even if its pole is.
        shapes = states[:, -models.n_channels :].mT
        with np.errstate(all="ignore"):
            margins = np.maximum(1 - np.abs(poles[:, :, None]) ** 2, 1e-16)
            shapes = np.nan_to_num(
                shapes * np.sqrt(margins) / np.linalg.norm(shapes, axis=2, keepdims=True)
            )
            gram = shapes.conj() @ shapes.mT / (1 - poles.conj()[:, :, None] * poles[:, None])
        # Repeated poles may have too few modes. The error then tells that they are of no use.
        sizes = np.maximum(np.linalg.eigvalsh(np.nan_to_num(gram)), 1e-100)
        errors = (1 / sizes).sum(axis=1) + (1 / margins).sum(axis=(1, 2))
        modes = np.concatenate([shapes, poles[:, :, None]], axis=2).astype(np.complex128, order="C")
        return cls.unchecked(models, modes, np.log(sizes).sum(axis=1), errors)


@kernel
def mode_products(a: Complexes, b: Complexes, rows: Ints, columns: Ints) -> Floats:
    """log |det| of the inner products of each pair's modes, and its error, as (2, pairs)."""
    count, n, d = len(rows), a.shape[1], a.shape[2] - 1
    own, other, products = new_stack(n, d + 1), new_stack(n, d + 1), new_stack(n, n)
    out = np.empty((2, count + WIDTH))
    for first in range(0, count, WIDTH):
        for lane in range(WIDTH):
            pair = min(first + lane, count - 1)
            for i in range(n):
                for k in range(d + 1):
                    x, y = a[rows[pair], i, k], b[columns[pair], i, k]
                    own[i, k, 0, lane], own[i, k, 1, lane] = x.real, x.imag
                    other[i, k, 0, lane], other[i, k, 1, lane] = y.real, y.imag
        total = error = broadcast(0.0)
        for j in range(n):
            for i in range(n):
                real, imag = inner(own, i, 0, other, j, 0, d)
                ratio, turn = inner(own, i, d, other, j, d, 1)
                rest = 1.0 - ratio
                scale = 1.0 / (rest * rest + turn * turn)
                rest, turn = scale * rest, scale * turn
                put(products, j, i, real * rest - imag * turn, imag * rest + real * turn)
        # Gram-Schmidt gives the determinant's size with no pivoting, which lanes could not share.
        for i in range(n):
            scale = 1.0 / inner(products, i, 0, products, i, 0, n)[0]
            total, error = total + log(scale), error + sqrt(scale)
            for j in range(i + 1, n):
                real, imag = inner(products, i, 0, products, j, 0, n)
                subtract(products, j, scale * real, scale * imag, products, i)
        store(out, (0, first), -0.5 * total)
        store(out, (1, first), error)
    return out[:, :count]
