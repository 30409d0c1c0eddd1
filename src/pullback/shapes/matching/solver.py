"""Posed pairs of sampled shapes through the dynamic programme, many to a kernel call.

Lengths are in units of the source's size. `a` and `b` number the source and the target among the
samples, and `ratio` is the target's size in those units.
"""

from operator import sub
from typing import NamedTuple

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import kernel
from pullback.core.compiled.simd import WIDTH
from pullback.core.errors import InputError
from pullback.shapes.matching import costs, placement
from pullback.shapes.matching.blocks import FEATURES
from pullback.shapes.matching.knots import ADVANCE, ARC, LANDING, LANDING_RING, RING
from pullback.shapes.matching.layout import load_ring, load_target, new_programme
from pullback.shapes.matching.placement import ANGLE, MIRRORED, SHIFT_X, SHIFT_Y, gap_between
from pullback.shapes.matching.polish import find_slides
from pullback.shapes.matching.programme import best_path
from pullback.shapes.matching.samples import (
    LARGE_RINGS,
    MAIN,
    MAIN_LENGTH,
    MAIN_X,
    MAIN_Y,
    REFINEMENT,
    SIZE,
    SPECK,
    Samples,
    X,
    Y,
)

# Shrinking to a point would beat stretching to twice the size, so the programme sees no more
# difference in size than this. The rest is paid for as a uniform stretch.
_MAX_STRETCH = 1.4
_FARTHEST = 1e5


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
    count, starts = len(pairs), samples.ring_offsets[samples.first_rings].tolist()
    room = count * max(map(sub, starts[1:], starts)) // REFINEMENT
    knots, offsets = np.empty((room, 5)), np.zeros(count + 1, np.int64)
    solutions = Solutions(np.empty(count), np.empty((count, 2, 3)), poses.copy(), knots, offsets)
    if not _solve(samples, pairs, freedom, stiffness, pins, solutions):
        raise InputError(
            f"the shapes are over {_FARTHEST:,.0f} times their size apart, or as unequal in size; "
            'give them in the same units, or match with invariance=("translation", "scale")'
        )
    return solutions


@kernel
def _solve(
    samples: Samples,
    pairs: Ints,
    freedom: Freedom,
    stiffness: float,
    pins: Ints,
    solutions: Solutions,
) -> bool:
    """Fill `solutions`, and return whether every pair was within the range of float32."""
    features, arcs, ring_offsets, first_rings, spacings, closed, frames = samples
    energies, alignments, poses, all_knots, knot_offsets = solutions
    for job in range(len(pairs)):
        a, b, pose = pairs[job, 0], pairs[job, 1], poses[job]
        own = ring_offsets[first_rings[a] : first_rings[a + 1] + 1]
        rings = ring_offsets[first_rings[b] : first_rings[b + 1] + 1]
        unit = frames[b if freedom.scale else a, SIZE]
        ratio, alike = frames[b, SIZE] / unit, frames[a, LARGE_RINGS] == frames[b, LARGE_RINGS]
        # Parts that move apart change the size, and folds change the length: a stretch does both.
        lengthening = ratio * frames[b, MAIN_LENGTH] / frames[a, MAIN_LENGTH]
        stretch = seen = max(min(ratio, lengthening), min(max(ratio, lengthening), 1.0))
        if freedom.translation or (closed[a] and closed[b]):
            seen = min(max(stretch, 1 / _MAX_STRETCH), _MAX_STRETCH)
        ratio *= seen / stretch
        source, gap = _place(samples, a, b, pose, unit, ratio, freedom.translation)
        # Landmarks can show that outlines which lie close are far from corresponding so.
        for pin in range(len(pins)):
            i, k = pins[pin, 0], rings[0] + pins[pin, 1]
            landing = complex(ratio * features[0, k], ratio * features[1, k])
            gap = max(gap, 0.5 * abs(landing - complex(source[i, 0], source[i, 1])))
        placement.write_alignment(pose, frames[a], frames[b], unit, alignments[job])

        offset = 0.0 if freedom.translation else np.hypot(pose[SHIFT_X], pose[SHIFT_Y])
        if not max(offset, ratio, 1 / ratio) < _FARTHEST:
            return False
        alpha = (stiffness if stiffness else costs.natural_stiffness(gap, offset, alike)) ** 2
        # A given stiffness asks for one scale of energy, and landmarks outrank features.
        farness = costs.natural_farness(gap) if alike and not stiffness and not len(pins) else 0.0
        tangent_share, bend_share = costs.feature_shares(farness)
        scales = np.empty(FEATURES)
        scales[0] = scales[1] = ratio
        scales[2] = scales[3] = np.sqrt(tangent_share * alpha)
        scales[4] = np.sqrt(bend_share * alpha)
        # A mirrored ring runs the other way round, and an open curve may run either way.
        states, both_ways = rings[-1] - rings[0], not (closed[a] and closed[b])
        forward = states if both_ways or not pose[MIRRORED] else 0
        longest = 0
        for ring in range(len(own) - 1):
            longest = max(longest, (own[ring + 1] - own[ring]) // REFINEMENT)
        programme = new_programme(states // WIDTH * (1 + both_ways), longest)
        load_target(programme, features, rings, closed[b], forward // WIDTH, scales)

        knot_offsets[job + 1] = knot_offsets[job] + len(source)
        path, steps = np.empty(longest + 1, np.int64), np.empty(longest + 1, np.int64)
        landed = np.empty(len(source), np.int64)
        energy = length = 0.0
        for ring in range(len(own) - 1):
            first, end = (own[ring] - own[0]) // REFINEMENT, (own[ring + 1] - own[0]) // REFINEMENT
            arc_step = REFINEMENT * spacings[first_rings[a] + ring]
            spacing = arc_step / frames[a, SIZE] + 1e-9
            load_ring(programme, source[first:end], closed[a], scales)
            has_counterpart = alike and (end - first) * spacing > SPECK
            jump, vanish = costs.break_costs(alpha, gap, farness, has_counterpart)
            pinned = False
            for pin in range(len(pins)):
                if first <= pins[pin, 0] < end:
                    state = pins[pin, 1] if forward else states - 1 - pins[pin, 1]
                    programme.pins[pins[pin, 0] - first + 1], pinned = state, True
            # The programme gives a step the weight 1, where the energy gives it α / spacing.
            share, weights = spacing / alpha, programme.costs
            weights[0], weights[2] = spacing * share, vanish * spacing * share
            weights[1] = jump * share * (costs.PINNED_JUMP if pinned else 1)
            energy += best_path(programme, end - first, closed[a], path, steps) / share
            length += (end - first) * spacing

            knots = all_knots[knot_offsets[job] + first : knot_offsets[job] + end]
            slides = find_slides(programme, end - first, closed[a], path, steps)
            _write_landings(samples, b, forward, path, steps, slides, closed[a], knots)
            for i in range(end - first):
                knots[i, RING], knots[i, ARC] = ring, arcs[own[ring]] + i * arc_step
                landed[first + i] = path[i + 1]
        energies[job] = energy / length + (1 + alpha) * ((stretch - 1) ** 2 - (seen - 1) ** 2)
        placement.refit(pose, source, landed, features, ratio, freedom.rotation)
    return True


@kernel
def _place(
    samples: Samples, a: int, b: int, pose: Floats, unit: float, ratio: float, shifts: bool
) -> tuple[Floats, float]:
    """The source in its pose, whose shift is chosen here, and its gap from the target."""
    features, _, ring_offsets, first_rings, spacings, _, frames = samples
    own = ring_offsets[first_rings[a] : first_rings[a + 1] + 1]
    first, end = ring_offsets[first_rings[b]], ring_offsets[first_rings[b + 1]]
    xs, ys, here, there = features[0, first:end], features[1, first:end], frames[a], frames[b]
    turn, flip = complex(np.cos(pose[ANGLE]), np.sin(pose[ANGLE])), 1 - 2 * pose[MIRRORED]
    source = placement.turned_source(features, own[0], own[-1], turn, flip)
    alike, main = here[LARGE_RINGS] == there[LARGE_RINGS], int(here[MAIN])
    shift = complex(pose[SHIFT_X], pose[SHIFT_Y])
    if not shifts:
        shift = complex(here[X] - there[X], here[Y] - there[Y]) * (1 / unit)

    gap = 0.0
    for ring in range(len(own) - 1):
        part = source[(own[ring] - own[0]) // REFINEMENT : (own[ring + 1] - own[0]) // REFINEMENT]
        large = REFINEMENT * len(part) * spacings[first_rings[a] + ring] > SPECK * here[SIZE]
        if ring == main and shifts and alike and here[LARGE_RINGS] == 1:
            gap, shift = placement.settle(part, shift, xs, ys, ratio)
        elif ring == main or (alike and large):
            gap = max(gap, gap_between(part, shift, xs, ys, ratio)[0])
        # A part that only one shape has pulls its centroid away from the ring that both have.
        growth = ratio * there[MAIN_LENGTH] / here[MAIN_LENGTH]
        if ring == main and shifts and not alike and 3 / 4 < growth < 4 / 3:
            main_shift = ratio * complex(there[MAIN_X], there[MAIN_Y])
            main_shift -= turn * complex(here[MAIN_X], flip * here[MAIN_Y])
            main_gap = gap_between(part, main_shift, xs, ys, ratio)[0]
            if main_gap < gap:
                gap, shift = main_gap, main_shift
    pose[SHIFT_X], pose[SHIFT_Y] = shift.real, shift.imag
    for i in range(len(source)):
        source[i, 0] += shift.real
        source[i, 1] += shift.imag
    return source, gap


@kernel
def _write_landings(
    samples: Samples,
    b: int,
    forward: int,
    path: Ints,
    steps: Ints,
    slides: Floats,
    closed: bool,
    knots: Floats,
) -> None:
    """Turn one ring's path over shape `b` into knots, and its states into sample numbers or -1."""
    ring_offsets, arcs = samples.ring_offsets, samples.arcs
    ring, end_ring = samples.first_rings[b], samples.first_rings[b + 1]
    first_ring, first, end = ring, ring_offsets[ring], ring_offsets[end_ring]
    gone = (end - first) * (1 if closed and samples.closed[b] else 2)
    for i in range(len(knots)):
        state, path[i + 1] = path[i + 1], -1
        knots[i, LANDING_RING], knots[i, LANDING], knots[i, ADVANCE] = -1, 0, np.nan
        if state == gone:
            continue
        k = path[i + 1] = first + state if state < forward else end - 1 - (state - forward)
        while not ring_offsets[ring] <= k < ring_offsets[ring + 1]:
            ring += 1 if k >= ring_offsets[ring] else -1
        direction, spacing = 1 if state < forward else -1, samples.spacings[ring]
        knots[i, LANDING_RING] = ring - first_ring
        knots[i, LANDING] = arcs[k] + direction * slides[i] * spacing
        following = i + 1 if i + 1 < len(knots) else 0
        step = steps[following + 1]
        if step >= 0 and (closed or following):
            advance = direction * step * spacing
            if not samples.closed[b]:
                advance = arcs[k + direction * step] - arcs[k]
            knots[i, ADVANCE] = advance + direction * (slides[following] - slides[i]) * spacing
