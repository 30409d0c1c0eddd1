"""Which way round a table is: a sample a row, or a recording a row."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.data.names import name_some
from pullback.data.recordings import Recordings, from_arrays
from pullback.data.resampling import on_even_steps
from pullback.io.tables.columns import Columns, Factor, codes_of, in_runs
from pullback.io.tables.names import CHANNEL_NAMES, seconds_in, split_unit
from pullback.io.tables.options import Options
from pullback.io.tables.roles import SHORTEST_ROW, Roles, find_roles, id_position, is_ramp
from pullback.io.tables.sample_rows import from_sample_rows
from pullback.io.tables.stamps import header_times

#: With more columns than this, they are not taken for channels without a sign that they are.
_USUAL_CHANNELS = 32
_NUMBERED = re.compile(r"(.*?)_?(\d+)(_\d+)?_?(?:[mμu]?s|%)?")
_CHANNEL_STEM = re.compile(r"(ch|chan|channel|e[ecmox]g|e|sensor|electrode|lead|mfcc|ai|adc)")
_EVENT = re.compile("event|marker|trigger|annotation|comment|note", re.I)
_TIME_STEM = re.compile(r"t|time|att|step|sample")


# Columns are compared before inf is refused, which is done case by case.
@np.errstate(over="ignore", invalid="ignore")
def from_table(table: Columns, options: Options, name: str, alone: bool = True) -> Recordings:
    """The recordings in a table. It is `alone` unless it is one of several files."""
    roles = find_roles(table, options)
    notes = list(table.notes)
    if table.has_header and not options.channels:
        _drop_margin(table, roles, notes)
    values = table.numbers(roles.channels)
    suspects = np.isnan(values[0]).nonzero()[0]
    empty = {roles.channels[at] for at in suspects if np.isnan(values[:, at]).all()}
    filled = [column for column in roles.channels if column not in empty]
    if not filled:
        raise InputError(
            f"{table.source} has no columns of measurements, only {name_some(table.names)}; "
            "write bare numbers, or name their columns with the channels option (a manifest needs "
            "a column named path)"
        )
    empty = set() if options.channels else empty
    # An empty column between others may be a sample that every recording lacks.
    inner = {column for column in empty if filled[0] < column < filled[-1]}
    values = _without_empty(table, roles, values, empty - inner, notes)
    layout = options.layout or _layout(table, roles, values, options, name, alone)
    if layout == "rows":
        found = _from_recording_rows(table, roles, values, options, name)
    else:
        values = _without_empty(table, roles, values, inner, notes)
        options = options if layout == options.layout else replace(options, layout=layout)
        found = from_sample_rows(table, roles, values, options, name, alone)
    return replace(found, notes=(*notes, *found.notes)) if notes else found


def _drop_margin(table: Columns, roles: Roles, notes: list[str]) -> None:
    """Take out nearly empty last columns: marks of events, and figures jotted without a name."""
    while len(roles.channels) > 1:
        column = roles.channels[-1]
        if not table.is_unnamed(column) and not _EVENT.match(table.names[column]):
            break
        filled = np.count_nonzero(~np.isnan(table.numbers([column])))
        if 4 * filled > len(table):
            break
        notes += [f"skipped {table.names[column]}, which is nearly empty"] if filled else []
        roles.channels.pop()


def _without_empty(
    table: Columns, roles: Roles, values: Floats, empty: set[int], notes: list[str]
) -> Floats:
    if not empty:
        return values
    if titles := [table.names[column] for column in sorted(empty) if not table.is_unnamed(column)]:
        notes.append(f"skipped empty columns: {name_some(titles)}")
    roles.channels = [column for column in roles.channels if column not in empty]
    return table.numbers(roles.channels)


def _layout(
    table: Columns, roles: Roles, values: Floats, options: Options, name: str, alone: bool
) -> str | None:
    """The layout, or None for a sample a row. A table that could be either way is refused."""
    height, width = values.shape
    if options.case or options.channels or width < 2:
        return None
    if roles.times:
        return "rows" if dates_cases(table, roles) else None
    marks: list[Ints | Floats] = [table.factor(each).codes for each in roles.ids + roles.labels]
    ids = None if marks or table.has_header else id_position(values)
    if ids is not None and _is_clock_of(values[:, ids], values[:, int(ids == 0)], ids == 0):
        return "long"
    if not table.has_header and height > width and is_ramp(values[:, 0]):
        return None
    is_wide = width >= SHORTEST_ROW
    unnamed = None if marks else _label_position(values) if is_wide else ids
    if unnamed is not None:
        marks = [values[:, unnamed]]
    runs = bool(marks) and all(in_runs(mark, 4) for mark in marks)
    if table.has_header:
        names = [table.names[column] for column in roles.channels]
        stem = _numbered_stem(names)
        if (roles.ids and runs) or (stem and _CHANNEL_STEM.fullmatch(stem)):
            return None
        if stem is None:
            if roles.counters or not _numbered_channels(names) or (not marks and height > width):
                return None
            if marks and not runs:
                return "rows"
            raise _ambiguous(table, values)
        if marks and not runs and (is_wide or stem in ("t", "")):
            return "rows"
        if is_wide and (_TIME_STEM.fullmatch(stem) or (not stem and (marks or height < width))):
            return "rows"
    if not is_wide and (unnamed is None or table.has_header or not alone):
        return None
    if marks and is_wide:
        from_archive = re.search(r"_(TRAIN|TEST)\b", name) is not None
        if from_archive or not runs or width > min(height, _USUAL_CHANNELS):
            return "rows"
    elif height == 1:
        return "rows"
    elif not marks and height > width * (1 if width <= _USUAL_CHANNELS or not alone else 20):
        return None
    raise _ambiguous(table, values)


def dates_cases(table: Columns, roles: Roles) -> bool:
    """Whether a time only says when each row of t0, t1, ... was recorded, beside its own label."""
    names = [table.names[column] for column in roles.channels]
    if len(names) < SHORTEST_ROW:
        return False
    is_timed = _TIME_STEM.fullmatch(_numbered_stem(names) or "") or names[-1].endswith("%")
    marks = (table.factor(column) for column in roles.ids + roles.labels)
    return bool(is_timed) and any(not in_runs(each.codes, 4) for each in marks)


def _ambiguous(table: Columns, values: Floats) -> InputError:
    height, width = values.shape
    return InputError(
        f"{table.source} has {height} rows of {width} numbers and does not show what a row is; set "
        "the layout option to rows (a recording a row), columns (a channel a column) or long "
        "(a recording's id, then a channel a column)"
    )


def _numbered_stem(names: list[str]) -> str | None:
    """The "t" of t0, t1, t2: what nearly all the names share, if they are numbered."""
    matches = [_NUMBERED.fullmatch(split_unit(name)[0]) for name in names]
    stems = Counter(match[1] for match in matches if match).most_common(1)
    stem, count = stems[0] if stems else ("", 0)
    # Age, height, weight and so on may stand beside the samples of a gait cycle.
    is_timed = count >= SHORTEST_ROW and (not stem or _TIME_STEM.fullmatch(stem))
    return stem if count >= max(len(names) - (count // 4 if is_timed else 2), 2) else None


def _numbered_channels(names: list[str]) -> dict[str, list[int]]:
    """Where each channel's samples are, for names such as ax_0, ax_1, ..., ay_0, ay_1, ..."""
    places: dict[str, dict[int, int]] = {}
    for place, name in enumerate(names):
        if match := re.fullmatch(r"(.*?\D)(\d{1,9})", name):
            places.setdefault(match[1], {})[int(match[2])] = place
    numbers = {tuple(sorted(each)) for each in places.values()}
    count = sum(map(len, places.values()))
    has_all = count == sum(bool(re.search(r"\d", name)) for name in names) >= len(names) - 2
    if len(places) < 2 or len(numbers) > 1 or count < SHORTEST_ROW * len(places) or not has_all:
        return {}
    return {stem.rstrip("_ .-"): [at[each] for each in sorted(at)] for stem, at in places.items()}


def _numbered_order(names: list[str]) -> list[int]:
    """The order that makes t1, t2, t10 of t1, t10, t2. Other names stay as they are."""
    matches = [re.fullmatch(r"(\D*)(\d{1,9})", name) for name in names]
    numbered = [match for match in matches if match]
    if len(numbered) < len(names) or len({match[1] for match in numbered}) > 1:
        return list(range(len(names)))
    return sorted(range(len(names)), key=lambda column: int(numbered[column][2]))


def _label_position(values: Floats) -> int | None:
    """The first or last column, if it holds a few whole numbers among finer measurements."""
    height, width = values.shape
    middle = values[:1000, 1:-1] if width > 2 else values[:1000, 1:]
    middle = middle[np.isfinite(middle)]
    fractions = (middle != np.round(middle)).any()
    for position in (0, width - 1):
        column = values[:, position]
        if not (np.isfinite(column) & (column == np.round(column))).all():
            continue
        distinct = len(np.unique(column))
        if distinct == 1 and height > width:
            continue
        if (fractions and (2 * distinct <= height or height < width)) or (
            2 * distinct <= height and 3 * distinct < len(np.unique(values[:, width // 2]))
        ):
            return position
    return None


def _without_float_format(labels: NDArray[np.str_]) -> NDArray[np.str_]:
    """1 for 1.000e+00, as `numpy.savetxt` and the older UCR archive write a class."""
    cells = labels.tolist()
    if all(re.fullmatch(r"-?\d\.\d+e\+0\d", cell, re.A) for cell in set(cells)):
        return np.array([f"{float(cell):.15g}" for cell in cells])
    return labels


def _is_clock_of(ids: Floats, times: Floats, leading: bool) -> bool:
    """Whether `times` is a long table's clock. Before a last column it must start again too."""
    return is_ramp(times[ids == ids[0]]) and (leading or bool((np.diff(times) < 0).any()))


def _from_recording_rows(
    table: Columns, roles: Roles, values: Floats, options: Options, name: str
) -> Recordings:
    marks = sorted(roles.ids + roles.labels + roles.times + roles.counters)
    columns, notes = list(roles.channels), []
    if table.has_header:
        titles = [table.names[column] for column in columns]
        is_numbered = _numbered_stem(titles) is not None or _numbered_channels(titles)
        strays = [
            column
            for column in columns
            if is_numbered
            and (table.is_unnamed(column) or not re.search(r"\d", table.names[column]))
        ]
    else:
        position = None if marks or options.channels else _label_position(values)
        strays = [] if position is None else [columns[position]]
        notes += [f"{table.names[column]} taken as the label" for column in strays]
    if strays:
        values = values[:, [column not in strays for column in columns]]
    titles = [table.names[column] for column in columns if column not in strays]
    order, channels = _numbered_order(titles), _numbered_channels(titles)
    if channels:
        values = values[:, list(channels.values())]
    elif order != sorted(order) and not options.channels:
        values = values[:, order]
        notes.append("columns put in the order of their numbers")
    labels = {table.names[column]: table.text(column) for column in sorted(marks + strays)}
    if not table.has_header and len(labels) == 1 and not options.labels:
        labels = {"label": _without_float_format(labels.popitem()[1])}
    names = (
        [name] if len(table) == 1 else [f"{name}, {table.place(row)}" for row in range(len(table))]
    )
    found = from_arrays(np.ascontiguousarray(values), names)
    found = replace(found, channels=tuple(channels) or None, labels=labels, notes=tuple(notes))
    return found if channels else _with_rows_as_channels(found, table, options, name)


def _with_rows_as_channels(
    found: Recordings, table: Columns, options: Options, name: str
) -> Recordings:
    """Join the rows of each case, if a column names their channels and every case has each once."""
    times = header_times(table)
    column = table.find(*CHANNEL_NAMES) if times is None else 0
    if column is None or column in map(table.find, options.labels):
        return found
    labels = dict(found.labels)
    if labels.pop(table.names[column], None) is None:
        return found
    kinds = table.factor(column)
    cases: Ints = np.zeros(len(table), np.int64)
    for cells in labels.values():
        cases = codes_of(cases * len(table) + Factor.of(cells).codes)
    count = len(kinds.values)
    order = np.argsort(places := cases * count + kinds.codes)
    if count < 2 or len(table) % count or (places[order] != np.arange(len(table))).any():
        return found
    firsts = order[::count]
    names = [name] if len(firsts) == 1 else [found.describe(row) for row in firsts]
    samples = found.X[order].reshape(len(firsts), count, -1)
    step = None
    if times is not None:
        even = on_even_steps(samples[0], times, name)
        samples, step = even.samples[None], even.step
    unit = seconds_in(table.names[column]) or 1.0
    return replace(
        from_arrays(samples, names),
        channels=tuple(kinds.values.tolist()),
        rate=float(f"{1 / (step * unit):.9g}") if step and step != 1 else None,
        labels={title: cells[firsts] for title, cells in labels.items()},
        notes=(*found.notes, f"a row is a channel, named in {table.names[column]}"),
    )
