"""What every command gets for nothing: groups of options, checked outputs, and --scheduler."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import is_dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from pullback.cli.data import DataSource
from pullback.cli.options import option
from pullback.core.atomic import check_file
from pullback.core.errors import ClusterError, InputError
from pullback.core.extras import import_extra

_Scheduler = Annotated[
    str | None,
    option("ADDRESS", "Work on the Dask cluster with this scheduler, such as tcp://HOST:8786."),
]
#: An output that the help shows as one of these may be a folder, which its command checks.
_FOLDERS = ("DIR", "PATH")


def wired(command: Callable[..., None]) -> Callable[..., None]:
    """`command` as Typer takes it. A parameter that is a dataclass has an option for each field."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {n: x.annotation for n, x in own.items() if is_dataclass(x.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}
    flat = {name: each for name, each in own.items() if name not in groups}
    for each in fields.values():
        flat |= each
    if "jobs" in own:
        flat["scheduler"] = own["jobs"].replace(
            name="scheduler", default=None, annotation=_Scheduler
        )

    @functools.wraps(command)
    def run(scheduler: str | None = None, **values: Any) -> None:
        given = dict(values)
        for name, group in groups.items():
            values[name] = group(*map(values.pop, fields[name]))
        _check_outputs(given, flat, values.get("source"))
        with nullcontext() if scheduler is None else _cluster(scheduler, values["jobs"]):
            command(**values)

    keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in flat.values()]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in keywords}
    return run


def _check_outputs(
    values: Mapping[str, Any], parameters: Mapping[str, Any], source: DataSource | None
) -> None:
    """Refuse, before any work, a file that cannot be written, is an input, or is named twice."""
    options = {name: parameters[name].annotation.__metadata__[0] for name in values}
    paths = [(value, options[name]) for name, value in values.items() if isinstance(value, Path)]
    inputs = [path for path, each in paths if each.exists]
    # These two may name a file, or something else.
    inputs += [Path(values[name]) for name in ("metric", "normal") if values.get(name)]
    folders = [path for path, each in paths if each.metavar in _FOLDERS]
    files = [path for path, each in paths if not each.exists and each.metavar not in _FOLDERS]
    if len({*map(Path.resolve, files)}) < len(files):
        raise InputError(f"each output needs a name of its own; got {', '.join(map(str, files))}")
    for file in files:
        # A folder of results is made before anything is written into it.
        if file.parent.exists() or file.parent not in folders:
            sources = (source if source and source.path == x else DataSource(x) for x in inputs)
            check_file(file, (path for each in sources for path in each.files()))


@contextmanager
def _cluster(address: str, jobs: int) -> Iterator[None]:
    if jobs != -1:
        raise typer.BadParameter("--scheduler uses every worker, so leave out --jobs.")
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
