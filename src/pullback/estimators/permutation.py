"""Shuffling labels among independent units, and a statistic for how far their means differ."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.parallel import spans
from pullback.learning.groups import means_by

# This many columns of class indicators go into one matrix product.
_COLUMNS = 128
# No class counts as tighter than this share of the mean variance, which keeps its weight finite.
_MIN_VARIANCE = 1e-3


@dataclass(frozen=True, eq=False)
class Design:
    """The class of each unit, numbered from 0, and the stratum within which classes are swapped."""

    classes: Ints
    strata: Ints

    def centred(self, values: Floats) -> Floats:
        """(units, m) values less their stratum's mean, which no shuffle changes."""
        return values - means_by(self.strata, values)[self.strata]

    def statistics(
        self, statistic: Callable[[Floats], Floats], count: int, rng: np.random.Generator
    ) -> Floats:
        """`statistic` of (shuffles, classes, units) indicators: as observed, and `count` more."""
        order = np.argsort(self.strata, kind="stable")
        shuffles = np.tile(self.classes, (1 + count, 1))
        keys = self.strata[order] + rng.random((count, len(order)))
        shuffles[1:, order] = self.classes[order][keys.argsort(axis=1)]
        codes = np.arange(self.classes.max() + 1)[:, None]
        batches = spans(len(shuffles), max(_COLUMNS // len(codes), 1))
        return np.concatenate([statistic(1.0 * (shuffles[at, None] == codes)) for at in batches])

    def of_products(self, gram: Floats) -> Callable[[Floats], Floats]:
        """The statistic for units with these inner products, as (shuffles,)."""
        gram = self.centred(self.centred(gram).T)

        def statistic(members: Floats) -> Floats:
            sums = (members.reshape(-1, len(gram)) @ gram).reshape(members.shape)
            return self._welch(members @ gram.diagonal(), sums @ members.mT)

        return statistic

    def of_columns(self, values: Floats) -> Callable[[Floats], Floats]:
        """The statistic for each column of (units, m) values, as (shuffles, m)."""
        values = self.centred(values)
        sq_values = values**2

        def statistic(members: Floats) -> Floats:
            sums = (members @ values).mT
            return self._welch((members @ sq_values).mT, sums[..., None] * sums[..., None, :])

        return statistic

    def _welch(self, sq_sums: Floats, products: Floats) -> Floats:
        """Σ w ‖mean - weighted mean of all‖² over the classes, with w = count / variance.

        It takes each class's sum of squares (..., k), and the products of their sums (..., k, k).
        Unlike the usual F, it is not fooled by a small class that is merely more varied.
        """
        counts = np.bincount(self.classes)
        products = products / np.outer(counts, counts)
        sq_norms = products.diagonal(axis1=-2, axis2=-1)
        variances = np.maximum(sq_sums - counts * sq_norms, 0) / (counts - 1)
        floor = _MIN_VARIANCE * abs(sq_sums.sum(axis=-1, keepdims=True)) / counts.sum()
        weights = counts / (variances + floor + 1e-100)
        sq_distances = sq_norms[..., None] + sq_norms[..., None, :] - 2 * products
        between = np.einsum("...i,...ij,...j->...", weights, sq_distances, weights)
        return between / (2 * weights.sum(axis=-1) * (len(counts) - 1))


def p_values(observed: Floats, statistics: Floats) -> Floats:
    """The share of `statistics` that reach each observed value, rounding apart."""
    return (statistics >= (observed - 1e-9 * abs(observed))[..., None]).mean(axis=-1)


def holm(values: Floats) -> Floats:
    """p-values corrected for their number, by Holm's step-down method."""
    order = np.argsort(values)
    corrected = np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1))
    return np.minimum(corrected, 1)[np.argsort(order)]
