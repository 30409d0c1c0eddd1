import control
import numpy as np
import pytest
from random_models import random_ar, random_arma, with_poles
from scipy import linalg, signal

from pullback import ARModels, InputError
from pullback.dynamics.distances.named import model_distance
from pullback.dynamics.models.convert import as_models, as_systems, to_arma
from pullback.dynamics.models.systems import LinearSystems
from pullback.metrics.distance import distance_pairs


def measure(name, a, b):
    return distance_pairs(model_distance(name), as_models(a), as_models(b), None)


def gap_by_projection(a, b, length):
    """The definition, with one graph cut to inputs of finite length: a close lower bound."""

    def graph(models, columns):
        A, K, C = (each[0] for each in models.realization())
        impulse = [
            np.eye(len(C)),
            *(C @ np.linalg.matrix_power(A, k) @ K for k in range(3 * length)),
        ]
        outputs = sum(np.kron(np.eye(3 * length, columns, -k), h) for k, h in enumerate(impulse))
        return np.linalg.qr(np.vstack([outputs, np.eye(*outputs.shape)])).Q

    short, long = graph(a, length), graph(b, 2 * length)
    return linalg.norm(short - long @ (long.T @ short), 2)


@pytest.mark.parametrize("channels", [1, 2])
def test_the_gap_is_the_distance_between_graphs(rng, channels):
    a, b = random_arma(rng, 2, 2, 1, channels), random_ar(rng, 2, 1, channels)
    for first, second in zip(a, b, strict=True):
        expected = gap_by_projection(first, second, 100 // channels)
        assert expected - 1e-5 <= measure("gap", first, second) <= expected + 2e-3


@pytest.mark.parametrize("name", ["nu_gap", "gap"])
@pytest.mark.parametrize("step", [1, 0.01])
def test_polynomials_and_state_space_agree(rng, name, step):
    for a, b in (
        (random_ar(rng, 8, 10), random_ar(rng, 8, 10)),
        (random_ar(rng, 8, 2, size=0.99), random_ar(rng, 8, 1)),
        (random_arma(rng, 8, 2, 3, size=0.9), random_arma(rng, 8, 3, 1)),
    ):
        a, b = to_arma(a), to_arma(b)
        if step < 1:
            b = a.unchecked(a.ar * (1 - step) ** np.arange(1, a.orders[0] + 1), a.ma, a.noise)
        np.testing.assert_allclose(measure(name, a, b), measure(name, as_systems(a), b), atol=1e-5)


def test_pairs_whose_gap_exceeds_their_nu_gap(rng):
    a, b = random_ar(rng, 300, 4, size=0.95), random_ar(rng, 300, 4, size=0.95)
    gaps, nu_gaps = measure("gap", a, b), measure("nu_gap", a, b)
    apart = gaps > nu_gaps + 1e-4
    assert apart.any()
    np.testing.assert_allclose(
        gaps[apart], measure("gap", as_systems(a[apart]), b[apart]), atol=1e-5
    )


@pytest.mark.parametrize("name", ["nu_gap", "gap"])
@pytest.mark.parametrize(("order", "channels", "size"), [(1, 2, 0.99), (3, 2, 0.9), (2, 5, 0.8)])
def test_var_models_and_state_space_agree(rng, name, order, channels, size):
    a, b = (random_ar(rng, 20, order, channels, size=size) for _ in range(2))
    near = ARModels(a.coefficients[:3] * (1 - 1e-4) ** np.arange(1, order + 1)[:, None, None])
    a, b = ARModels.concatenate([a, a[:3]]), ARModels.concatenate([b, near])
    expected = measure(name, as_systems(a), b)
    np.testing.assert_allclose(
        measure(name, a, b), expected, atol=2e-7 if name == "nu_gap" else 1e-5
    )


@pytest.mark.parametrize("name", ["nu_gap", "gap"])
def test_copies_of_one_channel_wind_and_exceed_as_it_does(rng, name):
    # Both copies pass zero at once, which would hide a whole turn from the determinant's phase.
    a, b = random_ar(rng, 300, 4, size=0.95), random_ar(rng, 300, 4, size=0.95)
    gaps, nu_gaps = measure("gap", a, b), measure("nu_gap", a, b)
    assert (nu_gaps == 1).any() and (gaps > nu_gaps + 1e-4).any()
    doubled = [ARModels(m.coefficients[:, :, None, None] * np.eye(2)) for m in (a, b)]
    np.testing.assert_allclose(measure(name, *doubled), measure(name, a, b), atol=1e-5)


@pytest.mark.parametrize("name", ["nu_gap", "gap"])
@pytest.mark.parametrize("unit", [30, 1e3, 1e5])
def test_channels_in_different_units(rng, name, unit):
    scales = np.outer([1, unit], [1, 1 / unit])
    a = random_ar(rng, 6, 2, 2).coefficients
    a, b = ARModels(a * scales), ARModels(a * scales * np.array([0.99, 0.99**2])[:, None, None])
    np.testing.assert_allclose(measure(name, a, b), measure(name, as_systems(a), b), atol=1e-5)


def test_skewed_peaks_against_a_fine_grid(rng):
    a, b = random_ar(rng, 400, 10, size=0.9), random_ar(rng, 400, 10, size=0.9)
    m1, m2 = (np.fft.rfft(np.insert(-m.coefficients, 0, 1, axis=1), 1 << 13) for m in (a, b))
    inner, outer = 1 + m2.conj() * m1, np.abs(m1 - m2)
    winds = np.abs(np.unwrap(np.angle(inner))[:, -1] - np.angle(inner[:, 0])) > 1
    expected = np.where(winds, 1, (outer / np.hypot(outer, np.abs(inner))).max(axis=1))
    excess = measure("nu_gap", a, b) - expected
    assert winds.any() and excess.min() > -1e-7 and excess.max() < 1e-4


def test_a_narrow_feature_is_not_missed():
    poles, zeros = with_poles(0.999999 * np.exp(1j)), with_poles(0.999997 * np.exp(1j))
    notch = to_arma(poles).unchecked(poles.coefficients, -zeros.coefficients, poles.noise)
    assert measure("nu_gap", notch, [[0.0]]) == pytest.approx(2 / np.sqrt(20), abs=1e-4)


@pytest.mark.parametrize("name", ["nu_gap", "gap"])
def test_independent_channels_take_the_largest(rng, name):
    a, b = random_ar(rng, 2, 3, size=0.4), random_ar(rng, 2, 3, size=0.4)
    joint = [ARModels(m.coefficients.T[None, :, :, None] * np.eye(2)) for m in (a, b)]
    assert measure(name, *joint) == pytest.approx(measure(name, a, b).max(), abs=1e-5)


@pytest.mark.parametrize("name", ["nu_gap", "gap"])
def test_the_bilinear_map_and_the_time_unit_change_nothing(rng, name):
    first = [rng.normal(size=shape) for shape in ((3, 3), (3, 1), (2, 3), (2, 1))]
    pair = first, [matrix + 0.05 * rng.normal(size=matrix.shape) for matrix in first]
    expected = measure(name, *(signal.lti(*each) for each in pair))
    assert 0 < expected < 1
    sampled = [control.ss(*each).sample(0.1, "bilinear") for each in pair]
    faster = [signal.lti(1e5 * A, 1e5 * B, C, D) for A, B, C, D in pair]
    for changed in (sampled, faster):
        assert measure(name, *changed) == pytest.approx(expected, abs=1e-5)


def test_static_gains_and_shared_unstable_poles():
    gains = [control.tf(gain, 1) for gain in (1, 3)]
    assert measure("gap", *gains) == pytest.approx(2 / np.sqrt(20))
    rows = [control.tf([[[3], [4]]], [[[1, -pole], [1, -pole]]]) for pole in (1, 2)]
    alone = [control.tf(5, [1, -pole]) for pole in (1, 2)]
    assert measure("gap", *rows) == pytest.approx(measure("gap", *alone), abs=1e-5)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (signal.lti([1], [1, 1]), "sampling periods"),
        (ARModels(np.zeros((1, 1, 2, 2))), "same channels"),
        (LinearSystems([[[2.0]]], [[[0.0]]], [[[1.0]]], [[[0.0]]]), "do not reach"),
    ],
)
def test_what_cannot_be_compared_is_refused(other, message):
    with pytest.raises(InputError, match=message):
        measure("gap", [[0.5]], other)
