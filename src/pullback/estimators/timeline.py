"""Long recordings or sequences, labelled window by window."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.counts import check_count
from pullback.core.errors import InputError
from pullback.data.recordings import Recordings
from pullback.estimators.choice import data_kind
from pullback.io.inputs import as_recordings


@dataclass(frozen=True, eq=False)
class Timeline:
    """Spans of one case, from `starts` up to `ends` in samples or frames, and their classes."""

    starts: Ints
    ends: Ints
    classes: NDArray[Any]
    #: (spans, classes)
    probabilities: Floats

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def labels(self) -> NDArray[Any]:
        return self.classes[self.probabilities.argmax(axis=1)]

    def merged(self) -> "Timeline":
        """One span for each unbroken run of one label. Spans that overlapped now meet halfway."""
        if not len(self):
            return self
        starts, ends, labels = self.starts.copy(), self.ends.copy(), self.labels
        touching = np.flatnonzero(starts[1:] <= ends[:-1])
        ends[touching] = starts[touching + 1] = (starts[touching + 1] + ends[touching]) // 2
        goes_on = (labels[1:] == labels[:-1]) & (starts[1:] == ends[:-1])
        firsts = np.flatnonzero(np.append(True, ~goes_on))
        counts = np.diff(firsts, append=len(self))
        means = np.add.reduceat(self.probabilities, firsts) / counts[:, None]
        return Timeline(starts[firsts], ends[firsts + counts - 1], self.classes, means)


def timelines(classifier: Any, X: Any, window: int, step: int | None = None) -> list[Timeline]:
    """Classify windows of each case of `X`, which is as in the fitted classifier's `predict`.

    `window` and `step` count samples or frames. The step is half a window by default, and the last
    window ends where the case does. A window of which over half is missing is left out.
    """
    check_count(window, "window")
    if step is not None:
        check_count(step, "step")
    cases, present = _cases(classifier, X)
    spans = [_windows(each, window, step or max(window // 2, 1)) for each in present]
    cuts = [(case, slice(*span)) for case, each in enumerate(spans) for span in each.tolist()]
    if not cuts:
        raise InputError(f"every window of {window} is mostly empty; choose a shorter one")
    probabilities = classifier.predict_proba(_cut(cases, cuts))
    shares = np.split(probabilities, np.cumsum([len(each) for each in spans])[:-1])
    return [
        Timeline(each[:, 0], each[:, 1], classifier.classes_, share)
        for each, share in zip(spans, shares, strict=True)
    ]


def _cases(classifier: Any, X: Any) -> tuple[Any, list[Bools]]:
    """The cases, and for each whether every sample or frame is there."""
    if data_kind(classifier) == "recordings":
        recordings = as_recordings(X)
        return recordings, [~np.isnan(case).any(axis=0) for case in recordings]
    from pullback.estimators.motion_classifier import MotionClassifier
    from pullback.vision.silhouettes.footage import as_tracks

    if not isinstance(classifier, MotionClassifier):
        raise InputError(
            f"a {type(classifier).__name__} labels no windows; fit a model on recordings or on "
            "sequences of silhouettes"
        )
    cases = as_tracks(X)
    return cases, [np.array([x is not None for x in track.frames]) for track in cases.tracks]


def _windows(present: Bools, window: int, step: int) -> Ints:
    """(start, end) of each window, between the first and the last thing that is there."""
    first, end = int(present.argmax()), len(present) - int(present[::-1].argmax())
    window = min(window, end - first)
    starts = np.append(np.arange(first, end - window, min(step, end)), end - window)
    counts = np.append(0, present.cumsum())
    starts = starts[2 * (counts[starts + window] - counts[starts]) >= window]
    return np.column_stack([starts, starts + window])


def _cut(cases: Any, cuts: list[tuple[int, slice]]) -> Any:
    names = [f"{cases.describe(case)}[{span.start}:{span.stop}]" for case, span in cuts]
    if isinstance(cases, Recordings):
        windows = as_recordings([cases[case][:, span] for case, span in cuts], names)
        return replace(windows, channels=cases.channels, rate=cases.rate)
    tracks = [
        replace(cases.tracks[case], frames=cases.tracks[case].frames[span], frame_names=None)
        for case, span in cuts
    ]
    return replace(cases, tracks=tracks, names=np.array(names), labels={})
