"""Recordings among named arrays, as .npy, .npz and MATLAB files hold them."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.core.errors import InputError
from pullback.dynamics.joining import join
from pullback.dynamics.recordings import Recordings, as_recordings
from pullback.dynamics.sampling import on_even_steps
from pullback.dynamics.tabular.columns import ArrayColumns
from pullback.dynamics.tabular.layouts import from_table
from pullback.dynamics.tabular.names import (
    CLASS_NAMES,
    TIME_NAMES,
    name_some,
    numbered_apart,
    split_unit,
)
from pullback.dynamics.tabular.options import Options

Variables = dict[str, NDArray[Any]]

_DATA_NAMES = ("x", "data", "signals", "signal", "recordings", "series", "samples")
_RATE_NAMES = (
    "fs",
    "sr",
    "rate",
    "sfreq",
    "srate",
    "sample_rate",
    "samplerate",
    "sampling_rate",
    "sampling_frequency",
    "fsample",
)
_CHANNEL_NAMES = ("channels", "channel_names", "ch_names")
#: An axis is taken for channels only if the other is this many times as long.
_CLEARLY_LONGER = 4


def from_variables(variables: Variables, options: Options, name: str, alone: bool) -> Recordings:
    """Find the samples, then the labels, rate and channel names that go with them.

    In a file that is `alone`, a matrix is (cases, times). In one of many, it is one recording.
    """
    keys = {split_unit(title.rpartition(".")[2])[0]: title for title in variables}
    if "x_train" in keys and "x_test" in keys:
        return _from_split(variables, options, name)
    rest = dict(variables)
    rate = _take_rate(rest, keys, name)
    titles = _data_titles(rest, keys, options, name)
    arrays = [rest.pop(title) for title in titles]
    if (
        len(arrays) > 1
        and all(array.shape == (arrays[0].size,) for array in arrays)
        and not titles[0].startswith("arr_")
    ):
        found = _from_vectors(titles, arrays, rest, options, name)
    elif len(arrays) > 1 or arrays[0].dtype == np.object_:
        cases = [
            _one_recording(np.asarray(each), options, name)
            for each in (arrays if len(arrays) > 1 else arrays[0])
        ]
        found = as_recordings(cases, _case_names(name, len(cases)))
    else:
        counts = {
            len(rest[keys[key]])
            for key in ("y", *CLASS_NAMES)
            if keys.get(key) in rest and rest[keys[key]].ndim
        }
        found = _from_array(arrays[0], options, name, alone, counts)
    found = _with_clock(found, rest, keys)
    found = _with_descriptions(found, rest, name)
    notes = [f"skipped variables: {name_some(list(rest))}"] if rest else []
    return replace(found, rate=rate or found.rate, notes=(*found.notes, *notes))


def _from_split(variables: Variables, options: Options, name: str) -> Recordings:
    parts = []
    for half, other in (("train", "test"), ("test", "train")):
        own = {
            re.sub(f"_?{half}$", "", title, flags=re.I): array
            for title, array in variables.items()
            if not title.lower().endswith(other)
        }
        part = from_variables(own, options, f"{name}, {half}", alone=True)
        is_test = np.full(len(part), half == "test")
        parts.append(replace(part, labels={**part.labels, "is_test": is_test}))
    return join(parts, ["train", "test"], None)


def _take_rate(rest: Variables, keys: dict[str, str], name: str) -> float | None:
    for title in (keys[key] for key in _RATE_NAMES if key in keys):
        array = rest[title]
        if array.dtype.kind in "iuf" and len(np.unique(array)) == 1:
            rate = float(rest.pop(title).flat[0])
            if not 1e-12 < rate < 1e15:
                raise InputError(f"{name} gives {title} as {rate}; correct the sampling rate")
            return rate
    return None


def _data_titles(rest: Variables, keys: dict[str, str], options: Options, name: str) -> list[str]:
    """The variables that hold the samples."""
    times = {keys.get(key) for key in TIME_NAMES}
    candidates = [
        title
        for title, array in rest.items()
        if array.dtype.kind in "biufcO"
        and array.size > 1
        and (title not in times or len(rest) == 1)
    ]
    by_name = {title.casefold(): title for title in candidates}
    if options.channels and all(each.casefold() in by_name for each in options.channels):
        return [by_name[each.casefold()] for each in options.channels]
    if not candidates:
        raise InputError(f"{name} holds no array of samples; save them as X")
    deep = [
        title for title in candidates if rest[title].ndim > 1 or rest[title].dtype == np.object_
    ]
    named = [keys[key] for key in _DATA_NAMES if keys.get(key) in deep]
    if named:
        return named[:1]
    if (
        all(title.startswith("arr_") for title in deep or candidates)
        and len({rest[title].ndim for title in deep or candidates}) == 1
    ):
        return deep or candidates
    if len(deep) == 1 and all(
        rest[deep[0]].size >= rest[title].size or rest[deep[0]].dtype == np.object_
        for title in candidates
    ):
        return deep
    longest = max(rest[title].size for title in candidates)
    large = [title for title in candidates if 10 * rest[title].size > longest]
    if len(large) == 1 or all(rest[title].shape == (longest,) for title in large):
        return large
    listed = name_some([f"{title} {rest[title].shape}" for title in large])
    raise InputError(f"{name} holds {listed}; name the samples with the channels option")


def _from_vectors(
    titles: list[str], arrays: list[NDArray[Any]], rest: Variables, options: Options, name: str
) -> Recordings:
    # A prefix that numbers the file, as in X097_DE_time, would keep files from matching.
    short = [re.sub(r"^[A-Za-z]*\d+_(?=\D)", "", title) for title in titles]
    columns = list(zip(short if len(set(short)) == len(short) else titles, arrays, strict=True))
    table = ArrayColumns.of(name, columns)
    chosen = table.names if options.channels else ()
    return from_table(
        table, replace(options, layout=options.layout or "columns", channels=chosen), name
    )


def _from_array(
    array: NDArray[Any], options: Options, name: str, alone: bool, label_counts: set[int]
) -> Recordings:
    if array.ndim == 3:
        _, channels, times = array.shape
        if options.layout == "columns":
            array = array.transpose(0, 2, 1)
        elif options.layout is None and channels > max(_CLEARLY_LONGER * times, 32):
            raise InputError(
                f"{name} has shape {array.shape}, which looks like (cases, times, channels); save "
                "it as (cases, channels, times), or set the layout option to columns if time runs "
                "down the rows, or to rows if it does not"
            )
        return as_recordings(array, _case_names(name, len(array)))
    if array.ndim == 2 and options.layout != "columns":
        height, width = array.shape
        upright = width <= 32 and height > _CLEARLY_LONGER * width
        if options.layout == "rows" or height in label_counts or (alone and not upright):
            return as_recordings(array, _case_names(name, height))
    samples = _one_recording(array, options, name)
    note = f"shape {array.shape} taken as one recording of {len(samples)} channels"
    return replace(as_recordings([samples], [name]), notes=(note,) * (alone and array.ndim == 2))


def _one_recording(array: NDArray[Any], options: Options, name: str) -> NDArray[Any]:
    """(channels, times) from a vector, or from a matrix whose longer side is the time."""
    if array.ndim > 2:
        raise InputError(f"{name} has shape {array.shape}; save it as (cases, channels, times)")
    array = (
        np.atleast_2d(array)
        if array.ndim < 2
        else array.T
        if options.layout == "columns"
        else array
    )
    upright = options.layout is None and len(array) > max(2 * array.shape[1], 16)
    return array.T if upright else array


def _case_names(name: str, count: int) -> list[str]:
    return [name] if count == 1 else [f"{name}, case {case}" for case in range(count)]


def _with_clock(found: Recordings, rest: Variables, keys: dict[str, str]) -> Recordings:
    """Use a vector of times, taking it out of `rest`."""
    for title in (keys[key] for key in TIME_NAMES if keys.get(key) in rest):
        times = rest[title]
        if (
            times.dtype.kind in "iuf"
            and times.shape == (found.cases[0].shape[1],)
            and len(times) != len(found)
        ):
            seconds = rest.pop(title).astype(np.float64)
            first = on_even_steps(found.cases[0], seconds, found.describe(0))
            if first.changes and all(case.shape == found.cases[0].shape for case in found.cases):
                cases = [on_even_steps(case, seconds, title).samples for case in found.cases]
                even = as_recordings(cases, [found.describe(case) for case in range(len(found))])
                found = replace(even, channels=found.channels, notes=(*found.notes, *first.changes))
            counts = times.dtype.kind != "f" or not first.step
            return replace(found, rate=None if counts else float(f"{1 / (first.step or 1):.9g}"))
    return found


def _with_descriptions(found: Recordings, rest: Variables, name: str) -> Recordings:
    """Attach channel names and every array with an entry a case, taking them out of `rest`."""
    channels, labels = found.channels, dict(found.labels)
    for title, array in list(rest.items()):
        key = split_unit(title.rpartition(".")[2])[0]
        values = np.atleast_1d(np.squeeze(array))
        if values.dtype.kind == "S":
            values = np.char.decode(values, "utf-8", "replace")
        if values.ndim != 1 or values.dtype.kind not in "biufU":
            continue
        if key in _CHANNEL_NAMES and len(values) == found.n_channels:
            channels = tuple(numbered_apart([str(value) for value in values]))
        elif len(values) == len(found):
            labels[title] = values
        elif key in ("y", "label") and len(found) > 1:
            raise InputError(
                f"{name} has {len(found)} recordings but {len(values)} labels in {title}; save the samples as (cases, channels, times)"
            )
        else:
            continue
        del rest[title]
    return replace(found, channels=channels, labels=labels)
