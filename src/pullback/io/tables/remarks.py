"""Rows within and below the data that are none: comments, repeated names, totals and footers."""

import re

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Ints
from pullback.io.tables.cells import is_number, is_word, to_number
from pullback.io.tables.delimited import COMMENT, Rows
from pullback.io.tables.headers import Head
from pullback.io.tables.names import CASE_NAMES, PATH_NAMES, TIME_NAMES, find_name

_SURELY_SUMMARY = re.compile(r"((grand )?totals?|mean|sd|std|stdev):?", re.I)
_SUMMARY = re.compile(rf"{_SURELY_SUMMARY.pattern}|(sum(me)?|average|avg|median|min|max):?", re.I)
_END = re.compile(r"end( of .*)?:?", re.I)
_MAX_SUMMARY_ROWS = 8


def find_remarks(rows: Rows, body: Ints, initials: NDArray[np.str_], head: Head) -> list[int]:
    """Those rows of `body` that are no data, in order. `initials` are their first characters."""
    if not len(body):
        return []
    # Without a time or an id, nothing would show whether joined files were one recording.
    is_told = find_name(head.names, (*TIME_NAMES, *CASE_NAMES, *PATH_NAMES)) is not None
    header = rows.lines[head.start - 1] if is_told else "#"
    width = len(rows.cells(body[len(body) // 2]))
    remarks = []
    for row in body[np.isin(initials, [*"#%`", header[:1]])].tolist():
        line = rows.lines[row]
        # A full row such as #3,0.5 is data whose label happens to start with a mark.
        if (mark := COMMENT.match(line)) and line != header:
            remarks += [row] * (line[mark.end() :][:1] in " #" or len(rows.cells(row)) != width)
        elif line == header:
            remarks.append(row)
    body = np.delete(body, body.searchsorted(remarks))
    end = _summary_start(rows, body)
    while end > 2 and _is_footer(rows, body[:end]):
        end -= 1
    remarks += body[end:].tolist()
    if any("Grand Total" in rows.cells(row) for row in body[end:]):
        # A spreadsheet then has a row such as "Ann Total" below each group.
        remarks += [row for row in body[:end].tolist() if " Total" in rows.lines[row]]
    return sorted(remarks)


def _summary_start(rows: Rows, body: Ints) -> int:
    """Where in `body` a few closing rows of statistics start, below an empty row, or its length."""
    top = len(body) - _MAX_SUMMARY_ROWS - 1
    if top < 1 or body[-1] - body[top] == _MAX_SUMMARY_ROWS:
        return len(body)
    start = top + 1 + int(np.argmax(np.diff(body[top:]) > 1))
    cells, above = rows.cells(body[start]), rows.cells(body[start - 1])
    if any(map(_SUMMARY.fullmatch, cells)) and all(map(is_number, above)):
        return start
    return start if start == len(body) - 1 and _sums_up(rows, body) else len(body)


@np.errstate(all="ignore")
def _sums_up(rows: Rows, body: Ints) -> bool:
    """Whether the numbers in the last row are the sums or the means of those above."""
    columns = [column for column, cell in enumerate(rows.cells(body[-1])) if is_number(cell)][:12]
    cells = ([*rows.cells(row), *[""] * max(columns, default=0)] for row in body)
    values = np.array([[to_number(each[at]) for at in columns] for each in cells], dtype=float)
    above, last = values[:-1], values[-1]
    errors = abs(last - [above.sum(axis=0), above.mean(axis=0)]) / above.std(axis=0)
    return bool(columns) and bool(((errors < 0.02).mean(axis=1) > 0.9).any())


def _is_footer(rows: Rows, body: Ints) -> bool:
    """Whether the last row holds totals, or is a sentence below rows of numbers."""
    (word, *others), first = rows.cells(body[-1]) or [""], rows.cells(body[0])
    if not word.lstrip(";*=[<- ")[:1].isalpha():
        return False
    if len(first) > 1 and first[0].lstrip("-")[:1].isdigit() and is_word(word):
        is_closing = _SUMMARY.fullmatch(word) or _END.fullmatch(word)
        return bool(is_closing) or not any(map(is_number, others))
    if not _SUMMARY.fullmatch(word) or any(rows.lines[row].startswith(word) for row in body[:-1]):
        return False
    # "Average" or "max" may be a class, unless its numbers or the row above say otherwise.
    is_sure = bool(_SURELY_SUMMARY.fullmatch(word)) or _sums_up(rows, body)
    return is_sure or (len(body) > 3 and _is_footer(rows, body[:-1]))
