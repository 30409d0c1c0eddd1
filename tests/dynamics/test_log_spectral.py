import numpy as np
import pytest
from random_models import random_ar, random_arma, with_poles
from scipy.special import spence

from pullback import ARModels
from pullback.dynamics.distances.log_spectral.distance import LogSpectralDistance
from pullback.dynamics.models.arma import ARMAModels
from pullback.dynamics.models.convert import to_state_space
from pullback.metrics.distance import distance_matrix, distance_pairs


def chords(a, b):
    return distance_pairs(LogSpectralDistance(), a, b, None)


def on_a_fine_grid(a, b, points=2000):
    grid = (np.arange(points) + 0.5) * np.pi / points
    ratios = np.linalg.eigvals(np.linalg.solve(a.spectrum(grid), b.spectrum(grid))).real
    return np.sqrt((np.log(ratios) ** 2).sum(axis=2).mean(axis=1) / 2)


def by_dilogarithms(plus, minus):
    roots, signs = np.append(plus, minus), np.repeat([1, -1], [np.size(plus), np.size(minus)])
    return np.sqrt((signs @ spence(1 - np.outer(roots, roots.conj())) @ signs).real)


def side_by_side(first, second, mixing):
    """The two-channel model of two one-channel models, with its channels mixed."""
    diagonal = np.stack([first.coefficients, second.coefficients], axis=2)[..., None] * np.eye(2)
    return ARModels(mixing @ diagonal @ np.linalg.inv(mixing), mixing @ mixing.T)


@pytest.mark.parametrize("channels", [1, 2, 5])
def test_against_a_fine_grid(rng, channels):
    a = random_ar(rng, 3, 3, channels, size=0.6)
    for b in (random_ar(rng, 3, 1, channels), to_state_space(random_arma(rng, 3, 2, 1, channels))):
        np.testing.assert_allclose(chords(a, b), on_a_fine_grid(a, b), rtol=2e-8)


@pytest.mark.parametrize("margin", [0.06, 1e-2, 1.4e-3, 1e-5, 1e-8])
def test_poles_near_the_circle(rng, margin):
    a = with_poles((1 - margin) * np.exp(1j), 1 - margin, -0.3)
    b = with_poles((1 - 2 * margin) * np.exp(1.01j), -1 + margin, 0.97)
    expected = by_dilogarithms(a.poles(), b.poles())
    assert chords(a, b) == pytest.approx(expected, rel=5e-8)
    mixing = rng.normal(size=(2, 2))
    together = chords(side_by_side(a, b, mixing), side_by_side(b, a, mixing))
    assert together == pytest.approx(np.sqrt(2) * expected, rel=5e-8)


def test_zeros_near_the_circle():
    a, b = with_poles(0.999 * np.exp(2j)), with_poles(0.9995 * np.exp(2j), -0.99)
    expected = by_dilogarithms(a.poles(), b.poles())
    quotient = ARMAModels(a.coefficients, -b.coefficients)
    assert chords(quotient, ARModels([[0.0]])) == pytest.approx(expected, rel=5e-8)


@pytest.mark.parametrize("channels", [1, 3])
def test_close_models_keep_their_digits(rng, channels):
    a = random_ar(rng, 3, 2, channels, size=0.8)
    b = ARModels(a.coefficients + 1e-6 * rng.normal(size=a.coefficients.shape), a.noise)
    np.testing.assert_allclose(chords(a, b), on_a_fine_grid(a, b), rtol=1e-6)


@pytest.mark.parametrize("channels", [1, 2])
def test_the_matrix_agrees_with_the_pairs(rng, channels):
    models = random_ar(rng, 20, 2, channels, size=0.95)
    rows, columns = np.indices((20, 20)).reshape(2, -1)
    square = distance_matrix(LogSpectralDistance(), models, None, None)
    np.testing.assert_allclose(square.ravel(), chords(models[rows], models[columns]), rtol=1e-8)
