"""A cheap index of which shapes look alike, so that the graph never matches all pairs."""

import numpy as np
from scipy.spatial import KDTree

from pullback.core.arrays import Floats, Ints
from pullback.core.parallel import run_tasks, spans
from pullback.shapes.graph.nodes import Nodes
from pullback.shapes.local_metric import principal_axes

_GRID = 16
# Half the thumbnail's width, in sizes. A straight bar reaches √3.
_REACH = 2.0
_DIMENSIONS = 16
_SHORTLIST = 64
# A neighbour on the shortlist is at most 1 + this times as far as the true one of its rank.
_SLACK = 1.0
_NODES_A_STEP = 256
_QUERIES_A_STEP = 32


def thumbnails(nodes: Nodes) -> Floats:
    """A small blurred picture of each node's region and outline, as (nodes, pixels)."""
    steps = spans(len(nodes), _NODES_A_STEP)
    return np.concatenate([_draw(nodes, span.start, span.stop) for span in steps])


def _draw(nodes: Nodes, first: int, end: int) -> Floats:
    own = slice(nodes.starts[first], nodes.starts[end])
    edges = nodes.edges[own] * (_GRID / (2 * _REACH))
    places = (nodes.points[own] + _REACH) * (_GRID / (2 * _REACH)) + 0.5 * edges - 0.5
    places = np.clip(places, 0, _GRID - 1.001)
    cells = places.astype(np.intp)
    x, y = (places - cells).T
    pictures = np.repeat(np.arange(end - first), np.diff(nodes.starts[first : end + 1]))
    corners = (pictures * _GRID + cells[:, 1]) * _GRID + cells[:, 0]
    corners = (corners + np.array([[0], [1], [_GRID], [_GRID + 1]])).ravel()
    shares = np.stack([(1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y])

    def spread(amounts: Floats) -> Floats:
        totals = np.bincount(corners, (shares * amounts).ravel(), (end - first) * _GRID**2)
        return np.asarray(totals, float).reshape(-1, _GRID, _GRID)

    # Along a row, the region begins at each edge that runs up and ends at each that runs down.
    crossings = spread(-edges[:, 1]) * nodes.closed[first:end, None, None]
    region = np.cumsum(crossings, axis=2) - 0.5 * crossings
    picture = region + spread(np.hypot(*edges.T))
    return picture.reshape(end - first, -1).astype(np.float32)


class Lookalikes:
    """A k-d tree over the main axes of the nodes' thumbnails.

    Nodes of one group, such as a short run of frames, are near copies, and one of them is enough.
    """

    def __init__(self, nodes: Nodes, groups: Ints) -> None:
        self.pictures = thumbnails(nodes)
        self._groups = groups
        centred = self.pictures - self.pictures.mean(axis=0)
        self._axes = principal_axes(centred, _DIMENSIONS)[1].T
        self._tree = KDTree(self.pictures @ self._axes)

    def nearest(self, pictures: Floats, count: int, n_jobs: int | None = 1) -> Ints:
        """For each thumbnail the nearest node of each of `count` groups, nearest first.

        If the shortlist holds too few groups, other nodes follow.
        """
        tasks = [(pictures[span], count) for span in spans(len(pictures), _QUERIES_A_STEP)]
        return np.concatenate(list(run_tasks(self._search, tasks, n_jobs, local=True)))

    def nearest_among(self, node: int, others: Ints, count: int) -> Ints:
        """The same for one of the nodes, choosing only from `others`."""
        places = self._tree.data
        order = np.argsort(np.linalg.norm(places[others] - places[node], axis=1))
        return self._pick(self.pictures[[node]], others[order[None, :_SHORTLIST]], count)[0]

    def _search(self, pictures: Floats, count: int) -> Ints:
        ranks = np.arange(1, min(max(_SHORTLIST, count), len(self.pictures)) + 1)
        shortlist = self._tree.query(pictures @ self._axes, ranks, eps=_SLACK)[1]
        return self._pick(pictures, shortlist, count)

    def _pick(self, pictures: Floats, found: Ints, count: int) -> Ints:
        differences = self.pictures[found] - pictures[:, None]
        rows = np.arange(len(found))[:, None]
        found = found[rows, np.lexsort((found, np.vecdot(differences, differences)))]
        groups = self._groups[found]
        by_group = np.argsort(groups, axis=1, kind="stable")
        repeated = np.empty(found.shape, bool)
        repeated[rows, by_group] = np.diff(groups[rows, by_group], axis=1, prepend=-1) == 0
        return found[rows, np.argsort(repeated, axis=1, kind="stable")[:, :count]]
