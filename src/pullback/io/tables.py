"""Tables as people save them: CSV, TSV, text and xlsx, with titles, units and any decimal mark."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, count, islice, repeat
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.core.limits import SAMPLES
from pullback.dynamics.tabular.columns import Columns
from pullback.io.cells import count_numbers, decimal_marks, is_number, is_word, to_number
from pullback.io.delimited import Rows, read_rows, strip_comment_mark
from pullback.io.headers import find_head
from pullback.io.xlsx import read_sheet

_WORKBOOKS = (".xlsx", ".xlsm")
TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".tab", ".txt", ".dat", *_WORKBOOKS})

_SAMPLE_ROWS = 16
#: Cells parsed in one call. One unusual cell sends only this many down the slow path.
_CHUNK_CELLS = 1 << 15
_SUMMARY = re.compile(r"(grand )?totals?|sum(me)?|mean|average|min|max|std|end( of .*)?", re.I)


@dataclass(frozen=True, eq=False)
class Table(Columns):
    """The data rows of a file. Cells stay text until a column is asked for as numbers."""

    source: str
    names: tuple[str, ...]
    has_header: bool
    units: tuple[str, ...]
    notes: tuple[str, ...]
    #: Every row has one cell for each name.
    rows: Rows
    line_numbers: NDArray[np.integer]
    stated_decimal: str | None
    #: The line numbers of rows that hold separators and nothing else.
    bare_lines: list[int]
    _texts: dict[int, NDArray[np.str_]] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.rows.lines)

    def place(self, row: int) -> str:
        return f"line {self.line_numbers[row]}"

    def row_counts(self) -> Floats | None:
        skipped = np.searchsorted(self.bare_lines, self.line_numbers)
        return np.arange(len(self), dtype=float) + skipped if skipped[-1] > skipped[0] else None

    def is_numeric(self, column: int) -> bool:
        numbers, words = count_numbers([cells[column] for cells in self._sample])
        if numbers == words == 0:
            numbers, words = count_numbers(list(set(self.text(column).tolist())))
        return numbers >= words

    def text(self, column: int) -> NDArray[np.str_]:
        if column in self._texts:
            return self._texts[column]
        separator, lines = self.rows.separator, self.rows.lines
        # Only the shorter side of each line is split. `_square` made the lines equally long.
        after = len(self.names) - column
        if separator is None or column < after:
            split, at = map(str.split, lines, repeat(separator), repeat(column + 1)), column
        else:
            split, at = map(str.rsplit, lines, repeat(separator), repeat(after)), -after
        cells = list(map(itemgetter(at), split))
        codes = dict(zip(dict.fromkeys(cells), count()))
        distinct = [unicodedata.normalize("NFC", cell.strip()) for cell in codes]
        SAMPLES.check(len(cells) * max(map(len, distinct)), f"{self.source}, {self.names[column]},")
        self._texts[column] = np.array(distinct)[np.fromiter(map(codes.get, cells), np.intp)]
        return self._texts[column]

    def numbers(self, columns: Sequence[int]) -> Floats:
        values = np.empty((len(self), len(columns)))
        places = [self._numeric.get(column, -1) for column in columns]
        for first, plain in self._chunks.items() if len(columns) else ():
            lines = self.rows.lines[first : first + self._chunk_rows]
            parsed = (
                self._parse_plain(lines, columns)
                if plain is None or -1 in places
                else plain[:, places]
            )
            values[first : first + len(lines)] = (
                self._parse_cells(lines, columns, first) if parsed is None else parsed
            )
        return values

    @property
    def _chunk_rows(self) -> int:
        return max(_CHUNK_CELLS // len(self.names), 1)

    @cached_property
    def _numeric(self) -> dict[int, int]:
        """The columns that start with a number, each with its place in `_chunks`."""
        cells = self._sample[0][: len(self.names)]
        return dict(zip(compress(count(), map(is_number, cells)), count()))

    @cached_property
    def _chunks(self) -> dict[int, Floats | None]:
        """Those columns, by first row. One pass over the text then serves every request."""
        lines, step, columns = self.rows.lines, self._chunk_rows, list(self._numeric)
        return {
            first: self._parse_plain(lines[first : first + step], columns) if columns else None
            for first in range(0, len(self), step)
        }

    @cached_property
    def _sample(self) -> list[list[str]]:
        step = max(len(self) // _SAMPLE_ROWS, 1)
        return [self.rows.cells(row) for row in range(0, len(self), step)]

    @cached_property
    def _decimal(self) -> str:
        separator = self.rows.separator
        if self.stated_decimal or separator == ",":
            return self.stated_decimal or "."
        with_commas = list(islice((line for line in self.rows.lines if "," in line), 200))
        marks: set[str] = set()
        for line in with_commas:
            marks |= decimal_marks(line.split(separator))
            if marks - {"?"}:
                break
        if marks == {"?"}:
            marks |= decimal_marks(cell for cells in self._sample for cell in cells)
        if marks == {"?"} and separator != ";":
            example = next(cell for cell in with_commas[0].split(separator) if "," in cell)
            raise InputError(
                f"{self.source}: the comma in {example.strip()} may mark decimals or thousands; "
                "say which mark is the decimal one with the decimal option"
            )
        return "," if "," in marks or marks == {"?"} else "."

    def _parse_plain(self, lines: list[str], columns: Sequence[int]) -> Floats | None:
        """Parse in C, which takes plain numbers and empty cells."""
        separator = self.rows.separator
        if self._decimal == ",":
            # A point now groups thousands, so it is made into something that will not parse.
            lines = [line.replace(".", "_").replace(",", ".") for line in lines]
            if separator == ",":
                return None
        # NumPy would skip a row that is only a quoted line break, and shift all later ones.
        if "\n" in lines:
            return None
        for _ in range(2):
            try:
                return np.loadtxt(
                    lines, delimiter=separator, usecols=columns, comments=None, ndmin=2
                )
            except ValueError:
                if separator is None:
                    break
                lines = [_fill_empty(line, separator) for line in lines]
        return None

    def _parse_cells(self, lines: list[str], columns: Sequence[int], first: int) -> Floats:
        rows = [line.split(self.rows.separator) for line in lines]
        values = []
        for row, cells in enumerate(rows, first):
            numbers = [to_number(cells[column], self._decimal) for column in columns]
            if None in numbers:
                column = columns[numbers.index(None)]
                cell = cells[column].strip()
                mark = f" with {self._decimal!r} as decimal mark" if is_number(cell) else ""
                raise InputError(
                    f"{self.source}, {self.place(row)}: {cell[:40]!r} in {self.names[column]} is "
                    f"not a number{mark}; correct it, or empty the cell if the value is missing"
                )
            values.append(numbers)
        return np.array(values, dtype=np.float64)


def _fill_empty(line: str, separator: str) -> str:
    empty, filled = separator * 2, f"{separator}nan{separator}"
    line = f"{separator}{line}{separator}".replace(f"{separator}NA{separator}", filled)
    return line.replace(empty, filled).replace(empty, filled)[1:-1]


def read_table(path: str | Path, decimal: str | None = None, sheet: str | None = None) -> Table:
    """Read a table, finding its separator, its decimal mark and where its data starts and ends."""
    path = Path(path)
    if decimal not in (None, ".", ","):
        raise InputError(f"the decimal mark is '.' or ',', not {decimal!r}")
    if path.suffix.lower() in _WORKBOOKS:
        rows, notes = read_sheet(path, sheet)
    else:
        notes = []
        rows = read_rows(path, decimal, notes)
    blank = f" \t\f\v\xa0\u3000{rows.separator or ''}"
    filled = list(compress(count(), map(str.strip, rows.lines, repeat(blank))))
    if not filled:
        raise InputError(f"{path} is empty; export it again or remove it")
    head = find_head(rows, filled)
    body = filled[bisect_left(filled, head.start) :]
    skipped = head.titles + _drop_remarks(rows, body)
    if not body:
        raise InputError(f"{path} has no rows of data; export it again or remove it")
    notes += _skipping_notes(rows, body, skipped)
    if head.names and head.names[0] and 2 * count_numbers(head.names)[0] > len(head.names):
        notes.append(f"the numbers in line {head.start} are taken as the columns' names")

    data = Rows(list(map(rows.lines.__getitem__, body)), rows.separator)
    line_numbers = np.fromiter(body, np.int64, len(body)) + 1
    width = _square(data, head.names, line_numbers, path, notes)
    names = [unicodedata.normalize("NFC", name) for name in head.names[:width]]
    names += [""] * (width - len(names))
    return Table(
        source=str(path),
        names=tuple(name or f"column {number}" for number, name in enumerate(names, 1)),
        has_header=bool(head.names),
        units=tuple([*head.units, *[""] * width][:width]),
        notes=tuple(notes),
        rows=data,
        line_numbers=line_numbers,
        stated_decimal=decimal,
        bare_lines=_bare_lines(rows, line_numbers, blank),
    )


def _bare_lines(rows: Rows, kept: NDArray[np.integer], blank: str) -> list[int]:
    """Runs of rows such as ",,". One alone is more often a spreadsheet's spacer than a sample."""
    bare = []
    for at in np.flatnonzero(np.diff(kept) > 2) if rows.separator else ():
        between = rows.lines[kept[at] : kept[at + 1] - 1]
        if all(str(rows.separator) in line and not line.strip(blank) for line in between):
            bare += list(range(kept[at] + 1, kept[at + 1]))
    return bare


def _skipping_notes(rows: Rows, body: list[int], skipped: list[int]) -> list[str]:
    notes = []
    if skipped:
        first = " ".join(filter(None, rows.cells(skipped[0])))[:40]
        more = f" and {len(skipped) - 1} more" if len(skipped) > 1 else ""
        notes.append(f"skipped as no data: line {skipped[0] + 1} {first!r}{more}")
    remarks = sum(body[0] < row < body[-1] for row in skipped)
    if empty := body[-1] - body[0] + 1 - len(body) - remarks:
        notes.append(f"skipped {empty} empty rows between rows of data")
    return notes


def _drop_remarks(rows: Rows, body: list[int]) -> list[int]:
    """Take comments and closing totals out of `body`, and return them."""
    lines = rows.lines
    initials = "".join(map(itemgetter(0), map(lines.__getitem__, body)))
    marks = (body[mark.start()] for mark in re.finditer("[#%`]", initials))
    marked = {row: strip_comment_mark(lines[row]) for row in marks}
    width = len(rows.cells(body[len(body) // 2])) if body else 0
    # A full row such as #3,0.5 is data whose label happens to start with a mark.
    remarks = [
        row
        for row, rest in marked.items()
        if rest is not None and (rest[:1] in " #" or len(rows.cells(row)) != width)
    ]
    if remarks:
        body[:] = sorted(set(body) - set(remarks))
    while len(body) > 2 and _is_footer(rows, body):
        remarks.append(body.pop())
    return remarks


def _is_footer(rows: Rows, body: list[int]) -> bool:
    """Whether the last row holds totals, or is a sentence below rows of numbers."""
    first, (word, *others) = rows.cells(body[0]), rows.cells(body[-1])
    if (
        len(first) > 1
        and first[0].lstrip("-")[:1].isdigit()
        and word[:1].isalpha()
        and is_word(word)
    ):
        return bool(_SUMMARY.fullmatch(word.rstrip(":"))) or not any(map(is_number, others))
    is_total = bool(re.fullmatch(r"(grand )?totals?:?", word, re.I))
    return is_total and not any(rows.lines[row].startswith(word) for row in body[:-1])


def _square(
    data: Rows, names: list[str], line_numbers: NDArray[np.integer], path: Path, notes: list[str]
) -> int:
    """Give every row a cell for each column, and count the columns."""
    lines, separator = data.lines, data.separator
    if separator is None:
        counts = np.fromiter(map(len, map(str.split, lines)), np.int64, len(lines))
    else:
        counts = np.fromiter(map(str.count, lines, repeat(separator)), np.int64, len(lines)) + 1
    named = max((number for number, name in enumerate(names, 1) if name), default=0)
    blank = f" \t{separator or ''}"
    width = named
    long = np.flatnonzero(counts > width)
    for row in long[np.argsort(-counts[long], kind="stable")]:
        if counts[row] <= width:
            break
        used = len(lines[row].rstrip(blank).split(separator))
        if names and used > len(names):
            raise InputError(
                f"{path}, line {line_numbers[row]}: {used} cells under {len(names)} column names; "
                "name every column, and separate with semicolons if numbers hold commas"
            )
        width = max(width, used)
    short = np.flatnonzero(counts < width)
    SAMPLES.check(len(lines) * width, str(path))
    for row in short:
        lines[row] += (separator or " nan") * int(width - counts[row])
    for row in np.flatnonzero(counts > width) if separator else ():
        lines[row] = lines[row].rsplit(separator, counts[row] - width)[0]
    if len(short) and path.suffix.lower() not in _WORKBOOKS:
        notes.append(
            f"{len(short)} rows have fewer than {width} cells, first line "
            f"{line_numbers[short[0]]}; the rest of each is taken as missing"
        )
    return width
