"""The data rows of a table file, as columns of text or of numbers."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import repeat

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.core.limits import SAMPLES
from pullback.io.tables.cells import count_numbers, decimal_marks, is_number, to_number
from pullback.io.tables.columns import Columns, Factor
from pullback.io.tables.rows import Rows
from pullback.io.tables.scanning import CHUNK_BYTES, Scan, parse_plain, scan

_SAMPLE_ROWS = 16
#: Rows with commas that are searched for one that shows what a comma means.
_COMMA_ROWS = 200


@dataclass(frozen=True, eq=False)
class Table(Columns):
    """The data rows of a file. A row with fewer cells than names lacks its last values."""

    rows: Rows
    line_numbers: Ints
    stated_decimal: str | None
    #: The line numbers of rows that hold separators and nothing else.
    bare_lines: list[int]

    def __len__(self) -> int:
        return len(self.line_numbers)

    def place(self, row: int) -> str:
        return f"line {self.line_numbers[row]}"

    def row_counts(self) -> Floats | None:
        skipped = np.searchsorted(self.bare_lines, self.line_numbers)
        return np.arange(len(self), dtype=float) + skipped if skipped[-1] > skipped[0] else None

    def is_numeric(self, column: int) -> bool:
        if not self._has_unread[column]:
            return True
        numbers, words = count_numbers([cells[column] for cells in self._sample])
        if numbers == words == 0:
            numbers, words = count_numbers(self.factor(column).values.tolist())
        return numbers >= words

    def numbers(self, columns: Sequence[int]) -> Floats:
        if self._marks == {"?"} and self.rows.separator != ";" and len(columns):
            cells = self.rows.cells(next(self.rows.holding(b",", 1)))
            raise InputError(
                f"{self.source}: the comma in {next(cell for cell in cells if ',' in cell)} may "
                "mark decimals or thousands; say which mark is the decimal one with the decimal "
                "option"
            )
        if unread := [column for column in columns if self._has_unread[column]]:
            self._read_rest(unread)
        first = columns[0] if len(columns) else 0
        # Neighbouring columns, which are the rule, need no copy.
        adjacent = list(columns) == list(range(first, first + len(columns)))
        return self._scan.values[slice(first, first + len(columns)) if adjacent else columns].T

    def _factor(self, column: int) -> Factor:
        firsts = self._scan.changed[column].nonzero()[0]
        separator = self.rows.separator
        splits = map(str.split, self.rows.lines(firsts), repeat(separator), repeat(column + 1))
        cells = [split[column].strip() if column < len(split) else "" for split in splits]
        codes: dict[str, int] = {}
        composed = map(partial(unicodedata.normalize, "NFC"), cells)
        runs = np.array([codes.setdefault(cell, len(codes)) for cell in composed])
        SAMPLES.check(len(self) * max(map(len, codes)), f"{self.source}, {self.names[column]},")
        return Factor(np.array(list(codes)), runs.repeat(np.diff(firsts, append=len(self))))

    @cached_property
    def _scan(self) -> Scan:
        return scan(self.rows, len(self.names), self._decimal)

    @cached_property
    def _has_unread(self) -> list[bool]:
        return np.logical_or.reduce(self._scan.unread, axis=1).tolist()

    @cached_property
    def _sample(self) -> list[list[str]]:
        step = max(len(self) // _SAMPLE_ROWS, 1)
        return list(map(self._cells, self.rows.lines(slice(None, None, step))))

    def _cells(self, line: str) -> list[str]:
        cells = self.rows.split(line)
        return cells + [""] * (len(self.names) - len(cells))

    @cached_property
    def _marks(self) -> set[str]:
        """The decimal marks that the cells show, as `decimal_marks` gives them."""
        if self.stated_decimal or self.rows.separator == ",":
            return {self.stated_decimal or "."}
        marks: set[str] = set()
        for row in self.rows.holding(b",", _COMMA_ROWS):
            marks |= decimal_marks(self.rows.cells(row))
            if marks - {"?"}:
                return marks
        if marks:
            marks |= decimal_marks(cell for cells in self._sample for cell in cells)
        return marks

    @property
    def _decimal(self) -> str:
        return "," if "," in self._marks or self._marks == {"?"} else "."

    def _read_rest(self, columns: list[int]) -> None:
        """Give a value to the cells in these columns that the scan left."""
        left = np.logical_or.reduce(self._scan.unread[columns])
        for span in self.rows.spans(CHUNK_BYTES):
            rows = left[span].nonzero()[0] + span.start
            if lines := self.rows.lines(rows):
                values = parse_plain(lines, self.rows.separator, self._decimal, columns)
                if values is None:
                    pairs = zip(lines, rows.tolist(), strict=True)
                    values = np.array([self._parse_row(*pair, columns) for pair in pairs])
                self._scan.values[np.ix_(columns, rows)] = values.T
        for column in columns:
            self._has_unread[column] = False

    def _parse_row(self, line: str, row: int, columns: list[int]) -> list[float | None]:
        cells, decimal = self._cells(line), self._decimal
        numbers = [to_number(cells[column], decimal) for column in columns]
        if None in numbers:
            column = columns[numbers.index(None)]
            mark = f" with {decimal!r} as decimal mark" if is_number(cells[column]) else ""
            raise InputError(
                f"{self.source}, {self.place(row)}: {cells[column][:40]!r} in "
                f"{self.names[column]} is not a number{mark}; correct it, or empty the cell if the "
                "value is missing"
            )
        return numbers
