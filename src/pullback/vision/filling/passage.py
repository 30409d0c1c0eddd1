"""One object in one gap between keys: where to look, and how to weigh outlines against video."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Bools, Floats
from pullback.data.shapes.packed import PackedMask
from pullback.data.shapes.shape import Shape, outlines
from pullback.shapes.graph.shape_graph import ShapeGraph
from pullback.vision.filling.keys import Keys
from pullback.vision.filling.outlines import OutlineVote, mask_error
from pullback.vision.filling.tracking import Pursuit, lab_pictures

# The course is taken from up to this many keys on each side of the gap's own.
_KEYS_AROUND = 2
# The window's margin is a share of the object's side, or some pixels for each frame of the gap.
# A pursuit starts in the narrow one, and starts again in the wide one if it meets the rim.
_NARROW, _WIDE, _WITHOUT_FRAMES = (0.125, 4), (0.5, 16), (0.5, 0)
# The error of a pursuit on its way, as a share of its error on arrival.
_DRIFT = 0.7
_MIN_ERROR = 0.01
# A key that lacks the object must look clearly more like a pixel to take it away.
_ABSENCE = 0.2


class Passage:
    """The object `label` from key `gap` to the next. One of the two may lack it.

    Attributes:
        window: the rows and columns of the frame to which the object keeps.
    """

    def __init__(
        self,
        keys: Keys,
        gap: int,
        label: int,
        frames: Sequence[NDArray[Any]],
        graph: ShapeGraph | None,
    ) -> None:
        first, last = keys.numbers[gap : gap + 2]
        both = [objects.get(label) for objects in keys.objects[gap : gap + 2]]
        ends = [mask for mask in both if mask]
        self._steps = last - first
        self._pursuits: list[Pursuit] = []
        for share, detour in (_NARROW, _WIDE) if frames else (_WITHOUT_FRAMES,):
            self.window = window = _window(ends, share, detour * self._steps)
            self._masks = [_seen_in(window, mask) for mask in both]
            if frames:
                pictures = lab_pictures([frame[window] for frame in frames])
                self._pursuits = [Pursuit(pictures[::way], *self._masks[::way]) for way in (1, -1)]
            if not any(_meets_rim(each.extent, window, keys.size) for each in self._pursuits):
                break
        self._outlines = None
        if len(ends) == 2:
            corner = np.array([window[1].start, window[0].start])
            track = {
                keys.numbers[key]: _outline(keys.objects[key][label]).transform(shift=-corner)
                for key in _keys_showing(keys, gap, label)
            }
            self._outlines = OutlineVote(track, first, last, self._masks, graph)

    def at(self, step: int) -> tuple[Floats, float]:
        """The soft mask in the window, `step` frames after the first key, and its likely error."""
        time = step / self._steps
        if self._outlines is None:
            # Nothing tells when it comes or goes, so the nearer key decides.
            soft, error = self._masks[time > 0.5] * np.float32(2) - 1, 2 * min(time, 1 - time)
        else:
            soft, error = self._outlines.at(time)
        if not self._pursuits:
            return soft, error
        weights = np.full(soft.shape, _weight(error), np.float32)
        total, masks, drifts = weights * soft, [], []
        for pursuit, steps in zip(self._pursuits, (step, self._steps - step), strict=True):
            guess, support = pursuit.at(steps)
            # With an object that comes or goes, neither pursuit can arrive, so looks alone decide.
            arrival = pursuit.error if self._outlines else 0
            drifts.append(_DRIFT * arrival * (steps / self._steps) ** 0.5)
            trust = 1 - arrival if pursuit.extent.any() else _ABSENCE * (not self._outlines)
            own = support * (trust * _weight(drifts[-1]))
            total, weights = total + own * guess, weights + own
            masks.append(guess > 0)
        tracked = _MIN_ERROR + 0.65 * min(drifts) if self._outlines else mask_error(*masks) / 4
        return total / weights, min(error, tracked)


def _weight(error: float) -> float:
    """A guess counts for less the larger the error that it has shown, or is expected to have."""
    return float(error + _MIN_ERROR) ** -3


def _window(masks: list[PackedMask], share: float, least_margin: int) -> tuple[slice, slice]:
    boxes = np.array([mask.box for mask in masks])
    margin = max(int(share * (boxes[:, 2:] - boxes[:, :2]).max()) + 4, least_margin)
    low = np.maximum(boxes[:, :2].min(axis=0) - margin, 0)
    high = np.minimum(boxes[:, 2:].max(axis=0) + margin, masks[0].size)
    return slice(low[0], high[0]), slice(low[1], high[1])


def _seen_in(window: tuple[slice, slice], mask: PackedMask | None) -> Bools:
    rows, columns = window
    seen = np.zeros((rows.stop - rows.start, columns.stop - columns.start), bool)
    if mask:
        top, left, bottom, right = np.subtract(mask.box, (rows.start, columns.start) * 2)
        seen[top:bottom, left:right] = mask.crop()
    return seen


def _meets_rim(region: Bools, window: tuple[slice, slice], size: tuple[int, ...]) -> bool:
    """Whether a region of the window reaches a side beyond which the frame goes on."""
    return any(
        (span.start > 0 and lines[0].any()) or (span.stop < length and lines[-1].any())
        for lines, span, length in zip((region, region.T), window, size, strict=True)
    )


def _keys_showing(keys: Keys, gap: int, label: int) -> list[int]:
    """The gap's two keys, and those next to them up to one that lacks the object."""
    found = [gap, gap + 1]
    for key, way in ((gap, -1), (gap + 1, 1)):
        for other in range(key + way, key + way * (_KEYS_AROUND + 1), way):
            if not (0 <= other < len(keys.objects) and label in keys.objects[other]):
                break
            found.append(other)
    return found


def _outline(mask: PackedMask) -> Shape:
    """The outline, drawn out a little past the frame's border so that it does not come off it."""
    (top, left, bottom, right), (height, width) = mask.box, mask.size
    touches = np.array([[top == 0, bottom == height], [left == 0, right == width]])
    if not touches.any():
        return outlines([mask])[0]
    pads = touches * (min(bottom - top, right - left) // 8 + 1)
    shape = Shape.from_mask(np.pad(mask.crop(), pads, mode="edge"))
    return shape.transform(shift=(left - pads[1, 0], top - pads[0, 0]))
