"""Windows and epochs of recordings or mask sequences, in any form that users have them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from pullback.core.errors import InputError
from pullback.data.cases import Cases, Events
from pullback.data.recordings import Recordings
from pullback.data.windows import (
    Duration,
    around_events,
    in_samples,
    sliding_windows,
    window_in_samples,
)
from pullback.io.events import EventsLike, as_events
from pullback.io.inputs import as_recordings
from pullback.io.kinds.in_memory import are_sequences

if TYPE_CHECKING:
    from pullback.data.shapes.collection import ShapeSet

#: Recordings or sequences of masks: as they were read, as an array, or as a list.
Signals = Cases | ArrayLike | Sequence[Any]


def windows(
    recordings: Signals,
    length: Duration,
    step: Duration | None = None,
    events: EventsLike | Literal[False] | None = None,
    *,
    label: str = "label",
) -> "Recordings | ShapeSet":
    """Cut long recordings, or sequences of masks, into windows that are views of them.

    A window keeps the name and the labels of its source. With events, it lies wholly inside one
    labelled stretch and gets its label, or the mean of a
    number that changes faster than that. What is left out, such as unlabelled stretches and windows
    of which over half is missing, is counted in `notes`.

    Args:
        recordings: (cases, channels, times), a list of (channels, times), or sequences of masks.
        length: Samples or frames, or a time such as "0.5s".
        step: From one window's start to the next; by default half a window.
        events: A label for each sample; rows of (onset, duration, label); a table of them (BIDS,
            Audacity, a DataFrame, MNE's annotations); or a list with one of these for each case.
            Times are in seconds, or in samples if the data has no rate. By default the events
            that were read with the data, and none if False.
        label: The label column that the events fill, and that is read from a table if it has it.

    Returns:
        The windows as cases. `origin.sources` and `origin.starts` say where each comes from.

    Examples:
        >>> cut = pb.windows([np.ones((3, 100))], 20, events=[(0, 40, "sit"), (70, 30, "walk")])
        >>> cut.origin.starts.tolist(), cut.y.tolist()
        ([0, 10, 20, 70, 80], ['sit', 'sit', 'sit', 'walk', 'walk'])
    """
    cases = as_timed(recordings)
    length, step = window_in_samples(length, step, getattr(cases, "rate", None))
    if events is None and not any(each.durations.any() for each in cases.events or ()):
        events = False
    marked = None if events is False else _events(cases, events, label)
    return sliding_windows(cases, length, step, marked, label)


def epochs(
    recordings: Signals,
    span: tuple[Duration, Duration] | None = None,
    events: EventsLike | None = None,
    *,
    label: str = "label",
) -> "Recordings | ShapeSet":
    """Cut one labelled case for each event, as a view.

    Args:
        recordings: As for `windows`.
        span: Where an epoch starts and stops, from its event's onset, in samples or as times such
            as ("-0.2s", "0.8s"). By default each event is cut as long as it lasts.
        events: As for `windows`.
        label: As for `windows`.

    Returns:
        The epochs as cases, in the order of time.

    Examples:
        >>> cut = pb.epochs([np.arange(50)], (-1, 2), [(10, 0, "left"), (30, 0, "right")])
        >>> cut.X[:, 0].tolist(), cut.y.tolist()
        ([[9.0, 10.0, 11.0], [29.0, 30.0, 31.0]], ['left', 'right'])
    """
    cases = as_timed(recordings)
    ends = None
    if span is not None:
        if np.shape(span) != (2,):
            raise InputError(f"an epoch is a start and a stop, such as -0.2s,0.8s; got {span}")
        rate = getattr(cases, "rate", None)
        start = in_samples(span[0], rate, "an epoch's start", -np.inf)
        ends = start, in_samples(span[1], rate, "an epoch's stop", start + 1)
    return around_events(cases, _events(cases, events, label), ends, label)


def as_timed(X: Any) -> Any:
    """`X` as recordings, or as sequences if it holds masks or outlines. A vector is one case."""
    if not isinstance(X, Cases):
        if getattr(X, "ndim", 0) == 1 and X.dtype != object:
            X = [X]
        if not are_sequences(X):
            return as_recordings(X)
        from pullback.data.shapes.inputs import as_shape_set

        X = as_shape_set([X] if getattr(X, "ndim", 0) == 3 else X)
    if not getattr(X, "has_sequences", True):
        raise InputError("single shapes have no time to cut; give sequences (--sequences)")
    return X


def _events(cases: Any, given: Any, label: str) -> list[Events]:
    if given is not None:
        return as_events(given, cases, label)
    if cases.events is None:
        raise InputError("the data marks no events; give a table of them (--events)")
    return cases.events
