"""Gradient descent of an outline under a chosen inner product."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.counts import check_count
from pullback.core.errors import InputError
from pullback.shapes.inputs import as_shape
from pullback.shapes.segmentation.energies import EnergyFunction
from pullback.shapes.segmentation.kernels import crosses
from pullback.shapes.segmentation.products import Gradient, as_product
from pullback.shapes.shape import Shape
from pullback.shapes.sobolev import as_fields

# The product is built anew, on an evenly sampled and untangled outline, after this many steps.
_STAGE = 10
_POINTS_A_SIZE = 24
# The farthest that a point moves in one step, and the least worth trying, in spacings.
_LONGEST_STEP, _SHORTEST_STEP = 1.0, 1 / 256
# A stage that moves the outline by fewer spacings than this, on average, is the last.
_AT_REST = 0.01


@dataclass(frozen=True, eq=False)
class Evolution:
    """The course of a descent.

    Attributes:
        path: the outline at the start and after every ten steps. None crosses itself.
        energies: the energy of each.
        stopped: "converged"; "steps" if those ran out; "vanished" if the last shrank to nothing.
    """

    path: list[Shape]
    energies: Floats
    stopped: Literal["converged", "steps", "vanished"]

    @property
    def shape(self) -> Shape:
        """The last outline."""
        return self.path[-1]


def evolve(
    start: Any,
    energy: EnergyFunction,
    metric: Any = "h1",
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
    """
    shape, product = as_shape(start), as_product(metric)
    if not shape.closed:
        raise InputError("an open curve cannot evolve; build the shape with closed=True")
    check_count(steps, "steps", least=0)
    spacing = shape.size / _POINTS_A_SIZE if spacing is None else spacing
    first = _tidy(shape, spacing)
    if first is None:
        raise InputError(
            f"the shape is thinner than a spacing of {spacing:.3g}; give a smaller one"
        )
    path = [first]
    stopped: Literal["converged", "steps", "vanished"] = "steps"
    for done in range(0, steps, _STAGE):
        shape = path[-1]
        moved = _descend(shape, energy, product(shape), min(_STAGE, steps - done), spacing)
        tidied = _tidy(moved, spacing)
        if tidied is None:
            stopped = "vanished"
            break
        path.append(tidied)
        if (
            np.abs(np.vecdot(moved.points - shape.points, shape.normals)).mean()
            < _AT_REST * spacing
        ):
            stopped = "converged"
            break
    return Evolution(path, np.array([energy(shape)[0] for shape in path]), stopped)


def _descend(
    shape: Shape, energy: EnergyFunction, gradient: Gradient, steps: int, spacing: float
) -> Shape:
    """Steps that each lower the energy, and keep the shape's points."""
    weights, length = shape.weights[:, None], _LONGEST_STEP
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
            if length < _SHORTEST_STEP:
                return shape
        shape, value, length = trial, lower, min(1.5 * length, _LONGEST_STEP)
    return shape


def is_tangled(shape: Shape) -> bool:
    """Whether the outline crosses itself."""
    x, successors = shape.points[:, 0], shape.successors
    return bool(crosses(shape.points, successors, np.argsort(np.minimum(x, x[successors]))))


def _tidy(shape: Shape, spacing: float) -> Shape | None:
    """The outline evenly sampled and free of crossings; None if nothing is left of it."""
    keep = np.abs(shape.ring_areas) > spacing**2
    if not keep.any():
        return None
    shape = shape.select_rings(keep)
    lengths = shape.edge_lengths
    # Resampling cuts corners, so it waits until it is needed.
    if lengths.min() < 0.5 * spacing or lengths.max() > 1.5 * spacing:
        shape = shape.resample(spacing=spacing)
    if not is_tangled(shape) and _is_nested_properly(shape):
        return shape
    return _redraw(shape, spacing)


def _is_nested_properly(shape: Shape) -> bool:
    """Whether no ring has turned inside out, or passed whole into or out of another."""
    signs = np.sign(shape.ring_areas)
    return bool((signs == np.sign(Shape.from_points(shape.rings).ring_areas)).all())


def _redraw(shape: Shape, spacing: float) -> Shape | None:
    """The outline of the region that the rings wind round in the right sense."""
    pixel = spacing / 3
    corner = shape.points.min(axis=0) - 2 * pixel
    drawn = shape.transform(1 / pixel, -corner / pixel)
    width, height = np.ceil(drawn.points.max(axis=0)).astype(int) + 2
    # A frame round everything adds one turn, which empties the loops that are inside out.
    frame = np.array([(-1, -1), (width, -1), (width, height), (-1, height)])
    framed = Shape(
        np.vstack([drawn.points, frame]), np.append(drawn.offsets, len(drawn.points) + 4)
    )
    mask = drawn.to_mask((height, width)) & framed.to_mask((height, width))
    if not mask.any():
        return None
    traced = Shape.from_mask(mask).transform(pixel, corner)
    keep = np.abs(traced.ring_areas) > spacing**2
    if not keep.any():
        return None
    traced = traced.select_rings(keep)
    even = traced.resample(spacing=spacing)
    # Chords can cross where the outline nearly touches itself; a traced one never does.
    return traced if is_tangled(even) else even
