"""Kernels for the relaxed cut and for outlines that cross themselves."""

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.jit import fast_kernel, kernel


@fast_kernel
def _level(
    here: Floats, there: Floats, flows: Floats, capacities: Floats, gain: float, step: int
) -> None:
    for pair in range((len(flows) + step - 1) // step):
        # Unsigned, so that there is no test for an index from the end.
        i = np.uint64(pair * step)
        before = flows[i]
        flow = min(max(before + gain * (here[i] - there[i]), -capacities[i]), capacities[i])
        here[i] -= flow - before
        there[i] += flow - before
        flows[i] = flow


@fast_kernel
def level_pairs(
    levels: Floats, flows: Floats, capacities: Floats, strides: Ints, gain: float, sweeps: int
) -> None:
    """Let `levels` flow between each entry and the one `strides[k]` on, within `capacities[k]`.

    This is over-relaxed coordinate ascent on the dual of total variation. Pairs are taken in sets
    that share no entry, and so do not wait for each other: every second pair for the first stride,
    which is 1, and runs no longer than the stride for the others.
    """
    for _ in range(sweeps):
        for first in range(2):
            here, there = levels[first:], levels[first + 1 :]
            _level(here, there, flows[0, first:-1], capacities[0, first:-1], gain, 2)
        for k in range(1, len(strides)):
            stride = strides[k]
            for first in range(0, len(levels) - stride, stride):
                end = min(first + stride, len(levels) - stride)
                here, there = levels[first:end], levels[first + stride : end + stride]
                _level(here, there, flows[k, first:end], capacities[k, first:end], gain, 1)


@kernel
def crosses(points: Floats, successors: Ints, order: Ints) -> bool:
    """Whether two edges cross. `order` sorts the edges by their least x."""
    for rank in range(len(order)):
        a, b = order[rank], successors[order[rank]]
        for later in range(rank + 1, len(order)):
            c, d = order[later], successors[order[later]]
            if min(points[c, 0], points[d, 0]) > max(points[a, 0], points[b, 0]):
                break
            if _parts(points, a, b, c, d) and _parts(points, c, d, a, b):
                return True
    return False


@kernel
def _parts(points: Floats, a: int, b: int, c: int, d: int) -> bool:
    """Whether c and d lie strictly on opposite sides of the line through a and b."""
    x, y = points[a, 0], points[a, 1]
    dx, dy = points[b, 0] - x, points[b, 1] - y
    first = dx * (points[c, 1] - y) - dy * (points[c, 0] - x)
    return first * (dx * (points[d, 1] - y) - dy * (points[d, 0] - x)) < 0
