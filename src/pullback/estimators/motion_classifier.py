"""Classify sequences of silhouettes by action, identity or any other label."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from pullback.core.arrays import Floats
from pullback.core.blas import one_blas_thread
from pullback.core.display import PicturedEstimator
from pullback.core.parallel import run_tasks, spans
from pullback.learning.labels import encode_labels
from pullback.learning.whitening import (
    MirrorDistance,
    WithinClassMap,
    mirror_squares,
    paired_squares,
)
from pullback.metrics.euclidean import squared_distances
from pullback.metrics.search import check_neighbor_count, smallest
from pullback.motion.bank import DEFAULT_SIGNALS, MotionBank
from pullback.motion.figure import COLUMNS, ROWS, Figure, pieces
from pullback.vision.silhouettes.footage import as_tracks

_CASES_AT_ONCE = 512
# Squared distances to the classes that differ by this much make one class e times as probable.
_TEMPERATURE = 0.05


class MotionClassifier(PicturedEstimator, ClassifierMixin, BaseEstimator):
    """Signals of each sequence, linear models of them, a learned metric, and nearest neighbours.

    `X` is a list of sequences of any lengths and image sizes: (frames, height, width) masks, lists
    of masks or outlines, or paths of videos from a fixed camera; or what `read_shapes` returns.
    Position, apparent size and facing left or right do not matter. An empty frame is a gap.

    Args:
        signals: any of "width", "bands", "occupancy", "edges", "deformation", or `ShapeSignals`.
        learn: if False, the metric between the models is not learned, for comparison.
        n_jobs: workers, as in joblib.
    """

    def __init__(
        self, signals: Any = DEFAULT_SIGNALS, learn: bool = True, n_jobs: int | None = None
    ) -> None:
        self.signals = signals
        self.learn = learn
        self.n_jobs = n_jobs

    @one_blas_thread
    def fit(self, X: Any, y: Any) -> Self:
        cases = as_tracks(X)
        self.classes_, self.codes_ = encode_labels(y, len(cases))
        bank = self.bank_ = MotionBank(self.signals, self.n_jobs).fit(cases)
        if self.learn:
            table, drift = bank.transform_with_drift(cases)
            self.map_ = WithinClassMap.learned(
                table, drift, self.codes_, bank.family_, bank.shares_
            )
        else:
            table = bank.transform(cases)
            self.map_ = WithinClassMap.unlearned(table, bank.family_, bank.shares_)
        self.points_ = self.map_(table)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        nearest = self._class_squares(X).argmin(axis=1)
        return self.classes_[nearest]

    def predict_proba(self, X: Any) -> Floats:
        """Probabilities that fall with the squared distance to each class's nearest case."""
        return softmax(self._class_squares(X) / -_TEMPERATURE, axis=1)

    def kneighbors(self, X: Any, n_neighbors: int = 5, return_distance: bool = True) -> Any:
        """The nearest training cases, as in scikit-learn: (distances, indices), nearest first."""
        check_is_fitted(self)
        check_neighbor_count(n_neighbors, len(self.codes_))
        distances, indices = [], []
        for points in self._points(X):
            squares = mirror_squares(points, self.points_)
            _, nearest = smallest(squares, np.arange(len(self.codes_)), n_neighbors)
            exact = np.transpose([paired_squares(points, self.points_[k]) for k in nearest.T])
            exact, nearest = smallest(exact, nearest, n_neighbors)
            distances.append(np.sqrt(exact))
            indices.append(nearest)
        found = np.concatenate(distances), np.concatenate(indices)
        return found if return_distance else found[1]

    def transform(self, X: Any) -> Floats:
        """Each sequence as (2, coordinates) on the unit sphere; a mirror negates the second row."""
        return np.concatenate(list(self._points(X)))

    def as_distance(self) -> MirrorDistance:
        """The learned metric between sequences, for `pairwise_distances` and its kin."""
        return MirrorDistance(self)

    def _points(self, X: Any) -> Iterator[Floats]:
        check_is_fitted(self)
        cases = as_tracks(X)
        self.bank_.n_jobs = self.n_jobs
        for some in spans(len(cases), _CASES_AT_ONCE):
            yield self.map_(self.bank_.transform(cases[some]))

    def _class_squares(self, X: Any) -> Floats:
        squares = np.concatenate([mirror_squares(each, self.points_) for each in self._points(X)])
        order = np.argsort(self.codes_)
        starts = np.searchsorted(self.codes_[order], np.arange(len(self.classes_)))
        return np.minimum.reduceat(squares[:, order], starts, axis=1).astype(float)


class NearestMeanSilhouette(ClassifierMixin, BaseEstimator):
    """The classical baseline: the nearest mean silhouette (gait energy image), mirrored or not."""

    def __init__(self, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    @one_blas_thread
    def fit(self, X: Any, y: Any) -> Self:
        self.means_ = self._means(X).reshape(-1, ROWS * COLUMNS)
        self.classes_, self.codes_ = encode_labels(y, len(self.means_))
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        means = self._means(X)
        given, mirrored = (
            squared_distances(way.reshape(len(way), -1), self.means_)
            for way in (means, means[:, :, ::-1])
        )
        return self.classes_[self.codes_[np.minimum(given, mirrored).argmin(axis=1)]]

    def _means(self, X: Any) -> Floats:
        cases, _, runs = zip(*pieces(as_tracks(X)), strict=True)
        means = list(run_tasks(_mean_picture, [(run,) for run in runs], self.n_jobs))
        counts = np.bincount(cases)
        return np.add.reduceat(means, counts.cumsum() - counts) / counts[:, None, None]


def _mean_picture(run: Any) -> Floats:
    return Figure.of(run).pictures.mean(axis=0)
