"""The built-in objectives that learn from labels or pairs."""

from dataclasses import dataclass

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.learning.objectives.distance_objective import DistanceObjective

#: Caps the loss of a model that no map can place, so that wrong labels do not steer the map.
_CHANCE_FLOOR = 0.02
_TOUCHING = 1e-3


@dataclass(frozen=True)
class SoftNeighbors(DistanceObjective):
    """A smooth leave-one-out nearest-neighbour error (neighbourhood components analysis).

    Model i picks j with a chance proportional to exp(-d²_ij). The loss is the mean of -log of the
    chance that it picks one of its own kind.
    """

    def loss(self, sq_distances: Floats, relations: Ints) -> tuple[float, Floats]:
        known = relations != 0
        nearest = sq_distances.min(axis=1, keepdims=True, where=known, initial=sq_distances.max())
        # The time goes into passes over these matrices, so they are few and in place.
        picks = nearest - sq_distances
        np.exp(picks.clip(-60, 0, out=picks), out=picks)
        picks *= known
        alike, totals = (relations > 0).astype(picks.dtype), picks.sum(axis=1).clip(1)
        chances = np.vecdot(picks, alike) / totals
        alike -= chances[:, None]
        picks *= alike
        picks *= (1 / (len(sq_distances) * totals * (chances + _CHANCE_FLOOR)))[:, None]
        return -np.log(chances + _CHANCE_FLOOR).mean(), picks


@dataclass(frozen=True)
class SimilarPairs(DistanceObjective):
    """Draws similar pairs together and pushes dissimilar ones apart.

    With r a squared distance over half the mean of all, a pair is called similar with chance
    1 / (1 + r). The loss is the mean of -log of the right call's chance, for each kind of pair.
    """

    def loss(self, sq_distances: Floats, relations: Ints) -> tuple[float, Floats]:
        threshold = sq_distances.mean() / 2
        ratios = sq_distances / threshold
        alike, unlike = (kind / max(1, kind.sum()) for kind in (relations > 0, relations < 0))
        value = np.vdot(alike + unlike, np.log1p(ratios))
        value -= np.vdot(unlike, np.log(ratios + _TOUCHING))
        by_ratios = (alike + unlike) / (1 + ratios) - unlike / (ratios + _TOUCHING)
        return value, (by_ratios - (by_ratios * ratios).mean() / 2) / threshold
