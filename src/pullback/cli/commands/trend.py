"""`pullback trend`."""

from functools import partial
from typing import Annotated, Any

import pullback as pb
from pullback.cli.data import DataSource
from pullback.cli.options import Group, Jobs, Json, Picture, TableOutput, option
from pullback.cli.output import note
from pullback.cli.reports import save_panels
from pullback.cli.shape_arguments import Invariance, YUp, invariances, points_up
from pullback.cli.tables import write_table


def command(
    source: DataSource,
    along: Annotated[str, option("COLUMN", "A column of numbers, or size, or frame.")],
    at: Annotated[
        list[float] | None, option("VALUE", "Where to predict; can be repeated. By default five.")
    ] = None,
    group: Group = None,
    output: TableOutput = None,
    picture: Picture = None,
    invariance: Invariance = "translation,scale,rotation",
    y_up: YUp = None,
    as_json: Json = False,
    jobs: Jobs = -1,
) -> None:
    """Predict the shape from its size, a dose or time, and draw it along that line.

    The table holds the points of the predicted outlines.
    """
    shapes = source.read_as("shapes", "trend", {}).frames()
    groups = source.classes(shapes, group) if group else None
    from pullback.data.shapes.inputs import as_shapes
    from pullback.report.axes import WIDE
    from pullback.report.morphometry import trend, trend_steps

    values: Any
    if along == "size" and along not in shapes.labels:
        values = [shape.size for shape in as_shapes(shapes, jobs)]
    elif along == "frame" and along not in shapes.labels and shapes.origin:
        values = shapes.origin.starts
    else:
        values = source.classes(shapes, along)
    model = pb.ShapeTrend(invariances(invariance), jobs).fit(values, shapes, groups)
    steps = at or trend_steps(model)
    if picture:
        y_up = points_up(source, shapes, y_up)
        save_panels(picture, [partial(trend, model, steps, name=along, y_up=y_up)], WIDE)
    if output or as_json or not picture:
        rows = (
            (value, ring, *point)
            for value, shape in zip(steps, model.predict(steps), strict=True)
            for ring, point in zip(shape.ring_index, shape.points, strict=True)
        )
        write_table(("value", "ring", "x", "y"), rows, output, as_json)
    note(f"{along} predicts {max(model.score_, 0):.0%} of the variance of held-out shapes.")
