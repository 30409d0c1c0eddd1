"""One object's mask, carried from frame to frame by optical flow and local colour."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Bools, Floats
from pullback.data.shapes.packed import PackedMask
from pullback.vision.pictures import Window, box_of, resize
from pullback.vision.propagation.relabelling import LAB_WEIGHTS, Labelled, labelled, relabel
from pullback.vision.propagation.soft_masks import SoftMask

# A larger window is scaled down to this area. The flow needs sides of at least `_MIN_SIDE`.
_MAX_PIXELS, _MIN_SIDE = 1 << 18, 32
# The window's margin, as a share of the object's side and in pixels, beside twice its speed.
_MARGIN, _MIN_MARGIN = 0.05, 16
# A leap is taken if it leaves less than this share of the flow's misfit.
_LEAP_GAIN = 0.7
# The object is lost once its colours are this far from its own towards its surroundings'.
# A change since the key frame counts for less than one since the last.
_MAX_CHANGE, _SLOWLY = 0.6, 0.6
# Frames share one stretch of contrast until the median lightness jumps by this much, out of 255.
_MAX_FLICKER = 12
# The stretch follows each frame's own by this share, so that bleaching is no change of colour.
_FADING = 0.25
# A thin part is gone once the lightness around it has changed by this much. Its level outvotes
# another guess that has it one pixel off, so that the two do not cancel.
_MAX_DETAIL_CHANGE, _DETAIL_LEVEL = 15, 3


class MaskPropagator:
    """Follows an object from a key frame, in a window that moves with it.

    Args:
        frame: the key frame, as `as_picture` gives it. No frame may be changed afterwards.
        mask: the object in it.
        speed: how many pixels a frame it is expected to move.

    Attributes:
        likeness: how like the key frame each pixel of the last window looks, from 0 to 1.
    """

    def __init__(self, frame: NDArray[Any], mask: PackedMask, speed: float = 0) -> None:
        self._frame, self._speed = frame, speed
        self._window = self._key_window = window = self._window_around(np.array(mask.box))
        self._range = _range(frame, window)
        inside = window.unpack(mask)
        self._lab = _lab(frame, window, self._range)
        self._levels = 2 * resize(inside, window.size) - 1
        self._key = labelled(self._lab, self._levels)
        self._colours = self._key_colours = _histograms(self._lab, self._levels)
        self._details: Any = _thin_parts(inside, max(window.pixel.max(), 1))
        # Each pixel's place on the window's grid and on the key's; and whence it came on the key's.
        self._grid = self._places = self._origins = window.places(window)
        self._box, self._drift, self._is_lost = np.array(mask.box), 0.0, False
        self.likeness: Floats = np.ones(window.size, np.float32)

    def advance(self, frame: NDArray[Any]) -> SoftMask:
        """The object in the next frame. If it is lost, it is next sought where it was last seen."""
        window = self._move_window()
        lab = _lab(frame, window, contrast := self._range)
        if abs(np.median(lab[::4, ::4, 0] - self._lab[::4, ::4, 0].astype(int))) > _MAX_FLICKER:
            lab = _lab(frame, window, contrast := _range(frame, window))
        previous = labelled(self._lab, self._levels)
        sources = self._grid + _flow(lab, self._lab)
        if (leap := _leap(previous, lab, sources)) is not None:
            sources = self._grid - leap
        origins = _warp(self._origins, sources)
        key = _warp(self._key, origins)
        levels, self.likeness = relabel(lab, _warp(previous, sources), key)
        colours = _histograms(lab, levels)
        fine = resize(levels, window.full_size)
        if self._details is not None:
            lighter = np.subtract(lab[..., 0], key[..., 0], dtype=np.float32)
            fine = self._with_details(fine, origins - self._places, lighter)
        x, y, width, height = box_of(fine > 0)
        box = np.add((y, x, y + height, x + width), window.bounds[:2] * 2)
        change = _change(self._colours, colours)
        # What comes back must be more like the object than what merely stays.
        novelty = max(change * (1 + self._is_lost), _SLOWLY * _change(self._key_colours, colours))
        self._is_lost = not width or novelty > _MAX_CHANGE
        if self._is_lost:
            return SoftMask(window, np.full_like(fine, -1), np.inf)
        self._speed = max(0.7 * self._speed, np.abs(box - self._box).reshape(2, 2).min(0).max())
        self._frame, self._lab, self._box, self._colours = frame, lab, box, colours
        self._levels, self._origins, self._drift = 1.5 * levels, origins, self._drift + change
        self._range = contrast + _FADING * (_range(frame, window) - contrast)
        unlike = 1 - np.average(self.likeness, weights=(levels > 0) + 1e-9)
        # The factors are rounded from a least-squares fit to real errors.
        return SoftMask(window, fine, float(0.01 + 2.5 * self._drift + 0.85 * unlike**2))

    def correct(self, mask: PackedMask) -> None:
        """Go on from a better mask of the last frame."""
        self._box = np.array(mask.box)
        window = self._move_window()
        self._levels = 2 * resize(window.unpack(mask), window.size) - 1

    def _move_window(self) -> Window:
        if (window := self._window_around(self._box)) != self._window:
            self._lab = _lab(self._frame, window, self._range)
            self._levels = window.regrid(self._levels, self._window, -1)
            shifts = window.regrid(self._origins - self._places, self._window)
            self._grid, self._places = window.places(window), window.places(self._key_window)
            self._origins, self._window = self._places + shifts, window
        return window

    def _window_around(self, box: NDArray[Any]) -> Window:
        margin = _MARGIN * (box[2:] - box[:2]).max() + _MIN_MARGIN + 2 * self._speed
        # In steps of 8 pixels, so that the window often stays as it is.
        box = 8 * np.rint((box + margin * np.array([-1, -1, 1, 1])) / 8)
        window = Window.of(box, self._frame.shape)
        return window.scaled(np.sqrt(_MAX_PIXELS / np.prod(window.size)), _MIN_SIDE)

    def _with_details(self, levels: Floats, shifts: Floats, lighter: Floats) -> Floats:
        """Put back the key's thin parts, which the votes wear away, where they still look alike."""
        full, key = self._window.scaled(1), self._key_window
        # A rough flow could part around a line, so that no pixel comes from it.
        shifts = np.asarray(cv2.blur(shifts, (15, 15)), np.float32)
        # A shift of under one of the grid's pixels may be the flow's noise.
        moves = shifts * (np.abs(shifts.view(np.complex64)) > 0.9)
        if key.size == key.full_size and full == self._window:
            places = self._places + moves
        else:
            places = full.places(key.scaled(1)) + resize(moves * key.pixel, full.size)
        details = cv2.remap(self._details, places, None, cv2.INTER_NEAREST)
        # A line that crosses a coarse grid changes its pixels, but not their local mean.
        is_seen = resize(np.abs(cv2.blur(lighter, (5, 5))), full.size) < _MAX_DETAIL_CHANGE
        return np.where((details != 0) & is_seen, _DETAIL_LEVEL * details, levels)


def _range(frame: NDArray[Any], window: Window) -> Floats:
    return np.percentile(window.read(frame)[::2, ::2], (0.05, 99.95))


def _lab(frame: NDArray[Any], window: Window, contrast: Floats) -> NDArray[Any]:
    """A window of a grey or RGB frame as 8-bit Lab, from black to white over `contrast`."""
    (low, high), pixels = contrast, window.read(frame)
    gain = 255 / (high - low or 1)
    rgb = cv2.addWeighted(pixels, gain, pixels, 0, -gain * low, dtype=cv2.CV_8U)
    return cv2.cvtColor(rgb if rgb.ndim == 3 else cv2.merge([rgb] * 3), cv2.COLOR_RGB2LAB)


def _thin_parts(mask: Bools, pixel: float) -> NDArray[np.int8] | None:
    """1 on the lines, and -1 in the slits, that are too thin for a grid of that pixel size."""
    side = 2 * int(pixel) + 1
    pixels, square = mask.view(np.uint8), np.ones((side, side), np.uint8)
    details = cv2.morphologyEx(pixels, cv2.MORPH_TOPHAT, square).view(np.int8)
    details -= cv2.morphologyEx(pixels, cv2.MORPH_BLACKHAT, square).view(np.int8)
    # The corners that any outline has are left to the votes.
    _, parts, boxes, _ = cv2.connectedComponentsWithStats((details != 0).view(np.uint8))
    details *= (boxes[:, 2:4].max(axis=1) > 2 * side)[parts]
    return details if details.any() else None


def _histograms(lab: NDArray[np.uint8], levels: Floats) -> Floats:
    """The roots of each channel's distribution, inside the object and outside; (2, 3, bins)."""
    step = 1 + levels.size // 50_000
    lab, levels = lab[::step].copy(), levels[::step]
    sides = [(side * levels > 0).view(np.uint8) for side in (1, -1)]
    counts = [[cv2.calcHist([lab], [k], side, [64], (0, 256)) for k in range(3)] for side in sides]
    smooth = cv2.GaussianBlur(np.reshape(counts, (6, -1)), (9, 1), 1.5).reshape(2, 3, -1)
    return np.sqrt(smooth / smooth.sum(axis=2, keepdims=True).clip(1e-9))


def _change(before: Floats, after: Floats) -> float:
    """How unlike the object has become, as a share of how unlike its surroundings are to it.

    Both are squared Hellinger distances from its earlier colours.
    """
    inside, outside = ((after - before[0]) ** 2).sum(axis=(1, 2)) / 2
    return float(inside / (outside + 0.03))


def _flow(lab: NDArray[np.uint8], before: NDArray[np.uint8]) -> Floats:
    flow: Any = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    # The preset stops at half resolution, where thin limbs move with the background.
    flow.setFinestScale(0)
    flow.setPatchStride(4)
    # The votes place the outline, so a finer flow than this gains nothing.
    flow.setGradientDescentIterations(12)
    flow.setVariationalRefinementIterations(0)
    return flow.calc(lab[..., 0].copy(), before[..., 0].copy(), None)


def _warp(image: NDArray[Any], sources: Floats) -> NDArray[Any]:
    return cv2.remap(image, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _leap(previous: Labelled, lab: NDArray[np.uint8], sources: Floats) -> Floats | None:
    """The object's shift, if that explains the new frame much better than the flow does.

    Flow works from coarse to fine, and so loses an object that moves by about its own size.
    """
    inside = (previous[..., 3] > 127).view(np.uint8)
    left, top, width, height = cv2.boundingRect(inside)
    if not 0 < width * height < inside.size / 8:
        return None
    box = np.s_[top : top + height, left : left + width]
    colours, template, mask = lab * LAB_WEIGHTS, previous[box][..., :3] * LAB_WEIGHTS, inside[box]
    x, y = cv2.minMaxLoc(cv2.matchTemplate(colours, template, cv2.TM_SQDIFF, mask=mask))[2]
    landed = np.s_[y : y + height, x : x + width]
    shifted, flowed = (
        cv2.norm(colours[landed], guess, cv2.NORM_L1, mask)
        for guess in (template, _warp(previous, sources[landed])[..., :3] * LAB_WEIGHTS)
    )
    return np.array([x - left, y - top], np.float32) if shifted < _LEAP_GAIN * flowed else None
