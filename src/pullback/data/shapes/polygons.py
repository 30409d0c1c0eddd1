"""Kernels on rings stored as flat points and offsets: filling, nesting and nearest points."""

import numpy as np

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.compiled.jit import kernel


@kernel
def fill(points: Floats, successors: Ints, mask: Bools) -> None:
    """Set the pixels of an empty `mask` round whose centres the rings wind."""
    height, width = mask.shape
    lowest, highest = np.inf, -np.inf
    for i in range(len(points)):
        lowest, highest = min(lowest, points[i, 1]), max(highest, points[i, 1])
    top = int(min(max(np.ceil(lowest), 0.0), height))
    bottom = int(min(max(np.ceil(highest), 0.0), height))
    crossings = np.zeros((bottom - top, width + 1), np.int16)
    for i in range(len(points)):
        low, high, turn = i, successors[i], -1
        if points[low, 1] > points[high, 1]:
            low, high, turn = high, low, 1
        x0, y0, x1, y1 = points[low, 0], points[low, 1], points[high, 0], points[high, 1]
        first = int(min(max(np.ceil(y0), 0.0), height))
        for row in range(first, int(min(max(np.ceil(y1), 0.0), height))):
            x = x0 + (row - y0) * (x1 - x0) / (y1 - y0)
            crossings[row - top, int(min(max(np.ceil(x), 0.0), width))] += turn
    for row in range(top, bottom):
        winding = 0
        for column in range(width):
            winding += crossings[row - top, column]
            mask[row, column] = winding != 0


@kernel
def encloses(ring: Floats, points: Floats) -> bool:
    """Whether no point lies outside `ring` and some lie inside. Points on it count as neither."""
    some_inside = False
    for k in range(len(points)):
        x, y = points[k, 0], points[k, 1]
        inside = touching = False
        x0, y0 = ring[-1, 0] - x, ring[-1, 1] - y
        for i in range(len(ring)):
            x1, y1 = ring[i, 0] - x, ring[i, 1] - y
            cross, dot = x0 * y1 - x1 * y0, x0 * x1 + y0 * y1
            touching |= abs(cross) <= -1e-9 * dot
            if (y0 > 0) != (y1 > 0) and (cross > 0) == (y1 > 0):
                inside = not inside
            x0, y0 = x1, y1
        if not touching:
            if not inside:
                return False
            some_inside = True
    return some_inside


@kernel
def nearest_positions(points: Floats, successors: Ints, queries: Floats, found: Floats) -> None:
    """For each query, the position (vertex + fraction of its edge) of the nearest place.

    Edges are boxed in runs of about √n, and a query opens only the boxes that could hold it.
    """
    run = int(np.sqrt(len(points) / 2)) + 1
    boxes = _boxes(points, successors, run)
    for k in range(len(queries)):
        x, y = queries[k, 0], queries[k, 1]
        min_sq_distance = bound = np.inf
        for i in range(0, len(points), run):
            bound = min(bound, (x - points[i, 0]) ** 2 + (y - points[i, 1]) ** 2)
        for box in range(len(boxes)):
            across = max(boxes[box, 0] - x, x - boxes[box, 2], 0.0)
            down = max(boxes[box, 1] - y, y - boxes[box, 3], 0.0)
            if across * across + down * down > min(min_sq_distance, bound):
                continue
            for i in range(box * run, min((box + 1) * run, len(points))):
                j, arm_x, arm_y = successors[i], x - points[i, 0], y - points[i, 1]
                dx, dy = points[j, 0] - points[i, 0], points[j, 1] - points[i, 1]
                along, squared = arm_x * dx + arm_y * dy, dx * dx + dy * dy
                # An edge's far end belongs to the next edge.
                if along >= squared > 0:
                    continue
                fraction = along / squared if along > 0 else 0.0
                distance = (arm_x - fraction * dx) ** 2 + (arm_y - fraction * dy) ** 2
                if distance < min_sq_distance:
                    min_sq_distance = distance
                    found[k] = i + min(fraction, 1 - 1e-9)


@kernel
def _boxes(points: Floats, successors: Ints, run: int) -> Floats:
    """The least x and y, then the greatest, of each `run` edges."""
    boxes = np.empty(((len(points) + run - 1) // run, 4))
    for box in range(len(boxes)):
        for axis in range(2):
            low, high = np.inf, -np.inf
            for i in range(box * run, min((box + 1) * run, len(points))):
                start, end = points[i, axis], points[successors[i], axis]
                low, high = min(low, start, end), max(high, start, end)
            boxes[box, axis], boxes[box, 2 + axis] = low, high
    return boxes
