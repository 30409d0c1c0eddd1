"""Keeping an evolving outline evenly sampled and free of crossings."""

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import kernel
from pullback.data.shapes.shape import Shape


def tidy(shape: Shape, spacing: float) -> Shape | None:
    """The outline evenly sampled and free of crossings; None if nothing is left of it."""
    if (large := _large_rings(shape, spacing)) is None:
        return None
    shape = large
    lengths = shape.edge_lengths
    # Resampling cuts corners, so it waits until it is needed.
    if lengths.min() < 0.5 * spacing or lengths.max() > 1.5 * spacing:
        shape = shape.resample(spacing=spacing)
    if not is_tangled(shape) and _is_nested_properly(shape):
        return shape
    return _redraw(shape, spacing)


def is_tangled(shape: Shape) -> bool:
    """Whether the outline crosses itself."""
    x, successors = shape.points[:, 0], shape.successors
    return bool(_crosses(shape.points, successors, np.argsort(np.minimum(x, x[successors]))))


def _large_rings(shape: Shape, spacing: float) -> Shape | None:
    """The rings that are large enough to be sampled at `spacing`, if any."""
    keep = np.abs(shape.ring_areas) > spacing**2
    return shape.select_rings(keep) if keep.any() else None


def _is_nested_properly(shape: Shape) -> bool:
    """Whether no ring has turned inside out, or passed whole into or out of another."""
    signs = np.sign(shape.ring_areas)
    if len(signs) == 1:
        return bool(signs[0] > 0)
    return bool((signs == np.sign(Shape.from_points(shape.rings).ring_areas)).all())


def _redraw(shape: Shape, spacing: float) -> Shape | None:
    """The outline of the region that the rings wind round in the right sense."""
    pixel = spacing / 3
    corner = shape.points.min(axis=0) - 2 * pixel
    drawn = shape.transform(1 / pixel, -corner / pixel)
    width, height = np.ceil(drawn.points.max(axis=0)).astype(int) + 2
    # A frame round everything adds one turn, which empties the loops that are inside out.
    frame = np.array([(-1, -1), (width, -1), (width, height), (-1, height)])
    offsets = np.append(drawn.offsets, len(drawn.points) + 4)
    framed = Shape(np.vstack([drawn.points, frame]), offsets)
    mask = drawn.to_mask((height, width)) & framed.to_mask((height, width))
    if not mask.any():
        return None
    traced = _large_rings(Shape.from_mask(mask).transform(pixel, corner), spacing)
    if traced is None:
        return None
    even = traced.resample(spacing=spacing)
    # Chords can cross where the outline nearly touches itself; a traced one never does.
    return traced if is_tangled(even) else even


@kernel
def _crosses(points: Floats, successors: Ints, order: Ints) -> bool:
    """Whether two edges cross. `order` sorts the edges by their least x."""
    for rank in range(len(order)):
        a, b = order[rank], successors[order[rank]]
        for later in range(rank + 1, len(order)):
            c, d = order[later], successors[order[later]]
            if min(points[c, 0], points[d, 0]) > max(points[a, 0], points[b, 0]):
                break
            if _parts(points, a, b, c, d) and _parts(points, c, d, a, b):
                return True
    return False


@kernel
def _parts(points: Floats, a: int, b: int, c: int, d: int) -> bool:
    """Whether c and d lie strictly on opposite sides of the line through a and b."""
    x, y = points[a, 0], points[a, 1]
    dx, dy = points[b, 0] - x, points[b, 1] - y
    first = dx * (points[c, 1] - y) - dy * (points[c, 0] - x)
    return first * (dx * (points[d, 1] - y) - dy * (points[d, 0] - x)) < 0
