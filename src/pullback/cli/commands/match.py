"""`pullback match`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pullback.cli.options import Json
from pullback.cli.output import note, wants_json, write_json, write_table
from pullback.core.atomic import check_file
from pullback.core.errors import InputError

if TYPE_CHECKING:
    from pullback.core.arrays import Floats
    from pullback.shapes.collection import ShapeSet
    from pullback.shapes.matching import Match
    from pullback.shapes.shape import Shape

_PICTURES = (".png", ".jpg", ".jpeg", ".pdf", ".svg")
_TABLES = ("", ".csv", ".json", ".xlsx")


def command(
    first: Annotated[
        Path, typer.Argument(metavar="A", exists=True, help="A mask, an outline or a sequence.")
    ],
    second: Annotated[
        Path | None,
        typer.Argument(metavar="[B]", exists=True, help="The same; by default A's next shape."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o",
            "--output",
            metavar="FILE",
            help="Draw the match (.png, .pdf, .svg), or write its table (.csv, .json, .xlsx).",
        ),
    ] = None,
    frames: Annotated[
        tuple[int, int] | None,
        typer.Option(metavar="I J", help="Which frame or shape of A and of B, counted from 0."),
    ] = None,
    invariance: Annotated[
        str,
        typer.Option(
            metavar="NAMES",
            help="What to take out: none, or any of translation,scale,rotation,mirror.",
        ),
    ] = "translation",
    landmark: Annotated[
        list[str] | None,
        typer.Option(metavar="XA,YA,XB,YB", help="A known pair of points. Can be repeated."),
    ] = None,
    closed: Annotated[
        bool | None,
        typer.Option(
            "--closed/--open", help="Whether outlines in tables are rings or open curves."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Find where each point of outline A goes on outline B, and draw or list it."""
    suffix = output.suffix.lower() if output else ""
    if output is not None:
        if suffix not in _PICTURES + _TABLES:
            raise InputError(f"cannot write {output}; name a .png, .pdf, .svg, .csv or .json file")
        check_file(output, inputs=[first, second])
    from pullback.io.shapes import read_shapes
    from pullback.shapes.matching import match

    landmarks = _parse_landmarks(landmark) if landmark else None
    paths = dict.fromkeys([first, second or first])
    read = {path: read_shapes(path, closed=closed) for path in paths}
    note(*(f"{path.name}: {line}" for path, shapes in read.items() for line in shapes.notes))
    i, j = frames or (0, 0 if second else 1)
    a, a_name = _pick(read[first], i, first)
    b, b_name = _pick(read[second or first], j, second or first)
    names = [name.strip() for name in invariance.split(",") if name.strip() != "none"]
    found = match(a, b, invariance=names, landmarks=landmarks)
    if output is not None and suffix in _PICTURES:
        from pullback.report.axes import WIDE, offscreen_axes, save_picture
        from pullback.report.correspondence import correspondence

        save_picture(correspondence(found, names=(a_name, b_name), ax=offscreen_axes(WIDE)), output)
        if as_json:
            _write_points(found, None, as_json)
    else:
        _write_points(found, output, as_json)
    vanished, appeared = a.weights @ found.vanished, b.weights @ found.appeared
    note(
        f"Matched {a_name} to {b_name}: energy {found.energy:.3g}; "
        f"{vanished / a.perimeter:.0%} vanishes and {appeared / b.perimeter:.0%} appears."
    )
    if output is None and not as_json:
        note("For a picture, add -o match.png.")


def _parse_landmarks(texts: list[str]) -> "Floats":
    import numpy as np

    try:
        pairs = np.array([text.split(",") for text in texts], float).reshape(len(texts), 2, 2)
    except ValueError as error:
        raise InputError("--landmark takes four numbers, as in 10,20,14,25") from error
    return pairs.transpose(1, 0, 2)


def _pick(shapes: "ShapeSet", index: int, path: Path) -> "tuple[Shape, str]":
    """One of the file's shapes, frames of sequences included, and its name."""
    from pullback.shapes.inputs import as_shape

    frames = shapes.frames()
    if not 0 <= index < len(frames):
        remedy = "give a second file" if len(frames) == 1 else "choose others with --frames"
        raise InputError(f"{path} has no shape {index}, as it holds {len(frames)}; {remedy}")
    name = path.name if len(frames) == 1 else f"{path.name} [{index}]"
    return as_shape(frames[index : index + 1]), name


def _write_points(found: "Match", output: Path | None, as_json: bool) -> None:
    source, ends = found.source, found.source.points + found.field
    if wants_json(output, as_json):
        result = {
            "energy": found.energy,
            "points": source.points,
            "rings": source.ring_index,
            "matches": ends,
            "vanished": found.vanished,
            "appeared_points": found.target.points[found.appeared],
        }
        write_json(result, output)
    else:
        columns = (source.ring_index, *source.points.T, *ends.T, found.vanished.astype(int))
        header = ("ring", "x", "y", "matched_x", "matched_y", "vanished")
        write_table(header, zip(*columns, strict=True), output)
