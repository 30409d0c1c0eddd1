"""Names of cases, channels and labels: matching them, and listing them in messages."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

CLASS_NAMES = ("label", "labels", "class", "target", "class_label", "category", "activity")
_MAX_NAMED = 5


@lru_cache(maxsize=4096)
def match_key(name: str) -> str:
    """What two spellings of one name share, whatever their letter case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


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
