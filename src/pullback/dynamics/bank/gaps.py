"""Recordings with missing samples, made whole for the bank.

A linear model is fitted around the gaps, and the missing samples take their expected values under
it. The model knows little about the middle of a long gap. That is cut out if all channels share it,
and otherwise takes a mirror image of the channel's own samples, so the others lose nothing.
"""

import numpy as np
from scipy.linalg import solveh_banded
from scipy.ndimage import distance_transform_cdt, median_filter, minimum_filter1d

from pullback.core.arrays import Bools, Floats
from pullback.dynamics.fitting.ar import fit_ar

_MAX_LAGS = 8
_MAX_GAP = 8


def made_whole(samples: Floats) -> tuple[Floats, Floats]:
    """(channels, times) without NaN, and the share of each channel that is not mirrored."""
    missing = np.isnan(samples)
    deep = minimum_filter1d(missing, _MAX_GAP + 1, axis=1) | missing.all(axis=1, keepdims=True)
    kept = ~deep.all(axis=0) | deep.all()
    whole, deep = samples[:, kept], deep[:, kept]
    for channel in np.flatnonzero(missing.any(axis=1)):
        whole[channel] = _filled(whole[channel], deep[channel])
    return whole, 1 - deep.mean(axis=1)


def off_median(samples: Floats) -> Floats:
    """How far each sample lies from the median of the five around it; 0 where it is missing."""
    present = ~np.isnan(samples)
    distances = np.zeros(len(samples))
    distances[present] = abs(samples[present] - median_filter(samples[present], 5, mode="mirror"))
    return distances


def _filled(samples: Floats, deep: Bools) -> Floats:
    if deep.all():
        return np.zeros(len(samples))
    joined = _expected(samples[~deep], np.isnan(samples[~deep]))
    # Going back and then forth again leaves no jump at either end of the gap.
    places = np.cumsum(~deep) - 1 - distance_transform_cdt(deep)
    return np.pad(joined, (len(samples), 0), "reflect")[len(samples) + places]


def _expected(samples: Floats, missing: Bools) -> Floats:
    """The values of the missing samples that make the prediction errors least."""
    places = np.flatnonzero(missing)
    if len(places) == 0:
        return samples
    runs = np.diff(np.r_[-1, places, len(samples)]) - 1
    supported = (p for p in range(_MAX_LAGS, 0, -1) if np.maximum(runs - p, 0).sum() >= 4 * p)
    order = next(supported, 0)
    if order == 0:
        return np.interp(np.arange(len(samples)), np.flatnonzero(~missing), samples[~missing])
    whitening = np.r_[1, -fit_ar(samples[None], order).coefficients[0]]
    precision = np.correlate(whitening, whitening, "full")
    # The ridge keeps the expectation bounded under a model with poles on the unit circle.
    precision[order] *= 1 + 1e-8
    mean = samples[~missing].mean()
    centred = np.where(missing, 0, samples - mean)
    pull = np.convolve(np.pad(centred, order, "reflect"), precision, "valid")[places]
    by_distance = np.r_[precision[order:], 0]
    bands = np.zeros((min(order + 1, len(places)), len(places)))
    for band, entries in enumerate(bands):
        apart = places[band:] - places[: len(places) - band]
        entries[: len(apart)] = by_distance[np.minimum(apart, order + 1)]
    filled = samples.copy()
    filled[places] = mean - solveh_banded(bands, pull, lower=True)
    return filled
