"""The training shapes in every pose, as small pictures that one product ranks against an image."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import fast_kernel
from pullback.core.sampling import evenly
from pullback.data.shapes.shape import Shape
from pullback.shapes.graph.nodes import Nodes
from pullback.vision.pictures import blur, resize

# A picture has this many cells a side, each drawn on this many pixels a side.
_GRID, _FINE = 32, 3
# Turned poses are kept for fewer shapes, at these angles.
_MAX_TURNED = 60
_ANGLES = np.radians(np.arange(15, 360, 15))
# Taken off a pose's score, of about 1 at best: for any turn, and a squared log of stretch.
_TURN_COST, _STRETCH_COST = 0.04, 0.2


@dataclass(frozen=True, eq=False)
class Examples:
    """Shapes, and a table of poses: the shape of each, and the matrix that turns or mirrors it.

    The second half of the table mirrors the first. A pose is stretched to fill a box, which is
    given by its corners as (2, 2) of x, y.
    """

    shapes: Nodes
    sources: Ints
    matrices: Floats

    @classmethod
    def of(cls, shapes: Sequence[Shape]) -> "Examples":
        kept = Nodes.of(shapes)
        turned = evenly(np.arange(len(kept)), _MAX_TURNED)
        sources = np.concatenate([np.arange(len(kept)), np.repeat(turned, len(_ANGLES))])
        angles = np.concatenate([np.zeros(len(kept)), np.tile(_ANGLES, len(turned))])
        cos, sin = np.cos(angles), np.sin(angles)
        turns = np.stack([cos, -sin, sin, cos], axis=1).reshape(-1, 2, 2)
        examples = cls(kept, np.tile(sources, 2), np.concatenate([turns, turns * [[-1], [1]]]))
        _ = examples._pictures, examples._aspects  # Now, so that the first image does not wait.
        return examples

    def placed(self, pose: int, corners: Floats) -> tuple[Shape, Floats, Floats]:
        """A pose's shape, and the matrix and shift that lay it in a box."""
        shape = self.shapes[self.sources[pose]]
        points = shape.points @ self.matrices[pose].T
        stretch = (corners[1] - corners[0]) / np.ptp(points, axis=0).clip(1e-9)
        shift = corners[0] - stretch * points.min(axis=0)
        return shape, stretch[:, None] * self.matrices[pose], shift

    @cached_property
    def _pictures(self) -> NDArray[np.uint8]:
        """(poses, grid²): how many pixels a pose covers in each cell of its box."""
        side = _GRID * _FINE
        corners = np.array([[0, 0], [side, side]]) - 0.5
        pictures = np.empty((2, len(self.sources) // 2, _GRID, _GRID), np.uint8)
        for pose in range(pictures.shape[1]):
            shape, matrix, shift = self.placed(pose, corners)
            mask = shape.transform(matrix, shift).to_mask((side, side))
            pictures[0, pose] = np.rint(_FINE**2 * resize(mask, (_GRID, _GRID)))
        pictures[1] = pictures[0, ..., ::-1]
        return pictures.reshape(-1, _GRID**2)

    @cached_property
    def _aspects(self) -> Floats:
        half = len(self.sources) // 2
        poses = zip(self.sources[:half], self.matrices, strict=False)
        sides = np.array([np.ptp(self.shapes[at].points @ turn.T, axis=0) for at, turn in poses])
        return np.tile(_aspect(sides), 2)

    def shortlist(self, votes: Floats, box: Floats, count: int) -> Ints:
        """The poses with the highest `scores` in one box."""
        overlaps = _overlaps(self._pictures, _in_cells(votes, box[None])[0])
        return np.argsort(self._costs(box) - overlaps)[:count]

    def scores(self, votes: Floats, boxes: Floats, poses: Ints) -> Floats:
        """The `smoothed` votes that each pose covers in each box, less its cost; (boxes, poses)."""
        overlaps = _in_cells(votes, boxes) @ self._pictures[poses].astype(np.float32).T
        return overlaps - self._costs(boxes[:, None], poses)

    def typical(self, corners: Floats, size: tuple[int, ...]) -> Floats:
        """The object's chance at each pixel of a grid, knowing only its box."""
        costs = self._costs(corners)
        weights = np.exp((costs.min() - costs) / 0.01)
        poses = np.flatnonzero(weights > 1e-3)
        return self.draw(poses, weights[poses], corners, size)

    def draw(self, poses: Ints, weights: Floats, corners: Floats, size: tuple[int, ...]) -> Floats:
        """The weighted mean of some poses in a box, on a grid of (height, width)."""
        shares = (weights / weights.sum() / _FINE**2).astype(np.float32)
        mean = shares @ self._pictures[poses].astype(np.float32)
        drawn = cv2.warpAffine(mean.reshape(_GRID, _GRID), _from_cells(corners), size[::-1])
        return np.asarray(drawn, mean.dtype)

    def _costs(self, corners: Floats, poses: Ints | slice = slice(None)) -> Floats:
        """How unlikely each pose is in a box, for being turned or stretched."""
        stretch = self._aspects[poses] - _aspect(corners[..., 1, :] - corners[..., 0, :])
        return _STRETCH_COST * stretch**2 + _TURN_COST * (self.matrices[poses, 1, 1] < 1)


def smoothed(votes: Floats, box: Floats) -> Floats:
    """Votes that can be read at the middle of each cell, in boxes of about that size."""
    return blur(votes, max(0.35 * float((box[1] - box[0]).mean()) / _GRID, 0.1))


def _in_cells(votes: Floats, boxes: Floats) -> Floats:
    """The votes for one of a picture's pixels in each cell of each box, as (boxes, grid²)."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    seen = [cv2.warpAffine(votes, each, (_GRID, _GRID), flags=flags) for each in _from_cells(boxes)]
    pixels = (boxes[:, 1] - boxes[:, 0]) / (_GRID * _FINE)
    return np.reshape(seen, (len(boxes), -1)) * pixels.prod(axis=1, keepdims=True, dtype=np.float32)


@fast_kernel
def _overlaps(pictures: NDArray[np.uint8], cells: Floats) -> Floats:
    """`pictures @ cells`, from a quarter of the bytes that BLAS would read."""
    overlaps = np.empty(len(pictures))
    for pose in range(len(pictures)):
        overlap = np.float32(0)
        for cell in range(len(cells)):
            overlap += np.float32(pictures[pose, cell]) * cells[cell]
        overlaps[pose] = overlap
    return overlaps


def _from_cells(corners: Floats) -> Floats:
    """The (..., 2, 3) affine maps from cells to the boxes with those corners."""
    low, cell = corners[..., 0, :, None], np.diff(corners, axis=-2).mT / _GRID
    return np.concatenate([cell * np.eye(2), low + 0.5 * cell], axis=-1)


def _aspect(sides: Floats) -> Floats:
    return np.log(np.maximum(sides[..., 0], 1e-9) / np.maximum(sides[..., 1], 1e-9))
