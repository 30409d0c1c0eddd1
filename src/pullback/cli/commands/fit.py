"""`pullback fit`."""

from pullback.cli.data import DataSource, describe, save_model
from pullback.cli.learning import Learning
from pullback.cli.options import Group, Jobs, Label, ModelOutput
from pullback.cli.output import note
from pullback.cli.windows import Cutting


def command(
    source: DataSource,
    cutting: Cutting,
    learning: Learning,
    output: ModelOutput,
    label: Label = None,
    group: Group = None,
    jobs: Jobs = -1,
) -> None:
    """Learn from recordings or silhouettes, and save the model.

    With --label the model is a classifier, or for a measured number a regressor, for `predict`.
    Without it the model is the metric alone, for `distances`, `neighbors`, `cluster` and, with
    silhouettes, `modes`. With --group it discounts what varies between the groups.
    """
    label = label or cutting.label
    data = cutting.read(source, label, group)
    from pullback.estimators.choice import metric_for

    groups = source.classes(data, group) if group else None
    if label is None:
        model = metric_for(data, groups, n_jobs=jobs, **learning.parameters(data))
    else:
        model, y = learning.estimator(data, source.classes(data, label), label, jobs)
        model.fit(data, y, groups)
    save_model(model, output, source.reading(data, label))
    note(f"Fitted a {type(model).__name__} on {describe(data)}, and saved it as {output}.")
    if label is None and data.labels:
        note(f"For a classifier, add --label with one of: {', '.join(data.labels)}.")
