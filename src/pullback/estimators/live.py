"""Samples as they arrive, in chunks of any size."""

import numpy as np
from numpy.typing import ArrayLike

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.data.cases import Origin
from pullback.data.recordings import Recordings, Slices, as_numbers
from pullback.data.windows import mostly_present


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
