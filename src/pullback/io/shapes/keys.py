"""Key masks: the frames of a sequence on which someone has drawn."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pullback.core import limits
from pullback.core.arrays import Ints
from pullback.core.errors import InputError
from pullback.data.shapes.packed import PackedMask
from pullback.data.shapes.shape import Shape
from pullback.data.shapes.tracks import Size, Track
from pullback.io.guards import about
from pullback.io.media.frames import file_numbers, list_files
from pullback.io.media.images import IMAGE_SUFFIXES
from pullback.io.shapes.annotations import ANNOTATION_SUFFIXES, read_drawings
from pullback.io.shapes.closing import Polyline
from pullback.io.shapes.coco import UNNUMBERED
from pullback.io.shapes.drawings import Drawing, stated_size
from pullback.io.shapes.files import read_file, read_frame_files, without_side_files
from pullback.io.shapes.imagej import read_imagej, roi_stack
from pullback.io.sources import Source, existing, natural_key, read_each


def read_key_masks(
    path: str | os.PathLike[str], size: Size | None = None, notes: list[str] | None = None
) -> dict[int, Ints]:
    """Read the masks of the frames that have been drawn on.

    A folder's files are numbered by their names, and an empty one is a key that shows no object.
    A stack's pages count from 0, and an empty one has not been drawn on. ImageJ, COCO and labelme
    objects keep their numbers as labels, or are numbered from 1 in the order of their names.

    Args:
        path: A folder of images, ROIs or labelme files; a stack; a ROI set; or COCO.
        size: (height, width) of the frames. ImageJ ROIs do not state it, so without this they are
            drawn on the smallest image that holds them.
        notes: A list to which remarks on the reading are added.

    Returns:
        {frame number: (height, width) label image}, in rising order.

    Examples:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     pb.write_masks(folder, {0: np.eye(4) > 0, 8: np.eye(4) < 1})
        ...     list(pb.read_key_masks(folder))
        [0, 8]
    """
    path, notes = existing(path), [] if notes is None else notes
    size = None if size is None else stated_size(*size[:2])
    named = file_numbers([path]) or [0]
    blank: Sequence[int] = ()
    with about(path):
        if path.is_dir():
            drawings, blank = _read_folder(path, notes)
        elif path.suffix.lower() in ANNOTATION_SUFFIXES:
            drawings, films = read_drawings(path, notes)
            if len(films) > 1:
                raise InputError(f"it holds {len(films)} videos; export the keys of one")
            if films and path.suffix.lower() == ".json" and any(x.frame is None for x in drawings):
                raise InputError(UNNUMBERED)
            drawings = _placed(drawings, named[0] if path.suffix.lower() == ".json" else 0)
        else:
            tracks = read_file(Source(path, path.name), notes, link=False)
            if len({each.film for each in tracks if each.is_sequence}) > 1:
                raise InputError("it holds several films; keep one in it")
            places = range(len(tracks[0])) if tracks[0].is_sequence else named
            drawings = list(_from_tracks(tracks, places))
        return _paint([each for each in drawings if each.shape is not None], blank, size, notes)


def _read_folder(folder: Path, notes: list[str]) -> tuple[list[Drawing], Sequence[int]]:
    files = without_side_files(list_files(folder, IMAGE_SUFFIXES | {".json", ".roi"}, notes), notes)
    drawn = [file for file in files if file.suffix.lower() in ANNOTATION_SUFFIXES]
    # labelme saves its files among the pictures.
    files = drawn or files
    numbers = file_numbers(files)
    if not drawn:
        tracks = read_frame_files(files, notes)
        if numbers is None or len(tracks[0]) != len(files):
            raise InputError("its files have no frame numbers; name them 0.png, 8.png and so on")
        return list(_from_tracks(tracks, numbers)), numbers
    if roi_stack(files):
        return read_imagej(files, notes)[0], []
    sources = [Source(file, file.name) for file in files]
    found = read_each(sources, lambda source: read_drawings(source.path, notes)[0])
    if numbers is None and any(each.frame is None for part in found for each in part):
        raise InputError("its files have no frame numbers; name them 0.json, 8.json and so on")
    places = zip(found, numbers or range(len(files)), strict=True)
    drawings = [each for part, number in places for each in _placed(part, number)]
    return drawings, numbers if numbers and files[0].suffix.lower() == ".json" else []


def _placed(drawings: list[Drawing], number: int) -> list[Drawing]:
    return [replace(each, frame=number) if each.frame is None else each for each in drawings]


def _from_tracks(tracks: list[Track], numbers: Sequence[int]) -> Iterator[Drawing]:
    for track in tracks:
        if len(track) != len(numbers):
            raise InputError("it mixes sequences and single shapes; keep one sequence in it")
        for number, frame in zip(numbers, track.frames, strict=True):
            if isinstance(frame, Polyline):
                frame = Shape.from_points(frame.rings)
            yield Drawing(frame, "", number, track.key or 1, track.size)


def _paint(
    drawings: list[Drawing], blank: Sequence[int], size: Size | None, notes: list[str]
) -> dict[int, Ints]:
    if not drawings:
        raise InputError("nothing is drawn on any frame; draw the object on at least two")
    sizes = {each.size for each in drawings if each.size} | ({size} if size else set())
    sizes |= {each.shape.size for each in drawings if isinstance(each.shape, PackedMask)}
    if len(sizes) > 1:
        raise InputError(f"the masks and frames differ in size: {sorted(sizes)}; make them agree")
    size = sizes.pop() if sizes else Track([each.shape for each in drawings]).extent()
    # Without a track id, a category is all that says which object a drawing shows.
    identities = [
        each.labels.get("category", 1) if each.identity is None else each.identity
        for each in drawings
    ]
    places = {(each.frame, who) for each, who in zip(drawings, identities, strict=True)}
    if len(places) < len(drawings):
        notes.append("drawings on one frame that nothing tells apart are joined into one object")
    labels = _number_objects(set(identities), notes)
    numbers = sorted({*blank, *(each.frame or 0 for each in drawings)})
    limits.PIXELS.check(size[0] * size[1], "The image")
    limits.EXPANDED_BYTES.check(len(numbers) * size[0] * size[1], "The key masks")
    keys = {number: np.zeros(size, np.min_scalar_type(max(labels.values()))) for number in numbers}
    for drawing, identity in zip(drawings, identities, strict=True):
        keys[drawing.frame or 0][next(Track([drawing.shape]).masks(size))] = labels[identity]
    return keys


def _number_objects(identities: set[int | str], notes: list[str]) -> dict[int | str, int]:
    if all(isinstance(each, int) and 0 < each < 2**32 for each in identities):
        return {each: int(each) for each in identities}
    ordered = sorted(identities, key=lambda each: natural_key(str(each)))
    labels = {identity: label for label, identity in enumerate(ordered, 1)}
    notes.append("labels: " + ", ".join(f"{label} is {name}" for name, label in labels.items()))
    return labels
