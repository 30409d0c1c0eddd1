"""Cyclic dynamic time warping of two loops' channels, from 16 starts at once."""

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import fast_kernel
from pullback.core.compiled.simd import WIDTH, broadcast, lane_min, load, minimum, store
from pullback.shapes.distances.profiles import MIRROR_SIGNS, MIRROR_SOURCES, PLACES, STRIDE

# A path strays at most this many places from the diagonal through its start.
_BAND = PLACES // 8
# A step along one loop alone costs this share of the places' difference, plus a fixed amount.
_STRETCH_SHARE, _STRETCH_COST = 0.7, 0.08
# A lane's path begins and ends this near to its own start, so that the lanes cover all starts.
_PLAY = STRIDE // 2
_FAR = 1e9


@fast_kernel
def warp_costs(
    a: Floats, b: Floats, rows: Ints, columns: Ints, weights: Floats, mirrors: int, out: Floats
) -> None:
    """`out[pair, view]`: the least mean cost from `a[rows[pair]]` to `b[columns[pair]]`.

    Channels past the last of `weights` do not count. With 2 `mirrors`, `a` is tried mirrored too.
    """
    source = np.empty((PLACES, len(weights)), np.float32)
    costs = np.empty((PLACES, STRIDE, 2 * WIDTH), np.float32)
    totals = np.empty((2 * _BAND + 2, WIDTH), np.float32)
    for pair in range(len(rows)):
        for view in range(a.shape[1]):
            best = np.float32(_FAR)
            for mirrored in range(mirrors):
                _unpack(a[rows[pair], view], mirrored, source)
                _differences(source, b[columns[pair], view], weights, costs)
                best = min(best, _cheapest_path(costs, totals))
            out[pair, view] = best / PLACES


@fast_kernel
def _unpack(channels: Floats, mirrored: int, source: Floats) -> None:
    for channel in range(source.shape[1]):
        taken = MIRROR_SOURCES[channel] if mirrored else channel
        sign = MIRROR_SIGNS[channel] if mirrored else np.float32(1)
        for place in range(PLACES):
            at = (PLACES - place) % PLACES if mirrored else place
            source[place, channel] = sign * channels[at % STRIDE, taken, at // STRIDE]


@fast_kernel
def _differences(source: Floats, target: Floats, weights: Floats, costs: Floats) -> None:
    """L¹ distances between all places. Each vector is stored twice, so that a load can turn it."""
    for place in range(0, PLACES, 4):
        for run in range(STRIDE):
            first = second = third = fourth = broadcast(np.float32(0))
            for channel in range(source.shape[1]):
                theirs = load(target, (run * target.shape[1] + channel) * WIDTH)
                weight = broadcast(weights[channel])
                first += weight * abs(theirs - broadcast(source[place, channel]))
                second += weight * abs(theirs - broadcast(source[place + 1, channel]))
                third += weight * abs(theirs - broadcast(source[place + 2, channel]))
                fourth += weight * abs(theirs - broadcast(source[place + 3, channel]))
            at = (place * STRIDE + run) * 2 * WIDTH
            for difference in (first, second, third, fourth):
                store(costs, at, difference)
                store(costs, at + WIDTH, difference)
                at += STRIDE * 2 * WIDTH


@fast_kernel
def _cheapest_path(costs: Floats, totals: Floats) -> np.float32:
    far = broadcast(np.float32(_FAR))
    share, fixed = broadcast(np.float32(_STRETCH_SHARE)), broadcast(np.float32(_STRETCH_COST))
    for offset in range(len(totals)):
        store(totals, offset * WIDTH, broadcast(np.float32(_FAR * (abs(offset - _BAND) > _PLAY))))
    for place in range(PLACES):
        left, diagonal = far, load(totals, 0)
        for offset in range(2 * _BAND + 1):
            theirs = (place + offset - _BAND) % PLACES
            cost = load(costs, (place * STRIDE + theirs % STRIDE) * 2 * WIDTH + theirs // STRIDE)
            above, stretch = load(totals, (offset + 1) * WIDTH), share * cost + fixed
            left = minimum((diagonal + cost, above + stretch, left + stretch))
            store(totals, offset * WIDTH, left)
            diagonal = above
    ends = far
    for offset in range(_BAND - _PLAY, _BAND + _PLAY + 1):
        ends = minimum((ends, load(totals, offset * WIDTH)))
    return lane_min(ends)
