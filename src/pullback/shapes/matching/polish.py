"""From the programme's path to landings between the target's samples.

A stiff path keeps to whole steps, so it lags behind a slight stretch and then catches up. One
Gauss-Newton step on the same energy, with the target taken as straight near each landing, finds how
far each should slide. The system is tridiagonal, and cyclic on a ring.
"""

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import fast_kernel
from pullback.core.compiled.simd import WIDTH
from pullback.shapes.matching.blocks import BLOCK, FEATURES, ROW
from pullback.shapes.matching.programme import Programme
from pullback.shapes.tridiagonal import factor, solve_lower, solve_upper

_SLIDE_AT_A_BREAK = 1.0
_HELD = 1e30


@fast_kernel
def find_slides(programme: Programme, count: int, closed: bool, path: Ints, steps: Ints) -> Floats:
    """How many target samples onwards each of a ring's `count` landings should move."""
    target, rows, pull = programme.target, programme.rows, programme.costs[0]
    before, after = programme.before, programme.after
    # For each landing: its field and the target's slope there, as x, y, and its row of the system.
    fields, slopes = np.zeros((count, 2)), np.zeros((count, 2))
    diagonal, behind, right = np.zeros(count), np.zeros(count), np.zeros(count)
    for i in range(count):
        block, lane = path[i + 1] // WIDTH, path[i + 1] % WIDTH
        if block == len(before):
            diagonal[i] = _HELD
            continue
        cell = block * BLOCK + lane
        back = cell - 1 if lane else before[block] * BLOCK + WIDTH - 1
        on = cell + 1 if lane < WIDTH - 1 else after[block] * BLOCK
        for feature in range(FEATURES):
            slope = 0.5 * (target[on + feature * WIDTH] - target[back + feature * WIDTH])
            miss = target[cell + feature * WIDTH] - rows[(i + 1) * ROW + feature]
            diagonal[i] += pull * slope * slope
            right[i] -= pull * slope * miss
            if feature < 2:
                fields[i, feature], slopes[i, feature] = miss, slope
        # An open target ends in repeats of one sample, and landmarks stay where they are.
        repeated = target[on] == target[cell] and target[on + WIDTH] == target[cell + WIDTH]
        repeated |= target[back] == target[cell] and target[back + WIDTH] == target[cell + WIDTH]
        at_end = before[block] > len(before) and lane == 0
        at_end |= after[block] == block and before[block] != block and lane == WIDTH - 1
        if repeated or at_end or programme.pins[i + 1] >= 0:
            diagonal[i] = _HELD
    for i in range(0 if closed else 1, count):
        if steps[i + 1] >= 0:
            for axis in range(2):
                change = fields[i, axis] - fields[i - 1, axis]
                here, there = slopes[i, axis], slopes[i - 1, axis]
                diagonal[i] += here * here
                diagonal[i - 1] += there * there
                behind[i] -= here * there
                right[i] -= here * change
                right[i - 1] += there * change
    border = np.empty(count)
    factor(diagonal, behind, border)
    solve_lower(behind, border, right)
    solve_upper(behind, border, diagonal, right)
    # Half a step either way keeps the landings in order.
    for i in range(count):
        came, goes = steps[i + 1], steps[i + 2 if i + 1 < count else 1]
        right[i] = max(right[i], -0.5 * came if came >= 0 else -_SLIDE_AT_A_BREAK)
        right[i] = min(right[i], 0.5 * goes if goes >= 0 else _SLIDE_AT_A_BREAK)
    return right
