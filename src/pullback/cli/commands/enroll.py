"""`pullback enroll`."""

from pathlib import Path
from typing import Annotated

from pullback.cli.data import DataSource, load_model, reads_data
from pullback.cli.learning import classifier_and_cases, like_classes
from pullback.cli.options import Jobs, Model, flag, option, output_option
from pullback.cli.output import note
from pullback.cli.windows import Cutting, cuts_windows


@reads_data
@cuts_windows
def command(
    model: Model,
    source: DataSource,
    cutting: Cutting,
    output: Annotated[Path, output_option("MODEL", "The model file to write.")],
    label: Annotated[
        str | None, option("COLUMN", "The column of the classes; by default as in `fit`.")
    ] = None,
    replace: Annotated[bool, flag("--replace", "Keep only the cases of DATA.")] = False,
    jobs: Jobs = -1,
) -> None:
    """Add cases or new classes to a classifier, without fitting it again."""
    label = label or load_model(model)[1].get("label") or "label"
    classifier, kept, data = classifier_and_cases(model, source, cutting, label, output, jobs)
    from pullback.estimators.choice import describe_cases
    from pullback.storage.archive import save

    y = source.classes(data, label)
    enrolled = classifier.enroll(data, y if replace else like_classes(y, classifier), replace)
    save(enrolled, output, {"reading": kept})
    note(f"Enrolled {describe_cases(data)}; {output} has {len(enrolled.classes_):,} classes.")
