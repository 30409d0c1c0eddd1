import numpy as np
import pytest
from random_models import awkward_recordings, random_arma
from scipy.linalg import toeplitz
from scipy.optimize import minimize
from scipy.signal import lfilter
from statsmodels.tsa.arima.model import ARIMA

from pullback import InputError
from pullback.core.errors import ConvergenceError
from pullback.dynamics.distances.log_spectral.distance import LogSpectralDistance
from pullback.dynamics.fitting import arma_search
from pullback.dynamics.fitting.arma import fit_arma
from pullback.dynamics.fitting.arma_likelihood import loss_and_gradient, prediction_errors
from pullback.dynamics.fitting.arma_search import maximum_likelihood
from pullback.dynamics.models.arma import ARMAModels
from pullback.dynamics.models.convert import as_models
from pullback.metrics.distance import distance_pairs


def chords(a, b):
    return distance_pairs(LogSpectralDistance(), a, b, None)


def loss(samples, counted, lags, p):
    return loss_and_gradient(samples, counted, lags, p, np.empty_like(lags))


def test_close_to_exact_maximum_likelihood():
    x = ARMAModels([[1.2, -0.6]], [[0.7]], 2.0).simulate(2000)[0, 0] + 10
    exact = as_models(ARIMA(x, order=(2, 0, 1)).fit())
    fitted = fit_arma([x], (2, 1))
    np.testing.assert_allclose(fitted.ar, exact.ar, atol=0.005)
    np.testing.assert_allclose(fitted.ma, exact.ma, atol=0.005)
    assert fitted.noise == pytest.approx(exact.noise, rel=0.01)


@pytest.mark.parametrize(
    ("p", "q", "channels"), [(2, 2, 1), (0, 3, 1), (2, 0, 1), (0, 0, 2), (1, 1, 3)]
)
def test_the_error_is_what_the_fisher_information_allows(rng, p, q, channels):
    truth = random_arma(rng, 12, p, q, channels)
    X = truth.simulate(2000)
    X[:, 0, [0, 700, 702]] = np.nan
    parameters = (p + q) * channels**2 + channels * (channels + 1) / 2
    assert np.mean(chords(fit_arma(X, (p, q)), truth) ** 2) < 1.6 * parameters / 2000


@pytest.mark.parametrize("channels", [1, 3])
def test_awkward_recordings_give_valid_models(rng, channels):
    models = fit_arma(awkward_recordings(rng).reshape(-1, channels, 400), (2, 1))
    ARMAModels(models.ar, models.ma, models.noise)
    np.testing.assert_array_equal(models.covariances, models.covariances.mT)


def test_units_change_only_the_noise(rng):
    X = random_arma(rng, 2, 1, 1).simulate(300)
    np.testing.assert_allclose(fit_arma(1e-12 * X + 1e-9, (1, 1)).ma, fit_arma(X, (1, 1)).ma)


def test_bad_input_is_refused(rng):
    with pytest.raises(InputError, match="case 1 has 6 samples"):
        fit_arma([rng.normal(size=99), rng.normal(size=6)], (2, 1))
    with pytest.raises(InputError, match="transpose"):
        fit_arma(np.ones((2, 500, 3)), (1, 1))
    with pytest.raises(InputError, match="pair"):
        fit_arma([rng.normal(size=99)], 2)


@pytest.mark.parametrize(("p", "q", "channels"), [(2, 2, 1), (0, 2, 2), (1, 0, 2), (2, 1, 3)])
def test_the_gradient_is_that_of_finite_differences(rng, p, q, channels):
    samples, counted = rng.normal(size=(channels, 75)), np.arange(75) % 30 >= p
    lags = 0.2 * rng.normal(size=(p + q, channels, channels))
    gradient, steps = np.empty_like(lags), 1e-6 * np.eye(lags.size).reshape(-1, *lags.shape)
    loss_and_gradient(samples, counted, lags, p, gradient)
    ahead, behind = ([loss(samples, counted, at, p) for at in lags + s] for s in (steps, -steps))
    np.testing.assert_allclose(gradient.ravel(), np.subtract(ahead, behind) / 2e-6, atol=1e-5)


def test_the_errors_are_those_of_the_inverse_filter(rng):
    x, lags = np.append([0, 0], rng.normal(size=50)), np.reshape([0.5, -0.3, 0.4], (1, 3, 1, 1))
    errors = prediction_errors(x[None, None], np.arange(52)[None] >= 2, lags, 2)
    np.testing.assert_allclose(errors.ravel(), lfilter([1, -0.5, 0.3], [1, 0.4], x))


def test_the_barrier_is_the_determinant_of_the_exact_likelihood(rng):
    ma, x, counted = np.array([0.9, 0.4]), rng.normal(size=(1, 5000)), np.ones(5000, bool)
    covariances = np.pad(np.correlate([1, *ma], [1, *ma], "full")[2:], (0, 200))
    noise = np.mean(lfilter([1], [1, *ma], x) ** 2)
    barrier = 2 * loss(x, counted, ma.reshape(2, 1, 1), 0) - 5000 * np.log(noise)
    assert barrier == pytest.approx(np.linalg.slogdet(toeplitz(covariances))[1], rel=1e-4)
    assert loss(x, counted, np.full((1, 1, 1), 1.001), 0) == np.inf


def test_the_search_ends_at_a_minimum_even_for_a_zero_on_the_circle(rng):
    x, counted = np.diff(rng.normal(size=(1, 301))), np.arange(300) >= 2
    (best,), settled = maximum_likelihood(x[None], counted[None], np.zeros((1, 4, 1, 1)), 2)
    polished = minimize(
        lambda lags: loss(x, counted, lags.reshape(4, 1, 1), 2), best.ravel(), method="Nelder-Mead"
    )
    assert settled.all() and loss(x, counted, best, 2) - polished.fun < 0.01


@pytest.mark.parametrize("channels", [1, 2])
def test_other_cases_and_pauses_change_nothing(rng, channels, monkeypatch):
    X = random_arma(rng, 4, 2, 1, channels).simulate(400)
    X[1, :, 90:] = X[2, 0, ::31] = np.nan
    X[3, -1] = 5
    alone = ARMAModels.concatenate([fit_arma([x], (2, 1)) for x in X])
    monkeypatch.setattr(arma_search, "_PRODUCTS_PER_CALL", 1)
    together = fit_arma(X, (2, 1))
    for name in ("ar", "ma", "noise"):
        np.testing.assert_allclose(getattr(together, name), getattr(alone, name), atol=1e-6)


def test_a_search_that_is_cut_short_names_its_case(rng, monkeypatch):
    monkeypatch.setattr(arma_search, "_MAX_ROUNDS", 1)
    with pytest.raises(ConvergenceError, match="case 1 did not converge"):
        fit_arma([np.ones(200), np.diff(rng.normal(size=200))], (2, 2))


def test_more_parameters_than_samples_of_real_data_converge(real_data):
    X = np.load(real_data / "series" / "basic_motions.npz")["X"][::27]
    models = fit_arma(X, (2, 2))
    ARMAModels(models.ar, models.ma, models.noise)


def test_a_moving_average_too_long_to_interrupt_is_refused(rng):
    with pytest.raises(InputError, match="258 lagged errors"):
        fit_arma(rng.normal(size=(1, 2, 5000)), (0, 129))
