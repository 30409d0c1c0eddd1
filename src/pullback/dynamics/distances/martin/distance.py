"""Martin's cepstral distance."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pullback.core.arrays import Complexes, Floats, Ints
from pullback.core.compiled.jit import fast_kernel
from pullback.dynamics.distances.chunks import in_chunks
from pullback.dynamics.distances.martin.modes import Modes, mode_products
from pullback.dynamics.distances.martin.output_spaces import ModelSpaces, OutputSpaces, model_spaces
from pullback.dynamics.distances.martin.subspace_angles import by_angles, overlaps, squared_sines
from pullback.dynamics.models.ar import ARModels
from pullback.dynamics.models.arma import ARMAModels
from pullback.dynamics.models.batch import Batch
from pullback.dynamics.models.convert import comparable, in_arma_form
from pullback.dynamics.models.state_space import suits_polynomials
from pullback.metrics.distance import IndexedDistance

# A d² below this many times its rounding error is measured again, through the sines.
_DOUBT = 1e7 * np.finfo(np.float64).eps
# A right angle would make the distance infinite; its cosine counts as this.
_MIN_COSINE = 1e-16
_LANES = 256
_MAX_MODES = 256


@dataclass(frozen=True)
class MartinDistance(IndexedDistance):
    """d² = -log Π cos² of the subspace angles (Martin 2000; De Cock and De Moor 2002).

    For one channel that is Σ k (c_k - c'_k)² over the cepstra, a Euclidean distance. For several,
    the triangle inequality can fail. The noise plays no part.
    """

    def tile_for(self, a: Any) -> int:
        if isinstance(a, Modes):
            return min(int(15_000 / a.modes.shape[1] ** 1.5), 256)
        return 64 if isinstance(a, ModelSpaces) else 256

    def prepare(self, *batches: Any) -> tuple[Any, ...]:
        models: list[Any] = comparable(*batches)
        if suits_polynomials(*models):
            return tuple(_Roots.of(each) for each in in_arma_form(*models))
        # Modes need VAR models of one order, since padding would repeat the pole at zero.
        orders = {each.order if isinstance(each, ARModels) else 0 for each in models}
        if len(orders) == 1 and 0 < orders.pop() * models[0].n_channels <= _MAX_MODES:
            return tuple(map(Modes.of, models))
        return model_spaces(*models)

    def indexed(self, a: Any, b: Any, rows: Ints, columns: Ints) -> Floats:
        if isinstance(a, ModelSpaces):
            return by_angles(_from_angles, a, b, rows, columns)
        errors = a.errors[rows] + b.errors[columns]
        if isinstance(a, Modes):
            products, own_errors = mode_products(a.modes, b.modes, rows, columns)
            errors += own_errors
        else:
            products = _products(a, b, rows, columns)
        sq_distances = a.norms[rows] + b.norms[columns] - 2 * products
        close = np.flatnonzero(~(sq_distances > _DOUBT * errors))
        sq_distances[close] = 0
        distances = np.sqrt(sq_distances)
        distances[close] = in_chunks(
            _measure_close, a.models, b.models, rows[close], columns[close], 4096
        )
        return distances


@dataclass(frozen=True, eq=False)
class _Roots(Batch):
    models: ARMAModels
    poles: Complexes
    zeros: Complexes
    #: Σ k c_k², and its rounding error in units of the last place.
    norms: Floats
    errors: Floats

    @classmethod
    def of(cls, models: ARMAModels) -> Self:
        poles, zeros, places = models.poles(), models.zeros(), np.arange(len(models))
        bare = cls.unchecked(models, poles, zeros, None, None)
        margins = np.maximum(1 - np.abs(np.concatenate([poles, zeros], axis=1)), 1e-16)
        errors = (1 / margins).sum(axis=1)
        return cls.unchecked(models, poles, zeros, _products(bare, bare, places, places), errors)


def _products(a: _Roots, b: _Roots, rows: Ints, columns: Ints) -> Floats:
    """Σ k c_k c'_k = -Σ ± log |1 - x y| over the roots x of one model and y of the other."""
    total = np.zeros(len(rows))
    for own, sign in ((a.poles, 1), (a.zeros, -1)):
        for other, other_sign in ((b.poles, 1), (b.zeros, -1)):
            if own.size and other.size:
                logs = np.zeros(len(rows))
                products = _resultants(own, other, rows, columns, logs)
                total -= sign * other_sign / 2 * (np.log(products) + logs)
    return total


@fast_kernel
def _resultants(
    own: Complexes, other: Complexes, rows: Ints, columns: Ints, logs: Floats
) -> Floats:
    """Π |1 - x y|² for each pair, less the factors whose logarithms are added to `logs`."""
    products = np.ones(len(rows))
    parts, factors = np.empty((other.shape[1], 2, _LANES)), np.empty(_LANES)
    first = 0
    while first < len(rows):
        # Pairs that share their first model go side by side in vector lanes.
        width = 0
        while first + width < len(rows) and width < _LANES and rows[first + width] == rows[first]:
            for j in range(other.shape[1]):
                y = other[columns[first + width], j]
                parts[j, 0, width], parts[j, 1, width] = y.real, y.imag
            width += 1
        for x in own[rows[first]]:
            if x.imag < 0:  # Its conjugate gives the same factor.
                continue
            factors[:width] = 1.0
            for j in range(len(parts)):
                for lane in range(width):
                    real = 1 - x.real * parts[j, 0, lane] + x.imag * parts[j, 1, lane]
                    imag = x.real * parts[j, 1, lane] + x.imag * parts[j, 0, lane]
                    factors[lane] *= real * real + imag * imag
            for lane in range(width):
                factor = factors[lane]
                product = products[first + lane] * (factor * factor if x.imag > 0 else factor)
                if not 1e-250 < product < 1e250:
                    logs[first + lane] += (2 if x.imag > 0 else 1) * np.log(factor)
                else:
                    products[first + lane] = product
        first += width
    return products


def _measure_close(a: Any, b: Any, rows: Ints, columns: Ints) -> Floats:
    (own, rows), (other, columns) = (np.unique(x, return_inverse=True) for x in (rows, columns))
    first, second = model_spaces(a[own], b[other])
    return by_angles(_from_angles, first, second, rows, columns)


def _from_angles(larger: OutputSpaces, smaller: OutputSpaces) -> Floats:
    overlap = overlaps(larger, smaller)
    square = overlap if larger.size == smaller.size else np.linalg.qr(overlap, mode="r")
    sq_distances = -2 * np.maximum(np.linalg.slogdet(square)[1], smaller.size * np.log(_MIN_COSINE))
    close = sq_distances < 0.01
    if close.any():
        sines = squared_sines(larger[close], smaller[close], overlap[close])
        sq_distances[close] = np.abs(np.log1p(-sines).sum(axis=1))
    return np.sqrt(sq_distances)
