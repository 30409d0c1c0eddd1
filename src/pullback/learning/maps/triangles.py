"""The two families of "Learning Pullback Metrics for Linear Models", for any order and channels.

The stable AR(2) models form a triangle. With partial autocorrelations k1 and k2, its barycentric
coordinates are m = ((1 + k2)/2, (1 - k2)(1 - k1)/4, (1 - k2)(1 + k1)/4). A larger model has one
such triangle for lags (1, 2), (3, 4), ... of each channel, and each gets parameters of its own.
The noise and the coordinates between channels stay where they are.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, softmax

from pullback.core.arrays import Floats, Ints
from pullback.dynamics.models.batch import refuse_where
from pullback.dynamics.models.chart import Chart
from pullback.learning.maps.family import MapFamily, log_cosh


@dataclass(frozen=True)
class _TriangleMaps(MapFamily):
    order: int = 2
    channels: int = 1

    def adapted(self, chart: Chart, points: Floats) -> Self:
        return replace(self, order=chart.order, channels=chart.channels)

    def _columns(self) -> tuple[Ints, Ints]:
        """The coordinates of each triangle's odd and even lag."""
        own = np.arange(self.order * self.channels).reshape(self.order, self.channels)
        return own[:-1:2].ravel(), own[1::2].ravel()


@dataclass(frozen=True)
class SimplexMaps(_TriangleMaps):
    """F(m) = λ∘m / (λ·m), the paper's (10): a diffeomorphism of each triangle onto itself.

    With λ ∝ (e^2v, e^-u, e^u) and x = atanh k it reads x1 + u and
    x2 + v - ½ log(cosh(x1 + u) / cosh x1). The last lag of an odd order is shifted alone.
    """

    def n_parameters(self, width: int) -> int:
        return self.order * self.channels

    def weights(self, parameters: Floats) -> Floats:
        """λ, as (triangles, 3)."""
        u, v = (parameters[columns] for columns in self._columns())
        return softmax(np.stack([2 * v, -u, u], axis=1), axis=1)

    def apply(self, parameters: Floats, points: Floats) -> Floats:
        odd, even = self._columns()
        images = points.copy()
        images[:, : len(parameters)] += parameters
        images[:, even] -= (log_cosh(images[:, odd]) - log_cosh(points[:, odd])) / 2
        return images

    def invert(self, parameters: Floats, points: Floats) -> Floats:
        return self.apply(-parameters, points)

    def gradient(self, parameters: Floats, points: Floats, slopes: Floats) -> Floats:
        odd, even = self._columns()
        total = slopes[:, : len(parameters)].sum(axis=0)
        total[odd] -= (slopes[:, even] * np.tanh(points[:, odd] + parameters[odd])).sum(axis=0) / 2
        return total

    def log_determinant(self, parameters: Floats, points: Floats) -> Floats:
        return np.zeros(len(points))

    def log_determinant_gradient(
        self, parameters: Floats, points: Floats, weights: Floats
    ) -> Floats:
        return np.zeros_like(parameters)


@dataclass(frozen=True)
class CyclicMaps(_TriangleMaps):
    """F(m) = λ (m1, m2, m3) + (1 - λ) (m2, m3, m1), the paper's (19). The parameter is 1 - λ.

    It turns and shrinks each triangle, so it is one-to-one but not onto. The last lag of an odd
    order is left alone.
    """

    bounds = (0.0, 1.0)

    def n_parameters(self, width: int) -> int:
        return self.order // 2 * self.channels

    def weights(self, parameters: Floats) -> Floats:
        """λ, one for each triangle."""
        return 1 - parameters

    def apply(self, parameters: Floats, points: Floats) -> Floats:
        return self._placed(self._mixed(parameters, points)[0], points)

    def invert(self, parameters: Floats, points: Floats) -> Floats:
        image, stay, turn = self._barycentric(points), 1 - parameters, parameters
        source = (
            stay**2 * image
            - stay * turn * np.roll(image, -1, axis=0)
            + turn**2 * np.roll(image, -2, axis=0)
        ) / _area_ratio(parameters)
        refuse_where(
            source.min(axis=(0, 2), initial=1) <= 0,
            'is not the image of any model, since "cyclic" maps are not onto; use "simplex" maps',
        )
        return self._placed(source, points)

    def gradient(self, parameters: Floats, points: Floats, slopes: Floats) -> Floats:
        odd, even = self._columns()
        image, rate = self._mixed(parameters, points)
        odd_rate = rate[2] / image[2] - rate[1] / image[1]
        even_rate = rate[0] / (image[0] * (image[1] + image[2]))
        return (slopes[:, odd] * odd_rate + slopes[:, even] * even_rate).sum(axis=0) / 2

    def log_determinant(self, parameters: Floats, points: Floats) -> Floats:
        # The chart's area element is m1 m2 m3, up to a constant.
        ratios = self._barycentric(points) / self._mixed(parameters, points)[0]
        return np.log(ratios).sum(axis=(0, 2)) + np.log(_area_ratio(parameters)).sum()

    def log_determinant_gradient(
        self, parameters: Floats, points: Floats, weights: Floats
    ) -> Floats:
        image, rate = self._mixed(parameters, points)
        return weights @ ((6 * parameters - 3) / _area_ratio(parameters) - (rate / image).sum(0))

    def _barycentric(self, points: Floats) -> Floats:
        """m as (3, n, triangles), accurate up to the edges."""
        odd, even = (2 * points[:, columns] for columns in self._columns())
        return np.stack([expit(even), expit(-even) * expit(-odd), expit(-even) * expit(odd)])

    def _mixed(self, parameters: Floats, points: Floats) -> tuple[Floats, Floats]:
        """F(m), and its derivative in the parameter."""
        source = self._barycentric(points)
        turned = np.roll(source, -1, axis=0)
        return (1 - parameters) * source + parameters * turned, turned - source

    def _placed(self, m: Floats, points: Floats) -> Floats:
        odd, even = self._columns()
        placed = points.copy()
        placed[:, odd] = np.log(m[2] / m[1]) / 2
        placed[:, even] = np.log(m[0] / (m[1] + m[2])) / 2
        return placed


def _area_ratio(turn: Floats) -> Floats:
    return 1 - 3 * turn * (1 - turn)
