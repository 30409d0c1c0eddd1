"""Nearest neighbours under any distance, without the full matrix."""

from pullback.core.arrays import Floats, Ints
from pullback.estimators.distances import resolve_metric
from pullback.metrics.distance import Items, MetricLike, prepared
from pullback.metrics.search import nearest


def nearest_neighbors(
    queries: Items,
    among: Items = None,
    k: int = 1,
    metric: MetricLike = None,
    n_jobs: int | None = None,
) -> tuple[Floats, Ints]:
    """The `k` items of `among` nearest to each query, as (distances, indices), nearest first.

    With no `among`, each query's neighbours are sought among the other queries. `metric` is as in
    `pairwise_distances`. Where it has a cheap lower bound, as the Fisher distance has in the
    log-spectral chord, only the pairs that the bound cannot rule out are measured; the answer is
    the same. Between shapes, only the 64 + 32k candidates of a cheap descriptor are measured.
    """
    distance, queries, among = resolve_metric(metric, queries, among, n_jobs)
    a, b = prepared(distance, queries, among)
    return nearest(distance, a, b, k, n_jobs, sources=(queries, among))
