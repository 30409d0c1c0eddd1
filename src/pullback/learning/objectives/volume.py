"""The inverse-volume objective of "Learning Pullback Metrics for Linear Models".

It treats p(m) = v(m)⁻¹ / ∫ v⁻¹ dm as a density over the coefficients, where v = √det g* is the
pullback's volume element, and maximises the likelihood of the training models. The noise is held
fixed. With several channels the stable coefficients are unbounded, so the objective is measured
on each channel's own partial autocorrelations, as if the channels were independent.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import betaincinv, log_expit, logsumexp, softmax
from scipy.stats import qmc

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.dynamics.distances.chart import ChartDistance
from pullback.dynamics.distances.named import model_distance
from pullback.dynamics.models.ar import ARModels
from pullback.dynamics.models.chart import Chart
from pullback.dynamics.models.lags import step_up
from pullback.learning.differences import central_differences
from pullback.learning.maps.family import MapFamily, ModelMap
from pullback.learning.objectives.objective import Objective, Training
from pullback.learning.optimiser import Loss, descend, penalised
from pullback.metrics.distance import Distance

#: At a regularization of 1, no chart coordinate of a training model moves further than this.
_RADIUS = 0.2
_LOG2_NODES = 12

#: Points to the log of a density at each, and its gradient.
LogDensity = Callable[[Floats], tuple[Floats, Floats]]


@dataclass(frozen=True)
class InverseVolume(Objective):
    """Maximum likelihood under the normalised inverse volume element. It needs no labels.

    The volume element is |det J(m)| √det g(F(m)). `printed` takes g at m instead, as the paper's
    (6) does. Left alone, both forms flatten the space, so a penalty holds F near the identity.
    """

    printed: bool = False

    supervised = False

    def choose(self, training: Training) -> ModelMap:
        chart = training.chart
        density = volume_element(training.base, chart)
        points = training.points[:, : chart.own_width]
        family = training.family.adapted(chart, points)
        parameters: Floats = np.zeros(family.n_parameters(chart.own_width))
        if len(parameters):
            loss = self.loss(density, family, chart, points)
            # This weight keeps the minimum of a convex loss within the radius, whatever the data.
            pull = max(1.0, float(np.linalg.norm(loss(parameters)[1])))
            weight = training.regularization * pull / (2 * _RADIUS)
            total = penalised(loss, weight, parameters)
            parameters = descend(total, parameters, family.bounds, tolerance=1e-8)
            # Near an edge even small parameters can move a model far, as the cyclic maps do.
            while training.regularization * _reach(family, parameters, points) > _RADIUS:
                parameters = 0.8 * parameters
        return ModelMap(chart, family, parameters, chart.own_width)

    def loss(self, density: LogDensity, family: MapFamily, chart: Chart, data: Floats) -> Loss:
        """Minus the mean log likelihood, up to a constant, as a function of the parameters."""
        points = np.concatenate([data, _nodes(chart)])
        area = partial(_log_product, _area_powers(chart))
        # Volumes are taken relative to Fisher's, from whose inverse the nodes are drawn.
        fixed = -area(points)[0] - _log_product(_fisher_powers(chart), points)[0]
        if self.printed:
            fixed += density(points)[0]
        moving: list[LogDensity] = [area] if self.printed else [area, density]

        def value_and_gradient(parameters: Floats) -> tuple[float, Floats]:
            images = family.apply(parameters, points)
            values, slopes = zip(*(term(images) for term in moving), strict=True)
            logs = fixed + sum(values) + family.log_determinant(parameters, points)
            at_data, at_nodes = np.split(logs, [len(data)])
            weights = np.concatenate([np.full(len(data), 1 / len(data)), -softmax(-at_nodes)])
            gradient = family.gradient(parameters, points, weights[:, None] * sum(slopes))
            gradient = gradient + family.log_determinant_gradient(parameters, points, weights)
            return at_data.mean() + logsumexp(-at_nodes, b=1 / len(at_nodes)), gradient

        return value_and_gradient


def _reach(family: MapFamily, parameters: Floats, points: Floats) -> float:
    at_rest = family.apply(np.zeros_like(parameters), points)
    return float(np.abs(family.apply(parameters, points) - at_rest).max())


def volume_element(base: Distance, chart: Chart) -> LogDensity:
    """log √det g of the base metric in the coefficients, as a function of chart points."""
    known = {
        type(model_distance("fisher")): _fisher_powers(chart),
        # The chord has the same tensor as the geodesic distance.
        type(model_distance("log_spectral")): _fisher_powers(chart),
        type(model_distance("frobenius")): np.zeros((2, chart.own_width)),
        ChartDistance: -_area_powers(chart),
    }
    if type(base) in known:
        return partial(_log_product, known[type(base)])
    if not hasattr(base, "log_volume"):
        raise InputError(
            f"the volume objective needs a base with a metric tensor, and {type(base).__name__} "
            'gives none; use "fisher", "log_spectral", "frobenius" or "chart", or fit with labels'
        )
    measure = partial(_measured_volume, base, chart)
    return lambda points: (measure(points), central_differences(measure, points))


def _measured_volume(base: Any, chart: Chart, points: Floats) -> Floats:
    by_channel = points.reshape(-1, chart.order, chart.channels).mT.reshape(-1, chart.order)
    models = ARModels.unchecked(step_up(np.tanh(by_channel)), np.ones(len(by_channel)))
    return base.log_volume(models).reshape(-1, chart.channels).sum(axis=1)


def _log_product(powers: Floats, points: Floats) -> tuple[Floats, Floats]:
    """log Π (1 - k)^a (1 + k)^b up to a constant, for k = tanh(points) and `powers` = (a, b)."""
    a, b = powers
    value = log_expit(-2 * points) @ a + log_expit(2 * points) @ b
    return value, b - a - (a + b) * np.tanh(points)


def _lags(chart: Chart) -> Floats:
    return np.repeat(np.arange(1.0, chart.order + 1), chart.channels)


def _fisher_powers(chart: Chart) -> Floats:
    """Fisher's tensor is the covariance of the lags, whose determinant is Π (1 - k_i²)^-i."""
    return np.tile(-_lags(chart) / 2, (2, 1))


def _area_powers(chart: Chart) -> Floats:
    """The determinant of the derivative of the coefficients in the chart coordinates."""
    return np.stack([_lags(chart) // 2, (_lags(chart) - 1) // 2]) + 1


def _nodes(chart: Chart) -> Floats:
    """Evenly spread draws from Fisher's inverse volume, under which each k has a beta law."""
    a, b = _area_powers(chart) - _fisher_powers(chart)
    cells = qmc.Sobol(chart.own_width, scramble=True, seed=0).random_base2(_LOG2_NODES)
    return np.arctanh(2 * betaincinv(b, a, cells.clip(1e-9)) - 1)
