"""Which files in a folder hold data, and which only describe it."""

import os
import re
from collections.abc import Collection, Sequence
from itertools import filterfalse
from pathlib import Path

from pullback.io.guards import reading
from pullback.io.tables.cells import count_numbers
from pullback.io.tables.read import TABLE_SUFFIXES
from pullback.io.text import encoding_of

LINEAGE_FILES = ("res_track.txt", "man_track.txt")
#: Documents, the lineage tables of cell tracking, and the tables that BIDS and wearables add.
_SIDE_NAME = re.compile(
    r"(readme|licen[cs]e|changelog|citation)(\..*)?|(man|res)_track\.txt|info\.txt|tags\.csv"
    r"|participants\.tsv|(.*_)?(events|channels|electrodes|scans|sessions)\.tsv",
    re.I,
)
_SIDE_FOLDERS = ("meta", "metadata")
#: A table of the same name as such a file holds its markers or its raw samples.
_SIGNAL_SUFFIXES = (".vhdr", ".set", ".edf", ".bdf", ".wav")
_NO_TABLES = frozenset(
    {".bak", ".orig", ".tmp", ".json", ".xml", ".svg", ".pdf", ".md", ".py", ".m"}
)
_SNIFFED_BYTES = 1 << 14


def data_files(paths: Sequence[Path], suffixes: Collection[str], any_text: bool) -> set[Path]:
    """Those of `paths` that have one of the `suffixes` and are no side files.

    With `any_text`, tables of numbers under other suffixes count too, among tables or alone.
    """
    known = [path for path in paths if path.suffix.lower() in suffixes]
    if any_text and all(path.suffix.lower() in TABLE_SUFFIXES for path in known):
        # Another file of the same name is a copy, or a companion.
        taken = {*known, *(path.with_suffix("") for path in known)}
        others = (x for x in paths if x not in taken and x.with_suffix("") not in taken)
        known += filter(is_text_table, others)
    folders = {path.parent for path in known}
    signals = {path.with_suffix("") for path in known if path.suffix.lower() in _SIGNAL_SUFFIXES}

    def is_side(path: Path) -> bool:
        is_companion = path.suffix.lower() in TABLE_SUFFIXES and path.with_suffix("") in signals
        is_aside = path.parent.name.lower() in _SIDE_FOLDERS and path.parent.parent in folders
        return is_companion or is_aside or bool(_SIDE_NAME.fullmatch(path.name))

    return set(filterfalse(is_side, known))


def is_text_table(path: Path) -> bool:
    """Whether a file of no known suffix is text whose last lines are mostly numbers."""
    if path.suffix.lower() in _NO_TABLES or path.name.endswith("~") or not os.path.isfile(path):  # noqa: PTH113
        return False
    with reading(path, "text"), path.open("rb") as file:
        start = file.read(4)
        # A multiple of four keeps the characters of UTF-16 and UTF-32 whole.
        file.seek(max(path.stat().st_size - _SNIFFED_BYTES, 4) // 4 * 4)
        data = start + file.read()
    text = data.decode(encoding_of(data), "replace")
    numbers, words = count_numbers(re.split(r"[\s,;|\"]+", " ".join(text.splitlines()[-12:])))
    return numbers >= max(words, 2) and "\0" not in text
