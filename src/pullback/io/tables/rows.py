"""A table's rows as places in one run of bytes, so that a million of them make no objects."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Ints

#: Joins cells that may themselves hold any usual separator.
CELL_BREAK = "\x1f"
_BLANK = " \t\f\v\xa0\u3000"
#: Bytes compared at a time, few enough to stay in the cache.
_BLOCK_BYTES = 1 << 18


def _line_feeds(text: bytes, start: int) -> Iterator[Ints]:
    data = np.frombuffer(text, np.uint8)
    for at in range(start, len(data), _BLOCK_BYTES):
        yield (data[at : at + _BLOCK_BYTES] == ord("\n")).nonzero()[0] + at


@dataclass(frozen=True, eq=False)
class Rows:
    """Unquoted rows of UTF-8. Row k is `text[starts[k]:ends[k]]`, and a line feed follows it."""

    text: bytes
    starts: Ints
    ends: Ints
    #: An ASCII character. None stands for any run of white space, as in `str.split`.
    separator: str | None

    @classmethod
    def of_text(cls, text: bytes, separator: str | None) -> Self:
        """A row for each line."""
        text += b"" if text.endswith(b"\n") else b"\n"
        feeds = np.concatenate([[-1], *_line_feeds(text, 0)])
        return cls(text, feeds[:-1] + 1, feeds[1:], separator)

    @classmethod
    def of_lines(cls, lines: Iterable[str], separator: str | None, more: bytes = b"") -> Self:
        """A row for each string, which may itself hold line feeds, then for each line of `more`."""
        encoded = [f"{line}\n".encode(errors="replace") for line in lines]
        text, feeds = b"".join([*encoded, more]), np.cumsum([-1, *map(len, encoded)])
        feeds = np.concatenate([feeds, *_line_feeds(text, feeds[-1] + 1)])
        return cls(text, feeds[:-1] + 1, feeds[1:], separator)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: slice | Ints) -> "Rows":
        return Rows(self.text, self.starts[index], self.ends[index], self.separator)

    @property
    def data(self) -> NDArray[np.uint8]:
        return np.frombuffer(self.text, np.uint8)

    def line(self, row: int) -> str:
        return self.text[self.starts[row] : self.ends[row]].decode()

    def lines(self, index: slice | Ints) -> list[str]:
        text, starts, ends = self.text, self.starts[index].tolist(), self.ends[index].tolist()
        return [text[start:end].decode() for start, end in zip(starts, ends, strict=True)]

    def split(self, line: str) -> list[str]:
        return list(map(str.strip, line.split(self.separator)))

    def cells(self, row: int) -> list[str]:
        return self.split(self.line(row))

    def filled(self) -> Ints:
        """The rows that hold more than separators and white space."""
        separator = self.separator or " "
        # As signed bytes, everything outside ASCII is below the space too.
        edges = self.data.view(np.int8)[np.array([self.starts, self.ends - 1])]
        is_doubtful = (edges <= ord(" ")) | (edges == ord(separator))
        is_filled = ~(is_doubtful[0] & is_doubtful[1])
        if len(doubtful := (~is_filled).nonzero()[0]):
            blank = _BLANK + separator
            is_filled[doubtful] = [bool(line.strip(blank)) for line in self.lines(doubtful)]
        return is_filled.nonzero()[0]

    def holding(self, text: bytes, most: int) -> Iterator[int]:
        """The first rows, at `most`, in which `text` occurs."""
        row = 0
        while most and row < len(self) and (at := self.text.find(text, self.starts[row])) >= 0:
            row = int(self.ends.searchsorted(at))
            # The text also holds what lies between these rows.
            if row < len(self) and self.starts[row] <= at:
                yield row
                row, most = row + 1, most - 1

    def spans(self, size: int) -> list[slice]:
        """Cut the rows into runs of about `size` bytes."""
        if self.ends[-1] <= size:
            return [slice(0, len(self))]
        firsts = np.unique(self.ends.searchsorted(np.arange(0, self.ends[-1], size))).tolist()
        return list(map(slice, firsts, [*firsts[1:], len(self)]))

    def cell_counts(self) -> Ints:
        """The number of cells in each row. The rows must be all those of the text."""
        counts = np.empty(len(self), np.int64)
        # NumPy sums bytes fastest into bytes, and a row has fewer cells than characters.
        total = np.min_scalar_type((self.ends - self.starts).max() + 1)
        for span in self.spans(_BLOCK_BYTES):
            first = self.starts[span.start]
            block = self.data[first : self.ends[span.stop - 1] + 1]
            if self.separator is None:
                marks = block > ord(" ")
                marks[:-1] &= ~marks[1:]
            else:
                marks = block == ord(self.separator)
            counts[span] = np.add.reduceat(
                marks.view(np.uint8), self.starts[span] - first, 0, total
            )
        return counts + (self.separator is not None)
