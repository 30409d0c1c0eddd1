"""A match, and what can be read from it at any place on the source."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pullback.core.arrays import Bools, Floats
from pullback.core.display import Pictured
from pullback.core.errors import InputError
from pullback.core.parallel import spans
from pullback.data.shapes.shape import Shape
from pullback.shapes.matching.knots import (
    ADVANCE,
    LANDING,
    LANDING_RING,
    Outline,
    follow_knots,
    land,
)

_WEIGHTS_PER_CALL = 1 << 26


@dataclass(frozen=True, eq=False, repr=False)
class Match(Pictured):
    """Where each place on `source` goes on `target`. See `Shape` for what a position is.

    Attributes:
        source: the shape that is matched.
        target: the shape that it is matched to.
        energy: the matching cost per unit of length, in units of the source's squared size.
        alignment: (2, 3), the affine map from source to target that was taken out first.
        knots: the result at each of the programme's samples, from which the rest is interpolated.

    Examples:
        >>> square = np.array([(0, 0), (4, 0), (4, 4), (0, 4)])
        >>> found = pb.match(square, square + (10, 0))
        >>> print(found.field[:, 0].round(1), found.vanished.any())
        [10. 10. 10. 10.] False
    """

    source: Shape
    target: Shape
    energy: float
    alignment: Floats
    knots: Floats

    def __repr__(self) -> str:
        return f"Match({self.source} to {self.target}, energy={self.energy:.3g})"

    def map(self, points: ArrayLike) -> Floats:
        """Points on the source as points on the target.

        Args:
            points: (..., 2), each taken to the nearest place on the source.

        Returns:
            (..., 2), in the target's coordinates.
        """
        positions = self.map_positions(self.source.locate(points))
        return self.target.interpolate(self.target.points, positions)

    def map_positions(self, positions: ArrayLike) -> Floats:
        """Positions on the source as positions on the target.

        A place that vanishes goes to the target's nearest to where its neighbours carry it.

        Args:
            positions: an array of any shape; see `Shape` for what a position is.

        Returns:
            An array of the same shape.
        """
        given, count = np.asarray(positions, float), len(self.source.points)
        if not ((given >= 0) & (given <= count)).all():
            raise InputError(
                f"positions on the source run from 0 to {count}; for points as x, y use `map`"
            )
        return self._land(given.flatten())[0].reshape(given.shape)

    @cached_property
    def positions(self) -> Floats:
        """The position on the target of each of the source's points."""
        return self._landings[0]

    @cached_property
    def field(self) -> Floats:
        """(n, 2), from each of the source's points to its match, in the caller's coordinates.

        A point that vanishes moves with its neighbours, so it need not end on the target.
        """
        return self._landings[1] - self.source.points

    @property
    def deformation(self) -> Floats:
        """The field less the alignment, in the source's frame and units."""
        points = self.source.points
        back = np.linalg.inv(self.alignment[:, :2])
        return (points + self.field - self.alignment[:, 2]) @ back.T - points

    @cached_property
    def vanished(self) -> Bools:
        """For each of the source's points, whether it has no counterpart on the target."""
        places = np.arange(len(self.source.points), dtype=float)
        follow_knots(self.knots, *self._outlines, places, places)
        return np.isnan(places)

    @cached_property
    def appeared(self) -> Bools:
        """For each of the target's points, whether no part of the source goes there."""
        target, knots = self.target, self.knots[self.knots[:, LANDING_RING] >= 0]
        lengths = target.ring_lengths
        # Each knot covers the way to the next, and a little more, since breaks lie between knots.
        margin = 0.75 * target.perimeter / len(self.knots)
        advances = np.nan_to_num(knots[:, ADVANCE])
        starts = knots[:, LANDING] + np.minimum(advances, 0) - margin
        ends = knots[:, LANDING] + np.maximum(advances, 0) + margin
        # Rings are laid far apart on one line, on which a closed ring is looked up in three laps.
        room = 4 * (lengths.max() + margin)
        starts, ends = (np.sort(arcs + room * knots[:, LANDING_RING]) for arcs in (starts, ends))
        laps = np.array([[-1], [0], [1]]) * target.closed * lengths[target.ring_index]
        places = target.arcs + room * target.ring_index + laps
        return (np.searchsorted(starts, places) == np.searchsorted(ends, places)).all(axis=0)

    @cached_property
    def _landings(self) -> tuple[Floats, Floats]:
        return self._land(np.arange(len(self.source.points), dtype=float))

    def _land(self, places: Floats) -> tuple[Floats, Floats]:
        ends = np.empty((len(places), 2))
        for span in spans(len(places), _WEIGHTS_PER_CALL // len(self.knots)):
            land(self.knots, self.alignment, *self._outlines, places[span], ends[span])
        return places, ends

    @property
    def _outlines(self) -> tuple[Outline, Outline]:
        a, b = self.source, self.target
        return (a.points, a.offsets, a.closed), (b.points, b.offsets, b.closed)
