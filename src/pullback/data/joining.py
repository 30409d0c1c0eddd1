"""Several sets of recordings as one, with channels matched by name."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.core.limits import SAMPLES
from pullback.data.cases import Events, Origin
from pullback.data.marking import in_seconds, merged
from pullback.data.names import match_key, said_once
from pullback.data.recordings import Recordings, as_numbers, from_arrays
from pullback.data.resampling import at_one_rate, one_step, own_rate, same_rate


def join(parts: Sequence[Recordings], titles: Sequence[str], rate: float | None) -> Recordings:
    """Join `parts`, which messages call by their `titles`, resampling to `rate` if it is given."""
    first = parts[0]
    if len(parts) == 1 and (rate is None or first.rate is None or same_rate(rate, first.rate)):
        rate = first.rate or rate
        return replace(first, rate=rate, events=joined_events(parts, rate))
    parts = with_one_spelling(parts)
    channels, count = _shared_channels(parts, titles)
    names = [part.describe(case) for part in parts for case in range(len(part))]
    step = one_step([part.clock_step for part in parts], titles)
    cases, rate, rate_notes = at_one_rate(
        [case for part in parts for case in part.with_channels(channels, count)],
        [part.rate for part in parts for _ in range(len(part))],
        names,
        rate,
    )
    labels = joined_labels(parts)
    noted = []
    for part, title in zip(parts, titles, strict=True):
        notes = list(part.notes)
        if channels and part.channels is None:
            notes.append("channels have no names; taken in the order of the others")
        # Where a label changes within a recording that is read whole, the events hold it.
        lacking = [column for column in labels if column not in part.labels and not part.events]
        noted += [
            (title, note) for note in notes + [f"no value for {x}; left empty" for x in lacking]
        ]
    return replace(
        from_arrays(cases, names),
        channels=channels,
        rate=rate,
        labels=labels,
        notes=(*said_once(noted), *rate_notes),
        events=joined_events(parts, rate),
        origin=joined_origin(parts, titles, rate),
        clock_step=step,
        decisions=tuple(dict.fromkeys(each for part in parts for each in part.decisions)),
    )


def side_by_side(
    signals: Sequence[Floats],
    rates: Sequence[float],
    titles: Sequence[str],
    name: str,
    rate: float | None,
) -> Recordings:
    """One recording from signals that start together. Different rates need the common `rate`."""
    if rate is None and max(rates) > 1.001 * min(rates):
        listed = [f"{title} {own:g} Hz" for title, own in zip(titles, rates, strict=True)]
        raise InputError(
            f"{name} mixes sampling rates ({', '.join(listed[:40])}); choose signals with the "
            "channels option, or resample them with the rate option"
        )
    rows, rate, notes = at_one_rate([signal[None] for signal in signals], rates, titles, rate)
    found = from_arrays([padded([row[0] for row in rows], name)], [name])
    return replace(found, channels=tuple(titles), rate=rate, notes=tuple(notes))


def padded(channels: Sequence[ArrayLike], name: str) -> Floats:
    """(channels, times) from channels of any lengths. The shorter ones end in missing samples."""
    longest = max(map(np.size, channels))
    SAMPLES.check(len(channels) * longest, name)
    samples = np.full((len(channels), longest), np.nan)
    for row, channel in zip(samples, channels, strict=True):
        row[: np.size(channel)] = as_numbers(channel)
    return samples


def joined_events(parts: Sequence[Recordings], rate: float | None) -> list[Events] | None:
    """The events, which stay at their samples where a rate is assumed or is a little off."""
    if all(part.events is None for part in parts):
        return None
    return [
        in_seconds(each, (own_rate(part.rate, rate) or 1) / (part.rate or 1))
        for part in parts
        for each in part.events or [merged([])] * len(part)
    ]


def joined_origin(
    parts: Sequence[Recordings], titles: Sequence[str], rate: float | None
) -> Origin | None:
    """A case that was cut from nothing is a source of its own."""
    if all(part.origin is None for part in parts):
        return None
    sources, starts, windows = [], [], set()
    for part, title in zip(parts, titles, strict=True):
        names = [title] if len(part) == 1 else [f"{title}, case {k}" for k in range(len(part))]
        origin = part.origin or Origin(np.array(names), np.zeros(len(part), np.int64))
        factor = (rate or 1) / (own_rate(part.rate, rate) or 1)
        sources.append(origin.sources)
        starts.append(np.rint(origin.starts * factor).astype(np.int64))
        windows.add(origin.window if factor == 1 else None)
    window = windows.pop() if len(windows) == 1 else None
    return Origin(np.concatenate(sources), np.concatenate(starts), window)


def with_one_spelling(parts: Sequence[Recordings]) -> list[Recordings]:
    """The parts with each label column spelled as where it first occurs."""
    first: dict[str, str] = {}
    return [
        replace(
            part,
            labels={
                first.setdefault(match_key(name), name): values
                for name, values in part.labels.items()
            },
        )
        for part in parts
    ]


def _shared_channels(
    parts: Sequence[Recordings], titles: Sequence[str]
) -> tuple[tuple[str, ...] | None, int]:
    """The channels that most parts have. All parts that have others are refused at once."""
    count = Counter(part.n_channels for part in parts).most_common(1)[0][0]
    keys = [part.channels and tuple(sorted(map(match_key, part.channels))) for part in parts]
    named = Counter(key for key in keys if key and len(key) == count)
    usual = named.most_common(1)[0][0] if named else None
    channels = parts[keys.index(usual)].channels if usual else None
    odd = [
        f"{title} has {_listed(part.channels, part.n_channels)}"
        for part, title, key in zip(parts, titles, keys, strict=True)
        if part.n_channels != count or key not in (None, usual)
    ]
    if odd:
        raise InputError(
            f"most recordings have {_listed(channels, count)}, but {'; '.join(odd)}; "
            "rename the channels, or choose shared ones with the channels option"
        )
    return channels, count


def _listed(channels: tuple[str, ...] | None, count: int) -> str:
    return f"{count} channels" + (f" ({', '.join(channels)})" if channels else "")


def joined_labels(parts: Sequence[Recordings]) -> dict[str, NDArray[Any]]:
    labels = {}
    for column in dict.fromkeys(name for part in parts for name in part.labels):
        pieces = [part.labels.get(column, np.full(len(part), "")) for part in parts]
        if len({piece.dtype.kind for piece in pieces}) > 1:
            pieces = [piece.astype(str) for piece in pieces]
        labels[column] = np.concatenate(pieces)
    return labels
