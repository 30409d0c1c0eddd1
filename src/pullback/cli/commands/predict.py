"""`pullback predict`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pullback.cli.data import DataSource, Reading, case_names, load_model, reads_data
from pullback.cli.live import is_live, live_windows, write_live
from pullback.cli.options import (
    Jobs,
    Json,
    KnownLabel,
    Model,
    Report,
    TableOutput,
    flag,
    option,
    picture_file,
)
from pullback.cli.output import opened
from pullback.cli.reports import write_report
from pullback.cli.tables import quoted_cell, with_known, write_columns
from pullback.cli.windows import Cutting, cuts_windows
from pullback.core.atomic import check_file
from pullback.core.errors import InputError

Columns = dict[str, Any]
_MAX_DRAWN = 12


@reads_data
@cuts_windows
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
    plot: Annotated[
        Path | None, option("PICTURE", "Draw the timeline of each case.", callback=picture_file)
    ] = None,
    report: Report = None,
    as_json: Json = False,
    jobs: Jobs = -1,
) -> None:
    """Label each case of DATA with a model from `fit --label`, or give its number.

    With --window, or a model that was fitted on windows, the result is a timeline: rows from sample
    or frame `start` up to `end`, and in seconds too if the recordings have a rate. If DATA is -,
    rows of samples are read from standard input, and each window is answered as it ends.
    """
    for path in filter(None, (output, plot, report)):
        check_file(path, [model, source.path])
    import numpy as np

    from pullback.data.windows import cut
    from pullback.estimators.timeline import covering_windows, model_window, timelines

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
    is_timeline = cutting.window or (not cutting and getattr(fitted, "window_", None))
    live = is_live(source, output)
    if (merge or form or plot or report) and (live or not (is_timeline and has_classes)):
        raise InputError(
            "--merge, --format, --plot and --report are for a timeline of classes, from a file"
            + "; add --window" * (has_classes and not live)
        )
    if live:
        if label or cutting.events or cutting.epoch or fitted.takes != "recordings":
            raise InputError("standard input is for samples, with no --label, --events or --epoch")
        size = model_window(fitted, cutting.window, cutting.step, kept.get("rate_found"))
        return write_live(_live(fitted, source, kept, size, reject, probabilities), as_json)

    data = source.read_for_model(
        fitted, "the model", kept, label, output, bool(is_timeline or cutting)
    )
    rate = getattr(data, "rate", None)
    if not is_timeline:
        data = cutting.cut(data, label)
        columns = {"case": case_names(data), **_answers(fitted, data, reject, probabilities)}
        known = label and source.column(data, label)
        return write_columns(
            with_known(columns, label, known) if label else columns, output, as_json
        )

    if has_classes:
        form = form or ("bids" if name.endswith("events.tsv") else None)
        merge = bool(form or not cutting.window) if merge is None else merge
        lines = timelines(fitted, data, cutting.window, cutting.step, merge=merge, reject=reject)
        spans = [(line.starts, line.ends) for line in lines]
        parts = [_class_columns(line, probabilities) for line in lines]
        answers = {title: np.concatenate([each[title] for each in parts]) for title in parts[0]}
        if plot is not None:
            _save_plot(lines, data, plot)
    else:
        size = model_window(fitted, cutting.window, cutting.step, rate)
        windows = covering_windows(data, *size)
        spans = [each[:2] for each in windows]
        answers = _answers(fitted, cut(data, windows, size), reject, probabilities)
    names = np.repeat(case_names(data), [len(starts) for starts, _ in spans])
    starts, ends = np.hstack(spans)
    columns = {"case": names, **_times(starts, ends, rate), **answers}
    if label:
        columns = with_known(columns, label, _known(source, cutting, data, label, spans))
    if report is not None:
        from pullback.report.axes import offscreen_axes

        text = "Each row is a stretch with one label. Where familiarity is low, do not trust it."
        pictures = _draw(lines, data, [offscreen_axes((7, 3.5)) for _ in lines[:_MAX_DRAWN]])
        write_report(report, source, "Timeline", text, pictures, columns)
    if form is not None:
        return _write_as(form, lines, data, output)
    write_columns(columns, output, as_json)


def _live(
    model: Any, source: DataSource, kept: Reading, size: Any, reject: Any, probabilities: bool
) -> Iterator[Columns]:
    from pullback.estimators.live import for_single_cases

    model = for_single_cases(model)
    channels = len(getattr(model, "metric_", model).bank_.plan_.scale)
    for windows in live_windows(source, kept, size, channels):
        starts = windows.origin.starts
        times = _times(starts, starts + size[0], kept.get("rate_found") or source.rate)
        yield times | _answers(model, windows, reject, probabilities)


def _answers(model: Any, cases: Any, reject: float | None, probabilities: bool) -> Columns:
    import numpy as np

    from pullback.estimators.timeline import UNKNOWN, assessed

    if hasattr(model, "classes_"):
        return _class_columns(assessed(model, cases, reject), probabilities)
    values, intervals, familiarity = model.assess(cases)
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
    from pullback.io.events import as_events

    events = as_events(cutting.events, data, label) if cutting.events else data.events
    if events is None or label.casefold() in map(str.casefold, data.labels):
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


def _save_plot(lines: list[Any], data: Any, path: Path) -> None:
    from pullback.report.axes import offscreen_figure, save_picture

    shown = min(len(lines), _MAX_DRAWN)
    axes = offscreen_figure((11, 3.5 * shown)).subplots(shown, squeeze=False)[:, 0]
    save_picture(_draw(lines, data, axes)[0], path)


def _draw(lines: list[Any], data: Any, axes: Any) -> Any:
    from pullback.report.axes import as_text
    from pullback.report.timeline import timeline

    for case, (ax, name) in enumerate(zip(axes, case_names(data), strict=False)):
        signal = data[case] if hasattr(data, "rate") else None
        timeline(lines[case], signal, rate=getattr(data, "rate", None), ax=ax)
        ax.set_title(as_text(name, 80))
    return axes
