"""The dynamic programme that matches one source ring to all of the target's rings.

Each source sample takes a state: a target sample, or "vanished". A path pays

- `pull` × the squared difference of features at each matched sample, and `vanish` at each other;
- |f_i - f_(i-1)|² for moving on by under STEPS samples along a target ring, f being the field;
- `jump` for going to any other target sample, and half of it for vanishing or coming back.

Any state can be entered for the row's least cost plus `jump`, so a state that costs more than that
is on no best path. Only blocks that can hold a cheaper one are evaluated, which loses nothing.
"""

from typing import NamedTuple

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import kernel
from pullback.core.compiled.simd import WIDTH, broadcast, count_ones, lane_min, load, store
from pullback.shapes.matching.blocks import BLOCK, FEATURES, ROW, STEPS, boxes_within, relax_block

#: Paths whose costs differ by less than this share are told apart only by float32 rounding.
TOLERANCE = 1e-5
_NEVER = np.float32(np.inf)
_HALF = np.float32(0.5)


class Programme(NamedTuple):
    """A target of B blocks, a source ring of n samples, and room to work.

    State 16 B is "vanished". Block B + 1 is never reached, and comes before an open curve's start.
    """

    target: Floats  # (B + 2, FEATURES, WIDTH), flat
    boxes: Floats  # bounds on each block's features, as `boxes_within` reads them
    before: Ints  # (B,) the previous block on each block's ring
    after: Ints  # (B,) the next one; an open curve's last block is its own
    rows: Floats  # (n + 1, ROW), flat; row i + 1 is source sample i
    pins: Ints  # (n + 1,) the state that a row must take, or -1
    costs: Floats  # pull, jump, vanish
    table: Floats  # (n + 1, 16 (B + 2)), flat: the least cost of reaching each state
    row_minima: Floats  # (n + 1,) each row's least cost over target samples
    best_block: Ints  # (n + 1,) the block that holds it
    stamps: Ints  # (2, B + 2): the last even and odd row in which each block was written
    queues: Ints  # (2, B + 1): the blocks evaluated in the last even and odd row
    minima: Floats  # (2, B + 1): their least costs


@kernel
def sweep(programme: Programme, first: int, last: int) -> None:
    """Fill the table from the complete row `first` to row `last`, which is also left complete."""
    target, boxes, before, after, rows, pins, costs = programme[:7]
    table, row_minima, best_block, stamps, queues, minima = programme[7:]
    pull, jump, vanish = costs[0], costs[1], costs[2]
    blocks = len(before)
    width, gone = WIDTH * (blocks + 2), WIDTH * blocks
    for block in range(blocks + 2):
        stamps[0, block] = stamps[1, block] = -1
    lowest, new = _NEVER, first & 1
    best_block[first] = 0
    for block in range(blocks):
        low = lane_min(load(table, first * width + block * WIDTH))
        stamps[new, block], queues[new, block], minima[new, block] = first, block, low
        if low < lowest:
            lowest, best_block[first] = low, block
    row_minima[first], count = lowest, blocks

    for row in range(first + 1, last + 1):
        old, new = (row - 1) & 1, row & 1
        here, above, pin = row * width, (row - 1) * width, pins[row]
        entry = min(lowest + jump, table[above + gone] + _HALF * jump)
        vanished = vanish + min(table[above + gone], lowest + _HALF * jump)
        queued = 0
        for k in range(count):
            if minima[old, k] < entry:
                own = queues[old, k]
                for block in (own, after[np.uintp(own)]):
                    # Without a branch, which could not be predicted.
                    queues[new, np.uintp(queued)] = block
                    queued += stamps[new, np.uintp(block)] != row
                    stamps[new, np.uintp(block)] = row

        lowest, count, best = _NEVER, 0, 0
        for continuing in (True, False):
            while count < queued:
                block = queues[new, np.uintp(count)]
                earlier = before[np.uintp(block)]
                for read in (block, earlier):
                    if stamps[old, np.uintp(read)] != row - 1:
                        stamps[old, np.uintp(read)] = row - 1
                        store(table, above + read * WIDTH, broadcast(_NEVER))
                low = lane_min(
                    relax_block(table, here, above, target, block, earlier, rows, row, entry, pull)
                )
                minima[new, np.uintp(count)] = low
                best = block if low < lowest else best
                lowest = min(lowest, low)
                count += 1
            if not continuing:
                break
            # Then the blocks near enough that a jump into them could beat a jump one row later.
            reach = (min(lowest + jump, vanished + _HALF * jump) - entry) / pull
            if row == last or pin >= 0:
                reach = _NEVER
            for group in range(0, blocks, WIDTH):
                near = boxes_within(boxes, group, rows, row, reach)
                while near:
                    block = group + count_ones((near & -near) - 1)
                    near &= near - 1
                    queues[new, np.uintp(queued)] = block
                    queued += stamps[new, np.uintp(block)] != row
                    stamps[new, np.uintp(block)] = row

        table[here + gone] = vanished
        if pin >= 0:
            lowest, best = table[here + pin], pin // WIDTH
            for state in range(gone + 1):
                table[here + state] = lowest if state == pin else _NEVER
        row_minima[row], best_block[row] = lowest, best


@kernel
def trace_back(programme: Programme, last: int, state: int, path: Ints, steps: Ints) -> int:
    """Write the best path to `state` in row `last`, and return its state in row 0.

    `steps[i]` is how far the path moved on to reach row i, or -1 if it jumped or vanished.
    Where the path meets one already in `path`, the rest is the same and is left as it is.
    """
    target, before, rows = programme.target, programme.before, programme.rows
    table, jump = programme.table, programme.costs[1]
    width, gone = WIDTH * (len(before) + 2), WIDTH * len(before)
    for row in range(last, 0, -1):
        if path[row] == state:
            return path[0]
        path[row], steps[row] = state, -1
        above, lowest = (row - 1) * width, programme.row_minima[row - 1]
        half_paid = _HALF * jump if state != gone else np.float32(0)
        by_jump, by_vanishing = lowest + _HALF * jump + half_paid, table[above + gone] + half_paid
        cheapest, origin = min(by_jump, by_vanishing), gone
        if state != gone:
            block, lane = state // WIDTH, state % WIDTH
            earlier = before[block]
            x = target[block * BLOCK + lane] - rows[row * ROW + FEATURES]
            y = target[block * BLOCK + WIDTH + lane] - rows[row * ROW + FEATURES + 1]
            taken = -1
            for step in range(STEPS):
                home, place = block if step <= lane else earlier, (lane - step) % WIDTH
                dx = x - target[np.uintp(home * BLOCK + place)]
                dy = y - target[np.uintp(home * BLOCK + WIDTH + place)]
                cost = table[np.uintp(above + home * WIDTH + place)] + dx * dx + dy * dy
                taken = step if cost < cheapest else taken
                cheapest = min(cheapest, cost)
            steps[row] = taken
            if taken >= 0:
                origin = (block if taken <= lane else earlier) * WIDTH + (lane - taken) % WIDTH
        if steps[row] < 0 and by_jump < by_vanishing:
            origin = programme.best_block[row - 1] * WIDTH
            while table[above + origin] > lowest:
                origin += 1
        state = origin
    path[0] = state
    return state


@kernel
def best_path(programme: Programme, last: int, closed: bool, path: Ints, steps: Ints) -> float:
    """Write the cheapest path through rows 1 to `last`, and return its cost.

    On a ring, row 0 is the last sample again, and the path must start in the state it ends in.
    Whatever costs φ row 0 is given, (cost of reaching j in the last row) - φ(j) is a lower bound
    on every closed path through j. With φ from a run-up over the ring's end the bounds are tight,
    and one sweep usually finds a closed path and proves it best. If not, the states whose bound
    is still lower are split in two and swept again, the most promising first, with φ from the last
    sweep: branch and bound.

    An open curve pays half a jump at each end that misses the ends of an open target.
    """
    table, before, after = programme.table, programme.before, programme.after
    jump = programme.costs[1]
    width, gone = WIDTH * (len(before) + 2), WIDTH * len(before)
    end, endless = last * width, before[0] < len(before)
    trial, trial_steps = np.empty(last + 1, np.int64), np.empty(last + 1, np.int64)
    potentials, bounds = np.empty(gone + 1, np.float32), np.empty(gone + 1, np.float32)
    if closed:
        first = last - min(last, max(last // 3, 16))
        for state in range(gone + 1):
            table[first * width + state] = 0
        sweep(programme, first, last)
    floor = min(programme.row_minima[last], table[end + gone])
    for state in range(gone + 1):
        bounds[state] = -_NEVER
        if closed:
            potentials[state] = table[end + state] - floor
        else:
            starts = state == gone or (state % WIDTH == 0 and before[state // WIDTH] > len(before))
            potentials[state] = 0 if starts or endless else _NEVER

    best = enough = _NEVER
    pending = np.empty((gone + 2, 2), np.int64)
    pending[0, 0], pending[0, 1], waiting, retried = 0, gone + 1, 1, False
    while waiting:
        chosen, lowest = -1, enough
        for k in range(waiting):
            for state in range(pending[k, 0], pending[k, 1]):
                if bounds[state] < lowest and potentials[state] < _NEVER:
                    chosen, lowest = k, bounds[state]
        if chosen < 0:
            break
        low, high, waiting = pending[chosen, 0], pending[chosen, 1], waiting - 1
        pending[chosen, 0], pending[chosen, 1] = pending[waiting, 0], pending[waiting, 1]
        for state in range(gone + 1):
            wanted = (low <= state) & (state < high) & (bounds[state] < enough)
            table[state] = potentials[state] if wanted else _NEVER
        sweep(programme, np.int64(0), last)
        finish, lowest = low, _NEVER
        for state in range(low, high):
            cost = table[end + state]
            if not closed:
                block = state // WIDTH
                ends = state == gone or (state % WIDTH == WIDTH - 1 and after[block] == block)
                cost += np.float32(0) if ends or endless else _HALF * jump
            elif table[state] < _NEVER:
                cost -= table[state]
                bounds[state] = max(bounds[state], cost)
            else:
                continue
            if cost < lowest:
                finish, lowest = state, cost
        if not lowest < enough:
            continue
        for row in range(last + 1):
            trial[row] = -1
        start = trace_back(programme, last, finish, trial, trial_steps)
        # Paths tend to merge, so the one that ends where this one starts is likely to close.
        if not closed or trace_back(programme, last, start, trial, trial_steps) == start:
            cost = table[end + start] - table[start] if closed else lowest
            if cost < best:
                best, enough = cost, np.float32(cost - TOLERANCE * (abs(cost) + jump))
                for row in range(last + 1):
                    path[row], steps[row] = trial[row], trial_steps[row]
        if closed and lowest < enough:
            for state in range(low, high):
                potentials[state] = table[end + state] - lowest
            pending[waiting, 0], pending[waiting, 1] = low, high
            waiting += 1
            # The whole range gets a second try, since a full lap is a better run-up.
            if retried:
                pending[waiting - 1, 1] = pending[waiting, 0] = (start + finish + 1) // 2
                pending[waiting, 1] = high
                waiting += 1
            retried = True
    return max(float(best), 0.0)
