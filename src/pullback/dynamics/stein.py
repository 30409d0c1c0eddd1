"""Discrete Lyapunov (Stein) equations, for whole batches at once."""

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.errors import ConvergenceError

_MOST_DOUBLINGS = 64


def solve_stein(left: Floats, right: Floats, constant: Floats) -> Floats:
    """X = Σ_k left^k · constant · (rightᵀ)^k, which solves X = left X rightᵀ + constant.

    Each step doubles the number of terms, so a pole at 1 - ε costs log₂(1/ε) steps.
    """
    total, right = constant, right.mT
    with np.errstate(over="ignore", invalid="ignore"):
        for _ in range(_MOST_DOUBLINGS):
            total = total + left @ total @ right
            left, right = left @ left, right @ right
            if np.vdot(left, left) * np.vdot(right, right) < 1e-32:
                return total
    raise ConvergenceError("a model is too close to instability for its covariance to be found")
