"""What annotation files hold: objects drawn on frames, and how they join into tracks."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pullback.core import limits
from pullback.core.arrays import Floats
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
    #: Its video or image, where the file has several that are independent.
    film: str = ""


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


def join_drawings(drawings: Sequence[Drawing], frames: Mapping[str, range]) -> list[Track]:
    """A sequence over its film's `frames` for each identity, and a shape for each other drawing."""
    followed: dict[tuple[str, int | str], dict[int, list[Drawing]]] = defaultdict(dict)
    singles = []
    for each in drawings:
        if each.film not in frames or each.identity is None or each.frame is None:
            singles.append(each)
        else:
            followed[each.film, each.identity].setdefault(each.frame, []).append(each)
    lengths = [frames[film].stop - frames[film].start for film, _ in followed]
    limits.FRAMES.check(max(lengths, default=0), "The sequence")
    limits.OBJECT_FRAMES.check(sum(lengths), "The sequence")
    sequences = []
    for (film, identity), by_frame in followed.items():
        first = next(iter(by_frame.values()))[0]
        shapes = [
            unite([part.shape for part in by_frame.get(number, [])], first.size)
            for number in frames[film]
        ]
        key = f"{film}/{identity}" if film else identity
        sequences.append(Track(shapes, True, first.size, key, first.labels, film=film))
    still = [Track([x.shape], False, x.size, x.name, x.labels, film=x.film) for x in singles]
    return sequences + still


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
