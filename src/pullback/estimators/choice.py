"""The one place that picks estimators for a kind of data.

Estimators are imported where they are made, so that each half of the library loads alone.
"""

import os
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from pullback.core.errors import InputError
from pullback.data.recordings import Recordings
from pullback.io.inputs import as_recordings
from pullback.io.kinds import crossings, is_shape_not_recording, is_shape_object

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

_CASES_ASKED = 9
#: A drawn outline may cross itself this often.
_CHANCE_CROSSINGS = 2


class RecordingsTask:
    """Learning from recordings."""

    def classifier(self, n_jobs: int | None) -> "BaseEstimator":
        from pullback.estimators.dynamics_classifier import DynamicsClassifier

        return DynamicsClassifier(n_jobs=n_jobs)

    def baselines(self, n_jobs: int | None) -> dict[str, "BaseEstimator"]:
        from pullback.estimators.fixed_metric import FixedMetricClassifier

        return {
            "unlearned": self.classifier(n_jobs).set_params(learn=False),
            "log_spectral": FixedMetricClassifier("log_spectral", n_jobs),
            "martin": FixedMetricClassifier("martin", n_jobs),
        }

    def fit_metric(self, cases: Any, n_jobs: int | None) -> "BaseEstimator":
        from pullback.dynamics.fitting.ar import fit_ar
        from pullback.learning.pullback_metric import PullbackMetric

        return PullbackMetric().fit(fit_ar(cases, n_jobs=n_jobs))


class ShapesTask:
    """Learning from single shapes."""

    def classifier(self, n_jobs: int | None) -> "BaseEstimator":
        from pullback.estimators.shape_classifier import ShapeClassifier

        return ShapeClassifier(n_jobs=n_jobs)

    def baselines(self, n_jobs: int | None) -> dict[str, "BaseEstimator"]:
        from pullback.estimators.shape_classifier import NearestShape

        return {name: NearestShape(name, n_jobs) for name in ("hausdorff", "symmetric_difference")}

    def fit_metric(self, cases: Any, n_jobs: int | None) -> "BaseEstimator":
        from pullback.shapes.metric.shape_metric import ShapeMetric

        return ShapeMetric(n_jobs=n_jobs).fit(cases)


class SequencesTask(ShapesTask):
    """Learning from sequences of shapes."""

    def classifier(self, n_jobs: int | None) -> "BaseEstimator":
        from pullback.estimators.motion_classifier import MotionClassifier

        return MotionClassifier(n_jobs=n_jobs)

    def baselines(self, n_jobs: int | None) -> dict[str, "BaseEstimator"]:
        from pullback.estimators.motion_classifier import NearestMeanSilhouette

        return {
            "unlearned": self.classifier(n_jobs).set_params(learn=False),
            "mean_silhouette": NearestMeanSilhouette(n_jobs),
        }


def task_for(cases: Any) -> RecordingsTask | ShapesTask:
    """How to learn from `cases`, which come from a reader or from `as_cases`."""
    if isinstance(cases, Recordings):
        return RecordingsTask()
    return SequencesTask() if cases.has_sequences else ShapesTask()


def data_kind(model: Any) -> Literal["recordings", "shapes"]:
    """What a fitted classifier reads."""
    from pullback.estimators.dynamics_classifier import DynamicsClassifier

    return "recordings" if isinstance(model, DynamicsClassifier) else "shapes"


def describe_cases(cases: Any) -> str:
    """How much data there is, in words."""
    ending = "s" * (len(cases) != 1)
    if isinstance(cases, Recordings):
        return f"{len(cases):,} recording{ending}"
    if cases.has_sequences:
        return f"{len(cases):,} sequence{ending} ({cases.lengths.sum():,} frames)"
    return f"{len(cases):,} shape{ending}"


def as_cases(X: Any) -> Any:
    """`X` as a `ShapeSet` if it holds masks, outlines or their sequences, else as `Recordings`."""
    if isinstance(X, Recordings):
        return X
    from pullback.data.shapes.inputs import as_shape_set

    first = X[0] if isinstance(X, np.ndarray) and X.ndim and len(X) else X
    while isinstance(first, list | tuple) and first:
        first = next((each for each in first if each is not None), None)
    if isinstance(first, str | os.PathLike) and isinstance(X, list | tuple):
        from pullback.vision.silhouettes.footage import as_tracks

        return as_tracks(X)
    if isinstance(first, np.ndarray) and first.shape[1:] == (2,):
        _refuse_tangled(X)
    if is_shape_object(first) or (isinstance(first, np.ndarray) and is_shape_not_recording(first)):
        return as_shape_set(X)
    return as_recordings(X)


def _refuse_tangled(cases: Any) -> None:
    """Outlines and recordings laid out as (times, 2) differ only in how often they cross."""
    asked = [each for each in cases[:_CASES_ASKED] if isinstance(each, np.ndarray)]
    counts = [crossings(each) for each in asked if each.shape[1:] == (2,)]
    if counts and np.median(counts) > _CHANCE_CROSSINGS:
        raise InputError(
            "these (n, 2) cases cross themselves too often to be outlines; if they are recordings, "
            "transpose each to (channels, times), and if outlines, pass Shape.from_points of each"
        )
