"""When each row of a table was sampled, by its times and its counter."""

import re
from itertools import pairwise, permutations
from typing import NamedTuple

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.data.resampling import Sampled, on_even_steps
from pullback.io.tables.columns import changes, is_whole
from pullback.io.tables.names import CALENDAR_NAMES, seconds_in
from pullback.io.tables.stamps import (
    DAY,
    calendar_seconds,
    packed_seconds,
    parse_stamps,
    turns,
    unix_unit,
)
from pullback.io.tables.survey import ROUND_PERIODS, Column, Survey


class Clock(NamedTuple):
    """A time and a count for each row, where the table gives them."""

    times: Floats | None
    #: The seconds in a unit of `times`, if that is known.
    unit: float | None = None
    #: What was assumed, or could not be.
    note: str | None = None
    counts: Floats | None = None
    #: Whether the counts overflow, as those of a device do.
    wraps: bool = False

    def even(self, samples: Floats, rows: slice | Ints, name: str) -> Sampled:
        """The (channels, rows) of one case on even steps. The step is in the unit of `times`."""
        times, counts = (None if each is None else each[rows] for each in (self.times, self.counts))
        if times is None:
            counts = np.arange(float(samples.shape[1])) if counts is None else counts
            return on_even_steps(samples, counts, name)._replace(step=None)
        if counts is None or not _counter_knows_better(times, counts, self.wraps):
            return on_even_steps(samples, times, name)
        even = on_even_steps(samples, counts + _pauses(times, counts), name)
        return even._replace(step=_step(times, even.places))


def _counter_knows_better(times: Floats, counts: Floats, wraps: bool) -> bool:
    """Whether the counter is a device's or shows losses, or the times are of bursts' arrival."""
    steps, strides = np.diff(times), np.diff(counts)
    if np.count_nonzero(steps) < 16 or not (abs(times) + abs(counts) < 1e100).all():
        return False
    if np.mean(strides == 1) < 0.8 or min(strides.min(), steps.min() / abs(steps.mean())) <= -3:
        return False
    return wraps or strides.max() > 1 or steps.min() <= 0.25 * np.median(steps)


def _step(times: Floats, counts: Floats) -> float:
    """The time for one count, between the starts of bursts that lie well apart."""
    starts = np.flatnonzero(changes(times)) + 1
    early, late = starts[: -(lag := min(len(starts) // 4, 1000))], starts[lag:]
    return float(np.median((times[late] - times[early]) / (counts[late] - counts[early])))


def _pauses(times: Floats, counts: Floats) -> Floats:
    """Samples arrive late but never early, so a delay never made up is an uncounted pause."""
    step = _step(times, counts)
    delays = np.diff(np.minimum.accumulate((times / step - counts)[::-1])[::-1], prepend=np.inf)
    burst = float(np.median(np.diff(times)[changes(times)])) / step
    return np.cumsum(np.where(delays > 8 * max(burst, 2), np.rint(delays), 0))


def find_clock(survey: Survey) -> Clock:
    """Of the time columns, the finest whose unit is known, or else the finest; and the counter."""
    columns = survey.named_by("time") or survey.of("time")
    written = [column.table.text(column.at).tolist() for column in columns if column.is_text]
    written.sort(key=lambda cells: any(":" in cell for cell in cells[:100]))
    # A date and a time of day belong together.
    choices = [written] * (len(written) == 2) + [[cells] for cells in reversed(written)]
    stamps = next((each for cells in choices if (each := parse_stamps(*cells)) is not None), None)
    clocks = [] if stamps is None else [Clock(stamps, 1)]
    numeric = [column for column in columns if not column.is_text]
    parts = {x.key.rstrip("s"): x.values for x in numeric if x.key.rstrip("s") in CALENDAR_NAMES}
    if len(parts) > 2:
        clocks.append(Clock(calendar_seconds(parts), 1))
        numeric = [column for column in numeric if column.key.rstrip("s") not in parts]
    clocks = _with_fractions([*clocks, *map(numeric_clock, numeric)])
    note = f"the times in {columns[0].name} were not understood" if columns else None
    clock = max(clocks, key=_merit, default=Clock(None, note=note))
    # Row numbers show no lost samples, and Vicon's sub-frames start again with every frame.
    indexes = [x for x in survey.of("index") if x.key != "sub_frame" and not clocks]
    if not (counters := indexes + survey.of("counter")):
        return clock
    counts = _unwrapped(counters[-1])
    return clock._replace(counts=counts, wraps=bool((counts > counters[-1].values).any()))


def _with_fractions(clocks: list[Clock]) -> list[Clock]:
    """Whole seconds, and beside them the milliseconds or nanoseconds of each, are one clock."""
    known = [x.times * x.unit for x in clocks if x.times is not None and x.unit]
    for whole, part in permutations(known, 2):
        if is_whole(whole) and ((part >= 0) & (part < 1)).all() and (np.diff(part) < 0).any():
            return [Clock(whole - whole[0] + part, 1)]
    return clocks


def _merit(clock: Clock) -> tuple[bool, int, bool]:
    ticks = 0 if clock.times is None else np.count_nonzero(abs(np.diff(clock.times)) > 0)
    return clock.unit is not None, int(ticks), clock.note is None


def numeric_clock(column: Column) -> Clock:
    """The clock in a column of numbers, whose unit is stated or follows from their size."""
    survey, name, values = column.survey, column.name, column.values
    steps = abs(np.diff(column.known[:4096]))
    step = float(np.median(steps[steps > 0])) if steps.any() else 0.0
    first = column.known[:1].sum()
    stated = seconds_in(name, column.table.units[column.at])
    is_fraction = survey.of("time")[1:] and 0.5 < stated * column.known.max(initial=0) < 1
    if column.period and column.period >= 1 << 16 and not (is_fraction or survey.of("id")):
        values = values + turns(values, column.period)
    if unit := seconds_in(survey.options.time_unit or "") or stated or unix_unit(first, step):
        return Clock(values, unit)
    if (packed := _packed_stamps(column, first)) is not None:
        return Clock(packed, 1)
    # Spreadsheets count days from 1900, MATLAB from 0. As seconds, the rate would be over 5 kHz.
    is_day = 20_000 < first < 80_000 or 710_000 < first < 770_000
    if is_day and (re.search("date|datum", name, re.I) or 0 < step < 2e-4):
        others = [other.values for other in survey.of("time") if not other.is_text]
        shares = [each for each in others if ((each >= 0) & (each < 1)).all()]
        return Clock(values - first + sum(shares[:1]), DAY, f"{name} is a day number")
    if column.table.rate or (step in (0, 1) and column.is_whole):
        return Clock(values)
    if step < 1:
        return Clock(values, 1, f"{name} has no unit; taken as seconds")
    return Clock(values, None, f"{name} has no unit, so gives no rate; give the time_unit option")


def _packed_stamps(column: Column, first: float) -> Floats | None:
    """Seconds, if the digits are a date and perhaps its time, or a GPS receiver's hhmmss."""
    values = column.values
    if re.fullmatch(r"(19|20)\d{6}(\d{4}|\d{6}|\d{9})?", f"{first:.0f}"):
        return packed_seconds(column.table.text(column.at))
    seconds = values // 1e4 * 3600 + values // 100 % 100 * 60 + values % 100
    steps = np.diff(seconds)
    is_even = len(steps) > 2 and 0 < steps.max() < 1.4 * steps.min()
    # Taken as plain numbers, such times would skip 40 seconds in every minute.
    return seconds if is_even and np.ptp(values // 100) and steps.max() < 30 else None


def _unwrapped(column: Column) -> Floats:
    """A counter's numbers, continued where it overflows, unless it may rather count each trial."""
    counts, period = column.values.copy(), column.period
    is_device = re.search("packet|counter|seq|sample_index", column.key) or column.survey.of("time")
    is_usual = period in (256, 65536) or (column.role == "counter" and period in ROUND_PERIODS)
    if period and (is_device or is_usual):
        # A packet that comes a little late is no gap of nearly a whole period.
        steps = (np.diff(column.known) + period // 64) % period - period // 64
        if ((np.diff(counts) < 0) & ~column.survey.breaks("id", "label")).any():
            counts[np.isfinite(counts)] = np.append(column.known[0], steps).cumsum()
    return counts


def own_clocks(survey: Survey) -> dict[Column, Clock]:
    """The clock before or the rate above each channel, if sensors each have their own."""
    rates = survey.table.rates
    if rates and not survey.of("time") and all(rates[x.at] for x in survey.channels):
        # The columns of slower sensors end early.
        ends = {x: np.flatnonzero(np.isfinite(x.values)).max(initial=0) for x in survey.channels}
        return {x: Clock(np.arange(end + 1.0), 1 / rates[x.at]) for x, end in ends.items()}
    leading = [x for x, after in pairwise(survey.columns) if after.role in ("channel", "skipped")]
    times = [x for x in leading if x.role == "time" and not x.is_text]
    if len(times) < 2 or survey.options.time or times[0].at > survey.of("channel")[0].at:
        return {}
    clocks = {column.at: numeric_clock(column) for column in times}
    seconds = np.array([(x.values - x.values[0]) * (clocks[x.at].unit or np.nan) for x in times])
    shared = seconds[:, np.isfinite(seconds).all(axis=0)]
    if shared.shape[1] < 2 or np.ptp(shared[:, -1]) <= 0.02 * shared[0, -1]:
        return {}
    return {x: clocks[max(at for at in clocks if at < x.at)] for x in survey.channels}
