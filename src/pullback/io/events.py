"""Tables of events, read and written: BIDS, Audacity, MNE and EDF+."""

import csv
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from pullback.core.atomic import atomic_file
from pullback.core.errors import InputError
from pullback.core.extras import import_extra
from pullback.data.cases import Events
from pullback.data.marking import in_seconds, label_runs
from pullback.data.names import CLASS_NAMES, match_key, name_some
from pullback.data.recordings import is_data_frame
from pullback.data.windows import NO_VALUE, Timed
from pullback.io.guards import reading
from pullback.io.text import read_text

#: A path, a DataFrame, MNE's annotations, rows of (onset, duration, label), or a label a sample.
EventsLike = Events | str | os.PathLike[str] | ArrayLike | Sequence[Any]
Form = Literal["bids", "audacity", "mne", "edf"]

#: The usual names of a column of labels, after BIDS's own and those of a class.
_LABELS = ("description", "prediction", "annotation", "event", "segment", "value")
_UNQUOTED = re.compile(r"^'(?=[=+\-@])")


def as_events(given: EventsLike, cases: Timed, label: str | None = None) -> list[Events]:
    """The events of each of `cases`. A table's labels are in the column `label`, if it has one."""
    if isinstance(given, str | os.PathLike) and Path(given).is_dir():
        names = map(cases.describe, range(len(cases)))
        given = [_table_beside(name, Path(given)) for name in names]
    if isinstance(given, list | tuple) and given and not _is_row(given[0]):
        if len(given) != len(cases):
            raise InputError(f"there are {len(given)} sets of events for {len(cases)} cases")
        return [as_events(each, cases[at : at + 1], label)[0] for at, each in enumerate(given)]
    source = str(given) if isinstance(given, str | os.PathLike) else "the events"
    columns = {match_key(str(name)): np.asarray(x) for name, x in _columns(given, cases).items()}
    events = _from_columns(columns, label, source)
    if not getattr(cases, "rate", None) and np.any([events.onsets % 1, events.durations % 1]):
        raise InputError(
            f"{source}: the times are in seconds, but the data states no rate; count samples or "
            "frames, or give recordings a rate (--rate)"
        )
    if len(cases) == 1 and len(np.unique(columns.get("case", []))) < 2:
        return [events]
    if "case" not in columns:
        raise InputError(
            f"{source}: there are {len(cases)} cases; give a column `case` that names them, "
            "or a folder with a table for each"
        )
    owners = [columns["case"].astype(str) == cases.describe(at) for at in range(len(cases))]
    if not np.any(owners):
        raise InputError(f"{source}: the column `case` names none, such as {cases.describe(0)}")
    return [Events(events.onsets[own], events.durations[own], events.labels[own]) for own in owners]


def write_events(events: Events, path: Path, form: str | None, has_rate: bool) -> None:
    """Write `events` in one of the forms that `as_events` reads."""
    form = form or ("edf" if path.suffix.lower() == ".edf" else "bids")
    if form not in get_args(Form):
        raise InputError(f"there is no form {form!r}; choose from {', '.join(get_args(Form))}")
    if form != "bids" and not has_rate:
        raise InputError(f"{form} counts seconds, but the data states no rate; give one (--rate)")
    # None of these formats can quote its separators.
    labels = [re.sub(r"[\x00-\x1f]" + "|[,#]" * (form == "mne"), " ", x) for x in events.labels]
    if form == "bids":
        # A spreadsheet would take these for formulas.
        labels = [re.sub(r"^(?=[=+\-@].*[^\d.])", "'", label) for label in labels]
    rows = list(zip(events.onsets.tolist(), events.durations.tolist(), labels, strict=True))
    with atomic_file(path) as draft:
        if form == "edf":
            edfio = import_extra("edfio", "writing EDF files")
            edfio.Edf([], annotations=[edfio.EdfAnnotation(*row) for row in rows]).write(draft)
            return
        head, line = {
            "bids": ("onset\tduration\ttrial_type\n", "{0:.15g}\t{1:.15g}\t{2}\n"),
            "audacity": ("", "{0:.9f}\t{3:.9f}\t{2}\n"),
            "mne": ("# MNE-Annotations\n# onset, duration, description\n", "{0},{1},{2}\n"),
        }[form]
        lines = (line.format(*row, row[0] + row[1]) for row in rows)
        draft.write_text(head + "".join(lines), "utf-8")


def _is_row(item: Any) -> bool:
    """Whether `item` is one label, or one (onset, duration, label)."""
    if isinstance(item, list | tuple):
        return len(item) == 3 and np.isscalar(item[0])
    return np.isscalar(item) and not (isinstance(item, str) and Path(item).is_file())


def _table_beside(name: str, folder: Path) -> Path:
    """The table of the recording `name`: run-1_eeg.edf has run-1_events.tsv, and a.wav a.txt."""
    stem = Path(name).stem
    for each in (f"{stem}_events.tsv", f"{stem.rpartition('_')[0]}_events.tsv", f"{stem}.txt"):
        for path in (folder / Path(name).parent / each, folder / each):
            if path.is_file():
                return path
    raise InputError(f"{folder} has no {stem}_events.tsv or {stem}.txt for {name}; add one")


def _columns(given: Any, cases: Timed) -> Mapping[str, Any]:
    if isinstance(given, str | os.PathLike):
        return _read_columns(Path(given))
    if is_data_frame(given):
        return {name: given[name].to_numpy() for name in given.columns}
    if hasattr(given, "description"):
        return {"onset": given.onset, "duration": given.duration, "label": given.description}
    if not isinstance(given, Events):
        cells = np.asarray(given)
        if cells.shape[1:] == (3,):
            return dict(zip(("onset", "duration", "label"), zip(*given, strict=True), strict=True))
        cells = cells.astype(str) if cells.dtype == object else cells
        if cells.shape != (cases.lengths[0],):
            raise InputError(
                f"expected events as rows of (onset, duration, label), or a label for each of "
                f"{cases.lengths[0]} samples; got shape {cells.shape}"
            )
        given = in_seconds(label_runs(cells), getattr(cases, "rate", None))
    return {"onset": given.onsets, "duration": given.durations, "label": given.labels}


def _read_columns(path: Path) -> Mapping[str, Any]:
    if path.suffix.lower() == ".edf":
        edfio = import_extra("edfio", "reading EDF files")
        with reading(path, "EDF"):
            marks = np.array(edfio.read_edf(path).annotations, dtype=str).reshape(-1, 3)
        return dict(zip(("onset", "duration", "label"), marks.T, strict=True))
    text = read_text(path)
    # MNE puts its titles in a remark, and Audacity starts a label's frequencies with a backslash.
    text = re.sub(r"(?m)^# *(?=onset)", "", text)
    lines = [line for line in text.splitlines() if line.strip() and line[0] not in "#\\"]
    if not lines:
        raise InputError(f"{path} holds no events; give rows of onset, duration and label")
    separator = next((each for each in "\t;" if each in lines[0]), ",")
    rows = [
        [_UNQUOTED.sub("", x.strip()) for x in row]
        for row in csv.reader(lines, delimiter=separator)
    ]
    # Only Audacity's tracks have no titles.
    is_audacity = separator == "\t" and re.match(r"-?\d", lines[0])
    titles = ["start", "end", "label"] if is_audacity else rows.pop(0)
    return {name: [[*row, *[""] * at][at] for row in rows] for at, name in enumerate(titles)}


def _from_columns(columns: Mapping[str, Any], label: str | None, source: str) -> Events:
    def find(*names: str) -> str | None:
        return next((name for name in names if name in columns), None)

    def numbers(name: str) -> Any:
        cells = [each.replace(",", ".") for each in columns[name].astype(str).tolist()]
        try:
            return np.array(["nan" if each in NO_VALUE else each for each in cells], float)
        except ValueError as error:
            raise InputError(f"{source}, column {name}: {error}; correct it") from error

    start = find("onset", "start_seconds", "start")
    end = find("end_seconds", "end", "offset", "stop")
    others = [name for name in columns if name not in (start, end, "duration", "case")]
    name = find(
        match_key(label or ""), "trial_type", *CLASS_NAMES, *_LABELS, *others * (len(others) == 1)
    )
    if start is None or name is None:
        raise InputError(
            f"{source}: expected the columns onset, duration and label (or trial_type), "
            f"got {name_some(list(columns))}"
        )
    onsets = numbers(start)
    durations = numbers("duration") if find("duration") else numbers(end or start) - onsets
    durations[np.isnan(durations)] = 0
    if not (sound := (abs(onsets) < 1e15) & (durations >= 0) & (durations < 1e15)).all():
        raise InputError(
            f"{source}: event {sound.argmin() + 1} has no onset, or ends before it; correct it"
        )
    labels = columns[name]
    return Events(onsets, durations, labels.astype(str) if labels.dtype == object else labels)
