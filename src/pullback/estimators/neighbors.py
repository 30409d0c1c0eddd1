"""Nearest neighbours under any distance, without the full matrix."""

from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.core.parallel import run_tasks, spans
from pullback.dynamics.distances.log_spectral.cepstral_chord import Cepstra
from pullback.estimators.candidates import BoundTable, CepstralTree, TreeSearch
from pullback.estimators.distances import resolve_metric
from pullback.metrics.distance import Distance, distance_tiles, prepared
from pullback.metrics.shortlist import ShortlistedDistance, shortlisted_neighbors

# A numerical distance may come out this far below its own lower bound.
_BOUND_SLACK = 1 - 2e-4
_BOUNDS_AT_ONCE = 1 << 22
#: With fewer queries or items than this, a tree does not repay its building.
_LEAST_FOR_A_TREE = 256
_TREE_QUERIES = 512
_NOBODY = np.iinfo(np.int64).max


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
    side = distance.tile_for(a)
    rank: Callable[[Any], BoundTable | TreeSearch]
    if isinstance(bound_b, Cepstra) and min(len(a), len(b)) >= _LEAST_FOR_A_TREE:
        rank, size = partial(TreeSearch, CepstralTree.of(bound_b)), min(side**2 // k, _TREE_QUERIES)
    else:
        rank, size = partial(BoundTable, bound, items=bound_b), min(side, _BOUNDS_AT_ONCE // len(b))
    tasks = [
        (distance, a[rows], b, partial(rank, bound_a[rows]), k, rows if among is None else None)
        for rows in spans(len(a), max(size, 1))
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
        self.indices: Ints = np.full((queries, k), _NOBODY)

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
    rank: Callable[[], BoundTable | TreeSearch],
    k: int,
    own_columns: slice | None,
) -> tuple[Floats, Ints]:
    """Take candidates in ever wider shells about each query, until none outside can be nearer."""
    ranking, nearest = rank(), _Nearest(len(a), k)

    def widen(rows: Ints, inner: Floats, count: int) -> None:
        ranks, bounds, candidates = ranking.nearest(rows, count)
        outer, is_last = ranks.max(axis=1, keepdims=True), count == len(b)
        # Some items at the outer rank may be absent, so all of them are left to the next shell.
        in_shell = (inner <= ranks) & ((ranks < outer) | is_last)
        if own_columns is not None:
            in_shell &= candidates != own_columns.start + rows[:, None]
        bounds = np.where(in_shell, bounds * _BOUND_SLACK, np.nan)
        _measure_in_order(distance, a, b, rows, bounds, candidates, nearest)
        if not is_last:
            unsettled = np.flatnonzero(outer[:, 0] * _BOUND_SLACK <= nearest.distances[rows, -1])
            for span in spans(len(unsettled), max(_BOUNDS_AT_ONCE // (4 * count), 1)):
                widen(rows[unsettled[span]], outer[unsettled[span]], min(4 * count, len(b)))

    widen(np.arange(len(a)), np.zeros((len(a), 1)), min(2 * k + 8, len(b)))
    return nearest.distances, nearest.indices


def _measure_in_order(
    distance: Distance,
    a: Any,
    b: Any,
    rows: Ints,
    bounds: Floats,
    candidates: Ints,
    nearest: _Nearest,
) -> None:
    """Offer the candidates of `a[rows]` by rising bound while any can be nearer. NaN is skipped."""
    order = np.argsort(bounds, axis=1)
    bounds = np.take_along_axis(bounds, order, axis=1)
    candidates = np.take_along_axis(candidates, order, axis=1)
    widest = max(distance.tile_for(a) ** 2 // len(rows), 1)
    start, stop = 0, nearest.indices.shape[1]
    while (is_open := bounds[:, start:stop] <= nearest.distances[rows, -1:]).any():
        indices = np.where(is_open, candidates[:, start:stop], _NOBODY)
        measured = np.full(is_open.shape, np.inf)
        measured[is_open] = distance.paired(a[rows[is_open.nonzero()[0]]], b[indices[is_open]])
        nearest.offer(rows, measured, indices)
        # Growing rounds bound the Python overhead; capped, so that each one stays short.
        start, stop = stop, stop + min(1 + stop // 4, widest)
