"""Tables with a recording a row, or with a channel a row."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from pullback.data.recordings import Recordings, from_arrays
from pullback.data.resampling import on_even_steps
from pullback.io.tables.cells import to_number
from pullback.io.tables.columns import codes_of, is_whole
from pullback.io.tables.names import CHANNEL_NAMES, split_unit
from pullback.io.tables.roles import MIN_ROW, is_sideways
from pullback.io.tables.stamps import clock_rate
from pullback.io.tables.survey import CLOCKS, Column, Role, Survey

_MARKS: tuple[Role, ...] = ("id", "label", "event", *CLOCKS)
_NUMBERED = re.compile(r"(.*?)_?(\d+)(_\d+)?_?(?:[mμu]?s|%)?")


def numbered_stem(names: list[str]) -> str | None:
    """The "t" of t0, t1, t2: what nearly all the names share, if they are numbered."""
    matches = [_NUMBERED.fullmatch(split_unit(name)[0]) for name in names]
    stem, count = (Counter(match[1] for match in matches if match).most_common(1) or [("", 0)])[0]
    # Age, height, weight and so on may stand beside the samples of a gait cycle.
    spare = count // 4 if count >= MIN_ROW and stem in ("", "t", "time") else 2
    return stem if count >= max(len(names) - spare, 2) else None


def _series(names: list[str]) -> dict[str, list[int]]:
    """Where each stem's names are, in the order of their numbers, if all stems have the same."""
    places: dict[str, dict[int, int]] = {}
    for place, name in enumerate(names):
        if match := re.fullmatch(r"(.*?\D|)(\d{1,9})", name):
            places.setdefault(match[1], {})[int(match[2])] = place
    count = sum(map(len, places.values()))
    has_all = count == sum(bool(re.search(r"\d", name)) for name in names) >= len(names) - 2
    if not has_all or len({tuple(sorted(each)) for each in places.values()}) > 1:
        return {}
    return {stem.rstrip("_ .-"): [at[each] for each in sorted(at)] for stem, at in places.items()}


def numbered_channels(names: list[str]) -> dict[str, list[int]]:
    """Where each channel's samples are, for names such as ax_0, ax_1, ..., ay_0, ay_1, ..."""
    series = _series(names) if len(names) >= 2 * MIN_ROW else {}
    return series if len(series) > 1 and min(map(len, series.values())) >= MIN_ROW else {}


def unnamed_label(survey: Survey) -> list[Column]:
    """The first or last column, if it holds a few whole numbers among finer measurements."""
    columns, height = survey.channels, len(survey.table)
    fractions = not is_whole(survey.numbers(columns[1:-1] or columns[1:])[:1000])
    for column in (columns[0], columns[-1]):
        if not column.is_whole or len(column.known) < height:
            continue
        distinct = len(np.unique(column.values))
        is_coarse = fractions or 3 * distinct < len(np.unique(columns[len(columns) // 2].values))
        is_few = 2 * distinct <= height and is_coarse and (distinct > 1 or height <= len(columns))
        if is_few or (fractions and height < len(columns)):
            return [column]
    return []


def from_recording_rows(survey: Survey, name: str) -> Recordings:
    """A recording from each row. Every column that holds no samples is a label."""
    table, options, columns = survey.table, survey.options, survey.channels
    titles = [column.name for column in columns]
    if table.has_header and (numbered_stem(titles) is not None or numbered_channels(titles)):
        for column in columns:
            if column.is_unnamed or not re.search(r"\d", column.name):
                column.take_as("label", "not numbered as the samples are")
    elif not table.has_header and not survey.of(*_MARKS) and not options.channels:
        for column in unnamed_label(survey):
            column.take_as("label", "a few whole numbers")
    # An empty column between others is a sample that every recording lacks.
    for column in survey.columns[columns[0].at : columns[-1].at]:
        if column.reason == "empty columns":
            column.take_as("channel", "")
    titles, values = [column.name for column in survey.channels], survey.numbers(survey.channels)
    channels, series = numbered_channels(titles), _series(titles)
    order = next(iter(series.values())) if len(series) == 1 and not options.channels else []
    if channels or len(order) == len(titles):
        values = values[:, list(channels.values()) or order]
    notes = ("columns put in the order of their numbers",) * (order != sorted(order))
    labels = {column.name: table.text(column.at) for column in survey.of(*_MARKS)}
    if not table.has_header and len(labels) == 1 and not options.label:
        cells = labels.popitem()[1]
        # `numpy.savetxt` and the older UCR archive write the class 1 as 1.000e+00.
        if all(re.fullmatch(r"-?\d\.\d+e\+0\d", cell, re.A) for cell in set(cells)):
            cells = np.array([f"{float(cell):.15g}" for cell in cells])
        labels = {"label": cells}
    names = [f"{name}, {table.place(row)}" for row in range(len(table))]
    found = from_arrays(np.ascontiguousarray(values), names if len(names) > 1 else [name])
    found = replace(found, channels=tuple(channels) or None, labels=labels, notes=notes)
    return found if channels else _with_rows_as_channels(found, survey, name)


def _with_rows_as_channels(found: Recordings, survey: Survey, name: str) -> Recordings:
    """Join the rows of each case, if a column names their channels and every case has each once."""
    table, labels = survey.table, dict(found.labels)
    at = 0 if is_sideways(table) else table.find(*CHANNEL_NAMES)
    if at is None or survey.columns[at].is_asked or labels.pop(table.names[at], None) is None:
        return found
    kinds = table.factor(at)
    cases = codes_of(np.zeros(len(table)), *labels.values())
    count = len(kinds.values)
    order = np.argsort(places := cases * count + kinds.codes)
    if count < 2 or len(table) % count or (places[order] != np.arange(len(table))).any():
        return found
    survey.columns[at].take_as("channel name", "every case has each once")
    firsts = order[::count]
    samples, rate = found.X[order].reshape(len(firsts), count, -1), None
    if is_sideways(table) and samples.shape == (1, count, len(table.names) - 1):
        even = on_even_steps(samples[0], np.array([*map(to_number, table.names[1:])]), name)
        samples, rate = even.samples[None], clock_rate(table.names[0], 0, even.step)
    names = [found.describe(row) for row in firsts] if len(firsts) > 1 else [name]
    return replace(
        from_arrays(samples, names),
        channels=tuple(kinds.values.tolist()),
        rate=rate,
        labels={title: cells[firsts] for title, cells in labels.items()},
        notes=found.notes,
    )
