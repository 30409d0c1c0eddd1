"""Samples as they arrive, in chunks of any size."""

from copy import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.data.cases import Origin
from pullback.data.recordings import Recordings, Slices, as_numbers
from pullback.data.windows import Duration, mostly_present
from pullback.estimators.classifier import NeighborClassifier
from pullback.estimators.timeline import Timeline, assessed, check_has_classes, model_window
from pullback.learning.discriminant.map import DiscriminantMap
from pullback.learning.discriminant.single import SingleCaseMap


class WindowBuffer:
    """Turns chunks into the windows that `timelines` takes from the whole recording.

    Between chunks it holds one window of samples.
    """

    def __init__(self, length: int, step: int) -> None:
        self.length, self.step = length, step
        #: Samples pushed so far.
        self.count = 0
        self._held: Floats | None = None
        #: Where the next window starts. None until some channel has a sample.
        self._next: int | None = None

    def push(self, chunk: ArrayLike) -> Recordings | None:
        """The windows that `chunk`, as (channels, times), completes. None if it completes none."""
        new = np.atleast_2d(as_numbers(chunk))
        held = np.empty((len(new), 0)) if self._held is None else self._held
        if new.ndim != 2 or len(new) != len(held):
            raise InputError(
                f"expected a chunk as ({len(held)} channels, times), got shape {np.shape(chunk)}"
            )
        if np.isinf(new).any():
            raise InputError("the chunk contains inf; replace it with NaN to mark a missing sample")
        if self._next is None and (present := ~np.isnan(new).all(axis=0)).any():
            self._next = self.count + int(present.argmax())
        samples = np.concatenate([held, new], axis=1)
        self.count += new.shape[1]
        self._held = samples[:, -self.length :].copy()
        if self._next is None or self._next + self.length > self.count:
            return None
        starts = np.arange(self._next, self.count - self.length + 1, self.step)
        self._next += self.step * len(starts)
        return self._windows(samples, starts)

    def last(self) -> Recordings | None:
        """The window that ends with the samples, unless `push` has given it."""
        start = self.count - self.length
        if self._held is None or self._next is None or start <= max(self._next - self.step, -1):
            return None
        return self._windows(self._held, np.array([start]))

    def _windows(self, samples: Floats, starts: Ints) -> Recordings | None:
        first = self.count - samples.shape[1]
        if np.isnan(samples).any():
            gaps = first + np.flatnonzero(np.isnan(samples).all(axis=0))
            starts = starts[mostly_present(starts, starts + self.length, gaps)]
        if not len(starts):
            return None
        inside, names = starts - first, np.full(len(starts), "the stream")
        cases = Slices([samples], np.zeros_like(starts), inside, inside + self.length)
        origin = Origin(names, starts, (self.length, self.step))
        return Recordings(cases, np.full(len(starts), self.length), names, origin=origin)


def for_single_cases(model: Any) -> Any:
    """`model`, or a copy that gives its answers sooner for one window at a time."""
    if type(getattr(model, "map_", None)) is DiscriminantMap:
        model = copy(model)
        model.map_ = SingleCaseMap(model.map_)
    return model


class Stream:
    """Classify a recording as it arrives, with the answers that `timelines` gives for all of it.

    Args:
        classifier: A fitted classifier of recordings.
        window: As for `timelines`.
        step: As for `timelines`.
        reject: As for `timelines`.

    Examples:
        >>> x = np.random.default_rng(0).normal(size=2000) * np.repeat([1, 5], 1000)
        >>> cut = pb.windows(x, 50, events=np.repeat(["rest", "work"], 1000))
        >>> stream = pb.Stream(pb.DynamicsClassifier().fit(cut, cut.y))
        >>> [stream.push(chunk).labels.tolist() for chunk in (x[:40], x[40:80], x[1000:1010])]
        [[], ['rest', 'rest'], []]
    """

    def __init__(
        self,
        classifier: NeighborClassifier,
        window: Duration | None = None,
        step: Duration | None = None,
        *,
        reject: float | None = None,
    ) -> None:
        check_is_fitted(classifier)
        if getattr(classifier, "takes", "recordings") != "recordings":
            raise InputError("a stream is of samples; give a classifier of recordings")
        check_has_classes(classifier)
        rate = getattr(getattr(classifier, "bank_", None), "rate_", None)
        self.classifier, self.reject = for_single_cases(classifier), reject
        self._buffer = WindowBuffer(*model_window(classifier, window, step, rate))

    def push(self, chunk: ArrayLike) -> Timeline:
        """Add samples.

        Args:
            chunk: (channels, times), of any length. NaN is a missing sample.

        Returns:
            The windows that these samples complete, counted from the stream's start; often none.
        """
        return self._answers(self._buffer.push(chunk))

    def finish(self) -> Timeline:
        """The window that ends at the last sample, unless `push` has given it."""
        return self._answers(self._buffer.last())

    def _answers(self, windows: Recordings | None) -> Timeline:
        if windows is not None:
            return assessed(self.classifier, windows, self.reject)
        classes, none = self.classifier.classes_, np.empty(0, dtype=int)
        return Timeline(none, none, classes, np.empty((0, len(classes))), np.empty(0), none)
