"""An unbroken correspondence between two rings, in which a limb may have turned far.

`match` lets stretches vanish or jump, and resists turning. A morph needs the opposite: every place
has a partner, in order, and a limb is known by its thickness and bends wherever it points.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import fast_kernel, kernel
from pullback.data.shapes.shape import Shape
from pullback.metrics.euclidean import squared_distances
from pullback.shapes.sobolev import as_complex

# Samples on a ring as long as the longest of its shape. Shorter rings take fewer.
_SAMPLES, _MIN_SAMPLES = 200, 32
_MAX_POINTS = 4_000
# How far each move advances on the two rings, and what its stretching costs. The last move stays
# in its row of the table.
_MOVES = np.array([[1, 1], [1, 2], [2, 1], [1, 0], [0, 1]])
_STRETCH = np.array([0, 0.3, 0.3, 1, 1])
# The weights of what two places are compared by.
_PLACE, _TANGENT, _BEND, _THICKNESS = 0.4, 0.45, 0.4, 0.5


def pair_points(a: Shape, b: Shape, longest: float) -> tuple[Floats, Floats]:
    """Corresponding points, (n, 2) on each, of two single rings or two open curves.

    `longest` is the greatest sum of two paired rings' lengths in their shapes.
    """
    samples = max(round(_SAMPLES * ((a.perimeter + b.perimeter) / longest) ** 0.5), _MIN_SAMPLES)
    if a.closed:
        return _points_along(a, b, _ring_path(_costs(a, b, samples)), samples)
    # Either end of an open curve may be its first.
    ways = [b, b.with_points(b.points[::-1])]
    found = [_cheapest_path(_costs(a, way, samples), 0, 0) for way in ways]
    best = int(found[1][1] < found[0][1])
    return _points_along(a, ways[best], found[best][0], samples)


def _costs(a: Shape, b: Shape, samples: int) -> Floats:
    """How unlike each stretch of `a` is to each of `b`, which is scaled to the same size."""
    lengths = np.array([a.perimeter / a.size, b.perimeter / b.size])
    counts = np.maximum(np.rint(samples * lengths / lengths.mean()), 20).astype(int)
    return squared_distances(_describe(a, counts[0]), _describe(b, counts[1]))


def _describe(ring: Shape, count: int) -> Floats:
    # The middle of each stretch, and places that many stretches ahead of it and behind.
    reaches = np.array([0, 1.5, 3, 9, -1.5, -3, -9])[:, None]
    places = as_complex(_at(ring, ((np.arange(count) + 0.5 + reaches) / count).ravel()))
    places = (places.reshape(-1, count) - complex(*ring.centroid)) / ring.size
    here, ahead, behind = places[0], places[1:4], places[4:]
    tangents = _unit(ahead[0] - behind[0])
    bends = _unit((ahead[1:] - here) * np.conj(here - behind[1:]))
    thickness = _thickness(*np.array([here.real, here.imag, tangents.real, tangents.imag]))
    columns = [_PLACE * here, _TANGENT * tangents, *(_BEND * bends), _THICKNESS * np.log(thickness)]
    return np.column_stack(columns).view(float)


@fast_kernel
def _thickness(x: Floats, y: Floats, dx: Floats, dy: Floats) -> Floats:
    """From each place to the nearest that faces it across the inside, from 0.05 to 1."""
    sq_widths = np.ones(len(x))
    for j in range(len(x)):
        for i in range(len(x)):
            across, down = x[j] - x[i], y[j] - y[i]
            faces = (dx[i] * down > dy[i] * across) & (dx[i] * dx[j] + dy[i] * dy[j] < -0.5)
            sq_widths[i] = min(sq_widths[i], across * across + down * down if faces else 1.0)
    for i in range(len(x)):
        sq_widths[i] = max(np.sqrt(sq_widths[i]), 0.05)
    return sq_widths


def _ring_path(costs: Floats) -> Ints:
    """A closed path: from the best matched run, and then again from the far side of that lap."""
    (rows, columns), wrapped = costs.shape, np.pad(costs, 12, "wrap")
    runs = sum(wrapped[k : k + rows, k : k + columns] for k in range(0, 25, 4))
    start = np.array(np.unravel_index(np.argmin(runs), costs.shape))
    for _ in range(2):
        path = start + _cheapest_path(costs, *start % costs.shape)[0]
        start = path[len(path) // 2]
    return path


def _points_along(a: Shape, b: Shape, path: Ints, samples: int) -> tuple[Floats, Floats]:
    """Points evenly spread along the path, once its stairs are smoothed into slopes."""
    detail = min(max(len(a.points) + len(b.points), 2 * samples), _MAX_POINTS)
    shares = path / (path[-1] - path[0])
    progress, lead = shares.mean(axis=1), (shares[:, 0] - shares[:, 1]) / 2
    even = np.linspace(progress[0], progress[-1], detail, endpoint=not a.closed)
    mode = "wrap" if a.closed else "constant"
    lead = gaussian_filter1d(np.interp(even, progress, lead), 1.5 * detail / samples, mode=mode)
    return _at(a, even + lead), _at(b, even - lead)


def _at(ring: Shape, shares: Floats) -> Floats:
    positions = ring.positions_at(np.zeros(len(shares), int), shares * ring.perimeter)
    return ring.interpolate(ring.points, positions)


def _unit(vectors: Floats) -> Floats:
    return vectors / (np.abs(vectors) + 1e-12)


@kernel
def _cheapest_path(costs: Floats, top: int, left: int) -> tuple[Ints, float]:
    """The corners of the cheapest monotone path across a table of costs, and its cost.

    The table is first rolled so as to start at (top, left).
    """
    rows, columns = costs.shape
    rolled, totals = np.zeros((rows + 1, columns + 1)), np.full((rows + 1, columns + 1), np.inf)
    chosen = np.zeros((rows + 1, columns + 1), np.int64)
    totals[0, 0] = 0
    for i in range(rows + 1):
        source, row, picks = costs[(top + i) % rows], totals[i], chosen[i]
        for j in range(columns):
            rolled[i, j] = source[left + j - (columns if left + j >= columns else 0)]
        for move in range(len(_MOVES) - 1):
            down, across = _MOVES[move, 0], _MOVES[move, 1]
            if down > i:
                continue
            # A move is charged for the first and last cell that it crosses, if it crosses any.
            share, stretch = (down + across) / 4 * (across > 0), _STRETCH[move]
            before, first = totals[i - down], rolled[i - down]
            last, ends, picked = rolled[i - 1, max(across - 1, 0) :], row[across:], picks[across:]
            for j in range(len(ends)):
                total = before[j] + stretch + share * (first[j] + last[j])
                picked[j] = move if total < ends[j] else picked[j]
                ends[j] = min(ends[j], total)
        for j in range(columns):
            if row[j] + _STRETCH[-1] < row[j + 1]:
                row[j + 1], picks[j + 1] = row[j] + _STRETCH[-1], len(_MOVES) - 1
    path = np.zeros((rows + columns + 1, 2), np.int64)
    i, j, first = rows, columns, rows + columns
    while i + j > 0:
        path[first, 0], path[first, 1] = i, j
        i, j, first = i - _MOVES[chosen[i, j], 0], j - _MOVES[chosen[i, j], 1], first - 1
    return path[first:], float(totals[rows, columns])
