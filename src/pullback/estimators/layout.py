"""Points in a plane whose distances follow those between the items."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from pullback.core.arrays import Floats
from pullback.core.blas import one_blas_thread
from pullback.core.counts import check_count
from pullback.estimators.distances import ItemsLike
from pullback.estimators.landmarks import MIN_EIGENVALUE, Landmarks, training_set
from pullback.metrics.distance import MetricLike

_MAX_LANDMARKS = 48


class DistanceEmbedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Classical multidimensional scaling under any distance, in that distance's units.

    Every item is placed by its distances to at most 48 landmarks, so time is linear and new items
    can be added. The axes are the principal ones of all items in the space that the landmarks span.

    Args:
        metric: As in `Clustering`.
        n_components: The number of axes.
        n_jobs: Workers, as in joblib.

    Attributes:
        embedding_: The (items, n_components) places of the training items.
        explained_: Each axis's share of the squared distances. What the landmarks do not span, and
            what no flat picture can show, count against it. A low sum means a misleading picture.

    Examples:
        >>> models = pb.ARModels([[0.0], [0.1], [0.5]])
        >>> pb.DistanceEmbedding("frobenius", 1).fit_transform(models).ravel()
        array([-0.2, -0.1,  0.3])
    """

    def __init__(
        self, metric: MetricLike = None, n_components: int = 2, n_jobs: int | None = None
    ) -> None:
        self.metric = metric
        self.n_components = n_components
        self.n_jobs = n_jobs

    @one_blas_thread
    def fit(self, X: ItemsLike, y: ArrayLike | None = None) -> Self:
        """Find the axes.

        Args:
            X: Models, shapes or recordings.
            y: (items,) labels, for an unfitted `metric` to learn from.

        Returns:
            The fitted embedding.
        """
        check_count(self.n_components, "n_components")
        distance, items = training_set(self.metric, X, y, self.n_jobs)
        size = max(_MAX_LANDMARKS, 4 * self.n_components)
        self.landmarks_ = Landmarks.drawn(distance, items, size)
        own = self.landmarks_.among_themselves(self.n_jobs)
        span, share = _euclidean_span(own, self.n_components)
        sq_distances = self.landmarks_.to_training(items, own, self.n_jobs) ** 2
        self.mean_squares_ = sq_distances.mean(axis=0)
        points = (self.mean_squares_ - sq_distances) @ span / 2
        variances, axes = np.linalg.eigh(points.T @ points)
        kept = np.arange(len(variances))[::-1][: self.n_components]
        places = points @ axes[:, kept]
        signs = np.sign(places[np.abs(places).argmax(axis=0), np.arange(len(kept))])
        # Items that span fewer dimensions than were asked for get 0 in the rest.
        spare = (0, self.n_components - len(kept))
        self.projection_ = np.pad(span @ axes[:, kept] * signs, ((0, 0), spare))
        # What the span leaves of an item's distances, beyond what it leaves of a landmark's.
        own_rows = self.landmarks_.indices
        left = (sq_distances - cdist(points, points[own_rows], "sqeuclidean")).mean(axis=1)
        unseen = max((left - left[own_rows].mean()).sum(), 0.0)
        self.explained_ = np.pad(
            share * variances[kept] / (variances.sum() + share * unseen), spare
        )
        self.embedding_ = np.pad(places * signs, ((0, 0), spare))
        return self

    def fit_transform(self, X: ItemsLike, y: ArrayLike | None = None) -> Floats:
        """`fit`, and give `embedding_`.

        Args:
            X: Models, shapes or recordings.
            y: (items,) labels, for an unfitted `metric` to learn from.

        Returns:
            (items, n_components) places.
        """
        return self.fit(X, y).embedding_

    @one_blas_thread
    def transform(self, X: ItemsLike) -> Floats:
        """Place further items in the same picture.

        Args:
            X: Items of the kind that was fitted.

        Returns:
            (len(X), n_components) places.
        """
        check_is_fitted(self)
        return (self.mean_squares_ - self.landmarks_.to(X, self.n_jobs) ** 2) @ self.projection_ / 2

    @property
    def _n_features_out(self) -> int:
        return self.projection_.shape[1]


def _euclidean_span(distances: Floats, min_axes: int) -> tuple[Floats, float]:
    """The matrix from squared distances to coordinates, and the share that those account for."""
    centred = distances**2 - (distances**2).mean(axis=0)
    values, axes = np.linalg.eigh((centred.mean(axis=1, keepdims=True) - centred) / 2)
    # An axis that is weaker than the most negative one shows curvature, and would magnify it.
    trusted = values > -values[0]
    trusted[-min_axes:] = True
    kept = trusted & (values > MIN_EIGENVALUE * values[-1])
    share = values[kept].sum() / (np.abs(values).sum() or 1.0)
    return axes[:, kept] / np.sqrt(values[kept]), share
