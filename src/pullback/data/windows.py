"""Long recordings or sequences, cut into cases that are views of them."""

from dataclasses import replace
from math import isfinite
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.errors import InputError
from pullback.data.cases import Events, Origin
from pullback.data.names import MAX_NUMBERED_CLASSES, as_numbers, name_some
from pullback.data.recordings import Recordings, Slices

#: Samples or frames, or a time such as "0.5s" or "200ms".
Duration = int | str
#: `Recordings`, or a `ShapeSet` of sequences.
Timed = TypeVar("Timed", bound=Any)

NO_VALUE = ("", "n/a", "nan", "None", "<NA>")
_SECONDS = {"ms": 1e-3, "min": 60.0, "s": 1.0, "h": 3600.0}


class Spans(NamedTuple):
    """Labelled stretches of one case, from `starts` up to `stops`, in samples or frames."""

    starts: Ints
    stops: Ints
    labels: NDArray[Any]

    def where(self, index: Any) -> "Spans":
        return Spans(*(column[index] for column in self))


def in_samples(duration: Duration, rate: float | None, name: str, minimum: float = 1) -> int:
    """`duration`, which messages call `name`, as a count of samples."""
    text = str(duration).strip()
    unit = next((unit for unit in _SECONDS if text.endswith(unit)), "")
    try:
        count = float(text.removesuffix(unit)) if unit else int(text)
    except ValueError:
        count = np.nan
    if not isfinite(count):
        raise InputError(
            f"{name} must be a whole number of samples, or a time such as '0.5s'; got {duration!r}"
        )
    if unit and not rate:
        raise InputError(
            f"{name} is {text}, but the data states no rate; count samples or frames, "
            "or give recordings a rate (--rate)"
        )
    count = round(count * _SECONDS[unit] * rate) if unit and rate else int(count)
    if count < minimum:
        raise InputError(f"{name} must be a whole number of samples, {minimum} or more; got {text}")
    return count


def window_in_samples(
    length: Duration, step: Duration | None, rate: float | None
) -> tuple[int, int]:
    """(length, step). The step is half a window by default."""
    length = in_samples(length, rate, "window")
    return length, max(length // 2, 1) if step is None else in_samples(step, rate, "step")


def event_spans(events: Events, rate: float | None) -> Spans:
    """The `events` that have a label, in samples and in the order of their onsets."""
    times = np.array([events.onsets, events.onsets + events.durations]) * (rate or 1)
    starts, stops = times.round().astype(np.int64)
    spans = Spans(starts, stops, events.labels).where(starts.argsort(stable=True))
    return spans.where(~np.isin(spans.labels.astype(str), NO_VALUE))


def labelled_runs(events: Spans, length: int) -> Spans:
    """The longest stretches of `length` samples that have one label each, and no other."""
    starts, stops = np.clip(events[:2], 0, length)
    edges = np.unique([0, length, *starts, *stops])
    names, codes = np.unique(events.labels, return_inverse=True)
    # MNE marks spoilt stretches as BAD_blink and the like.
    codes[np.strings.startswith(np.strings.upper(events.labels.astype(str)), "BAD_")] = -1
    lowest, highest = np.full(len(edges) - 1, len(names)), np.full(len(edges) - 1, -1)
    for code, first, end in zip(codes, *edges.searchsorted([starts, stops]), strict=True):
        lowest[first:end] = np.minimum(lowest[first:end], code)
        highest[first:end] = np.maximum(highest[first:end], code)
    codes = np.where(lowest == highest, lowest, -1)
    firsts = np.flatnonzero(np.diff(codes, prepend=-2))
    ends, kept = np.append(edges[firsts], length), codes[firsts] >= 0
    return Spans(ends[:-1][kept], ends[1:][kept], names[codes[firsts][kept]])


def slide(runs: Spans, length: int, step: int) -> Spans:
    """The windows that fit wholly inside each of `runs`, from its start."""
    counts = np.maximum((runs.stops - runs.starts - length) // step + 1, 0)
    starts = (runs.starts - step * (counts.cumsum() - counts)).repeat(counts)
    starts += step * np.arange(len(starts))
    return Spans(starts, starts + length, runs.labels.repeat(counts))


def whole(length: int) -> Spans:
    return Spans(np.array([0]), np.array([length]), np.array([""]))


def missing(cases: Timed, case: int) -> Ints:
    """The samples that no channel has, or the frames without a shape."""
    if isinstance(cases, Recordings):
        return np.flatnonzero(np.isnan(cases[case]).all(axis=0))
    return np.flatnonzero([frame is None for frame in cases.tracks[case].frames])


def mostly_present(starts: Ints, stops: Ints, gaps: Ints) -> Bools:
    return 2 * (gaps.searchsorted(stops) - gaps.searchsorted(starts)) <= stops - starts


def cut(cases: Timed, spans: list[Spans], window: tuple[int, int] | None) -> Timed:
    """A case for each of each case's `spans`, with that case's name and labels."""
    starts, stops, _ = map(np.concatenate, zip(*spans, strict=True))
    owners = np.repeat(np.arange(len(cases)), [len(each.starts) for each in spans])
    names = np.array([cases.describe(case) for case in range(len(cases))])[owners]
    origin = Origin(names, starts, window)
    if cases.origin is not None:
        origin = Origin(cases.origin.sources[owners], cases.origin.starts[owners] + starts, window)
    own: dict[str, Any]
    if isinstance(cases, Recordings):
        own = {"cases": Slices(list(cases), owners, starts, stops), "lengths": stops - starts}
    else:
        cuts = zip(map(cases.tracks.__getitem__, owners), starts, stops, strict=True)
        own = {"tracks": [replace(t, frames=t.frames[a:b], frame_names=None) for t, a, b in cuts]}
    labels = {column: values[owners] for column, values in cases.labels.items()}
    return replace(cases, names=names, labels=labels, origin=origin, events=None, **own)


def sliding_windows(
    cases: Timed, length: int, step: int, events: list[Events] | None, column: str
) -> Timed:
    """Windows of whole cases, or of the stretches that `events` label, as the label `column`."""
    runs = [whole(each) for each in cases.lengths]
    notes = []
    if events is not None:
        rate = getattr(cases, "rate", None)
        pairs = zip(events, cases.lengths, strict=True)
        runs = [labelled_runs(event_spans(each, rate), end) for each, end in pairs]
    sizes = np.concatenate([each.stops - each.starts for each in runs])
    if not sizes.size:
        raise InputError(
            "no event labels a stretch of the data; check the onsets and durations, "
            "or cut epochs around events that are instants (--epoch)"
        )
    if events is not None and np.median(sizes) < length and _are_readings(runs):
        spans = [_window_means(each, length, step) for each in runs]
        notes.append(f"each window's {column} is the mean of its readings")
        return _present_cases(cases, spans, (length, step), column, notes)
    what = "cases" if events is None else "labelled stretches"
    if sizes.max() < length:
        raise InputError(
            f"the window of {length} is longer than all {what}, whose longest has {sizes.max()}; "
            "choose a shorter one"
            + ", or if events are in seconds, give the data's rate (--rate)"
            * (events is not None and not getattr(cases, "rate", None))
        )
    if unlabelled := cases.lengths.sum() - sizes.sum():
        total = cases.lengths.sum()
        notes.append(f"left out {unlabelled:,} of {total:,} samples, which have no single label")
    if (sizes < length).any():
        short = np.concatenate([each.labels for each in runs])[sizes < length]
        named = f" ({name_some(np.unique(short).astype(str).tolist())})" if events else ""
        notes.append(f"left out {len(short):,} {what} that are shorter than the window{named}")
    spans = [slide(each, length, step) for each in runs]
    return _present_cases(cases, spans, (length, step), events and column, notes)


def _are_readings(runs: list[Spans]) -> bool:
    """Whether the labels are a measured number, such as a tachometer's."""
    numbers = as_numbers(np.concatenate([each.labels for each in runs]))
    return numbers is not None and len(np.unique(numbers)) > MAX_NUMBERED_CLASSES


def _window_means(runs: Spans, length: int, step: int) -> Spans:
    """Windows from the first reading to the last, with the mean of the readings in each."""
    if not len(runs.starts):
        return runs._replace(labels=np.empty(0))
    starts, stops, _ = slide(Spans(runs.starts[:1], runs.stops[-1:], runs.labels[:1]), length, step)
    edges, sizes = np.column_stack(runs[:2]).ravel(), runs.stops - runs.starts

    def summed(totals: Floats) -> Floats:
        integral = np.append(0, totals.cumsum()).repeat(2)[1:-1]
        return np.interp(stops, edges, integral) - np.interp(starts, edges, integral)

    counts, sums = summed(1.0 * sizes), summed(runs.labels.astype(float) * sizes)
    return Spans(starts, stops, sums / np.maximum(counts, 1)).where(counts > 0)


def around_events(
    cases: Timed, events: list[Events], span: tuple[int, int] | None, column: str
) -> Timed:
    """A case for each event: its own stretch, or `span` counted from its onset."""
    spans = []
    for each, length in zip(events, cases.lengths, strict=True):
        starts, stops, labels = event_spans(each, getattr(cases, "rate", None))
        ends = (starts + span[0], starts + span[1]) if span else np.clip([starts, stops], 0, length)
        found = Spans(ends[0], ends[1], labels)
        inside = (ends[0] >= 0) & (ends[0] < ends[1]) & (ends[1] <= length)
        spans.append(found.where(inside))
    kept, total = sum(len(each.starts) for each in spans), sum(map(len, events))
    reason = "unlabelled, or too near an end" if span else "unlabelled, outside, or instants"
    if not kept:
        remedy = "check the onsets" + ("" if span else ", or give an epoch's span (--epoch)")
        raise InputError(f"all {total} events are {reason}; {remedy}")
    notes = [f"left out {total - kept} of {total} events: {reason}"] if kept < total else []
    window = (span[1] - span[0],) * 2 if span else None
    return _present_cases(cases, spans, window, column, notes)


def _present_cases(
    cases: Timed, spans: list[Spans], window: Any, column: Any, notes: list[str]
) -> Timed:
    """`cut`, without the spans that are mostly missing. Their labels go into `column`, if any."""
    total = sum(len(each.starts) for each in spans)
    spans = [x.where(mostly_present(*x[:2], missing(cases, at))) for at, x in enumerate(spans)]
    if not any(len(each.starts) for each in spans):
        raise InputError("every window is mostly empty; choose a shorter one")
    labels = np.concatenate([each.labels for each in spans if len(each.starts)])
    if len(labels) < total:
        notes = [*notes, f"left out {total - len(labels):,} windows that are mostly empty"]
    found = cut(cases, spans, window)
    columns = {**found.labels, column: labels} if column else found.labels
    return replace(found, labels=columns, notes=(*cases.notes, *notes))
