"""The sample at which one stretch of a recording gives way to the next."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pullback.core.arrays import Floats, Ints

_ORDER = 4
_FITTED = 2048
# One wild sample may count for no more than this, in nats.
_MAX_EVIDENCE = 8.0


def sharpened(samples: NDArray[Any], start: int, cut: int, stop: int, reach: int) -> int:
    """The likeliest place within `reach` of `cut`, between AR models of the two sides.

    `samples` is (channels, times), and the sides run from `start` and up to `stop`.
    """
    before, after = min(reach, (cut - start) // 3), min(reach, (stop - cut) // 3)
    far = max(_FITTED, 5 * reach)
    first, end = max(start, cut - far), min(stop, cut + far)
    low, high = cut - before - first, cut + after - first
    if min(low, end - first - high) < 4 * _ORDER:
        return cut
    near = samples[:, first:end].astype(float)
    near = near[np.isfinite(near).all(axis=1)]
    near = (near - near.mean(axis=1, keepdims=True)) / (near.std(axis=1, keepdims=True) + 1e-300)
    # Row t is sample t + _ORDER after its past.
    rows = sliding_window_view(near, _ORDER + 1, axis=1)
    doubtful = rows[:, low - _ORDER : high - _ORDER]
    odds = _log_density(rows[:, : low - _ORDER], doubtful) - _log_density(rows[:, high:], doubtful)
    scores = np.append(0, odds.clip(-_MAX_EVIDENCE, _MAX_EVIDENCE).sum(axis=0).cumsum())
    moves: Ints = np.arange(-before, after + 1)
    # Where the models cannot tell the sides apart, the cut stays.
    return cut + int(moves[np.argmax(scores - 4 * (moves / max(reach, 1)) ** 2)])


def _log_density(fitted: Floats, tested: Floats) -> Floats:
    """(channels, rows): of each `tested` row's last sample, under a model of the `fitted` rows."""
    mean = fitted.mean(axis=1, keepdims=True)
    covariance = (fitted - mean).mT @ (fitted - mean) / fitted.shape[1]
    # The last column of a precision matrix is the prediction-error filter, over its variance.
    weights = np.linalg.inv(covariance + 1e-6 * np.eye(_ORDER + 1))[:, :, -1:]
    precision = weights[:, -1]
    return (np.log(precision) - ((tested - mean) @ weights)[:, :, 0] ** 2 / precision) / 2
