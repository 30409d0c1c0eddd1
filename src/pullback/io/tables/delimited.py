"""Delimited text to rows: finding the separator, and undoing quotes."""

import csv
import re
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

from pullback.core.errors import InputError
from pullback.io.tables.cells import count_numbers, is_number

#: Joins cells that may themselves hold any usual separator.
CELL_BREAK = "\x1f"
#: Ends rows, whose cells may hold line feeds.
ROW_BREAK = "\x1e"
COMMENT = re.compile(r"\s*(#(?![A-Z/0]+[!?]|N/A|NV)|%|//|```)")

_SAMPLE_LINES = 12
_SAMPLE_CHARACTERS = 2000
_DECLARED = re.compile(r'"?sep=([^"\n]).*', re.I)
_QUOTED = re.compile(r'"[^"]*"')
_SINGLY_QUOTED = re.compile(r"('[^'\n]*'[,\t])+'[^'\n]*'\n")
#: The Arduino serial monitor writes this between its clock and the cells.
_ARROW = re.compile(r"(?m)^(\d\d:\d\d:\d\d\.\d{3}) -> ")


class Rows(NamedTuple):
    """Unquoted rows. Row k is line k + 1, unless a quoted cell spans lines."""

    lines: list[str]
    #: None stands for any run of white space, as in `str.split`.
    separator: str | None

    def split(self, line: str) -> list[str]:
        return list(map(str.strip, line.split(self.separator)))

    def cells(self, row: int) -> list[str]:
        return self.split(self.lines[row])


def split_rows(text: str, decimal: str | None, path: Path) -> Rows:
    """Split text into rows, and find what separates their cells."""
    # DOS programs end a file with this byte, and PhysioNet's put text in single quotes.
    text = text.removesuffix("\x1a").replace("\0", "").replace(ROW_BREAK, " ")
    text = text.replace("'", '"') if _SINGLY_QUOTED.match(text) else text
    has_arrows = _ARROW.match(text)
    lines = (_ARROW.sub("", text) if has_arrows else text).split("\n")
    if declared := _DECLARED.match(text):
        separator, lines[0] = declared[1], ""
    else:
        separator = _find_separator(lines, decimal)
    if has_arrows:
        lines = _ARROW.sub(lambda arrow: arrow[1] + (separator or " "), text).split("\n")
    if separator == "," and ";" in text:
        # Some loggers end each record with a semicolon.
        lines = [line.removesuffix(";") for line in lines]
    if separator is None and not text.isascii():
        lines = [re.sub(r"[^\S\t]", " ", line) for line in lines]
    if '"' in text or declared:
        lines = [line.replace('"', "") if line[:2] in ("# ", "% ") else line for line in lines]
        if declared or any('"' in line for line in lines):
            return Rows(_unquoted(lines, separator, path), CELL_BREAK)
    return Rows(lines, separator)


def _unquoted(lines: list[str], separator: str | None, path: Path) -> list[str]:
    """Each record's cells, joined by `CELL_BREAK`."""
    if separator is None:
        lines = [line.replace("\t", " ").strip() for line in lines]
    ended = (line + "\n" for line in [*lines, ROW_BREAK])
    records = []
    try:
        for cells in csv.reader(ended, delimiter=separator or " ", skipinitialspace=True):
            # A lone "" is how a missing value in a single column is told from an empty line.
            is_blank = len(cells) == 1 and not cells[0].strip(" \t\n")
            records.append("nan" if is_blank else CELL_BREAK.join(cells))
    except (csv.Error, ValueError):
        records.append("")
    # An open quote swallows the closing line that was added above.
    if records.pop() != ROW_BREAK:
        raise InputError(f"{path}, line {len(records) + 1}: a quote is never closed; remove it")
    return records


def _find_separator(lines: list[str], decimal: str | None) -> str | None:
    """Of the marks that most lines hold, the one that leaves the most text as numbers.

    Lines from all over the file are tried, since the first ones may be titles.
    """
    spread = filter(str.strip, lines[:: -max(len(lines) // _SAMPLE_LINES, 1)])
    sample = [line[:_SAMPLE_CHARACTERS].strip(" ") for line in filterfalse(COMMENT.match, spread)]
    sample = [_QUOTED.sub("q", line) for line in sample[: max(len(sample) * 2 // 3, 1)]]
    marks = [mark for mark in "\t;|, " if 2 * sum(mark in line for line in sample) > len(sample)]
    if ";" in marks and all(line.count(",") > 1 and ";" not in line[:-1] for line in sample):
        marks.remove(";")
    words = " ".join(sample).split()
    if " " in marks and (2 * count_numbers(words)[1] > len(words) or "," in words):
        marks.remove(" ")
    if not marks or (marks == [","] and _is_one_column(lines, sample, decimal)):
        return CELL_BREAK

    def merit(mark: str) -> tuple[float, int]:
        cells = [cell.strip() for line in sample for cell in line.split(mark.strip(" ") or None)]
        numbers = [cell for cell in cells if is_number(cell) and not cell.endswith(",")]
        share = len("".join(numbers)) / len("".join(sample))
        # Where there are few numbers, as in a manifest, the header has the separator too.
        return share if share > 0.3 else 0, sum(mark in line for line in lines[:10]) * (mark != " ")

    return (max(marks, key=merit) if len(marks) > 1 else marks[0]).strip(" ") or None


def _is_one_column(lines: list[str], sample: list[str], decimal: str | None) -> bool:
    """Whether lines such as 12,5 are one number each, and not two integers."""
    if not all(re.fullmatch(r"[+-]?\d+(,\d+([eE][+-]?\d+)?)?", line) for line in sample):
        return False
    if decimal is not None:
        return decimal == ","
    head = [line.strip() for line in lines[:500]]
    titles = [line for line in head if line and not re.match(r"[+-]?\d", line)]
    if titles and "," in titles[-1]:
        return False
    if any(re.fullmatch(r"-0,\d+|[+-]?\d+,0\d+", line) for line in head):
        return True
    return bool(titles) and not any(",-" in line for line in head)
