import itertools
from dataclasses import dataclass

import numpy as np
import pytest
from random_models import random_ar
from scipy.special import gamma

import pullback as pb
from pullback.dynamics.distances.named import model_distance
from pullback.dynamics.models.chart import Chart
from pullback.learning import optimiser
from pullback.learning.differences import central_differences
from pullback.learning.maps.family import ModelMap
from pullback.learning.objectives.volume import InverseVolume, volume_element
from pullback.learning.pullback_metric import BASES, FAMILIES, OBJECTIVES
from pullback.learning.pulled_back import FixedPullback
from pullback.learning.supervision import ClassLabels, KnownPairs


def volume_loss(name, models, printed=False, base="fisher"):
    chart = Chart.of(models)
    points = chart.points(models)[:, : chart.own_width]
    family = FAMILIES[name]().adapted(chart, points)
    density = volume_element(BASES[base](), chart)
    return InverseVolume(printed).loss(density, family, chart, points), family


def assert_gradient(loss, at):
    numerical = central_differences(lambda p: loss(p)[0], at)
    assert np.abs(numerical).max() > 1e-3
    np.testing.assert_allclose(loss(at)[1], numerical, atol=1e-6)


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("objective", ["neighbors", "pairs"])
def test_distance_gradients(rng, name, objective):
    chart = Chart(2, 2)
    points = 0.5 * rng.normal(size=(15, chart.width))
    family = FAMILIES[name]().adapted(chart, points)
    at = rng.uniform(0.02, 0.2, family.n_parameters(chart.width))
    _, relations = ClassLabels(np.arange(15) % 3).sample(15)
    weights = rng.uniform(0.5, 2, chart.width)
    loss = OBJECTIVES[objective]().stand_in_loss(family, 0 * at, points, relations, weights)
    assert_gradient(loss, at)


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize(("order", "channels"), [(3, 1), (2, 2)])
def test_volume_gradients(rng, name, order, channels):
    loss, family = volume_loss(name, random_ar(rng, 10, order, channels))
    assert_gradient(loss, rng.uniform(0.02, 0.2, family.n_parameters(order * channels)))


@pytest.mark.parametrize(("printed", "power"), [(False, 1), (True, 3)])
def test_ar2_volume_matches_its_closed_form(rng, printed, power):
    """The inverse volume is (λ·m)^power m1 √(m2 m3); its integral is a sum of Dirichlet's."""
    models = random_ar(rng, 30, 2)
    loss, family = volume_loss("simplex", models, printed)
    a1, a2 = -models.coefficients.T
    m = np.stack([(1 - a2) / 2, (1 + a1 + a2) / 4, (1 - a1 + a2) / 4], axis=1)

    def closed_form(parameters):
        weights, integral = family.weights(parameters)[0], 0
        for factors in itertools.product(range(3), repeat=power):
            counts = np.bincount(factors, minlength=3)
            shape = counts + np.array([2, 1.5, 1.5])
            integral += np.prod(weights**counts * gamma(shape)) / gamma(shape.sum())
        return np.log(integral) - power * np.log(m @ weights).mean()

    for parameters in rng.normal(size=(3, 2)):
        expected = closed_form(parameters) - closed_form(np.zeros(2))
        assert loss(parameters)[0] == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("name", FAMILIES)
def test_the_volume_objective_measures_the_pullbacks_own_volume(rng, name):
    models = random_ar(rng, 2, 5)
    chart = Chart(5, 1)
    family = FAMILIES[name]().adapted(chart, chart.points(models)[:, :5])
    density = volume_element(model_distance("fisher"), chart)
    first, second = (
        InverseVolume().loss(density, family, chart, chart.points(models[i])[:, :5]) for i in (0, 1)
    )
    at = rng.uniform(0.02, 0.2, family.n_parameters(5))
    metric = FixedPullback(model_distance("fisher"), ModelMap(chart, family, at, 5))
    gain = metric.log_volume(models) - model_distance("fisher").log_volume(models)
    assert first(at)[0] - second(at)[0] == pytest.approx(gain[0] - gain[1], abs=1e-6)


def test_the_printed_form_cannot_see_the_cyclic_parameter(rng):
    loss, _ = volume_loss("cyclic", random_ar(rng, 20, 2), printed=True)
    assert loss(np.array([0.4]))[0] == pytest.approx(loss(np.array([0.0]))[0], abs=1e-9)


def test_a_base_of_ones_own_gives_its_volume_by_log_volume(rng):
    @dataclass
    class Own(pb.Distance):
        def paired(self, a, b):
            return pb.paired_distances(a, b)

        def log_volume(self, models):
            return model_distance("fisher").log_volume(models)

    models = random_ar(rng, 20, 3)
    own, fisher = (pb.PullbackMetric(base).fit(models).map_ for base in (Own(), "fisher"))
    np.testing.assert_allclose(own.parameters, fisher.parameters, atol=1e-4)


@pytest.mark.parametrize("objective", ["volume", "printed_volume"])
def test_volume_flattens_the_space_unless_it_is_held(rng, objective):
    chart = Chart(2, 1)
    slow_signals = chart.models([2.0, -1.0, 0.0] + 0.3 * rng.normal(size=(50, 3)))
    free, held = (
        pb.PullbackMetric(objective=objective, regularization=each).fit(slow_signals).map_
        for each in (0, 1)
    )
    assert free.family.weights(free.parameters).min() < 0.01
    assert held.family.weights(held.parameters).min() > 0.2


def test_a_search_that_does_not_converge_says_so(rng, monkeypatch):
    monkeypatch.setattr(optimiser, "MAX_ITERATIONS", 1)
    with pytest.raises(pb.ConvergenceError, match="without converging"):
        pb.PullbackMetric().fit(random_ar(rng, 40, 4), np.arange(40) % 2)


def test_compass_search_finds_the_best_grid_point_within_the_bounds():
    def value(p):
        return np.sum((p - [0.7, -9]) ** 2)

    found = optimiser.compass_search(value, np.zeros(2), (-2, 2), [0.5, 0.25])
    assert found.tolist() == [0.75, -2]


def test_a_sample_of_many_small_classes_keeps_classmates_together(rng):
    classes = rng.permutation(np.arange(3000) // 3)
    chosen, relations = ClassLabels(classes).sample(90)
    assert len(set(chosen)) == 90
    assert ((relations > 0).sum(axis=1) == 2).all()


def test_a_sample_of_pairs_holds_both_kinds_and_only_those_given():
    similar, dissimilar = np.arange(200).reshape(-1, 2), np.array([[300, 301]])
    chosen, relations = KnownPairs(similar, dissimilar).sample(20)
    assert chosen[np.argwhere(np.triu(relations) < 0)].tolist() == [[300, 301]]
    alike = chosen[np.argwhere(np.triu(relations) > 0)]
    assert len(alike) == 9
    assert (alike[:, 0] // 2 == alike[:, 1] // 2).all()
