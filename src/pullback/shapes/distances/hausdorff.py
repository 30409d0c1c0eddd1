"""The Hausdorff distance between outlines."""

from dataclasses import dataclass

import numpy as np

from pullback.core.arrays import Complexes, Floats, Ints
from pullback.core.compiled.jit import fast_kernel
from pullback.core.compiled.simd import WIDTH, broadcast, clip, lane_min, load, where
from pullback.data.shapes.shape import Shape
from pullback.shapes.distances.quotient import QuotientDistance

# The rows of a shape's table: each edge's start, vector and inverse squared length, and the
# length of the path through all starts up to its own.
_X, _Y, _DX, _DY, _INVERSE, _PATH, _ROWS = range(7)
_LANES = np.arange(WIDTH, dtype=float)


@dataclass(frozen=True)
class HausdorffDistance(QuotientDistance):
    """The farthest that a point of either outline is from the other outline.

    It is in the shapes' units, or in sizes if scale is ignored.

    Args:
        invariance: any of "translation", "scale", "rotation", "mirror" and "affine".

    Examples:
        >>> square = np.array([(0, 0), (4, 0), (4, 4), (0, 4)])
        >>> print(pb.paired_distances([square], [square + (1, 0)], pb.HausdorffDistance()))
        [1.]
    """

    def turned(self, tables: Floats, starts: Ints, pairs: Ints, turns: Complexes) -> Floats:
        return _hausdorff(tables, starts, pairs, turns)

    def _table(self, shape: Shape) -> Floats:
        points, edges = shape.points, shape.edges
        inverses = 1 / (np.vecdot(edges, edges) + 1e-300)
        path = np.hypot(*np.diff(points, axis=0, prepend=points[:1]).T).cumsum()
        # The last edge is repeated to fill the lanes.
        filled = np.arange(len(points) + -len(points) % WIDTH)
        return np.vstack([points.T, edges.T, inverses, path]).take(filled, axis=1, mode="clip")


@fast_kernel
def _hausdorff(tables: Floats, starts: Ints, pairs: Ints, turns: Complexes) -> Floats:
    distances, longest = np.empty(turns.shape), 0
    for k in range(len(starts) - 1):
        longest = max(longest, (starts[k + 1] - starts[k]) // _ROWS)
    room = np.empty(longest), np.empty(longest, np.int64), np.empty((2 * longest, 2), np.int64)
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        sides = tables[starts[i] : starts[i + 1]], tables[starts[j] : starts[j + 1]]
        for k in range(turns.shape[1]):
            farthest, turn = 0.0, turns[pair, k]
            for way in range(2):
                a, b = sides[way].reshape(_ROWS, -1), sides[1 - way].reshape(_ROWS, -1)
                farthest, turn = _farthest(a, b, turn, farthest, room), turn.conjugate()
            distances[pair, k] = farthest
    return distances


@fast_kernel
def _farthest(
    a: Floats, b: Floats, turn: complex, farthest: float, room: tuple[Floats, Ints, Ints]
) -> float:
    """The largest distance from a turned point of `a` to `b`, or `farthest` if that is more.

    Stretches of `a` are halved, coarse ones first. The distance changes no faster than a point
    moves, so a stretch is dropped once the bounds at its ends show that it cannot beat `farthest`.
    """
    bounds, nearest, stretches = room
    last, edges = a.shape[1] - 1, b.shape[1]
    for i in (0, last):
        bounds[i], nearest[i] = _nearest(turn * complex(a[_X, i], a[_Y, i]), b, 0, edges)
        farthest = max(farthest, bounds[i])
    stretches[0, 0], stretches[0, 1], done, count = 0, last, 0, 1
    while done < count:
        first, end, done = stretches[done, 0], stretches[done, 1], done + 1
        reach = bounds[first] + bounds[end] + a[_PATH, end] - a[_PATH, first]
        if end - first < 2 or reach <= 2 * farthest:
            continue
        i = (first + end) // 2
        point = turn * complex(a[_X, i], a[_Y, i])
        # The edges between those nearest to the two ends mostly give a bound that is low enough.
        guess = min(max((nearest[first] + nearest[end] - WIDTH) // 2, 0), edges - WIDTH)
        bounds[i], nearest[i] = _nearest(point, b, guess, guess + WIDTH)
        if bounds[i] > farthest or end - first > 2 * WIDTH:
            bounds[i], nearest[i] = _nearest(point, b, 0, edges)
            farthest = max(farthest, bounds[i])
        stretches[count, 0], stretches[count, 1] = first, i
        stretches[count + 1, 0], stretches[count + 1, 1], count = i, end, count + 2
    return farthest


@fast_kernel
def _nearest(point: complex, b: Floats, first: int, end: int) -> tuple[float, int]:
    """The distance from a point to the nearest of some edges, and that edge."""
    minima, nearest = broadcast(np.inf), broadcast(0.0)
    for edge in range(first, end, WIDTH):
        x, y = point.real - load(b, (_X, edge)), point.imag - load(b, (_Y, edge))
        dx, dy = load(b, (_DX, edge)), load(b, (_DY, edge))
        along = clip((x * dx + y * dy) * load(b, (_INVERSE, edge)), 0, 1)
        x, y = x - along * dx, y - along * dy
        sq_distance = x * x + y * y
        is_nearer = sq_distance < minima
        nearest, minima = where(is_nearer, edge, nearest), where(is_nearer, sq_distance, minima)
    sq_distance = lane_min(minima)
    edges = where(minima <= sq_distance, nearest + load(_LANES, 0), end)
    return np.sqrt(sq_distance), int(lane_min(edges))
