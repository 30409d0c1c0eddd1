"""A sequence of masks as pictures of one figure, at one place and size and facing one way."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import fft

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.errors import InputError
from pullback.data.shapes.collection import ShapeSet
from pullback.data.shapes.components import connected_parts
from pullback.data.shapes.packed import PackedMask
from pullback.data.shapes.shape import Shape
from pullback.data.shapes.tracks import Frame
from pullback.motion.kernels import draw_crops, find_landmarks

ROWS, COLUMNS = 96, 72
#: The rows that the figure's usual height fills, and those above its head.
FIGURE_ROWS, _HEADROOM = 77, 11.5
# A figure that is mostly wider than this, in heights, is shrunk to fit, as a horse or a fish is.
_WIDEST = 0.8
_PIECE_FRAMES = 256
_OUTLINE_PIXELS = 128
# A part counts if it has this share of the largest part's area, and is this near to the others,
# in roots of the area. A person is about 2.5 of those high.
_SMALLEST_PART, _REACH = 0.03, 0.6


@dataclass(frozen=True, eq=False)
class Figure:
    """The usable frames of a run of masks.

    Attributes:
        pictures: (usable frames, ROWS, COLUMNS), the share of each cell that the figure covers.
        widths: the width of its box in each of those frames, in heights of the figure.
        frames: the number of each in the run.
    """

    pictures: Floats
    widths: Floats
    frames: Ints

    @classmethod
    def of(cls, run: Sequence[Frame]) -> "Figure":
        """From frames of which at least one is not empty."""
        frames = np.array([number for number, frame in enumerate(run) if frame is not None])
        crops, places, is_cut = zip(*_crops([run[number] for number in frames]), strict=True)
        landmarks = np.empty((len(crops), 4))
        find_landmarks(*_end_to_end(crops), landmarks)
        areas, centres, tops, bottoms = landmarks.T
        # Frames that hold only specks, or a figure on its way in or out, would spoil the trend.
        usable = areas > 0.05 * np.quantile(areas, 0.9)
        if np.mean(np.compress(usable, is_cut)) < 0.5:
            usable &= np.logical_not(is_cut)
        heights = _trend(frames, np.maximum(bottoms - tops, 0.3 * np.sqrt(areas)), usable)
        bulk = areas / heights**2
        kept = np.flatnonzero(usable & (bulk > 0.5 * np.median(bulk[usable])))

        shown, heights = _end_to_end([crops[each] for each in kept]), heights[kept]
        widths = shown[1][:, 1] / heights
        sides = heights / FIGURE_ROWS * max(1, np.median(widths) / _WIDEST)
        corners = np.column_stack([tops, centres])[kept] - np.outer(sides, (_HEADROOM, COLUMNS / 2))
        # A lost head or arm moves the landmarks, but hardly the best overlap with the other frames.
        corners += 2 * sides[:, None] * _offsets(_drawn(shown, corners, sides, shrink=2))
        pictures = _drawn(shown, corners, sides)
        path = (centres + places)[kept]
        if _faces_left(pictures, (path[-1] - path[0]) / heights.mean()):
            pictures = np.ascontiguousarray(pictures[:, :, ::-1])
        return cls(pictures, widths, frames[kept])


def pieces(cases: ShapeSet) -> list[tuple[int, int, Sequence[Frame]]]:
    """(case, first frame, frames) for runs that are short enough to hold as pictures."""
    found = []
    for case, track in enumerate(cases.tracks):
        present = [number for number, frame in enumerate(track.frames) if frame is not None]
        if not present:
            raise InputError(f"every frame of {cases.describe(case)} is empty; leave it out")
        if not track.is_sequence:
            raise InputError(
                f"{cases.describe(case)} is a single shape; give a list of sequences, "
                "each (frames, height, width), or use ShapeClassifier for single shapes"
            )
        span = np.arange(present[0], present[-1] + 1)
        for part in np.array_split(span, -(-len(span) // _PIECE_FRAMES)):
            run = track.frames[part[0] : part[-1] + 1]
            if any(frame is not None for frame in run):
                found.append((case, int(part[0]), run))
    return found


def _crops(frames: list[Any]) -> Iterator[tuple[Ints, float, bool]]:
    """Each frame's figure, the column where it starts, and whether the image's side cuts it."""
    extents = [np.ptp(frame.points, axis=0).max() for frame in frames if isinstance(frame, Shape)]
    for frame in frames:
        if isinstance(frame, PackedMask):
            crop, left = _without_specks(frame.crop())
            left += frame.box[1]
            yield crop, left, left == 0 or left + crop.shape[1] == frame.size[1]
        else:
            scale, corner = _OUTLINE_PIXELS / max(extents), frame.points.min(axis=0)
            mask = frame.transform(scale, 1 - scale * corner).to_mask((_OUTLINE_PIXELS + 3,) * 2)
            # An outline may be too thin to cover a pixel.
            mask[1, 1] |= not mask.any()
            crop, left = _without_specks(mask)
            yield crop, left + scale * corner[0], False


def _without_specks(mask: Bools) -> tuple[Ints, int]:
    """The largest part and the sizeable ones near it, cropped, and the crop's first column."""
    pixels = mask.view(np.uint8)
    labels, boxes, areas = connected_parts(pixels)
    starts, ends = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
    if len(areas) > 1:
        sizeable = areas >= _SMALLEST_PART * areas.max()
        reach = _REACH * np.sqrt(areas[sizeable].sum())
        kept = areas == areas.max()
        for _ in range(2):
            gaps = np.maximum(starts - ends[kept].max(axis=0), starts[kept].min(axis=0) - ends)
            kept = sizeable & (gaps.max(axis=1) < reach)
        pixels = np.append(False, kept).take(labels).view(np.uint8)
        starts, ends = starts[kept], ends[kept]
    (left, top), (right, bottom) = starts.min(axis=0).tolist(), ends.max(axis=0).tolist()
    return pixels[top:bottom, left:right], left


def _end_to_end(crops: Sequence[Ints]) -> tuple[Ints, Ints]:
    """The pixels of all crops, and their (crops, 2) sizes."""
    return np.concatenate(crops, axis=None), np.array([crop.shape for crop in crops], np.int64)


def _trend(frames: Ints, heights: Floats, usable: Bools) -> Floats:
    """The apparent size: a smooth curve near the top of the heights, which lost limbs lower."""
    times = (frames - frames.mean()) / len(frames)
    powers = np.vander(times, min(int(usable.sum()) // 12, 2) + 1)
    logs, weights = np.log(heights), usable.astype(float)
    for _ in range(12):
        fitted = powers @ np.linalg.lstsq(powers * weights[:, None], logs * weights)[0]
        weights = usable * np.sqrt(np.where(logs > fitted, 0.7, 0.3) / (abs(logs - fitted) + 0.01))
    return np.exp(fitted.clip(logs[usable].min(), logs[usable].max()))


def _drawn(crops: tuple[Ints, Ints], corners: Floats, sides: Floats, shrink: int = 1) -> Floats:
    pictures = np.empty((len(sides), ROWS // shrink, COLUMNS // shrink), np.float32)
    draw_crops(*crops, np.ascontiguousarray(corners), sides * shrink, pictures)
    return pictures


def _offsets(pictures: Floats) -> Floats:
    """How many rows and columns each picture lies off the others, by correlation with the mean."""
    spectra = fft.rfft2(pictures)
    overlaps = fft.irfft2(spectra * spectra.mean(axis=0).conj())
    each, size = np.arange(len(pictures)), np.array(pictures.shape[1:])
    peaks = np.column_stack(np.unravel_index(overlaps.reshape(len(each), -1).argmax(axis=1), size))
    offsets = (peaks + size // 2) % size - size / 2
    for axis, step in enumerate(np.eye(2, dtype=int)):
        before, at, after = (overlaps[each, *((peaks + k * step) % size).T] for k in (-1, 0, 1))
        offsets[:, axis] += (after - before) / np.maximum(4 * at - 2 * (before + after), 1e-3)
    return offsets - np.median(offsets, axis=0)


def _faces_left(pictures: Floats, travel: float) -> bool:
    """By the way the figure travels, in heights, or on the spot by the way its knees bend."""
    if abs(travel) > 1:
        return travel < 0
    chest, thighs, shins = (
        part @ (np.arange(COLUMNS) - (COLUMNS - 1) / 2) / (part.sum() + 1e-6)
        for part in np.add.reduceat(pictures.mean(axis=0), [24, 54, 70, 84]).astype(float)[:3]
    )
    return bool(thighs < (chest + 2 * shins) / 3)
