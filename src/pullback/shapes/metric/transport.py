"""Transport of the observed deformations to any shape, along the graph's most reliable paths."""

from dataclasses import dataclass

import numpy as np

from pullback.core.arrays import Bools, Complexes, Floats, Ints
from pullback.data.shapes.shape import Shape
from pullback.shapes.graph.connection import turns
from pullback.shapes.graph.maps import PARTS, compose, read_vectors, stored
from pullback.shapes.graph.paths import Paths
from pullback.shapes.graph.shape_graph import ShapeGraph
from pullback.shapes.matching.outlines import Outlines
from pullback.shapes.matching.pairs import Matcher
from pullback.shapes.metric.unseen_motion import (
    SMALL,
    mean_squares,
    normal_parts,
    with_unseen_motion,
)
from pullback.shapes.pca import principal_axes
from pullback.shapes.sobolev import Sobolev, as_complex, as_vectors

# Nodes from which deformations are brought.
_REACH = 64
# Components of the normal motion that are kept, at the least and beyond the modes asked for.
_MIN_SEEN, _SPARE = 24, 4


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
        outlines = Outlines.of([node, *(nodes[entry] for entry in entries)])
        pairs = np.array([(0, 1 + k) for k in range(len(entries))])
        costs, landed, _ = Matcher().landings(outlines, pairs)
        paths = graph.links.search(entries, costs, _REACH, barred=barred)
        positions = np.empty((len(paths.nodes), len(node.points)), np.float32)
        inner = paths.parents >= 0
        positions[~inner] = stored(landed.reshape(len(entries), -1)[paths.edges[~inner]]) / PARTS
        starts, at = nodes.starts[paths.nodes], np.zeros(len(inner), np.int64)
        at[inner] = graph.map_starts[graph.outgoing[paths.edges[inner]]]
        route = paths.parents, starts[paths.parents], starts, at
        compose(positions, *route, graph.edges.maps, nodes.successors)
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

    def observed(self, shares: Floats) -> tuple[Ints, Complexes, Floats]:
        """The deformations near by: each one's row, its plain transport (n,), and its weight.

        `shares` weighs the rows. If nothing moves, there are no deformations.
        """
        graph = self.graph
        edges, rows = graph.edges_from(self.paths.nodes)
        observed = graph.edges.is_observed[edges]
        edges, rows = edges[observed], rows[observed]
        read = self._read(graph.edges.fields, graph.field_starts[edges], rows)
        # Masks are noisy pixel by pixel, and limbs do not move on that scale.
        fields = as_complex(Sobolev(self.node).gradient(read))
        weights, sq_norms = shares[rows], mean_squares(fields)
        if not weights @ sq_norms > 0:
            return rows[:0], fields[:0], weights[:0]
        weights = weights / weights.sum()
        variance = weights @ sq_norms
        # One violent step, or one failed match, must not outvote many ordinary ones.
        weights = weights / np.sqrt(sq_norms + SMALL * variance)
        return rows, fields, weights * (variance / (weights @ sq_norms))

    def turns(self, turning: float) -> Complexes:
        """For each row, the unit rotations (n,) that turning transport adds to the plain one."""
        return turns(self.node, self._read_nodes(self.graph.nodes.edges), turning)

    def deformations(self, turning: float | None, smoothing: float | None) -> tuple[Floats, Floats]:
        """The transported fields (m, n, 2) on the node, and their weights, which sum to 1."""
        shares = self.weights(smoothing)
        rows, fields, weights = self.observed(shares)
        if len(rows):
            if turning is not None:
                fields = fields * self.turns(turning)[rows]
            offsets = as_complex(self._read_nodes(self.graph.nodes.points) - self.node.points)
            shares = shares / shares.sum()
            fields, weights = with_unseen_motion(self.node, fields, weights, offsets, shares)
        return as_vectors(fields), weights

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
        normal = (normal_parts(as_complex(fields), self.node) * roots).astype(np.float32)
        axes = principal_axes(normal, max(n_modes + _SPARE, _MIN_SEEN))[1]
        mixtures = np.linalg.qr((normal @ axes.T).astype(float)).Q * roots
        count = len(axes)
        return np.tensordot(mixtures * count**0.5, fields, (0, 0)), np.full(count, 1 / count)

    def _read_nodes(self, values: Floats) -> Floats:
        """Vectors given at every point of the graph, as each neighbour has them."""
        nodes = self.paths.nodes
        return self._read(values, self.graph.nodes.starts[nodes], np.arange(len(nodes)))

    def _read(self, values: Floats, at: Ints, rows: Ints) -> Floats:
        nodes = self.graph.nodes
        found = np.empty((len(rows), len(self.node.points), 2))
        own = nodes.starts[self.paths.nodes[rows]]
        read_vectors(self.positions, rows, own, at, values, nodes.successors, found)
        return found


def laplacian_weights(reliabilities: Floats, strength: float, node: int) -> Floats:
    """Row `node` of (I + εΔ)⁻¹, for the Laplacian Δ of a graph with the given edge weights.

    Solving (I + εΔ) C = C⁰ for the covariances of all nodes gives, at `node`, the mean of the
    transported C⁰ with these weights, provided that transport does not depend on the path.
    To first order in ε, each neighbour's weight is ε times its reliability, as in the plain PCA.
    """
    edges = np.maximum(reliabilities, reliabilities.T)
    identity = np.eye(len(edges))
    laplacian = np.diag(edges.sum(axis=1)) - edges
    return np.maximum(np.linalg.solve(identity + strength * laplacian, identity[node]), 0)
