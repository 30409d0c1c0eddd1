"""Recordings from files of any format."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from pullback.core.errors import InputError
from pullback.core.parallel import active_cluster
from pullback.data.joining import join
from pullback.data.names import match_key, name_some
from pullback.data.recordings import (
    DataFrameLike,
    MneLike,
    Recordings,
    from_arrays,
    is_data_frame,
    is_mne,
)
from pullback.io.numpy_files import read_npy, read_npz
from pullback.io.recordings.edf import read_edf
from pullback.io.recordings.eeg import EEG_SUFFIXES, from_mne, read_eeg
from pullback.io.recordings.lazy import read_lazily
from pullback.io.recordings.mat import read_mat
from pullback.io.recordings.ts import read_ts
from pullback.io.recordings.variables import from_variables
from pullback.io.recordings.wav import read_wav
from pullback.io.side_files import is_text_table
from pullback.io.sources import Listing, Source, find_sources, read_each
from pullback.io.tables.data_frames import from_frame
from pullback.io.tables.layouts import from_table
from pullback.io.tables.names import find_name, near_twins
from pullback.io.tables.options import Options
from pullback.io.tables.read import TABLE_SUFFIXES, read_table

_ARRAYS, _EDF = (".npy", ".npz", ".mat"), (".edf", ".bdf")
RECORDING_SUFFIXES = TABLE_SUFFIXES | EEG_SUFFIXES | {".ts", ".wav", *_ARRAYS, *_EDF}

#: One column or several, each by its name or by its number from 1.
ColumnsLike = str | int | Sequence[str | int]


def read_recordings(
    path: str | os.PathLike[str] | DataFrameLike | MneLike,
    *,
    layout: Literal["columns", "rows", "long"] | None = None,
    channels: ColumnsLike | None = None,
    label: ColumnsLike | None = None,
    case: ColumnsLike | None = None,
    rate: float | None = None,
    decimal: Literal[".", ","] | None = None,
    sheet: str | None = None,
    header_rows: int | None = None,
    names: Sequence[str] | None = None,
    time: ColumnsLike | None = None,
    time_unit: str | None = None,
    skip: ColumnsLike | None = None,
    whole: bool = False,
) -> Recordings:
    """Read recordings, with their labels, rate, channel names and events.

    Formats are text and xlsx tables, .ts, .npy, .npz, WAV, MAT, EDF, BDF, BrainVision, EEGLAB, FIF
    and GDF. The options are needed only where a file is ambiguous, and the error then names the
    one to use. Columns are given by name, or by number from 1.

    Args:
        path: A file, a folder with a sub-folder a class, a manifest with a `path` column, a
            DataFrame, or MNE's `Raw` or `Epochs`.
        layout: "columns" (a channel a column), "rows" (a recording a row) or "long" (with ids).
        channels: The columns, signals or variables to read.
        label: Columns that hold labels although they look like measurements.
        case: The column that tells the recordings of a long table apart.
        rate: Samples a second to resample to. Without it, files of different rates are refused.
        decimal: The decimal mark.
        sheet: The sheet of a workbook.
        header_rows: How many lines stand above a table's data, its names included.
        names: A name for each column of a table, in place of its own.
        time: The column of times, or a column of dates and one of times of day.
        time_unit: The unit of those times: "ns", "us", "ms", "s", "min", "h" or "d".
        skip: Columns or signals to leave out.
        whole: Whether to give the runs of the first `label` column, or of the usual one, as
            `events`. By default a recording is cut into cases where that label changes.

    Returns:
        The cases, each (channels, times). Their `notes` list what was skipped, assumed or
        resampled, and their `decisions` what each column was taken for.

    Examples:
        >>> import pandas as pd
        >>> table = pd.DataFrame({"time_ms": range(0, 400, 20), "x": np.sin(range(20))})
        >>> table["label"] = ["sit"] * 5 + ["walk"] * 15
        >>> data = pb.read_recordings(table)
        >>> data.lengths.tolist(), data.y.tolist(), data.rate
        ([5, 15], ['sit', 'walk'], 50.0)
        >>> pb.read_recordings(table, whole=True).events[0].onsets.tolist()
        [0.0, 0.1]
    """
    options = Options.of(**{name: value for name, value in locals().items() if name != "path"})
    if isinstance(path, str | os.PathLike):
        found = read_listing(list_recordings(Path(path), options), options)
    elif is_data_frame(path):
        found = join([from_frame(path, options)], ["the DataFrame"], rate)
    elif is_mne(path):
        name = f"the {type(path).__name__}"
        found = join([_with_chosen_channels(from_mne(path, name), options, name)], [name], rate)
    else:
        raise InputError(f"expected a path or a DataFrame, got {type(path).__name__}")
    for name in options.label if found.events is None or not whole else options.label[1:]:
        if not name.isdigit() and find_name(list(found.labels), [name]) is None:
            columns = name_some([*found.labels, *(found.channels or ())]) or "none"
            raise InputError(f"there is no label {name!r}; the named columns are {columns}")
    return replace(found, notes=(*found.notes, *near_twins(found.labels)))


def list_recordings(path: Path, options: Options) -> Listing:
    """The files that `path` stands for, with the labels that their places give them."""
    return find_sources(path, RECORDING_SUFFIXES, options.decimal, options.sheet, any_text=True)


def read_listing(listing: Listing, options: Options) -> Recordings:
    """The recordings in the listed files. Labels that they lack, as new data does, are no error."""
    path, count = Counter(source.path for source in listing.sources).most_common(1)[0]
    if count > 1:
        raise InputError(f"the manifest lists {path} {count} times; list each file once")
    read, sources = partial(_read_sources, options, listing.kind == "file"), listing.sources
    if sources[1:] and (cluster := active_cluster()) and cluster.shares_path(sources[0].path):
        joined = read_lazily(sources, read, options.rate)
    else:
        _, joined = read(sources)
    return replace(joined, notes=(*listing.notes, *joined.notes))


def _read_sources(
    options: Options, alone: bool, sources: list[Source]
) -> tuple[list[Recordings], Recordings]:
    """The recordings of each file, and all of them joined."""
    parts, titles = [], []

    def read(source: Source) -> None:
        parts.append(read_source(source, options, alone))
        titles.append(source.name)

    try:
        read_each(sources, read)
    except InputError as unreadable:
        # Files that do not fit the others are named now too, and not after these are mended.
        try:
            if parts:
                join(parts, titles, options.rate)
        except InputError as unlike:
            raise InputError(f"{unreadable}\n  and of the others, {unlike}") from unreadable
        raise
    return parts, join(parts, titles, options.rate)


def read_source(source: Source, options: Options, alone: bool = False) -> Recordings:
    """The recordings in one listed file, with the labels from the manifest or the folders."""
    # A manifest's label y says nothing about a channel y in the files that it lists.
    taken = {*map(match_key, source.labels)}
    asked = tuple(name for name in options.label if match_key(name) not in taken)
    found = _read_file(source, replace(options, label=asked), alone)
    labels = {column: np.full(len(found), value) for column, value in source.labels.items()}
    for column, values in found.labels.items():
        labels[f"{column} in file" if match_key(column) in taken else column] = values
    return replace(found, labels=labels)


def _read_file(source: Source, options: Options, alone: bool) -> Recordings:
    path, name, suffix = source.path, source.name, source.path.suffix.lower()
    if suffix in _EDF:
        return read_edf(path, name, options)
    if suffix == ".ts":
        found = read_ts(path, name, options.rate)
    elif suffix == ".wav":
        found = read_wav(path, name)
    elif suffix in EEG_SUFFIXES:
        found = read_eeg(path, name)
    elif suffix in _ARRAYS:
        if suffix == ".npy":
            array = read_npy(path, mapped=alone)
            variables = {field: array[field] for field in array.dtype.names or ()} or {"X": array}
        else:
            variables = read_npz(path) if suffix == ".npz" else read_mat(path)
        found = from_variables(variables, options, name, alone)
        if {*map(match_key, options.channels)} <= {*map(match_key, variables)}:
            options = replace(options, channels=())
    elif suffix in TABLE_SUFFIXES or is_text_table(path):
        table = source.table if options.header_rows is None else None
        table = table or read_table(path, options.decimal, options.sheet, options.header_rows)
        return from_table(table, options, name, alone)
    else:
        known = " ".join(sorted(RECORDING_SUFFIXES))
        raise InputError(f"{path} is not a known kind of recording; save it as one of {known}")
    return _with_chosen_channels(found, options, str(path))


def _with_chosen_channels(found: Recordings, options: Options, source: str) -> Recordings:
    titles = found.channels or [str(number + 1) for number in range(found.n_channels)]
    chosen = options.chosen(titles, source)
    if chosen == list(range(found.n_channels)):
        return found
    names = [found.describe(case) for case in range(len(found))]
    checked = from_arrays([case[chosen] for case in found], names)
    channels = found.channels and tuple(titles[each] for each in chosen)
    return replace(found, cases=checked.cases, lengths=checked.lengths, channels=channels)
