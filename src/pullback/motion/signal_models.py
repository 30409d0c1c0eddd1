"""Coordinates of small linear models of signals, which are (frames, ...) arrays with no gaps."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from pullback.core.arrays import Floats


def autoregression(signals: Floats, order: int, spacing: int, noise: float) -> Floats:
    """One VAR for each group of (frames, groups, channels), with lags `spacing` frames apart.

    The coordinates are the log deviations, and the last rows of the Cholesky factor of the lagged
    correlations, which determine the Yule-Walker model. White noise of deviation `noise` is added,
    so that a constant signal has a model too.
    """
    count, groups, channels = signals.shape
    padded = np.zeros((groups, count + order * spacing, order + 1, channels))
    centred = (signals - signals.mean(axis=0)).transpose(1, 0, 2)
    for lag in range(order + 1):
        padded[:, lag * spacing : lag * spacing + count, order - lag] = centred
    lagged = padded.reshape(*padded.shape[:2], -1)
    covariance = lagged.mT @ lagged / count + noise**2 * np.eye(lagged.shape[2])
    deviations = np.sqrt(covariance.diagonal(axis1=1, axis2=2))
    factor = np.linalg.cholesky(covariance / deviations[:, :, None] / deviations[:, None])
    return np.append(np.log(deviations[:, -channels:]) / 2, factor[:, -channels:])


def deviations(signals: Floats) -> tuple[Floats, Floats]:
    """The deviation of each signal and that of its steps, which together determine its AR(1)."""
    steps = np.diff(signals, axis=0)
    return signals.std(axis=0), np.sqrt((steps**2).sum(axis=0) / max(len(steps), 1))


def loadings(signals: Floats, driver: Floats) -> Floats:
    """How each signal follows an oscillator, whose state is `driver` and its rate of change.

    This is C of the model signals = mean + C state + noise. It does not depend on where in the
    cycle a sequence starts.
    """
    state = np.array([gaussian_filter1d(driver - driver.mean(), 1.2, order=k) for k in (0, 1)])
    state -= state.mean(axis=1, keepdims=True)
    state /= state.std(axis=1, keepdims=True) + 1e-4
    return state @ signals.reshape(len(signals), -1) / len(signals)
