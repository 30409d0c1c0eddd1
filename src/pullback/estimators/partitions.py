"""Ways to divide a sample, given its matrix of distances, and the choice among them."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.linalg import eigh
from scipy.sparse import csr_array

from pullback.core.arrays import Floats, Ints
from pullback.estimators.medoids import choose_medoids
from pullback.learning.groups import means_by
from pullback.metrics.euclidean import squared_distances

_MAX_AXES = 100
_SETTLING_ROUNDS = 10
# For the modularity, n items each link to this many times √n others.
_REACH = 1.25
_SMOOTHING_NEIGHBORS, _SMOOTHING_ROUNDS = 3, 5
# Below the first silhouette there are no clusters, and above the second they are plain to see.
_MIN_SILHOUETTE, _STRONG_SILHOUETTE = 0.035, 0.7
# A far group has at least this many items, and a moat this many times as wide as itself, and as
# the cluster that it was put in.
_MIN_FAR_SIZE, _MOAT = 3, 1.5
# A far group takes one of the clusters that were asked for only if the silhouette gains this much.
_FAR_MARGIN = 0.05
MAX_FAR_GROUPS = 4


def around_medoids(costs: Floats, weights: Floats, count: int) -> Ints:
    """Each item's cluster, when item i costs `weights[i] * costs[i, j]` in that of medoid j."""
    return costs[:, choose_medoids(costs * weights[:, None], count)].argmin(axis=1)


def half_whitened(distances: Floats, min_axes: int) -> Floats:
    """Unit points on the principal axes, whose spreads are evened out halfway.

    One large contrast, such as moving against resting, then does not hide the finer ones.
    """
    size = len(distances)
    gram = distances**2 / -2
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    kept = min(_MAX_AXES, max(size // 4, min_axes))
    variances, axes = eigh(gram.astype(np.float32), subset_by_index=(size - kept, size - 1))
    return _unit(axes * variances.clip(0) ** 0.25)


def by_linkage(points: Floats, distances: Floats, counts: Sequence[int]) -> list[Ints]:
    """A partition for each count, from Ward's tree of `points` drawn towards their neighbours."""
    graph = _neighbor_graph(distances, min(_SMOOTHING_NEIGHBORS, len(points) // (2 * counts[0])))
    degrees = graph.sum(axis=1)[:, None]
    for _ in range(_SMOOTHING_ROUNDS if graph.nnz else 0):
        points = graph @ points / degrees
    points = _unit(points)
    tree = linkage(points, "ward")
    return [_settled(points, fcluster(tree, count, "maxclust") - 1) for count in counts]


def _settled(points: Floats, labels: Ints) -> Ints:
    """A few of Lloyd's rounds, since a tree never takes back a merge. No cluster is emptied."""
    for _ in range(_SETTLING_ROUNDS):
        moved = squared_distances(points, means_by(labels, points)).argmin(axis=1)
        if len(np.unique(moved)) <= labels.max() or (moved == labels).all():
            break
        labels = moved
    return labels


def best_of_any_count(distances: Floats, found: list[Ints], points: Floats | None) -> Ints:
    """The best of `found`, with its far groups as further clusters.

    The silhouette alone favours the coarsest split, and the modularity of the neighbour graph alone
    cuts large clusters up, so their sum decides. Whitened `points` give half of the silhouette.
    """
    if not distances.any():
        return found[0]
    graph = _neighbor_graph(distances, int(_REACH * len(distances) ** 0.5))
    silhouettes = np.array([silhouette(distances, each) for each in found])
    scores = silhouettes + [_modularity(graph, each) for each in found]
    if points is not None:
        evened = np.sqrt(squared_distances(points))
        scores += ([silhouette(evened, each) for each in found] - silhouettes) / 2
    best = np.lexsort((-scores, silhouettes < _STRONG_SILHOUETTE))[0]
    labels = found[best] * (silhouettes.max() >= _MIN_SILHOUETTE or len(distances) == 2)
    return _with_far_groups(distances, labels, labels.max() + 1 + MAX_FAR_GROUPS)


def best_of_one_count(distances: Floats, found: list[Ints]) -> Ints:
    """`found[0]`, or a coarser partition whose far groups make up the count, if clearly better."""
    count = found[0].max() + 1
    others = [_with_far_groups(distances, each, count) for each in found[1:]]
    found = [found[0], *(each for each in others if each.max() + 1 == count)]
    scores = [silhouette(distances, each) - _FAR_MARGIN * (each is not found[0]) for each in found]
    return found[np.argmax(scores)]


def _with_far_groups(distances: Floats, labels: Ints, max_count: int) -> Ints:
    """Split off small groups that lie far from all else. They are too light to win a centre."""
    labels, ranked = labels.copy(), np.sort(distances, axis=1)
    # Column m is the distance to the nearest outsider, for a group of an item's m nearest.
    moats = np.where(ranked > _MOAT * np.roll(ranked, 1, axis=1), ranked, 0)
    moats[:, :_MIN_FAR_SIZE] = 0
    while labels.max() + 1 < max_count:
        members = [np.flatnonzero(labels == each) for each in range(labels.max() + 1)]
        widths = np.array([np.median(distances[np.ix_(each, each)]) for each in members]) + 1e-30
        is_minority = 2 * np.arange(len(labels)) < np.bincount(labels)[labels, None]
        ratios = moats * is_minority / widths[labels, None]
        item, size = divmod(ratios.argmax(), len(labels))
        if ratios[item, size] < _MOAT:
            break
        group = (distances[item] < ranked[item, size]) & (labels == labels[item])
        moats[group] = 0
        if group.sum() >= _MIN_FAR_SIZE:
            labels[group] = len(members)
    return labels


def silhouette(distances: Floats, labels: Ints) -> float:
    """Rousseeuw's mean silhouette, in one product; 0 for one cluster and for an item alone."""
    if not labels.any():
        return 0.0
    members = labels[:, None] == np.arange(labels.max() + 1)
    sizes, totals = members.sum(axis=0), distances @ members
    inner = totals[members] / np.maximum(sizes[labels] - 1, 1)
    outer = np.where(members, np.inf, totals / sizes).min(axis=1)
    return float(np.mean((outer - inner) / np.maximum(inner, outer) * (sizes[labels] > 1)))


def _modularity(graph: csr_array, labels: Ints) -> float:
    members = np.eye(labels.max() + 1)[labels]
    shares = members.T @ (graph @ members) / graph.sum()
    return float(np.trace(shares) - np.sum(shares.sum(axis=0) ** 2))


def _neighbor_graph(distances: Floats, count: int) -> csr_array:
    """Links between each item and its `count` nearest, weaker the further down the list."""
    size = len(distances)
    nearest = np.argsort(distances - np.eye(size), axis=1, kind="stable")[:, 1 : count + 1]
    strengths = np.tile(np.arange(count, 0.0, -1), size)
    graph = csr_array((strengths, nearest.ravel(), count * np.arange(size + 1)), (size, size))
    return graph + graph.T


def _unit(points: Floats) -> Floats:
    return points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-30)
