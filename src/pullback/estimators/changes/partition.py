"""The cuts that keep most links inside segments: a normalised cut, by dynamic programming."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Floats, Ints
from pullback.estimators.boundaries import sharpened
from pullback.estimators.changes.links import Graph, link_graphs

#: The shortest segment, in cells.
MIN_CELLS = 3
#: What a cut between states that recur must gain, were its two segments alone.
_MIN_LOCAL_GAIN = 0.3
#: In so many samples, an eigenvalue of the links above this is a state; white noise stays under.
_MIN_CROWDED, _MIN_STATE = 5000, 0.42


class Cuts(NamedTuple):
    #: What each cut gains, by its sample.
    worth: dict[int, float]
    #: Whether the links show more states than the cuts tell apart.
    is_crowded: bool


def find_cuts(samples: NDArray[Any], count: int | None, strictness: float = 1.0) -> Cuts:
    """The changes in (channels, times). Up to `count`, if that is given."""
    total = samples.shape[1]
    graph, by_statistics = link_graphs(samples)
    edges, worth, is_crowded = _partition(graph, total, count, strictness, _MIN_LOCAL_GAIN)
    if count is None and by_statistics is not None:
        # In noise, shapes do not repeat, and only water down what the statistics show.
        # Those alone are fewer views, and so must show more.
        finer = _partition(by_statistics, total, None, 2.2 * strictness, 1.4 * _MIN_LOCAL_GAIN)
        if len(finer[0]) > len(edges):
            edges, worth, is_crowded = finer
    cell = total / len(graph.found)
    edges, reach = edges * total // len(graph.found), int((1.5 + graph.width / 4) * cell)
    for at in range(1, len(edges) - 1):
        edges[at] = sharpened(samples, edges[at - 1], edges[at], edges[at + 1], reach)
    return Cuts(dict(zip(edges[1:-1].tolist(), worth.tolist(), strict=True)), is_crowded)


def _partition(
    graph: Graph, total: int, count: int | None, strictness: float, local: float
) -> tuple[Ints, Floats, bool]:
    """The segments' edges in cells, what each cut gains, and whether the graph is crowded."""
    found, width = _balanced(graph.found), graph.width
    excess, cells = found - _balanced(graph.chance), np.arange(len(found) + 1)
    sums, sizes = _running_sums(excess), cells[:, None] - cells
    # `gains[end, start]`. A short segment can keep its links by luck, and so counts as longer.
    gains = np.where(sizes >= MIN_CELLS, _inside(sums) / (abs(sizes) + 4 * width), -np.inf)
    if count is None:
        penalty = strictness * (0.06 + 3 / np.sqrt(total) + 2 * _noise(sums))
        recurring = _recurring(gains, _inside(_running_sums(found)), penalty, local, 4 * width)
        edges = _best_edges(gains, penalty)
        # One or two more cuts are no recurrence, and may be luck.
        edges = recurring if len(recurring) > len(edges) + 2 else edges
    else:
        edges = _edges_for(gains, min(count, len(found) // MIN_CELLS - 1))
    for start, end in pairwise(edges):
        excess[start:end] -= excess[start:end].mean(axis=0)
    is_crowded = total > _MIN_CROWDED and np.linalg.eigvalsh(excess @ excess.T)[-1] > _MIN_STATE**2
    return edges, _worth(gains, edges), is_crowded


def _recurring(
    gains: Floats, inside: Floats, penalty: float, local: float, shortest: float
) -> Ints:
    """The edges that are left when the cuts that do not pay are dropped, the weakest first.

    A state that comes m times spreads its links over m segments, so that each cut gains an mth.
    Such a cut is judged by its local gain, among the links that stay in its two segments.
    """
    edges = _best_edges(gains, 0.004)
    while len(edges) > 2:
        worth, sizes = _worth(gains, edges), np.diff(edges)
        kept = inside[edges[2:], edges[:-2]] / (sizes[1:] + sizes[:-1])
        is_long = np.minimum(sizes[1:], sizes[:-1]) >= shortest
        pays = (worth >= penalty) | (is_long & (worth > local * kept))
        if pays.all():
            break
        edges = np.delete(edges, 1 + np.where(pays, np.inf, worth).argmin())
    return edges


def _balanced(links: Floats) -> Floats:
    """Made symmetric, with rows that sum to about 1, so that no popular cell draws the cuts."""
    links = links + links.T
    for _ in range(3):
        scale = (links.sum(axis=1) + 1e-3 * links.sum() / len(links)) ** -0.5
        links *= scale * scale[:, None]
    return links


def _running_sums(links: Floats) -> Floats:
    return np.pad(links.cumsum(axis=0, dtype=float).cumsum(axis=1), (1, 0))


def _inside(sums: Floats) -> Floats:
    return np.diag(sums)[:, None] + np.diag(sums) - 2 * sums


def _worth(gains: Floats, edges: Ints) -> Floats:
    before, cuts, after = edges[:-2], edges[1:-1], edges[2:]
    return gains[cuts, before] + gains[after, cuts] - gains[after, before]


def _noise(sums: Floats) -> float:
    """What a cut gains by luck: the same contrast, but between stretches that are far apart."""
    medians = []
    for half in (max(len(sums) // 8, 2), max(len(sums) // 16, 2)):
        steps = sums[2 * half :] - 2 * sums[half:-half] + sums[: -2 * half]
        steps = (steps[:, 2 * half :] - 2 * steps[:, half:-half] + steps[:, : -2 * half])[::2, ::2]
        medians.append(np.median(abs(steps[np.triu_indices(len(steps), half)])) / (2 * half))
    return float(np.mean(medians))


def _best_edges(gains: Floats, penalty: float) -> Ints:
    """The edges of the segments that gain most, less a `penalty` for each."""
    best, starts = np.zeros(len(gains)), np.zeros(len(gains), np.int64)
    for end in range(1, len(gains)):
        starts[end] = np.argmax(best + gains[end])
        best[end] = best[starts[end]] + gains[end, starts[end]] - penalty
    edges = [len(gains) - 1]
    while edges[-1]:
        edges.append(starts[edges[-1]])
    return np.array(edges[::-1])


def _edges_for(gains: Floats, count: int) -> Ints:
    """The edges of the `count` + 1 segments that gain most."""
    best, starts = gains[:, 0], []
    for _ in range(count):
        starts.append(np.argmax(best + gains, axis=1))
        best = np.max(best + gains, axis=1)
    edges = [len(gains) - 1]
    for start in reversed(starts):
        edges.append(start[edges[-1]])
    return np.array([0, *reversed(edges)])
