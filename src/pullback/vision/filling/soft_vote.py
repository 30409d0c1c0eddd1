"""The vote of several outlines on each pixel, by their signed distances."""

from collections.abc import Iterable
from math import prod

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import fast_kernel
from pullback.core.compiled.simd import (
    WIDTH,
    aligned_zeros,
    broadcast,
    clip,
    load,
    sqrt,
    store,
    where,
)
from pullback.data.shapes.shape import Shape

# Distances are taken to chords up to this share of the ramp long. Sides come from the edges.
_CHORD = 0.5
# No pixel is nearer to an outline than this, so that rounding cannot change its side.
_MIN_DISTANCE = 0.01
_COLUMNS = np.arange(WIDTH, dtype=np.float32)


def soft_vote(
    shapes: Iterable[Shape],
    shifts: Iterable[Floats],
    weights: Iterable[float],
    ramp: float,
    size: tuple[int, ...],
) -> tuple[Floats, Floats]:
    """The weighted mean of the shifted shapes' soft masks, and the share that holds each pixel.

    A soft mask is the signed distance from the outline over `ramp`, cut off at ±1.
    """
    height, width = size
    layout = 4, height + 1, width + -width % WIDTH
    turns, nearness, heights, shares = aligned_zeros(prod(layout)).reshape(layout)
    for shape, shift, weight in zip(shapes, shifts, weights, strict=True):
        box = _draw(shape.points, shape.offsets, shift, ramp, turns, nearness)
        _count(box, ramp, weight, turns, nearness, heights, shares)
    return heights[:-1, :width] - 1, shares[:-1, :width]


@fast_kernel
def _draw(
    points: Floats, offsets: Ints, shift: Floats, ramp: float, turns: Floats, nearness: Floats
) -> tuple[int, int, int, int]:
    """Mark where edges cross the columns, and how near they are. Returns the box that is marked."""
    height, width = turns.shape[0] - 1, turns.shape[1]
    top, bottom, left, right = height, 0, width, 0
    for ring in range(len(offsets) - 1):
        first, end = offsets[ring], offsets[ring + 1]
        x0, y0 = start_x, start_y = points[end - 1, 0] + shift[0], points[end - 1, 1] + shift[1]
        travelled = 0.0
        for i in range(first, end):
            x1, y1 = points[i, 0] + shift[0], points[i, 1] + shift[1]
            for column in range(_pixel(min(x0, x1), width), _pixel(max(x0, x1), width)):
                row = _pixel(y0 + (column - x0) * (y1 - y0) / (x1 - x0), height)
                turns[row, column] += 1 if x0 < x1 else -1
            travelled += np.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2)
            x0, y0 = x1, y1
            if travelled < _CHORD * ramp and i < end - 1:
                continue
            box = (
                _pixel(min(start_y, y1) - ramp, height),
                _pixel(max(start_y, y1) + ramp, height),
                _pixel(min(start_x, x1) - ramp, width) // WIDTH * WIDTH,
                _pixel(max(start_x, x1) + ramp, width),
            )
            _draw_chord(box, start_x, start_y, x1 - start_x, y1 - start_y, ramp, nearness)
            top, bottom = min(top, box[0]), max(bottom, box[1])
            left, right = min(left, box[2]), max(right, box[3])
            start_x, start_y, travelled = x1, y1, 0.0
    return top, bottom, left, right


@fast_kernel
def _pixel(place: float, length: int) -> int:
    return int(min(max(np.ceil(place), 0.0), length))


@fast_kernel
def _draw_chord(
    box: tuple[int, int, int, int],
    x: float,
    y: float,
    dx: float,
    dy: float,
    ramp: float,
    nearness: Floats,
) -> None:
    """Raise `nearness` to ramp² less the squared distance from a chord."""
    top, bottom, left, right = box
    inverse = 1 / (dx * dx + dy * dy + 1e-12)
    for column in range(left, right, WIDTH):
        across, down = load(_COLUMNS, 0) + (column - x), broadcast(np.float32(top - y))
        for row in range(top, bottom):
            along = clip(across * (dx * inverse) + down * (dy * inverse), 0, 1)
            gap_x, gap_y = across - along * dx, down - along * dy
            new, old = ramp * ramp - gap_x * gap_x - gap_y * gap_y, load(nearness, (row, column))
            store(nearness, (row, column), where(new > old, new, old))
            down += 1


@fast_kernel
def _count(
    box: tuple[int, int, int, int],
    ramp: float,
    weight: float,
    turns: Floats,
    nearness: Floats,
    heights: Floats,
    shares: Floats,
) -> None:
    """Add one drawn shape's soft mask, plus 1, to `heights`, and wipe the drawing."""
    top, bottom, left, right = box
    zero = broadcast(np.float32(0))
    # A row's turns are passed down to the next, so that they add up to the winding number.
    for row in range(top, bottom):
        for column in range(left, right, WIDTH):
            at, below = (row, column), (row + 1, column)
            winding = load(turns, at)
            store(turns, below, load(turns, below) + winding)
            inside = abs(winding) > 0
            soft = sqrt(ramp * ramp + _MIN_DISTANCE**2 - load(nearness, at)) * (weight / ramp)
            store(heights, at, load(heights, at) + where(inside, weight + soft, weight - soft))
            store(shares, at, load(shares, at) + where(inside, zero + weight, zero))
            store(turns, at, zero)
            store(nearness, at, zero)
