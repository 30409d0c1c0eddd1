"""Shapes from disk: one file, a folder of frames, a folder a class, or a manifest."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import numpy as np

from pullback.core.errors import InputError
from pullback.io.closing import settle_ends
from pullback.io.frames import file_numbers, list_files
from pullback.io.images import IMAGE_SUFFIXES, single_page_size
from pullback.io.outline_tables import ID_NAMES
from pullback.io.shape_files import LABELS_ENDING, SHAPE_SUFFIXES, read_file, read_frame_files
from pullback.io.sources import Source, find_sources, name_some, read_each
from pullback.shapes.collection import ShapeSet, name_tracks
from pullback.shapes.tracks import Track

_FRAME_WORD = re.compile(r"frame|slice|(^|[^a-z])t[0-9]", re.I)


def read_shapes(
    path: str | os.PathLike[str],
    *,
    sequences: bool | None = None,
    closed: bool | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> ShapeSet:
    """Read masks or outlines from a file, a folder, a folder a class, or a manifest.

    Every file is checked here, and all bad ones are named in one error. Whatever was skipped or
    had to be decided is in the result's `notes`.

    Args:
        path: Mask images, stacks, video, .npy, .npz, tables, TPS, ImageJ ROIs, COCO or labelme.
        sequences: True reads each folder as one sequence of frames, and False makes every frame a
            case of its own. By default the files' names and sizes tell.
        closed: Whether outlines in tables are closed. By default they are, unless all of them end
            far from where they start.
        decimal: A table's decimal mark, where it cannot be told.
        sheet: The sheet of a workbook.
    """
    root = Path(path).expanduser()
    listing = find_sources(root, SHAPE_SUFFIXES, decimal, sheet)
    notes, sources = list(listing.notes), listing.sources
    runs: dict[Path, list[Path]] = {}
    if listing.kind == "folder":
        sources, runs = _gather_frames(root, _without_companions(sources, notes), sequences, notes)
    read: dict[Path, list[Track]] = {}
    remarks: dict[str, list[str]] = {}
    keyed: dict[Path, dict[str, list[Track]]] = {}
    uses = Counter(source.path for source in sources)

    def read_source(source: Source) -> list[Track]:
        if source.path not in read:
            own: list[str] = []
            if source.path.is_dir():
                files = runs.get(source.path) or list_files(source.path, SHAPE_SUFFIXES, own)
                read[source.path] = read_frame_files(files, own)
                own += _missing_numbers(files)
            else:
                read[source.path] = read_file(source, own, decimal, sheet)
            for remark in dict.fromkeys(own):
                remarks.setdefault(remark, []).append(source.name)
        tracks = read[source.path]
        if all(frame is None for frame in tracks[0].frames) and len(tracks) == 1:
            raise InputError("it shows no object, only background; remove it")
        return _listed(source, tracks, keyed, is_shared=uses[source.path] > 1)

    tracks, names, labels = [], [], []
    for source, found in zip(sources, read_each(sources, read_source), strict=True):
        tracks += found
        is_picked = len(found) < len(read[source.path])
        names += name_tracks(source.name, found, is_one_of_several=is_picked)
        labels += [{**track.labels, **source.labels} for track in found]
    notes += [f"{name_some(where)}: {remark}" for remark, where in remarks.items()]
    tracks = settle_ends(tracks, names, closed, notes)
    columns = dict.fromkeys(column for row in labels for column in row)
    table = {column: np.array([row.get(column, "") for row in labels]) for column in columns}
    shapes = ShapeSet(tracks, np.array(names), table, tuple(notes))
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


def _without_companions(sources: list[Source], notes: list[str]) -> list[Source]:
    """Leave out the pictures that annotations were drawn on, and tables that only hold labels."""
    paths = {source.path for source in sources}
    drawn_on = {path.with_suffix("") for path in paths if path.suffix.lower() in (".json", ".roi")}
    drawn_on |= {
        path.with_name(re.sub(r"[ _-]?roiset$", "", path.stem, flags=re.I) or path.stem)
        for path in paths
        if path.suffix.lower() == ".zip"
    }
    label_tables = {path.with_stem(path.stem + LABELS_ENDING) for path in paths}
    pictures = {
        source.path: source.name
        for source in sources
        if source.path.suffix.lower() in IMAGE_SUFFIXES and source.path.with_suffix("") in drawn_on
    }
    if pictures:
        notes.append(
            f"skipped pictures beside their annotations: {name_some([*pictures.values()])}"
        )
    return [each for each in sources if each.path not in pictures and each.path not in label_tables]


def _gather_frames(
    root: Path, sources: list[Source], sequences: bool | None, notes: list[str]
) -> tuple[list[Source], dict[Path, list[Path]]]:
    """Replace the files of each folder of frames by that folder."""
    folders: dict[Path, list[Source]] = {}
    for source in sources:
        folders.setdefault(source.path.parent, []).append(source)
    gathered, runs, numbered = [], {}, []
    for folder, members in folders.items():
        files, labels = [member.path for member in members], members[0].labels
        name = members[0].name.rpartition("/")[0] or root.resolve().name
        is_class = "label" in labels and "folder2" not in labels
        is_run = sequences
        if sequences is None and _could_be_frames(files):
            is_run = not is_class or bool(_FRAME_WORD.search(files[0].stem))
            numbered += [] if is_run else [name]
        if not is_run:
            gathered += members
            continue
        runs[folder] = files
        kept = dict(list(labels.items())[:-1]) if "folder2" in labels else labels
        gathered.append(Source(folder, name, kept))
    if runs and sequences is None:
        notes.append("numbered files are read as frames (sequences=False makes each a case)")
    if numbered:
        notes.append(
            f"each file in {name_some(numbered)} is read as a case of that class "
            "(sequences=True makes them frames)"
        )
    return gathered, runs


def _could_be_frames(files: Sequence[Path]) -> bool:
    """Whether the files are numbered, and are labelme files or single images of one size."""
    if len(files) < 2 or file_numbers(files) is None:
        return False
    suffixes = {file.suffix.lower() for file in files}
    if not suffixes <= IMAGE_SUFFIXES:
        return suffixes == {".json"} or bool(_FRAME_WORD.search(files[0].stem))
    sizes = set()
    for file in files[:: len(files) // 16 + 1]:
        # A file that cannot be opened is named later, with any others.
        with suppress(InputError):
            sizes.add(single_page_size(file))
    return len(sizes) == 1 and None not in sizes


def _missing_numbers(files: Sequence[Path]) -> list[str]:
    steps = list(pairwise(file_numbers(files) or []))
    usual = min((after - before for before, after in steps), default=1)
    jumps = [f"{before} to {after}" for before, after in steps if after - before > usual]
    return [f"frames are taken as consecutive, but jump from {name_some(jumps)}"] if jumps else []
