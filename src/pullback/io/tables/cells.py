"""What the text in a table's cell means: a number, a missing value, a word or a unit."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import filterfalse

_MISSING = frozenset(
    {"", "-", "--", "?", ".", "na", "n/a", "n.a.", "nan", "-nan", "null", "none", "<na>"}
    | {"#n/a", "#nv", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)


def _number_pattern(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+"
    digits = rf"(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+"
    # Fortran's exponent always has a sign, which tells it from a code such as 3D5.
    return re.compile(rf"[+-]?(?:(?:{digits})(?:(?:e[+-]?|d[+-])\d+)?|inf|infinity)", re.I | re.A)


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_PLAIN_NUMBER = re.compile(r"-?+[0-9]++(?:\.[0-9]++)?(?:[eE][+-]?[0-9]++)?")
_PLAIN_NUMBERS = re.compile(rf"(?:{_PLAIN_NUMBER.pattern}\0)++")
_DIGITS_ONLY = {
    ".": str.maketrans("dD", "ee", ", '’"),
    ",": str.maketrans(",dD", ".ee", ". '’"),
}
_ACCOUNTING = re.compile(r"\((\d[\d., ]*)\)|(\d[\d., ]*)-")
_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[/°%^²].*|units?|-|1|a\.?u\.?|sec(onds?)?|msec|min|h|deg|rad|rpm|db|bpm|counts?"
    r"|volts?|px|(hh:)?mm:ss.*|[nuμmckh]?(s|m|v|a|g|n|t|w|pa|hz|nm|bar)"
)


def _plain(cell: str) -> str:
    cell = cell.strip()
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    negative = cell.endswith((")", "-")) and _ACCOUNTING.fullmatch(cell)
    return f"-{negative[1] or negative[2]}" if negative else cell


def is_missing(cell: str) -> bool:
    """Whether a cell in a column of numbers stands for no value."""
    return cell.strip().lower() in _MISSING


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return bool(_PLAIN_NUMBER.fullmatch(cell)) or _is_number_in_any_style(cell)


# The same names head every file of a folder.
@lru_cache(maxsize=4096)
def _is_number_in_any_style(cell: str) -> bool:
    cell = _plain(cell)
    return bool(_NUMBER["."].fullmatch(cell) or _NUMBER[","].fullmatch(cell))


def are_plain_numbers(cells: Iterable[str]) -> bool:
    """A quick test, in one match, for the usual case."""
    return bool(_PLAIN_NUMBERS.fullmatch("\0".join([*cells, ""])))


def count_numbers(cells: Sequence[str]) -> tuple[int, int]:
    """How many of the cells are numbers, and how many are words. The rest are missing."""
    if are_plain_numbers(cells):
        return len(cells), 0
    others = list(filterfalse(_is_number_in_any_style, filterfalse(_PLAIN_NUMBER.fullmatch, cells)))
    return len(cells) - len(others), len(others) - sum(map(is_missing, others))


def filled_width(cells: Sequence[str]) -> int:
    """The number of cells up to the last that is filled."""
    width = len(cells)
    while width and not cells[width - 1]:
        width -= 1
    return width


def is_word(cell: str) -> bool:
    return not is_number(cell) and not is_missing(cell)


def to_number(cell: str, decimal: str) -> float | None:
    """The value of a cell: NaN if it is missing, and None if it is no number."""
    cell = _plain(cell)
    if _NUMBER[decimal].fullmatch(cell):
        return float(cell.translate(_DIGITS_ONLY[decimal]))
    return math.nan if is_missing(cell) else None


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that cells prove, and "?" for a cell such as 1,234 that proves neither."""
    marks = set()
    for cell in map(_plain, cells):
        if "," in cell or "." in cell:
            fits = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
            if len(fits) == 1:
                marks.add(fits[0])
            elif fits and "," in cell:
                marks.add("?")
    return marks


def is_unit(cell: str) -> bool:
    return cell == "-" or (not is_missing(cell) and bool(_UNIT.fullmatch(_plain(cell).lower())))
