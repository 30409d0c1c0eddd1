"""The nearest neighbours under any distance, without the full matrix."""

from numbers import Integral
from typing import Any

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.core.memory import check_memory
from pullback.core.parallel import run_tasks, spans
from pullback.metrics.distance import (
    Distance,
    MatrixDistance,
    Prepared,
    distance_tiles,
    prepared,
)
from pullback.metrics.euclidean import squared_norms
from pullback.metrics.pruning import pruned_neighbors, repays_a_tree
from pullback.metrics.ranking import Neighbors, smallest

__all__ = ["check_neighbor_count", "measure", "nearest", "shortlists", "smallest"]

_SPARE_CANDIDATES, _CANDIDATES_PER_NEIGHBOR = 64, 32
_MAX_PAIRS_PER_TASK = 8192
_SCORES_AT_ONCE = 1 << 23


def nearest(
    distance: Distance,
    a: Prepared,
    b: Prepared | None,
    k: int,
    n_jobs: int | None = None,
    candidates: int | None = None,
    *,
    sources: tuple[Any, Any | None] | None = None,
) -> tuple[Floats, Ints]:
    """The `k` items of `b` nearest to each of `a`, as (distances, indices), nearest first.

    The batches are prepared. With no `b`, neighbours are sought among the others of `a`. What the
    distance offers decides which pairs are measured:

    - `descriptors`: each item's `candidates` (64 + 32k by default) nearest by those;
    - `bounding_points` or a `lower_bound`: those that it cannot rule out. A lower bound prepares
      batches in its own way, so it needs the `sources` that `a` and `b` were prepared from;
    - nothing: all of them.
    """
    among = a if b is None else b
    check_neighbor_count(k, len(among) - (b is None))
    check_memory(16 * len(a) * k, f"A table of {len(a):,} × {k:,} neighbours", "ask for fewer")
    if len(a) == 0:
        return np.empty((0, k)), np.empty((0, k), np.int64)
    if (descriptors := distance.descriptors(a)) is not None:
        count = max(candidates or _SPARE_CANDIDATES + _CANDIDATES_PER_NEIGHBOR * k, k)
        known, own = (
            (descriptors, np.r_[: len(a)]) if b is None else (distance.descriptors(b), None)
        )
        assert known is not None
        found = shortlists(descriptors, known, min(count, len(among) - (b is None)), own)
    elif distance.lower_bound is not None and sources is not None:
        bound = distance.lower_bound
        return pruned_neighbors(distance, a, b, k, n_jobs, bound, *prepared(bound, *sources))
    elif repays_a_tree(distance, a, among):
        return pruned_neighbors(distance, a, b, k, n_jobs, distance, a, b)
    else:
        distances, found = _among_all(distance, a, b, k, n_jobs)
        # Matrix products lose small distances, so their winners are measured again.
        if not isinstance(distance, MatrixDistance):
            return distances, found
    return smallest(measure(distance, a, b, np.arange(len(a))[:, None], found, n_jobs), found, k)


def check_neighbor_count(k: object, available: int) -> None:
    if not isinstance(k, Integral) or not 1 <= int(k) <= available:
        remedy = "ask for 1 to that many" if available > 0 else "give more cases to search among"
        raise InputError(f"cannot find {k!r} neighbours among {max(available, 0)}; {remedy}")


def _among_all(
    distance: Distance, a: Prepared, b: Prepared | None, k: int, n_jobs: int | None
) -> tuple[Floats, Ints]:
    best = Neighbors(len(a), k)
    for rows, columns, tile in distance_tiles(distance, a, b, n_jobs):
        if b is None and rows == columns:
            np.fill_diagonal(tile, np.inf)
        best.offer(np.r_[rows], tile, np.r_[columns])
    return best.distances, best.indices


def shortlists(queries: Floats, among: Floats, count: int, own: Ints | None = None) -> Ints:
    """The `count` rows of `among` nearest to each query, in no order, less the query's `own`."""
    middle = among.mean(axis=0)
    queries, among = queries - middle, among - middle
    halves = squared_norms(among) / 2
    found = np.empty((len(queries), count), np.int64)
    for span in spans(len(queries), _SCORES_AT_ONCE // len(among) + 1):
        scores = halves - queries[span] @ among.T
        if own is not None:
            scores[np.arange(len(scores)), own[span]] = np.inf
        found[span] = np.argpartition(scores, count - 1, axis=1)[:, :count]
    return found


def measure(
    distance: Distance,
    a: Prepared,
    b: Prepared | None,
    rows: Ints,
    columns: Ints,
    n_jobs: int | None,
) -> Floats:
    """The distances from `a[rows]` to `b[columns]`, or within `a`; the indices are broadcast.

    A pair is measured once, however often it comes, and a task takes only the items it needs.
    """
    if b is None and distance.symmetric:
        rows, columns = np.minimum(rows, columns), np.maximum(rows, columns)
    b = a if b is None else b
    keys = rows * len(b) + columns
    pairs, places = np.unique(keys, return_inverse=True)

    def task(span: slice) -> tuple[Any, ...]:
        (used_a, own_rows), (used_b, own_columns) = (
            np.unique(each, return_inverse=True) for each in np.divmod(pairs[span], len(b))
        )
        return a[used_a], b[used_b], own_rows, own_columns

    # `paired` takes a copy of an item for each of its pairs, so it gets a tile's side of them.
    side = distance.tile_for(a)
    size = side if isinstance(distance, MatrixDistance) else min(2 * side**2, _MAX_PAIRS_PER_TASK)
    steps = spans(len(pairs), size)
    tasks, name = map(task, steps), "Measuring distances"
    parts = run_tasks(distance.indexed, tasks, n_jobs, name, len(steps), local=distance.local)
    return np.concatenate([np.empty(0), *parts])[places].reshape(keys.shape)
