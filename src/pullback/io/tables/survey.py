"""A table's columns with their roles, and the facts about each that the rules go by."""

import weakref
from functools import cached_property
from typing import Literal

import numpy as np

from pullback.core.arrays import Bools, Floats
from pullback.io.tables.columns import Columns, Factor, changes, is_merged, is_whole, last_filled
from pullback.io.tables.names import split_unit, without_counter
from pullback.io.tables.options import Options

Role = Literal[
    "channel", "time", "counter", "index", "id", "label", "event", "code", "skipped", "channel name"
]
CLOCKS: tuple[Role, ...] = ("time", "counter", "index")

#: Fewer rows than this may rise, or hold one value, by chance.
MIN_RUN = 8
_MAX_JUDGED_ROWS = 4096
#: Where counters usually overflow.
ROUND_PERIODS = {100, 1000, 10_000, *(2**bits - less for bits in range(4, 33) for less in (0, 1))}


class Survey:
    """A table that is being understood. It is `alone` unless it is one of several files."""

    def __init__(self, table: Columns, options: Options, alone: bool = True) -> None:
        self.table, self.options, self.alone = table, options, alone
        self.columns = [Column(self, at) for at in range(len(table.names))]

    def of(self, *roles: Role) -> list["Column"]:
        return [column for column in self.columns if column.role in roles]

    def named_by(self, option: str) -> list["Column"]:
        """The columns that an option gives, in its order."""
        found = self.options.find(option, self.table.names, self.table.source)
        return [self.columns[at] for at in found]

    @property
    def channels(self) -> list["Column"]:
        return self.named_by("channels") or self.of("channel")

    def numbers(self, columns: list["Column"]) -> Floats:
        return self.table.numbers([column.at for column in columns])

    def breaks(self, *roles: Role) -> Bools:
        """Where a column of these roles changes, of those that hold for many rows."""
        breaks = (changes(column.mark.codes) for column in self.of(*roles))
        rare = [each for each in breaks if 2 * each.sum() < len(self.table)]
        return np.any([np.zeros(len(self.table) - 1, bool), *rare], axis=0)

    def first_case(self) -> slice | Bools:
        """Some leading rows of one case, by which a clock is known although it starts again."""
        end = int(np.append(self.breaks("id", "label", "code"), True).argmax()) + 1
        if end < MIN_RUN and (ids := self.of("id")) and (rows := ids[0].mark.codes == 0).sum() > 1:
            return rows
        return slice(end if MIN_RUN <= end < _MAX_JUDGED_ROWS else _MAX_JUDGED_ROWS)


class Column:
    """One column. It is a channel until a rule or an option says otherwise."""

    def __init__(self, survey: Survey, at: int) -> None:
        # A cycle would keep each file's text in memory until the collector next ran.
        self.survey: Survey = weakref.proxy(survey)
        self.table, self.at = survey.table, at
        self.name = self.table.names[at]
        self.key, self.unit = split_unit(self.name.rstrip(" #") or "#")
        self.stem = without_counter(self.key)
        self.is_unnamed, self.is_text = self.table.is_unnamed(at), not self.table.is_numeric(at)
        self.role: Role = "channel"
        self.reason = ""

    def take_as(self, role: Role, reason: str) -> None:
        self.role, self.reason = role, reason

    @property
    def is_asked(self) -> bool:
        """Whether an option gave it its role."""
        return self.reason.endswith("option")

    @property
    def is_first(self) -> bool:
        """Whether no channel stands before it."""
        return all(other.role != "channel" for other in self.survey.columns[: self.at])

    @cached_property
    def values(self) -> Floats:
        return self.table.numbers([self.at])[:, 0]

    @cached_property
    def known(self) -> Floats:
        return self.values[np.isfinite(self.values)]

    @cached_property
    def head(self) -> Floats:
        """The values in the first case."""
        values = self.values[self.survey.first_case()]
        return values[np.isfinite(values)]

    @property
    def is_whole(self) -> bool:
        return self.is_text or is_whole(self.values)

    @cached_property
    def mark(self) -> Factor:
        """Each row's id or label, also where that is written in a case's first row alone."""
        factor, ids = self.table.factor(self.at), self.survey.of("id")
        if not ids or "" not in factor.values or not is_merged(cells := self.table.text(self.at)):
            return factor
        starts = cells != "" if self is ids[-1] else np.append(True, changes(ids[-1].mark.codes))
        if self.role != "id" and (cells[~starts] != "").any():
            return factor
        # Left of the id, a merged cell may span several cases. Right of it, each has its own.
        filled = cells if self.at < ids[-1].at else np.where(starts, "start", "")
        return Factor.of(cells[last_filled(filled)])

    @property
    def rises(self) -> bool:
        """Whether the values rise, allowing for a restart at each case of a long table."""
        values, steps = self.known, np.diff(self.known)
        restarts, rises = values[1:][steps < 0], bool((steps > 0).any())
        if len(restarts) and (len(restarts) <= 0.02 * len(steps) or np.ptp(restarts) == 0):
            return True
        return rises != bool(len(restarts)) and (rises or is_ramp(values[::-1]))

    @cached_property
    def runs(self) -> list[float]:
        """The value of each run, if the column holds whole numbers in long runs."""
        if not self.is_whole or len(self.known) < len(self.values):
            return []
        starts = np.flatnonzero(np.append(True, changes(self.values)))
        is_long = np.diff(starts[1:]).min(initial=len(self.values) // len(starts)) >= MIN_RUN
        return self.values[starts].tolist() if is_long else []

    @cached_property
    def period(self) -> float | None:
        """The count at which a counter or a clock overflows and starts again, if it does."""
        steps = np.diff(self.known)
        if not (falls := steps < 0).any() or not (steps > 0).any() or not self.is_whole:
            return None
        usual, top = np.median(steps[steps > 0]), max(self.known.max(), 2)
        # A clock overflows at a power of two, which it need not reach.
        period = np.ptp(self.known) + 1 if usual == 1 else 2 ** np.ceil(np.log2(top))
        return float(period) if period + np.median(steps[falls]) <= 3 * usual < period else None


def is_ramp(values: Floats) -> bool:
    """Whether values rise in nearly even steps, as a clock does and a measurement does not."""
    steps = np.diff(values)
    if len(steps) < 3 or not np.isfinite(steps).all() or np.mean(steps < 0) > 0.01:
        return False
    usual_step = np.median(steps)
    return bool(usual_step > 0 and np.mean(abs(steps - usual_step) <= 0.25 * usual_step) >= 0.8)
