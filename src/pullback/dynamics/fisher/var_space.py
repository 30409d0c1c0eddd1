"""VAR(p) with its noise covariance: ds² = tr(dΦ Γ dΦᵀ Σ⁻¹) + ½ tr[(Σ⁻¹dΣ)²]."""

from dataclasses import dataclass

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.errors import PullbackError
from pullback.dynamics.ar import ARModels
from pullback.dynamics.fisher.coordinates import flattened
from pullback.dynamics.fisher.filter_space import FilterSpace, System, inverse
from pullback.dynamics.lags import companion
from pullback.dynamics.reflections import from_reflections, to_reflections
from pullback.dynamics.stein import gramian, squarings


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


def lags_between(start: Floats, end: Floats, progress: Floats) -> Floats:
    """Stable lag matrices (n, p, d, d) from those of one stable polynomial to those of another.

    The path is straight in the reflection coefficients, or, if rounding spoils these, in the lags.
    """
    noise = np.tile(np.eye(start.shape[1]), (2, 1, 1))
    try:
        first, last = to_reflections(ARModels.from_matrices(np.stack([start, end]), noise))
        return from_reflections(first + np.multiply.outer(progress, last - first)).matrices
    except (np.linalg.LinAlgError, PullbackError):
        return start + np.multiply.outer(progress, end - start)


class VARSpace(FilterSpace):
    def __init__(self, order: int, channels: int) -> None:
        super().__init__(order * channels**2, channels)
        self.order = order

    def _lags(self, rows: Floats) -> Floats:
        return rows[:, : self.size].reshape(len(rows), self.order, self.channels, self.channels)

    def _input(self) -> Floats:
        return np.eye(self.order * self.channels, self.channels)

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
        return self.channels * (lagged - self.order * noise)

    def _filter_cometric(self, points: Floats, exact: bool) -> _KroneckerCometric:
        precision = inverse(self._lag_covariance(points), 0.0 if exact else 1e-13)
        return _KroneckerCometric(self._noise(points).covariance, precision)

    def _mixed(self, points: Floats, mixing: Floats, unmixing: Floats) -> Floats:
        return flattened(mixing[..., None, :, :] @ self._lags(points) @ unmixing[..., None, :, :])

    def contracted(self, points: Floats, radius: Floats) -> Floats:
        powers = np.repeat(np.arange(1, self.order + 1), self.channels**2)
        return np.hstack(
            [points[:, : self.size] * radius[:, None] ** powers, points[:, self.size :]]
        )

    def _between(self, start: Floats, end: Floats, progress: Floats) -> Floats:
        first, last = self._lags(np.stack([start, end]))
        return flattened(lags_between(first, last, progress))
