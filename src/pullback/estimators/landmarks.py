"""A bounded sample of the training items, from which any item can be measured."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.data.cases import take
from pullback.dynamics.distances.fisher.distance import FisherDistance
from pullback.dynamics.distances.named import model_distance
from pullback.estimators.distances import quick_distance, resolve_metric
from pullback.io.inputs import as_recordings
from pullback.io.kinds.in_memory import are_recordings
from pullback.metrics.distance import Distance, Items, MetricLike, distance_matrix, distance_tiles

#: An axis of the landmarks is rounding if it has less than this share of the largest eigenvalue.
MIN_EIGENVALUE = 1e-10
_FAR_ITEMS, _NEAREST_TO_FAR = 12, 5


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Some items, where they stand in the training set, and the distance that measures them."""

    distance: Distance
    items: Items
    indices: Ints

    @classmethod
    def drawn(cls, distance: Distance, items: Items, size: int) -> Self:
        indices = _drawn(len(items), size)
        return cls(distance, take(items, indices), indices)

    def among_themselves(self, n_jobs: int | None) -> Floats:
        """Their distances to each other, made symmetric."""
        matrix = distance_matrix(self.distance, self.items, None, n_jobs)
        return _finite((matrix + matrix.T) / 2)

    def to(self, X: Items, n_jobs: int | None) -> Floats:
        """The (len(X), landmarks) distances, made symmetric."""
        matrix = distance_matrix(self.distance, X, self.items, n_jobs)
        if not self.distance.symmetric:
            matrix = (matrix + distance_matrix(self.distance, self.items, X, n_jobs).T) / 2
        return _finite(matrix)

    def to_training(self, items: Items, own: Floats, n_jobs: int | None) -> Floats:
        """`to(items)` for the training items, given the result of `among_themselves`."""
        matrix = np.empty((len(items), len(own)))
        matrix[self.indices] = own
        others = np.setdiff1d(np.arange(len(items)), self.indices)
        if len(others):
            matrix[others] = self.to(take(items, others), n_jobs)
        return matrix


def covering_sample(
    distance: Distance, items: Items, size: int, n_jobs: int | None
) -> tuple[Ints, Floats]:
    """The indices of about `size` items, and how many items each stands for.

    A random sample would miss a small, far group. So the item farthest from those chosen so far
    is added several times over, each time with its nearest.
    """
    drawn = _drawn(len(items), size)
    if len(drawn) == len(items):
        return drawn, np.ones(len(drawn))
    (batch,) = distance.prepare(items)
    gaps, far, outlying = np.full(len(batch), np.inf), 0, []
    for _ in range(_FAR_ITEMS):
        tiles = distance_tiles(distance, batch, batch[far : far + 1], n_jobs)
        column = _finite(np.concatenate([tile[:, 0] for *_, tile in tiles]))
        outlying.append(np.argsort(column, kind="stable")[:_NEAREST_TO_FAR])
        gaps = np.minimum(gaps, column)
        far = int(gaps.argmax())
    sample = np.union1d(drawn, outlying)
    is_outlying = np.isin(sample, outlying)
    others = (len(items) - is_outlying.sum()) / max(np.count_nonzero(~is_outlying), 1)
    return sample, np.where(is_outlying, 1.0, others)


def training_set(
    metric: MetricLike, X: Items, y: ArrayLike | None, n_jobs: int | None
) -> tuple[Distance, Any]:
    """The distance that `metric` stands for, and `X` as its items.

    A metric that is an unfitted estimator is learned from `X` and `y`, in a copy. That is also what
    cross-validation needs, since cloning drops whatever was fitted.
    """
    X = list(X) if isinstance(X, Iterator) else X
    if metric is None and are_recordings(X):
        X = as_recordings(X)
    if isinstance(metric, BaseEstimator):
        try:
            check_is_fitted(metric)
        except NotFittedError:
            metric = clone(metric).fit(X, y)
    distance, items, _ = resolve_metric(metric, X, None, n_jobs)
    if len(items) == 0:
        raise InputError("there is nothing to fit; give at least one model or shape")
    if metric is None and isinstance(distance, FisherDistance):
        distance = model_distance(quick_distance(items))
    return distance, items


def _drawn(count: int, size: int) -> Ints:
    return np.sort(np.random.default_rng(0).permutation(count)[:size])


def _finite(distances: Floats) -> Floats:
    if not np.isfinite(distances).all():
        raise InputError("some items are not a finite distance apart; use another metric")
    return distances
