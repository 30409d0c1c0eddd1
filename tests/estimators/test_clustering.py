import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import pullback as pb
from pullback.dynamics.distances.chart import ChartDistance
from pullback.dynamics.models.chart import Chart
from pullback.estimators import clustering
from pullback.estimators.clustering import Clustering
from pullback.estimators.medoids import choose_medoids


def blobs(rng, sizes=(14, 10, 6), spread=0.05):
    y = rng.permutation(np.repeat(np.arange(3), sizes))
    centres = np.array([[0.8, -0.5, 0], [-0.7, -0.3, 0], [0, 0.6, 0]])
    return Chart(2, 1).models(centres[y] + spread * rng.normal(size=(len(y), 3))), y


@pytest.mark.parametrize("metric", ["fisher", "martin", ChartDistance(), pb.PullbackMetric()])
def test_the_clusters_and_their_number_are_found(rng, metric):
    models, y = blobs(rng)
    fitted = Clustering(metric=metric).fit(models)
    np.testing.assert_array_equal(fitted.labels_, y)
    np.testing.assert_array_equal(fitted.predict(models), y)
    own = pb.paired_distances(models, fitted.cluster_centers_[y], fitted.metric_)
    np.testing.assert_allclose(fitted.distances_, own, atol=1e-7)


def test_means_beat_every_member_and_every_nearby_model(rng):
    models, _ = blobs(rng, spread=0.4)
    fitted = Clustering(3).fit(models)
    for cluster in range(3):
        members, mean = models[fitted.labels_ == cluster], fitted.cluster_centers_[cluster]
        nearby = Chart(2, 1).models(Chart(2, 1).points(mean) + 0.02 * rng.normal(size=(20, 3)))
        rivals = pb.ARModels.concatenate([mean, members, nearby])
        assert (pb.pairwise_distances(rivals, members) ** 2).sum(axis=1).argmin() == 0


def test_medoids_are_members(rng):
    models, _ = blobs(rng)
    fitted = Clustering(3, centers="medoids").fit(models)
    assert (fitted.distances_ < 1e-7).sum() == 3


def test_no_swap_improves_the_medoids(rng):
    points = rng.normal(size=(25, 2))
    costs = cdist(points, points)
    medoids = choose_medoids(costs, 4)
    for place, item in itertools.product(range(4), range(25)):
        swapped = [*np.delete(medoids, place), item]
        assert costs[:, swapped].min(axis=1).sum() >= costs[:, medoids].min(axis=1).sum() - 1e-9


def test_items_beyond_the_sample_are_assigned(rng, monkeypatch):
    monkeypatch.setattr(clustering, "_SAMPLE", 30)
    models, y = blobs(rng, (100, 80, 60))
    assert adjusted_rand_score(Clustering(3, "martin").fit_predict(models), y) == 1


def test_any_distance_clusters_any_items():
    class Length(pb.Distance):
        def prepare(self, *batches):
            return tuple(np.array([float(len(word)) for word in words]) for words in batches)

        def paired(self, a, b):
            return np.abs(a - b)

    fitted = Clustering(2, Length()).fit(["a", "bb", "ccc", "a long phrase", "a long phrase"])
    assert fitted.labels_.tolist() == [0, 0, 0, 1, 1]
    assert fitted.cluster_centers_ == ["bb", "a long phrase"]


def test_it_can_be_saved(rng, tmp_path):
    models, y = blobs(rng)
    pb.save(Clustering(3).fit(models), tmp_path / "clusters")
    np.testing.assert_array_equal(pb.load(tmp_path / "clusters").predict(models), y)


def test_equal_models_make_one_cluster():
    assert not Clustering().fit_predict(pb.ARModels([[0.5]] * 4)).any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_clusters": 0}, "1 or more"),
        ({"n_clusters": 3}, "3 clusters of 2 different"),
        ({"metric": "gap", "centers": "means"}, "medoids"),
        ({"centers": "modes"}, "unknown"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(pb.InputError, match=message):
        Clustering(**settings).fit(pb.ARModels([[0.5], [0.5], [0.1]]))


@pytest.mark.parametrize("metric", ["chart", pb.PullbackMetric("chart", "linear", "neighbors")])
def test_centres_under_a_flat_metric_are_its_means(rng, metric):
    models, y = blobs(rng)
    fitted = Clustering(3, metric).fit(models, y)
    for cluster in range(3):
        mean = fitted.metric_.mean(models[y == cluster])
        np.testing.assert_allclose(fitted.cluster_centers_[cluster].coefficients, mean.coefficients)


@pytest.mark.parametrize("metric", ["log_spectral", "martin", "chart", None])
@pytest.mark.parametrize("count", [3, None])
def test_a_small_far_cluster_is_found_among_thousands(rng, metric, count):
    y = rng.permutation(np.repeat(np.arange(3), [2600, 2390, 10]))
    models = pb.ARModels((np.array([0.5, 0.2, -0.6])[y] + 0.03 * rng.normal(size=len(y)))[:, None])
    np.testing.assert_array_equal(Clustering(count, metric).fit_predict(models), y)


def test_one_wild_item_does_not_take_a_cluster(rng):
    y = np.arange(300) % 3
    values = np.array([0.6, 0.5, 0.1])[y] + 0.01 * rng.normal(size=len(y))
    labels = Clustering(3, "martin").fit_predict(pb.ARModels(np.r_[values, -0.9][:, None]))
    assert adjusted_rand_score(labels[:-1], y) == 1


def tones(rng, sizes, length=128):
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    phases = (0.4 + 0.45 * y[:, None]) * np.arange(length) + rng.uniform(0, 7, (len(y), 1))
    return (np.sin(phases) + 0.3 * rng.normal(size=phases.shape))[:, None], y


@pytest.mark.parametrize("sizes", [(40, 35, 30, 25, 20, 15), (900, 700, 8), (4, 3)])
def test_recordings_are_clustered_unaided_and_typical_cases_label_the_rest(rng, sizes, tmp_path):
    X, y = tones(rng, sizes)
    fitted = Clustering().fit(X)
    np.testing.assert_array_equal(y[fitted.typical_][fitted.labels_], y)
    assert len(fitted.typical_) == len(sizes)
    assert adjusted_rand_score(Clustering(len(sizes)).fit_predict(X), y) == 1
    np.testing.assert_array_equal(fitted.cluster_centers_.X, X[fitted.typical_])
    pb.save(fitted, tmp_path / "clusters")
    np.testing.assert_array_equal(pb.load(tmp_path / "clusters").predict(X), fitted.labels_)


def test_equal_recordings_make_one_cluster(rng):
    assert not Clustering().fit_predict(np.tile(rng.normal(size=64), (5, 1, 1))).any()
    assert not Clustering().fit_predict(rng.normal(size=(1, 1, 64))).any()


def test_many_recordings_of_one_kind_make_one_cluster(rng):
    assert not Clustering().fit_predict(rng.normal(size=(400, 2, 128))).any()


@pytest.mark.parametrize(("order", "distance"), [(2, pb.FisherDistance), (30, ChartDistance)])
def test_the_default_for_large_models_is_a_quick_distance(rng, order, distance):
    assert type(Clustering(2).fit(pb.fit_ar(tones(rng, (5, 5))[0], order)).metric_) is distance


def test_a_list_of_data_frames_is_recordings(rng):
    X = rng.normal(size=(20, 150, 3))
    X[::2] = X[::2].cumsum(axis=1)
    frames = [pd.DataFrame(case, columns=list("xyz")) for case in X]
    clusters = pb.Clustering(2).fit(frames)
    assert (clusters.labels_ == clusters.labels_[0]).tolist() == [True, False] * 10
    np.testing.assert_array_equal(clusters.predict(frames[:4]), clusters.labels_[:4])
