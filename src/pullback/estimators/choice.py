"""The one place that picks estimators for a kind of data.

Estimators are imported where they are made, so that each half of the library loads alone.
"""

import pkgutil
from typing import TYPE_CHECKING, Any

from pullback.data.cases import Cases
from pullback.io.inputs import as_recordings
from pullback.io.kinds.in_memory import are_paths, are_shapes_not_recordings

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

    from pullback.estimators.classifier import NeighborClassifier

_PRESETS = {"recordings": "Dynamics", "sequences": "Motion", "shapes": "Shape"}


def classifier_for(cases: Cases, n_jobs: int | None) -> "NeighborClassifier":
    """The preset for `cases`, which come from a reader or from `as_cases`."""
    name = _PRESETS[cases.kind]
    return _estimator(f"{name.lower()}_classifier:{name}Classifier")(n_jobs=n_jobs)


def regressor_for(cases: Cases, n_jobs: int | None) -> "BaseEstimator":
    """The regressor for `cases`."""
    return _estimator(f"regressor:{_PRESETS[cases.kind]}Regressor")(n_jobs=n_jobs)


def baselines_for(cases: Cases, n_jobs: int | None) -> dict[str, "NeighborClassifier"]:
    """Nearest neighbours under the classical fixed metrics, by name."""
    from pullback.estimators.baselines import NearestMeanSilhouette, NearestModels, NearestShape

    if cases.kind == "shapes":
        return {name: NearestShape(name, n_jobs) for name in ("hausdorff", "symmetric_difference")}
    unlearned = {"unlearned": classifier_for(cases, n_jobs).set_params(learn=False)}
    if cases.kind == "sequences":
        return unlearned | {"mean_silhouette": NearestMeanSilhouette(n_jobs)}
    return unlearned | {name: NearestModels(name, n_jobs) for name in ("log_spectral", "martin")}


def metric_for(cases: Any, groups: Any, **parameters: Any) -> "BaseEstimator":
    """The metric that `cases` teach without labels, fitted."""
    if cases.kind == "recordings":
        from pullback.learning.dynamics_metric import DynamicsMetric

        return DynamicsMetric(**parameters).fit(cases, groups=groups)
    from pullback.shapes.metric.shape_metric import ShapeMetric

    return ShapeMetric(**parameters).fit(cases)


def _estimator(name: str) -> Any:
    return pkgutil.resolve_name(f"pullback.estimators.{name}")


def describe_cases(cases: Any) -> str:
    """How much data there is, in words."""
    ending = "s" * (len(cases) != 1)
    if cases.kind == "recordings":
        return f"{len(cases):,} recording{ending}"
    if cases.kind == "sequences":
        return f"{len(cases):,} sequence{ending} ({cases.lengths.sum():,} frames)"
    return f"{len(cases):,} shape{ending}"


def as_cases(X: Any) -> Any:
    """`X` as a `ShapeSet` if it holds masks, outlines or their sequences, else as `Recordings`."""
    if not are_shapes_not_recordings(X):
        return as_recordings(X)
    from pullback.data.shapes.inputs import as_shape_set

    if not are_paths(X):
        return as_shape_set(X)
    from pullback.vision.silhouettes.footage import as_tracks

    return as_tracks(X)
