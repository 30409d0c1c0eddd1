"""A metric between motions, learned from how sequences of one class differ."""

from dataclasses import dataclass, replace

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.sampling import evenly_by_class
from pullback.learning.groups import means_by
from pullback.metrics.euclidean import EmbeddedDistance

_MAX_CASES = 512
_MAX_DIRECTIONS = 512
# The ridge, as a share of one case's squared deviation from its class.
_RIDGE = 0.07
_DRIFT_WEIGHT = 0.8
_STEADINESS = 0.4
# How far the plane of the coordinates lies from the centre of the sphere, in typical lengths.
_LIFT = 0.6


@dataclass(frozen=True, eq=False)
class WithinClassMap:
    """F(x) = the direction of (W (x - centre), lift), for the coordinates of a `MotionBank`.

    W = (I + S / ridge)^-½ diag(weights) shrinks the directions in which sequences of one class
    differ, S being their scatter. It does so apart for the halves that a mirror keeps and negates,
    so F commutes with the mirror. It then stretches the directions in which classes differ, since
    those also tell new people apart, in any view. The lift keeps F one-to-one.
    """

    centre: Floats
    weights: Floats
    #: (2, k, coordinates), such that (I + S / ridge)^-½ = I - shrinkersᵀ shrinkers.
    shrinkers: Floats
    lift: float = 1.0
    #: (k, coordinates). The kept half is then multiplied by I + stretchersᵀ stretchers.
    stretchers: Floats | None = None

    @classmethod
    def unlearned(cls, X: Floats, family: Ints, shares: Floats) -> "WithinClassMap":
        """The fixed metric, in which each family's variance is its share."""
        centre = X.mean(axis=0) * np.array([[1], [0]], X.dtype)
        weights = np.sqrt(shares / (_variances(X - centre, family) + 1e-9))[family].astype(X.dtype)
        return cls(centre, weights, np.zeros((2, 0, X.shape[2]), X.dtype))._lifted(X)

    @classmethod
    def learned(
        cls,
        X: Floats,
        drift: Floats,
        codes: Ints,
        family: Ints,
        shares: Floats,
        groups: Ints | None = None,
    ) -> "WithinClassMap":
        """`drift` is the change within each sequence, which teaches even with one case a class."""
        fixed = cls.unlearned(X, family, shares)
        chosen = evenly_by_class(np.arange(len(X)), codes, _MAX_CASES)
        differences = _from_classmates(fixed._whitened(X), codes, chosen, groups)
        differences = np.concatenate([differences, _DRIFT_WEIGHT * fixed.weights * drift[chosen]])
        # No family is trusted without limit, however steady it is in training.
        within = 2 * _variances(differences, family) / shares + 0.01
        gains = (within[family] ** -0.5).astype(X.dtype)
        gains *= _steadiness((X[chosen] - fixed.centre) * fixed.weights, differences, family)
        halves = (differences * gains).swapaxes(0, 1)
        ridge = _RIDGE * np.vdot(halves, halves) / len(chosen) + 1e-3
        shrunk = cls.shrinking(halves, ridge, fixed.centre, fixed.weights * gains, X[chosen])
        classes = np.unique(codes[chosen], return_inverse=True)[1]
        means = means_by(classes, shrunk._whitened(X[chosen])[:, 0])
        variances, mixes = np.linalg.eigh((means @ means.T).astype(float))
        kept = variances > 1e-5 * variances[-1] + 1e-20
        # The mean of one case says nothing that the case does not.
        stretch = np.sqrt((1 - len(means) / len(chosen)) / variances[kept])
        stretchers = (mixes[:, kept] * stretch).T.astype(X.dtype) @ means
        return replace(shrunk, stretchers=stretchers)._lifted(X[chosen])

    @classmethod
    def shrinking(
        cls,
        differences: Floats,
        ridge: float,
        centre: Floats,
        weights: Floats,
        X: Floats,
        rank: int = _MAX_DIRECTIONS,
    ) -> "WithinClassMap":
        """The map whose S is the scatter of the weighted (halves, k, coordinates) `differences`."""
        variances, mixes = np.linalg.eigh((differences @ differences.mT).astype(float) / ridge)
        variances = variances[:, None, -rank:].clip(1e-6)
        mixes = mixes[..., -rank:] * np.sqrt((1 - (1 + variances) ** -0.5) / variances)
        shrinkers = (mixes.mT / np.sqrt(ridge)).astype(X.dtype) @ differences
        return cls(centre, weights, shrinkers)._lifted(X)

    def __call__(self, X: Floats) -> Floats:
        """Points on the unit sphere, as (cases, 2, coordinates + 1)."""
        points = np.pad(self._whitened(X), ((0, 0), (0, 0), (0, 1)))
        points[:, 0, -1] = self.lift
        points /= np.linalg.norm(points, axis=(1, 2), keepdims=True)
        return points

    def _whitened(self, X: Floats) -> Floats:
        halves = ((X - self.centre) * self.weights).swapaxes(0, 1)
        halves -= halves @ self.shrinkers.mT @ self.shrinkers
        if self.stretchers is not None:
            halves[0] += halves[0] @ self.stretchers.T @ self.stretchers
        return halves.swapaxes(0, 1)

    def _lifted(self, X: Floats) -> "WithinClassMap":
        typical = float(np.linalg.norm(self._whitened(X))) / len(X) ** 0.5
        return replace(self, lift=_LIFT * typical or 1.0)


@dataclass(frozen=True)
class MirrorDistance(EmbeddedDistance):
    """The distance from one embedded sequence to another or to its mirror image, if nearer."""

    def paired(self, a: Floats, b: Floats) -> Floats:
        return np.sqrt(paired_sq_distances(a, b))

    def cross(self, a: Floats, b: Floats) -> Floats:
        return np.sqrt(mirror_sq_distances(a.astype(float), b.astype(float)))


def mirror_sq_distances(a: Floats, b: Floats) -> Floats:
    """Squared distances between all of `a` and all of `b`, mirrored where that is nearer."""
    norms_a, norms_b = (np.vecdot(each, each).sum(axis=1) for each in (a, b))
    products = a[:, 0] @ b[:, 0].T + abs(a[:, 1] @ b[:, 1].T)
    return np.maximum(norms_a[:, None] + norms_b - 2 * products, 0)


def paired_sq_distances(a: Floats, b: Floats) -> Floats:
    """The same between a[i] and b[i], without the matrix product's loss of digits."""
    kept, given, mirrored = a[:, 0] - b[:, 0], a[:, 1] - b[:, 1], a[:, 1] + b[:, 1]
    min_sq_norms = np.minimum(np.vecdot(given, given), np.vecdot(mirrored, mirrored))
    return (np.vecdot(kept, kept) + min_sq_norms).astype(float)


def _variances(deviations: Floats, family: Ints) -> Floats:
    return np.bincount(family, np.einsum("ijk,ijk->k", deviations, deviations)) / len(deviations)


def _steadiness(deviations: Floats, differences: Floats, family: Ints) -> Floats:
    """A weight for each coordinate that grows with its whole variance over that within classes."""
    total, within = (np.einsum("ijk,ijk->k", x, x) / len(x) for x in (deviations, differences))
    typical = (np.bincount(family, within) / np.bincount(family))[family]
    floor = 1e-3 * typical + 1e-6 * total.mean() + 1e-12
    ratios = (total + floor) / (within + 0.05 * typical + floor)
    # The variances of a few cases are mostly chance.
    power = _STEADINESS * len(deviations) / (len(deviations) + 8)
    return (ratios / np.median(ratios)) ** power


def _from_classmates(X: Floats, codes: Ints, chosen: Ints, groups: Ints | None) -> Floats:
    """Each chosen case less a mean of its classmates, each mirrored to suit it.

    The nearest count most, so that a class may hold several views or actions.
    """
    sq_distances = mirror_sq_distances(X[chosen], X).astype(float) + 1e-6
    weights = (codes[chosen, None] == codes) / sq_distances**2
    weights[np.arange(len(chosen)), chosen] = 0
    if groups is not None:
        weights[groups[chosen, None] == groups] *= 1e-6
    alone = ~weights.any(axis=1)
    weights[alone, chosen[alone]] = 1
    weights = (weights / weights.sum(axis=1, keepdims=True)).astype(X.dtype)
    sides = np.sign(X[chosen, 1] @ X[:, 1].T)
    return X[chosen] - np.stack([weights @ X[:, 0], weights * sides @ X[:, 1]], axis=1)
