"""A frame's labels, from those of like colours near by in frames that are aligned to it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Floats
from pullback.core.compiled.jit import fast_kernel
from pullback.core.compiled.simd import WIDTH, broadcast, load, store
from pullback.vision.pictures import blur

#: (height, width, 4): Lab colours, and soft labels from 0 for outside to 255 for inside.
Labelled = NDArray[np.uint8]

#: Light changes from frame to frame more than hue does.
LAB_WEIGHTS = np.array([1, 2, 2], np.float32)
# Voters lie on a grid that is fine near the pixel and coarse farther out.
_REACH = 9
_AXIS = np.array([-_REACH, -5, -2, 0, 2, 5, _REACH])
_NEARNESS = ((1 + (_AXIS[:, None] ** 2 + _AXIS**2) / 8**2) ** -3).astype(np.float32)
_SQUARE = np.ones((2 * _REACH + 1,) * 2, np.uint8)
# The least difference of colour that counts, unless the video is noisier than that.
_MIN_DIFFERENCE = 7.0
# The share of a label that is carried over as it is, which holds an edge where colours tie.
_INERTIA = 0.2
# The colour beyond the picture, which is like none in it.
_BEYOND = 1e4


def labelled(lab: NDArray[np.uint8], soft: Floats) -> Labelled:
    """A picture with a soft mask, which is cut off at ±1."""
    picture = cv2.cvtColor(lab, cv2.COLOR_RGB2RGBA)
    picture[..., 3] = (127.5 * soft + 128).clip(0, 255)
    return np.asarray(picture, np.uint8)


def relabel(lab: NDArray[np.uint8], previous: Labelled, first: Labelled) -> tuple[Floats, Floats]:
    """A frame's soft mask, by the votes of the previous frame and the key's, both aligned to it.

    Also returns how like the key's frame each pixel looks, from 0 to 1.
    """
    height, width = lab.shape[:2]
    changes = np.subtract(lab[::8, ::8], previous[::8, ::8, :3], dtype=np.float32)
    noise = np.median(np.sqrt(changes**2 @ LAB_WEIGHTS**2))
    scales = LAB_WEIGHTS / np.float32(max(_MIN_DIFFERENCE, 2 * noise))
    planes = np.empty((3, 4, height + 2 * _REACH, width + 2 * _REACH + WIDTH), np.float32)
    pictures = cv2.cvtColor(lab, cv2.COLOR_RGB2RGBA), previous, first
    for picture, own in zip(pictures, planes, strict=True):
        _unpack(picture.view(np.uint32)[..., 0], scales, own)
    carried, keyed = (cv2.extractChannel(each, 3) for each in (previous, first))
    some = cv2.dilate(cv2.max(carried, keyed), _SQUARE)
    all_ = cv2.erode(cv2.min(carried, keyed), _SQUARE)
    voted, unlike = np.empty((2, height, width), np.float32)
    _vote(planes, (some > 127) & (all_ <= 127), voted, unlike)
    kept = planes[1, 3, _REACH:, _REACH:][:height, :width]
    return (1 - _INERTIA) * blur(voted, 0.7) + _INERTIA * kept, 9 / (9 + cv2.blur(unlike, (3, 3)))


@fast_kernel
def _unpack(pixels: NDArray[np.uint32], scales: Floats, planes: Floats) -> None:
    """Each byte of the pixels to a plane with a margin: scaled colours, and labels from -1 to 1."""
    height, width = pixels.shape
    for channel in range(4):
        is_label = channel == 3
        scale = np.float32(1 / 127.5) if is_label else scales[channel]
        offset, beyond = np.float32(is_label), np.float32(0 if is_label else _BEYOND)
        planes[channel, :_REACH] = planes[channel, _REACH + height :] = beyond
        for y in range(height):
            row = planes[channel, _REACH + y]
            row[:_REACH] = row[_REACH + width :] = beyond
            for x in range(width):
                level = np.int32(pixels[y, x] >> 8 * channel & 255)
                row[_REACH + x] = np.float32(level) * scale - offset


@fast_kernel
def _vote(planes: Floats, doubtful: NDArray[np.bool_], voted: Floats, unlike: Floats) -> None:
    """Label the `doubtful` pixels of frame 0 by frames 1 and 2; the rest keep frame 1's labels.

    `unlike` is set to the squared difference of colour between frames 0 and 2.
    """
    height, width = doubtful.shape
    found = np.empty(WIDTH, np.float32)
    for y in range(height):
        row = y + _REACH
        for x in range(width):
            column, sq_distance = x + _REACH, np.float32(0)
            for channel in range(3):
                change = planes[0, channel, row, column] - planes[2, channel, row, column]
                sq_distance += change * change
            voted[y, x], unlike[y, x] = planes[1, 3, row, column], sq_distance
        x = 0
        while x < width:
            if not doubtful[y, x]:
                x += 1
                continue
            _vote_in_lanes(planes, row, x + _REACH, found)
            for lane in range(min(WIDTH, width - x)):
                if doubtful[y, x + lane]:
                    voted[y, x + lane] = found[lane]
            x += WIDTH


@fast_kernel
def _vote_in_lanes(planes: Floats, row: int, column: int, found: Floats) -> None:
    own = (
        load(planes, (0, 0, row, column)),
        load(planes, (0, 1, row, column)),
        load(planes, (0, 2, row, column)),
    )
    # Where no voter is alike, the previous label stands.
    weights = broadcast(np.float32(1e-6))
    labels = weights * load(planes, (1, 3, row, column))
    for frame in range(1, 3):
        for i in range(len(_AXIS)):
            for j in range(len(_AXIS)):
                y, x, unlike = row + _AXIS[i], column + _AXIS[j], broadcast(np.float32(1))
                for channel in range(3):
                    difference = own[channel] - load(planes, (frame, channel, y, x))
                    unlike += difference * difference
                weight = _NEARNESS[i, j] / (unlike * unlike * unlike)
                labels += weight * load(planes, (frame, 3, y, x))
                weights += weight
    store(found, 0, labels / weights)
