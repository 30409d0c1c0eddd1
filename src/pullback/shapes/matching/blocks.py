"""The inner steps of the matching programme, on a block of 16 target samples at once.

All arrays are flat float32, and nothing is bounds-checked.
"""

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.compiled.jit import kernel
from pullback.core.compiled.simd import (
    WIDTH,
    Lanes,
    bits,
    broadcast,
    clip,
    delayed,
    load,
    minimum,
    store,
)

#: From one source sample to the next, a match moves on by 0 to STEPS - 1 target samples.
STEPS = 12
#: What is compared at each sample: x, y, the tangent's x and y, and the bend.
FEATURES = 5
#: A source row is its features, then the x and y of the edge that leads to it.
ROW = FEATURES + 2
#: A block of the target is WIDTH values of each feature in turn.
BLOCK = FEATURES * WIDTH


@kernel
def relax_block(
    table: Floats,
    here: int,
    above: int,
    target: Floats,
    block: int,
    earlier: int,
    rows: Floats,
    row: int,
    entry: float,
    pull: float,
) -> Lanes:
    """Fill and return a block of the row of `table` that starts at `here`.

    here[j] = pull |features_j - row's|² + min(entry, min over k of above[k] + |b_j - b_k - edge|²)
    where k is j or one of the STEPS - 1 samples before it, in `block` or the `earlier` one.
    """
    own, other = block * BLOCK, earlier * BLOCK
    costs, costs_before = load(table, above + block * WIDTH), load(table, above + earlier * WIDTH)
    x, x_before = load(target, own), load(target, other)
    y, y_before = load(target, own + WIDTH), load(target, other + WIDTH)
    from_x = x - rows[np.uintp(row * ROW + FEATURES)]
    from_y = y - rows[np.uintp(row * ROW + FEATURES + 1)]

    def by(step: int) -> Lanes:
        dx, dy = from_x - delayed(x_before, x, step), from_y - delayed(y_before, y, step)
        return delayed(costs_before, costs, step) + dx * dx + dy * dy

    # Each of the STEPS is written out, because a shift across lanes must be a constant.
    short = minimum((broadcast(entry), by(0), by(1), by(2), by(3)))
    arrival = minimum((by(4), by(5), by(6), by(7), by(8), by(9), by(10), by(11), short))
    distance = broadcast(np.float32(0))
    for feature in range(FEATURES):
        miss = load(target, own + feature * WIDTH) - rows[np.uintp(row * ROW + feature)]
        distance += miss * miss
    totals = arrival + pull * distance
    store(table, here + block * WIDTH, totals)
    return totals


@kernel
def boxes_within(boxes: Floats, first: int, rows: Floats, row: int, reach: float) -> int:
    """A bit for each of 16 blocks from `first` on, if its box is under √reach from the row.

    For each 16 blocks, `boxes` holds 16 lows and 16 highs of each feature in turn.
    """
    distance = broadcast(np.float32(0))
    for feature in range(FEATURES):
        value = broadcast(rows[np.uintp(row * ROW + feature)])
        lows = 2 * (FEATURES * first + WIDTH * feature)
        miss = value - clip(value, load(boxes, lows), load(boxes, lows + WIDTH))
        distance += miss * miss
    return int(np.int64(bits(distance < reach)))
