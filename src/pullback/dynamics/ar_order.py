"""Choosing one AR order for a batch of recordings."""

import numpy as np

from pullback.core import limits
from pullback.core.arrays import Floats, Ints
from pullback.dynamics.burg import burg
from pullback.dynamics.least_squares import (
    BLOCK_VALUES,
    add_ridge,
    symmetric_moments,
    window_moments,
)
from pullback.dynamics.recordings import Recordings, as_recordings

_MOST_CASES = 256


def choose_order(recordings: Recordings) -> int:
    """The order, at least 1, that minimises an information criterion summed over the cases.

    A coefficient costs log T for one recording (BIC), which rarely overfits. As recordings are
    added their chance gains average out, and the cost falls to 2 (AIC), which predicts best.
    """
    sample = _sample(recordings)
    channels, length = sample.n_channels, float(np.median(sample.lengths))
    most = min(10 * np.log10(length) / np.sqrt(channels), length / (2 * channels + 1))
    most = min(int(most), limits.STATE_SIZE.most // channels)
    while most > 1:
        parts = [_log_errors(sample[span], most) for span in sample.batches(BLOCK_VALUES // most)]
        log_errors, windows = (np.concatenate(each) for each in zip(*parts, strict=True))
        usable = (windows >= 2 * most * channels) & np.isfinite(log_errors).all(axis=1)
        if usable.mean() >= 0.5:
            windows, inputs = windows[usable, None], channels * np.arange(1, most + 1)
            cost = 2 + np.maximum(np.log(windows) - 2, 0) / np.sqrt(len(windows))
            few_samples = windows / np.maximum(windows - inputs - channels - 1, 1)
            criterion = windows * log_errors[usable] + cost * channels * inputs * few_samples
            return 1 + int(criterion.sum(axis=0).argmin())
        most = 2 * most // 3
    return 1


def _sample(recordings: Recordings) -> Recordings:
    cases = np.linspace(0, len(recordings) - 1, min(len(recordings), _MOST_CASES)).astype(int)
    longest = max(BLOCK_VALUES // recordings.n_channels, 1)
    # The end of a recording is taken, since its start may be one long gap.
    return as_recordings([recordings[case][:, -longest:] for case in cases.tolist()])


def _log_errors(recordings: Recordings, most: int) -> tuple[Floats, Ints]:
    """log det of the prediction error at orders 1..most, up to a constant, and window counts."""
    channels = recordings.n_channels
    if channels == 1:
        reflections, _, windows = burg(recordings.block(), recordings.lengths, most)
        return np.log(np.maximum(1 - reflections**2, 1e-16)).cumsum(axis=1), windows
    moments = symmetric_moments(window_moments(recordings, most))
    windows = moments[:, 0, 0].astype(int)
    add_ridge(moments, channels)
    # With the latest lag first and the target last, one factorisation holds every order.
    lags = 1 + np.arange((most + 1) * channels).reshape(-1, channels)
    places = np.concatenate([[0], *lags[-2::-1], lags[-1]])
    targets = np.linalg.cholesky(moments[:, places][:, :, places])[:, -channels:, 1:]
    shares = targets.reshape(len(targets), channels, most + 1, channels).transpose(0, 2, 1, 3)
    unexplained = (shares @ shares.mT)[:, :0:-1].cumsum(axis=1)[:, ::-1]
    return np.linalg.slogdet(unexplained)[1], windows
