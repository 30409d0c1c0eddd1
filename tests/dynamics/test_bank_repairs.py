import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation

import pullback as pb
from pullback.dynamics.bank import model_bank
from pullback.dynamics.bank.gaps import made_whole

y = np.arange(60) % 2
_noise = np.random.default_rng(0).normal(size=(60, 3, 200))
X = np.stack([lfilter([1], [1, -0.4 - 0.6 * c, 0.6], _noise[i]) for i, c in enumerate(y)])
TRAIN, TEST = X[:40], X[40:]


@pytest.fixture(scope="module")
def bank():
    return pb.ModelBank().fit(TRAIN)


def moved(bank, before, after):
    """How far the worst case moves, beside a typical case's distance from the centre."""
    a, b = bank.transform(before), bank.transform(after)
    return np.linalg.norm(a - b, axis=1).max() / np.median(np.linalg.norm(a, axis=1))


def with_channel(cases, value):
    return np.concatenate([cases, np.full_like(cases[:, :1], value)], axis=1)


def test_a_channel_that_was_flat_is_ignored():
    later = with_channel(TEST, 5.01)
    later[::2, -1] += TEST[::2, 0]
    assert moved(pb.ModelBank().fit(with_channel(TRAIN, 5)), with_channel(TEST, 5), later) < 1e-4


def test_a_rare_marker_moves_a_case_less_than_cases_differ():
    train, later = with_channel(TRAIN, 0), with_channel(TEST, 0)
    train[0, -1, 10:20] = later[:, -1, 100:110] = 1
    assert moved(pb.ModelBank().fit(train), with_channel(TEST, 0), later) < np.sqrt(2)


@pytest.mark.parametrize("place", [0, 77, slice(50, 52), 199])
def test_a_wild_sample_is_a_missing_one(bank, place):
    wild, holed = X.copy(), X.copy()
    wild[:, 1, place], holed[:, 1, place] = -9999, np.nan
    assert moved(bank, holed, wild) < 1e-4
    learned = pb.ModelBank().fit(wild[:40]).transform(TEST)
    assert np.linalg.norm(learned - bank.transform(TEST)) < 0.25 * np.linalg.norm(learned)
    assert (wild[:, 1, place] == -9999).all()


@pytest.mark.parametrize("background", [0, 1])
def test_spikes_that_training_shows_are_signal(background):
    spiky = background * _noise
    spiky[y == 1, 0, 90] += 25
    assert pb.DynamicsClassifier().fit(spiky[:40], y[:40]).score(spiky[40:], y[40:]) == 1


def test_the_spikes_of_the_last_class_are_signal_too(rng):
    X, labels = rng.normal(size=(200, 1, 100)), np.arange(200) // 100
    X[labels == 1, 0, 50] += 25
    assert pb.ModelBank().fit(X, labels).plan_.profile.max_step[0] > 25


@pytest.mark.parametrize("value", [0, 3.3, np.nan])
def test_a_dead_channel_takes_the_centre_and_leaves_the_others(bank, value):
    dead = TEST.copy()
    dead[:, 1] = value
    points, channel = bank.transform(dead), bank.layout().channel
    others = np.isin(channel, [0, 2])
    assert not points[:, channel == 1].any()
    np.testing.assert_allclose(points[:, others], bank.transform(TEST)[:, others], atol=1e-5)


def test_dead_channels_in_training_do_not_move_the_centre():
    holed = TRAIN.copy()
    holed[:10, 1] = np.nan
    bank = pb.ModelBank()
    points = bank.fit_transform(holed)
    np.testing.assert_allclose(points, bank.transform(holed), atol=1e-5)
    np.testing.assert_allclose(points[10:, bank.layout().channel == 1].mean(axis=0), 0, atol=1e-4)


def test_a_long_gap_in_one_channel_cuts_nothing_from_the_others():
    holed = X[0].copy()
    holed[0, 20:] = np.nan
    whole, coverage = made_whole(holed)
    np.testing.assert_array_equal(whole[1:], X[0, 1:])
    np.testing.assert_allclose(coverage, [24 / 200, 1, 1])
    assert whole[0].std() == pytest.approx(holed[0, :20].std(), rel=0.25)


@pytest.mark.parametrize("useless", [0 * TEST, 1e3 * TEST, TEST + 50 * _noise[40:]])
def test_a_case_with_nothing_usable_lies_far_away(bank, useless):
    known, strange = (np.linalg.norm(bank.transform(each), axis=1) for each in (TEST, useless))
    assert strange.min() > 3 * known.max()


def test_each_sensor_may_be_turned(rng):
    gravity = np.tile([0, 0, 9.8, 0, 0, 0], 2)[:, None]
    cases = rng.normal(size=(20, 12, 100)) + gravity
    turns = Rotation.random(40, random_state=0).as_matrix().reshape(20, 2, 1, 3, 3)
    turned = (turns @ cases.reshape(20, 2, 2, 3, 100)).reshape(cases.shape)
    bank = pb.ModelBank(axes=np.arange(12).reshape(4, 3).tolist()).fit(cases)
    assert moved(bank, cases, turned) < 1e-2
    assert moved(pb.ModelBank().fit(cases), cases, turned) > 1


def test_axes_may_be_named():
    frames = [pd.DataFrame(case.T, columns=["ax", "ay", "az"]) for case in TRAIN[:6]]
    named = pb.ModelBank(axes=[("AX", "ay")]).fit_transform(frames)
    np.testing.assert_allclose(named, pb.ModelBank(axes=[(0, 1)]).fit_transform(TRAIN[:6]))


@pytest.mark.parametrize("axes", [(0, 1, 2), [(0, 1, 3)], [(0, 1), (1, 2)], [("x", "y")], 3, "xyz"])
def test_bad_axes_are_refused(axes):
    with pytest.raises(pb.InputError, match="axes"):
        pb.ModelBank(axes=axes).fit(TRAIN)


def test_a_tone_shows_in_its_own_channel_and_band(bank):
    hum = TEST.copy()
    hum[:, 2] += np.sin(2 * np.pi * 0.4 * np.arange(200))
    layout, rise = bank.layout(), (bank.transform(hum) - bank.transform(TEST)).mean(axis=0)
    most = np.where(np.isnan(layout.band[:, 0]), 0, rise).argmax()
    assert layout.channel[most] == 2
    assert layout.band[most].mean() == pytest.approx(0.4, abs=0.02)


def test_a_table_too_wide_keeps_the_channel_that_tells_the_classes(monkeypatch):
    monkeypatch.setattr(model_bank, "_MAX_TABLE", 40 * 300)
    bank = pb.ModelBank().fit(np.concatenate([_noise[:40, 1:], TRAIN[:, :1]], axis=1), y[:40])
    assert bank.transform(TEST).shape == (20, 300)
    assert np.mean(bank.layout().channel == 2) > 0.6


@pytest.mark.parametrize(
    "index",
    [
        np.arange(40)[::-1],
        np.arange(40) / 2,
        pd.date_range("2020", periods=40),
        pd.MultiIndex.from_product([range(4), range(10)]),
    ],
)
def test_a_case_a_row_frame_is_its_array(index):
    frame = pd.DataFrame(TRAIN[:, 0], index).add_prefix("t")
    bank = pb.ModelBank().set_output(transform="pandas").fit(frame, y[:40])
    points = bank.transform(frame)
    assert bank.n_features_in_ == 200
    assert points.index.equals(frame.index) and points.columns.is_unique
    np.testing.assert_allclose(points, pb.ModelBank().fit_transform(TRAIN[:, 0], y[:40]), atol=1e-5)


def test_a_classifier_takes_dated_rows_and_transform_changes_no_state():
    frame = pd.DataFrame(TRAIN[:, 0], pd.date_range("2020", periods=40))
    classifier = pb.DynamicsClassifier().fit(frame, y[:40])
    before = pickle.dumps(classifier.bank_)
    assert classifier.n_features_in_ == 200 and classifier.score(frame, y[:40]) == 1
    assert pickle.dumps(classifier.bank_) == before


def test_a_dead_channel_does_not_favour_the_class_near_its_mean():
    labels = np.arange(60) % 3
    cases = _noise.copy()
    cases[:, 0] *= 10.0 ** labels[:, None]
    cases[:, 1] *= 1.5 ** labels[:, None]
    classifier = pb.DynamicsClassifier().fit(cases[:45], labels[:45])
    cases[:, 0] = 0
    assert classifier.score(cases[45:], labels[45:]) >= 0.9
