"""What each column of a table is for. Of the rules below, the first that applies decides.

What the user or the table states comes first, then what the numbers show. A column that no rule
claims is a channel, and one that could be a label as well as a channel is refused.
"""

import re
from collections.abc import Callable, Sequence

import numpy as np

from pullback.io.tables import names as usual
from pullback.io.tables.cells import is_number
from pullback.io.tables.columns import Columns, changes, in_runs
from pullback.io.tables.stamps import holds_stamps
from pullback.io.tables.survey import CLOCKS, MIN_RUN, ROUND_PERIODS, Column, Role, Survey, is_ramp

Rule = tuple[Role, str, Callable[[Column], object]]

#: With fewer columns than this, a row is too short to be a recording.
MIN_ROW = 12
#: Of a wide and nearly constant table, only so many columns at each edge are looked into.
_MAX_CALM = 32
_TIME_WORD = re.compile(r"(^|_)(time|timestamp|stamp|datetime|elapsed|i?tow)(_|$)")
_COUNT_WORD = re.compile(
    r"(^|_)(seq|sample|packet|pk[gt]|frame|record|number|counter|cnt|ticks?|clock|uptime)(_|$)"
)
_EVENT = re.compile("(.*_)?(event|marker|trigger|(tri?g|stim?)(_|$)|annotation|comment|note)")


def _is_stamp(c: Column) -> bool:
    if c.is_text:
        return holds_stamps(c.table.factor(c.at).values)
    # Year, month, ..., second are a date if there are three or more of them.
    parts = (other for other in c.survey.columns if other.key.rstrip("s") in usual.CALENDAR_NAMES)
    return c.key.rstrip("s") in usual.CALENDAR_NAMES and len(list(parts)) > 2 and not _is_empty(c)


def _is_named(c: Column, names: Sequence[str]) -> bool:
    is_named = c.key in names or (c.stem in names and not c.key.endswith("_id"))
    return is_named and not c.is_text and (c.key not in usual.WEAK_NAMES or c.rises or _wraps(c))


def _is_named_counter(c: Column) -> bool:
    """A sequence number or a sample's id that overflows is one, unless rows take ids in turn."""
    if _is_named(c, usual.COUNTER_NAMES) or (c.key == "packet_id" and not c.is_text):
        return True
    if c.is_text or c.stem not in ("sequence", *usual.COUNTER_NAMES) or not c.period:
        return False
    times = [x.mark.codes for x in c.survey.columns if x.role == "time" or usual.names_time(x.name)]
    takes_turns = any(in_runs(each, int(c.period) - 1) for each in times)
    return c.period in ROUND_PERIODS and _wraps(c) and not takes_turns


def _is_named_time(c: Column) -> bool:
    if c.is_text:
        return c.key in usual.TIME_NAMES and not is_sideways(c.table)
    if usual.names_time(c.name) or re.search("stamp_n(ano)?secs?$", c.key):
        return c.rises if c.key in usual.WEAK_NAMES else not _is_empty(c)
    return c.rises if _TIME_WORD.search(c.key) else c.unit in ("s", "ms") and is_ramp(c.known)


def _is_named_id(c: Column) -> bool:
    # An epoch is a Unix time to a programmer, and a numbered stretch of EEG to a physiologist.
    if c.stem == "epoch" and not c.is_text:
        return c.is_whole and abs(c.values[0]) < 1e8 and not changes(c.values[:2]).all()
    has_suffix = c.key.endswith("_id") and c.stem not in (*usual.LABEL_NAMES, *usual.STATE_NAMES)
    return (c.stem in usual.CASE_NAMES or has_suffix) and c.is_whole


def _is_named_label(c: Column) -> bool:
    is_state = c.stem.rpartition("_")[2] in usual.STATE_NAMES
    if (is_state or (c.key == "y" and c.table.find("x") is None)) and not c.is_text and c.runs[1:]:
        return True
    has_suffix = c.key.endswith(("_label", "_class", "_id")) or c.key in ("type", "sensor_type")
    return c.stem in usual.LABEL_NAMES or (has_suffix and c.is_whole) or _is_named_id(c)


def _marks_events(c: Column) -> bool:
    if _describes_events(c):
        return False
    if c.is_text or c.stem in usual.STRETCH_NAMES:
        return bool(0 < (c.mark.values != "")[c.mark.codes].mean() < 0.5)
    return bool(_EVENT.match(c.key) and c.is_whole and np.mean(abs(c.values) > 0) < 0.5)


def _describes_events(c: Column) -> bool:
    """Whether it follows a column of events with, say, their durations."""
    follows = c.key.startswith("event") and c.survey.of("event") and not c.is_text
    return bool(follows) and 2 * len(c.known) < len(c.table)


def _holds_words(c: Column) -> bool:
    """At the edge of a wide table without names, a few will do, as in labels 1, 2 and rest."""
    width = len(c.table.names)
    if c.is_text or c.table.has_header or width <= MIN_ROW or 0 < c.at < width - 1:
        return c.is_text
    cells = set(c.mark.values.tolist()) - {"nan", "NaN", "NA", "inf", ""}
    return any(map(str.isalpha, cells)) and all(map(str.isalnum, cells))


def _is_empty(c: Column) -> bool:
    """Right of all the names, a column with a few figures jotted in it counts as empty."""
    is_margin = c.table.has_header and c.is_unnamed and c.survey.columns[-1].is_unnamed
    return (is_margin or np.isnan(c.values[0])) and 4 * len(c.known) <= is_margin * len(c.table)


def _is_frame_index(c: Column) -> bool:
    return c.at == 0 and c.is_unnamed and c.table.has_header and c.is_whole


def _is_code(c: Column) -> bool:
    channels = c.survey.of("channel")
    return c.is_unnamed and c in (channels[0], channels[-1]) and _may_be_label(c)


def _may_be_label(c: Column) -> bool:
    """Whether it is far steadier than some other channel."""
    return len(c.runs) > 1 and not all(in_runs(x.values, 2) for x in c.survey.of("channel"))


def _wraps(c: Column) -> bool:
    if c.period is None or np.mean(np.diff(c.known) == 1) < 0.75:
        return False
    # Short cycles may be measurements, or the classes of a table with a recording a row.
    is_likely = c.survey.of("counter") or (c.is_unnamed and len(c.table.names) < MIN_ROW)
    return c.period in ROUND_PERIODS or (c.is_first and bool(is_likely or c.period > 50))


def _could_count(c: Column) -> bool:
    """Whether its place, its name or its lack of one lets the numbers alone make it a clock."""
    if c.is_first and c.is_unnamed:
        return len(c.head) > 2
    is_leading = c.is_first and not c.survey.of(*CLOCKS)
    is_likely = is_leading or not c.table.has_header or (_COUNT_WORD.search(c.key) and c.is_whole)
    return bool(is_likely) and len(c.head) >= MIN_RUN


def _counts(c: Column, share: float) -> bool:
    return _could_count(c) and c.is_whole and np.mean(np.diff(c.head) == 1) >= share


def _is_clock(c: Column) -> bool:
    steps = np.diff(c.head)
    if len(steps) >= MIN_RUN and np.mean(steps < 0) <= 0.01 and np.count_nonzero(steps) > 1:
        # Unix times, and counts of microseconds or nanoseconds, may come in any uneven steps.
        is_large = c.head[0] > 6e8 or (c.is_unnamed and c.is_whole and c.head[-1] > 1e6)
        # A clock's steps jitter, where those of a rising measurement change smoothly.
        jitters = len(steps) > 2 * MIN_RUN and np.std(np.diff(steps)) > np.std(steps)
        if is_large or (c.is_unnamed and c.is_first and jitters and (steps > 0).all()):
            return True
    # Beside a clock, a short stretch of a slow wave is likelier than a second clock.
    if not _could_count(c) or (c.survey.of("time") and len(steps) < MIN_RUN**2):
        return False
    return is_ramp(c.head) and (c.is_first or bool((steps > 0).all()))


def _is_one_a_case(c: Column) -> bool:
    # Among many files, one with a single label would keep as a channel what the others drop.
    if not (c.survey.alone or c.survey.of("id")) or not (moves := changes(c.values)).any():
        return False
    return not (moves & ~c.survey.breaks("id", "label")).any()


def _numbers_cases(c: Column) -> bool:
    """Whether no code recurs, and a clock starts again with each or stands right after them."""
    clocks = [clock for clock in c.survey.of(*CLOCKS) if not clock.is_text]
    restarts = any((np.diff(clock.values)[changes(c.values)] < 0).all() for clock in clocks)
    return len({*c.runs}) == len(c.runs) and (restarts or _leads(c, *CLOCKS))


def _leads(c: Column, *roles: Role) -> bool:
    return c.at == 0 and c.survey.columns[1].role in roles


def _recurs(c: Column) -> bool:
    return c is c.survey.columns[-1] and 2 < len({*c.runs}) < len(c.runs)


OPTIONS: list[tuple[Role, str]] = [
    ("skipped", "skip"),
    ("channel", "channels"),
    ("time", "time"),
    ("id", "case"),
    ("label", "label"),
]
STATED: list[Rule] = [
    ("time", "dates or times of day", _is_stamp),
    ("index", "named as a row number", lambda c: _is_named(c, usual.INDEX_NAMES)),
    ("counter", "named as a counter", _is_named_counter),
    ("id", "named as an id", lambda c: not c.survey.options.case and _is_named_id(c)),
    ("time", "named as a time", _is_named_time),
    ("event", "marks a few rows", _marks_events),
    ("skipped", "details of events", _describes_events),
    ("label", "named as a label", _is_named_label),
    ("label", "text", _holds_words),
    ("skipped", "empty columns", _is_empty),
]
#: Only for tables with a sample a row.
SHOWN: list[Rule] = [
    ("index", "a data frame's index", _is_frame_index),
    ("code", "whole numbers in long runs", _is_code),
    ("counter", "counts and starts again", _wraps),
    ("index", "counts the rows", lambda c: _counts(c, 1)),
    ("counter", "counts, and skips some", lambda c: _counts(c, 0.9)),
    ("time", "rises as a clock does", _is_clock),
    ("code", "whole numbers in long runs, after a clock", _is_code),
    ("label", "one number a case", _is_one_a_case),
    ("channel", "in long runs; if it holds labels, the label option says so", _may_be_label),
]
#: What a code is. One that these do not explain is refused.
CODES: list[Rule] = [
    ("label", "numbers in runs before a label", lambda c: _leads(c, "label")),
    ("label", "one number a case", _is_one_a_case),
    ("id", "numbers in runs, each with its own times", _numbers_cases),
    ("id", "the layout option", lambda c: c.survey.options.layout == "long"),
    ("label", "a few numbers in runs that recur", _recurs),
]


def find_stated_roles(survey: Survey) -> Survey:
    """Give the roles that follow from the options, the columns' names and their being text."""
    for role, option in reversed(OPTIONS):
        for column in survey.named_by(option):
            column.take_as(role, f"the {option} option")
    _apply(STATED, [column for column in survey.columns if not column.reason])
    return survey


def find_shown_roles(survey: Survey) -> None:
    """Give the roles that only the numbers show, but leave at least one channel."""
    columns = [column for column in survey.columns if not column.reason]
    # Whatever these rules claim seldom falls from row to row, which rules out most measurements.
    values = survey.numbers(columns)[survey.first_case()]
    falls = (np.diff(values, axis=0) < 0).mean(axis=0) if len(values) > 1 else []
    calm = [column for column, share in zip(columns, falls, strict=False) if share < 0.2]
    del calm[_MAX_CALM:-_MAX_CALM]
    _apply(SHOWN, calm, len(survey.of("channel")) - 1)
    _apply(CODES, survey.of("code"))


def _apply(rules: list[Rule], columns: list[Column], max_taken: float = np.inf) -> None:
    taken: set[Column] = set()
    for role, reason, applies in rules:
        for column in columns:
            if column not in taken and len(taken) < max_taken and applies(column):
                column.take_as(role, reason)
                taken.add(column)


def is_sideways(table: Columns) -> bool:
    """Whether a table has a channel a row, below a first row such as time,0,0.02,0.04."""
    is_timed = usual.names_time(table.names[0]) and not table.is_numeric(0)
    return is_timed and len(table.names) > len(table) and all(map(is_number, table.names[1:]))
