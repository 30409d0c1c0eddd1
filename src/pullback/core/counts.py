"""Arguments that count or measure something."""

from math import inf
from numbers import Integral, Real
from typing import Any

from pullback.core.errors import InputError


def check_count(value: Any, name: str, minimum: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number, {minimum} or more, got {value!r}")


def check_positive(value: Any, name: str) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < inf):
        raise InputError(f"{name} must be a positive number, got {value!r}")
