"""`pullback predict`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import pullback as pb
from pullback.cli.data import DataSource, Reading, case_names, load_model
from pullback.cli.options import (
    Jobs,
    Json,
    KnownLabel,
    Model,
    Picture,
    Report,
    TableOutput,
    flag,
    option,
)
from pullback.cli.output import opened
from pullback.cli.reports import save_panels, write_report
from pullback.cli.tables import quoted_cell, with_known, write_columns
from pullback.cli.windows import Cutting
from pullback.core.errors import InputError

Columns = dict[str, Any]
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
        option(
            "column|bids|audacity|mne|edf",
            "Write a timeline as a label a sample, or as events. Implied by events.tsv and .edf.",
            "--format",
        ),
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

    fitted, kept = load_model(model)
    has_classes = hasattr(fitted, "classes_")
    if not (has_classes or hasattr(fitted, "predict_interval")):
        raise InputError(
            f"{model} holds a {type(fitted).__name__}, which has no classes to predict; "
            "fit a model with --label"
        )
    fitted.set_params(n_jobs=jobs)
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
        return _follow(fitted, source, cutting, kept, reject, probabilities, as_json)

    data = source.read_for_model(fitted, "the model", kept, label, bool(is_timeline or cutting))
    rate = getattr(data, "rate", None)
    if not is_timeline:
        data = cutting.cut(data, label)
        answers = _answers(fitted, data, reject, probabilities, pooled=bool(window))
        columns = {"case": case_names(data), **answers}
        if label:
            columns = with_known(columns, label, source.column(data, label))
        return write_columns(columns, output, as_json)

    if has_classes:
        form = form or ("bids" if name.endswith("events.tsv") else None)
        merge = bool(form or not cutting.window) if merge is None else merge
        lines = pb.timelines(fitted, data, cutting.window, cutting.step, merge=merge, reject=reject)
        spans = [(line.starts, line.ends) for line in lines]
        parts = [_class_columns(line, probabilities) for line in lines]
        answers = {title: np.concatenate([each[title] for each in parts]) for title in parts[0]}
        panels = [partial(_draw, line, data, at) for at, line in enumerate(lines[:_MAX_DRAWN])]
    else:
        windows, spans = _windows(fitted, data, cutting)
        answers = _answers(fitted, windows, reject, probabilities)
    names = np.repeat(case_names(data), [len(starts) for starts, _ in spans])
    starts, ends = np.hstack(spans)
    columns = {"case": names, **_times(starts, ends, rate), **answers}
    if label:
        columns = with_known(columns, label, _known(source, cutting, data, label, spans))
    if plot:
        save_panels(plot, panels, (11, 3.5 * len(panels)), rows=len(panels))
    if report:
        text = "Each row is a stretch with one label. Where familiarity is low, do not trust it."
        write_report(report, source.path, "Timeline", text, panels, columns)
    if form is not None:
        return _write_as(form, lines, data, output)
    write_columns(columns, output, as_json)


def _follow(
    model: Any,
    source: DataSource,
    cutting: Cutting,
    kept: Reading,
    reject: float | None,
    probabilities: bool,
    as_json: bool,
) -> None:
    from pullback.cli.live import live_windows, write_live
    from pullback.estimators.live import for_single_cases
    from pullback.estimators.timeline import model_window

    size = model_window(model, cutting.window, cutting.step, kept.get("rate_found"))
    model, rate = for_single_cases(model), kept.get("rate_found") or source.rate
    channels = len(getattr(model, "metric_", model).bank_.plan_.scale)
    tables = (
        _times(each.origin.starts, each.origin.starts + size[0], rate)
        | _answers(model, each, reject, probabilities)
        for each in live_windows(source, kept, size, channels)
    )
    write_live(tables, as_json)


def _windows(model: Any, cases: Any, cutting: Cutting) -> tuple[Any, list[Any]]:
    """The windows that cover `cases`, and for each case their (starts, ends)."""
    from pullback.data.windows import cut
    from pullback.estimators.timeline import covering_windows, model_window

    size = model_window(model, cutting.window, cutting.step, getattr(cases, "rate", None))
    spans = covering_windows(cases, *size)
    return cut(cases, spans, size), [each[:2] for each in spans]


def _answers(
    model: Any, cases: Any, reject: float | None, probabilities: bool, pooled: bool = False
) -> Columns:
    """With `pooled`, a case gets the mean of what is said of the model's windows in it."""
    import numpy as np

    from pullback.estimators.timeline import UNKNOWN, assessed

    lengths = cases.lengths
    if pooled:
        cases, spans = _windows(model, cases, Cutting())
        ends = np.cumsum([len(starts) for starts, _ in spans])[:-1]

    def pool(values: Any) -> Any:
        return np.array([x.mean(axis=0) for x in np.split(values, ends)]) if pooled else values

    if hasattr(model, "classes_"):
        line = assessed(model, cases, reject)
        if pooled:
            shares, familiarity = pool(line.probabilities), pool(line.familiarity)
            codes = np.where(familiarity < (reject or 0), -1, shares.argmax(axis=1))
            line = pb.Timeline(0 * lengths, lengths, line.classes, shares, familiarity, codes)
        return _class_columns(line, probabilities)
    values, intervals, familiarity = map(pool, model.assess(cases))
    is_known = familiarity >= (reject or 0)
    low, high = np.where(is_known, intervals.T, np.nan)
    numbers = np.where(is_known, values.astype(object), UNKNOWN)
    return {"prediction": numbers, "low": low, "high": high, "familiarity": familiarity.round(4)}


def _class_columns(line: Any, probabilities: bool) -> Columns:
    columns = {
        "prediction": line.labels,
        "confidence": line.confidence.round(4),
        "familiarity": line.familiarity.round(4),
    }
    if probabilities:
        columns.update(zip((f"p({x})" for x in line.classes), line.probabilities.T, strict=True))
    return columns


def _times(starts: Any, ends: Any, rate: float | None) -> Columns:
    times = {"start": starts, "end": ends}
    return times | {f"{name}_seconds": (at / rate).round(6) for name, at in times.items() if rate}


def _known(source: DataSource, cutting: Cutting, data: Any, label: str, spans: list[Any]) -> Any:
    """The user's label of each span: its case's, or that of the event at its middle."""
    import numpy as np

    from pullback.data.windows import event_spans, labelled_runs

    if (events := cutting.events_of(data, label)) is None:
        return np.repeat(source.column(data, label), [len(starts) for starts, _ in spans])
    known = []
    for each, length, (starts, ends) in zip(events, data.lengths, spans, strict=True):
        runs = labelled_runs(event_spans(each, getattr(data, "rate", None)), length)
        at = runs.stops.searchsorted(middles := (starts + ends) // 2, "right")
        is_inside = np.append(runs.starts, length)[at] <= middles
        known += np.where(is_inside, np.append(runs.labels.astype(str), "")[at], "").tolist()
    return known


def _write_as(form: str, lines: list[Any], data: Any, output: Path | None) -> None:
    rate, names = getattr(data, "rate", None), case_names(data)
    if form == "column":
        with opened(output) as stream:
            stream.write("case," * (len(data) > 1) + "prediction\n")
            for name, line, length in zip(names, lines, data.lengths, strict=True):
                case, done = f"{quoted_cell(name)}," * (len(data) > 1), 0
                for start, end, label in zip(*line.halfway(), line.labels, strict=True):
                    stream.write(f'{case}""\n' * (start - done))
                    stream.write(f"{case}{quoted_cell(str(label))}\n" * (end - start))
                    done = end
                stream.write(f'{case}""\n' * (length - done))
    elif output is None or len(lines) > 1:
        raise InputError(f"--format {form} writes a file for one case; give one case, and -o FILE")
    else:
        lines[0].write(output, rate, form)


def _draw(line: Any, data: Any, case: int, ax: Any) -> Any:
    from pullback.report.axes import titled

    signal = data[case] if hasattr(data, "rate") else None
    pb.plot.timeline(line, signal, rate=getattr(data, "rate", None), ax=ax)
    return titled(ax, case_names(data)[case])
