"""Time columns to seconds: plain numbers, dates and clock times."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import filterfalse

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.data.names import match_key
from pullback.io.tables.columns import Columns
from pullback.io.tables.names import CALENDAR_NAMES, names_time, seconds_in

_DAY = 86400.0
_MOST_LEADING = 64
_DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\d\d?[ -][A-Za-z]{3}[ -]\d{4}"
_CLOCK = r"(?:(\d+) days?,? )?(?:(\d+):)?(\d\d?):(\d\d(?:[.,]\d+|:\d{3,})?) ?([AP]M)?"
_STAMP = re.compile(rf"({_DATE})?[T ,]*(?:{_CLOCK})? ?(?:Z|UTC|([+-]\d\d):?(\d\d))?", re.I | re.A)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?)?", re.A)
_DURATION = re.compile(r"(-?\d+\.?\d*(?:e[+-]?\d+)?) ?(s|secs?|ms|min)", re.A)
_NO_STAMP = frozenset({"", "NaT", "NA", "nan", "NaN"})
_DATE_FORMATS = ("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y", "%d-%m-%y", "%m-%d-%y")


def holds_stamps(texts: Iterable[str]) -> bool:
    """Whether the first of the texts that is not missing is a date, a clock time or both."""
    parts = _STAMP.fullmatch(next(filterfalse(_NO_STAMP.__contains__, texts), ""))
    return parts is not None and bool(parts[1] or parts[4])


def calendar_columns(table: Columns) -> dict[str, int]:
    """The columns named year, month, ..., second, if there are three or more of them."""
    keys = [match_key(name).removesuffix("s") for name in table.names[:_MOST_LEADING]]
    found = {key: column for column, key in enumerate(keys) if key in CALENDAR_NAMES}
    return found if len(found) > 2 and all(map(table.is_numeric, found.values())) else {}


def header_times(table: Columns) -> Floats | None:
    """The times of a table that lies on its side, with a first row such as time,0,0.02,0.04."""
    if len(table.names) <= len(table) or not names_time(table.names[0]) or table.is_numeric(0):
        return None
    try:
        return np.array([float(name.replace(",", ".")) for name in table.names[1:]])
    except ValueError:
        return None


def _calendar_seconds(table: Columns, parts: dict[str, int]) -> Floats:
    values = dict(zip(parts, table.numbers(list(parts.values())).T, strict=True))
    year, month, day, hour, minute, second, milli = (
        values.get(name, np.full(len(table), start))
        for name, start in zip(CALENDAR_NAMES, (2001, 1, 1, 0, 0, 0, 0), strict=True)
    )
    months = 12 * (year - 1970) + month - 1
    days = np.nan_to_num(months).astype("datetime64[M]").astype("datetime64[D]").astype(float)
    days = np.where(np.isnan(months), np.nan, days - days[0] + day)
    seconds = _DAY * days + 3600 * hour + 60 * minute + second + milli / 1000
    return seconds if "day" in parts else _unwrapped(seconds, _DAY)


def _unwrapped(seconds: Floats, period: float) -> Floats:
    """The times of a clock that starts again after each `period`."""
    return seconds + period * np.cumsum(np.diff(seconds, prepend=seconds[0]) < -period / 2)


def read_seconds(table: Columns, columns: Sequence[int]) -> tuple[Floats | None, str | None]:
    """The time of each row from the table's time columns, and a note on what was assumed."""
    numeric = [column for column in columns if table.is_numeric(column)]
    written = [column for column in columns if column not in numeric]
    parts = calendar_columns(table)
    if parts and {*columns} - {table.find("date")} == {*parts.values()}:
        return _calendar_seconds(table, parts), None
    # Beside another clock, they only repeat a part of it.
    numeric = [column for column in numeric if column not in parts.values()]
    _refuse_rival_clocks(table, numeric)
    for column in numeric:
        if unit := seconds_in(table.names[column], table.units[column]):
            return table.numbers([column])[:, 0] * unit, None
    for choice in (written, *([column] for column in written)) if written else ():
        texts = [table.text(column).tolist() for column in choice]
        texts.sort(key=lambda cells: any(":" in cell for cell in cells[:100]))
        rows = zip(*texts, strict=True)
        seconds = parse_stamps([" ".join(row) if _NO_STAMP.isdisjoint(row) else "" for row in rows])
        if seconds is not None:
            return seconds, None
    if not numeric:
        return None, f"the times in {table.names[columns[0]]} were not understood and not used"
    values = table.numbers(numeric)
    if len(numeric) == 1 and (days := _compact_days(values[:, 0])) is not None:
        return _DAY * days, None
    for at, column in enumerate(numeric):
        if _is_serial_date(table.names[column], values[:, at]):
            # A spreadsheet keeps the time of day as a share of the day, maybe in another column.
            shares = np.flatnonzero(((values >= 0) & (values < 1)).all(axis=0))[:1]
            if len(shares) or len(numeric) == 1:
                days = values[:, at] - values[0, at] + values[:, shares].sum(axis=1)
                return _DAY * days, f"{table.names[column]} is taken as a spreadsheet's day number"
    # Beside a date, the column that changes most often is the clock.
    finest = int((values[1:] != values[:-1]).sum(axis=0).argmax()) if len(numeric) > 1 else 0
    epoch = _epoch_unit(values[:, finest])
    if epoch is None:
        return values[:, finest], f"{table.names[numeric[finest]]} has no unit; taken as seconds"
    return values[:, finest] * epoch, None


def _refuse_rival_clocks(table: Columns, columns: Sequence[int]) -> None:
    """Some loggers put a time column of one name before each sensor, whatever its rate."""
    firsts: dict[str, int] = {}
    for column in columns:
        first = firsts.setdefault(match_key(table.names[column]), column)
        if first != column:
            times, other = table.numbers([first, column]).T
            if (abs(other - times) > abs(np.diff(times[:2])).sum()).any():
                raise InputError(
                    f"{table.source}: columns {first + 1} and {column + 1} are both "
                    f"{table.names[column]}, but disagree; save each with its channels in a file "
                    "of its own"
                )


def _compact_days(values: Floats) -> Floats | None:
    """Days from the first, if all the values are dates such as 20240131."""
    if not (19e6 < values[0] < 21e6 and np.isin(values % 100, range(1, 32)).all()):
        return None
    return _day_numbers(
        [f"{each // 1e4:.0f}-{each // 100 % 100:.0f}-{each % 100:.0f}" for each in values]
    )


def _is_serial_date(name: str, values: Floats) -> bool:
    """Whether values count days from 1900 to a date near ours. As seconds they would be 5 kHz."""
    if not 20_000 < values[0] < 80_000 or len(values) < 2:
        return False
    return bool(re.search("date|datum", name, re.I) or 0 < np.median(np.diff(values)) < 2e-4)


def parse_stamps(texts: Sequence[str]) -> Floats | None:
    """Seconds from some origin, NaN for an empty text, or None unless all are dates or times."""
    present = np.fromiter(map(bool, texts), bool, len(texts))
    # A logger that stamps only every so many samples gives no clock for the others.
    is_clock = 2 * present.sum() > len(texts)
    seconds = _parse_present(list(filter(None, texts))) if is_clock else None
    if seconds is None:
        return None
    spread = np.full(len(texts), np.nan)
    spread[present] = seconds
    return spread


def _parse_present(texts: Sequence[str]) -> Floats | None:
    if all(map(_ISO.fullmatch, texts)):
        try:
            stamps = np.array(texts, dtype="datetime64[us]")
            return (stamps - stamps[0]) / np.timedelta64(1, "s")
        except ValueError:
            pass
    if _DURATION.fullmatch(texts[0]):
        spans = list(filter(None, map(_DURATION.fullmatch, texts)))
        seconds = np.array([float(span[1]) * seconds_in(span[2]) for span in spans])
        return seconds if len(spans) == len(texts) else None
    dates, seconds = [], np.empty(len(texts))
    for row, text in enumerate(texts):
        parts = _STAMP.fullmatch(text)
        if parts is None or not (parts[1] or parts[4]):
            return None
        dates.append(parts[1])
        seconds[row] = _clock_seconds(*parts.groups()[1:])
    if not any(dates):
        # A spreadsheet shows fine times as 59:59.9, which start again with each hour.
        return _unwrapped(seconds, 3600 if re.fullmatch(r"\d+:\d+[.,]\d+", texts[0]) else _DAY)
    days = _day_numbers(dates)
    return None if days is None else seconds + _DAY * days


def _clock_seconds(*parts: str | None) -> float:
    days, hours, minutes, seconds, half, zone_hours, zone_minutes = parts
    if minutes is None or seconds is None:
        return 0.0
    # Two fields are minutes and seconds only when there is a fraction, as in 12:30.5.
    if hours is None and seconds.isdigit():
        hours, minutes, seconds = minutes, seconds, "0"
    hour = 24 * float(days or 0) + float(hours or 0)
    if half:
        hour = hour % 12 + 12 * (half.upper() == "PM")
    if zone_hours and zone_minutes:
        hour -= float(zone_hours) + float(zone_hours[0] + zone_minutes) / 60
    return 3600 * hour + 60 * float(minutes) + float(seconds.replace(",", ".").replace(":", "."))


def _day_numbers(dates: Sequence[str | None]) -> Floats | None:
    """Where both day-first and month-first fit, the reading with the fewest days between rows."""
    readings = []
    for pattern in _DATE_FORMATS:
        try:
            day = {
                date: datetime.strptime(re.sub("[/. ]", "-", date or ""), pattern).toordinal()
                for date in set(dates)
            }
        except ValueError:
            continue
        readings.append(np.array([day[date] - day[dates[0]] for date in dates], dtype=float))
    return min(readings, key=lambda days: abs(np.diff(days)).sum(), default=None)


def _epoch_unit(values: Floats) -> float | None:
    """The unit in which the values count from 1970 to a date near ours."""
    first = abs(float(values[0]))
    return next((unit for unit in (1.0, 1e-3, 1e-6, 1e-9) if 6e8 < first * unit < 4e9), None)
