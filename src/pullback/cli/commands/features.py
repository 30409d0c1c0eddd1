"""`pullback features`."""

from typing import Annotated

import pullback as pb
from pullback.cli.data import DataSource
from pullback.cli.options import Jobs, Json, TableOutput, flag, option
from pullback.cli.shape_arguments import Guide, load_shape_metric
from pullback.cli.tables import write_columns

PixelSize = Annotated[float, option("LENGTH", "The side of a pixel, such as 0.65 for microns.")]
Interval = Annotated[float, option("TIME", "The time from one frame to the next.")]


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

    metric = load_shape_metric(model) if model else surprise
    shapes = source.read_as("shapes", "features", {})
    table = pb.shape_features(shapes, pixel_size, interval, modes, metric, jobs)
    write_columns(table.to_dict("list"), output, as_json)
