"""The distance between shapes along the graph, each step measured by the metric where it starts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.parallel import run_tasks, spans
from pullback.data.shapes.inputs import as_shapes
from pullback.data.shapes.shape import Shape
from pullback.metrics.distance import Distance
from pullback.shapes.graph.maps import PARTS
from pullback.shapes.graph.nodes import Nodes
from pullback.shapes.graph.paths import Links
from pullback.shapes.graph.shape_graph import ENTRIES, ShapeGraph
from pullback.shapes.graph.thumbnails import thumbnails
from pullback.shapes.matching.pairs import match
from pullback.shapes.metric.local_metric import LocalMetric, weighted_pca
from pullback.shapes.metric.transport import Neighbourhood

_NODES_PER_TASK = 64


@dataclass(frozen=True, eq=False)
class _Entry:
    """A shape's own metric, and the lengths in it of the steps to its look-alikes."""

    local: LocalMetric
    entries: Ints
    lengths: Floats


@dataclass(frozen=True, eq=False)
class GraphDistance(Distance):
    """The length of the shortest path through the graph, in standard deviations of motion.

    The straight step between two shapes counts as a path too, so the distance is finite in a graph
    that is in pieces. The first use measures every edge, which takes one local metric a node.
    """

    graph: ShapeGraph
    n_modes: int
    turning: float | None
    smoothing: float | None
    n_jobs: int | None

    tile = 16
    # Every task reads the whole graph.
    local = True

    def prepare(self, *batches: Any) -> tuple[Any, ...]:
        self.links  # noqa: B018 (measured once here, not by each tile's worker)
        return tuple(map(self._enter_all, batches))

    def paired(self, a: Any, b: Any) -> Floats:
        return np.array([self._from(start, [end])[0] for start, end in zip(a, b, strict=True)])

    def cross(self, a: Any, b: Any) -> Floats:
        return np.array([self._from(start, b) for start in a])

    def within(self, a: Any) -> Floats:
        upper = np.zeros((len(a), len(a)))
        for row in range(len(a) - 1):
            upper[row, row + 1 :] = self._from(a[row], a[row + 1 :])
        return upper + upper.T

    @cached_property
    def links(self) -> Links:
        """The graph's edges, with their learned lengths as costs."""
        graph = self.graph
        tasks = [(span,) for span in spans(len(graph.nodes), _NODES_PER_TASK)]
        lengths = run_tasks(self._edge_lengths, tasks, self.n_jobs, "Measuring edges", local=True)
        pairs = graph.edges.pairs[graph.outgoing]
        return Links.both_ways(len(graph.nodes), pairs, np.concatenate(list(lengths)))

    def _edge_lengths(self, span: slice) -> Floats:
        graph, lengths = self.graph, []
        for node in np.arange(span.start, span.stop)[:, None]:
            local = self._metric_at(graph.nodes[node[0]], node)
            for edge in graph.edges_from(node)[0]:
                target = graph.nodes[graph.edges.pairs[edge, 1]]
                landings = graph.edges.maps[graph.map_starts[edge] : graph.map_starts[edge + 1]]
                lengths.append(_length(local, target, landings / PARTS))
        return np.array(lengths)

    def _enter_all(self, shapes: Any) -> Any:
        nodes = Nodes.of(as_shapes(shapes, self.n_jobs), self.n_jobs)
        tasks = list(zip(nodes, self.graph.index.nearest(thumbnails(nodes), ENTRIES), strict=True))
        found = run_tasks(self._enter, tasks, self.n_jobs, "Placing shapes", local=True)
        return np.array(list(found), dtype=object)

    def _enter(self, node: Shape, entries: Ints) -> _Entry:
        local = self._metric_at(node, entries)
        lengths = [_step(local, self.graph.nodes[entry]) for entry in entries]
        return _Entry(local, entries, np.array(lengths))

    def _metric_at(self, node: Shape, entries: Ints) -> LocalMetric:
        near = Neighbourhood.around(self.graph, node, entries)
        fields, weights = near.main_deformations(self.turning, self.smoothing, self.n_modes)
        return weighted_pca(node, fields, weights, self.n_modes)

    def _from(self, start: _Entry, ends: Sequence[_Entry]) -> Floats:
        paths = self.links.search(start.entries, start.lengths)
        reached = np.full(len(self.graph.nodes), np.inf)
        reached[paths.nodes] = paths.costs
        around = [(reached[end.entries] + end.lengths).min() for end in ends]
        a = start.local
        straight = [(_step(a, end.local.shape) + _step(end.local, a.shape)) / 2 for end in ends]
        return np.minimum(around, straight)


def _step(local: LocalMetric, target: Shape) -> float:
    return _length(local, target, match(local.shape, target).positions)


def _length(local: LocalMetric, target: Shape, positions: Floats) -> float:
    """The least learned norm of a step, over all positions and sizes of its target."""
    points = local.shape.points
    field = target.interpolate(target.points, positions) - points
    free = [points, *(np.broadcast_to(axis, points.shape) for axis in np.eye(2))]
    # The metric was learned from smoothed fields, and would charge heavily for pixel noise.
    columns = local.standardise(local.sobolev.gradient([*free, field])).T
    return float(abs(np.linalg.qr(columns).R[-1, -1]))
