"""What DATA names: one file, a folder, a folder a class, or a manifest of files and labels."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal, TypeVar

from pullback.core.errors import InputError
from pullback.core.progress import track
from pullback.data.names import match_key, name_some
from pullback.io.guards import about, reading
from pullback.io.side_files import LINEAGE_FILES, data_files
from pullback.io.tables.names import PATH_NAMES
from pullback.io.tables.read import TABLE_SUFFIXES, read_table
from pullback.io.tables.roles import MIN_ROW
from pullback.io.tables.table_columns import Table

T = TypeVar("T")
#: A file, and the printable names that lead to it from the folder that is being listed.
_File = tuple[Path, tuple[str, ...]]

_JUNK = frozenset({"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "__pycache__", "icon\r"})
_MANIFESTS = ("labels", "manifest", "metadata", "index")
_FILE_NAMES = ("file", "filename", "file_name", "files", "fname")
_SPLITS = frozenset({"train", "training", "test", "testing", "val", "valid", "validation"})
_ESCAPED = re.compile(r"^'(?='*\s*[=+\-@])")


@dataclass(frozen=True)
class Source:
    """One file, or a folder that a manifest lists, with the labels that its place gives it."""

    path: Path
    name: str
    labels: dict[str, str] = field(default_factory=dict)
    #: The file's table, if it had to be read to see that it is no manifest.
    table: Table | None = None


@dataclass(frozen=True)
class Listing:
    """The sources of a data set, and notes on what was passed over."""

    kind: Literal["file", "folder", "manifest"]
    sources: list[Source]
    notes: tuple[str, ...] = ()


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sort key under which frame2 comes before frame10."""
    parts = re.split(r"([0-9]{1,30})", unicodedata.normalize("NFC", name).casefold())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)], name


def list_folder(folder: Path) -> list[Path]:
    """A folder's entries in natural order, without hidden files and those that systems leave."""
    return [folder / entry.name for entry in _entries(folder)]


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with reading(folder, "a folder"), os.scandir(folder) as found:
        entries = [
            entry
            for entry in found
            if not entry.name.startswith((".", "~$")) and entry.name.lower() not in _JUNK
        ]
    return sorted(entries, key=lambda entry: natural_key(entry.name))


def find_sources(
    path: str | Path,
    suffixes: Collection[str],
    decimal: str | None = None,
    sheet: str | None = None,
    any_text: bool = False,
) -> Listing:
    """List the files that `path` stands for. In folders, only those with one of `suffixes` count.

    `decimal` and `sheet` say how to read `path` if it is a table. With `any_text`, text tables in
    a folder count whatever their suffix.
    """
    path = existing(path)
    if path.is_dir():
        return _list_tree(path, suffixes, any_text)
    table = None
    # Options may yet make a table readable. If not, its reader says why.
    with suppress(InputError):
        table = read_table(path, decimal, sheet) if path.suffix.lower() in TABLE_SUFFIXES else None
    listing = table and _list_manifest(path, table)
    return listing or Listing("file", [Source(path, path.name, table=table)])


def read_each(sources: Sequence[Source], reader: Callable[[Source], T]) -> list[T]:
    """Read every source, and if any are bad, name them all in one error."""
    results = []
    failures: dict[str, list[tuple[str, InputError]]] = defaultdict(list)
    for source in track(sources, "reading" if len(sources) > 1 else None, len(sources)):
        try:
            with about(source.path):
                if not _exists(source.path):
                    raise InputError(f"{source.path} does not exist; correct its path or remove it")
                results.append(reader(source))
        except InputError as error:
            failures[str(error).replace(str(source.path), "")].append((source.name, error))
    errors = []
    for alike in failures.values():
        # Files that fail alike share one line.
        first, others = alike[0][1], ", ".join(name for name, _ in alike[1:])
        errors += [InputError(f"{first} (likewise {others})") if others else first] * len(alike)
    raise_together(errors, len(sources))
    return results


def raise_together(errors: Sequence[InputError], total: int) -> None:
    """Raise the errors found in `total` files as one, if there are any."""
    if len(errors) == 1:
        raise errors[0]
    if errors:
        causes = "\n  ".join(dict.fromkeys(map(str, errors)))
        raise InputError(f"{len(errors)} of {total} files cannot be used:\n  {causes}")


def existing(path: str | os.PathLike[str]) -> Path:
    """`path` with ~ expanded, if there is such a file or folder."""
    if not _exists(path := Path(path).expanduser()):
        raise InputError(f"{path} does not exist; check the path")
    return path


def _exists(path: Path) -> bool:
    # Unlike Path.exists, this does not raise on a name that is too long.
    return os.path.exists(path)  # noqa: PTH110


def _list_manifest(path: Path, table: Table) -> Listing | None:
    column = table.find(*PATH_NAMES, *_FILE_NAMES)
    if column is None or table.is_numeric(column):
        return None
    entries = _as_written(table, column)
    nearby = cache(_by_loose_name)
    # A long table of samples may also have a column that says which file each came from.
    if table.find(*PATH_NAMES) is None:
        is_list = len(set(entries)) == len(entries) and len(table.names) < MIN_ROW
        if not _exists(_locate(path.parent, entries[0], nearby if is_list else lambda _: {})):
            return None
    if "" in entries:
        line = table.place(entries.index(""))
        raise InputError(f"{path}, {line}: the path is empty; fill it in or remove the row")
    if len(set(table.names)) < len(table.names):
        raise InputError(f"{path} has two columns of the same name; rename one")
    labels = {
        name: _as_written(table, other) for other, name in enumerate(table.names) if other != column
    }
    sources = [
        Source(_locate(path.parent, entry, nearby), entry, dict(zip(labels, row, strict=True)))
        for entry, *row in zip(entries, *labels.values(), strict=True)
    ]
    return Listing("manifest", sources, tuple(f"{path.name}: {note}" for note in table.notes))


def _as_written(table: Table, column: int) -> list[str]:
    """A column's cells, without the apostrophe that stops a spreadsheet from running a formula."""
    return [_ESCAPED.sub("", cell) for cell in table.text(column).tolist()]


def _locate(folder: Path, entry: str, nearby: Callable[[Path], dict[str, list[Path]]]) -> Path:
    """A manifest's path, which may come from Windows or macOS, or leave out the suffix."""
    forward = entry.replace("\\", "/")
    for each in (entry, forward, unicodedata.normalize("NFD", forward)):
        if _exists(folder / each):
            return folder / each
    wanted = folder / forward
    alike = nearby(wanted.parent).get(match_key(wanted.name), [])
    return alike[0] if len(alike) == 1 else folder / entry


def _by_loose_name(folder: Path) -> dict[str, list[Path]]:
    """A folder's entries by their names in any letter case, with and without the suffix."""
    found = defaultdict(list)
    for path in list_folder(folder) if _exists(folder) and folder.is_dir() else ():
        for name in {path.name, path.stem}:
            found[match_key(name)].append(path)
    return found


def _list_tree(root: Path, suffixes: Collection[str], any_text: bool) -> Listing:
    files = list(_walk(root, (), frozenset()))
    for file, parts in files:
        stem, _, suffix = parts[0].lower().rpartition(".")
        if len(parts) == 1 and stem in _MANIFESTS and f".{suffix}" in TABLE_SUFFIXES:
            listing = _list_manifest(file, read_table(file))
            if listing is not None:
                return _with_unlisted(listing, file, files, suffixes)
    wanted = data_files([file for file, _ in files], suffixes, any_text)
    sources = [Source(x, "/".join(at), _folder_labels(at[:-1])) for x, at in files if x in wanted]
    # A lineage table is read with its masks.
    unread = (parts for file, parts in files if file not in wanted)
    skipped = ["/".join(parts) for parts in unread if parts[-1] not in LINEAGE_FILES]
    return Listing("folder", sources, skipping_notes(root, suffixes, len(sources), skipped))


def skipping_notes(
    folder: Path, suffixes: Collection[str], kept: int, skipped: list[str]
) -> tuple[str, ...]:
    """A note on the files that were skipped. If none was `kept`, the folder is refused."""
    if not kept:
        raise InputError(f"{folder} holds no files of these kinds: {' '.join(sorted(suffixes))}")
    return (f"skipped {len(skipped)} other files: {name_some(skipped)}",) * bool(skipped)


def _with_unlisted(
    listing: Listing, manifest: Path, files: list[_File], suffixes: Collection[str]
) -> Listing:
    listed = {manifest, *(source.path for source in listing.sources)}
    others = [
        "/".join(parts)
        for file, parts in files
        if file.suffix.lower() in suffixes and file not in listed and file.parent not in listed
    ]
    note = f"read the files that {manifest.name} lists"
    note += f", and not {name_some(others)}" if others else ""
    return Listing("manifest", listing.sources, (note, *listing.notes))


def _walk(folder: Path, parts: tuple[str, ...], above: frozenset[Path]) -> Iterator[_File]:
    real = folder.resolve()
    if real in above:
        raise InputError(f"{folder} links back to a folder that holds it; remove the link")
    for entry in _entries(folder):
        file = (folder / entry.name, (*parts, _printable(entry.name)))
        # A link that leads nowhere, or to itself, is reported when it is read.
        if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():  # noqa: PTH112
            yield from _walk(*file, above | {real})
        else:
            yield file


def _printable(name: str) -> str:
    """A file name in composed form, with any bytes that are not text replaced."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace"))


def _folder_labels(folders: Sequence[str]) -> dict[str, str]:
    labels = {}
    if len(folders) > 1 and folders[0].lower() in _SPLITS:
        labels["split"], *folders = folders
    for depth, folder in enumerate(folders, 1):
        labels["label" if depth == 1 else f"folder{depth}"] = folder
    return labels
