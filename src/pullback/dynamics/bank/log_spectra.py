"""More features of each channel's AR model: its log-spectrum under unit noise.

Euclidean distance here is the log-spectral chord. A band that tells the classes apart is a few of
these coordinates, where it is a little of every coordinate of the Cholesky features.
"""

import numpy as np

from pullback.core.arrays import Floats
from pullback.dynamics.models.lags import step_up


def spectrum_frequencies(length: int) -> Floats:
    """The frequencies used for recordings of about `length` samples, in radians a sample."""
    order = min(max(length // 10, 1), 20)
    return np.linspace(0, np.pi, order + 2)


def log_spectra(features: Floats, frequencies: Floats) -> Floats:
    """From rows of AR models' Cholesky features, cut to an order of `len(frequencies) - 2`."""
    order = len(frequencies) - 2
    regression = features[:, 3:].T.astype(np.float64, order="C")
    # Left to explain before a lag is what that lag, the later ones and the noise explain.
    left = np.exp(2 * features[:, 2]) + np.cumsum(regression[::-1] ** 2, axis=0)[::-1]
    coefficients = step_up((regression[:order] / np.sqrt(left[:order])).T)
    angles = np.outer(np.arange(1, order + 1), frequencies)
    gains = (1 - coefficients @ np.cos(angles)) ** 2 + (coefficients @ np.sin(angles)) ** 2
    return -np.log(gains.astype(np.float32) + np.float32(1e-12))
