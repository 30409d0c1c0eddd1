"""Where something stands in front of the object."""

import cv2
import numpy as np

from pullback.core.arrays import Bools, Floats

_ANGLES = np.radians(np.arange(0, 180, 7.5))
_SAMPLES = 4500
# Variation along a strip counts this many times against its being blank.
_UNEVEN = 3.0
# A strip hides at most the first share of the object, and explains at least the second.
_MOST_HIDDEN, _LEAST_GAIN = 0.45, 0.025
# The gain of a strip at the object's end counts this much.
_ONE_SIDED = 0.3
# A missing patch is hidden if it holds a disc of this radius, over the root of the object's area.
_THICK = 0.1


def hidden_parts(votes: Floats, expected: Floats, allowed: Bools) -> Bools:
    """Pixels that say nothing about the object, as they do not show what is clearly there.

    `votes` is higher where the picture shows the object, and `expected` is its chance by the prior.
    """
    low, high = np.quantile(votes[allowed], [0.1, 0.95])
    seen = ((votes - low) / (high - low + 1e-9)).clip(0, 1)
    strip, gain = _blank_strip(seen, expected, allowed)
    strip &= gain > _LEAST_GAIN * expected.sum()
    missing = (seen < 0.3) & (expected > 0.7) & ~strip
    return strip | _thick_parts(missing, 1 + _THICK * expected.sum() ** 0.5)


def _thick_parts(missing: Bools, radius: float) -> Bools:
    """The parts of a region that hold a disc of `radius`. Thinner ones are the prior's misfit."""
    cores = cv2.distanceTransform(missing.astype(np.uint8), cv2.DIST_L2, 3) > radius
    return cv2.distanceTransform((~cores).astype(np.uint8), cv2.DIST_L2, 3) <= 1.5 * radius


def _blank_strip(seen: Floats, expected: Floats, searched: Bools) -> tuple[Bools, float]:
    """The straight strip that looks most alike all along, though the object should cross it.

    `seen` and `expected` are the object's share of each pixel, by the image and by the prior.
    Also returns by how many pixels' worth a blank strip explains `seen` better than the prior.
    """
    chosen = np.random.default_rng(0).permutation(seen.size)[:_SAMPLES]
    rows, columns = np.unravel_index(chosen, seen.shape)
    worth = seen.size / len(chosen)
    s, p, within = seen[rows, columns], expected[rows, columns], searched[rows, columns]
    terms = (within, within * s, within * ((s - p) ** 2 - _UNEVEN * s**2), p, ~within * (s - 0.4))
    best, strip = 0.0, (0.0, 0.0, 0.0, 0.0)
    for angle in _ANGLES:
        across = np.array([np.cos(angle), np.sin(angle)]) / np.sqrt(worth)
        places = np.rint(columns * across[0] + rows * across[1]).astype(int)
        sums = np.cumsum([np.bincount(places - places.min() + 1, term) for term in terms], axis=1)
        # Entry (first, end) is a sum over the strip between those two places.
        count, total, misfit, covered, beyond = sums[:, None] - sums[:, :, None]
        gains = misfit + _UNEVEN * total**2 / np.maximum(count, 1)
        gains[(count <= 0) | (covered > _MOST_HIDDEN * p.sum())] = 0
        # What looks like the object and ends at the box is a limb.
        gains[(total > 0.7 * count) & (beyond <= 0)] = 0
        # A loose box also leaves a blank strip, but with all of the object on one side of it.
        before, after = sums[1, :, None], sums[1, -1] - sums[1]
        gains[np.minimum(before, after) < 0.02 * sums[1, -1]] *= _ONE_SIDED
        first, end = np.unravel_index(gains.argmax(), gains.shape)
        if gains[first, end] > best:
            best, strip = gains[first, end], (*across, first + places.min(), end + places.min())
    y, x = np.indices(seen.shape)
    places = np.rint(x * strip[0] + y * strip[1])
    return (strip[2] <= places) & (places < strip[3]), float(best * worth)
