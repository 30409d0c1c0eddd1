import numpy as np
import pytest
from random_models import awkward_recordings, random_ar, random_arma
from scipy.spatial.distance import cdist

import pullback as pb
from pullback.dynamics.distances.chart import ChartDistance, accurate_sq_distances
from pullback.dynamics.models.chart import Chart

SIZES = [(0, 1), (1, 1), (7, 1), (0, 2), (3, 3)]


@pytest.mark.parametrize(("order", "channels"), SIZES)
def test_every_point_is_a_stable_model_and_comes_back(rng, order, channels):
    chart = Chart(order, channels)
    points = rng.normal(size=(20, chart.width)) / channels
    models = chart.models(points)
    assert (np.abs(models.poles()) < 1).all()
    np.testing.assert_allclose(chart.points(models), points, atol=1e-7)


def test_agrees_with_the_log_spectral_distance_near_white_noise(rng):
    chart = Chart(2, 2)
    models = chart.models(1e-4 * rng.normal(size=(5, chart.width)))
    np.testing.assert_allclose(
        pb.pairwise_distances(models, metric=ChartDistance()),
        pb.pairwise_distances(models, metric="log_spectral"),
        rtol=2e-3,
    )


def test_units_of_the_channels_do_not_matter(rng):
    X = random_ar(rng, 5, 2, 3).simulate(200)
    plain, scaled = (
        pb.pairwise_distances(pb.fit_ar(each, 2), metric=ChartDistance())
        for each in (X, X * np.array([1e-6, 1, 1e5])[:, None])
    )
    np.testing.assert_allclose(scaled, plain, rtol=1e-6)


@pytest.mark.parametrize("channels", [1, 3])
def test_degenerate_recordings_have_finite_coordinates(rng, channels):
    models = pb.fit_ar(awkward_recordings(rng)[:, :channels], 4)
    assert np.isfinite(Chart.of(models).points(models)).all()


def test_a_point_past_floating_point_is_refused():
    with pytest.raises(pb.InputError, match="edge of stability"):
        Chart(2, 1).models(np.array([[30.0, 0, 0]]))


def test_other_classes_are_refused_with_the_remedy(rng):
    with pytest.raises(pb.InputError, match="to_ar"):
        pb.pairwise_distances(random_arma(rng, 2, 1, 1), metric=ChartDistance())


def test_close_points_keep_their_digits(rng):
    a = 1e3 * rng.normal(size=(9, 4))
    b = np.vstack([a, a + 1e-6])
    np.testing.assert_allclose(accurate_sq_distances(a, b), cdist(a, b) ** 2, rtol=1e-5)
