"""Change points in recordings and sequences of any length."""

from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Ints
from pullback.core.blas import one_blas_thread
from pullback.core.counts import check_count
from pullback.core.errors import InputError
from pullback.core.parallel import run_tasks
from pullback.data.cases import Cases
from pullback.data.recordings import Recordings, is_data_frame, refuse_transposed
from pullback.estimators.changes.links import CELLS
from pullback.estimators.changes.partition import MIN_CELLS, find_cuts
from pullback.io.cutting import Signals, as_timed

_MIN_SAMPLES = 40
#: A long recording is searched in tiles of these sizes in turn, the larger for fainter changes.
_TILES = (1 << 15, 1 << 18, 1 << 21)
_MAX_TILE_VALUES = 1 << 25
#: One tile places no more changes than this.
_MAX_AT_ONCE = 30


@one_blas_thread
def change_points(
    recording: Signals, count: int | None = None, *, n_jobs: int | None = None
) -> Ints:
    """Find where the dynamics change, with no labels and no window to choose.

    Windows of many widths are linked to the others that they most resemble, and the recording is
    cut so that the links stay inside the segments. Time grows in proportion to the length.

    Args:
        recording: (times,), (channels, times), or one sequence of masks. NaN is a missing sample.
        count: How many changes to find. By default as many as stand out, which may be none.
        n_jobs: Workers, as in joblib, for recordings of over 32,768 samples.

    Returns:
        The first sample or frame of each segment but the first, in order.

    Examples:
        >>> x = np.random.default_rng(0).normal(size=3000)
        >>> x[1000:2200] += np.sin(np.arange(1200)) * 2
        >>> pb.change_points(x).round(-2).tolist()
        [1000, 2200]
    """
    if count is not None:
        check_count(count, "count", 0)
    samples = _samples(recording)
    present = ~np.isnan(samples).all(axis=0)
    samples = samples if present.all() else samples[:, present]
    total = samples.shape[1]
    if total < _MIN_SAMPLES * (count != 0) or total < 8 * (count or 0):
        raise InputError(
            f"there are only {total} samples or frames, and {max(_MIN_SAMPLES, 8 * (count or 0))} "
            "are needed; give a longer recording, as (times,) or (channels, times)"
        )
    if count == 0:
        return np.empty(0, np.int64)
    is_at_once = count is not None and total <= _TILES[0] and count <= _MAX_AT_ONCE
    worth = find_cuts(samples, count).worth if is_at_once else _search(samples, 1.0, n_jobs)
    cuts = np.array(sorted(worth if count is None else _exactly(count, worth, samples)), np.int64)
    return cuts if total == len(present) else np.flatnonzero(present)[cuts]


def _samples(recording: Any) -> NDArray[Any]:
    is_whole = isinstance(recording, Cases) or is_data_frame(recording)
    cases = as_timed(recording if is_whole else [recording])
    if len(cases) > 1:
        raise InputError(f"there are {len(cases)} cases; give one at a time, as in cases[:1]")
    if isinstance(cases, Recordings):
        refuse_transposed(cases)
        return cases[0]
    from pullback.motion.signals import BandProfiles

    return BandProfiles().transform(cases)[0]


def _search(samples: NDArray[Any], strictness: float, n_jobs: int | None = 1) -> dict[int, float]:
    """Each change, and what it gains."""
    channels, total = samples.shape
    if total > _TILES[0]:
        worth: dict[int, float] = {}
        # Every tile is one more chance of a false alarm.
        strictness *= 1 + 0.1 * np.log(total / _TILES[0])
        for smaller, size in pairwise((0, *_TILES)):
            if not smaller or channels * min(size, total) <= _MAX_TILE_VALUES:
                worth |= _in_tiles(samples, worth, smaller, size, strictness, n_jobs)
        return worth
    worth, is_crowded = find_cuts(samples, None, strictness)
    if is_crowded:
        worth |= _in_tiles(samples, worth, total // 5, total // 4, 2.0, 1)
    return worth


def _in_tiles(
    samples: NDArray[Any],
    cuts: Iterable[int],
    shortest: int,
    size: int,
    strictness: float,
    n_jobs: int | None,
) -> dict[int, float]:
    """The changes in tiles of about `size`, between those `cuts` that are over `shortest` apart."""
    tiles, margin = [], size // 16
    for start, stop in pairwise([0, *sorted(cuts), samples.shape[1]]):
        parts = -(-(stop - start) // (size - 2 * margin)) * (stop - start > shortest)
        for low, high in pairwise(np.linspace(start, stop, parts + 1).astype(int).tolist()):
            tiles.append((max(low - margin, start), low, high, min(high + margin, stop)))
    tasks = [(samples[:, first:end], strictness) for first, _, _, end in tiles]
    found = run_tasks(_search if size <= _TILES[0] else _in_one, tasks, n_jobs, "Finding changes")
    worth, last = {}, -size
    for each, (first, low, high, end) in zip(found, tiles, strict=True):
        # A change on the border of two tiles is found by both.
        near = MIN_CELLS * (end - first) // CELLS // 2
        border = last + 2 * near
        for cut in sorted(each):
            if max(low - near, border) <= first + cut < high + near:
                worth[last := first + cut] = each[cut]
    return worth


def _in_one(samples: NDArray[Any], strictness: float) -> dict[int, float]:
    return find_cuts(samples, None, strictness).worth


def _exactly(count: int, worth: dict[int, float], samples: NDArray[Any]) -> list[int]:
    """The `count` changes that gain most, splitting segments further if there are too few."""

    @cache
    def best_cut(start: int, stop: int) -> tuple[float, int]:
        if stop - start < _MIN_SAMPLES:
            return stop - start - 1e9, (start + stop) // 2
        ((cut, gain),) = find_cuts(samples[:, start:stop], 1).worth.items()
        return gain, start + cut

    cuts = sorted(worth, key=worth.__getitem__)[-count:]
    while len(cuts) < count:
        edges = [0, *sorted(cuts), samples.shape[1]]
        cuts.append(max(best_cut(*span) for span in pairwise(edges))[1])
    return cuts
