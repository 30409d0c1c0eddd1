"""`pullback adapt`."""

from pullback.cli.data import DataSource, describe, save_model
from pullback.cli.learning import like_classes, load_classifier
from pullback.cli.options import Jobs, Label, Model, ModelOutput
from pullback.cli.output import note
from pullback.cli.windows import Cutting


def command(
    model: Model,
    source: DataSource,
    cutting: Cutting,
    output: ModelOutput,
    label: Label = None,
    jobs: Jobs = -1,
) -> None:
    """Make a classifier for one new person, session or machine.

    DATA is some of their cases. It needs no labels; with --label, those that it has are used.
    Cases with an empty label, and the stretches between labelled ones, count as unlabelled.
    """
    classifier, kept = load_classifier(model, jobs)
    label, cutting = label or cutting.label, cutting.like(classifier)
    data = source.read_for_model(classifier, "the model", kept, label, bool(cutting))
    data = cutting.cut(data, label, keep_unlabelled=True)
    y = like_classes(source.column(data, label), classifier) if label else None
    save_model(classifier.adapt(data, y), output, kept)
    note(f"Adapted to {describe(data)}, and saved the classifier as {output}.")
