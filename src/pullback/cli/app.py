"""The `pullback` command: finds the sub-commands, and turns every failure into one line."""

import gc
import importlib
import io
import os
import pkgutil
import re
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

import pullback
from pullback.cli import commands, progress, signals
from pullback.cli.output import note
from pullback.cli.wiring import wired
from pullback.core.errors import PullbackError

_JOBS = {
    "Start": ("demo", "info"),
    "Learn from labels": ("evaluate", "fit", "predict", "adapt", "enroll"),
    "Without labels": ("monitor", "changes", "cluster", "neighbors", "distances"),
    "Outlines and findings": ("morphospace", "compare", "trend", "modes", "match", "morph"),
    "Cells and video": ("link", "features", "edges", "fill", "segment", "silhouettes"),
    "Research": ("experiments",),
}
_THREAD_POOLS = ("OMP", "OPENBLAS", "MKL", "BLIS")


def main() -> NoReturn:
    """Run the command line as a process of its own."""
    # Work is spread over the cores in tiles; BLAS threads inside each tile would only compete.
    for library in _THREAD_POOLS:
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")
    # Importing Numba and scikit-learn makes many lasting objects. Searching them for garbage, as
    # they are made and again at exit, would be a large part of a short command.
    gc.set_threshold(100_000)
    # On Windows a redirected result would get a code page that cannot spell every label.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    signals.stop_promptly()
    status = run(sys.argv[1:])
    signals.exit_if_stopped()
    if status:
        # What could not be written to a closed pipe or a full disk would be tried again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()
    sys.exit(status)


def run(arguments: Sequence[object]) -> int:
    """Run one command in this process, and return its exit status."""
    words = [str(each) for each in arguments] or ["--help"]
    try:
        with warnings.catch_warnings(), progress.shown():
            warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
            status = _application(words[0])(words, prog_name="pullback", standalone_mode=False)
            sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 1
    except typer.TyperException as error:
        helper = f"pullback {words[0]}" if words[0] in _command_names() else "pullback"
        return _fail(f"{error.format_message()} See '{helper} --help'.", error.exit_code)
    except PullbackError as error:
        return _fail(str(error))
    except OSError as error:
        cause = error.strerror or str(error)
        return _fail(f"{error.filename}: {cause}" if error.filename else cause)
    except MemoryError:
        return _fail("out of memory; use fewer --jobs, or split the data")
    return status or 0


def _command_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(commands.__path__)]


class _ByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for job, names in _JOBS.items():
            with formatter.section(job):
                summaries = (self.commands[name].get_short_help_str(100) for name in names)
                formatter.write_dl([(f"{n:<11}", s) for n, s in zip(names, summaries, strict=True)])


def _application(first_word: str) -> typer.Typer:
    # Help drawn by Rich would take longer to import than NumPy does.
    application = typer.Typer(
        cls=_ByJob,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    application.callback(help=pullback.__doc__)(_global_options)
    names = _command_names()
    for name in [first_word] if first_word in names else names:
        command = importlib.import_module(f"{commands.__name__}.{name}").command
        application.command(name)(wired(command))
    return application


def _print_version(asked: bool) -> None:
    if asked:
        print(f"pullback {pullback.__version__}")
        raise typer.Exit


def _global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Declares the options that come before a command; their callbacks do the work."""


def _fail(message: str, status: int = 1) -> int:
    # Only a list of bad files, which comes indented, keeps its lines.
    note("error: " + re.sub(r"\n+(?![ \n])", " ", message.strip()))
    return status
