"""Sequences cut at their gaps into runs of frames, and the motion from one frame to the next."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.data.shapes.shape import Shape
from pullback.shapes.graph.nodes import Nodes, indices_in, starts_of

# This many successive frames count as near copies of each other.
_GROUP = 16
# A centroid that strays from steady travel by more than this share of the size a frame is being
# moved by the camera or by cropping, not by the limbs.
_WOBBLE = 0.05


@dataclass(frozen=True, eq=False)
class Frames:
    """Nodes in runs of successive frames.

    Attributes:
        lengths: the number of frames in each run.
        anchors: each node's centre once the run's travel is taken out, in the caller's units.
    """

    nodes: Nodes
    lengths: Ints
    anchors: Floats

    @classmethod
    def of(cls, runs: Sequence[Sequence[Shape]], n_jobs: int | None) -> "Frames":
        nodes = Nodes.of([shape for run in runs for shape in run], n_jobs)
        return cls.in_runs(nodes, np.array([len(run) for run in runs]))

    @classmethod
    def in_runs(cls, nodes: Nodes, lengths: Ints) -> "Frames":
        bounds = pairwise(starts_of(lengths))
        travel = [_travel(nodes.centres[first:end], nodes.sizes[first]) for first, end in bounds]
        return cls(nodes, lengths, nodes.centres - np.concatenate(travel))

    def followed_by(self, more: "Frames") -> "Frames":
        nodes, lengths = Nodes.joined([self.nodes, more.nodes]), np.r_[self.lengths, more.lengths]
        return Frames(nodes, lengths, np.vstack([self.anchors, more.anchors]))

    def take(self, nodes: Ints) -> "Frames":
        """Some nodes, given in rising order, between which `fields` gives what it does here."""
        lengths = np.unique_counts(self.runs[nodes]).counts
        return Frames(self.nodes.take(nodes), lengths, self.anchors[nodes])

    @cached_property
    def runs(self) -> Ints:
        """The run of each node."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @property
    def groups(self) -> Ints:
        """For each node, the first of its short stretch of frames."""
        nodes = np.arange(len(self.nodes))
        return nodes - (nodes - starts_of(self.lengths)[self.runs]) % _GROUP

    @property
    def steps(self) -> Ints:
        """Each pair of a frame and the next, as (k, 2)."""
        return np.flatnonzero(np.diff(self.runs) == 0)[:, None] + (0, 1)

    def fields(self, pairs: Ints, ends: Floats) -> Floats:
        """Pair after pair, the field from the source node's points to their `ends` on the target.

        Nodes have lost their position and size, so within a run the changes in both are put back.
        """
        (sources, targets), sizes, starts = pairs.T, self.nodes.sizes, self.nodes.starts
        in_run = self.runs[sources] == self.runs[targets]
        scales = np.where(in_run, sizes[targets] / sizes[sources], 1)
        moves = self.anchors[targets] - self.anchors[sources]
        shifts = moves * (in_run / sizes[sources])[:, None]
        counts = starts[sources + 1] - starts[sources]
        placed = ends * np.repeat(scales, 2 * counts).reshape(-1, 2) + shifts.repeat(counts, axis=0)
        return placed - self.nodes.points.take(indices_in(starts, sources), axis=0)


def runs_of(sequence: Iterable[Shape | None]) -> list[list[Shape]]:
    """The stretches of a sequence between its empty frames."""
    stretches = groupby(sequence, lambda frame: frame is None)
    return [[frame for frame in run if frame is not None] for gap, run in stretches if not gap]


def training_frames(
    sequences: Sequence[Sequence[Shape | None]], n_jobs: int | None
) -> tuple[Frames, Ints]:
    """All runs, in an order that depends on their content alone; and each frame's node, or -1.

    A frame that repeats the one before is dropped, or a pause would crowd out the motion near it.
    """
    runs = [run for sequence in sequences for run in runs_of(sequence)]
    nodes = Nodes.of([shape for run in runs for shape in run], n_jobs)
    owners = np.repeat(np.arange(len(runs)), [len(run) for run in runs])
    # Size and place come last, to break ties only, because they change with the units.
    marks = np.column_stack([_fingerprints(nodes), nodes.sizes, nodes.centres])
    is_new = np.append(True, np.diff(marks, axis=0).any(axis=1) | (np.diff(owners) > 0))
    kept = np.flatnonzero(is_new)
    lengths = np.bincount(owners[kept])
    starts = starts_of(lengths)
    times = 1 + np.arange(len(kept)) - starts[owners[kept]]
    contents = np.add.reduceat(times[:, None] * marks[kept], starts[:-1])
    order = np.lexsort((*contents.T[::-1], lengths))
    moved = indices_in(starts, order)

    present = [frame is not None for sequence in sequences for frame in sequence]
    frame_nodes = np.full(len(present), -1)
    frame_nodes[present] = np.argsort(moved)[np.cumsum(is_new) - 1]
    return Frames.in_runs(nodes.take(kept[moved]), lengths[order]), frame_nodes


def _fingerprints(nodes: Nodes) -> Floats:
    """A skew moment of each node, which changes if it bends, turns or is mirrored."""
    lean = 1 + nodes.points[:, 0] + 0.618 * nodes.points[:, 1]
    return np.add.reduceat(lean * lean * lean, nodes.starts[:-1])


def _travel(centres: Floats, size: float) -> Floats:
    """How far the shape as a whole has gone by each frame: its centroid's path, less the wobble.

    The wobble stays in the motion. An arm that rises moves the centroid, but not the trunk.
    """
    if len(centres) == 1:
        return np.zeros((1, 2))
    moves = np.diff(centres, axis=0)
    steady = np.median(moves, axis=0)
    wobble = np.linalg.norm(moves - steady, axis=1) / size
    if np.median(wobble) < _WOBBLE:
        moves[wobble < 2 * _WOBBLE] = steady
    return np.vstack([(0, 0), moves]).cumsum(axis=0)
