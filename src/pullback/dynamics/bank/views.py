"""Which models are fitted to each recording.

A linear model of the samples sees only their spectrum. Linear models of non-linear *observables*
of the samples, at several lag spacings, also see waveform, asymmetry and bursts.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cache

import numpy as np

from pullback.core.arrays import Ints

# An observable is (filter, curve). The filters are the sample itself and its first and second
# differences at the model's spacing.
LEVEL, SLOPE, BEND = 0, 1, 2
PLAIN, ROOT, SIGN = 0, 1, 2  # v, sqrt|v|, sign v

#: Channels are modelled together in groups of at most this many.
MAX_JOINT_CHANNELS = 48
_MAX_OCTAVES = 10


class Source(IntEnum):
    """The signal that a view looks at."""

    #: Low-passed to the view's octave.
    SMOOTH = 0
    #: As recorded, whatever the spacing, which shows interleaved and sharply periodic structure.
    RAW = 1
    #: Smooth, and mixed to decorrelate the training slopes; channels are modelled jointly.
    WHITENED = 2


@dataclass(frozen=True)
class View:
    """One VAR model for each channel (or group of channels) and each part of the recording."""

    #: Views of one family share a learned weight.
    family: str
    #: Lags are 2**octave samples apart.
    octave: int
    source: int
    observables: tuple[tuple[int, int], ...]
    order: int
    parts: int = 1
    #: Added to the unit diagonal of the correlations, which keeps every model stable.
    ridge: float = 1e-3


def octave_count(length: int) -> int:
    """How many octaves leave a recording of `length` samples eight lags long or more."""
    return min(max((length // 8).bit_length(), 1), _MAX_OCTAVES)


@cache
def channel_groups(channels: int, max_size: int) -> tuple[Ints, int]:
    """The first channel of each group, and the groups' one size. The last may overlap."""
    count = -(-channels // max_size)
    size = -(-channels // count)
    return np.minimum(np.arange(count) * size, channels - size), size


def plan_views(channels: int, length: int) -> tuple[View, ...]:
    """The views of recordings that are typically `length` samples long."""
    level = ((LEVEL, PLAIN),)
    wave = (*level, (SLOPE, ROOT), (SLOPE, SIGN), (BEND, ROOT))
    turns = (*level, (SLOPE, ROOT), (SLOPE, SIGN), (BEND, SIGN))
    smooth, raw, whitened = (int(source) for source in Source)
    views = [View("spectrum", 0, smooth, level, min(max(length // 6, 1), 47), ridge=1e-5)]
    for octave in range(octave_count(length)):
        lags = length >> octave
        views.append(View("waveform", octave, smooth, wave, min(max(lags // 4, 1), 3)))
        views.append(View("texture", octave, raw, turns, 1))
        if octave % 2 == 0:
            views.append(View("course", octave, smooth, wave[:2], 0, parts=min(lags, 8)))
        if octave % 3 == 0 and lags >= 10:
            order = min(lags // 10, 7)
            views.append(View("changing spectrum", octave, smooth, level, order, 6, 1e-5))
        if channels > 1:
            views.append(View("coupling", octave, whitened, ((SLOPE, PLAIN),), 1))
    return tuple(views)
