"""The options that cut long recordings or sequences into cases."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import pullback as pb
from pullback.cli.data import DataSource, find_column, label_columns, list_columns
from pullback.cli.options import option
from pullback.cli.output import note
from pullback.core.errors import InputError

#: The label column that holds the events of a file or of --events.
_EVENT = "event"
_ASKED = "the label option"
_GAP = "(between events)"


@dataclass(frozen=True)
class Cutting:
    """How the user wants DATA cut. It is false if not at all."""

    window: Annotated[
        str | None, option("N|0.5s", "Cut into windows of this many samples, frames or seconds.")
    ] = None
    step: Annotated[str | None, option("N|0.5s", "Between windows; by default half of one.")] = None
    events: Annotated[
        Path | None,
        option(
            "TABLE",
            "Labels by onset, duration and label (BIDS, Audacity), or a folder of such tables. "
            "Without --window or --epoch, each event is a case.",
            exists=True,
        ),
    ] = None
    epoch: Annotated[
        str | None, option("FROM,TO", "Cut a case around each event, as in --epoch=-0.2s,0.8s.")
    ] = None

    def __post_init__(self) -> None:
        if self.window and self.epoch:
            raise InputError("--window and --epoch are two ways to cut; choose one")

    def __bool__(self) -> bool:
        return any((self.window, self.events, self.epoch))

    @property
    def label(self) -> str | None:
        """The default of --label: whoever gives events to learn from means their labels."""
        return _EVENT if self.events or self.epoch else None

    def like(self, model: Any) -> "Cutting":
        """With the windows that `model` was fitted on, unless the user chose others."""
        if self.window or self.epoch or not getattr(model, "window_", None):
            return self
        return replace(self, window=str(model.window_[0]), step=self.step or str(model.window_[1]))

    def read(self, source: DataSource, label: str | None, *others: str | None) -> Any:
        """Read DATA as `source.read` does, and cut it."""
        # The first column that is asked for would become events, which a group must not.
        whole = bool(self.label or (self.window and (label or not any(others))))
        return self.cut(source.read(label, *others, whole=whole), label)

    def cut(self, data: Any, label: str | None = None, keep_unlabelled: bool = False) -> Any:
        """Cut what was read with `whole=bool(cutting)`. Events fill the column `label`.

        With `keep_unlabelled`, the stretches between events give windows with an empty label.
        """
        if self.step and not self.window:
            raise InputError("--step is the step between windows; add --window")
        if not self:
            return data
        # A label that whole cases have, such as their folder, is kept; events then only cut.
        marked = self.events_of(data, label)
        events, column = marked or self.events, label if label and marked else _EVENT
        if self.window:
            events = _with_gaps(marked, data) if marked and keep_unlabelled else events
            cases = pb.windows(data, self.window, self.step, events or False, label=column)
        else:
            span: Any = self.epoch and self.epoch.split(",")
            cases = pb.epochs(data, span, events, label=column)
        note(*cases.notes[len(data.notes) :])
        if marked:
            from pullback.data.names import name_some

            if keep_unlabelled:
                cases.labels[column][cases.labels[column] == _GAP] = ""
            found = sorted({*map(str, cases.labels[column].tolist())} - {""})
            note(f"{label} is taken from the marked stretches or events: {name_some(found)}")
        return cases

    def events_of(self, data: Any, label: str | None) -> Any:
        """Each case's events, if those are what `label` names, and not a column of whole cases."""
        from pullback.io.events import as_events
        from pullback.io.tables.names import find_name

        if label is None or find_column(data, label):
            return None
        names = [_EVENT] if self.events or data.events else []
        names += _titles(self.events) if self.events else []
        # A column that is given by its number may have a name.
        is_numbered = label.isdecimal() and any(_ASKED in x for x in getattr(data, "decisions", ()))
        if not is_numbered and find_name([*names, *label_columns(data)], [label]) is None:
            raise InputError(f"the data has no column {label!r}; {list_columns(data, *names)}")
        return as_events(self.events, data, label) if self.events else data.events


def _titles(events: Path) -> list[str]:
    """The columns of a table of events, or of the first table of a folder."""
    from pullback.io.text import read_text

    table = next(events.rglob("*events.tsv"), None) if events.is_dir() else events
    if table is None or table.suffix.lower() == ".edf":
        return []
    cells = re.split("[\t;,]", read_text(table).lstrip().partition("\n")[0])
    # Audacity's tracks start with a time, and have no titles.
    return [] if re.match(r"-?\d", cells[0]) else [cell.strip(' "\r#') for cell in cells]


def _with_gaps(events: list[Any], data: Any) -> list[Any]:
    """`events`, and one with the label `_GAP` for each stretch that none of them covers."""
    import numpy as np

    from pullback.data.cases import Events
    from pullback.data.marking import in_seconds, merged
    from pullback.data.windows import event_spans

    rate, found = getattr(data, "rate", None), []
    for own, length in zip(events, data.lengths, strict=True):
        spans = event_spans(own, rate)
        starts, stops, _ = spans.where(spans.stops > spans.starts)
        onsets = np.maximum.accumulate(np.append(0, stops))
        durations = np.maximum(np.append(starts, length) - onsets, 0)
        gaps = Events(onsets, durations, np.full(len(onsets), _GAP))
        found.append(merged([own, in_seconds(gaps, rate)]))
    return found
