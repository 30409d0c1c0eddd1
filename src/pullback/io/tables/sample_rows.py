"""Tables with a sample a row: one recording, or many told apart by ids and labels."""

from collections import Counter
from dataclasses import replace
from itertools import filterfalse

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.core.limits import SAMPLES
from pullback.data.cases import Events
from pullback.data.names import CLASS_NAMES
from pullback.data.recordings import Recordings, from_arrays
from pullback.data.resampling import Sampled, at_one_rate, on_even_steps
from pullback.io.tables.cases import Marks, find_cases, find_marks
from pullback.io.tables.columns import Columns, in_runs
from pullback.io.tables.names import CHANNEL_NAMES, numbered_apart
from pullback.io.tables.options import Options
from pullback.io.tables.roles import Roles, id_position, is_ramp, is_whole
from pullback.io.tables.stamps import read_seconds

#: A column that is not named as the time must rise evenly for this many rows to be taken for it.
_SHORTEST_CLOCK = 8
_PIVOTED = (("name", "value"), ("key", "value"))


def from_sample_rows(
    table: Columns, roles: Roles, values: Floats, options: Options, name: str, alone: bool
) -> Recordings:
    """Cut the rows into cases and put each on an even clock. `values` has the channels' numbers."""
    notes: list[str] = []
    if not options.channels:
        values = _without_unnamed_roles(table, roles, values, options, notes)
        # Among many files, one with a single label would keep as a channel what the others drop.
        if roles.ids or (roles.labels and alone):
            values = _without_codes(table, roles, values, notes)
    times, in_seconds = _clock(table, roles, notes)
    marks = find_marks(table, roles, notes)
    channels = numbered_apart([table.names[column] for column in roles.channels])
    stacked = _stacking_column(table, roles, marks, options)
    kinds = None if stacked is None else marks.pop(stacked)
    stretches = _event_column(table, marks, options) if options.whole and kinds is None else None
    runs = None if stretches is None else marks.pop(stretches)
    firsts, groups = find_cases(table, roles, marks, times, options, notes)
    if times is None and kinds is None and all(in_runs(each.codes, 4) for each in marks.values()):
        times = table.row_counts()

    names = [name] if len(groups) == 1 else _case_names(name, table, roles, marks, firsts)
    if kinds is not None:
        channels = kinds.values.tolist()
    sampled = []
    for rows, case in zip(groups, names, strict=True):
        samples, clock = values.T[:, rows], None if times is None else times[rows]
        if kinds is not None:
            samples, clock = _unstack(samples[0], kinds.codes[rows], channels, clock, case)
        sampled.append(
            Sampled(samples, None) if clock is None else on_even_steps(samples, clock, case)
        )
    for change, count in Counter(change for each in sampled for change in each.changes).items():
        notes.append(change if len(groups) == 1 else f"{change}, in {count} recordings")
    rates = [1 / each.step if each.step and in_seconds else None for each in sampled]
    # A lone case is resampled with the other files, which gives one note for them all.
    wanted = options.rate if len(groups) > 1 else None
    cases, rate, rate_notes = at_one_rate([each.samples for each in sampled], rates, names, wanted)
    events = None
    if stretches is not None and runs is not None:
        events = [
            label_runs(
                runs.at(rows), each.samples.shape[1] / len(runs.codes[rows]) / (own or rate or 1)
            )
            for rows, each, own in zip(groups, sampled, rates, strict=True)
        ]
        if all(len(np.unique(runs.codes[rows])) == 1 for rows in groups):
            marks[stretches] = runs
    return replace(
        from_arrays(cases, names),
        events=events,
        channels=tuple(channels) if table.has_header else None,
        rate=rate,
        labels={_label_name(table, each, marks): mark.at(firsts) for each, mark in marks.items()},
        notes=(*notes, *rate_notes),
    )


def _event_column(table: Columns, marks: Marks, options: Options) -> int | None:
    usual = table.find(*options.labels[:1], *CLASS_NAMES, "gesture", "action", "condition")
    texts = [column for column in marks if not table.is_numeric(column)]
    return usual if usual in marks else texts[0] if len(texts) == 1 else None


def label_runs(cells: NDArray[np.str_], step: float) -> Events:
    """An event for each run of a label in rows that are `step` apart. Blanks are unlabelled."""
    starts = np.flatnonzero(np.append(True, cells[1:] != cells[:-1]))
    lengths, named = np.diff(starts, append=len(cells)), cells[starts] != ""
    return Events(step * starts[named], step * lengths[named], cells[starts][named])


def _without_unnamed_roles(
    table: Columns, roles: Roles, values: Floats, options: Options, notes: list[str]
) -> Floats:
    """Take ids, counters and clocks that are not named as such out of the channels."""
    if not roles.ids and values.shape[1] > 1:
        at = id_position(values) if options.layout == "long" or roles.labels else None
        if (options.layout == "long" and not roles.labels) or (at == 0 and not table.has_header):
            roles.ids.append(roles.channels.pop(at or 0))
            notes.append(f"{table.names[roles.ids[0]]} taken as the id")
            values = table.numbers(roles.channels)
    if not table.has_header and values.shape[1] > 1 and roles.labels:
        # A person's number before a named activity, which may come again further down.
        first = values[:, 0]
        if roles.channels[0] == 0 == roles.labels[0] - 1 and is_whole(first) and in_runs(first, 8):
            roles.labels.insert(0, roles.channels.pop(0))
            notes.append(f"{table.names[0]} taken as a label")
            values = values[:, 1:]
    first_case = _first_case(table.factor(roles.ids[0]).codes) if roles.ids else slice(None)
    while values.shape[1] > 1:
        column, ramp = roles.channels[0], values[first_case, 0]
        unnamed = table.is_unnamed(column)
        if not unnamed and (roles.times or roles.counters or len(ramp) < _SHORTEST_CLOCK):
            break
        counts = len(ramp) > 1 and ramp[0] in (0, 1) and (np.diff(ramp) == 1).all()
        # pandas and R leave the name above their row index empty.
        is_index = unnamed and table.has_header and column == 0 and is_whole(ramp)
        if counts or is_index:
            roles.counters.insert(0, column)
        elif not roles.times and is_ramp(ramp):
            roles.times.append(column)
        else:
            break
        notes.append(f"{table.names[column]} counts the time, so is not a channel")
        roles.channels.pop(0)
        values = values[:, 1:]
    if not table.has_header and not roles.times and not roles.counters and values.shape[1] > 1:
        clocks = (at for at, column in enumerate(values[first_case].T) if _is_clock(column))
        if (at := next(clocks, None)) is not None:
            roles.times.append(roles.channels.pop(at))
            notes.append(f"{table.names[roles.times[0]]} counts the time, so is not a channel")
            values = table.numbers(roles.channels)
    return values


def _first_case(ids: Ints) -> slice | Ints:
    """The rows with the first id, or all rows if it does not come again."""
    rows = np.flatnonzero(ids == 0)
    return rows if len(rows) > 1 else slice(None)


def _is_clock(values: Floats) -> bool:
    """A stricter test than `is_ramp`, for a column whose place does not suggest the time."""
    return len(values) >= _SHORTEST_CLOCK and bool((np.diff(values) > 0).all()) and is_ramp(values)


def _without_codes(table: Columns, roles: Roles, values: Floats, notes: list[str]) -> Floats:
    """Make labels of the columns that hold one number a case, such as a code or a body weight."""
    marks = [table.factor(column).codes for column in roles.ids + roles.labels]
    same = [codes[1:] == codes[:-1] for codes in marks if in_runs(codes, 2)]
    same_case = np.all(same, axis=0)
    if not same or not same_case.any():
        return values
    # Two rows of one case rule out nearly every measurement.
    row, codes = same_case.argmax(), []
    for at in np.flatnonzero(values[row] == values[row + 1]):
        changes = values[1:, at] != values[:-1, at]
        if changes.any() and not (changes & same_case).any():
            codes.append(at)
    if not codes or len(codes) == values.shape[1]:
        return values
    for at in reversed(codes):
        roles.labels.append(roles.channels.pop(at))
        notes.append(f"{table.names[roles.labels[-1]]} has one number a case, so is a label")
    return table.numbers(roles.channels)


def _stacking_column(table: Columns, roles: Roles, marks: Marks, options: Options) -> int | None:
    """With one value a row, the column that names its channel, and so varies within a case."""
    column = table.find(*CHANNEL_NAMES) if len(roles.channels) == 1 else None
    # R's pivot_longer and gather put these two side by side.
    before = roles.channels[0] - 1
    if len(roles.channels) == 1 and table.names[before : before + 2] in _PIVOTED:
        column = before if roles.ids else column
    if column is None or column not in marks or column in map(table.find, options.labels):
        return None
    kinds = marks[column].codes[marks[roles.ids[0]].codes == 0 if roles.ids else slice(None)]
    return column if (kinds != kinds[0]).any() else None


def _clock(table: Columns, roles: Roles, notes: list[str]) -> tuple[Floats | None, bool]:
    """Each row's time, and whether it is in seconds and not a count."""
    if roles.times:
        times, assumption = read_seconds(table, roles.times)
        if times is not None and assumption is not None and _counts(times):
            return times, False
        notes += [assumption] if assumption else []
        if times is not None:
            return times, True
    # Vicon's sub-frames start again with every frame.
    if counters := [each for each in roles.counters if each != table.find("sub_frame")]:
        counts = table.numbers(counters[-1:])[:, 0]
        # A device's packet number wraps round, and does not mean that a new case starts.
        wraps = counts.max() in (255, 65535) and (np.diff(counts) < 0).any()
        return (None if wraps and not roles.ids else counts), False
    return None, False


def _counts(times: Floats) -> bool:
    """Whether times are whole numbers that mostly step by one."""
    if not is_whole(times):
        return False
    steps = np.diff(np.unique(times[np.isfinite(times)]))
    return 2 * int(np.count_nonzero(steps == 1)) >= len(steps)


def _unstack(
    values: Floats, kinds: Ints, channels: list[str], times: Floats | None, name: str
) -> tuple[Floats, Floats | None]:
    """A channel for each of the `kinds`, which number them, from a table with one value a row."""
    SAMPLES.check(len(channels) * len(values), name)
    rows = [np.flatnonzero(kinds == kind) for kind in range(len(channels))]
    if times is None:
        clock, places = None, [np.arange(len(own)) for own in rows]
    else:
        clock, place = np.unique(times, return_inverse=True)
        places = [place[own] for own in rows]
    samples = np.full((len(rows), np.concatenate(places).max() + 1), np.nan)
    for channel, own, at, title in zip(samples, rows, places, channels, strict=True):
        if len(np.unique(at)) < max(len(own), 1):
            raise InputError(f"{name} needs one value of {title} at each time; check its id column")
        channel[at] = values[own]
    return samples, clock


def _case_names(
    name: str, table: Columns, roles: Roles, marks: Marks, firsts: list[int]
) -> list[str]:
    parts = [
        [f"{table.names[column]} {value}" for value in marks[column].at(firsts).tolist()]
        for column in roles.ids
        if column in marks
    ] or [[f"from {table.place(row)}" for row in firsts]]
    return numbered_apart([", ".join((name, *each)) for each in zip(*parts, strict=True)])


def _label_name(table: Columns, column: int, marks: Marks) -> str:
    sole_text = not table.has_header and [column] == list(filterfalse(table.is_numeric, marks))
    return "label" if sole_text else table.names[column]
