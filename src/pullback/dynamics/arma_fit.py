"""Fitting ARMA models to recordings."""

from itertools import chain
from typing import Any

import numpy as np

from pullback.core import limits
from pullback.core.arrays import Floats
from pullback.core.errors import ConvergenceError, InputError
from pullback.core.parallel import run_tasks
from pullback.dynamics.ar_fit import checked_order, fit_ar, refuse_short
from pullback.dynamics.ar_order import choose_order
from pullback.dynamics.arma import ARMAModels
from pullback.dynamics.arma_likelihood import Trial, most_likely, normal_equations
from pullback.dynamics.lags import as_stored, scaled_roots
from pullback.dynamics.least_squares import RIDGE
from pullback.dynamics.linear import stored_noise
from pullback.dynamics.magnitudes import check_squares
from pullback.dynamics.recordings import as_recordings
from pullback.dynamics.stabilise import stabilised

_START_RADIUS = 0.99
_VALUES_A_TASK = 1 << 13
_DERIVATIVES_A_PIECE = 1 << 22

#: The AR lags, the MA lags and the noise of one case.
_Fit = tuple[Floats, Floats, Floats]


def fit_arma(X: Any, order: tuple[int, int], n_jobs: int | None = None) -> ARMAModels:
    """Fit a stable, invertible ARMA model of `order` (p, q) to each recording, about its mean.

    `X` is as in `fit_ar`. The estimate starts from Hannan and Rissanen's regression on the errors
    of a long AR model. It then climbs to a peak of the conditional likelihood, with a term that
    keeps zeros off the unit circle; a case that reaches none raises `ConvergenceError`. Unstable
    poles are mirrored into the circle, as in `fit_ar`.
    """
    recordings = as_recordings(X)
    if np.shape(order) != (2,):
        raise InputError(f"order must be a pair (p, q), got {order!r}")
    p, q = checked_order(order[0], "p"), checked_order(order[1], "q")
    channels = recordings.n_channels
    limits.STATE_SIZE.check((p + q) * channels**2, "The derivative of each prediction")
    usable = np.array([sum(len(run) - p - q for run in _runs(x.T, p + q)) for x in recordings])
    refuse_short(recordings, usable, p + q, (p + q + 1) * channels + 1)
    names = [recordings.describe(case) for case in range(len(recordings))]
    batches = recordings.batches(_VALUES_A_TASK // channels)
    tasks = [(list(recordings[span]), names[span], p, q) for span in batches]
    fits = chain.from_iterable(run_tasks(_fit_cases, tasks, n_jobs, "Fitting models"))
    ar, ma, noise = (np.array(each) for each in zip(*fits, strict=True))
    return ARMAModels.unchecked(as_stored(ar), as_stored(ma), stored_noise(noise))


def _runs(samples: Floats, order: int) -> list[Floats]:
    """The stretches of (times, channels) samples that have no gap and over `order` samples."""
    whole = np.concatenate([[False], ~np.isnan(samples).any(axis=1), [False]])
    edges = np.flatnonzero(whole[1:] != whole[:-1]).reshape(-1, 2)
    return [samples[start:stop] for start, stop in edges if stop - start > order]


def _fit_cases(cases: list[Floats], names: list[str], p: int, q: int) -> list[_Fit]:
    fits = []
    for case, name in zip(cases, names, strict=True):
        try:
            fits.append(_fit_case(case, p, q))
        except ConvergenceError as error:
            raise ConvergenceError(
                f"the ARMA({p}, {q}) fit of {name} did not converge: {error}; "
                "use a lower order, longer recordings, or fit_ar"
            ) from error
    return fits


def _fit_case(recording: Floats, p: int, q: int) -> _Fit:
    """Fit the whitened principal components, which leaves out constant or collinear channels."""
    samples = recording.T.astype(np.float64)
    whole = ~np.isnan(samples).any(axis=1)
    samples -= samples[whole.argmax()].copy()
    samples -= samples[whole].mean(axis=0)
    with np.errstate(over="ignore"):
        deviations = samples[whole].std(axis=0)
    check_squares(deviations**2, as_recordings([recording]))
    deviations[deviations == 0] = deviations.mean() or 1.0
    samples /= deviations
    variances, axes = np.linalg.eigh(samples[whole].T @ samples[whole] / whole.sum())
    kept = variances > 100 * RIDGE
    axes, sizes = axes[:, kept], np.sqrt(variances[kept])
    lags, noise = _fit_components(samples @ (axes / sizes), p, q)
    outward = deviations[:, None] * axes * sizes
    lags = outward @ lags @ (axes / sizes).T / deviations
    noise = outward @ noise @ outward.T
    # Between channels that have almost no noise, rounding alone makes it visibly asymmetric.
    return lags[:p], lags[p:], (noise + noise.T) / 2 + RIDGE * np.diag(deviations**2)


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
    best = most_likely(_hannan_rissanen(samples, pieces, p, q))
    ar = stabilised(best.lags[None, :p], best.noise[None])[0]
    noise = best.noise * best.count / (best.count - (p + q) * channels)
    return np.concatenate([ar, best.lags[p:]]), noise


def _hannan_rissanen(samples: Floats, pieces: list[Floats], p: int, q: int) -> Trial:
    recording, channels = as_recordings([samples.T]), samples.shape[1]
    affordable = max(map(len, pieces)) // (3 * channels + 1)
    order = max(min(2 * max(choose_order(recording), p + q), affordable), 1)
    long = Trial(pieces, fit_ar(recording, order).matrices[0], order)
    unfiltered = np.zeros((q, channels, channels))
    equations = normal_equations(pieces, long.errors, long.noise, p, unfiltered, max(order, p))
    lags = np.linalg.solve(*equations).reshape(p + q, channels, channels)
    # A start next to the circle would have the steep part of the loss to climb down.
    ma = scaled_roots(stabilised(-lags[None, p:], long.noise[None]), _START_RADIUS)
    return Trial(pieces, np.concatenate([lags[:p], -ma[0]]), p)
