"""`pullback fit`."""

from pathlib import Path
from typing import Annotated

from pullback.cli.data import DataSource, reads_data
from pullback.cli.options import Jobs, Label, output_option
from pullback.cli.output import note


@reads_data
def command(
    source: DataSource,
    output: Annotated[Path, output_option("MODEL", "The model file to write.")],
    label: Label = None,
    jobs: Jobs = -1,
) -> None:
    """Learn from recordings or silhouettes, and save the model.

    With --label the model is a classifier, for `predict`. Without it the model is the metric
    alone, for `distances`, `neighbors`, `cluster` and, with silhouettes, `modes`.
    """
    data = source.read(label, output=output)
    from pullback.estimators.choice import classifier_for, describe_cases, metric_for
    from pullback.storage.archive import save

    if label is None:
        model = metric_for(data, None, jobs)
    else:
        model = classifier_for(data, jobs).fit(data, source.classes(data, label))
    save(model, output, {"reading": source.reading(data, label)})
    note(f"Fitted a {type(model).__name__} on {describe_cases(data)}, and saved it as {output}.")
    if label is None and data.labels:
        note(f"For a classifier, add --label with one of: {', '.join(data.labels)}.")
