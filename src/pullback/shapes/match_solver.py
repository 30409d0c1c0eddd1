"""Posed pairs of sampled shapes through the dynamic programme, many to a kernel call.

Lengths are in units of the source's size.
"""

from typing import NamedTuple

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.jit import fast_kernel, kernel
from pullback.shapes.match_blocks import FEATURES, LANES, ROW
from pullback.shapes.match_knots import ADVANCE, ARC, LANDING, LANDING_RING, RING
from pullback.shapes.match_programme import BLOCK, Programme, best_path
from pullback.shapes.match_samples import MAIN_X, MAIN_Y, REFINEMENT, SIZE, Samples, X, Y

#: Columns of a pose: the source is mirrored in y if MIRRORED, turned by ANGLE, then shifted.
ANGLE, MIRRORED, SHIFT_X, SHIFT_Y = range(4)

TUNING = np.array([0.4, 1.0, 0.3, 3.0, 0.7, 2.0, 0.1, 0.05])
_PROBES = 32
# A ring with landmarks breaks this much less readily, so that it follows them.
_PINNED_JUMP = 30.0


class Freedom(NamedTuple):
    """What is taken out before matching."""

    translation: bool
    scale: bool
    rotation: bool
    mirror: bool


class Solutions(NamedTuple):
    """One row for each pair, but for the knots, which lie pair after pair."""

    energies: Floats
    alignments: Floats  # (2, 3) affine maps from source to target, in the caller's coordinates
    poses: Floats  # refitted to the match
    knots: Floats
    knot_offsets: Ints


def solve(
    samples: Samples, pairs: Ints, poses: Floats, freedom: Freedom, stiffness: float, pins: Ints
) -> Solutions:
    """Match each of `pairs` (k, 2) in its pose. A stiffness of 0 is chosen for each pair.

    `pins` are rows of (source sample, target sample), counted from each shape's first.
    """
    count = len(pairs)
    solutions = Solutions(
        np.empty(count),
        np.empty((count, 2, 3)),
        poses.copy(),
        np.empty((count * samples.most // REFINEMENT, 5)),
        np.zeros(count + 1, np.int64),
    )
    _solve(*samples[:-1], pairs, *freedom[:3], stiffness, pins, TUNING, *solutions)
    return solutions


@kernel
def _new_programme(blocks: int, rows: int) -> Programme:
    return Programme(
        np.empty((blocks + 2) * BLOCK, np.float32),
        np.empty((blocks + LANES) * 2 * FEATURES, np.float32),
        np.empty(blocks, np.int64),
        np.empty(blocks, np.int64),
        np.empty(rows * ROW, np.float32),
        np.empty(rows, np.int64),
        np.empty(3, np.float32),
        np.empty(rows * (blocks + 2) * LANES, np.float32),
        np.empty(rows, np.float32),
        np.empty(rows, np.int64),
        np.empty((2, blocks + 2), np.int64),
        np.empty((2, blocks + 1), np.int64),
        np.empty((2, blocks + 1), np.float32),
    )


@kernel
def load_target(
    programme: Programme, features: Floats, rings: Ints, closed: bool, forward: int, scales: Floats
) -> None:
    """Lay out the rings that start at `rings`: `forward` blocks as they run, then all backwards."""
    target, boxes, before, after = programme[:4]
    blocks = len(before)
    for k in range(len(boxes)):
        boxes[k] = np.inf
    for k in range(blocks * BLOCK, len(target)):
        target[k] = 0
    for block in range(blocks):
        before[block], after[block] = block - 1, block + 1
        direction = 1 if block < forward else -1
        first = (
            rings[0] + block * LANES
            if block < forward
            else rings[-1] - 1 - (block - forward) * LANES
        )
        for feature in range(FEATURES):
            scale = np.float32(scales[feature] * (direction if feature > 1 else 1))
            low, high = np.float32(np.inf), np.float32(-np.inf)
            for lane in range(LANES):
                value = scale * features[feature, np.uintp(first + direction * lane)]
                target[np.uintp(block * BLOCK + feature * LANES + lane)] = value
                low, high = min(low, value), max(high, value)
            box = 2 * FEATURES * (block - block % LANES) + 2 * LANES * feature + block % LANES
            boxes[box], boxes[box + LANES] = low, high
    for ring in range(len(rings) - 1):
        head, tail = (rings[ring] - rings[0]) // LANES, (rings[ring + 1] - rings[0]) // LANES - 1
        if forward:
            before[head], after[tail] = (tail, head) if closed else (blocks + 1, tail)
        if forward < blocks:
            head, tail = blocks - 1 - tail, blocks - 1 - head
            before[head], after[tail] = (tail, head) if closed else (blocks + 1, tail)


@fast_kernel
def _gap(
    source: Floats, shift_x: float, shift_y: float, features: Floats, rings: Ints, ratio: float
) -> float:
    """The mean distance from a few of the posed source's samples to the target."""
    xs, ys = features[0, rings[0] : rings[-1]], features[1, rings[0] : rings[-1]]
    probes, total = min(_PROBES, len(source)), 0.0
    for probe in range(probes):
        i = probe * len(source) // probes
        x = np.float32((source[i, 0] + shift_x) / ratio)
        y = np.float32((source[i, 1] + shift_y) / ratio)
        # Floats of one sign sort as their bits do, and a minimum of integers vectorises.
        least = np.int32(0x7F000000)
        for j in range(len(xs)):
            squared = np.float32((xs[j] - x) * (xs[j] - x) + (ys[j] - y) * (ys[j] - y))
            least = min(least, squared.view(np.int32))
        total += np.sqrt(np.int32(least).view(np.float32))
    return ratio * total / probes


@kernel
def _solve(
    features: Floats,
    arcs: Floats,
    ring_offsets: Ints,
    shape_offsets: Ints,
    spacings: Floats,
    closed: Ints,
    frames: Floats,
    pairs: Ints,
    shifts: bool,
    scales: bool,
    turns: bool,
    stiffness: float,
    pins: Ints,
    tuning: Floats,
    energies: Floats,
    alignments: Floats,
    poses: Floats,
    all_knots: Floats,
    knot_offsets: Ints,
) -> None:
    for job in range(len(pairs)):
        a, b, pose = pairs[job, 0], pairs[job, 1], poses[job]
        own = ring_offsets[shape_offsets[a] : shape_offsets[a + 1] + 1]
        rings = ring_offsets[shape_offsets[b] : shape_offsets[b + 1] + 1]
        count, states = (own[-1] - own[0]) // REFINEMENT, rings[-1] - rings[0]
        knot_offsets[job + 1] = knot_offsets[job] + count
        knots = all_knots[knot_offsets[job] : knot_offsets[job + 1]]

        unit = frames[b if scales else a, SIZE]
        ratio = frames[b, SIZE] / unit
        cos, sin, flip = np.cos(pose[ANGLE]), np.sin(pose[ANGLE]), 1 - 2 * pose[MIRRORED]
        source = np.empty((count, FEATURES))
        for i in range(count):
            k = own[0] + REFINEMENT * i
            for axis in (0, 2):
                x, y = features[axis, k], flip * features[axis + 1, k]
                source[i, axis], source[i, axis + 1] = cos * x - sin * y, sin * x + cos * y
            source[i, 4] = flip * features[4, k]
        shift_x, shift_y = pose[SHIFT_X], pose[SHIFT_Y]
        if not shifts:
            shift_x = (frames[a, X] - frames[b, X]) / unit
            shift_y = (frames[a, Y] - frames[b, Y]) / unit
        gap = _gap(source, shift_x, shift_y, features, rings, ratio)
        # A part that only one shape has pulls its centroid away, so try the largest rings too.
        x, y = frames[a, MAIN_X], flip * frames[a, MAIN_Y]
        main_x = ratio * frames[b, MAIN_X] - cos * x + sin * y
        main_y = ratio * frames[b, MAIN_Y] - sin * x - cos * y
        if shifts and main_x * main_x + main_y * main_y > 1e-4:
            main_gap = _gap(source, main_x, main_y, features, rings, ratio)
            if main_gap < gap:
                gap, shift_x, shift_y = main_gap, main_x, main_y

        alpha = (stiffness if stiffness else tuning[0] + tuning[1] * gap) ** 2
        jump = alpha * (tuning[2] + tuning[3] * gap)
        vanish = alpha * (tuning[4] + tuning[5] * gap) + 9 * gap * gap
        weights = np.empty(FEATURES)
        weights[0] = weights[1] = ratio
        weights[2] = weights[3] = np.sqrt(tuning[6] * alpha)
        weights[4] = np.sqrt(tuning[7] * alpha)
        # A mirrored ring runs the other way round, and an open curve may run either way.
        both_ways = not (closed[a] and closed[b])
        forward = states if both_ways or flip > 0 else 0
        programme = _new_programme(states // LANES * (1 + both_ways), count + 1)
        load_target(programme, features, rings, closed[b], forward // LANES, weights)
        rows, gone = programme.rows, LANES * len(programme.before)
        path, steps = np.empty(count + 1, np.int64), np.empty(count + 1, np.int64)

        energy = length = matched = 0.0
        sum_a = sum_b = sum_product = 0j
        for ring in range(len(own) - 1):
            first = (own[ring] - own[0]) // REFINEMENT
            last = (own[ring + 1] - own[ring]) // REFINEMENT
            spacing = REFINEMENT * spacings[shape_offsets[a] + ring] / frames[a, SIZE] + 1e-9
            for i in range(last):
                row, behind = (i + 1) * ROW, i - 1 if i else last - 1 if closed[a] else 0
                rows[row], rows[row + 1] = (
                    source[first + i, 0] + shift_x,
                    source[first + i, 1] + shift_y,
                )
                for feature in range(2, FEATURES):
                    rows[row + feature] = weights[feature] * source[first + i, feature]
                for axis in range(2):
                    rows[row + FEATURES + axis] = (
                        source[first + i, axis] - source[first + behind, axis]
                    )
                programme.pins[i + 1] = -1
            # Costs are divided by α / spacing, the weight of a step.
            programme.costs[0] = spacing * spacing / alpha
            programme.costs[1] = jump * spacing / alpha
            programme.costs[2] = vanish * spacing * spacing / alpha
            for pin in range(len(pins)):
                if first <= pins[pin, 0] < first + last:
                    state = pins[pin, 1] if forward else states - 1 - pins[pin, 1]
                    programme.pins[pins[pin, 0] - first + 1] = state
                    programme.costs[1] = _PINNED_JUMP * jump * spacing / alpha
            energy += best_path(programme, last, closed[a], path, steps) * alpha / spacing
            length += last * spacing

            landing_ring = 0
            for i in range(last):
                knot, state = knots[first + i], path[i + 1]
                knot[RING] = ring
                knot[ARC] = arcs[own[ring]] + REFINEMENT * i * spacings[shape_offsets[a] + ring]
                knot[LANDING_RING], knot[LANDING], knot[ADVANCE] = -1, 0, np.nan
                if state == gone:
                    continue
                k = rings[0] + state if state < forward else rings[-1] - 1 - (state - forward)
                while not rings[landing_ring] <= k < rings[landing_ring + 1]:
                    landing_ring += 1 if k >= rings[landing_ring] else -1
                knot[LANDING_RING], knot[LANDING] = landing_ring, arcs[k]
                step = steps[i + 2] if i + 1 < last else steps[1] if closed[a] else -1
                if step >= 0:
                    step = step if state < forward else -step
                    knot[ADVANCE] = step * spacings[shape_offsets[b] + landing_ring]
                    if not closed[b]:
                        knot[ADVANCE] = arcs[k + step] - arcs[k]
                here = complex(source[first + i, 0], source[first + i, 1])
                there = complex(ratio * features[0, k], ratio * features[1, k])
                matched, sum_a, sum_b = matched + 1, sum_a + here, sum_b + there
                sum_product += there * here.conjugate()
        energies[job] = energy / length

        scale, alignment = unit / frames[a, SIZE], alignments[job]
        alignment[0, 0], alignment[0, 1] = scale * cos, -scale * sin * flip
        alignment[1, 0], alignment[1, 1] = scale * sin, scale * cos * flip
        alignment[0, 2], alignment[1, 2] = unit * shift_x, unit * shift_y
        for axis in range(2):
            moved = alignment[axis, 0] * frames[a, X] + alignment[axis, 1] * frames[a, Y]
            alignment[axis, 2] += frames[b, axis] - moved
        if matched:
            mean_a = sum_a * (1 / matched)
            turn = sum_product - sum_b * mean_a.conjugate()
            angle = np.arctan2(turn.imag, turn.real) if turns else 0.0
            shift = sum_b * (1 / matched) - complex(np.cos(angle), np.sin(angle)) * mean_a
            pose[ANGLE], pose[SHIFT_X], pose[SHIFT_Y] = pose[ANGLE] + angle, shift.real, shift.imag
