"""Tables as people save them: CSV, TSV, text and xlsx, with titles, units and any decimal mark."""

import re
import unicodedata
from pathlib import Path

import numpy as np

from pullback.core.arrays import Ints
from pullback.core.errors import InputError
from pullback.core.limits import SAMPLES
from pullback.io.cells import count_numbers, filled_width, is_number, is_word
from pullback.io.delimited import read_rows, strip_comment_mark
from pullback.io.headers import find_head
from pullback.io.rows import Rows
from pullback.io.table_columns import Table
from pullback.io.xlsx import read_sheet

_WORKBOOKS = (".xlsx", ".xlsm")
TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".tab", ".txt", ".dat", *_WORKBOOKS})

_COMMENT_INITIAL = re.compile(b"[#%`]")
_TOTAL = re.compile(r"(grand )?totals?:?", re.I)
_SUMMARY = re.compile(r"(grand )?totals?|sum(me)?|mean|average|min|max|std|end( of .*)?", re.I)


def read_table(path: Path, decimal: str | None = None, sheet: str | None = None) -> Table:
    """Read a table, finding its separator, its decimal mark and where its data starts and ends."""
    if decimal not in (None, ".", ","):
        raise InputError(f"the decimal mark is '.' or ',', not {decimal!r}")
    is_workbook = path.suffix.lower() in _WORKBOOKS
    notes: list[str] = []
    rows = read_sheet(path, sheet, notes) if is_workbook else read_rows(path, decimal, notes)
    filled = rows.filled()
    if not len(filled):
        raise InputError(f"{path} is empty; export it again or remove it")
    head = find_head(rows, filled)
    body, remarks = _without_remarks(rows, filled[filled.searchsorted(head.start) :])
    if not len(body):
        raise InputError(f"{path} has no rows of data; export it again or remove it")
    notes += _skipping_notes(rows, body, head.titles + remarks)
    if head.names and head.names[0] and 2 * count_numbers(head.names)[0] > len(head.names):
        notes.append(f"the numbers in line {head.start} are taken as the columns' names")

    counts = rows.cell_counts()[body]
    width = _count_columns(rows, body, counts, head.names, path)
    SAMPLES.check(len(body) * width, str(path))
    if not is_workbook and len(short := body[counts < width]):
        notes.append(
            f"{len(short)} rows have fewer than {width} cells, first line {short[0] + 1}; "
            "the rest of each is taken as missing"
        )
    names = [unicodedata.normalize("NFC", name) for name in head.names[:width]]
    names += [""] * (width - len(names))
    return Table(
        source=str(path),
        names=tuple([name or f"column {number}" for number, name in enumerate(names, 1)]),
        has_header=bool(head.names),
        units=tuple([*head.units, *[""] * width][:width]),
        notes=tuple(notes),
        rows=rows[body],
        line_numbers=body + 1,
        stated_decimal=decimal,
        bare_lines=_bare_lines(rows, body),
    )


def _bare_lines(rows: Rows, body: Ints) -> list[int]:
    """Runs of rows such as ",,". One alone is more often a spreadsheet's spacer than a sample."""
    if rows.separator is None or body[-1] - body[0] < len(body):
        return []
    bare: list[int] = []
    for at in np.flatnonzero(np.diff(body) > 2):
        between = rows.lines(slice(body[at] + 1, body[at + 1]))
        if all(rows.separator in line and not any(rows.split(line)) for line in between):
            bare += range(body[at] + 2, body[at + 1] + 1)
    return bare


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


def _without_remarks(rows: Rows, body: Ints) -> tuple[Ints, list[int]]:
    """The rows of `body` that are data, and those that are comments or closing totals."""
    initials = rows.data[rows.starts[body]].tobytes()
    remarks = [int(body[mark.start()]) for mark in _COMMENT_INITIAL.finditer(initials)]
    if remarks:
        width = len(rows.cells(body[len(body) // 2]))
        # A full row such as #3,0.5 is data whose label happens to start with a mark.
        remarks = [
            row
            for row in remarks
            if (rest := strip_comment_mark(rows.line(row))) is not None
            and (rest[:1] in " #" or len(rows.cells(row)) != width)
        ]
        body = np.delete(body, body.searchsorted(remarks))
    while len(body) > 2 and _is_footer(rows, body):
        remarks.append(int(body[-1]))
        body = body[:-1]
    return body, remarks


def _is_footer(rows: Rows, body: Ints) -> bool:
    """Whether the last row holds totals, or is a sentence below rows of numbers."""
    word, *others = rows.cells(body[-1]) or [""]
    if not word[:1].isalpha():
        return False
    first = rows.cells(body[0])
    if len(first) > 1 and first[0].lstrip("-")[:1].isdigit() and is_word(word):
        return bool(_SUMMARY.fullmatch(word.rstrip(":"))) or not any(map(is_number, others))
    return bool(_TOTAL.fullmatch(word)) and not any(
        line.startswith(word) for line in rows.lines(body[:-1])
    )


def _count_columns(rows: Rows, body: Ints, counts: Ints, names: list[str], path: Path) -> int:
    """The columns up to the last that has a name or a value. `counts` are the rows' cells."""
    width = filled_width(names)
    long = (counts > width).nonzero()[0]
    for at in long[np.argsort(-counts[long], kind="stable")] if len(long) else ():
        if counts[at] <= width:
            break
        used = filled_width(rows.cells(body[at]))
        if names and used > len(names):
            raise InputError(
                f"{path}, line {body[at] + 1}: {used} cells under {len(names)} column names; "
                "name every column, and separate with semicolons if numbers hold commas"
            )
        width = max(width, used)
    return width
