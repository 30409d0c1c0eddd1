"""The transformer from recordings to the coordinates of their models."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from pullback.core import limits
from pullback.core.arrays import Floats, Ints
from pullback.core.blas import one_blas_thread
from pullback.core.compiled.jit import kernel
from pullback.core.errors import InputError
from pullback.core.parallel import by_columns, run_in_place, run_tasks, spans
from pullback.core.sampling import evenly, evenly_by_class, golden_steps
from pullback.data.recordings import Recordings, refuse_transposed
from pullback.dynamics.bank.axes import Axes, checked_axes
from pullback.dynamics.bank.estimator_input import (
    RecordingsLike,
    checked_recordings,
    recording_tags,
)
from pullback.dynamics.bank.layout import Layout
from pullback.dynamics.bank.plan import BATCH_VALUES, Plan, coordinate_trust, cropped
from pullback.metrics.euclidean import EmbeddedDistance

#: Coordinates are chosen and standardised on at most this many training cases,
_MAX_CASES = 4096
#: and no more of them are kept than make a table of this many numbers.
_MAX_TABLE = 7 << 23
# A coordinate that hardly varies is mostly rounding and noise, so it is not scaled up fully.
_SOFTNESS = 0.1
# An offset is what a sensor's placement and drift change from one day to the next, which training
# labels seldom reveal. So levels start with this share of a family's weight, and must earn more.
_LEVEL_SHARE = 0.02
# Not worth their time: a family with less of a learned metric than this, and in a large
# table, whose products take most of the time, the lightest coordinates up to twice as much.
_MIN_SHARE = 0.02
_LARGE_TABLE = 1 << 21


class ModelBank(TransformerMixin, BaseEstimator):
    """Fit many small linear models to each recording, and return their coordinates.

    The models are Yule-Walker AR and VAR models of the samples and of non-linear observables of
    them, at every octave, for each channel, for channels together and for parts of the recording.
    Each gives log-Cholesky features. The Euclidean distance between rows of `transform` is a fixed
    metric on the product of those model spaces, in which the families of models count alike.
    The exception is "level", a recording's offsets, which counts a fiftieth as much.

    A wild sample is taken as missing. A dead or absent channel takes the training mean of its
    coordinates, and one that was flat in training is ignored.

    Args:
        n_jobs: workers, as in joblib.
        axes: vectors that turn with the sensor, each the numbers or names of its two or three
            channels. The coordinates then do not depend on how it is turned.

    Attributes:
        families_: (families,) the names of the families of models.
        family_: (coordinates,) for each coordinate, the index of its family.
        channels_: the names of the training channels, or None.
        rate_: the training rate in samples a second, or None.

    Examples:
        >>> X = np.random.default_rng(0).normal(size=(20, 3, 100))
        >>> bank = pb.ModelBank(axes=[(0, 1, 2)]).fit(X)
        >>> np.allclose(bank.transform(X), bank.transform(X[:, [1, 2, 0]]), atol=1e-2)
        True
    """

    takes = "recordings"

    plan_: Plan
    families_: NDArray[np.str_]
    family_: Ints
    centre_: Floats
    gain_: Floats

    def __init__(self, n_jobs: int | None = None, axes: Axes | None = None) -> None:
        self.n_jobs = n_jobs
        self.axes = axes

    @one_blas_thread
    def fit(self, X: RecordingsLike, y: ArrayLike | None = None) -> Self:
        """Choose the models, and standardise their coordinates.

        Args:
            X: (cases, channels, times), (cases, times), or a list of (channels, times) arrays.
            y: (cases,) classes, if known. They decide what is kept where not everything can be.

        Returns:
            The fitted bank.
        """
        recordings, sample = self._plan_for(X, y)
        self._standardise_on(*self._table(recordings, sample))
        return self

    @one_blas_thread
    def fit_transform(self, X: RecordingsLike, y: ArrayLike | None = None) -> Floats:
        """`fit` and then `transform`, with the models fitted once.

        Args:
            X: recordings, as for `fit`.
            y: (cases,) classes, if known.

        Returns:
            (cases, coordinates) float32.
        """
        recordings, sample = self._plan_for(X, y)
        table, trust = self._table(recordings, np.arange(len(recordings)))
        rows = slice(None) if len(sample) == len(table) else sample
        self._standardise_on(table[rows], trust[rows])
        return self._standardised(table, trust)

    def transform(self, X: RecordingsLike) -> Floats:
        """The coordinates of each recording's models.

        Args:
            X: recordings of the training channels, and of any lengths.

        Returns:
            (cases, coordinates) float32.
        """
        return self._coordinates(self.checked(X))

    def checked(self, X: RecordingsLike) -> Recordings:
        """Check recordings against those of training.

        Args:
            X: recordings, as for `transform`.

        Returns:
            `X` with the channels, in the order, that the bank was fitted on.
        """
        check_is_fitted(self)
        recordings = checked_recordings(self, X, reset=False)
        if self.rate_ and recordings.rate and abs(recordings.rate / self.rate_ - 1) > 0.02:
            raise InputError(
                f"the recordings are sampled at {recordings.rate:g} Hz, but the model was fitted "
                f"at {self.rate_:g} Hz; resample them by reading with rate={self.rate_:g} (--rate)"
            )
        return recordings.with_channels(self.channels_, len(self.plan_.scale), fill=True)

    def layout(self) -> Layout:
        """What each coordinate describes.

        Returns:
            A named tuple of arrays with one entry a coordinate: `channel`, or -1 for several
            together; `octave`; and `band`, (coordinates, 2), the frequencies between which it
            measures power, or NaN. They are in Hz if the rate is known, else in cycles a sample.
        """
        check_is_fitted(self)
        layout = deepcopy(self.plan_.layout())
        return layout._replace(band=layout.band * (self.rate_ or 1))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Name the coordinates.

        Args:
            input_features: ignored, since no coordinate belongs to one sample.

        Returns:
            (coordinates,) names, each its family, its channel and its place.
        """
        layout = self.layout()
        channels = [*(self.channels_ or (f"ch{c}" for c in range(len(self.plan_.scale)))), "joint"]
        pairs = enumerate(zip(self.families_[self.family_], layout.channel, strict=True))
        names = [f"{family.replace(' ', '_')}_{channels[c]}_{i}" for i, (family, c) in pairs]
        return np.array(names, dtype=object)

    def as_distance(self) -> EmbeddedDistance:
        """The fixed metric between recordings.

        Returns:
            A distance for `pairwise_distances` and its kin.
        """
        return EmbeddedDistance(self)

    def _coordinates(self, checked: Recordings) -> Floats:
        return self._standardised(*self._table(checked, np.arange(len(checked))))

    def _prune(self, table: Floats) -> Ints:
        """Stop computing what has next to no share in a weighted `table`. Returns what is left."""
        shares = np.einsum("ij,ij->j", table, table)
        min_share, order = _MIN_SHARE * shares.sum(), np.argsort(shares)
        heavy = (np.bincount(self.family_, shares) >= min_share)[self.family_]
        if table.size > _LARGE_TABLE:
            heavy[order[np.cumsum(shares[order] * heavy[order]) < 2 * min_share]] = False
        # The AR models and their spectra cost little, and show how a strange recording is off.
        is_ar = self.plan_.layout().model < len(self.plan_.scale)
        kept = np.flatnonzero(heavy | is_ar | (self.families_ == "log spectrum")[self.family_])
        columns = self.plan_.columns
        self.plan_ = replace(self.plan_, columns=kept if columns is None else columns[kept])
        self.centre_, self.gain_ = self.centre_[kept], self.gain_[kept]
        left, self.family_ = np.unique(self.family_[kept], return_inverse=True)
        self.families_ = self.families_[left]
        return kept

    def __sklearn_tags__(self) -> Tags:
        return recording_tags(super().__sklearn_tags__())

    def _plan_for(self, X: RecordingsLike, y: ArrayLike | None) -> tuple[Recordings, Ints]:
        """Choose the models. Returns the recordings, and the cases to standardise on."""
        recordings = checked_recordings(self, X, reset=True, y=y)
        length, channels = int(np.median(recordings.lengths)), recordings.n_channels
        refuse_transposed(recordings)
        limits.STATE_SIZE.check(channels, "Each recording")
        codes, order = _class_codes(y, len(recordings)), np.lexsort(recordings.sort_keys().T)
        # Flat channels are not counted, so that adding one does not change the sample.
        block = cropped(recordings[evenly(order, 8)], slice(4096)).block()
        moving = (np.fmax.reduce(block, 2) > np.fmin.reduce(block, 2)).mean(axis=0) > 0.5
        channels = max(int(moving.sum()), channels // 2, 1)
        longest = min(4 * length, max(BATCH_VALUES // 16 // channels, 4096))
        count = np.clip(BATCH_VALUES // 2 // (channels * min(length, longest)), 16, 256)
        sample = recordings[evenly_by_class(order, codes, count)]
        if sample.lengths.max() > longest:
            sample = cropped(sample, slice(longest))
        self.plan_ = Plan.for_sample(sample, length, checked_axes(self.axes, recordings))
        self.channels_, self.rate_ = recordings.channels, recordings.rate
        cases = evenly(order, _MAX_CASES)
        if self.plan_.width * len(cases) > _MAX_TABLE:
            columns = self._best_columns(recordings, cases, codes[cases], _MAX_TABLE // len(cases))
            self.plan_ = replace(self.plan_, columns=columns)
        return recordings, cases

    def _feature_batches(
        self, recordings: Recordings, cases: Ints
    ) -> Iterator[tuple[Ints, Floats, Floats]]:
        """Batch by batch: places among `cases`, their coordinates, and their channels' trust."""
        # Cases of like length share a batch, so that little of it is padding.
        places = np.argsort(recordings.lengths[cases], kind="stable")
        width = self.plan_._starts[-1]
        batches = _batches(recordings.lengths[cases[places]], recordings.n_channels, width)
        tasks = ((self.plan_, recordings[cases[places[batch]]]) for batch in batches)
        results = run_tasks(Plan.features, tasks, self.n_jobs, "Fitting models", len(batches))
        return ((places[batch], *result) for result, batch in zip(results, batches, strict=True))

    def _table(self, recordings: Recordings, cases: Ints) -> tuple[Floats, Floats]:
        limits.TABLE_ENTRIES.check(len(cases) * self.plan_.width, "The table of models")
        table = np.empty((len(cases), self.plan_.width), dtype=np.float32)
        trust = np.empty((len(cases), recordings.n_channels), dtype=np.float32)
        for places, *result in self._feature_batches(recordings, cases):
            table[places], trust[places] = result
        return table, trust

    def _best_columns(self, recordings: Recordings, cases: Ints, codes: Ints, count: int) -> Ints:
        """The coordinates that best separate the classes, or without any, an even sample."""
        merit = golden_steps(np.arange(self.plan_.width))
        sizes = np.bincount(codes)
        if 1 < len(sizes) <= _MAX_TABLE // len(merit):
            sums, sq_sums = np.zeros((len(sizes), len(merit))), np.zeros(len(merit))
            for places, rows, _ in self._feature_batches(recordings, cases):
                for code, row in zip(codes[places], rows, strict=True):
                    sums[code] += row
                sq_sums += np.einsum("ij,ij->j", rows, rows, dtype=np.float64)
            overall = sums.sum(axis=0) ** 2 / len(cases)
            between = (1 / sizes.clip(1)) @ sums**2 - overall
            merit = between / (sq_sums - overall + 1e-6 * len(cases))
        return np.sort(np.argsort(-merit, kind="stable")[:count])

    def _standardise_on(self, table: Floats, trust: Floats) -> None:
        layout, profile = self.plan_.layout(), self.plan_.profile
        assert profile is not None
        self.families_, self.family_ = layout.families, layout.family
        mean, variance = np.zeros((2, table.shape[1]))

        def add_moments(run: slice) -> None:
            if trust.min() == 1:
                _column_moments(table, run.start, mean[run], variance[run])
                return
            weights = coordinate_trust(trust, layout, run).astype(np.float64) + 1e-30
            mean[run] = np.average(table[:, run], axis=0, weights=weights)
            variance[run] = np.average((table[:, run] - mean[run]) ** 2, axis=0, weights=weights)

        by_columns(add_moments, table, self.n_jobs)
        self.centre_ = mean.astype(np.float32)
        typical = np.bincount(layout.model, variance) / np.bincount(layout.model).clip(1)
        spread = variance + _SOFTNESS * typical[layout.model] + 1e-6
        # A channel counts by the share of the cases in which it does anything. Otherwise the
        # rarer its changes were, the further standardising would throw a case that has one.
        shares = np.r_[profile.activity, 1][layout.channel]
        shares[(np.r_[profile.motion, 1][layout.channel] == 0) & (variance < 1e-10)] = 0
        family_total = np.bincount(self.family_, shares * variance / spread) + 1e-3
        family_total[self.families_ == "level"] /= _LEVEL_SHARE
        self.gain_ = np.sqrt(shares / (spread * family_total[self.family_])).astype(np.float32)

    def _standardised(self, table: Floats, trust: Floats) -> Floats:
        layout = self.plan_.layout() if trust.min() < 1 else None

        def standardise(rows: slice) -> None:
            table[rows] -= self.centre_
            table[rows] *= self.gain_
            if layout is not None:
                table[rows] *= coordinate_trust(trust[rows], layout, slice(None))

        run_in_place(standardise, [(rows,) for rows in spans(len(table), 32)], self.n_jobs)
        return table


def _class_codes(y: ArrayLike | None, count: int) -> Ints:
    """The number of each case's class. Measured targets, which a pipeline passes on, give none."""
    labels = np.asarray(y)
    if labels.ndim != 1 or (labels.dtype.kind == "f" and (labels % 1 != 0).any()):
        return np.zeros(count, dtype=np.intp)
    if len(labels) != count:
        raise InputError(f"there are {count} recordings but {len(labels)} labels; give one a case")
    return np.unique(labels.astype(str) if labels.dtype == object else labels, False, True)[1]


def _batches(lengths: Ints, channels: int, coordinates: int) -> list[slice]:
    """Cut cases sorted by length into runs that are small both as samples and as coordinates."""
    sizes = np.maximum(lengths * channels, coordinates // 4)
    batches, start = [], 0
    while start < len(sizes):
        ahead = sizes[start : start + BATCH_VALUES // sizes[start] + 1]
        count = np.count_nonzero(ahead * np.arange(1, len(ahead) + 1) <= BATCH_VALUES)
        batches.append(slice(start, start + max(int(count), 1)))
        start = batches[-1].stop
    return batches


@kernel
def _column_moments(rows: Floats, start: int, mean: Floats, variance: Floats) -> None:
    """Add the moments of the columns from `start` on into zeros, in one pass and with no copy."""
    first = rows[0, start : start + len(mean)]
    for row in range(len(rows)):
        values = rows[row, start:]
        for column in range(len(first)):
            change = np.float64(values[column] - first[column])
            mean[column] += change
            variance[column] += change * change
    for column in range(len(first)):
        change = mean[column] / len(rows)
        mean[column] = first[column] + change
        variance[column] = max(variance[column] / len(rows) - change * change, 0.0)
