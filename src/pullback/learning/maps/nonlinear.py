"""A non-linear invertible family: a monotone warp of each coordinate, then a linear map."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from pullback.core.arrays import Floats
from pullback.dynamics.models.chart import Chart
from pullback.learning.maps.family import MapFamily, log_cosh
from pullback.learning.maps.linear import LinearMaps

#: Beyond this many spreads a warp is a shift to machine precision, and sinh could overflow.
_STRAIGHT = 60.0
_MIN_SPREAD = 0.05


@dataclass(frozen=True, eq=False)
class NonlinearMaps(MapFamily):
    """z ↦ asinh(e^v sinh z + b) on each standardised coordinate, then one of the `LinearMaps`.

    v stretches the middle of the data against its tails, and b one side against the other. Far
    from the data a warp has slope 1. The parameters are v, b, then the linear map's.
    """

    linear: LinearMaps = field(default_factory=LinearMaps)
    spreads: Floats | float = 1.0

    bounds = (-12.0, 12.0)

    def adapted(self, chart: Chart, points: Floats) -> Self:
        spreads = np.maximum(points.std(axis=0), _MIN_SPREAD)
        return replace(self, linear=self.linear.adapted(chart, points), spreads=spreads)

    def n_parameters(self, width: int) -> int:
        return 2 * width + self.linear.n_parameters(width)

    def resembling(self, matrix: Floats) -> Floats:
        return np.concatenate([np.zeros(2 * len(matrix)), self.linear.resembling(matrix)])

    def apply(self, parameters: Floats, points: Floats) -> Floats:
        gain, bias, rest = _split(parameters, points)
        return self.linear.apply(rest, self._warped(gain, bias, points))

    def invert(self, parameters: Floats, points: Floats) -> Floats:
        gain, bias, rest = _split(parameters, points)
        return self._warped(1 / gain, -bias / gain, self.linear.invert(rest, points))

    def gradient(self, parameters: Floats, points: Floats, slopes: Floats) -> Floats:
        gain, bias, rest = _split(parameters, points)
        scaled = gain * np.sinh(self._scores(points))
        by_warped = slopes @ self.linear.matrix(rest, points.shape[1]).T
        by_bias = by_warped * self.spreads / np.hypot(1, scaled + bias)
        by_rest = self.linear.gradient(rest, self._warped(gain, bias, points), slopes)
        return np.concatenate([(by_bias * scaled).sum(axis=0), by_bias.sum(axis=0), by_rest])

    def log_determinant(self, parameters: Floats, points: Floats) -> Floats:
        gain, bias, rest = _split(parameters, points)
        scores = self._scores(points)
        logs = log_cosh(scores) + np.log(gain / np.hypot(1, gain * np.sinh(scores) + bias))
        return logs.sum(axis=1) + self.linear.log_determinant(rest, points)

    def log_determinant_gradient(
        self, parameters: Floats, points: Floats, weights: Floats
    ) -> Floats:
        gain, bias, rest = _split(parameters, points)
        scaled = gain * np.sinh(self._scores(points))
        by_bias = -(scaled + bias) / (1 + (scaled + bias) ** 2)
        by_rest = self.linear.log_determinant_gradient(rest, points, weights)
        return np.concatenate([weights @ (1 + by_bias * scaled), weights @ by_bias, by_rest])

    def _scores(self, points: Floats) -> Floats:
        return ((points - self.linear.centre) / self.spreads).clip(-_STRAIGHT, _STRAIGHT)

    def _warped(self, gain: Floats, bias: Floats, points: Floats) -> Floats:
        scores = self._scores(points)
        return points + self.spreads * (np.arcsinh(gain * np.sinh(scores) + bias) - scores)


def _split(parameters: Floats, points: Floats) -> tuple[Floats, Floats, Floats]:
    """e^v, b, and the linear map's parameters."""
    log_gain, bias, rest = np.split(parameters, [points.shape[1], 2 * points.shape[1]])
    return np.exp(log_gain), bias, rest
