"""Scores, alarms and their reasons, from normal cases alone."""

from collections.abc import Collection, Iterable, Iterator
from copy import copy
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import brentq
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.blas import one_blas_thread
from pullback.core.errors import InputError
from pullback.core.parallel import run_tasks, spans
from pullback.core.sampling import evenly, evenly_by_class
from pullback.data.cases import Cases, CasesLike
from pullback.dynamics.bank.axes import Axes
from pullback.dynamics.bank.estimator_input import checked_recordings, recording_tags
from pullback.dynamics.bank.model_bank import ModelBank
from pullback.estimators.calibration import upper_tail
from pullback.estimators.choice import as_cases
from pullback.estimators.classifier import warn_of_odd_lengths
from pullback.estimators.live import WindowBuffer
from pullback.estimators.novelty.folds import held_out_folds
from pullback.estimators.novelty.gallery import ShapeGallery, TableGallery
from pullback.estimators.novelty.spectra import (
    NormalSpectra,
    WorstBand,
    segment_length,
    welch_decibels,
)
from pullback.io.cutting import windows
from pullback.learning.dynamics_metric import halves
from pullback.learning.labels import encode_column
from pullback.motion.bank import MotionBank
from pullback.shapes.distances.elastic import ElasticDistance
from pullback.shapes.distances.invariance import SIMILARITIES

if TYPE_CHECKING:
    from pandas import DataFrame

_MIN_CASES, _MAX_CASES, _MAX_HALVED = 3, 2048, 32
_MAX_REFITTED = 20
_CHUNK = 256
# No aspect is trusted to keep its log squared distance steadier than this.
_MIN_SPREAD = 0.05
# What changes along a case is apt to change from one day to the next.
_DRIFT_WEIGHT = 4.0
#: The worst band counts from the first of these scores on, and is named from the second.
_BAND_HANDICAP, _MIN_BAND_SCORE = 1.0, 2.0
#: The trend is the median of this many scores.
_TREND = 9


class NoveltyDetector(OutlierMixin, BaseEstimator):
    """Tell cases that are unlike the normal ones, and say why.

    It takes recordings, their windows, sequences of silhouettes, or shapes. Each aspect of a case,
    such as its spectrum or its waveform, is compared with the nearest normal case, so several
    normal regimes need no care. The threshold comes from normal cases that are held out in turn.

    Args:
        false_alarms: The share of new normal cases that may raise an alarm. With fewer than
            1 / `false_alarms` normal cases, the tail of their scores is extrapolated.
        axes: For recordings, as in `ModelBank`.
        invariance: For shapes, as in `ElasticDistance`.
        n_jobs: Workers, as in joblib.

    Attributes:
        offset_: `score_samples` below this is an alarm. It follows `false_alarms` with no new fit.
        held_out_: What was held out: "groups", "recordings" or "blocks of time".
        reference_: The departures of the held-out cases, sorted.
        takes: "recordings", "sequences" or "shapes".
        window_: (length, step) if the normal cases were `windows`, else None.

    Examples:
        >>> X = np.random.default_rng(0).normal(size=(62, 2, 512))
        >>> X[-1, 1] += np.sin(2 * np.pi * 0.25 * np.arange(512))
        >>> detector = pb.NoveltyDetector().fit(X[:60])
        >>> detector.predict(X[60:])
        array([ 1, -1])
        >>> detector.monitor(X[60:])[["alarm", "channel", "low"]].round(1)
           alarm channel  low
        0  False     NaN  NaN
        1   True       1  0.2
    """

    def __init__(
        self,
        false_alarms: float = 0.01,
        axes: Axes | None = None,
        invariance: Collection[str] = SIMILARITIES,
        n_jobs: int | None = None,
    ) -> None:
        self.false_alarms = false_alarms
        self.axes = axes
        self.invariance = invariance
        self.n_jobs = n_jobs

    @one_blas_thread
    def fit(self, X: CasesLike, y: None = None, groups: ArrayLike | None = None) -> Self:
        """Learn what is normal, from at most 2,048 of the cases.

        Args:
            X: Normal cases, in the order of time if they have one.
            y: Ignored.
            groups: (cases,), each case's person, session or machine. Whole groups are then held
                out, so that `false_alarms` holds for a new one. Without them, the recordings that
                windows were cut from are held out if there are five, and else blocks of time.

        Returns:
            The fitted detector.
        """
        self._check_rate()
        cases = self._cases(X, reset=True)
        count = len(cases)
        if count < _MIN_CASES:
            raise InputError(
                f"the normal range cannot be told from {count} sample(s); give {_MIN_CASES} cases "
                "or more, or cut long ones with windows (--window)"
            )
        codes = np.zeros(count, int) if groups is None else encode_column(groups, count, "group")[1]
        self.indices_ = np.sort(evenly_by_class(np.arange(count), codes, _MAX_CASES))
        cases = cases[self.indices_]
        self.kind_, self.window_ = cases.kind, cases.origin and cases.origin.window
        self.lengths_ = int(cases.lengths.min()), int(cases.lengths.max())
        self.held_out_, folds = held_out_folds(codes[self.indices_], cases.origin, cases.lengths)
        self.segment_ = segment_length(int(np.median(cases.lengths)))
        decibels = welch_decibels(cases, self.segment_) if self.kind_ == "recordings" else None
        self._learn(cases, decibels)
        tasks = [(cases, decibels, *fold) for fold in folds]
        found = run_tasks(self._held_out, tasks, self.n_jobs, "Calibrating", local=True)
        sq_distances = np.concatenate(list(found))
        # Copies say nothing of how far a new case will lie.
        is_new = sq_distances.max(axis=1) > 1e-6 * sq_distances.mean()
        if is_new.sum() < _MIN_CASES:
            raise InputError("nearly all normal cases are copies of others; give different ones")
        self.spectra_: Any = None
        if decibels is not None:
            self.spectra_, peaks = NormalSpectra.fit(decibels, folds)
            sq_distances = np.c_[sq_distances, peaks]
        self._calibrate(sq_distances[is_new])
        return self

    def score_samples(self, X: CasesLike) -> Floats:
        """Minus each case's departure: how far it lies from normal, 1 being typical.

        Args:
            X: Cases of the normal kind and length. A normal case is compared with the others.

        Returns:
            (cases,) scores. As in scikit-learn, the lower, the stranger.
        """
        return -self._assess(self._checked(X), with_reasons=False)["departure"]

    def decision_function(self, X: CasesLike) -> Floats:
        """`score_samples(X) - offset_`.

        Args:
            X: Cases of the normal kind and length.

        Returns:
            (cases,) margins: negative for an alarm.
        """
        return self.score_samples(X) - self.offset_

    def predict(self, X: CasesLike) -> Ints:
        """Whether each case is normal.

        Args:
            X: Cases of the normal kind and length.

        Returns:
            (cases,) of 1 for a normal case, and -1 for an alarm.
        """
        return np.where(self.decision_function(X) < 0, -1, 1)

    def familiarity(self, X: CasesLike) -> Floats:
        """The share of new normal cases that depart as far as each case, or farther.

        Args:
            X: Cases of the normal kind and length.

        Returns:
            (cases,) shares in (0, 1].
        """
        departures = -self.score_samples(X)
        return upper_tail(self.reference_**2, departures**2)

    def monitor(self, X: CasesLike) -> "DataFrame":
        """Each case's departure, its trend, its alarm and the reason for that.

        Args:
            X: Cases in the order of time. If the normal cases were windows, uncut ones are cut.

        Returns:
            A row for each case or window, with the columns `case` (its name or number); `start`
            and `end` of a window; `departure`; `trend`, the median of the last nine; `alarm`; and
            `nearest`, the index of the nearest normal case. An alarm has the `aspect` that departs
            most, and in recordings its `channel`; where the spectrum departs, also the band from
            `low` to `high` (in Hz, or cycles a sample with no rate) and its change in `decibels`.
        """
        return self._table(self.cut(X), np.ones(_TREND))

    def follow(self, chunks: Iterable[ArrayLike]) -> Iterator["DataFrame"]:
        """Monitor a live recording, with the windows that the detector was fitted on.

        Args:
            chunks: (channels, times) arrays of any lengths, as they arrive.

        Yields:
            The rows of `monitor` for the windows that a chunk completes.
        """
        check_is_fitted(self)
        if self.kind_ != "recordings" or self.window_ is None:
            raise InputError("a stream needs a detector fitted on windows of recordings (--window)")
        buffer, history = WindowBuffer(*self.window_), np.ones(_TREND)
        for cases in filter(None, map(buffer.push, chunks)):
            table = self._table(cases, history)
            history = np.r_[history, table["departure"]][-_TREND:]
            yield table
        if buffer.count < buffer.length:
            raise InputError(
                f"the stream ended after {buffer.count} samples; a window needs {buffer.length}"
            )

    def cut(self, X: CasesLike) -> Cases:
        """The cases that `monitor` gives rows for: `X`, in windows if the normal cases were.

        Args:
            X: Cases of the normal kind, of any length.

        Returns:
            `Recordings` or a `ShapeSet`.
        """
        check_is_fitted(self)
        cases = as_cases(X)
        if self.window_ and cases.origin is None and cases.lengths.max() > self.window_[0]:
            return windows(cases, self.window_[0], min(self.window_), False)
        return cases

    @property
    def offset_(self) -> float:
        check_is_fitted(self)
        self._check_rate()
        reference = self.reference_**2

        def excess(log_departure: float) -> float:
            share = upper_tail(reference, np.exp(np.array([2 * log_departure])))[0]
            return float(share - self.false_alarms)

        return -float(np.exp(brentq(excess, -40, 40)))

    @property
    def takes(self) -> str:
        return self.kind_

    def __sklearn_tags__(self) -> Tags:
        return recording_tags(super().__sklearn_tags__())

    def _check_rate(self) -> None:
        if not (isinstance(self.false_alarms, Real) and 1e-12 <= self.false_alarms <= 0.5):
            raise InputError(
                f"false_alarms is a share above 0 and up to 0.5, such as 0.01; "
                f"got {self.false_alarms!r}"
            )

    def _cases(self, X: Any, reset: bool) -> Any:
        X = list(X) if isinstance(X, Iterator) else X
        may_be_shapes = isinstance(X, Cases | list | tuple) or getattr(X, "ndim", 0) > 2
        if may_be_shapes and (cases := as_cases(X)).kind != "recordings":
            return cases
        return checked_recordings(self, X, reset)

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self)
        cases = self._cases(X, reset=False)
        if cases.kind != self.kind_:
            raise InputError(
                f"the detector was fitted on {self.kind_}, and these are {cases.kind}; "
                "give cases like the normal ones"
            )
        warn_of_odd_lengths(cases, *self.lengths_)
        return cases

    def _learn(self, cases: Any, decibels: Floats | None) -> None:
        """Fit the bank and the gallery."""
        self.bank_: Any = None
        self.centre_: Any = None
        if self.kind_ == "shapes":
            distance = ElasticDistance(self.invariance, n_jobs=self.n_jobs)
            self.gallery_: Any = ShapeGallery(distance, *distance.prepare(cases))
            return
        if self.kind_ == "sequences":
            self.bank_ = MotionBank(n_jobs=self.n_jobs).fit(cases)
            table, drift = self.bank_.transform_with_drift(cases)
            table = table.repeat(2, axis=0)
            table[1::2, 1] *= -1
        else:
            self.bank_ = ModelBank(self.n_jobs, self.axes)
            table = np.asarray(self.bank_.fit_transform(cases))
            first, second = halves(self.bank_, cases[evenly(np.arange(len(cases)), _MAX_HALVED)])
            drift = (second - first) / 2
        rows, views = self._by_aspect(table, decibels), len(table) // len(cases)
        edges = np.unique([0, *np.cumsum(np.bincount(self.bank_.family_)) * views, rows.shape[1]])
        self.centre_ = rows.mean(axis=0)
        rows -= self.centre_
        noise = _DRIFT_WEIGHT * np.mean(self._by_aspect(drift) ** 2, axis=0)
        self.gallery_ = TableGallery(rows, edges, np.pad(noise, (0, edges[-1] - len(noise))), views)

    def _held_out(self, cases: Any, decibels: Any, tested: Ints, kept: Bools) -> Floats:
        """(tested, aspects) squared distances to the `kept` cases."""
        sq_distances = self.gallery_.compare(self.gallery_.items(tested), kept)[0]
        if self.bank_ is None or len(cases) > _MAX_REFITTED:
            return sq_distances
        # A bank suits the few cases that it was fitted on better than it will suit new ones.
        own, others = (None if decibels is None else decibels[each] for each in (tested, kept))
        twin = copy(self)
        twin._learn(cases[np.flatnonzero(kept)], others)
        unseen = twin.gallery_.compare(twin._items(cases[tested], own), kept[kept])[0]
        return unseen if unseen.shape == sq_distances.shape else sq_distances

    def _items(self, cases: Any, decibels: Floats | None) -> Any:
        if self.bank_ is None:
            return self.gallery_.distance.prepare(cases)[0]
        return self._by_aspect(self.bank_.transform(cases), decibels) - self.centre_

    def _by_aspect(self, table: Floats, decibels: Floats | None = None) -> Floats:
        """A bank's coordinates as rows sorted by family, and then the spectra if there are any."""
        order = self.bank_.family_.argsort(kind="stable")
        parts = np.moveaxis(np.asarray(table), -1, 1).take(order, axis=1), decibels
        return np.hstack([each.reshape(len(table), -1) for each in parts if each is not None])

    def _calibrate(self, sq_distances: Floats) -> None:
        self.typical_ = np.median(sq_distances, axis=0) + 1e-6 * sq_distances.mean()
        self.spreads_ = np.ones(len(self.typical_))
        self.spreads_ = self._scores(sq_distances).std(axis=0) + _MIN_SPREAD
        # The worse half of a typical case's aspects lie above their medians.
        self.typical_ *= np.exp(np.median(self._pooled(self._scores(sq_distances))) * self.spreads_)
        # These scales suit the few cases that they come from better than they will suit new ones.
        widening = np.sqrt(1 + 1 / len(sq_distances))
        self.reference_ = widening * np.sort(self._departures(self._scores(sq_distances)))

    def _scores(self, sq_distances: Floats) -> Floats:
        """(cases, aspects): log squared distances, in spreads from a typical normal case's."""
        return np.log(0.99 * sq_distances / self.typical_ + 0.01) / self.spreads_

    def _pooled(self, scores: Floats) -> Floats:
        """The mean of the worse half of the aspects, since a fault leaves many as they were."""
        if self.spectra_ is not None:
            # In place of the band, power counts again: it alone sees a sensor that has died.
            scores = np.c_[scores[:, :-1], scores[:, -2]]
        return np.sort(scores)[:, scores.shape[1] // 2 :].mean(axis=1)

    def _departures(self, scores: Floats) -> Floats:
        pooled = self._pooled(scores)
        if self.spectra_ is not None:
            # A new tone is lost among thousands of coordinates, so one band may decide alone.
            pooled = np.maximum(pooled, (scores[:, -1] - _BAND_HANDICAP) / 2)
        return np.exp(np.minimum(pooled / np.mean(1 / self.spreads_) / 2, 39))

    @one_blas_thread
    def _assess(self, cases: Any, with_reasons: bool) -> dict[str, NDArray[Any]]:
        chunks = ((cases[each], with_reasons) for each in spans(len(cases), _CHUNK))
        count = -(-len(cases) // _CHUNK)
        parts = list(
            run_tasks(self._assess_chunk, chunks, self.n_jobs, "Comparing", count, local=True)
        )
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _assess_chunk(self, cases: Any, with_reasons: bool) -> dict[str, NDArray[Any]]:
        gallery, bank = self.gallery_, self.bank_
        decibels = (
            None if self.spectra_ is None else welch_decibels(bank.checked(cases), self.segment_)
        )
        items = self._items(cases, decibels)
        sq_distances, found = gallery.compare(items)
        band = None if decibels is None else self.spectra_.worst_band(decibels)
        scores = self._scores(sq_distances if band is None else np.c_[sq_distances, band.size])
        columns = {"departure": self._departures(scores)}
        if not with_reasons:
            return columns
        votes = (found[:, :, None] == found[:, None]).sum(axis=2).argmax(axis=1)
        columns["nearest"] = self.indices_[found[np.arange(len(found)), votes] // gallery.views]
        if bank is not None:
            names = np.r_[bank.families_[np.unique(bank.family_)], ["power", "power"]]
            columns["aspect"] = names[scores.argmax(axis=1)]
        return columns if band is None else columns | self._whereabouts(items, scores, found, band)

    def _whereabouts(
        self, items: Floats, scores: Floats, found: Ints, band: WorstBand
    ) -> dict[str, NDArray[Any]]:
        """The band if it departs by more than chance, and else the worst aspect's channel."""
        gallery, bank = self.gallery_, self.bank_
        is_spectral, channels = scores[:, -1] > _MIN_BAND_SCORE, band.channel.copy()
        owners, aspects = self._by_aspect(bank.layout().channel[None])[0], scores.argmax(axis=1)
        for case in np.flatnonzero(~is_spectral & (aspects < found.shape[1] - 1)):
            run = slice(*gallery.edges[aspects[case] :][:2])
            gaps = items[case, run] - gallery.rows[found[case, aspects[case]], run]
            totals = np.bincount(owners[run] + 1, gaps**2 * gallery.precision[run])
            channels[case] = totals.argmax() - 1
        names = [*(bank.channels_ or range(len(self.spectra_.variances))), "several"]
        low, high = np.clip((band.ends - 0.5) / self.segment_, 0, 0.5) * (bank.rate_ or 1)
        low, high, decibels = np.where(is_spectral, [low, high, band.decibels], np.nan)
        return {
            "channel": np.array(names, object)[channels],
            "low": low,
            "high": high,
            "decibels": decibels,
        }

    def _table(self, cases: Any, history: Floats) -> "DataFrame":
        from pandas import DataFrame

        columns = self._assess(self._checked(cases), with_reasons=True)
        recent = sliding_window_view(np.r_[history[1:], columns["departure"]], _TREND)
        table = DataFrame({"case": np.arange(len(cases)) if cases.names is None else cases.names})
        if cases.origin is not None:
            table["start"], table["end"] = cases.origin.starts, cases.origin.starts + cases.lengths
        table["departure"], table["trend"] = columns.pop("departure"), np.median(recent, axis=1)
        table["alarm"], table["nearest"] = (
            table["departure"] > -self.offset_,
            columns.pop("nearest"),
        )
        return table.join(DataFrame(columns).where(table["alarm"], axis=0)) if columns else table
