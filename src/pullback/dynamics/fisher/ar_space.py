"""One-channel AR(p): the compiled metric of the coefficients, times a flat line for the noise."""

from collections.abc import Iterator

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.parallel import spans
from pullback.core.vector_math import as_columns
from pullback.dynamics.fisher import ar_kernels
from pullback.dynamics.fisher.quadrature import grids
from pullback.dynamics.fisher.solver import shortest_ar_paths
from pullback.dynamics.fisher.space import Space
from pullback.dynamics.lags import step_down

_NOISE_METRIC = 0.5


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
        _, *gradients = ar_kernels.lagrangian(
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

    def geodesics(
        self, starts: Floats, ends: Floats, tolerance: float
    ) -> Iterator[tuple[float, Floats]]:
        # Even for the hardest pairs, a call returns in time for Ctrl-C.
        for span in spans(len(starts), max(1, 2000 // max(self.order, 10) ** 2)):
            a, b = starts[span], ends[span]
            bends = np.empty((len(a), self.order + 1, len(grids()[-1].times)))
            lengths, counts = shortest_ar_paths(
                a[:, :-1].copy(), b[:, :-1].copy(), grids(), tolerance, bends
            )
            chords = b - a
            lengths = np.sqrt(lengths**2 + _NOISE_METRIC * chords[:, -1] ** 2)
            bends[:, -1] = 0
            for length, bend, count, chord in zip(lengths, bends, counts, chords, strict=True):
                yield length, bend[:, :count] + chord[:, None]
