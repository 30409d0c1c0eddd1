"""Recordings from files of any format."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pullback.core.errors import InputError
from pullback.core.parallel import active_cluster
from pullback.data.joining import join
from pullback.data.names import match_key, name_some
from pullback.data.recordings import Recordings, from_arrays, is_data_frame
from pullback.io.numpy_files import read_npy, read_npz
from pullback.io.recordings.edf import read_edf
from pullback.io.recordings.lazy import read_lazily
from pullback.io.recordings.mat import read_mat
from pullback.io.recordings.ts import read_ts
from pullback.io.recordings.variables import from_variables
from pullback.io.recordings.wav import read_wav
from pullback.io.sources import Listing, Source, find_sources, read_each
from pullback.io.tables.data_frames import from_frame
from pullback.io.tables.layouts import from_table
from pullback.io.tables.names import find_channels, find_name, near_twins
from pullback.io.tables.options import Options
from pullback.io.tables.read import TABLE_SUFFIXES, read_table

RECORDING_SUFFIXES = TABLE_SUFFIXES | {".ts", ".npy", ".npz", ".mat", ".wav", ".edf", ".bdf"}


def read_recordings(
    path: Any,
    *,
    layout: str | None = None,
    channels: str | int | Sequence[str | int] | None = None,
    label: str | Sequence[str] | None = None,
    case: str | int | None = None,
    rate: float | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    whole: bool = False,
) -> Recordings:
    """Read a file, a folder of class folders, a manifest with a `path` column or a DataFrame.

    Formats are CSV, TSV, text and xlsx tables, .ts, .npy, .npz, WAV, MAT and EDF. The options are
    needed only where a file is ambiguous, and the error then names the one to use. Whatever was
    skipped, assumed or resampled is listed in the result's `notes`.

    Args:
        layout: "columns" (a channel a column), "rows" (a recording a row) or "long" (with ids).
        channels: The columns, signals or variables to read, by name or by number from 1.
        label: Columns that hold labels although they look like measurements.
        case: The column that tells the recordings of a long table apart.
        rate: Samples a second to resample to. Without it, files of different rates are refused.
        decimal: The decimal mark, "." or ",".
        sheet: The sheet of a workbook.
        whole: Give the runs of the label column as `events`, and do not cut recordings there.
    """
    options = Options.of(layout, channels, label, case, rate, whole)
    if is_data_frame(path):
        found = join([from_frame(path, options)], ["the DataFrame"], rate)
    elif isinstance(path, str | os.PathLike):
        listing = find_sources(Path(path), RECORDING_SUFFIXES, decimal, sheet)
        found = read_listing(listing, options, decimal, sheet)
    else:
        raise InputError(f"expected a path or a DataFrame, got {type(path).__name__}")
    for name in options.labels:
        if find_name(list(found.labels), [name]) is None and not (whole and found.events):
            columns = name_some([*found.labels, *(found.channels or ())]) or "none"
            raise InputError(f"there is no label {name!r}; the named columns are {columns}")
    return replace(found, notes=(*found.notes, *near_twins(found.labels)))


def read_listing(
    listing: Listing, options: Options, decimal: str | None, sheet: str | None
) -> Recordings:
    """The recordings in the listed files. Labels that they lack, as new data does, are no error."""
    alone = listing.kind == "file"
    repeated = Counter(source.path for source in listing.sources).most_common(1)[0]
    if repeated[1] > 1:
        raise InputError(
            f"the manifest lists {repeated[0]} {repeated[1]} times; list each file once"
        )
    read, sources = partial(_read_sources, options, alone, decimal, sheet), listing.sources
    if sources[1:] and (cluster := active_cluster()) and cluster.shares_path(sources[0].path):
        joined = read_lazily(sources, read, options.rate)
    else:
        _, joined = read(sources)
    return replace(joined, notes=(*listing.notes, *joined.notes))


def _read_sources(
    options: Options, alone: bool, decimal: str | None, sheet: str | None, sources: list[Source]
) -> tuple[list[Recordings], Recordings]:
    """The recordings of each file, and all of them joined."""
    parts, titles = [], []

    def read(source: Source) -> None:
        # A manifest's label y says nothing about a channel y in the files that it lists.
        given = {*map(match_key, source.labels)}
        labels = tuple(name for name in options.labels if match_key(name) not in given)
        own = options if labels == options.labels else replace(options, labels=labels)
        parts.append(_with_labels(_read_file(source, own, alone, decimal, sheet), source))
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


def _read_file(
    source: Source, options: Options, alone: bool, decimal: str | None, sheet: str | None
) -> Recordings:
    path, name, suffix = source.path, source.name, source.path.suffix.lower()
    if suffix in TABLE_SUFFIXES:
        return from_table(source.table or read_table(path, decimal, sheet), options, name, alone)
    if suffix in (".edf", ".bdf"):
        return read_edf(path, name, options)
    if suffix == ".ts":
        return _with_chosen_channels(read_ts(path, name, options.rate), options, path)
    if suffix == ".wav":
        return _with_chosen_channels(read_wav(path, name), options, path)
    if suffix not in RECORDING_SUFFIXES:
        known = " ".join(sorted(RECORDING_SUFFIXES))
        raise InputError(f"{path} is not a known kind of recording; save it as one of {known}")
    if suffix == ".npy":
        array = read_npy(path, mapped=alone)
        variables = {field: array[field] for field in array.dtype.names or ()} or {"X": array}
    else:
        variables = read_npz(path) if suffix == ".npz" else read_mat(path)
    found = from_variables(variables, options, name, alone)
    names_variables = {*map(match_key, options.channels)} <= {*map(match_key, variables)}
    return found if names_variables else _with_chosen_channels(found, options, path)


def _with_chosen_channels(found: Recordings, options: Options, path: Path) -> Recordings:
    if not options.channels:
        return found
    titles = found.channels or [str(number + 1) for number in range(found.n_channels)]
    chosen = find_channels(titles, options.channels, str(path))
    names = [found.describe(case) for case in range(len(found))]
    checked = from_arrays([case[chosen] for case in found], names)
    channels = found.channels and tuple(titles[each] for each in chosen)
    return replace(found, cases=checked.cases, lengths=checked.lengths, channels=channels)


def _with_labels(found: Recordings, source: Source) -> Recordings:
    """Add the labels from the manifest or the folders. A file's own of that name are kept apart."""
    if not source.labels:
        return found
    labels = {column: np.full(len(found), value) for column, value in source.labels.items()}
    taken = {*map(match_key, labels)}
    for column, values in found.labels.items():
        labels[f"{column} in file" if match_key(column) in taken else column] = values
    return replace(found, labels=labels)
