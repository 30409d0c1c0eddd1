"""`--scheduler`, which every command with `--jobs` has."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from pullback.cli.options import declare, option
from pullback.core.errors import ClusterError
from pullback.core.extras import import_extra

_Scheduler = Annotated[
    str | None,
    option("ADDRESS", "Work on the Dask cluster with this scheduler, such as tcp://HOST:8786."),
]


def with_scheduler(command: Callable[..., None]) -> Callable[..., None]:
    """The command with the option added, if it does any work in parallel."""
    own = inspect.signature(command).parameters
    if "jobs" not in own:
        return command

    @functools.wraps(command)
    def scheduled(scheduler: str | None, **values: Any) -> None:
        if scheduler is None:
            return command(**values)
        if values["jobs"] != -1:
            raise typer.BadParameter("--scheduler uses every worker, so leave out --jobs.")
        with _cluster(scheduler):
            return command(**values)

    kind = inspect.Parameter.KEYWORD_ONLY
    added = inspect.Parameter("scheduler", kind, default=None, annotation=_Scheduler)
    declare(scheduled, [*own.values(), added])
    return scheduled


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    distributed = import_extra("distributed", "--scheduler")
    from joblib import parallel_config

    if ":" not in address:
        raise typer.BadParameter("--scheduler takes a host and a port, as in tcp://HOST:8786.")
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(
            f"no Dask scheduler answers at {address} ({error}); "
            "give the address that `dask scheduler` prints"
        ) from error
    with client, parallel_config(backend="dask", client=client):
        yield
