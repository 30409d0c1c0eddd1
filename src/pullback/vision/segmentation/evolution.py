"""Gradient descent of an outline under a chosen inner product."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.counts import check_count, check_positive
from pullback.core.errors import InputError
from pullback.data.shapes.aliases import ShapeLike
from pullback.data.shapes.inputs import as_shape
from pullback.data.shapes.shape import Shape
from pullback.shapes.sobolev import as_fields
from pullback.vision.segmentation.energies import EnergyFunction
from pullback.vision.segmentation.inner_products import Gradient, MetricLike, as_product
from pullback.vision.segmentation.tidying import tidy

# The product is built anew, on an evenly sampled and untangled outline, after this many steps.
_STAGE = 10
_POINTS_PER_SIZE = 24
# The farthest that a point moves in one step, and the least worth trying, in spacings.
_MAX_STEP, _MIN_STEP = 1.0, 1 / 256
# A stage that moves the outline by fewer spacings than this, on average, is the last.
_AT_REST = 0.01


@dataclass(frozen=True, eq=False)
class Evolution:
    """The course of a descent.

    Attributes:
        path: the outline at the start and after every ten steps. None crosses itself.
        energies: the energy of each.
        stopped: "converged"; "steps" if those ran out; "vanished" if the last shrank to nothing.

    Examples:
        >>> course = pb.evolve(np.pad(np.ones((20, 20), bool), 5), pb.EdgeEnergy(), steps=10)
        >>> len(course.path), course.stopped
        (2, 'steps')
    """

    path: list[Shape]
    energies: Floats
    stopped: Literal["converged", "steps", "vanished"]

    @property
    def shape(self) -> Shape:
        """The last outline."""
        return self.path[-1]


def evolve(
    start: ShapeLike,
    energy: EnergyFunction,
    metric: MetricLike = "h1",
    steps: int = 500,
    spacing: float | None = None,
) -> Evolution:
    """Move an outline down the gradient of `energy`. Parts that meet merge, and necks may split.

    Args:
        start: a mask or closed outline.
        energy: a `RegionEnergy`, an `EdgeEnergy`, a sum of them, or any function that gives a
            shape's energy and its derivative by each point, (n, 2).
        metric: "l2", "h1", "curvature", "rigid", a fitted `ShapeMetric` or `MeanModes`, or a
            function of a shape that returns the map from L² gradients to its own gradients.
        steps: the most steps to take.
        spacing: the distance between points, and the farthest that one moves in a step. By
            default a 24th of the starting shape's size.

    Returns:
        The outlines on the way, their energies, and why the descent stopped.

    Examples:
        >>> start, goal = (np.pad(np.ones((n, n), bool), 20 - n // 2) for n in (16, 24))
        >>> found = pb.evolve(start, pb.RegionEnergy(2.0 * goal - 1)).shape
        >>> bool(abs(found.area - goal.sum()) < 20)
        True
    """
    shape, product = as_shape(start), as_product(metric)
    if not shape.closed:
        raise InputError("an open curve cannot evolve; build the shape with closed=True")
    check_count(steps, "steps", minimum=0)
    if spacing is None:
        spacing = shape.size / _POINTS_PER_SIZE
    check_positive(spacing, "the spacing")
    first = tidy(shape, spacing)
    if first is None:
        raise InputError(
            f"the shape is thinner than a spacing of {spacing:.3g}; give a smaller one"
        )
    _check_energy(energy, first)
    path = [first]
    stopped: Literal["converged", "steps", "vanished"] = "steps"
    for done in range(0, steps, _STAGE):
        shape = path[-1]
        moved = _descend(shape, energy, product(shape), min(_STAGE, steps - done), spacing)
        tidied = tidy(moved, spacing)
        if tidied is None:
            stopped = "vanished"
            break
        path.append(tidied)
        advances = np.vecdot(moved.points - shape.points, shape.normals)
        if np.abs(advances).mean() < _AT_REST * spacing:
            stopped = "converged"
            break
    return Evolution(path, np.array([energy(shape)[0] for shape in path]), stopped)


def _check_energy(energy: Any, shape: Shape) -> None:
    """No step lowers NaN, so such an energy would seem to have converged."""
    found = energy(shape) if callable(energy) else None
    if not (isinstance(found, tuple | list) and len(found) == 2 and np.isfinite(found[0]).all()):
        raise InputError(
            "the energy must be a function of a shape that returns a finite value and its "
            "derivative, such as RegionEnergy(evidence)"
        )


def _descend(
    shape: Shape, energy: EnergyFunction, gradient: Gradient, steps: int, spacing: float
) -> Shape:
    """Steps that each lower the energy, and keep the shape's points."""
    weights, length = shape.weights[:, None], _MAX_STEP
    value, derivative = energy(shape)
    for _ in range(steps):
        direction = gradient(as_fields(derivative, shape) / weights)
        direction = direction * (spacing / (np.hypot(*direction.T).max() or 1))
        while True:
            trial = shape.with_points(shape.points - length * direction)
            lower, derivative = energy(trial)
            if lower < value:
                break
            length /= 2
            if length < _MIN_STEP:
                return shape
        shape, value, length = trial, lower, min(1.5 * length, _MAX_STEP)
    return shape
