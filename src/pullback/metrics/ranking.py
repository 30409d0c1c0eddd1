"""The smallest few of many distances."""

import numpy as np

from pullback.core.arrays import Floats, Ints

#: The index of a neighbour that is not found yet.
NOBODY = np.iinfo(np.int64).max


def smallest(values: Floats, indices: Ints, k: int) -> tuple[Floats, Ints]:
    """The `k` smallest of each row with their `indices`, in order; a tie goes to the lower one."""
    indices = np.broadcast_to(indices, values.shape)
    cut = np.partition(values, k - 1, axis=1)[:, k - 1 : k]
    rows, columns = np.nonzero(values <= cut)
    kept_values, kept_indices = values[rows, columns], indices[rows, columns]
    order = np.lexsort((kept_indices, kept_values, rows))
    first = order[np.searchsorted(rows, np.arange(len(values)))[:, None] + np.arange(k)]
    return kept_values[first], kept_indices[first]


class Neighbors:
    """The nearest items seen so far, for each query."""

    def __init__(self, queries: int, k: int) -> None:
        self.distances: Floats = np.full((queries, k), np.inf)
        self.indices: Ints = np.full((queries, k), NOBODY)

    def offer(self, rows: Ints, distances: Floats, indices: Ints) -> None:
        better = np.flatnonzero(distances.min(axis=1) <= self.distances[rows, -1])
        rows = rows[better]
        self.distances[rows], self.indices[rows] = smallest(
            np.hstack([self.distances[rows], distances[better]]),
            np.hstack([self.indices[rows], np.broadcast_to(indices, distances.shape)[better]]),
            self.indices.shape[1],
        )
