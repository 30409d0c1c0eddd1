"""Frames placed on an even clock, so that what is missing becomes a gap."""

import numpy as np

from pullback.core import limits
from pullback.core.arrays import Floats, Ints

#: A camera's steps differ from their usual length by less than this factor.
_JITTER = 1.38


def frame_places(numbers: Floats) -> Ints:
    """Each frame's place from 0, given its number or time, in any order."""
    distinct, which = np.unique(numbers.astype(float), return_inverse=True)
    shortest = max(np.diff(distinct).min(initial=np.inf), 1e-9)
    strides = np.diff(distinct) / shortest
    is_counted = np.allclose(strides, np.rint(strides), rtol=0, atol=0.01)
    return places_in_time(distinct, shortest if is_counted else None)[which]


def places_in_time(times: Floats, step: float | None = None) -> Ints:
    """The places of frames in order. The `step` is by default that of their highest steady rate."""
    steps = np.diff(np.maximum.accumulate(times))
    if not steps.any():
        return np.arange(len(times))
    if step is None:
        step = float(np.quantile(steps[steps > 0], 0.5, method="lower"))
        quick = steps[(steps > 0) & (steps < step / _JITTER)]
        step = float(np.median(quick)) if len(quick) > max(2, len(steps) / 20) else step
    strides = np.where(steps > _JITTER * step, steps / max(step, 1e-9), 1)
    places = np.floor(np.append(0, np.cumsum(strides)) + 0.5)
    limits.FRAMES.check(places[-1] + 1, "The sequence, with the gaps between its frames,")
    return places.astype(np.int64)
