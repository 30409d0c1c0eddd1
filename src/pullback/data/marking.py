"""Events from a label or a code for each sample."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Floats
from pullback.data.cases import Events


def label_runs(cells: NDArray[np.str_], places: Floats | None = None) -> Events:
    """An event, in samples, for each run of a label. Empty cells are unlabelled.

    `places` are the samples that the cells belong to, if those are not 0, 1, 2 and so on.
    """
    places = np.arange(len(cells), dtype=float) if places is None else places
    order = np.argsort(places, kind="stable")
    cells, places = cells[order], places[order]
    firsts = np.flatnonzero(np.append(True, cells[1:] != cells[:-1]))
    ends = places[np.append(firsts[1:], len(cells)) - 1] + 1
    named = cells[firsts] != ""
    return Events(places[firsts][named], (ends - places[firsts])[named], cells[firsts][named])


def triggers(codes: NDArray[Any], places: Floats | None = None) -> Events:
    """An instant, in samples, wherever a code other than zero starts."""
    values, which = np.unique(np.nan_to_num(codes), return_inverse=True)
    names = np.array([f"{value:.15g}" if value else "" for value in values])
    return as_instants(label_runs(names[which], places))


def as_instants(events: Events, max_duration: float = np.inf) -> Events:
    """The events, with no duration where that is at most `max_duration`."""
    return replace(events, durations=events.durations * (events.durations > max_duration))


def in_seconds(events: Events, rate: float | None) -> Events:
    """Events that are given in samples, in seconds. Without a rate, they stay in samples."""
    return Events(events.onsets / (rate or 1), events.durations / (rate or 1), events.labels)


def merged(parts: Sequence[Events]) -> Events:
    """The events of all `parts`, in the order of their onsets."""
    onsets = np.concatenate([np.empty(0), *(each.onsets for each in parts)])
    durations = np.concatenate([np.empty(0), *(each.durations for each in parts)])
    labels = np.concatenate([np.empty(0, str), *(each.labels for each in parts)])
    order = np.argsort(onsets, kind="stable")
    return Events(onsets[order], durations[order], labels[order])
