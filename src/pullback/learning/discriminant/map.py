"""A one-to-one map of a flat chart, learned from labels."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import check_is_fitted, validate_data

from pullback.core.arrays import Floats, Ints
from pullback.core.blas import one_blas_thread
from pullback.core.parallel import by_columns, run_tasks, spans
from pullback.core.sampling import evenly_by_class
from pullback.learning.discriminant.scores import Scores, normal_equations
from pullback.learning.discriminant.weights import (
    class_indicators,
    coordinate_weights,
    group_weights,
)
from pullback.metrics.euclidean import squared_distances, squared_norms
from pullback.metrics.rounded_rows import rough_squares, rounded

T = TypeVar("T")

#: Up to this many training cases, each is an anchor and the map is one-to-one.
MOST_EXACT_CASES = 4096
_CHUNK = 512
_STREAMED_ANCHORS = 2048
_KEPT_DIRECTIONS = 64
_CASES_FOR_GROUP_WEIGHTS = 320
# Below this many numbers, double precision costs nothing.
_SMALL_TABLE = 1 << 17
#: Two unrelated cases are this far apart in the weighted chart; two classes' scores are √2 apart.
BASE_SHARE = 0.5


class DiscriminantMap(TransformerMixin, BaseEstimator):
    """F(x) = (class scores of x, a share of the weighted x), for rows x of a table.

    Coordinates are weighted by how well each separates the classes, and `groups` of them (one
    integer a column) by the evidence that they add. The scores are a kernel ridge regression of the
    class indicators in that weighted space. Distances between images under F are small within a
    class, and still tell any two different rows apart.

    With over 4,096 training cases, every case shapes the scores, but through 2,048 anchors, and the
    weighted x is kept only along its 64 leading directions.
    """

    def __init__(self, groups: Any = None, n_jobs: int | None = None) -> None:
        self.groups = groups
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=[np.float64, np.float32])
        return self.fit_rows(X.__getitem__, np.unique(y, return_inverse=True)[1])

    @one_blas_thread
    def fit_rows(self, rows: Callable[[Ints], Floats], codes: Ints) -> Self:
        """Fit on a table of any size: `rows(indices)` gives those rows, which may be changed."""
        everyone = np.arange(len(codes))
        exact = len(codes) <= MOST_EXACT_CASES
        chosen = everyone if exact else evenly_by_class(everyone, codes, _STREAMED_ANCHORS)
        anchors = rows(chosen)
        precision = np.float64 if anchors.size < _SMALL_TABLE else np.float32
        anchors = anchors.astype(precision, copy=False)
        noise = self._fit_weights(anchors, codes[chosen])
        squares = rough_squares(self._rounded_anchors, None, self.n_jobs)
        self.directions_ = None if exact else _leading_directions(anchors, squares)
        indicators = class_indicators(codes, anchors.dtype)
        if exact:
            self.scores_ = Scores.exact(squares, indicators, noise, self.n_jobs)
            # What a ridge regression leaves of its targets is the noise times the duals.
            self.images_ = indicators - noise * self.scores_.duals
            return self

        def each_chunk(work: Callable[[Ints], T], name: str) -> Iterator[T]:
            chunks = [(everyone[each],) for each in spans(len(codes), _CHUNK)]
            return run_tasks(work, chunks, self.n_jobs, name, local=True)

        def equations(cases: Ints) -> tuple[Floats, Floats]:
            to_anchors = self._squares(self._weighted(rows(cases)))
            return normal_equations(to_anchors, indicators[cases] - priors)

        priors = (np.bincount(codes) / len(codes)).astype(anchors.dtype)
        batches = each_chunk(equations, "Learning the metric")
        self.scores_ = Scores.streamed(squares, batches, priors, noise)
        images = each_chunk(lambda cases: self._image(rows(cases)), "Placing the cases")
        self.images_ = np.concatenate(list(images))
        return self

    @one_blas_thread
    def transform(self, X: Any) -> Floats:
        """F(x) for each row."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        return self._image(X).astype(X.dtype, copy=False)

    def training_squares(self, X: Floats, cases: Ints) -> Floats:
        """‖F(x) - F(x_j)‖² from each row to training `cases`, in one product of the long rows."""
        if self.directions_ is not None:
            return squared_distances(self._image(X), self.images_[cases], self.n_jobs)
        squares = self._squares(self._weighted(X))
        between_scores = squared_distances(self.scores_(squares), self.images_[cases])
        return between_scores + BASE_SHARE**2 * squares.take(cases, axis=1)

    def training_images(self, cases: Ints) -> Floats:
        """F of the given training cases."""
        if self.directions_ is not None:
            return self.images_[cases]
        return np.hstack([self.images_[cases], BASE_SHARE * self.anchors_[cases]])

    def __getstate__(self) -> dict[str, Any]:
        # The processor that unpickles it may not take rounded rows.
        state = super().__getstate__()
        return {name: value for name, value in state.items() if name != "_rounded_anchors"}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _fit_weights(self, anchors: Floats, codes: Ints) -> float:
        """Weigh `anchors` in place, to a mean squared distance of 1. Returns the scores' noise."""
        self.n_features_in_ = anchors.shape[1]
        groups = np.zeros(anchors.shape[1]) if self.groups is None else self.groups
        groups = np.unique(groups, return_inverse=True)[1]

        def centre_and_measure(columns: slice) -> tuple[Floats, Floats, Floats]:
            part = anchors[:, columns]
            centre = part.mean(axis=0)
            part -= centre
            totals = np.einsum("ij,ij->j", part, part)
            return centre, totals, coordinate_weights(part, totals, codes)

        measured = by_columns(centre_and_measure, anchors, self.n_jobs)
        self.centre_, totals, weights = map(np.concatenate, zip(*measured, strict=True))
        by_content = np.argsort(squared_norms(anchors), kind="stable")
        few = evenly_by_class(by_content, codes, _CASES_FOR_GROUP_WEIGHTS)
        sample = anchors[few]
        sample *= weights
        self.group_weights_, noise = group_weights(sample, codes[few], groups, self.n_jobs)
        weights *= np.sqrt(self.group_weights_)[groups]
        typical = 2 * totals @ weights**2 / len(anchors)
        self.weights_ = weights / np.sqrt(typical) if typical > 0 else weights
        anchors *= self.weights_
        self.anchors_ = anchors
        self.__dict__.pop("_rounded_anchors", None)
        return noise

    def _weighted(self, X: Floats) -> Floats:
        weighted = np.subtract(X, self.centre_, dtype=self.centre_.dtype)
        weighted *= self.weights_
        return weighted

    def _squares(self, weighted: Floats) -> Floats:
        return rough_squares(rounded(weighted), self._rounded_anchors, self.n_jobs)

    @cached_property
    def _rounded_anchors(self) -> Any:
        return rounded(self.anchors_, self.n_jobs)

    def _image(self, X: Floats) -> Floats:
        weighted = self._weighted(X)
        base = weighted if self.directions_ is None else weighted @ self.directions_
        return np.hstack([self.scores_(self._squares(weighted)), BASE_SHARE * base])


def _leading_directions(anchors: Floats, squares: Floats) -> Floats:
    """Orthonormal columns along which the centred `anchors` vary most."""
    norms = squared_norms(anchors)
    axes = randomized_svd(norms[:, None] + norms - squares, _KEPT_DIRECTIONS, random_state=0)[0]
    return np.linalg.qr(anchors.T @ axes)[0]
