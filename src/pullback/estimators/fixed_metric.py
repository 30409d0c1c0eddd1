"""The classical baseline: the nearest neighbour under a fixed distance between AR models."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from pullback.core.arrays import Floats
from pullback.core.parallel import spans
from pullback.data.recordings import Recordings
from pullback.dynamics.distances.named import model_distance
from pullback.dynamics.fitting.ar import fit_ar
from pullback.dynamics.models.ar import ARModels
from pullback.io.inputs import as_recordings
from pullback.learning.labels import encode_labels
from pullback.metrics.distance import distance_matrix

_MOST_ORDER = 10
_BLOCK_ENTRIES = 1 << 23


class FixedMetricClassifier(ClassifierMixin, BaseEstimator):
    """One AR model a channel, squared distances summed over the channels, and the nearest case.

    The order is 10, or less where a case has under 30 samples in a row.
    """

    def __init__(self, metric: str = "log_spectral", n_jobs: int | None = None) -> None:
        self.metric = metric
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        recordings = as_recordings(X)
        self.classes_, self.codes_ = encode_labels(y, len(recordings))
        self.models_ = self._fit_models(recordings, _MOST_ORDER)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        recordings = as_recordings(X).with_channels(None, len(self.models_))
        models = self._fit_models(recordings, self.models_[0].order)
        blocks = spans(len(recordings), max(_BLOCK_ENTRIES // len(self.codes_), 1))
        nearest = [self._squares([each[rows] for each in models]).argmin(axis=1) for rows in blocks]
        return self.classes_[self.codes_[np.concatenate(nearest)]]

    def _fit_models(self, recordings: Recordings, most_order: int) -> list[ARModels]:
        order = min(most_order, max(min(map(_longest_run, recordings)) // 3, 1))
        return [
            fit_ar([case[channel] for case in recordings], order, self.n_jobs)
            for channel in range(recordings.n_channels)
        ]

    def _squares(self, models: list[ARModels]) -> Floats:
        distance = model_distance(self.metric)
        squares = np.zeros((len(models[0]), len(self.codes_)))
        for new, known in zip(models, self.models_, strict=True):
            squares += distance_matrix(distance, new, known, self.n_jobs) ** 2
        return squares


def _longest_run(case: NDArray[Any]) -> int:
    gaps = np.flatnonzero(np.isnan(case).any(axis=0))
    return int(np.diff([-1, *gaps, case.shape[1]]).max()) - 1
