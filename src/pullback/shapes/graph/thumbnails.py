"""A cheap index of which shapes look alike, so that the graph never matches all pairs."""

import numpy as np
from scipy.spatial import KDTree

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.compiled.jit import fast_kernel
from pullback.core.parallel import run_tasks, spans
from pullback.shapes.graph.nodes import Nodes
from pullback.shapes.pca import principal_axes

_GRID = 16
# Half the thumbnail's width, in sizes. A straight bar reaches √3.
_REACH = 2.0
_DIMENSIONS = 16
_SHORTLIST = 64
# A neighbour on the shortlist is at most 1 + this times as far as the true one of its rank.
_SLACK = 1.0
_QUERIES_PER_TASK = 32


def thumbnails(nodes: Nodes) -> Floats:
    """A small blurred picture of each node's region and outline, as (nodes, pixels)."""
    pictures = np.zeros((len(nodes), _GRID**2), np.float32)
    _draw(nodes.points, nodes.successors, nodes.starts, nodes.closed, pictures)
    return pictures


class ThumbnailIndex:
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
        tasks = [(pictures[span], count) for span in spans(len(pictures), _QUERIES_PER_TASK)]
        return np.concatenate(list(run_tasks(self._search, tasks, n_jobs, local=True)))

    def nearest_among(self, node: int, others: Ints, count: int) -> Ints:
        """The same for one of the nodes, choosing only from `others`."""
        ways = self._tree.data - self._tree.data[node]
        sq_distances = np.einsum("nx,nx->n", ways, ways)[others]
        shortlist = np.argpartition(sq_distances, min(_SHORTLIST, len(others)) - 1)[:_SHORTLIST]
        return self._pick(self.pictures[[node]], others[shortlist[None]], count)[0]

    def _search(self, pictures: Floats, count: int) -> Ints:
        size = min(max(_SHORTLIST, count), len(self.pictures))
        shortlists = self._tree.query(pictures @ self._axes, size, eps=_SLACK)[1]
        return self._pick(pictures, shortlists.reshape(-1, size), count)

    def _pick(self, pictures: Floats, shortlists: Ints, count: int) -> Ints:
        # In order, so that a tie goes to the first node.
        nodes = np.sort(shortlists)
        misses = self.pictures[nodes]
        misses -= pictures[:, None]
        nodes = np.take_along_axis(nodes, np.vecdot(misses, misses).argsort(kind="stable"), axis=1)
        groups = self._groups[nodes]
        is_repeat = (groups[:, :, None] == groups[:, None]).argmax(axis=2) < np.arange(len(nodes.T))
        return np.take_along_axis(nodes, is_repeat.argsort(kind="stable")[:, :count], axis=1)


@fast_kernel
def _draw(points: Floats, successors: Ints, starts: Ints, closed: Bools, pictures: Floats) -> None:
    """Spread each edge over the four pixels round its middle."""
    scale, crossings = _GRID / (2 * _REACH), np.zeros(_GRID**2)
    for node in range(len(pictures)):
        picture, first = pictures[node], starts[node]
        for i in range(first, starts[node + 1]):
            j = first + successors[i]
            dx, dy = scale * (points[j, 0] - points[i, 0]), scale * (points[j, 1] - points[i, 1])
            x = min(max(scale * (points[i, 0] + _REACH) + 0.5 * dx - 0.5, 0.0), _GRID - 1.001)
            y = min(max(scale * (points[i, 1] + _REACH) + 0.5 * dy - 0.5, 0.0), _GRID - 1.001)
            length, column, row = np.sqrt(dx * dx + dy * dy), int(x), int(y)
            for down in range(2):
                for across in range(2):
                    share = (1 - abs(column + across - x)) * (1 - abs(row + down - y))
                    pixel = (row + down) * _GRID + column + across
                    picture[pixel] += share * length
                    crossings[pixel] -= share * dy * closed[node]
        # Along a row, the region begins at each edge that runs up and ends at each that runs down.
        for row in range(_GRID):
            inside = 0.0
            for pixel in range(row * _GRID, (row + 1) * _GRID):
                picture[pixel] += inside + 0.5 * crossings[pixel]
                inside, crossings[pixel] = inside + crossings[pixel], 0
