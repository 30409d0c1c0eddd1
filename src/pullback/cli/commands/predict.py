"""`pullback predict`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pullback.cli.data import DataSource, Reading, case_names, load_model, reads_data
from pullback.cli.options import Jobs, Json, KnownLabel, Model, TableOutput, flag, option
from pullback.cli.tables import with_known, write_columns
from pullback.core.atomic import check_file
from pullback.core.errors import InputError


@reads_data
def command(
    model: Model,
    source: DataSource,
    output: TableOutput = None,
    label: KnownLabel = None,
    probabilities: Annotated[bool, flag("--probabilities", "Add a column for each class.")] = False,
    window: Annotated[
        int | None, option("N", "Label windows of this many samples or frames.", min=1)
    ] = None,
    step: Annotated[
        int | None, option("N", "Between windows; by default half of one.", min=1)
    ] = None,
    merge: Annotated[
        bool, flag("--merge", "Join neighbouring windows that get one label.")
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

    classifier, kept = load_model(model)
    if not hasattr(classifier, "classes_"):
        raise InputError(
            f"{model} holds a {type(classifier).__name__}, which has no classes to predict; "
            "fit a model with --label"
        )
    data = _read_cases(source, classifier, kept, label, output)
    known = None if label is None else source.column(data, label)
    classifier.set_params(n_jobs=jobs)
    if window is None:
        cases, times, shares = np.arange(len(data)), {}, classifier.predict_proba(data)
    else:
        cases, times, shares = _windows(classifier, data, window, step, merge)
    columns = {
        "case": np.take(case_names(data), cases),
        **times,
        "prediction": classifier.classes_[shares.argmax(axis=1)],
        "confidence": shares.max(axis=1).round(4),
    }
    if label and known is not None:
        columns = with_known(columns, label, known[cases])
    if probabilities:
        columns.update(zip((f"p({each})" for each in classifier.classes_), shares.T, strict=True))
    write_columns(columns, output, as_json)


def _read_cases(
    source: DataSource, classifier: Any, kept: Reading, label: str | None, output: Path | None
) -> Any:
    """DATA as what `classifier` labels: recordings, single shapes or sequences."""
    from pullback.estimators.choice import data_kind

    if data_kind(classifier) == "recordings":
        return source.read_as("recordings", "the model", kept, label, output)
    from pullback.estimators.shape_classifier import ShapeClassifier

    are_singles = isinstance(classifier, ShapeClassifier)
    # Numbered files would otherwise be taken for the frames of one sequence.
    source = replace(source, sequences=False) if are_singles else source
    data = source.read_as("shapes", "the model", kept, label, output)
    if not (are_singles or data.has_sequences):
        raise InputError(
            f"the model labels sequences, but {source.path} holds single shapes; "
            "if they are frames, add --sequences"
        )
    return data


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
