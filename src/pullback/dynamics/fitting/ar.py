"""Fitting AR and VAR models to recordings."""

from typing import Any

import numpy as np

from pullback.core import limits
from pullback.core.arrays import Floats, Ints
from pullback.core.counts import check_count
from pullback.core.errors import InputError
from pullback.core.memory import check_memory
from pullback.core.parallel import run_tasks
from pullback.data.cases import CasesLike
from pullback.data.recordings import Recordings, refuse_transposed
from pullback.dynamics.fitting.ar_order import choose_order
from pullback.dynamics.fitting.burg import burg
from pullback.dynamics.fitting.least_squares import (
    BLOCK_VALUES,
    RIDGE,
    solve_moments,
    window_moments,
)
from pullback.dynamics.fitting.magnitudes import check_squares, naming_extreme_case
from pullback.dynamics.fitting.stabilise import pulled_inside, stabilised
from pullback.dynamics.models.ar import ARModels
from pullback.dynamics.models.lags import padded_lags, step_up
from pullback.io.inputs import as_recordings

# Only a model that leaves less than this share unpredicted can be near enough to instability
# for the rounding of its coefficients to matter.
_FRAGILE_SHARE = 1e-5


def fit_ar(X: CasesLike, order: int | None = None, n_jobs: int | None = None) -> ARModels:
    """Fit a stable model y[k] = Σ φ_i y[k-i] + e[k] to each recording, about its mean.

    One channel is fitted by Burg's method. Several channels, and recordings of over a million
    samples, are fitted by least squares, with any unstable pole mirrored into the unit circle.

    Args:
        X: (cases, channels, times), (cases, times), a list of (channels, times) arrays, or
            `Recordings`. Trailing NaN is padding, and other NaN is a gap that no window crosses.
        order: The number of lags. A case too short for one above 1 is refused; order 1 is shrunk
            towards white noise where samples are few. By default an information criterion chooses
            one for the batch, and a case too short for it gets a lower one, zero-padded.
        n_jobs: Workers, as in joblib.

    Returns:
        A model for each recording.

    Examples:
        >>> X = pb.ARModels([[1.6, -0.9]]).simulate(20_000)
        >>> pb.fit_ar(X).coefficients.round(1)
        array([[ 1.6, -0.9]])
    """
    recordings = as_recordings(X, n_jobs=n_jobs)
    refuse_transposed(recordings, ", or use fit_state_space for video")
    with naming_extreme_case(recordings):
        return _fit_all(recordings, order, n_jobs)


def checked_order(order: Any, name: str) -> int:
    check_count(order, name, minimum=0)
    return int(order)


def refuse_short(recordings: Recordings, windows: Ints, order: int, min_windows: int) -> None:
    """Refuse the first case with fewer than `min_windows` whole windows of `order` + 1 samples."""
    short = np.flatnonzero(windows < min_windows)
    if len(short) == 0:
        return
    case = int(short[0])
    length, channels = int(recordings.lengths[case]), recordings.n_channels
    has = (
        f"{length} samples" if length < min_windows + order else "too few samples between its gaps"
    )
    others = f" ({len(short) - 1} more cases are too short)" if len(short) > 1 else ""
    shape = ", as (cases, channels, times)" if channels > length else ""
    raise InputError(
        f"{recordings.describe(case)} has {has}, and {order} lags of {channels} "
        f"channel{'s' * (channels > 1)} need {min_windows + order} in a row{others}; "
        f"use a lower order or longer recordings{shape}"
    )


def fit_block(recordings: Recordings, order: int, adapt: bool) -> tuple[Floats, Floats, Ints]:
    """Lag matrices, noise and counts of whole windows. With `adapt`, short cases get fewer lags."""
    channels = recordings.n_channels
    if channels == 1 and recordings.lengths.max() <= BLOCK_VALUES:
        matrices, noise, windows = _fit_by_burg(recordings, order)
    else:
        matrices, noise, windows = solve_moments(window_moments(recordings, order), channels)
        matrices = stabilised(matrices, noise)
    short = np.flatnonzero(windows < 2 * _min_windows(order, channels))
    if adapt and order > 1 and len(short):
        lower, noise[short], windows[short] = fit_block(recordings[short], 2 * order // 3, adapt)
        matrices[short] = padded_lags(lower, order)
    return matrices, noise, windows


def _fit_all(recordings: Recordings, order: int | None, n_jobs: int | None) -> ARModels:
    channels = recordings.n_channels
    adapt = order is None
    order = choose_order(recordings) if order is None else checked_order(order, "order")
    if not adapt:
        refuse_short(recordings, recordings.lengths - order, order, _min_windows(order, channels))
    limits.STATE_SIZE.check(order * channels, "Each model")
    # The moments of a short case can take more memory than its samples.
    swell = 1 if channels == 1 else channels * (order + 1) ** 2 // int(recordings.lengths.min()) + 1
    batches = recordings.batches(BLOCK_VALUES // swell)
    tasks = [(recordings[span], order, adapt) for span in batches]
    count = len(recordings)
    size = 8 * count * (order + 1) * channels**2
    check_memory(size, "The batch of models", "use a lower order, or fewer channels or cases")
    matrices = np.empty((count, order, channels, channels))
    noise = np.empty((count, channels, channels))
    windows = np.empty(count, dtype=np.int64)
    # Parts are put in place while others are fitted. Joining them would leave the workers idle.
    parts = run_tasks(fit_block, tasks, n_jobs, "Fitting models")
    for part, span in zip(parts, batches, strict=True):
        matrices[span], noise[span], windows[span] = part
    if adapt:
        refuse_short(recordings, windows, 1, 1)
    else:
        refuse_short(recordings, windows, order, _min_windows(order, channels))
    return ARModels.from_matrices(matrices, noise)


def _min_windows(order: int, channels: int) -> int:
    """More equations than unknowns. Burg's method has two a window, one in each direction.

    Below order 1 there is nothing to fall back on, so there shrinkage makes up for short cases.
    """
    if order == 1:
        return 1
    return (order // 2 if channels == 1 else order * channels) + 1


def _fit_by_burg(recordings: Recordings, order: int) -> tuple[Floats, Floats, Ints]:
    reflections, noise, windows = burg(recordings.block(), recordings.lengths, order)
    check_squares(noise, recordings)
    coefficients = step_up(reflections)
    fragile = np.prod(1 - reflections**2, axis=1) < _FRAGILE_SHARE
    if fragile.any():
        coefficients[fragile] = pulled_inside(coefficients[fragile])
    noise[noise == 0] = RIDGE
    return coefficients[:, :, None, None], noise[:, None, None], windows
