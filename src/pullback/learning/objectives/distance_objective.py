"""Objectives that judge a map by the distances it puts between the training models.

A base distance gives values and no gradients, and may take milliseconds a pair. So gradients are
taken through a stand-in, the Euclidean distance in the chart with each coordinate weighted as the
base weighs it, and the base itself is asked only where that is affordable.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.distance import Distance, distance_matrix, distance_pairs
from pullback.core.errors import InputError
from pullback.core.progress import listen
from pullback.dynamics.distances.chart import ChartDistance, squared_distances
from pullback.learning.maps.family import MapFamily, ModelMap
from pullback.learning.objectives.first_guess import first_guess
from pullback.learning.objectives.objective import Objective, Training
from pullback.learning.optimiser import Loss, compass_search, descend, penalised

#: The most models whose pairs enter the loss: under the stand-in, and under the base itself.
_SAMPLE = 1000
_EXACT_SAMPLE = 256
#: The weight of a squared parameter, against the loss summed over the models.
_PENALTY = 4.0
#: Families with no more parameters than this are searched under the base itself.
_FEW_PARAMETERS = 12
_SHARES_TRIED = (0.0, 0.5, 0.75, 1.0)


class DistanceObjective(Objective):
    """An objective defined by `loss`."""

    @abstractmethod
    def loss(self, squares: Floats, relations: Ints) -> tuple[float, Floats]:
        """A value to minimise, of order 1, and its (n, n) gradient in `squares`.

        `squares` holds the squared distances between n training models. Their mean is held fixed,
        so that no map gains by scale, in a unit that starts as the typical one between nearest
        neighbours. `relations` is 1 for pairs that are alike, -1 for unlike ones, and 0 for
        unknown ones and on the diagonal.
        """

    def choose(self, training: Training) -> ModelMap:
        chart, points = training.chart, training.points
        training = replace(training, family=training.family.adapted(chart, points))
        parameters = np.zeros(training.family.n_parameters(chart.width))
        if len(parameters) and np.ptp(points, axis=0).any():
            with listen(None):
                parameters = self._search(training, len(parameters))
        return ModelMap(chart, training.family, parameters, chart.width)

    def stand_in_loss(
        self, family: MapFamily, start: Floats, points: Floats, relations: Ints, weights: Floats
    ) -> Loss:
        """The loss as a function of the parameters, under the stand-in with these `weights`."""
        first = family.apply(start, points) * weights
        size = _mean_in_neighbour_units(squared_distances(first, first))

        def value_and_gradient(parameters: Floats) -> tuple[float, Floats]:
            images = family.apply(parameters, points) * weights
            images -= images.mean(axis=0)
            squares = squared_distances(images, images)
            scale = _scale(squares, size)
            squares *= scale
            value, slopes = self.loss(squares, relations)
            pulls = slopes + slopes.T - 2 * np.vdot(slopes, squares) / (size * squares.size)
            by_images = 2 * scale * (pulls.sum(axis=1)[:, None] * images - pulls @ images)
            return value, family.gradient(parameters, points, by_images * weights)

        return value_and_gradient

    def _search(self, training: Training, count: int) -> Floats:
        family = training.family
        if training.chart.channels > 1 or isinstance(training.base, ChartDistance):
            return self._descend(training, count)
        exact = self._exact_loss(training, count)
        if count <= _FEW_PARAMETERS and np.isfinite(family.bounds).all():
            steps = [0.5, 0.25, 0.125, 0.0625] if count <= 2 else [0.5, 0.25]
            origin = np.zeros(count)
            weight = _PENALTY * training.regularization / len(_exact_sample(training)[0])
            return compass_search(lambda p: exact(p) + weight * p @ p, origin, family.bounds, steps)
        found = self._descend(training, count)
        return min((share * found for share in _SHARES_TRIED), key=exact)

    def _descend(self, training: Training, count: int) -> Floats:
        family, points, known = training.family, training.points, training.supervision
        start = np.zeros(count)
        if known is not None:
            start = family.resembling(first_guess(points, known.scatter(points)))
        chosen, relations = _sample(training, _SAMPLE)
        loss = self.stand_in_loss(family, start, points[chosen], relations, _weights(training))
        total = penalised(loss, _PENALTY * training.regularization / len(chosen), start)
        return descend(total, start, family.bounds, tolerance=1e-4)

    def _exact_loss(self, training: Training, count: int) -> Callable[[Floats], float]:
        chosen, relations = _exact_sample(training)
        judge = _judge(training)

        def squares_under(parameters: Floats) -> Floats:
            images = training.family.apply(parameters, training.points[chosen])
            return distance_matrix(judge, training.chart.models(images), None, None) ** 2

        size = _mean_in_neighbour_units(squares_under(np.zeros(count)))

        def value(parameters: Floats) -> float:
            try:
                squares = squares_under(parameters)
            except InputError:
                # This map throws a model onto the edge of stability.
                return np.inf
            return self.loss(squares * _scale(squares, size), relations)[0]

        return value


def _sample(training: Training, size: int) -> tuple[Ints, Ints]:
    if training.supervision is not None:
        return training.supervision.sample(size)
    chosen = np.sort(np.random.default_rng(0).permutation(len(training.points))[:size])
    return chosen, np.zeros((len(chosen), len(chosen)), dtype=np.int64)


def _exact_sample(training: Training) -> tuple[Ints, Ints]:
    """A distance's tile is its own statement of how many pairs it measures quickly."""
    return _sample(training, min(_EXACT_SAMPLE, _judge(training).tile))


def _judge(training: Training) -> Distance:
    """The base, or beyond the closed forms of AR(2) its cheaper lower bound if it has one."""
    bound = training.base.lower_bound
    return training.base if bound is None or training.chart.width <= 3 else bound


def _weights(training: Training) -> Floats:
    """The base's length of a short step along each coordinate, at the training mean."""
    chart = training.chart
    if isinstance(training.base, ChartDistance):
        return np.ones(chart.width)
    centre, steps = training.points.mean(axis=0), 0.02 * np.eye(chart.width)
    ends = chart.models(centre - steps), chart.models(centre + steps)
    return distance_pairs(_judge(training), *ends, None)


def _mean_in_neighbour_units(squares: Floats) -> float:
    nearest = squares.min(axis=1, where=squares > 0, initial=np.inf)
    return float(squares.mean() / np.median(nearest)) or 1.0


def _scale(squares: Floats, size: float) -> float:
    """The factor that brings the mean of `squares` to `size`."""
    return size / (float(squares.mean()) or 1.0)
