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


class Objective(ABC):
    """A rule that picks one map from a family. Most are `DistanceObjective`s."""

    #: Whether it needs labels or pairs.
    supervised: ClassVar[bool] = True

    @abstractmethod
    def choose(self, training: Training) -> ModelMap:
        """The best map for this training set."""
