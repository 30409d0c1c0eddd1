"""Long recordings or sequences, labelled window by window."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import kernel
from pullback.core.errors import InputError
from pullback.data.cases import Events
from pullback.data.recordings import Recordings
from pullback.data.windows import Duration, Spans, cut, missing, mostly_present, window_in_samples
from pullback.estimators.boundaries import sharpened
from pullback.estimators.classifier import NeighborClassifier
from pullback.io.cutting import Signals
from pullback.io.events import Form, write_events
from pullback.io.inputs import as_recordings

UNKNOWN = "unknown"
# No window is surer than this: a classifier's mistakes come in runs, which its shares do not know.
_MIN_SHARE = 1e-3


@dataclass(frozen=True, eq=False)
class Timeline:
    """Spans of one case, which are windows or segments, and their classes.

    Attributes:
        starts: (spans,), in samples or frames.
        ends: (spans,), each just past its span.
        classes: The classifier's labels.
        probabilities: (spans, classes).
        familiarity: (spans,), as the classifier gives it. A segment has its windows' mean.
        codes: (spans,) indices into `classes`, with -1 for "unknown". By default the likeliest.
        persistence: (classes,): how many samples each lasted in training, if that is known.
        windows: The timeline that segments were merged from.

    Examples:
        >>> shares = np.array([[0.9, 0.1], [0.8, 0.2], [0.3, 0.7]])
        >>> starts = np.array([0, 10, 20])
        >>> line = pb.Timeline(starts, starts + 20, np.array(["sit", "walk"]), shares).merged()
        >>> line.labels.tolist(), line.ends.tolist()
        (['sit', 'walk'], [25, 40])
    """

    starts: Ints
    ends: Ints
    classes: NDArray[Any]
    probabilities: Floats
    familiarity: Floats | None = None
    codes: Ints | None = None
    persistence: Floats | None = None
    windows: "Timeline | None" = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def labels(self) -> NDArray[Any]:
        """(spans,): the class of each span, or "unknown"."""
        return with_unknown(self.classes, self._codes)

    @property
    def confidence(self) -> Floats:
        """(spans,): the probability of each span's class; of the likeliest, if it is unknown."""
        own = self.probabilities[np.arange(len(self)), self._codes]
        return np.where(self._codes < 0, self.probabilities.max(axis=1), own)

    def events(self, rate: float | None = None) -> Events:
        """The spans as `onsets`, `durations` and `labels`.

        Args:
            rate: Samples a second. With it times are in seconds, and otherwise in samples.

        Returns:
            An event for each span.
        """
        onsets, durations = np.round(
            np.divide([self.starts, self.ends - self.starts], rate or 1), 9
        )
        return Events(onsets, durations, self.labels.astype(str))

    def write(
        self, path: str | os.PathLike[str], rate: float | None = None, form: Form | None = None
    ) -> None:
        """Save the spans in a form that `windows` reads back as events.

        Args:
            path: The file to write.
            rate: Samples a second. Only "bids" can do without, and then counts samples.
            form: "bids" (events.tsv), "audacity", "mne" (for `mne.read_annotations`) or "edf"
                (EDF+ with annotations alone). By default "bids", or "edf" for such a suffix.
        """
        write_events(self.events(rate), Path(path), form, has_rate=bool(rate))

    def halfway(self) -> tuple[Ints, Ints]:
        """The starts and ends, with spans that overlap meeting halfway."""
        starts, ends = self.starts.copy(), self.ends.copy()
        touching = np.flatnonzero(starts[1:] <= ends[:-1])
        ends[touching] = starts[touching + 1] = (starts[touching + 1] + ends[touching]) // 2
        return starts, ends

    def merged(self) -> "Timeline":
        """Join the windows into segments, which meet halfway where the windows overlapped.

        With `persistence`, the labels are the likeliest path of a hidden Markov model, so that a
        stray window starts no segment.

        Returns:
            One span for each unbroken run of one label.
        """
        if not len(self):
            return self
        (starts, ends), codes = self.halfway(), self._decoded()
        goes_on = (codes[1:] == codes[:-1]) & (starts[1:] == ends[:-1])
        firsts = np.flatnonzero(np.append(True, ~goes_on))
        counts = np.diff(firsts, append=len(self))

        def means(values: Any) -> Any:
            return None if values is None else (np.add.reduceat(values, firsts).T / counts).T

        spans = starts[firsts], ends[firsts + counts - 1]
        shares, familiarity = means(self.probabilities), means(self.familiarity)
        return Timeline(*spans, self.classes, shares, familiarity, codes[firsts], windows=self)

    @property
    def _codes(self) -> Ints:
        return self.probabilities.argmax(axis=1) if self.codes is None else self.codes

    def _decoded(self) -> Ints:
        if self.persistence is None or len(self) < 2:
            return self._codes
        length, step = self.ends[0] - self.starts[0], np.median(np.diff(self.starts))
        # "Unknown" is one more state, the last.
        is_unknown = self._codes[:, None] < 0
        shares = np.hstack([np.where(is_unknown, 0, self.probabilities), is_unknown])
        # Windows that overlap repeat each other's evidence.
        evidence = np.log(shares + _MIN_SHARE) * min(step / length, 1)
        evidence[:, -1] -= 0 if is_unknown.any() else np.inf
        lasting = np.append(self.persistence, self.persistence.min()) / length
        costs = np.log(np.maximum((lasting - 1) * (len(self.classes) - 1), 1))
        path = np.empty(len(self), np.int64)
        _viterbi(
            evidence, costs, self.starts[1:] > self.ends[:-1], np.empty(shares.shape, "i"), path
        )
        codes = np.where(path < len(self.classes), path, -1)
        # A window across a boundary is unfamiliar, and yet holds nothing new.
        firsts, ends = np.flatnonzero(np.diff(codes < 0, prepend=0, append=0)).reshape(-1, 2).T
        for first, end in zip(firsts, ends, strict=True):
            is_short = first > 0 and end < len(codes) and (end - first) * step <= length
            if is_short and codes[first - 1] != codes[end]:
                codes[first:end] = codes[first - 1]
                codes[(first + end) // 2 : end] = codes[end]
        return codes


def timelines(
    classifier: NeighborClassifier,
    X: Signals,
    window: Duration | None = None,
    step: Duration | None = None,
    *,
    merge: bool = False,
    reject: float | None = None,
) -> list[Timeline]:
    """Classify windows of long recordings or sequences.

    The last window ends where its case does. A window of which over half is missing is left out.

    Args:
        classifier: A fitted classifier of recordings or of sequences.
        X: Cases, as for the classifier's `predict`.
        window: Samples or frames, or a time such as "0.5s". By default the classifier's own.
        step: By default the classifier's own, or half of a `window` that is given.
        merge: Give segments, as `Timeline.merged` does. In recordings, each boundary is then
            moved to the sample at which the signal changes.
        reject: Windows whose familiarity is under this level are "unknown".

    Returns:
        A timeline for each case.

    Examples:
        >>> x = np.random.default_rng(0).normal(size=3000) * np.repeat([1, 5, 1], 1000)
        >>> cut = pb.windows(x, 50, events=np.repeat(["rest", "work", "rest"], 1000))
        >>> classifier = pb.DynamicsClassifier().fit(cut, cut.y)
        >>> (line,) = pb.timelines(classifier, [x[600:1500]], merge=True)
        >>> line.labels.tolist(), line.ends.round(-1).tolist()
        (['rest', 'work'], [400, 900])
    """
    check_has_classes(classifier)
    cases = timed_cases(classifier, X)
    size = model_window(classifier, window, step, getattr(cases, "rate", None))
    spans = covering_windows(cases, *size)
    whole = assessed(classifier, cut(cases, spans, size), reject)
    ends = np.cumsum([len(each.starts) for each in spans])[:-1]
    parts = (np.split(getattr(whole, x), ends) for x in ("probabilities", "familiarity", "codes"))
    lines = [
        Timeline(each.starts, each.stops, whole.classes, *own, whole.persistence)  # type: ignore[call-arg]
        for each, *own in zip(spans, *parts, strict=True)
    ]
    if merge:
        lines = [line.merged() for line in lines]
    if merge and isinstance(cases, Recordings):
        reach = (size[0] + size[1]) // 2
        lines = [_sharpened(line, case, reach) for line, case in zip(lines, cases, strict=True)]
    return lines


def check_has_classes(model: Any) -> None:
    if not hasattr(model, "classes_"):
        raise InputError(
            f"a timeline needs a fitted classifier; give a {type(model).__name__} the cases that "
            "`windows` cuts instead"
        )


def timed_cases(model: Any, X: Any) -> Any:
    """`X` as the recordings or sequences that `model` takes."""
    takes = getattr(model, "takes", "recordings")
    if takes == "recordings":
        return as_recordings(X)
    if takes != "sequences":
        raise InputError(
            f"a {type(model).__name__} labels no windows; fit a model on recordings or on "
            "sequences of silhouettes"
        )
    from pullback.vision.silhouettes.footage import as_tracks

    return as_tracks(X)


def model_window(
    model: Any, window: Duration | None, step: Duration | None, rate: float | None
) -> tuple[int, int]:
    """(length, step) in samples: as given, or else as `model` remembers."""
    if window is not None:
        return window_in_samples(window, step, rate)
    if getattr(model, "window_", None) is None:
        raise InputError("the model was not fitted on windows, so give their length (--window)")
    length, own_step = model.window_
    # Training windows may lie apart, but a timeline should have no holes.
    return window_in_samples(length, min(own_step, length) if step is None else step, rate)


def covering_windows(cases: Any, length: int, step: int) -> list[Spans]:
    """The windows of each case, from the first to the last thing that is there."""
    spans = []
    for case, total in enumerate(cases.lengths.tolist()):
        gaps = missing(cases, case)
        first = np.count_nonzero(gaps == np.arange(len(gaps)))
        end = total - np.count_nonzero(gaps == np.arange(total - len(gaps), total))
        size = min(length, end - first)
        starts = np.append(np.arange(first, end - size, min(step, total)), end - size)
        starts = starts[mostly_present(starts, starts + size, gaps) & (size > 0)]
        spans.append(Spans(starts, starts + size, np.full(len(starts), "")))
    if not any(len(each.starts) for each in spans):
        raise InputError(f"every window of {length} is mostly empty; choose a shorter one")
    return spans


def assessed(classifier: Any, cases: Any, reject: float | None) -> Timeline:
    """What `classifier` says of each of `cases`, as spans of their sources."""
    if reject is not None and not 0 <= reject < 1:
        raise InputError(f"reject is a level of familiarity under 1, such as 0.01; got {reject}")
    if hasattr(classifier, "assess") or reject is not None:
        _, shares, familiarity = classifier.assess(cases)
    else:
        shares, familiarity = classifier.predict_proba(cases), np.full(len(cases), np.nan)
    codes = np.where(familiarity < (reject or 0), -1, shares.argmax(axis=1))
    starts = np.zeros(len(cases), int) if cases.origin is None else cases.origin.starts
    counts = getattr(classifier, "transitions_", None)
    lasting = None if counts is None else persistence(counts, classifier.window_)
    spans = starts, starts + cases.lengths
    return Timeline(*spans, classifier.classes_, shares, familiarity, codes, lasting)


def persistence(transitions: Ints, window: tuple[int, int]) -> Floats:
    """The mean samples that each class lasts, from counts of consecutive windows' classes."""
    stays = np.diag(transitions)
    return window[0] + window[1] * stays / np.maximum(transitions.sum(axis=1) - stays, 1)


def with_unknown(classes: NDArray[Any], codes: Ints) -> NDArray[Any]:
    if (codes >= 0).all():
        return classes[codes]
    return np.append(classes if classes.dtype.kind == "U" else classes.astype(object), UNKNOWN)[
        codes
    ]


def _sharpened(line: Timeline, samples: NDArray[Any], reach: int) -> Timeline:
    starts, ends = line.starts.copy(), line.ends.copy()
    for at in np.flatnonzero(starts[1:] == ends[:-1]):
        ends[at] = starts[at + 1] = sharpened(samples, starts[at], ends[at], ends[at + 1], reach)
    return replace(line, starts=starts, ends=ends)


@kernel
def _viterbi(evidence: Floats, costs: Floats, is_free: Any, sources: Ints, path: Ints) -> None:
    """The states with most `evidence`, less the `costs` of leaving one unless that `is_free`."""
    scores = evidence[0].copy()
    for at in range(1, len(evidence)):
        best, left = -np.inf, 0
        for state in range(len(scores)):
            score = scores[state] - (0.0 if is_free[at - 1] else costs[state])
            if score > best:
                best, left = score, state
        for state in range(len(scores)):
            sources[at, state] = state if scores[state] >= best else left
            scores[state] = max(scores[state], best) + evidence[at, state]
    path[-1] = scores.argmax()
    for at in range(len(evidence) - 1, 0, -1):
        path[at - 1] = sources[at, path[at]]
