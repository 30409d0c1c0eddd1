"""What the text in a table's cell means: a number, a missing value, a word or a unit."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

MISSING = frozenset(
    {"", "-", "--", "?", ".", "na", "n/a", "n.a.", "nan", "-nan", "null", "none", "<na>"}
    | {"#n/a", "#nv", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)


def _number_pattern(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+"
    digits = rf"(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+"
    # Fortran's exponent always has a sign, which tells it from a code such as 3D5.
    return re.compile(rf"[+-]?(?:(?:{digits})(?:(?:e[+-]?|d[+-])\d+)?|inf|infinity)", re.I | re.A)


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_DIGITS_ONLY = {".": str.maketrans("dD", "ee", ", '’"), ",": str.maketrans(",dD", ".ee", ". '’")}
_PLAIN_NUMBERS = re.compile(r"(?:-?[0-9]++(?:\.[0-9]++)?\0)++")
_ACCOUNTING = re.compile(r"\((\d[\d., ]*)\)|(\d[\d., ]*)-")
_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[/°%^²].*|(no )?units?|-|1|a\.?u\.?|m?sec(ond)?s?|min|h|deg|rad|rpm|db|bpm"
    r"|counts?|volts?|px|(hh:)?mm:ss.*|[nuμmckh]?(s|m|v|a|g|n|t|w|pa|hz|nm|bar)"
)


def to_number(cell: str, decimal: str = ".,") -> float | None:
    """The value under the first `decimal` mark that fits: NaN if missing, None if it is a word."""
    cell = unicodedata.normalize("NFKC", cell).replace("−", "-").strip()
    if negative := _ACCOUNTING.fullmatch(cell):
        cell = f"-{negative[1] or negative[2]}"
    for mark in decimal:
        if _NUMBER[mark].fullmatch(cell):
            return float(cell.translate(_DIGITS_ONLY[mark]))
    return math.nan if cell.lower() in MISSING else None


# The same names head every file of a folder.
@lru_cache(maxsize=4096)
def is_word(cell: str) -> bool:
    return to_number(cell) is None


def is_number(cell: str) -> bool:
    return cell.strip().lower() not in MISSING and not is_word(cell)


def count_numbers(cells: Sequence[str]) -> tuple[int, int]:
    """How many of the cells are numbers, and how many are words. The rest are missing."""
    if _PLAIN_NUMBERS.fullmatch("\0".join([*cells, ""])):
        return len(cells), 0
    return sum(map(is_number, cells)), sum(map(is_word, cells))


def filled_width(cells: Sequence[str]) -> int:
    """The number of cells up to the last that is filled."""
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1]), 0)


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that cells prove, and "?" for a cell such as 1,234 that proves neither."""
    marks = set()
    for cell in cells:
        fits = "".join(mark for mark in ".," if to_number(cell, mark) is not None)
        if len(fits) == 1 or (fits and "," in cell):
            marks.add(fits.replace(".,", "?"))
    return marks


def is_unit(cell: str) -> bool:
    key = unicodedata.normalize("NFKC", cell).lower()
    return key not in MISSING - {"-"} and bool(_UNIT.fullmatch(key))
