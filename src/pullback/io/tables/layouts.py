"""Which way round a table is. Of the rules below, the first that applies decides."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pullback.core.errors import InputError
from pullback.data.names import name_some
from pullback.data.recordings import Recordings
from pullback.io.tables import recording_rows
from pullback.io.tables.columns import Columns, in_runs
from pullback.io.tables.options import Options
from pullback.io.tables.roles import MIN_ROW, find_shown_roles, find_stated_roles
from pullback.io.tables.sample_rows import from_sample_rows
from pullback.io.tables.survey import CLOCKS, Column, Survey

#: With more columns than this, they are not taken for channels without a sign that they are.
_USUAL_CHANNELS = 32
_CHANNEL_STEM = re.compile(r"ch|chan|channel|e[ecmox]g|e|sensor|electrode|lead|mfcc|ai|adc")
_TIME_STEM = re.compile(r"t|time|att|step|sample")


class Form:
    """What the rules go by: the table's size, the names of its numbers, and its labels."""

    def __init__(self, survey: Survey, name: str = "") -> None:
        self.survey, self.has_header = survey, survey.table.has_header
        self.height, self.width = len(survey.table), len(survey.channels)
        self.is_wide, self.is_tall = self.width >= MIN_ROW, self.height > self.width
        self.is_from_archive = bool(re.search(r"_(TRAIN|TEST)\b", name))
        names = [column.name for column in survey.channels if self.has_header]
        #: The "t" of t0, t1, t2, or None.
        self.stem = recording_rows.numbered_stem(names)
        #: Whether the names are ax_0, ax_1, ..., ay_0, ay_1, ...
        self.has_series = bool(recording_rows.numbered_channels(names))
        is_timed = _TIME_STEM.fullmatch(self.stem or "") or "".join(names).endswith("%")
        self.names_times = self.is_wide and bool(is_timed)
        self.has_times, self.marks = bool(survey.of("time")), survey.of("id", "label")
        self.has_counter = bool(survey.of("counter", "index"))
        if self.is_wide and not self.marks:
            self.marks = recording_rows.unnamed_label(survey)
        self.labels_rows = any(not in_runs(column.mark.codes, 4) for column in self.marks)


def _has_clock(f: Form) -> bool:
    is_shown = not f.has_header and f.survey.of(*CLOCKS) and (f.is_tall or f.survey.of("id"))
    return f.has_times or bool(is_shown)


def _names_channels(f: Form) -> bool:
    if f.has_series:
        return f.has_counter or (f.is_tall and not f.marks)
    return f.has_header and (f.stem is None or bool(_CHANNEL_STEM.fullmatch(f.stem)))


def _has_long_ids(f: Form) -> bool:
    return f.has_header and bool(f.survey.of("id")) and not f.labels_rows


def _names_samples(f: Form) -> bool:
    return f.names_times or (f.stem == "" and (bool(f.marks) or not f.is_tall))


def _has_long_rows(f: Form) -> bool:
    is_long = f.is_from_archive or f.width > min(f.height, _USUAL_CHANNELS)
    return f.height == 1 or (is_long and bool(f.marks))


def _has_long_columns(f: Form) -> bool:
    is_narrow = f.width <= _USUAL_CHANNELS or not f.survey.alone
    return not f.marks and f.height > f.width * (1 if is_narrow else 20)


def _flows_down(f: Form) -> bool:
    """Labels in runs fit both layouts, unless values are like those below them and not beside."""
    values = f.survey.numbers(f.survey.channels)
    starts = np.flatnonzero(f.survey.breaks("id", "label", "code")) + 1
    values = np.vstack([run - run.mean(axis=0) for run in np.split(values, starts)])
    values /= values.std(axis=0) + 1e-300
    down, across = (
        (values[1:] * values[:-1]).sum() / values.size,
        (values[:, 1:] * values[:, :-1]).mean(),
    )
    return not f.is_from_archive and bool(down > 0.3 + abs(across))


#: What a row is. None is for a table that could be either way.
RULES: list[tuple[str | None, str, Callable[[Form], object]]] = [
    ("sample", "one column of numbers", lambda f: f.width < 2),
    ("recording", "times as names, a label a row", lambda f: f.names_times and f.labels_rows),
    ("sample", "a clock", _has_clock),
    ("sample", "an id over many rows", _has_long_ids),
    ("sample", "named channels", _names_channels),
    (None, "", lambda f: f.has_series and not f.labels_rows),
    ("recording", "a label a row", lambda f: f.labels_rows and (f.is_wide or f.stem in ("t", ""))),
    ("sample", "too few columns for a recording", lambda f: not f.is_wide),
    ("recording", "times as names", _names_samples),
    ("sample", "the values run down the columns", lambda f: f.marks and _flows_down(f)),
    ("recording", "long rows", _has_long_rows),
    ("sample", "long columns", _has_long_columns),
    (None, "", lambda f: True),
]


# Columns are compared before inf is refused, which is done case by case.
@np.errstate(all="ignore")
def from_table(table: Columns, options: Options, name: str, alone: bool = True) -> Recordings:
    """The recordings in a table. It is `alone` unless it is one of several files."""
    table = _renamed(table, options)
    survey = find_stated_roles(Survey(table, options, alone))
    if not survey.channels:
        raise InputError(
            f"{table.source} has no columns of measurements, only {name_some(table.names)}; "
            "write bare numbers, or name their columns with the channels option (a manifest needs "
            "a column named path)"
        )
    form, unclaimed = Form(survey, name), [each for each in survey.columns if not each.reason]
    find_shown_roles(survey)
    row: str | None
    if options.layout or options.case or options.channels or options.time:
        row, reason = "recording" if options.layout == "rows" else "sample", "the options"
    else:
        row, reason = next((row, reason) for row, reason, applies in RULES if applies(form))
    if row is None:
        codes = [
            f"; give the label option {x.at + 1} if it holds labels" for x in survey.of("code")
        ]
        raise InputError(
            f"{table.source} has {form.height} rows of {form.width} numbers and does not show what "
            "a row is; set the layout option to rows (a recording a row), columns (a channel a "
            f"column) or long (a recording's id, then a channel a column){''.join(codes)}"
        )
    for column in unclaimed if row == "recording" else ():
        column.take_as("channel", "")
    read = recording_rows.from_recording_rows if row == "recording" else from_sample_rows
    found = read(survey, name)
    # What only the numbers showed, and whatever is lost, is said at every reading.
    guessed = {each for each in unclaimed if each.reason} | {*survey.of("skipped")}
    noted = _decisions([each for each in survey.columns if each in guessed and not each.is_asked])
    notes = [
        f"skipped {why}: {names}" if role == "skipped" else f"{names} taken as {role}: {why}"
        for role, names, why in noted
    ]
    decisions = (
        ("layout", f"a {row} a row", reason),
        *_decisions(survey.columns),
        *found.decisions,
    )
    return replace(found, notes=(*table.notes, *notes, *found.notes), decisions=decisions)


def _decisions(columns: list[Column]) -> list[tuple[str, str, str]]:
    alike = defaultdict(list)
    for column in columns:
        alike[column.role, column.reason or "numbers"].append(column.name)
    return [(role, name_some(names), reason) for (role, reason), names in alike.items()]


def _renamed(table: Columns, options: Options) -> Columns:
    names, width = options.names, len(table.names)
    if names and (len(names) < width or (len(names) > width and not options.remembered)):
        raise InputError(f"{table.source} has {width} columns, and the names option {len(names)}")
    return replace(table, names=names[:width], has_header=True) if names else table
