"""A fitted map that is quick for one case at a time."""

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import fast_kernel
from pullback.learning.discriminant.map import DiscriminantMap

_MAX_ROWS = 4


class SingleCaseMap(DiscriminantMap):
    """One case's time goes in reading the anchors from memory, so they are kept in 16 bits too.

    Over thousands of coordinates, their rounding averages out to about that of a float32 sum.
    """

    def __init__(self, fitted: DiscriminantMap) -> None:
        self.__dict__.update(vars(fitted))
        self._units = abs(self.anchors_).max(axis=1) / 32767 + np.float32(1e-30)
        self._short = np.rint(self.anchors_ / self._units[:, None]).astype(np.int16)
        self._scores = super()._anchor_scores()

    def _anchor_scores(self) -> Floats:
        return self._scores

    def _to_anchors(self, weighted: Floats) -> Floats:
        if len(weighted) > _MAX_ROWS:
            return super()._to_anchors(weighted)
        products = np.empty((len(weighted), len(self._short)), weighted.dtype)
        _products(weighted, self._short, products)
        sq_norms = np.vecdot(weighted, weighted)[:, None] + self.sq_norms_
        return np.maximum(sq_norms - 2 * self._units * products, 0)


@fast_kernel
def _products(rows: Floats, anchors: Ints, out: Floats) -> None:
    for column in range(len(anchors)):
        for row in range(len(rows)):
            total = np.float32(0)
            for at in range(rows.shape[1]):
                total += rows[row, at] * np.float32(anchors[column, at])
            out[row, column] = total
