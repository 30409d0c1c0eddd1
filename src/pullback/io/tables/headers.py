"""Where a table starts: titles, the row of names, a row of units."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, compress, count, pairwise, starmap, zip_longest
from operator import lt
from statistics import mode

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.io.tables.cells import (
    are_plain_numbers,
    count_numbers,
    filled_width,
    is_number,
    is_unit,
    is_word,
    to_number,
)
from pullback.io.tables.delimited import strip_comment_mark, without_comments
from pullback.io.tables.names import (
    CASE_NAMES,
    LABEL_NAMES,
    PATH_NAMES,
    SECONDS_IN,
    TIME_NAMES,
    split_unit,
)
from pullback.io.tables.rows import Rows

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


def find_head(rows: Rows, filled: Ints) -> Head:
    """Find the names and the first data among the `filled` rows.

    The body shows which columns hold numbers. Data starts where those columns do hold numbers,
    and the names are the fullest row of words above that.
    """
    head = filled[:_HEAD_ROWS].tolist()
    if (manifest := _manifest_head(rows, head)) is not None:
        return manifest
    step = max(len(filled) // _SAMPLE_ROWS, 1)
    lines = without_comments(rows.lines(filled[::-step]))
    body = list(map(rows.split, lines[: len(lines) * 2 // 3 + 1])) or [[]]
    width = mode(map(filled_width, body))
    numeric = _numeric_columns(body, min(width, _SAMPLE_COLUMNS))
    if not numeric:
        first = next((row for row in head if filled_width(rows.cells(row)) >= width), head[0])
        return Head(rows.cells(first), [], first + 1, [row for row in head if row < first])

    start = _first_data(rows, head, numeric)
    above = head[: bisect_left(head, start)]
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
    if len(cells[names]) == width - 1 and rows.separator != ",":
        firsts = [rows.cells(row)[0] for row in head if start <= row < start + 2]
        cells[names] = [""] * (firsts in (["0", "1"], ["1", "2"])) + cells[names]
    return Head(cells[names], cells.get(units, []), start, titles)


def _manifest_head(rows: Rows, head: list[int]) -> Head | None:
    """A list of files is all data below its names, whatever its labels look like."""
    top = head[:10]
    if b"path" not in rows.text[: rows.ends[top[-1]]].lower():
        return None
    for position, row in enumerate(top):
        if not _is_comment(rows, row):
            cells = rows.cells(row)
            below = rows.cells(head[-1])
            named = any(split_unit(cell)[0] in PATH_NAMES for cell in cells)
            if (
                named
                and filled_width(cells) >= filled_width(below)
                and not all(map(is_number, below))
            ):
                under = rows.cells(row + 1) if row < head[-1] else []
                units = under if "" in under and _is_units(under, []) else []
                return Head(cells, units, row + 1 + bool(units), head[:position])
    return None


def _is_comment(rows: Rows, row: int) -> bool:
    return strip_comment_mark(rows.line(row)) is not None


def _as_names(rows: Rows, row: int, width: int) -> list[str]:
    """A row's cells, without the comment mark that `numpy.savetxt` puts before the names."""
    line = rows.line(row)
    line = strip_comment_mark(line) or line
    cells = rows.split(line)
    if rows.separator is not None or len(cells) <= width:
        return cells
    # Between columns that spaces separate, a name may hold spaces too. Otherwise it is a title.
    splits = (re.split(gap, line.strip()) for gap in (r"\s{2,}|\t", r"\s+(?![(\[\s])"))
    return next((cells for cells in splits if len(cells) == width), [])


def _numeric_columns(body: list[list[str]], width: int) -> list[int]:
    """Those of the first `width` columns that hold numbers, and no more words than those."""
    columns = list(zip_longest(*body, fillvalue=""))[:width]
    if are_plain_numbers(chain(*columns)):
        return list(range(width))
    counts = enumerate(map(count_numbers, columns))
    return [column for column, (numbers, words) in counts if numbers >= max(words, 1)]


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
        is_flawed = numbers < len(values) and is_full and not run and (named or numbers)
        if is_flawed and all(map(_holds_fraction, values)):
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
    if all(filled_width(cells) < filled_width(rows.cells(names)) for cells in before):
        return True
    keys = {cells[0] for cells in before if is_word(cells[0]) and not cells[0][0].isdigit()}
    return len(keys) == len(before) and (not named or is_word(rows.cells(names)[0]))


def _could_name(cells: list[str], width: int) -> bool:
    named = sum(map(bool, cells))
    if width > 2 and named == 2 and filled_width(cells) == 2 and is_number(cells[1]):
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
    for cell in (cells[0], cells[-1]):
        is_known = len(cells) > 2 and is_word(cell) and split_unit(cell)[0] in _KNOWN_NAMES
        if is_known and all(cell not in other for other in others):
            return True
    numeric = list(compress(count(), map(is_number, cells)))
    if not others or not numeric:
        return False
    is_indexed = not cells[0] and any(map(_holds_fraction, others[0]))
    if is_indexed and [cells[column] for column in numeric] == [*map(str, range(len(numeric)))]:
        return True
    columns = numeric[:_SAMPLE_COLUMNS]
    if not all(starmap(lt, pairwise(_values(cells, columns)))):
        return False
    if any(is_word(cell) and any(cell in other for other in others) for cell in cells):
        return False
    first, *rest = ([*_values(each, columns)] for each in (cells, *others))
    return _names_unlike(np.array(first), np.array(rest))


def _values(cells: list[str], columns: list[int]) -> Iterator[float]:
    """The numbers in these columns, under either decimal mark, and NaN for anything else."""
    for column in columns:
        cell = cells[column] if column < len(cells) else ""
        value = to_number(cell, ".")
        value = to_number(cell, ",") if value is None else value
        yield np.nan if value is None else value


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
