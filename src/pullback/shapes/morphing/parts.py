"""Which part of one shape becomes which of another, as they move, split, merge, open and close."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.data.shapes.shape import Shape
from pullback.shapes.graph.nodes import starts_of
from pullback.shapes.morphing.rings import pair_points

_MAX_RINGS = 1_000
# A part under this share of its neighbour's area is a crumb, which does not split off but grows.
_CRUMB = 0.04
_CUTTING_GRID = 256

Pair = list[Shape]


def pair_outlines(a: Shape, b: Shape) -> tuple[Shape, Shape]:
    """`a` and `b` on the same number of rings and points, such that like indices correspond.

    A part that splits is cut into pieces. A ring with no counterpart has a single place as one.
    """
    if a.closed != b.closed or (not a.closed and len(a.offsets) != len(b.offsets)):
        raise InputError(
            f"cannot morph {a} into {b}; give two closed shapes, or equally many open curves"
        )
    shift = b.centroid - a.centroid
    (parts_a, holes_a), (parts_b, holes_b) = _rings(a.transform(shift=shift)), _rings(b)
    pairs, spare = _assign(parts_a, parts_b, forced=len(parts_a) if not a.closed else 1)
    lone = [(side, part) for side, part in spare if not _split_off(part, side, pairs)]
    hole_pairs, lone_holes = _assign(holes_a, holes_b, forced=0)
    pairs += hole_pairs
    longest = max(first.perimeter + second.perimeter for first, second in pairs)
    rings = [np.stack(pair_points(first, second, longest)) for first, second in pairs]
    if lone or lone_holes:
        rings += _carry_along(lone + lone_holes, np.hstack(rings))
    (start, end), offsets = np.hstack(rings), starts_of(np.array([r.shape[1] for r in rings]))
    return Shape(start - shift, offsets, a.closed), Shape(end, offsets, a.closed)


def _rings(shape: Shape) -> tuple[list[Shape], list[Shape]]:
    """The parts and the holes, each a shape of its own, largest first."""
    if len(shape.offsets) == 2:
        return [shape], []
    areas, points = shape.ring_areas, shape.rings
    order = np.argsort(-np.abs(areas), kind="stable")[:_MAX_RINGS]
    rings = [Shape(points[k], np.array([0, len(points[k])]), shape.closed) for k in order]
    is_hole = shape.closed & (areas[order] * areas[order[0]] < 0)
    return [rings[k] for k in np.flatnonzero(~is_hole)], [rings[k] for k in np.flatnonzero(is_hole)]


def _assign(
    first: list[Shape], second: list[Shape], forced: int
) -> tuple[list[Pair], list[tuple[int, Shape]]]:
    """Pairs of rings alike in place and size, and the rest, each with its side (0 or 1).

    Rings far apart are not paired, unless they are among the `forced` largest pairs.
    """
    spare, pairs = [dict(enumerate(first)), dict(enumerate(second))], []
    if first and second:
        one, other = (np.array([(*r.centroid, 2 * r.size) for r in x]) for x in (first, second))
        gaps, spans = cdist(one, other), one[:, 2:] + other[:, 2]
        # Past its span a gap costs little more, so that a newcomer does not displace a whole row.
        rows, columns = linear_sum_assignment(spans * (np.arctan(gaps / spans) - 2))
        for rank, (i, j) in enumerate(zip(rows, columns, strict=True)):
            is_main = forced and len(rows) < 4 and spans[i, j] ** 2 / spans[0, 0] ** 2 > _CRUMB
            if rank < forced or is_main or gaps[i, j] < spans[i, j]:
                pairs.append([spare[0].pop(i), spare[1].pop(j)])
    return pairs, [(side, ring) for side in (0, 1) for ring in spare[side].values()]


def _split_off(part: Shape, side: int, pairs: list[Pair]) -> bool:
    """Give `part` a piece of its nearest parent on the other side, if it can have come from one."""
    gaps = [np.hypot(*(pair[1 - side].points - part.centroid).T).min() for pair in pairs]
    pair = pairs[int(np.argmin(gaps))]
    parent, sibling = pair[1 - side], pair[side]
    # In a crowd, a part is as likely to have come into view, unless its parent has lost area.
    has_shrunk = parent.area > sibling.area + part.area / 2
    if (
        not (len(pairs) < 4 or min(gaps) < part.size or has_shrunk)
        or part.area <= _CRUMB * sibling.area
    ):
        return False
    scale = _CUTTING_GRID / np.ptp(parent.points, axis=0).max()
    corner = parent.points.min(axis=0)
    region = parent.transform(scale, -scale * corner).to_mask((_CUTTING_GRID + 1,) * 2)
    places = np.argwhere(region)[:, ::-1] / scale + corner
    if len(places) < _CUTTING_GRID:
        return False
    # The cut runs straight between equal pieces, and round a small one.
    to_part, to_sibling = cdist([part.centroid, sibling.centroid], places)
    nearest = np.argsort(sibling.area * to_part - part.area * to_sibling)
    piece = np.zeros_like(region)
    count = np.clip(int(len(places) * part.area / (part.area + sibling.area)), 1, len(places) - 1)
    piece.flat[np.flatnonzero(region)[nearest[:count]]] = True
    cut, pair[1 - side] = (
        _rings(Shape.from_mask(mask))[0][0].transform(1 / scale, corner)
        for mask in (piece, region & ~piece)
    )
    pairs.append([cut, part] if side else [part, cut])
    return True


def _carry_along(lone: list[tuple[int, Shape]], paired: Floats) -> list[Floats]:
    """Each lone ring and the place to which it shrinks, which moves with the outlines near by."""
    trees, rings = [KDTree(points[::4]) for points in paired], []
    for side, ring in lone:
        gaps, near = trees[side].query(ring.centroid, min(trees[side].n, 100))
        moves = paired[1 - side, 4 * near] - paired[side, 4 * near]
        place = ring.centroid + np.average(moves, axis=0, weights=(gaps + ring.size) ** -2)
        ends = [ring.points, np.broadcast_to(place, ring.points.shape)]
        rings.append(np.stack(ends[::-1] if side else ends))
    return rings
