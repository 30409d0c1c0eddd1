"""ARMA and state-space models, whose metric is singular wherever a pole meets a zero."""

from abc import abstractmethod
from copy import copy

import numpy as np

from pullback.core.arrays import Floats
from pullback.dynamics.distances.fisher.coordinates import (
    echelon_realization,
    flattened,
    unflattened,
)
from pullback.dynamics.distances.fisher.filter_space import (
    DenseCometric,
    FilterSpace,
    System,
    inverse,
)
from pullback.dynamics.distances.fisher.lag_space import LagSpace
from pullback.dynamics.distances.fisher.quadrature import grid_of, grids
from pullback.dynamics.distances.fisher.solver import shortest_path
from pullback.dynamics.models.lags import observer_form

# Where a pole meets a zero, the two can slide together at no cost, and a path through such a place
# has a corner that no grid resolves. Adding a little of the flat metric rounds the corner.
_DAMPINGS = (0.0, 1e-4, 1e-3, 1e-2, 1e-1)
_PATIENCE = 80


class _InnovationSpace(FilterSpace):
    """Filters x' = Ax + Ke, y = Cx + e, whose (A, K, C) are affine in the coordinates.

    With y fixed, the state changes by ẋ' = (A - KC) ẋ + (dA - K dC) x + dK e, and the innovation by
    -(dC x + C ẋ). So the change of the innovation is a filter with the state (x, ẋ).
    """

    damping = 0.0

    @abstractmethod
    def _realization(self, points: Floats) -> System: ...

    @abstractmethod
    def _from_realization(self, by: System) -> Floats:
        """The transpose of the linear part of `_realization`."""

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
        ridge = 1e-14 if exact else self.damping + 1e-6
        return DenseCometric(
            inverse(self._filter_tensor(points) + ridge * np.eye(self.size), 1e-14)
        )

    def lagrangian(self, position: Floats, velocity: Floats) -> tuple[Floats, ...]:
        speed, force, momentum, metric = super().lagrangian(position, velocity)
        momentum[: self.size] += 2 * self.damping * velocity[: self.size]
        speed += self.damping * (velocity[: self.size] ** 2).sum(axis=0)
        return speed, force, momentum, metric

    def _search(self, start: Floats, end: Floats, tolerance: float) -> tuple[float, Floats]:
        """The path under the least damping that settles, and its length under the true metric."""
        damped = copy(self)
        quick = tuple(grid._replace(patience=_PATIENCE) for grid in grids()[:4])
        for damping in _DAMPINGS:
            damped.damping = damping
            length, bend = shortest_path(damped, start, end, quick, tolerance)
            if not np.isnan(length):
                grid, chord = grid_of(bend), end - start
                points = start + np.outer(grid.times, chord) + (bend @ grid.integral).T
                speeds = np.sqrt(self._evaluate(points, bend.T + chord)[0].clip(0))
                return float(grid.weights @ speeds), bend
        return length, bend


class ARMASpace(_InnovationSpace, LagSpace):
    def _realization(self, points: Floats) -> System:
        lags = self._lags(points)
        return observer_form(lags[:, : self.p], lags[:, self.p :])

    def _from_realization(self, by: System) -> Floats:
        by_A, by_K, _ = by
        by_ar = (by_A[:, :, : self.channels] + by_K)[:, : self.p * self.channels]
        return flattened(by_ar, by_K[:, : self.q * self.channels])


class EchelonSpace(_InnovationSpace):
    """State-space models in the echelon form (F, K) of `to_coordinates`."""

    def __init__(self, states: int, channels: int) -> None:
        super().__init__(2 * states * channels, channels)
        self.states = states

    def _parts(self, rows: Floats) -> list[Floats]:
        """F, K and the noise."""
        return unflattened(rows, [(self.channels, self.states), (self.states, self.channels)])

    def _realization(self, points: Floats) -> System:
        return echelon_realization(*self._parts(points)[:2])

    def _from_realization(self, by: System) -> Floats:
        by_A, by_K, by_C = by
        return flattened(np.concatenate([by_C, by_A], axis=1)[:, self.states :], by_K)

    def _mixed(self, points: Floats, mixing: Floats, unmixing: Floats) -> Floats:
        """Only a lower triangular `mixing` keeps the echelon form."""
        (A, K, C), m = self._realization(points), self.states
        into, back = (
            np.kron(np.eye(m // self.channels + 1), each)[..., :m, :m]
            for each in (mixing, unmixing)
        )
        return self._from_realization((into @ A @ back, into @ K @ unmixing, mixing @ C @ back))

    def contracted(self, points: Floats, radius: Floats) -> Floats:
        (F, K, noise), radius = self._parts(points), radius[:, None, None]
        now, later = np.split(
            np.arange(self.states + self.channels) // self.channels, [self.states]
        )
        return flattened(
            F * radius ** (later[:, None] - now), K * radius ** (now[:, None] + 1), noise
        )

    def _simplified(self, starts: Floats, ends: Floats) -> tuple[Floats, Floats]:
        return starts, ends
