"""`pullback edges`."""

from pathlib import Path
from typing import Annotated

from pullback.cli.commands.features import Interval, PixelSize
from pullback.cli.data import DataSource
from pullback.cli.options import PICTURE_SUFFIXES, Json, input_argument, option, output_option
from pullback.cli.tables import check_table, write_columns
from pullback.core.errors import InputError


def command(
    masks: Annotated[Path, input_argument("MASKS", "A sequence of masks or outlines.")],
    output: Annotated[
        Path | None,
        output_option("FILE", "Draw the map (.png, .pdf, .svg), or write it (.csv, .json, .xlsx)."),
    ] = None,
    cell: Annotated[str | None, option("LABEL", "Which object, if there are several.")] = None,
    markers: Annotated[int, option("N", "How many markers follow the edge.")] = 100,
    pixel_size: PixelSize = 1.0,
    interval: Interval = 1.0,
    as_json: Json = False,
) -> None:
    """Map where and when a cell's edge protrudes and retracts.

    The table has a row for each marker and step, with the marker's place as the step begins.
    """
    import numpy as np

    from pullback.data.names import name_some
    from pullback.shapes.edges import edge_velocity

    picture = output if output and output.suffix.lower() in PICTURE_SUFFIXES else None
    table = None if picture else check_table(output)
    shapes = DataSource(masks, "shapes", sequences=True).read(output=output)
    labels = [str(1 if track.key is None else track.key) for track in shapes.tracks]
    chosen = [at for at, label in enumerate(labels) if cell in (None, label)]
    if len(chosen) != 1:
        raise InputError(f"{masks} holds the objects {name_some(labels)}; choose one with --cell")
    edge = edge_velocity(shapes[chosen], markers, pixel_size, interval)
    if picture:
        from pullback.report import axes, edges

        axes.save_picture(edges.edge_velocity(edge, ax=axes.offscreen_axes(axes.WIDE)), picture)
    if as_json or not picture:
        frame, marker = np.nonzero(np.isfinite(edge.velocity.T))
        x, y = edge.markers[frame, marker].T
        columns = {"frame": frame, "time": edge.times[frame], "marker": marker, "x": x, "y": y}
        columns |= {"length": edge.lengths[marker, frame], "velocity": edge.velocity[marker, frame]}
        write_columns(columns, table, as_json)
