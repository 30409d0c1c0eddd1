"""A cell that divides between two keys, from its masks alone."""

import numpy as np
from scipy import ndimage

from pullback.core.arrays import Bools, Floats

# Daughters are born at this share of the distance at which the next key shows them.
_BIRTH_DISTANCE = 0.75
# The error halfway, which is large since masks do not tell when a cell divides.
_MAX_ERROR = 0.8


class Division:
    """The mother up to halfway and then her daughters, each moved with the centre of the family.

    A cell divides suddenly, so a morph would show it half divided in frames in which it is not.
    """

    def __init__(self, mother: Bools, first: Bools, second: Bools) -> None:
        self._masks = mother, first, second
        start, *ends = (np.argwhere(mask).mean(axis=0) for mask in self._masks)
        self._travel, self._axis = (ends[0] + ends[1]) / 2 - start, ends[1] - ends[0]

    def at(self, time: float) -> tuple[Floats, float]:
        """The soft mask at `time`, from 0 to 1, and the error (-log IoU) to be expected of it."""
        mother, first, second = self._masks
        error = 2 * _MAX_ERROR * (time * (1 - time)) ** 0.5
        if time < 0.5:
            return _shifted(mother, time * self._travel), error
        back, inwards = (time - 1) * self._travel, (1 - time) * (1 - _BIRTH_DISTANCE) * self._axis
        return np.maximum(_shifted(first, back + inwards), _shifted(second, back - inwards)), error

    def split(self, levels: Floats) -> list[Floats]:
        """A soft mask of both daughters, cut in two across their axis by 2-means."""
        places, inside = np.tensordot(self._axis, np.indices(levels.shape), 1), levels > 0
        cut = places[inside].mean() if inside.any() else 0
        for _ in range(3):
            sides = [places[inside & (places > cut)], places[inside & (places <= cut)]]
            cut = np.mean([side.mean() if len(side) else cut for side in sides])
        return [np.where(side, levels, -1) for side in (places <= cut, places > cut)]


def _shifted(mask: Bools, shift: Floats) -> Floats:
    return 2 * ndimage.shift(mask, shift, np.float32, order=1, mode="nearest") - 1
