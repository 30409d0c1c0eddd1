"""What every preset of the neighbour classifier does, and the calibration under it."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import sklearn
from estimators.test_dynamics_classifier import recordings
from outline_examples import garden
from scipy.special import softmax
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GroupKFold, cross_validate

import pullback as pb
from pullback.data.cases import Origin
from pullback.estimators.calibration import Calibration, Evidence, upper_tail
from pullback.io.inputs import as_recordings
from pullback.learning.discriminant import map as discriminant
from pullback.learning.discriminant.scores import held_out_residuals
from pullback.learning.groups import between_group_share, independent_units


def walks(seed):
    people = np.arange(15) % 3
    return [
        pb.Walker.person(k).masks(24, size=64, seed=seed + at) for at, k in enumerate(people)
    ], people


def flowers(seed):
    shapes, petals = garden(np.random.default_rng(seed))
    return shapes, np.unique(petals, return_inverse=True)[1]


PRESETS = {
    "recordings": (pb.DynamicsClassifier(), recordings),
    "unlearned": (pb.DynamicsClassifier(learn=False), recordings),
    "sequences": (pb.MotionClassifier(), lambda seed: walks(100 * seed)),
    "shapes": (pb.ShapeClassifier(), flowers),
}


def pick(X, chosen):
    return [X[at] for at in np.flatnonzero(chosen)]


@pytest.fixture(scope="module", params=PRESETS)
def partly_fitted(request):
    """A classifier that has not seen class 2, its data, and new data."""
    preset, make = PRESETS[request.param]
    (X, y), new = make(0), make(1)
    return sklearn.clone(preset).fit(pick(X, y < 2), y[y < 2]), (X, y), new


def test_an_unseen_class_is_unfamiliar_and_gets_no_confident_answer(partly_fitted):
    classifier, _, (X, y) = partly_fitted
    labels, shares, familiarity = classifier.assess(X)
    assert ((familiarity > 0) & (familiarity <= 1)).all()
    assert np.median(familiarity[y == 2]) < 0.05 < np.median(familiarity[y < 2])
    assert np.median(shares[y == 2].max(axis=1)) < 0.9
    np.testing.assert_array_equal(labels[y < 2], y[y < 2])
    np.testing.assert_array_equal(labels, classifier.classes_[shares.argmax(axis=1)])


def test_an_enrolled_class_is_recognised_and_nothing_else_changes_state(partly_fitted, tmp_path):
    classifier, (X, y), (X_new, y_new) = partly_fitted
    before = pickle.dumps(classifier)
    pb.save(classifier.enroll(pick(X, y == 2), y[y == 2]), tmp_path / "enrolled.pb")
    enrolled = pb.load(tmp_path / "enrolled.pb")
    assert enrolled.score(X_new, y_new) > 0.9
    assert np.median(enrolled.familiarity(pick(X_new, y_new == 2))) > 0.05
    only = classifier.enroll(pick(X, y > 0), np.array(["b", "c"])[y[y > 0] - 1], replace=True)
    assert only.predict(pick(X_new, y_new == 2)).tolist() == ["c"] * np.sum(y_new == 2)
    assert (
        classifier.adapt(pick(X_new, y_new < 2)).score(pick(X_new, y_new < 2), y_new[y_new < 2])
        == 1
    )
    np.testing.assert_array_equal(classifier.leave_one_out(), y[y < 2])
    classifier.predict(X_new)
    assert pickle.dumps(classifier) == before


def test_training_cases_are_not_their_own_neighbours(partly_fitted):
    classifier, (X, y), _ = partly_fitted
    with_own = classifier.kneighbors(pick(X, y < 2), 3)
    without = classifier.kneighbors(None, 2)
    np.testing.assert_allclose(without[0], with_own[0][:, 1:], rtol=1e-3)


def test_far_input_gets_the_class_priors():
    X, y = recordings(0, 90)
    X, y = X[(y != 1) | (np.arange(90) < 30)], y[(y != 1) | (np.arange(90) < 30)]
    classifier = pb.DynamicsClassifier().fit(X, y)
    for far in (0 * X[:5], 1000 * X[:5]):
        _, shares, familiarity = classifier.assess(far)
        np.testing.assert_allclose(shares, np.tile(np.bincount(y) / len(y), (5, 1)), atol=0.01)
        assert familiarity.max() < 1e-3


@pytest.mark.parametrize("copies", [1, 3])
def test_known_cases_have_uniform_familiarity_even_among_copies(copies):
    X, y = recordings(0, 210, 100)
    classifier = pb.DynamicsClassifier().fit(X.repeat(copies, axis=0), y.repeat(copies))
    familiarity = classifier.familiarity(recordings(1, 600, 100)[0])
    assert 0.015 < np.mean(familiarity < 0.05) < 0.1
    assert 0.38 < np.mean(familiarity < 0.5) < 0.62


def test_labels_that_are_noise_give_no_confidence(rng):
    X = rng.normal(size=(300, 64))
    classifier = pb.DynamicsClassifier().fit(X[:100], np.arange(100) % 2)
    assert np.mean(classifier.predict_proba(X[100:]).max(axis=1) > 0.9) < 0.03


def test_calibration_recovers_the_true_probabilities(rng):
    costs, strangeness = rng.random((4000, 3)), np.ones(4000)
    truth = softmax(-costs / 0.2, axis=1)
    codes = (rng.random((4000, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    fitted = Calibration.fit(Evidence(costs, strangeness), codes, 1.0)
    assert fitted.temperature + fitted.slope == pytest.approx(0.2, rel=0.08)


def test_the_upper_tail_counts_and_then_keeps_falling():
    shares = upper_tail(np.arange(1.0, 10), np.array([0, 1, 5, 9, 12, 20, 1e30]))
    assert shares[:4] == pytest.approx([1, 0.9, 0.5, 0.1])
    assert (np.diff(shares[3:]) < 0).all()
    assert shares[-1] > 0


def test_held_out_residuals_equal_refitting(rng):
    X, y, units = rng.normal(size=(20, 3)), rng.normal(size=(20, 1)), rng.integers(9, size=20)
    ridge = KernelRidge(alpha=0.1, kernel="rbf", gamma=0.5)
    root = np.linalg.inv(np.linalg.cholesky(ridge._get_kernel(X) + 0.1 * np.eye(20))).T
    found = held_out_residuals(root, root @ root.T @ y, units)
    for own in np.unique(units)[:, None] == units:
        np.testing.assert_allclose(found[own], y[own] - ridge.fit(X[~own], y[~own]).predict(X[own]))


def test_the_coarsest_units_that_leave_classmates_are_held_out():
    codes, sources = np.repeat([0, 1], 40), np.repeat(["a", "b"], 40)
    origin = Origin(sources, np.tile(np.arange(40) * 5, 2), (10, 5))
    people = np.arange(80) % 4
    np.testing.assert_array_equal(independent_units(codes, people, origin), people)
    # Each class has one source, and so one group, which leaves blocks of eight windows' length.
    blocks = independent_units(codes, codes, origin)
    assert np.bincount(blocks).tolist() == [16, 16, 8] * 2
    np.testing.assert_array_equal(independent_units(codes, None, None), np.arange(80))


def test_what_varies_between_groups_is_measured():
    codes, groups = np.arange(40) % 2, np.arange(40) // 2 % 2
    table = np.column_stack([codes, groups, codes + groups]) - np.array([0.5, 0.5, 1])
    shares = between_group_share(table, (table**2).sum(axis=0), codes, groups)
    assert shares == pytest.approx([0, 1, 0.5])


def test_groups_are_routed_by_scikit_learn():
    (X, y), groups = recordings(0), np.arange(45) // 9
    with sklearn.config_context(enable_metadata_routing=True):
        asking = pb.DynamicsClassifier().set_fit_request(groups=True)
        options = {"cv": GroupKFold(2), "params": {"groups": groups}, "return_indices": True}
        result = cross_validate(asking, X, y, return_estimator=True, **options)
    train = result["indices"]["train"][0]
    direct, plain = (
        pb.DynamicsClassifier().fit(X[train], y[train], g) for g in (groups[train], None)
    )
    np.testing.assert_array_equal(result["estimator"][0].map_.weights_, direct.map_.weights_)
    assert not np.allclose(plain.map_.weights_, direct.map_.weights_)


@pytest.fixture(scope="module")
def louder():
    """Classes that differ in loudness, and a new sensor whose gain is most of one step."""
    rng, y = np.random.default_rng(0), np.arange(80) % 4
    X, new = (rng.normal(size=(80, 1, 200)) * 2.0 ** (y + gain)[:, None, None] for gain in (0, 0.6))
    return pb.DynamicsClassifier().fit(X, y), new, y


def test_adapting_takes_out_a_gain_with_or_without_labels(louder):
    classifier, X, y = louder
    assert classifier.score(X[40:], y[40:]) < 0.7
    partly = [*y[:2], None, np.nan, *[-1] * 36]
    for adapted in (
        classifier.adapt(X[:40]),
        classifier.adapt(X[:4], y[:4]),
        classifier.adapt(X[:40], partly),
    ):
        assert adapted.score(X[40:], y[40:]) > 0.95
    twice = classifier.adapt(X[:20]).adapt(X[20:40])
    assert twice.score(X[40:], y[40:]) > 0.95


@pytest.mark.parametrize("batch", [[0], slice(0, None, 3), slice(0, None, 1)], ids=str)
def test_a_lopsided_batch_does_no_harm(batch):
    (X, y), (X_new, y_new) = recordings(0), recordings(1)
    chosen = X_new[batch] if batch != slice(0, None, 1) else X_new[y_new < 2]
    assert pb.DynamicsClassifier().fit(X, y).adapt(chosen).score(X_new, y_new) == 1


def test_guessed_labels_do_not_vouch_for_themselves(rng):
    y = np.arange(400) % 2
    X = rng.normal(size=(400, 60)) * (1 + 0.15 * y[:, None])
    labels, shares, _ = pb.DynamicsClassifier().fit(X[:200], y[:200]).adapt(X[200:]).assess(X[200:])
    assert np.mean(labels != y[200:]) > 0.1
    assert np.mean((labels != y[200:]) & (shares.max(axis=1) > 0.9)) < 0.03


def test_known_cases_stay_familiar_beside_one_case_a_class():
    (X, y), (X_new, _) = recordings(0), recordings(1)
    enrolled = pb.DynamicsClassifier().fit(X, y).enroll(X_new[:3], y[:3], replace=True)
    for classifier in (enrolled, pb.DynamicsClassifier().fit(X_new[:3], y[:3])):
        assert np.mean(classifier.familiarity(X_new[3:]) < 0.05) < 0.25


@pytest.mark.parametrize("gain", [1, 2])
def test_a_lost_channel_makes_a_case_neither_strange_nor_familiar(gain):
    (X, y), (X_new, y_new) = recordings(0, 90), recordings(1, 90)
    X, X_new = (np.hstack([each, np.roll(each[:, :1], 3, axis=0)]) for each in (X, X_new))
    named = replace(as_recordings(X), channels=("a", "b", "c"))
    classifier, X_new = pb.DynamicsClassifier().fit(named, y), gain * X_new
    classifier = classifier if gain == 1 else classifier.adapt(X_new[:30])
    dead, broken = X_new.copy(), X_new.copy()
    dead[:, 2], broken[:, 2, 20:] = 0, np.nan
    with pytest.warns(UserWarning, match="no samples of c"):
        absent = classifier.assess(replace(as_recordings(X_new[30:, 1::-1]), channels=("b", "a")))
    for labels, _, familiarity in (absent, *map(classifier.assess, (dead[30:], broken[30:]))):
        np.testing.assert_array_equal(labels, y_new[30:])
        assert 0.1 < np.median(familiarity) < 0.9


def test_unknown_and_mixed_labels_are_named(louder):
    classifier, X, _ = louder
    with pytest.raises(pb.InputError, match="no class 9; add new classes with enroll"):
        classifier.adapt(X[:1], [9])
    with pytest.raises(pb.InputError, match="numbers to both, or text to both"):
        classifier.enroll(X[:1], ["nine"])


def test_cases_of_a_far_other_length_are_remarked_on(louder):
    classifier, X, _ = louder
    with pytest.warns(UserWarning, match="case 1 has length 40 and the training cases 200"):
        classifier.predict([X[0], X[1, :, :40]])


def test_one_case_past_the_anchors_changes_little(monkeypatch):
    (X, y), (X_new, _) = recordings(0, 121, 40), recordings(1, 90, 40)
    monkeypatch.setattr(discriminant, "MAX_ANCHORS", 120)
    exact, streamed = (pb.DynamicsClassifier().fit(X[:n], y[:n]) for n in (120, 121))
    assert streamed.map_.directions_ is not None
    assert np.abs(exact.predict_proba(X_new) - streamed.predict_proba(X_new)).mean() < 0.03
    assert streamed.enroll(X_new[:30], np.arange(30) % 3).score(X_new, np.arange(90) % 3) > 0.9
