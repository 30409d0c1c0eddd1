"""Where a table starts: titles, the row of names, a row of units."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from pullback.core.arrays import Floats
from pullback.dynamics.tabular.names import (
    CASE_NAMES,
    LABEL_NAMES,
    PATH_NAMES,
    SECONDS_IN,
    TIME_NAMES,
    split_unit,
)
from pullback.io.cells import count_numbers, is_number, is_unit, is_word, to_number
from pullback.io.delimited import Rows, strip_comment_mark

_HEAD_ROWS = 500
_MOST_SETTINGS = 30
_SAMPLE_ROWS = 12
#: Columns looked at to tell a row of names from a row of data.
_SAMPLE_COLUMNS = 40
#: A number this many ranges away from those of its column is not one of them.
_FAR = 5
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
    cells = {row: _as_names(rows, row, width) for row in above}
    candidates = [row for row in above if _could_name(cells[row], width)]
    if (
        start in head
        and _names_by_number(rows.cells(start), body)
        and (not candidates or width > 2)
    ):
        return Head(rows.cells(start), [], start + 1, above)
    if not candidates:
        return Head([], [], start, above)
    has_units = candidates[0] < above[-1] and _is_units(cells[above[-1]], cells[above[-2]])
    units = above[-1] if has_units else -1
    names = max(
        (row for row in candidates if row != units),
        key=lambda row: (min(len({*cells[row]} - {""}), width), row),
    )
    titles = [row for row in above if row not in (names, units)]
    # R and pandas write no name at all above their row numbers.
    numbered = [rows.cells(row)[0] for row in head if start <= row < start + 2] in (
        ["0", "1"],
        ["1", "2"],
    )
    if numbered and len(cells[names]) == width - 1 and rows.separator != ",":
        cells[names].insert(0, "")
    return Head(cells[names], cells.get(units, []), start, titles)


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


def _as_names(rows: Rows, row: int, width: int) -> list[str]:
    """A row's cells, without the comment mark that `numpy.savetxt` puts before the names."""
    line = strip_comment_mark(rows.lines[row]) or rows.lines[row]
    cells = [cell.strip() for cell in line.split(rows.separator)]
    if rows.separator is not None or len(cells) <= width:
        return cells
    # Between columns that spaces separate, a name may hold spaces too. Otherwise it is a title.
    splits = (re.split(gap, line.strip()) for gap in (r"\s{2,}|\t", r"\s+(?![(\[\s])"))
    return next((cells for cells in splits if len(cells) == width), [])


def _width(cells: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1]), 0)


def _mostly_numbers(cells: list[str]) -> bool:
    numbers, words = count_numbers(cells)
    return numbers >= max(words, 1)


def _first_data(rows: Rows, head: list[int], numeric: list[int]) -> int:
    """The first row of data, passing over settings such as "rate,100" that come before names."""
    run: list[int] = []
    named = False
    for row in (row for row in head if not _is_comment(rows, row)):
        cells = rows.cells(row)
        values = [cells[column] if column < len(cells) else "" for column in numeric]
        numbers, words = count_numbers(values)
        is_full = len(cells) > numeric[-1]
        # A first row with a mistyped number is an error to report, and does not make a title.
        if is_full and not run and (named or numbers) and all(map(_holds_fraction, values)):
            numbers, words = len(values), 0
        if words == len(values) and (not run or _are_settings(rows, run, row, named)):
            run, named = [], True
        elif run:
            run.append(row)
            if len(run) > _MOST_SETTINGS:
                break
        elif is_full and is_number(cells[0]) and (numbers > words or named):
            return row
        elif numbers and (named or len(cells) > 1 or is_full):
            run = [row] if numbers > words or (named and numbers == words) else []
        elif named and is_full and not words and not _is_units(values, []):
            run = [row]
    return run[0] if run else head[-1] + 1


def _holds_fraction(cell: str) -> bool:
    return any(is_number(word) and not word.isdigit() for word in cell.split())


def _are_settings(rows: Rows, run: list[int], names: int, named: bool) -> bool:
    """Whether the rows of `run` are narrower than the `names`, or each start with its own key."""
    before = [rows.cells(row) for row in run]
    if not any(is_number(cell) for cells in before for cell in cells):
        return True
    if all(_width(cells) < _width(rows.cells(names)) for cells in before):
        return True
    keys = {cells[0] for cells in before if is_word(cells[0]) and not cells[0][0].isdigit()}
    return len(keys) == len(before) and (not named or is_word(rows.cells(names)[0]))


def _could_name(cells: list[str], width: int) -> bool:
    named = sum(map(bool, cells))
    if width > 2 and named == 2 and _width(cells) == 2 and is_number(cells[1]):
        return False
    unnamed_index = len(cells) > 1 and not cells[0] and named >= width - 1
    return unnamed_index or (2 * named > width and (named > 1 or width == 1))


def _is_units(cells: list[str], above: list[str]) -> bool:
    """Whether a row gives units. Names such as t, v and a are also those of units."""
    for cell, name in zip(cells[:1], above[:1], strict=False):
        if cell.lower() in SECONDS_IN and split_unit(name)[0] in TIME_NAMES:
            return True
        if cell == "t":
            return False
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
    numeric = [column for column, cell in enumerate(cells) if is_number(cell)]
    if not others or not numeric:
        return False
    counts = [cells[column] for column in numeric] == [*map(str, range(len(numeric)))]
    if counts and not cells[0] and any(map(_holds_fraction, others[0])):
        return True
    columns = numeric[:_SAMPLE_COLUMNS]
    first = _values(cells, columns)
    is_label = any(is_word(cell) and any(cell in other for other in others) for cell in cells)
    if is_label or not (first[1:] > first[:-1]).all():
        return False
    return _names_unlike(first, np.array([_values(other, columns) for other in others]))


def _values(cells: list[str], columns: list[int]) -> Floats:
    picked = (cells[column] if column < len(cells) else "" for column in columns)
    either = ((to_number(cell, "."), to_number(cell, ",")) for cell in picked)
    return np.array([comma if point is None else point for point, comma in either], dtype=float)


@np.errstate(all="ignore")
def _names_unlike(first: Floats, rest: Floats) -> bool:
    """Whether rising numbers such as 0,1,2 or 450,550 are no row like the `rest`, last first."""
    steps = np.diff(first)
    is_whole = (first == np.rint(first)).all()
    counts = is_whole and first[0] in (0, 1) and (steps == 1).all()
    if counts or (len(first) > 5 and np.ptp(steps) < 0.1 * steps.min()):
        if len(first) > 5:
            return not (np.diff(rest) > 0).all(axis=1).any()
        # A clock that starts at 0 may happen to be followed by a 1.
        has_clock = len(rest) > 2 and (np.diff([*rest[:, 0], first[0]]) < 0).all()
        if len(first) > 1 and not has_clock and (rest != np.rint(rest)).mean() > 0.7:
            return True
        if len(first) > 2 and not has_clock and abs(rest).max() > 10 * len(first):
            return True
    is_far = abs(first - rest.mean(axis=0)) > _FAR * np.ptp(rest, axis=0)
    return bool(is_whole and len(rest) > 5 and (is_far & (rest != np.rint(rest)).any(axis=0)).all())
