"""joblib's Dask backend, made safe for results that stream. Imported only once Dask is in use."""

from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from functools import partial
from typing import Any

import cloudpickle
from joblib._dask import DaskDistributedBackend

from pullback.core.errors import ClusterError

# Dask takes milliseconds to handle a message, so joblib joins short tasks. These bound its memory.
_MOST_TASKS_A_MESSAGE, _MOST_BYTES_A_MESSAGE = 32, 1 << 22


class OneRun(DaskDistributedBackend):
    """The chosen backend's cluster and options, for one run of tasks.

    A backend stops collecting results when any run on it ends, so runs that overlap cannot share.
    """

    def __init__(self, chosen: DaskDistributedBackend) -> None:
        super().__init__(
            client=chosen.client,
            wait_for_workers_timeout=chosen.wait_for_workers_timeout,
            **chosen.submit_kwargs,
        )
        self._most_tasks = 1

    def compute_batch_size(self) -> int:
        self._effective_batch_size: int = min(super().compute_batch_size(), self._most_tasks)
        return self._effective_batch_size

    def submit(self, func: Any, callback: Callable[[Any], None]) -> Future[Any]:
        # As plain bytes, a task's many small arrays are not unpacked and repacked by the scheduler.
        sealed = [cloudpickle.dumps(task) for task in func.items]
        func.items = [(partial(_open_and_run, task), (), {}) for task in sealed]
        fitting = _MOST_BYTES_A_MESSAGE // max(map(len, sealed))
        self._most_tasks = min(max(fitting, 1), _MOST_TASKS_A_MESSAGE)

        # A task's own exception comes back as its result. Those of the cluster do not, and joblib
        # would wait for ever for a task that kills each worker in turn.
        def finish(outcome: Any) -> None:
            callback(_given_up(outcome) if isinstance(outcome, CancelledError) else outcome)

        def report_failure(done: Future[Any]) -> None:
            if error := done.exception():
                callback(_given_up(error))

        future = super().submit(func, finish)
        future.add_done_callback(report_failure)
        return future


def _open_and_run(sealed: bytes) -> Any:
    function, arguments, keywords = cloudpickle.loads(sealed)
    return function(*arguments, **keywords)


def _given_up(cause: BaseException) -> ClusterError:
    error = ClusterError(
        f"the Dask cluster gave up a task ({type(cause).__name__}: {cause}); check that it is "
        "running, that every machine has this version of pullback, and that memory suffices"
    )
    error.__cause__ = cause
    return error
