import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.utils.estimator_checks import check_estimator

import pullback as pb


def resonances(frequencies, length=256, seed=0):
    noise = np.random.default_rng(seed).normal(size=(len(frequencies), length))
    filters = [[1, -1.8 * np.cos(2 * np.pi * each), 0.81] for each in frequencies]
    return np.array([lfilter([1], a, row) for a, row in zip(filters, noise, strict=True)])


def separation(points, y):
    """The share of (alike, unlike) pairs of pairs in which the alike pair is the nearer."""
    rows, columns = np.triu_indices(len(y), 1)
    distances = np.linalg.norm(points[rows] - points[columns], axis=1)
    alike = y[rows] == y[columns]
    return np.mean(distances[alike, None] < distances[~alike])


def test_it_passes_the_checks_of_scikit_learn():
    assert len(check_estimator(pb.DynamicsMetric(), on_skip=None)) > 40


def test_it_separates_kinds_better_than_the_bank_without_being_told_them():
    y = np.arange(60) % 3
    X, new = (resonances(0.1 + 0.015 * y, seed=seed) for seed in (0, 1))
    learned = separation(pb.DynamicsMetric().fit(X).transform(new), y)
    assert learned > separation(pb.ModelBank().fit(X).transform(new), y) + 0.03


def test_the_map_is_one_to_one():
    metric = pb.DynamicsMetric().fit(X := resonances([0.1, 0.2, 0.3] * 4, 32))
    points, fitted = metric.transform(X).astype(float), metric.map_
    shrinkers = fitted.shrinkers[0].astype(float)
    mixing = np.eye(shrinkers.shape[1]) - shrinkers.T @ shrinkers
    undone = np.linalg.solve(mixing, (points[:, :-1] * fitted.lift / points[:, -1:]).T).T
    recovered = undone / fitted.weights + fitted.centre
    np.testing.assert_allclose(recovered, metric.bank_.transform(X), atol=1e-3)


@pytest.mark.parametrize("told", ["y", "groups", "similar"])
def test_what_is_known_discounts_a_nuisance(told):
    y, person = np.arange(80) % 2, np.arange(80) // 2 % 2
    X, new = (
        np.stack([resonances(0.1 + 0.1 * y, 128, s), resonances(0.1 + 0.1 * person, 128, s + 9)], 1)
        for s in (0, 1)
    )
    known = {"y": y, "groups": person, "similar": np.c_[0:78, 2:80]}
    plain = separation(pb.DynamicsMetric().fit(X).transform(new), y)
    if told == "y":
        # Classmates are nearest within a person, so a class alone says little about people.
        X, known["y"] = X[:40], np.arange(40) // 4 * 2 + y[:40]
    helped = separation(pb.DynamicsMetric().fit(X, **{told: known[told]}).transform(new), y)
    assert helped > plain + 0.05


def test_fit_transform_is_fit_then_transform_and_saving_keeps_it(tmp_path):
    X = resonances([0.1, 0.3] * 6, 64)
    X[0, :40] = np.nan
    metric = pb.DynamicsMetric()
    points = metric.fit_transform(X)
    pb.save(metric, tmp_path / "metric.pb")
    np.testing.assert_allclose(pb.load(tmp_path / "metric.pb").transform(X), points, atol=1e-5)
    framed = metric.set_output(transform="pandas").transform(X)
    assert list(framed.columns) == list(metric.get_feature_names_out())
