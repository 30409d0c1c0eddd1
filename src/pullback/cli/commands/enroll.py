"""`pullback enroll`."""

from typing import Annotated

from pullback.cli.data import DataSource, describe, save_model
from pullback.cli.learning import like_classes, load_classifier
from pullback.cli.options import Jobs, Model, ModelOutput, flag, option
from pullback.cli.output import note
from pullback.cli.windows import Cutting


def command(
    model: Model,
    source: DataSource,
    cutting: Cutting,
    output: ModelOutput,
    label: Annotated[
        str | None, option("COLUMN", "The column of the classes; by default as in `fit`.")
    ] = None,
    replace: Annotated[bool, flag("--replace", "Keep only the cases of DATA.")] = False,
    jobs: Jobs = -1,
) -> None:
    """Add cases or new classes to a classifier, without fitting it again."""
    classifier, kept = load_classifier(model, jobs)
    label = label or cutting.label or kept.get("label") or "label"
    cutting = cutting.like(classifier)
    data = source.read_for_model(classifier, "the model", kept, label, bool(cutting))
    data = cutting.cut(data, label)
    y = source.classes(data, label)
    enrolled = classifier.enroll(data, y if replace else like_classes(y, classifier), replace)
    save_model(enrolled, output, kept)
    note(f"Enrolled {describe(data)}; {output} has {len(enrolled.classes_):,} classes.")
