"""The exponential map, by integrating Hamilton's equations."""

import numpy as np
from scipy.integrate import DOP853

from pullback.core.arrays import Floats
from pullback.core.errors import ConvergenceError, InputError
from pullback.core.parallel import spans
from pullback.dynamics.distances.fisher.coordinates import from_coordinates, to_coordinates
from pullback.dynamics.distances.fisher.geometry import space_of
from pullback.dynamics.models.linear import LinearModels

# A geodesic that comes this near the unit circle is taken to have reached it. It cannot be seen to
# cross: in the coefficients it touches the edge and turns back, as sin t does at 1.
_EDGE = 1e-8
_MAX_STEPS = 2_000
_TOGETHER = 64


def _margins(points: Floats, like: LinearModels) -> Floats:
    """How far inside the unit circle each model's poles and zeros are."""
    models = from_coordinates(points, like)
    return 1 - np.abs(np.hstack([models.poles(), models.zeros()])).max(axis=1, initial=0)


def _follow(models: LinearModels, tangents: Floats, first_case: int) -> Floats:
    space, points = space_of(models), to_coordinates(models)
    momenta = space.momentum(points, tangents)
    edges = np.minimum(_EDGE, _margins(points, models) / 10)

    def rates(_: float, state: Floats) -> Floats:
        return np.ravel(space.flow(*state.reshape(2, *points.shape)))

    # Each coordinate's error is measured by the length that it stands for.
    sizes = np.sqrt(np.einsum("nii->ni", space.tensor(points)))
    sizes = np.where(sizes > 0, sizes, 1)
    tolerances = 1e-10 * np.ravel([1 / sizes, sizes])
    solver = DOP853(rates, 0, np.ravel([points, momenta]), 1, rtol=1e-10, atol=tolerances)
    for _ in range(_MAX_STEPS):
        solver.step()
        reached = solver.y.reshape(2, *points.shape)[0]
        clearances = _margins(reached, models) / edges
        case = first_case + int(clearances.argmin())
        if clearances.min() < 1:
            raise InputError(
                f"the geodesic from model {case} leaves the stable models after {solver.t:.4g} "
                "of its tangent; shorten the tangent"
            )
        if solver.status == "finished":
            return reached
        if solver.status == "failed":
            break
    raise ConvergenceError(
        f"the geodesic from model {case} could not be followed past {solver.t:.4g} of its "
        "tangent, where the metric is nearly singular; shorten the tangent"
    )


def exponential(models: LinearModels, tangents: Floats) -> LinearModels:
    """Where the geodesic that leaves each model with its tangent is after unit time."""
    reached = np.empty(tangents.shape)
    # A trial step past the edge gives NaN, which the integrator takes as a step too long.
    with np.errstate(all="ignore"):
        for span in spans(len(models), _TOGETHER):
            reached[span] = _follow(models[span], tangents[span], span.start)
    return from_coordinates(reached, models)
