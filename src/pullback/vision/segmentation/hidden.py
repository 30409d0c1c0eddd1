"""Where something stands in front of the object."""

import cv2
import numpy as np

from pullback.core.arrays import Bools, Floats
from pullback.core.compiled.jit import kernel

_ANGLES = np.radians(np.arange(0, 180, 7.5))
_SAMPLES = 4500
# Variation along a strip counts this many times against its being blank.
_UNEVEN = 3.0
# A strip hides at most the first share of the object, and explains at least the second.
_MAX_HIDDEN, _MIN_GAIN = 0.45, 0.025
# The gain of a strip at the object's end counts this much.
_ONE_SIDED = 0.3
# A missing patch is hidden if it holds a disc of this radius, over the root of the object's area.
_THICK = 0.1
# What is summed over a strip: searched pixels, the object seen in them, the prior's misfit there,
# the object expected, and the object seen beyond them.
_COUNT, _SEEN, _MISFIT, _EXPECTED, _BEYOND = range(5)


def hidden_parts(votes: Floats, expected: Floats, allowed: Bools) -> Bools:
    """Pixels that say nothing about the object, as they do not show what is clearly there.

    `votes` is higher where the picture shows the object, and `expected` is its chance by the prior.
    """
    low, high = np.quantile(votes[allowed], [0.1, 0.95]).tolist()
    seen = ((votes - low) / (high - low + 1e-9)).clip(0, 1)
    strip = _blank_strip(seen, expected, allowed)
    missing = (seen < 0.3) & (expected > 0.7) & ~strip
    return strip | _thick_parts(missing, 1 + _THICK * expected.sum() ** 0.5)


def _thick_parts(missing: Bools, radius: float) -> Bools:
    """The parts of a region that hold a disc of `radius`. Thinner ones are the prior's misfit."""
    cores = cv2.distanceTransform(missing.astype(np.uint8), cv2.DIST_L2, 3) > radius
    if not cores.any():
        return cores
    return cv2.distanceTransform((~cores).astype(np.uint8), cv2.DIST_L2, 3) <= 1.5 * radius


def _blank_strip(seen: Floats, expected: Floats, searched: Bools) -> Bools:
    """The straight strip, if any, that looks alike all along though the object should cross it.

    `seen` and `expected` are the object's share of each pixel, by the image and by the prior.
    """
    count = min(seen.size, _SAMPLES)
    chosen = np.random.default_rng(0).choice(seen.size, count, replace=False, shuffle=False)
    s, p, within = seen.take(chosen), expected.take(chosen), searched.take(chosen)
    terms = [within, within * s, within * ((s - p) ** 2 - _UNEVEN * s**2), p, ~within * (s - 0.4)]
    # Places are counted in the spacing of the samples.
    spacing, (y, x) = np.sqrt(seen.size / count), np.divmod(chosen, seen.shape[1])
    gain, angle, first, end = _best_strip(x / spacing, y / spacing, np.array(terms, float))
    if gain * spacing**2 <= _MIN_GAIN * expected.sum():
        return np.zeros(seen.shape, bool)
    y, x = np.ogrid[: seen.shape[0], : seen.shape[1]]
    places = np.rint(x / spacing * np.cos(angle) + y / spacing * np.sin(angle))
    return (first <= places) & (places < end)


@kernel
def _best_strip(x: Floats, y: Floats, terms: Floats) -> tuple[float, float, int, int]:
    """The strip that, if blank, explains the samples better than the prior by most.

    Returns that gain, the angle of its normal, and where along that it starts and ends.
    """
    width = height = 0.0
    for i in range(len(x)):
        width, height = max(width, x[i]), max(height, y[i])
    best = 0.0, 0.0, 0, 0
    for angle in _ANGLES:
        cos, sin = np.cos(angle), np.sin(angle)
        low, high = round(min(width * cos, 0)) - 1, round(max(width * cos, 0) + height * sin) + 1
        # Row k sums the samples that lie before place low + k.
        sums = np.zeros((high - low + 2, _BEYOND + 1))
        for i in range(len(x)):
            row = np.uint64(np.rint(x[i] * cos + y[i] * sin) - low + 1)
            for term in range(_BEYOND + 1):
                sums[row, term] += terms[term, i]
        for place in range(1, len(sums)):
            for term in range(_BEYOND + 1):
                sums[place, term] += sums[place - 1, term]
        gain, first, end = _best_span(sums)
        if gain > best[0]:
            best = gain, angle, low + first, low + end
    return best


@kernel
def _best_span(sums: Floats) -> tuple[float, int, int]:
    best = 0.0, 0, 0
    all_seen, max_hidden = sums[-1, _SEEN], _MAX_HIDDEN * sums[-1, _EXPECTED]
    for first in range(len(sums)):
        for end in range(first + 1, len(sums)):
            if sums[end, _EXPECTED] - sums[first, _EXPECTED] > max_hidden:
                break
            count = sums[end, _COUNT] - sums[first, _COUNT]
            seen = sums[end, _SEEN] - sums[first, _SEEN]
            gain = sums[end, _MISFIT] - sums[first, _MISFIT] + _UNEVEN * seen**2 / max(count, 1)
            # What looks like the object and ends at the box is a limb.
            is_limb = seen > 0.7 * count and sums[end, _BEYOND] <= sums[first, _BEYOND]
            if gain <= best[0] or is_limb:
                continue
            # A loose box also leaves a blank strip, but with all of the object on one side of it.
            if min(sums[first, _SEEN], all_seen - sums[end, _SEEN]) < 0.02 * all_seen:
                gain *= _ONE_SIDED
            if gain > best[0]:
                best = gain, first, end
    return best
