"""The area that lies in one shape and not in the other."""

from dataclasses import dataclass, replace

import numpy as np

from pullback.core.arrays import Complexes, Floats, Ints
from pullback.core.compiled.jit import fast_kernel, kernel
from pullback.data.shapes.shape import Shape
from pullback.shapes.distances.quotient import Polygon, QuotientDistance

_LINES = 128
# One sum holds both shapes' winding numbers, the second in multiples of this.
_OTHER = 1 << 20
# Lines are tilted, since an edge that runs along them would be misplaced by up to half their gap.
_TILT = np.exp(0.38j)


@dataclass(frozen=True)
class SymmetricDifference(QuotientDistance):
    """The area of the symmetric difference of two regions, summed along 128 lines across both.

    It is in the shapes' units squared, or in sizes squared if scale is ignored. An open curve
    is closed by its chord.

    Args:
        invariance: any of "translation", "scale", "rotation", "mirror" and "affine".

    Examples:
        >>> square = np.array([(0, 0), (4, 0), (4, 4), (0, 4)])
        >>> print(pb.paired_distances([square], [2 * square], pb.SymmetricDifference()).round())
        [48.]
    """

    def _polygon(self, shape: Shape) -> Polygon:
        return super()._polygon(replace(shape, closed=True))

    def turned(self, tables: Floats, starts: Ints, pairs: Ints, turns: Complexes) -> Floats:
        return _areas(tables, starts, pairs, turns)

    def _table(self, shape: Shape) -> Floats:
        """x and y of each edge's start, and then of its end."""
        return np.vstack([shape.points.T, shape.points[shape.successors].T])


@fast_kernel
def _areas(tables: Floats, starts: Ints, pairs: Ints, turns: Complexes) -> Floats:
    areas, longest = np.empty(turns.shape), 0
    for k in range(len(starts) - 1):
        longest = max(longest, (starts[k + 1] - starts[k]) // 4)
    crossings, counts = np.empty((2 * longest, _LINES, 2)), np.empty(_LINES, np.int64)
    room, lines = np.empty((2, 4 * longest)), np.empty((2, longest), np.int32)
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        b = _placed(tables[starts[j] : starts[j + 1]], _TILT, room[1])
        low_b, high_b = _extent(b[1])
        for k in range(turns.shape[1]):
            a = _placed(tables[starts[i] : starts[i + 1]], turns[pair, k] * _TILT, room[0])
            low_a, high_a = _extent(a[1])
            # A gap between the shapes is closed, so that no line is spent on it.
            gap = max(low_b - high_a, 0.0) - max(low_a - high_b, 0.0)
            low = min(low_a, low_b - gap)
            spacing = (max(high_a, high_b - gap) - low) / _LINES + 1e-300
            counts[:] = 0
            for edges, bottom, unit in ((a, low, 1), (b, low + gap, _OTHER)):
                _cross_lines(edges, unit, bottom, spacing, lines, crossings, counts)
            areas[pair, k] = spacing * _length(crossings, counts)
    return areas


@kernel
def _placed(table: Floats, turn: complex, room: Floats) -> Floats:
    """The turned table. The arithmetic is strict, so that edges which met still meet."""
    edges, placed = table.reshape(4, -1), room[: len(table)].reshape(4, -1)
    for row in range(0, 4, 2):
        x, y, new_x, new_y = edges[row], edges[row + 1], placed[row], placed[row + 1]
        for edge in range(len(x)):
            new_x[edge] = turn.real * x[edge] - turn.imag * y[edge]
            new_y[edge] = turn.imag * x[edge] + turn.real * y[edge]
    return placed


@fast_kernel
def _extent(values: Floats) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for k in range(len(values)):
        low, high = min(low, values[k]), max(high, values[k])
    return low, high


@kernel
def _cross_lines(
    edges: Floats,
    unit: int,
    low: float,
    spacing: float,
    lines: Ints,
    crossings: Floats,
    counts: Ints,
) -> None:
    """List on each line, from the left, the x of each edge that crosses it, and ±`unit`."""
    density = 1 / spacing
    for end in range(2):
        heights, above = edges[2 * end + 1], lines[end]
        for edge in range(len(heights)):
            above[edge] = np.int32(np.ceil((heights[edge] - low) * density - 0.5))
    for edge in range(edges.shape[1]):
        start, end = lines[0, edge], lines[1, edge]
        if start == end:
            continue
        slope = (edges[2, edge] - edges[0, edge]) / (edges[3, edge] - edges[1, edge])
        for line in range(max(min(start, end), 0), min(max(start, end), _LINES)):
            x = edges[0, edge] + (low + (line + 0.5) * spacing - edges[1, edge]) * slope
            at = counts[line]
            while at and crossings[at - 1, line, 0] > x:
                for column in range(2):
                    crossings[at, line, column] = crossings[at - 1, line, column]
                at -= 1
            crossings[at, line, 0], crossings[at, line, 1] = x, unit if start < end else -unit
            counts[line] += 1


@fast_kernel
def _length(crossings: Floats, counts: Ints) -> float:
    """The length, over all lines, that is in just one of the shapes."""
    length = 0.0
    for line in range(_LINES):
        windings = 0
        for at in range(counts[line] - 1):
            windings += int(crossings[at, line, 1])
            in_one = (windings % _OTHER != 0) != (abs(windings) > _OTHER // 2)
            length += in_one * (crossings[at + 1, line, 0] - crossings[at, line, 0])
    return length
