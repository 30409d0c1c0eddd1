"""Subspace identification of state-space models."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pullback.core import limits
from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.core.parallel import run_tasks, spans
from pullback.data.cases import CasesLike
from pullback.data.recordings import Recordings
from pullback.dynamics.fitting.ar import checked_order, fit_ar, refuse_short
from pullback.dynamics.fitting.ar_order import own_orders
from pullback.dynamics.fitting.least_squares import add_ridge, symmetric_moments, window_moments
from pullback.dynamics.fitting.magnitudes import naming_extreme_case
from pullback.dynamics.fitting.stabilise import stabilised
from pullback.dynamics.models.lags import spectral_radius
from pullback.dynamics.models.spectral_factor import innovation_form
from pullback.dynamics.models.state_space import StateSpaceModels
from pullback.io.inputs import as_recordings

_MAX_FULL_CHANNELS = 64
_SAMPLES_PER_FULL_CHANNEL = 8
_VALUES_PER_TASK = 1 << 17


def fit_state_space(X: CasesLike, order: int, n_jobs: int | None = None) -> StateSpaceModels:
    """Fit a stable state-space model to each recording, about its mean.

    The states are the combinations of past samples that are most correlated with future ones
    (Larimore's canonical variate analysis).

    With more than 64 channels, or fewer than 8 samples a channel, the recordings are dynamic
    textures (Doretto et al. 2003), in which a channel is a pixel: the states are each recording's
    leading principal components, whose axes are kept as the model's `basis`.

    Args:
        X: (cases, channels, times), (cases, times), a list of (channels, times) arrays, or
            `Recordings`. Trailing NaN is padding, and other NaN is a gap that no window crosses.
        order: The number of states.
        n_jobs: Workers, as in joblib.

    Returns:
        A model for each recording.

    Examples:
        >>> X = pb.ARModels([[0.8]]).simulate(20_000)
        >>> pb.fit_state_space(X, order=1).poles().real.round(1)
        array([[0.8]])
    """
    recordings, order = as_recordings(X, n_jobs=n_jobs), checked_order(order, "order")
    if order == 0:
        raise InputError("order must be at least 1; for white noise use fit_ar with order 0")
    limits.STATE_SIZE.check(2 * order, "The past and future of each model")
    channels = recordings.n_channels
    full = min(_MAX_FULL_CHANNELS, recordings.lengths.min() // _SAMPLES_PER_FULL_CHANNEL)
    if channels > max(full, order):
        fit, batches = _fit_texture, spans(len(recordings), 1)
    else:
        # The covariances of a short case take more memory than its samples.
        swell = 4 * order**2 // (channels * int(recordings.lengths.min())) + 1
        fit, batches = _fit_canonical_variates, recordings.batches(_VALUES_PER_TASK // swell)
    # Without names, each task's messages would count its cases from 0.
    names = np.array([recordings.describe(case) for case in range(len(recordings))])
    recordings = replace(recordings, names=names)
    tasks = [(recordings[span], order) for span in batches]
    with naming_extreme_case(recordings):
        return StateSpaceModels.concatenate(list(run_tasks(fit, tasks, n_jobs, "Fitting models")))


def _fit_texture(recordings: Recordings, order: int) -> StateSpaceModels:
    """The model of a single case."""
    frames = recordings[0].astype(np.float64)
    whole = ~np.isnan(frames.sum(axis=0))
    steps = np.count_nonzero(whole[1:] & whole[:-1])
    if steps <= order:
        raise InputError(
            f"{recordings.describe(0)} has {steps} pairs of whole consecutive frames, and {order} "
            f"states need {order + 1}; use a lower order, or check for (cases, pixels, frames)"
        )
    frames -= frames[:, whole].mean(axis=1, keepdims=True)
    basis = np.linalg.svd(frames[:, whole], full_matrices=False).U[:, :order].copy()
    components = fit_ar([basis.T @ frames], 1)
    return StateSpaceModels.unchecked(*components.realization(), components.noise, basis[None])


def _fit_canonical_variates(recordings: Recordings, order: int) -> StateSpaceModels:
    cases, joints = zip(*_past_and_future(recordings, order), strict=True)
    models = [_from_covariances(joint, recordings.n_channels, order) for joint in joints]
    return StateSpaceModels.concatenate(models)[np.argsort(np.concatenate(cases))]


def _from_covariances(joint: Floats, channels: int, order: int) -> StateSpaceModels:
    half = joint.shape[1] // 2
    root = np.linalg.cholesky(joint)
    past, future = root[:, :half, :half], np.linalg.cholesky(joint[:, half:, half:])
    correlations = np.linalg.solve(future, root[:, half:, :half])
    to_states = np.linalg.solve(past.mT, np.linalg.svd(correlations).Vh[:, :order].mT).mT

    # Rows that read, from a window, the state (of unit covariance), the next state and the output.
    now, after = (np.zeros((len(joint), rows, 2 * half)) for rows in (order, order + channels))
    now[:, :, :half] = after[:, :order, channels : half + channels] = to_states
    after[:, order:] = np.eye(channels, 2 * half, half)
    weights = after @ joint @ now.mT
    roots = np.linalg.qr(((after - weights @ now) @ root).mT).R.mT
    B, D = roots[:, :order], roots[:, order:]
    unit = np.broadcast_to(np.eye(order), (len(joint), order, order))
    A, C = stabilised(weights[:, None, :order], unit)[:, 0], weights[:, order:]
    noise = D @ D.mT
    K = np.linalg.solve(noise, D @ B.mT).mT
    for i in np.flatnonzero(spectral_radius(A - K @ C) >= 1):
        K[i], noise[i] = innovation_form(A[i], B[i], C[i], D[i])
    return StateSpaceModels(A, K, C, noise)


def _past_and_future(recordings: Recordings, order: int) -> Iterator[tuple[Ints, Floats]]:
    """Groups of cases, and the covariances of their windows.

    A window reaches as far each way as the model remembers, if the case has enough of those.
    """
    channels = recordings.n_channels
    min_horizon = -(-order // channels)
    horizons = 2 * np.maximum(own_orders(recordings), min_horizon)
    horizons = np.minimum(horizons, limits.STATE_SIZE.most // (2 * channels)).clip(min_horizon)
    while horizon := int(horizons.max()):
        cases = np.flatnonzero(horizons == horizon)
        # Indexing would copy a case that is long enough to be a task by itself.
        group = recordings if len(cases) == len(recordings) else recordings[cases]
        moments = window_moments(group, 2 * horizon - 1)
        windows = moments[:, 0, 0].astype(int)
        if horizon == min_horizon:
            refuse_short(group, windows, 2 * horizon - 1, 2 * horizon * channels + 1)
        enough = (windows >= 6 * horizon * channels) | (horizon == min_horizon)
        horizons[cases] = np.where(enough, 0, max(3 * horizon // 4, min_horizon))
        if enough.any():
            add_ridge(moments, channels)
            means = symmetric_moments(moments[enough], np.arange(moments.shape[1]))
            means /= windows[enough, None, None]
            yield cases[enough], means[:, 1:, 1:] - means[:, 1:, :1] * means[:, :1, 1:]
