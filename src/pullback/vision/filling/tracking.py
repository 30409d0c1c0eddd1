"""One object between two keys, followed through the video by optical flow and local colour."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Bools, Floats
from pullback.vision.filling.outlines import mask_error
from pullback.vision.pictures import resize
from pullback.vision.propagation.relabelling import LAB_WEIGHTS, Labelled, labelled, relabel

# A larger window is scaled down to this area. The flow needs sides of at least `_MIN_SIDE`.
_MAX_PIXELS, _MIN_SIDE = 1 << 18, 32
# A leap is taken if it leaves less than this share of the flow's misfit.
_LEAP_GAIN = 0.7
# Each step is kept in 16 bits, with this many levels to 1.
_LEVELS = 30_000


def lab_pictures(frames: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    """Grey or RGB frames of any type and range, as 8-bit Lab at the working size."""
    height, width = frames[0].shape[:2]
    scale = min((_MAX_PIXELS / (height * width)) ** 0.5, 1)
    size = tuple(max(round(side * scale), _MIN_SIDE) for side in (height, width))
    # One stretch of contrast for all, so that they do not flicker.
    ends = np.concatenate([frames[k][::3, ::3].ravel() for k in (0, -1)], dtype=float)
    low, high = np.percentile(ends, (0.05, 99.95)).tolist()
    pictures = []
    for frame in frames:
        levels = (resize(frame, size) - low) * (255 / (high - low or 1))
        rgb = levels.clip(0, 255).astype(np.uint8)
        pictures.append(
            cv2.cvtColor(rgb.repeat(3, 2) if rgb.shape[2] == 1 else rgb, cv2.COLOR_RGB2LAB)
        )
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
        flow = _optical_flow()
        grid = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
        first = previous = labelled(pictures[0], resize(key, (height, width)) * 2 - 1)
        origins, self._steps, self.extent = grid, [], np.zeros((height, width), bool)
        for before, lab in pairwise(pictures):
            sources = grid + flow.calc(lab[..., 0].copy(), before[..., 0].copy(), None)
            if (leap := _leap(previous, lab, sources)) is not None:
                sources = grid - leap
            origins = _warp(origins, sources)
            soft, support = relabel(lab, _warp(previous, sources), _warp(first, origins))
            previous = labelled(lab, 1.5 * soft)
            self.extent |= soft > 0
            self._steps.append([(_LEVELS * each).astype(np.int16) for each in (soft, support)])
        self.error = mask_error(self.at(len(self._steps))[0] > 0, goal)

    def at(self, step: int) -> list[Floats]:
        """The soft mask that many frames on, and how like the key's frame each pixel looks."""
        return [resize(each, self._size) / _LEVELS for each in self._steps[step - 1]]


def _optical_flow() -> Any:
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    # The preset stops at half resolution, where thin limbs move with the background.
    flow.setFinestScale(0)
    flow.setPatchStride(4)
    # The votes place the outline, so a finer flow than this gains nothing.
    flow.setGradientDescentIterations(12)
    flow.setVariationalRefinementIterations(0)
    return flow


def _warp(image: NDArray[Any], sources: Floats) -> NDArray[Any]:
    return cv2.remap(image, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _leap(previous: Labelled, lab: NDArray[np.uint8], sources: Floats) -> Floats | None:
    """The object's shift, if that explains the new frame much better than the flow does.

    Flow works from coarse to fine, and so loses an object that moves by about its own size.
    """
    inside = (previous[..., 3] > 127).view(np.uint8)
    left, top, width, height = cv2.boundingRect(inside)
    if not 0 < width * height < inside.size / 8:
        return None
    box = np.s_[top : top + height, left : left + width]
    colours, template, mask = lab * LAB_WEIGHTS, previous[box][..., :3] * LAB_WEIGHTS, inside[box]
    x, y = cv2.minMaxLoc(cv2.matchTemplate(colours, template, cv2.TM_SQDIFF, mask=mask))[2]
    landed = np.s_[y : y + height, x : x + width]
    shifted, flowed = (
        cv2.norm(colours[landed], guess, cv2.NORM_L1, mask)
        for guess in (template, _warp(previous, sources[landed])[..., :3] * LAB_WEIGHTS)
    )
    return np.array([x - left, y - top], np.float32) if shifted < _LEAP_GAIN * flowed else None
