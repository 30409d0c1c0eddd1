"""ARMA and state-space models, whose metric is singular wherever a pole meets a zero."""

from abc import abstractmethod

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.dynamics.fisher.coordinates import flattened, unflattened
from pullback.dynamics.fisher.filter_space import (
    DenseCometric,
    FilterSpace,
    System,
    gramian,
    inverse,
    squarings,
)
from pullback.dynamics.fisher.var_space import lags_between
from pullback.dynamics.lags import observer_form
from pullback.dynamics.stein import solve_stein

_DAMPING = 1e-6


class _InnovationSpace(FilterSpace):
    """Filters x' = Ax + Ke, y = Cx + e, whose (A, K, C) are affine in the coordinates.

    With y fixed, the state changes by ẋ' = (A - KC) ẋ + (dA - K dC) x + dK e, and the innovation by
    -(dC x + C ẋ). So the change of the innovation is a filter with the state (x, ẋ).
    """

    @abstractmethod
    def _realization(self, points: Floats) -> System: ...

    @abstractmethod
    def _from_realization(self, by: System) -> Floats:
        """A gradient in the coordinates from one in (A, K, C)."""

    def _change(self, velocities: Floats) -> System:
        A, K, C = self._realization(velocities)
        fixed_A, _, fixed_C = self._realization(np.zeros_like(velocities[:1]))
        return A - fixed_A, K, C - fixed_C

    def _system(self, points: Floats, velocities: Floats) -> System:
        (A, K, C), (dA, dK, dC) = self._realization(points), self._change(velocities)
        moves = np.block([[A, np.zeros_like(A)], [dA - K @ dC, A - K @ C]])
        return moves, np.concatenate([K, dK], axis=1), np.concatenate([dC, C], axis=2)

    def _pulled_back(self, points: Floats, velocities: Floats, by: System) -> tuple[Floats, Floats]:
        (_, K, C), (_, _, dC) = self._realization(points), self._change(velocities)
        n = K.shape[1]
        by_A, by_coupling, by_inverse = by[0][:, :n, :n], by[0][:, n:, :n], by[0][:, n:, n:]
        by_K = by[1][:, :n] - by_coupling @ dC.mT - by_inverse @ C.mT
        force = by_A + by_inverse, by_K, by[2][:, :, n:] - K.mT @ by_inverse
        momentum = by_coupling, by[1][:, n:], by[2][:, :, :n] - K.mT @ by_coupling
        return self._from_realization(force), self._from_realization(momentum)

    def _filter_tensor(self, points: Floats) -> Floats:
        units = np.eye(self.size, points.shape[1])
        tensors = np.empty((len(points), self.size, self.size))
        group = max(1, 256 // max(self.size, 1))
        for first in range(0, len(points), group):
            some = points[first : first + group]
            momenta = self.momentum(np.repeat(some, self.size, 0), np.tile(units, (len(some), 1)))
            tensors[first : first + group] = momenta[:, : self.size].reshape(-1, *tensors.shape[1:])
        return (tensors + tensors.mT) / 2

    def _filter_cometric(self, points: Floats, exact: bool) -> DenseCometric:
        tensors = self._filter_tensor(points)
        if not exact:
            return DenseCometric(np.linalg.inv(tensors + _DAMPING * np.eye(self.size)))
        # Nearly a pseudo-inverse, so that a change of basis gets no velocity from rounding.
        damped = inverse(tensors, 1e-10)
        return DenseCometric(damped @ tensors @ damped)


class ARMASpace(_InnovationSpace):
    def __init__(self, p: int, q: int, channels: int) -> None:
        super().__init__((p + q) * channels**2, channels)
        self.p, self.q = p, q

    def _lags(self, rows: Floats) -> Floats:
        """The AR lags and then the MA lags."""
        return rows[:, : self.size].reshape(len(rows), self.p + self.q, *[self.channels] * 2)

    def _realization(self, points: Floats) -> System:
        lags = self._lags(points)
        return observer_form(lags[:, : self.p], lags[:, self.p :])

    def _from_realization(self, by: System) -> Floats:
        by_A, by_K, _ = by
        by_ar = (by_A[:, :, : self.channels] + by_K)[:, : self.p * self.channels]
        return flattened(by_ar, by_K[:, : self.q * self.channels])

    def _mixed(self, rows: Floats, mixing: Floats, unmixing: Floats) -> Floats:
        return flattened(mixing @ self._lags(rows) @ unmixing)

    def contracted(self, points: Floats, radius: Floats) -> Floats:
        powers = np.r_[1 : self.p + 1, 1 : self.q + 1].repeat(self.channels**2)
        return np.hstack(
            [points[:, : self.size] * radius[:, None] ** powers, points[:, self.size :]]
        )

    def _between(self, start: Floats, end: Floats, progress: Floats) -> Floats:
        points = super()._between(start, end, progress)
        first, last = self._lags(np.stack([start, end]))
        ar = lags_between(first[: self.p], last[: self.p], progress)
        ma = -lags_between(-first[self.p :], -last[self.p :], progress)
        points[:, : self.size] = flattened(ar, ma)
        return points


class StateSpace(_InnovationSpace):
    """All bases of the state are kept. Changing the basis is a motion of no length."""

    def __init__(self, states: int, channels: int) -> None:
        super().__init__(states * (states + 2 * channels), channels)
        self.shapes = [(states, states), (states, channels), (channels, states)]

    def _realization(self, points: Floats) -> System:
        A, K, C, _ = unflattened(points, self.shapes)
        return A, K, C

    def _from_realization(self, by: System) -> Floats:
        return flattened(*by)

    def _mixed(self, rows: Floats, mixing: Floats, unmixing: Floats) -> Floats:
        A, K, C = self._realization(rows)
        return flattened(A, K @ unmixing, mixing @ C)

    def contracted(self, points: Floats, radius: Floats) -> Floats:
        A, K, C, noise = unflattened(points, self.shapes)
        return flattened(radius[:, None, None] * A, radius[:, None, None] * K, C, noise)

    def log_volume(self, points: Floats) -> Floats:
        raise InputError(
            "the volume element of (A, K, C) is zero, since a change of basis has no length; "
            "convert the models with to_arma"
        )

    def _aligned(self, start: Floats, end: Floats) -> Floats:
        """`end` in the basis whose future outputs are most like those of `start`'s states."""
        if np.array_equal(start[: self.size], end[: self.size]):
            return end
        A, K, C = self._realization(np.stack([start, end]))
        sizes, axes = np.linalg.eigh(gramian(squarings(A.mT), C.mT))
        # A state that is never seen, such as padding, keeps the scale of the best seen one.
        largest = sizes[:, -1:] + (sizes[:, -1:] == 0)
        scales = np.sqrt(np.where(sizes > 1e-12 * largest, sizes, largest))[:, None]
        into, back = (axes * scales).mT, axes / scales
        overlap = solve_stein(A[0].T, A[1].T, C[0].T @ C[1])
        left, _, right = np.linalg.svd(back[0].T @ overlap @ back[1])
        turn = left @ right
        change, undo = back[0] @ turn @ into[1], back[1] @ turn.T @ into[0]
        aligned = flattened(change @ A[1:] @ undo, change @ K[1:], C[1:] @ undo)
        return np.concatenate([aligned[0], end[self.size :]])
