"""Least-squares VAR models, from the moments of windows that no gap touches."""

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.parallel import spans
from pullback.data.recordings import Recordings
from pullback.dynamics.fitting.lag_products import add_window_moments
from pullback.dynamics.fitting.magnitudes import check_squares
from pullback.dynamics.fitting.regression import regressions

#: Samples, over all cases and channels, that are in memory at once.
BLOCK_VALUES = 1 << 20
#: White noise of this share of a channel's variance keeps collinear channels solvable.
RIDGE = 1e-11
_ROUNDING = 1e-13


def window_moments(recordings: Recordings, order: int) -> Floats:
    """Σ v vᵀ over each case's whole windows v = (1, y[t-p], ..., y[t]), in the lower triangle.

    Each channel is measured from one of its own samples, so that an offset costs no digits.
    """
    channels = recordings.n_channels
    size = 1 + (order + 1) * channels
    moments = np.zeros((len(recordings), size, size))
    if len(recordings) > 1 or recordings.lengths[0] * channels <= BLOCK_VALUES:
        block = recordings.block()
        add_window_moments(block, recordings.lengths, _first_samples(block), moments)
    else:
        _add_in_pieces(recordings[0], order, moments)
    check_squares(np.einsum("nii->ni", moments), recordings)
    return moments


def _add_in_pieces(samples: Floats, order: int, moments: Floats) -> None:
    channels = len(samples)
    origins = np.full((1, channels), np.nan)
    for span in spans(samples.shape[1], max(BLOCK_VALUES // channels, 1)):
        block = np.array(samples[None, :, span.start : span.stop + order], np.float64, order="C")
        block.flags.writeable = False
        origins = np.where(np.isnan(origins), _first_samples(block), origins)
        add_window_moments(block, np.array([block.shape[2]]), origins, moments)


def add_ridge(moments: Floats, channels: int, prior_windows: Ints | int = 0) -> None:
    """Make `moments` positive definite in place, as if with that many windows of white noise."""
    diagonal = np.einsum("nii->ni", moments)
    diagonal[:, 0] = np.maximum(diagonal[:, 0], 1)
    windows, raw = diagonal[:, :1], diagonal[:, 1:]
    scatter = np.maximum(raw - moments[:, 1:, 0] ** 2 / windows, _ROUNDING / RIDGE * raw)
    scatter = scatter.reshape(len(moments), -1, channels).max(axis=1)
    # A constant channel has no scale of its own.
    typical = scatter.mean(axis=1, keepdims=True)
    scatter = np.where(scatter > 0, scatter, np.where(typical > 0, typical, windows))
    ridge = scatter * (RIDGE + np.reshape(prior_windows, (-1, 1)) / windows)
    raw += np.tile(ridge, raw.shape[1] // channels)


def solve_moments(moments: Floats, channels: int) -> tuple[Floats, Floats, Ints]:
    """(n, p, d, d) lags, with an intercept, (n, d, d) noise and window counts. Spoils `moments`."""
    count, size, _ = moments.shape
    order = (size - 1) // channels - 1
    seen = moments[:, 0, 0].astype(np.int64)
    # Fewer windows than this would leave an ill-conditioned noise covariance.
    windows = np.maximum(seen, (order + 2) * channels + 1)
    add_ridge(moments, channels, windows - seen)
    weights, scatter = regressions(moments, channels)
    lags = weights[:, :, 1:].reshape(count, channels, order, channels)
    matrices = lags.transpose(0, 2, 1, 3)[:, ::-1]
    noise = scatter / (windows - (size - channels))[:, None, None]
    return np.ascontiguousarray(matrices), noise, seen


def symmetric_moments(moments: Floats, places: Ints) -> Floats:
    """The whole matrices of these rows and columns, from the lower triangles."""
    flat = np.maximum.outer(places, places) * moments.shape[1] + np.minimum.outer(places, places)
    return moments.reshape(len(moments), -1).take(flat, axis=1)


def _first_samples(block: Floats) -> Floats:
    first = block[:, :, 0].copy()
    missing = np.isnan(first)
    rows = block[missing]
    first[missing] = rows[np.arange(len(rows)), np.isnan(rows).argmin(axis=1)]
    return first
