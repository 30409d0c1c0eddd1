"""One object between two keys, followed through the video by optical flow and local colour."""

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Bools, Floats
from pullback.shapes.inbetween.kernels import add_votes
from pullback.shapes.inbetween.outlines import mask_error
from pullback.shapes.segmentation.pictures import blur, resize

# A larger window is scaled down to this area. The flow needs sides of at least `_LEAST_SIDE`.
_MOST_PIXELS, _LEAST_SIDE = 1 << 18, 32
# Voters lie on a grid that is fine near the pixel and coarse farther out.
_REACH = 9
_AXIS = np.array([-_REACH, -5, -2, 0, 2, 5, _REACH])
_OFFSETS = np.stack(np.meshgrid(_AXIS, _AXIS, indexing="ij"), axis=-1).reshape(-1, 2)
_NEARNESS = ((1 + (_OFFSETS**2).sum(axis=1) / 8**2) ** -3).astype(np.float32)
# The least difference of Lab colour that counts, unless the video is noisier than that.
_LEAST_DIFFERENCE = 7.0
# Light changes from frame to frame more than hue does.
_LAB_WEIGHTS = np.array([1, 2, 2], np.float32)
# The share of a label that is carried over as it is, which holds an edge where colours tie.
_INERTIA = 0.2
# A leap is taken if it leaves less than this share of the flow's misfit.
_LEAP_GAIN = 0.7


def lab_pictures(frames: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    """Grey or RGB frames of any type and range, as 8-bit Lab at the working size."""
    height, width = frames[0].shape[:2]
    scale = min((_MOST_PIXELS / (height * width)) ** 0.5, 1)
    size = tuple(max(round(side * scale), _LEAST_SIDE) for side in (height, width))
    # One stretch of contrast for all, so that they do not flicker.
    ends = np.array([frames[0][::3, ::3], frames[-1][::3, ::3]], float)
    low, high = np.percentile(ends, (0.05, 99.95)).tolist()
    pictures = []
    for frame in frames:
        levels = (resize(frame, size) - low) * (255 / (high - low or 1))
        rgb = np.broadcast_to(levels.clip(0, 255), (*size, 3)).astype(np.uint8, order="C")
        pictures.append(cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB))
    return pictures


class Pursuit:
    """A key's mask carried, frame by frame, to the other key.

    Attributes:
        error: 1 - IoU with the other key on arrival.
        extent: the pixels that the mask has covered on its way.
    """

    def __init__(self, pictures: Sequence[NDArray[np.uint8]], key: Bools, goal: Bools) -> None:
        self._size = key.shape
        height, width = pictures[0].shape[:2]
        labels = resize(key, (height, width)) * 2 - 1
        flow = _optical_flow()
        grid = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
        first = previous = np.dstack([pictures[0] * _LAB_WEIGHTS, labels])
        origins, self._steps = grid, []
        for before, picture in pairwise(pictures):
            sources = grid + flow.calc(picture[..., 0].copy(), before[..., 0].copy(), None)
            colours = picture * _LAB_WEIGHTS
            if (leap := _leap(previous, colours, sources)) is not None:
                sources = grid - leap
            origins = _warp(origins, sources)
            soft, support = _relabel(colours, _warp(previous, sources), _warp(first, origins))
            previous = np.dstack([colours, (1.5 * soft).clip(-1, 1)])
            self._steps.append(np.dstack([soft, support]).astype(np.float16))
        self.extent = reduce(np.logical_or, (step[..., 0] > 0 for step in self._steps))
        self.error = mask_error(self.at(len(self._steps))[0] > 0, goal)

    def at(self, step: int) -> Floats:
        """The soft mask that many frames on, and how like the key's frame each pixel looks."""
        return np.moveaxis(resize(self._steps[step - 1], self._size), 2, 0)


def _optical_flow() -> Any:
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    # The preset stops at half resolution, where thin limbs move with the background.
    flow.setFinestScale(0)
    flow.setPatchStride(4)
    flow.setVariationalRefinementIterations(3)
    return flow


def _warp(image: Floats, sources: Floats) -> NDArray[Any]:
    return cv2.remap(image, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _leap(previous: Floats, colours: Floats, sources: Floats) -> Floats | None:
    """The object's shift, if that explains the new frame much better than the flow does.

    Flow works from coarse to fine, and so loses an object that moves by about its own size.
    """
    inside = (previous[..., 3] > 0).view(np.uint8)
    left, top, width, height = cv2.boundingRect(inside)
    if not 0 < width * height < inside.size / 8:
        return None
    box = np.s_[top : top + height, left : left + width]
    template, mask = np.ascontiguousarray(previous[box][..., :3]), inside[box]
    x, y = cv2.minMaxLoc(cv2.matchTemplate(colours, template, cv2.TM_SQDIFF, mask=mask))[2]
    landed = np.s_[y : y + height, x : x + width]
    shifted, flowed = (
        cv2.norm(colours[landed], guess, cv2.NORM_L1, mask)
        for guess in (template, _warp(previous, sources[landed])[..., :3])
    )
    return np.array([x - left, y - top], np.float32) if shifted < _LEAP_GAIN * flowed else None


def _relabel(colours: Floats, previous: Floats, first: Floats) -> tuple[Floats, Floats]:
    """A frame's soft mask, by the votes of the previous frame and the key's, both aligned to it."""
    noise = np.median(np.linalg.norm((colours - previous[..., :3])[::4, ::4], axis=2))
    unit = np.array([1 / max(_LEAST_DIFFERENCE, 2 * noise)] * 3 + [1], np.float32)
    colours, previous, first = colours * unit[0], previous * unit, first * unit
    carried, keyed = previous[..., 3], first[..., 3]
    square = np.ones((2 * _REACH + 1,) * 2, np.uint8)
    some, both = ((pick(carried, keyed) > 0).view(np.uint8) for pick in (np.maximum, np.minimum))
    doubtful = np.ascontiguousarray(np.argwhere(cv2.dilate(some, square) > cv2.erode(both, square)))
    votes = np.dstack([carried, np.ones_like(carried)]) * np.float32(1e-6)
    for known in (previous, first):
        add_votes(colours, known, doubtful, _OFFSETS, _NEARNESS, votes)
    voted = blur(votes[..., 0] / votes[..., 1], 0.7)
    differences = colours - first[..., :3]
    unlike = cv2.blur(np.einsum("yxc,yxc->yx", differences, differences), (3, 3))
    return voted + _INERTIA * (carried - voted), 1 / (1 + unlike / 9)
