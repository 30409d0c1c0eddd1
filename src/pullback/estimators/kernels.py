"""A positive semi-definite kernel from any distance."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from pullback.core import limits
from pullback.core.arrays import Floats
from pullback.core.blas import one_blas_thread
from pullback.core.errors import InputError
from pullback.data.cases import take
from pullback.dynamics.distances.chart import ChartDistance
from pullback.dynamics.distances.log_spectral.distance import LogSpectralDistance
from pullback.dynamics.models.convert import as_processes
from pullback.estimators.distances import ItemsLike, base_of
from pullback.estimators.landmarks import MIN_EIGENVALUE, Landmarks, training_set
from pullback.io.kinds.in_memory import are_recordings, are_shapes_not_models
from pullback.metrics.distance import Distance, Items, MetricLike, distance_matrix
from pullback.metrics.euclidean import EmbeddedDistance

_MAX_LANDMARKS = 2000


class DistanceKernel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """exp(-d² / (width · median d²)), made positive semi-definite, for `SVC(kernel="precomputed")`.

    A Gaussian of a curved distance such as Fisher's has negative eigenvalues. With K = V Λ Vᵀ the
    training matrix less those, an item's features are k(item, training) V Λ^-½, and the kernel is
    their inner product: one function for training and new items alike. Above 2,000 training items,
    a sample of that many spans the features. Under a Euclidean distance ("chart", "log_spectral" of
    one channel, their pullbacks, a classifier's) the kernel is the Gaussian itself at any size.

    Args:
        metric: As in `pairwise_distances`; an unfitted one is learned in `fit`. The default is
            "log_spectral" for models, "elastic" for shapes and a `DynamicsMetric` for recordings.
        width: Multiplies the median squared distance; a larger one gives a smoother kernel.
        n_jobs: Workers, as in joblib.

    Attributes:
        gamma_: The factor of -d² in the exponent.

    Examples:
        >>> models = pb.ARModels([[0.1], [0.2], [0.8]])
        >>> pb.DistanceKernel("frobenius").fit_transform(models).round(2)[0]
        array([1.  , 0.97, 0.26])
    """

    landmarks_: Landmarks
    gamma_: float
    #: Under a Euclidean distance the training items are kept, and otherwise their features.
    items_: Any
    projection_: Floats | None
    features_: Floats | None

    def __init__(
        self, metric: MetricLike = None, width: float = 1.0, n_jobs: int | None = None
    ) -> None:
        self.metric = metric
        self.width = width
        self.n_jobs = n_jobs

    @one_blas_thread
    def fit(self, X: ItemsLike, y: ArrayLike | None = None) -> Self:
        """Keep what new items are compared with.

        Args:
            X: Models, shapes or recordings.
            y: (items,) labels, for an unfitted `metric` to learn from.

        Returns:
            The fitted kernel.
        """
        self._fit(X, y)
        return self

    @one_blas_thread
    def fit_transform(self, X: ItemsLike, y: ArrayLike | None = None) -> Floats:
        """`fit`, and give the kernel among the training items.

        Args:
            X: Models, shapes or recordings.
            y: (items,) labels, for an unfitted `metric` to learn from.

        Returns:
            The (items, items) kernel.
        """
        own = self._fit(X, y)
        count = self._n_features_out
        _check_size(count, count)
        if self.features_ is not None:
            return self.features_ @ self.features_.T
        if len(own) < count:
            own = distance_matrix(self.landmarks_.distance, self.items_, None, self.n_jobs)
        return self._gaussian(own)

    @one_blas_thread
    def transform(self, X: ItemsLike) -> Floats:
        """The kernel between new items and the training ones.

        Args:
            X: Items of the kind that was fitted.

        Returns:
            (len(X), training items).
        """
        check_is_fitted(self)
        if self.features_ is not None:
            features = self.features(X)
            _check_size(len(features), len(self.features_))
            return features @ self.features_.T
        return self._gaussian(
            distance_matrix(self.landmarks_.distance, X, self.items_, self.n_jobs)
        )

    def features(self, X: ItemsLike) -> Floats:
        """Rows whose inner products are the kernel, for linear learners.

        Args:
            X: Items of the kind that was fitted.

        Returns:
            (len(X), at most 2,000).
        """
        check_is_fitted(self)
        projection = self._late_projection if self.projection_ is None else self.projection_
        return self._gaussian(self.landmarks_.to(X, self.n_jobs)) @ projection

    @property
    def _n_features_out(self) -> int:
        return len(self.items_ if self.features_ is None else self.features_)

    def _fit(self, X: Items, y: ArrayLike | None) -> Floats:
        """Fit, and give the distances among the landmarks."""
        if not (isinstance(self.width, Real) and 0 < self.width < np.inf):
            raise InputError(f"width must be a number above 0, got {self.width!r}")
        X = list(X) if isinstance(X, Iterator) else X
        is_spectral = self.metric is None and not (are_recordings(X) or are_shapes_not_models(X))
        metric = "log_spectral" if is_spectral else self.metric
        distance, items = training_set(metric, X, y, self.n_jobs)
        self.landmarks_ = Landmarks.drawn(distance, items, _MAX_LANDMARKS)
        own = self.landmarks_.among_themselves(self.n_jobs)
        apart = own[np.triu(own > 0)]
        self.gamma_ = 1 / (self.width * (float(np.median(apart)) if len(apart) else 1.0) ** 2)
        self.items_ = self.projection_ = self.features_ = None
        self.__dict__.pop("_late_projection", None)
        if _is_euclidean(distance, items):
            self.items_ = take(items, np.arange(len(items)))
        else:
            self.projection_ = self._projection(own)
            distances = self.landmarks_.to_training(items, own, self.n_jobs)
            self.features_ = self._gaussian(distances) @ self.projection_
        return own

    @cached_property
    def _late_projection(self) -> Floats:
        """It takes cubic time, and under a Euclidean distance only `features` needs it."""
        return self._projection(self.landmarks_.among_themselves(self.n_jobs))

    def _projection(self, own: Floats) -> Floats:
        values, axes = np.linalg.eigh(self._gaussian(own))
        kept = values > MIN_EIGENVALUE * values[-1]
        return axes[:, kept] / np.sqrt(values[kept])

    def _gaussian(self, distances: Floats) -> Floats:
        exponents = np.square(distances)
        exponents *= -self.gamma_
        return np.exp(exponents, out=exponents)


def _check_size(rows: int, columns: int) -> None:
    limit = replace(limits.MATRIX_ENTRIES, unit="entries", remedy="use features(X) instead")
    limit.check(rows * columns, "The kernel matrix")


def _is_euclidean(distance: Distance, items: Any) -> bool:
    base = base_of(distance)
    if isinstance(base, LogSpectralDistance):
        return as_processes(take(items, np.arange(1))).n_channels == 1
    return isinstance(base, ChartDistance | EmbeddedDistance)
