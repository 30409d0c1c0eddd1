"""Recordings with missing samples, made whole for the bank.

A linear model is fitted around the gaps, and the missing samples take their expected values under
it. The model knows little about the middle of a long gap, so that is cut out instead.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import solveh_banded
from scipy.ndimage import minimum_filter1d

from pullback.core.arrays import Bools, Floats
from pullback.core.errors import InputError
from pullback.data.recordings import Recordings
from pullback.dynamics.fitting.ar import fit_ar

_MOST_LAGS = 8
_LONGEST_GAP = 8


def without_gaps(recordings: Recordings) -> Recordings:
    """`recordings` with every missing sample either estimated or cut out."""
    cases = [
        _made_whole(np.asarray(samples, dtype=np.float64), recordings.describe(case))
        for case, samples in enumerate(recordings)
    ]
    return replace(recordings, cases=cases, lengths=np.array([len(each[0]) for each in cases]))


def _made_whole(samples: Floats, name: str) -> Floats:
    missing = np.isnan(samples)
    if not missing.any():
        return samples
    if missing.all(axis=1).any():
        raise InputError(
            f"{name} has no samples in channel {missing.all(axis=1).argmax()}; "
            "remove the case or the channel"
        )
    whole = np.stack([_expected(*each) for each in zip(samples, missing, strict=True)])
    deep = minimum_filter1d(missing, _LONGEST_GAP + 1, axis=1).any(axis=0)
    if deep.all():
        raise InputError(f"{name} has no stretch in which all of its channels were recorded")
    kept = np.where(missing, np.nan, whole)[:, ~deep]
    if not deep.any() or np.isnan(kept).all(axis=1).any():
        return whole[:, ~deep]
    return np.stack([_expected(channel, np.isnan(channel)) for channel in kept])


def _expected(samples: Floats, missing: Bools) -> Floats:
    """The values of the missing samples that make the prediction errors least."""
    places = np.flatnonzero(missing)
    if len(places) == 0:
        return samples
    runs = np.diff(np.r_[-1, places, len(samples)]) - 1
    supported = (p for p in range(_MOST_LAGS, 0, -1) if np.maximum(runs - p, 0).sum() >= 4 * p)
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
