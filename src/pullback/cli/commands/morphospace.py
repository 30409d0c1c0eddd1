"""`pullback morphospace`."""

from pathlib import Path
from typing import Annotated, Literal

from pullback.cli.data import DataSource, reads_data
from pullback.cli.options import FolderOutput, Jobs, Json, KnownLabel, Report, option
from pullback.cli.output import note
from pullback.cli.reports import write_report
from pullback.cli.shape_arguments import Invariance, YUp, invariances, points_up
from pullback.cli.tables import with_known, write_columns
from pullback.core.atomic import check_file
from pullback.core.errors import InputError


@reads_data
def command(
    source: DataSource,
    output: FolderOutput = Path("morphospace"),
    label: KnownLabel = None,
    count: Annotated[int, option("N", "How many modes to keep.", min=2)] = 10,
    invariance: Invariance = "translation,scale,rotation",
    y_up: YUp = None,
    suffix: Annotated[
        Literal["png", "pdf", "svg"], option("png|pdf|svg", "The pictures' format.", "--pictures")
    ] = "png",
    report: Report = None,
    as_json: Json = False,
    jobs: Jobs = -1,
) -> None:
    """Find the mean outline and its modes, and place every shape along them.

    The folder gets scores.csv, mean.csv, model.pb, and pictures of the morphospace and of the
    modes. Each mode's standard deviation and share of the variance are printed.
    """
    if output.suffix and not output.is_dir():
        raise InputError(f"the result is several files; name a folder, not {output}")
    names = "scores.csv", "mean.csv", "model.pb", f"morphospace.{suffix}", f"modes.{suffix}"
    table, mean, saved, space, modes = paths = [output / name for name in names]
    for path in paths if output.is_dir() else [output]:
        check_file(path, source.files())
    if report is not None and (output.is_dir() or report.parent != output):
        check_file(report, source.files())
    shapes = source.read_as("shapes", "morphospace", {}, label, None).frames()
    if len(shapes) < 3:
        raise InputError(f"{source.path} holds {len(shapes)} shape(s); a morphospace needs three")
    known = source.column(shapes, label) if label else None
    from pullback.data.shapes.inputs import as_shapes
    from pullback.report.axes import offscreen_axes, save_picture
    from pullback.report.modes import modes as draw_modes, save_modes_picture
    from pullback.report.morphometry import SPACE, morphospace
    from pullback.shapes.metric.mean_modes import MeanModes
    from pullback.storage.archive import save

    outlines, y_up = as_shapes(shapes, jobs), points_up(source, shapes, y_up)
    model = MeanModes(min(count, len(shapes) - 1), invariances(invariance), jobs)
    scores = model.fit_transform(outlines)
    columns = {"case": shapes.names, "size": [outline.size for outline in outlines]}
    columns |= {f"mode_{number}": column for number, column in enumerate(scores.T, 1)}
    for name, values in shapes.labels.items():
        columns = with_known(columns, name, values)
    output.mkdir(exist_ok=True)
    write_columns(columns, table)
    x, y = model.mean_.points.T
    write_columns({"ring": model.mean_.ring_index, "x": x, "y": y}, mean)
    save(model, saved, {"reading": source.reading(shapes, None)})
    drawn = morphospace(model, scores, known, y_up=y_up, ax=offscreen_axes(SPACE))
    save_picture(drawn, space)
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
        pictures = (
            drawn,
            draw_modes(model, min(model.n_modes, 3), y_up=y_up, ax=offscreen_axes((7, 3))),
        )
        write_report(report, source, "Morphospace", text, pictures, summary)
    note(f"Saved {', '.join(names)} in {output}.")
