"""Discrete Lyapunov (Stein) equations, for whole batches at once."""

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.errors import ConvergenceError

MAX_DOUBLINGS = 64
MAX_SQUARINGS = 48
TOO_CLOSE = "a model is too close to instability for its covariance to be found; lower its order"
# Squaring a matrix whose powers swell past this squared norm leaves fewer than nine digits.
_TRUSTED_SWELL = 1e5


def solve_stein(left: Floats, right: Floats, constant: Floats) -> Floats:
    """X = Σ_k left^k · constant · (rightᵀ)^k, which solves X = left X rightᵀ + constant.

    All are matrices, or batches of one length. Each step doubles the number of terms, so a pole at
    1 - ε costs log₂(1/ε) steps.
    """
    total, swell = _sum_by_doubling(left, right, constant)
    doubtful = ~(swell < _TRUSTED_SWELL)
    if doubtful.any():
        left, left_basis, left_inverse = triangular_form(left[doubtful])
        right, right_basis, right_inverse = triangular_form(right[doubtful])
        redone, swell = _sum_by_doubling(
            left, right, left_inverse @ constant[doubtful] @ right_inverse.mT
        )
        if not np.isfinite(swell).all():
            raise ConvergenceError(TOO_CLOSE)
        total[doubtful] = left_basis @ redone @ right_basis.mT
    return total


def squarings(moves: Floats) -> list[Floats]:
    """A, A², A⁴, ... while they matter; a single matrix of NaN if any A is unstable."""
    powers = [moves]
    while len(powers) < MAX_SQUARINGS and (size := np.abs(powers[-1]).max(initial=0)) < 1e30:
        if size < 1e-9:
            return powers[:-1]
        powers.append(powers[-1] @ powers[-1])
    return [np.full_like(moves, np.nan)]


def gramian(powers: list[Floats], root: Floats) -> Floats:
    """Σ_k A^k root rootᵀ (Aᵀ)^k, from the `squarings` of A."""
    total = root @ root.mT
    for power in powers:
        total = total + power @ total @ power.mT
    return total


def triangular_form(matrices: Floats) -> tuple[Floats, Floats, Floats]:
    """(S, T, T⁻¹) with matrices = T S T⁻¹ and S in real Schur form, whose powers keep its poles."""
    from scipy.linalg import matrix_balance, schur

    forms, bases, inverses = (np.empty(matrices.shape) for _ in range(3))
    for i, matrix in enumerate(matrices if matrices.size else ()):
        balanced, (scale, _) = matrix_balance(matrix, permute=False, separate=True)
        forms[i], axes = schur(balanced)
        bases[i], inverses[i] = scale[:, None] * axes, axes.T / scale
    return forms, bases, inverses


def _sum_by_doubling(left: Floats, right: Floats, total: Floats) -> tuple[Floats, Floats]:
    """The sums, and the largest squared norm of a power on the way: inf if they never vanish."""
    shared, swell = left is right, np.zeros(total.shape[:-2])
    right = np.ascontiguousarray(right.mT)
    with np.errstate(over="ignore", invalid="ignore"):
        for _ in range(MAX_DOUBLINGS):
            total = total + left @ total @ right
            left = left @ left
            right = np.ascontiguousarray(left.mT) if shared else right @ right
            sizes = [np.einsum("...ij,...ij", power, power) for power in (left, right)]
            swell = np.maximum(swell, np.maximum(*sizes))
            vanished = sizes[0] * sizes[1] < 1e-32
            if (vanished | ~np.isfinite(swell)).all():
                break
    return total, np.where(vanished, swell, np.inf)
