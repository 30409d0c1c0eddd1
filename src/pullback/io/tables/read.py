"""Tables as people save them: CSV, TSV, text and xlsx, with titles, units and any decimal mark."""

import re
import unicodedata
from pathlib import Path

import numpy as np

from pullback.core.arrays import Ints
from pullback.core.errors import InputError
from pullback.core.limits import SAMPLES
from pullback.io.tables.cells import count_numbers, filled_width, is_number, is_word
from pullback.io.tables.delimited import split_rows, strip_comment_mark
from pullback.io.tables.headers import find_head
from pullback.io.tables.names import CASE_NAMES, PATH_NAMES, TIME_NAMES, find_name
from pullback.io.tables.rows import CELL_BREAK, Rows
from pullback.io.tables.scanning import parse_plain
from pullback.io.tables.table_columns import Table
from pullback.io.tables.xlsx import read_sheet
from pullback.io.text import read_utf8

_WORKBOOKS = (".xlsx", ".xlsm")
TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".tab", ".txt", ".dat", *_WORKBOOKS})

_COMMENT_INITIAL = re.compile(b"[#%`]")
_SURELY_SUMMARY = re.compile(r"((grand )?totals?|mean|sd|std|stdev):?", re.I)
_SUMMARY = re.compile(
    r"((grand )?totals?|sum(me)?|mean|average|avg|median|min|max|sd|std|stdev):?", re.I
)
_END = re.compile(r"end( of .*)?:?", re.I)
_MOST_SUMMARY_ROWS = 8
_TELLING_NAMES = (*TIME_NAMES, *CASE_NAMES, *PATH_NAMES)


def read_table(path: Path, decimal: str | None = None, sheet: str | None = None) -> Table:
    """Read a table, finding its separator, its decimal mark and where its data starts and ends."""
    if decimal not in (None, ".", ","):
        raise InputError(f"the decimal mark is '.' or ',', not {decimal!r}")
    is_workbook = path.suffix.lower() in _WORKBOOKS
    notes: list[str] = []
    if is_workbook:
        rows = read_sheet(path, sheet, notes)
    else:
        rows = split_rows(read_utf8(path, notes), decimal, path)
    if _is_unsplit(rows):
        rows = split_rows(rows.text, decimal, path)
    filled = rows.filled()
    if not len(filled):
        raise InputError(f"{path} is empty; export it again or remove it")
    head = find_head(rows, filled)
    body, remarks = _without_remarks(rows, filled[filled.searchsorted(head.start) :])
    if head.names and (repeats := _repeated_names(rows, body, head.start - 1)):
        body, remarks = np.setdiff1d(body, repeats), [*remarks, *repeats]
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


def _is_unsplit(rows: Rows) -> bool:
    """Whether whole lines lie in single cells, as a spreadsheet of another locale leaves them."""
    if rows.separator != CELL_BREAK or not len(rows) or CELL_BREAK.encode() in rows.text:
        return False
    line = rows.line(len(rows) // 2)
    return not is_number(line) and sum(map(is_number, re.split("[,;]", line))) > 1


def _bare_lines(rows: Rows, body: Ints) -> list[int]:
    """Rows such as ",,", unless they are a spreadsheet's spacers: single, and few or regular."""
    if rows.separator is None or body[-1] - body[0] < len(body):
        return []
    bare: list[int] = []
    for at in np.flatnonzero(np.diff(body) > 1):
        between = rows.lines(slice(body[at] + 1, body[at + 1]))
        if all(rows.separator in line and not any(rows.split(line)) for line in between):
            bare += range(body[at] + 2, body[at + 1] + 1)
    steps = set(np.diff(bare).tolist())
    return bare if 1 in steps or len(steps) > 1 else []


def _repeated_names(rows: Rows, body: Ints, above: int) -> list[int]:
    """Rows that repeat the one `above` the data, as where files were joined end to end."""
    alike = body[rows.data[rows.starts[body]] == rows.data[rows.starts[above]]]
    # Without a time or an id, nothing would show whether the files were one recording.
    if not len(alike) or find_name(rows.cells(above), _TELLING_NAMES) is None:
        return []
    line = rows.line(above)
    alike = alike[rows.ends[alike] - rows.starts[alike] == len(line.encode())]
    return [row for row in alike.tolist() if rows.line(row) == line]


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
    end = _summary_start(rows, body)
    while end > 2 and _is_footer(rows, body[:end]):
        end -= 1
    if end == len(body):
        return body, remarks
    body, closing = body[:end], body[end:].tolist()
    if any("Grand Total" in rows.cells(row) for row in closing):
        closing += _subtotals(rows, body)
    return np.setdiff1d(body, closing, assume_unique=True), remarks + closing


def _summary_start(rows: Rows, body: Ints) -> int:
    """Where in `body` a few closing rows of statistics start, below an empty row, or its length."""
    top = len(body) - _MOST_SUMMARY_ROWS - 1
    if top < 1 or body[-1] - body[top] == _MOST_SUMMARY_ROWS:
        return len(body)
    start = top + 1 + int(np.argmax(np.diff(body[top:]) > 1))
    cells, above = rows.cells(body[start]), rows.cells(body[start - 1])
    if any(map(_SUMMARY.fullmatch, set(cells) - set(above))) and all(map(is_number, above)):
        return start
    return start if start == len(body) - 1 and _sums_up(rows, body) else len(body)


def _sums_up(rows: Rows, body: Ints) -> bool:
    """Whether the numbers in the last row are the sums or the means of those above."""
    cells = rows.cells(body[-1])
    columns = [column for column, cell in enumerate(cells) if is_number(cell)]
    lines = rows.lines(body)
    decimal = "," if rows.separator != "," and "," in lines[0] + lines[-1] else "."
    values = parse_plain(lines, rows.separator, decimal, columns) if columns else None
    if values is None or not (abs(values) < 1e100).all():
        return False
    above, last = values[:-1], values[-1]
    close = 0.02 * above.std(axis=0)
    return any((abs(last - each) < close).mean() > 0.9 for each in (above.sum(0), above.mean(0)))


def _subtotals(rows: Rows, body: Ints) -> list[int]:
    """The rows such as "Ann Total" that a spreadsheet puts below each group."""
    return [
        int(body[at])
        for at in rows[body].holding(b" Total", len(body))
        if {f"{cell} Total" for cell in rows.cells(body[at - 1])} & {*rows.cells(body[at])}
    ]


def _is_footer(rows: Rows, body: Ints) -> bool:
    """Whether the last row holds totals, or is a sentence below rows of numbers."""
    word, *others = rows.cells(body[-1]) or [""]
    if not word[:1].isalpha():
        return False
    first = rows.cells(body[0])
    if len(first) > 1 and first[0].lstrip("-")[:1].isdigit() and is_word(word):
        is_closing = _SUMMARY.fullmatch(word) or _END.fullmatch(word)
        return bool(is_closing) or not any(map(is_number, others))
    if not _SUMMARY.fullmatch(word) or any(line.startswith(word) for line in rows.lines(body[:-1])):
        return False
    # "Average" or "max" may be a class, unless its numbers or the row above say otherwise.
    is_sure = bool(_SURELY_SUMMARY.fullmatch(word)) or _sums_up(rows, body)
    return is_sure or (len(body) > 3 and _is_footer(rows, body[:-1]))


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
