import numpy as np
import pytest
from random_models import awkward_recordings, random_ar, random_arma

from pullback import InputError
from pullback.dynamics.distances.named import model_distance
from pullback.dynamics.fitting.subspace import fit_state_space
from pullback.dynamics.models.state_space import StateSpaceModels
from pullback.metrics.distance import distance_matrix, distance_pairs


@pytest.mark.parametrize(("lags", "channels"), [(2, 1), (1, 3), (2, 2)])
def test_the_error_is_near_what_the_fisher_information_allows(rng, lags, channels):
    truth = random_arma(rng, 12, lags, lags, channels)
    X = truth.simulate(4000) + 100
    X[:, 0, 900] = np.nan
    errors = distance_pairs(
        model_distance("log_spectral"), fit_state_space(X, lags * channels), truth, None
    )
    parameters = 2 * lags * channels**2 + channels * (channels + 1) / 2
    assert np.mean(errors**2) < 2 * parameters / 4000


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("order", [1, 4])
def test_awkward_recordings_give_models_with_finite_distances(rng, channels, order):
    models = fit_state_space(awkward_recordings(rng).reshape(-1, channels, 400), order)
    for name in ("log_spectral", "martin"):
        assert np.isfinite(distance_matrix(model_distance(name), models, None, None)).all()


def test_other_cases_change_nothing(rng):
    X = random_arma(rng, 6, 2, 2, 2, size=0.9).simulate(600)
    X[1, :, 70:] = X[2, 0, ::17] = np.nan
    alone = StateSpaceModels.concatenate([fit_state_space([x], 3) for x in X])
    np.testing.assert_allclose(fit_state_space(X, 3).spectrum([0, 1]), alone.spectrum([0, 1]))


def test_dynamic_textures_are_recovered_and_told_apart(rng):
    A = random_ar(rng, 3, 1, 4, size=0.95).coefficients[:, 0]
    basis = np.linalg.qr(rng.normal(size=(3, 900, 4))).Q
    truth = StateSpaceModels(A, A, np.tile(np.eye(4), (3, 1, 1)), basis=basis)
    videos = truth.simulate(300) + 0.01 * rng.normal(size=(3, 900, 300)) + 128
    videos[:, 5, 7] = np.nan
    fitted = fit_state_space(videos, 4)
    assert fitted.n_channels == 900 and fitted.simulate(5).shape == (3, 900, 5)
    angles = distance_matrix(model_distance("subspace_angles"), fitted, truth, None)
    assert np.diag(angles).max() < 0.6 and angles[~np.eye(3, dtype=bool)].min() > 2.8


@pytest.mark.parametrize("channels", [1, 100])
def test_a_short_case_is_refused_by_name(rng, channels):
    with pytest.raises(InputError, match="case 1 has"):
        fit_state_space([rng.normal(size=(channels, length)) for length in (99, 5)], 4)
