"""From a mask to sub-pixel rings.

A crack is the side between an object pixel and a background pixel. Each crack gives one vertex.
While a vertex stays inside the diamond |dx| + |dy| < 1/2 around its crack's middle, no edge can
pass over a pixel centre, so the rings can be smoothed and still enclose exactly the mask's pixels.
Pixels that meet at a corner are joined.
"""

from collections.abc import Sequence

import numpy as np

from pullback.core import limits
from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.compiled.jit import kernel
from pullback.data.shapes.packed import PackedMask, as_bytes, boxes_of, decode, framed_crop

#: Points and ring offsets.
Rings = tuple[Floats, Ints]

_DIAMOND = 0.48
_REACH = 7
_OBJECT, _TRACED = 1, 2


def _smoothing_weights(deviation: float = 2.4) -> Floats:
    """A Gaussian window with no second moment, which smooths stairs without shrinking bends."""
    lags = np.arange(-_REACH, _REACH + 1.0)
    window = np.exp(-0.5 * (lags / deviation) ** 2)
    weights = window * (window @ lags**4 - (window @ lags**2) * lags**2)
    return weights / weights.sum()


_WEIGHTS = _smoothing_weights()


def trace_mask(mask: Bools) -> Rings:
    """The rings of a mask. An empty one has no points."""
    framed, (top, left, _, right) = framed_crop(as_bytes(mask))
    return _checked(_trace(framed, top, left, right, limits.OUTLINE_POINTS.most))


def trace_packed(masks: Sequence[PackedMask]) -> list[Rings]:
    """The rings of each mask, found in one call that leaves other threads free to run."""
    runs = b"".join([mask.runs for mask in masks])
    return list(map(_checked, _trace_runs(runs, boxes_of(masks), limits.OUTLINE_POINTS.most)))


def _checked(rings: Rings) -> Rings:
    points, offsets = rings
    if not len(points):
        limits.OUTLINE_POINTS.check(offsets[-1], "The mask")
    return rings


@kernel
def _trace_runs(runs: bytes, boxes: Ints, max_points: int) -> list[Rings]:
    traced = []
    place = np.int64(0)
    for k in range(len(boxes)):
        top, left, bottom, right = boxes[k, 0], boxes[k, 1], boxes[k, 2], boxes[k, 3]
        framed = np.zeros((bottom - top + 2) * (right - left + 2), np.uint8)
        place = decode(runs, place, framed)
        traced.append(_trace(framed, top, left, right, max_points))
    return traced


@kernel
def _trace(framed: Ints, top: int, left: int, right: int, max_points: int) -> Rings:
    """The rings of a framed crop. Past `max_points`, none, and their count as the last offset."""
    width = right - left + 2
    beside, below = framed[1:], framed[width:]
    cracks = np.int32(0)
    for at in range(len(below)):
        cracks = np.int32(cracks + (framed[at] ^ beside[at]) + (framed[at] ^ below[at]))
    count = cracks if cracks <= max_points else 0
    points, ends = np.empty((count, 2)), np.empty(count // 4 + 1, np.int64)
    coordinates = points.reshape(2 * count)
    rings = _follow_cracks(framed, width, top, left, coordinates, ends)
    offsets = np.zeros(rings + 1, np.int64)
    spare = np.empty(2 * count + 4 * _REACH)
    for ring in range(rings):
        offsets[ring + 1] = ends[ring]
        # A ring shorter than the window would collapse.
        if ends[ring] - offsets[ring] > 2 * _REACH:
            _smooth(coordinates[2 * offsets[ring] : 2 * ends[ring]], spare)
    offsets[rings] = cracks
    return points, offsets


@kernel
def _follow_cracks(
    pixels: Ints, width: int, top: int, left: int, middles: Floats, ends: Ints
) -> int:
    """Walk round every ring, listing x and y of its cracks' middles. Return how many there are."""
    count, rings = 0, 0
    for start in range(width, len(pixels) - width):
        if 2 * count == len(middles):
            break
        if pixels[start] != _OBJECT or pixels[start - width] != 0:
            continue
        # Heading (dx, dy) along a crack of `pixel`, the background lies towards (dy, -dx).
        pixel, dx, dy = start, 1, 0
        x, y = start % width - 1 + left, start // width - 1 + top
        while True:
            if dx == 1:
                pixels[pixel] = _TRACED
            middles[2 * count] = x + 0.5 * dy
            middles[2 * count + 1] = y - 0.5 * dx
            count += 1
            ahead = pixel + dx + dy * width
            diagonal = ahead + dy - dx * width
            if pixels[diagonal] != 0:
                pixel, x, y = diagonal, x + dx + dy, y + dy - dx
                dx, dy = dy, -dx
            elif pixels[ahead] != 0:
                pixel, x, y = ahead, x + dx, y + dy
            else:
                dx, dy = -dy, dx
            if pixel == start and dx == 1:
                break
        ends[rings] = count
        rings += 1
    return rings


@kernel
def _smooth(ring: Floats, middles: Floats) -> None:
    """Move the x, y, x, y, ... of a ring, with `middles` as room for a copy that wraps round."""
    size, margin = len(ring), 2 * _REACH
    for i in range(size):
        middles[margin + i] = ring[i]
    for i in range(margin):
        middles[i], middles[margin + size + i] = ring[size - margin + i], ring[i]
    # The differences are exact, so a mask that is shifted or mirrored is smoothed alike.
    for i in range(size):
        move, twice = 0.0, 2 * middles[np.uint64(i + margin)]
        for lag in range(_REACH):
            # Indices that might be negative would be gathered one by one.
            before, after = np.uint64(i + 2 * lag), np.uint64(i + 2 * (margin - lag))
            move += _WEIGHTS[lag] * (middles[before] + middles[after] - twice)
        ring[i] = move
    for i in range(size // 2):
        x, y = middles[margin + 2 * i], middles[margin + 2 * i + 1]
        dx, dy = ring[2 * i], ring[2 * i + 1]
        # The move across the crack shapes the curve, so it has first call on the diamond.
        level = x == np.floor(x)
        across, along = (dy, dx) if level else (dx, dy)
        across = min(max(across, 0.03 - _DIAMOND), _DIAMOND - 0.03)
        room = _DIAMOND - abs(across)
        along = min(max(along, -room), room)
        ring[2 * i] = x + (along if level else across)
        ring[2 * i + 1] = y + (across if level else along)
