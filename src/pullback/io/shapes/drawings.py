"""What annotation files hold: objects drawn on frames, and how they join into tracks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pullback.core import limits
from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.data.shapes.packed import PackedMask, pack
from pullback.data.shapes.shape import Shape
from pullback.data.shapes.tracks import Frame, Size, Track

#: ImageJ, COCO and labelme count from a pixel's corner, and we count from its centre.
CORNER_TO_CENTRE = -0.5
#: Scans of whole slides are far past the limit on pixels, but their polygons need no drawing.
_LONGEST_SIDE = 1_000_000


@dataclass(frozen=True)
class Drawing:
    """One object on one frame or image."""

    shape: Shape | PackedMask | None
    #: What the file calls this drawing.
    name: str
    #: The number of its frame or image, where the file has several.
    frame: int | None = None
    #: What is the same for the drawings of one object on different frames.
    identity: int | str | None = None
    size: Size | None = None
    labels: Mapping[str, str] = field(default_factory=dict)


def stated_size(height: Any, width: Any) -> Size | None:
    """The size of an image as an annotation file gives it, where 0 or nothing means unknown."""
    if not height and not width:
        return None
    if not all(1 <= float(side or 0) <= _LONGEST_SIDE for side in (height, width)):
        raise InputError(
            f"the image's size is given as {height!s:.20} × {width!s:.20}; "
            f"correct it to sides from 1 to {_LONGEST_SIDE:,}"
        )
    return int(height), int(width)


def join_drawings(drawings: Sequence[Drawing], frames: range | None = None) -> list[Track]:
    """A sequence over `frames` for each identity, and a single shape for each other drawing."""
    followed: dict[int | str, dict[int, list[Drawing]]] = {}
    singles = []
    for drawing in drawings:
        if frames is None or drawing.identity is None or drawing.frame is None:
            singles.append(
                Track([drawing.shape], False, drawing.size, drawing.name, drawing.labels)
            )
        else:
            followed.setdefault(drawing.identity, {}).setdefault(drawing.frame, []).append(drawing)
    if frames is None or not followed:
        return singles
    limits.FRAMES.check(frames.stop - frames.start, "The sequence")
    limits.OBJECT_FRAMES.check(len(followed) * len(frames), "The sequence")
    sequences = []
    for identity, by_frame in followed.items():
        first = next(iter(by_frame.values()))[0]
        shapes = [
            unite([part.shape for part in by_frame.get(number, [])], first.size)
            for number in frames
        ]
        sequences.append(Track(shapes, True, first.size, identity, first.labels))
    return sequences + singles


def frame_places(numbers: Floats) -> Ints:
    """Each frame's place from 0, given its number or time, such that a missing step is a gap."""
    distinct, which = np.unique(numbers, return_inverse=True)
    steps = np.diff(distinct)
    if not len(steps):
        return which
    strides = steps / max(float(steps.min()), 1e-9)
    if not np.allclose(strides, np.rint(strides), rtol=0, atol=0.01):
        # The times of a camera jitter, so its shortest step is not its usual one.
        strides = steps / max(float(np.quantile(steps, 0.5, method="lower")), 1e-9)
    places = np.append(0, np.cumsum(np.maximum(np.rint(strides), 1)))
    limits.FRAMES.check(places[-1] + 1, "The sequence, with the gaps in its frame numbers,")
    return places.astype(np.int64)[which]


def unite(parts: Sequence[Frame], size: Size | None) -> Frame:
    """The union of an object's parts. Outlines that are apart keep their own points."""
    present = [part for part in parts if part is not None]
    if len(present) <= 1:
        return present[0] if present else None
    shapes = [part for part in present if isinstance(part, Shape)]
    is_open = [not shape.closed for shape in shapes]
    if any(is_open) and sum(is_open) < len(present):
        raise InputError("one object has both lines and areas; give them different names")
    if len(shapes) == len(present) and (all(is_open) or _boxes_are_apart(shapes)):
        return _side_by_side(shapes)
    masks = Track(present, size=size).masks()
    union = next(masks)
    area = np.count_nonzero(union)
    for mask in masks:
        area += np.count_nonzero(mask)
        union |= mask
    if len(shapes) == len(present) and area == np.count_nonzero(union):
        return _side_by_side(shapes)
    return pack(union)


def rounded_box(low: Floats, high: Floats, radii: Floats) -> Floats:
    """A rectangle with elliptic corners; an ellipse when the radii are half its sides."""
    radii = np.minimum(radii, (high - low) / 2)
    angles = (np.arange(4)[:, None] + np.linspace(0, 1, 33)).ravel() * np.pi / 2
    is_high = np.repeat([(1, 1), (0, 1), (0, 0), (1, 0)], 33, axis=0)
    centres = np.where(is_high, high - radii, low + radii)
    return centres + radii * np.column_stack([np.cos(angles), np.sin(angles)])


def _boxes_are_apart(shapes: Sequence[Shape]) -> bool:
    lows = np.array([shape.points.min(axis=0) for shape in shapes])
    highs = np.array([shape.points.max(axis=0) for shape in shapes])
    return all(
        ((lows < high) & (highs > low)).all(axis=1).sum() <= 1
        for low, high in zip(lows, highs, strict=True)
    )


def _side_by_side(shapes: Sequence[Shape]) -> Shape:
    rings = [ring for shape in shapes for ring in shape.rings]
    return Shape(np.concatenate(rings), np.cumsum([0, *map(len, rings)]), shapes[0].closed)
