"""The graph of shapes: a node for each, and a match to its next frames and its look-alikes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pullback.core.arrays import Bools, Floats, Ints
from pullback.shapes.graph import kernels as graph_kernels
from pullback.shapes.graph.frames import Frames
from pullback.shapes.graph.lookalikes import Lookalikes
from pullback.shapes.graph.nodes import Nodes, starts_of
from pullback.shapes.matching.pairs import match_landings

#: Look-alikes that each node is matched to.
LOOKALIKES = 4
# The reliability scale spans at least this many typical frame steps.
_STEPS_IN_SCALE = 3.0
_LEAST_SCALE = 1e-9


@dataclass(frozen=True, eq=False)
class Paths:
    """A tree of cheapest paths, cheapest first.

    Row r reaches `nodes[r]` at `costs[r]`, from row `parents[r]` by edge `edges[r]`. Where the
    parent is -1, the path starts there, and `edges[r]` is the number of the entry.
    """

    nodes: Ints
    parents: Ints
    edges: Ints
    costs: Floats

    def to(self, row: int) -> list[int]:
        """The nodes on the path that ends in `row`."""
        backwards = []
        while row >= 0:
            backwards.append(int(self.nodes[row]))
            row = self.parents[row]
        return backwards[::-1]


@dataclass(frozen=True, eq=False)
class Links:
    """Directed edges with costs. Node i's are `starts[i]` to `starts[i + 1]`."""

    starts: Ints
    targets: Ints
    costs: Floats

    @classmethod
    def both_ways(cls, count: int, pairs: Ints, costs: Floats) -> "Links":
        """Links along `pairs` and against them, at the mean cost where both ways are given."""
        codes = np.concatenate([pairs @ (count, 1), pairs @ (1, count)])
        codes, inverse = np.unique(codes, return_inverse=True)
        means = np.bincount(inverse, np.tile(costs, 2)) / np.bincount(inverse)
        sources, targets = np.divmod(codes, count)
        return cls(starts_of(np.bincount(sources, minlength=count)), targets, means.astype(float))

    def search(
        self,
        entries: Ints,
        entry_costs: Floats,
        count: int | None = None,
        limit: float = np.inf,
        barred: Bools | None = None,
    ) -> Paths:
        """The paths from `entries` to the `count` cheapest nodes that cost at most `limit`."""
        size = len(self.starts) - 1
        settled = np.zeros(size, bool) if barred is None else barred.copy()
        found = [np.empty(count or size, kind) for kind in (np.int64, np.int64, np.int64, float)]
        start = np.array(entries, np.int64), np.array(entry_costs, float), float(limit), settled
        rows = graph_kernels.cheapest_paths(self.starts, self.targets, self.costs, *start, *found)
        return Paths(*(column[:rows] for column in found))


@dataclass(frozen=True, eq=False)
class Edges:
    """Matches between nodes, in the order in which they were made.

    Attributes:
        pairs: (k, 2) source and target.
        is_observed: whether the edge is a deformation to learn from, or only a way to transport.
        maps: edge after edge, where each source point lands, in `PARTS` of the target's edges.
        fields: observed edge after observed edge, the deformation of each source point.
    """

    pairs: Ints
    energies: Floats
    is_observed: Bools
    maps: Ints
    fields: Floats

    @classmethod
    def match(cls, frames: Frames, pairs: Ints, is_observed: Bools, n_jobs: int | None) -> "Edges":
        counts = np.diff(frames.nodes.starts)[pairs[:, 0]]
        map_starts, field_starts = starts_of(counts), starts_of(counts * is_observed)
        maps = np.empty(map_starts[-1], np.uint16)
        fields = np.empty((field_starts[-1], 2), np.float32)
        energies = np.empty(len(pairs))
        for span, costs, positions, ends in match_landings(list(frames.nodes), pairs, n_jobs):
            energies[span] = costs
            maps[map_starts[span.start] : map_starts[span.stop]] = stored(positions)
            kept = is_observed[span]
            ends = ends.compress(np.repeat(kept, counts[span]), axis=0)
            own = slice(field_starts[span.start], field_starts[span.stop])
            fields[own] = frames.fields(pairs[span][kept], ends)
        return cls(pairs, energies, is_observed, maps, fields)

    def followed_by(self, more: "Edges") -> "Edges":
        names = self.__dataclass_fields__
        return Edges(*(np.concatenate([getattr(self, n), getattr(more, n)]) for n in names))


def stored(positions: Floats) -> Ints:
    """Positions on a node in 16 bits, rounded down so that each stays on its edge."""
    return (positions * graph_kernels.PARTS).astype(np.uint16)


@dataclass(frozen=True, eq=False)
class ShapeGraph:
    """Training shapes and the matches between close ones.

    In sequences, the observed deformations are the steps to the next frame and to the one before.
    In an unordered set they are the matches to look-alikes.
    """

    frames: Frames
    edges: Edges
    is_unordered: bool

    @classmethod
    def build(
        cls, frames: Frames, is_unordered: bool, old: "ShapeGraph | None", n_jobs: int | None
    ) -> "ShapeGraph":
        """The graph of `frames`, added to an `old` one whose matches are kept as they are."""
        known = 0
        if old is not None:
            known, frames = len(old.nodes), old.frames.followed_by(frames)
            is_unordered = is_unordered and old.is_unordered
        index = Lookalikes(frames.nodes, frames.groups)
        pairs, is_step = _candidate_pairs(frames, index, known, n_jobs)
        edges = Edges.match(frames, pairs, is_step | is_unordered, n_jobs)
        graph = cls(frames, edges if old is None else old.edges.followed_by(edges), is_unordered)
        vars(graph)["index"] = index
        return graph

    @property
    def nodes(self) -> Nodes:
        return self.frames.nodes

    @cached_property
    def index(self) -> Lookalikes:
        return Lookalikes(self.nodes, self.frames.groups)

    @cached_property
    def scale(self) -> float:
        """τ in the reliability exp(-energy / τ): the energy between typical look-alikes."""
        (sources, targets), runs = self.edges.pairs.T, self.frames.runs
        is_step = (np.abs(sources - targets) == 1) & (runs[sources] == runs[targets])
        steps, others = self.edges.energies[is_step], self.edges.energies[~is_step]
        typical = [np.median(each) for each in (_STEPS_IN_SCALE * steps, others) if len(each)]
        return float(max([_LEAST_SCALE, *typical]))

    @cached_property
    def outgoing(self) -> Ints:
        """The edges in the order of their sources; link k is edge `outgoing[k]`."""
        return np.argsort(self.edges.pairs[:, 0], kind="stable")

    @cached_property
    def links(self) -> Links:
        """The edges in the direction in which their maps are stored."""
        sources, targets = self.edges.pairs[self.outgoing].T
        starts = starts_of(np.bincount(sources, minlength=len(self.nodes)))
        return Links(starts, targets.copy(), self.edges.energies[self.outgoing])

    @cached_property
    def two_way_links(self) -> Links:
        return Links.both_ways(len(self.nodes), self.edges.pairs, self.edges.energies)

    @cached_property
    def map_starts(self) -> Ints:
        return starts_of(np.diff(self.nodes.starts)[self.edges.pairs[:, 0]])

    @cached_property
    def field_starts(self) -> Ints:
        return starts_of(np.diff(self.map_starts) * self.edges.is_observed)

    def observed_field(self, edge: int) -> Floats:
        return self.edges.fields[self.field_starts[edge] : self.field_starts[edge + 1]]

    def edges_from(self, nodes: Ints) -> tuple[Ints, Ints]:
        """Every edge that leaves one of `nodes`, and the place in `nodes` of its source."""
        first = self.links.starts[nodes]
        counts = self.links.starts[nodes + 1] - first
        places = np.repeat(np.arange(len(nodes)), counts)
        return self.outgoing[
            np.arange(len(places)) + (first - starts_of(counts)[:-1])[places]
        ], places


def _candidate_pairs(
    frames: Frames, index: Lookalikes, known: int, n_jobs: int | None
) -> tuple[Ints, Bools]:
    """The pairs to match for the nodes from `known` on, by source, and which are frame steps."""
    count = len(frames.nodes)
    steps = frames.steps
    steps = steps[steps[:, 0] >= known]
    step_codes = np.concatenate([steps @ (count, 1), steps @ (1, count)])
    targets = index.nearest(index.pictures[known:], LOOKALIKES + 1, n_jobs)
    sources = np.broadcast_to(np.arange(known, count)[:, None], targets.shape)
    alike = np.stack([sources, targets], axis=-1)[sources != targets]
    # The old nodes need ways into the new ones too.
    back = alike[alike[:, 1] < known]
    codes = np.unique(np.concatenate([step_codes, alike @ (count, 1), back @ (1, count)]))
    return np.column_stack(np.divmod(codes, count)), np.isin(codes, step_codes)
