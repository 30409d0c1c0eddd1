"""The objects in one file of any shape format, or in a run of files that are frames."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from operator import attrgetter, itemgetter
from pathlib import Path

from pullback.core.errors import InputError
from pullback.core.progress import track
from pullback.data.names import name_some
from pullback.data.shapes.inputs import naming
from pullback.data.shapes.masks import Regions, find_regions
from pullback.data.shapes.shape import Shape
from pullback.data.shapes.tracks import (
    Track,
    follow_objects,
    in_film,
    link_if_untracked,
    spread_out,
)
from pullback.io.guards import about
from pullback.io.media.frames import file_numbers
from pullback.io.media.images import IMAGE_SUFFIXES, read_regions
from pullback.io.media.video import VIDEO_SUFFIXES, read_video, video_places
from pullback.io.shapes.annotations import ANNOTATION_SUFFIXES, read_drawings
from pullback.io.shapes.arrays import ARRAY_SUFFIXES, read_shape_arrays
from pullback.io.shapes.cellpose import is_cellpose, read_cellpose
from pullback.io.shapes.closing import check_order
from pullback.io.shapes.drawings import Drawing, join_drawings
from pullback.io.shapes.outline_tables import ID_NAMES, read_outline_table
from pullback.io.shapes.tps import read_tps
from pullback.io.side_files import LINEAGE_FILES
from pullback.io.sources import Source, raise_together
from pullback.io.tables.read import TABLE_SUFFIXES, read_table
from pullback.io.text import read_text

_MASK_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES | ARRAY_SUFFIXES
SHAPE_SUFFIXES = _MASK_SUFFIXES | ANNOTATION_SUFFIXES | TABLE_SUFFIXES | {".tps"}
#: A table with this ending labels the outlines of the table without it.
LABELS_ENDING = "_meta"


def read_file(
    source: Source,
    notes: list[str],
    decimal: str | None = None,
    sheet: str | None = None,
    link: bool = True,
) -> list[Track]:
    """The objects in one file. Without `link`, labels and frame numbers stay as they are stored."""
    path, suffix = source.path, source.path.suffix.lower()
    if suffix in IMAGE_SUFFIXES:
        series = groupby(read_regions(path, notes), itemgetter(0))
        films = [follow_objects(map(itemgetter(1), pages), notes) for _, pages in series]
        films = [link_if_untracked(each, notes) if link else each for each in films]
        if len(films) == 1:
            return films[0]
        return [each for at, film in enumerate(films) for each in in_film(film, f"series{at}")]
    if suffix in VIDEO_SUFFIXES:
        tracks = follow_objects(_video_masks(path, notes), notes)
        return spread_out(tracks, video_places(path, notes).tolist()) if link else tracks
    if suffix in ARRAY_SUFFIXES:
        tracks = read_shape_arrays(path, notes, link)
        for outline in (x for each in tracks for x in each.frames if isinstance(x, Shape)):
            check_order(outline)
        return tracks
    if suffix == ".tps":
        return read_tps(path, notes)
    if is_cellpose(path):
        return read_cellpose(path, notes) or [Track([None])]
    if suffix in TABLE_SUFFIXES:
        table = read_table(path, decimal, sheet) if source.table is None else source.table
        tracks = _with_labels_beside(path, read_outline_table(table, notes), notes)
        # A table gathers specimens from anywhere.
        return [replace(each, film=str(at)) for at, each in enumerate(tracks)]
    if suffix in ANNOTATION_SUFFIXES:
        return join_drawings(*read_drawings(path, notes)) or [Track([None])]
    raise InputError(f"{path} is of no known shape format: {' '.join(sorted(SHAPE_SUFFIXES))}")


def without_side_files(files: Sequence[Path], notes: list[str]) -> list[Path]:
    """Leave out the tables and JSON beside masks that hold no shapes, or are none of its frames."""
    masks = [file for file in files if file.suffix.lower() in _MASK_SUFFIXES]
    texts = [file for file in files if file.suffix.lower() in (*TABLE_SUFFIXES, ".json")]
    films = {
        folder: frames
        for folder, each in groupby(masks, attrgetter("parent"))
        if texts and len(frames := list(each)) > 1 and file_numbers(frames)
    }

    def is_side_file(file: Path) -> bool:
        if file.suffix.lower() == ".json":
            return not re.search('"(shapes|annotations)"', read_text(file))
        # A table that is named as the frames are may be drawn on one of them.
        frames = films.get(file.parent, [])[:2]
        if frames and not (is_cellpose(file) or any(file_numbers([x, file]) for x in frames)):
            return True
        try:
            return not read_file(Source(file, file.name), [])
        except InputError:
            return True

    skipped = set(filter(is_side_file, texts)) if len(texts) <= 3 * len(masks) else set()
    if names := [file.name for file in texts if file in skipped and file.name not in LINEAGE_FILES]:
        notes.append(f"skipped {len(names)} side files: {name_some(names)}")
    return [file for file in files if file not in skipped]


def _video_masks(path: Path, notes: list[str]) -> Iterator[Regions]:
    for number, frame in enumerate(read_video(path, notes)):
        with naming(f"frame {number}"):
            yield find_regions(frame, lossy=True)


def read_frame_files(
    files: Sequence[Path], notes: list[str], decimal: str | None = None, sheet: str | None = None
) -> list[Track]:
    """The objects in files that are the frames of one sequence. All bad files are named at once."""
    errors: list[InputError] = []
    drawings: list[Drawing] = []

    def frames() -> Iterator[Regions | Shape | None]:
        for number, file in enumerate(files):
            try:
                with about(file):
                    if file.suffix.lower() in IMAGE_SUFFIXES:
                        yield from (regions for _, regions in read_regions(file, notes))
                    else:
                        found = read_file(Source(file, file.name), notes, decimal, sheet)
                        drawings.extend(_as_drawings(found, file, number))
                        yield None
            except InputError as error:
                errors.append(error)
                yield None

    tracks = follow_objects(track(frames(), "Reading frames", len(files)), notes, is_sequence=True)
    raise_together(errors, len(files))
    if drawings:
        if any(frame is not None for each in tracks for frame in each.frames):
            raise InputError("it holds both mask images and other files; keep one kind in it")
        tracks = join_drawings(drawings, {"": range(len(files))})
    names = [file.name for file in files] if len(tracks[0]) == len(files) else None
    return [replace(each, frame_names=names) for each in tracks]


def _as_drawings(tracks: list[Track], file: Path, number: int) -> list[Drawing]:
    if any(each.is_sequence for each in tracks):
        raise InputError("it is a sequence, not a frame; list it in a manifest by itself")
    if len(tracks) > 1 and is_cellpose(file):
        raise InputError("its cells are numbered anew; read the masks, or set sequences=False")
    # A lone ROI or outline is the same object in every file, whatever it is called there.
    is_named = len(tracks) > 1 or file.suffix.lower() == ".json"
    return [
        Drawing(each.frames[0], "", number, each.key if is_named else 1, each.size, each.labels)
        for each in tracks
        if each.frames[0] is not None
    ]


def _with_labels_beside(path: Path, tracks: list[Track], notes: list[str]) -> list[Track]:
    beside = path.with_stem(path.stem + LABELS_ENDING)
    if not beside.is_file():
        return tracks
    table = read_table(beside)
    ids = table.find(*ID_NAMES) or 0
    rows = {name: row for row, name in enumerate(table.text(ids).tolist())}
    if len(rows) < len(table) or any(each.key not in rows for each in tracks):
        notes.append(f"{beside.name} is not used, as it does not list each outline's id once")
        return tracks
    notes.append(f"labels are from {beside.name}")
    columns = {name: table.text(at) for at, name in enumerate(table.names) if at != ids}
    added = {key: {name: str(x[row]) for name, x in columns.items()} for key, row in rows.items()}
    return [replace(each, labels={**each.labels, **added[each.key]}) for each in tracks]
