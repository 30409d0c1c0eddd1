"""The distance d(F(a), F(b)) for a map F and a base d, and the geometry that F carries over."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.dynamics.distances.chart import ChartDistance
from pullback.dynamics.models.ar import ARModels
from pullback.dynamics.models.convert import ModelsLike
from pullback.learning.maps.family import ModelMap
from pullback.metrics.distance import Distance, Items, Prepared


class PulledBack(Distance):
    """Maps every batch, then leaves the measuring to the base.

    F is an isometry from the pullback to the base, so geodesics and means are the base's, mapped
    back. Tangents and tensors are in the coordinates of the Fisher distance: the coefficients,
    then the noise.
    """

    @abstractmethod
    def _parts(self) -> tuple[Distance, ModelMap]:
        """The base and the map."""

    @property
    def tile(self) -> int:  # type: ignore[override]
        return self._parts()[0].tile

    @property
    def symmetric(self) -> bool:  # type: ignore[override]
        return self._parts()[0].symmetric

    @property
    def lower_bound(self) -> Distance | None:  # type: ignore[override]
        base, mapping = self._parts()
        return None if base.lower_bound is None else FixedPullback(base.lower_bound, mapping)

    def prepare(self, *batches: Items) -> tuple[Prepared, ...]:
        base, mapping = self._parts()
        if isinstance(base, ChartDistance):
            # The images need not be turned into models, only to be turned back into points.
            return tuple(mapping.moved(mapping.chart.points(each)) for each in batches)
        return base.prepare(*map(mapping.forward, batches))

    def tile_for(self, a: Prepared) -> int:
        return self._parts()[0].tile_for(a)

    def paired(self, a: Prepared, b: Prepared) -> Floats:
        return self._parts()[0].paired(a, b)

    def indexed(self, a: Prepared, b: Prepared, rows: Ints, columns: Ints) -> Floats:
        return self._parts()[0].indexed(a, b, rows, columns)

    def bounding_points(self, a: Prepared) -> Floats | None:
        return self._parts()[0].bounding_points(a)

    def cross(self, a: Prepared, b: Prepared) -> Floats:
        return self._parts()[0].cross(a, b)

    def within(self, a: Prepared) -> Floats:
        return self._parts()[0].within(a)

    def _forward(self, models: ModelsLike) -> ARModels:
        return self._parts()[1].forward(models)

    def inverse_transform(self, models: ModelsLike) -> ARModels:
        """Undo F.

        Args:
            models: Images under F.

        Returns:
            The models that `transform` takes to these.
        """
        return self._parts()[1].backward(models)

    def jacobian(self, models: ModelsLike) -> Floats:
        """The derivative J of F at each model.

        Args:
            models: Whatever `as_models` takes.

        Returns:
            (models, m, m), in the m coordinates of `to_coordinates`.
        """
        return self._parts()[1].jacobian(models)

    def push_forward(self, models: ModelsLike, tangents: ArrayLike) -> Floats:
        """J v: where F takes a tangent at each model.

        Args:
            models: Whatever `as_models` takes.
            tangents: (models, m), in the coordinates of `to_coordinates`.

        Returns:
            (models, m) tangents at the images.
        """
        from pullback.dynamics.distances.fisher.coordinates import checked_rows

        models = self._parts()[1].chart.admit(models)
        vectors = checked_rows(tangents, models, "tangents")
        if len(models) != len(vectors) and 1 not in (len(models), len(vectors)):
            raise InputError(f"{len(models)} models have {len(vectors)} tangents; give one each")
        return (self.jacobian(models) @ vectors[:, :, None])[:, :, 0]

    def metric_tensor(self, models: ModelsLike) -> Floats:
        """Jᵀ G(F(m)) J at each model, where G is the base's tensor.

        Args:
            models: Whatever `as_models` takes.

        Returns:
            (models, m, m), in the m coordinates of `to_coordinates`.
        """
        tensors = self._base_method("metric_tensor")(self._forward(models))
        jacobians = self.jacobian(models)
        return jacobians.mT @ tensors @ jacobians

    def log_volume(self, models: ModelsLike) -> Floats:
        """The log of the volume element √det(Jᵀ G J) at each model.

        Args:
            models: Whatever `as_models` takes.

        Returns:
            (models,).
        """
        volumes = self._base_method("log_volume")(self._forward(models))
        return volumes + np.linalg.slogdet(self.jacobian(models)).logabsdet

    def geodesic(self, a: ModelsLike, b: ModelsLike, steps: int = 10) -> ARModels:
        """`steps` evenly spaced models on the shortest path from the one model `a` to `b`.

        Args:
            a: One model.
            b: Another.
            steps: The number of models, both ends included.

        Returns:
            A batch from `a` to `b`.
        """
        path = self._base_method("geodesic")(self._forward(a), self._forward(b), steps)
        return self.inverse_transform(path)

    def log(self, a: ModelsLike, b: ModelsLike) -> Floats:
        """The (n, m) tangents at `a` whose geodesics reach `b` at time 1.

        Args:
            a: The models at which the geodesics start.
            b: As many models, or one.

        Returns:
            (models, m) tangents, in the coordinates of `to_coordinates`.
        """
        pushed = self._base_method("log")(self._forward(a), self._forward(b))
        return np.linalg.solve(self.jacobian(a), pushed[:, :, None])[:, :, 0]

    def exp(self, models: ModelsLike, tangents: ArrayLike) -> ARModels:
        """Where the geodesics along `tangents` are at time 1. None may leave the stable models.

        Args:
            models: Whatever `as_models` takes.
            tangents: (models, m), in the coordinates of `to_coordinates`.

        Returns:
            The models that are reached at time 1.
        """
        follow = self._base_method("exp")
        ends = follow(self._forward(models), self.push_forward(models, tangents))
        return self.inverse_transform(ends)

    def mean(self, models: ModelsLike, weights: ArrayLike | None = None) -> ARModels:
        """The Fréchet mean.

        Args:
            models: Whatever `as_models` takes.
            weights: (models,), none negative. By default they are equal.

        Returns:
            A batch of one.
        """
        return self.inverse_transform(self._base_method("mean")(self._forward(models), weights))

    def _base_method(self, name: str) -> Any:
        base = self._parts()[0]
        if not hasattr(base, name):
            raise InputError(f'{type(base).__name__} has no {name}; fit with base="fisher"')
        return getattr(base, name)


@dataclass(frozen=True, eq=False)
class FixedPullback(PulledBack):
    """The pullback of a base by a map that is already known."""

    base: Distance
    mapping: ModelMap

    def _parts(self) -> tuple[Distance, ModelMap]:
        return self.base, self.mapping

    def transform(self, models: ModelsLike) -> ARModels:
        return self._forward(models)
