"""Distances between models or between shapes, by name or by fitted metric."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.data.cases import CasesLike
from pullback.data.recordings import Recordings
from pullback.dynamics.distances.named import NAMES, model_distance
from pullback.dynamics.models.ar import ARModels
from pullback.dynamics.models.convert import FIT_FIRST, ModelsLike, as_models
from pullback.io.inputs import as_recordings
from pullback.io.kinds.in_memory import are_shapes_not_models, is_bare_outline
from pullback.metrics.distance import Distance, Items, MetricLike, distance_matrix, distance_pairs
from pullback.shapes.distances.named import is_shape_metric, shape_distance

#: Models, shapes or recordings, in any of the forms that they are taken in.
ItemsLike: TypeAlias = ModelsLike | CasesLike
_MAX_QUICK_ORDER = 12


def pairwise_distances(
    a: ItemsLike, b: ItemsLike | None = None, metric: MetricLike = None, n_jobs: int | None = None
) -> Floats:
    """The distance from every item of one batch to every item of another.

    Args:
        a: n items: models, or whatever `as_models` takes; shapes, masks or outlines;
            `Recordings`; or what a fitted `metric` was fitted on.
        b: m items of the same kind. By default, `a`.
        metric: For models, "fisher" (the default), "log_spectral", "martin", "subspace_angles",
            "frobenius", "chart", "gap" or "nu_gap". For shapes, "elastic" (the default),
            "diffusion", "hausdorff" or "symmetric_difference", which may end in what to ignore, as
            in "hausdorff:translation,scale". Or a fitted metric or classifier, or any `Distance`.
            For `Recordings`, the default is a `DynamicsMetric` learned from `a` and `b`.
        n_jobs: Workers, as in joblib.

    Returns:
        (n, m) distances. A matrix that cannot fit in memory raises `LimitError`.

    Examples:
        >>> pb.pairwise_distances(pb.ARModels([[0.0], [0.5]])).round(3)
        array([[0.   , 0.524],
               [0.524, 0.   ]])
    """
    distance, a, b = resolve_metric(metric, a, b, n_jobs)
    return distance_matrix(distance, a, b, n_jobs)


def paired_distances(
    a: ItemsLike, b: ItemsLike, metric: MetricLike = None, n_jobs: int | None = None
) -> Floats:
    """The distance from `a[i]` to `b[i]`, for each i.

    Args:
        a: n items, as in `pairwise_distances`.
        b: n items of the same kind.
        metric: As in `pairwise_distances`.
        n_jobs: Workers, as in joblib.

    Returns:
        (n,) distances.

    Examples:
        >>> pb.paired_distances([[0.1], [0.2]], [[0.4], [0.2]], metric="frobenius")
        array([0.3, 0. ])
    """
    if b is None:
        raise InputError("paired distances need two batches; use pairwise_distances within one")
    distance, a, b = resolve_metric(metric, a, b, n_jobs)
    return distance_pairs(distance, a, b, n_jobs)


def resolve_metric(
    metric: MetricLike, a: Items, b: Items = None, n_jobs: int | None = None
) -> tuple[Distance, Any, Any]:
    """The `Distance` that `metric` stands for, and `a` and `b` as the batches that it measures."""
    if isinstance(b, str) and (b in NAMES or is_shape_metric(b)):
        raise InputError(f"the second argument is a batch to measure to; write metric={b!r}")
    a, b = (list(each) if isinstance(each, Iterator) else each for each in (a, b))
    if metric is None and isinstance(a, Recordings):
        # Named distances should not wait for scikit-learn to load.
        from pullback.learning.dynamics_metric import DynamicsMetric

        metric = DynamicsMetric(n_jobs=n_jobs).fit(a if b is None else [as_recordings(b), a])
    if metric is None or isinstance(metric, str):
        if is_shape_metric(metric or ""):
            return _between_shapes(metric or "", a, b, n_jobs)
        if are_shapes_not_models(a) or are_shapes_not_models(b):
            return _between_likely_shapes(metric, a, b, n_jobs)
        if metric is None and (is_bare_outline(a) or is_bare_outline(b)):
            raise InputError(
                "these (n, 2) numbers may be one outline or n AR(2) models; "
                "pass [points] or ARModels(coefficients)"
            )
        distance = model_distance(metric or "fisher")
        return distance, as_models(a), None if b is None else as_models(b)
    if hasattr(metric, "as_distance"):
        metric = metric.as_distance()
    if not isinstance(metric, Distance):
        raise InputError(
            f"metric must be a name, a fitted metric or a Distance, got {type(metric).__name__}"
        )
    return metric, a, b


def quick_distance(models: Items) -> str:
    """The default for jobs that measure each model many times: Fisher's, where that is cheap."""
    if not isinstance(models, ARModels):
        return "log_spectral"
    return "fisher" if models.n_channels == 1 and models.order <= _MAX_QUICK_ORDER else "chart"


def base_of(distance: Any) -> Distance:
    """The fixed distance under a learned one; any other is its own base."""
    return base_of(distance.base_) if hasattr(distance, "base_") else distance


def _between_shapes(name: str, a: Items, b: Items, n_jobs: int | None) -> tuple[Distance, Any, Any]:
    from pullback.data.shapes.inputs import as_shapes

    a, b = as_shapes(a, n_jobs), None if b is None else as_shapes(b, n_jobs)
    return shape_distance(name, a if b is None else b, n_jobs), a, b


def _between_likely_shapes(
    name: str | None, a: Items, b: Items, n_jobs: int | None
) -> tuple[Distance, Any, Any]:
    """As `_between_shapes`, where only the form of the batches says that they are shapes."""
    # The models' default stands for the shapes' default, so that one call serves both kinds.
    name = "elastic" if name is None or name == "fisher" else name
    if name in NAMES:
        raise InputError(
            f"{name!r} is no distance between shapes, and these are not models; "
            f"leave the metric out, or, {FIT_FIRST}"
        )
    try:
        return _between_shapes(name, a, b, n_jobs)
    except InputError as error:
        raise type(error)(f"{error}; or, {FIT_FIRST}") from error
