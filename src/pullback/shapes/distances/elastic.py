"""The default distance between shapes."""

from collections.abc import Collection
from dataclasses import dataclass
from numbers import Real

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.data.shapes.aliases import ShapesLike
from pullback.metrics.distance import IndexedDistance
from pullback.shapes.distances.invariance import SIMILARITIES, checked_invariance
from pullback.shapes.distances.profiles import HOLES, TURNING_FREE, Profiles
from pullback.shapes.distances.warping import warp_costs

# Powers of the three views' costs: the outline, the outline rounded out, and the hull.
_POWERS = np.array([0.42, 0.29, 0.29])
# Each view takes on this share of the outline's cost, so that equal hulls do not give zero.
_MIN_SHARE = 0.05
_MIN_ROUGHNESS = 0.1
# What a factor of e in size, or a shift by one size, counts for.
_PLACEMENT_WEIGHT = 0.5


@dataclass(frozen=True)
class ElasticDistance(IndexedDistance):
    """How unlike two outlines are, once one is stretched along its length to fit the other.

    Each place on an outline is described by the heights of other places over its tangent, and
    cyclic dynamic time warping pairs the places up. The distance is the geometric mean of the costs
    for the outlines, for the outlines rounded out and for their convex hulls, over the root of the
    shapes' roughness. It is symmetric and zero for equal shapes, but has no triangle inequality.

    Args:
        invariance: what is ignored: any of "translation", "scale", "rotation" and "mirror".
            Without "rotation", the mirror swaps left and right.
        holes: the weight of holes. At 1 they count little, as flaws of a mask; at 10, as much as
            the outline.
        n_jobs: workers for tracing and describing the shapes.

    Examples:
        >>> t = np.linspace(0, 2 * np.pi, 100, endpoint=False)
        >>> ovals = [np.c_[np.cos(t), width * np.sin(t)] for width in (0.5, 0.55, 0.6, 0.65)]
        >>> upright = pb.ElasticDistance(("translation", "scale"))
        >>> print(pb.pairwise_distances(ovals[:1], ovals, upright).argsort())
        [[0 1 2 3]]
    """

    takes = "shapes"

    invariance: Collection[str] = SIMILARITIES
    holes: float = 1.0
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.holes, Real) and 0 <= self.holes < np.inf):
            raise InputError(f"the weight of holes must be 0 or more, got {self.holes!r}")
        object.__setattr__(self, "invariance", checked_invariance(self.invariance, SIMILARITIES))

    def prepare(self, *batches: ShapesLike) -> tuple[Profiles, ...]:
        return tuple(Profiles.of(batch, self.n_jobs) for batch in batches)

    def indexed(self, a: Profiles, b: Profiles, rows: Ints, columns: Ints) -> Floats:
        # Warping is not quite symmetric, so the smoother shape always goes first.
        ordered = a.roughness[rows] <= b.roughness[columns]
        costs = np.empty((len(rows), len(_POWERS)))
        costs[ordered] = self._warp(a, b, rows[ordered], columns[ordered])
        costs[~ordered] = self._warp(b, a, columns[~ordered], rows[~ordered])
        costs += _MIN_SHARE * costs[:, :1]
        roughness = a.roughness[rows] + b.roughness[columns] + _MIN_ROUGHNESS
        distances = (costs**_POWERS).prod(axis=1) / np.sqrt(roughness)
        own, theirs = a.sizes[rows], b.sizes[columns]
        if "scale" not in self.invariance:
            distances = np.hypot(distances, _PLACEMENT_WEIGHT * (np.log(own) - np.log(theirs)))
        if "translation" not in self.invariance:
            shifts = abs(a.centres[rows] - b.centres[columns]) / np.sqrt(own * theirs)
            distances = np.hypot(distances, _PLACEMENT_WEIGHT * shifts)
        return distances

    def descriptors(self, a: Profiles) -> Floats:
        weights = self._weights(a)
        columns = [(a.spectra[:, : len(weights)] * weights[:, None]).reshape(len(a), -1)]
        if "scale" not in self.invariance:
            columns.append(np.log(a.sizes))
        return np.column_stack(columns).astype(np.float32)

    def _weights(self, a: Profiles) -> Floats:
        count = TURNING_FREE if "rotation" in self.invariance else a.spectra.shape[1]
        weights = np.ones(count, np.float32)
        weights[HOLES] = self.holes
        return weights

    def _warp(self, a: Profiles, b: Profiles, rows: Ints, columns: Ints) -> Floats:
        costs, mirrors = np.empty((len(rows), len(_POWERS))), 1 + ("mirror" in self.invariance)
        warp_costs(a.channels, b.channels, rows, columns, self._weights(a), mirrors, costs)
        return costs
