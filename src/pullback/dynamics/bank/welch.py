"""Welch spectra, which part lines that lie too close for an AR model of few lags."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft

from pullback.core.arrays import Floats, Ints
from pullback.dynamics.bank.layout import Block
from pullback.dynamics.bank.signals import Signals

_MAX_SEGMENT = 256
# In the units of the standardised samples; keeps the logarithm of an empty band finite.
_POWER_FLOOR = 1e-6


@dataclass(frozen=True, eq=False)
class WelchSpectra:
    """Each channel's log power, as the mean over Hann windows that overlap by half."""

    channels: Ints
    #: Samples in a window.
    segment: int

    @classmethod
    def for_length(cls, channels: Ints, length: int) -> Self:
        return cls(channels, min(length + length % 2, _MAX_SEGMENT))

    def block(self) -> Block:
        size = self.segment // 2 + 1
        edges = ((np.arange(size + 1) - 0.5) / self.segment).clip(0, 0.5)
        return Block("fine spectrum", self.channels, size, edges=edges)

    def features(self, pyramid: Sequence[Signals], trust: Floats) -> Floats:
        signals, step = pyramid[0], self.segment // 2
        x = signals.values[:, self.channels]
        if x.shape[2] < self.segment:
            x = np.pad(x, [(0, 0), (0, 0), (0, self.segment - x.shape[2])], "edge")
        counts = np.maximum((signals.lengths - self.segment) // step + 1, 1)[:, None]
        windows = sliding_window_view(x, self.segment, axis=2)[:, :, : counts.max() * step : step]
        spectra = rfft(windows * np.hanning(self.segment + 2)[1:-1].astype(np.float32))
        shares = (np.arange(counts.max()) < counts) / (counts * self.segment)
        parts = shares.astype(np.float32)[:, None, None] @ np.square(spectra.view(np.float32))
        return np.log(parts[..., ::2] + parts[..., 1::2] + _POWER_FLOOR).reshape(len(x), -1)
