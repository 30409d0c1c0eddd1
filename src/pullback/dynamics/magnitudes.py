"""Refusing recordings whose squares are too large or too small for double precision."""

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.dynamics.recordings import Recordings

_LEAST_SPREAD = 1e-150
# A channel below that spread stays below this sum, however many samples it has.
_DOUBTFUL_SUM = 1e-280


def check_squares(sums: Floats, recordings: Recordings) -> None:
    """Refuse `recordings` if these sums or means of their squares overflowed or underflowed."""
    if not np.isfinite(sums).all():
        raise InputError("a recording has values whose squares overflow; scale it below 1e150")
    if (sums >= _DOUBTFUL_SUM).all():
        return
    # Only the samples tell a faint channel from a constant one. A long case is not copied.
    samples = recordings[0][None] if len(recordings) == 1 else recordings.block()
    spreads = np.fmax.reduce(samples, axis=2).astype(np.float64) - np.fmin.reduce(samples, axis=2)
    if ((spreads > 0) & (spreads < _LEAST_SPREAD)).any():
        raise InputError(
            "a recording has a channel whose squares underflow; scale it to vary by over 1e-150"
        )
