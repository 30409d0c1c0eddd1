"""Delimited text to rows: finding the separator, and undoing quotes."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from pullback.core.errors import InputError
from pullback.io.cells import is_missing, is_number
from pullback.io.text import read_text

#: Joins cells that may themselves hold any usual separator.
CELL_BREAK = "\x1f"
_END = "\x1e"
_SAMPLE_LINES = 24
_SAMPLE_CHARACTERS = 2000
_QUOTED = re.compile(r'"[^"]*"')
_BLANK_CELL = re.compile(r'"\s*"')
_COMMENT = re.compile(r"\s*(#(?![A-Z/0]+[!?]|N/A|NV)|%|//|```)")


@dataclass(frozen=True)
class Rows:
    """A file's rows as unquoted lines, which NumPy's parser takes without splitting them first."""

    lines: list[str]
    #: None stands for any run of white space, as in `str.split`.
    separator: str | None

    def cells(self, row: int) -> list[str]:
        return list(map(str.strip, self.lines[row].split(self.separator)))


def strip_comment_mark(line: str) -> str | None:
    """What follows the mark if the line is a comment."""
    mark = _COMMENT.match(line)
    return line[mark.end() :] if mark else None


def read_rows(path: Path, decimal: str | None, notes: list[str]) -> Rows:
    """Split a text file into rows. Row k is line k + 1 unless a quoted cell spans lines."""
    text = read_text(path, notes)
    if "\0" in text:
        text = text.replace("\0", "")
    lines = text.split("\n")
    if declared := re.match(r'"?sep=([^"\n])', lines[0], re.I):
        separator, lines[0] = declared[1], ""
    else:
        separator = _find_separator(lines, decimal)
    if separator == "," and ";" in text and ";\n" in text:
        # Some loggers end each record with a semicolon.
        lines = [line.removesuffix(";") for line in lines]
    last_quote = text.rfind('"')
    if last_quote < 0:
        return Rows(lines, separator)
    # Often only the header is quoted, and the bulk can stay as it is.
    quoted = text.count("\n", 0, last_quote) + 1
    records = _unquote(lines[:quoted], separator, path)
    if separator is None or any(separator in cell for record in records for cell in record):
        records += [line.split(separator) for line in lines[quoted:]]
        separator, quoted = CELL_BREAK, len(lines)
    lines[:quoted] = map(separator.join, records)
    return Rows(lines, separator)


def _unquote(lines: list[str], separator: str | None, path: Path) -> list[list[str]]:
    if separator is None:
        lines = [line.replace("\t", " ").strip() for line in lines]
    # A lone "" is how a missing value in a single column is told from an empty line.
    ended = ["nan\n" if _BLANK_CELL.fullmatch(line) else line + "\n" for line in [*lines, _END]]
    reader = csv.reader(ended, delimiter=separator or " ", skipinitialspace=True)
    records = []
    try:
        for record in reader:
            records.append(record)
    except (csv.Error, ValueError):
        records.append([])
    # An open quote swallows the closing line that was added above.
    if records.pop() != [_END]:
        raise InputError(f"{path}, line {len(records) + 1}: a quote is never closed; remove it")
    return records


def _find_separator(lines: list[str], decimal: str | None) -> str | None:
    """Judge by lines from all over the file, since the first ones may be titles."""
    step = max(len(lines) // _SAMPLE_LINES, 1)
    sample = [
        _QUOTED.sub("q", line[:_SAMPLE_CHARACTERS]).strip(" ")
        for line in lines[::-step]
        if line.strip() and strip_comment_mark(line) is None
    ]
    sample = sample[: max(len(sample) * 2 // 3, 1)]

    def in_most(mark: str) -> bool:
        return 2 * sum(mark in line for line in sample) > len(sample)

    if in_most("\t") and not in_most(",\t") and not in_most(";\t"):
        return None if _is_aligned(sample) else "\t"
    if all(line.count(";") == 1 and line[-1] == ";" and line.count(",") > 1 for line in sample):
        return ","
    for mark in ";|":
        if in_most(mark) and not _is_inside_cells(mark, lines[0], sample):
            return mark
    if in_most(" ") and _is_spaced(sample):
        return None
    if in_most(",") and not _is_one_column(lines, sample, decimal):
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
