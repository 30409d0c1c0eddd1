"""AR(2) models of the indicators "the level, slope or bend is above a threshold".

They see the distribution of each filter's output, and how long it stays high, and no outlier can
move them far. Indicators are packed 64 to a word, so their lagged products are counts of bits.
"""

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import kernel
from pullback.core.compiled.simd import WIDTH, bits, count_ones
from pullback.core.sampling import golden_steps
from pullback.dynamics.bank.signals import Signals
from pullback.dynamics.bank.views import LEVEL
from pullback.dynamics.bank.yule_walker_kernels import filtered

_THRESHOLDS = 6
_ORDER = 2
#: Coordinates for each channel: a mean and the autocorrelations of each indicator.
THRESHOLD_FEATURES = 3 * _THRESHOLDS * (1 + _ORDER)

_SAMPLES_FOR_QUANTILES = 2048
# Quantised data lies exactly on its own quantiles, where rounding would decide the indicator.
_CLEARANCE = 1e-4


def choose_thresholds(signals: Signals) -> Floats:
    """Evenly spaced quantiles of each filter, as (channels, filters, thresholds)."""
    ends = np.cumsum(signals.lengths)
    picks = (golden_steps(np.arange(_SAMPLES_FOR_QUANTILES)) * ends[-1]).astype(np.int64)
    picks.sort()
    case = np.searchsorted(ends, picks, side="right")
    time = picks - (ends - signals.lengths)[case]
    x0, x1, x2 = (signals.values[case, :, time + lag * signals.spacing].T for lag in range(3))
    outputs = np.stack([x0 + signals.offsets[case].T, x1 - x0, x2 - 2 * x1 + x0], axis=1)
    ranks = ((np.arange(_THRESHOLDS) + 0.5) / _THRESHOLDS * len(picks)).astype(np.int64)
    return np.ascontiguousarray(np.sort(outputs)[:, :, ranks] + _CLEARANCE)


def write_threshold_features(
    signals: Signals, thresholds: Floats, out: Floats, column: int
) -> None:
    """Write the features of every channel's indicators from `column` on."""
    words = np.zeros((_THRESHOLDS, signals.values.shape[2] // 64 + 2), dtype=np.uint64)
    _indicator_features(
        signals.values,
        signals.offsets,
        signals.lengths,
        signals.spacing,
        thresholds,
        words,
        words.view(np.uint16),
        out,
        column,
    )


@kernel
def _indicator_features(
    values: Floats,
    offsets: Floats,
    lengths: Ints,
    spacing: int,
    thresholds: Floats,
    words: Ints,
    quarter_words: Ints,
    out: Floats,
    column: int,
) -> None:
    channels, one = values.shape[1], np.uint64(1)
    for row in range(len(values) * channels):
        case, channel = divmod(row, channels)
        length, to = lengths[case], column + channel * THRESHOLD_FEATURES
        for kind in range(3):
            offset = offsets[case, channel] if kind == LEVEL else np.float32(0)
            for step in range((length + WIDTH - 1) // WIDTH):
                at = row * values.shape[2] + step * WIDTH
                value = filtered(values, at, spacing, kind) + offset
                for i in range(_THRESHOLDS):
                    quarter_words[i, step] = bits(value > thresholds[channel, kind, i])
            for i in range(_THRESHOLDS):
                variance = np.float32(0)
                for lag in range(_ORDER + 1):
                    # Lag 0 counts the ones; the others count changes across the lag.
                    shift = np.uint64(lag * spacing)
                    pairs, found = max(length - lag * spacing, 0), 0
                    for w in range((pairs + 63) >> 6):
                        word = words[i, w]
                        if lag:
                            word ^= word >> shift | words[i, w + 1] << np.uint64(64) - shift
                        if pairs - 64 * w < 64:
                            word &= (one << np.uint64(pairs - 64 * w)) - one
                        found += count_ones(word)
                    share = np.float32(found) / np.float32(max(pairs, 1))
                    if lag == 0:
                        rest = np.float32(1) - share
                        variance = share * rest
                        # Close to the arcsine, under which a share's sampling variance is even.
                        out[case, to] = np.sqrt(share) - np.sqrt(rest)
                    else:
                        covariance = variance - np.float32(0.5) * share
                        out[case, to] = covariance / (variance + np.float32(0.01)) * np.float32(0.4)
                    to += 1
