"""One-channel AR(p): the compiled metric of the coefficients, times a flat line for the noise."""

import math
from collections.abc import Iterator

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.compiled.vector_math import as_columns
from pullback.dynamics.distances.fisher import ar_kernels
from pullback.dynamics.distances.fisher.quadrature import grids
from pullback.dynamics.distances.fisher.solver import compiled_paths, shortest_path
from pullback.dynamics.distances.fisher.space import Space
from pullback.dynamics.models.lags import step_down

_NOISE_METRIC = 0.5
# A kernel must return in time for Ctrl-C, even from the hardest pairs. Past this order the solver's
# loop runs in Python, where it costs little beside the metric.
_HIGHEST_COMPILED_ORDER = 24
_PAIRS_PER_CALL = 16


class ARSpace(Space):
    def __init__(self, order: int) -> None:
        self.order = order

    def _log_variances(self, points: Floats) -> Floats:
        """Of the prediction errors from 0, 1, ..., p - 1 lags, under unit noise."""
        reflections = step_down(points[:, :-1])[:, ::-1]
        return -np.cumsum(np.log1p(-reflections) + np.log1p(reflections), axis=1)[:, ::-1]

    def _inverse_root(self, points: Floats) -> Floats:
        """Upper triangular R with R Rᵀ = Γ⁻¹."""
        columns = as_columns(points[:, :-1])
        root = ar_kernels.inverse_root(columns, np.ones(columns.shape[1]))
        return root.transpose(2, 0, 1)[: len(points)]

    def _gradients(self, points: Floats, velocities: Floats) -> tuple[Floats, Floats]:
        """Half of those of vᵀΓv, in position and in velocity."""
        _, *gradients, _ = ar_kernels.lagrangian(
            *(as_columns(x[:, :-1]) for x in (points, velocities))
        )
        force, momentum = (gradient.T[: len(points)] / 2 for gradient in gradients)
        return force, momentum

    def tensor(self, points: Floats) -> Floats:
        root = np.linalg.inv(self._inverse_root(points))
        tensor = np.zeros((len(points), self.order + 1, self.order + 1))
        tensor[:, :-1, :-1], tensor[:, -1, -1] = root.mT @ root, _NOISE_METRIC
        return tensor

    def log_volume(self, points: Floats) -> Floats:
        return (self._log_variances(points).sum(axis=1) + np.log(_NOISE_METRIC)) / 2

    def momentum(self, points: Floats, velocities: Floats) -> Floats:
        _, momentum = self._gradients(points, velocities)
        return np.hstack([momentum, _NOISE_METRIC * velocities[:, -1:]])

    def flow(self, points: Floats, momenta: Floats) -> tuple[Floats, Floats]:
        root = self._inverse_root(points)
        velocities, forces = momenta / _NOISE_METRIC, np.zeros_like(momenta)
        velocities[:, :-1] = (root @ (root.mT @ momenta[:, :-1, None]))[:, :, 0]
        forces[:, :-1], _ = self._gradients(points, velocities)
        return velocities, forces

    def contracted(self, points: Floats, radius: Floats) -> Floats:
        return points * radius[:, None] ** np.append(np.arange(1, self.order + 1), 0)

    def _bends(
        self, starts: Floats, ends: Floats, tolerance: float
    ) -> Iterator[tuple[float, Floats]]:
        """The solver's answer for the coefficients of each pair of rows."""
        starts, ends = starts[:, :-1].copy(), ends[:, :-1].copy()
        if self.order > _HIGHEST_COMPILED_ORDER:
            pairs = zip(starts, ends, strict=True)
            return (shortest_path(ar_kernels, *pair, grids(), tolerance) for pair in pairs)
        together = _PAIRS_PER_CALL if self.order <= 12 else 2
        return compiled_paths(None, starts, ends, grids(), tolerance, together)

    def lengths(self, starts: Floats, ends: Floats, tolerance: float) -> Floats:
        lengths = np.array([length for length, _ in self._bends(starts, ends, tolerance)])
        return np.sqrt(lengths**2 + _NOISE_METRIC * (ends[:, -1] - starts[:, -1]) ** 2)

    def geodesics(
        self, starts: Floats, ends: Floats, tolerance: float
    ) -> Iterator[tuple[float, Floats]]:
        found = self._bends(starts, ends, tolerance)
        for (length, bend), chord in zip(found, ends - starts, strict=True):
            velocities = chord[:, None].repeat(bend.shape[1], axis=1)
            velocities[:-1] += bend
            yield math.sqrt(length**2 + _NOISE_METRIC * chord[-1] ** 2), velocities
