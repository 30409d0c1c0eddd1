"""Refusing recordings whose squares are too large or too small for double precision."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.data.recordings import Recordings

_MIN_RANGE, _MAX_RANGE = 1e-150, 1e150
# A channel below the least range stays below this sum, however many samples it has.
_DOUBTFUL_SUM = 1e-280
_OVERFLOW = "has values whose squares overflow; scale it below 1e150"
_UNDERFLOW = "has a channel whose squares underflow; scale it to vary by over 1e-150"


class _MagnitudeError(InputError):
    """Raised on a part of the recordings, which does not know the numbers of its cases."""


def check_squares(sums: Floats, recordings: Recordings) -> None:
    """Refuse `recordings` if these sums or means of their squares overflowed or underflowed."""
    if not np.isfinite(sums).all():
        raise _MagnitudeError(f"a recording {_OVERFLOW}")
    if (sums >= _DOUBTFUL_SUM).all():
        return
    # Only the samples tell a faint channel from a constant one. A long case is not copied.
    if _is_faint(_ranges(recordings[0] if len(recordings) == 1 else recordings.block())):
        raise _MagnitudeError(f"a recording {_UNDERFLOW}")


@contextmanager
def naming_extreme_case(recordings: Recordings) -> Iterator[None]:
    """If `check_squares` refuses some part of `recordings`, say which case is the cause."""
    try:
        yield
    except _MagnitudeError as error:
        for case, ranges in enumerate(map(_ranges, recordings)):
            if (is_faint := _is_faint(ranges)) or (ranges > _MAX_RANGE).any():
                problem = _UNDERFLOW if is_faint else _OVERFLOW
                raise InputError(f"{recordings.describe(case)} {problem}") from error
        raise


def _ranges(samples: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.fmax.reduce(samples, axis=-1).astype(float) - np.fmin.reduce(samples, axis=-1)


def _is_faint(ranges: Floats) -> bool:
    return bool(((ranges > 0) & (ranges < _MIN_RANGE)).any())
