"""Sampled shapes laid out as the programme reads them."""

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import kernel
from pullback.core.compiled.simd import WIDTH
from pullback.shapes.matching.blocks import BLOCK, FEATURES, ROW
from pullback.shapes.matching.programme import Programme


@kernel
def new_programme(blocks: int, samples: int) -> Programme:
    """Room for a target of `blocks` and source rings of up to `samples`."""
    rows = samples + 1
    return Programme(
        np.empty((blocks + 2) * BLOCK, np.float32),
        np.empty((blocks + WIDTH) * 2 * FEATURES, np.float32),
        np.empty(blocks, np.int64),
        np.empty(blocks, np.int64),
        np.empty(rows * ROW, np.float32),
        np.empty(rows, np.int64),
        np.empty(3, np.float32),
        np.empty(rows * (blocks + 2) * WIDTH, np.float32),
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
        first = rings[0] + block * WIDTH
        if block >= forward:
            first = rings[-1] - 1 - (block - forward) * WIDTH
        for feature in range(FEATURES):
            scale = np.float32(scales[feature] * (direction if feature > 1 else 1))
            low, high = np.float32(np.inf), np.float32(-np.inf)
            for lane in range(WIDTH):
                value = scale * features[feature, np.uintp(first + direction * lane)]
                target[np.uintp(block * BLOCK + feature * WIDTH + lane)] = value
                low, high = min(low, value), max(high, value)
            box = 2 * FEATURES * (block - block % WIDTH) + 2 * WIDTH * feature + block % WIDTH
            boxes[box], boxes[box + WIDTH] = low, high
    for ring in range(len(rings) - 1):
        head, tail = (rings[ring] - rings[0]) // WIDTH, (rings[ring + 1] - rings[0]) // WIDTH - 1
        if forward:
            before[head], after[tail] = (tail, head) if closed else (blocks + 1, tail)
        if forward < blocks:
            head, tail = blocks - 1 - tail, blocks - 1 - head
            before[head], after[tail] = (tail, head) if closed else (blocks + 1, tail)


@kernel
def load_ring(programme: Programme, source: Floats, closed: bool, scales: Floats) -> None:
    """Lay out one ring of posed source samples, (n, FEATURES), with no pins."""
    rows = programme.rows
    for i in range(len(source)):
        row, behind = (i + 1) * ROW, i - 1 if i else len(source) - 1 if closed else 0
        for axis in range(2):
            rows[row + axis] = source[i, axis]
            rows[row + FEATURES + axis] = source[i, axis] - source[behind, axis]
        for feature in range(2, FEATURES):
            rows[row + feature] = scales[feature] * source[i, feature]
        programme.pins[i + 1] = -1
