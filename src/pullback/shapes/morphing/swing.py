"""The path between two outlines whose points correspond, on which limbs keep their length."""

import numpy as np

from pullback.core.arrays import Complexes, Floats
from pullback.data.shapes.shape import Shape
from pullback.shapes.sobolev import Sobolev, WeightedSobolev, as_complex, as_vectors

# The H¹ length, and the motion against the body past which a point is on a limb; both in sizes.
_STIFFNESS, _LIMB_MOTION = 0.25, 0.15


class Swing:
    """Each edge turns and stretches at a steady rate, and the outline is the nearest in H¹.

    Moving points in straight lines would shorten a limb that turns by θ to cos(θ / 2). So only
    the body is held to those lines, and what moves against it follows its edges.
    """

    def __init__(self, start: Shape, end: Shape) -> None:
        self._start, self._end = start, end
        middle = start.with_points((start.points + end.points) / 2)
        before, after = as_complex(start.edges), as_complex(end.edges)
        # An edge that stretches much says little about how the outline has turned there.
        longer = np.maximum(np.abs(before), np.abs(after)) + 1e-12 * middle.size
        turns = Sobolev(middle).gradient(as_vectors(after * before.conj() / longer**2))
        # Sines in single precision are vectorised, and far finer than a pixel.
        self._angles = np.arctan2(turns[:, 1], turns[:, 0]).astype(np.float32)
        self._edges = before, after, after * _turns(self._angles).conj()

        moves = as_complex(end.points - start.points) / middle.size
        against = np.abs(moves - complex(*np.median(as_vectors(moves), axis=0))) / _LIMB_MOTION
        hold = 1e-3 + 1 / (1 + against**4)
        self._chain = WeightedSobolev(middle, _STIFFNESS * middle.size, density=hold)

    def at(self, time: float) -> Shape:
        """The outline at `time`, from 0 to 1."""
        before, after, turned_back = self._edges
        turns = _turns(np.float32(time) * self._angles)
        missing = (1 - time) * before * (turns - 1) + time * (turned_back * turns - after)
        straight = (1 - time) * self._start.points + time * self._end.points
        # The field that moves the held points least, and comes nearest to making up the edges.
        bend = self._chain.gradient(self._chain.from_edges(as_vectors(missing)))
        return self._start.with_points(straight + bend)


def _turns(angles: Floats) -> Complexes:
    return np.cos(angles) + 1j * np.sin(angles)
