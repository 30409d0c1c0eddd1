"""What an objective is given, and what it returns."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from pullback.core.arrays import Floats
from pullback.dynamics.models.chart import Chart
from pullback.learning.maps.family import MapFamily, ModelMap
from pullback.learning.supervision import Supervision
from pullback.metrics.distance import Distance


@dataclass(frozen=True, eq=False)
class Training:
    """The training models as chart points, and the parts to be combined."""

    chart: Chart
    points: Floats
    supervision: Supervision | None
    base: Distance
    family: MapFamily
    regularization: float

    def map(self, parameters: Floats) -> ModelMap:
        """The family's member with these parameters, acting on the whole chart."""
        return ModelMap(self.chart, self.family, parameters, self.chart.width)


class Objective(ABC):
    """A rule that picks one map from a family. Most are `DistanceObjective`s.

    Attributes:
        supervised: Whether it needs labels or pairs.

    Examples:
        >>> class Unmoved(pb.Objective):
        ...     supervised = False
        ...     def choose(self, training):
        ...         size = training.family.n_parameters(training.chart.width)
        ...         return training.map(np.zeros(size))
        >>> models = pb.ARModels([[0.5, 0.2], [0.4, 0.2], [-0.7, 0.1]])
        >>> metric = pb.PullbackMetric(maps="linear", objective=Unmoved()).fit(models)
        >>> np.allclose(metric.transform(models).coefficients, models.coefficients)
        True
    """

    supervised: ClassVar[bool] = True

    @abstractmethod
    def choose(self, training: Training) -> ModelMap:
        """The best map for this training set.

        Args:
            training: Its `chart`, the models' (n, width) `points` in it, the `supervision`, `base`,
                `family` and `regularization`.

        Returns:
            The map, as `training.map(parameters)` makes it.
        """
