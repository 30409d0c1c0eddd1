"""Delimited text to rows: finding the separator, and undoing quotes."""

import csv
import re
from collections.abc import Iterable
from itertools import filterfalse
from pathlib import Path

from pullback.core.errors import InputError
from pullback.io.tables.cells import is_missing, is_number
from pullback.io.tables.rows import CELL_BREAK, Rows

#: The separators that rows may keep: single bytes that no number holds.
_KEPT = (None, ",", ";", "|", "\t", CELL_BREAK)
_END = "\x1e"
_SAMPLE_LINES = 24
_SAMPLE_CHARACTERS = 2000
_DECLARED = re.compile(r'"?sep=([^"])', re.I)
_WIDE_SPACE = re.compile(r"[^\S\0-\x7f]")
_QUOTED = re.compile(r'"[^"]*"')
_SINGLY_QUOTED = re.compile(rb"('[^'\n]*'[,\t])+'[^'\n]*'\n")
_BLANK_CELL = re.compile(r'"\s*"')
#: The Arduino serial monitor writes this between its clock and the cells.
_ARROW = re.compile(rb"(?m)^(\d\d:\d\d:\d\d\.\d{3}) -> ")
_COMMENT = re.compile(r"\s*(#(?![A-Z/0]+[!?]|N/A|NV)|%|//|```)")


def strip_comment_mark(line: str) -> str | None:
    """What follows the mark if the line is a comment."""
    mark = _COMMENT.match(line)
    return line[mark.end() :] if mark else None


def without_comments(lines: Iterable[str]) -> list[str]:
    return list(filterfalse(_COMMENT.match, lines))


def split_rows(text: bytes, decimal: str | None, path: Path) -> Rows:
    """Split UTF-8 text into rows. Row k is line k + 1 unless a quoted cell spans lines."""
    # DOS programs end a file with this byte, and PhysioNet's put text in single quotes.
    text = text.removesuffix(b"\x1a")
    text = text.replace(b"'", b'"') if _SINGLY_QUOTED.match(text) else text
    rows = Rows.of_text(text.replace(b"\0", b"") if b"\0" in text else text, None)
    if declared := _DECLARED.match(rows.line(0)):
        separator, text = declared[1], rows.text[rows.ends[0] :]
    elif _ARROW.match(text):
        separator = _find_separator(Rows.of_text(_ARROW.sub(b"", text), None), decimal)
        text = _ARROW.sub(rb"\1" + (separator or " ").encode(), rows.text)
    else:
        separator, text = _find_separator(rows, decimal), rows.text
    if separator == "," and b";" in text:
        # Some loggers end each record with a semicolon.
        text = text.replace(b";\n", b"\n")
    if separator is None and not text.isascii():
        text = _WIDE_SPACE.sub(" ", text.decode()).encode()
    if b'"' in text and separator and _is_simply_quoted(text, separator):
        text = text.replace(b'"', b"")
    if text is not rows.text:
        rows = Rows.of_text(text, separator)
    rows = Rows(text, rows.starts, rows.ends, separator)
    return _unquoted(rows, path) if b'"' in text or separator not in _KEPT else rows


def _is_simply_quoted(text: bytes, separator: str) -> bool:
    """Whether quotes only wrap whole cells and protect nothing, as R's do, and so can just go."""
    ends = re.escape(separator) + r"\n"
    cell = rf'(?<![^{ends}])(?!(?<![^\n])"\s*"\n)"[^"{ends}]*+"[{ends}]'
    return separator in _KEPT and bool(re.fullmatch(rf'(?:[^"]*+{cell})*+[^"]*+'.encode(), text))


def _unquoted(rows: Rows, path: Path) -> Rows:
    """The rows without quotes, and with `CELL_BREAK` where their own separator will not do."""
    separator = rows.separator
    if separator is None or separator not in _KEPT:
        return Rows.of_lines(_records(rows.lines(slice(None)), separator, path), CELL_BREAK)
    # Often only a title or the header has quotes, and the bulk need not be taken apart.
    last = int(rows.ends.searchsorted(rows.text.rfind(b'"')))
    records = _records(rows.lines(slice(last + 1)), separator, path)
    bulk = rows.text[rows.ends[last] + 1 :]
    if any(separator in record for record in records):
        return Rows.of_lines(
            records, CELL_BREAK, bulk.replace(separator.encode(), CELL_BREAK.encode())
        )
    return Rows.of_lines([each.replace(CELL_BREAK, separator) for each in records], separator, bulk)


def _records(lines: list[str], separator: str | None, path: Path) -> list[str]:
    """Each record's unquoted cells, joined by `CELL_BREAK`."""
    if separator is None:
        lines = [line.replace("\t", " ").strip() for line in lines]
    # A lone "" is how a missing value in a single column is told from an empty line.
    ended = ("nan\n" if _BLANK_CELL.fullmatch(line) else line + "\n" for line in [*lines, _END])
    records = []
    try:
        for cells in csv.reader(ended, delimiter=separator or " ", skipinitialspace=True):
            records.append(CELL_BREAK.join(cells))
    except (csv.Error, ValueError):
        records.append("")
    # An open quote swallows the closing line that was added above.
    if records.pop() != _END:
        raise InputError(f"{path}, line {len(records) + 1}: a quote is never closed; remove it")
    return records


def _find_separator(rows: Rows, decimal: str | None) -> str | None:
    """Judge by lines from all over the file, since the first ones may be titles."""
    lines = rows.lines(slice(None, None, -max(len(rows) // _SAMPLE_LINES, 1)))
    sample = [line[:_SAMPLE_CHARACTERS] for line in without_comments(filter(str.strip, lines))]
    sample = [
        (_QUOTED.sub("q", line) if '"' in line else line).strip(" ")
        for line in sample[: max(len(sample) * 2 // 3, 1)]
    ]
    joined = "".join(sample)

    def in_most(mark: str) -> bool:
        return mark in joined and 2 * sum([mark in line for line in sample]) > len(sample)

    if in_most("\t") and not in_most(",\t") and not in_most(";\t"):
        return None if _is_aligned(sample) else "\t"
    if all(line.count(";") == 1 and line[-1] == ";" and line.count(",") > 1 for line in sample):
        return ","
    for mark in ";|":
        if in_most(mark) and not _is_inside_cells(mark, rows.line(0), sample):
            return mark
    if in_most(" ") and _is_spaced(sample):
        return None
    if in_most(",") and not _is_one_column(rows, sample, decimal):
        return ","
    return CELL_BREAK


def _is_inside_cells(mark: str, header: str, sample: list[str]) -> bool:
    """Whether a header without `mark` shows that commas, and not decimal ones, divide the rows."""
    commas = _QUOTED.sub("q", header).count(",")
    return mark not in header and all(
        line.count(",") == commas and re.search(r"\D,|,\D", line) for line in sample
    )


def _is_aligned(sample: list[str]) -> bool:
    """Whether tabs and spaces are mixed to line columns up."""
    return any(" " in line.strip() for line in sample) and all(
        all(map(is_number, line.split())) and not re.search(r"\t\t|^\t|\t$|\d \d{3}\b(?!\.)", line)
        for line in sample
    )


def _is_spaced(sample: list[str]) -> bool:
    words = [word for line in sample for word in line.split()]
    values = sum(is_number(word) or is_missing(word) for word in words)
    stray_commas = any(
        word[0] == "," or word[-1] == "," or ("," in word and not is_number(word)) for word in words
    )
    return 2 * values >= len(words) and not stray_commas


def _is_one_column(rows: Rows, sample: list[str], decimal: str | None) -> bool:
    """Whether lines such as 12,5 are one number each, and not two integers."""
    if not all(re.fullmatch(r"[+-]?\d+(,\d+([eE][+-]?\d+)?)?", line) for line in sample):
        return False
    if decimal is not None:
        return decimal == ","
    head = [line.strip() for line in rows.lines(slice(500))]
    titles = [line for line in head if line and not re.match(r"[+-]?\d", line)]
    if titles and "," in titles[-1]:
        return False
    if any(re.fullmatch(r"-0,\d+|[+-]?\d+,0\d+", line) for line in head):
        return True
    return bool(titles) and not any(",-" in line for line in head)
