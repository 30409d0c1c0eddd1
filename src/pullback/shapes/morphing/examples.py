"""Stretches of training motion that lead from one shape to another, bent to fit both."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pullback.core.arrays import Bools, Ints
from pullback.data.shapes.shape import Shape
from pullback.metrics.euclidean import squared_distances, squared_norms
from pullback.shapes.graph.nodes import Nodes
from pullback.shapes.graph.shape_graph import ShapeGraph
from pullback.shapes.graph.thumbnails import thumbnails
from pullback.shapes.matching.pairs import match, match_pairs
from pullback.shapes.sobolev import Sobolev

_SHORTLIST = 256
# Against the likeness of the two ends: that of the shapes before and after, of the change, and
# of the travel; and the cost of playing an example at another speed.
_CONTEXT, _CHANGE, _TRAVEL, _SPEED = 0.3, 1.0, 50.0, 0.6
# A clip that costs more shows some other kind of object.
_MAX_COST = 80.0
# The misfit at an example's ends is smoothed over this share of the size.
_BENDING = 0.04


class Example:
    """A path of shapes, moved, scaled and bent so that it starts at `a` and ends at `b`.

    The path gives the motion. What sets `a` and `b` apart from its ends, such as another build,
    is transported to each of its shapes.
    """

    def __init__(self, path: Sequence[Shape], a: Shape, b: Shape) -> None:
        own, wanted = Nodes.of([path[0], path[-1]]), Nodes.of([a, b])
        scale = wanted.sizes.sum() / own.sizes.sum()
        shares = np.linspace((1, 0), (0, 1), len(path))
        shifts = shares @ (wanted.centres - scale * own.centres)
        self._path = [
            shape.transform(scale, shift) for shape, shift in zip(path, shifts, strict=True)
        ]
        self._misfits = [
            Sobolev(end, _BENDING * end.size).gradient(match(end, goal).field)
            for end, goal in ((self._path[0], a), (self._path[-1], b))
        ]
        self._travel = shares @ wanted.centres

    def at(self, time: float) -> Shape:
        """The path's nearest shape to `time`, from 0 to 1, at the place for that time."""
        index = round(time * (len(self._path) - 1))
        shape = self._path[index]
        points = shape.points + (1 - time) * self._travel[0] + time * self._travel[-1]
        points -= self._travel[index]
        to_ends = match_pairs([shape, self._path[0], self._path[-1]], [(0, 1), (0, 2)])
        for share, found, misfit in zip((1 - time, time), to_ends, self._misfits, strict=True):
            points += share * found.target.interpolate(misfit, found.positions)
        return shape.with_points(points)


@dataclass(frozen=True, order=True)
class Clip:
    """Successive training frames, and how unlike their ends are to the shapes asked for."""

    cost: float
    first: int
    steps: int
    facing: int

    def shapes(self, graph: ShapeGraph) -> list[Shape]:
        nodes, mirror = graph.nodes, np.array([self.facing, 1])
        return [
            nodes[node].transform(np.diag(mirror * nodes.sizes[node]), mirror * nodes.centres[node])
            for node in range(self.first, self.first + self.steps + 1)
        ]


def find_clips(
    graph: ShapeGraph,
    keys: Sequence[Shape | None],
    steps: int,
    count: int,
    leeway: float = 2,
    held_out: range = range(0),
) -> list[Clip]:
    """Up to `count` different clips within a factor `leeway` of `steps` long, best first.

    They lead from `keys[1]` to `keys[2]`, mirrored if need be. The other two keys, if any, lie as
    far before and after. No clip has a node that is `held_out`.
    """
    rough = np.geomspace(max(steps / leeway, 2), leeway * steps, 24)
    lengths = np.unique(rough.round().astype(int))
    clips = [clip for way in (1, -1) for clip in _candidates(graph, keys, lengths, steps, way)]
    chosen: list[Clip] = []
    for clip in sorted(clips):
        if len(chosen) == count:
            break
        middle = clip.first + clip.steps / 2
        if clip.first < held_out.stop and held_out.start <= clip.first + clip.steps:
            continue
        if all(abs(middle - each.first - each.steps / 2) > steps / 3 for each in chosen):
            chosen.append(clip)
    return chosen


def _candidates(
    graph: ShapeGraph, keys: Sequence[Shape | None], lengths: Ints, steps: int, facing: int
) -> list[Clip]:
    pictures, nodes, runs = graph.index.pictures, graph.nodes, graph.frames.runs
    asked = Nodes.of([key.transform(np.diag([facing, 1])) for key in keys if key is not None])
    a = int(keys[0] is not None)
    wanted = thumbnails(asked)
    unlike = squared_distances(wanted, pictures)
    firsts = np.argsort(unlike[a], kind="stable")[:_SHORTLIST, None]

    def ahead(spans: int) -> tuple[Ints, Bools]:
        """The node that many clip lengths on, and whether it is still in the same run."""
        reached = firsts + spans * lengths
        inside = reached.clip(0, len(runs) - 1)
        return inside, (inside == reached) & (runs[inside] == runs[firsts])

    lasts, is_whole = ahead(1)
    ends = unlike[a][firsts] + unlike[a + 1][lasts]
    change = pictures[lasts] - pictures[firsts] - (wanted[a + 1] - wanted[a])
    travel = (nodes.centres[lasts] - nodes.centres[firsts]) / nodes.sizes[firsts, None]
    travel -= (asked.centres[a + 1] - asked.centres[a]) / asked.sizes[a]
    costs = ends + _CHANGE * squared_norms(change) + _TRAVEL * squared_norms(travel)
    for key, row, spans in ((keys[0], 0, -1), (keys[3], -1, 2)):
        node, is_known = ahead(spans)
        costs += _CONTEXT * np.where(is_known & (key is not None), unlike[row][node], ends)
    costs = np.where(is_whole, costs * (1 + _SPEED * np.abs(np.log(lengths / steps))), np.inf)
    best = zip(costs.min(axis=1), firsts[:, 0], lengths[costs.argmin(axis=1)], strict=True)
    return [Clip(max(cost, 0), first, n, facing) for cost, first, n in best if cost < _MAX_COST]
