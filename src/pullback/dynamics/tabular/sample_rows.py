"""Tables with a sample a row: one recording, or many told apart by ids and labels."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.errors import InputError
from pullback.core.limits import SAMPLES
from pullback.dynamics.recordings import Recordings, as_recordings
from pullback.dynamics.sampling import Sampled, at_one_rate, on_even_steps
from pullback.dynamics.tabular.columns import Columns, codes_of, is_merged, last_filled
from pullback.dynamics.tabular.names import CHANNEL_NAMES, name_some, numbered_apart
from pullback.dynamics.tabular.options import Options
from pullback.dynamics.tabular.roles import Roles, id_position, is_ramp, is_whole
from pullback.dynamics.tabular.stamps import read_seconds

Texts = dict[int, NDArray[np.str_]]
#: Text that changes more often than once in so many rows describes samples, not recordings.
_SHORTEST_RUN = 4
#: A column that is not named as the time must rise evenly for this many rows to be taken for it.
_SHORTEST_CLOCK = 8


def from_sample_rows(
    table: Columns, roles: Roles, values: Floats, options: Options, name: str
) -> Recordings:
    """Cut the rows into cases and put each on an even clock. `values` has the channels' numbers."""
    notes: list[str] = []
    if not options.channels:
        values = _without_unnamed_roles(table, roles, values, options, notes)
    times, in_seconds = _clock(table, roles, notes)
    texts = _texts(table, roles, notes)
    channels = numbered_apart([table.names[column] for column in roles.channels])
    stacked = _stacking_column(table, roles, texts, options)
    kinds = None if stacked is None else texts.pop(stacked)
    groups = _case_rows(table, roles, texts, times, options, notes)

    ids = [column for column in roles.ids if column in texts]
    names = numbered_apart(
        [_case_name(name, table, texts, ids, rows, len(groups)) for rows in groups]
    )
    if kinds is not None:
        channels = list(dict.fromkeys(kinds.tolist()))
    sampled = []
    for rows, case in zip(groups, names, strict=True):
        samples, clock = values[rows].T, None if times is None else times[rows]
        if kinds is not None:
            samples, clock = _unstack(samples[0], kinds[rows], channels, clock, case)
        samples = np.ascontiguousarray(samples)
        sampled.append(
            Sampled(samples, None) if clock is None else on_even_steps(samples, clock, case)
        )
    for change, count in Counter(change for each in sampled for change in each.changes).items():
        notes.append(change if len(groups) == 1 else f"{change}, in {count} recordings")
    rates = [1 / each.step if each.step and in_seconds else None for each in sampled]
    # A lone case is resampled with the other files, which gives one note for them all.
    wanted = options.rate if len(groups) > 1 else None
    cases, rate, rate_notes = at_one_rate([each.samples for each in sampled], rates, names, wanted)
    firsts = [rows[0] for rows in groups]
    return replace(
        as_recordings(cases, names),
        channels=tuple(channels) if table.has_header else None,
        rate=rate,
        labels={_label_name(table, each, texts): cells[firsts] for each, cells in texts.items()},
        notes=(*notes, *rate_notes),
    )


def _without_unnamed_roles(
    table: Columns, roles: Roles, values: Floats, options: Options, notes: list[str]
) -> Floats:
    """Take ids, counters and clocks that are not named as such out of the channels."""
    if not roles.ids and values.shape[1] > 1:
        at = id_position(values) if options.layout == "long" or roles.labels else None
        if (options.layout == "long" and not roles.labels) or (at == 0 and not table.has_header):
            roles.ids.append(roles.channels.pop(at or 0))
            notes.append(f"{table.names[roles.ids[0]]} taken as the id")
            values = np.delete(values, at or 0, axis=1)
    ids = table.text(roles.ids[0]) if roles.ids else np.zeros(len(table))
    first_case = ids == ids[0] if ids[0] in ids[1:] else slice(None)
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
            values = np.delete(values, at, axis=1)
    return _without_codes(table, roles, values, ids, notes) if roles.ids else values


def _is_clock(values: Floats) -> bool:
    """A stricter test than `is_ramp`, for a column whose place does not suggest the time."""
    return len(values) >= _SHORTEST_CLOCK and bool((np.diff(values) > 0).all()) and is_ramp(values)


def _texts(table: Columns, roles: Roles, notes: list[str]) -> Texts:
    """The ids and labels of every row, also where they are written in a case's first row alone."""
    texts = {column: table.text(column) for column in sorted(roles.ids + roles.labels)}
    merged = [column for column, cells in texts.items() if is_merged(cells)]
    if not roles.ids:
        return texts
    last = roles.ids[-1]
    ids = texts[last][last_filled(texts[last])] if last in merged else texts[last]
    starts = np.append(True, ids[1:] != ids[:-1])
    for column in merged:
        cells = texts[column]
        if column not in roles.ids and (cells[~starts] != "").any():
            continue
        # Left of the id, a merged cell may span several cases. Right of it, each has its own.
        rows = last_filled(cells if column <= last else np.where(starts, "start", ""))
        texts[column] = cells[rows]
        notes.append(f"empty cells in {table.names[column]} are filled from above")
    return texts


def _without_codes(
    table: Columns, roles: Roles, values: Floats, ids: NDArray[Any], notes: list[str]
) -> Floats:
    """Make labels of the columns that hold one whole number a case."""
    same_case = ids[1:] == ids[:-1]
    if 2 * same_case.sum() < len(ids):
        return values
    changes = values[1:] != values[:-1]
    steady = changes.any(axis=0) & ~changes[same_case].any(axis=0)
    codes = [at for at in np.flatnonzero(steady) if is_whole(values[:, at])]
    if not codes or len(codes) == values.shape[1]:
        return values
    for at in reversed(codes):
        roles.labels.append(roles.channels.pop(at))
        notes.append(f"{table.names[roles.labels[-1]]} has one number a case, so is a label")
    return np.delete(values, codes, axis=1)


def _stacking_column(table: Columns, roles: Roles, texts: Texts, options: Options) -> int | None:
    """With one value a row, the column that names its channel, and so varies within a case."""
    column = table.find(*CHANNEL_NAMES)
    if column is None or column not in texts or len(roles.channels) > 1:
        return None
    if column in {table.find(name) for name in options.labels}:
        return None
    first_case = texts[roles.ids[0]] == texts[roles.ids[0]][0] if roles.ids else slice(None)
    return column if len(set(texts[column][first_case])) > 1 else None


def _clock(table: Columns, roles: Roles, notes: list[str]) -> tuple[Floats | None, bool]:
    """Each row's time, and whether it is in seconds and not a count."""
    if roles.times:
        times, assumption = read_seconds(table, roles.times)
        if times is not None and assumption is not None and _counts(times):
            return times, False
        notes += [assumption] if assumption else []
        if times is not None:
            return times, True
    if roles.counters:
        counts = table.numbers(roles.counters[-1:])[:, 0]
        # A device's packet number wraps round, and does not mean that a new case starts.
        wraps = counts.max() in (255, 65535) and (np.diff(counts) < 0).any()
        return (None if wraps and not roles.ids else counts), False
    return (None if roles.ids or roles.labels else table.row_counts()), False


def _counts(times: Floats) -> bool:
    """Whether times are whole numbers that mostly step by one."""
    steps = np.diff(np.unique(times[np.isfinite(times)]))
    return is_whole(times) and 2 * np.sum(steps == 1) >= len(steps)


def _case_rows(
    table: Columns,
    roles: Roles,
    texts: Texts,
    times: Floats | None,
    options: Options,
    notes: list[str],
) -> list[Ints]:
    """The rows of each case: those of one id, cut wherever a label changes.

    Columns that turn out to describe samples, not cases, are taken out of `texts`.
    """
    height = len(table)
    asked = {table.find(name) for name in (*options.labels, options.case or "")}
    codes = {column: codes_of(cells) for column, cells in texts.items()}
    skipped = [
        column
        for column, cells in texts.items()
        if column not in asked
        and (2 * np.sum(cells == "") > height or (height > 1 and codes[column].max() + 1 == height))
    ]
    keys = [column for column in roles.ids if column in texts and column not in skipped]
    others = [column for column in texts if column not in keys and column not in skipped]
    if options.layout == "columns":
        keys, others = [], keys + others
    elif times is not None and _repeats(times, [codes[column] for column in keys]):
        # Each subject's trial 1 is a case of its own, wherever its rows are.
        keys, others = keys + others, []
    order = np.lexsort([codes[column] for column in keys[::-1]]) if keys else np.arange(height)
    cuts = np.zeros(height - 1, dtype=bool)
    for column in keys + others:
        changes = np.diff(codes[column][order]) != 0
        restless = _SHORTEST_RUN * np.sum(changes & ~cuts) >= height
        unwanted = restless or (options.layout == "columns" and changes.any())
        if unwanted and column in others and column not in asked:
            skipped.append(column)
            continue
        if column in others and (changes & ~cuts).any():
            _refuse_lone_rows(table, column, order, cuts | changes)
            notes.append(f"cut into separate recordings where {table.names[column]} changes")
        cuts |= changes
    for column in skipped:
        del texts[column]
    if titles := [table.names[column] for column in skipped]:
        notes.append(f"skipped, as neither measurements nor one label a case: {name_some(titles)}")
    return sorted(np.split(order, np.flatnonzero(cuts) + 1), key=lambda rows: rows[0])


def _refuse_lone_rows(table: Columns, column: int, order: Ints, cuts: Bools) -> None:
    """A label that holds for one row of a recording is a slip, not a recording of one sample."""
    lone = order[np.append(True, cuts) & np.append(cuts, True)]
    if len(lone):
        raise InputError(
            f"{table.source}, {table.place(int(lone[0]))}: {table.names[column]} is "
            f"{str(table.text(column)[lone[0]])!r} in this row alone; correct it, or set the "
            "layout option (rows if each row is a recording, columns if the file is one)"
        )


def _repeats(times: Floats, keys: list[Ints]) -> bool:
    """Whether many times occur more than once under the same keys."""
    order = np.lexsort([times, *keys])
    same = np.all([key[order][1:] == key[order][:-1] for key in (times, *keys)], axis=0)
    return 4 * int(same.sum()) > len(times)


def _unstack(
    values: Floats, kinds: NDArray[np.str_], channels: list[str], times: Floats | None, name: str
) -> tuple[Floats, Floats | None]:
    """A channel for each kind, from a table with one value a row."""
    SAMPLES.check(len(channels) * len(values), name)
    rows = [np.flatnonzero(kinds == channel) for channel in channels]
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


def _case_name(
    name: str, table: Columns, texts: Texts, ids: list[int], rows: Ints, count: int
) -> str:
    if count == 1:
        return name
    parts = [f"{table.names[column]} {texts[column][rows[0]]}" for column in ids]
    return ", ".join([name, *(parts or [f"from {table.place(int(rows[0]))}"])])


def _label_name(table: Columns, column: int, texts: Texts) -> str:
    sole_text = not table.has_header and len(texts) == 1 and not table.is_numeric(column)
    return "label" if sole_text else table.names[column]
