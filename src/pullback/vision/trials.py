"""Trying a method on some of the training masks, to use it only where it helps."""

from collections.abc import Sequence

import numpy as np

# A smaller mean gain of IoU is not worth the time that it takes.
_MIN_GAIN = 0.005


def is_clear_gain(gains: Sequence[float]) -> bool:
    """Whether the mean of some gains of IoU is worth having, and over twice its standard error."""
    if len(gains) < 4:
        return False
    return bool(np.mean(gains) > max(2 * np.std(gains) / np.sqrt(len(gains) - 1), _MIN_GAIN))
