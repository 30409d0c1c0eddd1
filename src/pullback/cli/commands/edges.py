"""`pullback edges`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import pullback as pb
from pullback.cli.commands.features import Interval, PixelSize
from pullback.cli.data import DataSource
from pullback.cli.options import Json, PictureOrTable, input_argument, option, picture_or_table
from pullback.cli.reports import save_panels
from pullback.cli.tables import write_columns
from pullback.core.errors import InputError


def command(
    masks: Annotated[Path, input_argument("MASKS", "A sequence of masks or outlines.")],
    output: PictureOrTable = None,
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

    picture, table = picture_or_table(output)
    shapes = DataSource(masks, "shapes", sequences=True).read()
    labels = [str(1 if track.key is None else track.key) for track in shapes.tracks]
    chosen = [at for at, label in enumerate(labels) if cell in (None, label)]
    if len(chosen) != 1:
        raise InputError(f"{masks} holds the objects {name_some(labels)}; choose one with --cell")
    edge = pb.edge_velocity(shapes[chosen], markers, pixel_size, interval)
    if picture:
        from pullback.report import axes, edges

        save_panels(picture, [partial(edges.edge_velocity, edge)], axes.WIDE)
    if as_json or not picture:
        frame, marker = np.nonzero(np.isfinite(edge.velocity.T))
        x, y = edge.markers[frame, marker].T
        columns = {"frame": frame, "time": edge.times[frame], "marker": marker, "x": x, "y": y}
        columns |= {"length": edge.lengths[marker, frame], "velocity": edge.velocity[marker, frame]}
        write_columns(columns, table, as_json)
