"""A positive semi-definite kernel from any distance."""

from collections.abc import Iterator
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from pullback.core import limits
from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.estimators.kinds import are_shapes_not_models
from pullback.estimators.landmarks import Landmarks, training_set

_MOST_LANDMARKS = 2000
_SMALLEST_EIGENVALUE = 1e-10


class DistanceKernel(TransformerMixin, BaseEstimator):
    """exp(-d² / (width · median d²)), made positive semi-definite, for `SVC(kernel="precomputed")`.

    A Gaussian of a curved distance such as Fisher's has negative eigenvalues. With K = V Λ Vᵀ the
    training matrix less those, an item's features are k(item, training) V Λ^-½, and the kernel is
    their inner product: one function for training and new items alike. Under a Euclidean distance
    it is the Gaussian itself. Above 2,000 training items, a sample of that many spans the features.

    `metric` is as in `pairwise_distances`; an unfitted one is learned in `fit`. The default is
    "log_spectral" for models and "elastic" for shapes.
    """

    landmarks_: Landmarks
    gamma_: float
    projection_: Floats
    features_: Floats

    def __init__(self, metric: Any = None, width: float = 1.0, n_jobs: int | None = None) -> None:
        self.metric = metric
        self.width = width
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        if not (isinstance(self.width, Real) and 0 < self.width < np.inf):
            raise InputError(f"width must be a number above 0, got {self.width!r}")
        X = list(X) if isinstance(X, Iterator) else X
        is_spectral = self.metric is None and not are_shapes_not_models(X)
        distance, items = training_set("log_spectral" if is_spectral else self.metric, X, y)
        self.landmarks_ = Landmarks.drawn(distance, items, _MOST_LANDMARKS)
        own = self.landmarks_.among_themselves(self.n_jobs)
        typical = float(np.median(own[own > 0])) if own.any() else 1.0
        self.gamma_ = 1 / (self.width * typical**2)
        values, axes = np.linalg.eigh(self._gaussian(own))
        kept = values > _SMALLEST_EIGENVALUE * values[-1]
        self.projection_ = axes[:, kept] / np.sqrt(values[kept])
        distances = self.landmarks_.to_training(items, own, self.n_jobs)
        self.features_ = self._gaussian(distances) @ self.projection_
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """The kernel among the training items, with no distance measured twice."""
        return self.fit(X, y)._against_training(self.features_)

    def transform(self, X: Any) -> Floats:
        """The kernel between `X` and the training items, as (len(X), training items)."""
        return self._against_training(self.features(X))

    def features(self, X: Any) -> Floats:
        """A row for each item, whose inner products are the kernel. For linear learners."""
        check_is_fitted(self)
        return self._gaussian(self.landmarks_.to(X, self.n_jobs)) @ self.projection_

    def _gaussian(self, distances: Floats) -> Floats:
        return np.exp(-self.gamma_ * distances**2)

    def _against_training(self, features: Floats) -> Floats:
        limit = replace(limits.MATRIX_ENTRIES, unit="entries", remedy="use features(X) instead")
        limit.check(len(features) * len(self.features_), "The kernel matrix")
        return features @ self.features_.T
