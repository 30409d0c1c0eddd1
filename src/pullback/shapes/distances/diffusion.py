"""The distance between shapes by where short walks from them lead, in a collection's graph."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from pullback.core.arrays import Floats, Ints
from pullback.core.counts import check_count
from pullback.core.errors import InputError
from pullback.data.shapes.aliases import ShapesLike
from pullback.metrics.distance import MatrixDistance
from pullback.metrics.euclidean import squared_distances, squared_norms
from pullback.metrics.search import nearest
from pullback.shapes.distances.elastic import ElasticDistance
from pullback.shapes.distances.invariance import SIMILARITIES
from pullback.shapes.distances.profiles import Profiles

_CANDIDATES_PER_NEIGHBOR = 12
_SHARPNESS = 4.0
# The weight of a link that only one of its ends has among its neighbours.
_ONE_SIDED = 0.05
# Walks that never meet are all √2 apart. Descriptors, at this typical length, order those pairs.
_DESCRIPTOR_LENGTH = 0.03


@dataclass(frozen=True, eq=False)
class _Walks:
    """For each shape, the root of the chance that its walk is at each node, and its descriptor."""

    roots: csr_array
    descriptors: Floats

    def __len__(self) -> int:
        return len(self.descriptors)

    def __getitem__(self, index: Any) -> "_Walks":
        return _Walks(self.roots[index], self.descriptors[index])


class DiffusionDistance(MatrixDistance, BaseEstimator):
    """The distance for retrieval: two shapes are near if they lie among the same shapes.

    `fit` links each shape of a collection to its nearest under `ElasticDistance`. A walk from any
    shape, seen or not, steps to a neighbour and then along one or two links, mostly mutual ones.
    The distance is the Hellinger distance between the walks' ends. It uses no labels, is Euclidean,
    and depends on the collection.

    Args:
        n_neighbors: links of each shape, itself included; at most a quarter of the collection.
        invariance: as in `ElasticDistance`.
        n_jobs: workers, as in joblib.

    Attributes:
        base_: the `ElasticDistance` that links the shapes.
        neighbors_, distances_: (shapes, links), each shape's nearest and how far they are.

    Examples:
        >>> t = np.linspace(0, 2 * np.pi, 100, endpoint=False)
        >>> ovals = [np.c_[np.cos(t), width * np.sin(t)] for width in (0.5, 0.55, 0.6, 0.65)]
        >>> metric = pb.DiffusionDistance().fit(ovals)
        >>> pb.pairwise_distances(ovals[:1], ovals, metric).shape
        (1, 4)
    """

    takes = "shapes"

    base_: ElasticDistance
    profiles_: Profiles
    distances_: Floats
    neighbors_: Ints
    descriptor_weight_: float

    def __init__(
        self,
        n_neighbors: int = 16,
        invariance: Collection[str] = SIMILARITIES,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.invariance = invariance
        self.n_jobs = n_jobs

    def fit(self, X: ShapesLike, y: object = None) -> Self:
        """Link the shapes of a collection.

        Args:
            X: at least two shapes, masks or outlines.
            y: ignored.

        Returns:
            The distance itself.
        """
        check_count(self.n_neighbors, "n_neighbors", minimum=2)
        self.base_ = ElasticDistance(self.invariance)
        self.profiles_ = Profiles.of(X, self.n_jobs)
        count = len(self.profiles_)
        if count < 2:
            raise InputError('a graph needs at least 2 shapes; use the "elastic" distance for one')
        others = int(np.clip(count // 4, 2, self.n_neighbors)) - 1
        distances, found = self._search(self.profiles_, None, others)
        self.distances_ = np.column_stack([np.zeros(count), distances])
        self.neighbors_ = np.column_stack([np.arange(count), found])
        spread = np.sqrt(self.base_.descriptors(self.profiles_).var(axis=0).sum())
        self.descriptor_weight_ = _DESCRIPTOR_LENGTH / max(float(spread), 1e-3)
        for cached in ("_steps", "_members"):
            self.__dict__.pop(cached, None)
        return self

    def prepare(self, *batches: ShapesLike) -> tuple[_Walks, ...]:
        check_is_fitted(self)
        return tuple(self._walks(Profiles.of(batch, self.n_jobs)) for batch in batches)

    def paired(self, a: _Walks, b: _Walks) -> Floats:
        sq_distances = (a.roots - b.roots).power(2).sum(axis=1)
        return np.sqrt(sq_distances + squared_norms(a.descriptors - b.descriptors))

    def cross(self, a: _Walks, b: _Walks) -> Floats:
        sq_distances = np.maximum(2 - 2 * (a.roots @ b.roots.T).toarray(), 0)
        return np.sqrt(sq_distances + squared_distances(a.descriptors, b.descriptors))

    def _walks(self, shapes: Profiles) -> _Walks:
        members = np.array([self._members.get(key, -1) for key in _fingerprints(shapes)])
        distances, found = self.distances_[members], self.neighbors_[members]
        if (new := members < 0).any():
            distances[new], found[new] = self._search(shapes[new], self.profiles_, found.shape[1])
        once = _rows_to_one(self._affinities(distances, found)) @ self._steps
        descriptors = self.descriptor_weight_ * self.base_.descriptors(shapes).astype(float)
        return _Walks(((once + once @ self._steps) / 2).sqrt(), descriptors)

    def _search(self, queries: Profiles, among: Profiles | None, k: int) -> tuple[Floats, Ints]:
        candidates = _CANDIDATES_PER_NEIGHBOR * self.n_neighbors
        return nearest(self.base_, queries, among, k, self.n_jobs, candidates)

    def _affinities(self, distances: Floats, found: Ints) -> csr_array:
        """A Gaussian of each distance, in units of the mean distances around both its ends."""
        scales = distances.mean(axis=1, keepdims=True) * self.distances_.mean(axis=1)[found]
        # The nearest may be the shape itself, which would outweigh all others.
        sq_distances = np.maximum(distances, distances[:, 1:2]) ** 2 / (scales + 1e-12)
        weights = np.exp(-np.minimum(_SHARPNESS * sq_distances, 200))
        starts = np.arange(len(found) + 1) * found.shape[1]
        size = len(found), len(self.profiles_)
        return csr_array((weights.ravel(), found.flatten(), starts), size)

    @cached_property
    def _steps(self) -> csr_array:
        links = self._affinities(self.distances_, self.neighbors_)
        return _rows_to_one(links.minimum(links.T) + _ONE_SIDED * links)

    @cached_property
    def _members(self) -> dict[tuple[Any, ...], int]:
        """The collection's own shapes, whose neighbours need no second search."""
        return {key: index for index, key in enumerate(_fingerprints(self.profiles_))}


def _fingerprints(shapes: Profiles) -> list[tuple[Any, ...]]:
    hashes = [hash(channels.tobytes()) for channels in shapes.channels]
    return list(zip(hashes, shapes.sizes.tolist(), shapes.centres.tolist(), strict=True))


def _rows_to_one(weights: csr_array) -> csr_array:
    return csr_array(weights / weights.sum(axis=1)[:, None])
