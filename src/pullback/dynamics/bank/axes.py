"""Channels that form vectors, replaced by as many that do not change when the sensor is turned."""

from collections.abc import Sequence

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.data.names import match_key
from pullback.data.recordings import Recordings

#: Vectors, each the numbers or names of its two or three channels.
Axes = Sequence[Sequence[int | str]]
#: The channels of each vector, and of its reference.
Vectors = tuple[tuple[tuple[int, ...], tuple[int, ...]], ...]

_MIN_STEADINESS = 0.8
_TINY = 1e-300


def checked_axes(axes: Axes | None, recordings: Recordings) -> tuple[tuple[int, ...], ...]:
    """`axes` as channel numbers."""
    if axes is None:
        return ()
    names = recordings.channels or ()
    numbers: dict[int | str, int] = {number: number for number in range(recordings.n_channels)}
    numbers |= {match_key(name): number for number, name in enumerate(names)}
    if not np.iterable(axes) or any(np.ndim(each) != 1 or len(each) not in (2, 3) for each in axes):
        raise InputError(
            f"axes={axes!r}; give a list of vectors of two or three channels each, "
            "as in [(0, 1, 2), (3, 4, 5)]"
        )

    def number_of(channel: int | str) -> int:
        key = match_key(channel) if isinstance(channel, str) else channel
        if key not in numbers:
            known = ", ".join([*names, f"0 to {recordings.n_channels - 1}"])
            raise InputError(f"axes has {channel!r}, which is no channel; choose among {known}")
        return numbers[key]

    vectors = tuple(tuple(map(number_of, vector)) for vector in axes)
    if len(set().union(*vectors)) < sum(map(len, vectors)):
        raise InputError(f"axes={axes!r} has a channel twice; each belongs to one vector")
    return vectors


def with_references(block: Floats, axes: Sequence[tuple[int, ...]]) -> Vectors:
    """Pair each vector with the one whose mean direction it is to be measured against.

    A vector that keeps its direction, as an accelerometer's does by gravity, is its own reference.
    One that does not, as a gyroscope's, takes the last before it that does, or else the next.
    """
    steadiness = [np.median(np.linalg.norm(_mean_direction(block[:, v]), axis=1)) for v in axes]
    steady = [place for place, each in enumerate(steadiness) if each > _MIN_STEADINESS]
    nearest = (
        min(steady, key=lambda s: (s > at, abs(s - at)), default=at) for at in range(len(axes))
    )
    return tuple((vector, axes[place]) for vector, place in zip(axes, nearest, strict=True))


def invariants(block: Floats, vectors: Vectors) -> Floats:
    """`block` with each vector as its parts along and across its reference, and its speed round."""
    if not vectors:
        return block
    # A part that was never recorded is taken as dead, so that the rest of its vector still counts.
    is_absent = np.isnan(block).all(axis=2, keepdims=True)
    if is_absent.any():
        parts = np.isin(np.arange(block.shape[1]), [c for each, _ in vectors for c in each])
        is_timed = ~np.isnan(block).all(axis=1, keepdims=True)
        block = np.where(is_absent & parts[:, None] & is_timed, 0, block)
    out = block.copy()
    for channels, reference in vectors:
        up = _mean_direction(block[:, reference])
        up /= np.maximum(np.linalg.norm(up, axis=1, keepdims=True), _TINY)
        now = _in_space(block[:, channels])
        along = np.einsum("ict,ic->it", now, up)
        across = np.linalg.norm(now - up[:, :, None] * along[:, None], axis=1)
        before = now[:, :, np.maximum(np.arange(now.shape[2]) - 1, 0)]
        swept = np.einsum("ict,ic->it", np.cross(before, now - before, axis=1), up)
        speed = swept / (across + 1e-6 * abs(along) + _TINY)
        out[:, channels] = np.stack([along, across, speed][: len(channels)], axis=1)
    out.flags.writeable = False
    return out


def _in_space(vectors: Floats) -> Floats:
    return np.pad(vectors, [(0, 0), (0, 3 - vectors.shape[1]), (0, 0)])


def _mean_direction(vectors: Floats) -> Floats:
    """(cases, 3). Each sample has one vote, so that a wild one cannot turn it."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    votes = np.nansum(_in_space(vectors / np.maximum(lengths, _TINY)), axis=2)
    return votes / np.maximum(np.count_nonzero(lengths > 0, axis=2), 1)
