"""Classify recordings by their nearest neighbours under a learned metric between their models."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import Tags

from pullback.core.arrays import Floats, Ints
from pullback.core.parallel import with_jobs
from pullback.core.sampling import evenly
from pullback.data.cases import CasesLike
from pullback.data.recordings import Recordings
from pullback.dynamics.bank.estimator_input import checked_recordings, recording_tags
from pullback.dynamics.bank.model_bank import ModelBank
from pullback.dynamics.bank.plan import take_columns
from pullback.estimators.calibration import Evidence
from pullback.estimators.classifier import HeldOut, NeighborClassifier
from pullback.learning.discriminant.map import DiscriminantMap, anchor_cases
from pullback.metrics.euclidean import EmbeddedDistance, squared_distances, squared_norms


class DynamicsClassifier(ClassNamePrefixFeaturesOutMixin, TransformerMixin, NeighborClassifier):
    """Linear models of each recording, a metric between them learned from labels, and neighbours.

    `X` is (cases, channels, times), (cases, times), a list of (channels, times) arrays, or what
    `read_recordings` returns. Trailing NaN is padding, and other NaN is a missing sample.

    A `ModelBank` gives the models' coordinates and a `DiscriminantMap` F is learned on them. The
    metric is ‖F(a) - F(b)‖, and a recording gets the class of the nearest training case.

    Args:
        learn: If False, no map is learned and the bank's fixed metric is used, for comparison.
        n_jobs: Workers, as in joblib.
        axes: Channels, by number or name, that form vectors which turn with the sensor, as in
            `[(0, 1, 2), (3, 4, 5)]`. How the sensor is turned then does not matter.

    Attributes:
        classes_: The labels, sorted.
        bank_: The fitted `ModelBank`.
        map_: The fitted `DiscriminantMap`, or None.
        window_: (length, step) if the training cases were `windows`, else None.

    Examples:
        >>> X, y = np.random.default_rng(0).normal(size=(40, 2, 100)), ["noise", "drift"] * 20
        >>> X[1::2] = X[1::2].cumsum(axis=2)
        >>> classifier = pb.DynamicsClassifier().fit(X[:36], y[:36])
        >>> classifier.predict(X[36:]).tolist()
        ['noise', 'drift', 'noise', 'drift']
        >>> bool(classifier.familiarity(1000 * X[36:]).max() < 0.01)
        True

    References:
        Cuzzolin, Learning pullback metrics for linear models, 2008.
    """

    takes = "recordings"
    _temperature = 0.2
    _chunk = 256
    _max_held_out = 256
    _shares_chunks = True

    def __init__(
        self,
        learn: bool = True,
        n_jobs: int | None = None,
        axes: Sequence[Sequence[int | str]] | None = None,
    ) -> None:
        self.learn = learn
        self.n_jobs = n_jobs
        self.axes = axes

    def transform(self, X: CasesLike) -> Floats:
        """Points whose Euclidean distances are the learned metric.

        Args:
            X: Recordings of the training channels.

        Returns:
            (cases, coordinates) float32.
        """
        return np.concatenate(self._each_chunk(X, self._points), dtype=np.float32)

    def as_distance(self) -> EmbeddedDistance:
        """The learned metric between recordings, for `pairwise_distances` and its kin."""
        return EmbeddedDistance(self)

    def __sklearn_tags__(self) -> Tags:
        return recording_tags(super().__sklearn_tags__())

    @property
    def _n_features_out(self) -> int:
        return len(self.bank_.family_) if self.map_ is None else self.map_._n_features_out

    def _cases(self, X: Any, reset: bool, y: Any = None) -> Recordings:
        recordings = checked_recordings(self, X, reset, y)
        return recordings if reset else self.bank_.checked(recordings)

    def _learn(self, cases: Recordings, groups: Ints | None, units: Ints) -> HeldOut:
        codes = self.codes_
        self.bank_ = ModelBank(self.n_jobs, self.axes)
        self.map_: DiscriminantMap | None = None
        self.gallery_ = None
        self.voters_: Ints = np.arange(len(codes))
        if not self.learn:
            tested = evenly(np.arange(len(codes)), self._max_held_out)
            return self._store(np.asarray(self.bank_.fit_transform(cases)), units, tested)
        chosen = anchor_cases(codes)
        some = cases if len(chosen) == len(cases) else cases[chosen]
        table = np.require(self.bank_.fit_transform(some, codes[chosen]), requirements=["C", "W"])
        self.map_ = DiscriminantMap(self.bank_.family_, self.n_jobs)
        anchors = self.map_._fit_weights(
            table, codes[chosen], None if groups is None else groups[chosen]
        )
        kept = self.bank_._prune(anchors)
        self.map_._keep(kept, self.bank_.family_)
        table = anchors = take_columns(anchors, kept)
        tested = evenly(np.argsort(squared_norms(anchors), kind="stable"), self._max_held_out)
        held_out = self.map_._fit_scores(
            anchors, cases, self._embed, codes, units, tested, taught_weights=True
        )
        return self._elect(tested, held_out)

    def _store(self, items: Any, units: Ints, tested: Ints, doubt: Floats | None = None) -> HeldOut:
        if self.map_ is None:
            return super()._store(items, units, tested)
        self.map_ = copy(self.map_)
        chosen = anchor_cases(self.codes_)
        tested = np.flatnonzero(np.isin(chosen, tested))
        fitted = items[chosen], items, np.asarray, self.codes_, units, tested, doubt
        return self._elect(tested, self.map_._fit_scores(*fitted))

    def _elect(self, tested: Ints, held_out: Floats) -> HeldOut:
        """Choose the voters, and have them judge the held-out anchors."""
        assert self.map_ is not None
        cases = self.map_.anchor_cases_
        voters = _voters(self.map_._anchor_scores(), self.codes_[cases])
        self.voters_ = cases[voters]
        return cases[tested], self._nearest_by_class(held_out[:, voters], self.codes_[self.voters_])

    def _gallery(self) -> tuple[Ints, Any]:
        if self.map_ is None:
            return super()._gallery()
        return self.map_.anchor_cases_, self.map_.anchors_

    def _items(self, cases: Recordings) -> Floats:
        return super()._items(cases) if self.map_ is None else self._embed(cases, self.offset_)

    def _embed(self, cases: Recordings, offset: Floats | None = None) -> Floats:
        table = with_jobs(self.bank_, self.n_jobs)._coordinates(cases)
        return table if self.map_ is None else self.map_._completed(table, offset)

    def _metric(self) -> EmbeddedDistance:
        return EmbeddedDistance(FunctionTransformer())

    def _points(self, items: Floats) -> Floats:
        return items if self.map_ is None else self.map_._image(items)

    def _training_points(self) -> Floats:
        return self.gallery_ if self.map_ is None else self.map_._training_images()

    def _sq_distances(self, items: Floats) -> Floats:
        return squared_distances(items, self._gallery()[1], self.n_jobs)

    def _evidence(self, items: Floats) -> Evidence:
        if self.map_ is None:
            return super()._evidence(items)
        cases, voters = self.map_.anchor_cases_, self.voters_
        sq_distances = self.map_._sq_distances(items)
        places = np.searchsorted(cases, voters).clip(max=len(cases) - 1)
        if (cases[places] == voters).all():
            return self._nearest_by_class(sq_distances[:, places], self.codes_[voters])
        # In a large model of format 2, cases that are no anchors vote by their short images.
        by_image = squared_distances(self.map_._image(items), self.map_.images_[voters])
        costs = self._nearest_by_class(by_image, self.codes_[voters]).costs
        return Evidence(costs, sq_distances.min(axis=1))


def _voters(scores: Floats, codes: Ints) -> Ints:
    """The anchors that may decide a prediction.

    A case that the map places among another class is likely mislabelled, and does not vote, unless
    its class has no better one.
    """
    margins = scores[np.arange(len(codes)), codes] - scores.max(axis=1)
    best = np.full(scores.shape[1], -np.inf)
    np.maximum.at(best, codes, margins)
    return np.flatnonzero(margins == best[codes])
