import numpy as np
import pandas as pd
import pytest
from random_models import random_ar
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import pullback as pb
from pullback.dynamics.distances.frobenius import FrobeniusDistance
from pullback.estimators import kernels, layout
from pullback.estimators.kernels import DistanceKernel
from pullback.estimators.layout import DistanceEmbedding


def test_an_indefinite_gaussian_is_mended_for_old_and_new_models(rng):
    models = random_ar(rng, 90, 2, size=0.98).with_unit_noise()
    train = models[:60]
    kernel = DistanceKernel("fisher", width=4)
    gram = kernel.fit_transform(train)
    values, axes = np.linalg.eigh(np.exp(-kernel.gamma_ * pb.pairwise_distances(train) ** 2))
    assert values[0] < -1e-3
    np.testing.assert_allclose(gram, (axes * values.clip(0)) @ axes.T, atol=1e-6)
    np.testing.assert_allclose(kernel.transform(train), gram, atol=1e-6)
    features = kernel.features(models)
    np.testing.assert_allclose(kernel.transform(models), features @ features[:60].T, atol=1e-6)


def test_a_euclidean_distance_keeps_its_gaussian(rng):
    train, new = random_ar(rng, 30, 4), random_ar(rng, 5, 4)
    kernel = DistanceKernel().fit(train)
    squares = pb.pairwise_distances(new, train, "log_spectral") ** 2
    np.testing.assert_allclose(kernel.transform(new), np.exp(-kernel.gamma_ * squares), atol=1e-8)


def test_a_sample_of_landmarks_stays_consistent(rng, monkeypatch):
    monkeypatch.setattr(kernels, "_MAX_LANDMARKS", 10)
    models, kernel = random_ar(rng, 40, 3), DistanceKernel("nu_gap")
    gram = kernel.fit_transform(models)
    assert np.linalg.eigvalsh(gram)[0] > -1e-10
    np.testing.assert_allclose(kernel.transform(models), gram, atol=1e-6)


@pytest.mark.parametrize("metric", ["log_spectral", pb.PullbackMetric()])
def test_an_svm_is_cross_validated_with_the_metric_learned_in_each_fold(rng, metric):
    models = random_ar(rng, 90, 2)
    pipeline = make_pipeline(DistanceKernel(metric), SVC(kernel="precomputed"))
    assert cross_val_score(pipeline, models, models.coefficients[:, 1] > 0, cv=3).mean() > 0.85


@pytest.mark.parametrize("landmarks", [10, 200])
def test_a_plane_is_laid_out_exactly(rng, monkeypatch, landmarks):
    monkeypatch.setattr(layout, "_MAX_LANDMARKS", landmarks)
    models = random_ar(rng, 50, 2)
    embedding = DistanceEmbedding("frobenius")
    places = np.vstack([embedding.fit_transform(models[:40]), embedding.transform(models[40:])])
    expected = cdist(models.coefficients, models.coefficients)
    np.testing.assert_allclose(cdist(places, places), expected, atol=1e-8)
    assert embedding.explained_.sum() == pytest.approx(1)


def test_missing_dimensions_are_zero():
    places = DistanceEmbedding().fit_transform(pb.ARModels([[0.0], [0.5], [-0.8]]))
    assert np.ptp(places[:, 0]) == pytest.approx(np.arcsin(0.5) + np.arcsin(0.8))
    assert not places[:, 1].any()
    assert not DistanceEmbedding().fit_transform(pb.ARModels([[0.5]])).any()


@pytest.mark.parametrize("kind", [DistanceKernel, DistanceEmbedding])
def test_they_can_be_saved(rng, tmp_path, kind):
    models = random_ar(rng, 12, 2)
    fitted = kind().fit(models)
    pb.save(fitted, tmp_path / "fitted")
    loaded = pb.load(tmp_path / "fitted")
    np.testing.assert_array_equal(loaded.transform(models), fitted.transform(models))


@pytest.mark.parametrize("bad", [DistanceKernel(width=0), DistanceEmbedding(n_components=1.5)])
def test_bad_settings_are_refused(rng, bad):
    with pytest.raises(pb.InputError):
        bad.fit(random_ar(rng, 3, 2))


def test_a_euclidean_kernel_is_exact_past_the_landmarks_and_has_features(rng, monkeypatch):
    models, kernel = random_ar(rng, 40, 3), DistanceKernel("chart")
    gram = kernel.fit_transform(models)
    np.testing.assert_allclose(kernel.features(models) @ kernel.features(models).T, gram, atol=1e-7)
    monkeypatch.setattr(kernels, "_MAX_LANDMARKS", 10)
    gram = kernel.fit_transform(models)
    squares = pb.pairwise_distances(models, metric="chart") ** 2
    np.testing.assert_allclose(gram, np.exp(-kernel.gamma_ * squares))
    assert kernel.features(models).shape == (40, 10)


def test_the_axes_are_those_of_all_items_and_not_of_the_landmarks(rng):
    models = random_ar(rng, 300, 5)
    embedding, pca = DistanceEmbedding("frobenius").fit(models), PCA(2)
    expected = pca.fit_transform(models.coefficients)
    np.testing.assert_allclose(np.abs(embedding.embedding_), np.abs(expected), atol=1e-8)
    np.testing.assert_allclose(embedding.explained_, pca.explained_variance_ratio_)


def test_dimensions_past_the_landmarks_count_against_the_picture(rng):
    coefficients = rng.normal(size=(300, 200)) * np.r_[8, 6, np.ones(198)] / 1000
    embedding = DistanceEmbedding("frobenius").fit(pb.ARModels(coefficients))
    shown = embedding.embedding_.var(axis=0) / coefficients.var(axis=0).sum()
    np.testing.assert_allclose(embedding.explained_, shown, rtol=0.03)


@pytest.mark.parametrize("kind", [DistanceKernel, DistanceEmbedding])
def test_a_data_frame_is_taken_by_rows(rng, kind):
    coefficients = random_ar(rng, 60, 2).coefficients
    frame = pd.DataFrame(coefficients, index=np.arange(60)[::-1], columns=["first", "second"])
    np.testing.assert_allclose(
        kind(FrobeniusDistance()).fit_transform(frame),
        kind(FrobeniusDistance()).fit_transform(coefficients),
        atol=1e-9,
    )


@pytest.mark.parametrize("estimator", [pb.DistanceKernel(), pb.DistanceEmbedding()])
def test_the_output_can_be_a_data_frame(rng, estimator):
    for items in (pb.ARModels(rng.uniform(-0.5, 0.5, (6, 2))), rng.normal(size=(6, 2, 40))):
        expected = clone(estimator).fit_transform(items)
        framed = clone(estimator).set_output(transform="pandas").fit(items)
        table = framed.transform(items)
        assert list(table.columns) == list(framed.get_feature_names_out())
        np.testing.assert_allclose(table, expected, atol=1e-5)
