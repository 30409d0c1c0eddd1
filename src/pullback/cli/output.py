"""Results to standard output or a file, and notes to standard error."""

import json
import math
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from pullback.cli import progress
from pullback.core.atomic import atomic_file
from pullback.core.errors import InputError
from pullback.core.extras import import_extra

_FORMULA = re.compile(r"'*\s*[=+\-@]")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")
_LEADING_ZERO = re.compile(r"0\d+")
_BYTE_ORDER_MARK = "\ufeff"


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


def write_text(text: str, output: Path | None = None) -> None:
    """Write `text` and a line end."""
    with _opened(output) as stream:
        stream.write(text + "\n")


def write_json(result: Any, output: Path | None = None) -> None:
    """Write `result`, which may hold NumPy values, as strict JSON: NaN and inf become null."""
    write_text(json.dumps(_plain(result), indent=2, ensure_ascii=False), output)


def write_table(
    header: Sequence[Any],
    rows: Iterable[Iterable[Any]],
    output: Path | None = None,
    as_json: bool = False,
) -> None:
    """Write `rows` as CSV, as a JSON list of objects, or as a workbook if `output` is .xlsx."""
    titles = [str(title) for title in header]
    records = (_plain(row) for row in rows)
    if wants_json(output, as_json):
        write_json([dict(zip(titles, record, strict=True)) for record in records], output)
    elif output is not None and output.suffix.lower() == ".xlsx":
        _write_workbook([titles, *records], output)
    else:
        _write_csv([titles, *records], output)


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """`rows` as text for reading: the first column flush left, the others flush right."""
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ([row[0].ljust(first), *map(str.rjust, row[1:], others)] for row in rows)
    return "\n".join("  ".join(line).rstrip() for line in lines)


@contextmanager
def _opened(output: Path | None) -> Iterator[TextIO]:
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


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return [_plain(item) for item in value] if isinstance(value, Iterable) else str(value)


def _write_csv(rows: list[list[Any]], output: Path | None) -> None:
    texts = {cell for row in rows for cell in row if isinstance(cell, str)}
    quoted = {text: _quoted(text) for text in texts}
    with _opened(output) as stream:
        # Excel reads a file without the mark in the system's legacy encoding.
        if output is not None and not all(map(str.isascii, texts)):
            stream.write(_BYTE_ORDER_MARK)
        for row in rows:
            cells = ("" if cell is None else quoted.get(cell) or str(cell) for cell in row)
            stream.write(",".join(cells) + "\n")
    padded = next(filter(_LEADING_ZERO.fullmatch, sorted(texts)), None)
    if padded and output is not None:
        note(f"Excel opens {padded} in a CSV file as a number; an .xlsx output keeps it as text.")


def _quoted(text: str) -> str:
    """`text` as a CSV cell. Plain words stay bare; a would-be formula gets an apostrophe."""
    if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text):
        text = "'" + text
    return text if text.isidentifier() else '"' + text.replace('"', '""') + '"'


def _write_workbook(rows: list[list[Any]], output: Path) -> None:
    openpyxl = import_extra("openpyxl", "writing .xlsx")
    if len(rows) > 1 << 20 or len(rows[0]) > 1 << 14:
        raise InputError(f"the result is too large for a worksheet; write CSV instead of {output}")
    workbook = openpyxl.Workbook()
    for row, values in enumerate(rows, 1):
        for column, value in enumerate(values, 1):
            cell = workbook.active.cell(row, column)
            if isinstance(value, str):
                cell.value = openpyxl.cell.cell.ILLEGAL_CHARACTERS_RE.sub("\ufffd", value)
                cell.data_type = "s"
            else:
                cell.value = value
    with atomic_file(output) as draft:
        workbook.save(draft)
