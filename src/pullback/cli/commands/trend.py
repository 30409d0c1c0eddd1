"""`pullback trend`."""

from typing import Annotated, Any

from pullback.cli.data import DataSource, reads_data
from pullback.cli.options import Jobs, Json, TableOutput, option
from pullback.cli.output import note
from pullback.cli.shape_arguments import Invariance, Nesting, Picture, YUp, invariances, points_up
from pullback.cli.tables import write_table
from pullback.core.atomic import check_file


@reads_data
def command(
    source: DataSource,
    along: Annotated[str, option("COLUMN", "A column of numbers, or size, or frame.")],
    at: Annotated[
        list[float] | None, option("VALUE", "Where to predict; can be repeated. By default five.")
    ] = None,
    group: Nesting = None,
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
    if picture:
        check_file(picture, source.files())
    shapes = source.read_as("shapes", "trend", {}, None, output).frames()
    groups = source.classes(shapes, group) if group else None
    from pullback.data.shapes.inputs import as_shapes
    from pullback.estimators.shape_trend import ShapeTrend
    from pullback.report.axes import WIDE, offscreen_axes, save_picture
    from pullback.report.morphometry import trend, trend_steps

    values: Any
    if along == "size" and along not in shapes.labels:
        values = [shape.size for shape in as_shapes(shapes, jobs)]
    elif along == "frame" and along not in shapes.labels and shapes.origin:
        values = shapes.origin.starts
    else:
        values = source.classes(shapes, along)
    model = ShapeTrend(invariances(invariance), jobs).fit(values, shapes, groups)
    steps = at or trend_steps(model)
    if picture:
        y_up = points_up(source, shapes, y_up)
        save_picture(trend(model, steps, name=along, y_up=y_up, ax=offscreen_axes(WIDE)), picture)
    if output or as_json or not picture:
        rows = (
            (value, ring, *point)
            for value, shape in zip(steps, model.predict(steps), strict=True)
            for ring, point in zip(shape.ring_index, shape.points, strict=True)
        )
        write_table(("value", "ring", "x", "y"), rows, output, as_json)
    note(f"{along} predicts {max(model.score_, 0):.0%} of the variance of held-out shapes.")
