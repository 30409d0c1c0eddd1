"""What recordings and shapes have in common: names, labels, notes, and where cases come from."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.data.names import CLASS_NAMES, match_key

CaseKind = Literal["recordings", "sequences", "shapes"]


@dataclass(frozen=True, eq=False)
class Origin:
    """Where cases were cut from. Cases of one source are not independent of each other."""

    #: (cases,): the name of each case's recording or film.
    sources: NDArray[np.str_]
    #: (cases,): the sample or frame of its source at which each case starts.
    starts: Ints
    #: (length, step) in samples or frames, if the cases are sliding windows.
    window: tuple[int, int] | None = None

    def __getitem__(self, index: Any) -> "Origin":
        return Origin(self.sources[index], self.starts[index], self.window)


@dataclass(frozen=True, eq=False)
class Events:
    """Labelled stretches of one case, in seconds from its start (without a rate, in samples)."""

    onsets: Floats
    #: Zero for an instant.
    durations: Floats
    labels: NDArray[np.str_]

    def __len__(self) -> int:
        return len(self.onsets)


class Cases(ABC):
    """The base of `Recordings` and `ShapeSet`. A slice or an index array gives a subset."""

    names: NDArray[np.str_] | None
    #: One array a label column, with one entry a case.
    labels: Mapping[str, NDArray[Any]]
    #: What was skipped or changed in reading.
    notes: tuple[str, ...]
    origin: Origin | None
    #: One for each case, where its file marks events.
    events: list[Events] | None

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, index: Any) -> Any: ...

    @property
    @abstractmethod
    def kind(self) -> CaseKind:
        """What the cases are, in the words of an estimator's `takes`."""

    @property
    def y(self) -> NDArray[Any] | None:
        """The class labels: the column with a usual name for them, or else the only column.

        None if there is no label column. With several and no usual name, use `labels[name]`.
        """
        by_key = {match_key(name): values for name, values in self.labels.items()}
        usual = [by_key[name] for name in ("y", *CLASS_NAMES) if name in by_key]
        if not usual and len(by_key) > 1:
            raise InputError(
                f"there are several label columns ({', '.join(self.labels)}); use .labels[name]"
            )
        return next(iter(usual or by_key.values()), None)

    def describe(self, case: int) -> str:
        """How a message names a case.

        Args:
            case: Its index.

        Returns:
            Its name, or else words such as "case 3".
        """
        return f"case {case}" if self.names is None else str(self.names[case])

    def _subset(self, index: Any, **own: Any) -> Self:
        """The cases at `index`, given the fields that the subclass has selected itself."""
        return replace(  # type: ignore[type-var]
            self,
            names=None if self.names is None else self.names[index],
            labels={column: values[index] for column, values in self.labels.items()},
            origin=None if self.origin is None else self.origin[index],
            events=self.events and take(self.events, index),
            **own,
        )


#: Recordings, shapes or sequences: as a reader gives them, as arrays, or as a list of cases.
CasesLike = Cases | ArrayLike | Iterable[Any]


def take(items: Any, index: Any) -> Any:
    """The items at a slice, index array or mask: of a batch, a list or a pandas object."""
    if not isinstance(items, list | tuple) or isinstance(index, slice):
        return getattr(items, "iloc", items)[index]
    return [items[each] for each in np.arange(len(items))[index]]
