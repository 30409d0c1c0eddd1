"""`pullback adapt`."""

from pathlib import Path
from typing import Annotated

from pullback.cli.data import DataSource, reads_data
from pullback.cli.learning import classifier_and_cases, like_classes
from pullback.cli.options import Jobs, Label, Model, output_option
from pullback.cli.output import note
from pullback.cli.windows import Cutting, cuts_windows


@reads_data
@cuts_windows
def command(
    model: Model,
    source: DataSource,
    cutting: Cutting,
    output: Annotated[Path, output_option("MODEL", "The model file to write.")],
    label: Label = None,
    jobs: Jobs = -1,
) -> None:
    """Make a classifier for one new person, session or machine.

    DATA is some of their cases. It needs no labels; with --label, those that it has are used.
    Whole cases with an empty label are used too, but unlabelled stretches of a recording are not.
    """
    classifier, kept, data = classifier_and_cases(model, source, cutting, label, output, jobs)
    from pullback.estimators.choice import describe_cases
    from pullback.storage.archive import save

    y = like_classes(source.column(data, label), classifier) if label else None
    save(classifier.adapt(data, y), output, {"reading": kept})
    note(f"Adapted to {describe_cases(data)}, and saved the classifier as {output}.")
