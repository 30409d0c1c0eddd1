"""`pullback match`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import pullback as pb
from pullback.cli.options import Json, PictureOrTable, option, picture_or_table
from pullback.cli.output import note, wants_json, write_json
from pullback.cli.reports import save_panels
from pullback.cli.shape_arguments import Invariance, Pair, invariances
from pullback.cli.tables import write_table
from pullback.core.errors import InputError


def command(
    pair: Pair,
    output: PictureOrTable = None,
    invariance: Invariance = "translation",
    landmark: Annotated[
        list[str] | None, option("XA,YA,XB,YB", "A known pair of points. Can be repeated.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Find where each point of outline A goes on outline B, and draw or list it."""
    picture, table = picture_or_table(output)

    landmarks = _parse_landmarks(landmark) if landmark else None
    (a, a_name, _), (b, b_name, _) = pair.read()
    found = pb.match(a, b, invariance=invariances(invariance), landmarks=landmarks)
    if picture:
        from pullback.report.axes import WIDE
        from pullback.report.correspondence import correspondence

        save_panels(picture, [partial(correspondence, found, names=(a_name, b_name))], WIDE)
    if as_json or not picture:
        _write_points(found, table, as_json)
    vanished, appeared = a.weights @ found.vanished, b.weights @ found.appeared
    note(
        f"Matched {a_name} to {b_name}: energy {found.energy:.3g}; "
        f"{vanished / a.perimeter:.0%} vanishes and {appeared / b.perimeter:.0%} appears."
    )
    if output is None and not as_json:
        note("For a picture, add -o match.png.")


def _parse_landmarks(texts: list[str]) -> Any:
    import numpy as np

    try:
        pairs = np.array([text.split(",") for text in texts], float).reshape(len(texts), 2, 2)
    except ValueError as error:
        raise InputError("--landmark takes four numbers, as in 10,20,14,25") from error
    return pairs.transpose(1, 0, 2)


def _write_points(found: "pb.Match", output: Path | None, as_json: bool) -> None:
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
