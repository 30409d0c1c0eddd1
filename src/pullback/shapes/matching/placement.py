"""Laying a source over its target, and measuring the gap that is left.

A source is (n, FEATURES) samples, a pose is a row of four numbers, and a shift is x + iy.
"""

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import fast_kernel, kernel
from pullback.shapes.matching.blocks import FEATURES
from pullback.shapes.matching.samples import REFINEMENT, SIZE, X, Y

#: Columns of a pose: the source is mirrored in y if MIRRORED, turned by ANGLE, then shifted.
ANGLE, MIRRORED, SHIFT_X, SHIFT_Y = range(4)

_PROBES = 32
# The gap is the distance within which this share of a ring lies; the rest may be a moving limb.
_GAP_QUANTILE = 0.6
_SETTLING_ROUNDS = 3
_INDEX_BITS = (1 << 16) - 1


@kernel
def turned_source(features: Floats, first: int, end: int, turn: complex, flip: float) -> Floats:
    """The source samples among `features[:, first:end]`, mirrored if `flip` is -1, then turned."""
    source = np.empty(((end - first) // REFINEMENT, FEATURES))
    for i in range(len(source)):
        k = first + REFINEMENT * i
        for axis in (0, 2):
            turned = turn * complex(features[axis, k], flip * features[axis + 1, k])
            source[i, axis], source[i, axis + 1] = turned.real, turned.imag
        source[i, 4] = flip * features[4, k]
    return source


@fast_kernel
def gap_between(
    ring: Floats, shift: complex, xs: Floats, ys: Floats, ratio: float
) -> tuple[float, complex]:
    """How far a shifted source ring is from the target's samples, which are scaled by `ratio`.

    Returns the distance within which most of the ring lies, and that part's mean way to the target.
    """
    probes = min(_PROBES, len(ring))
    sq_distances, ways = np.empty(probes), np.empty(probes, np.complex128)
    for probe in range(probes):
        i = probe * len(ring) // probes
        x = np.float32((ring[i, 0] + shift.real) / ratio)
        y = np.float32((ring[i, 1] + shift.imag) / ratio)
        # Floats of one sign sort as their bits do, and a minimum of integers vectorises.
        # The last bits give way to the sample's number, which the limits on a match keep in range.
        key = np.int32(0x7F000000)
        for j in range(len(xs)):
            square = np.float32((xs[j] - x) * (xs[j] - x) + (ys[j] - y) * (ys[j] - y))
            key = min(key, np.int32(square.view(np.int32) & ~_INDEX_BITS | j & _INDEX_BITS))
        dx, dy = xs[key & _INDEX_BITS] - x, ys[key & _INDEX_BITS] - y
        sq_distances[probe], ways[probe] = dx * dx + dy * dy, complex(dx, dy)
    widest, way, near = 0.0, 0j, 0
    for probe in range(probes):
        nearer = 0
        for other in range(probes):
            nearer += sq_distances[other] < sq_distances[probe]
        if nearer <= _GAP_QUANTILE * probes:
            widest, way, near = max(widest, sq_distances[probe]), way + ways[probe], near + 1
    return ratio * np.sqrt(widest), way * (ratio / near)


@kernel
def settle(
    ring: Floats, shift: complex, xs: Floats, ys: Floats, ratio: float
) -> tuple[float, complex]:
    """The gap and shift once most of the ring has slid onto the target, if that halves the gap.

    This undoes the pull on the centroid of a limb that only one of the shapes has.
    """
    gap, way = gap_between(ring, shift, xs, ys, ratio)
    settled_gap, settled = gap, shift
    for _ in range(_SETTLING_ROUNDS):
        # Nearest points show only the normal part of a shift, which is half of it on average.
        settled += 2 * way
        settled_gap, way = gap_between(ring, settled, xs, ys, ratio)
    return (settled_gap, settled) if settled_gap < 0.5 * gap else (gap, shift)


@kernel
def write_alignment(pose: Floats, source: Floats, target: Floats, unit: float, out: Floats) -> None:
    """The pose as a (2, 3) affine map in the caller's coordinates, given the shapes' frames."""
    scale, flip = unit / source[SIZE], 1 - 2 * pose[MIRRORED]
    cos, sin = scale * np.cos(pose[ANGLE]), scale * np.sin(pose[ANGLE])
    out[0, 0], out[0, 1], out[1, 0], out[1, 1] = cos, -flip * sin, sin, flip * cos
    for axis in range(2):
        centre = out[axis, 0] * source[X] + out[axis, 1] * source[Y]
        out[axis, 2] = target[X + axis] + unit * pose[SHIFT_X + axis] - centre


@kernel
def refit(
    pose: Floats, source: Floats, landed: Ints, features: Floats, ratio: float, turns: bool
) -> None:
    """Move `pose` by the least-squares rigid motion from `source` to the samples it `landed` on."""
    count, sum_here, sum_there, products = 0, 0j, 0j, 0j
    for i in range(len(source)):
        if landed[i] >= 0:
            here = complex(source[i, 0], source[i, 1])
            there = complex(ratio * features[0, landed[i]], ratio * features[1, landed[i]])
            count, sum_here, sum_there = count + 1, sum_here + here, sum_there + there
            products += there * here.conjugate()
    if count:
        mean_here, mean_there = sum_here * (1 / count), sum_there * (1 / count)
        products -= sum_there * mean_here.conjugate()
        angle = np.arctan2(products.imag, products.real) if turns else 0.0
        arm = complex(pose[SHIFT_X], pose[SHIFT_Y]) - mean_here
        shift = mean_there + complex(np.cos(angle), np.sin(angle)) * arm
        pose[ANGLE], pose[SHIFT_X], pose[SHIFT_Y] = pose[ANGLE] + angle, shift.real, shift.imag
