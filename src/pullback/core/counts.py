"""Arguments that count something."""

from numbers import Integral
from typing import Any

from pullback.core.errors import InputError


def check_count(value: Any, name: str, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, got {value!r}")
