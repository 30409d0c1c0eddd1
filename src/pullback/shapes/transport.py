"""Transport of the observed deformations to any shape, along the graph's most reliable paths."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from pullback.core.arrays import Bools, Floats, Ints
from pullback.shapes import graph_kernels
from pullback.shapes.connection import turns
from pullback.shapes.graph import Paths, ShapeGraph, stored
from pullback.shapes.matching import match_pairs
from pullback.shapes.shape import Shape
from pullback.shapes.smoothing import laplacian_weights
from pullback.shapes.sobolev import Sobolev

#: Look-alikes by which a shape enters the graph.
ENTRIES = 8
# Nodes from which deformations are brought.
_REACH = 64
# The variance of the offsets to the neighbours, and of patches, as shares of the observed variance.
_OFFSET_SHARE, _PATCH_SHARE = 0.25, 0.15
# In sizes: the radius of a patch, and the length over which a difference is one of pose or build.
_PATCH, _POSE = 0.12, 0.4
# Mean squares below this share of the observed variance count as noise.
_SMALL = 0.03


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
        weights, squares = shares[rows], _mean_squares(fields)
        if not weights @ squares > 0:
            return fields[:0], weights[:0]
        weights = weights / weights.sum()
        variance = weights @ squares
        # One violent step, or one failed match, must not outvote many ordinary ones.
        weights = weights / np.sqrt(squares + _SMALL * variance)
        weights *= variance / (weights @ squares)
        # A shape can also deform into its neighbours, as a whole or only where it is unlike them
        # all. That shows directions but no speed, so each kind gets a share of the variance.
        shares = shares / shares.sum()
        offsets: Floats = self._read_nodes(self.graph.nodes.points) - self.node.points
        patches = _patches(self.node, np.tensordot(shares, offsets, 1))
        offsets = _placed_like(offsets, fields * np.sqrt(weights)[:, None, None], self.node)
        kinds = [(fields, weights)]
        for share, unscaled, own in (
            (_OFFSET_SHARE, offsets, shares),
            (_PATCH_SHARE, patches, np.full(len(patches), 1 / len(patches))),
        ):
            spread = own @ _mean_squares(unscaled) + _SMALL * variance
            kinds.append((unscaled * np.sqrt(variance / spread), share * own))
        fields, weights = (np.concatenate(parts) for parts in zip(*kinds, strict=True))
        total = weights.sum()
        return fields * np.sqrt(total / (1 + _OFFSET_SHARE + _PATCH_SHARE)), weights / total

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


def _placed_like(offsets: Floats, motions: Floats, node: Shape) -> Floats:
    """The offsets, with the shift and change of size that such a deformation has in `motions`.

    Nodes have lost their position and size. Without this, an outline that only ever gets wider
    would seem able to get lower too. The lost part is predicted by ridge regression.
    """
    shifts = np.tile(np.eye(2), (len(node.points), 1))
    lost = np.linalg.qr(np.column_stack([shifts, node.points.ravel()])).Q
    seen, wanted = (each.reshape(len(each), -1) for each in (motions, offsets))
    seen_lost = seen @ lost
    seen_rest, wanted_rest = seen - seen_lost @ lost.T, wanted - wanted @ lost @ lost.T
    gram = seen_rest @ seen_rest.T + _SMALL * np.vdot(seen, seen) * np.eye(len(seen))
    predicted = wanted_rest @ (seen_rest.T @ np.linalg.solve(gram, seen_lost))
    return (wanted_rest + predicted @ lost.T).reshape(offsets.shape)


def _patches(node: Shape, offset: Floats) -> Floats:
    """Shifts of small patches along x and y, each as large as the local detail of `offset`.

    Such detail is a part, or a fault of the mask, that no neighbour has shown in motion.
    """
    detail = np.vecdot(offset - Sobolev(node, _POSE).gradient(offset), node.normals)
    bumps = np.exp(cdist(node.points[::3], node.points, "sqeuclidean") / (-2 * _PATCH**2))
    bumps *= np.sqrt(bumps @ detail**2)[:, None]
    return (bumps[:, None, :, None] * np.eye(2)[:, None, :]).reshape(-1, *offset.shape)


def _mean_squares(fields: Floats) -> Floats:
    return np.einsum("mnx,mnx->m", fields, fields) / fields.shape[1]
