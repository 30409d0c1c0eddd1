"""Which rows of a table with a sample a row make up each case, and each recording."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.errors import InputError
from pullback.io.tables.columns import changes, in_runs
from pullback.io.tables.names import GROUP_NAMES, STRETCH_NAMES
from pullback.io.tables.survey import Column, Survey

#: Text that changes more often than once in so many rows describes samples, not recordings.
_MIN_RUN = 4
_SENSOR_NAMES = ("sensor", "sensor_type", "type", "device", "node", "source", "address", "mac")
_NO_LABEL = "what is neither measurements nor one label a case"


class Case(NamedTuple):
    rows: slice | Ints
    first: int
    #: The first row of the recording that the case is a stretch of.
    source: int


def class_column(survey: Survey) -> Column | None:
    """The label that says what is going on: the first one asked for, or the usual or only one."""
    labels = [column for column in survey.of("label") if column.stem not in GROUP_NAMES]
    asked = [column for column in survey.named_by("label") if column.role == "label"]
    named = [column for name in STRETCH_NAMES for column in labels if column.stem == name]
    others = [column for column in labels if column.is_text] or labels
    return next(iter(asked + named + others * (len(others) == 1)), None)


def find_cases(survey: Survey, times: Floats | None, notes: list[str]) -> list[Case]:
    """The rows of one id are a case, which is cut wherever a label changes."""
    options, height = survey.options, len(survey.table)
    for column in survey.of("id", "label"):
        if not column.is_asked and len(column.mark.values) == height > 1:
            column.take_as("skipped", _NO_LABEL)
    keys, others, main = survey.of("id"), survey.of("label"), class_column(survey)
    if options.layout == "columns":
        keys, others = [], keys + others
    elif times is not None:
        # Each subject's trial 1 is a case of its own, wherever its rows are. If the times still
        # repeat, so is each of its classes.
        for labels in ([x for x in others if not _labels_stretches(x, main)], others):
            if (more := [x for x in labels if x not in keys]) and _repeats(times, keys, more):
                keys, others = keys + more, [x for x in others if x not in more]
    order = _order_by([column.mark.codes for column in keys])
    rows, starts = np.arange(height)[order], np.zeros(height - 1, bool)
    for column in keys:
        starts |= changes(column.mark.codes[order])
    cuts = starts.copy()
    for column in others:
        moves, is_stretch = changes(column.mark.codes[order]), _labels_stretches(column, main)
        fresh = np.count_nonzero(moves & ~cuts)
        if column is main and times is not None:
            # A clock that starts again with a label shows that another recording does.
            starts |= moves & (np.diff(times[order]) < 0)
        is_uncut = options.layout == "columns" or (options.whole and is_stretch)
        if options.whole and column is main:
            continue
        if not column.is_asked and (_MIN_RUN * fresh >= height or (is_uncut and fresh)):
            _refuse_mixed_sensors(column)
            column.take_as("skipped", _NO_LABEL)
            continue
        cuts |= moves
        starts |= moves & (not is_stretch)
        if fresh:
            _refuse_lone_rows(column, rows[np.append(True, cuts) & np.append(cuts, True)])
            notes.append(f"cut into separate recordings where {column.name} changes")
    ends = [0, *(np.flatnonzero(cuts | starts) + 1).tolist(), height]
    sources = rows[np.maximum.accumulate(np.arange(height) * np.append(True, starts))]
    cases = [
        Case(slice(a, b) if isinstance(order, slice) else rows[a:b], rows[a], sources[a])
        for a, b in pairwise(ends)
    ]
    return sorted(cases, key=lambda case: case.first)


def _labels_stretches(column: Column, main: Column | None) -> bool:
    """Whether a label changes within a recording, and not between those of, say, two people."""
    if main is None or column.stem in GROUP_NAMES:
        return False
    recurs = int(changes(column.mark.codes).sum()) >= len(column.mark.values)
    is_other = column.is_unnamed or column.is_asked
    return np.array_equal(column.mark.codes, main.mark.codes) or (recurs and not is_other)


def _order_by(keys: Sequence[NDArray[Any]]) -> slice | Ints:
    """The rows sorted by `keys`, the first foremost. A slice, which copies nothing, if they are."""
    tied: Bools | bool = True
    for key in keys:
        if (tied & (key[1:] < key[:-1])).any():
            return np.lexsort(keys[::-1])
        tied = tied & ~changes(key)
    return slice(None)


def _repeats(times: Floats, ids: list[Column], labels: list[Column]) -> bool:
    """Whether many times occur more than once under one id, and not just in bursts."""
    keys = [*(column.mark.codes for column in ids), times]
    order = _order_by(keys)
    if isinstance(order, slice) and all(in_runs(each.mark.codes, _MIN_RUN) for each in labels):
        return False
    return bool(np.any([changes(key[order]) for key in keys], axis=0).mean() < 0.75)


def _refuse_mixed_sensors(column: Column) -> None:
    """Rows of several sensors in turn would make one recording that jumps between them."""
    if column.stem in _SENSOR_NAMES and not in_runs(column.mark.codes, _MIN_RUN):
        raise InputError(
            f"{column.table.source}: {column.name} changes from row to row; give the case option "
            f"{column.at + 1} if it tells sensors apart, or else the skip option {column.at + 1}"
        )


def _refuse_lone_rows(column: Column, lone: Ints) -> None:
    """A label that holds for one row of a recording is a slip, not a recording of one sample."""
    if len(lone):
        raise InputError(
            f"{column.table.source}, {column.table.place(int(lone[0]))}: {column.name} is "
            f"{str(column.mark.at(lone[0]))!r} in this row alone; correct it, or set the layout "
            "option (rows if each row is a recording, columns if the file is one)"
        )
