"""What the titles and comments above a table state: its sampling rate, and its columns' names."""

import re
from itertools import chain, pairwise

from pullback.data.resampling import is_rate
from pullback.io.tables.cells import MISSING, is_number, to_number
from pullback.io.tables.names import SECONDS_IN, find_name
from pullback.io.tables.stamps import holds_stamps, unix_unit

#: A bare "rate" must start its line, since there are also heart rates and baud rates.
_RATE_KEY = (
    r"(?:sampl[a-z]*|acquisition|measurement|scan|update|(?:output )?data)[ _-]?(?:rate|freq[a-z]*)"
    r"|abtast(?:rate|frequenz)|échantillonnage|^\W*rate|samples per second|date format \S+ at"
    r"|\b(?:fs|sfreq|srate|odr|(?:sampled|recorded) at)|^\W*(?=\d+ samples per second)"
    r"|(?P<frames>^\W*frequency|frame rate)"
)
#: An interval without a unit is in seconds by the definition of LabVIEW's, Rigol's and BVH files.
_SECONDS_KEY = r"^\W*(?:delta_x|increment|frame time)"
_INTERVAL_KEY = r"sampl[a-z]*[ _-]?(?:interval|period)|^\W*(?:delta[ _]t|dt|interval)"
_SETTING = re.compile(
    rf"(?:(?P<rate>{_RATE_KEY})|(?P<seconds>{_SECONDS_KEY})|{_INTERVAL_KEY}|^(?=\S+ ?\w+/sample))"
    r"[ _]?[(\[]?(?:in )?(?P<before>[a-zμ/]{1,9})?[)\]]?[\s\"':=,;]*"
    r"(?P<number>\d+ \d{3}(?= ?hz)|\d+(?:[.,]\d+)*(?:e[+-]?\d+)?)"
    r" ?(?P<after>[a-zμ/]++(?!\w*\"?[:=])|)"
)
_HERTZ = re.compile(r"([kmg]?)(?:hz|hertz|sps|fps|(?:s|sa|samples)/s[a-z]*|samples)|")
_PREFIXES = {"k": 1e3, "m": 1e6, "g": 1e9}
_NAMES = re.compile(r"\b(?:columns?|labels|channels|fields|names) ?(?::=|[:=]) ?\[?([^\]]*)", re.I)


def stated_rate(titles: list[list[str]], names: list[str]) -> float | None:
    """Samples a second, if the cells above the data give one such number."""
    texts = [" ".join(cells).strip() for cells in titles]
    # A setting may also stand below its key.
    below = (zip(keys, values, strict=False) for keys, values in pairwise(titles))
    pairs = [f"{key} {value}" for key, value in chain(*below) if not re.search(r"\d", key)]
    matches = [x for text in texts for x in _SETTING.finditer(text[:10_000].casefold())]
    matches = matches or [x for text in pairs if (x := _SETTING.fullmatch(text.casefold()))]
    found = [_rate_of(match) for match in matches if not match["frames"]]
    # A bare frequency may be that of a stimulus, unless the file counts its frames.
    if not any(found) and "frames" in "".join(texts).casefold():
        found = list(map(_rate_of, matches))
    if find_name(names, ["frame"]) is not None:
        # Motion capture programs write the rate alone on a line above their frames.
        found += map(to_number, filter(is_number, texts))
    rates = {float(f"{rate:.9g}") for rate in found if rate and is_rate(rate)}
    return rates.pop() if len(rates) == 1 else None


def _rate_of(match: re.Match[str]) -> float | None:
    number = to_number(match["number"], ",." if match[0].startswith("abtast") else ".,")
    unit = match["before"] or match["after"]
    if match["rate"] and (hertz := _HERTZ.fullmatch(unit)):
        return number and number * _PREFIXES.get(hertz[1], 1)
    seconds = SECONDS_IN.get(unit.removesuffix("/sample"), float(bool(match["seconds"])))
    return 1 / number / seconds if number and seconds else None


def own_rates(cells: list[str]) -> tuple[float, ...]:
    """Each column's rate, or 0, if the row is one of rates such as 148.1 Hz."""
    numbers = [to_number(cell[:-2]) if cell.endswith("Hz") else None for cell in cells]
    is_rates = any(numbers) and sum(map(bool, numbers)) == sum(map(bool, cells))
    return tuple(x if x and is_rate(x) else 0 for x in numbers) if is_rates else ()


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
