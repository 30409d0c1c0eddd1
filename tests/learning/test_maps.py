import numpy as np
import pytest

import pullback as pb
from pullback.dynamics.models.chart import Chart
from pullback.learning.maps.family import MapFamily, ModelMap
from pullback.learning.pullback_metric import FAMILIES

every_family = pytest.mark.parametrize("name", FAMILIES)
every_size = pytest.mark.parametrize("chart", [Chart(2, 1), Chart(5, 1), Chart(3, 2)], ids=str)


def random_map(rng, name, chart):
    points = 0.5 * rng.normal(size=(12, chart.width))
    family = FAMILIES[name]().adapted(chart, points)
    parameters = 0.2 * rng.normal(size=family.n_parameters(chart.width))
    parameters = np.abs(parameters) if name == "cyclic" else parameters
    return ModelMap(chart, family, parameters, chart.width), points


def barycentric(models):
    a1, a2 = -models.coefficients.T
    return np.stack([(1 - a2) / 2, (1 + a1 + a2) / 4, (1 - a1 + a2) / 4], axis=1)


@every_family
@every_size
def test_zero_is_the_identity(rng, name, chart):
    mapping, points = random_map(rng, name, chart)
    images = mapping.family.apply(0 * mapping.parameters, points)
    np.testing.assert_allclose(images, points, atol=1e-12)


@every_family
@every_size
def test_stable_models_go_to_stable_models_and_back(rng, name, chart):
    mapping, points = random_map(rng, name, chart)
    models = chart.models(points)
    images = mapping.forward(models)
    assert np.abs(images.poles()).max() < 1
    assert not np.allclose(images.coefficients, models.coefficients)
    back = mapping.backward(images)
    np.testing.assert_allclose(back.coefficients, models.coefficients, atol=1e-8)
    np.testing.assert_allclose(back.noise, models.noise, rtol=1e-8)


@every_family
@every_size
def test_derivatives_match_finite_differences(rng, name, chart):
    mapping, points = random_map(rng, name, chart)
    family, at = mapping.family, (mapping.parameters, points)
    slopes, weights = rng.normal(size=points.shape), rng.normal(size=len(points))
    for method, extra in [
        ("gradient", [slopes]),
        ("log_determinant", []),
        ("log_determinant_gradient", [weights]),
    ]:
        numerical = getattr(MapFamily, method)(family, *at, *extra)
        np.testing.assert_allclose(getattr(family, method)(*at, *extra), numerical, atol=1e-5)


def test_simplex_is_the_papers_formula(rng):
    mapping, points = random_map(rng, "simplex", Chart(2, 1))
    models = mapping.chart.models(points)
    weighted = mapping.family.weights(mapping.parameters) * barycentric(models)
    images = mapping.forward(models)
    np.testing.assert_allclose(barycentric(images), weighted / weighted.sum(axis=1)[:, None])
    np.testing.assert_allclose(images.noise, models.noise)


def test_cyclic_is_the_papers_formula(rng):
    mapping, points = random_map(rng, "cyclic", Chart(2, 1))
    models = mapping.chart.models(points)
    share, m = mapping.family.weights(mapping.parameters), barycentric(models)
    expected = share * m + (1 - share) * m[:, [1, 2, 0]]
    np.testing.assert_allclose(barycentric(mapping.forward(models)), expected)


def test_cyclic_refuses_to_invert_what_it_does_not_reach():
    mapping = ModelMap(Chart(2, 1), FAMILIES["cyclic"](), np.array([0.5]), 3)
    with pytest.raises(pb.InputError, match="not onto"):
        mapping.backward(pb.ARModels([[0.0, 0.95]]))


@pytest.mark.parametrize("name", ["simplex", "cyclic"])
def test_independent_channels_are_mapped_each_as_if_alone(rng, name):
    mapping, _ = random_map(rng, name, Chart(4, 2))
    alone = [Chart(4, 1).models(0.5 * rng.normal(size=(3, 5))).with_unit_noise() for _ in range(2)]
    joined = pb.ARModels(np.stack([m.coefficients for m in alone], -1)[..., None] * np.eye(2))
    images = mapping.forward(joined).coefficients
    for channel, models in enumerate(alone):
        family = FAMILIES[name](order=4)
        own = ModelMap(Chart(4, 1), family, mapping.parameters[channel::2], 5).forward(models)
        np.testing.assert_allclose(images[:, :, channel, channel], own.coefficients, atol=1e-10)


def test_the_nonlinear_family_bends_lines_and_inverts_far_outliers(rng):
    mapping, points = random_map(rng, "nonlinear", Chart(2, 1))
    a, middle, b = mapping.moved(np.linspace(points[0], points[1], 3))
    assert np.abs((a + b) / 2 - middle).max() > 1e-3
    back = mapping.family.invert(mapping.parameters, mapping.moved(1e4 * points))
    np.testing.assert_allclose(back, 1e4 * points)


def test_a_linear_map_starts_at_the_matrix_it_is_given(rng):
    root = rng.normal(size=(4, 9))
    family = FAMILIES["linear"]()
    np.testing.assert_allclose(family.matrix(family.resembling(root @ root.T), 4), root @ root.T)
