"""Shapes as the graph holds them: centred, of unit size, evenly sampled and packed together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.parallel import run_tasks, spans
from pullback.data.shapes.shape import Shape
from pullback.shapes.matching.outlines import Outlines
from pullback.shapes.matching.samples import REFINEMENT, SIZE, X, Y, sample

# With at most this many rings, a node has under 1,024 points, so a position fits 16 bits.
_MAX_RINGS = 64
_SHAPES_PER_TASK = 256


@dataclass(frozen=True, eq=False)
class Nodes(Sequence[Shape]):
    """Node i stands for a caller's shape, which is `centres[i] + sizes[i] * nodes[i].points`."""

    points: Floats
    ring_counts: Ints
    ring_sizes: Ints
    closed: Bools
    centres: Floats
    sizes: Floats

    @classmethod
    def of(cls, shapes: Sequence[Shape], n_jobs: int | None = 1) -> "Nodes":
        """The nodes for some shapes. Specks are left out."""
        if len(shapes) > _SHAPES_PER_TASK:
            tasks = [(shapes[span],) for span in spans(len(shapes), _SHAPES_PER_TASK)]
            return cls.joined(list(run_tasks(cls.of, tasks, n_jobs, local=True)))
        samples = sample(Outlines.of([main_rings(shape) for shape in shapes]), None)
        return cls(
            np.ascontiguousarray(samples.features[:2, : samples.ring_offsets[-1] : REFINEMENT].T),
            np.diff(samples.first_rings),
            np.diff(samples.ring_offsets) // REFINEMENT,
            samples.closed,
            samples.frames[:, [X, Y]],
            samples.frames[:, SIZE].copy(),
        )

    @classmethod
    def joined(cls, parts: Sequence["Nodes"]) -> "Nodes":
        names = cls.__dataclass_fields__
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, node: Any) -> Any:
        return Shape(*self._parts(node))

    def placed(self, node: int, size: float, centre: Floats) -> Shape:
        points, offsets, closed = self._parts(node)
        return Shape(centre + size * points.astype(float), offsets, closed)

    def take(self, nodes: Ints) -> "Nodes":
        return Nodes(
            self.points.take(indices_in(self.starts, nodes), axis=0),
            self.ring_counts[nodes],
            self.ring_sizes[indices_in(self._first_rings, nodes)],
            self.closed[nodes],
            self.centres[nodes],
            self.sizes[nodes],
        )

    def outlines(self) -> Outlines:
        owners = np.repeat(np.arange(len(self)), self.ring_counts + 1)
        offsets = self._ring_starts[np.arange(len(owners)) - owners] - self.starts[owners]
        return Outlines(self.points.astype(float), offsets, self._first_rings, self.closed)

    @cached_property
    def starts(self) -> Ints:
        """Where each node starts in `points`, and then where the last one ends."""
        return self._ring_starts[self._first_rings]

    @cached_property
    def successors(self) -> Ints:
        """The next point on each point's ring, counted from its node's first."""
        following = np.arange(1, len(self.points) + 1, dtype=np.int32)
        last = self._ring_starts[1:] - 1
        closed = np.repeat(self.closed, self.ring_counts)
        following[last] = np.where(closed, self._ring_starts[:-1], last)
        following -= np.repeat(self.starts[:-1].astype(np.int32), np.diff(self.starts))
        return following.astype(np.uint16)

    @cached_property
    def edges(self) -> Floats:
        """The vector from each point to its successor."""
        firsts = np.repeat(self.starts[:-1], np.diff(self.starts))
        return self.points.take(firsts + self.successors, axis=0) - self.points

    def _parts(self, node: int) -> tuple[Floats, Ints, bool]:
        offsets = self._ring_starts[self._first_rings[node] : self._first_rings[node + 1] + 1]
        return self.points[offsets[0] : offsets[-1]], offsets - offsets[0], bool(self.closed[node])

    @cached_property
    def _ring_starts(self) -> Ints:
        return starts_of(self.ring_sizes)

    @cached_property
    def _first_rings(self) -> Ints:
        return starts_of(self.ring_counts)


def starts_of(counts: Ints) -> Ints:
    """Where each of some runs starts when they are laid end to end, and where the last ends."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def indices_in(starts: Ints, runs: Ints) -> Ints:
    """Every index in the chosen `runs`, in turn. Run k is from `starts[k]` to `starts[k + 1]`."""
    counts = starts[runs + 1] - starts[runs]
    return np.arange(counts.sum()) + np.repeat(starts[runs + 1] - np.cumsum(counts), counts)


def main_rings(shape: Shape) -> Shape:
    """The shape without specks, and on its longest rings if it has very many."""
    if shape.closed:
        shape = shape.without_specks()
    if len(shape.offsets) - 1 <= _MAX_RINGS:
        return shape
    ranks = np.argsort(np.argsort(-shape.ring_lengths, kind="stable"))
    return shape.select_rings(ranks < _MAX_RINGS)
