"""Each query's nearest items under a lower bound, without sorting all of them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.parallel import spans
from pullback.core.sampling import evenly
from pullback.dynamics.distances.log_spectral.cepstral_chord import Cepstra, cepstral_chords
from pullback.metrics.distance import Distance

_AXES_SAMPLE = 512
#: The share of the cepstra's variance that the tree leaves out.
_LEFT_OUT = 1e-3


class BoundTable:
    """Every bound between some queries and all items, for a bound of which nothing is known."""

    def __init__(self, bound: Distance, queries: Any, items: Any) -> None:
        columns = spans(len(items), max(bound.tile_for(queries) ** 2 // len(queries), 1))
        self.bounds = np.hstack([bound.cross(queries, items[span]) for span in columns])

    def nearest(self, rows: Ints, count: int) -> tuple[Floats, Floats, Ints]:
        """For the `count` items of least rank: ranks, bounds no lower than those, and indices."""
        bounds = self.bounds[rows]
        indices = np.argpartition(bounds, count - 1, axis=1)[:, :count]
        bounds = np.take_along_axis(bounds, indices, axis=1)
        return bounds, bounds, indices


@dataclass(frozen=True)
class CepstralTree:
    """A k-d tree of cepstra along their principal axes, where none is further than by the chord.

    Models of order p fill only p + 1 dimensions, so a query visits a small part of a large tree.
    """

    items: Cepstra
    axes: Floats
    tree: Any

    @classmethod
    def of(cls, items: Cepstra) -> Self:
        from scipy.spatial import KDTree

        sample = items.heads[evenly(np.arange(len(items)), _AXES_SAMPLE)]
        sample = sample - sample.mean(axis=0)
        variances, axes = np.linalg.eigh(sample.T @ sample)
        axes = axes[:, variances.cumsum() >= _LEFT_OUT * variances.sum()]
        return cls(items, axes, KDTree(items.heads @ axes))


class TreeSearch:
    """As `BoundTable`, for the chord of one channel. The rank is the distance in the tree."""

    def __init__(self, tree: CepstralTree, queries: Cepstra) -> None:
        self.tree, self.queries, self.points = tree, queries, queries.heads @ tree.axes

    def nearest(self, rows: Ints, count: int) -> tuple[Floats, Floats, Ints]:
        ranks, indices = self.tree.tree.query(self.points[rows], count)
        chords = cepstral_chords(self.queries, self.tree.items, rows.repeat(count), indices.ravel())
        return ranks, chords.reshape(indices.shape), indices
