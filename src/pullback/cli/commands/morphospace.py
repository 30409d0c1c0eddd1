"""`pullback morphospace`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import pullback as pb
from pullback.cli.data import DataSource, save_model
from pullback.cli.options import FolderOutput, Jobs, Json, KnownLabel, Report, choice, option
from pullback.cli.output import files_in, note
from pullback.cli.reports import save_panels, write_report
from pullback.cli.shape_arguments import Invariance, YUp, invariances, points_up
from pullback.cli.tables import with_known, write_columns
from pullback.core.errors import InputError


def command(
    source: DataSource,
    output: FolderOutput = Path("morphospace"),
    label: KnownLabel = None,
    count: Annotated[int, option("N", "How many modes to keep.", min=2)] = 10,
    invariance: Invariance = "translation,scale,rotation",
    y_up: YUp = None,
    suffix: Annotated[
        Literal["png", "pdf", "svg"], choice("The pictures' format.", "--pictures")
    ] = "png",
    report: Report = None,
    as_json: Json = False,
    jobs: Jobs = -1,
) -> None:
    """Find the mean outline and its modes, and place every shape along them.

    The folder gets scores.csv, mean.csv, model.pb, and pictures of the morphospace and of the
    modes. Each mode's standard deviation and share of the variance are printed.
    """
    names = "scores.csv", "mean.csv", "model.pb", f"morphospace.{suffix}", f"modes.{suffix}"
    table, mean, saved, space, modes = files_in(output, names, source.files())
    shapes = source.read_as("shapes", "morphospace", {}, label).frames()
    if len(shapes) < 3:
        raise InputError(f"{source.path} holds {len(shapes)} shape(s); a morphospace needs three")
    known = source.column(shapes, label) if label else None
    from pullback.data.shapes.inputs import as_shapes
    from pullback.report.modes import save_modes_picture
    from pullback.report.morphometry import SPACE

    outlines, y_up = as_shapes(shapes, jobs), points_up(source, shapes, y_up)
    model = pb.MeanModes(min(count, len(shapes) - 1), invariances(invariance), jobs)
    scores = model.fit_transform(outlines)
    columns = {"case": shapes.names, "size": [outline.size for outline in outlines]}
    columns |= {f"mode_{number}": column for number, column in enumerate(scores.T, 1)}
    for name, values in shapes.labels.items():
        columns = with_known(columns, name, values)
    output.mkdir(exist_ok=True)
    write_columns(columns, table)
    x, y = model.mean_.points.T
    write_columns({"ring": model.mean_.ring_index, "x": x, "y": y}, mean)
    save_model(model, saved, source.reading(shapes, None))
    scatter = partial(pb.plot.morphospace, model, scores, known, y_up=y_up)
    save_panels(space, [scatter], SPACE)
    save_modes_picture(model, modes, min(model.n_modes, 6), y_up)
    summary = {
        "mode": range(1, 1 + scores.shape[1]),
        "deviation": scores.std(axis=0),
        "share": model.explained_variance_ratio_.round(4),
    }
    write_columns(summary, None, as_json)
    if report is not None:
        text = (
            "A mode is a way in which these outlines differ from their mean. Each shape is placed "
            "by its scores on the first two, and the outlines behind show what lies where."
        )
        panels = scatter, partial(pb.plot.modes, model, min(model.n_modes, 3), y_up=y_up)
        write_report(report, source.path, "Morphospace", text, panels, summary)
    note(f"Saved {', '.join(names)} in {output}.")
