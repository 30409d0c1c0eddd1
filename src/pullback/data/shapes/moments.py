"""The area, centre and spread of the pixels of packed masks."""

from collections.abc import Sequence

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import kernel
from pullback.data.shapes.packed import PackedMask, boxes_of, decode


def pixel_moments(masks: Sequence[PackedMask]) -> Floats:
    """(masks, 6): the count of pixels, their mean x and y, and their covariances xx, yy and xy."""
    boxes, sums = boxes_of(masks), np.zeros((len(masks), 6))
    _sum_powers(b"".join([mask.runs for mask in masks]), boxes, sums)
    x, y, xx, yy, xy = sums[:, 1:].T / sums[:, 0]
    top, left = boxes[:, 0] - 1, boxes[:, 1] - 1
    return np.column_stack([sums[:, 0], x + left, y + top, xx - x * x, yy - y * y, xy - x * y])


@kernel
def _sum_powers(runs: bytes, boxes: Ints, sums: Floats) -> None:
    place = np.int64(0)
    for k in range(len(boxes)):
        height, width = boxes[k, 2] - boxes[k, 0] + 2, boxes[k, 3] - boxes[k, 1] + 2
        framed = np.zeros(height * width, np.uint8)
        place = decode(runs, place, framed)
        for y in range(height):
            row, count, first, second = framed[y * width :], 0.0, 0.0, 0.0
            for x in range(width):
                if row[x]:
                    count, first, second = count + 1, first + x, second + x * x
            for at, power in enumerate((count, first, count * y, second, count * y * y, first * y)):
                sums[k, at] += power
