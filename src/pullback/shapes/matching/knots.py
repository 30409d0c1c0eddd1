"""Knots: a match as the programme leaves it, one row for each source sample, ring after ring."""

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import kernel
from pullback.data.shapes.polygons import nearest_positions
from pullback.shapes.matching.outlines import Outlines

#: A knot's columns: its ring and arc length; the same for where it lands (ring -1: it vanishes);
#: and the signed arc from there to the next knot's landing (NaN: the match breaks between them).
RING, ARC, LANDING_RING, LANDING, ADVANCE = range(5)

#: A shape's points, offsets and whether it is closed.
Outline = tuple[Floats, Ints, bool]


@kernel
def _travelled(outline: Outline) -> Floats:
    """The length of all edges before each point, and then of all."""
    points, offsets, closed = outline
    travelled = np.empty(len(points) + 1)
    total = travelled[0] = 0.0
    for ring in range(len(offsets) - 1):
        first, end = offsets[ring], offsets[ring + 1]
        for i in range(first, end):
            j = i + 1 if i + 1 < end else first if closed else i
            dx, dy = points[j, 0] - points[i, 0], points[j, 1] - points[i, 1]
            total += np.sqrt(dx * dx + dy * dy)
            travelled[i + 1] = total
    return travelled


@kernel
def follow_knots(
    knots: Floats, source: Outline, target: Outline, positions: Floats, landed: Floats
) -> None:
    """Write where each position on the source lands on the target; NaN if it vanishes."""
    along_source, along_target = _travelled(source), _travelled(target)
    own = source[1]
    knot_offsets = np.empty(len(own), np.int64)
    knot_offsets[0] = 0
    for k in range(len(knots)):
        knot_offsets[int(knots[k, RING]) + 1] = k + 1
    ring = 0
    for query in range(len(positions)):
        i = min(max(int(positions[query]), 0), own[-1] - 1)
        while not own[ring] <= i < own[ring + 1]:
            ring += 1 if i >= own[ring] else -1
        first, end = knot_offsets[ring], knot_offsets[ring + 1]
        length = along_source[own[ring + 1]] - along_source[own[ring]]
        arc = along_source[i] + (positions[query] - i) * (along_source[i + 1] - along_source[i])
        arc -= along_source[own[ring]]
        if source[2] and arc < knots[first, ARC]:
            arc += length

        # Knots are evenly spaced but for landmarks, so the guess is at most a step out.
        k = first + int((arc - knots[first, ARC]) / (length + 1e-300) * (end - first))
        k = min(max(k, first), end - 1)
        while k > first and arc < knots[k, ARC]:
            k -= 1
        while k + 1 < end and arc >= knots[k + 1, ARC]:
            k += 1
        span = (knots[k + 1, ARC] if k + 1 < end else knots[first, ARC] + length) - knots[k, ARC]
        fraction, advance = (arc - knots[k, ARC]) / (span + 1e-300), knots[k, ADVANCE]
        if np.isnan(advance):
            advance = 0.0
            # An open curve's last knot is its end, after which comes no other.
            if fraction > 0.5 and (source[2] or k + 1 < end):
                k = k + 1 if k + 1 < end else first
        if knots[k, LANDING_RING] < 0:
            landed[query] = np.nan
            continue

        arc = knots[k, LANDING] + fraction * advance
        landed[query] = _position_at(target, along_target, int(knots[k, LANDING_RING]), arc)


@kernel
def _carry(
    knots: Floats, alignment: Floats, source: Outline, target: Outline, points: Floats
) -> None:
    """Move points off the match, in place, by the alignment and the field of the knots nearby."""
    along_source, along_target = _travelled(source), _travelled(target)
    starts, residuals = np.empty(len(knots), np.complex128), np.empty(len(knots), np.complex128)
    count, per_length = 0, 1 / along_source[-1]
    for k in range(len(knots)):
        if knots[k, LANDING_RING] >= 0:
            here = _position_at(source, along_source, int(knots[k, RING]), knots[k, ARC])
            ring, arc = int(knots[k, LANDING_RING]), knots[k, LANDING]
            end = _point_at(target, _position_at(target, along_target, ring, arc))
            starts[count] = _point_at(source, here)
            residuals[count] = end - _aligned(alignment, starts[count])
            count += 1
    for i in range(len(points)):
        point, pull, total = complex(points[i, 0], points[i, 1]), 0j, 1e-300
        for k in range(count):
            arm = (starts[k] - point) * per_length
            weight = 1 / (arm.real * arm.real + arm.imag * arm.imag + 1e-8) ** 2
            pull, total = pull + weight * residuals[k], total + weight
        point = _aligned(alignment, point) + pull * (1 / total)
        points[i, 0], points[i, 1] = point.real, point.imag


@kernel
def land(
    knots: Floats, alignment: Floats, source: Outline, target: Outline, places: Floats, ends: Floats
) -> None:
    """Turn positions on the source into those on the target, and write the points where they end.

    A place that vanishes ends where its neighbours carry it, and takes the nearest position.
    """
    landed, lost, missing = np.empty(len(places)), np.empty((len(places), 2)), 0
    follow_knots(knots, source, target, places, landed)
    for i in range(len(places)):
        if np.isnan(landed[i]):
            start = _point_at(source, min(places[i], len(source[0]) - 1e-9))
            lost[missing, 0], lost[missing, 1], missing = start.real, start.imag, missing + 1
    found = np.zeros(missing)
    if missing:
        _carry(knots, alignment, source, target, lost[:missing])
        successors = np.empty(len(target[0]), np.int64)
        for i in range(len(successors)):
            successors[i] = _successor(target, i)
        nearest_positions(target[0], successors, lost[:missing], found)
    for i in range(len(places) - 1, -1, -1):
        if np.isnan(landed[i]):
            missing -= 1
            places[i], end = found[missing], complex(lost[missing, 0], lost[missing, 1])
        else:
            places[i], end = landed[i], _point_at(target, landed[i])
        ends[i, 0], ends[i, 1] = end.real, end.imag


@kernel
def land_points(
    solutions: tuple[Floats, Ints, Floats],
    pairs: Ints,
    shapes: Outlines,
    point_ends: Ints,
    places: Floats,
    ends: Floats,
) -> None:
    """`land` each source point of each match. Each shape's points end at its `point_ends`."""
    (knots, knot_offsets, alignments), done = solutions, 0
    for job in range(len(pairs)):
        source = _outline(shapes, point_ends, pairs[job, 0])
        target = _outline(shapes, point_ends, pairs[job, 1])
        own, end = knots[knot_offsets[job] : knot_offsets[job + 1]], done + len(source[0])
        for i in range(done, end):
            places[i] = i - done
        land(own, alignments[job], source, target, places[done:end], ends[done:end])
        done = end


@kernel
def _outline(shapes: Outlines, point_ends: Ints, k: int) -> Outline:
    offsets = shapes.offsets[shapes.first_rings[k] + k : shapes.first_rings[k + 1] + k + 1]
    return shapes.points[point_ends[k] - offsets[-1] : point_ends[k]], offsets, shapes.closed[k]


@kernel
def _position_at(outline: Outline, travelled: Floats, ring: int, arc: float) -> float:
    low, high = outline[1][ring], outline[1][ring + 1]
    length = travelled[high] - travelled[low]
    if outline[2]:
        arc -= length * np.floor(arc / (length + 1e-300))
    arc += travelled[low]
    low = _last_up_to(travelled, low, high, arc)
    edge = travelled[low + 1] - travelled[low]
    return low + min(max((arc - travelled[low]) / (edge + 1e-300), 0.0), 1 - 1e-9)


@kernel
def _last_up_to(rising: Floats, low: int, high: int, value: float) -> int:
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if rising[middle] <= value else (low, middle)
    return low


@kernel
def _successor(outline: Outline, i: int) -> int:
    _, offsets, closed = outline
    ring = _last_up_to(offsets, 0, len(offsets) - 1, i)
    return i + 1 if i + 1 < offsets[ring + 1] else offsets[ring] if closed else i


@kernel
def _point_at(outline: Outline, position: float) -> complex:
    points, i = outline[0], int(position)
    j, start = _successor(outline, i), complex(points[i, 0], points[i, 1])
    return start + (position - i) * (complex(points[j, 0], points[j, 1]) - start)


@kernel
def _aligned(alignment: Floats, point: complex) -> complex:
    x = alignment[0, 0] * point.real + alignment[0, 1] * point.imag + alignment[0, 2]
    y = alignment[1, 0] * point.real + alignment[1, 1] * point.imag + alignment[1, 2]
    return complex(x, y)
