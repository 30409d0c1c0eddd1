"""Transport of the observed deformations to any shape, along the graph's most reliable paths."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pullback.core.arrays import Bools, Floats, Ints
from pullback.shapes.connection import turns
from pullback.shapes.graph import kernels as graph_kernels
from pullback.shapes.graph.shape_graph import Paths, ShapeGraph, stored
from pullback.shapes.graph.unseen_motion import SMALL, mean_squares, with_unseen_motion
from pullback.shapes.local_metric import principal_axes
from pullback.shapes.matching.pairs import match_pairs
from pullback.shapes.shape import Shape
from pullback.shapes.smoothing import laplacian_weights
from pullback.shapes.sobolev import Sobolev

#: Look-alikes by which a shape enters the graph.
ENTRIES = 8
# Nodes from which deformations are brought.
_REACH = 64
# Components of the normal motion that are kept, at the least and beyond the modes asked for.
_FEWEST_SEEN, _SPARE = 24, 4


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """The training shapes nearest to one node along the graph, in correspondence with it.

    Attributes:
        entries, entry_costs: the look-alikes that `node` was matched to, and those energies.
        positions: (len(paths.nodes), n), where each of `node`'s points lands on each neighbour.
    """

    graph: ShapeGraph
    node: Shape
    entries: Ints
    entry_costs: Floats
    paths: Paths
    positions: Floats

    @classmethod
    def around(
        cls, graph: ShapeGraph, node: Shape, entries: Ints, barred: Bools | None = None
    ) -> "Neighbourhood":
        """Match `node` to `entries`, and compose stored maps from there on, avoiding `barred`."""
        nodes = graph.nodes
        shapes = [node, *(nodes[entry] for entry in entries)]
        matches = list(match_pairs(shapes, [(0, k) for k in range(1, len(shapes))]))
        costs = np.array([found.energy for found in matches])
        paths = graph.links.search(entries, costs, _REACH, barred=barred)
        positions = np.empty((len(paths.nodes), len(node.points)), np.float32)
        inner = paths.parents >= 0
        for row in np.flatnonzero(~inner):
            positions[row] = stored(matches[paths.edges[row]].positions) / graph_kernels.PARTS
        starts, at = nodes.starts[paths.nodes], np.zeros(len(inner), np.int64)
        at[inner] = graph.map_starts[graph.outgoing[paths.edges[inner]]]
        route = paths.parents, starts[paths.parents], starts, at
        graph_kernels.compose(positions, *route, graph.edges.maps, nodes.successors)
        return cls(graph, node, entries, costs, paths, positions)

    def weights(self, smoothing: float | None) -> Floats:
        """Each neighbour's weight: its path's reliability, or its share under Laplacian smoothing.

        Only ratios matter, so the cost of the way in, which all paths share, is left out.
        """
        graph, paths, scale = self.graph, self.paths, self.graph.scale
        if smoothing is None:
            return np.exp((paths.costs[0] - paths.costs) / scale)
        # The shape itself is one more node, in the last row.
        edges, rows = graph.edges_from(paths.nodes)
        rows = np.append(rows, np.full(len(self.entries), -1))
        targets = np.append(graph.edges.pairs[edges, 1], self.entries)
        costs = np.append(graph.edges.energies[edges], self.entry_costs - paths.costs[0])
        kept, columns = np.nonzero(targets[:, None] == paths.nodes)
        reliabilities = np.zeros((len(paths.nodes) + 1,) * 2)
        reliabilities[rows[kept], columns] = np.exp(-costs[kept] / scale)
        return laplacian_weights(reliabilities, smoothing, -1)[:-1]

    def deformations(
        self, turning: float | None, smoothing: float | None = None
    ) -> tuple[Floats, Floats]:
        """The transported fields (m, n, 2) on the node, and their weights, which sum to 1."""
        rows, fields = self._observed
        if turning is not None and len(rows):
            tangents = self._read_nodes(self.graph.nodes.edges)
            turned = fields.view(complex) * turns(self.node, tangents, turning)[rows, :, None]
            fields = turned.view(float)
        shares = self.weights(smoothing)
        weights, squares = shares[rows], mean_squares(fields)
        if not weights @ squares > 0:
            return fields[:0], weights[:0]
        weights = weights / weights.sum()
        variance = weights @ squares
        # One violent step, or one failed match, must not outvote many ordinary ones.
        weights = weights / np.sqrt(squares + SMALL * variance)
        weights *= variance / (weights @ squares)
        offsets: Floats = self._read_nodes(self.graph.nodes.points) - self.node.points
        return with_unseen_motion(self.node, fields, weights, offsets, shares / shares.sum())

    def main_deformations(
        self, turning: float | None, smoothing: float | None, n_modes: int
    ) -> tuple[Floats, Floats]:
        """Few fields and weights that have the covariance of `deformations`, less mere sliding.

        Only the normal part of a motion is seen, and the rest is the matcher's guess. So a field
        keeps the tangential part that goes with the main components of the normal parts.
        """
        fields, weights = self.deformations(turning, smoothing)
        if not len(fields):
            return fields, weights
        roots = np.sqrt(weights)[:, None]
        normal = (np.vecdot(fields, self.node.normals) * roots).astype(np.float32)
        axes = principal_axes(normal, max(n_modes + _SPARE, _FEWEST_SEEN))[1]
        mixtures = np.linalg.qr((normal @ axes.T).astype(float)).Q * roots
        count = len(axes)
        return np.tensordot(mixtures * count**0.5, fields, (0, 0)), np.full(count, 1 / count)

    @cached_property
    def _observed(self) -> tuple[Ints, Floats]:
        """The row that each deformation near by was observed at, and its plain transport."""
        graph = self.graph
        edges, rows = graph.edges_from(self.paths.nodes)
        observed = graph.edges.is_observed[edges]
        edges, rows = edges[observed], rows[observed]
        fields = self._read(graph.edges.fields, graph.field_starts[edges], rows)
        if len(rows):
            # Masks are noisy pixel by pixel, and limbs do not move on that scale.
            fields = Sobolev(self.node).gradient(fields)
        return rows, np.ascontiguousarray(fields, float)

    def _read_nodes(self, values: Floats) -> Floats:
        """Vectors given at every point of the graph, as each neighbour has them."""
        nodes = self.paths.nodes
        return self._read(values, self.graph.nodes.starts[nodes], np.arange(len(nodes)))

    def _read(self, values: Floats, at: Ints, rows: Ints) -> Floats:
        nodes = self.graph.nodes
        found = np.empty((len(rows), len(self.node.points), 2), np.float32)
        own = nodes.starts[self.paths.nodes[rows]]
        graph_kernels.read_vectors(self.positions, rows, own, at, values, nodes.successors, found)
        return found
