"""The top of a table: titles, settings, the row of names, a row of units.

The body shows which columns hold numbers. The data starts at the first row that has numbers there
and is no setting, and the names are the fullest row of words above that.
"""

import re
from itertools import compress, filterfalse, islice, takewhile, zip_longest
from statistics import mode
from typing import NamedTuple

import numpy as np

from pullback.core.arrays import Ints
from pullback.io.tables import names as usual
from pullback.io.tables.cells import (
    count_numbers,
    filled_width,
    is_number,
    is_unit,
    is_word,
    to_number,
)
from pullback.io.tables.delimited import COMMENT, Rows
from pullback.io.tables.names import split_unit
from pullback.io.tables.settings import own_rates, start_and_rate, stated_names, stated_rate

_MAX_HEAD_ROWS = 500
_MAX_SETTINGS = 30
#: A short first row with this many numbers is a short recording, and no row of sizes.
_MAX_SIZES = 8
_SAMPLE_ROWS = 12
_SAMPLE_COLUMNS = 40
#: A number this many ranges away from those of its column is not one of them.
_FAR = 5


class Head(NamedTuple):
    """What stands above the data."""

    names: list[str]
    units: list[str]
    #: The first row of data.
    start: int
    #: The rows above it that are neither names nor units.
    titles: list[int]
    #: Samples a second, if a title states it.
    rate: float | None = None
    #: The same for each column, if a row states them.
    rates: tuple[float, ...] = ()


class _Body(NamedTuple):
    """Rows from the lower part of a table, last first, and what they show."""

    rows: list[list[str]]
    width: int
    numeric: list[int]

    def values(self, cells: list[str]) -> list[str]:
        """A row's cells in the columns of numbers."""
        return [cells[column] if column < len(cells) else "" for column in self.numeric]


def find_head(rows: Rows, filled: Ints, header_rows: int | None) -> Head:
    """Find the names and the first data among the `filled` rows."""
    lines = [rows.lines[row] for row in filled[:: -max(len(filled) // _SAMPLE_ROWS, 1)]]
    lines = list(filterfalse(COMMENT.match, lines))
    sample = [rows.split(line) for line in lines[: len(lines) * 2 // 3 + 1]] or [[]]
    width = mode(map(filled_width, sample))
    columns = list(zip_longest(*sample, fillvalue=""))[: min(width, _SAMPLE_COLUMNS)]
    counts = enumerate(map(count_numbers, columns))
    body = _Body(sample, width, [at for at, (numbers, words) in counts if numbers >= max(words, 1)])
    uncommented = (row for row in map(int, filled) if not COMMENT.match(rows.lines[row]))
    top = list(islice(uncommented, _MAX_HEAD_ROWS))

    for at in range(2, min(len(top), 6)):
        above = [rows.cells(row) for row in top[at - 2 : at]]
        if min(map(filled_width, above)) >= width and (rate := start_and_rate(above)):
            return Head([], [], header_rows or top[at], top[:at], rate)
    if header_rows is not None:
        above = filled[filled < header_rows].tolist()
        start, named = header_rows, _row_of_names(rows, above, width, True)
    elif (named := _above_text(rows, top, body)) is not None:
        under = rows.cells(named + 1) if named + 1 in top else []
        start = named + 1 + ("" in under and _is_units(under, []))
    else:
        start = _first_sample(rows, top, body)
        named = _row_of_names(rows, filled[filled < start].tolist(), width, False)
        if start in top and (named is None or width > 2) and _are_names(rows.cells(start), body):
            # Below a full row of names, such numbers are rather gains or rates.
            is_full = named is not None and len({*rows.cells(named)} - {""}) >= width
            named = named if is_full and is_number(rows.cells(start)[0]) else start
            start += 1

    above = filled[filled < start].tolist()
    names = [] if named is None else _with_clocks_above(_as_names(rows, named, width), rows, named)
    has_units = names and above[-1] != named and _is_units(rows.cells(above[-1])[:width], names)
    titles = [row for row in above[: -1 if has_units else None] if row != named]
    texts = [" ".join(rows.cells(row)) for row in titles]
    # R and pandas write no name at all above their row numbers.
    if names and len(names) == width - 1 and rows.separator != ",":
        firsts = [rows.cells(row)[0] for row in top if start <= row < start + 2]
        names = [""] * (firsts in (["0", "1"], ["1", "2"])) + names
    units = _as_names(rows, above[-1], width) if has_units else []
    rate = stated_rate([rows.cells(row) for row in above], names)
    rates = next(filter(None, (own_rates(rows.cells(row)) for row in titles)), ())
    return Head(names or stated_names(texts, width), units, start, titles, rate, rates)


def _above_text(rows: Rows, top: list[int], body: _Body) -> int | None:
    """The row of names of a manifest, whatever its labels look like, or of a table of words."""
    if not body.numeric or count_numbers(body.rows[0])[1]:
        full = [row for row in top[:10] if filled_width(rows.cells(row)) >= body.width]
        keys = {row: {split_unit(cell)[0] for cell in rows.cells(row)} for row in full}
        listing = [row for row in full if keys[row] & {*usual.PATH_NAMES}]
        return next(iter(listing if body.numeric else listing + full + top), None)
    return None


def _first_sample(rows: Rows, top: list[int], body: _Body) -> int:
    worded: list[list[str]] = []
    for at, row in enumerate(top):
        cells = rows.cells(row)
        below = top[at + 1 : at + _MAX_SETTINGS]
        if not _fits(cells, body, bool(worded)):
            worded += [cells] * _is_worded(cells, body)
        elif not _is_setting(cells, rows, below, body, worded):
            return row
    return top[-1] + 1 if top else len(rows.lines)


def _is_worded(cells: list[str], body: _Body) -> bool:
    """Whether a row has words where the body has numbers, or a usual name above the first."""
    values = body.values(cells)
    numbers, words = count_numbers(values)
    return words > numbers or split_unit(values[0])[0] in usual.KNOWN_NAMES


def _fits(cells: list[str], body: _Body, is_named: bool) -> bool:
    """Whether a row has numbers where the body does. Below names, a flawed one will do."""
    values, is_full = body.values(cells), len(cells) > body.numeric[-1]
    numbers, words = count_numbers(values)
    # A first row with a mistyped number is an error to report, and does not make a title.
    if is_full and (is_named or numbers) and all(map(_holds_fraction, values)):
        return not own_rates(cells)
    if is_named:
        is_missing = is_full and not _is_units(values, [])
        return (numbers > 0 or is_missing) and not _is_worded(cells, body)
    is_keyed = body.numeric[0] == 0 and is_word(cells[0])
    is_key_usual = any(other[:1] == cells[:1] for other in body.rows if other != cells)
    return numbers > words and (is_key_usual or not is_keyed)


def _is_setting(
    cells: list[str], rows: Rows, below: list[int], body: _Body, worded: list[list[str]]
) -> bool:
    """Whether a row with numbers is no sample, as "gain,2", "1000" or a row of zeros may be."""
    widths, others = {*map(len, body.rows)}, body.rows + [rows.cells(row) for row in below[:5]]
    if not worded and len(widths) == 1 and len(cells) < min(*widths, _MAX_SIZES):
        return True
    is_uniform = len(cells) > 1 and len({*cells} - {""}) == 1 and is_number(cells[0]) and cells[1]
    has_text = len(body.numeric) < min(body.width, _SAMPLE_COLUMNS)
    if is_uniform and (has_text or _far(cells, others, body).any()):
        return True
    if all(map(str.isdigit, body.values(cells))) and (worded or not _are_names(cells, body)):
        # Sizes, rates and gains are whole, and far from the fractions below.
        is_fine = [is_number(x) and not x.lstrip("-").isdigit() for x in body.values(body.rows[0])]
        if np.mean(_far(cells, others, body) & is_fine) > 0.5:
            return True
    keys, is_narrow = [cells[0]], filled_width(cells) < body.width
    if not is_narrow and is_number(cells[0]) and not count_numbers(body.values(cells))[1]:
        return False
    # Settings are narrower than the names that follow them, or each starts with its own key.
    for other in map(rows.cells, below[:-1]):
        keys.append(other[0])
        if _is_worded(other, body):
            return other not in worded and (is_narrow or len({*keys}) == len(keys))
    return False


def _holds_fraction(cell: str) -> bool:
    return any(is_number(word) and not word.isdigit() for word in cell.split())


def _row_of_names(rows: Rows, above: list[int], width: int, is_stated: bool) -> int | None:
    """The row with the most distinct names, and the last of such rows, unless it gives units."""
    found: dict[int, list[str]] = {}
    for row in above:
        cells = _as_names(rows, row, width)
        numbers, words = count_numbers(cells)
        named = sum(map(bool, cells))
        is_setting = (width > 2 or not is_stated) and filled_width(cells) == 2 == 2 * numbers
        has_names = words or not numbers or (is_stated and len({*cells}) == width)
        is_full = 2 * named > width or (len(cells) > 1 and not cells[0] and named >= width - 1)
        is_setting |= len(cells) < width and any(_is_quantity(x) or ": " in x for x in cells)
        is_setting |= bool(found) and 2 * sum(map(_is_quantity, cells)) >= named
        if is_full and has_names and not is_setting and (len(cells) >= width or not is_stated):
            found[row] = cells
    if len(found) > 1 and _is_units(found.get(above[-1], [])[:width], rows.cells(above[-2])):
        del found[above[-1]]
    names = {row: {*_with_clocks_above(cells, rows, row)} - {""} for row, cells in found.items()}
    return max(names, key=lambda row: (min(len(names[row]), width), row), default=None)


def _is_quantity(cell: str) -> bool:
    number, _, unit = cell.partition(" ")
    return is_unit(unit) and is_number(number)


def _with_clocks_above(names: list[str], rows: Rows, row: int) -> list[str]:
    """Where names take two rows, those of the time and the frame may be in the upper one alone."""
    upper = rows.cells(row - 1) if row and "" in names[:1] else []
    clocks = list(takewhile(lambda x: usual.names_time(x) or x.lower().startswith("frame"), upper))
    is_stacked = filled_width(upper) > 2 and not any(names[: len(clocks)])
    return clocks + names[len(clocks) :] if is_stacked else names


def _as_names(rows: Rows, row: int, width: int) -> list[str]:
    """A row's cells, without the comment mark that `numpy.savetxt` puts before the names."""
    line = rows.lines[row]
    line = line[mark.end() :] if (mark := COMMENT.match(line)) else line
    cells = rows.split(line)
    if mark and re.match(r"[^(\[]*\S ?(:=|[:=] )|[^(\[]*\) ?[:=]", line):
        return []
    if rows.separator is not None or len(cells) <= width:
        return cells
    # Between columns that spaces separate, a name may hold spaces too. Otherwise it is a title.
    splits = (re.split(gap, line.strip()) for gap in (r"\s{2,}|\t", r"\s+(?![(\[\s])"))
    return next((cells for cells in splits if len(cells) == width), [])


def _is_units(cells: list[str], above: list[str]) -> bool:
    """Whether a row gives units. Names such as t, v and a are also those of units."""
    if cells and above and cells[0].lower() in usual.SECONDS_IN and usual.names_time(above[0]):
        return True
    filled = [cell for cell in cells[:_SAMPLE_COLUMNS] if cell]
    return cells[:1] != ["t"] and 2 * sum(map(is_unit, filled)) > len(filled)


def _numbers(table: list[list[str]], body: _Body) -> np.ndarray:
    return np.array([[*map(to_number, body.values(cells))] for cells in table], dtype=float)


@np.errstate(all="ignore")
def _far(cells: list[str], others: list[list[str]], body: _Body) -> np.ndarray:
    """For each column of numbers, whether the row's is far from those of the `others`."""
    first, rest = _numbers([cells], body)[0], _numbers([*filter(cells.__ne__, others)], body)
    if len(rest) < 6:
        return np.zeros(len(first), bool)
    ranges = np.ptp(rest, axis=0)
    return (abs(first - rest.mean(axis=0)) > _FAR * ranges) & (ranges > 0)


@np.errstate(all="ignore")
def _are_names(cells: list[str], body: _Body) -> bool:
    """Whether a row of numbers, such as label,0,1,2 or 450,550, names the columns."""
    others = [other for other in body.rows if other != cells]
    words = {cell for cell in (cells[0], cells[-1]) if is_word(cell)}
    if not others or any(words & {*other} for other in others):
        return False
    if len(cells) > 2 and any(split_unit(word)[0] in usual.KNOWN_NAMES for word in words):
        return True
    body = body._replace(numeric=list(compress(body.numeric, map(is_number, body.values(cells)))))
    first = _numbers([cells], body)[0]
    steps = np.diff(first)
    if not len(first) or not (steps > 0).all():
        return False
    rest = _numbers(others, body)
    is_whole, fractions = (first == np.rint(first)).all(), rest != np.rint(rest)
    counts = is_whole and first[0] in (0, 1) and (steps == 1).all()
    if len(first) > 5 and np.ptp(steps) < 0.1 * steps.min():
        return not (np.diff(rest) > 0).all(axis=1).any()
    # A clock that starts at 0 may happen to be followed by a 1.
    has_clock = len(rest) > 2 and (np.diff([*rest[:, 0], first[0]]) < 0).all()
    if counts and not has_clock:
        is_large = len(first) > 2 and abs(rest).max() > 10 * len(first)
        if is_large or (fractions.mean() > 0.7 and (len(first) > 1 or not cells[0])):
            return True
    return bool(is_whole and (_far(cells, others, body) & fractions.any(axis=0)).all())
