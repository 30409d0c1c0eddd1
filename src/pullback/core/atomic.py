"""Outputs that appear whole under their name, or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pullback.core.errors import InputError

PathLike = str | os.PathLike[str]


def check_file(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse, before any long work, a file that cannot be written or that holds an input."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; give the name of a file to write")
    if not _is_stream(path):
        _check_place(path, inputs)


def check_folder(path: PathLike, contents: str, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse, before any long work, a folder that `atomic_folder` could not or should not replace.

    `contents` is a glob pattern for the names that will be written. A folder that holds anything
    else is not an earlier output, and is left alone.
    """
    path = Path(path)
    _check_place(path, inputs)
    if not path.exists():
        return
    if not path.is_dir():
        raise InputError(f"{path} is a file; give the name of a folder to write")
    if os.path.ismount(path) or path.samefile(Path.cwd()):
        raise InputError(f"{path} cannot be replaced as a whole; name a new folder inside it")
    for entry in path.iterdir():
        if entry.is_dir() or not (entry.match(contents) or entry.name in _FILE_BROWSER_LITTER):
            raise InputError(f"{path} already holds {entry.name}; name a new or empty folder")


@contextmanager
def atomic_file(path: PathLike) -> Iterator[Path]:
    """Yield a path to write to. The file takes the place of `path` if the block ends well.

    The yielded path has the same name, for writers that choose a format by the suffix.
    """
    path = Path(path)
    check_file(path)
    if _is_stream(path):
        yield path
        return
    target = path.resolve()
    with _staging(path) as staging:
        draft = staging / path.name
        yield draft
        _flush(draft)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


@contextmanager
def atomic_folder(path: PathLike, contents: str) -> Iterator[Path]:
    """Yield an empty folder to fill. It takes the place of `path` if the block ends well.

    `contents` is as in `check_folder`.
    """
    path = Path(path)
    check_folder(path, contents)
    target = path.resolve()
    with _staging(path) as staging:
        draft, earlier = staging / "new", staging / "earlier"
        draft.mkdir()
        yield draft
        for file in draft.iterdir():
            _flush(file)
        check_folder(path, contents)
        try:
            if target.exists():
                target.rename(earlier)
            draft.rename(target)
        finally:
            if earlier.exists() and not target.exists():
                earlier.rename(target)


_FILE_BROWSER_LITTER = (".DS_Store", "Thumbs.db")


@contextmanager
def _staging(path: Path) -> Iterator[Path]:
    """A hidden folder beside `path`: a rename is only atomic within one file system."""
    try:
        with tempfile.TemporaryDirectory(prefix=".pullback-", dir=path.resolve().parent) as folder:
            yield Path(folder)
    except OSError as error:
        # A full disk is reported with no file name, or with the draft's.
        if error.errno and (error.filename is None or ".pullback-" in str(error.filename)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise


def _is_stream(path: Path) -> bool:
    """Whether `path` is a pipe or a device such as /dev/stdout, which must not be replaced."""
    return path.is_fifo() or path.is_char_device() or path.parent == Path("/dev")


def _check_place(path: Path, inputs: Iterable[PathLike | None]) -> None:
    target = path.resolve()
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}; create it first")
    for place in (target.parent, target):
        if place.exists() and not os.access(place, os.W_OK):
            raise InputError(f"cannot write {path}: {place} is read-only; choose another place")
    if not target.exists():
        return
    for source in (Path(each).resolve() for each in inputs if each is not None):
        nested = target in source.parents or source in target.parents
        if nested or (source.exists() and source.samefile(target)):
            raise InputError(f"writing {path} would overwrite the input; choose another name")


def _flush(file: Path) -> None:
    # Without this, a crash soon after the rename can leave the name on an empty file.
    with file.open("rb+") as stream:
        os.fsync(stream.fileno())
