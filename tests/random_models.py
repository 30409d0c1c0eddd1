"""Seeded random models and recordings for the tests."""

import numpy as np
from scipy import signal

from pullback.dynamics.models.ar import ARModels
from pullback.dynamics.models.arma import ARMAModels
from pullback.dynamics.models.lags import characteristic_lags
from pullback.dynamics.models.reflections import from_reflections
from pullback.dynamics.models.state_space import StateSpaceModels


def random_ar(rng, count, order, channels=1, size=0.7):
    """Models whose reflection coefficients are at most `size`, with random noise."""
    if channels == 1:
        return from_reflections(rng.uniform(-size, size, (count, order)), rng.uniform(1, 2, count))
    reflections = rng.normal(size=(count, order, channels, channels))
    reflections *= size / np.linalg.norm(reflections, 2, axis=(2, 3), keepdims=True)
    roots = rng.normal(size=(count, channels, 3 * channels))
    return from_reflections(reflections, roots @ roots.mT / (3 * channels))


def random_arma(rng, count, p, q, channels=1, size=0.6):
    ar, ma = (random_ar(rng, count, order, channels, size) for order in (p, q))
    return ARMAModels(ar.coefficients, -ma.coefficients, ar.noise)


def with_poles(*poles):
    """One AR model with these poles and the conjugates of the complex ones."""
    roots = np.array([*poles, *(np.conj(pole) for pole in poles if np.iscomplex(pole))])
    return ARModels(characteristic_lags(roots[None]))


def in_another_basis(rng, models):
    A, K, C = models.realization()
    change = np.linalg.qr(rng.normal(size=A.shape)).Q * rng.uniform(0.3, 3, A.shape[1])
    back = np.linalg.inv(change)
    return StateSpaceModels(change @ A @ back, change @ K, C @ back, models.noise)


def awkward_recordings(rng):
    """Three channels of 400 samples, degenerate in a different way in each case but the first."""
    x, times = rng.normal(size=(3, 400)), np.arange(400)
    constant, multiple = np.vstack([x[:2], np.full(400, 0.1)]), np.vstack([x[:2], -2.5 * x[0]])
    average_reference = (x - x.mean(axis=0)).astype(np.float32)
    sines = np.sin(np.outer([0.3, 0.3, 0.01], times) + np.arange(3)[:, None])
    trends, explosive = [times, times**2, times + x[0]], signal.lfilter([1], [1, -1.05], x)
    spikes, still = [(-1.0) ** times, times == 0, times == 399], np.full((3, 400), 7.3)
    cases = x, constant, multiple, average_reference, sines, trends, explosive, spikes, still
    return np.array(cases)
