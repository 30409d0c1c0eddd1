"""The inverse of the VAR metric along a path, as `FilterSpace.precondition` applies it.

`preconditioner` and `precondition` are compiled by `solver`.
"""

import math
from typing import NamedTuple

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.compiled.jit import subroutine
from pullback.core.compiled.simd import WIDTH, broadcast, lane_sum, load, store
from pullback.core.compiled.simd_matrices import (
    add_symmetric,
    cholesky_solve,
    outer,
    place,
    transposed,
    zeros,
)
from pullback.dynamics.distances.fisher.var_kernels import filter_size, noise_factors, read, write


class Cometric(NamedTuple):
    """G⁻¹, in matrices (nodes / 16, rows, columns, 16). On the lags it is Φ -> Σ Φ Γ⁻¹."""

    covariances: Floats
    whiteners: Floats
    precisions: Floats
    weights: Floats
    #: Upper triangular U, where Uᵀ U is the mean of G⁻¹ along the path.
    mean_root: Floats


def preconditioner(d: int, metric: tuple[Floats, Floats], weights: Floats) -> Cometric:
    position, lagged = metric
    (groups, n), size = lagged.shape[:2], filter_size(d, position)
    covariances, whiteners = np.empty((groups, d, d, WIDTH)), np.empty((groups, d, d, WIDTH))
    precisions = np.zeros(lagged.shape)
    mean = np.zeros((len(position), -(-len(position) // WIDTH) * WIDTH))
    for group in range(groups):
        whitener, root = noise_factors(read(d, position, group * WIDTH)[1])
        place(whitener, whiteners[group])
        place(outer(root, root), covariances[group])
        stack = zeros(2 * n, n)
        place(lagged[group], stack)
        for i in range(n):
            store(stack, (i, i, 0), load(stack, (i, i, 0)) * (1 + 1e-13))
            store(stack, (n + i, i, 0), broadcast(1.0))
        cholesky_solve(stack)
        add_symmetric(precisions[group], 1.0, stack[n:], stack[n:])

        weight = load(weights, group * WIDTH)
        for i in range(size):
            row, column = i // d % d, i // (d * d) * d + i % d
            for lag in range(column // d, n // d):
                for other in range(d):
                    share, j = weight * load(covariances, (group, row, other, 0)), lag * d
                    for k in range(d):
                        term = share * load(precisions, (group, column, j + k, 0))
                        mean[i, (j + other) * d + k] += lane_sum(term)
        for i in range(d):
            mean[size + i, size + i] = 2.0
            first = size + d + i * (i - 1) // 2
            share = weight * load(root, (i, i, 0)) * load(root, (i, i, 0))
            for k in range(i):
                for j in range(k + 1):
                    for other in range(j, k + 1):
                        term = load(whitener, (k, j, 0)) * load(whitener, (k, other, 0))
                        mean[first + j, first + other] += lane_sum(share * term)
    _factorise(mean)
    return Cometric(covariances, whiteners, precisions, weights, mean)


@subroutine
def _factorise(matrix: Floats) -> None:
    """Cholesky's Uᵀ U in the upper triangle, for rows that are padded to whole lanes."""
    for i in range(len(matrix)):
        matrix[i, i] *= 1 + 1e-14
        scale = 0.0
        for j in range(i - i % WIDTH, matrix.shape[1], WIDTH):
            even, odd = load(matrix, (i, j)), broadcast(0.0)
            for k in range(1, i, 2):
                even -= matrix[k - 1, i] * load(matrix, (k - 1, j))
                odd -= matrix[k, i] * load(matrix, (k, j))
            if i % 2:
                even -= matrix[i - 1, i] * load(matrix, (i - 1, j))
            store(matrix, (i, j), even + odd)
            if j <= i:
                scale = 1 / math.sqrt(matrix[i, i])
            store(matrix, (i, j), scale * (even + odd))
        for j in range(i):
            matrix[i, j] = 0.0


@subroutine
def _solve(root: Floats, vector: Floats) -> None:
    """vector = (Uᵀ U)⁻¹ vector, for a `vector` as long as U's padded rows."""
    for i in range(len(root)):
        entry = vector[i] / root[i, i]
        for j in range(i - i % WIDTH, len(vector), WIDTH):
            store(vector, j, load(vector, j) - entry * load(root, (i, j)))
        vector[i] = entry
    for i in range(len(root) - 1, -1, -1):
        entry, vector[i], known = vector[i], 0.0, broadcast(0.0)
        for j in range(i - i % WIDTH, len(vector), WIDTH):
            known += load(vector, j) * load(root, (i, j))
        vector[i] = (entry - lane_sum(known)) / root[i, i]


@subroutine
def _times(d: int, cometric: Cometric, momenta: Floats) -> Floats:
    velocities = np.empty(momenta.shape)
    for group in range(len(cometric.whiteners)):
        (wide, noise), whitener = read(d, momenta, group * WIDTH), cometric.whiteners[group]
        wide = outer(cometric.covariances[group], outer(cometric.precisions[group], wide))
        # Row i of W has as its metric the covariance of the channels before i, over a variance.
        whitened = outer(noise, whitener)
        for i in range(d):
            scale = load(whitener, (i, i, 0))
            for j in range(d):
                entry = load(whitened, (i, j, 0)) / (scale * scale) if j < i else broadcast(0.0)
                store(whitened, (i, j, 0), entry)
        change = outer(whitened, transposed(whitener))
        for i in range(d):
            store(change, (i, i, 0), 2.0 * load(noise, (i, i, 0)))
        write(wide, change, 1.0, velocities, group * WIDTH)
    return velocities


def precondition(d: int, cometric: Cometric, gradient: Floats) -> Floats:
    """G⁻¹ (gradient / weight - λ) / 2, with the λ that keeps the path's end in place."""
    size, count = gradient.shape
    momenta, drift = gradient.copy(), np.zeros(cometric.mean_root.shape[1])
    step = _times(d, cometric, momenta)
    # The second round removes what rounding left of the large multiplier.
    for _ in range(2):
        for i in range(size):
            drift[i] = 0.0
            for j in range(0, count, WIDTH):
                drift[i] += lane_sum(load(step, (i, j)))
        _solve(cometric.mean_root, drift)
        for i in range(size):
            for j in range(0, count, WIDTH):
                store(momenta, (i, j), load(momenta, (i, j)) - drift[i] * load(cometric.weights, j))
        step = _times(d, cometric, momenta)
    for i in range(size):
        for j in range(0, count, WIDTH):
            store(step, (i, j), load(step, (i, j)) / (2.0 * load(cometric.weights, j)))
    return step
