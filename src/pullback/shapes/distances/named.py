"""The distances between shapes, by name."""

from typing import Any

from pullback.core.errors import InputError
from pullback.metrics.distance import Distance

NAMES = ("elastic", "diffusion", "hausdorff", "symmetric_difference")


def is_shape_metric(name: str) -> bool:
    return name.partition(":")[0] in NAMES


def shape_distance(name: str, reference: Any, n_jobs: int | None = None) -> Distance:
    """The distance called `name`, which may end in its invariances: "hausdorff:translation,scale".

    "diffusion" runs on the graph of the `reference` shapes.
    """
    from pullback.shapes.distances.diffusion import DiffusionDistance
    from pullback.shapes.distances.elastic import ElasticDistance
    from pullback.shapes.distances.hausdorff import HausdorffDistance
    from pullback.shapes.distances.symmetric_difference import SymmetricDifference

    kind, colon, listed = name.partition(":")
    options: dict[str, Any] = {"invariance": listed.replace(",", " ").split()} if colon else {}
    match kind:
        case "elastic":
            return ElasticDistance(**options, n_jobs=n_jobs)
        case "diffusion":
            return DiffusionDistance(**options, n_jobs=n_jobs).fit(reference)
        case "hausdorff":
            return HausdorffDistance(**options)
        case "symmetric_difference":
            return SymmetricDifference(**options)
    raise InputError(
        f"{name!r} is no distance between shapes; leave the metric out, "
        f"or choose from {', '.join(NAMES)}"
    )
