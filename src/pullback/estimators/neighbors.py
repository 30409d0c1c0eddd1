"""Nearest neighbours under any distance, without the full matrix."""

from pullback.core.arrays import Floats, Ints
from pullback.estimators.distances import ItemsLike, resolve_metric
from pullback.metrics.distance import MetricLike, prepared
from pullback.metrics.search import nearest


def nearest_neighbors(
    queries: ItemsLike,
    among: ItemsLike | None = None,
    k: int = 1,
    metric: MetricLike = None,
    n_jobs: int | None = None,
) -> tuple[Floats, Ints]:
    """The items nearest to each query, found without the full matrix of distances.

    Where the metric has a cheap lower bound, as the Fisher and log-spectral distances have, only
    the pairs that it cannot rule out are measured; the answer is the same. Between shapes, only
    the 64 + 32k candidates of a cheap descriptor are measured.

    Args:
        queries: n items, as in `pairwise_distances`.
        among: The items to search. By default, the other queries.
        k: The number of neighbours.
        metric: As in `pairwise_distances`.
        n_jobs: Workers, as in joblib.

    Returns:
        Distances and indices, each (n, k), nearest first.

    Examples:
        >>> models = pb.ARModels([[0.5, 0.2], [0.4, 0.2], [-0.7, 0.1]])
        >>> distances, indices = pb.nearest_neighbors(models)
        >>> indices.ravel()
        array([1, 0, 1])
    """
    distance, queries, among = resolve_metric(metric, queries, among, n_jobs)
    a, b = prepared(distance, queries, among)
    return nearest(distance, a, b, k, n_jobs, sources=(queries, among))
