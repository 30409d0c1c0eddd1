"""Distances between models or between shapes, by name or by fitted metric."""

from typing import Any

from pullback.core.arrays import Floats
from pullback.core.distance import Distance, distance_matrix, distance_pairs
from pullback.core.errors import InputError
from pullback.dynamics.convert import as_models
from pullback.dynamics.distances.named import model_distance


def pairwise_distances(
    a: Any, b: Any = None, metric: Any = None, n_jobs: int | None = None
) -> Floats:
    """The distance from every item of `a` to every item of `b` (or `a`), as (len(a), len(b)).

    For models, `metric` is "fisher" (the default), "log_spectral", "martin", "subspace_angles",
    "frobenius", "gap" or "nu_gap". It may also be a fitted metric or classifier, or any `Distance`.
    """
    distance, a, b = resolve_metric(metric, a, b)
    return distance_matrix(distance, a, b, n_jobs)


def paired_distances(a: Any, b: Any, metric: Any = None, n_jobs: int | None = None) -> Floats:
    """The distance from `a[i]` to `b[i]`, for each i. See `pairwise_distances` for `metric`."""
    distance, a, b = resolve_metric(metric, a, b)
    return distance_pairs(distance, a, b, n_jobs)


def resolve_metric(metric: Any, a: Any, b: Any = None) -> tuple[Distance, Any, Any]:
    """The `Distance` that `metric` stands for, and `a` and `b` as the batches that it measures."""
    if metric is None or isinstance(metric, str):
        distance = model_distance(metric or "fisher")
        return distance, as_models(a), None if b is None else as_models(b)
    if hasattr(metric, "as_distance"):
        metric = metric.as_distance()
    if not isinstance(metric, Distance):
        raise InputError(
            f"metric must be a name, a fitted metric or a Distance, got {type(metric).__name__}"
        )
    return metric, a, b
