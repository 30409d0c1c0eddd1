"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".pdf", ".svg")
PAGE_SUFFIXES = (".html", ".htm")


def _some_workers(jobs: int) -> int:
    if jobs == 0:
        raise typer.BadParameter("give a number of cores, or -1 for all.")
    return jobs


def _html_file(path: Path | None) -> Path | None:
    if path is not None and path.suffix.lower() not in PAGE_SUFFIXES:
        raise typer.BadParameter("name an .html file.")
    return path


Data = Annotated[
    Path,
    typer.Argument(
        metavar="DATA",
        exists=True,
        help="One file, a folder with a sub-folder a class, or a CSV manifest with a path column.",
    ),
]
Model = Annotated[
    Path,
    typer.Argument(metavar="MODEL", exists=True, dir_okay=False, help="A saved model."),
]
Label = Annotated[
    str | None,
    typer.Option("--label", metavar="COLUMN", help="The column that holds each case's class."),
]
TableOutput = Annotated[
    Path | None,
    typer.Option(
        "-o",
        "--output",
        metavar="FILE",
        help="Write to this .csv, .json or .xlsx file instead of standard output.",
    ),
]
Report = Annotated[
    Path | None,
    typer.Option(metavar="HTML", callback=_html_file, help="Write a report, as one web page."),
]
Json = Annotated[bool, typer.Option("--json", help="Give the result as JSON.")]
Jobs = Annotated[
    int,
    typer.Option(
        "-j", "--jobs", metavar="N", callback=_some_workers, help="Cores to use; -1 is all."
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option(
        "--scheduler",
        metavar="ADDRESS",
        help="Work on the Dask cluster with this scheduler, such as tcp://HOST:8786.",
    ),
]
