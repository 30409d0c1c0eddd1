"""The one place that picks estimators for a kind of data.

Estimators are imported where they are made, so that each half of the library loads alone.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from pullback.core.errors import InputError
from pullback.dynamics.recordings import Recordings, as_recordings

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


class RecordingsTask:
    """Learning from recordings."""

    def classifier(self, n_jobs: int | None) -> "BaseEstimator":
        from pullback.estimators.dynamics_classifier import DynamicsClassifier

        return DynamicsClassifier(n_jobs=n_jobs)

    def baselines(self, n_jobs: int | None) -> dict[str, "BaseEstimator"]:
        from pullback.estimators.fixed_metric import FixedMetricClassifier

        return {name: FixedMetricClassifier(name, n_jobs) for name in ("log_spectral", "martin")}

    def fit_metric(self, cases: Any, n_jobs: int | None) -> "BaseEstimator":
        from pullback.dynamics.ar_fit import fit_ar
        from pullback.learning.pullback_metric import PullbackMetric

        return PullbackMetric().fit(fit_ar(cases, n_jobs=n_jobs))


class ShapesTask:
    """Learning from single shapes."""

    def classifier(self, n_jobs: int | None) -> "BaseEstimator":
        raise InputError("silhouettes cannot be classified; without a label their metric is fitted")

    def baselines(self, n_jobs: int | None) -> dict[str, "BaseEstimator"]:
        return {}

    def fit_metric(self, cases: Any, n_jobs: int | None) -> "BaseEstimator":
        from pullback.shapes.metric import ShapeMetric

        return ShapeMetric(n_jobs=n_jobs).fit(cases)


class SequencesTask(ShapesTask):
    """Learning from sequences of shapes."""


def task_for(cases: Any) -> RecordingsTask | ShapesTask:
    """How to learn from `cases`, which come from a reader or from `as_cases`."""
    if isinstance(cases, Recordings):
        return RecordingsTask()
    return SequencesTask() if cases.has_sequences else ShapesTask()


def data_kind(model: Any) -> str:
    """What a fitted classifier reads: "recordings" or "shapes"."""
    return "recordings" if type(model).__name__ == "DynamicsClassifier" else "shapes"


def describe_cases(cases: Any) -> str:
    """How much data there is, in words."""
    if isinstance(cases, Recordings):
        return f"{len(cases):,} recordings"
    if cases.has_sequences:
        return f"{len(cases):,} sequences ({cases.lengths.sum():,} frames)"
    return f"{len(cases):,} shapes"


def as_cases(X: Any) -> Any:
    """`X` as a `ShapeSet` if it holds Shapes or two-valued masks, and as `Recordings` otherwise."""
    from pullback.shapes.collection import ShapeSet
    from pullback.shapes.inputs import as_shape_set
    from pullback.shapes.shape import Shape

    first = X
    while isinstance(first, list | tuple) and first:
        first = first[0]
    if isinstance(first, np.ndarray) and first is X and first.size:
        first = first[0]
    is_mask = (
        isinstance(first, np.ndarray)
        and first.ndim >= 2
        and (first.ndim > 2 or (len(first) > 2 and len(np.unique(first)) <= 2))
    )
    if is_mask or first is None or isinstance(first, Shape | ShapeSet):
        return as_shape_set(X)
    return as_recordings(X)
