"""Classify recordings by their nearest neighbours under a learned metric between their models."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from pullback.core.arrays import Floats, Ints
from pullback.core.blas import one_blas_thread
from pullback.core.display import PicturedEstimator
from pullback.core.parallel import run_tasks, spans
from pullback.core.sampling import evenly_by_class
from pullback.dynamics.bank.estimator_input import checked_recordings, recording_tags
from pullback.dynamics.bank.model_bank import ModelBank
from pullback.learning.discriminant.map import MOST_EXACT_CASES, DiscriminantMap
from pullback.learning.labels import encode_labels
from pullback.metrics.euclidean import EmbeddedDistance, squared_distances, squared_norms
from pullback.metrics.search import check_neighbor_count, smallest

T = TypeVar("T")

_CHUNK = 256
_SQUARES_AT_ONCE = 1 << 25
# The scores already hold what all cases teach, so a prediction need not cost more with more cases.
_MOST_VOTERS = 8192
# Squared distances to the classes that differ by this much make one class e times as probable.
_TEMPERATURE = 0.2


class DynamicsClassifier(PicturedEstimator, ClassifierMixin, TransformerMixin, BaseEstimator):
    """Linear models of each recording, a metric between them learned from labels, and neighbours.

    `X` is (cases, channels, times), (cases, times), or a list of (channels, times) arrays of any
    lengths. Trailing NaN is padding, and other NaN is a missing sample.

    A `ModelBank` gives the models' coordinates and a `DiscriminantMap` F is learned on them. The
    metric is ‖F(a) - F(b)‖, and a recording gets the class of the nearest training case.

    Args:
        learn: if False, no map is learned and the bank's fixed metric is used, for comparison.
        n_jobs: workers, as in joblib.
    """

    def __init__(self, learn: bool = True, n_jobs: int | None = None) -> None:
        self.learn = learn
        self.n_jobs = n_jobs

    @one_blas_thread
    def fit(self, X: Any, y: Any) -> Self:
        recordings = checked_recordings(self, X, reset=True)
        self.classes_, self.codes_ = encode_labels(y, len(recordings))
        self.bank_ = ModelBank(self.n_jobs)
        self.map_: DiscriminantMap | None = None
        if not self.learn:
            self.coordinates_ = self.bank_.fit_transform(recordings)
            self.voters_: Ints = np.argsort(self.codes_, kind="stable")
            return self
        if len(recordings) <= MOST_EXACT_CASES:
            table = self.bank_.fit_transform(recordings)
            self.map_ = self._new_map().fit_rows(lambda _: table, self.codes_)
        else:
            bank = self.bank_.fit(recordings)
            self.map_ = self._new_map().fit_rows(
                lambda cases: bank.transform(recordings[cases]), self.codes_
            )
        self.voters_ = _voters(self.map_.images_[:, : len(self.classes_)], self.codes_)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        nearest = self._class_squares(X).argmin(axis=1)
        return self.classes_[nearest]

    def predict_proba(self, X: Any) -> Floats:
        """Probabilities that fall with the squared distance to each class's nearest case."""
        return softmax(self._class_squares(X) / -_TEMPERATURE, axis=1)

    def transform(self, X: Any) -> Floats:
        """Points whose Euclidean distances are the learned metric, as float32."""
        return np.concatenate(self._each_chunk(X, self._images), dtype=np.float32)

    def kneighbors(self, X: Any, n_neighbors: int = 5, return_distance: bool = True) -> Any:
        """The nearest training cases, as in scikit-learn: (distances, indices), nearest first."""
        check_is_fitted(self)
        check_neighbor_count(n_neighbors, len(self.codes_))
        chunks = self._each_chunk(X, partial(self._nearest, n_neighbors), len(self.codes_))
        found = tuple(map(np.concatenate, zip(*chunks, strict=True)))
        return found if return_distance else found[1]

    def as_distance(self) -> EmbeddedDistance:
        """The learned metric between recordings, for `pairwise_distances` and its kin."""
        return EmbeddedDistance(self)

    def __sklearn_tags__(self) -> Tags:
        return recording_tags(super().__sklearn_tags__())

    def _new_map(self) -> DiscriminantMap:
        return DiscriminantMap(self.bank_.family_, self.n_jobs)

    def _each_chunk(self, X: Any, work: Callable[[Floats], T], compared: int = 1) -> list[T]:
        """`work` on the coordinates of `X`, in chunks fit to compare with so many cases."""
        check_is_fitted(self)
        recordings = self.bank_.checked(checked_recordings(self, X, reset=False))
        for part in (self.bank_, self.map_):
            if part is not None:
                part.n_jobs = self.n_jobs

        def on_chunk(cases: slice) -> T:
            return work(self.bank_.transform(recordings[cases]))

        chunks = [
            (s,) for s in spans(len(recordings), min(_CHUNK, _SQUARES_AT_ONCE // compared + 1))
        ]
        return list(run_tasks(on_chunk, chunks, self.n_jobs, "Comparing", local=True))

    def _nearest(self, count: int, coordinates: Floats) -> tuple[Floats, Ints]:
        everyone = np.arange(len(self.codes_))
        _, nearest = smallest(self._squares(coordinates, everyone), everyone, count)
        # The matrix product loses the digits of small distances, so these are measured again.
        images = self._images(coordinates)
        squares = [squared_norms(images - self._training_images(each)) for each in nearest.T]
        exact, nearest = smallest(np.transpose(squares), nearest, count)
        return np.sqrt(exact, dtype=np.float64), nearest

    def _images(self, coordinates: Floats) -> Floats:
        return coordinates if self.map_ is None else self.map_.transform(coordinates)

    def _training_images(self, cases: Ints) -> Floats:
        return self.coordinates_[cases] if self.map_ is None else self.map_.training_images(cases)

    def _squares(self, coordinates: Floats, cases: Ints) -> Floats:
        if self.map_ is None:
            return squared_distances(coordinates, self.coordinates_, self.n_jobs)[:, cases]
        return self.map_.training_squares(coordinates, cases)

    def _class_squares(self, X: Any) -> Floats:
        check_is_fitted(self)
        starts = np.searchsorted(self.codes_[self.voters_], np.arange(len(self.classes_)))

        def least(coordinates: Floats) -> Floats:
            return np.minimum.reduceat(self._squares(coordinates, self.voters_), starts, axis=1)

        return np.concatenate(self._each_chunk(X, least, len(self.voters_)), dtype=np.float64)


def _voters(scores: Floats, codes: Ints) -> Ints:
    """The training cases that may decide a prediction, grouped by class.

    A case that the map places among another class is likely mislabelled, and does not vote, unless
    its class has no better one.
    """
    margins = scores[np.arange(len(codes)), codes] - scores.max(axis=1)
    best = np.full(scores.shape[1], -np.inf)
    np.maximum.at(best, codes, margins)
    voters = evenly_by_class(
        np.flatnonzero(margins == best[codes]), codes, max(_MOST_VOTERS, len(best))
    )
    return voters[np.argsort(codes[voters], kind="stable")]
