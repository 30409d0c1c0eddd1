from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn import metrics
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from statsmodels.stats.proportion import proportion_confint

import pullback as pb
from pullback.data.cases import Origin
from pullback.estimators.choice import as_cases, describe_cases
from pullback.io.inputs import as_recordings
from pullback.learning.labels import is_measurement

NEAREST = {"nearest": KNeighborsClassifier(1)}


@pytest.fixture
def points(rng):
    y = np.repeat(["01", "NA", "é"], [30, 20, 10])
    return rng.normal(size=(60, 2)) + 1.5 * (y == "NA")[:, None], y


def test_scores_agree_with_scikit_learn_and_statsmodels(points):
    X, y = points
    result = pb.evaluate(X, y, classifiers=NEAREST)
    expected = cross_val_predict(NEAREST["nearest"], X, y, cv=PredefinedSplit(result.folds))
    np.testing.assert_array_equal(result.predictions["nearest"], expected)
    np.testing.assert_array_equal(result.confusion(), metrics.confusion_matrix(y, expected))
    assert result.accuracy() == pytest.approx(metrics.accuracy_score(y, expected))
    assert result.balanced_accuracy() == pytest.approx(metrics.balanced_accuracy_score(y, expected))
    wilson = proportion_confint((y == expected).sum(), 60, method="wilson")
    assert result.interval() == pytest.approx(wilson)
    for fold in range(5):
        assert np.unique(y[result.folds == fold], return_counts=True)[1].tolist() == [6, 4, 2]


@pytest.mark.parametrize(("count", "folds", "made"), [(6, None, 6), (20, None, 5), (20, 99, 20)])
def test_no_group_is_on_both_sides(count, folds, made):
    # Labels alternate from one group to the next, so the nearest other group is always wrong.
    groups = np.repeat(np.arange(count), 3)
    X = 2.0 ** groups[:, None]
    result = pb.evaluate(X, groups % 2, groups=groups, folds=folds, classifiers=NEAREST)
    assert len(set(result.folds)) == made
    assert len(set(zip(groups, result.folds, strict=True))) == count
    assert result.accuracy() <= (0 if made == count else 0.5)


def test_errors_that_cluster_in_groups_widen_the_interval():
    groups = np.repeat(np.arange(8), 50)
    always_zero = {"zero": DummyClassifier(strategy="constant", constant=0)}
    X, y = np.zeros((400, 1)), (groups < 2).astype(int)
    grouped = pb.evaluate(X, y, groups=groups, classifiers=always_zero).interval()
    # The evidence is 6 right of 8, not 300 of 400.
    assert grouped == pytest.approx(proportion_confint(6, 8, method="wilson"), abs=0.1)
    assert np.ptp(pb.evaluate(X, y, classifiers=always_zero).interval()) < 0.1


@pytest.mark.parametrize("marks", [(False, True), (0, 1), ("Train", "test "), ("0", "1")])
def test_a_split_column_is_followed(points, marks):
    result = pb.evaluate(*points, split=np.resize(marks, 60), classifiers=NEAREST)
    assert result.cases.tolist() == list(range(1, 60, 2))


def test_a_class_with_one_case_counts_as_wrong_and_is_noted():
    X = [[0.0], [0.1], [0.2], [9.0]]
    result = pb.evaluate(X, ["a", "a", "a", "b"], classifiers=NEAREST)
    assert result.confusion().tolist() == [[3, 0], [1, 0]]
    assert "no training case" in result.notes[0]


@pytest.mark.parametrize(
    ("y", "options", "cause"),
    [
        ("aab", {}, "4 cases"),
        ("aaaa", {}, "two classes"),
        (["a", "", "b", "b"], {}, "case 1"),
        ([0, 1, np.nan, 1], {}, "case 2"),
        ("abab", {"groups": [1] * 4}, "one group"),
        ("abab", {"split": ["train", "test", "val", "test"]}, "'val'"),
        ("abab", {"split": [True] * 4}, "one side"),
        ("abab", {"folds": 1}, "2 or more"),
        ("abab", {"folds": 2.5}, "whole number"),
    ],
)
def test_bad_requests_are_refused(y, options, cause):
    with pytest.raises(pb.InputError, match=cause):
        pb.evaluate(np.eye(4), list(y), classifiers=NEAREST, **options)


def test_baselines_take_unequal_lengths_and_gaps(rng):
    X = [rng.normal(size=(2, length)) for length in rng.integers(150, 200, size=20)]
    X[::2] = [case.cumsum(axis=1) for case in X[::2]]
    X[3][0, ::20] = np.nan
    result = pb.evaluate(X, np.arange(20) % 2, folds=2)
    assert list(result.predictions) == ["learned", "unlearned", "log_spectral", "martin"]
    assert all(result.accuracy(name) >= 0.9 for name in result.predictions)


def test_the_kind_of_data_is_told_from_arrays(rng):
    masks = np.zeros((2, 8, 8), np.uint8)
    masks[:, 2:6, 2:5] = 255
    triangle = np.array([[0.0, 0], [3, 0], [0, 2]])
    for X, words in [
        (rng.normal(size=(2, 50)), "2 recordings"),
        ([np.zeros((3, 50)), rng.normal(size=(3, 40))], "2 recordings"),
        (masks, "2 shapes"),
        ([triangle, 2 * triangle], "2 shapes"),
        ([masks, masks], "2 sequences (4 frames)"),
        ([[None, pb.Shape.from_points(triangle)]] * 2, "2 sequences (4 frames)"),
    ]:
        assert describe_cases(as_cases(X)) == words


def test_classifiers_are_given_and_asked_for_by_name(points):
    for unnamed in ({}, NEAREST["nearest"]):
        with pytest.raises(pb.InputError, match="by name"):
            pb.evaluate(*points, classifiers=unnamed)
    result = pb.evaluate(iter(points[0]), points[1], classifiers=NEAREST)
    with pytest.raises(pb.InputError, match="use nearest"):
        result.accuracy("learned")


def cut_from_recordings(rng):
    """Twelve recordings with a colour of their own each, and labels that say nothing."""
    source = np.arange(72) // 6
    X = [lfilter([1], [1, 0.3 * each - 1.7, 0.95], rng.normal(size=1500)) for each in source]
    return as_recordings(X), source


def test_cases_of_one_recording_stay_on_one_side(rng):
    cases, source = cut_from_recordings(rng)
    cases = replace(cases, origin=Origin(source.astype(str), np.zeros(72, int)))
    result = pb.evaluate(cases, source % 2, classifiers={"learned": pb.DynamicsClassifier()})
    assert len(set(zip(source, result.folds, strict=True))) == 12
    assert result.accuracy() < 0.7


def test_a_column_that_divides_the_classes_is_held_out_too(rng):
    cases, source = cut_from_recordings(rng)
    labels = {"unit": source, "day": np.arange(72) % 2, "name": np.arange(72), "y": source % 2}
    learned = {"learned": pb.DynamicsClassifier()}
    result = pb.evaluate(replace(cases, labels=labels), source % 2, classifiers=learned)
    assert list(result.regrouped) == ["unit"]
    assert result.accuracy() > 0.9 > 0.7 > result.regrouped["unit"].accuracy()


def test_chance_is_the_commonest_class(points):
    assert pb.evaluate(*points, classifiers=NEAREST).accuracy("chance") == 0.5


def test_the_equal_error_rate_agrees_with_the_roc_curve(rng):
    y = np.arange(90) % 3
    X = rng.normal(size=(90, 60)) * (1 + 0.2 * y[:, None])
    result = pb.evaluate(X, y, classifiers={"learned": pb.DynamicsClassifier()}, neighbors=True)
    false, true, _ = metrics.roc_curve(
        np.eye(3)[y].ravel(), result.probabilities.ravel(), drop_intermediate=False
    )
    assert 0.1 < result.equal_error_rate() == pytest.approx(np.maximum(false, 1 - true).min())
    assert all(y[case] in y[found] for case, found in result.neighbors.items())


def test_adapting_is_scored_beside_not_adapting(rng):
    y, person = np.arange(96) % 4, np.arange(96) // 48
    X = rng.normal(size=(96, 200)) * 2.0 ** (y + 0.6 * person)[:, None]
    learned = {"learned": pb.DynamicsClassifier()}
    result = pb.evaluate(X, y, groups=person, classifiers=learned, adapt=True)
    assert result.accuracy("adapted") > 0.95 > 0.7 > result.accuracy("learned")


@pytest.mark.parametrize(
    ("values", "name", "expected"),
    [
        (np.arange(100) % 30, "", False),
        (np.arange(1, 40), "", False),
        (np.resize([0.5, 1.5, 2.5], 90), "", False),
        (np.arange(40).repeat(3) * 17 + 1001, "subject_id", False),
        (np.arange(40).repeat(3) * 17 + 1001, "rpm", True),
        (np.random.default_rng(0).integers(1700, 1800, 200), "rpm", True),
        (np.linspace(0, 1, 50), "", True),
    ],
)
def test_measured_numbers_are_told_from_numbered_classes(values, name, expected):
    assert is_measurement(values, name) == expected


def test_overlapping_windows_do_not_count_as_independent(rng):
    levels = np.resize([1, 2], 8).repeat(400)
    cut = pb.windows([rng.normal(size=3200) * (1 + 0.3 * levels)], 50, 5, events=levels)
    result = pb.evaluate(cut, cut.y, classifiers={"learned": pb.DynamicsClassifier()})
    assert len(set(result.groups)) == 8
    assert np.ptp(result.interval()) > 1.5 * np.ptp(
        replace(result, groups=None, overlap=1).interval()
    )
