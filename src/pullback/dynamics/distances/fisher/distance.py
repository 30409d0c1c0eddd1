"""The Fisher geodesic distance, and the geometry that goes with it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pullback.core.arrays import Floats, Ints
from pullback.core.counts import check_count
from pullback.core.errors import InputError
from pullback.core.memory import check_memory
from pullback.dynamics.distances.fisher import geometry, low_order
from pullback.dynamics.distances.fisher.ar_space import ARSpace
from pullback.dynamics.distances.fisher.coordinates import checked_rows, to_coordinates
from pullback.dynamics.distances.fisher.mean import frechet_mean
from pullback.dynamics.distances.fisher.space import Space
from pullback.dynamics.distances.fisher.var_space import VARSpace
from pullback.dynamics.distances.log_spectral.distance import LogSpectralDistance
from pullback.dynamics.models.ar import ARModels
from pullback.dynamics.models.arma import ARMAModels
from pullback.dynamics.models.batch import FEWER_MODELS, check_geodesic, checked_shares
from pullback.dynamics.models.convert import (
    ModelsLike,
    in_one_class,
    refuse_clustered_roots,
    refuse_textures,
)
from pullback.dynamics.models.linear import LinearModels
from pullback.metrics.distance import Distance


@dataclass(frozen=True)
class _Prepared:
    """Models as rows: of coordinates, or of the exact formula's table if `exact_order` is set."""

    rows: Floats
    cases: Ints
    space: Space
    exact_order: int | None

    @classmethod
    def of(cls, models: LinearModels) -> Self:
        if isinstance(models, ARMAModels) and models.orders[1] == 0:
            models = ARModels.unchecked(models.ar, models.noise)
        cases, space = np.arange(len(models)), geometry.space_of(models)
        if isinstance(models, ARModels) and models.n_channels == 1 and models.order <= 2:
            return cls(
                low_order.tabulate(models.coefficients, models.noise), cases, space, models.order
            )
        return cls(to_coordinates(models), cases, space, None)

    def __len__(self) -> int:
        return len(self.cases)

    def __getitem__(self, index: Any) -> Self:
        return replace(self, rows=self.rows[index], cases=self.cases[index])


@dataclass(frozen=True)
class FisherDistance(Distance):
    """The length of the shortest path of models under the Fisher information per sample.

    For a spectral density S, ds² = (1/4π) ∫ tr[(S⁻¹dS)²] dω over (-π, π). The distance is exact
    for AR(1) and AR(2), and within 1e-4 for AR(p) and VAR(p). For ARMA and state-space models it is
    the length of a locally shortest path. A search that fails raises `ConvergenceError`.

    Args:
        order: The ambient order. A higher one has shortcuts, so all models are measured in one:
            by default the largest in the call.

    Examples:
        >>> a, b = pb.ARModels([[0.9]]), pb.ARModels([[-0.9]])
        >>> pb.paired_distances(a, b, pb.FisherDistance()).round(4)
        array([2.2395])
        >>> pb.paired_distances(a, b, pb.FisherDistance(order=2)).round(4)
        array([1.9177])

    References:
        Cuzzolin, "Learning Pullback Metrics for Linear Models", for AR(2).
    """

    order: int | None = None
    lower_bound = LogSpectralDistance()

    def __post_init__(self) -> None:
        if self.order is not None:
            check_count(self.order, "order", minimum=0)

    def _in_ambient_order(self, *sources: Any) -> tuple[LinearModels, ...]:
        batches = in_one_class(*sources)
        refuse_textures(*batches)
        refuse_clustered_roots(*batches)
        if self.order is None:
            return batches
        orders = (self.order,) * (2 if isinstance(batches[0], ARMAModels) else 1)
        return tuple(batch.padded(*orders) for batch in batches)

    def prepare(self, *batches: ModelsLike) -> tuple[_Prepared, ...]:
        return tuple(map(_Prepared.of, self._in_ambient_order(*batches)))

    def tile_for(self, a: _Prepared) -> int:
        if a.exact_order is not None:
            return 512
        if isinstance(a.space, VARSpace):
            return int(np.clip(1500 // max(a.space.size, 1), 2, 24))
        return 24 if isinstance(a.space, ARSpace) else 2

    def paired(self, a: _Prepared, b: _Prepared) -> Floats:
        if a.exact_order is None:
            return geometry.lengths(a.space, a.rows, b.rows, (a.cases, b.cases))
        distances = low_order.paired(a.rows, b.rows, a.exact_order)
        geometry.refuse_failures(distances, a.cases, b.cases)
        return distances

    def cross(self, a: _Prepared, b: _Prepared) -> Floats:
        if a.exact_order is None:
            return super().cross(a, b)
        distances = low_order.cross(a.rows, b.rows, a.exact_order)
        geometry.refuse_failures(distances, a.cases[:, None], b.cases)
        return distances

    def within(self, a: _Prepared) -> Floats:
        if a.exact_order is None:
            return super().within(a)
        upper = np.triu(self.cross(a, a), 1)
        return upper + upper.T

    def metric_tensor(self, models: ModelsLike) -> Floats:
        """The Fisher information per sample.

        Args:
            models: Whatever `as_models` takes.

        Returns:
            (models, m, m), in the m coordinates of `to_coordinates`.
        """
        (models,) = self._in_ambient_order(models)
        points = to_coordinates(models)
        check_memory(3 * points.nbytes * points.shape[1], "The metric tensor", FEWER_MODELS)
        return geometry.space_of(models).tensor(points)

    def log_volume(self, models: ModelsLike) -> Floats:
        """The log of the volume element at each model: ½ log det of `metric_tensor`.

        Args:
            models: Whatever `as_models` takes.

        Returns:
            (models,).
        """
        (models,) = self._in_ambient_order(models)
        return geometry.space_of(models).log_volume(to_coordinates(models))

    def geodesic(self, a: ModelsLike, b: ModelsLike, steps: int = 10) -> LinearModels:
        """`steps` evenly spaced models on the shortest path from `a` to `b`, both included.

        Args:
            a: One model.
            b: Another.
            steps: The number of models, both ends included.

        Returns:
            A batch from `a` to `b`.
        """
        a, b = self._in_ambient_order(a, b)
        check_geodesic(len(a), len(b), steps)
        return geometry.path(a, b, steps)

    def log(self, a: ModelsLike, b: ModelsLike) -> Floats:
        """The tangents at `a` whose `exp` is `b`, one a row. One model goes with all others.

        Args:
            a: The models at which the geodesics start.
            b: As many models, or one.

        Returns:
            (models, m) tangents, in the coordinates of `to_coordinates`.
        """
        a, b = self._in_ambient_order(a, b)
        rows, columns = cases = _paired_cases(len(a), len(b))
        starts, ends = to_coordinates(a)[rows], to_coordinates(b)[columns]
        return geometry.departures(geometry.space_of(a), starts, ends, cases)[1]

    def exp(self, models: ModelsLike, tangents: ArrayLike) -> LinearModels:
        """Follow each model's geodesic along its tangent. A single one goes with all others.

        The edge of stability is at a finite distance. Reaching it raises `InputError`.

        Args:
            models: Whatever `as_models` takes.
            tangents: (models, m), in the coordinates of `to_coordinates`.

        Returns:
            The models that are reached at time 1.
        """
        from pullback.dynamics.distances.fisher.exponential import exponential

        (models,) = self._in_ambient_order(models)
        tangents = checked_rows(tangents, models, "tangents")
        rows, columns = _paired_cases(len(models), len(tangents))
        return exponential(models[rows], tangents[columns])

    def mean(self, models: ModelsLike, weights: ArrayLike | None = None) -> LinearModels:
        """The model with the least weighted sum of squared distances.

        Args:
            models: Whatever `as_models` takes.
            weights: (models,), none negative. By default they are equal.

        Returns:
            A batch of one.
        """
        (models,) = self._in_ambient_order(models)
        return frechet_mean(models, checked_shares(weights, len(models)))


def _paired_cases(first: int, second: int) -> tuple[Ints, Ints]:
    if first != second and 1 not in (first, second):
        raise InputError(f"cannot pair {first} items with {second}; give as many, or a single one")
    rows, columns = np.broadcast_arrays(np.arange(first), np.arange(second))
    return rows, columns
