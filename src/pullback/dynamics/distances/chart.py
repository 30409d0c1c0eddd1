"""The Euclidean distance in the chart: the base under which a learned metric is cheapest."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pullback.core.arrays import Floats
from pullback.dynamics.models.ar import ARModels
from pullback.dynamics.models.batch import check_geodesic, checked_shares
from pullback.dynamics.models.chart import Chart, as_ar_models
from pullback.dynamics.models.convert import ModelsLike, in_one_class
from pullback.metrics import euclidean
from pullback.metrics.distance import MatrixDistance

#: A squared distance below this share of a row's squared length has lost digits in the product.
_CANCELLED = 1e-5


@dataclass(frozen=True)
class ChartDistance(MatrixDistance):
    """‖x(a) - x(b)‖, for the coordinates x of `Chart`. It includes the noise.

    Examples:
        >>> models = pb.ARModels([[0.5, 0.2], [0.4, 0.2], [-0.7, 0.1]])
        >>> pb.pairwise_distances(models, metric=pb.ChartDistance()).shape
        (3, 3)
        >>> pb.ChartDistance().mean(models)
        ARModels(1 of order 2, channels=1)
    """

    tile = 512

    def prepare(self, *batches: ModelsLike) -> tuple[Floats, ...]:
        models = in_one_class(*map(as_ar_models, batches))
        return tuple(Chart.of(each).points(each) for each in models)

    def paired(self, a: Floats, b: Floats) -> Floats:
        return np.linalg.norm(a - b, axis=1)

    def cross(self, a: Floats, b: Floats) -> Floats:
        return np.sqrt(accurate_sq_distances(a, b))

    def geodesic(self, a: ModelsLike, b: ModelsLike, steps: int = 10) -> ARModels:
        """`steps` evenly spaced models on the straight line from the one model `a` to `b`.

        Args:
            a: One model.
            b: Another.
            steps: The number of models, both ends included.

        Returns:
            A batch from `a` to `b`.
        """
        a, b = in_one_class(as_ar_models(a), as_ar_models(b))
        check_geodesic(len(a), len(b), steps)
        chart = Chart.of(as_ar_models(a))
        return chart.models(np.linspace(chart.points(a)[0], chart.points(b)[0], steps))

    def mean(self, models: ModelsLike, weights: ArrayLike | None = None) -> ARModels:
        """The model with the least weighted sum of squared distances.

        Args:
            models: Whatever `as_models` takes.
            weights: (models,), none negative. By default they are equal.

        Returns:
            A batch of one.
        """
        models = as_ar_models(models)
        shares, chart = checked_shares(weights, len(models)), Chart.of(models)
        return chart.models(shares[None] @ chart.points(models))


def accurate_sq_distances(a: Floats, b: Floats) -> Floats:
    """All squared distances between rows, by a matrix product; equal rows give exactly 0."""
    origin = a[:1].sum(axis=0)
    a, b = a - origin, b - origin
    sq_distances = euclidean.squared_distances(a, b)
    close = sq_distances <= _CANCELLED * euclidean.squared_norms(a)[:, None]
    for row in np.flatnonzero(close.any(axis=1)):
        sq_distances[row, close[row]] = euclidean.squared_norms(b[close[row]] - a[row])
    return sq_distances
