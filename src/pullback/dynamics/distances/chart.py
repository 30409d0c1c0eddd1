"""The Euclidean distance in the chart: the base under which a learned metric is cheapest."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pullback.core.arrays import Floats
from pullback.core.distance import MatrixDistance
from pullback.dynamics.ar import ARModels
from pullback.dynamics.chart import Chart, as_ar_models
from pullback.dynamics.convert import in_one_class

#: A squared distance below this share of the squared lengths has lost digits in the product.
_CANCELLED = 1e-5


@dataclass(frozen=True)
class ChartDistance(MatrixDistance):
    """‖x(a) - x(b)‖, for the coordinates x of `Chart`. It includes the noise."""

    tile = 512

    def prepare(self, *batches: Any) -> tuple[Floats, ...]:
        models = in_one_class(*map(as_ar_models, batches))
        return tuple(Chart.of(each).points(each) for each in models)

    def paired(self, a: Floats, b: Floats) -> Floats:
        return np.linalg.norm(a - b, axis=1)

    def cross(self, a: Floats, b: Floats) -> Floats:
        return np.sqrt(squared_distances(a, b))

    def mean(self, models: Any, weights: ArrayLike | None = None) -> ARModels:
        """The model that minimises the weighted sum of squared distances, as a batch of one."""
        chart = Chart.of(as_ar_models(models))
        return chart.models(np.average(chart.points(models), 0, weights, keepdims=True))


def squared_distances(a: Floats, b: Floats) -> Floats:
    """All squared distances between rows, by one matrix product; equal rows give exactly 0."""
    origin = a[:1].sum(axis=0)
    a, b = a - origin, b - origin
    lengths = np.vecdot(a, a)[:, None] + np.vecdot(b, b)
    squares = (-2 * a) @ b.T
    squares += lengths
    lengths *= _CANCELLED
    close = squares <= lengths
    for row in np.flatnonzero(close.any(axis=1)):
        gaps = b[close[row]] - a[row]
        squares[row, close[row]] = np.vecdot(gaps, gaps)
    return squares
