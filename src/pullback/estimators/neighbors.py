"""Nearest neighbours under any distance, without the full matrix."""

from numbers import Integral
from typing import Any

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.distance import Distance, distance_tiles, prepared
from pullback.core.errors import InputError
from pullback.core.parallel import run_tasks, spans
from pullback.estimators.distances import resolve_metric
from pullback.shapes.distances.shortlist import ShortlistedDistance, shortlisted_neighbors

# A numerical distance may come out this far below its own lower bound.
_BOUND_SLACK = 1 - 2e-4
_BOUNDS_AT_ONCE = 1 << 22


def nearest_neighbors(
    queries: Any, among: Any = None, k: int = 1, metric: Any = None, n_jobs: int | None = None
) -> tuple[Floats, Ints]:
    """The `k` items of `among` nearest to each query, as (distances, indices), nearest first.

    With no `among`, each query's neighbours are sought among the other queries. `metric` is as in
    `pairwise_distances`. Where it has a cheap lower bound, as the Fisher distance has in the
    log-spectral chord, only the pairs that the bound cannot rule out are measured; the answer is
    the same. Between shapes, only the 64 + 32k candidates of a cheap descriptor are measured.
    """
    distance, queries, among = resolve_metric(metric, queries, among, n_jobs)
    a, b = prepared(distance, queries, among)
    check_neighbor_count(k, len(a) - 1 if b is None else len(b))
    if isinstance(distance, ShortlistedDistance):
        return shortlisted_neighbors(distance, a, b, k, n_jobs)
    bound = distance.lower_bound
    if bound is None or len(a) == 0:
        return _search_all(distance, a, b, k, n_jobs)
    bound_a, bound_b = prepared(bound, queries, among)
    if b is None:
        b, bound_b = a, bound_a
    tasks = [
        (distance, a[rows], b, bound, bound_a[rows], bound_b, k, rows if among is None else None)
        for rows in spans(len(a), max(min(distance.tile_for(a), _BOUNDS_AT_ONCE // len(b)), 1))
    ]
    found = run_tasks(_search_pruned, tasks, n_jobs, "Finding neighbours", local=True)
    distances, indices = zip(*found, strict=True)
    return np.concatenate(distances), np.concatenate(indices)


def check_neighbor_count(k: Any, available: int) -> None:
    if not isinstance(k, Integral) or not 1 <= int(k) <= available:
        remedy = "ask for 1 to that many" if available > 0 else "give more cases to search among"
        raise InputError(f"cannot find {k!r} neighbours among {max(available, 0)}; {remedy}")


def smallest(values: Floats, indices: Ints, k: int) -> tuple[Floats, Ints]:
    """The `k` smallest of each row with their `indices`, in order; a tie goes to the lower one."""
    indices = np.broadcast_to(indices, values.shape)
    cut = np.partition(values, k - 1, axis=1)[:, k - 1 : k]
    rows, columns = np.nonzero(values <= cut)
    kept_values, kept_indices = values[rows, columns], indices[rows, columns]
    order = np.lexsort((kept_indices, kept_values, rows))
    first = order[np.searchsorted(rows, np.arange(len(values)))[:, None] + np.arange(k)]
    return kept_values[first], kept_indices[first]


class _Nearest:
    """The nearest items seen so far, for each query."""

    def __init__(self, queries: int, k: int) -> None:
        self.distances: Floats = np.full((queries, k), np.inf)
        self.indices: Ints = np.full((queries, k), np.iinfo(np.int64).max)

    def offer(self, rows: Ints, distances: Floats, indices: Ints) -> None:
        better = np.flatnonzero(distances.min(axis=1) <= self.distances[rows, -1])
        rows = rows[better]
        self.distances[rows], self.indices[rows] = smallest(
            np.hstack([self.distances[rows], distances[better]]),
            np.hstack([self.indices[rows], np.broadcast_to(indices, distances.shape)[better]]),
            self.indices.shape[1],
        )


def _search_all(
    distance: Distance, a: Any, b: Any | None, k: int, n_jobs: int | None
) -> tuple[Floats, Ints]:
    nearest = _Nearest(len(a), k)
    for rows, columns, tile in distance_tiles(distance, a, b, n_jobs):
        if b is None and rows == columns:
            np.fill_diagonal(tile, np.inf)
        nearest.offer(np.r_[rows], tile, np.r_[columns])
    return nearest.distances, nearest.indices


def _search_pruned(
    distance: Distance,
    a: Any,
    b: Any,
    bound: Distance,
    bound_a: Any,
    bound_b: Any,
    k: int,
    own_columns: slice | None,
) -> tuple[Floats, Ints]:
    """Measure each query's candidates in the order of their bounds, until none can be nearer."""
    columns = spans(len(b), max(bound.tile_for(bound_a) ** 2 // len(a), 1))
    bounds = np.hstack([bound.cross(bound_a, bound_b[span]) for span in columns])
    if own_columns is not None:
        np.fill_diagonal(bounds[:, own_columns], np.inf)
    candidates = np.argsort(bounds, axis=1)
    bounds = np.take_along_axis(bounds, candidates, axis=1) * _BOUND_SLACK
    nearest = _Nearest(len(a), k)
    start, stop = 0, k
    while (open_pairs := bounds[:, start:stop] <= nearest.distances[:, -1:]).any():
        rows, places = np.nonzero(open_pairs)
        measured = np.full(open_pairs.shape, np.inf)
        measured[rows, places] = distance.paired(a[rows], b[candidates[rows, start + places]])
        nearest.offer(np.arange(len(a)), measured, candidates[:, start:stop])
        # Growing rounds bound the Python overhead; capped, so that each one stays short.
        start, stop = stop, stop + min(1 + stop // 4, distance.tile_for(a))
    return nearest.distances, nearest.indices
