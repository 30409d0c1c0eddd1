"""Arguments and options that several commands share, and short ways to declare others."""

import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from pullback.cli.tables import check_table
from pullback.core.errors import InputError

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".pdf", ".svg")
PAGE_SUFFIXES = (".html", ".htm")
MASK_FORMATS = "A folder of PNGs, or a .tif, .json (COCO) or .zip (ImageJ) file."


def option(metavar: str, text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, **settings)


def flag(names: str, text: str) -> Any:
    return typer.Option(names, help=text)


def output_option(metavar: str, text: str, **settings: Any) -> Any:
    return option(metavar, text, "-o", "--output", **settings)


def input_argument(metavar: str, text: str, **settings: Any) -> Any:
    """A path that must exist."""
    return typer.Argument(metavar=metavar, help=text, exists=True, **settings)


def declare(command: Callable[..., None], parameters: Iterable[inspect.Parameter]) -> None:
    """Make Typer see `parameters` on a wrapper that takes any keywords."""
    keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
    command.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in keywords}


def _some_workers(jobs: int) -> int:
    if jobs == 0:
        raise typer.BadParameter("give a number of cores, or -1 for all.")
    return jobs


def picture_file(path: Path | None) -> Path | None:
    if path is not None and path.suffix.lower() not in PICTURE_SUFFIXES:
        raise InputError(f"cannot draw {path}; name a .png, .pdf or .svg file")
    return path


def _html_file(path: Path | None) -> Path | None:
    if path is not None and path.suffix.lower() not in PAGE_SUFFIXES:
        raise typer.BadParameter("name an .html file.")
    return path


Model = Annotated[Path, input_argument("MODEL", "A saved model.", dir_okay=False)]
Label = Annotated[str | None, option("COLUMN", "The column that holds each case's class.")]
KnownLabel = Annotated[
    str | None, option("COLUMN", "A column of known labels, to show beside the result.")
]
Closed = Annotated[
    bool | None, flag("--closed/--open", "Whether outlines in tables are rings or open curves.")
]
TableOutput = Annotated[
    Path | None,
    output_option("FILE", "Write to this .csv, .tsv, .json or .xlsx file.", callback=check_table),
]
FolderOutput = Annotated[Path, output_option("DIR", "The folder for the results.")]
Overwrite = Annotated[bool, flag("--overwrite", "Replace an earlier result, but never an input.")]
Report = Annotated[
    Path | None, option("HTML", "Write a report, as one web page.", callback=_html_file)
]
Json = Annotated[bool, flag("--json", "Give the result as JSON.")]
Jobs = Annotated[
    int, option("N", "Cores to use; -1 is all.", "-j", "--jobs", callback=_some_workers)
]
