import tracemalloc

import numpy as np
import pytest
from random_models import awkward_recordings, random_ar, with_poles
from scipy import signal
from statsmodels.regression.linear_model import burg
from statsmodels.tsa.api import VAR

from pullback import ARModels, InputError, fit_ar
from pullback.dynamics.distances.named import model_distance
from pullback.dynamics.fitting.ar_order import own_orders
from pullback.dynamics.fitting.stabilise import stabilised
from pullback.io.inputs import as_recordings


@pytest.mark.parametrize(("length", "order"), [(1000, 10), (30, 8), (16, 10), (5, 1), (200, 33)])
def test_one_channel_is_burg(rng, length, order):
    X = random_ar(rng, 4, 4, size=0.95).simulate(length)[:, 0]
    models = fit_ar(X, order)
    for x, coefficients, noise in zip(X, models.coefficients, models.noise, strict=True):
        expected, variance = burg(x, order)
        np.testing.assert_allclose(coefficients, expected, atol=1e-7)
        assert noise == pytest.approx(variance, rel=1e-7)


def test_oversampled_signal_keeps_its_accuracy():
    truth = with_poles(*(0.97 * np.exp(1j * np.array([0.05, 0.1, 0.2]))))
    X = truth.simulate(5000)
    assert X.var() > 1e10
    fitted = fit_ar(X, 6)
    np.testing.assert_allclose(np.sort(fitted.poles()), np.sort(truth.poles()), atol=0.015)
    assert fitted.noise == pytest.approx(1, rel=0.05)


@pytest.mark.parametrize(("channels", "order"), [(6, 3), (2, 5), (3, 1)])
def test_several_channels_are_least_squares(rng, channels, order):
    X = random_ar(rng, 3, 2, channels).simulate(300) + 5
    models = fit_ar(X, order)
    for x, coefficients, noise in zip(X, models.coefficients, models.noise, strict=True):
        expected = VAR(x.T).fit(order)
        np.testing.assert_allclose(coefficients, expected.coefs, atol=1e-7)
        np.testing.assert_allclose(noise, expected.sigma_u, atol=1e-7)


@pytest.mark.parametrize("channels", [1, 3])
def test_unequal_lengths_padding_and_workers_change_nothing(rng, channels):
    X = random_ar(rng, 3, 2, channels).simulate(200)
    ragged = [X[0], X[1, :, :60], X[2, :, :150]]
    X[1, :, 60:] = X[2, :, 150:] = np.nan
    alone = ARModels.concatenate([fit_ar([case], 3) for case in ragged])
    for together in (fit_ar(X, 3), fit_ar(ragged, 3, n_jobs=2)):
        np.testing.assert_allclose(together.coefficients, alone.coefficients, atol=1e-12)


def test_no_window_crosses_a_gap(rng):
    x = random_ar(rng, 1, 2, 2).simulate(300)[0]
    x[0, [0, 50, 52]] = x[:, 200:210] = np.nan
    windows = np.lib.stride_tricks.sliding_window_view(x.T, 3, axis=0)
    windows = windows[~np.isnan(windows).any(axis=(1, 2))]
    inputs = np.column_stack([windows[:, :, 1], windows[:, :, 0], np.ones(len(windows))])
    expected = np.linalg.lstsq(inputs, windows[:, :, 2])[0][:4].reshape(2, 2, 2).mT
    np.testing.assert_allclose(fit_ar([x], 2).coefficients[0], expected, atol=1e-8)


def test_gaps_do_not_blur_a_resonance():
    truth = with_poles(0.99 * np.exp(0.6j))
    x = truth.simulate(4000)[0]
    x[:, ::23] = np.nan
    fitted = fit_ar([x], 2)
    np.testing.assert_allclose(fitted.coefficients, truth.coefficients, atol=0.01)
    assert fitted.noise == pytest.approx(1, rel=0.07)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e9), (1, 0)])
def test_units_and_offset_change_only_the_noise(rng, channels, scale, offset):
    counts = (100 * random_ar(rng, 3, 3, channels).simulate(300)).astype(np.int16)
    plain, changed = fit_ar(counts), fit_ar(counts * float(scale) + offset)
    np.testing.assert_allclose(changed.coefficients, plain.coefficients, atol=1e-7)
    np.testing.assert_allclose(changed.noise / scale**2, plain.noise, rtol=1e-6)


@pytest.mark.parametrize("order", [None, 1, 2, 4, 10])
@pytest.mark.parametrize("together", [True, False])
def test_awkward_recordings_give_stable_models_and_finite_distances(rng, order, together):
    X = awkward_recordings(rng)
    models = fit_ar(X if together else X.reshape(-1, 400), order)
    ARModels(models.coefficients, models.noise)
    for name in ("log_spectral", "martin", "subspace_angles", "nu_gap", "gap"):
        distance = model_distance(name)
        # The gap of several channels is slow at high order.
        if not (together and "gap" in name and models.order > 4):
            square = distance.within(*distance.prepare(models))
            assert np.isfinite(square).all() and (square >= 0).all()


def test_a_redundant_channel_leaves_the_spectrum_of_the_others(rng):
    x = random_ar(rng, 1, 2, 2).simulate(500)[0]
    grid = np.linspace(0, 3, 7)
    for extra in (-x.sum(axis=0), np.ones(500)):
        spectrum = fit_ar([np.vstack([x, extra])], 2).spectrum(grid)[..., :2, :2]
        np.testing.assert_allclose(spectrum, fit_ar([x], 2).spectrum(grid), rtol=0.01)


def test_a_pure_sine_is_found():
    poles = fit_ar([np.sin(0.3 * np.arange(400))], 2).poles()
    np.testing.assert_allclose(np.sort(poles[0]), np.exp([-0.3j, 0.3j]), atol=2e-3)


def test_only_unstable_poles_move(rng):
    mixing = rng.normal(size=(3, 3))
    matrices = (mixing @ np.diag([1.25, 0.5, -0.9]) @ np.linalg.inv(mixing))[None, None]
    poles = np.linalg.eigvals(stabilised(matrices, np.eye(3)[None])[0, 0])
    np.testing.assert_allclose(np.sort(poles), [-0.9, 0.5, 0.8], atol=1e-5)


@pytest.mark.parametrize(("order", "channels"), [(1, 1), (2, 1), (7, 1), (3, 2), (2, 5)])
@pytest.mark.parametrize("count", [1, 30])
def test_the_true_order_is_chosen(rng, order, channels, count):
    truth = random_ar(rng, count, order, channels)
    assert fit_ar(truth.simulate(3000)).order == order


@pytest.mark.parametrize("channels", [1, 2])
def test_each_case_can_have_its_own_order(rng, channels):
    X = [random_ar(rng, 1, order, channels).simulate(2000 + 500 * order)[0] for order in (3, 1, 5)]
    X[2][0, ::12] = np.nan
    assert own_orders(as_recordings([*X, X[0][:, :3]])).tolist() == [3, 1, 5, 1]


def test_a_short_case_is_refused_by_name_unless_the_order_is_free(rng):
    X = [*random_ar(rng, 2, 2, 12, size=0.9).simulate(2000), rng.normal(size=(12, 7))]
    with pytest.raises(InputError, match="case 2 has 7 samples"):
        fit_ar(X, 2)
    models = fit_ar(X)
    assert models.order == 2 and not models.coefficients[2, 1].any()
    ARModels(models.coefficients, models.noise)


@pytest.mark.parametrize(
    ("X", "order", "message"),
    [
        ([[1.0, 2, np.nan] * 20], 2, "between its gaps"),
        (np.ones((2, 500, 3)), None, "transpose"),
        ([[1.0]], None, "case 0 has 1 samples"),
        (np.ones((2, 50)), 2.5, "whole number"),
        (np.ones((2, 50)), -1, "whole number"),
        ([[1e200, -1e200, 1.0] * 9], 2, "overflow"),
    ],
)
def test_bad_input_is_refused(X, order, message):
    with pytest.raises(InputError, match=message):
        fit_ar(X, order)


def test_a_long_recording_is_fitted_in_pieces(rng):
    x = signal.lfilter([1], [1, -1.2, 0.5], rng.normal(size=6_000_000)).astype(np.float32)
    x[: 1 << 20] = np.nan
    fit_ar(np.ones((1, 2, 9)), 1)
    tracemalloc.start()
    models = fit_ar(x[None], 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(models.coefficients, [[1.2, -0.5]], atol=2e-3)
    assert models.noise == pytest.approx(1, rel=0.005) and peak < 8 * len(x)
