"""What object and background look like: colour, grey level and texture."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from pullback.core.arrays import Bools, Floats, Ints
from pullback.vision.pictures import Window, blur, box_of, grey, neighbour_steps

_BINS, _COUNTED_SIDE = 16, 150
# Shading changes lightness more than hue, so chroma counts for more.
_CHROMA = 2.0
# Noise of this deviation is left alone; more is blurred down towards it.
_NOISE = 0.1
# This share of pixels may look like the other side, which bounds any one pixel's evidence.
_OUTLIERS = 0.01


def colours(picture: Floats) -> Floats:
    """A picture from 0 to 1 as lightness and two chromas of like range, with its noise damped."""
    if picture.shape[2] == 3:
        picture = np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2Lab), np.float32)
        picture *= np.array([0.01, 0.01 * _CHROMA, 0.01 * _CHROMA], np.float32)
    # The mixed second difference is blind to edges along either axis, and has 6 times the noise.
    second = np.array([1, -2, 1], np.float32)
    noise = np.median(np.abs(cv2.sepFilter2D(picture, -1, second, second)[::2, ::2])) / 6 / 0.6745
    return blur(picture, float(np.clip(0.28 * noise / _NOISE, 0.3, 1.0)))


def _textures(picture: Floats) -> Floats:
    """How much the grey level varies near each pixel, in each of four directions."""
    steps = cv2.merge(list(np.abs(neighbour_steps(255 * grey(picture))).astype(np.uint8)))
    # A median, unlike a mean, does not take the object's own edge for a band of texture. OpenCV
    # vectorises none that is wider than 5, so that one is taken twice.
    return blur(cv2.medianBlur(cv2.medianBlur(steps, 5), 5).astype(np.float32) / 255, 1.0)


def features(picture: Floats, colour: Floats, inside: Floats) -> Floats:
    """A picture's `colours`, and its texture as far as that tells `inside` from the rest better."""
    texture = _textures(picture)
    ratio = _separation(texture, inside) / (_separation(blur(colour, 2.5), inside) + 1e-6)
    if ratio <= 1:
        return colour
    balance = np.sqrt(_total_variance(colour) / (_total_variance(texture) + 1e-12))
    return np.dstack([colour, np.float32(min(ratio - 1, 4) * balance) * texture])


@dataclass(frozen=True, eq=False)
class ColourCounts:
    """Histograms of the colours of backgrounds and of their objects, as (2, bins)."""

    counts: Floats

    @classmethod
    def around(cls, pixels: NDArray[Any], mask: Bools) -> "ColourCounts":
        """Those of the object in a picture, and of its surroundings."""
        window = Window.around(box_of(mask), mask.shape, _COUNTED_SIDE)
        picture, inside = window.picture(pixels), window.read(mask)
        bins, sides = _bins(picture).ravel(), np.clip([1 - inside, inside], 0, 1)
        counts = np.array([np.bincount(bins, side.ravel(), _BINS**3) for side in sides])
        return cls(counts / (counts.sum(axis=1, keepdims=True) + 1e-9))

    def evidence(self, picture: Floats) -> Floats:
        """The log likelihood ratio of each pixel, which is 0 for colours never seen."""
        object_, background = self._densities
        return log_odds(object_, background, 0.1 / _BINS**3).astype(np.float32)[_bins(picture)]

    @cached_property
    def _densities(self) -> Floats:
        """Those of the object and of the background, smoothed."""
        cube = gaussian_filter(self.counts[::-1].reshape(2, *[_BINS] * 3), (0, 0.6, 0.6, 0.6))
        return cube.reshape(2, -1) / cube[1].sum().clip(1e-9)


def log_odds(object_: Floats, background: Floats, pseudocount: float) -> Floats:
    """The log ratio of two densities, each raised by `pseudocount` and by its outliers."""
    floor = pseudocount + _OUTLIERS * (object_ + background)
    return np.log((object_ + floor) / (background + floor))


def _bins(picture: Floats) -> Ints:
    levels = (picture * (_BINS - 0.01)).astype(np.intp)
    return np.broadcast_to(levels, (*levels.shape[:2], 3)) @ (_BINS**2, _BINS, 1)


def _total_variance(values: Floats) -> float:
    return float(values[::3, ::3].reshape(-1, values.shape[2]).var(axis=0).sum())


def _separation(values: Floats, inside: Floats) -> float:
    """The squared Mahalanobis distance between the means inside and overall."""
    rows = np.moveaxis(values[::2, ::2], 2, 0).copy().reshape(values.shape[2], -1)
    rows -= rows.mean(axis=1, keepdims=True)
    weights = inside[::2, ::2].ravel()
    gap, covariance = rows @ weights / (weights.sum() + 1e-9), rows @ rows.T / len(weights)
    return float(gap @ np.linalg.solve(covariance + 1e-6 * np.eye(len(gap)), gap))
