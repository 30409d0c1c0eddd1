"""Dates, clock times and durations to seconds."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import filterfalse
from typing import TYPE_CHECKING

import numpy as np

from pullback.core.arrays import Floats
from pullback.io.tables.names import SECONDS_IN, seconds_in

if TYPE_CHECKING:
    import pandas as pd

DAY = 86400.0
_DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\d\d?[ -][A-Za-z]{3}[ -]\d{4}"
_CLOCK = r"(?:\d+ days?,? )?(?:\d+:)?\d\d?:\d\d(?:[.,]\d+|:\d{3,})?"
_ZONE = r"Z|(?:UTC|GMT)?(?:([+-]\d\d):?(\d\d))?"
_STAMP = re.compile(rf"^({_DATE})?[T ,]*({_CLOCK})? ?([AaPp][Mm])? ?(?:{_ZONE})$", re.A)
_DURATION = re.compile(r"(-?\d+\.?\d*(?:e[+-]?\d+)?) ?(s|secs?|ms|min)", re.A)
_PACKED = re.compile(r"(\d{4})(\d\d)(\d\d)(?:(\d\d)(\d\d)(?:(\d\d)\.?(\d+)?)?)?", re.A)
_PART_SECONDS = {"hour": 3600, "minute": 60, "second": 1, "millisecond": 1e-3}
_NO_STAMP = frozenset({"", "NaT", "NA", "nan", "NaN"})
_DATE_FORMATS = ("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y", "%d-%m-%y", "%m-%d-%y")


def holds_stamps(texts: Iterable[str]) -> bool:
    """Whether the first of the texts that is not missing is a date, a clock time or both."""
    parts = _STAMP.match(next(filterfalse(_NO_STAMP.__contains__, texts), ""))
    return parts is not None and bool(parts[1] or parts[2])


def parse_stamps(*columns: Sequence[str]) -> Floats | None:
    """Seconds from some origin, NaN for an empty text, or None unless all are dates or times.

    A date and a time of day may be given as two `columns`, in that order.
    """
    import pandas as pd

    frame = pd.DataFrame(dict(enumerate(columns)))
    present = frame[~frame.isin(_NO_STAMP).any(axis=1)]
    # A logger that stamps only every so many samples gives no clock for the others.
    if 2 * len(present) <= len(frame):
        return None
    texts = present[0] if len(columns) == 1 else present[0] + " " + present[1]
    try:
        seconds = _seconds(texts)
    except (ValueError, OverflowError):
        return None
    return None if seconds.isna().any() else seconds.reindex(frame.index).to_numpy(float)


def _seconds(texts: "pd.Series") -> "pd.Series":
    import pandas as pd

    first = texts.iloc[0]
    if span := _DURATION.fullmatch(first):
        return pd.to_numeric(texts.str.removesuffix(span[2])) * SECONDS_IN[span[2]]
    if re.fullmatch(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d([.,]\d+)?)?(Z|[+-][\d:]+)?)?", first):
        stamps = pd.to_datetime(texts.str.replace(",", "."), format="ISO8601", utc=True)
        return (stamps - stamps.iloc[0]).dt.total_seconds()
    if not holds_stamps([first]):
        raise ValueError(first)
    parts = texts.str.extract(_STAMP).astype("string")
    date, clock, half, hours, minutes = (part for _, part in parts.items())
    clock = clock.str.replace(r",|:(?=\d{3})", ".", regex=True)
    # Two fields are minutes and seconds only when there is a fraction, as in 12:30.5.
    if is_hourly := bool(re.fullmatch(r"\d+:\d+[.,]\d+", first)):
        clock = clock.mask(clock.str.count(":") == 1, "00:" + clock)
    elif (short := clock.str.len() <= 5).any():
        clock = clock.mask(short.fillna(False), clock + ":00")
    clock = clock.where(clock.notna() | date.isna(), "0:00:00")
    seconds = pd.to_timedelta(clock).dt.total_seconds()
    seconds = seconds.where(half.isna(), seconds % (DAY / 2) + DAY / 2 * half.isin(["PM", "pm"]))
    zones = hours.astype(float) + (hours.str[:1] + minutes).astype(float) / 60
    seconds -= 3600 * zones.fillna(0)
    if date.isna().all():
        # A spreadsheet shows fine times as 59:59.9, which start again with each hour.
        return seconds + turns(seconds.to_numpy(), 3600 if is_hourly else DAY)
    # Where both day-first and month-first fit, the rows lie fewer days apart under the right one.
    date = date.str.replace("[/. ]", "-", regex=True)
    readings = [pd.to_datetime(date, format=each, errors="coerce") for each in _DATE_FORMATS]
    days = [(each - each.iloc[0]).dt.days for each in readings if each.notna().all()]
    return seconds + DAY * min(days, key=lambda each: each.diff().abs().sum())


def calendar_seconds(parts: Mapping[str, Floats]) -> Floats:
    """Seconds from some origin, for a time that is given as year, month, ..., millisecond."""
    import pandas as pd

    frame = pd.DataFrame({"year": 2000, "month": 1, "day": 1, **parts})
    days = pd.to_datetime(frame[["year", "month", "day"]].clip(0, 9999), errors="coerce")
    seconds = (days - days.min()).dt.total_seconds().to_numpy()
    seconds = seconds + sum(parts.get(part, 0) * size for part, size in _PART_SECONDS.items())
    return seconds if "day" in parts else seconds + turns(seconds, DAY)


def packed_seconds(texts: Iterable[str]) -> Floats | None:
    """Seconds from the first of texts such as 20240305 or 20240305101500123, if all are dates."""
    import pandas as pd

    matches = [_PACKED.fullmatch(text.removesuffix(".0")) for text in texts]
    written = [x and "{}-{}-{}T{}:{}:{}.{}".format(*x.groups("00")) for x in matches]
    stamps = pd.to_datetime(pd.Index(written), format="ISO8601", errors="coerce")
    return None if stamps.hasnans else (stamps - stamps[0]).total_seconds().to_numpy()


def turns(times: Floats, period: float) -> Floats:
    """What to add to the times of a clock that starts again after each `period`."""
    return period * np.cumsum(np.diff(times, prepend=times[0]) < -period / 2)


def clock_rate(name: str, first: float, step: float | None) -> float | None:
    """The rate of a clock whose unit its name states, or its size. Steps from 1 may be in any."""
    unit = step and (seconds_in(name) or unix_unit(first, step) or float(step < 1))
    return float(f"{1 / (step * unit):.9g}") if step and unit else None


def unix_unit(first: float, step: float) -> float | None:
    """The unit in which times count from 1970 to a date near ours.

    A device's count since it was switched on can be as large. Taken for a date, its steps would be
    hours long, and not whole minutes as those of a slow logger are.
    """
    if 6.3e17 < first < 6.5e17:
        # .NET counts tenths of microseconds from the year 1.
        return 1e-7
    for unit in (1.0, 1e-3, 1e-6, 1e-9):
        if 6e8 < first * unit < 4e9 and (step * unit < 600 or (step * unit + 2) % 60 <= 4):
            return unit
    return None
