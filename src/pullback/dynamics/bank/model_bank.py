"""The transformer from recordings to the coordinates of their models."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from pullback.core import limits
from pullback.core.arrays import Floats, Ints
from pullback.core.blas import one_blas_thread
from pullback.core.compiled.jit import kernel
from pullback.core.errors import InputError
from pullback.core.parallel import by_columns, run_in_place, run_tasks, spans
from pullback.core.sampling import evenly
from pullback.data.recordings import Recordings, refuse_transposed
from pullback.dynamics.bank.estimator_input import checked_recordings, recording_tags
from pullback.dynamics.bank.plan import BATCH_VALUES, Plan, cropped
from pullback.metrics.euclidean import EmbeddedDistance

#: Coordinates are standardised on at most this many training cases, and this many numbers.
_MOST_CASES = 4096
_MOST_COORDINATES = 1 << 27
# A coordinate that hardly varies is mostly rounding and noise, so it is not scaled up fully.
_SOFTNESS = 0.1
# An offset is what a sensor's placement and drift change from one day to the next, which training
# labels seldom reveal. So levels start with this share of a family's weight, and must earn more.
_LEVEL_SHARE = 0.02


class ModelBank(TransformerMixin, BaseEstimator):
    """Fit many small linear models to each recording, and return their coordinates.

    The models are Yule-Walker AR and VAR models of the samples and of non-linear observables of
    them, at every octave, for each channel, for channels together and for parts of the recording.
    Each has a log-Cholesky chart. The Euclidean distance between rows of `transform` is a fixed
    metric on the product of those model spaces, in which the families of models count alike.
    The exception is "level", a recording's offsets, which counts a fiftieth as much.

    `X` is (cases, channels, times), (cases, times), or a list of (channels, times) arrays.

    Attributes:
        families_: the names of the families of models.
        family_: for each coordinate, the index of its family.
    """

    def __init__(self, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    @one_blas_thread
    def fit(self, X: Any, y: Any = None) -> Self:
        recordings, sample = self._plan_for(X)
        self._standardise_on(self._coordinates(recordings, sample, raw=True))
        return self

    @one_blas_thread
    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        recordings, sample = self._plan_for(X)
        coordinates = self._coordinates(recordings, raw=True)
        whole = len(sample) == len(coordinates)
        self._standardise_on(coordinates if whole else coordinates[sample])
        tasks = [
            (coordinates[rows], self.centre_, self.gain_) for rows in spans(len(coordinates), 64)
        ]
        run_in_place(_standardised, tasks, self.n_jobs)
        return coordinates

    def transform(self, X: Any) -> Floats:
        """The coordinates of each recording's models, as (cases, coordinates) float32."""
        return self._coordinates(self.checked(X))

    def checked(self, X: Any) -> Recordings:
        """`X` as recordings of the channels, in the order, that the bank was fitted on."""
        check_is_fitted(self)
        recordings = checked_recordings(self, X, reset=False)
        if self.rate_ and recordings.rate and abs(recordings.rate / self.rate_ - 1) > 0.02:
            raise InputError(
                f"the recordings are sampled at {recordings.rate:g} Hz, but the model was fitted "
                f"at {self.rate_:g} Hz; resample them by reading with rate={self.rate_:g} (--rate)"
            )
        return recordings.with_channels(self.channels_, len(self.plan_.scale))

    def as_distance(self) -> EmbeddedDistance:
        """The fixed metric between recordings, for `pairwise_distances` and its kin."""
        return EmbeddedDistance(self)

    def __sklearn_tags__(self) -> Tags:
        return recording_tags(super().__sklearn_tags__())

    def _plan_for(self, X: Any) -> tuple[Recordings, Ints]:
        """Choose the models. Returns the recordings, and the cases to standardise on."""
        recordings = checked_recordings(self, X, reset=True)
        length, channels = int(np.median(recordings.lengths)), recordings.n_channels
        refuse_transposed(recordings)
        limits.STATE_SIZE.check(channels, "Each recording")
        longest = min(4 * length, max(BATCH_VALUES // 16 // channels, 4096))
        count = np.clip(BATCH_VALUES // 2 // (channels * min(length, longest)), 16, 256)
        order = _content_order(recordings)
        sample = recordings[evenly(order, count)]
        if sample.lengths.max() > longest:
            sample = cropped(sample, slice(longest))
        self.plan_ = Plan.for_sample(sample, length)
        self.channels_, self.rate_ = recordings.channels, recordings.rate
        names, groups, sizes = zip(*self.plan_.blocks(), strict=True)
        self.families_, family = np.unique([*names, "level"], return_inverse=True)
        self.family_ = np.repeat(family[:-1], np.multiply(groups, sizes))
        self.family_[self.plan_.levels()] = family[-1]
        return recordings, evenly(order, min(_MOST_CASES, _MOST_COORDINATES // len(self.family_)))

    def _coordinates(
        self, recordings: Recordings, cases: Ints | None = None, raw: bool = False
    ) -> Floats:
        cases = np.arange(len(recordings)) if cases is None else cases
        limits.TABLE_ENTRIES.check(len(cases) * len(self.family_), "The table of models")
        # Cases of like length share a batch, so that little of it is padding.
        places = np.argsort(recordings.lengths[cases], kind="stable")
        batches = _batches(
            recordings.lengths[cases[places]], recordings.n_channels, len(self.family_)
        )
        scaling = () if raw else (self.centre_, self.gain_)
        tasks = ((self.plan_, recordings[cases[places[batch]]], *scaling) for batch in batches)
        charts = run_tasks(_chart, tasks, self.n_jobs, "Fitting models", len(batches))
        out = np.empty((len(cases), len(self.family_)), dtype=np.float32)
        for chart, batch in zip(charts, batches, strict=True):
            out[places[batch]] = chart
        return out

    def _standardise_on(self, coordinates: Floats) -> None:
        mean, variance = np.zeros((2, coordinates.shape[1]))

        def add_moments(run: slice) -> None:
            _column_moments(coordinates, run.start, mean[run], variance[run])

        by_columns(add_moments, coordinates, self.n_jobs)
        self.centre_ = mean.astype(np.float32)
        _, groups, sizes = zip(*self.plan_.blocks(), strict=True)
        block = np.repeat(np.arange(sum(groups)), np.repeat(sizes, groups))
        typical = (np.bincount(block, variance) / np.bincount(block))[block]
        spread = variance + _SOFTNESS * typical + 1e-6
        family_total = np.bincount(self.family_, variance / spread) + 1e-3
        family_total[self.families_ == "level"] /= _LEVEL_SHARE
        self.gain_ = ((spread * family_total[self.family_]) ** -0.5).astype(np.float32)


def _content_order(recordings: Recordings) -> Ints:
    """An order of the cases that does not depend on the one that they came in, nor on units."""
    if not isinstance(recordings.cases, np.ndarray):
        keys = np.array([(case[-1, 0], case[0, case.shape[1] // 2]) for case in recordings]).T
    else:
        middles = recordings.cases[np.arange(len(recordings)), 0, recordings.lengths // 2]
        keys = np.array([recordings.cases[:, -1, 0], middles])
    return np.lexsort(keys)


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


def _chart(plan: Plan, recordings: Recordings, *scaling: Floats) -> Floats:
    coordinates = plan.chart(recordings)
    return _standardised(coordinates, *scaling) if scaling else coordinates


def _standardised(coordinates: Floats, centre: Floats, gain: Floats) -> Floats:
    coordinates -= centre
    coordinates *= gain
    return coordinates
