"""Shapes from disk: one file, a folder of frames, a folder a class, or a manifest."""

import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from pullback.core.errors import InputError
from pullback.data.names import name_some
from pullback.data.shapes.collection import ShapeSet, name_tracks, shared_origin
from pullback.data.shapes.tracks import Track
from pullback.io.media.frames import list_files
from pullback.io.media.video import is_footage
from pullback.io.shapes.closing import settle_ends
from pullback.io.shapes.files import SHAPE_SUFFIXES, read_file, without_side_files
from pullback.io.shapes.folders import Run, gather_frames, gather_rows, without_companions
from pullback.io.shapes.outline_tables import ID_NAMES
from pullback.io.sources import Source, find_sources, read_each


def read_shapes(
    path: str | os.PathLike[str],
    *,
    sequences: bool | None = None,
    closed: bool | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    link: bool = True,
    segmenter: Callable[[Path, list[str]], list[Track]] | None = None,
) -> ShapeSet:
    """Read masks or outlines from a file, a folder, a folder a class, or a manifest.

    Every file is checked here, and all bad ones are named in one error. Whatever was skipped or
    had to be decided is in the result's `notes`.

    Args:
        path: Mask images, stacks, video, .npy, .npz, tables, TPS, ImageJ ROIs, COCO or labelme.
        sequences: True reads each folder as one sequence of frames, and False makes every frame a
            case of its own. By default the files' names, sizes and likeness tell.
        closed: Whether outlines in tables are closed. By default they are, unless all of them end
            far from where they start.
        decimal: A table's decimal mark, where it cannot be told.
        sheet: The sheet of a workbook.
        link: Whether labels that are numbered anew in each frame are linked into tracks, as by
            `link_labels`, and a video's dropped frames become gaps. If not, both stay as stored.
        segmenter: Finds the objects in a video that is not of masks, as `moving_objects` does.
            A video with labels stands for its first object alone.

    Returns:
        A case for each object: a single shape, or a sequence of frames.

    Examples:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     pb.write_masks(folder, {0: np.eye(4) > 0, 1: np.eye(4) < 1})
        ...     pb.read_shapes(folder)
        ShapeSet(1 cases, 2 frames, labels [])
    """
    root = Path(path).expanduser()
    listing = find_sources(root, SHAPE_SUFFIXES, decimal, sheet)
    notes, sources = list(listing.notes), listing.sources
    runs: dict[Path, Run] = {}
    if listing.kind == "folder":
        sources, runs = gather_frames(root, without_companions(sources, notes), sequences, notes)
    elif listing.kind == "manifest":
        sources, runs = gather_rows(sources, sequences, notes)
    read: dict[Path, list[Track]] = {}
    remarks: dict[str, list[str]] = {}
    keyed: dict[Path, dict[str, list[Track]]] = {}
    uses = Counter(source.path for source in sources)
    link = link and sequences is not False

    def objects_in(source: Source, own: list[str]) -> list[Track]:
        if source.path in runs or source.path.is_dir():
            run = runs.get(source.path) or Run(
                without_side_files(list_files(source.path, SHAPE_SUFFIXES, own), own)
            )
            return run.read(own, decimal, sheet, link)
        if not (segmenter and is_footage(source.path)):
            return read_file(source, own, decimal, sheet, link)
        objects = segmenter(source.path, own)
        if source.labels and uses[source.path] == 1 and len(objects) > 1:
            own.append("several objects move, and the one that shows most is taken")
            return objects[:1]
        return objects

    def read_source(source: Source) -> list[Track]:
        if source.path not in read:
            own: list[str] = []
            read[source.path] = objects_in(source, own)
            for remark in dict.fromkeys(own):
                remarks.setdefault(remark, []).append(source.name)
        tracks = read[source.path]
        if len(tracks) <= 1 and all(frame is None for each in tracks for frame in each.frames):
            raise InputError("it shows no object, only background; remove it")
        return _listed(source, tracks, keyed, is_shared=uses[source.path] > 1)

    tracks, names, labels, files = [], [], [], []
    for source, found in zip(sources, read_each(sources, read_source), strict=True):
        tracks += found
        files += [source.name] * len(found)
        is_picked = len(found) < len(read[source.path])
        names += name_tracks(source.name, found, is_one_of_several=is_picked)
        labels += [{**track.labels, **source.labels} for track in found]
    notes += [f"{name_some(where)}: {remark}" for remark, where in remarks.items()]
    tracks = settle_ends(tracks, names, closed, notes)
    columns = dict.fromkeys(column for row in labels for column in row)
    table = {column: np.array([row.get(column, "") for row in labels]) for column in columns}
    shapes = ShapeSet(tracks, np.array(names), table, tuple(notes), shared_origin(files, tracks))
    return shapes.frames() if sequences is False else shapes


def _listed(
    source: Source, tracks: list[Track], keyed: dict[Path, dict[str, list[Track]]], is_shared: bool
) -> list[Track]:
    """The objects of a file that a manifest's row means: the one with its id, or else all."""
    if len(tracks) == 1:
        return tracks
    if source.path not in keyed:
        keyed[source.path] = {}
        for track in tracks:
            keyed[source.path].setdefault(str(track.key), []).append(track)
    by_key = keyed[source.path]
    ids = [value for column, value in source.labels.items() if column.casefold() in ID_NAMES]
    found = [by_key[value] for value in ids if value in by_key]
    if found:
        return found[0]
    if is_shared:
        cause = f"none has the id {ids[0]}" if ids else "the manifest has no id column"
        raise InputError(
            f"it is listed several times and holds {len(tracks)} shapes, but {cause}; "
            f"its ids are {name_some(list(by_key))}"
        )
    return tracks
