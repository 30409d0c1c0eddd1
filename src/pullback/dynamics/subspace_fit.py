"""Subspace identification of state-space models."""

from typing import Any

import numpy as np

from pullback.core import limits
from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.core.parallel import run_tasks
from pullback.dynamics.ar_fit import checked_order, fit_ar, refuse_short
from pullback.dynamics.ar_order import choose_order
from pullback.dynamics.lags import spectral_radius
from pullback.dynamics.least_squares import add_ridge, symmetric_moments, window_moments
from pullback.dynamics.recordings import Recordings, as_recordings
from pullback.dynamics.spectral_factor import innovation_form
from pullback.dynamics.stabilise import stabilised
from pullback.dynamics.state_space import StateSpaceModels

_MOST_FULL_CHANNELS = 64
_SAMPLES_A_FULL_CHANNEL = 8


def fit_state_space(X: Any, order: int, n_jobs: int | None = None) -> StateSpaceModels:
    """Fit a stable model with `order` states to each recording, about its mean.

    `X` is as in `fit_ar`; for video, a channel is a pixel. The states are the combinations of past
    samples that are most correlated with future ones (Larimore's canonical variate analysis).

    With more than 64 channels, or fewer than 8 samples a channel, the recordings are dynamic
    textures (Doretto et al. 2003): the states are each recording's leading principal components,
    whose axes are kept as the model's `basis`.
    """
    recordings, order = as_recordings(X), checked_order(order, "order")
    if order == 0:
        raise InputError("order must be at least 1; for white noise use fit_ar with order 0")
    limits.STATE_SIZE.check(2 * order, "The past and future of each model")
    channels = recordings.n_channels
    full = min(_MOST_FULL_CHANNELS, recordings.lengths.min() // _SAMPLES_A_FULL_CHANNEL)
    fit = _fit_texture if channels > max(full, order) else _fit_canonical_variates
    # One case alone would be called case 0 in a message.
    names = [recordings.describe(case) for case in range(len(recordings))]
    tasks = [(as_recordings([x], [name]), order) for x, name in zip(recordings, names, strict=True)]
    return StateSpaceModels.concatenate(list(run_tasks(fit, tasks, n_jobs, "Fitting models")))


def _fit_texture(recording: Recordings, order: int) -> StateSpaceModels:
    frames = recording[0].astype(np.float64)
    whole = ~np.isnan(frames.sum(axis=0))
    steps = np.count_nonzero(whole[1:] & whole[:-1])
    if steps <= order:
        raise InputError(
            f"{recording.describe(0)} has {steps} pairs of whole consecutive frames, and {order} "
            f"states need {order + 1}; use a lower order, or check for (cases, pixels, frames)"
        )
    frames -= frames[:, whole].mean(axis=1, keepdims=True)
    basis = np.linalg.svd(frames[:, whole], full_matrices=False).U[:, :order].copy()
    components = fit_ar([basis.T @ frames], 1)
    return StateSpaceModels.unchecked(*components.realization(), components.noise, basis[None])


def _fit_canonical_variates(recording: Recordings, order: int) -> StateSpaceModels:
    channels = recording.n_channels
    joint = _past_and_future(recording, order)
    half = len(joint) // 2
    past, future = np.linalg.cholesky(joint[:half, :half]), np.linalg.cholesky(joint[half:, half:])
    correlations = np.linalg.solve(future, np.linalg.solve(past, joint[:half, half:]).T)
    to_states = np.linalg.solve(past.T, np.linalg.svd(correlations).Vh[:order].T).T

    # Rows that read, from a window, the state (of unit covariance), the next state and the output.
    now = np.pad(to_states, ((0, 0), (0, half)))
    after = np.vstack([np.roll(now, channels, axis=1), np.eye(channels, 2 * half, half)])
    weights = after @ joint @ now.T
    roots = np.linalg.qr(((after - weights @ now) @ np.linalg.cholesky(joint)).T).R.T
    B, D = roots[:order], roots[order:]
    A, C = stabilised(weights[None, None, :order], np.eye(order)[None])[0, 0], weights[order:]
    noise = D @ D.T
    K = np.linalg.solve(noise, D @ B.T).T
    if spectral_radius(A - K @ C) >= 1:
        K, noise = innovation_form(A, B, C, D)
    return StateSpaceModels(A[None], K[None], C[None], noise)


def _past_and_future(recording: Recordings, order: int) -> Floats:
    """The covariance of windows that reach as far each way as the model remembers, if they can."""
    channels = recording.n_channels
    least = -(-order // channels)
    horizon = 2 * max(least, choose_order(recording))
    horizon = max(min(horizon, limits.STATE_SIZE.most // (2 * channels)), least)
    moments = window_moments(recording, 2 * horizon - 1)
    while horizon > least and moments[0, 0, 0] < 6 * horizon * channels:
        horizon = max(3 * horizon // 4, least)
        moments = window_moments(recording, 2 * horizon - 1)
    windows = moments[:, 0, 0].astype(int)
    refuse_short(recording, windows, 2 * horizon - 1, 2 * horizon * channels + 1)
    add_ridge(moments, channels)
    means = symmetric_moments(moments)[0] / windows[0]
    return means[1:, 1:] - np.outer(means[0, 1:], means[0, 1:])
