import numpy as np
import pytest
from random_models import awkward_recordings, random_arma
from statsmodels.tsa.arima.model import ARIMA

from pullback import InputError
from pullback.core.distance import distance_pairs
from pullback.dynamics.arma import ARMAModels
from pullback.dynamics.arma_fit import fit_arma
from pullback.dynamics.convert import as_models
from pullback.dynamics.distances.log_spectral import LogSpectralDistance


def chords(a, b):
    return distance_pairs(LogSpectralDistance(), a, b, None)


def test_close_to_exact_maximum_likelihood():
    x = ARMAModels([[1.2, -0.6]], [[0.7]], 2.0).simulate(2000)[0, 0] + 10
    exact = as_models(ARIMA(x, order=(2, 0, 1)).fit())
    fitted = fit_arma([x], (2, 1))
    np.testing.assert_allclose(fitted.ar, exact.ar, atol=0.005)
    np.testing.assert_allclose(fitted.ma, exact.ma, atol=0.005)
    assert fitted.noise == pytest.approx(exact.noise, rel=0.01)


@pytest.mark.parametrize(("p", "q", "channels"), [(2, 2, 1), (0, 3, 1), (2, 0, 1), (1, 1, 3)])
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


def test_units_change_only_the_noise(rng):
    X = random_arma(rng, 2, 1, 1).simulate(300)
    np.testing.assert_allclose(fit_arma(1e-12 * X + 1e-9, (1, 1)).ma, fit_arma(X, (1, 1)).ma)


def test_bad_input_is_refused(rng):
    with pytest.raises(InputError, match="case 1 has 6 samples"):
        fit_arma([rng.normal(size=99), rng.normal(size=6)], (2, 1))
    with pytest.raises(InputError, match="pair"):
        fit_arma([rng.normal(size=99)], 2)
