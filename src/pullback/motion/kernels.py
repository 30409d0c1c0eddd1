"""The per-pixel loops behind the signals of a figure.

Each call takes a whole run of frames, since threads wait for each other between calls.
"""

import math

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import fast_kernel

_FAINTEST_SLOPE = 0.03


@fast_kernel
def find_landmarks(pixels: Ints, sizes: Ints, out: Floats) -> None:
    """For crops that lie end to end: the area, the upper body's middle, the top and the soles."""
    start = 0
    for frame in range(len(sizes)):
        height, width = sizes[frame, 0], sizes[frame, 1]
        rows, middle, upper = np.zeros(height), np.zeros(height), np.zeros(width)
        for y in range(height):
            row = pixels[start + y * width : start + (y + 1) * width]
            rows[y] = _count(row)
            for x in range(width if y <= height * 3 // 5 else 0):
                upper[x] += row[x]
        area = _count(rows)
        # The mean of two quantiles, since the median may fall anywhere in a gap.
        centre = (_quantile(upper, 0.4501) + _quantile(upper, 0.5499)) / 2
        # Raised arms are not the top, so only the middle columns count, unless they are empty.
        reach = 0.15 * area**0.5
        left, right = max(int(centre - reach), 0), min(int(centre + reach) + 1, width)
        for y in range(height):
            middle[y] = _count(pixels[start + y * width + left : start + y * width + right])
        out[frame, 0], out[frame, 1] = area, centre
        out[frame, 2] = _quantile(middle if _count(middle) else rows, 0.02)
        out[frame, 3] = _quantile(rows, 0.99)
        start += height * width


@fast_kernel
def _count(values: Ints | Floats) -> int:
    total = 0
    for at in range(len(values)):
        total += int(values[at])
    return total


@fast_kernel
def _quantile(counts: Floats, share: float) -> float:
    """Where the running sum reaches a share of the total."""
    left, at = share * _count(counts), 0
    while left > counts[at]:
        left, at = left - counts[at], at + 1
    return at + left / counts[at]


@fast_kernel
def draw_crops(pixels: Ints, sizes: Ints, corners: Floats, sides: Floats, out: Floats) -> None:
    """`draw_cells` for crops that lie end to end."""
    start = 0
    for frame in range(len(sizes)):
        height, width = sizes[frame, 0], sizes[frame, 1]
        crop = pixels[start : start + height * width].reshape(height, width)
        draw_cells(crop, corners[frame, 0], corners[frame, 1], sides[frame], out[frame])
        start += height * width


@fast_kernel
def draw_cells(crop: Ints, top: float, left: float, side: float, cells: Floats) -> None:
    """The share of each cell that `crop` covers, for square cells from the corner (top, left)."""
    height, width = crop.shape
    line = np.empty(width, np.float32)
    for row in range(cells.shape[0]):
        start = top + row * side
        for x in range(width):
            line[x] = 0
        for y in range(max(int(start), 0), min(int(start + side) + 1, height)):
            share = np.float32(max(min(start + side, y + 1) - max(start, y), 0) / side**2)
            for x in range(width):
                line[x] += share * np.float32(crop[y, x])
        for column in range(cells.shape[1]):
            start, total = left + column * side, 0.0
            for x in range(max(int(start), 0), min(int(start + side) + 1, width)):
                total += max(min(start + side, x + 1) - max(start, x), 0) * line[x]
            cells[row, column] = total


@fast_kernel
def add_all_edges(pictures: Floats, margin: int, edges: Floats) -> None:
    """`add_edges` for pictures that have a `margin` of rows above and below."""
    for frame in range(len(pictures)):
        add_edges(pictures[frame, margin : pictures.shape[1] - margin], edges[frame])


@fast_kernel
def add_edges(picture: Floats, edges: Floats) -> None:
    """Add a blurred picture's edges to (bands, columns + 2, directions), by their normals.

    The columns get the edges' length. The last two get, for the whole band, how much convex and
    concave edges turn.
    """
    height, width = picture.shape
    bands, columns, directions = edges.shape[0], edges.shape[1] - 2, edges.shape[2]
    for y in range(1, height - 1):
        above, here, below = picture[y - 1], picture[y], picture[y + 1]
        level = min(max((y + 0.5) * bands / height - 0.5, 0), bands - 1.001)
        band = int(level)
        for x in range(1, width - 1):
            dx, dy = (here[x + 1] - here[x - 1]) / 2, (below[x] - above[x]) / 2
            square = dx * dx + dy * dy
            if square < _FAINTEST_SLOPE**2:
                continue
            dxx, dyy = here[x + 1] + here[x - 1] - 2 * here[x], below[x] + above[x] - 2 * here[x]
            dxy = (below[x + 1] + above[x - 1] - below[x - 1] - above[x + 1]) / 4
            turn = (dxx * dy * dy - 2 * dx * dy * dxy + dyy * dx * dx) / square
            length, column = math.sqrt(square), x * columns // width
            angle = (math.atan2(dy, dx) / (2 * math.pi) + 1) * directions
            for step in range(2):
                direction = (int(angle) + step) % directions
                for down in range(2):
                    share = (1 - abs(int(angle) + step - angle)) * (1 - abs(band + down - level))
                    edges[band + down, column, direction] += share * length
                    edges[band + down, columns + (turn > 0), direction] += share * abs(turn)
