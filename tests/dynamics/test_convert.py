import control
import numpy as np
import pytest
from random_models import in_another_basis, random_ar, random_arma
from scipy import signal
from statsmodels.tsa import api as tsa

from pullback import ARModels, InputError
from pullback.dynamics.models.arma import ARMAModels
from pullback.dynamics.models.convert import as_models, as_processes, to_ar, to_arma, to_state_space
from pullback.dynamics.models.state_space import StateSpaceModels

GRID = np.linspace(0, np.pi, 9)


@pytest.mark.parametrize("channels", [1, 3])
def test_arma_comes_back_from_any_state_basis(rng, channels):
    models = random_arma(rng, 3, 2, 2, channels)
    again = to_arma(in_another_basis(rng, models))
    np.testing.assert_allclose(again.ar, models.ar, atol=1e-9)
    np.testing.assert_allclose(again.ma, models.ma, atol=1e-9)


@pytest.mark.parametrize(("states", "channels"), [(3, 2), (2, 4)])
def test_any_number_of_states_has_an_arma_form(rng, states, channels):
    shapes = (states, states), (states, channels), (channels, states)
    models = StateSpaceModels(*(rng.normal(scale=0.2, size=(2, *shape)) for shape in shapes))
    arma = to_arma(models)
    arma = ARMAModels(arma.ar, arma.ma, arma.noise)
    np.testing.assert_allclose(arma.transfer(GRID), models.transfer(GRID), atol=1e-12)


@pytest.mark.parametrize("channels", [1, 2])
def test_the_best_ar_model(rng, channels):
    ar, arma = random_ar(rng, 2, 3, channels), random_arma(rng, 2, 1, 1, channels, size=0.4)
    np.testing.assert_allclose(to_ar(to_state_space(ar), 3).coefficients, ar.coefficients)
    np.testing.assert_allclose(to_ar(arma, 40).spectrum(GRID), arma.spectrum(GRID), atol=1e-8)
    with pytest.raises(InputError, match="past the limit"):
        to_ar(arma, 100_000)


def test_statsmodels_of_one_channel(rng):
    x = ARModels([[0.5, 0.0, -0.3]], 4.0).simulate(1500)[0, 0]
    results = [
        tsa.AutoReg(x, [1, 3], trend="ct", exog=rng.normal(size=1500)).fit(),
        tsa.ARDL(x, 3, rng.normal(size=(1500, 1)), 2).fit(),
        tsa.ARIMA(x, order=(3, 0, 0)).fit(),
        tsa.SARIMAX(x, order=(3, 0, 0), concentrate_scale=True).fit(disp=False),
    ]
    models = as_models(results)
    np.testing.assert_allclose(models.coefficients, [[0.5, 0, -0.3]] * 4, atol=0.06)
    np.testing.assert_allclose(models.noise, 4, rtol=0.1)
    with pytest.raises(InputError, match="error-correction"):
        as_models(tsa.UECM(x, 2, rng.normal(size=(1500, 1)), 2).fit())
    process = as_models(tsa.ArmaProcess([1, -0.5], [1, 0.2]))
    assert (process.ar.item(), process.ma.item()) == (0.5, 0.2)


@pytest.mark.filterwarnings("ignore:Estimation of VARMA")
def test_statsmodels_of_several_channels(rng):
    x = random_ar(rng, 1, 2, 2).simulate(100)[0].T
    varmax = tsa.VARMAX(x, order=(1, 1), trend="n")
    for result in (tsa.VAR(x).fit(2), varmax.smooth(varmax.start_params)):
        A, K, C = (each[0] for each in as_models(result).realization())
        if hasattr(result, "ma_rep"):
            second = result.ma_rep(2)[2]
        else:
            second = np.column_stack([result.impulse_responses(2, i)[2] for i in range(2)])
        np.testing.assert_allclose(C @ A @ K, second, atol=1e-12)


def test_a_stable_system_is_the_process_that_white_noise_gives():
    numerator, denominator = [1, -2.5], [2, -1, 0.4]
    expected = np.abs(signal.freqz(numerator, denominator, GRID)[1]) ** 2
    scipy_system = signal.dlti(numerator, denominator)
    control_system = control.tf(numerator, denominator, True)
    forms = [scipy_system, scipy_system.to_zpk(), scipy_system.to_ss(), control_system]
    spectra = as_processes([*forms, control.ss(control_system)]).spectrum(GRID)
    np.testing.assert_allclose(spectra[:, :, 0, 0], [expected] * 5)
    all_pole = as_processes(signal.dlti([3], [1, -0.5, 0.2]))
    np.testing.assert_allclose([*all_pole.coefficients[0], *all_pole.noise], [0.5, -0.2, 9])


def test_a_system_of_several_channels(rng):
    shapes = (3, 3), (3, 3), (2, 3), (2, 3)
    system = control.ss(*(rng.normal(scale=0.3, size=shape) for shape in shapes), True)
    response = np.moveaxis(system(np.exp(1j * GRID)), 2, 0)
    expected = response @ response.conj().mT
    np.testing.assert_allclose(as_processes(system).spectrum(GRID)[0], expected, atol=1e-10)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (signal.lti([1], [1, 1]), "continuous time"),
        (signal.dlti([1], [1, -2]), "unstable"),
        (signal.dlti([1, 0, 0], [1, -0.5]), "more zeros than poles"),
        ("text", "a path"),
    ],
)
def test_what_is_no_process_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        as_processes(source)
