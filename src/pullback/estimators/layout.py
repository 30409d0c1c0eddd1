"""Points in a plane whose distances follow those between the items."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from pullback.core.arrays import Floats
from pullback.core.counts import check_count
from pullback.estimators.landmarks import Landmarks, training_set

_MOST_LANDMARKS = 200
_SMALLEST_EIGENVALUE = 1e-10


class DistanceEmbedding(TransformerMixin, BaseEstimator):
    """Classical multidimensional scaling under any distance, in that distance's units.

    The axes come from at most 200 landmarks, and every item is placed by its distances to them,
    so time is linear and new items can be added. `metric` is as in `pairwise_distances`; an
    unfitted one is learned in `fit`.

    Attributes:
        embedding_: The (items, n_components) places of the training items.
        explained_: Each axis's share of the landmarks' squared distances. A low sum means a
            misleading picture.
    """

    def __init__(
        self, metric: Any = None, n_components: int = 2, n_jobs: int | None = None
    ) -> None:
        self.metric = metric
        self.n_components = n_components
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        check_count(self.n_components, "n_components")
        distance, items = training_set(self.metric, X, y)
        most = max(_MOST_LANDMARKS, 4 * self.n_components)
        self.landmarks_ = Landmarks.drawn(distance, items, most)
        own = self.landmarks_.among_themselves(self.n_jobs)
        self.mean_squares_ = (own**2).mean(axis=0)
        centred = own**2 - self.mean_squares_
        values, axes = np.linalg.eigh((centred.mean(axis=1, keepdims=True) - centred) / 2)
        kept = np.flatnonzero(values > _SMALLEST_EIGENVALUE * values[-1])[::-1][: self.n_components]
        axes = axes[:, kept]
        signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(kept))])
        # Items that span fewer dimensions than were asked for get 0 in the rest.
        spare = (0, self.n_components - len(kept))
        self.projection_ = np.pad(axes * signs / np.sqrt(values[kept]), ((0, 0), spare))
        self.explained_ = np.pad(values[kept] / np.abs(values).sum(), spare)
        self.embedding_ = self._placed(self.landmarks_.to_training(items, own, self.n_jobs))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        return self.fit(X, y).embedding_

    def transform(self, X: Any) -> Floats:
        """The (len(X), n_components) places of further items in the same picture."""
        check_is_fitted(self)
        return self._placed(self.landmarks_.to(X, self.n_jobs))

    def _placed(self, distances: Floats) -> Floats:
        return (self.mean_squares_ - distances**2) @ self.projection_ / 2
