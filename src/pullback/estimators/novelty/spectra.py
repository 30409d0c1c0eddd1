"""Plain spectra: what a dead sensor or a new tone changes, and the terms of an alarm's reason."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.sampling import evenly
from pullback.data.recordings import Recordings
from pullback.metrics.euclidean import squared_distances

_BATCH_VALUES = 1 << 18
#: A case's regime is this many of the nearest normal cases.
_REGIME = 16
_MAX_SPREAD_CASES = 256
_MIN_CHANCE = 3.5


def segment_length(length: int) -> int:
    """The length of Welch's segments, for recordings of about `length` samples."""
    return int(np.clip(max(min(length // 2, 256), length // 32), 4, 4096))


def welch_decibels(recordings: Recordings, segment: int) -> Floats:
    """(cases, channels, segment // 2 + 1) powers in dB. Gapless segments are preferred."""
    taper = np.hanning(segment + 2)[1:-1]
    parts = []
    for batch in recordings.batches(_BATCH_VALUES):
        block = recordings[batch].block()
        if (lacking := segment - block.shape[2]) > 0:
            block = np.pad(block, ((0, 0), (0, 0), (0, lacking)), constant_values=np.nan)
        pieces = sliding_window_view(block, segment, axis=2)[:, :, :: segment // 2]
        # Less one of its own samples, a flat channel is zero with no rounding.
        pieces = pieces - np.fmax.reduce(block, axis=2)[..., None, None]
        is_missing = np.isnan(pieces)
        counts = segment - is_missing.sum(axis=3)
        pieces[is_missing] = 0
        pieces -= (pieces.sum(axis=3) / counts.clip(1))[..., None]
        pieces[is_missing] = 0
        pieces *= taper
        weights = np.where(counts == segment, 1, 1e-12 * counts)
        power = (weights / counts.clip(1))[:, :, None] @ abs(rfft(pieces)) ** 2
        parts.append(power[:, :, 0] / (weights.sum(axis=2)[..., None] + 1e-30))
    power = np.concatenate(parts) / np.mean(taper**2)
    return (10 * np.log10(power + 1e-12 * power.max(axis=2, keepdims=True) + 1e-60)).astype("f4")


@dataclass(frozen=True, eq=False)
class NormalSpectra:
    """What spectrum to expect of a case, given the normal ones of its regime, and how closely."""

    #: (cases, channels, frequencies) in dB.
    decibels: Floats

    @cached_property
    def bands(self) -> Ints:
        """(2, bands) starts and stops: runs of 1, 2, 4 ... frequencies, that overlap by half."""
        count = self.decibels.shape[2]
        runs = [
            (start, min(start + 2**power, count))
            for power in range(count.bit_length() + 1)
            for start in range(0, max(count - 2**power // 2, 1), max(2**power // 2, 1))
        ]
        return np.transpose(runs)

    @cached_property
    def spread(self) -> Floats:
        """(channels, bands): how far normal cases lie from what the others lead one to expect."""
        return np.sqrt(np.mean(self._own_changes**2, axis=0) + 0.01)

    @cached_property
    def _own_changes(self) -> Floats:
        sample = self.decibels[evenly(np.arange(len(self.decibels)), _MAX_SPREAD_CASES)]
        return self.by_band(sample - self.expected(sample, 1))

    @cached_property
    def _chance(self) -> float:
        """Among so many bands, some depart by up to this many spreads in normal cases too."""
        return max(
            float(np.quantile(abs(self._own_changes / self.spread).max(axis=(1, 2)), 0.97)),
            _MIN_CHANCE,
        )

    def expected(self, decibels: Floats, skipped: int = 0) -> Floats:
        """The mean of the nearest normal spectra, leaving out the `skipped` very nearest."""
        known = self.decibels.reshape(len(self.decibels), -1)
        sq_distances = squared_distances(decibels.reshape(len(decibels), -1), known)
        ranks = sq_distances.argsort(axis=1).argsort(axis=1) - skipped
        count = np.clip(len(known) // 6, 1, _REGIME)
        shares = ((ranks >= 0) & (ranks < count)) / np.float32(count)
        return (shares @ known).reshape(decibels.shape)

    def by_band(self, decibels: Floats) -> Floats:
        sums = np.cumulative_sum(decibels, axis=2, include_initial=True)
        return (sums[..., self.bands[1]] - sums[..., self.bands[0]]) / np.diff(self.bands, axis=0)

    def worst_band(self, decibels: Floats) -> tuple[Ints, Ints, Floats, Bools]:
        """Each case's channel, band (start, stop) and change in dB, and whether that is real."""
        changes = self.by_band(decibels - self.expected(decibels))
        sizes = abs(changes / self.spread).reshape(len(changes), -1)
        channels, bands = np.divmod(sizes.argmax(axis=1), self.bands.shape[1])
        chosen = changes[np.arange(len(changes)), channels, bands]
        return channels, self.bands[:, bands], chosen, sizes.max(axis=1) > 1.5 * self._chance
