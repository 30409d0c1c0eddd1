"""Guesses at one object in one frame, and the label image that several of them make."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Floats
from pullback.vision.pictures import Window


class SoftMask(NamedTuple):
    """An object in a window of a frame.

    Attributes:
        levels: from -1, surely outside, to 1, surely inside, for each of the window's pixels.
        error: what -log IoU with the truth is expected to be; inf for an object that is lost.
    """

    window: Window
    levels: Floats
    error: float


def paint(image: NDArray[Any], objects: Iterable[tuple[Any, SoftMask]]) -> float:
    """Give each pixel the value of the object that is surest of it.

    Returns the mean of the objects' expected IoU.
    """
    surest, errors = np.zeros(image.shape[:2], np.float32), []
    for value, (window, levels, error) in objects:
        best = surest[window.rows, window.columns]
        image[window.rows, window.columns][levels > best] = value
        np.maximum(best, levels, out=best)
        errors.append(error)
    # Where there is no object, nobody has looked either.
    return float(np.exp(-np.array(errors or [0.01])).mean())
