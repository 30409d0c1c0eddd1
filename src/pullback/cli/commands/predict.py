"""`pullback predict`."""

from dataclasses import replace
from typing import Annotated, Any

import typer

from pullback.cli.data import DataSource, case_names, reads_data
from pullback.cli.options import Jobs, Json, Model, TableOutput
from pullback.cli.output import write_table
from pullback.core.atomic import check_file
from pullback.core.errors import InputError


@reads_data
def command(
    model: Model,
    source: DataSource,
    output: TableOutput = None,
    label: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="A column of known labels, to show beside the result."),
    ] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add a column for each class.")
    ] = False,
    window: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Label windows of this many samples or frames."),
    ] = None,
    step: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Between windows; by default half of one."),
    ] = None,
    merge: Annotated[
        bool, typer.Option("--merge", help="Join neighbouring windows that get one label.")
    ] = False,
    as_json: Json = False,
    jobs: Jobs = -1,
) -> None:
    """Label each case of DATA with a model from `fit --label`.

    With --window the result is a timeline: a row for each window, from sample or frame `start` up
    to `end`, and in seconds too if the recordings have a rate.
    """
    if window is None and (step or merge):
        raise InputError("--step and --merge are for a timeline; add --window")
    if output is not None:
        check_file(output, [model])
    import numpy as np

    from pullback.estimators.choice import data_kind
    from pullback.storage.archive import load

    classifier = load(model)
    if not hasattr(classifier, "classes_"):
        raise InputError(
            f"{model} holds a {type(classifier).__name__}, which has no classes to predict; "
            "fit a model with --label"
        )
    source = replace(source, kind=source.kind or data_kind(classifier))
    data = source.read_for(classifier, label, output=output)
    known = [] if label is None else [(label, source.column(data, label))]
    classifier.set_params(n_jobs=jobs)
    if window is None:
        cases, times, shares = np.arange(len(data)), {}, classifier.predict_proba(data)
    else:
        cases, times, shares = _windows(classifier, data, window, step, merge)
    columns = [
        ("case", np.take(case_names(data), cases)),
        *times.items(),
        ("prediction", classifier.classes_[shares.argmax(axis=1)]),
        ("confidence", shares.max(axis=1).round(4)),
        *((name, values[cases]) for name, values in known),
    ]
    if probabilities:
        columns += zip((f"p({each})" for each in classifier.classes_), shares.T, strict=True)
    header, values = zip(*columns, strict=True)
    write_table(header, zip(*values, strict=True), output, as_json)


def _windows(classifier: Any, data: Any, window: int, step: int | None, merge: bool) -> Any:
    """For each row of the timeline: its case, its columns of times, and its probabilities."""
    import numpy as np

    from pullback.estimators.timeline import timelines

    lines = [each.merged() if merge else each for each in timelines(classifier, data, window, step)]
    times = {
        "start": np.concatenate([each.starts for each in lines]),
        "end": np.concatenate([each.ends for each in lines]),
    }
    if getattr(data, "rate", None):
        times |= {f"{name}_seconds": (at / data.rate).round(6) for name, at in times.items()}
    cases = np.repeat(np.arange(len(lines)), [len(each) for each in lines])
    return cases, times, np.concatenate([each.probabilities for each in lines])
