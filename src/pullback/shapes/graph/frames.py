"""Sequences cut at their gaps into runs of frames, and the motion from one frame to the next."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, groupby, pairwise

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.shapes.graph.nodes import Nodes, starts_of
from pullback.shapes.shape import Shape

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
    def of(cls, runs: Sequence[Sequence[Shape]]) -> "Frames":
        nodes = Nodes.of([shape for run in runs for shape in run])
        lengths = np.array([len(run) for run in runs])
        bounds = pairwise(starts_of(lengths))
        travel = [_travel(nodes.centres[first:end], nodes.sizes[first]) for first, end in bounds]
        return cls(nodes, lengths, nodes.centres - np.concatenate(travel))

    def followed_by(self, more: "Frames") -> "Frames":
        return Frames(
            Nodes.joined([self.nodes, more.nodes]),
            np.concatenate([self.lengths, more.lengths]),
            np.concatenate([self.anchors, more.anchors]),
        )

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
        shifts = (self.anchors[targets] - self.anchors[sources]) * (in_run / sizes[sources])[
            :, None
        ]
        counts = starts[sources + 1] - starts[sources]
        own = np.arange(len(ends)) + np.repeat(starts[sources] - starts_of(counts)[:-1], counts)
        scales, shifts = (np.repeat(each, counts, axis=0) for each in (scales, shifts))
        return ends * scales[:, None] + shifts - self.nodes.points.take(own, axis=0)


def runs_of(sequence: Iterable[Shape | None]) -> list[list[Shape]]:
    """The stretches of a sequence between its empty frames."""
    stretches = groupby(sequence, lambda frame: frame is None)
    return [[frame for frame in run if frame is not None] for gap, run in stretches if not gap]


def training_runs(sequences: Sequence[Sequence[Shape | None]]) -> tuple[list[list[Shape]], Ints]:
    """All runs, in an order that depends on their content alone; and each frame's node, or -1.

    A frame that repeats the one before is dropped, or a pause would crowd out the motion near it.
    """
    runs, places = [], []
    for run in (run for sequence in sequences for run in runs_of(sequence)):
        is_new = [True, *(not np.array_equal(a.points, b.points) for a, b in pairwise(run))]
        runs.append(list(compress(run, is_new)))
        places.append(np.cumsum(is_new) - 1)
    order = sorted(range(len(runs)), key=lambda run: _content(runs[run]))
    firsts = starts_of(np.array([len(runs[run]) for run in order]))[np.argsort(order)]
    present = [frame is not None for sequence in sequences for frame in sequence]
    nodes = np.full(len(present), -1)
    nodes[present] = np.concatenate(
        [first + place for first, place in zip(firsts, places, strict=True)]
    )
    return [runs[run] for run in order], nodes


def _content(run: list[Shape]) -> tuple[int, float, int]:
    # The checksum only breaks ties, because it changes with units and start points.
    checksum = 0
    for shape in run:
        checksum = zlib.crc32(shape.points.data, checksum)
    return len(run), round(run[0].perimeter / run[0].size, 9), checksum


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
