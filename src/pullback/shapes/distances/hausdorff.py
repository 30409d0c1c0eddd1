"""The Hausdorff distance between outlines."""

from dataclasses import dataclass

import numpy as np

from pullback.core.arrays import Complexes, Floats
from pullback.core.jit import fast_kernel
from pullback.shapes.distances.quotient import QuotientDistance

# These go ahead of the walk along the outline, so that a far point is known from the start.
_SCOUTS = 8


@dataclass(frozen=True)
class HausdorffDistance(QuotientDistance):
    """The farthest that a point of either outline is from the other outline.

    It is in the shapes' units, or in sizes if scale is ignored.

    Args:
        invariance: any of "translation", "scale", "rotation", "mirror" and "affine".
    """

    def turned(self, a: Floats, b: Floats, turns: Complexes) -> Floats:
        distances = np.empty(len(turns))
        _hausdorff(a, b, turns, distances)
        return distances


@fast_kernel
def _hausdorff(a: Floats, b: Floats, turns: Complexes, out: Floats) -> None:
    squares = np.empty(max(a.shape[1], b.shape[1]))
    for k in range(len(turns)):
        most = _farthest(a, b, turns[k], 0.0, squares)
        out[k] = np.sqrt(_farthest(b, a, turns[k].conjugate(), most, squares))


@fast_kernel
def _farthest(a: Floats, b: Floats, turn: complex, most: float, squares: Floats) -> float:
    """The largest squared distance from a turned point of `a` to `b`, or `most` if that is more.

    A point is passed over if the edge that was last the nearest is within `most` of it. Few are
    not, and only those are measured to every edge.
    """
    count, nearest = a.shape[1], 0
    for step in range(-_SCOUTS, count):
        i = step if step >= 0 else (step + _SCOUTS) * count // _SCOUTS
        point = turn * complex(a[0, i], a[1, i])
        if _square(point, b, nearest) > most:
            for edge in range(b.shape[1]):
                squares[edge] = _square(point, b, edge)
            least = np.inf
            for edge in range(b.shape[1]):
                if squares[edge] < least:
                    least, nearest = squares[edge], edge
            most = max(most, least)
    return most


@fast_kernel
def _square(point: complex, edges: Floats, edge: int) -> float:
    x, y = point.real - edges[0, edge], point.imag - edges[1, edge]
    dx, dy = edges[2, edge] - edges[0, edge], edges[3, edge] - edges[1, edge]
    along = min(max((x * dx + y * dy) / (dx * dx + dy * dy + 1e-300), 0.0), 1.0)
    return (x - along * dx) ** 2 + (y - along * dy) ** 2
