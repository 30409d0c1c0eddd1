"""Shapes prepared for matching: evenly sampled, centred, and in units of their own size."""

from typing import NamedTuple

import numpy as np

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.compiled.jit import fast_kernel
from pullback.core.compiled.simd import WIDTH
from pullback.core.errors import InputError
from pullback.shapes.matching.blocks import FEATURES
from pullback.shapes.matching.outlines import Outlines

#: Target samples for each source sample.
REFINEMENT = 4
#: Source samples along a length of one size, and the fewest and most on a shape, by default.
DENSITY, MIN_SAMPLES, MAX_SAMPLES = 16, 96, 512
#: Columns of `Samples.frames`: the centre and size; the largest ring's number, and its centre
#: and length in sizes; and the number of rings that are no specks.
X, Y, SIZE, MAIN, MAIN_X, MAIN_Y, MAIN_LENGTH, LARGE_RINGS = range(8)
#: The length, in sizes, up to which a ring counts as a speck.
SPECK = 1.0
# Half the length, in sizes, over which the bend is measured.
_BEND_REACH = 0.25
_TINY = 1e-300


class Samples(NamedTuple):
    """A batch of shapes as target samples. Every REFINEMENT-th is also a source sample."""

    features: Floats  # (FEATURES, m) float32
    arcs: Floats  # (m,) arc length from the ring's first point, in the caller's units
    ring_offsets: Ints  # where each ring starts among the samples; multiples of WIDTH
    first_rings: Ints  # where each shape starts among the rings
    spacings: Floats  # arc length between each ring's samples, in the caller's units
    closed: Bools  # for each shape
    frames: Floats  # (shapes, 8)


def sample(outlines: Outlines, count: int | None) -> Samples:
    """Sample each shape at about `count` source samples, or as finely as its size asks for."""
    _, offsets, first_rings, closed = outlines
    rings = len(offsets) - len(closed)
    room = REFINEMENT * (count or MAX_SAMPLES) * len(closed) + WIDTH * rings
    features, arcs = np.empty((FEATURES, room), np.float32), np.empty(room)
    ring_offsets, spacings = np.zeros(rings + 1, np.int64), np.empty(rings)
    frames = np.empty((len(closed), 8))
    samples = Samples(features, arcs, ring_offsets, first_rings, spacings, closed, frames)
    if not _sample(outlines.points, offsets, count or 0, samples):
        raise InputError("a shape to match has no extent, or points that are not finite")
    return samples


@fast_kernel
def _measure(
    points: Floats, offsets: Ints, closed: bool, lengths: Floats, rings: Floats, frame: Floats
) -> float:
    """Write edge lengths, each ring's centre and length, and the frame; return the perimeter.

    The size is the outline's root mean square radius, with outer rings weighted by their areas,
    so that neither holes nor specks change it.
    """
    perimeter = mass = sum_x = sum_y = 0.0
    outer = outer_x = outer_y = outer_squares = 0.0
    main, main_weight = 0, -np.inf
    for ring in range(len(offsets) - 1):
        first, end = offsets[ring], offsets[ring + 1]
        length = line_x = line_y = squares = area = area_x = area_y = 0.0
        for i in range(first, end):
            j = i + 1 if i + 1 < end else first if closed else i
            dx, dy = points[j, 0] - points[i, 0], points[j, 1] - points[i, 1]
            x, y = points[i, 0] - points[0, 0] + 0.5 * dx, points[i, 1] - points[0, 1] + 0.5 * dy
            edge = lengths[i] = np.sqrt(dx * dx + dy * dy)
            swept = 0.5 * (x * dy - y * dx)
            length, line_x, line_y = length + edge, line_x + edge * x, line_y + edge * y
            area, area_x, area_y = area + swept, area_x + swept * x, area_y + swept * y
            squares += edge * (x * x + y * y + edge * edge / 12)
        perimeter += length
        line_x, line_y = line_x / (length + _TINY), line_y / (length + _TINY)
        # The region's centroid is the steadier, but a curve or a figure of eight has none.
        weight, x, y = 1e-4 * length * length, line_x, line_y
        if closed and abs(area) > weight:
            weight, x, y = area, area_x / (1.5 * area), area_y / (1.5 * area)
        rings[ring, 0], rings[ring, 1], rings[ring, 2] = x + points[0, 0], y + points[0, 1], length
        mass, sum_x, sum_y = mass + weight, sum_x + weight * x, sum_y + weight * y
        if weight > main_weight:
            main, main_weight = ring, weight
        # A hole counts a little, for the sake of a shape that has been turned inside out.
        share = max(weight, -1e-9 * weight)
        outer, outer_squares = outer + share, outer_squares + share * squares / (length + _TINY)
        outer_x, outer_y = outer_x + share * line_x, outer_y + share * line_y
    size = np.sqrt(outer_squares / outer - (outer_x / outer) ** 2 - (outer_y / outer) ** 2)
    frame[X], frame[Y] = points[0, 0] + sum_x / mass, points[0, 1] + sum_y / mass
    frame[SIZE], frame[MAIN], frame[LARGE_RINGS] = size, main, 0
    frame[MAIN_LENGTH] = rings[main, 2] / size
    frame[MAIN_X] = (rings[main, 0] - frame[X]) / size
    frame[MAIN_Y] = (rings[main, 1] - frame[Y]) / size
    for ring in range(len(offsets) - 1):
        frame[LARGE_RINGS] += rings[ring, 2] > SPECK * size
    return perimeter


@fast_kernel
def _neighbours(i: int, reach: int, count: int, closed: bool) -> tuple[np.uintp, np.uintp]:
    """The samples `reach` behind and ahead, unsigned so that indexing needs no sign check."""
    behind = i - reach if i >= reach else i - reach + count if closed else 0
    ahead = i + reach if i + reach < count else i + reach - count if closed else count - 1
    return np.uintp(behind), np.uintp(ahead)


@fast_kernel
def _describe(features: Floats, first: int, count: int, closed: bool, reach: int) -> None:
    """Add unit tangents, and the bend: how far the tangent turns within `reach` samples."""
    x, y = features[0, first : first + count], features[1, first : first + count]
    along_x, along_y = features[2, first : first + count], features[3, first : first + count]
    bend = features[4, first : first + count]
    for i in range(count):
        behind, ahead = _neighbours(i, REFINEMENT // 2, count, closed)
        along_x[i], along_y[i] = x[ahead] - x[behind], y[ahead] - y[behind]
    for i in range(count):
        length = np.sqrt(along_x[i] * along_x[i] + along_y[i] * along_y[i]) + np.float32(1e-12)
        along_x[i] /= length
        along_y[i] /= length
    for i in range(count):
        behind, ahead = _neighbours(i, reach, count, closed)
        turn_x, turn_y = along_x[ahead] - along_x[behind], along_y[ahead] - along_y[behind]
        bend[i] = along_x[i] * turn_y - along_y[i] * turn_x


@fast_kernel
def _sample(all_points: Floats, all_offsets: Ints, wanted: int, samples: Samples) -> bool:
    """Fill `samples`, and return whether every shape has an extent and is finite."""
    features, arcs, ring_offsets, first_rings, spacings, all_closed, frames = samples
    lengths, rings = np.empty(len(all_points)), np.empty((len(spacings), 3))
    used = 0
    for shape in range(len(frames)):
        first_ring, closed, frame = first_rings[shape], all_closed[shape], frames[shape]
        offsets = all_offsets[first_ring + shape : first_rings[shape + 1] + shape + 1]
        points = all_points[used : used + offsets[-1]]
        used += offsets[-1]
        if not len(points):
            return False
        perimeter = _measure(points, offsets, closed, lengths, rings, frame)
        centre_x, centre_y, size = frame[X], frame[Y], frame[SIZE]
        if not (size > 0 and abs(centre_x) + abs(centre_y) + size < np.inf):
            return False
        natural = min(max(DENSITY * perimeter / size, MIN_SAMPLES), MAX_SAMPLES)
        spacing = perimeter / (wanted if wanted else natural)
        for ring in range(len(offsets) - 1):
            first, end, length = offsets[ring], offsets[ring + 1], rings[ring, 2]
            blocks = length / spacing * REFINEMENT / WIDTH
            count = WIDTH * (int(blocks + 0.5) if blocks > 1 else 1)
            # An open curve's last source sample is its end, which the samples after it repeat.
            step = length / (count if closed else count - REFINEMENT)
            out = ring_offsets[first_ring + ring]
            ring_offsets[first_ring + ring + 1], spacings[first_ring + ring] = out + count, step

            # Rings start at their farthest point, wherever the caller started them.
            i, passed = first, 0.0
            farthest = travelled = 0.0
            for k in range(first, end if closed else first):
                x, y = points[k, 0] - rings[ring, 0], points[k, 1] - rings[ring, 1]
                # The slight tilt chooses among the equal corners of a symmetric shape.
                distance = x * x + y * y + 1e-7 * size * (x + 0.618 * y)
                if distance > farthest:
                    i, passed, farthest = k, travelled, distance
                travelled += lengths[k]

            arc = passed
            for k in range(out, out + count):
                while arc > passed + lengths[i] and (closed or i + 2 < end):
                    passed += lengths[i]
                    i += 1
                    if i == end:
                        i, arc, passed = first, arc - passed, 0.0
                j = i + 1 if i + 1 < end else first
                fraction = min((arc - passed) / (lengths[i] + _TINY), 1.0)
                x = points[i, 0] - centre_x + fraction * (points[j, 0] - points[i, 0])
                y = points[i, 1] - centre_y + fraction * (points[j, 1] - points[i, 1])
                features[0, k], features[1, k], arcs[k] = x / size, y / size, min(arc, length)
                arc += step
            reach = min(_BEND_REACH * size / (step + _TINY) + 0.5, count / 4)
            distinct = count if closed else count - REFINEMENT + 1
            _describe(features, out, distinct, closed, int(reach) if reach > 2 else 2)
            for k in range(out + distinct, out + count):
                for feature in range(FEATURES):
                    features[feature, k] = features[feature, k - 1]
    return True
