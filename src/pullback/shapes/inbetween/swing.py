"""The path between two outlines whose points correspond, on which limbs keep their length."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from pullback.core.arrays import Floats
from pullback.shapes.shape import Shape
from pullback.shapes.sobolev import Sobolev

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
        self._edges = before, after = start.edges @ (1, 1j), end.edges @ (1, 1j)
        # An edge that stretches much says little about how the outline has turned there.
        longer = np.maximum(np.abs(before), np.abs(after)) + 1e-12 * middle.size
        turns = Sobolev(middle).gradient(_as_vectors(after * before.conj() / longer**2))
        self._angles = np.arctan2(turns[:, 1], turns[:, 0])

        moves = (end.points - start.points) / middle.size
        against = np.linalg.norm(moves - np.median(moves, axis=0), axis=1) / _LIMB_MOTION
        lengths = middle.edge_lengths / middle.size + 1e-5
        anchors = sparse.diags_array(lengths * (1e-3 + 1 / (1 + against**4)))
        same = sparse.eye_array(len(lengths), format="csr")
        to_edges = same[middle.successors] - same
        self._springs = to_edges.T @ sparse.diags_array(_STIFFNESS**2 / lengths)
        self._solver = splu(sparse.csc_array(anchors + self._springs @ to_edges))

    def at(self, time: float) -> Shape:
        """The outline at `time`, from 0 to 1."""
        before, after = self._edges
        missing = (1 - time) * before * (np.exp(1j * time * self._angles) - 1)
        missing += time * after * (np.exp(1j * (time - 1) * self._angles) - 1)
        straight = (1 - time) * self._start.points + time * self._end.points
        correction = self._solver.solve(self._springs @ _as_vectors(missing))
        return self._start.with_points(straight + correction)


def _as_vectors(numbers: Floats) -> Floats:
    return np.column_stack([numbers.real, numbers.imag])
