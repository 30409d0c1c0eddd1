"""Names of cases, channels and labels: matching them, and listing them in messages."""

import unicodedata
from collections.abc import Sequence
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
