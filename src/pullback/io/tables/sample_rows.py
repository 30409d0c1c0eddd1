"""Tables with a sample a row: one recording, or many told apart by ids and labels."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.core.limits import SAMPLES
from pullback.data.cases import Events, Origin
from pullback.data.joining import side_by_side
from pullback.data.marking import as_instants, in_seconds, label_runs, merged, triggers
from pullback.data.recordings import Recordings, from_arrays
from pullback.data.resampling import Sampled, at_one_rate, one_step, own_rate
from pullback.io.guards import about
from pullback.io.tables.cases import Case, class_column, find_cases
from pullback.io.tables.clocks import Clock, find_clock, own_clocks
from pullback.io.tables.columns import changes, in_runs
from pullback.io.tables.names import CHANNEL_NAMES, STRETCH_NAMES, numbered_apart
from pullback.io.tables.survey import Column, Survey

_PIVOTED = (("name", "value"), ("key", "value"))
#: A clock that stamps bursts may seem this much off the rate that its file states.
_CLOCK_TOLERANCE = 0.1


def from_sample_rows(survey: Survey, name: str) -> Recordings:
    """Cut the rows into cases, and put each on an even clock."""
    _settle_codes(survey)
    table, options, channels = survey.table, survey.options, survey.channels
    titles = numbered_apart([column.name for column in channels])
    if clocks := own_clocks(survey):
        with about(_disagreeing(*times[:2]) if (times := survey.of("time")) else name):
            return _from_own_clocks(clocks, titles, name, options.rate)
    clock, kinds = find_clock(survey), _stacking_column(survey)
    notes = [clock.note] if clock.note else []
    order = clock.counts if clock.times is None else clock.times
    cases = find_cases(survey, order, notes)
    is_steady = all(in_runs(column.mark.codes, 4) for column in survey.of("id", "label"))
    if order is None and is_steady and not kinds:
        clock = Clock(None, counts=table.row_counts)
    names, values = _names(name, survey, [case.first for case in cases]), survey.numbers(channels).T
    titles = kinds.mark.values.tolist() if kinds else titles
    read = partial(_unstacked, values[0], kinds) if kinds else partial(_samples, values, survey)
    sampled = [read(clock, case.rows, title) for case, title in zip(cases, names, strict=True)]
    for change, count in Counter(change for each in sampled for change in each.changes).items():
        notes.append(change if len(cases) == 1 else f"{change}, in {count} recordings")

    rates = [1 / (each.step * clock.unit) if each.step and clock.unit else None for each in sampled]
    is_stated = table.rate and all(abs(x / table.rate - 1) < _CLOCK_TOLERANCE for x in rates if x)
    if is_stated:
        rates = [table.rate] * len(cases)
    elif table.rate:
        notes.append(f"the times are used, as they contradict the stated rate of {table.rate:g} Hz")
    # A lone case is resampled with the other files, which gives one note for them all.
    wanted = options.rate if len(cases) > 1 else None
    arrays, rate, rate_notes = at_one_rate([each.samples for each in sampled], rates, names, wanted)

    main, events = class_column(survey), []
    for case, even, own in zip(cases, sampled, rates, strict=True):
        if survey.of("event") or (options.whole and main):
            marked = _events(survey, main if options.whole else None, case.rows, even.places)
            events.append(in_seconds(marked, own_rate(own, rate)))
    found = from_arrays(arrays, names)
    return replace(
        found,
        channels=tuple(titles) if table.has_header else None,
        rate=rate,
        labels=_labels(survey, cases),
        notes=(*notes, *rate_notes),
        events=events if any(map(len, events)) else None,
        origin=_origin(name, survey, clock, cases, sampled, found.lengths),
        clock_step=None if any(rates) else one_step([each.step for each in sampled], names),
        decisions=(("rate", "as stated", "the lines above the data"),) if is_stated else (),
    )


def _disagreeing(one: Column, other: Column) -> str:
    both = one.name if one.name == other.name else "times"
    return f"columns {one.at + 1} and {other.at + 1} are both {both}, but disagree"


def _settle_codes(survey: Survey) -> None:
    """Refuse a column that may be a label or a channel, unless an option says which."""
    options = survey.options
    for column in survey.of("code"):
        if not (options.layout or options.channels):
            raise InputError(
                f"{survey.table.source}: {column.name} holds whole numbers in long runs; give the "
                f"label option {column.at + 1} if they are labels, the case option {column.at + 1} "
                "if they are ids, or the layout option columns if they are measurements"
            )
        column.take_as("channel", "")
    for column in survey.of("channel"):
        if options.channels and not column.is_asked:
            column.take_as("skipped", "the channels option")
    if options.layout == "long" and not survey.of("id", "label") and len(survey.channels) > 1:
        survey.channels[0].take_as("id", "the layout option")


def _samples(
    values: Floats, survey: Survey, clock: Clock, rows: slice | Ints, name: str
) -> Sampled:
    """One case on even steps. A row that only marks an event is no sample."""
    marks = [column.mark.at(rows) != "" for column in survey.of("event")]
    kept = ~(np.any(marks, axis=0) & np.isnan(values[:, rows]).all(axis=0)) if marks else None
    if kept is None or kept.all() or not kept.any():
        return clock.even(values[:, rows], rows, name)
    rows = np.arange(values.shape[1])[rows][kept]
    even = clock.even(values[:, rows], rows, name)
    return even._replace(places=even.places[np.maximum(np.cumsum(kept) - 1, 0)])


def _labels(survey: Survey, cases: list[Case]) -> dict[str, NDArray[np.str_]]:
    """Each case's ids and labels, but not a class that changes within one and so gives events."""
    labels, main = {}, class_column(survey)
    for column in survey.of("id", "label"):
        if column is not main or not any(changes(column.mark.codes[x.rows]).any() for x in cases):
            is_class = column is main and column.is_unnamed and not column.is_asked
            labels["label" if is_class else column.name] = column.mark.at([x.first for x in cases])
    return labels


def _events(survey: Survey, labels: Column | None, rows: slice | Ints, places: Floats) -> Events:
    """In samples, the runs of one case's `labels` and what its columns of events mark."""
    found = [label_runs(labels.mark.at(rows), places)] if labels else []
    for column in survey.of("event"):
        if column.is_text or column.stem in STRETCH_NAMES:
            runs = label_runs(column.mark.at(rows), places)
            found.append(as_instants(runs, np.inf if labels else 1))
        else:
            found.append(triggers(column.values[rows], places))
    return merged(found)


def _from_own_clocks(
    clocks: dict[Column, Clock], titles: list[str], name: str, rate: float | None
) -> Recordings:
    """One recording from sensors that each have a time column, and may end at different rows."""
    signals, rates = [], []
    for column, clock in clocks.items():
        rows = np.flatnonzero(np.isfinite(clock.times))  # type: ignore[arg-type]
        even = clock.even(column.values[None, rows], rows, name)
        if not even.step or not clock.unit:
            raise InputError(f"{name}: the times of {column.name} stand still; correct them")
        signals.append(even.samples[0])
        rates.append(1 / (even.step * clock.unit))
    return side_by_side(signals, rates, titles, name, rate)


def _stacking_column(survey: Survey) -> Column | None:
    """With one value a row, the column that names its channel, and so varies within a case."""
    ids, (value, *others) = survey.of("id"), survey.channels
    for column in survey.of("label") if not others else ():
        # R's pivot_longer and gather put these two side by side.
        is_pivoted = ids and (column.name, value.name) in _PIVOTED and column.at == value.at - 1
        kinds = column.mark.codes[ids[0].mark.codes == 0 if ids else slice(None)]
        if (is_pivoted or column.key in CHANNEL_NAMES) and not column.is_asked and np.ptp(kinds):
            column.take_as("channel name", "differs within a case")
            return column
    return None


def _unstacked(
    values: Floats, kinds: Column, clock: Clock, rows: slice | Ints, name: str
) -> Sampled:
    """A channel for each of the `kinds`, from a table with one value a row."""
    import pandas as pd

    codes, count = kinds.mark.codes[rows], len(kinds.mark.values)
    SAMPLES.check(count * len(codes), name)
    order = clock.counts if clock.times is None else clock.times
    own = pd.Series(codes).groupby(codes).cumcount() if order is None else order[rows]
    _, firsts, places = np.unique(own, return_index=True, return_inverse=True)
    if len(np.unique(places * count + codes)) < len(codes) or len(np.unique(codes)) < count:
        raise InputError(f"{name} needs one value of each channel at each time; check its ids")
    samples = np.full((count, len(firsts)), np.nan)
    samples[codes, places] = values[rows]
    even = clock.even(samples, np.arange(len(values))[rows][firsts], name)
    return even._replace(places=even.places[places])


def _names(name: str, survey: Survey, firsts: list[int]) -> list[str]:
    """What to call the cases or recordings that start in these rows."""
    ids = [[f"{x.name} {value}" for value in x.mark.at(firsts).tolist()] for x in survey.of("id")]
    parts = zip(*ids or [[f"from {survey.table.place(row)}" for row in firsts]], strict=True)
    return numbered_apart([", ".join((name, *each)) for each in parts]) if firsts[1:] else [name]


def _origin(
    name: str,
    survey: Survey,
    clock: Clock,
    cases: list[Case],
    sampled: list[Sampled],
    lengths: Ints,
) -> Origin | None:
    """Where each case starts in its recording, if any recording was cut into several."""
    ends = dict.fromkeys((case.source for case in cases), 0)
    if len(ends) == len(cases):
        return None
    sources, starts = dict(zip(ends, _names(name, survey, list(ends)), strict=True)), []
    for case, even, length in zip(cases, sampled, lengths.tolist(), strict=True):
        start = ends[case.source]
        if clock.times is not None and even.step:
            steps = (clock.times[case.first] - clock.times[case.source]) / even.step
            timed = steps * length / even.samples.shape[1]
            # A pause between two stretches counts, but not the error of a clock that is a bit off.
            start = round(timed) if 1.01 * start + 1 < timed < 1e15 else start
        starts.append(start)
        ends[case.source] = start + length
    return Origin(np.array([sources[case.source] for case in cases]), np.array(starts))
