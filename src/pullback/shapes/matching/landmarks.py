"""Known pairs of points, as constraints on a match."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.data.shapes.rings import as_points
from pullback.data.shapes.shape import Shape
from pullback.shapes.matching.knots import ADVANCE, ARC, LANDING, RING
from pullback.shapes.matching.samples import REFINEMENT, Samples


@dataclass(frozen=True)
class Landmarks:
    """The ring and arc length of each landmark; row 0 is on the source and row 1 on the target."""

    shapes: tuple[Shape, Shape]
    rings: Ints
    arcs: Floats

    @classmethod
    def on(cls, source: Shape, target: Shape, given: Any) -> "Landmarks":
        """Put (points on the source, points on the target) at the outlines' nearest places."""
        points = as_points(given, "landmarks")
        if points.ndim != 3 or len(points) != 2:
            raise InputError(
                "landmarks are (points on a, points on b), two (k, 2) arrays of one length; "
                f"got the shape {points.shape}"
            )
        rings, arcs = [], []
        for shape, places in zip((source, target), points, strict=True):
            fractions, index = np.modf(shape.locate(places))
            index = index.astype(int)
            rings.append(shape.ring_index[index])
            arcs.append(shape.arcs[index] + fractions * shape.edge_lengths[index])
        return cls((source, target), np.array(rings), np.array(arcs))

    def pins(self, samples: Samples) -> Ints:
        """Rows of (source sample, target sample) nearest to each landmark."""
        pins = np.empty((self.rings.shape[1], 2), np.int64)
        for side, stride in enumerate((REFINEMENT, 1)):
            offsets = samples.ring_offsets[samples.first_rings[side] :]
            for k, ring in enumerate(self.rings[side]):
                arcs = samples.arcs[offsets[ring] : offsets[ring + 1] : stride]
                nearest = np.abs(self._misses(side, k, arcs)).argmin()
                pins[k, side] = (offsets[ring] - offsets[0]) // stride + nearest
        return pins

    def make_exact(self, knots: Floats, pins: Ints) -> None:
        """Move each pinned knot onto its landmark. Of two that share a knot, the last holds."""
        for i, k in {i: k for k, i in enumerate(pins[:, 0])}.items():
            on_ring = np.flatnonzero(knots[:, RING] == knots[i, RING])
            slide = self._misses(1, k, knots[i, LANDING])
            knots[i, ARC] += self._misses(0, k, knots[i, ARC])
            knots[i, LANDING] += slide
            knots[i, ADVANCE] -= slide
            knots[on_ring[i - on_ring[0] - 1], ADVANCE] += slide

    def _misses(self, side: int, landmark: int, arcs: Floats) -> Floats:
        """The signed way along the ring from `arcs` to a landmark."""
        shape, misses = self.shapes[side], self.arcs[side, landmark] - arcs
        length = shape.ring_lengths[self.rings[side, landmark]]
        return misses - length * np.rint(misses / length) if shape.closed else misses
