"""Many small regressions, each from the moments of its inputs and targets."""

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.compiled.jit import fast_kernel, kernel
from pullback.core.compiled.simd import WIDTH
from pullback.core.compiled.simd_matrices import cholesky_solve, zeros

# Up to this size, much of the time in LAPACK and BLAS goes on a lock that all threads share.
_SMALL = 48


def regressions(moments: Floats, targets: int) -> tuple[Floats, Floats]:
    """The weights that predict the last `targets` rows from the others, and the errors' scatter.

    `moments` are positive definite, held in their lower triangles, and are spoiled.
    """
    count, size, _ = moments.shape
    if size > _SMALL:
        moments = np.linalg.cholesky(moments)
    elif not _factorise(moments):
        raise np.linalg.LinAlgError("the moments are not positive definite")
    weights = np.zeros((count, targets, size - targets))
    scatter = np.zeros((count, targets, targets))
    _solve(moments, weights, scatter)
    return weights, scatter


@kernel
def _factorise(matrices: Floats) -> bool:
    """Cholesky's factors, in place and sixteen at a time. Tells whether all of them exist."""
    count, size, _ = matrices.shape
    stack = zeros(size, size)
    for first in range(0, count, WIDTH):
        width = min(WIDTH, count - first)
        for i in range(size):
            for j in range(i + 1):
                for lane in range(width):
                    stack[i, j, lane] = matrices[first + lane, i, j]
        cholesky_solve(stack)
        for lane in range(width):
            if not stack[-1, -1, lane] > 0:
                return False
            for i in range(size):
                for j in range(i + 1):
                    matrices[first + lane, i, j] = stack[i, j, lane]
    return True


@fast_kernel
def _solve(factors: Floats, weights: Floats, scatter: Floats) -> None:
    """Add L₂₁ L₁₁⁻¹ and L₂₂ L₂₂ᵀ of each factor to zeros."""
    count, targets, inputs = weights.shape
    for case in range(count):
        factor, found = factors[case], weights[case]
        for i in range(inputs - 1, -1, -1):
            row, scale = factor[i], 1.0 / factor[i, i]
            for target in range(targets):
                known = found[target]
                weight = (factor[inputs + target, i] - known[i]) * scale
                known[i] = weight
                for j in range(i):
                    known[j] += weight * row[j]
        for i in range(targets):
            for j in range(i + 1):
                for k in range(inputs, inputs + j + 1):
                    scatter[case, i, j] += factor[inputs + i, k] * factor[inputs + j, k]
                scatter[case, j, i] = scatter[case, i, j]
