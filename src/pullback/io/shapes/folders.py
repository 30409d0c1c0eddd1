"""Which files of a folder are cases, which are frames of one case, and which are neither."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np

from pullback.core.arrays import Bools
from pullback.core.errors import InputError
from pullback.data.names import name_some
from pullback.data.shapes.tracks import Track, link_if_untracked, spread_out, with_parents
from pullback.io.media.frames import FRAME_WORD, file_numbers
from pullback.io.media.images import IMAGE_SUFFIXES, read_regions, single_page_size
from pullback.io.media.timing import frame_places
from pullback.io.media.video import VIDEO_SUFFIXES
from pullback.io.shapes.annotations import read_drawings
from pullback.io.shapes.drawings import join_drawings
from pullback.io.shapes.files import LABELS_ENDING, read_frame_files, without_side_files
from pullback.io.shapes.imagej import read_imagej, roi_stack
from pullback.io.shapes.lineage import read_parents
from pullback.io.shapes.outline_tables import FRAME_NAMES
from pullback.io.sources import Source
from pullback.io.tables.cells import to_number
from pullback.io.tables.names import find_name

#: What the name of an annotation file adds to the stem of its picture.
_ANNOTATES = re.compile(
    r"(\.json|\.roi|([ _-]?roiset|_rois)?\.zip|_cp_(outlines|masks)\.\w+)$", re.I
)
#: Files that are looked into to tell what a folder holds.
_SAMPLE = 8


@dataclass(frozen=True)
class Run:
    """The files that are the frames of one sequence, in order."""

    files: list[Path]
    #: The frame numbers that a manifest gives them. By default, those in their names.
    numbers: list[float] | None = None

    def read(
        self, notes: list[str], decimal: str | None, sheet: str | None, link: bool
    ) -> list[Track]:
        """The objects in the files, with a gap wherever a number has no file."""
        if self.numbers is None and roi_stack(self.files):
            return join_drawings(*read_imagej(self.files, notes))
        tracks = read_frame_files(self.files, notes, decimal, sheet)
        if (parents := read_parents(self.files[0].parent)) is not None:
            tracks = with_parents([replace(x, key=x.key or 1) for x in tracks], parents)
        elif link and self.files[0].suffix.lower() in IMAGE_SUFFIXES | {".npy"}:
            tracks = link_if_untracked(tracks, notes)
        numbers = self.numbers or file_numbers(self.files)
        if numbers is None or len(tracks[0]) != len(numbers):
            return tracks
        # Nanosecond stamps are too long for a float until they are counted from the first.
        places = frame_places(np.array([each - numbers[0] for each in numbers], float)).tolist()
        if max(places) >= len(places):
            after = [self.files[at].name for at in np.flatnonzero(np.diff(places) > 1)]
            notes.append(f"missing frames are kept as gaps, after {name_some(after)}")
        return spread_out(tracks, places)


def without_companions(sources: list[Source], notes: list[str]) -> list[Source]:
    """Leave out side files, tables of labels, and the pictures that annotations were drawn on."""
    paths = without_side_files([source.path for source in sources], notes)
    kept = set(paths) - {path.with_stem(path.stem + LABELS_ENDING) for path in paths}
    drawn_on = {path.with_name(_ANNOTATES.sub("", path.name) or path.stem) for path in paths} - kept
    # Cellpose saves the same cells in several forms, of which the masks are exact.
    masked = {path.with_suffix("") for path in paths if path.stem.endswith("_cp_masks")}
    doubles = {
        path
        for path in paths
        if (path.suffix.lower() in IMAGE_SUFFIXES and path.with_suffix("") in drawn_on)
        or path.with_name(re.sub(r"_(cp_outlines.txt|rois.zip|seg.npy)$", "_cp_masks", path.name))
        in masked
    }
    if names := [source.name for source in sources if source.path in doubles]:
        notes.append(f"skipped pictures beside their annotations: {name_some(names)}")
    kept -= doubles
    return [source for source in sources if source.path in kept]


def gather_frames(
    root: Path, sources: list[Source], sequences: bool | None, notes: list[str]
) -> tuple[list[Source], dict[Path, Run]]:
    """Replace the files of each folder of frames by that folder."""
    folders: dict[Path, list[Source]] = {}
    for source in sources:
        folders.setdefault(source.path.parent, []).append(source)
    gathered, runs, numbered = [], {}, []
    takes = [take for each in folders.values() for take in _takes(each, sequences)]
    look_like_runs = cache(lambda: _most_look_like_runs(takes))
    for members in takes:
        folder = members[0].path.parent
        files, labels = [member.path for member in members], members[0].labels
        name = members[0].name.rpartition("/")[0] or root.resolve().name
        is_class = "label" in labels and "folder2" not in labels
        is_run = sequences
        if sequences is None and not is_class and roi_stack(files):
            is_run = True
        elif sequences is None and _could_be_frames(files):
            is_named = bool(FRAME_WORD.search(files[0].stem)) or read_parents(folder) is not None
            is_run = is_named or (not is_class and look_like_runs())
            numbered += [] if is_run else [name]
        if not is_run:
            gathered += members
            continue
        if len(members) < len(folders[folder]):
            folder, name = files[0], f"{members[0].name} to {files[-1].name}"
        runs[folder] = Run(files)
        kept = dict(list(labels.items())[:-1]) if "folder2" in labels else labels
        gathered.append(Source(folder, name, kept))
    if runs and sequences is None:
        notes.append("numbered files are read as frames (sequences=False makes each a case)")
    if numbered:
        notes.append(
            f"each file in {name_some(numbered)} is read as a case of its own "
            "(sequences=True makes them frames)"
        )
    return gathered, runs


def _most_look_like_runs(takes: list[list[Source]]) -> bool:
    """One verdict for all folders, since one fast motion can look like unrelated pictures."""
    every = [[member.path for member in members] for members in takes]
    verdicts = [_are_unrelated(files) for files in every[:: len(every) // _SAMPLE + 1]]
    return 2 * sum(verdicts) <= len(verdicts)


def _takes(members: list[Source], sequences: bool | None) -> list[list[Source]]:
    """Split a folder such as ann_frame1, ann_frame2, bob_frame1, ... by its files' prefixes."""
    takes: dict[str, list[Source]] = {}
    for member in members:
        takes.setdefault(re.sub(r"[0-9]+(?=[^0-9]*$)", "", member.path.stem), []).append(member)
    is_told = sequences or FRAME_WORD.search(members[0].path.stem)
    is_one = file_numbers([member.path for member in members]) is not None
    if is_one or not is_told or min(map(len, takes.values())) < 2:
        return [members]
    return list(takes.values())


def gather_rows(
    sources: list[Source], sequences: bool | None, notes: list[str]
) -> tuple[list[Source], dict[Path, Run]]:
    """Replace the rows of a manifest that lists frames by the first row of each sequence.

    The frames of a sequence agree in their folder and in every column that does not change from
    frame to frame.
    """
    columns, first = list(sources[0].labels), sources[0].path
    at = find_name(columns, FRAME_NAMES)
    frame = None if at is None else columns.pop(at)
    is_told = sequences or frame is not None or FRAME_WORD.search(first.stem)
    is_shared = len({source.path for source in sources}) < len(sources)
    if sequences is False or not is_told or is_shared or not _is_one_frame(first):
        return sources, {}

    def is_steady(values: list[object]) -> bool:
        return 2 * len(set(values)) <= len(values)

    steady = [name for name in columns if is_steady([each.labels[name] for each in sources])]
    by_folder = is_steady([source.path.parent for source in sources])
    groups: dict[tuple[object, ...], list[Source]] = {}
    for source in sources:
        key = (by_folder and source.path.parent, *(source.labels[name] for name in steady))
        groups.setdefault(key, []).append(source)
    gathered, runs = [], {}
    for members in groups.values():
        numbers = None if frame is None else _stated_numbers(members, frame)
        run = Run([member.path for member in members], numbers)
        if not (sequences or numbers or (len(members) > 1 and file_numbers(run.files))):
            return sources, {}
        labels = {name: members[0].labels[name] for name in steady}
        runs[run.files[0]] = run
        gathered.append(Source(run.files[0], f"{members[0].name} to {run.files[-1].name}", labels))
    notes.append("the rows are read as frames (sequences=False makes each a case)")
    if unused := [name for name in columns if name not in steady]:
        notes.append(f"columns not used, as they change from frame to frame: {name_some(unused)}")
    return gathered, runs


def _stated_numbers(members: list[Source], column: str) -> list[float] | None:
    """The frame numbers of one sequence's rows, or None if the column holds other things."""
    cells = [to_number(member.labels[column], ".") for member in members]
    numbers = [cell for cell in cells if cell is not None and abs(cell) < 2**53]
    if not numbers:
        return None
    if len(set(numbers)) < len(members):
        raise InputError(
            f"the manifest does not give each row from {members[0].name} on a {column} of its "
            "own; correct it, add a column that tells the sequences apart, or set sequences=False"
        )
    return numbers


def _is_one_frame(file: Path) -> bool:
    # A file that cannot be opened is named later, with any others.
    with suppress(InputError, OSError):
        if file.suffix.lower() not in IMAGE_SUFFIXES:
            return file.is_file() and file.suffix.lower() not in VIDEO_SUFFIXES | {".npy", ".npz"}
        return single_page_size(file) is not None
    return True


def _could_be_frames(files: Sequence[Path]) -> bool:
    """Whether the files are numbered, and are called frames or are single pictures of one size."""
    if len(files) < 2 or file_numbers(files) is None:
        return False
    suffixes = {file.suffix.lower() for file in files}
    is_named = bool(FRAME_WORD.search(files[0].stem))
    if not suffixes <= IMAGE_SUFFIXES and suffixes != {".json"}:
        return is_named
    sizes: set[tuple[int, ...] | None] = set()
    for file in files[:: len(files) // _SAMPLE + 1]:
        # A file that cannot be opened is named later, with any others.
        with suppress(InputError):
            if suffixes == {".json"}:
                drawings, images = read_drawings(file, [])
                sizes |= {None} if images else {drawing.size for drawing in drawings}
            else:
                sizes.add(single_page_size(file))
    return None not in sizes and (is_named or len(sizes) == 1)


def _are_unrelated(files: Sequence[Path]) -> bool:
    """Whether masks differ from the next about as much as from any other, as frames do not."""
    if len(files) <= _SAMPLE or files[0].suffix.lower() not in IMAGE_SUFFIXES:
        return False
    starts = np.linspace(0, len(files) - 2, _SAMPLE).astype(int)
    try:
        masks = {at: _first_mask(files[at]) for at in {*starts, *(starts + 1)}}
    except InputError:
        return False
    if len({mask.shape for mask in masks.values()}) > 1:
        return True
    near = np.mean([np.count_nonzero(masks[at] ^ masks[at + 1]) for at in starts])
    far = np.mean([np.count_nonzero(masks[a] ^ masks[b]) for a, b in combinations(starts, 2)])
    return bool(near > 0.75 * far)


def _first_mask(file: Path) -> Bools:
    return next(read_regions(file, []))[1].objects() != 0
