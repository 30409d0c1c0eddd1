import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.signal import lfilter
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import pullback as pb
from pullback.io.inputs import as_recordings
from pullback.learning.discriminant import map as discriminant


def recordings(seed, cases=45, length=200):
    """Three resonances in the first channel, under a gain that says nothing; noise in the other."""
    rng = np.random.default_rng(seed)
    y = np.arange(cases) % 3
    X = rng.normal(size=(cases, 2, length))
    for x, angle in zip(X, 0.5 + 0.5 * y, strict=True):
        x[0] = lfilter([rng.lognormal(0, 0.3)], [1, -1.7 * np.cos(angle), 0.72], x[0])
    return X, y


X, y = recordings(0)
X_new, y_new = recordings(1)


@pytest.fixture(scope="module")
def fitted():
    return pb.DynamicsClassifier().fit(X, y)


@pytest.mark.parametrize("estimator", [pb.DynamicsClassifier(), pb.DiscriminantMap()], ids=repr)
def test_scikit_learn_checks_pass(estimator):
    assert len(check_estimator(estimator, on_skip=None)) > 40


def test_it_works_in_a_searched_pipeline_and_pickles():
    steps = make_pipeline(FunctionTransformer(np.negative), pb.DynamicsClassifier())
    search = GridSearchCV(steps, {"dynamicsclassifier__learn": [False, True]}, cv=3).fit(X, y)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X_new), y_new)


def test_neighbours_are_euclidean_in_the_transform_and_explain_the_prediction(fitted):
    matrix = cdist(fitted.transform(X_new), fitted.transform(X))
    distances, indices = fitted.kneighbors(X_new, 4)
    np.testing.assert_allclose(distances, np.sort(matrix)[:, :4], rtol=1e-4)
    np.testing.assert_array_equal(y[indices[:, 0]], fitted.predict(X_new))
    np.testing.assert_allclose(pb.pairwise_distances(X_new, X, fitted), matrix, rtol=1e-4)
    distances, indices = fitted.kneighbors(X, 1)
    np.testing.assert_array_equal(indices[:, 0], np.arange(len(X)))
    assert distances.max() < 1e-3


def test_the_map_is_one_to_one_and_its_scores_are_a_kernel_ridge_regression(rng):
    table, labels, new = rng.normal(size=(30, 4)), np.arange(30) % 2, rng.normal(size=(5, 4))
    fit = pb.DiscriminantMap(groups=[0, 0, 1, 1]).fit(table, labels)
    images = fit.transform(new)
    weighted = images[:, 2:] / discriminant.BASE_SHARE
    np.testing.assert_allclose(weighted / fit.weights_ + fit.centre_, new)
    residuals = np.eye(2)[labels] - fit.images_
    noise = residuals[0, 0] / fit.scores_.duals[0, 0]
    ridge = KernelRidge(alpha=noise, kernel="rbf", gamma=1).fit(fit.anchors_, labels - 0.5)
    np.testing.assert_allclose(images[:, 1], ridge.predict(weighted) + 0.5, atol=1e-6)


def test_learning_finds_which_channel_leads(rng):
    labels = np.arange(80) % 2
    coupled = rng.normal(size=(80, 4, 150))
    for x, leader in zip(coupled, labels, strict=True):
        x[1 - leader, 1:] += 0.4 * x[leader, :-1]
        x /= x.std(axis=1, keepdims=True)
    learned, fixed = (
        pb.DynamicsClassifier(learn).fit(coupled[:40], labels[:40]).score(coupled[40:], labels[40:])
        for learn in (True, False)
    )
    assert learned == 1 > fixed


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X * 1e-12,
        lambda X: X * 1e12,
        lambda X: X + 1e8,
        lambda X: X * np.array([[1e6], [1e-6]]),
        np.asfortranarray,
        lambda X: X.astype(">f4"),
        list,
        lambda X: np.pad(X, [(0, 0), (0, 0), (0, 30)], constant_values=np.nan),
    ],
)
def test_units_layout_and_padding_do_not_matter(fitted, change):
    refitted = pb.DynamicsClassifier().fit(change(X), y)
    expected = fitted.predict_proba(X_new)
    np.testing.assert_allclose(refitted.predict_proba(change(X_new)), expected, atol=1e-3)


def test_integers_equal_their_scaled_floats():
    counts, new = (np.round(each * 3).astype(np.int8) for each in (X, X_new))
    expected = pb.DynamicsClassifier().fit(counts * 0.013, y).predict_proba(new * 0.013)
    found = pb.DynamicsClassifier().fit(counts, y).predict_proba(new)
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_training_order_and_workers_do_not_matter(fitted, rng):
    order = rng.permutation(len(X))
    shuffled = pb.DynamicsClassifier().fit(X[order], y[order])
    expected = fitted.predict_proba(X_new)
    np.testing.assert_allclose(shuffled.predict_proba(X_new), expected, atol=1e-4)
    threaded = pb.DynamicsClassifier(n_jobs=2).fit(X, y)
    np.testing.assert_array_equal(threaded.predict_proba(X_new), expected)


def test_gaps_and_other_lengths_keep_the_prediction(fitted, rng):
    holed = np.where(rng.random(X_new.shape) < 0.02, np.nan, X_new)
    holed[0, :, 60:120] = np.nan
    np.testing.assert_array_equal(fitted.predict(holed), y_new)
    np.testing.assert_array_equal(
        fitted.predict([x[:, : 120 + i] for i, x in enumerate(X_new)]), y_new
    )


@pytest.mark.parametrize(
    "extra",
    [
        lambda x: np.full(200, 0.1),
        lambda x: 3 * x[0],
        lambda x: -x.sum(axis=0),
        lambda x: np.sin(0.3 * np.arange(200)),
        lambda x: np.arange(200.0),
        lambda x: 1.5 ** np.arange(200) * x[1, 0],
    ],
)
def test_a_degenerate_channel_does_no_harm(extra):
    train, new = (np.stack([np.vstack([x, extra(x)]) for x in each]) for each in (X, X_new))
    fit = pb.DynamicsClassifier().fit(train, y)
    assert np.isfinite(fit.transform(new)).all()
    np.testing.assert_array_equal(fit.predict(new), y_new)


def test_very_short_recordings_of_many_channels_work(rng):
    short = rng.normal(size=(90, 12, 7)) + 2 * np.eye(12)[np.arange(90) % 3, :, None]
    assert pb.DynamicsClassifier().fit(short[:45], y).score(short[45:], y) == 1


def test_labels_are_kept_as_written_and_a_class_may_have_one_case():
    labels = np.array(["01", "NA", "é"])[y]
    labels[0] = "1"
    np.testing.assert_array_equal(pb.DynamicsClassifier().fit(X, labels).predict(X), labels)


def test_a_large_training_set_is_streamed(monkeypatch):
    monkeypatch.setattr(discriminant, "MAX_ANCHORS", 40)
    monkeypatch.setattr(discriminant, "_CHUNK", 64)
    many, labels = recordings(2, 300)
    labels[::20] = (labels[::20] + 1) % 3
    fit = pb.DynamicsClassifier().fit(many, labels)
    assert len(fit.map_.anchors_) == 40
    np.testing.assert_array_equal(fit.predict(X_new), y_new)
    np.testing.assert_array_equal(fit.kneighbors(many, 1)[1][:, 0], np.arange(300))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.predict(X[:, :1]), r"expects \(cases, 2, times\)"),
        (lambda fit: fit.predict(X.transpose(0, 2, 1)), "transpose"),
        (lambda fit: pb.DynamicsClassifier().fit(X.transpose(0, 2, 1), y), "transpose"),
        (lambda fit: pb.DynamicsClassifier().fit(X, y[1:]), "45 cases and 44 labels"),
        (lambda fit: fit.predict([X[0], X[1] * np.nan]), "case 1 has no samples"),
        (lambda fit: fit.kneighbors(X, 46), "46 neighbours among 45"),
    ],
)
def test_bad_input_is_refused_with_its_cause(fitted, call, message):
    with pytest.raises(pb.InputError, match=message):
        call(fitted)


def test_named_channels_are_matched_and_another_rate_is_refused():
    named = replace(as_recordings(X), channels=("x", "Y"), rate=50.0)
    fit = pb.DynamicsClassifier().fit(named, y)
    swapped = replace(as_recordings(X_new[:, ::-1]), channels=("y", "X"), rate=50.0)
    np.testing.assert_array_equal(fit.predict(swapped), y_new)
    with pytest.raises(pb.InputError, match="100 Hz"):
        fit.predict(replace(swapped, rate=100.0))


@pytest.mark.parametrize("kind", [pb.DynamicsClassifier, pb.DynamicsRegressor])
def test_a_frame_of_one_case_a_row_is_its_array_whatever_the_index(kind):
    frame = pd.DataFrame(X[:, 0], index=pd.date_range("2020-01-01", periods=len(X)))
    fit = kind().fit(frame, y)
    assert fit.n_features_in_ == 200
    np.testing.assert_array_equal(fit.predict(frame[:7]), kind().fit(X[:, 0], y).predict(X[:7, 0]))


def test_the_transform_is_a_named_frame_on_request(fitted):
    with sklearn.config_context(transform_output="pandas"):
        fit = pb.DynamicsClassifier().fit(X, y)
        frame, distances = fit.transform(X_new), pb.pairwise_distances(X_new[:3], metric=fit)
    assert frame.columns.tolist() == fit.get_feature_names_out().tolist()
    np.testing.assert_array_equal(frame, fitted.transform(X_new))
    np.testing.assert_allclose(distances, pb.pairwise_distances(X_new[:3], metric=fitted))
