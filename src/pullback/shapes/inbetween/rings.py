"""An unbroken correspondence between two rings, in which a limb may have turned far.

`match` lets stretches vanish or jump, and resists turning. A morph needs the opposite: every place
has a partner, in order, and a limb is known by its thickness and bends wherever it points.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from pullback.core.arrays import Floats, Ints
from pullback.core.jit import kernel
from pullback.shapes.shape import Shape

_SAMPLES = 200
_MOST_POINTS = 4_000
# How far each move advances on the two rings, and what its stretching costs.
_MOVES = np.array([[1, 1], [1, 2], [2, 1], [1, 0], [0, 1]])
_STRETCH = np.array([0, 0.3, 0.3, 1, 1])
# The weights of what two places are compared by.
_PLACE, _TANGENT, _BEND, _THICKNESS = 0.4, 0.45, 0.4, 0.5


def pair_points(a: Shape, b: Shape) -> tuple[Floats, Floats]:
    """Corresponding points, (n, 2) on each, of two single rings or two open curves."""
    detail = min(max(len(a.points) + len(b.points), 2 * _SAMPLES), _MOST_POINTS)
    if a.closed:
        return _points_along(a, b, _ring_path(_costs(a, b)), detail)
    # Either end of an open curve may be its first.
    ways = [b, b.with_points(b.points[::-1])]
    found = [_cheapest_path(_costs(a, way), _MOVES, _STRETCH) for way in ways]
    best = int(found[1][1] < found[0][1])
    return _points_along(a, ways[best], found[best][0], detail)


def _costs(a: Shape, b: Shape) -> Floats:
    """How unlike each stretch of `a` is to each of `b`, which is scaled to the same size."""
    lengths = np.array([a.perimeter / a.size, b.perimeter / b.size])
    counts = np.maximum(np.rint(_SAMPLES * lengths / lengths.mean()), 20).astype(int)
    first, second = _describe(a, counts[0]), _describe(b, counts[1])
    return np.vecdot(first, first)[:, None] + np.vecdot(second, second) - 2 * first @ second.T


def _describe(ring: Shape, count: int) -> Floats:
    def places(ahead: float) -> Floats:
        shares = (np.arange(count) + 0.5 + ahead) / count
        return (_at(ring, shares) - ring.centroid) @ (1, 1j) / ring.size

    here = places(0)
    tangents = _unit(places(1.5) - places(-1.5))
    bends = [_unit((places(reach) - here) * np.conj(here - places(-reach))) for reach in (3, 9)]
    across = (here - here[:, None]) * tangents.conj()[:, None]
    facing = (across.imag > 0) & ((tangents * tangents.conj()[:, None]).real < -0.5)
    thickness = np.where(facing, np.abs(across), 1).min(axis=1).clip(0.05, 1)
    columns = [_PLACE * here, _TANGENT * tangents, *(_BEND * bend for bend in bends)]
    return np.column_stack([*columns, _THICKNESS * np.log(thickness)]).view(float)


def _ring_path(costs: Floats) -> Ints:
    """A closed path: from the best matched run, and then again from the far side of that lap."""
    runs = sum(np.roll(costs, (ahead, ahead), (0, 1)) for ahead in range(-12, 13, 4))
    start = np.array(np.unravel_index(np.argmin(runs), costs.shape))
    for _ in range(2):
        path = start + _cheapest_path(np.roll(costs, -start, (0, 1)), _MOVES, _STRETCH)[0]
        start = path[len(path) // 2]
    return path


def _points_along(a: Shape, b: Shape, path: Ints, detail: int) -> tuple[Floats, Floats]:
    """Points evenly spread along the path, once its stairs are smoothed into slopes."""
    shares = path / (path[-1] - path[0])
    progress, lead = shares.mean(axis=1), (shares[:, 0] - shares[:, 1]) / 2
    even = np.linspace(progress[0], progress[-1], detail, endpoint=not a.closed)
    mode = "wrap" if a.closed else "constant"
    lead = gaussian_filter1d(np.interp(even, progress, lead), 1.5 * detail / _SAMPLES, mode=mode)
    return _at(a, even + lead), _at(b, even - lead)


def _at(ring: Shape, shares: Floats) -> Floats:
    positions = ring.positions_at(np.zeros(len(shares), int), shares * ring.perimeter)
    return ring.interpolate(ring.points, positions)


def _unit(vectors: Floats) -> Floats:
    return vectors / (np.abs(vectors) + 1e-12)


@kernel
def _cheapest_path(costs: Floats, moves: Ints, stretch: Floats) -> tuple[Ints, float]:
    """The corners of the cheapest monotone path across the table of costs, and its cost."""
    rows, columns = costs.shape
    totals = np.zeros((rows + 1, columns + 1))
    chosen = np.zeros((rows + 1, columns + 1), np.int64)
    for i in range(rows + 1):
        for j in range(i == 0, columns + 1):
            least = np.inf
            for move in range(len(moves)):
                p, q = i - moves[move, 0], j - moves[move, 1]
                if p >= 0 and q >= 0:
                    total = totals[p, q] + stretch[move]
                    if p < i and q < j:
                        total += (costs[p, q] + costs[i - 1, j - 1]) * (i - p + j - q) / 4
                    if total < least:
                        least, chosen[i, j] = total, move
            totals[i, j] = least
    path = np.zeros((rows + columns + 1, 2), np.int64)
    i, j, first = rows, columns, rows + columns
    while i + j > 0:
        path[first, 0], path[first, 1] = i, j
        i, j, first = i - moves[chosen[i, j], 0], j - moves[chosen[i, j], 1], first - 1
    return path[first:], float(totals[rows, columns])
