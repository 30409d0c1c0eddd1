"""`pullback experiments`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import pullback as pb
from pullback.cli.data import DataSource
from pullback.cli.options import FolderOutput, Jobs, Json, input_argument, option
from pullback.cli.output import aligned, files_in, note, write_text
from pullback.cli.tables import write_table

_FILES = ("results.csv", "figure3.png", "figure4.png", "figure5.png")
_HEADER = ("label", "view", "metric", "training", "test", "accuracy", "deviation")


def command(
    data: Annotated[
        Path | None,
        input_argument(
            "DATA", "A manifest of silhouette sequences. By default, 600 synthetic walks."
        ),
    ] = None,
    output: FolderOutput = Path("pullback-experiments"),
    identity: Annotated[str, option("COLUMN", "Who it is.")] = "person",
    action: Annotated[str, option("COLUMN", "What they do.")] = "action",
    view: Annotated[str | None, option("COLUMN", "The camera; by default view, if any.")] = None,
    repeats: Annotated[int, option("N", "Draws of each size.", min=2)] = 10,
    as_json: Json = False,
    jobs: Jobs = -1,
) -> None:
    """Rerun the experiments of "Learning pullback metrics for linear models", and draw them.

    Identity and action are told from an AR(2) model of the box width, by the nearest neighbour
    under six fixed distances, the paper's two pullback metrics, and three of this library's.
    """
    from pullback.report.experiments import save_metrics, save_sizes, save_views

    source = DataSource(data or Path("synthetic walks"), kind="shapes")
    output.mkdir(parents=True, exist_ok=True)
    table, *figures = files_in(output, _FILES, source.files() if data else ())
    if data is None:
        note("The data is synthetic: 25 generated people × 4 gaits × 6 views. It is not MoBo.")
    cases = source.read() if data else pb.synthetic_walks(n_jobs=jobs)
    view = view or next((name for name in cases.labels if name.casefold() == "view"), None)
    labels = {name: source.classes(cases, name) for name in (identity, action)}
    views = source.classes(cases, view) if view else None
    results = pb.paper_experiments(cases, labels, views, repeats, jobs)

    name = "/".join(source.path.parts[-2:])
    overall, *each_view = (result for result in results if result.label == action)
    save_metrics(results[0], name, figures[0])
    save_sizes(overall, each_view, name, figures[1])
    save_views(each_view or [overall], name, figures[2])
    write_table(_HEADER, _rows(results), table)
    if as_json:
        write_table(_HEADER, _rows(results), as_json=True)
    else:
        for label in labels:
            write_text(f"{label} in {name}: % right, mean ± deviation of {repeats} repeats")
            own = [result for result in results if result.label == label]
            rows = [
                [metric, *(_cell(result, metric) for result in own)] for metric in own[0].accuracy
            ]
            write_text(aligned([["view", *(each.view or "all" for each in own)], *rows]) + "\n")
    note(f"Saved {', '.join(_FILES)} in {output}.")


def _cell(result: "pb.Experiment", metric: str) -> str:
    rates = 100 * result.by_repeat(metric)
    return f"{rates.mean():.1f} ± {rates.std(ddof=1):.1f}"


def _rows(results: list["pb.Experiment"]) -> Iterator[tuple[Any, ...]]:
    for result in results:
        for metric, accuracy in result.accuracy.items():
            for training, by_test in zip(result.training_sizes, accuracy, strict=True):
                for test, rates in zip(result.test_sizes, by_test, strict=True):
                    scores = rates.mean().round(4), rates.std(ddof=1).round(4)
                    yield result.label, result.view or "all", metric, training, test, *scores
