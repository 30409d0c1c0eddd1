"""Distances between models or between shapes, by name or by fitted metric."""

from typing import Any

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.distance import Distance, distance_matrix, distance_pairs
from pullback.core.errors import InputError
from pullback.dynamics.convert import as_models
from pullback.dynamics.distances.named import model_distance
from pullback.shapes.distances.named import is_shape_metric, shape_distance


def pairwise_distances(
    a: Any, b: Any = None, metric: Any = None, n_jobs: int | None = None
) -> Floats:
    """The distance from every item of `a` to every item of `b` (or `a`), as (len(a), len(b)).

    For models, `metric` is "fisher" (the default), "log_spectral", "martin", "subspace_angles",
    "frobenius", "gap" or "nu_gap". For shapes, masks or outlines, it is "elastic" (the default),
    "diffusion", "hausdorff" or "symmetric_difference", and may end in what to ignore, as in
    "hausdorff:translation,scale". It may also be a fitted metric or classifier, or any `Distance`.
    """
    distance, a, b = resolve_metric(metric, a, b, n_jobs)
    return distance_matrix(distance, a, b, n_jobs)


def paired_distances(a: Any, b: Any, metric: Any = None, n_jobs: int | None = None) -> Floats:
    """The distance from `a[i]` to `b[i]`, for each i. See `pairwise_distances` for `metric`."""
    distance, a, b = resolve_metric(metric, a, b, n_jobs)
    return distance_pairs(distance, a, b, n_jobs)


def resolve_metric(
    metric: Any, a: Any, b: Any = None, n_jobs: int | None = None
) -> tuple[Distance, Any, Any]:
    """The `Distance` that `metric` stands for, and `a` and `b` as the batches that it measures."""
    if metric is None or isinstance(metric, str):
        if _holds_shapes(a) or is_shape_metric(metric or ""):
            return _between_shapes(metric, a, b, n_jobs)
        distance = model_distance(metric or "fisher")
        return distance, as_models(a), None if b is None else as_models(b)
    if hasattr(metric, "as_distance"):
        metric = metric.as_distance()
    if not isinstance(metric, Distance):
        raise InputError(
            f"metric must be a name, a fitted metric or a Distance, got {type(metric).__name__}"
        )
    return metric, a, b


def _between_shapes(
    name: str | None, a: Any, b: Any, n_jobs: int | None
) -> tuple[Distance, Any, Any]:
    from pullback.shapes.inputs import as_shapes

    a, b = as_shapes(a, n_jobs), None if b is None else as_shapes(b, n_jobs)
    # The models' default stands for the shapes' default, so that one call serves both kinds.
    name = "elastic" if name in (None, "fisher") else str(name)
    return shape_distance(name, a if b is None else b, n_jobs), a, b


def _holds_shapes(batch: Any) -> bool:
    """Whether the first item is a shape, an image or points. A model's coefficients are neither."""
    has_items = isinstance(batch, list | tuple) or (isinstance(batch, np.ndarray) and batch.ndim)
    item = batch[0] if has_items and len(batch) else batch
    if isinstance(item, np.ndarray):
        return item.size > 0 and (item.ndim == 2 or item.dtype in (bool, np.uint8))
    # By name, so that the shapes' half of the library is not loaded for models.
    return type(item).__name__ in ("Shape", "ShapeSet") or hasattr(item, "getbands")
