import numpy as np
import pytest
from random_models import in_another_basis, random_ar, random_arma, with_poles
from scipy.linalg import subspace_angles

from pullback import ARModels, InputError
from pullback.dynamics.distances.named import model_distance
from pullback.dynamics.models.arma import ARMAModels
from pullback.dynamics.models.convert import to_arma
from pullback.dynamics.models.state_space import StateSpaceModels
from pullback.metrics.distance import distance_pairs


def measure(name, a, b):
    return distance_pairs(model_distance(name), a, b, None)


def by_cepstra(a, b):
    grid = np.arange(1 << 14) * 2 * np.pi / (1 << 14)
    cepstra = np.fft.rfft(np.log(a.spectrum(grid) / b.spectrum(grid))[..., 0, 0]).real / len(grid)
    return np.sqrt(cepstra**2 @ np.arange(cepstra.shape[1]))


def observability(A, C):
    return np.vstack([C @ np.linalg.matrix_power(A, k) for k in range(400)])


def assert_has_angles(a, b, angles):
    assert measure("subspace_angles", a, b) == pytest.approx(np.linalg.norm(angles), rel=1e-7)
    assert measure("martin", a, b) ** 2 == pytest.approx(-2 * np.log(np.cos(angles)).sum())


def test_martin_is_the_weighted_cepstral_distance(rng):
    a, b = random_arma(rng, 5, 3, 2), random_ar(rng, 5, 4)
    np.testing.assert_allclose(measure("martin", a, b), by_cepstra(a, b), rtol=1e-9)


@pytest.mark.parametrize("step", [1e-3, 1e-5, 1e-8])
def test_close_models_keep_their_digits(rng, step):
    a = random_arma(rng, 5, 4, 1)
    b = ARMAModels(a.ar + step * rng.normal(size=a.ar.shape), a.ma + step, a.noise)
    np.testing.assert_allclose(measure("martin", a, b), by_cepstra(a, b), rtol=1e-5)
    np.testing.assert_allclose(measure("subspace_angles", a, b), by_cepstra(a, b), rtol=1e-3)


def test_high_orders_do_not_underflow():
    a, b = (ARModels(np.eye(1, 400, 399) * last) for last in (0.99, -0.5))
    square = 400 * np.log((1 + 0.99 * 0.5) ** 2 / (1 - 0.99**2) / (1 - 0.5**2))
    assert measure("martin", a, b) ** 2 == pytest.approx(square)


def test_angles_of_arma_models_join_poles_with_the_others_zeros():
    a, b = ARMAModels([[0.8]], [[0.5]]), ARMAModels([[-0.7]], [[-0.3]])
    powers = np.array([0.8, 0.3, -0.7, -0.5]) ** np.arange(400)[:, None]
    assert_has_angles(a, b, subspace_angles(powers[:, :2], powers[:, 2:]))


def test_angles_of_several_channels(rng):
    a, b = random_ar(rng, 2, 2, 3, size=0.5)
    ranges = [observability(A[0], C[0]) for A, _, C in (a.realization(), b.realization())]
    assert_has_angles(a, b, subspace_angles(*ranges))


@pytest.mark.parametrize("name", ["martin", "subspace_angles"])
def test_independent_channels_add_in_squares(rng, name):
    a, b = random_arma(rng, 2, 2, 1), random_arma(rng, 2, 1, 2)
    joint = [
        ARMAModels(*(lags.T[None, :, :, None] * np.eye(2) for lags in (m.ar, m.ma))) for m in (a, b)
    ]
    assert measure(name, *joint) == pytest.approx(np.linalg.norm(measure(name, a, b)))


def test_clustered_poles_in_several_channels():
    a, b = (with_poles(*(0.97 * np.exp(1j * step * np.arange(1, 4)))) for step in (0.1, 0.11))
    joint = [ARModels(m.coefficients[:, :, None, None] * np.eye(2)) for m in (a, b)]
    assert measure("martin", *joint) == pytest.approx(np.sqrt(2) * measure("martin", a, b))


@pytest.mark.parametrize("step", [0.3, 1e-3, 1e-7])
@pytest.mark.parametrize("padding", [0, 2])
def test_modes_and_angles_agree(rng, step, padding):
    a = random_ar(rng, 20, 3, 4, size=0.95)
    b = ARModels(a.coefficients * (1 - step) ** np.arange(1, 4)[:, None, None])
    expected = measure("martin", to_arma(a), to_arma(b))
    found = measure("martin", a.padded(3 + padding), b.padded(3 + padding))
    # However small it is, an angle is only known to the rounding of its two bases, which their
    # Gramians' condition amplifies.
    rounding = np.finfo(float).eps * np.linalg.cond(a.lag_covariance())
    assert (np.abs(found - expected) <= 1e-7 * expected + rounding).all()


def test_a_trend_in_several_channels():
    trend = [
        [[0.499989, 0, 0], [1.5, 0.499995, 0], [0.5, 0, 0.1]],
        [[0.5, 0, 0], [1.5, 0.5, 0], [0.5, 0, -0.2]],
    ]
    other = [
        [[0.3, 0.1, 0], [0, -0.2, 0.1], [0.1, 0, 0.1]],
        [[0.1, 0, 0.2], [0.1, -0.3, 0], [0, 0.1, 0.2]],
    ]
    # From the Stein equations, solved in 120-digit arithmetic.
    assert measure("martin", [trend], [other]) == pytest.approx(6.8101331696, rel=1e-6)


def test_textures_of_different_orders(rng):
    textures, ranges = [], []
    for order in (3, 2):
        A = random_ar(rng, 1, 1, order).coefficients[0]
        basis = np.linalg.qr(rng.normal(size=(1, 30, order))).Q
        textures.append(StateSpaceModels(A, A, np.eye(order)[None], basis=basis))
        ranges.append(observability(A[0], basis[0]))
    assert_has_angles(*textures, subspace_angles(*ranges))
    for name in ("log_spectral", "frobenius", "nu_gap"):
        with pytest.raises(InputError, match="martin"):
            measure(name, textures[0], textures[0])


@pytest.mark.parametrize("name", ["martin", "subspace_angles"])
def test_idle_states_change_nothing(rng, name):
    a, b = (in_another_basis(rng, random_arma(rng, 1, order, 1, 2)) for order in (1, 2))
    joined = StateSpaceModels.concatenate([a, b])
    np.testing.assert_allclose(measure(name, joined, joined[::-1]), measure(name, a, b)[0])
