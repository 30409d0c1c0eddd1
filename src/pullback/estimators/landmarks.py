"""A bounded sample of the training items, from which any item can be measured."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.data.cases import take
from pullback.estimators.distances import resolve_metric
from pullback.metrics.distance import Distance, distance_matrix

#: An axis of the landmarks is rounding if it has less than this share of the largest eigenvalue.
SMALLEST_EIGENVALUE = 1e-10


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Some items, where they stand in the training set, and the distance that measures them."""

    distance: Distance
    items: Any
    indices: Ints

    @classmethod
    def drawn(cls, distance: Distance, items: Any, most: int) -> Self:
        indices = np.sort(np.random.default_rng(0).permutation(len(items))[:most])
        return cls(distance, take(items, indices), indices)

    def among_themselves(self, n_jobs: int | None) -> Floats:
        """Their distances to each other, made symmetric."""
        matrix = distance_matrix(self.distance, self.items, None, n_jobs)
        return _finite((matrix + matrix.T) / 2)

    def to(self, X: Any, n_jobs: int | None) -> Floats:
        """The (len(X), landmarks) distances, made symmetric."""
        matrix = distance_matrix(self.distance, X, self.items, n_jobs)
        if not self.distance.symmetric:
            matrix = (matrix + distance_matrix(self.distance, self.items, X, n_jobs).T) / 2
        return _finite(matrix)

    def to_training(self, items: Any, own: Floats, n_jobs: int | None) -> Floats:
        """`to(items)` for the training items, given the result of `among_themselves`."""
        matrix = np.empty((len(items), len(own)))
        matrix[self.indices] = own
        others = np.setdiff1d(np.arange(len(items)), self.indices)
        if len(others):
            matrix[others] = self.to(take(items, others), n_jobs)
        return matrix


def training_set(metric: Any, X: Any, y: Any) -> tuple[Distance, Any]:
    """The distance that `metric` stands for, and `X` as its items.

    A metric that is an unfitted estimator is learned from `X` and `y`, in a copy. That is also what
    cross-validation needs, since cloning drops whatever was fitted.
    """
    X = list(X) if isinstance(X, Iterator) else X
    if isinstance(metric, BaseEstimator):
        try:
            check_is_fitted(metric)
        except NotFittedError:
            metric = clone(metric).fit(X, y)
    distance, items, _ = resolve_metric(metric, X)
    if len(items) == 0:
        raise InputError("there is nothing to fit; give at least one model or shape")
    return distance, items


def _finite(distances: Floats) -> Floats:
    if not np.isfinite(distances).all():
        raise InputError("some items are not a finite distance apart; use another metric")
    return distances
