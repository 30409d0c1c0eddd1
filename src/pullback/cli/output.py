"""Results to standard output or a file, and notes to standard error."""

import json
import math
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from pullback.cli import progress
from pullback.core.atomic import atomic_file, check_file
from pullback.core.errors import InputError


def note(*messages: str) -> None:
    """Tell the user something that is not the result, one line a message."""
    for message in messages:
        print(message, file=sys.stderr)


def wants_json(output: Path | None, as_json: bool) -> bool:
    """Whether JSON was asked for, by the option or by the output's suffix."""
    return as_json or (output is not None and output.suffix.lower() == ".json")


def check_earlier_result(output: Path, overwrite: bool) -> None:
    """Refuse to replace masks unasked, as they may have been corrected by hand since."""
    if not overwrite and (any(output.iterdir()) if output.is_dir() else output.exists()):
        raise InputError(f"{output} exists; choose another name, or add --overwrite")


def files_in(folder: Path, names: Sequence[str], inputs: Iterable[Path | None] = ()) -> list[Path]:
    """The files `names` of a folder of results, which may be new, if they can be written."""
    if folder.suffix and not folder.is_dir():
        raise InputError(f"the result is several files; name a folder, not {folder}")
    files, inputs = [folder / name for name in names], list(inputs)
    # A folder that is still to be made needs only a place in its parent.
    for path in files if folder.is_dir() else [folder]:
        check_file(path, inputs)
    return files


def write_text(text: str, output: Path | None = None) -> None:
    """Write `text` and a line end."""
    with opened(output) as stream:
        stream.write(text + "\n")


def write_json(result: Any, output: Path | None = None) -> None:
    """Write `result`, which may hold NumPy values, as strict JSON: NaN and inf become null."""
    write_text(json.dumps(plain(result), indent=2, ensure_ascii=False), output)


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """`rows` as text for reading: the first column flush left, the others flush right."""
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ([row[0].ljust(first), *map(str.rjust, row[1:], others)] for row in rows)
    return "\n".join("  ".join(line).rstrip() for line in lines)


@contextmanager
def opened(output: Path | None) -> Iterator[TextIO]:
    """Standard output, or a file that appears when it is whole."""
    if output is None:
        progress.clear()
        yield sys.stdout
        sys.stdout.flush()
        return
    # A file name that is not valid UTF-8 goes out as the bytes that it came in as.
    with (
        atomic_file(output) as draft,
        draft.open("w", encoding="utf-8", errors="surrogateescape", newline="") as stream,
    ):
        yield stream


def plain(value: Any) -> Any:
    """`value` in the types that JSON has, with None for NaN and inf."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return [plain(item) for item in value] if isinstance(value, Iterable) else str(value)
