"""Tasks on a Dask cluster, through its client. Imported only once Dask is in use."""

import time
import uuid
import warnings
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Client, Future

from pullback.core.errors import ClusterError, PullbackError
from pullback.core.sealing import Sealed, Sealer

# Dask takes milliseconds over a message, so short tasks share one, within these bounds.
_MESSAGE_SECONDS, _MAX_MESSAGE_BYTES = 0.5, 1 << 22
_MESSAGES_AHEAD = 3
_SMALL_BYTES = 1 << 16


class Cluster:
    """The client and options of joblib's "dask" backend, for one run of tasks."""

    def __init__(self, backend: Any) -> None:
        self.client: Client = backend.client
        self.patience, self.options = backend.wait_for_workers_timeout, backend.submit_kwargs
        self._shared: dict[Any, bool] = {}

    def threads(self) -> int:
        """The workers' threads. If there are none, some are waited for."""
        deadline = time.monotonic() + self.patience
        with _blaming_the_cluster():
            while not (count := sum(self.client.nthreads().values())) and self.patience:
                if time.monotonic() > deadline:
                    raise ClusterError(
                        f"the Dask cluster has had no workers for {self.patience:g} seconds; "
                        "start some with `dask worker`, and run this again"
                    )
                time.sleep(0.1)
        return max(count, 1)

    def shares(self, file: "np.memmap[Any, Any]") -> bool:
        """Whether every worker has this mapped file under the same path."""
        place = file.filename, file.offset, min(file.nbytes, _SMALL_BYTES)
        if place not in self._shared:
            self.threads()
            with _blaming_the_cluster():
                theirs = set(self.client.run(_checksum, *place).values())
            # The path may have been given to another file since this one was mapped.
            self._shared[place] = theirs == {
                zlib.crc32(file.ravel("K").view("u1")[: place[2]].data)
            }
        return self._shared[place]

    def shares_path(self, path: Path) -> bool:
        try:
            return self.shares(np.memmap(path, mode="r"))
        except (OSError, ValueError):
            # The reader says what is wrong with it.
            return False

    def run(
        self, function: Callable[..., Any], arguments: Iterable[tuple[Any, ...]], total: int | None
    ) -> Iterator[Any]:
        """Yield `function(*each)` in order. The function, with all that it holds, is sent once."""
        threads, name, sealer = self.threads(), f"pullback-{uuid.uuid4().hex}", Sealer(self.shares)
        sealed = sealer.seal(function)
        # What is scattered dies with its worker, while a task's input stays with the scheduler.
        is_large = sealed.size > _SMALL_BYTES or sealer.needed
        shared = self._submit(f"shared-{name}", sealed.open, sealer.needed) if is_large else sealed
        tasks, sent, size = iter(arguments), 0, 1
        pending: deque[Future] = deque()
        while True:
            while len(pending) < _MESSAGES_AHEAD * threads:
                # Messages shrink towards the end, so that the workers finish together.
                count = size if total is None else min(size, (total - sent) // (2 * threads))
                sealer = Sealer(self.shares)
                if not (message := _message(sealer, tasks, count)):
                    break
                work = partial(_run, message)
                pending.append(self._submit((name, sent), work, [shared, *sealer.needed]))
                sent += len(message)
            if not pending:
                return
            results, seconds = self._result(pending.popleft())
            if isinstance(results, Exception):
                raise results
            load = seconds / _MESSAGE_SECONDS + sum(r.size for r in results) / _MAX_MESSAGE_BYTES
            size, threads = int(len(results) / max(load, 1 / 16)), self.threads()
            yield from (each.open() for each in results)

    def _submit(self, key: Any, function: Callable[..., Any], arguments: list[Any]) -> Future:
        with _blaming_the_cluster(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(function, *arguments, key=key, **self.options)

    def _result(self, future: Future) -> Any:
        with _blaming_the_cluster():
            while not future.done():
                try:
                    future.exception(timeout=1)
                except TimeoutError:
                    self.threads()
            return future.result()


def _message(sealer: Sealer, tasks: Iterator[tuple[Any, ...]], count: int) -> list[Sealed]:
    message, size = [], 0
    for task in tasks:
        message.append(sealer.seal(task))
        size += message[-1].size
        if len(message) >= count or size >= _MAX_MESSAGE_BYTES:
            break
    return message


def _run(message: list[Sealed], shared: Any, *values: Any) -> tuple[Any, float]:
    """The results and their time. A task's own exception is a result; Dask's are raised."""
    function, start = shared.open() if isinstance(shared, Sealed) else shared, time.perf_counter()
    try:
        results: Any = [Sealer().seal(function(*task.open(*values))) for task in message]
    except Exception as error:
        results = error
    return results, time.perf_counter() - start


def _checksum(path: PathLike[str], offset: int, size: int) -> int | None:
    try:
        return zlib.crc32(np.fromfile(path, np.uint8, size, offset=offset).data)
    except OSError:
        return None


@contextmanager
def _blaming_the_cluster() -> Iterator[None]:
    try:
        yield
    except PullbackError:
        raise
    except Exception as error:
        raise ClusterError(
            f"the Dask cluster gave up a task ({type(error).__name__}: {error}); check that it is "
            "running, that every machine has this version of pullback, and that memory suffices"
        ) from error
