from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter, welch
from sklearn.utils.estimator_checks import check_estimator

import pullback as pb
from pullback.estimators.novelty.folds import held_out_folds
from pullback.estimators.novelty.spectra import welch_decibels
from pullback.io.inputs import as_recordings


def machine(rng, speeds, length=512):
    """Two channels that ring at each case's speed, in cycles a sample."""
    filters = [[1, -1.9 * np.cos(2 * np.pi * speed), 0.95**2] for speed in speeds]
    return np.array([lfilter([1], a, rng.normal(size=(2, length + 99)))[:, 99:] for a in filters])


@pytest.fixture(scope="module")
def detector():
    """Three regimes, one after the other."""
    X = machine(np.random.default_rng(1), np.repeat([0.05, 0.1, 0.2], 80))
    return pb.NoveltyDetector().fit(replace(as_recordings(X), channels=("x", "y"), rate=1000.0))


def test_it_passes_the_checks_of_scikit_learn():
    assert len(check_estimator(pb.NoveltyDetector(), on_skip=None)) > 40


def test_the_false_alarms_are_as_stated_in_every_regime(rng, detector):
    familiarity = detector.familiarity(X := machine(rng, [0.05, 0.1, 0.2] * 300))
    assert 0.05 < np.mean(familiarity < 0.1) < 0.15
    assert np.mean(familiarity < 0.01) < 0.025
    np.testing.assert_array_equal(detector.predict(X) < 0, familiarity < 0.01)


def test_a_speed_between_the_regimes_is_an_alarm(rng, detector):
    assert (detector.predict(machine(rng, [0.075, 0.15] * 5)) < 0).all()


def test_few_cases_extrapolate_the_threshold(rng):
    new = machine(rng, [0.1] * 100, 128)
    fits = (pb.NoveltyDetector().fit(machine(rng, [0.1] * 6, 128)) for _ in range(10))
    assert np.mean([each.predict(new) < 0 for each in fits]) < 0.04


def test_the_reason_is_the_channel_and_band_of_a_tone(rng, detector):
    X = machine(rng, [0.05, 0.1, 0.2, 0.2])
    X[:3, 1] += np.sin(2 * np.pi * 0.37 * np.arange(512))
    table = detector.monitor(X)
    assert table["alarm"].tolist() == [True, True, True, False]
    assert table["channel"][:3].tolist() == ["y"] * 3
    assert (table["low"][:3].between(355, 370) & table["high"][:3].between(370, 385)).all()
    assert (table["decibels"][:3] > 10).all()
    assert table.loc[3, "aspect":].isna().all()
    assert (table["nearest"] // 80).tolist() == [0, 1, 2, 2]


def test_a_tone_with_a_tenth_of_the_power_of_the_noise_is_heard(rng):
    X = rng.normal(size=(140, 2, 1000))
    X[100:, 1] += 0.45 * np.sin(2 * np.arange(1000))
    assert np.mean(pb.NoveltyDetector().fit(X[:100]).predict(X[100:]) < 0) > 0.9


@pytest.mark.parametrize("fault", [0.0, 3.0, np.nan, "units", "offset"])
def test_a_broken_sensor_is_an_alarm(rng, detector, fault):
    X = machine(rng, [0.05, 0.1, 0.2])
    X[:, 0] = {"units": 1000 * X[:, 0], "offset": X[:, 0] + 30}.get(fault, fault)
    table = detector.monitor(X)
    assert table["alarm"].all()
    assert (table["channel"] == "x").all()


def test_missing_samples_are_no_alarm(rng, detector):
    X = machine(rng, [0.05, 0.1, 0.2] * 10)
    X[:15, :, 200:230] = X[15:, 0, ::37] = np.nan
    assert np.mean(detector.predict(X) < 0) < 0.1


def test_held_out_groups_allow_for_a_new_one(rng):
    people = np.arange(200) % 10
    X, new = machine(rng, 0.05 + 0.03 * people, 256), machine(rng, [0.185, 0.35] * 20, 256)
    assert np.mean(pb.NoveltyDetector().fit(X).predict(new) < 0) > 0.3
    assert np.mean(pb.NoveltyDetector().fit(X, groups=people).predict(new) < 0) < 0.1


@pytest.mark.parametrize(("count", "held_out"), [(2, "blocks of time"), (6, "recordings")])
def test_no_window_is_judged_by_one_that_overlaps_it(count, held_out):
    cut = pb.windows(np.zeros((count, 1, 2000)), 100, 10)
    name, folds = held_out_folds(None, cut.origin, cut.lengths)
    times = 10_000 * np.unique(cut.origin.sources, return_inverse=True)[1] + cut.origin.starts
    assert name == held_out
    assert sorted(np.concatenate([tested for tested, _ in folds])) == list(range(len(cut)))
    assert min(abs(times[tested, None] - times[kept]).min() for tested, kept in folds) >= 100


def test_a_stream_gives_the_table_of_the_whole_recording(rng):
    healthy, later = machine(rng, [0.1, 0.1], 6400)
    later[0, 3200:] += np.sin(2.5 * np.arange(3200))
    detector = pb.NoveltyDetector().fit(pb.windows([healthy], 256))
    whole = detector.monitor([later])
    live = pd.concat(detector.follow(np.array_split(later, 37, axis=1)))
    for column in ("start", "departure", "trend", "alarm"):
        np.testing.assert_allclose(live[column], whole[column], rtol=1e-4)
    crossed = whole["trend"] > -detector.offset_
    assert not crossed[whole["end"] <= 3200].any()
    assert crossed[whole["start"] >= 4000].all()


def test_another_gait_is_an_alarm_and_the_other_direction_is_not():
    def walk(person, gait):
        return pb.Walker.person(person).masks(30, gait, size=64)

    detector = pb.NoveltyDetector(0.05).fit([walk(person, "slow") for person in range(14)])
    new = [walk(20, "slow"), walk(20, "slow")[:, :, ::-1], walk(20, "ball")]
    assert detector.takes == "sequences"
    assert detector.monitor(new)["alarm"].tolist() == [False, False, True]


def test_a_notched_part_is_an_alarm(rng):
    t = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    ovals = [np.c_[np.cos(t), width * np.sin(t)] for width in [*rng.uniform(0.5, 0.7, 30), 0.6]]
    notched = ovals[-1] * (1 - 0.4 * np.exp(-(((t - 1.5) / 0.1) ** 2)))[:, None]
    assert pb.NoveltyDetector().fit(ovals[:-1]).predict([ovals[-1], notched]).tolist() == [1, -1]


def test_the_spectra_are_welchs(rng):
    X = machine(rng, [0.1, 0.3])
    power = welch(X, window=np.hanning(66)[1:-1], return_onesided=False)[1][..., :33]
    np.testing.assert_allclose(
        welch_decibels(as_recordings(X), 64), 10 * np.log10(power), atol=1e-3
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: pb.NoveltyDetector(5).fit(X), "share above 0"),
        (lambda X: pb.NoveltyDetector().fit(X[:2]), "cut long ones"),
        (lambda X: pb.NoveltyDetector().fit(X[[0] * 9]), "copies"),
        (lambda X: pb.NoveltyDetector().fit(pb.windows(X[:1], 120, 1)), "too little is left"),
        (lambda X: pb.NoveltyDetector().fit(X).predict(np.ones((1, 9, 9), bool)), "are shapes"),
        (lambda X: next(pb.NoveltyDetector().fit(X).follow(X)), "fitted on windows"),
    ],
)
def test_bad_input_is_named(rng, call, message):
    with pytest.raises(pb.InputError, match=message):
        call(machine(rng, [0.1] * 9, 128))
