"""The pixels of one picture sorted into a few clusters, so that a distribution is a histogram."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import fast_kernel
from pullback.core.compiled.simd import WIDTH, broadcast, load, store, where
from pullback.vision.pictures import blur
from pullback.vision.segmentation.appearance import log_odds

_N_CLUSTERS = 64
_SAMPLES = 3000
# Local histograms are kept on a grid of this many cells a side, and blurred by this many cells.
_CELLS, _REACH = 12, 2.0
_LOCAL_SHARE = 0.7


@dataclass(frozen=True, eq=False)
class Codebook:
    """The `centres` of the clusters, (clusters, features), and each pixel's cluster in `codes`."""

    centres: Floats
    codes: Ints

    @classmethod
    def of(cls, features: Floats) -> "Codebook":
        """By k-means on (height, width, features)."""
        rows = features.reshape(-1, features.shape[2])
        sample = rows[np.random.default_rng(0).integers(len(rows), size=_SAMPLES)]
        centres = np.unique(sample[:_N_CLUSTERS], axis=0)
        for _ in range(4):
            codes = _nearest(sample, centres)
            counts = np.bincount(codes)
            sums = np.column_stack([np.bincount(codes, column) for column in sample.T])
            centres = (sums[counts > 0] / counts[counts > 0, None]).astype(np.float32)
        return cls(centres, _nearest(rows, centres).reshape(features.shape[:2]))

    def evidence(self, inside: Floats, outside: Floats, local: bool = True) -> Floats:
        """log p(pixel | object) - log p(pixel | background), from each pixel's weight in each.

        With `local`, each distribution mixes in the histogram of the pixels nearby.
        """
        bins, grid = self._bins

        def density(weights: Floats) -> Floats:
            own = np.bincount(bins.ravel(), weights.ravel(), np.prod(grid)).astype(np.float32)
            counts = own.reshape(grid) + 1e-9
            overall = counts.sum(axis=(0, 1)) / counts.sum()
            near = blur(counts, _REACH) + 0.02 * self._side**2 * overall
            near /= near.sum(axis=2, keepdims=True)
            return overall + local * _LOCAL_SHARE * (near - overall)

        return log_odds(density(inside), density(outside), 0.02 / grid[2]).take(bins)

    @property
    def _side(self) -> float:
        return max(float(np.sqrt(self.codes.size)) / _CELLS, 1)

    @cached_property
    def _bins(self) -> tuple[Ints, tuple[int, int, int]]:
        """Each pixel's place in the table of (cell's row, cell's column, cluster), and its size."""
        rows, columns = ((np.arange(n) / self._side).astype(int) for n in self.codes.shape)
        grid = rows[-1] + 1, columns[-1] + 1, len(self.centres)
        return (rows[:, None] * grid[1] + columns) * grid[2] + self.codes, grid


def _nearest(rows: Floats, centres: Floats) -> Ints:
    columns = np.zeros((rows.shape[1], len(rows) + -len(rows) % WIDTH), np.float32)
    columns[:, : len(rows)] = rows.T
    codes = np.empty(columns.shape[1], np.float32)
    _find_nearest(columns, centres, codes)
    return codes[: len(rows)].astype(np.intp)


@fast_kernel
def _find_nearest(columns: Floats, centres: Floats, codes: Floats) -> None:
    for first in range(0, len(codes), WIDTH):
        nearest, code = broadcast(np.float32(np.inf)), broadcast(np.float32(0))
        for cluster in range(len(centres)):
            sq_distance = broadcast(np.float32(0))
            for feature in range(len(columns)):
                gap = load(columns, (feature, first)) - centres[cluster, feature]
                sq_distance += gap * gap
            is_nearer = sq_distance < nearest
            code, nearest = where(is_nearer, cluster, code), where(is_nearer, sq_distance, nearest)
        store(codes, first, code)
