import pickle

import numpy as np
import pytest
from random_models import awkward_recordings, random_ar
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import pullback as pb
from pullback.dynamics.models.chart import Chart
from pullback.learning.pullback_metric import BASES, FAMILIES, OBJECTIVES

WITH_TENSOR = ("fisher", "log_spectral", "frobenius", "chart")


def hidden_classes(rng, count, order=4, channels=1):
    """Classes that differ a little in the first lag, while all else varies a lot."""
    chart, y = Chart(order, channels), np.arange(count) % 2
    points = 0.4 * rng.normal(size=(count, chart.width)) / channels
    points[:, 0] = (0.2 * y + 0.02 * rng.normal(size=count)) / channels
    return chart.models(points), y


def accuracy(metric, train, test):
    _, nearest = pb.nearest_neighbors(test[0], train[0], metric=metric)
    return np.mean(train[1][nearest[:, 0]] == test[1])


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("base", BASES)
def test_the_parts_combine_freely(rng, base, objective, channels):
    models, y = hidden_classes(rng, 10, 2, channels)
    if "volume" in objective and base not in WITH_TENSOR:
        with pytest.raises(pb.InputError, match="metric tensor"):
            pb.PullbackMetric(base, objective=objective).fit(models)
        return
    for maps in FAMILIES:
        metric = pb.PullbackMetric(base, maps, objective).fit(models, y)
        images = metric.transform(models[:2])
        np.testing.assert_allclose(
            pb.pairwise_distances(models[:2], metric=metric),
            pb.pairwise_distances(images, metric=BASES[base]()),
            rtol=1e-6,
        )
        back = metric.inverse_transform(images)
        np.testing.assert_allclose(back.coefficients, models.coefficients[:2], atol=1e-8)


@pytest.mark.parametrize(
    ("parts", "channels"),
    [
        ({}, 1),
        ({}, 2),
        ({"maps": "nonlinear"}, 1),
        ({"objective": "pairs"}, 1),
        ({"base": "martin"}, 1),
        ({"base": "nu_gap"}, 1),
        ({"base": "log_spectral"}, 2),
    ],
    ids=str,
)
def test_labels_uncover_what_the_base_misses(rng, parts, channels):
    train, test = (hidden_classes(rng, 60, 6 // channels, channels) for _ in range(2))
    metric = pb.PullbackMetric(**parts).fit(*train)
    assert accuracy(metric.base_, train, test) < 0.8
    assert accuracy(metric, train, test) > 0.9


def test_pairs_do_the_work_of_labels(rng):
    train, test = hidden_classes(rng, 80), hidden_classes(rng, 80)
    pairs = np.argwhere(np.triu(rng.random((80, 80)) < 0.03, 1))
    alike = train[1][pairs[:, 0]] == train[1][pairs[:, 1]]
    metric = pb.PullbackMetric().fit(train[0], similar=pairs[alike], dissimilar=pairs[~alike])
    assert accuracy(metric, train, test) > 0.95


def test_search_pruned_by_the_pulled_back_chord_is_exact(rng):
    models, y = hidden_classes(rng, 16, 3)
    metric = pb.PullbackMetric("fisher").fit(models, y)
    full = pb.pairwise_distances(models[:4], models[4:], metric)
    assert (pb.pairwise_distances(models[:4], models[4:], metric.lower_bound) <= full).all()
    _, found = pb.nearest_neighbors(models[:4], models[4:], 2, metric)
    np.testing.assert_array_equal(found, full.argsort(axis=1)[:, :2])


@pytest.mark.parametrize("maps", FAMILIES)
def test_it_survives_saving_pickling_and_cloning(rng, tmp_path, maps):
    models, y = hidden_classes(rng, 20, 2)
    metric = pb.PullbackMetric(maps=maps).fit(models, y)
    pb.save(metric, tmp_path / "metric")
    expected = pb.pairwise_distances(models, metric=metric)
    copies = pickle.loads(pickle.dumps(metric)), clone(metric).fit(models, y)
    for copy in (pb.load(tmp_path / "metric"), *copies):
        np.testing.assert_array_equal(pb.pairwise_distances(models, metric=copy), expected)


def test_the_order_is_fixed_at_fit(rng):
    metric = pb.PullbackMetric().fit(random_ar(rng, 10, 2))
    low = pb.ARModels([[0.9], [-0.9]])
    np.testing.assert_array_equal(
        pb.pairwise_distances(low, metric=metric),
        pb.pairwise_distances(low.padded(2), metric=metric),
    )
    with pytest.raises(pb.InputError, match="order 2"):
        metric.transform(random_ar(rng, 1, 3))
    with pytest.raises(pb.InputError, match="channel"):
        metric.transform(random_ar(rng, 1, 2, 2))


def test_unit_noise_stays_unit(rng):
    models, y = hidden_classes(rng, 30)
    images = pb.PullbackMetric().fit_transform(models.with_unit_noise(), y)
    np.testing.assert_allclose(images.noise, 1)


@pytest.mark.parametrize("maps", FAMILIES)
@pytest.mark.parametrize("labelled", [False, True])
def test_degenerate_training_sets_give_finite_distances(rng, maps, labelled):
    recordings = awkward_recordings(rng)
    for models in (
        pb.fit_ar(recordings[:, :1], 4),
        pb.fit_ar(recordings, 2),
        pb.fit_ar(recordings[:, :1], 0),
        pb.ARModels([[0.5, 0.1]] * 9),
        pb.ARModels([[0.5], [0.1], [0.1]] * 3),
    ):
        y = np.arange(9) % 3 if labelled else None
        metric = pb.PullbackMetric("log_spectral", maps).fit(models, y)
        assert np.isfinite(pb.pairwise_distances(models, metric=metric)).all()


@pytest.mark.parametrize(
    ("parts", "given", "message"),
    [
        ({"base": "euclid"}, {}, "choose from fisher"),
        ({"maps": 3}, {}, "MapFamily"),
        ({"regularization": -1}, {}, "0 or more"),
        ({"objective": "neighbors"}, {}, "labels or pairs"),
        ({}, {"y": [0, 1]}, "4 cases and 2 labels"),
        ({}, {"y": ["a"] * 4}, "two classes"),
        ({}, {"y": [0, 1, 2, 3]}, "two models in one"),
        ({}, {"y": [0, 1, np.nan, 1]}, "case 2 has no label"),
        ({}, {"similar": [[0, 1]]}, "dissimilar must hold"),
        ({}, {"similar": [[0, 4]], "dissimilar": [[0, 1]]}, "from 0 to 3"),
        ({}, {"similar": [[1, 0]], "dissimilar": [[0, 1]]}, "both similar and dissimilar"),
        ({}, {"y": [0, 0, 1, 1], "similar": [[0, 1]]}, "both labels and pairs"),
    ],
)
def test_bad_input_is_named(rng, parts, given, message):
    with pytest.raises(pb.InputError, match=message):
        pb.PullbackMetric(**parts).fit(random_ar(rng, 4, 2), **given)


def test_it_must_be_fitted_first(rng):
    with pytest.raises(NotFittedError):
        pb.pairwise_distances(random_ar(rng, 2, 2), metric=pb.PullbackMetric())


def test_labels_pay_on_real_recordings(real_data):
    data = np.load(real_data / "series" / "japanese_vowels.npz")
    models = pb.fit_ar(data["X"], 1)
    train, test = ((models[part], data["y"][part]) for part in (~data["is_test"], data["is_test"]))
    metric = pb.PullbackMetric().fit(*train)
    assert accuracy(metric, train, test) > accuracy(metric.base_, train, test) + 0.1


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("kind", ["pandas", "polars"])
def test_a_table_of_images_stands_for_the_models(rng, channels, kind):
    models, y = pb.fit_ar(rng.normal(size=(20, channels, 80)), 2), np.arange(20) % 2
    images = pb.PullbackMetric().fit_transform(models, y)
    metric = pb.PullbackMetric().set_output(transform=kind)
    table = metric.fit_transform(models, y)
    assert list(table.columns) == list(metric.get_feature_names_out())
    np.testing.assert_array_equal(table["lag2_0_0"], images.matrices[:, 1, 0, 0])
    np.testing.assert_allclose(
        pb.pairwise_distances(table, metric="chart"), pb.pairwise_distances(models, metric=metric)
    )
    back = metric.inverse_transform(table)
    np.testing.assert_allclose(back.coefficients, models.coefficients, atol=1e-9)
