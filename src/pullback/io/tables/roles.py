"""What each column of a table is for: a channel, the time, a case's id or a label."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from pullback.core.arrays import Floats
from pullback.io.tables import names as usual
from pullback.io.tables.columns import Columns
from pullback.io.tables.names import find_channels, split_unit, without_counter
from pullback.io.tables.options import Options
from pullback.io.tables.stamps import calendar_columns, header_times, holds_stamps

#: With fewer columns than this, a row is too short to be a recording.
SHORTEST_ROW = 12
_TIME_WORD = re.compile(r"(^|_)(time|timestamp|datetime|elapsed)(_|$)")
#: Names that are also those of physical quantities, such as T for temperature and I for current.
_WEAK_NAMES = frozenset(
    {"t", "ts", "ms", "i", "n", "k", "no", "step", "sample", "samples", "tempo", "packet"}
    | {*usual.PERCENT_NAMES}
)


@dataclass
class Roles:
    """Column numbers by role."""

    channels: list[int] = field(default_factory=list)
    times: list[int] = field(default_factory=list)
    counters: list[int] = field(default_factory=list)
    ids: list[int] = field(default_factory=list)
    labels: list[int] = field(default_factory=list)


def find_roles(table: Columns, options: Options) -> Roles:
    """Sort the columns by the options, then by their names, then by whether they hold numbers."""
    channels = (
        find_channels(table.names, options.channels, table.source) if options.channels else []
    )
    case = (
        None
        if options.case is None
        else find_channels(table.names, [options.case], table.source)[0]
    )
    labels = {table.find(name) for name in options.labels}
    calendar = calendar_columns(table).values()
    roles = Roles()
    for column in range(len(table.names)):
        if column in channels:
            continue
        role = "ids" if column == case else "labels" if column in labels else _role(table, column)
        if role == "channels" and column in calendar:
            role = "times"
        if role == "ids" and case not in (None, column):
            role = "labels"
        getattr(roles, role).append(column)
    roles.channels = channels or roles.channels
    return roles


def is_ramp(values: Floats) -> bool:
    """Whether values rise in nearly even steps, as a clock does and a measurement does not."""
    steps = np.diff(values)
    if len(steps) < 3 or not np.isfinite(steps).all() or np.mean(steps < 0) > 0.01:
        return False
    usual_step = np.median(steps)
    return bool(usual_step > 0 and np.mean(abs(steps - usual_step) <= 0.25 * usual_step) >= 0.8)


def id_position(values: Floats) -> int | None:
    """The first or last column, if it holds whole numbers in long runs and never returns to one."""
    for position in (0, values.shape[1] - 1):
        column = values[:, position]
        runs = np.count_nonzero(column[1:] != column[:-1]) + 1
        if 1 < runs <= len(column) / 8 and is_whole(column) and len(np.unique(column)) == runs:
            return position
    return None


def _role(table: Columns, column: int) -> str:
    name = table.names[column]
    if not table.is_numeric(column) or _mixes_words_and_codes(table, column):
        key = _key(name)
        if holds_stamps(table.factor(column).values) or (
            key in usual.TIME_NAMES and header_times(table) is None
        ):
            return "times"
        return "ids" if _names_case(key) else "labels"
    for role, check in _suggested_roles(name):
        if check is None or check(table.numbers([column])[:, 0]):
            return role
    return "channels"


@lru_cache(maxsize=4096)
def _suggested_roles(name: str) -> tuple[tuple[str, Callable[[Floats], bool] | None], ...]:
    """What a name says that a column of numbers is, and the check that the numbers must pass."""
    key = _key(name)
    stem = without_counter(key)
    check = _mostly_rises if key in _WEAK_NAMES else None
    if key in usual.INDEX_NAMES or (stem in usual.INDEX_NAMES and not key.endswith("_id")):
        return (("counters", check),)
    timed = usual.names_time(name)
    roles = [
        # An epoch is a Unix time to a programmer, and a numbered stretch of EEG to a physiologist.
        (stem == "epoch", "ids", _numbers_runs),
        (timed, "times", check),
        (not timed and _TIME_WORD.search(key), "times", _mostly_rises),
        (split_unit(name)[1] in ("s", "ms"), "times", is_ramp),
        (stem in usual.LABEL_NAMES, "labels", None),
        (key.endswith(("_label", "_class")), "labels", is_whole),
        (_names_case(key), "ids", is_whole),
    ]
    return tuple((role, check) for is_named, role, check in roles if is_named)


def _key(name: str) -> str:
    return split_unit(name.rstrip(" #") or "#")[0]


def _mixes_words_and_codes(table: Columns, column: int) -> bool:
    """Whether an unnamed column at the edge of a wide table holds labels such as 1, 2 and rest."""
    if table.has_header or len(table.names) <= SHORTEST_ROW or 0 < column < len(table.names) - 1:
        return False
    cells = set(table.factor(column).values.tolist()) - {"nan", "NaN", "NA", "inf", ""}
    return any(map(str.isalpha, cells)) and all(map(str.isalnum, cells))


def _names_case(key: str) -> bool:
    stem = without_counter(key)
    return stem in usual.CASE_NAMES or (key.endswith("_id") and stem not in usual.LABEL_NAMES)


def _numbers_runs(values: Floats) -> bool:
    return is_whole(values) and abs(values[0]) < 1e8 and len(values) > 1 and values[0] == values[1]


def _mostly_rises(values: Floats) -> bool:
    """Whether values rise, allowing for a restart at each case of a long table."""
    values = values[np.isfinite(values)]
    restarts = values[1:][values[1:] < values[:-1]]
    rises = np.count_nonzero(values[1:] > values[:-1])
    if not len(restarts):
        return bool(rises)
    if len(restarts) <= 0.02 * (len(values) - 1) or restarts.min() == restarts.max():
        return True
    return not rises and is_ramp(values[::-1])


def is_whole(values: Floats) -> bool:
    """Whether all values that are not missing are whole numbers."""
    # The first few settle it for nearly every measurement.
    return not any((abs(part - np.rint(part)) > 0).any() for part in (values[:64], values))
