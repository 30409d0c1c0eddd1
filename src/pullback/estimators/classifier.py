"""The one neighbour classifier. Each kind of data has a preset, which supplies the metric."""

import dataclasses
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from pullback.core.arrays import Floats, Ints
from pullback.core.blas import one_blas_thread
from pullback.core.display import PicturedEstimator
from pullback.core.errors import InputError
from pullback.core.parallel import run_tasks, spans
from pullback.core.sampling import evenly
from pullback.data.cases import CasesLike, Origin, take
from pullback.estimators.adaptation import label_batch
from pullback.estimators.calibration import MIN_HELD_OUT, Calibration, Evidence
from pullback.learning.groups import are_copies, independent_units
from pullback.learning.labels import encode_column, encode_labels, merge_labels
from pullback.metrics.distance import Distance, distance_matrix
from pullback.metrics.search import check_neighbor_count, nearest

T = TypeVar("T")
#: Training cases, and what their neighbours say with each one's unit held out.
HeldOut = tuple[Ints, Evidence]

_MAX_ADAPTED = 2048
# With this many of its own cases, a group is judged familiar by those.
_MIN_REFERENCE = 40
# Beside a new group's own cases of every class, the others count as this noisy.
_DOUBT = 0.5
# Cases are far longer or shorter than the training ones past this factor.
_LENGTH_FACTOR = 3


class Assessment(NamedTuple):
    """All that a classifier says of some cases: the result of its `assess`.

    Attributes:
        labels: (cases,), as from `predict`.
        probabilities: (cases, classes), as from `predict_proba`.
        familiarity: (cases,), as from `familiarity`.

    Examples:
        >>> X, y = np.random.default_rng(0).normal(size=(20, 100)), ["noise", "drift"] * 10
        >>> X[1::2] = X[1::2].cumsum(axis=1)
        >>> labels, probabilities, familiarity = pb.DynamicsClassifier().fit(X, y).assess(X[:2])
        >>> labels.tolist(), probabilities.shape
        (['noise', 'drift'], (2, 2))
    """

    labels: NDArray[Any]
    probabilities: Floats
    familiarity: Floats


class NeighborClassifier(PicturedEstimator, ClassifierMixin, BaseEstimator, ABC):
    """A metric, the training cases under it, and what held-out ones say of its distances.

    A preset turns cases into *items* that its metric measures, and keeps those of the training
    cases as its *gallery*.
    """

    takes: ClassVar[str]
    #: Costs that differ by this much make one class e times as probable, until calibrated.
    _temperature: ClassVar[float] = 1.0
    #: Cases that are compared at once, and whether workers share those chunks or each one's work.
    _chunk: ClassVar[int] = 512
    _shares_chunks: ClassVar[bool] = False
    _max_held_out: ClassVar[int] = 512

    n_jobs: int | None
    classes_: NDArray[Any]
    codes_: Ints
    gallery_: Any

    @one_blas_thread
    def fit(self, X: CasesLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn the metric, and calibrate it on training cases that are held out in turn.

        Args:
            X: The training cases.
            y: (cases,) classes.
            groups: (cases,), each case's person, session, machine or view. What varies between
                groups is discounted, and whole groups are held out to calibrate.

        Returns:
            The fitted classifier.
        """
        cases = self._cases(X, reset=True, y=y)
        self.classes_, self.codes_ = encode_labels(y, len(cases))
        people = None if groups is None else encode_column(groups, len(cases), "group")[1]
        self.window_ = cases.origin and cases.origin.window
        self.transitions_ = self._transitions(cases.origin) if self.window_ else None
        self.lengths_: tuple[int, int] | None = int(cases.lengths.min()), int(cases.lengths.max())
        self.offset_: Floats | None = None
        self._calibrate(
            *self._learn(cases, people, independent_units(self.codes_, people, cases.origin))
        )
        return self

    def assess(self, X: CasesLike) -> Assessment:
        """`predict`, `predict_proba` and `familiarity`, for the time that one of them takes.

        Args:
            X: Cases of the training kind.

        Returns:
            The named tuple (labels, probabilities, familiarity).
        """
        parts = zip(*self._each_chunk(X, self._evidence), strict=True)
        evidence = Evidence(*(np.concatenate(each, dtype=np.float64) for each in parts))
        shares = self.calibration_.probabilities(evidence, np.bincount(self.codes_))
        familiarity = self.calibration_.familiarity(evidence.strangeness)
        return Assessment(self.classes_[shares.argmax(axis=1)], shares, familiarity)

    def predict(self, X: CasesLike) -> NDArray[Any]:
        """The most probable class of each case.

        Args:
            X: Cases of the training kind.

        Returns:
            (cases,) labels.
        """
        return self.assess(X).labels

    def predict_proba(self, X: CasesLike) -> Floats:
        """Calibrated probabilities, which fall to the class priors far from the training cases.

        Args:
            X: Cases of the training kind.

        Returns:
            (cases, classes), in the order of `classes_`.
        """
        return self.assess(X).probabilities

    def familiarity(self, X: CasesLike) -> Floats:
        """The share of held-out known cases that lie as far from their nearest case, or farther.

        Refusing what is under 0.05 loses about 5% of the cases that are like the training ones.

        Args:
            X: Cases of the training kind.

        Returns:
            (cases,) in (0, 1].
        """
        return self.assess(X).familiarity

    def kneighbors(
        self, X: CasesLike | None = None, n_neighbors: int = 5, return_distance: bool = True
    ) -> Any:
        """The nearest training cases, nearest first.

        Args:
            X: Cases of the training kind. If None, each training case among the others.
            n_neighbors: How many.
            return_distance: If False, only the indices are given.

        Returns:
            (distances, indices), each (cases, n_neighbors).
        """
        check_is_fitted(self)
        check_neighbor_count(n_neighbors, len(self.codes_) - (X is None))
        metric = self._metric()
        (known,) = metric.prepare(self._training_points())

        def search(items: Any) -> tuple[Floats, Ints]:
            (points,) = metric.prepare(self._points(items))
            return nearest(metric, points, known, n_neighbors, self.n_jobs)

        if X is None:
            found = nearest(metric, known, None, n_neighbors, self.n_jobs)
        else:
            distances, indices = zip(*self._each_chunk(X, search), strict=True)
            found = np.concatenate(distances), np.concatenate(indices)
        return found if return_distance else found[1]

    @one_blas_thread
    def leave_one_out(self) -> NDArray[Any]:
        """The class of each training case as the others give it, under the fitted metric.

        Returns:
            (training cases,) labels. A case's copies are left out with it. The metric has seen them
            all, so expect less on new cases.
        """
        check_is_fitted(self)
        check_neighbor_count(1, len(self.codes_) - 1)
        cases, items = self._gallery()
        if len(cases) < len(self.codes_):
            raise InputError(f"only {len(cases):,} training cases are kept whole; use evaluate")
        return self.classes_[copy(self)._store(items, cases, cases)[1].costs.argmin(axis=1)]

    @one_blas_thread
    def enroll(self, X: CasesLike, y: ArrayLike, replace: bool = False) -> Self:
        """Add cases, or whole new classes, without learning the metric again.

        Args:
            X: Cases of the training kind.
            y: (cases,) classes, known or new.
            replace: If True, only these cases are kept.

        Returns:
            A new classifier; this one is unchanged.
        """
        cases = self._checked(X)
        items, labels = self._all_items(cases), encode_labels(y, len(cases))
        units = independent_units(labels[1], None, cases.origin)
        new, (tested, evidence) = self._with(items, labels[0][labels[1]], units, replace)
        own = evidence.costs[np.arange(len(tested)), new.codes_[tested]]
        # Once most classes have only new cases, the old calibration is that of other classes.
        if 2 * len(np.setdiff1d(labels[0], [] if replace else self.classes_)) >= len(new.classes_):
            if np.isfinite(own).sum() >= MIN_HELD_OUT:
                new._calibrate(tested, evidence)
            else:
                new.calibration_ = self._one_shot_calibration(len(labels[0]) if replace else None)
        return new

    @one_blas_thread
    def adapt(self, X: CasesLike, y: ArrayLike | None = None) -> Self:
        """Make a classifier for the one person, session or machine that `X` comes from.

        The batch's offset from the training cases is taken out of all later input. Its labelled
        cases are enrolled, and so are the others if it shows every class. It may be small, and may
        hold only one or two classes.

        Args:
            X: Cases of one new group. At most 2,048 are used, the labelled ones first.
            y: (cases,) known classes, with None, NaN, "" or -1 for a case that has none.

        Returns:
            A new classifier; this one is unchanged.
        """
        cases = self._checked(X)
        known = merge_labels(y, len(cases), self.classes_)
        used = evenly(np.flatnonzero(known >= 0), _MAX_ADAPTED)
        used = np.union1d(used, evenly(np.flatnonzero(known < 0), _MAX_ADAPTED - len(used)))
        items, (kept, gallery) = self._all_items(cases[used]), self._gallery()

        def score(offset: Floats) -> Floats:
            return -self._evidence(self._shifted(items, offset)).costs.astype(float)

        positions = self._positions(items), known[used], self._positions(gallery)
        found, offset = label_batch(*positions, self.codes_[kept], score)
        given, new = np.flatnonzero(found >= 0), copy(self)
        if len(given):
            is_complete = len(np.unique(found[given])) == len(self.classes_)
            doubt = np.repeat([_DOUBT * is_complete, 0], [len(kept), len(given)])
            items, labels = self._shifted(items[given], offset), self.classes_[found[given]]
            new, (_, evidence) = self._with(items, labels, np.arange(len(given)), doubt=doubt)
            # A guessed label vouches for itself and its like, so no answer is surer than it is.
            unfaded = dataclasses.replace(self.calibration_, horizon=None)
            shares = unfaded.probabilities(self._evidence(items), np.bincount(self.codes_))
            errors = (1 - shares[np.arange(len(given)), found[given]]) * (known[used][given] < 0)
            changes: dict[str, Any] = {
                "label_doubt": max(unfaded.label_doubt, float(errors.mean()))
            }
            if is_complete and len(given) >= _MIN_REFERENCE:
                changes["reference"] = np.sort(evidence.strangeness).astype(float)
            new.calibration_ = dataclasses.replace(self.calibration_, **changes)
        new.offset_ = offset if self.offset_ is None else self.offset_ + offset
        return new

    # What a preset supplies.

    @abstractmethod
    def _cases(self, X: Any, reset: bool, y: Any = None) -> Any:
        """`X` as checked `Cases`. The targets `y` may tell how a table is laid out."""

    @abstractmethod
    def _embed(self, cases: Any) -> Any:
        """The items of some cases."""

    @abstractmethod
    def _metric(self) -> Distance:
        """The distance between the points of items."""

    def _learn(self, cases: Any, groups: Ints | None, units: Ints) -> HeldOut:
        """Fit the metric, and store the cases."""
        items = self._all_items(cases) if self._shares_chunks else self._embed(cases)
        return self._store(items, units, evenly(np.arange(len(units)), self._max_held_out))

    def _store(self, items: Any, units: Ints, tested: Ints, doubt: Floats | None = None) -> HeldOut:
        """Make `items` the gallery, and compare those at `tested` with the other units."""
        self.gallery_ = items
        return tested, self._held_out(self._sq_distances(take(items, tested)), units, tested)

    def _gallery(self) -> tuple[Ints, Any]:
        """The training cases whose items are kept, and those items."""
        return np.arange(len(self.codes_)), self.gallery_

    def _sq_distances(self, items: Any) -> Floats:
        return distance_matrix(self._metric(), items, self.gallery_, self.n_jobs) ** 2

    def _evidence(self, items: Any) -> Evidence:
        return self._nearest_by_class(self._sq_distances(items), self.codes_)

    def _points(self, items: Any) -> Any:
        return items

    def _training_points(self) -> Any:
        return self.gallery_

    def _positions(self, items: Any) -> Floats:
        """(items, coordinates) in which a group is offset from the others."""
        return items.reshape(len(items), -1)

    def _shifted(self, items: Any, offset: Floats) -> Any:
        return items - offset.reshape(items.shape[1:]).astype(items.dtype)

    def _joined(self, batches: list[Any]) -> Any:
        return np.concatenate(batches)

    # What all presets share.

    def _nearest_by_class(self, sq_distances: Floats, codes: Ints) -> Evidence:
        """Each class costs the squared distance to its nearest case; columns have `codes`."""
        order = np.argsort(codes, kind="stable")
        starts = np.searchsorted(codes[order], np.arange(len(self.classes_)))
        costs = np.minimum.reduceat(sq_distances.take(order, axis=1), starts, axis=1)
        return Evidence(costs, costs.min(axis=1))

    def _held_out(self, sq_distances: Floats, units: Ints, tested: Ints) -> Evidence:
        """The evidence from the rows of `tested` to all cases, less those of their own units."""
        is_own = units[tested, None] == units
        return self._nearest_by_class(
            np.where(is_own | are_copies(sq_distances), np.inf, sq_distances), self.codes_
        )

    def _calibrate(self, tested: Ints, evidence: Evidence) -> None:
        self.calibration_ = Calibration.fit(evidence, self.codes_[tested], self._temperature)

    def _one_shot_calibration(self, count: int | None) -> Calibration:
        """For a gallery of one case a class, which lies farther from new cases than a full one."""
        kept, gallery = self._gallery()
        codes = self.codes_[kept]
        firsts = np.unique(codes, return_index=True)[1][:count]
        rest: Ints = np.setdiff1d(np.flatnonzero(codes <= codes[firsts[-1]]), firsts)
        if len(rest) < MIN_HELD_OUT:
            return self.calibration_
        sparse, _ = self._with(take(gallery, firsts), codes[firsts], np.arange(len(firsts)), True)
        found = Calibration.fit(
            sparse._evidence(take(gallery, rest)), codes[rest], self._temperature
        )
        # The metric has drawn its own training cases together, so they can only err on that side.
        return max(found, self.calibration_, key=lambda each: np.median(each.reference))

    def _with(
        self,
        items: Any,
        labels: NDArray[Any],
        units: Ints,
        replace: bool = False,
        doubt: Floats | None = None,
    ) -> tuple[Self, HeldOut]:
        """A copy whose gallery has gained `items`, and what those say when they are held out."""
        kept, gallery = self._gallery()
        tested = evenly(np.arange(len(labels)), self._max_held_out)
        if not replace:
            if (labels.dtype.kind in "biuf") != (self.classes_.dtype.kind in "biuf"):
                raise InputError(
                    f"the classifier's labels are like {self.classes_.tolist()[0]!r}, and these "
                    f"like {labels.tolist()[0]!r}; give numbers to both, or text to both"
                )
            items, tested = self._joined([gallery, items]), tested + len(kept)
            labels = np.concatenate([self.classes_[self.codes_[kept]], labels])
            units = np.concatenate([np.arange(len(kept)), units + len(kept)])
        new = copy(self)
        new.classes_, new.codes_ = np.unique(labels, return_inverse=True)
        if self.transitions_ is not None:
            # A new class is taken to persist as the others do.
            stays = np.diag(np.full(len(new.classes_), self.transitions_.diagonal().mean()))
            _, here, there = np.intersect1d(new.classes_, self.classes_, return_indices=True)
            new.transitions_ = stays.astype(np.int64)
            new.transitions_[np.ix_(here, here)] = self.transitions_[np.ix_(there, there)]
        return new, new._store(items, units, tested, doubt)

    def _transitions(self, origin: Origin) -> Ints:
        """How often a window of each class (row) is followed by one of each, in one source."""
        order = np.lexsort((origin.starts, origin.sources))
        codes, sources = self.codes_[order], origin.sources[order]
        follows = sources[1:] == sources[:-1]
        counts = np.zeros((len(self.classes_),) * 2, np.int64)
        np.add.at(counts, (codes[:-1][follows], codes[1:][follows]), 1)
        return counts

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self)
        cases = self._cases(X, reset=False)
        warn_of_odd_lengths(cases, *(self.lengths_ or (0, np.inf)))
        return cases

    def _items(self, cases: Any) -> Any:
        items = self._embed(cases)
        return items if self.offset_ is None else self._shifted(items, self.offset_)

    def _all_items(self, cases: Any) -> Any:
        return self._joined(self._on_chunks(cases, lambda items: items))

    def _each_chunk(self, X: Any, work: Callable[[Any], T]) -> list[T]:
        return self._on_chunks(self._checked(X), work)

    def _on_chunks(self, cases: Any, work: Callable[[Any], T]) -> list[T]:
        """`work` on the items of `cases`, a chunk at a time, so that memory does not grow."""
        runs = spans(len(cases), self._chunk)
        n_jobs = self.n_jobs if self._shares_chunks else 1

        def on_chunk(chunk: Any) -> T:
            return work(self._items(chunk))

        tasks = ((cases[run],) for run in runs)
        return list(run_tasks(on_chunk, tasks, n_jobs, "Comparing", len(runs)))


def warn_of_odd_lengths(cases: Any, shortest: float, longest: float) -> None:
    """Warn of the first case that is far shorter or longer than those of training."""
    odd = (cases.lengths * _LENGTH_FACTOR < shortest) | (cases.lengths > _LENGTH_FACTOR * longest)
    if odd.any():
        case = int(odd.argmax())
        known = f"{shortest:,}" + f" to {longest:,}" * (longest > shortest)
        warnings.warn(
            f"{cases.describe(case)} has length {cases.lengths[case]:,} and the training cases "
            f"{known}, so they compare badly; cut both to one length with windows (--window)",
            stacklevel=6,
        )
