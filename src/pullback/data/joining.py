"""Several sets of recordings as one, with channels matched by name."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.core.errors import InputError
from pullback.data.cases import Events
from pullback.data.names import match_key, name_some
from pullback.data.recordings import Recordings, from_arrays
from pullback.data.resampling import at_one_rate, same_rate


def join(parts: Sequence[Recordings], titles: Sequence[str], rate: float | None) -> Recordings:
    """Join `parts`, which messages call by their `titles`, resampling to `rate` if it is given."""
    first = parts[0]
    if len(parts) == 1 and (rate is None or first.rate is None or same_rate(rate, first.rate)):
        return replace(first, rate=first.rate or rate, events=joined_events(parts, rate))
    parts = with_one_spelling(parts)
    channels, count = _shared_channels(parts, titles)
    names = [part.describe(case) for part in parts for case in range(len(part))]
    cases, rate, rate_notes = at_one_rate(
        [case for part in parts for case in part.with_channels(channels, count)],
        [part.rate for part in parts for _ in range(len(part))],
        names,
        rate,
    )
    places = defaultdict(list)
    for part, title in zip(parts, titles, strict=True):
        for note in part.notes:
            places[note].append(title)
        if channels and part.channels is None:
            places["channels have no names; taken in the order of the others"].append(title)
    labels = joined_labels(parts)
    for column in labels:
        for part, title in zip(parts, titles, strict=True):
            if column not in part.labels:
                places[f"no value for {column}; left empty"].append(title)
    notes = [*(f"{name_some(where)}: {note}" for note, where in places.items()), *rate_notes]
    joined = from_arrays(cases, names)
    events = joined_events(parts, rate)
    return replace(
        joined, channels=channels, rate=rate, labels=labels, notes=tuple(notes), events=events
    )


def joined_events(parts: Sequence[Recordings], rate: float | None) -> list[Events] | None:
    """Those of a part without a rate are in samples, and become seconds with the `rate`."""
    if all(part.events is None for part in parts):
        return None
    none = Events(np.empty(0), np.empty(0), np.empty(0, str))
    events = []
    for part in parts:
        unit = 1 if part.rate or not rate else 1 / rate
        for each in part.events or [none] * len(part):
            events.append(Events(unit * each.onsets, unit * each.durations, each.labels))
    return events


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
