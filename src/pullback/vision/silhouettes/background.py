"""What moves in front of a fixed camera: background subtraction, shadows and cleaning."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Ints
from pullback.core.errors import InputError
from pullback.data.shapes.components import connected_parts

Picture = NDArray[np.uint8]

_MAX_SAMPLES = 32
# In levels out of 255. A pixel has changed if it is off by this, and by some times its own noise.
_MIN_CHANGE, _NOISE_TIMES = 14.0, 5.0
# The share of a new frame that enters the background, where nothing moves and where something does.
_RATE, _COVERED_RATE = 0.02, 0.0005
_MIN_SHADOW_GAIN, _SHADOW_TINT = 0.45, 0.08
_MIN_AREA = 12


class Background:
    """The empty scene, which follows slow changes of light, and each pixel's noise.

    Unless it is given, the scene starts as the median of 16 to 32 of `frames`.
    """

    def __init__(self, frames: Iterable[Picture], empty: Picture | None = None) -> None:
        samples = _even_samples(frames)
        if empty is not None and empty.shape != samples[0].shape:
            raise InputError(
                f"the background has shape {empty.shape}, and the frames {samples[0].shape}; "
                "give a picture of the same size"
            )
        median = _quantile(samples, 0.5)
        self.scene = (median if empty is None else empty).astype(np.float32)
        # A low quantile is not raised where people often pass.
        noise = _quantile([_largest_channel(cv2.absdiff(x, median)) for x in samples], 0.4)
        limit = _NOISE_TIMES * cv2.blur(noise.astype(np.float32), (5, 5))
        limit = limit.clip(_MIN_CHANGE, 4 * _MIN_CHANGE)
        self.limit = np.minimum(limit, 2 * np.median(limit)).astype(np.uint8)

    def parts(self, frame: Picture) -> tuple[Ints, Ints]:
        """A label image of what moves in the next frame, and each label's x, y, width, height.

        The frame is then blended into the scene.
        """
        # An automatic exposure brightens or darkens the whole frame at once.
        gain = np.median((frame[::16, ::16] + 1.0) / (self.scene[::16, ::16] + 1.0))
        frame = np.asarray(cv2.convertScaleAbs(frame, alpha=1 / gain))
        scene = np.asarray(cv2.convertScaleAbs(self.scene), np.uint8)
        change = _largest_channel(cv2.absdiff(frame, scene))
        moving = cv2.medianBlur((change > self.limit).view(np.uint8), 3)
        cv2.accumulateWeighted(frame, self.scene, _RATE, 1 - cv2.dilate(moving, np.ones((7, 7))))
        cv2.accumulateWeighted(frame, self.scene, _COVERED_RATE, moving)

        labels, boxes, areas = connected_parts(_closed(moving))
        cleaned = np.zeros_like(moving)
        for label in np.flatnonzero(areas >= _MIN_AREA) + 1:
            x, y, width, height = boxes[label - 1].tolist()
            box = np.s_[y : y + height, x : x + width]
            part = labels[box] == label
            # Blur and compression leave a faint halo round whatever contrasts strongly.
            part &= change[box] > 0.3 * np.median(change[box][part])
            cleaned[box] |= _without_shadow(part, frame[box], scene[box])
        return connected_parts(_closed(cv2.medianBlur(cleaned, 3)))[:2]


def _even_samples(frames: Iterable[Picture]) -> list[Picture]:
    """Evenly spaced frames from a stream of unknown length."""
    samples, spacing = list[Picture](), 1
    for number, frame in enumerate(frames):
        if number % spacing == 0:
            samples.append(frame)
        if len(samples) == _MAX_SAMPLES:
            samples, spacing = samples[::2], 2 * spacing
    if not samples:
        raise InputError("there are no frames; pass at least one")
    return samples


def _quantile(pictures: list[Picture], share: float) -> Picture:
    """For each pixel, by bisection on its eight bits, with no copy of the stack."""
    level = np.zeros_like(pictures[0])
    for bit in 128, 64, 32, 16, 8, 4, 2, 1:
        trial, below = level + np.uint8(bit), np.zeros_like(level)
        for picture in pictures:
            below += picture < trial
        level += (below <= int(share * len(pictures))) * np.uint8(bit)
    return level


def _largest_channel(picture: Any) -> Picture:
    red, green, blue = cv2.split(picture)
    return np.maximum(np.maximum(red, green), blue)


def _closed(mask: Any) -> Any:
    return cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((5, 3), np.uint8))


def _without_shadow(part: NDArray[np.bool_], frame: Picture, scene: Picture) -> NDArray[np.bool_]:
    """Drop what is only a darker shade of the scene, near the ground and beside the object."""
    red, green, blue = cv2.split((frame + np.float32(8)) / (scene + np.float32(8)))
    darkest = np.minimum(np.minimum(red, green), blue)
    brightest = np.maximum(np.maximum(red, green), blue)
    is_untinted = brightest - darkest < _SHADOW_TINT
    shaded = part & is_untinted & (darkest > _MIN_SHADOW_GAIN) & (brightest < 1)
    middle, low = len(part) * 4 // 10, len(part) * 7 // 10
    is_upright = len(part) > 0.6 * part.shape[1]
    if is_upright and 2 * shaded[middle:low].sum() > part[middle:low].sum():
        # Grey clothes on a grey scene look like shadow, so colour cannot tell the two apart.
        return part
    shaded[:low, (part & ~shaded)[:low].any(axis=0)] = False
    return part & ~shaded
