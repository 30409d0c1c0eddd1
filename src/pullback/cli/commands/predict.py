"""`pullback predict`."""

from functools import partial
from typing import Annotated, Literal

import pullback as pb
from pullback.cli.data import DataSource, case_names, load_model
from pullback.cli.options import (
    Jobs,
    Json,
    KnownLabel,
    Model,
    Picture,
    Report,
    TableOutput,
    choice,
    flag,
    option,
)
from pullback.cli.reports import save_panels, write_report
from pullback.cli.tables import with_known, write_columns
from pullback.cli.windows import Cutting
from pullback.core.errors import InputError

_MAX_DRAWN = 12


def command(
    model: Model,
    source: DataSource,
    cutting: Cutting,
    output: TableOutput = None,
    label: KnownLabel = None,
    probabilities: Annotated[bool, flag("--probabilities", "Add a column for each class.")] = False,
    reject: Annotated[
        float | None,
        option("LEVEL", "Answer `unknown` under this familiarity, such as 0.01.", min=0, max=0.99),
    ] = None,
    merge: Annotated[
        bool | None,
        flag("--merge/--no-merge", "A row a segment, not a window; the default without --window."),
    ] = None,
    form: Annotated[
        Literal["column", "bids", "audacity", "mne", "edf"] | None,
        choice("Write a label a sample, or events. Implied by events.tsv and .edf.", "--format"),
    ] = None,
    plot: Picture = None,
    report: Report = None,
    as_json: Json = False,
    jobs: Jobs = -1,
) -> None:
    """Label each case of DATA with a model from `fit --label`, or give its number.

    With --window, or a model that was fitted on windows, the result is a timeline: rows from sample
    or frame `start` up to `end`, and in seconds too if the recordings have a rate. If DATA is -,
    rows of samples are read from standard input, and each window is answered as it ends. With
    --events or --epoch there is a row for each event.
    """
    import numpy as np

    from pullback.cli.answers import Answers, time_columns
    from pullback.cli.live import answer_live
    from pullback.cli.timelines import draw_timeline, known_labels, write_as

    fitted, kept = load_model(model)
    has_classes = hasattr(fitted, "classes_")
    if not (has_classes or hasattr(fitted, "predict_interval")):
        raise InputError(
            f"{model} holds a {type(fitted).__name__}, which has no classes to predict; "
            "fit a model with --label"
        )
    answers = Answers(fitted.set_params(n_jobs=jobs), reject, probabilities)
    name = output.name.lower() if output else ""
    form = form or ("edf" if name.endswith(".edf") else None)
    window = getattr(fitted, "window_", None)
    is_timeline = cutting.window or (window and not cutting)
    live = source.is_live(output)
    if (merge or form or plot or report) and (live or not (is_timeline and has_classes)):
        raise InputError(
            "--merge, --format, --plot and --report are for a timeline of classes, from a file"
            + "; add --window" * (has_classes and not live)
        )
    if live:
        if label or cutting.events or cutting.epoch or fitted.takes != "recordings":
            raise InputError("standard input is for samples, with no --label, --events or --epoch")
        return answer_live(answers, source, cutting, kept, as_json)

    data = source.read_for_model(fitted, "the model", kept, label, bool(is_timeline or cutting))
    if not is_timeline:
        data = cutting.cut(data, label)
        found = answers.of_events(data) if window else answers.of_cases(data)
        columns = {"case": case_names(data), **found}
        if label:
            columns = with_known(columns, label, source.column(data, label))
        return write_columns(columns, output, as_json)

    if has_classes:
        form = form or ("bids" if name.endswith("events.tsv") else None)
        merge = bool(form or not cutting.window) if merge is None else merge
        lines = pb.timelines(fitted, data, cutting.window, cutting.step, merge=merge, reject=reject)
        spans = [(line.starts, line.ends) for line in lines]
        parts = [answers.of_spans(line) for line in lines]
        found = {title: np.concatenate([each[title] for each in parts]) for title in parts[0]}
        panels = [
            partial(draw_timeline, line, data, at) for at, line in enumerate(lines[:_MAX_DRAWN])
        ]
    else:
        windows, spans = answers.windows(data, cutting.window, cutting.step)
        found = answers.of_cases(windows)
    names = np.repeat(case_names(data), [len(starts) for starts, _ in spans])
    starts, ends = np.hstack(spans)
    columns = {"case": names, **time_columns(starts, ends, getattr(data, "rate", None)), **found}
    if label:
        columns = with_known(columns, label, known_labels(source, cutting, data, label, spans))
    if plot:
        save_panels(plot, panels, (11, 3.5 * len(panels)), rows=len(panels))
    if report:
        text = "Each row is a stretch with one label. Where familiarity is low, do not trust it."
        write_report(report, source.path, "Timeline", text, panels, columns)
    if form is not None:
        return write_as(form, lines, data, output)
    write_columns(columns, output, as_json)
