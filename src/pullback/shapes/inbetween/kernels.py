"""Kernels for filling: soft masks from outlines, and labels from like colours near by."""

import numpy as np

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.jit import fast_kernel


@fast_kernel
def soften(points: Floats, successors: Ints, inside: Bools, ramp: float, soft: Floats) -> None:
    """Set `soft` to the signed distance from the outline over `ramp`, cut off at ±1."""
    height, width = soft.shape
    for y in range(height):
        for x in range(width):
            soft[y, x] = ramp * ramp
    for i in range(len(points)):
        x0, y0 = points[i, 0], points[i, 1]
        dx, dy = points[successors[i], 0] - x0, points[successors[i], 1] - y0
        inverse = 1 / (dx * dx + dy * dy + 1e-12)
        left, right = max(int(x0 + min(dx, 0) - ramp), 0), int(x0 + max(dx, 0) + ramp) + 1
        top, bottom = max(int(y0 + min(dy, 0) - ramp), 0), int(y0 + max(dy, 0) + ramp) + 1
        for y in range(top, min(bottom, height)):
            for x in range(left, min(right, width)):
                along = min(max(((x - x0) * dx + (y - y0) * dy) * inverse, 0.0), 1.0)
                squared = (x - x0 - along * dx) ** 2 + (y - y0 - along * dy) ** 2
                soft[y, x] = min(soft[y, x], squared)
    for y in range(height):
        for x in range(width):
            soft[y, x] = np.sqrt(soft[y, x]) / (ramp if inside[y, x] else -ramp)


@fast_kernel
def add_votes(
    colours: Floats, known: Floats, places: Ints, offsets: Ints, nearness: Floats, votes: Floats
) -> None:
    """Let the pixels of `known` around each place vote on its label, as they are like and near it.

    Args:
        colours: (height, width, 3), in units of a small difference.
        known: (height, width, 4), the colours of an aligned frame, and its soft labels.
        places, offsets: rows and columns, of the pixels to label and from them to the voters.
        votes: (height, width, 2), to which the weighted labels and the weights are added.
    """
    height, width, one = known.shape[0], known.shape[1], np.float32(1)
    for k in range(len(places)):
        y, x = places[k, 0], places[k, 1]
        labels = weights = np.float32(0)
        for voter in range(len(offsets)):
            v, u = y + offsets[voter, 0], x + offsets[voter, 1]
            if 0 <= v < height and 0 <= u < width:
                unlike = one
                for channel in range(3):
                    difference = colours[y, x, channel] - known[v, u, channel]
                    unlike += difference * difference
                weight = nearness[voter] / (unlike * unlike * unlike)
                labels += weight * known[v, u, 3]
                weights += weight
        votes[y, x, 0] += labels
        votes[y, x, 1] += weights
