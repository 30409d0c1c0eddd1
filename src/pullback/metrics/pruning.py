"""Exact neighbour search that measures only the pairs that a lower bound cannot rule out."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.parallel import run_tasks, spans
from pullback.core.sampling import evenly
from pullback.metrics.distance import Distance, Prepared
from pullback.metrics.ranking import NOBODY, Neighbors

# A numerical distance may come out this far below its own lower bound.
_BOUND_SLACK = 1 - 2e-4
_BOUNDS_AT_ONCE = 1 << 22
#: With fewer queries or items than this, a tree does not repay its building.
_MIN_FOR_A_TREE = 256
_TREE_QUERIES = 512
_AXES_SAMPLE = 512
#: The share of the points' variance that the tree leaves out.
_LEFT_OUT = 1e-3

#: For the `count` items of least rank from some rows: ranks, bounds no lower, and indices.
Ranking = Callable[[Ints, int], tuple[Floats, Floats, Ints]]


def repays_a_tree(distance: Distance, a: Prepared, b: Prepared) -> bool:
    return min(len(a), len(b)) >= _MIN_FOR_A_TREE and distance.bounding_points(a[:1]) is not None


def pruned_neighbors(
    distance: Distance,
    a: Prepared,
    b: Prepared | None,
    k: int,
    n_jobs: int | None,
    bound: Distance,
    bound_a: Any,
    bound_b: Any | None,
) -> tuple[Floats, Ints]:
    """As `nearest`, given the same batches as prepared by a `bound`, which may be the distance."""
    is_square, side = b is None, distance.tile_for(a)
    if b is None:
        b, bound_b = a, bound_a
    rank: Callable[[Any], Ranking]
    if repays_a_tree(bound, bound_a, bound_b):
        rank, size = _Tree(bound, bound_b, bound is not distance).ranking, _TREE_QUERIES
        size = min(side**2 // k, size)
    else:
        rank, size = partial(_table_ranking, bound, bound_b), min(side, _BOUNDS_AT_ONCE // len(b))
    tasks = [
        (distance, a[rows], b, partial(rank, bound_a[rows]), k, rows if is_square else None)
        for rows in spans(len(a), max(size, 1))
    ]
    found = run_tasks(_search, tasks, n_jobs, "Finding neighbours", local=True)
    distances, indices = zip(*found, strict=True)
    return np.concatenate(distances), np.concatenate(indices)


def _table_ranking(bound: Distance, items: Any, queries: Any) -> Ranking:
    """Rank by every bound between the queries and the items."""
    columns = spans(len(items), max(bound.tile_for(queries) ** 2 // len(queries), 1))
    table = np.hstack([bound.cross(queries, items[span]) for span in columns])

    def ranking(rows: Ints, count: int) -> tuple[Floats, Floats, Ints]:
        indices = np.argpartition(table[rows], count - 1, axis=1)[:, :count]
        bounds = table[rows[:, None], indices]
        return bounds, bounds, indices

    return ranking


class _Tree:
    """A k-d tree of bounding points along their principal axes.

    Models of order p fill only p + 1 dimensions, so a query visits a small part of a large tree.
    If it `refines`, the bound of a candidate is measured; otherwise its rank has to do.
    """

    def __init__(self, bound: Distance, items: Any, refines: bool) -> None:
        from scipy.spatial import KDTree

        self.bound, self.items, self.refines = bound, items, refines
        points = np.asarray(bound.bounding_points(items))
        sample = points[evenly(np.arange(len(items)), _AXES_SAMPLE)]
        sample = sample - sample.mean(axis=0)
        variances, axes = np.linalg.eigh(sample.T @ sample)
        self.axes = axes[:, variances.cumsum() >= _LEFT_OUT * variances.sum()]
        self.tree = KDTree(points @ self.axes)

    def ranking(self, queries: Any) -> Ranking:
        points = self.bound.bounding_points(queries) @ self.axes

        def ranking(rows: Ints, count: int) -> tuple[Floats, Floats, Ints]:
            ranks, indices = self.tree.query(points[rows], count)
            # Projection rounds equal points apart, and a tie at zero has no slack to cover that.
            ranks = np.maximum(ranks - 1e-12 * np.abs(points[rows]).sum(axis=1, keepdims=True), 0)
            if not self.refines:
                return ranks, ranks, indices
            bounds = self.bound.indexed(queries, self.items, rows.repeat(count), indices.ravel())
            return ranks, bounds.reshape(indices.shape), indices

        return ranking


def _search(
    distance: Distance,
    a: Prepared,
    b: Prepared,
    rank: Callable[[], Ranking],
    k: int,
    own_columns: slice | None,
) -> tuple[Floats, Ints]:
    """Take candidates in ever wider shells about each query, until none outside can be nearer."""
    ranking, nearest = rank(), Neighbors(len(a), k)

    def widen(rows: Ints, inner: Floats, count: int) -> None:
        ranks, bounds, candidates = ranking(rows, count)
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
    a: Prepared,
    b: Prepared,
    rows: Ints,
    bounds: Floats,
    candidates: Ints,
    nearest: Neighbors,
) -> None:
    """Offer the candidates of `a[rows]` by rising bound while any can be nearer. NaN is skipped."""
    order = np.argsort(bounds, axis=1)
    bounds = np.take_along_axis(bounds, order, axis=1)
    candidates = np.take_along_axis(candidates, order, axis=1)
    widest = max(distance.tile_for(a) ** 2 // len(rows), 1)
    start, stop = 0, nearest.indices.shape[1]
    while (is_open := bounds[:, start:stop] <= nearest.distances[rows, -1:]).any():
        indices = np.where(is_open, candidates[:, start:stop], NOBODY)
        measured = np.full(is_open.shape, np.inf)
        measured[is_open] = distance.indexed(a, b, rows[is_open.nonzero()[0]], indices[is_open])
        nearest.offer(rows, measured, indices)
        # Growing rounds bound the Python overhead; capped, so that each one stays short.
        start, stop = stop, stop + min(1 + stop // 4, widest)
