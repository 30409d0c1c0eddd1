"""What object and background look like: colour, grey level and texture."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from pullback.core.arrays import Floats, Ints
from pullback.core.parallel import spans
from pullback.shapes.segmentation.pictures import blur, neighbour_steps

_KINDS = 64
_SAMPLES = 3000
_BINS = 16
# Shading changes lightness more than hue, so chroma counts for more.
_CHROMA = 2.0
# Noise of this deviation is left alone; more is blurred down towards it.
_NOISE = 0.1
# Local histograms are kept on a grid of this many cells a side, and blurred by this many cells.
_CELLS, _REACH = 12, 2.0
_LOCAL_SHARE = 0.7
# This share of pixels may look like the other side, which bounds any one pixel's evidence.
_STRAYS = 0.01


def colours(picture: Floats) -> Floats:
    """A picture from 0 to 1 as lightness and two chromas of like range, with its noise damped."""
    if picture.shape[2] == 3:
        picture = np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2Lab), np.float32)
        picture *= np.array([0.01, 0.01 * _CHROMA, 0.01 * _CHROMA], np.float32)
    # The mixed second difference is blind to edges along either axis, and has 6 times the noise.
    second = np.array([1, -2, 1], np.float32)
    noise = np.median(np.abs(cv2.sepFilter2D(picture, -1, second, second)[::2, ::2])) / 6 / 0.6745
    return blur(picture, float(np.clip(0.28 * noise / _NOISE, 0.3, 1.0)))


def textures(picture: Floats) -> Floats:
    """How much the grey level varies near each pixel, in each of four directions."""
    grey = 255 * picture.mean(axis=2, keepdims=True)
    steps = np.dstack(list(np.abs(neighbour_steps(grey)).astype(np.uint8)))
    # A median, unlike a mean, does not take the object's own edge for a band of texture.
    return blur(cv2.medianBlur(steps, 7).astype(np.float32) / 255, 1.0)


@dataclass(frozen=True, eq=False)
class Palette:
    """A picture's pixels sorted into a few kinds, so that a distribution is a histogram.

    Attributes:
        centres: (kinds, features).
        codes: (height, width), the kind of each pixel.
    """

    centres: Floats
    codes: Ints

    @classmethod
    def of(cls, features: Floats) -> "Palette":
        """By k-means on (height, width, features)."""
        rows = features.reshape(-1, features.shape[2])
        sample = rows[np.random.default_rng(0).integers(len(rows), size=_SAMPLES)]
        centres = np.unique(sample[:_KINDS], axis=0)
        for _ in range(4):
            members = _nearest(sample, centres) == np.arange(len(centres))[:, None]
            members = members[members.any(axis=1)].astype(np.float32)
            centres = members @ sample / members.sum(axis=1, keepdims=True)
        return cls(centres, _nearest(rows, centres).reshape(features.shape[:2]))

    def evidence(self, inside: Floats, outside: Floats, local: bool = True) -> Floats:
        """log p(pixel | object) - log p(pixel | background), from each pixel's weight in each.

        With `local`, each distribution mixes in the histogram of the pixels nearby.
        """
        height, width = self.codes.shape
        side = max(np.sqrt(height * width) / _CELLS, 1)
        rows, columns = (
            (np.arange(height) / side).astype(int),
            (np.arange(width) / side).astype(int),
        )
        grid = (rows[-1] + 1, columns[-1] + 1, len(self.centres))
        bins = (rows[:, None] * grid[1] + columns) * grid[2] + self.codes
        # Each count is shared with similar kinds, or a rare one would just repeat its guess.
        gaps = ((self.centres[:, None] - self.centres) ** 2).sum(axis=2)
        spacing = np.median(np.sort(gaps, axis=1)[:, :2].max(axis=1)) + 1e-9
        kinship = np.exp(-gaps / (spacing))
        kinship /= kinship.sum(axis=1, keepdims=True)

        def density(weights: Floats) -> Floats:
            counts = np.bincount(bins.ravel(), weights.ravel(), np.prod(grid)).reshape(grid)
            counts = (counts @ kinship).astype(np.float32) + 1e-9
            overall = counts.sum(axis=(0, 1)) / counts.sum()
            near = blur(counts, _REACH) + 0.02 * side**2 * overall
            near /= near.sum(axis=2, keepdims=True)
            return overall + local * _LOCAL_SHARE * (near - overall)

        object_, background = density(inside), density(outside)
        return _log_odds(object_, background, 0.02 / grid[2]).ravel()[bins]


def features(picture: Floats, inside: Floats) -> Floats:
    """Colour and texture. Texture counts as far as it tells `inside` from the rest better."""
    colour, texture = colours(picture), textures(picture)
    ratio = _separation(texture, inside) / (_separation(blur(colour, 2.5), inside) + 1e-6)
    if ratio <= 1:
        return colour
    weight = min(ratio - 1, 4) * np.sqrt(_spread(colour) / (_spread(texture) + 1e-12))
    return np.dstack([colour, np.float32(weight) * texture])


@dataclass(frozen=True, eq=False)
class ColourCounts:
    """Histograms of the colours of backgrounds and of their objects, as (2, bins)."""

    counts: Floats

    @classmethod
    def of(cls, picture: Floats, inside: Floats) -> "ColourCounts":
        """From a picture from 0 to 1, and the object's share of each of its pixels."""
        bins, sides = _bins(picture).ravel(), (1 - inside, inside)
        counts = np.array([np.bincount(bins, side.ravel(), _BINS**3) for side in sides])
        return cls(counts / (counts.sum(axis=1, keepdims=True) + 1e-9))

    def __add__(self, other: "ColourCounts") -> "ColourCounts":
        return ColourCounts(self.counts + other.counts)

    def evidence(self, picture: Floats) -> Floats:
        """The log likelihood ratio of each pixel, which is 0 for colours never seen."""
        cube = gaussian_filter(self.counts.reshape(2, *[_BINS] * 3), (0, 0.6, 0.6, 0.6))
        background, object_ = cube.reshape(2, -1) / cube[0].sum().clip(1e-9)
        return _log_odds(object_, background, 0.1 / _BINS**3)[_bins(picture)]


def _log_odds(object_: Floats, background: Floats, least: float) -> Floats:
    floor = least + _STRAYS * (object_ + background)
    return np.log((object_ + floor) / (background + floor))


def _bins(picture: Floats) -> Ints:
    levels = (picture * (_BINS - 0.01)).astype(np.intp)
    return np.broadcast_to(levels, (*levels.shape[:2], 3)) @ (_BINS**2, _BINS, 1)


def _spread(values: Floats) -> float:
    return float(values[::3, ::3].reshape(-1, values.shape[2]).var(axis=0).sum())


def _separation(values: Floats, inside: Floats) -> float:
    """The squared Mahalanobis distance between the means inside and overall."""
    rows, weights = values[::2, ::2].reshape(-1, values.shape[2]), inside[::2, ::2].ravel()
    rows = rows - rows.mean(axis=0)
    gap = weights @ rows / (weights.sum() + 1e-9)
    return float(gap @ np.linalg.solve(rows.T @ rows / len(rows) + 1e-6 * np.eye(len(gap)), gap))


def _nearest(rows: Floats, centres: Floats) -> Ints:
    halves = 0.5 * (centres**2).sum(axis=1)
    parts = [(rows[span] @ centres.T - halves).argmax(axis=1) for span in spans(len(rows), 4096)]
    return np.concatenate(parts)
