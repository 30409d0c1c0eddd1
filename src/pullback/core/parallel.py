"""Tiled work on joblib's workers."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from copy import copy
from functools import partial, reduce
from itertools import starmap
from operator import iadd
from typing import TYPE_CHECKING, Any, TypeVar

from joblib import Parallel, cpu_count, delayed, effective_n_jobs, parallel_config
from joblib.parallel import ThreadingBackend, get_active_backend

from pullback.core.arrays import Floats
from pullback.core.blas import one_blas_thread
from pullback.core.progress import track

if TYPE_CHECKING:
    from pullback.core.cluster import Cluster

T = TypeVar("T")

# Enough that a slow task leaves no worker idle, and few enough that waiting results stay small.
_TASKS_AHEAD = 4
_CACHED_VALUES = 1 << 21


def spans(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into slices of at most `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def with_jobs(estimator: Any, n_jobs: int | None) -> Any:
    """A fitted part of an estimator with that estimator's workers; the part itself is unchanged."""
    if estimator.n_jobs != n_jobs:
        estimator = copy(estimator)
        estimator.n_jobs = n_jobs
    return estimator


def run_tasks(
    function: Callable[..., T],
    arguments: Iterable[tuple[Any, ...]],
    n_jobs: int | None,
    name: str | None = None,
    total: int | None = None,
    *,
    local: bool = False,
) -> Iterator[T]:
    """Yield `function(*each)` for each of `arguments`, in order, reporting progress as `name`.

    Workers are threads unless a `joblib.parallel_config` chooses another backend, so a task takes
    only the data that it needs and returns its result instead of writing into shared arrays.
    What all tasks need, such as a fitted model, belongs in `function`: a cluster gets that once.
    Tasks that cost more to send than to do are `local`, and always run on threads.
    A task should last well under a second, because Ctrl-C is only seen between kernels.
    """
    if isinstance(arguments, Sized):
        total = len(arguments)
    if total == 1 or n_jobs == 1:
        workers = 1
    elif cluster := active_cluster():
        if not local:
            return track(cluster.run(partial(_run_alone, function), arguments, total), name, total)
        workers = cpu_count()
    else:
        workers = effective_n_jobs(n_jobs)
    if workers == 1:
        return track(starmap(one_blas_thread(function), arguments), name, total)
    backend = get_active_backend(prefer="threads")[0]
    if type(backend) is ThreadingBackend:
        return track(_on_threads(function, arguments, workers), name, total)
    if local:
        return track(_on_threads(function, arguments, min(workers, cpu_count())), name, total)
    streams = getattr(backend, "supports_return_generator", True)
    pool = Parallel(workers, backend, "generator" if streams else "list")
    return track(pool(delayed(_run_alone)(function, *each) for each in arguments), name, total)


def sum_tasks(
    function: Callable[..., Floats],
    arguments: Iterable[tuple[Any, ...]],
    n_jobs: int | None,
    name: str,
    total: int,
    *,
    local: bool = False,
) -> Floats:
    """The sum of what `run_tasks` would yield. A cluster returns the sum alone."""
    if not local and n_jobs != 1 and (cluster := active_cluster()):
        return cluster.sum(partial(_run_alone, function), arguments)
    return reduce(iadd, run_tasks(function, arguments, n_jobs, name, total, local=local))


def active_cluster() -> "Cluster | None":
    """The Dask cluster that a `joblib.parallel_config` has chosen, if any."""
    backend = get_active_backend(prefer="threads")[0]
    if not hasattr(backend, "client"):
        return None
    from pullback.core.cluster import Cluster

    return Cluster(backend)


def run_in_place(
    function: Callable[..., object], arguments: Iterable[tuple[Any, ...]], n_jobs: int | None
) -> None:
    """Run tasks that each write their own part of a shared array, and so stay on threads."""
    deque(run_tasks(function, arguments, n_jobs, local=True), maxlen=0)


def by_columns(function: Callable[[slice], T], table: Floats, n_jobs: int | None) -> list[T]:
    """`function` on each run of a table's columns, few enough to stay in the processor's cache."""
    runs = spans(table.shape[1], max(_CACHED_VALUES // len(table), 256))
    return list(run_tasks(function, [(each,) for each in runs], n_jobs, local=True))


def _on_threads(
    function: Callable[..., T], arguments: Iterable[tuple[Any, ...]], workers: int
) -> Iterator[T]:
    """joblib's own threads poll for results every 10 ms, which is longer than many tasks take."""
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[T]] = deque()
    try:
        for each in arguments:
            pending.append(pool.submit(_run_alone, function, *each))
            if len(pending) > _TASKS_AHEAD * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _run_alone(function: Callable[..., T], *arguments: Any) -> T:
    """All workers are busy already, so a task starts no tasks of its own."""
    with parallel_config(backend="sequential"), one_blas_thread:
        return function(*arguments)
