"""Seeded random models for the tests."""

import numpy as np

from pullback.dynamics.ar import ARModels
from pullback.dynamics.arma import ARMAModels
from pullback.dynamics.lags import characteristic_lags
from pullback.dynamics.reflections import from_reflections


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
