"""Tables as people save them: CSV, TSV, text and xlsx, with titles, units and any decimal mark."""

import re
import unicodedata
from itertools import repeat
from pathlib import Path

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.core.limits import SAMPLES
from pullback.io.tables.cells import count_numbers, filled_width, is_number
from pullback.io.tables.delimited import CELL_BREAK, Rows, split_rows
from pullback.io.tables.headers import find_head
from pullback.io.tables.remarks import find_remarks
from pullback.io.tables.table_columns import Table
from pullback.io.tables.xlsx import read_sheet
from pullback.io.text import read_text

_WORKBOOKS = (".xlsx", ".xlsm")
TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".tab", ".txt", ".dat", *_WORKBOOKS})


def read_table(
    path: Path, decimal: str | None = None, sheet: str | None = None, header_rows: int | None = None
) -> Table:
    """Read a table, finding its separator, its decimal mark and where its data starts and ends."""
    if decimal not in (None, ".", ","):
        raise InputError(f"the decimal mark is '.' or ',', not {decimal!r}")
    notes: list[str] = []
    if path.suffix.lower() in _WORKBOOKS:
        rows = read_sheet(path, sheet, notes)
    else:
        rows = split_rows(read_text(path, notes), decimal, path)
    if _is_unsplit(rows):
        rows = split_rows("\n".join(rows.lines), decimal, path)
    # The first characters show the few rows that may be empty or remarks.
    initials = np.fromiter(rows.lines, "U1", len(rows.lines))
    blank = f" \t\f\v\xa0\u3000{rows.separator or ''}"
    doubtful = np.flatnonzero(np.isin(initials, ["", *blank])).tolist()
    empty = [row for row in doubtful if not rows.lines[row].strip(blank)]
    filled = np.delete(np.arange(len(initials)), empty)
    if not len(filled):
        raise InputError(f"{path} is empty; export it again or remove it")
    head = find_head(rows, filled, header_rows)
    body = filled[filled >= head.start]
    remarks = find_remarks(rows, body, initials[body], head)
    body = np.delete(body, body.searchsorted(remarks))
    if not len(body):
        raise InputError(f"{path} has no rows of data; export it again or remove it")
    notes += _skipping_notes(rows, body, head.titles + remarks)
    if head.names and head.names[0] and 2 * count_numbers(head.names)[0] > len(head.names):
        notes.append(f"the numbers in line {head.start} are taken as the columns' names")

    lines = rows.lines[body[0] : body[-1] + 1]
    lines = lines if len(lines) == len(body) else [rows.lines[row] for row in body.tolist()]
    width = _count_columns(Rows(lines, rows.separator), body, head.names, path, notes)
    SAMPLES.check(len(body) * width, str(path))
    names = [unicodedata.normalize("NFC", name) for name in [*head.names, *[""] * width][:width]]
    return Table(
        source=str(path),
        names=tuple(name or f"column {number}" for number, name in enumerate(names, 1)),
        has_header=bool(head.names),
        units=tuple([*head.units, *[""] * width][:width]),
        notes=tuple(notes),
        rate=head.rate,
        rates=head.rates and (*head.rates, *[0] * width)[:width],
        row_counts=_row_counts(rows, body),
        rows=lines,
        line_numbers=body + 1,
        separator=rows.separator,
        decimal=decimal,
    )


def _is_unsplit(rows: Rows) -> bool:
    """Whether whole lines lie in single cells, as a spreadsheet of another locale leaves them."""
    if rows.separator != CELL_BREAK or any(CELL_BREAK in line for line in rows.lines):
        return False
    line = rows.lines[len(rows.lines) // 2]
    return not is_number(line) and sum(map(is_number, re.split("[,;]", line))) > 1


def _row_counts(rows: Rows, body: Ints) -> Floats | None:
    """Rows such as ",," are missing samples, unless they are spacers: lone, and few or regular."""
    bare: list[int] = []
    for at in np.flatnonzero(np.diff(body) > 1) if rows.separator else ():
        between = range(body[at] + 1, body[at + 1])
        if all(len(cells) > 1 and not any(cells) for cells in map(rows.cells, between)):
            bare += between
    steps = set(np.diff(bare).tolist())
    if 1 in steps or len(steps) > 1:
        return np.arange(len(body), dtype=float) + np.searchsorted(bare, body)
    return None


def _skipping_notes(rows: Rows, body: Ints, skipped: list[int]) -> list[str]:
    notes = []
    if skipped:
        first = " ".join(filter(None, rows.cells(skipped[0])))[:40]
        more = f" and {len(skipped) - 1} more" if len(skipped) > 1 else ""
        notes.append(f"skipped as no data: line {skipped[0] + 1} {first!r}{more}")
    top, bottom = int(body[0]), int(body[-1])
    if empty := bottom - top + 1 - len(body) - sum(top < row < bottom for row in skipped):
        notes.append(f"skipped {empty} empty rows between rows of data")
    return notes


def _count_columns(rows: Rows, body: Ints, names: list[str], path: Path, notes: list[str]) -> int:
    """The columns up to the last that has a name or a value. `body` numbers the `rows`."""
    if rows.separator:
        counts = np.fromiter(map(str.count, rows.lines, repeat(rows.separator)), int) + 1
    else:
        counts = np.fromiter(map(len, map(str.split, rows.lines)), int)
    width = filled_width(names)
    for at in np.argsort(-counts, kind="stable") if counts.max() > width else ():
        if counts[at] <= width:
            break
        if (filled := filled_width(rows.cells(at))) <= width:
            continue
        width = filled
        # A remark after a row's values needs no name.
        if names and width > len(names) and not rows.cells(at)[-1].startswith("#"):
            raise InputError(
                f"{path}, line {body[at] + 1}: {width} cells under {len(names)} column names; "
                "name every column, separate with semicolons if numbers hold commas, or give the "
                "header_rows option"
            )
    usual = min(width, np.bincount(counts).argmax())
    if len(short := body[counts < usual]) and path.suffix.lower() not in _WORKBOOKS:
        notes.append(
            f"{len(short)} rows have fewer than {usual} cells, first line {short[0] + 1}; "
            "the rest of each is taken as missing"
        )
    return width
