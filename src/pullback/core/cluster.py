"""joblib's Dask backend, made safe for results that stream. Imported only once Dask is in use."""

from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from typing import Any

from joblib._dask import DaskDistributedBackend

from pullback.core.parallel import ClusterError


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

    def submit(self, func: Any, callback: Callable[[Any], None]) -> Future[Any]:
        # A task's own exception comes back as its result. Those of the cluster do not, and joblib
        # would wait for ever for a task that no worker can load, or that kills each in turn.
        def finish(outcome: Any) -> None:
            callback(_given_up(outcome) if isinstance(outcome, CancelledError) else outcome)

        def report_failure(done: Future[Any]) -> None:
            if error := done.exception():
                callback(_given_up(error))

        future = super().submit(func, finish)
        future.add_done_callback(report_failure)
        return future


def _given_up(cause: BaseException) -> ClusterError:
    error = ClusterError(
        f"the Dask cluster gave up a task ({type(cause).__name__}: {cause}); check that it is "
        "running, that every machine has this version of pullback, and that memory suffices"
    )
    error.__cause__ = cause
    return error
