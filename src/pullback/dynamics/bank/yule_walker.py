"""A view's Yule-Walker models, as features.

Take the k observables at lags 1, ..., p and then at lag 0, and the Cholesky factor of their
correlation matrix. Its last k rows hold the regression on the past and the innovation's own factor.
The features are the means, log standard deviations, log of those rows' diagonal, and their rest.
It determines the model, and every point of it that the data can give is a stable one.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.simd import WIDTH, aligned_zeros
from pullback.dynamics.bank.signals import Signals
from pullback.dynamics.bank.views import View
from pullback.dynamics.bank.yule_walker_kernels import model_features

# Added to an observable's variance, by its curve, so that a flat stretch has a finite log.
_VARIANCE_FLOORS = np.array([1e-7, 1e-4, 1e-3], dtype=np.float32)


def feature_count(view: View, channels: int) -> int:
    """Coordinates of the models of all parts of one group of `channels`."""
    k = channels * len(view.observables)
    return view.parts * (3 * k + view.order * k * k + k * (k - 1) // 2)


def write_features(
    view: View, signals: Signals, groups: Ints, channels: int, out: Floats, column: int
) -> None:
    """Write from `column` on each group's features: `channels` channels from each of `groups`."""
    arguments, stride, sizes = _arguments(view, channels, signals.spacing, signals.values.shape[2])
    work = aligned_zeros(sizes[-1])
    model_features(
        signals.values,
        signals.offsets,
        signals.lengths,
        signals.spacing,
        groups,
        *arguments,
        work[: sizes[0]].reshape(-1, stride),
        work[sizes[0] : sizes[1]].reshape(WIDTH, -1),
        work[sizes[1] : sizes[2]],
        work[sizes[2] :].reshape(-1, WIDTH),
        out,
        column,
    )


@lru_cache(maxsize=256)
def _arguments(
    view: View, channels: int, spacing: int, longest: int
) -> tuple[tuple[Any, ...], int, list[int]]:
    """What tells the kernel the view; the stride of its rows; and where its work spaces end."""
    observables = np.array(view.observables)
    k = channels * len(observables)
    rows, shifts, entries = _products(k, view.order)
    margin = -(-(view.order + 4) * spacing // WIDTH) * WIDTH
    stride = 2 * margin + (longest // view.parts // WIDTH + 3) * WIDTH
    floors = np.tile(_VARIANCE_FLOORS[observables[:, 1]], channels)
    tiles, lead = rows * stride + margin + shifts * spacing, int(shifts.max()) * spacing
    per_lane = WIDTH * len(rows) + k, entries.size, feature_count(view, channels) // view.parts
    ends = np.cumsum([k * stride, *(WIDTH * size for size in per_lane)]).tolist()
    return (view.parts, observables, floors, view.ridge, tiles, lead, entries, margin), stride, ends


@lru_cache(maxsize=256)
def _products(k: int, order: int) -> tuple[Ints, Ints, Ints]:
    """Cover the lagged products Σ z_a[t] z_b[t - l] with tiles of four sequences by four.

    Returns each tile's eight (observable, shift) pairs as two arrays, and for each entry of the
    stacked covariance matrix, which of the tiles' sums it is.
    """
    # With under four observables, shifted copies fill the tile, and one tile gives several lags.
    copies = max(4 // k, 1)
    left = [(a, shift) for shift in range(copies) for a in range(k)]
    right = [(b, -lag) for lag in range(0, order + 1, copies) for b in range(k)]
    fours = [np.resize(np.array(side), (-(-len(side) // 4), 4, 2)) for side in (left, right)]
    tiles = np.concatenate(np.broadcast_arrays(fours[0][:, None], fours[1][None]), axis=2)
    rows, shifts = tiles.reshape(-1, 8, 2).transpose(2, 0, 1)
    lags = shifts[:, :4, None] - shifts[:, None, 4:]
    place = np.zeros((lags.max() + 1, k, k), dtype=np.int64)
    place[lags, rows[:, :4, None], rows[:, None, 4:]] = np.arange(lags.size).reshape(lags.shape)
    lag = np.repeat(np.r_[1 : order + 1, 0], k)
    a = np.tile(np.arange(k), order + 1)
    apart = lag - lag[:, None]
    entries = np.where(
        apart >= 0, place[abs(apart), a[:, None], a], place[abs(apart), a, a[:, None]]
    )
    return np.ascontiguousarray(rows), np.ascontiguousarray(shifts), entries
