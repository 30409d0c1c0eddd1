"""`pullback features`."""

from typing import Annotated

from pullback.cli.data import DataSource, reads_data
from pullback.cli.options import Jobs, Json, TableOutput, flag, option
from pullback.cli.shape_arguments import Guide, load_shape_metric
from pullback.cli.tables import write_columns
from pullback.core.atomic import check_file

PixelSize = Annotated[float, option("LENGTH", "The side of a pixel, such as 0.65 for microns.")]
Interval = Annotated[float, option("TIME", "The time from one frame to the next.")]


@reads_data
def command(
    source: DataSource,
    output: TableOutput = None,
    pixel_size: PixelSize = 1.0,
    interval: Interval = 1.0,
    modes: Annotated[int, option("N", "Add the scores on this many modes of shape.", min=0)] = 0,
    surprise: Annotated[
        bool, flag("--surprise", "Add how unlikely each step is, by a metric learned from DATA.")
    ] = False,
    model: Guide = None,
    as_json: Json = False,
    jobs: Jobs = -1,
) -> None:
    """Measure every object in every frame: size, form, speed and deformation.

    With --model, each step's surprise is judged by that model's metric.
    """
    from pullback.shapes.features import shape_features

    if output is not None:
        check_file(output, [model])
    metric = load_shape_metric(model) if model else surprise
    shapes = source.read_as("shapes", "features", {}, None, output)
    table = shape_features(shapes, pixel_size, interval, modes, metric, jobs)
    write_columns(table.to_dict("list"), output, as_json)
