"""Fitting ARMA models to recordings."""

from typing import Any

import numpy as np

from pullback.core import limits
from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.core.parallel import run_tasks
from pullback.dynamics.ar_fit import checked_order, fit_ar, refuse_short
from pullback.dynamics.ar_order import choose_order
from pullback.dynamics.arma import ARMAModels
from pullback.dynamics.filters import undo_moving_average
from pullback.dynamics.lags import as_stored
from pullback.dynamics.least_squares import RIDGE
from pullback.dynamics.linear import stored_noise
from pullback.dynamics.recordings import Recordings, as_recordings
from pullback.dynamics.stabilise import stabilised

_MOST_STEPS = 50
_MOST_HALVINGS = 10
# A gain in log-likelihood that no test could detect.
_NEGLIGIBLE_GAIN = 1e-3
_DERIVATIVES_A_PIECE = 1 << 22


def fit_arma(X: Any, order: tuple[int, int], n_jobs: int | None = None) -> ARMAModels:
    """Fit a stable, invertible ARMA model of `order` (p, q) to each recording, about its mean.

    `X` is as in `fit_ar`. The estimate starts from Hannan and Rissanen's regression on the errors
    of a long AR model. One Gauss-Newton step on the conditional likelihood then makes it
    asymptotically efficient, and up to 50 are taken while they raise that likelihood.
    """
    recordings = as_recordings(X)
    if np.shape(order) != (2,):
        raise InputError(f"order must be a pair (p, q), got {order!r}")
    p, q = checked_order(order[0], "p"), checked_order(order[1], "q")
    channels = recordings.n_channels
    limits.STATE_SIZE.check((p + q) * channels**2, "The derivative of each prediction")
    tasks = ((recordings[case : case + 1], p, q) for case in range(len(recordings)))
    usable = np.array([sum(len(run) - p - q for run in _runs(x.T, p + q)) for x in recordings])
    refuse_short(recordings, usable, p + q, (p + q + 1) * channels + 1)
    fits = run_tasks(_fit_case, tasks, n_jobs, "Fitting models", len(recordings))
    ar, ma, noise = (np.array(each) for each in zip(*fits, strict=True))
    return ARMAModels.unchecked(as_stored(ar), as_stored(ma), stored_noise(noise))


def _runs(samples: Floats, order: int) -> list[Floats]:
    """The stretches of (times, channels) samples that have no gap and over `order` samples."""
    whole = np.concatenate([[False], ~np.isnan(samples).any(axis=1), [False]])
    edges = np.flatnonzero(whole[1:] != whole[:-1]).reshape(-1, 2)
    return [samples[start:stop] for start, stop in edges if stop - start > order]


def _fit_case(recording: Recordings, p: int, q: int) -> tuple[Floats, Floats, Floats]:
    """Fit the whitened principal components, which leaves out constant or collinear channels."""
    samples = recording[0].T.astype(np.float64)
    whole = ~np.isnan(samples).any(axis=1)
    samples -= samples[whole.argmax()].copy()
    samples -= samples[whole].mean(axis=0)
    deviations = samples[whole].std(axis=0)
    deviations[deviations == 0] = deviations.mean() or 1.0
    samples /= deviations
    variances, axes = np.linalg.eigh(samples[whole].T @ samples[whole] / whole.sum())
    kept = variances > 100 * RIDGE
    axes, sizes = axes[:, kept], np.sqrt(variances[kept])
    lags, noise = _fit_components(samples @ (axes / sizes), p, q)
    outward = deviations[:, None] * axes * sizes
    lags = outward @ lags @ (axes / sizes).T / deviations
    return lags[:p], lags[p:], outward @ noise @ outward.T + RIDGE * np.diag(deviations**2)


def _fit_components(samples: Floats, p: int, q: int) -> tuple[Floats, Floats]:
    """The AR lags followed by the MA lags, and the noise."""
    channels = samples.shape[1]
    if channels == 0 or p + q == 0:
        return np.zeros((p + q, channels, channels)), np.eye(channels)
    # Restarting the filter at each of a few long pieces costs nothing, and bounds the memory.
    longest = max(_DERIVATIVES_A_PIECE // ((p + q) * channels**3), 50 * (p + q))
    pieces = [
        np.ascontiguousarray(piece)
        for run in _runs(samples, p + q)
        for piece in np.array_split(run, -(-len(run) // longest))
    ]
    lags = _hannan_rissanen(samples, pieces, p, q)
    errors, noise = _innovations(pieces, lags, p)
    count = sum(len(piece) - p for piece in pieces)
    for _ in range(_MOST_STEPS):
        step = _regress(errors, pieces, errors, lags[p:], noise, p, p)
        for _ in range(_MOST_HALVINGS):
            trial = _admissible(lags + step, noise, p)
            trial_errors, trial_noise = _innovations(pieces, trial, p)
            gain = count / 2 * (np.linalg.slogdet(noise)[1] - np.linalg.slogdet(trial_noise)[1])
            if gain > 0:
                lags, errors, noise = trial, trial_errors, trial_noise
                break
            step = step / 2
        if not gain > _NEGLIGIBLE_GAIN:
            break
    return lags, noise * count / (count - (p + q) * channels)


def _hannan_rissanen(samples: Floats, pieces: list[Floats], p: int, q: int) -> Floats:
    recording, channels = as_recordings([samples.T]), samples.shape[1]
    affordable = max(map(len, pieces)) // (3 * channels + 1)
    order = max(min(2 * max(choose_order(recording), p + q), affordable), 1)
    errors, noise = _innovations(pieces, fit_ar(recording, order).matrices[0], order)
    unfiltered = np.zeros((q, channels, channels))
    lags = _regress(pieces, pieces, errors, unfiltered, noise, p, max(order, p))
    return _admissible(lags, noise, p)


def _admissible(lags: Floats, noise: Floats, p: int) -> Floats:
    ar, ma = stabilised(lags[None, :p], noise[None]), -stabilised(-lags[None, p:], noise[None])
    return np.concatenate([ar[0], ma[0]])


def _innovations(pieces: list[Floats], lags: Floats, p: int) -> tuple[list[Floats], Floats]:
    """Prediction errors, taken as zero for the first p samples of a piece, and their covariance."""
    errors, count = [np.zeros_like(piece) for piece in pieces], 0
    for piece, error in zip(pieces, errors, strict=True):
        if len(piece) > p:
            error[p:] = piece[p:]
            for lag in range(1, p + 1):
                error[p:] -= piece[p - lag : -lag] @ lags[lag - 1].T
            undo_moving_average(np.ascontiguousarray(lags[p:]), error[:, :, None])
            count += len(piece) - p
    squares = sum(error.T @ error for error in errors)
    return errors, squares / count + RIDGE * np.eye(pieces[0].shape[1])


def _regress(
    targets: list[Floats],
    pieces: list[Floats],
    errors: list[Floats],
    ma: Floats,
    noise: Floats,
    p: int,
    start: int,
) -> Floats:
    """Weighted regression, from `start` on, on past samples and errors with `ma` undone."""
    q, channels, _ = ma.shape
    weight = np.linalg.inv(np.linalg.cholesky(noise))
    size = (p + q) * channels**2
    normal, moment = np.zeros((size, size)), np.zeros(size)
    for target, piece, error in zip(targets, pieces, errors, strict=True):
        past = np.zeros((len(piece), p + q, channels))
        for place in range(p + q):
            series, lag = (piece, place + 1) if place < p else (error, place - p + 1)
            past[lag:, place] = series[:-lag]
        slopes = np.einsum("tlj,ri->trlij", past[start:], np.eye(channels), order="C")
        slopes = slopes.reshape(-1, channels, size)
        undo_moving_average(np.ascontiguousarray(ma), slopes)
        slopes = (weight @ slopes).reshape(-1, size)
        normal += slopes.T @ slopes
        moment += slopes.T @ (target[start:] @ weight.T).ravel()
    diagonal = np.diag(normal)
    normal += np.diag(RIDGE * np.where(diagonal > 0, diagonal, 1.0))
    return np.linalg.solve(normal, moment).reshape(p + q, channels, channels)
