"""Choosing an AR order, for a batch of recordings or for each."""

import numpy as np

from pullback.core import limits
from pullback.core.arrays import Bools, Floats, Ints
from pullback.data.recordings import Recordings
from pullback.dynamics.fitting.burg import burg
from pullback.dynamics.fitting.least_squares import (
    BLOCK_VALUES,
    add_ridge,
    symmetric_moments,
    window_moments,
)
from pullback.io.inputs import as_recordings

_MAX_CASES = 256


def choose_order(recordings: Recordings) -> int:
    """The order, at least 1, that minimises an information criterion summed over the cases.

    A coefficient costs log T for one recording (BIC), which rarely overfits. As recordings are
    added their chance gains average out, and the cost falls to 2 (AIC), which predicts best.
    """
    cases = np.linspace(0, len(recordings) - 1, min(len(recordings), _MAX_CASES)).astype(int)
    sample = _ends(recordings, cases)
    max_order = int(_highest_orders(np.median(sample.lengths), sample.n_channels))
    while max_order > 1:
        usable, criteria = _criteria(sample, max_order, is_summed=True)
        if usable.mean() >= 0.5:
            return 1 + int(criteria.sum(axis=0).argmin())
        max_order = 2 * max_order // 3
    return 1


def own_orders(recordings: Recordings) -> Ints:
    """For each case, what `choose_order` gives it alone."""
    ends, orders = _ends(recordings, np.arange(len(recordings))), np.ones(len(recordings), int)
    highest = _highest_orders(ends.lengths, ends.n_channels)
    while (max_order := int(highest.max())) > 1:
        cases = np.flatnonzero(highest == max_order)
        usable, criteria = _criteria(ends[cases], max_order, is_summed=False)
        orders[cases[usable]] = 1 + criteria.argmin(axis=1)
        highest[cases] = np.where(usable, 0, 2 * max_order // 3)
    return orders


def _ends(recordings: Recordings, cases: Ints) -> Recordings:
    """The cases, with a long one cut to its end, since its start may be one long gap."""
    longest = max(BLOCK_VALUES // recordings.n_channels, 1)
    if recordings.lengths.max() <= longest:
        return recordings[cases]
    return as_recordings([recordings[case][:, -longest:] for case in cases.tolist()])


def _highest_orders(lengths: Ints | np.floating, channels: int) -> Ints:
    max_order = np.minimum(10 * np.log10(lengths) / np.sqrt(channels), lengths / (2 * channels + 1))
    return np.minimum(max_order.astype(int), limits.STATE_SIZE.most // channels)


def _criteria(recordings: Recordings, max_order: int, is_summed: bool) -> tuple[Bools, Floats]:
    """Which cases have windows enough, and for those the criterion at orders 1..max_order."""
    channels, batches = recordings.n_channels, recordings.batches(BLOCK_VALUES // max_order)
    parts = [_log_errors(recordings[span], max_order) for span in batches]
    log_errors, windows = (np.concatenate(each) for each in zip(*parts, strict=True))
    usable = (windows >= 2 * max_order * channels) & np.isfinite(log_errors).all(axis=1)
    windows, inputs = windows[usable, None], channels * np.arange(1, max_order + 1)
    cost = 2 + np.maximum(np.log(windows) - 2, 0) / np.sqrt(len(windows) if is_summed else 1)
    few_samples = windows / np.maximum(windows - inputs - channels - 1, 1)
    return usable, windows * log_errors[usable] + cost * channels * inputs * few_samples


def _log_errors(recordings: Recordings, max_order: int) -> tuple[Floats, Ints]:
    """log det of the prediction error at each order, up to a constant, and window counts."""
    channels = recordings.n_channels
    if channels == 1:
        reflections, _, windows = burg(recordings.block(), recordings.lengths, max_order)
        return np.log(np.maximum(1 - reflections**2, 1e-16)).cumsum(axis=1), windows
    moments = window_moments(recordings, max_order)
    windows = moments[:, 0, 0].astype(int)
    add_ridge(moments, channels)
    # With the latest lag first and the target last, one factorisation holds every order.
    lags = 1 + np.arange((max_order + 1) * channels).reshape(-1, channels)
    places = np.concatenate([[0], *lags[-2::-1], lags[-1]])
    targets = np.linalg.cholesky(symmetric_moments(moments, places))[:, -channels:, 1:]
    shares = targets.reshape(len(targets), channels, max_order + 1, channels).transpose(0, 2, 1, 3)
    unexplained = (shares @ shares.mT)[:, :0:-1].cumsum(axis=1)[:, ::-1]
    return np.linalg.slogdet(unexplained)[1], windows
