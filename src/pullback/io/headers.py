"""Where a table starts: titles, the row of names, a row of units."""

from collections import Counter
from dataclasses import dataclass

from pullback.dynamics.tabular.names import (
    CASE_NAMES,
    LABEL_NAMES,
    PATH_NAMES,
    TIME_NAMES,
    split_unit,
)
from pullback.io.cells import is_missing, is_number, is_unit, is_word
from pullback.io.delimited import Rows, strip_comment_mark

_HEAD_ROWS = 500
_SAMPLE_ROWS = 12
#: Columns looked at to tell a row of names from a row of data.
_SAMPLE_COLUMNS = 40
_KNOWN_NAMES = {*CASE_NAMES, *LABEL_NAMES, *TIME_NAMES}


@dataclass(frozen=True)
class Head:
    """The top of a table."""

    names: list[str]
    units: list[str]
    #: The first row of data.
    start: int
    #: The rows above it that are neither names nor units.
    titles: list[int]


def find_head(rows: Rows, filled: list[int]) -> Head:
    """Find the names and the first data among the `filled` rows.

    The body shows which columns hold numbers. Data starts where those columns do hold numbers,
    and the names are the fullest row of words above that.
    """
    head = filled[:_HEAD_ROWS]
    if (manifest := _manifest_head(rows, head)) is not None:
        return manifest
    step = max(len(filled) // _SAMPLE_ROWS, 1)
    body = [rows.cells(row) for row in filled[::-step] if not _is_comment(rows, row)]
    body = body[: len(body) * 2 // 3 + 1] or [[]]
    width = Counter(map(_width, body)).most_common(1)[0][0]
    numeric = [
        column
        for column in range(min(width, _SAMPLE_COLUMNS))
        if _mostly_numbers([cells[column] for cells in body if column < len(cells)])
    ]
    if not numeric:
        first = next((row for row in head if _width(rows.cells(row)) >= width), head[0])
        return Head(rows.cells(first), [], first + 1, [row for row in head if row < first])

    start = _first_data(rows, head, numeric)
    above = [row for row in head if row < start]
    candidates = [row for row in above if _could_name(_uncommented(rows, row), width)]
    units = candidates[-1:] if len(candidates) > 1 else []
    if not (units and _is_units(_uncommented(rows, units[0]))):
        units = [row for row in above[-1:] if candidates[:1] < [row] and row not in candidates]
        units = [row for row in units if candidates and _is_units(rows.cells(row))]
    candidates = [row for row in candidates if row not in units]
    if _names_by_number(rows.cells(start), body) and (not candidates or width > 2):
        return Head(rows.cells(start), [], start + 1, above)
    if not candidates:
        return Head([], [], start, above)
    names = max(
        candidates, key=lambda row: (min(len({*_uncommented(rows, row)} - {""}), width), row)
    )
    return Head(
        _uncommented(rows, names),
        _uncommented(rows, units[0]) if units else [],
        start,
        [row for row in above if row != names and row not in units],
    )


def _manifest_head(rows: Rows, head: list[int]) -> Head | None:
    """A list of files is all data below its names, whatever its labels look like."""
    for position, row in enumerate(head[:10]):
        if "path" in rows.lines[row].lower() and not _is_comment(rows, row):
            cells = rows.cells(row)
            below = rows.cells(head[-1])
            named = any(split_unit(cell)[0] in PATH_NAMES for cell in cells)
            if named and _width(cells) >= _width(below) and not all(map(is_number, below)):
                return Head(cells, [], row + 1, head[:position])
    return None


def _is_comment(rows: Rows, row: int) -> bool:
    return strip_comment_mark(rows.lines[row]) is not None


def _uncommented(rows: Rows, row: int) -> list[str]:
    """A row's cells, where `numpy.savetxt` has put a comment mark before the names."""
    rest = strip_comment_mark(rows.lines[row])
    return (
        rows.cells(row) if rest is None else [cell.strip() for cell in rest.split(rows.separator)]
    )


def _width(cells: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1]), 0)


def _mostly_numbers(cells: list[str]) -> bool:
    numbers = sum(map(is_number, cells))
    return numbers > 0 and numbers >= sum(map(is_word, cells))


def _first_data(rows: Rows, head: list[int], numeric: list[int]) -> int:
    """The first row of numbers, unless a row of names closely follows it as it does "rate,100"."""
    start = None
    for position, row in enumerate(head):
        cells = rows.cells(row)
        values = [cells[column] if column < len(cells) else "" for column in numeric]
        numbers, words = sum(map(is_number, values)), sum(map(is_word, values))
        blank = not any(values) or all(value in ("-", "") for value in values)
        if _is_comment(rows, row) or blank:
            continue
        if start is None:
            stamped = cells[0][:1].isdigit() and not words
            gap = all(map(is_missing, values)) and len(cells) > numeric[-1]
            if numbers > words or stamped or gap:
                start = position
                if all(not is_word(cell) or cell[0].isdigit() for cell in cells[:_SAMPLE_COLUMNS]):
                    if len(cells) > numeric[-1]:
                        break
            elif numbers and position and _could_name(rows.cells(head[position - 1]), len(cells)):
                # A first row with a mistyped number is an error to report, not a title.
                if is_number(cells[0]) and not _is_units(cells):
                    return row
        elif words == len(values) and position - start < 30 and _restarts(rows, head, start, row):
            start = None
        elif position - start >= 30:
            break
    return head[-1] + 1 if start is None and len(head) > 1 else head[start or 0]


def _restarts(rows: Rows, head: list[int], start: int, row: int) -> bool:
    """Whether the rows before `row` were settings: each has its own key, or they are narrower."""
    before = [rows.cells(each) for each in head[start:] if each < row]
    if all(_width(cells) < _width(rows.cells(row)) for cells in before):
        return True
    return start == 0 and len({cells[0] for cells in before}) == len(before)


def _could_name(cells: list[str], width: int) -> bool:
    named = sum(map(bool, cells))
    if width > 2 and named == 2 and _width(cells) == 2 and is_number(cells[1]):
        return False
    unnamed_index = len(cells) > 1 and not cells[0] and named >= width - 1
    return unnamed_index or (2 * named > width and (named > 1 or width == 1))


def _is_units(cells: list[str]) -> bool:
    filled = [cell for cell in cells[:_SAMPLE_COLUMNS] if cell]
    return 2 * sum(map(is_unit, filled)) > len(filled)


def _names_by_number(cells: list[str], body: list[list[str]]) -> bool:
    """Whether a row such as label,0,1,2 names the columns."""
    if not cells:
        return False
    others = [other for other in body if other != cells]
    for column in {0, len(cells) - 1}:
        fresh = all(cells[column] not in other for other in others)
        if len(cells) > 2 and fresh and split_unit(cells[column])[0] in _KNOWN_NAMES:
            return True
    counting = [cell for cell in cells if is_number(cell)]
    if not others or len(counting) < (3 if cells[0] else 1) or counting[0] not in ("0", "1"):
        return False
    if counting != [str(number + int(counting[0])) for number in range(len(counting))]:
        return False
    fractions = any(is_number(cell) and not cell.lstrip("-").isdigit() for cell in others[0])
    return fractions or (len(counting) > 5 and not is_number(cells[0]))
