"""The classical baselines of `evaluate`: the nearest neighbour under a fixed distance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Floats
from pullback.core.parallel import run_tasks, spans
from pullback.data.recordings import Recordings
from pullback.data.shapes.collection import ShapeSet
from pullback.data.shapes.inputs import as_shape_set, as_shapes
from pullback.dynamics.distances.named import model_distance
from pullback.dynamics.fitting.ar import fit_ar
from pullback.dynamics.models.ar import ARModels
from pullback.estimators.classifier import NeighborClassifier
from pullback.estimators.motion_classifier import MirroredNeighbors
from pullback.io.inputs import as_recordings
from pullback.metrics.distance import Distance, MatrixDistance, distance_matrix, distance_pairs
from pullback.motion.figure import Figure, pieces
from pullback.shapes.distances.named import shape_distance

_MAX_ORDER = 10
_OUTLINE_POINTS = 256


class _Baseline(NeighborClassifier):
    # Only its labels are asked for, so it is not worth calibrating.
    _max_held_out = 1

    def __init__(self, metric: str, n_jobs: int | None = None) -> None:
        self.metric = metric
        self.n_jobs = n_jobs


@dataclass(frozen=True)
class _ByChannel(MatrixDistance):
    """Squared distances summed over channels, for (cases, channels, noise and coefficients)."""

    name: str

    tile = 2048

    def paired(self, a: Floats, b: Floats) -> Floats:
        return self._summed(distance_pairs, a, b)

    def cross(self, a: Floats, b: Floats) -> Floats:
        return self._summed(distance_matrix, a, b)

    def _summed(self, measure: Any, *batches: Floats) -> Floats:
        def models(channel: int) -> list[ARModels]:
            return [ARModels(each[:, channel, 1:], each[:, channel, 0]) for each in batches]

        distance, channels = model_distance(self.name), range(batches[0].shape[1])
        return np.sqrt(sum(measure(distance, *models(each), 1) ** 2 for each in channels))


class NearestModels(_Baseline):
    """One AR model a channel, of order 10, or less where a case has under 30 samples in a row."""

    takes = "recordings"
    _shares_chunks = True

    def _cases(self, X: Any, reset: bool, y: Any = None) -> Recordings:
        recordings = as_recordings(X)
        if reset:
            tasks = ((recordings[run],) for run in spans(len(recordings), self._chunk))
            runs = run_tasks(_shortest_run, tasks, self.n_jobs)
            self.order_ = int(np.clip(min(runs) // 3, 1, _MAX_ORDER))
            return recordings
        return recordings.with_channels(None, self.gallery_.shape[1])

    def _embed(self, cases: Recordings) -> Floats:
        channels = [channel for case in cases for channel in case]
        models = fit_ar(channels, self.order_, self.n_jobs)
        table = np.column_stack([models.noise, models.coefficients])
        return table.reshape(len(cases), cases.n_channels, -1)

    def _metric(self) -> Distance:
        return _ByChannel(self.metric)


class NearestShape(_Baseline):
    """The nearest shape under a named distance, centred and scaled."""

    takes = "shapes"

    def _cases(self, X: Any, reset: bool, y: Any = None) -> ShapeSet:
        return as_shape_set(X, sequences=False)

    def _embed(self, cases: ShapeSet) -> list[Any]:
        shapes = as_shapes(cases, self.n_jobs)
        return [each.without_specks().resample(_OUTLINE_POINTS) for each in shapes]

    def _metric(self) -> Distance:
        return shape_distance(f"{self.metric}:translation,scale", None)


class NearestMeanSilhouette(MirroredNeighbors):
    """The nearest mean silhouette (gait energy image), mirrored or not."""

    def __init__(self, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    def _embed(self, cases: ShapeSet) -> Floats:
        owners, _, runs = zip(*pieces(cases), strict=True)
        pictures = list(run_tasks(_mean_picture, [(run,) for run in runs], self.n_jobs))
        counts = np.bincount(owners)
        means = np.add.reduceat(pictures, counts.cumsum() - counts) / counts[:, None, None]
        mirrored = means[:, :, ::-1]
        return np.stack([means + mirrored, means - mirrored], axis=1).reshape(len(means), 2, -1) / 2


def _mean_picture(run: Any) -> Floats:
    return Figure.of(run).pictures.mean(axis=0)


def _shortest_run(recordings: Recordings) -> int:
    return min(map(_longest_run, recordings))


def _longest_run(case: NDArray[Any]) -> int:
    gaps = np.flatnonzero(np.isnan(case).any(axis=0))
    return int(np.diff([-1, *gaps, case.shape[1]]).max()) - 1
