"""Fitting ARMA models to recordings, a block of cases at a time."""

import numpy as np

from pullback.core import limits
from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.errors import ConvergenceError, InputError
from pullback.core.parallel import run_tasks
from pullback.data.cases import CasesLike
from pullback.data.recordings import Recordings, refuse_transposed
from pullback.dynamics.fitting.ar import checked_order, fit_block, refuse_short
from pullback.dynamics.fitting.ar_order import own_orders
from pullback.dynamics.fitting.arma_likelihood import prediction_errors
from pullback.dynamics.fitting.arma_search import (
    SLOPES_AT_ONCE,
    error_covariance,
    maximum_likelihood,
    with_ridge,
)
from pullback.dynamics.fitting.least_squares import RIDGE
from pullback.dynamics.fitting.magnitudes import check_squares, naming_extreme_case
from pullback.dynamics.fitting.stabilise import stabilised
from pullback.dynamics.models.arma import ARMAModels
from pullback.dynamics.models.lags import as_stored, companion, spectral_radius
from pullback.dynamics.models.linear import stored_noise
from pullback.io.inputs import as_recordings

_START_RADIUS = 0.99
_SLOPES_PER_TASK = SLOPES_AT_ONCE // 32


def fit_arma(X: CasesLike, order: tuple[int, int], n_jobs: int | None = None) -> ARMAModels:
    """Fit a stable, invertible ARMA model to each recording, about its mean.

    The estimate starts from Hannan and Rissanen's regression on the errors of a long AR model. It
    then climbs to a peak of the conditional likelihood, with a term that keeps zeros off the unit
    circle; a case that reaches none raises `ConvergenceError`. Unstable poles are mirrored into
    the circle, as in `fit_ar`.

    Args:
        X: (cases, channels, times), (cases, times), a list of (channels, times) arrays, or
            `Recordings`. Trailing NaN is padding, and other NaN is a gap that no window crosses.
        order: (p, q), the numbers of AR and MA lags.
        n_jobs: Workers, as in joblib.

    Returns:
        A model for each recording.

    Examples:
        >>> X = pb.ARMAModels([[0.8]], [[0.4]]).simulate(20_000)
        >>> models = pb.fit_arma(X, (1, 1))
        >>> models.ar.round(1), models.ma.round(1)
        (array([[0.8]]), array([[0.4]]))
    """
    recordings = as_recordings(X, n_jobs=n_jobs)
    refuse_transposed(recordings)
    if np.array(order, dtype=object).shape != (2,):
        raise InputError(f"order must be a pair (p, q), got {order!r}")
    p, q = checked_order(order[0], "p"), checked_order(order[1], "q")
    channels = recordings.n_channels
    limits.STATE_SIZE.check((p + q) * channels**2, "The derivative of each prediction")
    limits.MA_STATES.check(q * channels, "The moving average")
    batches = recordings.batches(_SLOPES_PER_TASK // (max(p + q, 1) * channels**2))
    tasks = [(recordings[span], p, q) for span in batches]
    windows = np.concatenate([*run_tasks(_count_windows, tasks, n_jobs, local=True)])
    refuse_short(recordings, windows, p + q, (p + q + 1) * channels + 1)
    parts = run_tasks(_fit_cases, tasks, n_jobs, "Fitting models")
    with naming_extreme_case(recordings):
        lags, noise, settled = (np.concatenate(each) for each in zip(*parts, strict=True))
    if not settled.all():
        raise ConvergenceError(
            f"the ARMA({p}, {q}) fit of {recordings.describe(int(settled.argmin()))} did not "
            "converge; use a lower order, longer recordings, or fit_ar"
        )
    ar, ma = as_stored(lags[:, :p]).copy(), as_stored(lags[:, p:]).copy()
    return ARMAModels.unchecked(ar, ma, stored_noise(noise))


def _count_windows(recordings: Recordings, p: int, q: int) -> Ints:
    return (_ages(recordings.block()) >= p + q).sum(axis=1)


def _ages(block: Floats) -> Ints:
    """How many whole samples in a row come before each one, as (cases, times); -1 in a gap."""
    gaps, times = np.isnan(block).any(axis=1), np.arange(block.shape[2], dtype=np.int32)
    if not gaps.any():
        return np.broadcast_to(times, gaps.shape)
    return times - np.maximum.accumulate(np.where(gaps, times, -1), axis=1) - 1


def _fit_cases(recordings: Recordings, p: int, q: int) -> tuple[Floats, Floats, Bools]:
    """The AR lags followed by the MA lags, the noise, and whether the search converged.

    The whitened principal components are fitted, which leaves out constant or collinear channels.
    """
    block = recordings.block()
    count, channels, _ = block.shape
    ages = _ages(block)
    whole = ages[:, None] >= 0
    sizes = whole.sum(axis=2, keepdims=True)
    samples = np.where(whole, block - np.take_along_axis(block, whole.argmax(2)[..., None], 2), 0)
    with np.errstate(over="ignore", invalid="ignore"):
        samples -= whole * (samples.sum(axis=2, keepdims=True) / sizes)
        deviations = np.sqrt(np.vecdot(samples, samples)[..., None] / sizes)
    check_squares(deviations**2, recordings)
    typical = deviations.mean(axis=1, keepdims=True)
    deviations = np.where(deviations > 0, deviations, np.where(typical > 0, typical, 1.0))
    samples /= deviations
    variances, axes = np.linalg.eigh(samples @ samples.mT / sizes)
    ranks = (variances > 100 * RIDGE).sum(axis=1)

    lags, settled = np.zeros((count, p + q, channels, channels)), np.ones(count, dtype=bool)
    noise = RIDGE * deviations**2 * np.eye(channels)
    for rank in set(ranks.tolist()) - {0}:
        alike = ranks == rank
        kept, spreads = axes[alike, :, -rank:], np.sqrt(variances[alike, None, -rank:])
        own_lags, own_noise, settled[alike] = _fit_components(
            (kept / spreads).mT @ samples[alike], ages[alike], p, q
        )
        outward, inward = deviations[alike] * kept * spreads, kept / spreads / deviations[alike]
        lags[alike] = outward[:, None] @ own_lags @ inward.mT[:, None]
        noise[alike] += outward @ own_noise @ outward.mT
    # Between channels that have almost no noise, rounding alone makes it visibly asymmetric.
    return lags, (noise + noise.mT) / 2, settled


def _fit_components(samples: Floats, ages: Ints, p: int, q: int) -> tuple[Floats, Floats, Bools]:
    count, channels, _ = samples.shape
    if p + q == 0:
        return np.zeros((count, 0, channels, channels)), np.eye(channels), np.ones(count, bool)
    # Errors count from p samples into each run that has over p + q.
    counted = ages >= p + q
    for _ in range(q):
        counted[:, :-1] |= counted[:, 1:]
    start = _hannan_rissanen(samples, ages, p, q)
    lags, settled = maximum_likelihood(samples, counted, start, p)
    noise = error_covariance(prediction_errors(samples, counted, lags, p), counted)
    lags[:, :p] = stabilised(lags[:, :p], noise)
    equations = counted.sum(axis=1)[:, None, None]
    return lags, noise * equations / (equations - (p + q) * channels), settled


def _hannan_rissanen(samples: Floats, ages: Ints, p: int, q: int) -> Floats:
    count, channels, length = samples.shape
    errors, long_orders = _innovations(samples, ages, p + q)
    lagged = np.zeros((count, p + q, channels, length))
    for place in range(p + q):
        series, lag = (samples, place + 1) if place < p else (errors, place - p + 1)
        lagged[:, place, :, lag:] = series[:, :, :-lag]
    past = lagged.reshape(count, -1, length)
    past *= (ages >= np.maximum(long_orders, p)[:, None])[:, None]
    weights = np.linalg.solve(with_ridge(past @ past.mT), past @ samples.mT)
    lags = weights.reshape(count, p + q, channels, channels).mT.copy()
    # The outermost zero is mirrored inside. A start next to the circle would have the steep part
    # of the loss to climb down.
    shrink = _START_RADIUS / np.maximum(spectral_radius(companion(-lags[:, p:])), 1) ** 2
    lags[:, p:] *= (shrink[:, None] ** np.arange(1, q + 1))[:, :, None, None]
    return lags


def _innovations(samples: Floats, ages: Ints, min_order: int) -> tuple[Floats, Ints]:
    """The errors of long AR models, which stand in for the noise, and the orders of those."""
    count, channels, _ = samples.shape
    recordings = as_recordings(np.where(ages[:, None] >= 0, samples, np.nan))
    affordable = (ages.max(axis=1) + 1) // (3 * channels + 1)
    orders = np.minimum(2 * np.maximum(own_orders(recordings), min_order), affordable).clip(1)
    lags = np.zeros((count, orders.max(), channels, channels))
    for order in set(orders.tolist()):
        lags[orders == order, :order] = fit_block(recordings[orders == order], order, False)[0]
    return prediction_errors(samples, ages >= orders[:, None], lags, lags.shape[1]), orders
