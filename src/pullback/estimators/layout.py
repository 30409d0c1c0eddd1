"""Points in a plane whose distances follow those between the items."""

from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from pullback.core.arrays import Floats
from pullback.core.blas import one_blas_thread
from pullback.core.counts import check_count
from pullback.estimators.landmarks import SMALLEST_EIGENVALUE, Landmarks, training_set

_MOST_LANDMARKS = 48


class DistanceEmbedding(TransformerMixin, BaseEstimator):
    """Classical multidimensional scaling under any distance, in that distance's units.

    Every item is placed by its distances to at most 48 landmarks, so time is linear and new items
    can be added. The axes are the principal ones of all items in the space that the landmarks span.
    `metric` is as in `pairwise_distances`; an unfitted one is learned in `fit`.

    Attributes:
        embedding_: The (items, n_components) places of the training items.
        explained_: Each axis's share of the squared distances. What the landmarks do not span, and
            what no flat picture can show, count against it. A low sum means a misleading picture.
    """

    def __init__(
        self, metric: Any = None, n_components: int = 2, n_jobs: int | None = None
    ) -> None:
        self.metric = metric
        self.n_components = n_components
        self.n_jobs = n_jobs

    @one_blas_thread
    def fit(self, X: Any, y: Any = None) -> Self:
        check_count(self.n_components, "n_components")
        distance, items = training_set(self.metric, X, y)
        most = max(_MOST_LANDMARKS, 4 * self.n_components)
        self.landmarks_ = Landmarks.drawn(distance, items, most)
        own = self.landmarks_.among_themselves(self.n_jobs)
        span, share = _euclidean_span(own, self.n_components)
        squares = self.landmarks_.to_training(items, own, self.n_jobs) ** 2
        self.mean_squares_ = squares.mean(axis=0)
        points = (self.mean_squares_ - squares) @ span / 2
        variances, axes = np.linalg.eigh(points.T @ points)
        kept = np.arange(len(variances))[::-1][: self.n_components]
        places = points @ axes[:, kept]
        signs = np.sign(places[np.abs(places).argmax(axis=0), np.arange(len(kept))])
        # Items that span fewer dimensions than were asked for get 0 in the rest.
        spare = (0, self.n_components - len(kept))
        self.projection_ = np.pad(span @ axes[:, kept] * signs, ((0, 0), spare))
        # What the span leaves of an item's distances, beyond what it leaves of a landmark's.
        own_rows = self.landmarks_.indices
        left = (squares - cdist(points, points[own_rows], "sqeuclidean")).mean(axis=1)
        unseen = max((left - left[own_rows].mean()).sum(), 0.0)
        self.explained_ = np.pad(
            share * variances[kept] / (variances.sum() + share * unseen), spare
        )
        self.embedding_ = np.pad(places * signs, ((0, 0), spare))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        return self.fit(X, y).embedding_

    @one_blas_thread
    def transform(self, X: Any) -> Floats:
        """The (len(X), n_components) places of further items in the same picture."""
        check_is_fitted(self)
        return (self.mean_squares_ - self.landmarks_.to(X, self.n_jobs) ** 2) @ self.projection_ / 2


def _euclidean_span(distances: Floats, least: int) -> tuple[Floats, float]:
    """The matrix from squared distances to coordinates, and the share that those account for."""
    centred = distances**2 - (distances**2).mean(axis=0)
    values, axes = np.linalg.eigh((centred.mean(axis=1, keepdims=True) - centred) / 2)
    # An axis that is weaker than the most negative one shows curvature, and would magnify it.
    trusted = values > -values[0]
    trusted[-least:] = True
    kept = trusted & (values > SMALLEST_EIGENVALUE * values[-1])
    share = values[kept].sum() / (np.abs(values).sum() or 1.0)
    return axes[:, kept] / np.sqrt(values[kept]), share
