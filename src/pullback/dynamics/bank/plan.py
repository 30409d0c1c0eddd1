"""What the bank computes, and the features of a batch of recordings under it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.compiled.jit import kernel
from pullback.core.parallel import spans
from pullback.data.recordings import Recordings
from pullback.dynamics.bank.axes import Vectors, invariants, with_references
from pullback.dynamics.bank.layout import JOINT, Block, Layout, lay_out
from pullback.dynamics.bank.log_spectra import log_spectra, spectrum_frequencies
from pullback.dynamics.bank.repair import ChannelProfile, Repaired, max_steps, repaired
from pullback.dynamics.bank.signals import Signals, octaves, standardised
from pullback.dynamics.bank.snippets import Snippets
from pullback.dynamics.bank.spatial import SpatialPatterns
from pullback.dynamics.bank.thresholds import (
    THRESHOLD_FEATURES,
    choose_thresholds,
    write_threshold_features,
)
from pullback.dynamics.bank.views import (
    LEVEL,
    MAX_JOINT_CHANNELS,
    PLAIN,
    Source,
    View,
    channel_groups,
    octave_count,
    plan_views,
)
from pullback.dynamics.bank.welch import WelchSpectra
from pullback.dynamics.bank.yule_walker import feature_count, write_features

#: Families that are no VAR models. Each gives its `block`, and the `features` of a pyramid.
Extra = Snippets | SpatialPatterns | WelchSpectra

#: Numbers in one batch of recordings; its signals then stay in the processor's cache.
BATCH_VALUES = 1 << 19
# Longer recordings are fitted in pieces, which bounds memory and the rounding of float32 sums.
_MAX_PIECE = 1 << 18
# Between fewer channels, the coupling models see all that there is.
_MIN_SPATIAL_CHANNELS = 16


@dataclass(frozen=True, eq=False)
class Plan:
    """The models to fit, and the training statistics that their observables are defined by.

    A plan computes only what its fields list, so a saved one is unmoved by new kinds of model.
    """

    views: tuple[View, ...]
    #: (channels,) each; samples are taken as (x - centre) / scale.
    centre: Floats
    scale: Floats
    #: (octaves, channels, filters, thresholds)
    thresholds: Floats
    #: (octaves, channels, channels)
    whitening: Floats
    #: Where the log-spectra are taken, in radians a sample.
    frequencies: Floats
    #: Without one, no sample is wild and no channel dead.
    profile: ChannelProfile | None
    axes: Vectors
    extras: tuple[Extra, ...]
    #: The coordinates that are kept, if not all.
    columns: Ints | None = None

    @classmethod
    def for_sample(
        cls, sample: Recordings, typical_length: int, axes: tuple[tuple[int, ...], ...]
    ) -> "Plan":
        """The plan for recordings like `sample`."""
        block = sample.block()
        vectors = with_references(block, axes)
        block = invariants(block, vectors)
        max_step = max_steps(block)
        batch = repaired(block, _lengths(sample), max_step)
        centre, scale = _centre_and_scale(batch)
        count = octave_count(typical_length)
        pyramid = list(octaves(standardised(batch.block, batch.lengths, centre, scale, 1), count))
        present = batch.coverage > 0
        active = batch.moves | (present & (pyramid[0].offsets != 0))
        shares = np.sum([batch.coverage, batch.moves, active], axis=1) / present.sum(axis=0).clip(1)
        profile = ChannelProfile(max_step, shares[0].clip(1e-9), *shares[1:])
        moving = profile.motion > 0.5
        return cls(
            plan_views(int(moving.sum()), typical_length),
            centre,
            scale,
            np.stack([choose_thresholds(signals) for signals in pyramid]),
            np.stack([_slope_whitening(signals, moving) for signals in pyramid]),
            spectrum_frequencies(typical_length),
            profile,
            vectors,
            tuple(_extras(pyramid, np.flatnonzero(moving), typical_length)),
        )

    def blocks(self) -> Iterator[Block]:
        """The runs of coordinates that are computed, in order."""
        channels = np.arange(len(self.scale))
        for view in self.views:
            groups, size = self._groups(view)
            owners = groups if size == 1 else np.full(len(groups), JOINT)
            whole_mean = view.observables[0] == (LEVEL, PLAIN) and view.parts == 1
            yield Block(
                view.family, owners, feature_count(view, size), view.octave, None, whole_mean
            )
        size = THRESHOLD_FEATURES
        for octave in range(len(self.thresholds)):
            yield Block("thresholds", channels, size, octave, levels=size // 3)
        edges = np.r_[0, self.frequencies[1:] + self.frequencies[:-1], 2 * np.pi] / (4 * np.pi)
        yield Block("log spectrum", channels, len(self.frequencies), edges=edges)
        yield from (extra.block() for extra in self.extras)

    @property
    def width(self) -> int:
        """How many coordinates are kept."""
        return self._starts[-1] if self.columns is None else len(self.columns)

    def layout(self) -> Layout:
        """What each coordinate that is kept describes."""
        return _layout_of(self)

    def features(self, recordings: Recordings) -> tuple[Floats, Floats]:
        """The coordinates of one batch, and each channel's trust as (cases, channels).

        A very long recording gets the mean of its pieces'.
        """
        if recordings.lengths.max() <= _MAX_PIECE:
            return self._batch_features(recordings)
        results = [self._piece_features(recordings[[case]]) for case in range(len(recordings))]
        coordinates, trust = map(np.stack, zip(*results, strict=True))
        return coordinates, trust

    def _piece_features(self, recording: Recordings) -> tuple[Floats, Floats]:
        length = int(recording.lengths[0])
        pieces = spans(length, -(-length // -(-length // _MAX_PIECE)))
        recorded = [each for each in pieces if not np.isnan(recording[0][:, each]).all()]
        results = [self._batch_features(cropped(recording, each)) for each in recorded]
        coordinates, trust = map(np.concatenate, zip(*results, strict=True))
        weights = coordinate_trust(trust, self.layout(), slice(None)) + 1e-30
        return np.average(coordinates, axis=0, weights=weights), trust.max(axis=0)

    def _batch_features(self, recordings: Recordings) -> tuple[Floats, Floats]:
        max_step = self.profile.max_step if self.profile else np.full(len(self.scale), np.inf)
        batch = repaired(invariants(recordings.block(), self.axes), _lengths(recordings), max_step)
        trust = self.profile.trust(batch) if self.profile else np.sign(batch.coverage)
        coordinates = self._block_features(batch.block, batch.lengths, trust)
        kept = coordinates if self.columns is None else take_columns(coordinates, self.columns)
        return kept, trust.astype(np.float32)

    def _block_features(self, block: Floats, lengths: Ints, trust: Floats) -> Floats:
        """Every coordinate, but for those of runs in which none is kept, which are left unset."""
        count, starts = len(self.thresholds), self._starts
        out = np.empty((len(block), starts[-1]), dtype=np.float32)
        is_kept = np.diff(starts if self.columns is None else self.columns.searchsorted(starts)) > 0
        raw = standardised(block, lengths, self.centre, self.scale, 1 << count - 1)
        pyramid = list(octaves(raw, count))
        # The first view is the AR model of each channel, which the log-spectra need.
        for run, view in enumerate(self.views):
            if is_kept[run] or run == 0:
                signals = pyramid[view.octave]
                if view.source == Source.RAW:
                    signals = replace(raw, spacing=1 << view.octave)
                elif view.source == Source.WHITENED:
                    signals = signals.mixed(self.whitening[view.octave])
                write_features(view, signals, *self._groups(view), out, starts[run])
        for run, each in enumerate(zip(pyramid, self.thresholds, strict=True), len(self.views)):
            if is_kept[run]:
                write_threshold_features(*each, out, starts[run])
        run = len(self.views) + count
        models = out[:, : starts[1]].reshape(len(block) * len(self.scale), -1)
        spectra = log_spectra(models, self.frequencies)
        out[:, starts[run] : starts[run + 1]] = spectra.reshape(len(block), -1)
        for extra, first in zip(self.extras, range(run + 1, len(is_kept)), strict=True):
            if is_kept[first]:
                out[:, starts[first] : starts[first + 1]] = extra.features(pyramid, trust)
        return out

    @property
    def _starts(self) -> list[int]:
        """Where each view, each octave's thresholds, the log-spectra and each extra begin."""
        return _starts_of(self)

    def _groups(self, view: View) -> tuple[Ints, int]:
        """The first channel of each group that `view` models together, and the groups' size."""
        joint = view.source == Source.WHITENED
        return channel_groups(len(self.scale), MAX_JOINT_CHANNELS if joint else 1)


def cropped(recordings: Recordings, times: slice) -> Recordings:
    """Only the samples at `times` of each case."""
    cases = [case[:, times] for case in recordings]
    return replace(recordings, cases=cases, lengths=np.array([case.shape[1] for case in cases]))


# Plans are told apart by identity. A cached property would change a fitted bank's state.
@lru_cache(maxsize=8)
def _starts_of(plan: Plan) -> list[int]:
    return np.cumsum([0, *(block.width for block in plan.blocks())]).tolist()


@lru_cache(maxsize=8)
def _layout_of(plan: Plan) -> Layout:
    return lay_out(plan.blocks(), plan.columns)


def coordinate_trust(trust: Floats, layout: Layout, columns: slice) -> Floats:
    """From (cases, channels) to (cases, columns). A joint model needs all of its channels."""
    # A few samples tell the level, and much of the finest octaves, but nothing of the coarsest.
    need = (layout.octave[columns] + 1) / np.float32(layout.octave.max() + 1)
    need[(layout.families == "level")[layout.family[columns]]] = 0.01
    return np.c_[trust, trust.min(axis=1)][:, layout.channel[columns]] ** need.astype(np.float32)


@kernel
def take_columns(table: Floats, columns: Ints) -> Floats:
    """`table[:, columns]`, several times faster. The columns must exist."""
    out = np.empty((len(table), len(columns)), table.dtype)
    for row in range(len(table)):
        for place in range(len(columns)):
            out[row, place] = table[row, np.uint64(columns[place])]
    return out


def _extras(pyramid: list[Signals], channels: Ints, length: int) -> Iterator[Extra]:
    if len(channels) == 0:
        return
    yield from (Snippets.for_sample(pyramid, channels, differences) for differences in (0, 1))
    yield WelchSpectra.for_length(channels, length)
    if len(channels) >= _MIN_SPATIAL_CHANNELS:
        yield SpatialPatterns.for_sample(pyramid[0], channels)


def _lengths(recordings: Recordings) -> Ints:
    return np.array(recordings.lengths, dtype=np.int64)


def _centre_and_scale(batch: Repaired) -> tuple[Floats, Floats]:
    """Each channel's typical mean, and its typical variation within one recording."""
    block, lengths = batch.block, batch.lengths
    shifted = block - block[:, :, :1]
    padding = np.isnan(shifted)
    shifted[padding] = 0
    means = shifted.sum(axis=2) / lengths[:, None]
    shifted -= means[:, :, None]
    shifted[padding] = 0
    within = np.abs(shifted, out=shifted).sum(axis=2) / lengths[:, None]
    means += block[:, :, 0]
    absent = batch.coverage == 0
    means[absent & ~absent.all(axis=0)] = np.nan
    centre = np.array([np.median(each[each == each]) for each in means.T])
    scale = np.median(within, axis=0)
    between = np.nanmean(np.abs(means - centre), axis=0)
    for fallback in (within.mean(axis=0), between, np.abs(centre), 1):
        scale = np.where(scale > 1e-14 * np.abs(centre), scale, fallback)
    return centre, scale


def _slope_whitening(signals: Signals, used: Bools) -> Floats:
    """The symmetric matrix that decorrelates the slopes; symmetric, so channels stay themselves."""
    if used.sum() < 2:
        return np.diag(used).astype(np.float32)
    slopes = signals.values[:, :, signals.spacing :] - signals.values[:, :, : -signals.spacing]
    products = (slopes @ slopes.transpose(0, 2, 1)).sum(axis=0, dtype=np.float64)
    products *= np.outer(used, used)
    variances, axes = np.linalg.eigh(products / signals.lengths.sum())
    # The floor keeps directions without signal, as in average-referenced EEG, from being blown up.
    gains = (np.abs(variances) + 0.01 * variances.mean() + 1e-7) ** -0.5
    return (axes * gains @ axes.T * np.outer(used, used)).astype(np.float32)
