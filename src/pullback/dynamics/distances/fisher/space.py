"""What the geometry asks of a class of models."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from pullback.core.arrays import Floats


class Space(ABC):
    """The Fisher metric of one class and order. Points and vectors are rows of coordinates."""

    @abstractmethod
    def tensor(self, points: Floats) -> Floats:
        """G as (points, coordinates, coordinates)."""

    @abstractmethod
    def log_volume(self, points: Floats) -> Floats:
        """½ log det G."""

    @abstractmethod
    def momentum(self, points: Floats, velocities: Floats) -> Floats:
        """Gv."""

    @abstractmethod
    def flow(self, points: Floats, momenta: Floats) -> tuple[Floats, Floats]:
        """Hamilton's equations: the rates of change of both along a geodesic."""

    @abstractmethod
    def contracted(self, points: Floats, radius: Floats) -> Floats:
        """Each model with its poles and zeros multiplied by its `radius`."""

    @abstractmethod
    def geodesics(
        self, starts: Floats, ends: Floats, tolerance: float
    ) -> Iterator[tuple[float, Floats]]:
        """Each pair's distance, NaN if not found, and its velocities as (coordinates, nodes)."""

    def lengths(self, starts: Floats, ends: Floats, tolerance: float) -> Floats:
        """The distances of `geodesics`, for a space that can find them faster without the paths."""
        return np.array([length for length, _ in self.geodesics(starts, ends, tolerance)])
