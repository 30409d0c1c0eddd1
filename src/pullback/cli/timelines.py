"""The timelines of `predict`: beside the user's labels, in other formats, and drawn."""

from pathlib import Path
from typing import Any

import numpy as np

import pullback as pb
from pullback.cli.data import DataSource, case_names
from pullback.cli.output import opened
from pullback.cli.tables import quoted_cell
from pullback.cli.windows import Cutting
from pullback.core.errors import InputError
from pullback.data.windows import event_spans, labelled_runs


def known_labels(
    source: DataSource, cutting: Cutting, data: Any, label: str, spans: list[Any]
) -> Any:
    """The user's label of each span: its case's, or that of the event at its middle."""
    if (events := cutting.events_of(data, label)) is None:
        return np.repeat(source.column(data, label), [len(starts) for starts, _ in spans])
    known = []
    for each, length, (starts, ends) in zip(events, data.lengths, spans, strict=True):
        runs = labelled_runs(event_spans(each, getattr(data, "rate", None)), length)
        at = runs.stops.searchsorted(middles := (starts + ends) // 2, "right")
        is_inside = np.append(runs.starts, length)[at] <= middles
        known += np.where(is_inside, np.append(runs.labels.astype(str), "")[at], "").tolist()
    return known


def write_as(form: str, lines: list[Any], data: Any, output: Path | None) -> None:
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


def draw_timeline(line: Any, data: Any, case: int, ax: Any) -> Any:
    from pullback.report.axes import titled

    signal = data[case] if hasattr(data, "rate") else None
    pb.plot.timeline(line, signal, rate=getattr(data, "rate", None), ax=ax)
    return titled(ax, case_names(data)[case])
