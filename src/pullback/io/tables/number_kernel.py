"""The compiled pass over a table's bytes that reads its plain numbers, correctly rounded."""

from fractions import Fraction
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.compiled.jit import kernel

_ZERO, _NINE, _PLUS, _MINUS, _SPACE, _TAB, _E, _N, _A = b"09+- \tena"
_LOWER_CASE = 0x20
# Numba makes a float of a signed and an unsigned integer, so these are unsigned as digits are.
_TEN = np.uint64(10)
#: One more digit still fits in 64 bits.
_ROOM = np.uint64(10**18)
#: Whole numbers and powers of ten up to these are exact as floats.
_EXACT_WHOLE, _EXACT_POWER = np.uint64(2**53), 22
#: Within this, no term of `_scaled` overflows or is subnormal.
_MOST_POWER = 270
_POWERS = [Fraction(10) ** power for power in range(-_MOST_POWER, _MOST_POWER + 1)]
_HIGH = np.array([float(power) for power in _POWERS])
_LOW = np.array([float(power - Fraction(float(power))) for power in _POWERS])


@intrinsic
def _pointer(_: Any, array: Any) -> Any:
    """The array's address. Handing the array itself on costs atomic operations for every cell."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_array(array)(context, builder, values[0]).data

    return types.CPointer(array.dtype)(array), emit


@kernel
def _halves(x: float) -> tuple[float, float]:
    """Two floats of 26 bits that add up to `x`, so that their products are exact (Veltkamp)."""
    spread = x * (2.0**27 + 1)
    high = spread - (spread - x)
    return high, x - high


@kernel
def _scaled(digits: np.uint64, power: int) -> float:
    """The float nearest to digits × 10^power, or NaN if it takes more precision to tell."""
    whole = float(digits)
    if digits <= _EXACT_WHOLE and -_EXACT_POWER <= power <= 0:
        return whole / _HIGH[_MOST_POWER - power]
    if abs(power) > _MOST_POWER:
        return np.nan
    high, low = _HIGH[_MOST_POWER + power], _LOW[_MOST_POWER + power]
    product = whole * high
    a, b = _halves(whole)
    c, d = _halves(high)
    # Dekker's exact error of that product, then the parts of both factors that no float holds.
    rest = ((a * c - product) + a * d + b * c) + b * d
    rest += whole * low + float(np.int64(digits - np.uint64(whole))) * high
    # The sum is good to about 100 bits, so its rounding is sure unless it is this near a tie.
    doubt = product * 2.0**-90
    value = product + (rest - doubt)
    return value if value == product + (rest + doubt) else np.nan


@kernel
def _digits(text: Any, at: int, digits: np.uint64) -> tuple[int, np.uint64, bool]:
    """Append the digits from `at` on. Returns their end, the number, and whether it fits."""
    fits = True
    while _ZERO <= text[at] <= _NINE:
        fits &= bool(digits < _ROOM)
        digits = digits * _TEN + np.uint64(text[at] - _ZERO)
        at += 1
    return at, digits, fits


@kernel
def _sign(text: Any, at: int) -> tuple[int, int]:
    """The end of the sign at `at`, if any, and 1 or -1. A branch would be mispredicted."""
    is_negative = text[at] == _MINUS
    return at + (is_negative | (text[at] == _PLUS)), 1 - 2 * is_negative


@kernel
def _number(text: Any, at: int, mark: int) -> tuple[int, float]:
    """The end and the value of the number that starts at `at`; NaN if there is none."""
    first, sign = _sign(text, at)
    point, digits, is_sure = _digits(text, first, np.uint64(0))
    at, power = point, 0
    if text[point] == mark:
        at, digits, fits = _digits(text, point + 1, digits)
        is_sure &= fits
        power = point + 1 - at
    is_sure &= point > first or power < 0
    if text[at] | _LOWER_CASE == _E:
        first, direction = _sign(text, at + 1)
        at, exponent, _ = _digits(text, first, np.uint64(0))
        is_sure &= 0 < at - first < 5
        power += direction * np.int64(exponent)
    return at, sign * _scaled(digits, power) if is_sure else np.nan


@kernel
def _is_missing(text: Any, start: int, size: int) -> bool:
    """Whether a cell is empty, NA or NaN, which may fill most of a table."""
    return size == 0 or (
        2 <= size <= 3
        and text[start] | _LOWER_CASE == _N
        and text[start + 1] | _LOWER_CASE == _A
        and (size == 2 or text[start + 2] | _LOWER_CASE == _N)
    )


@kernel
def _is_blank(byte: int, separator: int) -> bool:
    """Whether a byte is white space, as `str.split` has it, and not the separator."""
    return byte <= _SPACE and byte != separator and (byte >= 0x1C or _TAB <= byte <= 0x0D)


@kernel
def scan_rows(
    data: NDArray[np.uint8],
    starts: Ints,
    ends: Ints,
    first_row: int,
    last_row: int,
    separator: int,
    mark: int,
    values: Floats,
    unread: Bools,
    changed: Bools,
) -> None:
    """Fill those rows of a `Scan`'s arrays. A `separator` of -1 stands for white space."""
    text: Any = _pointer(data)  # type: ignore[call-arg]
    above = np.zeros((len(values), 2), np.int64)
    for row in range(first_row, last_row):
        at, end = starts[row], ends[row]
        for column in range(len(values)):
            while at < end and _is_blank(text[at], separator):
                at += 1
            start = at
            at, value = _number(text, at, mark)
            size = at - start
            while at < end and text[at] != separator:
                if not _is_blank(text[at], separator):
                    size, value = at + 1 - start, np.nan
                elif separator < 0:
                    break
                at += 1
            at += at < end

            # Most cells are told from the one above by their values alone.
            is_same = row > first_row and not abs(value - values[column, row - 1]) > 0
            if is_same:
                is_same, offset = size == above[column, 1], 0
                while is_same and offset < size:
                    is_same = text[start + offset] == text[above[column, 0] + offset]
                    offset += 1
            above[column, 0], above[column, 1] = start, size
            values[column, row], changed[column, row] = value, not is_same
            unread[column, row] = np.isnan(value) and not _is_missing(text, start, size)
