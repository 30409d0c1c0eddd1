"""The Fréchet mean: the model with the least weighted sum of squared Fisher distances."""

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.errors import ConvergenceError, InputError
from pullback.dynamics.distances.fisher.coordinates import from_coordinates, to_coordinates
from pullback.dynamics.distances.fisher.geometry import departures, space_of
from pullback.dynamics.models.linear import LinearModels

_MEAN_TOLERANCE, _MEAN_STEPS = 1e-4, 60


def _is_model(point: Floats, like: LinearModels) -> bool:
    try:
        from_coordinates(point, like)
    except InputError:
        return False
    return True


def frechet_mean(models: LinearModels, weights: Floats) -> LinearModels:
    """Gradient descent on Σ weight · distance² / 2, with Barzilai and Borwein's step lengths."""
    cases = np.flatnonzero(weights)
    space, ends, weights = space_of(models), to_coordinates(models[cases]), weights[cases]
    if (ends == ends[0]).all():
        return models[cases[:1]]

    def examine(point: Floats) -> tuple[float, Floats, Floats]:
        """The mean squared distance, and its direction of descent as a vector and a momentum."""
        starts = np.repeat(point, len(ends), axis=0)
        names = np.full(len(ends), "(the mean)"), cases
        distances, tangents = departures(space, starts, ends, names, _MEAN_TOLERANCE**2 / 100)
        descent = weights[None] @ tangents
        return float(weights @ distances**2), descent, space.momentum(point, descent)

    point: Floats = weights[None] @ ends
    # A start at the edge of stability would have a poorly defined gradient.
    while not _is_model(space.contracted(point, np.array([1.001])), models):
        point = space.contracted(point, np.array([0.97]))
    (variance, descent, momentum), stride = examine(point), 1.0
    for _ in range(_MEAN_STEPS):
        slope = np.vdot(descent, momentum)
        if slope <= _MEAN_TOLERANCE**2 * variance + 1e-24:
            return from_coordinates(point, models)
        trial = point + stride * descent
        if _is_model(trial, models):
            new_variance, new_descent, new_momentum = examine(trial)
            # Near the mean, the change of the variance is below the accuracy of the distances.
            flatter = np.vdot(new_descent, new_momentum) < slope
            if new_variance < variance or (flatter and new_variance < variance * (1 + 1e-4)):
                curvature = (1 - np.vdot(descent, new_momentum) / slope) / stride
                point, variance, descent, momentum = trial, new_variance, new_descent, new_momentum
                stride = 1 / max(curvature, 0.5)
                continue
        stride /= 3
    raise ConvergenceError(
        f"the Fréchet mean of {len(ends)} models did not settle in {_MEAN_STEPS} steps; "
        "use a lower order, or models further from instability"
    )
