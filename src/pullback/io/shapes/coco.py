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
from pullback.io.media.frames import FRAME_WORD, file_numbers
from pullback.io.shapes.drawings import CORNER_TO_CENTRE, Drawing, stated_size, unite

UNNUMBERED = "its images have no frame numbers; give each a frame_id, or number the files' names"


def read_coco(document: dict[str, Any], notes: list[str]) -> tuple[list[Drawing], dict[str, range]]:
    """A drawing for each annotation, and the frames of each video if there are several.

    Annotations of one video that share a `track_id` are one object.
    """
    images = {image["id"]: image for image in document["images"]}
    videos: dict[str, list[dict[str, Any]]] = {}
    for image in images.values():
        videos.setdefault(str(image.get("video_id", _file(image).parent)), []).append(image)
    videos = videos if len(videos) > 1 else {"": list(images.values())}
    numbers = {video: _frame_numbers(members) for video, members in videos.items()}
    video_of = {image["id"]: video for video, members in videos.items() for image in members}
    categories = {each["id"]: str(each["name"]) for each in document.get("categories", [])}
    annotations = document["annotations"]
    identities = _identities(annotations, any("video_id" in x for x in images.values()))
    is_tracked = any(each is not None for each in identities)
    drawings, skipped, crowds = [], [], []
    for place, annotation in enumerate(track(annotations, "Reading COCO", len(annotations))):
        name, identity = str(annotation.get("id", place)), identities[place]
        # CVAT, which writes attributes, calls every painted mask a crowd.
        if annotation.get("iscrowd") and identity is None and "attributes" not in annotation:
            crowds.append(name)
            continue
        with naming(f"annotation {name}"):
            if annotation["image_id"] not in images:
                raise InputError(f"its image {annotation['image_id']} is not listed; add it")
            image, video = images[annotation["image_id"]], video_of[annotation["image_id"]]
            number = numbers[video].get(image["id"])
            if number is None and identity is not None:
                raise InputError(UNNUMBERED)
            size = stated_size(image.get("height"), image.get("width"))
            shape = _segmentation(annotation.get("segmentation"), size, notes)
        if shape is None:
            skipped.append(name)
            continue
        category, file = annotation.get("category_id", ""), str(image.get("file_name", image["id"]))
        labels = {"category": categories.get(category, str(category)), "image": file}
        is_film = is_tracked or {"video_id", "frame_id"} & image.keys() or FRAME_WORD.search(file)
        drawings.append(
            Drawing(shape, name, number, identity, size, labels, video if is_film else file)
        )
    for names, kind in (skipped, "with no area"), (crowds, "of crowds (iscrowd)"):
        if names:
            notes.append(f"skipped {len(names)} annotations {kind}: {name_some(names)}")
    return drawings, {
        video: range(min([0, *each.values()]), max(each.values(), default=0) + 1)
        for video, each in numbers.items()
        if len(images) > 1
    }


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


def _file(image: dict[str, Any]) -> Path:
    return Path(str(image.get("file_name", "")).replace("\\", "/"))


def _frame_numbers(images: list[dict[str, Any]]) -> dict[Any, int]:
    """By the id of each image of one video; none if they are not stated. Order says nothing."""
    if keys := [key for key in ("frame_id", "frame_index") if all(key in x for x in images)]:
        numbers = [int(image[keys[0]]) for image in images]
    else:
        numbers = file_numbers(list(map(_file, images))) or [0]
    if len(set(numbers)) < len(images):
        return {}
    return {image["id"]: number for image, number in zip(images, numbers, strict=True)}


def _identities(annotations: list[dict[str, Any]], has_videos: bool) -> list[Any]:
    """Each annotation's track, with its category if each category numbers its own."""
    ids: list[int | str | None] = []
    categories: dict[tuple[Any, Any], set[Any]] = {}
    for each in annotations:
        found = each.get("track_id", (each.get("attributes") or {}).get("track_id"))
        found = each.get("instance_id") if found is None and has_videos else found
        # Trackers give -1 to what belongs to no track.
        is_none = found is None or str(found).startswith("-")
        ids.append(None if is_none else found if isinstance(found, int) else str(found))
        categories.setdefault((each["image_id"], ids[-1]), set()).add(each.get("category_id"))
    if all(len(kinds) == 1 for (_, found), kinds in categories.items() if found is not None):
        return ids
    pairs = zip(annotations, ids, strict=True)
    return [None if found is None else f"{x.get('category_id')}.{found}" for x, found in pairs]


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
