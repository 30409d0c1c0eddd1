"""Arguments and options that several commands share, and short ways to declare others."""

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


def choice(text: str, *names: str) -> Any:
    """For a `Literal`, whose values the help lists."""
    return typer.Option(*names, help=text)


def flag(names: str, text: str) -> Any:
    return typer.Option(names, help=text)


def output_option(metavar: str, text: str, **settings: Any) -> Any:
    return option(metavar, text, "-o", "--output", **settings)


def input_argument(metavar: str, text: str, **settings: Any) -> Any:
    """A path that must exist."""
    return typer.Argument(metavar=metavar, help=text, exists=True, **settings)


def _some_workers(jobs: int) -> int:
    if jobs == 0:
        raise typer.BadParameter("give a number of cores, or -1 for all.")
    return jobs


def _picture_file(path: Path | None) -> Path | None:
    if path is not None and path.suffix.lower() not in PICTURE_SUFFIXES:
        raise InputError(f"cannot draw {path}; name a .png, .pdf or .svg file")
    return path


def picture_or_table(output: Path | None) -> tuple[Path | None, Path | None]:
    """(picture, table), of which `output` is one by its suffix."""
    if output and output.suffix.lower() in PICTURE_SUFFIXES:
        return output, None
    return None, check_table(output)


def _html_file(path: Path | None) -> Path | None:
    if path is not None and path.suffix.lower() not in PAGE_SUFFIXES:
        raise typer.BadParameter("name an .html file.")
    return path


Model = Annotated[Path, input_argument("MODEL", "A saved model.", dir_okay=False)]
Label = Annotated[str | None, option("COLUMN", "The column that holds each case's class.")]
KnownLabel = Annotated[
    str | None, option("COLUMN", "A column of known labels, to show beside the result.")
]
Group = Annotated[
    str | None, option("COLUMN", "The column of each case's person, session, machine or film.")
]
Picture = Annotated[
    Path | None,
    option("FILE", "Draw a .png, .pdf or .svg.", "--plot", "--picture", callback=_picture_file),
]
ModelOutput = Annotated[Path, output_option("MODEL", "The model file to write.")]
Closed = Annotated[
    bool | None, flag("--closed/--open", "Whether outlines in tables are rings or open curves.")
]
TableOutput = Annotated[
    Path | None,
    output_option("FILE", "Write to this .csv, .tsv, .json or .xlsx file.", callback=check_table),
]
PictureOrTable = Annotated[
    Path | None,
    output_option(
        "FILE", "Draw a picture (.png, .pdf, .svg), or write a table (.csv, .json, .xlsx)."
    ),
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
