"""From a mask to sub-pixel rings.

A crack is the side between an object pixel and a background pixel. Each crack gives one vertex.
While a vertex stays inside the diamond |dx| + |dy| < 1/2 around its crack's middle, no edge can
pass over a pixel centre, so the rings can be smoothed and still enclose exactly the mask's pixels.
"""

import numpy as np

from pullback.core import limits
from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.jit import fast_kernel, kernel

_DIAMOND = 0.48
_REACH = 7
_OBJECT, _TRACED = 1, 2


def _smoothing_weights(deviation: float = 2.4) -> Floats:
    """A Gaussian window with no second moment, which smooths stairs without shrinking bends."""
    lags = np.arange(-_REACH, _REACH + 1.0)
    window = np.exp(-0.5 * (lags / deviation) ** 2)
    weights = window * (window @ lags**4 - (window @ lags**2) * lags**2)
    return weights / weights.sum()


_WEIGHTS = _smoothing_weights()


def trace(mask: Bools) -> tuple[Floats, Ints]:
    """Points and ring offsets of a C-ordered mask. Pixels that meet at a corner are joined."""
    pixels = mask.view(np.uint8)
    cracks, top, bottom = _survey(pixels)
    limits.OUTLINE_POINTS.check(cracks, "The mask")
    padded = np.zeros((bottom - top + 2, mask.shape[1] + 2), np.uint8)
    padded[1:-1, 1:-1] = mask[top:bottom]
    middles = np.empty((cracks, 2))
    offsets = np.zeros(cracks // 4 + 1, np.int64)
    rings = _follow_cracks(padded.ravel(), padded.shape[1], top, middles, offsets)
    offsets = offsets[: rings + 1].copy()
    points = np.empty_like(middles)
    _smooth(middles, offsets, _WEIGHTS, points)
    return points, offsets


@kernel
def _survey(pixels: Ints) -> tuple[int, int, int]:
    """The number of cracks, and the range of rows that hold the object."""
    height, width = pixels.shape
    cracks, top, bottom = 0, 0, 0
    for r in range(height):
        row = pixels[r]
        filled = np.uint8(0)
        for c in range(width):
            filled = np.uint8(filled | row[c])
        if filled == 0:
            continue
        if bottom == 0:
            top = r
        bottom = r + 1
        # Each run of pixels, along a row or down a column, has a crack at either end.
        above = pixels[max(r - 1, 0)]
        runs = 1 if row[0] else 0
        for c in range(width - 1):
            runs += (row[c] == 0) & (row[c + 1] != 0)
        for c in range(width):
            runs += ((above[c] == 0) | (r == 0)) & (row[c] != 0)
        cracks += 2 * runs
    return cracks, top, bottom


@kernel
def _follow_cracks(pixels: Ints, width: int, top: int, middles: Floats, offsets: Ints) -> int:
    """Walk round every ring of the flat, padded image, and return how many there are."""
    count, rings = 0, 0
    for start in range(width, len(pixels) - width):
        if count == len(middles):
            break
        if pixels[start] != _OBJECT or pixels[start - width] != 0:
            continue
        # Heading (dx, dy) along a crack of `pixel`, the background lies towards (dy, -dx).
        pixel, dx, dy = start, 1, 0
        x, y = start % width - 1, start // width - 1 + top
        while True:
            if dx == 1:
                pixels[pixel] = _TRACED
            middles[count, 0] = x + 0.5 * dy
            middles[count, 1] = y - 0.5 * dx
            count += 1
            ahead = pixel + dx + dy * width
            diagonal = ahead + dy - dx * width
            if pixels[diagonal] != 0:
                pixel, x, y = diagonal, x + dx + dy, y + dy - dx
                dx, dy = dy, -dx
            elif pixels[ahead] != 0:
                pixel, x, y = ahead, x + dx, y + dy
            else:
                dx, dy = -dy, dx
            if pixel == start and dx == 1:
                break
        rings += 1
        offsets[rings] = count
    return rings


@fast_kernel
def _smooth(middles: Floats, offsets: Ints, weights: Floats, points: Floats) -> None:
    for ring in range(len(offsets) - 1):
        first, end = offsets[ring], offsets[ring + 1]
        count = end - first
        for i in range(first, end):
            x, y = middles[i, 0], middles[i, 1]
            dx = dy = 0.0
            # A ring shorter than the window would collapse.
            if count > 2 * _REACH:
                j = i - _REACH if i - _REACH >= first else i - _REACH + count
                for lag in range(2 * _REACH + 1):
                    dx += weights[lag] * (middles[j, 0] - x)
                    dy += weights[lag] * (middles[j, 1] - y)
                    j = j + 1 if j + 1 < end else first
            # The move across the crack shapes the curve, so it has first call on the diamond.
            level = x == np.floor(x)
            across, along = (dy, dx) if level else (dx, dy)
            across = min(max(across, 0.03 - _DIAMOND), _DIAMOND - 0.03)
            room = _DIAMOND - abs(across)
            along = min(max(along, -room), room)
            points[i, 0] = x + (along if level else across)
            points[i, 1] = y + (across if level else along)
