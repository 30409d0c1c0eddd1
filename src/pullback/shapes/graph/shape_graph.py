"""The graph of shapes: a node for each, and a match to its next frames and its look-alikes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.parallel import run_tasks, spans
from pullback.shapes.graph.frames import Frames
from pullback.shapes.graph.maps import stored
from pullback.shapes.graph.nodes import Nodes, indices_in, starts_of
from pullback.shapes.graph.paths import Links
from pullback.shapes.graph.thumbnails import ThumbnailIndex
from pullback.shapes.matching.pairs import PAIRS_PER_TASK, Matcher, renumbered

#: Look-alikes that each node is matched to.
LOOKALIKES = 4
#: Look-alikes by which a shape enters the graph.
ENTRIES = 8
# The reliability scale spans at least this many typical frame steps.
_STEPS_IN_SCALE = 3.0
_MIN_SCALE = 1e-9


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
        tiles = spans(len(pairs), PAIRS_PER_TASK)
        tasks = (_task(frames, pairs[tile], is_observed[tile]) for tile in tiles)
        results = run_tasks(_match_tile, tasks, n_jobs, "Matching outlines", len(tiles))
        for tile, found in zip(tiles, results, strict=True):
            own_maps = slice(map_starts[tile.start], map_starts[tile.stop])
            own_fields = slice(field_starts[tile.start], field_starts[tile.stop])
            energies[tile], maps[own_maps], fields[own_fields] = found
        return cls(pairs, energies, is_observed, maps, fields)

    def followed_by(self, more: "Edges") -> "Edges":
        names = self.__dataclass_fields__
        return Edges(*(np.concatenate([getattr(self, n), getattr(more, n)]) for n in names))


def _task(frames: Frames, pairs: Ints, is_observed: Bools) -> tuple[Frames, Ints, Bools]:
    needed, own = renumbered(pairs)
    return frames.take(needed), own, is_observed


def _match_tile(frames: Frames, pairs: Ints, is_observed: Bools) -> tuple[Floats, Ints, Floats]:
    energies, positions, ends = Matcher().landings(frames.nodes.outlines(), pairs)
    counts = np.diff(frames.nodes.starts)[pairs[:, 0]]
    fields = frames.fields(pairs[is_observed], ends.compress(is_observed.repeat(counts), axis=0))
    return energies, stored(positions), fields.astype(np.float32)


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
        index = ThumbnailIndex(frames.nodes, frames.groups)
        pairs, is_step = _candidate_pairs(frames, index, known, n_jobs)
        edges = Edges.match(frames, pairs, is_step | is_unordered, n_jobs)
        graph = cls(frames, edges if old is None else old.edges.followed_by(edges), is_unordered)
        vars(graph)["index"] = index
        return graph

    @property
    def nodes(self) -> Nodes:
        return self.frames.nodes

    @cached_property
    def index(self) -> ThumbnailIndex:
        return ThumbnailIndex(self.nodes, self.frames.groups)

    @cached_property
    def scale(self) -> float:
        """τ in the reliability exp(-energy / τ): the energy between typical look-alikes."""
        (sources, targets), runs = self.edges.pairs.T, self.frames.runs
        is_step = (np.abs(sources - targets) == 1) & (runs[sources] == runs[targets])
        steps, others = self.edges.energies[is_step], self.edges.energies[~is_step]
        typical = [np.median(each) for each in (_STEPS_IN_SCALE * steps, others) if len(each)]
        return float(max([_MIN_SCALE, *typical]))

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
        starts = self.links.starts
        places = np.repeat(np.arange(len(nodes)), starts[nodes + 1] - starts[nodes])
        return self.outgoing[indices_in(starts, nodes)], places


class HasGraph(Protocol):
    """A fitted `ShapeMetric`, for code that needs only its training shapes."""

    graph_: ShapeGraph


def _candidate_pairs(
    frames: Frames, index: ThumbnailIndex, known: int, n_jobs: int | None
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
