"""Correspondence between far shapes, composed of small steps through the graph."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pullback.core.arrays import Floats
from pullback.core.display import Pictured
from pullback.core.errors import InputError
from pullback.data.shapes.shape import Shape
from pullback.shapes.graph.connection import carry_field
from pullback.shapes.graph.nodes import Nodes
from pullback.shapes.graph.shape_graph import ENTRIES, ShapeGraph
from pullback.shapes.graph.thumbnails import thumbnails
from pullback.shapes.matching.pairs import Matcher, match_pairs
from pullback.shapes.matching.result import Match

# A match with less than this share of the reliability scale is between copies of one shape.
_SAME = 1e-4


@dataclass(frozen=True, eq=False, repr=False)
class Correspondence(Pictured):
    """Where each place on one shape goes on another, by way of training shapes.

    Attributes:
        path: the shapes passed, from source to target, moved and scaled to lie between those two.
        reliability: the product of exp(-energy / τ) over the steps; 1 for equal shapes.
        turning: the scale at which `transport` turns vectors, or None if it does not.

    Examples:
        >>> t = np.linspace(0, 2 * np.pi, 100, endpoint=False)
        >>> ovals = [np.c_[np.cos(t), width * np.sin(t)] for width in (0.5, 0.55, 0.6, 0.65)]
        >>> found = pb.ShapeMetric().fit(ovals).correspond(ovals[0], ovals[3])
        >>> print(found.map([[0, 0.5]])[0, 1].round(2))
        0.65
    """

    path: list[Shape]
    reliability: float
    turning: float | None

    def __repr__(self) -> str:
        return f"Correspondence({len(self.path) - 1} steps, reliability={self.reliability:.3g})"

    @property
    def source(self) -> Shape:
        """The first shape of the path."""
        return self.path[0]

    @property
    def target(self) -> Shape:
        """The last shape of the path."""
        return self.path[-1]

    def map(self, points: ArrayLike) -> Floats:
        """Points on the source as points on the target.

        Args:
            points: (..., 2), each taken to the nearest place on the source.

        Returns:
            (..., 2), in the target's coordinates.
        """
        positions = self.map_positions(self.source.locate(points))
        return self.target.interpolate(self.target.points, positions)

    def map_positions(self, positions: ArrayLike) -> Floats:
        """Positions on the source as positions on the target.

        Args:
            positions: an array of any shape; see `Shape` for what a position is.

        Returns:
            An array of the same shape.
        """
        return _follow(self._steps, np.asarray(positions, float))

    @cached_property
    def field(self) -> Floats:
        """(n, 2), from each of the source's points to its place on the target."""
        positions = self.map_positions(np.arange(len(self.source.points)))
        return self.target.interpolate(self.target.points, positions) - self.source.points

    def transport(self, field: ArrayLike) -> Floats:
        """Deformations of the source as deformations of the target, at its size.

        Args:
            field: (..., n, 2) on the source's points.

        Returns:
            (..., m, 2) on the target's points.
        """
        carried = carry_field(field, self.source, self.target, self._origins, self.turning)
        source_size, target_size = Nodes.of([self.source, self.target]).sizes
        return carried * (target_size / source_size)

    def transfer(self, values: ArrayLike) -> NDArray[Any]:
        """One value for each of the source's points, as one for each of the target's.

        Floats are interpolated. Anything else, such as part labels, comes from the nearest point.

        Args:
            values: (n, ...).

        Returns:
            (m, ...), of the same type.
        """
        given = np.asarray(values)
        if given.shape[:1] != (len(self.source.points),):
            raise InputError(
                f"give one value for each of the source's {len(self.source.points)} points, "
                f"got shape {given.shape}"
            )
        if given.dtype.kind in "fc":
            return self.source.interpolate(given, self._origins)
        index = self._origins.astype(np.intp)
        return given[np.where(self._origins - index < 0.5, index, self.source.successors[index])]

    @cached_property
    def _steps(self) -> list[Match]:
        return _match_along(self.path)

    @cached_property
    def _origins(self) -> Floats:
        """The position on the source of each of the target's points."""
        return _follow(_match_along(self.path[::-1]), np.arange(len(self.target.points)))


def correspond(graph: ShapeGraph, a: Shape, b: Shape, turning: float | None) -> Correspondence:
    """The correspondence along the cheapest path; the direct match is one of the candidates."""
    ends = Nodes.of([a, b])
    entries, exits = graph.index.nearest(thumbnails(ends), ENTRIES)
    count = len(entries)
    both = Nodes.joined([ends, graph.nodes.take(np.append(entries, exits))])
    ways_in = [(0, 2 + k) for k in range(count)]
    ways_out = [(2 + count + k, 1) for k in range(count)]
    costs = Matcher().energies(both.outlines(), np.array([(0, 1), *ways_in, *ways_out]))
    cost, entry_costs, exit_costs = costs[0], costs[1 : 1 + count], costs[1 + count :]
    # Every way out costs this much, so the search can stop that much sooner.
    toll = exit_costs.min()
    tolls = exits, exit_costs - toll
    paths = graph.two_way_links.search(entries, entry_costs, limit=cost - toll, exits=tolls)
    rows, reached = np.nonzero(paths.nodes[:, None] == exits)
    totals = paths.costs[rows] + exit_costs[reached]
    stops = []
    if totals.min(initial=np.inf) < cost:
        cost, stops = totals.min(), paths.to(rows[totals.argmin()])
        # A shape that was trained on enters as its own node, which is not a step.
        same = _SAME * graph.scale
        first = int(entry_costs[entries == stops[0]][0] < same)
        stops = stops[first : len(stops) - int(exit_costs[reached[totals.argmin()]] < same)]
    t = np.arange(1, len(stops) + 1) / (len(stops) + 1)
    shares = np.column_stack([1 - t, t])
    places = zip(stops, shares @ ends.sizes, shares @ ends.centres, strict=True)
    between = [graph.nodes.placed(*place) for place in places]
    return Correspondence([a, *between, b], float(np.exp(-cost / graph.scale)), turning)


def _match_along(path: list[Shape]) -> list[Match]:
    pairs = np.arange(len(path) - 1)[:, None] + (0, 1)
    return list(match_pairs(path, pairs, invariance=("translation", "scale")))


def _follow(steps: list[Match], positions: NDArray[Any]) -> Floats:
    for step in steps:
        positions = step.map_positions(positions)
    return positions
