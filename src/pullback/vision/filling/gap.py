"""One object in one gap between keys: where to look, and how to weigh outlines against video."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Bools, Floats
from pullback.core.parallel import run_tasks
from pullback.data.shapes.packed import PackedMask, boxes_of, pack
from pullback.data.shapes.shape import Shape, outlines
from pullback.vision.filling.division import Division
from pullback.vision.filling.keys import Keys
from pullback.vision.filling.lineage import Family
from pullback.vision.filling.outlines import Guide, OutlineVote
from pullback.vision.pictures import Window, mask_error
from pullback.vision.propagation.propagator import MaskPropagator
from pullback.vision.propagation.soft_masks import SoftMask

# The course is taken from up to this many keys on each side of the gap's own.
_KEYS_AROUND = 2
# The error of a propagated mask on its way, as a share of its error on arrival.
_DRIFT = 0.7
_MIN_ERROR = 0.01
# How much a propagator's word counts on the pixels outside its window.
_BEYOND = 0.5


class GapFiller:
    """A `family` from key `gap` to the next. One of the two may lack it."""

    def __init__(
        self,
        keys: Keys,
        gap: int,
        family: Family,
        frames: Sequence[NDArray[Any]],
        guide: Guide | None,
        n_jobs: int | None,
    ) -> None:
        first, last = keys.numbers[gap : gap + 2]
        self._family, self._steps = family, last - first
        ends = [_union(keys, gap + side, tracks) for side, tracks in enumerate(family)]
        boxes = boxes_of(filter(None, ends))
        speed = np.abs(boxes[-1] - boxes[0]).max() / self._steps
        tasks = [(frames[::way], mask, speed) for way, mask in zip((1, -1), ends, strict=True)]
        self._carried = list(run_tasks(_carry, tasks, n_jobs, local=True)) if frames else [[], []]
        margin = (boxes[:, 2:] - boxes[:, :2]).max() // (4 if frames else 2) + 4
        visited = [mask.window.bounds for steps in self._carried for mask, _ in steps]
        bounds = np.array([*visited, *(boxes + margin * np.array([-1, -1, 1, 1]))])
        self._window = window = Window.of([*bounds.min(0)[:2], *bounds.max(0)[2:]], keys.size)
        self._masks = [window.unpack(*filter(None, [mask])) for mask in ends]
        self._arrivals = [
            mask_error(self._levels(steps[-1][0]) > 0, goal) if steps else 1
            for steps, goal in zip(self._carried, self._masks[::-1], strict=True)
        ]
        self._outlines: Division | OutlineVote | None = None
        if len(family.after) == 2:
            daughters = (window.unpack(keys.objects[gap + 1][each]) for each in family.after)
            self._outlines = Division(self._masks[0], *daughters)
            self._birth = self._find_birth(bool(frames))
        elif ends[0] and ends[1]:
            corner = np.array(window.bounds[1::-1])
            masks = _neighbours(keys, gap, family.before[0]) | {first: ends[0], last: ends[1]}
            track = {number: _outline(m).transform(shift=-corner) for number, m in masks.items()}
            self._outlines = OutlineVote(track, first, last, self._masks, guide)

    def at(self, step: int) -> list[tuple[int, SoftMask]]:
        """The tracks and their masks, `step` frames after the first key."""
        mask, (before, after) = SoftMask(self._window, *self._vote(step)), self._family
        if not isinstance(self._outlines, Division) or step < self._birth:
            return [([*before, *after][0], mask)]
        halves = (mask._replace(levels=half) for half in self._outlines.split(mask.levels))
        return list(zip(after, halves, strict=True))

    def _find_birth(self, has_frames: bool) -> int:
        """The step from which the frames show two parts; if they cannot, the middle one."""
        step = self._steps
        if not (has_frames and _is_in_two(self._masks[1])):
            return (step + 1) // 2
        while step > 1 and _is_in_two(self._vote(step - 1)[0] > 0):
            step -= 1
        return step

    def _vote(self, step: int) -> tuple[Floats, float]:
        """The levels in the window, and their expected error."""
        time, both = step / self._steps, (step, self._steps - step)
        if self._outlines is None:
            side = int(not self._family.before)
            levels = self._masks[side] - 0.5
            if self._carried[side]:
                mask = self._carried[side][both[side] - 1][0]
                levels = self._levels(mask)
                if not self._arrivals[side]:
                    return levels, mask.error if mask.error < np.inf else _MIN_ERROR
            # If the frames do not show it come or go, the nearer key decides.
            return np.where((time > 0.5) == side, levels, -1), 2 * min(time, 1 - time)
        levels, error = self._outlines.at(time)
        if not self._carried[0]:
            return levels, error
        weights: Floats = np.full(levels.shape, _weight(error), np.float32)
        total, drifts = weights * levels, []
        for carried, steps, arrival in zip(self._carried, both, self._arrivals, strict=True):
            mask, likeness = carried[steps - 1]
            if mask.error == np.inf:
                continue
            drifts.append(_DRIFT * arrival * (steps / self._steps) ** 0.5)
            grid = Window(mask.window.rows, mask.window.columns, likeness.shape)
            own = self._window.regrid(likeness.astype(np.float32), grid, _BEYOND)
            own *= (1 - arrival) * _weight(drifts[-1])
            total, weights = total + own * self._levels(mask), weights + own
        return total / weights, min(error, _MIN_ERROR + 0.65 * min(drifts, default=np.inf))

    def _levels(self, mask: SoftMask) -> Floats:
        levels = np.full(self._window.size, -1, np.float32)
        top, left, bottom, right = np.subtract(mask.window.bounds, self._window.bounds[:2] * 2)
        levels[top:bottom, left:right] = mask.levels
        return levels


#: A carried mask, and the propagator's `likeness` with it.
_Step = tuple[SoftMask, Floats]


def _carry(frames: Sequence[NDArray[Any]], mask: PackedMask | None, speed: float) -> list[_Step]:
    """A mask on the first frame, carried through the others and kept in half precision."""
    if mask is None:
        return []
    propagator, steps = MaskPropagator(frames[0], mask, speed), []
    for found in map(propagator.advance, frames[1:]):
        levels, likeness = (each.astype(np.float16) for each in (found.levels, propagator.likeness))
        steps.append((found._replace(levels=levels), likeness))
    return steps


def _weight(error: float) -> float:
    """A guess counts for less the larger the error that it has shown, or is expected to have."""
    return float(error + _MIN_ERROR) ** -3


def _union(keys: Keys, key: int, tracks: list[int]) -> PackedMask | None:
    masks = [keys.objects[key][track] for track in tracks]
    return pack(masks[0].unpack() | masks[1].unpack()) if masks[1:] else next(iter(masks), None)


def _is_in_two(mask: Bools) -> bool:
    areas = np.bincount(cv2.connectedComponents(mask.view(np.uint8))[1][mask])
    return bool(np.count_nonzero(areas > 0.15 * areas.sum()) > 1)


def _neighbours(keys: Keys, gap: int, track: int) -> dict[int, PackedMask]:
    """An object's masks on the keys around the gap's, up to one that lacks it."""
    found = {}
    for key, way in ((gap, -1), (gap + 1, 1)):
        for other in range(key + way, key + way * (_KEYS_AROUND + 1), way):
            if not (0 <= other < len(keys.objects) and track in keys.objects[other]):
                break
            found[keys.numbers[other]] = keys.objects[other][track]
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
