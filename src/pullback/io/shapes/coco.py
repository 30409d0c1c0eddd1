"""COCO instance annotations: polygons, and run lengths as lists or as compressed text."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from pullback.core import limits
from pullback.core.arrays import Bools, Ints
from pullback.core.errors import InputError
from pullback.core.extras import import_extra
from pullback.core.progress import track
from pullback.data.names import name_some
from pullback.data.shapes.inputs import naming
from pullback.data.shapes.packed import PackedMask, pack
from pullback.data.shapes.shape import Shape
from pullback.data.shapes.tracks import Frame, Size
from pullback.io.media.frames import file_numbers
from pullback.io.shapes.drawings import CORNER_TO_CENTRE, Drawing, stated_size, unite


def read_coco(document: dict[str, Any], notes: list[str]) -> tuple[list[Drawing], list[int]]:
    """A drawing for each annotation, and the frame number of each image.

    Annotations that share a `track_id` are one object.
    """
    images = {image["id"]: image for image in document["images"]}
    numbers = dict(zip(images, _frame_numbers(list(images.values())), strict=True))
    categories = {each["id"]: str(each["name"]) for each in document.get("categories", [])}
    annotations = document["annotations"]
    drawings, skipped = [], []
    for place, annotation in enumerate(track(annotations, "Reading COCO", len(annotations))):
        name = str(annotation.get("id", place))
        with naming(f"annotation {name}"):
            image = images.get(annotation["image_id"])
            if image is None:
                raise InputError(f"its image {annotation['image_id']} is not listed; add it")
            size = stated_size(image.get("height"), image.get("width"))
            shape = _segmentation(annotation.get("segmentation"), size, notes)
        if shape is None:
            skipped.append(name)
            continue
        category = annotation.get("category_id", "")
        labels = {
            "category": categories.get(category, str(category)),
            "image": str(image.get("file_name", image["id"])),
        }
        identity = annotation.get("track_id", (annotation.get("attributes") or {}).get("track_id"))
        if identity is not None and not isinstance(identity, int):
            identity = str(identity)
        if identity is not None and "video_id" in image:
            identity = f"{image['video_id']}/{identity}"
        drawings.append(Drawing(shape, name, numbers[image["id"]], identity, size, labels))
    if skipped:
        notes.append(f"skipped {len(skipped)} annotations with no area: {name_some(skipped)}")
    return drawings, list(numbers.values())


def write_coco(path: Path, frames: Iterable[tuple[int, Size, dict[int, PackedMask]]]) -> None:
    """Write compressed run lengths, with each object's label as its `track_id`."""
    codec = import_extra("pycocotools.mask", "Writing COCO", "pycocotools")
    images = []
    annotations: list[dict[str, Any]] = []
    for number, (height, width), objects in frames:
        image = {"id": number + 1, "frame_id": number, "file_name": f"frame{number:05d}.png"}
        images.append({**image, "height": height, "width": width})
        for label, packed in objects.items():
            runs = codec.encode(np.asfortranarray(packed.unpack(), np.uint8))
            top, left, bottom, right = packed.box
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image["id"],
                    "category_id": 1,
                    "track_id": label,
                    "segmentation": {"size": [height, width], "counts": runs["counts"].decode()},
                    "area": int(codec.area(runs)),
                    "bbox": [left, top, right - left, bottom - top],
                    "iscrowd": 0,
                }
            )
    document = {"info": {}, "licenses": [], "categories": [{"id": 1, "name": "object"}]}
    path.write_text(json.dumps({**document, "images": images, "annotations": annotations}))


def _frame_numbers(images: list[dict[str, Any]]) -> list[int]:
    if all("frame_id" in image for image in images):
        return [int(image["frame_id"]) for image in images]
    files = [Path(str(image.get("file_name", ""))) for image in images]
    return file_numbers(files) or list(range(len(images)))


def _segmentation(segmentation: Any, size: Size | None, notes: list[str]) -> Frame:
    if not segmentation:
        return None
    if isinstance(segmentation, dict):
        return pack(_decode(segmentation))
    # Some tools write a lone polygon without the list around it.
    segmentation = segmentation if isinstance(segmentation[0], list) else [segmentation]
    rings = [np.array(ring, float).reshape(-1, 2) + CORNER_TO_CENTRE for ring in segmentation]
    areas = [ring for ring in rings if len(np.unique(ring, axis=0)) >= 3]
    if areas and len(areas) < len(rings):
        notes.append("skipped polygons of fewer than three points")
    return unite([Shape.from_points(ring) for ring in areas], size)


def _decode(segmentation: dict[str, Any]) -> Bools:
    """Decoded here, because pycocotools's C code trusts the runs to fill the image exactly."""
    height, width = map(int, segmentation["size"])
    limits.PIXELS.check(height * width, "Its image")
    counts = segmentation["counts"]
    runs = _runs_from_text(counts) if isinstance(counts, str) else np.array(counts, np.int64)
    if runs.sum() != height * width or runs.min() < 0 or runs.max() > height * width:
        raise InputError(f"its run lengths do not fill {height} × {width} pixels; export it again")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(width, height).T


def _runs_from_text(text: str) -> Ints:
    """Each run is signed, five bits a character, and from the fourth on relative to two before."""
    codes = np.frombuffer(text.encode("ascii"), np.uint8).astype(np.int64) - ord("0")
    ends = np.flatnonzero(codes & 0x20 == 0) + 1
    lengths = np.diff(ends, prepend=0)
    places = np.arange(len(codes)) - np.repeat(ends - lengths, lengths)
    runs = np.add.reduceat((codes & 0x1F) << 5 * places, ends - lengths)
    runs -= (codes[ends - 1] >> 4 & 1) << 5 * lengths
    runs[1::2], runs[2::2] = np.cumsum(runs[1::2]), np.cumsum(runs[2::2])
    return runs
