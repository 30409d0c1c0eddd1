"""Neighbour search that measures only the pairs that a cheap descriptor puts forward."""

from abc import abstractmethod
from typing import Any

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.parallel import run_tasks, spans
from pullback.metrics.distance import Distance
from pullback.metrics.euclidean import squared_norms

_SPARE_CANDIDATES, _CANDIDATES_A_NEIGHBOR = 64, 32
_PAIRS_A_TASK = 8192
_SCORES_AT_ONCE = 1 << 23


class ShortlistedDistance(Distance):
    """A distance that is dear, and has descriptors whose Euclidean distance is a guide to it."""

    @abstractmethod
    def descriptors(self, a: Any) -> Floats:
        """One row for each item of a prepared batch."""

    @abstractmethod
    def indexed(self, a: Any, b: Any, rows: Ints, columns: Ints) -> Floats:
        """Distances from `a[rows[i]]` to `b[columns[i]]`, without copying the items."""

    def paired(self, a: Any, b: Any) -> Floats:
        return self.indexed(a, b, np.arange(len(a)), np.arange(len(a)))

    def cross(self, a: Any, b: Any) -> Floats:
        rows, columns = np.divmod(np.arange(len(a) * len(b)), len(b))
        return self.indexed(a, b, rows, columns).reshape(len(a), len(b))

    def within(self, a: Any) -> Floats:
        upper, places = np.zeros((len(a), len(a))), np.triu_indices(len(a), 1)
        upper[places] = self.indexed(a, a, *places)
        return upper + upper.T


def shortlisted_neighbors(
    distance: ShortlistedDistance,
    a: Any,
    b: Any | None,
    k: int,
    n_jobs: int | None,
    candidates: int | None = None,
) -> tuple[Floats, Ints]:
    """The `k` nearest of each item's candidates in prepared `b`, or in the rest of `a`, in order.

    There are 64 + 32k candidates by default.
    """
    candidates = candidates or _SPARE_CANDIDATES + _CANDIDATES_A_NEIGHBOR * k
    among = a if b is None else b
    count = min(candidates, len(among) - (b is None))
    own = np.arange(len(a)) if b is None else None
    found = shortlists(distance.descriptors(a), distance.descriptors(among), count, own)
    values = measure(distance, a, b, np.arange(len(a))[:, None], found, n_jobs)
    order = np.lexsort((found, values))[:, :k]
    return np.take_along_axis(values, order, axis=1), np.take_along_axis(found, order, axis=1)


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
    distance: ShortlistedDistance,
    a: Any,
    b: Any | None,
    rows: Ints,
    columns: Ints,
    n_jobs: int | None,
) -> Floats:
    """The distances from `a[rows]` to `b[columns]`, or within `a`; the indices are broadcast.

    A pair is measured once, however often it comes, and a task takes only the items it needs.
    """
    if b is None:
        b, rows, columns = a, np.minimum(rows, columns), np.maximum(rows, columns)
    keys = rows * len(b) + columns
    pairs, places = np.unique(keys, return_inverse=True)

    def task(span: slice) -> tuple[Any, ...]:
        (used_a, own_rows), (used_b, own_columns) = (
            np.unique(each, return_inverse=True) for each in np.divmod(pairs[span], len(b))
        )
        return a[used_a], b[used_b], own_rows, own_columns

    steps = spans(len(pairs), _PAIRS_A_TASK)
    parts = run_tasks(distance.indexed, map(task, steps), n_jobs, "Matching outlines", len(steps))
    return np.concatenate([np.empty(0), *parts])[places].reshape(keys.shape)
