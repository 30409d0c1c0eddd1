"""Moments, perimeter, convex hull and Euler number of masks, as scikit-image defines them."""

from collections.abc import Sequence

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import kernel
from pullback.data.shapes.packed import PackedMask, boxes_of, decode

#: The length that an edge pixel stands for, by how many more lie beside it and on its diagonals.
_LENGTHS = np.zeros((5, 5))
_LENGTHS[2:4, :3], _LENGTHS[0, 2], _LENGTHS[1, 3] = 1, np.sqrt(2), np.sqrt(2)
_LENGTHS[1, 1:3] = (1 + np.sqrt(2)) / 2
_ABSENT = -(1 << 40)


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


def pixel_measures(masks: Sequence[PackedMask]) -> Floats:
    """(masks, 4): the perimeter, convex area, longest Feret diameter and Euler number."""
    measures = np.zeros((len(masks), 4))
    _measure(b"".join([mask.runs for mask in masks]), boxes_of(masks), measures)
    return measures


@kernel
def _measure(runs: bytes, boxes: Ints, measures: Floats) -> None:
    place = np.int64(0)
    for k in range(len(boxes)):
        height, width = boxes[k, 2] - boxes[k, 0] + 2, boxes[k, 3] - boxes[k, 1] + 2
        pixels, edge = np.zeros(height * width, np.uint8), np.zeros(height * width, np.uint8)
        place = decode(runs, place, pixels)
        # For each row, how far the object reaches to the right, and to the left.
        ends = np.full((2, height), _ABSENT)
        for at in range(width, len(pixels) - width):
            around = pixels[at - 1] & pixels[at + 1] & pixels[at - width] & pixels[at + width]
            edge[at] = pixels[at] > around
        for at in range(width, len(pixels) - width):
            if edge[at]:
                up, down, y, x = at - width, at + width, at // width, at % width
                beside = edge[at - 1] + edge[at + 1] + edge[up] + edge[down]
                diagonal = edge[up - 1] + edge[up + 1] + edge[down - 1] + edge[down + 1]
                measures[k, 0] += _LENGTHS[beside, diagonal]
                ends[0, y], ends[1, y] = x, max(ends[1, y], -x)
                # A part starts at a corner that faces up and left; two arms meet at the opposite.
                behind = pixels[at - 1] | pixels[up - 1]
                measures[k, 3] += not (behind | pixels[up] | pixels[up + 1])
                measures[k, 3] -= pixels[up + 1] and not pixels[up] and behind
        _make_convex(ends[0])
        _make_convex(ends[1])
        for y in range(height):
            measures[k, 1] += max(ends[0, y] + ends[1, y] + 1, 0)
            if ends[0, y] + ends[1, y] < 0:
                ends[0, y] = ends[1, y] = _ABSENT
        right, left, longest = _side_middles(ends[0]), _side_middles(ends[1]), 0
        for i in range(1, len(right) - 1):
            for j in range(1, len(left) - 1):
                longest = max(longest, max(right[i] + left[j], 0) ** 2 + (i - j) ** 2)
        measures[k, 2] = np.sqrt(longest) / 2


@kernel
def _side_middles(ends: Ints) -> Ints:
    """In half pixels, how far the middles of the pixels' sides reach at each height."""
    reach = np.full(2 * len(ends) - 1, _ABSENT)
    for y in range(1, len(ends) - 1):
        reach[2 * y - 1] = max(reach[2 * y - 1], 2 * ends[y])
        reach[2 * y], reach[2 * y + 1] = 2 * ends[y] + 1, 2 * ends[y]
    return reach


@kernel
def _make_convex(ends: Ints) -> None:
    """Extend each row to the last pixel within the hull of those middles, by a monotone chain."""
    reach = _side_middles(ends)
    chain, count = np.empty(len(reach), np.int64), 0
    for c in range(1, len(reach) - 1):
        while count > 1:
            a, b = chain[count - 2], chain[count - 1]
            if (reach[b] - reach[a]) * (c - a) > (reach[c] - reach[a]) * (b - a):
                break
            count -= 1
        chain[count], count = c, count + 1
    for link in range(count - 1):
        a, b = chain[link], chain[link + 1]
        for y in range((a + 1) // 2, b // 2 + 1):
            ends[y] = (reach[a] * (b - 2 * y) + reach[b] * (2 * y - a)) // (2 * (b - a))
