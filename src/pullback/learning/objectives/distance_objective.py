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
from pullback.core.errors import InputError
from pullback.core.progress import listen
from pullback.dynamics.distances.chart import ChartDistance, accurate_sq_distances
from pullback.learning.maps.family import MapFamily, ModelMap
from pullback.learning.objectives.first_guess import first_guess
from pullback.learning.objectives.objective import Objective, Training
from pullback.learning.optimiser import Loss, compass_search, descend, penalised
from pullback.metrics.distance import Distance, distance_matrix, distance_pairs
from pullback.metrics.euclidean import squared_distances

#: The most models whose pairs enter the loss: under the stand-in, and under the base itself.
#: A slow base, which says so by a small tile, gets fewer.
_SAMPLE = 1000
_EXACT_SAMPLE = 256
#: The weight of a squared parameter, against the loss summed over the models.
_PENALTY = 6.0
#: A compass search steps over small rises and so finds more chance minima.
_COMPASS_PENALTY = 18.0
#: Families with no more parameters than this are searched under the base itself.
_FEW_PARAMETERS = 12
#: A whole map must lower the loss by this share of it over √models, or the gain may be chance.
_MARGIN = 0.5
#: The unit of the squared distances spans this many neighbours, which keeps the loss smooth.
_NEIGHBOURS = 5


class DistanceObjective(Objective):
    """An objective that judges a map by the distances between models. A new one needs `loss`.

    Examples:
        >>> class Tighten(pb.DistanceObjective):
        ...     def loss(self, sq_distances, relations):
        ...         total = sq_distances[relations > 0].sum()
        ...         return np.log(total), (relations > 0) / total
        >>> points = np.random.default_rng(0).uniform(-1, 1, (60, 4))
        >>> models, y = pb.Chart(order=3, channels=1).models(points), points[:, 1] > 0
        >>> pb.PullbackMetric(objective=Tighten()).fit(models, y).transform(models)
        ARModels(60 of order 3, channels=1)
    """

    @abstractmethod
    def loss(self, sq_distances: Floats, relations: Ints) -> tuple[float, Floats]:
        """What to minimise.

        Args:
            sq_distances: (n, n), between training models. Their mean is held fixed, so that no map
                gains by scale, in a unit that starts as the typical one between near neighbours.
            relations: (n, n): 1 for pairs that are alike, -1 for unlike ones, and 0 for unknown
                ones and on the diagonal.

        Returns:
            A value of order 1, and its (n, n) gradient in `sq_distances`.
        """

    def choose(self, training: Training) -> ModelMap:
        chart, points = training.chart, training.points
        training = replace(training, family=training.family.adapted(chart, points))
        parameters: Floats = np.zeros(training.family.n_parameters(chart.width))
        if len(parameters) and np.ptp(points, axis=0).any():
            with listen(None):
                parameters = self._search(training, parameters)
        return training.map(parameters)

    def stand_in_loss(
        self, family: MapFamily, start: Floats, points: Floats, relations: Ints, weights: Floats
    ) -> Loss:
        """The loss under a weighted Euclidean distance, which stands in for the base.

        Args:
            family: The maps.
            start: The parameters at which the unit of distance is set.
            points: (n, width) chart coordinates.
            relations: (n, n), as in `loss`.
            weights: (width,), the base's length of a step along each coordinate.

        Returns:
            A function from parameters to the loss and its gradient.
        """
        first = family.apply(start, points) * weights
        size = _mean_in_neighbour_units(accurate_sq_distances(first, first))

        def value_and_gradient(parameters: Floats) -> tuple[float, Floats]:
            images = family.apply(parameters, points) * weights
            images -= images.mean(axis=0)
            # About their mean, the mean squared distance of points is twice their mean square.
            scale = size / (2 * float(np.vdot(images, images)) / len(images) or 1.0)
            sq_distances = squared_distances(np.sqrt(scale) * images)
            value, slopes = self.loss(sq_distances, relations)
            # The last term is that of holding the mean fixed.
            pulls = slopes.sum(axis=0) + slopes.sum(axis=1)
            pulls -= 2 * np.vdot(slopes, sq_distances) / (size * len(images))
            by_images = 2 * scale * (pulls[:, None] * images - slopes @ images - slopes.T @ images)
            return value, family.gradient(parameters, points, by_images * weights)

        return value_and_gradient

    def _search(self, training: Training, identity: Floats) -> Floats:
        if training.chart.channels > 1 or isinstance(training.base, ChartDistance):
            return self._descend(training, identity)
        judge, bounds = _judge(training), training.family.bounds
        tile = judge.tile_for(*judge.prepare(training.chart.models(training.points[:1])))
        chosen, relations = _sample(training, min(_EXACT_SAMPLE, 2 * tile))
        exact = self._exact_loss(replace(training, points=training.points[chosen]), relations)
        if len(identity) > _FEW_PARAMETERS or not np.isfinite(bounds).all():
            found = self._descend(training, identity)
        else:
            steps = [0.5, 0.25, 0.125, 0.0625] if len(identity) <= 2 else [0.5, 0.25]
            weight = _COMPASS_PENALTY * training.regularization / len(chosen)
            found = compass_search(
                lambda p: exact(p) + weight * float(p @ p), identity, bounds, steps
            )
        return _useful_share(found, exact, len(chosen))

    def _descend(self, training: Training, identity: Floats) -> Floats:
        family, points, known = training.family, training.points, training.supervision
        chosen, relations = _sample(training, _SAMPLE)
        weights = _weights(training)

        def loss_from(start: Floats) -> Loss:
            return self.stand_in_loss(family, start, points[chosen], relations, weights)

        start = identity
        if known is not None:
            guess = family.resembling(first_guess(points, known.scatter(points)))
            loss = loss_from(identity)
            start = _useful_share(guess, lambda p: loss(p)[0], len(chosen))
        weight = _PENALTY * training.regularization / len(chosen)
        return descend(penalised(loss_from(start), weight, start), start, family.bounds, 1e-4)

    def _exact_loss(self, training: Training, relations: Ints) -> Callable[[Floats], float]:
        judge, family = _judge(training), training.family

        def sq_distances_under(parameters: Floats) -> Floats:
            images = family.apply(parameters, training.points)
            return distance_matrix(judge, training.chart.models(images), None, None) ** 2

        size = _mean_in_neighbour_units(
            sq_distances_under(np.zeros(family.n_parameters(training.chart.width)))
        )

        def value(parameters: Floats) -> float:
            try:
                sq_distances = sq_distances_under(parameters)
            except InputError:
                # This map throws a model onto the edge of stability.
                return np.inf
            return self.loss(sq_distances * (size / (sq_distances.mean() or 1.0)), relations)[0]

        return value


def _sample(training: Training, size: int) -> tuple[Ints, Ints]:
    if training.supervision is not None:
        return training.supervision.sample(size)
    chosen = np.sort(np.random.default_rng(0).permutation(len(training.points))[:size])
    return chosen, np.zeros((len(chosen), len(chosen)), dtype=np.int64)


def _useful_share(parameters: Floats, loss: Callable[[Floats], float], models: int) -> Floats:
    """All of `parameters`, half, or none, whichever does best once the margin is charged."""
    losses = {share: loss(share * parameters) for share in (0.0, 0.5, 1.0)}
    margin = _MARGIN * min(1.0, abs(losses[0.0])) / np.sqrt(models)
    return parameters * min(losses, key=lambda share: losses[share] + margin * share)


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


def _mean_in_neighbour_units(sq_distances: Floats) -> float:
    apart, rank = (
        np.where(sq_distances > 0, sq_distances, sq_distances.max()),
        min(_NEIGHBOURS, len(sq_distances) // 4),
    )
    apart.partition(rank, axis=1)
    nearest, further = apart[:, : rank + 1].min(axis=1), apart[:, rank]
    unit = max(np.median(nearest), np.median(further - nearest))
    return float(sq_distances.mean() / unit) if unit else 1.0
