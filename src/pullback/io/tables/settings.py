"""What the titles and comments above a table state: its sampling rate, and its columns' names."""

import re

from pullback.data.resampling import is_rate
from pullback.io.tables.cells import MISSING, is_number, to_number
from pullback.io.tables.names import SECONDS_IN, find_name
from pullback.io.tables.stamps import holds_stamps, unix_unit

_KEY_END = r"[ _]?[(\[]?(?:in )?(?P<before>[a-zμµ/]{1,9})?[)\]]?[\s\"':=,;]*"
_VALUE = r"(?P<number>\d+(?:[.,]\d+)*(?:e[+-]?\d+)?) ?(?P<after>[a-zμµ]*)"
#: A bare "rate" must start its line, since there are also heart rates and baud rates.
_RATE = re.compile(
    r"(?:(?:sampl[a-z]*|acquisition|measurement|scan|update|(?:output )?data)"
    r"[ _-]?(?:rate|freq[a-z]*)"
    r"|abtast(?:rate|frequenz)|^\W*rate|\b(?:fs|sfreq|srate|sampled at)"
    rf"|yyyy at){_KEY_END}{_VALUE}",
    re.I,
)
_INTERVAL = re.compile(
    rf"(?:sampl[a-z]*[ _-]?(?:interval|period)|^\W*(?:delta_[xt]|dt|interval)){_KEY_END}{_VALUE}"
    r"|(?P<each>\d+(?:\.\d+)?) ?(?P<unit>[a-z]+)/sample",
    re.I,
)
_HERTZ = {"": 1.0, "hz": 1.0, "khz": 1e3, "sps": 1.0, "fps": 1.0, "s": 1.0, "samples": 1.0}
_NAMES = re.compile(r"\b(?:columns?|labels|channels|fields|names) ?(?::=|[:=]) ?\[?([^\]]*)", re.I)


def stated_rate(titles: list[str], names: list[str]) -> float | None:
    """Samples a second, if the titles give one such number."""
    found = []
    for title in titles:
        for pattern in (_RATE, _INTERVAL):
            found += [_rate_of(match) for match in pattern.finditer(title[:10_000])]
        # Motion capture programs write the rate alone on a line above their frames.
        if is_number(title) and find_name(names, ["frame"]) is not None:
            found.append(to_number(title))
    rates = {float(f"{rate:.9g}") for rate in found if rate and is_rate(rate)}
    return rates.pop() if len(rates) == 1 else None


def _rate_of(match: re.Match[str]) -> float | None:
    parts = {key: text.casefold() for key, text in match.groupdict("").items()}
    number = to_number(parts["number"] or parts["each"])
    unit = parts["before"] or parts["after"] or parts.get("unit", "")
    if match.re is _RATE:
        return number and number * _HERTZ.get(unit.partition("/")[0], 0)
    # LabVIEW's Delta_X is in seconds. Another interval without a unit may be in any.
    seconds = SECONDS_IN.get(unit, float("delta_x" in match[0].lower()))
    return 1 / number / seconds if number and seconds else None


def stated_names(titles: list[str], width: int) -> list[str]:
    """The names in a title such as "Labels: ax ay", if there is one for each column."""
    lists = (re.split(r"[\s,;]+", each.strip()) for each in _NAMES.findall("\n]".join(titles)))
    return next((names for names in lists if len(names) == width and not is_number(names[0])), [])


def start_and_rate(rows: list[list[str]]) -> float | None:
    """The rate, if one row gives every column its starting time, and the next its rate."""
    if len({*rows[1]} - {""}) > len(rows[1]) // 2 + 1:
        return None
    starts, rates = (
        {to_number(x) or x for x in cells if x.lower() not in MISSING} for cells in rows
    )
    if len(starts) != 1 or len(rates) != 1:
        return None
    start, rate = starts.pop(), rates.pop()
    is_start = holds_stamps([start]) if isinstance(start, str) else unix_unit(start, 0) == 1
    return rate if is_start and isinstance(rate, float) and 1e-3 < rate < 1e5 else None
