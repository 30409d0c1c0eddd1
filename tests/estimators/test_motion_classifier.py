import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import pullback as pb
from pullback.estimators.baselines import NearestMeanSilhouette
from pullback.estimators.timeline import Timeline

GAITS = ["slow", "ball", "incline"]


@pytest.fixture(scope="module")
def gaits():
    X = [pb.Walker.person(k).masks(32, gait, size=64, seed=k) for k in range(4) for gait in GAITS]
    return X, np.array(GAITS * 4)


@pytest.fixture(scope="module")
def fitted(gaits):
    return pb.MotionClassifier().fit(gaits[0][:9], gaits[1][:9])


def test_a_stranger_is_classified_at_any_size_and_facing_either_way(gaits, fitted):
    X, y = gaits
    changed = [masks[:, :, ::-1].repeat(2, 1).repeat(2, 2) * np.uint8(255) for masks in X[9:]]
    assert fitted.predict(X[9:] + changed).tolist() == y[:6].tolist()
    shares = fitted.predict_proba(X[9:])
    assert shares.sum(axis=1) == pytest.approx(1)
    assert fitted.classes_[shares.argmax(axis=1)].tolist() == GAITS


def test_noisy_walks_are_told_apart_with_half_the_errors_of_mean_silhouettes():
    person, take = np.divmod(np.arange(100), 5)
    X = [
        pb.spoil_masks(pb.Walker.person(k).masks(30, size=64, seed=case), case, strength=2)
        for case, k in enumerate(person.tolist())
    ]
    classifiers = {"learned": pb.MotionClassifier(), "mean": NearestMeanSilhouette()}
    result = pb.evaluate(X, person, split=take >= 3, classifiers=classifiers)
    assert 1 - result.accuracy("learned") < (1 - result.accuracy("mean")) / 2


def test_neighbours_agree_with_a_metric_that_ignores_mirrors(gaits, fitted):
    X = gaits[0]
    matrix = pb.pairwise_distances([X[0][:, :, ::-1], *X[1:]], X, metric=fitted)
    assert matrix == pytest.approx(matrix.T, abs=2e-3)
    assert (matrix[:, None] <= matrix[:, :, None] + matrix + 2e-3).all()
    distances, indices = fitted.kneighbors(X, 3)
    assert np.array_equal(indices, matrix[:, :9].argsort(axis=1)[:, :3])
    assert distances == pytest.approx(np.sort(matrix[:, :9])[:, :3], abs=2e-3)


def test_workers_order_and_saving_change_nothing(gaits, fitted, tmp_path):
    X, y = gaits
    pb.save(clone(fitted).set_params(n_jobs=2).fit(X[8::-1], y[8::-1]), tmp_path / "model.pb")
    shares = pb.load(tmp_path / "model.pb").predict_proba(X[9:])
    assert shares == pytest.approx(fitted.predict_proba(X[9:]), abs=1e-3)


@pytest.mark.parametrize("signals", ["width", ["bands", pb.Occupancy()], ("edges",)])
def test_one_still_frame_a_class_is_enough(signals):
    wide, tall, dot = (
        np.ones((1, 20, 30), bool),
        np.ones((1, 30, 9), bool),
        np.ones((3, 1, 5), bool),
    )
    X = [wide, tall, np.pad(dot[:, :, :1], 4)]
    assert pb.MotionClassifier(signals).fit(X, [7, 8, 9]).predict(X).tolist() == [7, 8, 9]


def test_bad_input_is_named(gaits, fitted):
    X, y = gaits
    with pytest.raises(pb.InputError, match="every frame of case 1 is empty"):
        fitted.predict([X[0], np.zeros_like(X[0])])
    with pytest.raises(pb.InputError, match="case 0 is a single shape; give a list of sequences"):
        fitted.predict(X[0])
    with pytest.raises(pb.InputError, match="choose one or more of width"):
        pb.MotionClassifier("colour").fit(X, y)
    with pytest.raises(pb.InputError, match="12 cases and 3 labels"):
        pb.MotionClassifier().fit(X, y[:3])
    with pytest.raises(NotFittedError):
        pb.MotionClassifier().predict(X)


def test_a_timeline_follows_a_change_of_gait_and_skips_an_absence(gaits, fitted):
    slow, ball, _ = (list(masks) for masks in gaits[0][9:])
    (line,) = pb.timelines(fitted, [[None] * 5 + slow + ball + [None] * 64 + ball], 32, step=32)
    assert line.starts.tolist() == [5, 37, 133]
    assert line.labels.tolist() == ["slow", "ball", "ball"]
    assert len(line.merged()) == 3


def test_merged_windows_meet_halfway():
    shares = np.array([[1, 0], [0.6, 0.4], [0, 1], [0, 1]])
    line = Timeline(
        np.arange(0, 20, 5), np.arange(10, 30, 5), np.array(["a", "b"]), shares
    ).merged()
    assert (line.starts.tolist(), line.ends.tolist()) == ([0, 12], [12, 25])
    assert line.probabilities == pytest.approx(np.array([[0.8, 0.2], [0, 1]]))


def test_the_weizmann_figures(real_data):
    from pullback.learning.whitening import WithinClassMap, mirror_sq_distances

    cases = pb.read_shapes(real_data / "shapes" / "weizmann_actions" / "labels.csv")
    bank = pb.MotionBank().fit(cases)
    table, drift = bank.transform_with_drift(cases)
    for label, group, least in (("action", "person", 92), ("person", "action", 55)):
        codes, groups = np.unique(cases.labels[label], return_inverse=True)[1], cases.labels[group]
        right = 0
        for held in np.unique(groups)[:, None] == groups:
            training = table[~held], drift[~held], codes[~held]
            learned = WithinClassMap.learned(*training, bank.family_, bank.shares_)
            nearest = mirror_sq_distances(learned(table[held]), learned(table[~held])).argmin(
                axis=1
            )
            right += np.sum(codes[~held][nearest] == codes[held])
        assert right >= least
