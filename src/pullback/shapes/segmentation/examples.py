"""The training shapes in every pose, as small pictures that one product ranks against an image."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.shapes.graph.nodes import Nodes
from pullback.shapes.segmentation.pictures import blur, resize
from pullback.shapes.shape import Shape

_GRID = 32
_FINE = 3
MOST_SHAPES = 2000
# Turned poses are kept for fewer shapes, at these angles.
_MOST_TURNED = 60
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
        kept = Nodes.of([shapes[index] for index in spread(len(shapes), MOST_SHAPES)])
        turned = spread(len(kept), _MOST_TURNED)
        sources = np.concatenate([np.arange(len(kept)), np.repeat(turned, len(_ANGLES))])
        angles = np.concatenate([np.zeros(len(kept)), np.tile(_ANGLES, len(turned))])
        cos, sin = np.cos(angles), np.sin(angles)
        turns = np.stack([cos, -sin, sin, cos], axis=1).reshape(-1, 2, 2)
        examples = cls(kept, np.tile(sources, 2), np.concatenate([turns, turns * [[-1], [1]]]))
        _ = examples.pictures, examples._aspects  # Now, so that the first image does not wait.
        return examples

    def placed(self, pose: int, corners: Floats) -> tuple[Shape, Floats, Floats]:
        """A pose's shape, and the matrix and shift that lay it in a box."""
        shape = self.shapes[self.sources[pose]]
        points = shape.points @ self.matrices[pose].T
        stretch = (corners[1] - corners[0]) / np.ptp(points, axis=0).clip(1e-9)
        shift = corners[0] - stretch * points.min(axis=0)
        return shape, stretch[:, None] * self.matrices[pose], shift

    @cached_property
    def pictures(self) -> Floats:
        """(poses, grid²): the share of each cell of its box that a pose covers."""
        side = _GRID * _FINE
        corners = np.array([[0, 0], [side, side]]) - 0.5
        pictures = np.empty((2, len(self.sources) // 2, _GRID, _GRID), np.float32)
        for pose in range(pictures.shape[1]):
            shape, matrix, shift = self.placed(pose, corners)
            mask = shape.transform(matrix, shift).to_mask((side, side))
            pictures[0, pose] = resize(mask, (_GRID, _GRID))
        pictures[1] = pictures[0, ..., ::-1]
        return pictures.reshape(-1, _GRID**2)

    @cached_property
    def _aspects(self) -> Floats:
        half = len(self.sources) // 2
        poses = zip(self.sources[:half], self.matrices, strict=False)
        sides = np.array([np.ptp(self.shapes[at].points @ turn.T, axis=0) for at, turn in poses])
        return np.tile(_aspect(sides.T), 2)

    def costs(self, corners: Floats) -> Floats:
        """How unlikely each pose is in a box, for being turned or stretched."""
        stretch = np.abs(self._aspects - _aspect(corners[1] - corners[0]))
        return _STRETCH_COST * stretch**2 + _TURN_COST * (self.matrices[:, 1, 1] < 1)

    def typical(self, corners: Floats, size: tuple[int, ...]) -> Floats:
        """The object's chance at each pixel of a grid, knowing only its box."""
        costs = self.costs(corners)
        return self.draw(np.arange(len(costs)), np.exp((costs.min() - costs) / 0.01), corners, size)

    def draw(self, poses: Ints, weights: Floats, corners: Floats, size: tuple[int, ...]) -> Floats:
        """The weighted mean of some poses in a box, on a grid of (height, width)."""
        mean = (weights / weights.sum()).astype(np.float32) @ self.pictures[poses]
        drawn = cv2.warpAffine(mean.reshape(_GRID, _GRID), _from_cells(corners), size[::-1])
        return np.asarray(drawn, mean.dtype)


def in_cells(values: Floats, boxes: Floats) -> Floats:
    """The sum of `values` over each cell of each box's grid, as (boxes, grid²)."""
    cells = (boxes[:, 1] - boxes[:, 0]) / _GRID
    smooth = blur(values, max(0.35 * float(cells.mean()), 0.1))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    seen = [cv2.warpAffine(smooth, _from_cells(box), (_GRID, _GRID), flags=flags) for box in boxes]
    return np.reshape(seen, (len(boxes), -1)) * cells.prod(axis=1, keepdims=True, dtype=np.float32)


def spread(count: int, most: int) -> Ints:
    """At most `most` indices, evenly spread over `count`."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _from_cells(corners: Floats) -> Floats:
    cell = (corners[1] - corners[0]) / _GRID
    return np.column_stack([np.diag(cell), corners[0] + 0.5 * cell])


def _aspect(sides: Floats) -> Floats:
    return np.log(sides[0].clip(1e-9) / sides[1].clip(1e-9))
