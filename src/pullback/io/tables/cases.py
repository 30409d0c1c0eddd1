"""Which rows of a table with a sample a row make up each case."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.errors import InputError
from pullback.data.names import name_some
from pullback.io.tables.columns import Columns, Factor, is_merged, last_filled
from pullback.io.tables.options import Options
from pullback.io.tables.roles import Roles

#: The ids and labels of every row, by column.
Marks = dict[int, Factor]
#: Text that changes more often than once in so many rows describes samples, not recordings.
_SHORTEST_RUN = 4


def find_marks(table: Columns, roles: Roles, notes: list[str]) -> Marks:
    """The ids and labels of every row, also where they are written in a case's first row alone."""
    marks = {column: table.factor(column) for column in sorted(roles.ids + roles.labels)}
    gappy = [column for column, mark in marks.items() if "" in mark.values]
    merged = [column for column in gappy if is_merged(table.text(column))]
    if not roles.ids or not merged:
        return marks
    last = roles.ids[-1]
    ids = marks[last].codes[last_filled(table.text(last)) if last in merged else slice(None)]
    starts = np.append(True, ids[1:] != ids[:-1])
    for column in merged:
        cells = table.text(column)
        if column not in roles.ids and (cells[~starts] != "").any():
            continue
        # Left of the id, a merged cell may span several cases. Right of it, each has its own.
        rows = last_filled(cells if column <= last else np.where(starts, "start", ""))
        marks[column] = Factor.of(cells[rows])
        notes.append(f"empty cells in {table.names[column]} are filled from above")
    return marks


def find_cases(
    table: Columns,
    roles: Roles,
    marks: Marks,
    times: Floats | None,
    options: Options,
    notes: list[str],
) -> tuple[list[int], Sequence[slice | Ints]]:
    """The first row and all rows of each case: those of one id, cut wherever a label changes.

    Columns that turn out to describe samples, not cases, are taken out of `marks`.
    """
    height = len(table)
    if not marks:
        return [0], [slice(height)]
    asked = {table.find(name) for name in (*options.labels, options.case or "")}
    skipped = [
        column
        for column, mark in marks.items()
        if column not in asked
        and (2 * mark.occurrences("") > height or len(mark.values) == height > 1)
    ]
    keys = [column for column in roles.ids if column in marks and column not in skipped]
    others = [column for column in marks if column not in keys and column not in skipped]
    if options.layout == "columns":
        keys, others = [], keys + others
    elif others and times is not None and _repeats(times, [marks[each].codes for each in keys]):
        # Each subject's trial 1 is a case of its own, wherever its rows are.
        keys, others = keys + others, []
    order = _order_by([marks[column].codes for column in keys])
    cuts = np.zeros(height - 1, dtype=bool)
    for column in keys + others:
        changes = _changes(marks[column].codes[order])
        fresh = np.count_nonzero(changes & ~cuts)
        unwanted = _SHORTEST_RUN * fresh >= height or (
            options.layout == "columns" and changes.any()
        )
        if unwanted and column in others and column not in asked:
            skipped.append(column)
            continue
        cuts |= changes
        if column in others and fresh:
            _refuse_lone_rows(table, column, np.arange(height)[order], cuts)
            notes.append(f"cut into separate recordings where {table.names[column]} changes")
    for column in skipped:
        del marks[column]
    if titles := [table.names[column] for column in skipped]:
        notes.append(f"skipped, as neither measurements nor one label a case: {name_some(titles)}")
    firsts = [0, *(np.flatnonzero(cuts) + 1).tolist()]
    spans = [slice(*ends) for ends in pairwise([*firsts, height])]
    if isinstance(order, slice):
        return firsts, spans
    cases = sorted((order[span] for span in spans), key=lambda rows: rows[0])
    return [int(rows[0]) for rows in cases], cases


def _changes(values: NDArray[Any]) -> Bools:
    return values[1:] != values[:-1]


def _order_by(keys: Sequence[NDArray[Any]]) -> slice | Ints:
    """The rows sorted by `keys`, the first foremost. A slice, which copies nothing, if they are."""
    tied: Bools | bool = True
    for key in keys:
        if (tied & (key[1:] < key[:-1])).any():
            return np.lexsort(keys[::-1])
        tied = tied & ~_changes(key)
    return slice(None)


def _repeats(times: Floats, keys: list[Ints]) -> bool:
    """Whether many times occur more than once under the same keys."""
    order = _order_by([*keys, times])
    differ = np.any([_changes(key[order]) for key in (times, *keys)], axis=0)
    return 4 * int(np.count_nonzero(~differ)) > len(times)


def _refuse_lone_rows(table: Columns, column: int, order: Ints, cuts: Bools) -> None:
    """A label that holds for one row of a recording is a slip, not a recording of one sample."""
    lone = order[np.append(True, cuts) & np.append(cuts, True)]
    if len(lone):
        raise InputError(
            f"{table.source}, {table.place(int(lone[0]))}: {table.names[column]} is "
            f"{str(table.factor(column).at(lone[0]))!r} in this row alone; correct it, or set the "
            "layout option (rows if each row is a recording, columns if the file is one)"
        )
