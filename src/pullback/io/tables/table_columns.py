"""The data rows of a table file, which pandas turns into columns of numbers or of text."""

import csv
import io
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.core.limits import SAMPLES
from pullback.core.parallel import spans
from pullback.io.tables.cells import count_numbers, decimal_marks, is_number, to_number
from pullback.io.tables.columns import Columns, Factor, codes_of
from pullback.io.tables.delimited import ROW_BREAK

if TYPE_CHECKING:
    import pandas as pd

_CHUNK_CELLS = 1 << 18
_SAMPLE_ROWS = 16
#: Rows with commas that are searched for one that shows what a comma means.
_COMMA_ROWS = 200


@dataclass(frozen=True, eq=False, kw_only=True)
class Table(Columns):
    """The data rows of a file. A row with fewer cells than names lacks its last values."""

    #: The unquoted text of each row.
    rows: list[str]
    line_numbers: Ints
    separator: str | None
    #: The decimal mark, if the user stated it.
    decimal: str | None

    def __len__(self) -> int:
        return len(self.line_numbers)

    def place(self, row: int) -> str:
        return f"line {self.line_numbers[row]}"

    def is_numeric(self, column: int) -> bool:
        if column not in self._parsed[1]:
            return True
        numbers, words = count_numbers(self._sample[column])
        if numbers == words == 0:
            numbers, words = count_numbers(self.factor(column).values.tolist())
        return numbers >= words

    def numbers(self, columns: Sequence[int]) -> Floats:
        if self._decimal == "?" and len(columns):
            cells = next(row for row in self.rows if "," in row).split(self.separator)
            raise InputError(
                f"{self.source}: the comma in {next(cell for cell in cells if ',' in cell)} may "
                "mark decimals or thousands; say which mark is the decimal one with the decimal "
                "option"
            )
        values, unread = self._parsed
        if rest := sorted(unread.intersection(columns)):
            for column, cells in self._cells(rest).items():
                values[column] = self._odd_numbers(column, cells)
            unread.difference_update(rest)
        first = columns[0] if len(columns) else 0
        # Neighbouring columns, which are the rule, need no copy.
        adjacent = list(columns) == list(range(first, first + len(columns)))
        return values[slice(first, first + len(columns)) if adjacent else columns].T

    def _factor(self, column: int) -> Factor:
        codes, written = self._cells([column])[column].factorize()
        values = [unicodedata.normalize("NFC", cell.strip()) for cell in written.tolist()]
        SAMPLES.check(len(self) * max(map(len, values)), f"{self.source}, {self.names[column]},")
        return Factor(np.array(list(dict.fromkeys(values))), codes_of(np.array(values))[codes])

    def _cells(self, columns: Sequence[int]) -> "pd.DataFrame":
        import pandas as pd

        return pd.concat(frame for _, frame in self._read(columns, dtype=object, na_filter=False))

    def _read(self, columns: Sequence[int], **settings: Any) -> Iterator[tuple[slice, Any]]:
        """Runs of rows, so that the text is not held a second time, and a DataFrame of each."""
        import pandas as pd

        # Before 3.1, its own parser may miss the last digit.
        if pd.__version__.startswith(("2.", "3.0.")):
            settings["float_precision"] = "round_trip"
        # A full row of names tells pandas the width, which the first row may fall short of.
        header = (self.separator or " ").join(map(str, range(len(self.names))))
        for rows in spans(len(self), _CHUNK_CELLS // len(self.names) + 16):
            text = ROW_BREAK.join([header, *self.rows[rows], ""]).encode(errors="replace")
            frame = pd.read_csv(
                io.BytesIO(text),
                sep=self.separator or r"\s+",
                lineterminator=ROW_BREAK,
                quoting=csv.QUOTE_NONE,
                skipinitialspace=True,
                skip_blank_lines=False,
                index_col=False,
                header=0,
                names=range(len(self.names)),
                usecols=columns,
                low_memory=False,
                **settings,
            )
            yield rows, frame

    @cached_property
    def _parsed(self) -> tuple[Floats, set[int]]:
        """(columns, rows) of numbers, and the columns in which pandas found other things too."""
        values, unread = np.empty((len(self.names), len(self))), set[int]()
        for rows, frame in self._read(range(len(values)), decimal=self._decimal.replace("?", ",")):
            if odd := [at for at, dtype in enumerate(frame.dtypes) if dtype.kind not in "iuf"]:
                unread.update(odd)
                frame[odd] = np.nan
            values[:, rows] = frame.to_numpy(np.float64).T
        return values, unread

    @cached_property
    def _sample(self) -> list[tuple[str, ...]]:
        """Some cells of each column."""
        rows = (row.split(self.separator) for row in self.rows[:: len(self) // _SAMPLE_ROWS + 1])
        return list(zip_longest([""] * len(self.names), *rows, fillvalue=""))

    @cached_property
    def _decimal(self) -> str:
        """The decimal mark, or "?" if there are commas that could be either."""
        if self.decimal or self.separator == ",":
            return self.decimal or "."
        marks: set[str] = set()
        for row in islice((row for row in self.rows if "," in row), _COMMA_ROWS):
            if (marks := marks | decimal_marks(row.split(self.separator))) - {"?"}:
                break
        if marks == {"?"}:
            marks |= decimal_marks(chain(*self._sample))
        if marks == {"?"}:
            return "," if self.separator == ";" else "?"
        return "," if "," in marks else "."

    def _odd_numbers(self, column: int, cells: "pd.Series") -> Floats:
        """Numbers with thousands marks and the like, and the rarer marks of a missing value."""
        codes, written = cells.factorize()
        numbers = [to_number(cell, self._decimal) for cell in written.tolist()]
        if None in numbers:
            at = numbers.index(None)
            cell, row = written[at].strip(), int(np.argmax(codes == at))
            mark = f" with {self._decimal!r} as decimal mark" if is_number(cell) else ""
            other = "give the header_rows option if the line is no data"
            other = other if row < _SAMPLE_ROWS else "save a further table as a file of its own"
            raise InputError(
                f"{self.source}, {self.place(row)}: {cell[:40]!r} in {self.names[column]} is not a "
                f"number{mark}; correct it, empty the cell if the value is missing, leave the "
                f"column out with the skip option, or {other}"
            )
        return np.array(numbers)[codes]
