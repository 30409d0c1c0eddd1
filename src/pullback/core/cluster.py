"""Tasks on a Dask cluster, through its client. Imported only once Dask is in use."""

import asyncio
import time
import uuid
import warnings
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np
from distributed import Client, Future

from pullback.core.errors import ClusterError, PullbackError
from pullback.core.sealing import Sealed, Sealer

# Dask takes milliseconds over a message, so short tasks share one, within these bounds.
_MESSAGE_SECONDS, _MAX_MESSAGE_BYTES = 1.0, 1 << 22
_MESSAGES_AHEAD = 3
_SMALL_BYTES = 1 << 16


class Cluster:
    """The client and options of joblib's "dask" backend, for one run of tasks."""

    def __init__(self, backend: Any) -> None:
        self.client: Client = backend.client
        self.patience, self.options = backend.wait_for_workers_timeout, backend.submit_kwargs
        self._name, self._sent = f"pullback-{uuid.uuid4().hex}", 0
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
        threads, shared = self.threads(), self._share(function)
        tasks, size, counted = iter(arguments), 1, time.monotonic()
        pending: deque[Future] = deque()
        while True:
            while len(pending) < _MESSAGES_AHEAD * threads:
                # Messages shrink towards the end, so that the workers finish together.
                count = size if total is None else min(size, (total - self._sent) // (2 * threads))
                if (future := self._send(shared, tasks, count)) is None:
                    break
                pending.append(future)
            if not pending:
                return
            results, seconds = self._result(pending.popleft())
            load = seconds / _MESSAGE_SECONDS + sum(r.size for r in results) / _MAX_MESSAGE_BYTES
            size = int(len(results) / max(load, 1 / 16))
            if time.monotonic() > counted + _MESSAGE_SECONDS:
                threads, counted = self.threads(), time.monotonic()
            yield from (each.open() for each in results)

    def sum(self, function: Callable[..., Any], arguments: Iterable[tuple[Any, ...]]) -> Any:
        """The sum of `function(*each)`, which the workers take in order."""
        shared, tasks, total = self._share(function), iter(arguments), cast(Any, None)
        while (term := self._send(shared, tasks, 1)) is not None:
            key = f"sum-{self._name}", self._sent
            total = term if total is None else self._submit(key, _added, [total, term])
        return self._result(total)[0][0].open()

    def _share(self, function: Callable[..., Any]) -> Sealed | Future:
        sealer = Sealer(self.shares)
        sealed = sealer.seal(function)
        if sealed.size < _SMALL_BYTES and not sealer.needed:
            return sealed
        # What is scattered dies with its worker, while a task's input stays with the scheduler.
        return self._submit(f"shared-{self._name}", partial(_open, sealed), sealer.needed)

    def _send(self, shared: Any, tasks: Iterator[tuple[Any, ...]], count: int) -> Future | None:
        """Submit the next `count` tasks, or as many as fit in a message, if any are left."""
        sealer, message, size = Sealer(self.shares), [], 0
        for task in tasks:
            message.append(sealer.seal(task))
            size += message[-1].size
            if len(message) >= count or size >= _MAX_MESSAGE_BYTES:
                break
        self._sent += len(message)
        call = partial(_run, message), [shared, *sealer.needed]
        return self._submit((self._name, self._sent), *call) if message else None

    def _submit(self, key: Any, function: Callable[..., Any], arguments: list[Any]) -> Future:
        with _blaming_the_cluster(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(function, *arguments, key=key, **self.options)

    def _result(self, future: Future) -> tuple[list[Sealed], float]:
        async def fetch() -> Any:
            return await future

        # Even a finished task is waited for, if its result was lost with its worker.
        with _blaming_the_cluster():
            loop = cast(Any, self.client.loop).asyncio_loop
            fetched = asyncio.run_coroutine_threadsafe(fetch(), loop)
            try:
                while not wait([fetched], timeout=1).done:
                    self.threads()
                results, seconds = fetched.result()
            finally:
                fetched.cancel()
        if isinstance(results, Exception):
            raise results
        return results, seconds


def _open(sealed: Sealed, *values: Any) -> Any:
    return sealed.open(*values)


def _run(message: list[Sealed], shared: Any, *values: Any) -> tuple[Any, float]:
    """The results and their time. A task's own exception is a result; Dask's are raised."""
    function, start = shared.open() if isinstance(shared, Sealed) else shared, time.perf_counter()
    try:
        results: Any = [Sealer().seal(function(*task.open(*values))) for task in message]
    except Exception as error:
        results = error
    return results, time.perf_counter() - start


def _added(*outcomes: tuple[Any, float]) -> tuple[Any, float]:
    first, second = (results for results, _ in outcomes)
    errors = [each for each in (first, second) if isinstance(each, Exception)]
    return errors[0] if errors else [Sealer().seal(first[0].open() + second[0].open())], 0.0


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
