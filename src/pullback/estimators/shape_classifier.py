"""Classify silhouettes and outlines by the training shapes that they match best."""

from collections.abc import Collection
from dataclasses import replace
from functools import cache, partial, reduce
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from pullback.core.arrays import Floats, Ints
from pullback.core.blas import one_blas_thread
from pullback.core.display import PicturedEstimator
from pullback.core.errors import InputError
from pullback.core.parallel import spans
from pullback.core.sampling import evenly_by_class
from pullback.data.shapes.inputs import as_shape_set, as_shapes
from pullback.data.shapes.shape import Shape
from pullback.estimators.neighbors import nearest_neighbors
from pullback.learning.labels import encode_labels
from pullback.metrics.search import check_neighbor_count, measure, nearest, shortlists
from pullback.shapes.distances.elastic import ElasticDistance
from pullback.shapes.distances.invariance import SIMILARITIES
from pullback.shapes.distances.profiles import HOLES, Profiles

_NEIGHBORS, _CANDIDATES = 24, 128
# The local regression's kernel width, in mean distances to the neighbours, and its ridge.
_WIDTH, _RIDGE = 1.25, 0.15
_COPY = 0.01
# Scores that differ by this much make one class e times as probable.
_TEMPERATURE = 0.1
_QUERIES_AT_ONCE = 2048
# Invariances are tried on this many training shapes, each against this many candidates.
_TRIALS, _TRIAL_CANDIDATES = 200, 32
# There, a candidate's vote falls as this power of its distance.
_VOTE_POWER = 12
# An invariance is given up only for a gain of this many standard errors.
_EVIDENCE = 1.5
_HEEDED_HOLES = 10.0
_BASELINE_POINTS = 256


class ShapeClassifier(PicturedEstimator, ClassifierMixin, BaseEstimator):
    """Classifies masks or outlines of any topology, under `ElasticDistance`.

    A descriptor shortlists training shapes, and those are matched. The classes are then scored by
    a kernel regression on the 24 nearest, which unlike a vote knows how those lie to each other.

    Args:
        invariance: what is ignored, as in `ElasticDistance`. "auto" ignores position, and also
            rotation, mirroring and scale unless they help to classify left-out training shapes.
        n_jobs: workers, as in joblib.

    Attributes:
        distance_: the `ElasticDistance` in use, with its `invariance` and its weight of `holes`.
    """

    def __init__(self, invariance: Collection[str] = "auto", n_jobs: int | None = None) -> None:
        self.invariance = invariance
        self.n_jobs = n_jobs

    @one_blas_thread
    def fit(self, X: Any, y: Any) -> Self:
        self.profiles_ = self._profiles(X)
        self.classes_, self.codes_ = encode_labels(y, len(self.profiles_))
        self.distance_ = self._best_distance()
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> Floats:
        """A probability for each class, in the order of `classes_`."""
        check_is_fitted(self)
        shapes = self._profiles(X)
        scores = [self._scores(shapes[span]) for span in spans(len(shapes), _QUERIES_AT_ONCE)]
        return softmax(np.concatenate(scores) / _TEMPERATURE, axis=1)

    def kneighbors(self, X: Any = None, n_neighbors: int = 5, return_distance: bool = True) -> Any:
        """The nearest training shapes, as in scikit-learn: (distances, indices), nearest first.

        With no `X`, those of each training shape among the others.
        """
        distance = self.as_distance()
        a, b = (self.profiles_, None) if X is None else (self._profiles(X), self.profiles_)
        check_neighbor_count(n_neighbors, len(self.codes_) - (X is None))
        found = nearest(distance, a, b, n_neighbors, self.n_jobs)
        return found if return_distance else found[1]

    def leave_one_out(self) -> NDArray[Any]:
        """The class predicted for each training shape from all the others, under `distance_`."""
        check_is_fitted(self)
        check_neighbor_count(1, len(self.codes_) - 1)
        return self.classes_[self._scores(None).argmax(axis=1)]

    def as_distance(self) -> ElasticDistance:
        """The distance in use, for `pairwise_distances` and its kin."""
        check_is_fitted(self)
        return replace(self.distance_, n_jobs=self.n_jobs)

    def _profiles(self, X: Any) -> Profiles:
        cases = as_shape_set(X, sequences=False)
        if cases.has_sequences:
            raise InputError("these are sequences; use MotionClassifier, or pass their .frames()")
        return Profiles.of(cases, self.n_jobs)

    def _scores(self, shapes: Profiles | None) -> Floats:
        """(shapes, classes), near 1 for a sure class. None leaves out each training shape."""
        distance, known = self.as_distance(), self.profiles_
        a, b = (known, None) if shapes is None else (shapes, known)
        count = min(_NEIGHBORS, len(known) - (shapes is None))
        distances, found = nearest(distance, a, b, count, self.n_jobs, _CANDIDATES)
        between = measure(distance, known, None, found[:, :, None], found[:, None], self.n_jobs)
        weights = _regression_weights(distances, between)
        # The ridge would let the others overrule a training shape about its own copy.
        weights += distances <= _COPY * distances[:, -1:]
        scores = np.zeros((len(a), len(self.classes_)))
        np.add.at(scores, (np.arange(len(a))[:, None], self.codes_[found]), weights)
        return scores

    def _best_distance(self) -> ElasticDistance:
        """Start by ignoring all that may be, and heed what clearly helps left-out shapes."""
        choices = [self.invariance]
        if isinstance(self.invariance, str) and self.invariance == "auto":
            choices = [
                ("translation", *others)
                for count in (3, 2, 1, 0)
                for others in combinations(SIMILARITIES[1:], count)
            ]
        best, *others = map(ElasticDistance, choices)
        has_fellow = np.flatnonzero(np.bincount(self.codes_)[self.codes_] > 1)
        if not len(has_fellow):
            return best
        share = cache(partial(self._own_share, evenly_by_class(has_fellow, self.codes_, _TRIALS)))

        def better(old: ElasticDistance, new: ElasticDistance) -> ElasticDistance:
            gains = share(new) - share(old)
            needed = _EVIDENCE * gains.std() / np.sqrt(len(gains)) + 1 / len(gains)
            return new if gains.mean() > needed else old

        best = reduce(better, others, best)
        has_holes = self.profiles_.spectra[:, HOLES].any()
        return better(best, replace(best, holes=_HEEDED_HOLES)) if has_holes else best

    def _own_share(self, trials: Ints, distance: ElasticDistance) -> Floats:
        """The share of the other training shapes' vote that goes to each trial's own class."""
        known, rows = self.profiles_, trials[:, None]
        table = distance.descriptors(known)
        found = shortlists(table[trials], table, min(_TRIAL_CANDIDATES, len(known) - 1), trials)
        distances = measure(distance, known, None, rows, found, self.n_jobs)
        votes = softmax(-_VOTE_POWER * np.log(distances + 1e-9), axis=1)
        return np.vecdot(votes, self.codes_[found] == self.codes_[rows])


class NearestShape(ClassifierMixin, BaseEstimator):
    """The classical baseline: the nearest shape under a named distance, centred and scaled."""

    def __init__(self, metric: str = "hausdorff", n_jobs: int | None = None) -> None:
        self.metric = metric
        self.n_jobs = n_jobs

    @one_blas_thread
    def fit(self, X: Any, y: Any) -> Self:
        self.shapes_ = self._simplified(X)
        self.classes_, self.codes_ = encode_labels(y, len(self.shapes_))
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        metric = f"{self.metric}:translation,scale"
        _, found = nearest_neighbors(self._simplified(X), self.shapes_, 1, metric, self.n_jobs)
        return self.classes_[self.codes_[found[:, 0]]]

    def _simplified(self, X: Any) -> list[Shape]:
        return [
            each.without_specks().resample(_BASELINE_POINTS) for each in as_shapes(X, self.n_jobs)
        ]


def _regression_weights(distances: Floats, between: Floats) -> Floats:
    """Each neighbour's weight in a Gaussian kernel ridge regression at the query."""
    widths = _WIDTH * distances.mean(axis=1, keepdims=True) + 1e-9
    values, axes = np.linalg.eigh(np.exp(-((between / widths[..., None]) ** 2)))
    along = np.vecdot(axes.mT, np.exp(-((distances / widths) ** 2))[:, None])
    # The distance is not Euclidean, so its kernel can have negative eigenvalues.
    return np.vecdot(axes, (along / (np.maximum(values, 0) + _RIDGE))[:, None])
