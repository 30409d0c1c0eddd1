"""Carrying a mask from one frame of a video to the next."""

import cv2
import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Bools, Floats
from pullback.vision.pictures import Window, box_of, grey, resize

# Flow is found on a grid of this many pixels a side, whatever the object's size.
_GRID = 192


def carry(mask: Bools, before: NDArray, after: NDArray) -> Bools:
    """Where optical flow takes a mask on the picture `before`; it stays if flow loses it."""
    window = Window.around(box_of(mask), mask.shape, _GRID, margin=0.6)
    old, new = (_on_grid(window.picture(pixels)) for pixels in (before, after))
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(new, old, None)  # type: ignore[call-overload]
    sources = flow + np.dstack(list(np.indices(old.shape, np.float32)[::-1]))
    moved = cv2.remap(resize(window.read(mask), old.shape), sources, None, cv2.INTER_LINEAR)
    carried = window.paste(moved - 0.5, mask.shape)
    return carried if carried.any() else mask


def _on_grid(picture: Floats) -> NDArray[np.uint8]:
    return (255 * resize(grey(picture), (_GRID, _GRID))).astype(np.uint8)
