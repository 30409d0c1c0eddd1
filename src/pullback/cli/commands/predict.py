"""`pullback predict`."""

from dataclasses import replace
from typing import Annotated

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
    as_json: Json = False,
    jobs: Jobs = -1,
) -> None:
    """Label each case of DATA with a model from `fit --label`."""
    if output is not None:
        check_file(output, [model])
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
    shares = classifier.set_params(n_jobs=jobs).predict_proba(data)
    columns = [
        ("case", case_names(data)),
        ("prediction", classifier.classes_[shares.argmax(axis=1)]),
        ("confidence", shares.max(axis=1).round(4)),
        *known,
    ]
    if probabilities:
        columns += zip((f"p({each})" for each in classifier.classes_), shares.T, strict=True)
    header, values = zip(*columns, strict=True)
    write_table(header, zip(*values, strict=True), output, as_json)
