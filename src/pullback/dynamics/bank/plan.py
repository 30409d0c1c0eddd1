"""What the bank learns without labels, and the chart of a batch of recordings under it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.parallel import spans
from pullback.data.recordings import Recordings
from pullback.dynamics.bank.chart import chart_size, chart_view
from pullback.dynamics.bank.log_spectra import log_spectra, spectrum_frequencies
from pullback.dynamics.bank.signals import Signals, octaves, standardised
from pullback.dynamics.bank.thresholds import (
    THRESHOLD_CHART_SIZE,
    chart_thresholds,
    choose_thresholds,
)
from pullback.dynamics.bank.views import (
    LEVEL,
    MOST_JOINT_CHANNELS,
    PLAIN,
    Source,
    View,
    octave_count,
    plan_views,
)

#: Numbers in one batch of recordings; its signals then stay in the processor's cache.
BATCH_VALUES = 1 << 19
# Longer recordings are charted in pieces, which bounds memory and the rounding of float32 sums.
_LONGEST_PIECE = 1 << 18


@dataclass(frozen=True, eq=False)
class Plan:
    """The models to fit, and the training statistics that their observables are defined by."""

    views: tuple[View, ...]
    #: (channels,) each; samples are taken as (x - centre) / scale.
    centre: Floats
    scale: Floats
    #: (octaves, channels, filters, thresholds)
    thresholds: Floats
    #: (octaves, channels, channels)
    whitening: Floats
    #: Where the log-spectra are charted, in radians a sample.
    frequencies: Floats

    @classmethod
    def for_sample(cls, sample: Recordings, typical_length: int) -> "Plan":
        """The plan for recordings like `sample`."""
        block, lengths = _gapless_block(sample)
        centre, scale = _centre_and_scale(block, lengths)
        count = octave_count(typical_length)
        pyramid = list(octaves(standardised(block, lengths, centre, scale, 1), count))
        return cls(
            plan_views(sample.n_channels, typical_length),
            centre,
            scale,
            np.stack([choose_thresholds(signals) for signals in pyramid]),
            np.stack([_slope_whitening(signals) for signals in pyramid]),
            spectrum_frequencies(typical_length),
        )

    def blocks(self) -> Iterator[tuple[str, int, int]]:
        """The chart's layout: (family, groups of channels, coordinates a group) for each view."""
        for view in self.views:
            groups, channels = self._groups(view)
            yield view.family, len(groups), chart_size(view, channels)
        for _ in self.thresholds:
            yield "thresholds", len(self.scale), THRESHOLD_CHART_SIZE
        yield "log spectrum", len(self.scale), len(self.frequencies)

    def levels(self) -> Bools:
        """Which coordinates say where a whole recording lies, rather than how it moves."""
        blocks = []
        for view, (_, groups, size) in zip(self.views, self.blocks(), strict=False):
            whole_mean = view.observables[0] == (LEVEL, PLAIN) and view.parts == 1
            blocks.append(np.tile(np.arange(size) < whole_mean, groups))
        level_indicators = np.arange(THRESHOLD_CHART_SIZE) < THRESHOLD_CHART_SIZE // 3
        blocks.append(np.tile(level_indicators, len(self.thresholds) * len(self.scale)))
        return np.concatenate([*blocks, np.zeros(len(self.scale) * len(self.frequencies), bool)])

    def chart(self, recordings: Recordings) -> Floats:
        """The coordinates of one batch. A very long recording gets the mean of its pieces'."""
        if recordings.lengths.max() <= _LONGEST_PIECE:
            return self._chart_block(*_gapless_block(recordings))
        return np.stack([self._chart_pieces(recordings[[case]]) for case in range(len(recordings))])

    def _chart_pieces(self, recording: Recordings) -> Floats:
        length = int(recording.lengths[0])
        pieces = spans(length, -(-length // -(-length // _LONGEST_PIECE)))
        recorded = [
            each for each in pieces if not np.isnan(recording[0][:, each]).all(axis=1).any()
        ]
        charts = (
            self._chart_block(*_gapless_block(cropped(recording, each)))
            for each in recorded or pieces
        )
        return np.mean(list(charts), axis=0)[0]

    def _chart_block(self, block: Floats, lengths: Ints) -> Floats:
        count = len(self.thresholds)
        starts = np.cumsum([0, *(groups * size for _, groups, size in self.blocks())]).tolist()
        out = np.empty((len(block), starts[-1]), dtype=np.float32)
        raw = standardised(block, lengths, self.centre, self.scale, 1 << count - 1)
        for octave, smooth in enumerate(octaves(raw, count)):
            for view, column in zip(self.views, starts, strict=False):
                if view.octave == octave:
                    signals = smooth
                    if view.source == Source.RAW:
                        signals = replace(raw, spacing=1 << octave)
                    elif view.source == Source.WHITENED:
                        signals = smooth.mixed(self.whitening[octave])
                    chart_view(view, signals, *self._groups(view), out, column)
            chart_thresholds(smooth, self.thresholds[octave], out, starts[len(self.views) + octave])
        # The first view is the AR model of each channel.
        models = out[:, : starts[1]].reshape(len(block) * len(self.scale), -1)
        out[:, starts[-2] :] = log_spectra(models, self.frequencies).reshape(len(block), -1)
        return out

    def _groups(self, view: View) -> tuple[Ints, int]:
        """The first channel of each group that `view` models together, and the groups' size."""
        channels = len(self.scale)
        if view.source != Source.WHITENED:
            return np.arange(channels), 1
        count = -(-channels // MOST_JOINT_CHANNELS)
        size = -(-channels // count)
        return np.minimum(np.arange(count) * size, channels - size), size


def cropped(recordings: Recordings, times: slice) -> Recordings:
    """Only the samples at `times` of each case."""
    cases = [case[:, times] for case in recordings]
    return replace(recordings, cases=cases, lengths=np.array([case.shape[1] for case in cases]))


def _gapless_block(recordings: Recordings) -> tuple[Floats, Ints]:
    block = recordings.block()
    padding = block.size - recordings.lengths.sum() * block.shape[1]
    if np.count_nonzero(np.isnan(block)) > padding:
        # Imported here because few recordings need SciPy's solvers or the AR kernels.
        from pullback.dynamics.bank.gaps import without_gaps

        recordings = without_gaps(recordings)
        block = recordings.block()
    return block, np.ascontiguousarray(recordings.lengths, dtype=np.int64)


def _centre_and_scale(block: Floats, lengths: Ints) -> tuple[Floats, Floats]:
    """Each channel's typical mean, and its typical variation within one recording."""
    shifted = block - block[:, :, :1]
    padding = np.isnan(shifted)
    shifted[padding] = 0
    means = shifted.sum(axis=2) / lengths[:, None]
    shifted -= means[:, :, None]
    shifted[padding] = 0
    within = np.abs(shifted, out=shifted).sum(axis=2) / lengths[:, None]
    means += block[:, :, 0]
    centre = np.median(means, axis=0)
    scale = np.median(within, axis=0)
    for fallback in (within.mean(axis=0), np.abs(means - centre).mean(axis=0), np.abs(centre), 1):
        scale = np.where(scale > 1e-14 * np.abs(centre), scale, fallback)
    return centre, scale


def _slope_whitening(signals: Signals) -> Floats:
    """The symmetric matrix that decorrelates the slopes; symmetric, so channels stay themselves."""
    slopes = signals.values[:, :, signals.spacing :] - signals.values[:, :, : -signals.spacing]
    products = (slopes @ slopes.transpose(0, 2, 1)).sum(axis=0, dtype=np.float64)
    variances, axes = np.linalg.eigh(products / signals.lengths.sum())
    # The floor keeps directions without signal, as in average-referenced EEG, from being blown up.
    gains = (np.abs(variances) + 0.01 * variances.mean() + 1e-7) ** -0.5
    return (axes * gains @ axes.T).astype(np.float32)
