"""Which files of a folder are cases, which are frames of one case, and which are neither."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np

from pullback.core.arrays import Bools
from pullback.core.errors import InputError
from pullback.io.annotations import read_drawings
from pullback.io.frames import file_numbers
from pullback.io.images import IMAGE_SUFFIXES, read_regions, single_page_size
from pullback.io.shape_files import LABELS_ENDING
from pullback.io.sources import Source, name_some

_FRAME_WORD = re.compile(r"frame|slice|(^|[^a-z])t[0-9]", re.I)
#: Files that are looked into to tell what a folder holds.
_SAMPLE = 8


def without_companions(sources: list[Source], notes: list[str]) -> list[Source]:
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


def gather_frames(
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
            is_named = bool(_FRAME_WORD.search(files[0].stem))
            is_run = is_named or not (is_class or _are_unrelated(files))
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
            f"each file in {name_some(numbered)} is read as a case of its own "
            "(sequences=True makes them frames)"
        )
    return gathered, runs


def missing_numbers(files: Sequence[Path]) -> list[str]:
    steps = list(pairwise(file_numbers(files) or []))
    usual = min((after - before for before, after in steps), default=1)
    jumps = [f"{before} to {after}" for before, after in steps if after - before > usual]
    return [f"frames are taken as consecutive, but jump from {name_some(jumps)}"] if jumps else []


def _could_be_frames(files: Sequence[Path]) -> bool:
    """Whether the files are numbered, and are called frames or are single pictures of one size."""
    if len(files) < 2 or file_numbers(files) is None:
        return False
    suffixes = {file.suffix.lower() for file in files}
    is_named = bool(_FRAME_WORD.search(files[0].stem))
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
    return next(read_regions(file, [])).objects() != 0
