"""Partitioning around medoids, on a matrix of costs."""

import numpy as np

from pullback.core.arrays import Floats, Ints


def choose_medoids(costs: Floats, count: int) -> Ints:
    """`count` items such that no single swap lowers the summed cost of each item to its nearest.

    Fewer are returned if that many already stand for every item at no cost.
    """
    medoids = [int(costs.sum(axis=0).argmin())]
    nearest = costs[:, medoids[0]]
    while len(medoids) < count and nearest.any():
        medoids.append(int(np.minimum(costs, nearest[:, None]).sum(axis=0).argmin()))
        nearest = np.minimum(nearest, costs[:, medoids[-1]])
    chosen = np.array(medoids)
    while len(chosen) > 1 and (swap := _best_swap(costs, chosen)):
        chosen[swap[0]] = swap[1]
    return chosen


def _best_swap(costs: Floats, medoids: Ints) -> tuple[int, int] | None:
    """Which medoid to replace, and by which item. All swaps are priced in one pass."""
    to_medoids = costs[:, medoids]
    first, second = np.hsplit(np.partition(to_medoids, 1, axis=1)[:, :2], 2)
    if_kept = np.minimum(costs, first)
    # Only the members of the medoid that leaves fall back on their second nearest.
    members = to_medoids.argmin(axis=1) == np.arange(len(medoids))[:, None]
    totals = if_kept.sum(axis=0) + members @ (np.minimum(costs, second) - if_kept)
    if totals.min() < first.sum() * (1 - 1e-12):
        return divmod(int(totals.argmin()), len(costs))
    return None
