"""VAR(p) with its noise covariance: ds² = tr(dΦ Γ dΦᵀ Σ⁻¹) + ½ tr[(Σ⁻¹dΣ)²]."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pullback.core.arrays import Floats
from pullback.dynamics.distances.fisher.coordinates import flattened
from pullback.dynamics.distances.fisher.filter_space import System, inverse
from pullback.dynamics.distances.fisher.lag_space import LagSpace
from pullback.dynamics.distances.fisher.quadrature import grids
from pullback.dynamics.distances.fisher.solver import compiled_paths
from pullback.dynamics.models.lags import companion
from pullback.dynamics.models.stein import gramian, squarings

# The multiply-adds that the first grid may take in compiled code, which Ctrl-C cannot stop. The
# n-th gets an n-th of them, and a search that needs more is made in NumPy.
_WORK_PER_GRID = 1e10
_MIN_TRIALS, _MAX_TRIALS = 30, 200
_MAX_PAIRS_PER_CALL = 8


def _side_by_side(rows: Floats, channels: int) -> Floats:
    """Rows of lag matrices as Φ = [Φ1 ... Φp], of shape (n, d, pd)."""
    count, order = len(rows), rows.shape[1] // channels**2
    lags = rows.reshape(count, order, channels, channels)
    return lags.transpose(0, 2, 1, 3).reshape(count, channels, order * channels)


def _as_rows(wide: Floats) -> Floats:
    count, channels, size = wide.shape
    return flattened(
        wide.reshape(count, channels, size // channels, channels).transpose(0, 2, 1, 3)
    )


def _in_coordinate_order(products: Floats) -> Floats:
    """The matrices (..., pd², pd²) of the maps Φ -> left Φ right, given as (..., d, d, pd, pd)."""
    *batch, d, _, size, _ = products.shape
    split = products.reshape(*batch, d, d, size // d, d, size // d, d)
    return np.einsum("...ikpjql->...pijqkl", split).reshape(*batch, size * d, size * d)


@dataclass(frozen=True)
class _KroneckerCometric:
    """Φ -> Σ Φ Γ⁻¹, which is never written out at each node."""

    noise: Floats
    precision: Floats

    def times(self, momenta: Floats) -> Floats:
        return _as_rows(self.noise @ _side_by_side(momenta, self.noise.shape[1]) @ self.precision)

    def mean(self, weights: Floats) -> Floats:
        weighted = weights[:, None, None] * self.noise
        return _in_coordinate_order(np.tensordot(weighted, self.precision, (0, 0)))


class VARSpace(LagSpace):
    def __init__(self, order: int, channels: int) -> None:
        super().__init__(order, 0, channels)

    def _compiled(
        self, starts: Floats, ends: Floats, tolerance: float
    ) -> Iterator[tuple[float, Floats]]:
        """Paths from starts of unit noise; NaN where the kernel's share of work is too small."""
        # Those of one trial at one node, with a third of a preconditioner and with overheads.
        work = 30 * (self.p * self.channels) ** 3 + self.size**3 / 100 + 4e4
        trials = _WORK_PER_GRID / work
        if self.size == 0 or trials < _MIN_TRIALS * len(grids()[0].times):
            return ((np.nan, starts[:0]) for _ in starts)
        shares = [trials / (n * len(grid.times)) for n, grid in enumerate(grids(), 1)]
        # A grid's detours alone take six trials.
        limited = tuple(
            grid._replace(patience=min(grid.patience, _MAX_TRIALS, int(share) if share > 6 else 0))
            for grid, share in zip(grids(), shares, strict=True)
        )
        together = int(np.clip(trials // 2e4, 1, _MAX_PAIRS_PER_CALL))
        return compiled_paths(self.channels, starts, ends, limited, tolerance, together)

    def _search(self, start: Floats, end: Floats, tolerance: float) -> tuple[float, Floats]:
        length, bend = next(self._compiled(start[None], end[None], tolerance))
        return super()._search(start, end, tolerance) if np.isnan(length) else (length, bend)

    def lengths(self, starts: Floats, ends: Floats, tolerance: float) -> Floats:
        found = self._compiled(*self._simplified(starts, ends), tolerance)
        lengths = np.array([length for length, _ in found])
        hard = np.isnan(lengths)
        if hard.any():
            lengths[hard] = super().lengths(starts[hard], ends[hard], tolerance)
        return lengths

    def _input(self) -> Floats:
        return np.eye(self.p * self.channels, self.channels)

    def _lag_covariance(self, points: Floats) -> Floats:
        powers = squarings(companion(self._lags(points)))
        return gramian(powers, self._input() @ self._noise(points).root)

    def _system(self, points: Floats, velocities: Floats) -> System:
        change = _side_by_side(velocities[:, : self.size], self.channels)
        return companion(self._lags(points)), self._input(), change

    def _pulled_back(self, points: Floats, velocities: Floats, by: System) -> tuple[Floats, Floats]:
        return _as_rows(self._input().T @ by[0]), _as_rows(by[2])

    def _filter_tensor(self, points: Floats) -> Floats:
        whitener, lagged = self._noise(points).whitener, self._lag_covariance(points)
        return _in_coordinate_order(np.einsum("nik,njl->nikjl", whitener.mT @ whitener, lagged))

    def _filter_log_determinant(self, points: Floats) -> Floats:
        lagged = np.linalg.slogdet(self._lag_covariance(points)).logabsdet
        noise = points[:, self.size : self.size + self.channels].sum(axis=1)
        return self.channels * (lagged - self.p * noise)

    def _filter_cometric(self, points: Floats, exact: bool) -> _KroneckerCometric:
        precision = inverse(self._lag_covariance(points), 0.0 if exact else 1e-13)
        return _KroneckerCometric(self._noise(points).covariance, precision)
