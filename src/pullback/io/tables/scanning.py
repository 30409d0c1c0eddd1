"""The plain numbers of a table in bulk: by NumPy for a little text, and by a kernel for much."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pullback.core.arrays import Bools, Floats
from pullback.core.parallel import run_in_place
from pullback.io.tables.cells import is_number
from pullback.io.tables.rows import Rows

#: Text given to NumPy in one call. One unusual cell sends only this much down the slow path.
CHUNK_BYTES = 1 << 18
_TILE_BYTES = 1 << 22
#: NumPy parses this much in about the time that Numba and the kernel take to load.
_KERNEL_BYTES = 1 << 24
#: Counted over the process, since many small files repay the loading as one large file does.
_scanned_bytes = 0


class Scan(NamedTuple):
    """What one pass found out about each cell. All three are (columns, rows)."""

    #: NaN for an empty cell.
    values: Floats
    #: The cells that have no value yet, such as words and numbers with thousands marks.
    unread: Bools
    #: False only where a cell is written exactly as the one above it.
    changed: Bools


def scan(rows: Rows, width: int, decimal: str) -> Scan:
    """Read the first `width` cells of each row, as far as they are plain."""
    global _scanned_bytes
    _scanned_bytes += len(rows.text)
    shape = (width, len(rows))
    found = Scan(np.empty(shape), *np.ones((2, *shape), dtype=bool))
    if decimal == rows.separator:
        return found
    if _scanned_bytes < _KERNEL_BYTES:
        _scan_by_numpy(rows, decimal, found)
    else:
        _scan_by_kernel(rows, decimal, found)
    return found


def _scan_by_kernel(rows: Rows, decimal: str, found: Scan) -> None:
    from pullback.io.tables.number_kernel import scan_rows

    marks = (-1 if rows.separator is None else ord(rows.separator), ord(decimal))
    tiles = [
        (rows.data, rows.starts, rows.ends, span.start, span.stop, *marks, *found)
        for span in rows.spans(_TILE_BYTES)
    ]
    run_in_place(scan_rows, tiles, None)


def _scan_by_numpy(rows: Rows, decimal: str, found: Scan) -> None:
    first = rows.cells(0)[: len(found.values)]
    columns = [column for column, cell in enumerate(first) if is_number(cell)]
    for span in rows.spans(CHUNK_BYTES) if columns else ():
        values = parse_plain(rows.lines(span), rows.separator, decimal, columns)
        if values is not None:
            found.values[columns, span], found.unread[columns, span] = values.T, False


def parse_plain(
    lines: list[str], separator: str | None, decimal: str, columns: Sequence[int]
) -> Floats | None:
    """These columns as (lines, columns), or None unless all are plain numbers or empty."""
    # NumPy would skip a row that is only a quoted line break, and shift all later ones.
    if decimal == separator or any(map(str.isspace, lines)):
        return None
    if decimal == ",":
        # A point now groups thousands, so it is made into something that will not parse.
        lines = [line.replace(".", "_").replace(",", ".") for line in lines]
    values = _load(lines, separator, columns)
    if values is None:
        width = max(columns) + 1
        values = _load([_filled(line, separator, width) for line in lines], separator, columns)
    return values


def _load(lines: list[str], separator: str | None, columns: Sequence[int]) -> Floats | None:
    try:
        return np.loadtxt(lines, delimiter=separator, usecols=columns, comments=None, ndmin=2)
    except ValueError:
        return None


def _filled(line: str, separator: str | None, width: int) -> str:
    """The line with nan for NA, for empty cells, and for those that it lacks of `width`."""
    mark = separator or " "
    line = f"{mark}{line}{mark}"
    for missing in ("NA", "") if separator else ("NA",):
        # Neighbours share a separator, so one pass fills only every other one.
        for _ in range(2):
            line = line.replace(f"{mark}{missing}{mark}", f"{mark}nan{mark}")
    cells = line.count(mark) - 1 if separator else len(line.split())
    return line[1:-1] + f"{mark}nan" * (width - cells)
