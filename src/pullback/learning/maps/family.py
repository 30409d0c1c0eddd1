"""What a family of maps is, and one fitted member of a family."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.memory import check_memory
from pullback.dynamics.models.ar import ARModels
from pullback.dynamics.models.batch import FEWER_MODELS
from pullback.dynamics.models.chart import Chart
from pullback.dynamics.models.convert import ModelsLike
from pullback.learning.differences import central_differences


class MapFamily(ABC):
    """One-to-one maps of chart coordinates, indexed by a vector that is zero at the identity.

    Points are rows of an (n, width) array. Every finite point is a stable model, so a family
    cannot break stability. A new family needs `n_parameters`, `apply` and `invert`; the
    derivatives then come from finite differences.

    Attributes:
        bounds: The range of every parameter, which holds even with no regularization.

    Examples:
        >>> class Stretch(pb.MapFamily):
        ...     def n_parameters(self, width):
        ...         return width
        ...     def apply(self, parameters, points):
        ...         return points * np.exp(parameters)
        ...     def invert(self, parameters, points):
        ...         return points * np.exp(-parameters)
        >>> points = np.random.default_rng(0).uniform(-1, 1, (60, 4))
        >>> models, y = pb.Chart(order=3, channels=1).models(points), points[:, 1] > 0
        >>> metric = pb.PullbackMetric(base="chart", maps=Stretch()).fit(models, y)
        >>> int(metric.map_.parameters.argmax())
        1
    """

    bounds: ClassVar[tuple[float, float]] = (-4.0, 4.0)

    def adapted(self, chart: Chart, points: Floats) -> Self:
        """The family as laid out for this chart and these training points.

        Args:
            chart: That of the training models.
            points: (n, width).

        Returns:
            A family; by default, this one.
        """
        return self

    @abstractmethod
    def n_parameters(self, width: int) -> int:
        """How many parameters a map of points with `width` coordinates has.

        Args:
            width: The number of coordinates.

        Returns:
            The length of the parameter vector.
        """

    @abstractmethod
    def apply(self, parameters: Floats, points: Floats) -> Floats:
        """The images of `points`.

        Args:
            parameters: (n_parameters,).
            points: (n, width).

        Returns:
            (n, width).
        """

    @abstractmethod
    def invert(self, parameters: Floats, points: Floats) -> Floats:
        """The points whose images are `points`.

        Args:
            parameters: (n_parameters,).
            points: (n, width).

        Returns:
            (n, width).
        """

    def resembling(self, matrix: Floats) -> Floats:
        """Where to start, given that the symmetric positive `matrix` would be a good linear map.

        Args:
            matrix: (width, width).

        Returns:
            (n_parameters,); by default, zeros.
        """
        return np.zeros(self.n_parameters(len(matrix)))

    def gradient(self, parameters: Floats, points: Floats, slopes: Floats) -> Floats:
        """The gradient in the parameters of `sum(slopes * apply(parameters, points))`.

        Args:
            parameters: (n_parameters,).
            points: (n, width).
            slopes: (n, width).

        Returns:
            (n_parameters,).
        """
        return central_differences(lambda p: np.vdot(slopes, self.apply(p, points)), parameters)

    def log_determinant(self, parameters: Floats, points: Floats) -> Floats:
        """log |det J| of the map at each point.

        Args:
            parameters: (n_parameters,).
            points: (n, width).

        Returns:
            (n,).
        """
        jacobians = central_differences(lambda x: self.apply(parameters, x), points, 1e-4)
        return np.linalg.slogdet(jacobians).logabsdet

    def log_determinant_gradient(
        self, parameters: Floats, points: Floats, weights: Floats
    ) -> Floats:
        """The gradient in the parameters of `weights @ log_determinant(parameters, points)`.

        Args:
            parameters: (n_parameters,).
            points: (n, width).
            weights: (n,).

        Returns:
            (n_parameters,).
        """
        return central_differences(
            lambda p: weights @ self.log_determinant(p, points), parameters, 1e-4
        )


@dataclass(frozen=True, eq=False)
class ModelMap:
    """One member of a family, acting on the first `width` coordinates of a chart."""

    chart: Chart
    family: MapFamily
    parameters: Floats
    width: int

    def moved(self, points: Floats) -> Floats:
        """The images of chart points."""
        head, tail = np.hsplit(points, [self.width])
        return np.hstack([self.family.apply(self.parameters, head), tail])

    def forward(self, models: ModelsLike) -> ARModels:
        return self.chart.models(self.moved(self.chart.points(models)))

    def backward(self, models: ModelsLike) -> ARModels:
        head, tail = np.hsplit(self.chart.points(models), [self.width])
        return self.chart.models(np.hstack([self.family.invert(self.parameters, head), tail]))

    def jacobian(self, models: ModelsLike) -> Floats:
        """The (n, m, m) derivative of `forward`, in the coordinates of the Fisher distance."""
        from pullback.dynamics.distances.fisher.coordinates import to_coordinates

        def coordinates(points: Floats) -> Floats:
            return to_coordinates(self.chart.models(points))

        # Steps are taken in the chart, where none can cross the edge of stability.
        points = self.chart.points(models)
        check_memory(4 * points.nbytes * points.shape[1], "The Jacobian", FEWER_MODELS)
        before = central_differences(coordinates, points)
        after = central_differences(lambda x: coordinates(self.moved(x)), points)
        return np.linalg.solve(before.mT, after.mT).mT


def log_cosh(values: Floats) -> Floats:
    return np.logaddexp(values, -values) - np.log(2)
