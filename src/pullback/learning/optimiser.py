"""The two searches over a family's parameters."""

from collections.abc import Callable

import numpy as np
from scipy import optimize

from pullback.core.arrays import Floats
from pullback.core.errors import ConvergenceError

#: Parameters to a value and its gradient.
Loss = Callable[[Floats], tuple[float, Floats]]

MAX_ITERATIONS = 1000


def penalised(loss: Loss, weight: float, centre: Floats) -> Loss:
    """`loss` plus `weight` times the squared distance from `centre`."""

    def total(parameters: Floats) -> tuple[float, Floats]:
        value, gradient = loss(parameters)
        offset = parameters - centre
        return value + weight * float(offset @ offset), gradient + 2 * weight * offset

    return total


def descend(loss: Loss, start: Floats, bounds: tuple[float, float], tolerance: float) -> Floats:
    """A local minimum by L-BFGS, reached when a step gains less than `tolerance`."""
    box = optimize.Bounds(*bounds) if np.isfinite(bounds).any() else None
    options = {"ftol": tolerance, "maxiter": MAX_ITERATIONS, "maxls": 50}
    result = optimize.minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=box, options=options
    )
    if not (result.success and np.isfinite(result.fun)):
        raise ConvergenceError(
            f"the search for a map stopped after {result.nit} iterations without converging "
            f"({result.message.strip(': ')}); use more regularization, and check the gradients "
            "of any family or objective of your own"
        )
    return result.x


def compass_search(
    value: Callable[[Floats], float], start: Floats, bounds: tuple[float, float], steps: list[float]
) -> Floats:
    """Move along one axis at a time for as long as that helps, with each of `steps` in turn.

    It needs no derivative, and ends because it moves downhill on a grid within finite `bounds`.
    """
    best, lowest = start, value(start)
    seen = {best.tobytes()}
    for step in steps:
        improved = True
        while improved:
            improved = False
            for move in step * np.concatenate([np.eye(len(start)), -np.eye(len(start))]):
                trial = (best + move).clip(*bounds)
                if trial.tobytes() not in seen:
                    seen.add(trial.tobytes())
                    if (tried := value(trial)) < lowest:
                        best, lowest, improved = trial, tried, True
    return best
