"""Cases that stay where they lie, in files or on a Dask cluster, until a task needs them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from operator import getitem
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Floats, Ints, mapped_file
from pullback.core.parallel import active_cluster, run_tasks, spans
from pullback.data.cases import take

_CASES_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Stored:
    """Indexed as (cases, channels, times). It is pickled as references, and unpickled as cases."""

    #: Gives some rows of a source.
    read: Callable[[Any, Ints], Any]
    sources: list[Any]
    #: Case i is row `rows[i]` of `sources[owners[i]]`.
    owners: Ints
    rows: Ints
    #: Which of a source's channels are used, in order.
    channels: tuple[int, ...]
    #: (cases, 2), as `Recordings.sort_keys` gives them.
    sort_keys: Floats

    @classmethod
    def of(cls, read: Any, sources: list[Any], counts: Any, channels: int) -> "Stored":
        """All the rows of sources that hold `counts` cases each. The keys are left to fill in."""
        owners = np.repeat(np.arange(len(sources)), counts)
        rows = np.arange(len(owners)) - np.searchsorted(owners, owners)
        return cls(read, sources, owners, rows, tuple(range(channels)), np.zeros((len(rows), 2)))

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return (case for span in spans(len(self), _CASES_AT_ONCE) for case in self[span].load())

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int | np.integer):
            return self[[index]].load()[0]
        owners, rows, keys = self.owners[index], self.rows[index], self.sort_keys[index]
        return replace(self, owners=owners, rows=rows, sort_keys=keys)

    def __reduce__(self) -> tuple[Any, ...]:
        used, owners = np.unique(self.owners, return_inverse=True)
        sources = [self.sources[each] for each in used.tolist()]
        return _load, (self.read, sources, owners, self.rows, self.channels, 1)

    def load(self) -> Any:
        """The cases, as an array or a list. Workers pick them out, if there are any."""
        n_jobs = 1 if isinstance(self.sources[0], np.ndarray) else None
        return _load(self.read, self.sources, self.owners, self.rows, self.channels, n_jobs)


def stored_array(X: Any) -> Stored | None:
    """A Dask or memory-mapped array of cases, if a cluster is in use and can reach it."""
    file, is_dask = mapped_file(X), hasattr(X, "to_delayed") and hasattr(X, "rechunk")
    if not (is_dask or file is not None) or (cluster := active_cluster()) is None:
        return None
    if X.ndim not in (2, 3) or X.dtype.kind not in "biuf" or not X.size > 0:
        return None
    X = X[:, None] if X.ndim == 2 else X
    if file is not None:
        return Stored.of(_rows_of, [X], len(X), X.shape[1]) if cluster.shares(file) else None
    X = X.rechunk({1: -1, 2: -1})
    blocks = cluster.client.compute(X.to_delayed().ravel().tolist())
    return Stored.of(_rows_of, blocks, X.chunks[0], X.shape[1])


def _rows_of(block: Any, rows: Ints) -> NDArray[Any]:
    if isinstance(block, np.ndarray):
        return block[rows]
    # Only a worker is handed the block itself.
    return block.client.submit(getitem, block, rows).result()


def _load(
    read: Any, sources: list[Any], owners: Ints, rows: Ints, channels: Any, n_jobs: int | None
) -> Any:
    order = np.argsort(owners, kind="stable")
    used, starts = np.unique(owners[order], return_index=True)
    wanted = np.split(rows[order], starts[1:])
    tasks = [(sources[owner], each) for owner, each in zip(used.tolist(), wanted, strict=True)]
    parts = list(run_tasks(read, tasks, n_jobs))
    is_array = isinstance(parts[0], np.ndarray)
    cases = np.concatenate(parts) if is_array else [case for part in parts for case in part]
    cases = take(cases, np.argsort(order))
    return (
        cases if channels == tuple(sorted(channels)) else [case[list(channels)] for case in cases]
    )
