import numpy as np
import pytest
from random_models import random_ar

import pullback as pb
from pullback.dynamics.distances.fisher.coordinates import from_coordinates, to_coordinates
from pullback.dynamics.models.chart import Chart
from pullback.learning.differences import central_differences
from pullback.learning.maps.family import ModelMap
from pullback.learning.pullback_metric import BASES, FAMILIES
from pullback.learning.pulled_back import FixedPullback

FISHER = BASES["fisher"]()
CASES = [("simplex", 2, 1), ("cyclic", 2, 1), ("nonlinear", 3, 1), ("linear", 1, 2)]


@pytest.fixture(params=CASES, ids=str)
def fitted(request, rng):
    maps, order, channels = request.param
    chart = Chart(order, channels)
    models = chart.models(-0.3 + 0.25 * rng.normal(size=(12, chart.width)))
    family = FAMILIES[maps]().adapted(chart, chart.points(models))
    parameters = rng.uniform(0.05, 0.25, family.n_parameters(chart.width))
    return FixedPullback(FISHER, ModelMap(chart, family, parameters, chart.width)), models


def test_the_tensor_is_jgj_and_gives_short_distances(fitted, rng):
    metric, models = fitted
    at = to_coordinates(models)
    J = central_differences(
        lambda x: to_coordinates(metric.transform(from_coordinates(x, like=models))), at
    )
    tensors = metric.metric_tensor(models)
    G = FISHER.metric_tensor(metric.transform(models))
    np.testing.assert_allclose(tensors, J.mT @ G @ J, atol=1e-6)
    np.testing.assert_allclose(metric.log_volume(models), np.linalg.slogdet(tensors)[1] / 2)

    steps = 1e-3 * rng.normal(size=at.shape)
    pushed = np.einsum("nij,nj->ni", J, steps)
    np.testing.assert_allclose(metric.push_forward(models, steps), pushed, atol=1e-9)
    ends = (from_coordinates(at + side * steps / 2, like=models) for side in (-1, 1))
    lengths = np.sqrt(np.einsum("ni,nij,nj->n", steps, tensors, steps))
    np.testing.assert_allclose(pb.paired_distances(*ends, metric), lengths, rtol=1e-3)


def test_a_geodesic_is_cut_into_equal_parts_of_the_distance(fitted):
    metric, models = fitted
    path = metric.geodesic(models[0], models[1], steps=5)
    np.testing.assert_allclose(path.coefficients[[0, -1]], models.coefficients[:2], atol=1e-6)
    whole = pb.paired_distances(models[0], models[1], metric)[0]
    np.testing.assert_allclose(pb.paired_distances(path[:-1], path[1:], metric), whole / 4, 2e-3)


def test_exp_undoes_log_whose_length_is_the_distance(fitted):
    metric, models = fitted
    a, b = models[:3], models[3:6]
    tangents = metric.log(a, b)
    lengths = np.sqrt(np.einsum("ni,nij,nj->n", tangents, metric.metric_tensor(a), tangents))
    np.testing.assert_allclose(lengths, pb.paired_distances(a, b, metric), rtol=1e-3)
    ends = metric.exp(a, tangents)
    np.testing.assert_allclose(to_coordinates(ends), to_coordinates(b), atol=2e-3)


def test_the_logs_from_the_mean_cancel(fitted):
    metric, models = fitted
    weights = np.arange(1.0, 7) / 21
    mean = metric.mean(models[:6], weights)
    np.testing.assert_allclose(weights @ metric.log(mean[[0] * 6], models[:6]), 0, atol=2e-3)


def test_exp_refuses_to_leave_the_stable_models(rng):
    metric = pb.PullbackMetric().fit(random_ar(rng, 10, 1))
    with pytest.raises(pb.InputError):
        metric.exp(pb.ARModels([[0.5]]), [[5.0, 0.0]])


def test_a_base_without_geometry_says_which_has_it(rng):
    models = random_ar(rng, 8, 2)
    metric = pb.PullbackMetric("martin").fit(models, np.arange(8) % 2)
    with pytest.raises(pb.InputError, match='base="fisher"'):
        metric.metric_tensor(models)
