"""Names of cases, channels and labels: matching them, and listing them in messages."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Floats

CLASS_NAMES = ("label", "labels", "class", "target", "class_label", "category", "activity")
#: More different numbers than this may be a measurement.
MAX_NUMBERED_CLASSES = 12
_MAX_NAMED = 5


@lru_cache(maxsize=4096)
def match_key(name: str) -> str:
    """What two spellings of one name share, whatever their letter case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def as_numbers(values: NDArray[Any]) -> Floats | None:
    """`values`, which may be text, as finite numbers if they all are."""
    try:
        numbers = values.astype(np.float64)
    except (TypeError, ValueError):
        return None
    return numbers if np.isfinite(numbers).all() else None


def name_some(names: Sequence[str]) -> str:
    """The first few of `names`, and a count of the rest."""
    rest = f" and {len(names) - _MAX_NAMED} more" if len(names) > _MAX_NAMED else ""
    return ", ".join(names[:_MAX_NAMED]) + rest


def said_once(noted: Iterable[tuple[str, str]]) -> list[str]:
    """One note for all the (file, note) pairs whose notes differ only in numbers and quotations."""
    alike: dict[str, dict[str, str]] = {}
    for title, note in noted:
        form = re.sub(r"""'.*'|".*"|(?<!column )\b\d+""", "", note)
        alike.setdefault(form, {}).setdefault(title, note)
    return [
        f"{name_some(list(notes))}: {next(iter(notes.values()))}"
        + " (in the first; the others are alike)" * (len({*notes.values()}) > 1)
        for notes in alike.values()
    ]
