"""Plain spectra: what a dead sensor or a new tone changes, and the terms of an alarm's reason."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft

from pullback.core.arrays import Bools, Floats, Ints
from pullback.data.recordings import Recordings
from pullback.dynamics.bank.gaps import made_whole
from pullback.metrics.search import shortlists

_BATCH_VALUES = 1 << 18
#: A case's regime is this many of the nearest normal cases.
_REGIME = 16
_PRIOR_CASES = 8
_MAX_DECIBELS = 120


def segment_length(length: int) -> int:
    """The length of Welch's segments, for recordings of about `length` samples."""
    return int(np.clip(max(min(length // 2, 256), length // 32), 4, 4096))


def welch_decibels(recordings: Recordings, segment: int) -> Floats:
    """(cases, channels, segment // 2 + 1) powers in dB. Unlike the bank, it keeps what is odd."""
    taper = np.hanning(segment + 2)[1:-1]
    parts = []
    for batch in recordings.batches(_BATCH_VALUES):
        cases = [_whole(case.astype(float), segment) for case in recordings[batch]]
        # The last segment of a case ends with it.
        starts = [
            np.r_[0 : c.shape[1] - segment : segment // 2, c.shape[1] - segment] for c in cases
        ]
        views = (sliding_window_view(case, segment, axis=1) for case in cases)
        pieces = np.hstack([view[:, own] for view, own in zip(views, starts, strict=True)])
        # Less one of its own samples, a flat channel is zero with no rounding.
        pieces -= pieces[..., :1].copy()
        pieces -= pieces.mean(axis=2, keepdims=True)
        counts = np.array([len(each) for each in starts])
        sums = np.add.reduceat(abs(rfft(pieces * taper)) ** 2, counts.cumsum() - counts, axis=1)
        parts.append(sums.swapaxes(0, 1) / counts[:, None, None])
    power = np.concatenate(parts) / np.sum(taper**2)
    return (10 * np.log10(power + 1e-12 * power.max(axis=2, keepdims=True) + 1e-60)).astype("f4")


def _whole(samples: Floats, min_length: int) -> Floats:
    if np.isnan(samples).any():
        samples = made_whole(samples)[0]
    lacking = min_length - samples.shape[1]
    return np.pad(samples, ((0, 0), (0, lacking)), "symmetric") if lacking > 0 else samples


@dataclass(frozen=True, eq=False)
class NormalSpectra:
    """What spectrum to expect of a case, given the normal ones of its regime, and how closely.

    A band's change is the cube root of its power over that expected, less 1, which is nearly
    Gaussian. In decibels, chance dips would hide a new tone.
    """

    #: (cases, channels, frequencies).
    decibels: Floats
    #: (channels, bands): the variance of the changes of held-out cases.
    variances: Floats

    @classmethod
    def fit(cls, decibels: Floats, folds: list[tuple[Ints, Bools]]) -> tuple[Self, Floats]:
        """The normal range, and the largest squared change of each held-out case, in variances."""
        gaps = [decibels[own] - _expected(decibels[own], decibels[kept]) for own, kept in folds]
        sq_changes = _changes(np.concatenate(gaps)) ** 2
        # A band's own few cases are helped out by the other bands of its width.
        widths = np.diff(_bands(decibels.shape[2]), axis=0)[0]
        means = (
            np.bincount(widths, sq_changes.mean(axis=(0, 1)))[widths] / np.bincount(widths)[widths]
        )
        sums = sq_changes.sum(axis=0) + _PRIOR_CASES * (means + 1e-6)
        count = len(decibels) + _PRIOR_CASES
        peaks = sq_changes / np.maximum(sums - sq_changes, 1e-6) * (count - 1)
        return cls(decibels, sums / count), peaks.max(axis=(1, 2))

    def worst_band(self, decibels: Floats) -> "WorstBand":
        gaps = decibels - _expected(decibels, self.decibels)
        changes = _changes(gaps)
        sizes = (changes**2 / self.variances).reshape(len(gaps), -1)
        channels, bands = np.divmod(sizes.argmax(axis=1), changes.shape[2])
        change = 30 * np.log10(1 + changes[np.arange(len(gaps)), channels, bands])
        return WorstBand(sizes.max(axis=1), channels, _bands(gaps.shape[2])[:, bands], change)

    def range_for(self, decibels: Floats) -> Floats:
        """(2, cases, channels, frequencies): the bounds, in dB, of 99% of the normal cases."""
        margins = 2.58 * np.sqrt(self.variances[:, : decibels.shape[2]])
        bounds = 30 * np.log10(np.stack([np.maximum(1 - margins, 0.2), 1 + margins]))
        return _expected(decibels, self.decibels) + bounds[:, None]


class WorstBand(NamedTuple):
    """For each case, the band that departs most."""

    #: Its squared change, in variances.
    size: Floats
    channel: Ints
    #: (2, cases): its first frequency, and the one past its last.
    ends: Ints
    decibels: Floats


def _expected(decibels: Floats, normal: Floats) -> Floats:
    """For each spectrum, the mean of the nearest normal ones."""
    known, count = normal.reshape(len(normal), -1), int(np.clip(len(normal) // 5, 2, _REGIME))
    nearest = shortlists(decibels.reshape(len(decibels), -1), known.astype(float), count)
    return np.divide(sum(normal[each] for each in np.sort(nearest).T), count, dtype=np.float32)


def _changes(gaps: Floats) -> Floats:
    """(cases, channels, bands), from differences in dB at each frequency."""
    starts, stops = _bands(gaps.shape[2])
    sums = np.cumulative_sum(gaps, axis=2, include_initial=True)
    means = (sums[..., stops] - sums[..., starts]) / (stops - starts).astype(gaps.dtype)
    return np.expm1(means.clip(-_MAX_DECIBELS, _MAX_DECIBELS) * np.float32(np.log(10) / 30))


@cache
def _bands(count: int) -> Ints:
    """(2, bands) starts and stops: runs of 1, 2, 4 ... frequencies, that overlap by half."""
    runs = [
        (start, min(start + 2**power, count))
        for power in range(count.bit_length() + 1)
        for start in range(0, max(count - 2**power // 2, 1), max(2**power // 2, 1))
    ]
    return np.transpose(runs)
