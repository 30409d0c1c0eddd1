import numpy as np
import pytest
from outline_examples import flower
from scipy.signal import lfilter
from sklearn.utils.estimator_checks import check_estimator

import pullback as pb


def resonances(seed, cases):
    rng = np.random.default_rng(seed)
    angles = rng.uniform(0.5, 2, cases)
    X = [lfilter([1], [1, -1.8 * np.cos(a), 0.81], rng.normal(size=200)) for a in angles]
    return np.array(X), angles


@pytest.fixture(scope="module")
def fitted():
    return pb.DynamicsRegressor().fit(*resonances(0, 200))


def test_scikit_learn_checks_pass():
    assert len(check_estimator(pb.DynamicsRegressor(), on_skip=None)) > 40


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_as_often_as_they_say(fitted, level):
    X, y = resonances(1, 600)
    low, high = fitted.predict_interval(X, level).T
    assert np.mean((low <= y) & (y <= high)) == pytest.approx(level, abs=0.07)
    assert fitted.score(X, y) > 0.98


def test_far_input_gets_the_spread_of_the_targets(fitted):
    X, _ = resonances(1, 5)
    _, near = fitted.predict(X, return_std=True)
    _, far = fitted.predict(1000 * X, return_std=True)
    assert far.min() > 1.5 / np.sqrt(12) * 0.9 > 3 * np.median(near)
    assert fitted.familiarity(1000 * X).max() < 0.01


def test_cases_past_the_anchors_still_teach(monkeypatch):
    monkeypatch.setattr(pb.DynamicsRegressor, "_max_anchors", 40)
    (X, y), new = resonances(0, 400), resonances(1, 200)
    few, many = (pb.DynamicsRegressor().fit(X[:n], y[:n]).score(*new) for n in (40, 400))
    assert 1 - many < 0.8 * (1 - few)


def test_units_of_the_target_do_not_matter_and_it_can_be_saved(fitted, tmp_path):
    X, y = resonances(0, 200)
    pb.save(pb.DynamicsRegressor().fit(X, 1e6 + 1000 * y), tmp_path / "model.pb")
    found = pb.load(tmp_path / "model.pb").predict_interval(X[:9, ::-1])
    np.testing.assert_allclose((found - 1e6) / 1000, fitted.predict_interval(X[:9, ::-1]), 1e-4)


def test_a_number_is_read_from_shapes(rng):
    depths = rng.uniform(0.1, 0.4, 120)
    shapes = [flower(3, depth, rng.uniform(0.1, 0.3)) for depth in depths]
    regressor = pb.ShapeRegressor().fit(shapes[:60], depths[:60])
    low, high = regressor.predict_interval(shapes[60:]).T
    assert regressor.score(shapes[60:], depths[60:]) > 0.9
    assert np.mean((low <= depths[60:]) & (depths[60:] <= high)) > 0.75


def test_text_is_refused():
    with pytest.raises(pb.InputError, match="use a classifier"):
        pb.DynamicsRegressor().fit(np.eye(20), ["a", "b"] * 10)


def test_a_window_gets_the_mean_of_a_number_that_changes_every_sample(rng):
    rpm = rng.uniform(900, 1100, 500).round(2)
    readings = np.where(np.arange(500) % 50 < 40, rpm, np.nan)
    cut = pb.windows([rng.normal(size=500)], 60, 25, events=readings)
    expected = [np.nanmean(readings[start : start + 60]) for start in cut.origin.starts]
    assert len(cut) == 18
    np.testing.assert_allclose(cut.y, expected)
