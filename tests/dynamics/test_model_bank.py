from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.linalg import solve_toeplitz
from scipy.signal import freqz, lfilter
from sklearn.utils.estimator_checks import check_estimator

import pullback as pb
from pullback.dynamics.bank import plan
from pullback.dynamics.bank.gaps import made_whole
from pullback.dynamics.bank.log_spectra import log_spectra
from pullback.dynamics.bank.signals import octaves, standardised
from pullback.dynamics.bank.thresholds import THRESHOLD_FEATURES, write_threshold_features
from pullback.dynamics.bank.views import BEND, LEVEL, PLAIN, ROOT, SIGN, SLOPE, View
from pullback.dynamics.bank.yule_walker import feature_count, write_features
from pullback.io.inputs import as_recordings


def signals_of(cases, reach=1):
    recordings = as_recordings(cases)
    channels = recordings.n_channels
    return standardised(
        recordings.block(), recordings.lengths, np.zeros(channels), np.ones(channels), reach
    )


def plain_filter(x, spacing, kind):
    for _ in range(kind):
        x = x[np.minimum(np.arange(len(x)) + spacing, len(x) - 1)] - x
    return x


def plain_chart(z, floors, order, spacing, ridge):
    k, count = z.shape
    centred = z - z.mean(axis=1, keepdims=True)
    lagged = np.vstack(
        [
            np.pad(centred, [(0, 0), (i * spacing, (order - i) * spacing)])
            for i in np.r_[1 : order + 1, 0]
        ]
    )
    deviations = np.sqrt(z.var(axis=1) + floors)
    units = np.tile(deviations, order + 1)
    correlations = lagged @ lagged.T / count / np.outer(units, units)
    np.fill_diagonal(correlations, 1 + ridge)
    factor = np.linalg.cholesky(correlations)
    below = [factor[i, :i] for i in range(order * k, len(factor))]
    return np.concatenate(
        [z.mean(axis=1), np.log(deviations), np.log(factor.diagonal()[-k:]), *below]
    )


CURVES = {
    PLAIN: (lambda v: v, 1e-7),
    ROOT: (lambda v: np.sqrt(abs(v)), 1e-4),
    SIGN: (lambda v: np.clip(1e3 * v, -1, 1), 1e-3),
}
OBSERVABLES = [(LEVEL, PLAIN), (SLOPE, ROOT), (SLOPE, SIGN), (BEND, ROOT), (BEND, SIGN)]


@given(
    seed=st.integers(0, 99),
    observables=st.integers(1, 5),
    channels=st.integers(1, 3),
    order=st.integers(0, 9),
    parts=st.integers(1, 5),
    spacing=st.sampled_from([1, 2, 8]),
)
def test_charts_match_a_plain_factorisation(seed, observables, channels, order, parts, spacing):
    rng = np.random.default_rng(seed)
    cases = [rng.normal(3, 1, (channels, length)) for length in rng.integers(1, 150, 7)]
    view = View("any", 0, 0, tuple(OBSERVABLES[:observables]), order, parts, 0.01)
    signals = signals_of(cases, spacing)
    signals = type(signals)(signals.values, signals.offsets, signals.lengths, spacing)
    out = np.zeros((len(cases), feature_count(view, channels)), dtype=np.float32)
    write_features(view, signals, np.arange(1), channels, out, 0)
    floors = np.tile([CURVES[curve][1] for _, curve in view.observables], channels)
    for case, chart in zip(cases, out, strict=True):
        z = np.array(
            [
                CURVES[curve][0](plain_filter(x, spacing, kind))
                for x in case
                for kind, curve in view.observables
            ]
        )
        ends = z.shape[1] * np.arange(parts + 1) / parts
        expected = [
            plain_chart(z[:, int(start) : int(np.ceil(stop))], floors, order, spacing, 0.01)
            for start, stop in pairwise(ends)
        ]
        np.testing.assert_allclose(chart, np.concatenate(expected), atol=3e-3)


def test_a_chart_gives_back_the_yule_walker_model(rng):
    x = lfilter([1], [1, -1.2, 0.6], rng.normal(size=3000))
    view = View("any", 0, 0, ((LEVEL, PLAIN),), 4, ridge=0.0)
    out = np.zeros((1, feature_count(view, 1)), dtype=np.float32)
    write_features(view, signals_of([x]), np.arange(1), 1, out, 0)
    r = np.correlate(x - x.mean(), x - x.mean(), "full")[len(x) - 1 :][:5] / len(x)
    innovation = r[0] - solve_toeplitz(r[:4], r[1:]) @ r[1:]
    assert np.exp(2 * (out[0, 1] + out[0, 2])) == pytest.approx(innovation, rel=1e-4)
    frequencies = np.linspace(0, np.pi, 5)
    _, response = freqz([1], np.r_[1, -solve_toeplitz(r[:3], r[1:4])], frequencies)
    np.testing.assert_allclose(
        log_spectra(out, frequencies)[0], 2 * np.log(abs(response)), atol=1e-3
    )


@given(lengths=st.lists(st.integers(1, 200), min_size=1, max_size=4))
def test_octaves_and_indicators_match_plain_ones(lengths):
    rng = np.random.default_rng(sum(lengths))
    cases = [rng.normal(0.5, 1, length) for length in lengths]
    thresholds = rng.normal(0, 0.3, (1, 3, 6)).astype(np.float32)
    for signals in octaves(signals_of(cases), 4):
        out = np.zeros((len(cases), THRESHOLD_FEATURES), dtype=np.float32)
        write_threshold_features(signals, thresholds, out, 0)
        s = signals.spacing
        for i, x in enumerate(cases):
            values = signals.values[i, 0, : signals.lengths[i]] + signals.offsets[i, 0]
            np.testing.assert_allclose(values, x, atol=1e-5)
            expected = []
            for kind, j in np.ndindex(3, 6):
                high = plain_filter(x, s, kind) > thresholds[0, kind, j]
                p, variance = high.mean(), high.var()
                changes = [high[lag:] != high[:-lag] for lag in (s, 2 * s)]
                rates = np.array([each.sum() / max(len(each), 1) for each in changes])
                expected += [
                    p**0.5 - (1 - p) ** 0.5,
                    *(0.4 * (variance - rates / 2) / (variance + 0.01)),
                ]
            np.testing.assert_allclose(out[i], expected, atol=1e-4)
        padded = [np.pad(x, s, "edge") for x in cases]
        cases = [(0.5 * x[s:-s] + 0.25 * (x[: -2 * s] + x[2 * s :]))[::s] for x in padded]


def test_coordinates_do_not_depend_on_the_rest_of_the_batch(rng):
    cases = [rng.normal(size=(2, length)) for length in rng.integers(20, 400, 30)]
    bank = pb.ModelBank().fit(cases)
    alone = np.concatenate([bank.transform([case]) for case in cases])
    np.testing.assert_allclose(alone, bank.transform(cases), atol=1e-5)
    np.testing.assert_allclose(alone, pb.ModelBank(n_jobs=2).fit_transform(cases), atol=1e-5)


def test_missing_samples_of_a_predictable_signal_are_recovered(rng):
    x = 5 + np.sin(0.9 * np.arange(500)) + np.sin(0.2 * np.arange(500))
    holed = x.copy()
    holed[[50, 120, 121, 122, 300, 303]] = np.nan
    np.testing.assert_allclose(made_whole(holed[None])[0][0], x, atol=0.01)


def test_a_long_gap_in_all_channels_is_cut_out(rng):
    x = rng.normal(size=(2, 500))
    x[:, 100:300] = np.nan
    whole = made_whole(x)[0]
    assert whole.shape == (2, 308)
    np.testing.assert_array_equal(whole[:, -200:], x[:, -200:])


def test_a_very_long_recording_lies_among_its_kind(rng, monkeypatch):
    X = np.stack([lfilter([1], [1, -phi], rng.normal(size=8000)) for phi in (0.2, 0.7) * 4])
    bank = pb.ModelBank().fit(X[:6])
    monkeypatch.setattr(plan, "_MAX_PIECE", 5000)
    nearest = pb.nearest_neighbors(X[6:], X[:6], metric=bank)[1]
    np.testing.assert_array_equal(nearest[:, 0] % 2, [0, 1])


def test_the_bank_is_a_scikit_learn_transformer():
    check_estimator(pb.ModelBank(), on_skip=None)
