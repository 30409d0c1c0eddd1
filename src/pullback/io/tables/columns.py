"""Named columns, whether they come from a file, a DataFrame or a set of vectors."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.errors import InputError
from pullback.io.tables.names import find_name


class Factor(NamedTuple):
    """A column of text as its distinct `values`, in order of first appearance, and a code a row."""

    values: NDArray[np.str_]
    codes: Ints

    @classmethod
    def of(cls, cells: NDArray[Any]) -> "Factor":
        codes = codes_of(cells)
        # A code is new exactly where the greatest one so far rises.
        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
        return cls(cells[firsts].astype(str), codes)

    def at(self, rows: Any) -> NDArray[np.str_]:
        return self.values[self.codes[rows]]


@dataclass(frozen=True, eq=False)
class Columns(ABC):
    """Columns of equal length, each of which can be had as text or as numbers."""

    #: What errors call the table.
    source: str
    #: "column 1" and so on where the table gives no name.
    names: tuple[str, ...]
    has_header: bool
    units: tuple[str, ...]
    notes: tuple[str, ...] = ()
    #: Samples a second, if the table states it.
    rate: float | None = None
    #: The same for each column, or 0, if each states its own.
    rates: tuple[float, ...] = ()
    #: Each row's place, if rows of missing values were left out between them.
    row_counts: Floats | None = None
    _factors: dict[int, Factor] = field(default_factory=dict, init=False, repr=False)

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def is_numeric(self, column: int) -> bool:
        """Whether the column holds no more words than numbers."""

    @abstractmethod
    def numbers(self, columns: Sequence[int]) -> Floats:
        """The values as (rows, len(columns)), with NaN where one is missing. Not to be changed."""

    @abstractmethod
    def _factor(self, column: int) -> Factor: ...

    def factor(self, column: int) -> Factor:
        """The column's cells as they were written."""
        if column not in self._factors:
            self._factors[column] = self._factor(column)
        return self._factors[column]

    def text(self, column: int) -> NDArray[np.str_]:
        """The same, as one string a row."""
        return self.factor(column).at(slice(None))

    def place(self, row: int) -> str:
        """How a message names a row."""
        return f"row {row}"

    def is_unnamed(self, column: int) -> bool:
        return self.names[column] == f"column {column + 1}"

    def find(self, *names: str) -> int | None:
        """The column with the first of `names` that occurs, whatever its case or its unit."""
        return find_name(self.names, names)


def codes_of(*columns: NDArray[Any]) -> Ints:
    """A number for each distinct row of the `columns`, in order of first appearance."""
    import pandas as pd

    codes = pd.factorize(columns[0], use_na_sentinel=False)[0]
    return codes_of(codes * len(codes) + codes_of(*columns[1:])) if columns[1:] else codes


def changes(values: NDArray[Any]) -> Bools:
    """Whether each value differs from the next."""
    return values[1:] != values[:-1]


def is_whole(values: Floats) -> bool:
    """Whether all values that are not missing are whole numbers."""
    # The first few settle it for nearly every measurement.
    return not any((abs(part - np.rint(part)) > 0).any() for part in (values[:64], values))


def in_runs(values: NDArray[Any], length: int) -> bool:
    """Whether a value holds for more than `length` rows, on average."""
    return length * int(np.count_nonzero(changes(values))) < len(values)


def is_merged(cells: NDArray[np.str_]) -> bool:
    """Whether values are written once above empty cells, as a spreadsheet saves merged ones."""
    return bool(cells[0] and 2 * np.count_nonzero(cells != "") <= len(cells))


def last_filled(cells: NDArray[np.str_]) -> Ints:
    """For each row, the nearest one at or above it whose cell is not empty."""
    return np.maximum.accumulate(np.arange(len(cells)) * (cells != ""))


@dataclass(frozen=True, eq=False, kw_only=True)
class ArrayColumns(Columns):
    """Columns that are already in memory, one array each."""

    arrays: Sequence[NDArray[Any]]

    @classmethod
    def of(cls, source: str, columns: Sequence[tuple[str, NDArray[Any]]]) -> "ArrayColumns":
        """Wrap (name, values) pairs."""
        if not columns or len(columns[0][1]) == 0:
            raise InputError(f"{source} is empty; pass at least one recording")
        names, arrays = zip(*columns, strict=True)
        return cls(source, names, True, ("",) * len(names), arrays=arrays)

    def __len__(self) -> int:
        return len(self.arrays[0])

    def is_numeric(self, column: int) -> bool:
        return self.arrays[column].dtype.kind in "biufc"

    def _factor(self, column: int) -> Factor:
        cells = self.arrays[column]
        if cells.dtype.kind in "biu":
            return Factor.of(cells)
        # As in a file, a missing value is an empty cell.
        return Factor.of(np.where(cells == cells, cells.astype(str), ""))

    def numbers(self, columns: Sequence[int]) -> Floats:
        values = np.empty((len(columns), len(self)))
        for row, column in zip(values, columns, strict=True):
            if self.arrays[column].dtype.kind not in "biuf":
                raise InputError(
                    f"{self.source}: {self.names[column]} does not hold real numbers; convert it"
                )
            row[:] = self.arrays[column]
        return values.T
