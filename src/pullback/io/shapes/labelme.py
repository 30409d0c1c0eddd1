"""labelme's JSON: the shapes drawn on one image."""

import base64
import io
from collections import Counter
from typing import Any

import numpy as np
from PIL import Image

from pullback.core import limits
from pullback.core.arrays import Floats
from pullback.data.shapes.inputs import naming
from pullback.data.shapes.packed import PackedMask, pack
from pullback.data.shapes.shape import Shape
from pullback.data.shapes.tracks import Frame, Size, Track
from pullback.io.shapes.drawings import CORNER_TO_CENTRE, Drawing, rounded_box, stated_size, unite


def read_labelme(document: dict[str, Any], notes: list[str]) -> list[Drawing]:
    """One drawing an object. Shapes with the same label and group id are parts of one.

    A label that recurs without a group id is numbered in the order of drawing: car, car 2.
    `_background_` is cut out of whatever was drawn before it.
    """
    size = stated_size(document.get("imageHeight"), document.get("imageWidth"))
    objects: dict[tuple[str, str], list[Frame]] = {}
    seen: Counter[str] = Counter()
    for entry in document["shapes"]:
        label, kind = str(entry["label"]), entry.get("shape_type") or "polygon"
        if kind in ("point", "points") or label == "__ignore__":
            notes.append(f"skipped the {kind} labelled {label}")
            continue
        if label == "_background_":
            hole = _shape(entry, kind, size)
            objects = {
                key: [_without(unite(parts, size), hole, size)] for key, parts in objects.items()
            }
            continue
        if entry.get("group_id") is None:
            seen[label] += 1
            name = label if seen[label] == 1 else f"{label} {seen[label]}"
        else:
            name = f"{label} (group {entry['group_id']})"
        with naming(name):
            objects.setdefault((name, label), []).append(_shape(entry, kind, size))
    return [
        Drawing(shape, name, None, name, size, {"category": label})
        for (name, label), parts in objects.items()
        if (shape := unite(parts, size))
    ]


def _without(shape: Frame, hole: Frame, size: Size | None) -> Frame:
    if not (getattr(shape, "closed", True) and getattr(hole, "closed", True)):
        return shape
    mask, cut = Track([shape, hole], size=size).masks()
    return pack(mask & ~cut) if (mask & cut).any() else shape


def _shape(entry: dict[str, Any], kind: str, size: Size | None) -> Frame:
    points = np.array(entry["points"], float).reshape(-1, 2)
    if kind == "mask":
        return _pasted(entry["mask"], points, size)
    points += CORNER_TO_CENTRE
    if kind == "rectangle":
        points = rounded_box(points.min(axis=0), points.max(axis=0), np.zeros(2))
    elif kind == "circle":
        radius = np.hypot(*(points[1] - points[0]))
        points = rounded_box(points[0] - radius, points[0] + radius, np.full(2, radius))
    return Shape.from_points(points, closed=kind not in ("line", "linestrip"))


def _pasted(encoded: str, corners: Floats, size: Size | None) -> PackedMask | None:
    """A mask is stored as a PNG of its bounding box."""
    left, top = map(int, corners.min(axis=0))
    with Image.open(io.BytesIO(base64.b64decode(encoded)), formats=["PNG"]) as patch:
        height, width = size or (top + patch.height, left + patch.width)
        limits.PIXELS.check(max(height * width, patch.height * patch.width), "Its image")
        canvas = Image.new("L", (width, height))
        canvas.paste(patch.convert("L"), (left, top))
    return pack(np.asarray(canvas) > 0)
