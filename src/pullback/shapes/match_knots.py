"""Knots: a match as the programme leaves it, one row for each source sample, ring after ring."""

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.jit import kernel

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
    own, rings = source[1], target[1]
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
            if fraction > 0.5:
                k = k + 1 if k + 1 < end else first
        if knots[k, LANDING_RING] < 0:
            landed[query] = np.nan
            continue

        low, high = rings[int(knots[k, LANDING_RING])], rings[int(knots[k, LANDING_RING]) + 1]
        arc, length = knots[k, LANDING] + fraction * advance, along_target[high] - along_target[low]
        if target[2]:
            arc -= length * np.floor(arc / (length + 1e-300))
        arc += along_target[low]
        while high - low > 1:
            middle = (low + high) >> 1
            low, high = (middle, high) if along_target[middle] <= arc else (low, middle)
        edge = along_target[low + 1] - along_target[low]
        landed[query] = low + min(max((arc - along_target[low]) / (edge + 1e-300), 0.0), 1 - 1e-9)
