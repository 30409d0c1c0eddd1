import pickle

import numpy as np
import pytest
from random_models import random_ar, random_arma, with_poles
from scipy import signal
from statsmodels.tsa.arima_process import arma_pacf

from pullback import ARModels, InputError
from pullback.dynamics.models.arma import ARMAModels
from pullback.dynamics.models.convert import to_state_space
from pullback.dynamics.models.lags import companion, spectral_radius
from pullback.dynamics.models.reflections import from_reflections, to_reflections
from pullback.dynamics.models.stability import are_stable
from pullback.dynamics.models.state_space import StateSpaceModels
from pullback.dynamics.models.systems import LinearSystems

CIRCLE = np.arange(4096) * 2 * np.pi / 4096


def test_batches_index_and_join(rng):
    models = random_ar(rng, 5, 3, 2)
    assert [len(models[i]) for i in (2, slice(1, 4), [0, 0], np.arange(5) > 0)] == [1, 3, 2, 4]
    assert ARModels.concatenate(list(models)).equals(models).all()
    assert pickle.loads(pickle.dumps(models)).equals(models).all()
    assert (models.with_unit_noise().noise == np.eye(2)).all()
    assert ARModels([[0.5], [0.1, 0.2]]).coefficients.tolist() == [[0.5, 0], [0.1, 0.2]]
    with pytest.raises(InputError, match="channels"):
        ARModels.concatenate([models, ARModels([[0.5]])])


def test_batches_join_in_the_largest_order(rng):
    low, high = random_arma(rng, 2, 3, 1), random_arma(rng, 1, 1, 2)
    expected = np.concatenate([low.spectrum(CIRCLE[:9]), high.spectrum(CIRCLE[:9])])
    for batches in ([low, high], [to_state_space(low), to_state_space(high)]):
        joined = type(batches[0]).concatenate(batches)
        np.testing.assert_allclose(joined.spectrum(CIRCLE[:9]), expected)
    for others in ([], [low]):
        with pytest.raises(InputError, match="expected a list of ARModels"):
            ARModels.concatenate(others)


def test_a_batch_is_frozen_and_leaves_the_callers_array_alone():
    given = np.array([[0.5]])
    models = ARModels(given)
    given[0, 0] = 2
    assert models.coefficients[0, 0] == 0.5
    with pytest.raises(ValueError, match="read-only"):
        models.coefficients[0, 0] = 2


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        (ARModels, ([[0.5, 0], [0.5, 0.5]],), "model 1 is unstable"),
        (ARModels, ([[np.eye(2)]],), "model 0 is unstable"),
        (ARModels, ([[0.5], [np.nan]],), "model 1 has NaN"),
        (ARModels, ([0.5, 0.1],), "wrap a single model"),
        (ARModels, ([[0.5j]],), "real numbers"),
        (ARModels, ([[0.5], [0.1]], [1, 0]), "model 1 has a noise"),
        (ARModels, ([[0.5]], [1, 2]), "noise has shape"),
        (ARModels, (np.zeros((1, 1, 2, 2)), [[1, 2], [2, 1]]), "positive definite"),
        (ARMAModels, ([[0.5]], [[-1.5]]), "not invertible"),
        (ARMAModels, ([[0.5]], [[0.1], [0.2]]), "differ in order only"),
        (StateSpaceModels, ([[[1.5]]], [[[1]]], [[[1]]]), "unstable"),
        (StateSpaceModels, ([[[0.5]]], [[[2]]], [[[1]]]), "not invertible"),
        (StateSpaceModels, ([[0.5]], [[1]], [[1]]), "shapes"),
        (LinearSystems, ([[0.5]], [[1]], [[1]], [[0]]), "shapes"),
        (from_reflections, ([0.5, 0.1],), "wrap a single model"),
        (to_reflections, ([[0.5, 0.1]],), "expected ARModels"),
    ],
)
def test_bad_models_are_refused(kind, arguments, message):
    with pytest.raises(InputError, match=message):
        kind(*arguments)


@pytest.mark.parametrize("shape", [(300, 4), (300, 2, 2, 2), (40, 2, 17, 17)])
def test_stability_agrees_with_the_poles(rng, shape):
    lags = rng.normal(scale=0.95 / np.prod(shape[1:3]) ** 0.5, size=shape)
    assert 0.1 < are_stable(lags).mean() < 0.9
    np.testing.assert_array_equal(are_stable(lags), spectral_radius(companion(lags)) < 1)


def test_reflections_are_partial_autocorrelations(rng):
    models = random_ar(rng, 1, 5)
    expected = arma_pacf(np.append(1, -models.coefficients), [1], 6)[1:]
    np.testing.assert_allclose(to_reflections(models)[0], expected)


@pytest.mark.parametrize("channels", [1, 3])
def test_reflections_go_both_ways(rng, channels):
    models = random_ar(rng, 4, 3, channels, size=0.95)
    again = from_reflections(to_reflections(models), models.noise)
    np.testing.assert_allclose(again.coefficients, models.coefficients, atol=1e-9)
    assert are_stable(models.coefficients).all()


def test_spectrum_poles_and_zeros():
    models = ARMAModels([[0.4, 0.45]], [[0.3]], 2.0)
    response = signal.freqz([1, 0.3], [1, -0.4, -0.45], CIRCLE[:9])[1]
    for form in (models, to_state_space(models)):
        np.testing.assert_allclose(form.transfer(CIRCLE[:9]).ravel(), response)
        np.testing.assert_allclose(form.spectrum(CIRCLE[:9]).ravel(), 2 * np.abs(response) ** 2)
        np.testing.assert_allclose(np.sort(form.poles()[0]), [-0.5, 0.9])
        assert form.zeros().real.min() == pytest.approx(-0.3)


def test_the_covariance_of_clustered_poles_keeps_its_digits():
    models = with_poles(*(0.97 * np.exp(1j * np.array([0.05, 0.1, 0.2]))))
    assert models.lag_covariance()[0, 0, 0] == pytest.approx(models.spectrum(CIRCLE).mean(), 1e-5)


def test_simulation_is_stationary_from_its_first_sample(rng):
    model = random_arma(rng, 1, 2, 1, 2, size=0.8)
    X = model[np.zeros(20000, dtype=int)].simulate(4)
    for lag, now, before in ((0, 0, 0), (0, 3, 3), (1, 1, 0)):
        expected = (model.spectrum(CIRCLE)[0].T @ np.exp(1j * lag * CIRCLE)).T.real / len(CIRCLE)
        found = X[:, :, now].T @ X[:, :, before] / len(X)
        np.testing.assert_allclose(found, expected, atol=0.04 * X.var())


@pytest.mark.parametrize("form", [ARModels, to_state_space])
@pytest.mark.parametrize("frequencies", [np.ones((2, 4)), np.ones((1, 3, 4)), [[1], [1, 2]], "1"])
def test_frequencies_that_fit_no_model_are_refused(form, frequencies):
    with pytest.raises(InputError, match="frequencies"):
        form([[0.1], [0.2], [0.3]]).spectrum(frequencies)


def test_unevenly_nested_coefficients_are_refused():
    with pytest.raises(InputError, match="rectangular"):
        ARModels([[0.1, [0.2]], [0.3, 0.1]])
