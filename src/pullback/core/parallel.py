"""Tiled work on joblib's workers."""

from collections.abc import Callable, Iterable, Iterator, Sized
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs

from pullback.core.progress import track

T = TypeVar("T")


def spans(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into slices of at most `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def run_tasks(
    function: Callable[..., T],
    arguments: Iterable[tuple[Any, ...]],
    n_jobs: int | None,
    name: str | None = None,
    total: int | None = None,
) -> Iterator[T]:
    """Yield `function(*each)` for each of `arguments`, in order, reporting progress as `name`.

    Workers are threads unless a `joblib.parallel_config` chooses another backend, so a task takes
    only the data that it needs and returns its result instead of writing into shared arrays.
    A task should last well under a second, because Ctrl-C is only seen between kernels.
    """
    if isinstance(arguments, Sized):
        total = len(arguments)
    if total == 1 or effective_n_jobs(n_jobs) == 1:
        results: Iterable[T] = (function(*each) for each in arguments)
    else:
        workers = Parallel(n_jobs=n_jobs, prefer="threads", return_as="generator")
        results = workers(delayed(function)(*each) for each in arguments)
    return track(results, name, total)
