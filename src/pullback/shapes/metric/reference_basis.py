"""One basis of deformations, carried to every shape along a spanning tree of the graph.

Local modes change sign and order from shape to shape, and no basis comes back to itself round every
loop of the graph. A tree has no loops, so coefficients in this basis compare between frames.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.data.shapes.inputs import as_sequences
from pullback.shapes.graph.frames import Frames, runs_of
from pullback.shapes.graph.maps import PARTS, compose, stored
from pullback.shapes.graph.nodes import Nodes
from pullback.shapes.graph.shape_graph import ShapeGraph
from pullback.shapes.graph.thumbnails import thumbnails
from pullback.shapes.matching.pairs import match_pairs
from pullback.shapes.metric.local_metric import weighted_pca
from pullback.shapes.sobolev import Sobolev

_MAX_FIELDS = 4096


@dataclass(frozen=True, eq=False, repr=False)
class ReferenceBasis:
    """The main deformations of all training shapes, as modes on the tree's root.

    Attributes:
        root: the node of the most typical training shape.
        to_root: for every point of every node, its stored position on the root.
        modes: (k, n, 2) on `graph.nodes[root]`.
    """

    graph: ShapeGraph
    root: int
    to_root: Ints
    modes: Floats

    @classmethod
    def of(cls, graph: ShapeGraph, n_modes: int, n_jobs: int | None) -> "ReferenceBasis":
        nodes = graph.nodes
        root, branches = _spanning_tree(graph)
        to_root = np.empty(len(nodes.points), np.uint16)
        own = np.arange(len(nodes[root].points), dtype=float)
        to_root[nodes.starts[root] : nodes.starts[root + 1]] = stored(own)
        matches = match_pairs(nodes, branches, n_jobs)
        for (node, parent), step in zip(branches, matches, strict=True):
            landed = _send(step.positions, parent, root, nodes, to_root)
            to_root[nodes.starts[node] : nodes.starts[node + 1]] = stored(landed)

        observed = np.flatnonzero(graph.edges.is_observed)
        observed = observed[:: len(observed) // _MAX_FIELDS + 1]
        sobolev = Sobolev(nodes[root])
        loads = np.zeros((len(observed), *sobolev.shape.points.shape))
        for load, edge in zip(loads, observed.tolist(), strict=True):
            node = graph.edges.pairs[edge, 0]
            cells = to_root[nodes.starts[node] : nodes.starts[node + 1]] // PARTS
            np.add.at(load, cells, graph.observed_field(edge) / len(cells))
        # The H¹ product of these fields with a mode is the coefficient that `transform` gives.
        fields = sobolev.gradient(loads / sobolev.mass[:, None])
        modes = weighted_pca(sobolev.shape, fields, np.ones(len(fields)), n_modes).modes
        return cls(graph, root, to_root, modes)

    def __repr__(self) -> str:
        return f"ReferenceBasis({len(self.modes)} modes)"

    def transform(self, sequence: Any, n_jobs: int | None = None) -> Floats:
        """The coefficients of each step to the next frame, (frames - 1, k); NaN at gaps.

        A coefficient is the mean over the outline of the step's field times the carried mode,
        as a share of the shape's size. The sequence need not have been trained on.
        """
        shapes, *others = as_sequences([sequence], n_jobs)
        if others:
            raise InputError(
                f"expected one sequence of one object, got {1 + len(others)}; pick one"
            )
        present = np.array([shape is not None for shape in shapes])
        coefficients = np.full((len(shapes) - 1, len(self.modes)), np.nan)
        frames, nodes = Frames.of(runs_of(shapes), n_jobs), self.graph.nodes
        steps = frames.steps
        nearest = self.graph.index.nearest(thumbnails(frames.nodes), 1)[steps[:, 0], 0]
        both = [*frames.nodes, *(nodes[node] for node in nearest)]
        entries = np.column_stack([steps[:, 0], len(frames.nodes) + np.arange(len(steps))])
        matches = match_pairs(both, np.hstack([steps, entries]).reshape(-1, 2), n_jobs)
        root, by_point = nodes[self.root], np.ascontiguousarray(self.modes.transpose(1, 2, 0))
        rows = np.flatnonzero(present[:-1] & present[1:])
        for row, pair, node in zip(rows, steps, nearest, strict=True):
            step, entry = next(matches), next(matches)
            landed = _send(entry.positions, node, self.root, nodes, self.to_root)
            carried = root.interpolate(by_point, landed).reshape(-1, len(self.modes))
            field = frames.fields(pair[None], step.source.points + step.field)
            coefficients[row] = field.ravel() @ carried / len(landed)
        return coefficients


def _spanning_tree(graph: ShapeGraph) -> tuple[int, Ints]:
    """The root, and (node, parent) for every other node, parents first."""
    pictures = graph.index.pictures
    root = int(np.linalg.norm(pictures - pictures.mean(axis=0), axis=1).argmin())
    # A piece of the graph that the root cannot reach hangs from it by its most root-like node.
    unlikeness = np.linalg.norm(pictures - pictures[root], axis=1)
    entries = np.argsort(unlikeness, kind="stable")
    links = graph.two_way_links
    # Each step blurs the map a little however cheap it is, so each pays a toll.
    links = links._replace(costs=links.costs + graph.scale)
    paths = links.search(entries, np.arange(len(entries)) * (links.costs.sum() + 1))
    parents = np.where(paths.parents < 0, root, paths.nodes[paths.parents])
    return root, np.column_stack([paths.nodes, parents])[1:]


def _send(positions: Floats, node: int, root: int, nodes: Nodes, to_root: Ints) -> Floats:
    """Positions on a node as positions on the root."""
    rows = np.tile(stored(positions) / np.float32(PARTS), (2, 1))
    own, to = nodes.starts[[node, node]], nodes.starts[[root, root]]
    compose(rows, np.array([-1, 0]), own, to, own, to_root, nodes.successors)
    return rows[1]
