"""Linear maps in the chart."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.limits import MAP_WIDTH
from pullback.dynamics.models.chart import Chart
from pullback.learning.maps.family import MapFamily

#: The log of the most by which the symmetric factor stretches or shrinks any direction.
_MAX_LOG_STRETCH = 8.0
#: Mixing coordinates has far more freedom to overfit than weighting them, so it is made dearer.
_MIXING_UNIT = 0.5


@dataclass(frozen=True, eq=False)
class LinearMaps(MapFamily):
    """x ↦ c + (x - c) diag(e^w) exp(S), about the training mean c, with S symmetric.

    The eigenvalues of S are squashed into ±8, so every member is invertible in floating point.
    The parameters are w, then a square matrix whose symmetric part is 2S.
    """

    centre: Floats | float = 0.0

    bounds = (-np.inf, np.inf)

    def adapted(self, chart: Chart, points: Floats) -> Self:
        MAP_WIDTH.check(points.shape[1], "Each model")
        return replace(self, centre=points.mean(axis=0))

    def n_parameters(self, width: int) -> int:
        return width + width**2

    def resembling(self, matrix: Floats) -> Floats:
        stretches, axes = np.linalg.eigh(matrix)
        shares = (np.log(stretches) / _MAX_LOG_STRETCH).clip(-0.9, 0.9)
        exponent = (axes * _MAX_LOG_STRETCH * np.arctanh(shares)) @ axes.T
        return np.concatenate([np.zeros(len(matrix)), exponent.ravel() / _MIXING_UNIT])

    def matrix(self, parameters: Floats, width: int) -> Floats:
        """The (width, width) matrix that multiplies centred points from the right."""
        factors = _Factors(parameters, width)
        return factors.weights[:, None] * factors.mixing()

    def apply(self, parameters: Floats, points: Floats) -> Floats:
        return self.centre + (points - self.centre) @ self.matrix(parameters, points.shape[1])

    def invert(self, parameters: Floats, points: Floats) -> Floats:
        factors = _Factors(parameters, points.shape[1])
        return self.centre + (points - self.centre) @ factors.mixing(-1) / factors.weights

    def gradient(self, parameters: Floats, points: Floats, slopes: Floats) -> Floats:
        factors = _Factors(parameters, points.shape[1])
        axes = factors.axes
        by_mixing = factors.weights[:, None] * ((points - self.centre).T @ slopes)
        by_exponent = axes @ (axes.T @ by_mixing @ axes * factors.divided_differences()) @ axes.T
        return factors.packed((by_mixing * factors.mixing()).sum(axis=1), by_exponent)

    def log_determinant(self, parameters: Floats, points: Floats) -> Floats:
        factors = _Factors(parameters, points.shape[1])
        return np.full(len(points), np.log(factors.weights).sum() + factors.log_stretches.sum())

    def log_determinant_gradient(
        self, parameters: Floats, points: Floats, weights: Floats
    ) -> Floats:
        factors = _Factors(parameters, points.shape[1])
        by_exponent = (factors.axes * _squash_slope(factors.log_stretches)) @ factors.axes.T
        return weights.sum() * factors.packed(np.ones(points.shape[1]), by_exponent)


class _Factors:
    """The diagonal factor, and the symmetric one in its eigenbasis."""

    def __init__(self, parameters: Floats, width: int) -> None:
        square = parameters[width:].reshape(width, width)
        self.eigenvalues, self.axes = np.linalg.eigh(_MIXING_UNIT * (square + square.T) / 2)
        self.log_stretches = _squash(self.eigenvalues)
        self.log_weights = _squash(parameters[:width])
        self.weights = np.exp(self.log_weights)

    def mixing(self, power: int = 1) -> Floats:
        return (self.axes * np.exp(power * self.log_stretches)) @ self.axes.T

    def divided_differences(self) -> Floats:
        """The derivative of a function of a symmetric matrix, entry by entry in its eigenbasis."""
        stretches = np.exp(self.log_stretches)
        tangents = stretches * _squash_slope(self.log_stretches)
        gaps = self.eigenvalues[:, None] - self.eigenvalues
        quotients = (tangents[:, None] + tangents) / 2
        rises = stretches[:, None] - stretches
        return np.divide(rises, gaps, out=quotients, where=np.abs(gaps) > 1e-5)

    def packed(self, by_log_weights: Floats, by_exponent: Floats) -> Floats:
        """A gradient in the parameters, from its parts."""
        by_square = _MIXING_UNIT * (by_exponent + by_exponent.T) / 2
        return np.concatenate([by_log_weights * _squash_slope(self.log_weights), by_square.ravel()])


def _squash(values: Floats) -> Floats:
    return _MAX_LOG_STRETCH * np.tanh(values / _MAX_LOG_STRETCH)


def _squash_slope(squashed: Floats) -> Floats:
    return 1 - (squashed / _MAX_LOG_STRETCH) ** 2
