"""Standardised float32 signals, and their pyramid of octaves."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import fast_kernel, kernel
from pullback.core.compiled.simd import WIDTH, aligned_zeros, evens, load, store

# Squares of anything larger would overflow float32.
_MAX_VALUE = 1e12


@dataclass(frozen=True)
class Signals:
    """Recordings as the bank's kernels take them."""

    #: (cases, channels, width): each row about its own mean, and held at its last value for as
    #: far past its end as a kernel reads.
    values: Floats
    #: (cases, channels): the means taken out, so that float32 keeps a signal on a large offset.
    offsets: Floats
    lengths: Ints
    #: Entries of `values` between one lag and the next.
    spacing: int

    def mixed(self, matrix: Floats) -> "Signals":
        """With `matrix` applied across the channels."""
        return Signals(matrix @ self.values, self.offsets @ matrix.T, self.lengths, self.spacing)


def _rows(cases: int, channels: int, longest: int, spacing: int) -> Floats:
    # Thresholds are counted 64 samples at a time, and a second difference reads two lags ahead.
    width = -(-(longest + 2 * spacing) // WIDTH) * WIDTH + 64
    return aligned_zeros(cases * channels * width).reshape(cases, channels, width)


def standardised(
    block: Floats, lengths: Ints, centre: Floats, scale: Floats, reach: int
) -> Signals:
    """A gapless `block` as (x - centre) / scale, with room for lags up to `reach` samples apart."""
    values = _rows(len(block), block.shape[1], block.shape[2], reach)
    offsets = np.empty(block.shape[:2], dtype=np.float32)
    _standardise(block, lengths, centre, scale, values, offsets)
    return Signals(values, offsets, lengths, 1)


def octaves(signals: Signals, count: int) -> Iterator[Signals]:
    """`signals`, then each octave below it. From the third on, a lag is two entries."""
    yield signals
    for _ in range(count - 1):
        stride = signals.spacing
        lengths = (signals.lengths + stride - 1) // stride
        cases, channels, _ = signals.values.shape
        values = _rows(cases, channels, int(lengths.max()), 2)
        _low_pass(signals.values, lengths, stride, values)
        signals = Signals(values, signals.offsets, lengths, 2)
        yield signals


@fast_kernel
def _standardise(
    block: Floats, lengths: Ints, centre: Floats, scale: Floats, values: Floats, offsets: Floats
) -> None:
    for case in range(len(block)):
        length = lengths[case]
        for channel in range(block.shape[1]):
            samples, row = block[case, channel], values[case, channel]
            start, gain = samples[0], 1 / scale[channel]
            mean = 0.0
            for t in range(length):
                mean += samples[t] - start
            mean = start + mean / length
            offset = (mean - centre[channel]) * gain
            offsets[case, channel] = min(max(offset, -_MAX_VALUE), _MAX_VALUE)
            for t in range(length):
                row[t] = min(max((samples[t] - mean) * gain, -_MAX_VALUE), _MAX_VALUE)
            last = row[length - 1]
            for t in range(np.uint64(length), np.uint64(len(row))):
                row[t] = last


@kernel
def _low_pass(values: Floats, lengths: Ints, stride: int, out: Floats) -> None:
    """Every `stride`-th entry (1 or 2) of the (¼, ½, ¼) filter over lags `stride` apart."""
    channels = values.shape[1]
    for row in range(len(values) * channels):
        case, channel = divmod(row, channels)
        source, target, length = row * values.shape[2], row * out.shape[2], lengths[case]
        x, y = values[case, channel], out[case, channel]
        # The first entry has no sample before it, so whole vectors start from the second.
        y[0] = 0.75 * x[0] + 0.25 * x[stride]
        for t in range(1, length, WIDTH):
            if stride == 1:
                at = source + t
                before, here, after = load(values, at - 1), load(values, at), load(values, at + 1)
            else:
                at = source + 2 * t
                before = evens(load(values, at - 2), load(values, at + 14))
                here = evens(load(values, at), load(values, at + 16))
                after = evens(load(values, at + 2), load(values, at + 18))
            store(out, target + t, 0.5 * here + 0.25 * (before + after))
        last = y[length - 1]
        for t in range(np.uint64(length), np.uint64(len(y))):
            y[t] = last
