"""Recordings in memory: the one form in which every entry point sees them."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, overload

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.core.parallel import run_tasks, spans
from pullback.data.cases import CaseKind, Cases, Events, Origin, take
from pullback.data.names import match_key
from pullback.data.stored import Stored, stored_array

_EXPECTED = "(cases, channels, times), (cases, times), or a list of (channels, times) arrays"
_SCAN_VALUES = 1 << 20


@dataclass(frozen=True, eq=False)
class Slices:
    """Stretches of long recordings, indexed as (cases, channels, times) but copied only on use."""

    #: Each is (channels, times).
    sources: list[NDArray[Any]]
    #: Case i is `sources[owners[i]][:, starts[i] : stops[i]]`.
    owners: Ints
    starts: Ints
    stops: Ints

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return (self[case] for case in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int | np.integer):
            return self.sources[self.owners[index]][:, self.starts[index] : self.stops[index]]
        if isinstance(index, tuple):
            return np.asarray(self)[index]
        return Slices(self.sources, self.owners[index], self.starts[index], self.stops[index])

    def __reduce__(self) -> tuple[Any, ...]:
        """A task is sent only the stretch of each source that its cases cover."""
        used, owners = np.unique(self.owners, return_inverse=True)
        firsts, lasts = np.full(len(used), self.stops.max(initial=0)), np.zeros(len(used), int)
        np.minimum.at(firsts, owners, self.starts)
        np.maximum.at(lasts, owners, self.stops)
        sources = [self.sources[i][:, a:b] for i, a, b in zip(used, firsts, lasts, strict=True)]
        return Slices, (sources, owners, self.starts - firsts[owners], self.stops - firsts[owners])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        lengths = self.stops - self.starts
        block = np.full((len(self), len(self.sources[0]), lengths.max()), np.nan, dtype)
        spans = np.column_stack([self.owners, self.starts, self.stops]).tolist()
        for padded, (owner, start, stop) in zip(block, spans, strict=True):
            padded[:, : stop - start] = self.sources[owner][:, start:stop]
        return block


@dataclass(frozen=True, eq=False)
class Recordings(Cases):
    """Recordings of the same channels and of any lengths, with what is known about them.

    `read_recordings` makes them, and every estimator takes them as its `X`. `recordings[i]` is
    case i as (channels, times); a slice or an index array gives `Recordings`. NaN inside a case
    marks a missing sample.

    Attributes:
        cases: (cases, channels, times) in any real dtype, perhaps memory-mapped, or a sequence of
            (channels, times) arrays. `X` gives them as one array.
        lengths: (cases,): the samples in each, trailing NaN padding not counted.
        names: (cases,): what messages call each, or None.
        channels: The channels' names, or None.
        rate: Samples a second, or None if it is not known.
        labels: An array (cases,) for each label column. `y` is the one with the classes.
        notes: What was skipped, assumed or resampled in reading.
        origin: For cases that were cut from longer recordings, the `sources` (cases,) that name
            those and the samples `starts` (cases,) at which they start. Else None.
        events: For each case, the `onsets`, `durations` and `labels` of what its file marks, in
            seconds (without a rate, in samples). None if nothing is marked.
        clock_step: The step of a time column whose unit is not known, or None.
        decisions: (role, columns, reason) for whatever was decided about a table.

    Examples:
        >>> import pandas as pd
        >>> table = pd.DataFrame({"id": [1, 1, 1, 2, 2], "x": [0.5, 0.1, 0.3, 0.9, 0.2]})
        >>> data = pb.read_recordings(table)
        >>> len(data), data.channels, data[1].tolist()
        (2, ('x',), [[0.9, 0.2]])
        >>> data.X.shape
        (2, 1, 3)
    """

    cases: NDArray[Any] | list[NDArray[Any]] | Slices | Stored = field(repr=False)
    lengths: Ints = field(repr=False)
    names: NDArray[np.str_] | None = field(default=None, repr=False)
    channels: tuple[str, ...] | None = None
    rate: float | None = None
    labels: Mapping[str, NDArray[Any]] = field(default_factory=dict, repr=False)
    notes: tuple[str, ...] = ()
    origin: Origin | None = field(default=None, repr=False)
    events: list[Events] | None = field(default=None, repr=False)
    clock_step: float | None = field(default=None, repr=False)
    decisions: tuple[tuple[str, str, str], ...] = field(default=(), repr=False)

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return (case[:, :length] for case, length in zip(self.cases, self.lengths, strict=True))

    @overload
    def __getitem__(self, index: int) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | NDArray[Any]) -> "Recordings": ...
    def __getitem__(self, index: Any) -> "NDArray[Any] | Recordings":
        if isinstance(index, int | np.integer):
            return self.cases[index][:, : self.lengths[index]]
        return self._subset(index, cases=take(self.cases, index), lengths=self.lengths[index])

    @property
    def kind(self) -> CaseKind:
        """Always "recordings"."""
        return "recordings"

    @property
    def n_channels(self) -> int:
        """The number of channels, which all cases share."""
        return len(self.cases.channels if isinstance(self.cases, Stored) else self.cases[0])

    @property
    def X(self) -> Floats:
        """The samples as (cases, channels, times), padded with NaN to the longest case."""
        return self.block().copy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.X, dtype=dtype)

    def batches(self, values: int) -> list[slice]:
        """Cut the cases into runs whose `block` holds about `values` numbers, or one case.

        Args:
            values: How many numbers a run should hold.

        Returns:
            Slices that cover the cases, in order.
        """
        max_length = max(values // self.n_channels, 1)
        longest = int(self.lengths.max())
        if longest <= 2 * self.lengths.min():
            return spans(len(self), max(max_length // longest, 1))
        starts, longest = [0], 0
        for case, length in enumerate(self.lengths.tolist()):
            longest = max(longest, length)
            if case > starts[-1] and longest * (case + 1 - starts[-1]) > max_length:
                starts.append(case)
                longest = length
        return [slice(*ends) for ends in zip(starts, [*starts[1:], len(self)], strict=True)]

    def block(self) -> Floats:
        """The samples as kernels take them: float64, C order, read-only, padded with NaN."""
        if isinstance(self.cases, Stored):
            return replace(self, cases=self.cases.load()).block()
        if isinstance(self.cases, list):
            block = np.full((len(self), self.n_channels, self.lengths.max()), np.nan)
            for padded, case in zip(block, self, strict=True):
                padded[:, : case.shape[1]] = case
        else:
            block = np.require(
                self.cases[:, :, : self.lengths.max()], np.float64, ["C", "A", "E"]
            ).view()
        block.flags.writeable = False
        return block

    def sort_keys(self) -> Floats:
        """(cases, 2) samples that order the cases, whatever their own order and their units."""
        if isinstance(self.cases, Stored):
            return self.cases.sort_keys
        if not isinstance(self.cases, np.ndarray):
            return np.array([(case[-1, 0], case[0, case.shape[1] // 2]) for case in self])
        middles = self.cases[np.arange(len(self)), 0, self.lengths // 2]
        return np.column_stack([self.cases[:, -1, 0], middles])

    def with_channels(
        self, channels: Sequence[str] | None, count: int, fill: bool = False
    ) -> "Recordings":
        """These recordings with the `count` channels that a model was fitted on, in its order.

        Channels are matched by name, ignoring letter case, where both sides have names.

        Args:
            channels: The model's channel names, if it has any.
            count: How many channels it has.
            fill: Whether absent channels are missing throughout, with a warning.

        Returns:
            The recordings, reordered if need be.
        """
        if channels is not None and self.channels is not None:
            own = [match_key(name) for name in self.channels]
            wanted = [match_key(name) for name in channels]
            if fill and set(own) < set(wanted):
                absent = [name for name in channels if match_key(name) not in own]
                warnings.warn(f"no samples of {', '.join(absent)}; going by the rest", stacklevel=2)
                rows = ((0, len(absent)), (0, 0))
                padded = [np.pad(x.astype(float), rows, constant_values=np.nan) for x in self]
                whole = replace(self, cases=padded, channels=(*self.channels, *absent))
                return whole.with_channels(channels, count)
            if own != wanted:
                if sorted(own) != sorted(wanted):
                    raise InputError(
                        f"the recordings have channels {', '.join(self.channels)}, "
                        f"but the model was fitted on {', '.join(channels)}"
                    )
                order = [own.index(name) for name in wanted]
                if isinstance(self.cases, Slices):
                    cases: Any = replace(self.cases, sources=[x[order] for x in self.cases.sources])
                elif isinstance(self.cases, Stored):
                    cases = replace(self.cases, channels=tuple(take(self.cases.channels, order)))
                else:
                    cases = [case[order] for case in self.cases]
                return replace(self, cases=cases, channels=tuple(channels))
        if self.n_channels != count:
            hint = "; transpose them" if (self.lengths == count).all() else ""
            raise InputError(
                f"the recordings have {self.n_channels} channels, but the model expects "
                f"(cases, {count}, times){hint}"
            )
        return self


def from_arrays(X: Any, names: Sequence[str] | None = None, n_jobs: int | None = 1) -> Recordings:
    """Check `X` and wrap it without copying. `names` are what errors call the cases."""
    items = X if isinstance(X, list | tuple) and X else [X]
    if hasattr(type(items[0]), "poles"):
        raise InputError(
            "expected recordings, got fitted models; pass the samples that they were fitted to"
        )
    is_list = isinstance(X, list | tuple) and not np.isscalar(items[0])
    if is_list or (getattr(X, "dtype", None) == np.object_ and X.ndim == 1):
        cases: Any = [np.atleast_2d(as_numbers(case)) for case in X]
    elif (cases := stored_array(X)) is None:
        cases = as_numbers(X)
        if cases.ndim not in (2, 3):
            raise InputError(
                f"expected {_EXPECTED}, got shape {cases.shape}. Reshape your data: "
                "one recording x is passed as [x]"
            )
        cases = cases[:, None] if cases.ndim == 2 else cases
    if len(cases) == 0:
        raise InputError("there are no recordings; pass at least one")
    lengths = np.zeros(len(cases), dtype=np.int64)
    recordings = Recordings(cases, lengths, None if names is None else np.asarray(names, dtype=str))
    if isinstance(cases, list):
        for case, samples in enumerate(cases):
            if samples.ndim != 2 or len(samples) != len(cases[0]):
                first = f" and {recordings.describe(0)} has {cases[0].shape}" if case else ""
                raise InputError(
                    f"{recordings.describe(case)} has shape {samples.shape}{first}; give each as "
                    "(channels, times), with the same channels"
                )
            lengths[case] = _unpadded_lengths(samples[None])[0]
    elif isinstance(cases, Stored):
        tasks = [
            (cases[span],) for span in spans(len(cases), max(_SCAN_VALUES * len(X) // X.size, 1))
        ]
        parts = zip(*run_tasks(_scan, tasks, None, "reading"), strict=True)
        lengths[:], cases.sort_keys[:] = map(np.concatenate, parts)
    else:
        tasks = [
            (cases[span],)
            for span in spans(len(cases), max(_SCAN_VALUES // max(cases[0].size, 1), 1))
        ]
        lengths[:] = np.concatenate([*run_tasks(_unpadded_lengths, tasks, n_jobs, local=True)])
    if lengths.min() < 0:
        infinite = recordings.describe(int(lengths.argmin()))
        raise InputError(f"{infinite} contains inf; replace it with NaN to mark a missing sample")
    if not lengths.all():
        raise InputError(f"{recordings.describe(int(lengths.argmin()))} has no samples; remove it")
    return recordings


def refuse_transposed(recordings: Recordings, other_remedy: str = "") -> None:
    """Refuse recordings with so many more channels than samples that the axes must be swapped."""
    channels, longest = recordings.n_channels, int(recordings.lengths.max())
    if channels > 4 * longest:
        raise InputError(
            f"the recordings have {channels} channels of at most {longest} samples; expected "
            f"(cases, channels, times), so transpose them{other_remedy}"
        )


class DataFrameLike(Protocol):
    """A pandas or Polars DataFrame."""

    @property
    def columns(self) -> Any: ...

    def to_numpy(self) -> NDArray[Any]: ...


class MneLike(Protocol):
    """MNE's `Raw` or `Epochs`."""

    @property
    def ch_names(self) -> list[str]: ...

    def get_data(self) -> NDArray[Any]: ...


def is_mne(X: Any) -> bool:
    """Whether `X` is MNE's `Raw` or `Epochs`, told without importing it."""
    return hasattr(X, "ch_names") and hasattr(X, "get_data")


def is_data_frame(X: Any) -> bool:
    """Whether `X` is a pandas or Polars DataFrame, told without importing either."""
    return hasattr(X, "columns") and hasattr(X, "to_numpy")


def as_numbers(values: Any) -> NDArray[Any]:
    if hasattr(values, "toarray"):
        raise InputError("sparse matrices are not recordings; pass X.toarray()")
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufcM":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"expected numbers as {_EXPECTED} ({error}); open files with read_recordings"
        ) from error
    if array.dtype.kind == "M":
        raise InputError("expected measurements, got dates; leave the times out")
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported; pass real and imaginary parts as channels")
    return array


def _scan(block: Any) -> tuple[Ints, Floats]:
    block = block.load() if isinstance(block, Stored) else block
    lengths = _unpadded_lengths(block)
    return lengths, Recordings(block, lengths).sort_keys()


def _unpadded_lengths(block: NDArray[Any]) -> Ints:
    """-1 for a case that holds an infinite value."""
    if block.size == 0 or np.isfinite(block).all():
        return np.full(len(block), block.shape[2] if block.size else 0)
    present = ~np.isnan(block).all(axis=1)
    lengths = np.where(present.any(axis=1), block.shape[2] - present[:, ::-1].argmax(axis=1), 0)
    return np.where(np.isinf(block).any(axis=(1, 2)), -1, lengths)
