"""The area that lies in one shape and not in the other."""

from dataclasses import dataclass, replace

import numpy as np

from pullback.core.arrays import Complexes, Floats, Ints
from pullback.core.jit import fast_kernel
from pullback.shapes.distances.quotient import Polygon, QuotientDistance
from pullback.shapes.shape import Shape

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
    """

    def _polygon(self, shape: Shape) -> Polygon:
        return super()._polygon(replace(shape, closed=True))

    def turned(self, a: Floats, b: Floats, turns: Complexes) -> Floats:
        areas = np.empty(len(turns))
        _areas(a, b, turns, areas)
        return areas


@fast_kernel
def _areas(a: Floats, b: Floats, turns: Complexes, out: Floats) -> None:
    count = a.shape[1] + b.shape[1]
    edges, crossings = np.empty((4, count)), np.empty((_LINES, count, 2))
    counts = np.empty(_LINES, np.int64)
    for k in range(len(turns)):
        _place(a, turns[k] * _TILT, edges, 0)
        _place(b, _TILT, edges, a.shape[1])
        low_a, high_a = _extent(edges[1, : a.shape[1]])
        low_b, high_b = _extent(edges[1, a.shape[1] :])
        # A gap between the shapes is closed, so that no line is spent on it.
        gap = max(low_b - high_a, 0.0) - max(low_a - high_b, 0.0)
        for edge in range(a.shape[1], count):
            edges[1, edge] -= gap
            edges[3, edge] -= gap
        low = min(low_a, low_b - gap)
        spacing = (max(high_a, high_b - gap) - low) / _LINES + 1e-300
        _cross_lines(edges, a.shape[1], low, spacing, crossings, counts)
        out[k] = spacing * _length(crossings, counts)


@fast_kernel
def _place(edges: Floats, turn: complex, out: Floats, first: int) -> None:
    for row in (0, 2):
        for edge in range(edges.shape[1]):
            point = turn * complex(edges[row, edge], edges[row + 1, edge])
            out[row, first + edge], out[row + 1, first + edge] = point.real, point.imag


@fast_kernel
def _extent(values: Floats) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for value in values:
        low, high = min(low, value), max(high, value)
    return low, high


@fast_kernel
def _cross_lines(
    edges: Floats, own: int, low: float, spacing: float, crossings: Floats, counts: Ints
) -> None:
    """List on each line, from the left, the x and the direction of each edge that crosses it.

    Directions are ±1 for the first `own` edges and ±_OTHER for the rest.
    """
    counts[:] = 0
    for edge in range(edges.shape[1]):
        start, end = (edges[1, edge] - low) / spacing - 0.5, (edges[3, edge] - low) / spacing - 0.5
        way = (1.0 if start < end else -1.0) * (1 if edge < own else _OTHER)
        first, stop = int(np.ceil(min(start, end))), int(np.ceil(max(start, end)))
        for line in range(max(first, 0), min(stop, _LINES)):
            x = edges[0, edge] + (line - start) / (end - start) * (edges[2, edge] - edges[0, edge])
            row, at = crossings[line], counts[line]
            while at and row[at - 1, 0] > x:
                row[at, 0], row[at, 1] = row[at - 1, 0], row[at - 1, 1]
                at -= 1
            row[at, 0], row[at, 1] = x, way
            counts[line] += 1


@fast_kernel
def _length(crossings: Floats, counts: Ints) -> float:
    """The length, over all lines, that is in just one of the shapes."""
    length = 0.0
    for line in range(_LINES):
        windings = 0
        for at in range(counts[line] - 1):
            windings += int(crossings[line, at, 1])
            in_one = (windings % _OTHER != 0) != (abs(windings) > _OTHER // 2)
            length += in_one * (crossings[line, at + 1, 0] - crossings[line, at, 0])
    return length
