"""Classify silhouettes and outlines by the training shapes that they match best."""

from collections.abc import Collection
from dataclasses import replace
from functools import cache, partial, reduce
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.core.parallel import spans
from pullback.core.sampling import evenly, evenly_by_class
from pullback.data.shapes.collection import ShapeSet
from pullback.data.shapes.inputs import as_shape_set
from pullback.estimators.calibration import Evidence
from pullback.estimators.classifier import HeldOut, NeighborClassifier
from pullback.learning.groups import are_copies
from pullback.metrics.euclidean import squared_distances
from pullback.metrics.search import measure, nearest, shortlists, smallest
from pullback.shapes.distances.elastic import ElasticDistance
from pullback.shapes.distances.invariance import SIMILARITIES
from pullback.shapes.distances.profiles import HOLES, Profiles

_NEIGHBORS, _CANDIDATES = 24, 128
# The local regression's kernel width, in mean distances to the neighbours, and its ridge.
_WIDTH, _RIDGE = 1.25, 0.15
_COPY = 0.01
# Invariances are tried on this many training shapes, each against this many candidates.
_TRIALS, _TRIAL_CANDIDATES = 200, 32
# There, a candidate's vote falls as this power of its distance.
_VOTE_POWER = 12
# An invariance is given up only for a gain of this many standard errors.
_EVIDENCE = 1.5
_HEEDED_HOLES = 10.0


class ShapeClassifier(NeighborClassifier):
    """Classifies masks or outlines of any topology, under `ElasticDistance`.

    A descriptor shortlists training shapes, and those are matched. The classes are then scored by
    a kernel regression on the 24 nearest, which unlike a vote knows how those lie to each other.

    Args:
        invariance: What is ignored, as in `ElasticDistance`. "auto" ignores position, and also
            rotation, mirroring and scale unless they help to classify left-out training shapes.
        n_jobs: Workers, as in joblib.

    Attributes:
        classes_: The labels, sorted.
        distance_: The `ElasticDistance` in use, with its `invariance` and its weight of `holes`.

    Examples:
        >>> y, x = np.mgrid[-20:21, -20:21]
        >>> discs = [np.hypot(x, y) < size for size in (10, 14, 18)]
        >>> squares = [np.maximum(abs(x), abs(y)) < size for size in (10, 14, 18)]
        >>> classifier = pb.ShapeClassifier().fit(discs[:2] + squares[:2], list("oo##"))
        >>> classifier.predict([discs[2], squares[2]]).tolist()
        ['o', '#']
    """

    takes = "shapes"
    _temperature = 0.1
    _chunk = 2048
    _max_held_out = _TRIALS

    def __init__(self, invariance: Collection[str] = "auto", n_jobs: int | None = None) -> None:
        self.invariance = invariance
        self.n_jobs = n_jobs

    def as_distance(self) -> ElasticDistance:
        """The distance in use, for `pairwise_distances` and its kin."""
        check_is_fitted(self)
        return self._metric()

    def _cases(self, X: Any, reset: bool, y: Any = None) -> ShapeSet:
        cases = as_shape_set(X, sequences=False)
        if cases.has_sequences:
            raise InputError("these are sequences; use MotionClassifier, or pass their .frames()")
        return cases

    def _learn(self, cases: ShapeSet, groups: Ints | None, units: Ints) -> HeldOut:
        self.gallery_ = self._embed(cases)
        self.distance_ = self._best_distance()
        return self._store(self.gallery_, units, evenly(np.arange(len(units)), _TRIALS))

    def _embed(self, cases: ShapeSet) -> Profiles:
        return Profiles.of(cases, self.n_jobs)

    def _metric(self) -> ElasticDistance:
        return replace(self.distance_, n_jobs=self.n_jobs)

    def _store(self, items: Any, units: Ints, tested: Ints, doubt: Floats | None = None) -> HeldOut:
        self.gallery_ = items
        table = self._positions(items)
        parts = [
            self._held_out_scores(table, units, tested[each]) for each in spans(len(tested), 512)
        ]
        return tested, Evidence(*map(np.concatenate, zip(*parts, strict=True)))

    def _held_out_scores(self, table: Floats, units: Ints, tested: Ints) -> Evidence:
        guide = squared_distances(table[tested].astype(float), table.astype(float))
        guide[(units[tested, None] == units) | are_copies(guide)] = np.inf
        is_present = np.isfinite(self._nearest_by_class(guide, self.codes_).costs)
        if not (count := min(_CANDIDATES, np.isfinite(guide).sum(axis=1).min())):
            return Evidence(np.full(is_present.shape, np.inf), np.full(len(tested), np.inf))
        found = np.argpartition(guide, count - 1)[:, :count]
        distances = measure(
            self._metric(), self.gallery_, None, tested[:, None], found, self.n_jobs
        )
        costs, strangeness = self._scores(*smallest(distances, found, min(_NEIGHBORS, count)))
        return Evidence(np.where(is_present, costs, np.inf), strangeness)

    def _evidence(self, items: Profiles) -> Evidence:
        count = min(_NEIGHBORS, len(self.codes_))
        return self._scores(
            *nearest(self._metric(), items, self.gallery_, count, self.n_jobs, _CANDIDATES)
        )

    def _scores(self, distances: Floats, found: Ints) -> Evidence:
        """From the nearest training shapes. A cost is near -1 for a sure class."""
        pairs = found[:, :, None], found[:, None]
        between = measure(self._metric(), self.gallery_, None, *pairs, self.n_jobs)
        weights = _regression_weights(distances, between)
        # The ridge would let the others overrule a training shape about its own copy.
        weights += distances <= _COPY * distances[:, -1:]
        costs = np.zeros((len(found), len(self.classes_)))
        np.subtract.at(costs, (np.arange(len(found))[:, None], self.codes_[found]), weights)
        return Evidence(costs, distances[:, 0] ** 2)

    def _positions(self, items: Profiles) -> Floats:
        return self.distance_.descriptors(items)

    def _shifted(self, items: Profiles, offset: Floats) -> Profiles:
        # An elastic distance has no coordinates in which to take an offset out.
        return items

    def _joined(self, batches: list[Profiles]) -> Profiles:
        return Profiles.concatenate(batches)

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
        has_holes = self.gallery_.spectra[:, HOLES].any()
        return better(best, replace(best, holes=_HEEDED_HOLES)) if has_holes else best

    def _own_share(self, trials: Ints, distance: ElasticDistance) -> Floats:
        """The share of the other training shapes' vote that goes to each trial's own class."""
        known, rows = self.gallery_, trials[:, None]
        table = distance.descriptors(known)
        found = shortlists(table[trials], table, min(_TRIAL_CANDIDATES, len(known) - 1), trials)
        distances = measure(distance, known, None, rows, found, self.n_jobs)
        votes = softmax(-_VOTE_POWER * np.log(distances + 1e-9), axis=1)
        return np.vecdot(votes, self.codes_[found] == self.codes_[rows])


def _regression_weights(distances: Floats, between: Floats) -> Floats:
    """Each neighbour's weight in a Gaussian kernel ridge regression at the query."""
    widths = _WIDTH * distances.mean(axis=1, keepdims=True) + 1e-9
    values, axes = np.linalg.eigh(np.exp(-((between / widths[..., None]) ** 2)))
    along = np.vecdot(axes.mT, np.exp(-((distances / widths) ** 2))[:, None])
    # The distance is not Euclidean, so its kernel can have negative eigenvalues.
    return np.vecdot(axes, (along / (np.maximum(values, 0) + _RIDGE))[:, None])
