"""Recordings among named arrays, as .npy, .npz and MATLAB files hold them."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.core.errors import InputError
from pullback.data.joining import join
from pullback.data.names import CLASS_NAMES, match_key, name_some
from pullback.data.recordings import Recordings, from_arrays
from pullback.data.resampling import is_rate, on_even_steps
from pullback.io.recordings.toolboxes import Variables, case_names, from_toolbox
from pullback.io.tables.columns import ArrayColumns
from pullback.io.tables.layouts import from_table
from pullback.io.tables.names import names_time, numbered_apart, seconds_in, split_unit
from pullback.io.tables.options import Options
from pullback.io.tables.stamps import clock_rate
from pullback.io.tables.survey import is_ramp

_DATA_NAMES = ("x", "data", "signals", "signal", "recordings", "series", "samples")
_RATE_NAMES = (
    *("fs", "sr", "rate", "sfreq", "srate", "fsample"),
    *("sample_rate", "samplerate", "sampling_rate", "sampling_frequency"),
)
_CHANNEL_NAMES = ("channels", "channel_names", "ch_names")
#: An axis is taken for channels only if the other is this many times as long.
_CLEARLY_LONGER = 4
_MIN_CLOCK = 64


def from_variables(variables: Variables, options: Options, name: str, alone: bool) -> Recordings:
    """Find the samples, then the labels, rate and channel names that go with them.

    In a file that is `alone`, a matrix is (cases, times). In one of many, it is one recording.
    """
    if (found := from_toolbox(variables, name)) is not None:
        return found
    keys = {_key(title): title for title in variables}
    if keys.keys() >= {"x_train", "x_test"} or keys.keys() >= {"train_x", "test_x"}:
        return _from_split(variables, options, name)
    rest = {title: x.ravel() if x.shape[1:] == (1,) else x for title, x in variables.items()}
    rate = _take_rate(rest, keys, name)
    titles = _data_titles(rest, keys, options, name)
    arrays = [rest.pop(title) for title in titles]
    vectors = all(array.shape == (arrays[0].size,) for array in arrays)
    if len(arrays) > 1 and vectors and not titles[0].startswith("arr_"):
        found = _from_vectors(titles, arrays, options, name)
    elif len(arrays) > 1 or arrays[0].dtype == np.object_:
        stored = arrays if len(arrays) > 1 else arrays[0]
        cases = [_one_recording(np.asarray(each), options, name) for each in stored]
        found = from_arrays(cases, case_names(name, len(cases)))
    else:
        found = _from_array(arrays[0], rest, options, name, alone)
    found = _with_clock(found, rest, options.time_unit)
    found = _with_descriptions(found, rest, name)
    notes = [f"skipped variables: {name_some(list(rest))}"] if rest else []
    return replace(found, rate=rate or found.rate, notes=(*found.notes, *notes))


def _key(title: str) -> str:
    return split_unit(title.rpartition(".")[2])[0]


def _from_split(variables: Variables, options: Options, name: str) -> Recordings:
    parts = []
    for half, other in (("train", "test"), ("test", "train")):
        own = {
            re.sub(f"_?{half}$|^{half}_", "", title, flags=re.I): array
            for title, array in variables.items()
            if not re.search(f"{other}$|^{other}_", title, re.I)
        }
        part = from_variables(own, options, f"{name}, {half}", alone=True)
        is_test = np.full(len(part), half == "test")
        parts.append(replace(part, labels={**part.labels, "is_test": is_test}))
    return join(parts, ["train", "test"], None)


def _take_rate(rest: Variables, keys: dict[str, str], name: str) -> float | None:
    for key in filter(keys.__contains__, (*_RATE_NAMES, "dt")):
        array = rest[title := keys[key]]
        if array.dtype.kind in "iuf" and len(np.unique(array)) == 1:
            stated = float(rest.pop(title).flat[0])
            if not is_rate(stated):
                raise InputError(f"{name} gives {title} as {stated}; correct the sampling rate")
            return 1 / stated / (seconds_in(title) or 1) if key == "dt" else stated
    return None


def _data_titles(rest: Variables, keys: dict[str, str], options: Options, name: str) -> list[str]:
    """The variables that hold the samples."""
    candidates = [
        title
        for title, array in rest.items()
        if array.dtype.kind in "biufcO"
        and array.size > 1
        and (not names_time(_key(title)) or len(rest) == 1)
    ]
    by_name = {title.casefold(): title for title in candidates}
    if options.channels and all(each.casefold() in by_name for each in options.channels):
        return [by_name[each.casefold()] for each in options.channels]
    if not candidates:
        raise InputError(f"{name} holds no array of samples; save them as X")
    deep = [title for title in candidates if rest[title].ndim > 1 or rest[title].dtype == object]
    if named := [keys[key] for key in _DATA_NAMES if keys.get(key) in deep]:
        return named[:1]
    if all(title.startswith("arr_") for title in deep or candidates):
        return deep or candidates
    largest = max(candidates, key=lambda title: rest[title].size)
    if len(deep) == 1 and (deep == [largest] or rest[deep[0]].dtype == np.object_):
        return deep
    longest = rest[largest].size
    large = [title for title in candidates if 10 * rest[title].size > longest]
    if len(large) == 1 or all(rest[title].shape == (longest,) for title in large):
        return large
    listed = name_some([f"{title} {rest[title].shape}" for title in large])
    raise InputError(f"{name} holds {listed}; name the samples with the channels option")


def _from_vectors(
    titles: list[str], arrays: list[NDArray[Any]], options: Options, name: str
) -> Recordings:
    # A prefix that numbers the file, as in X097_DE_time, would keep files from matching.
    short = [re.sub(r"^[A-Za-z]*\d+_(?=\D)", "", title) for title in titles]
    columns = list(zip(short if len(set(short)) == len(short) else titles, arrays, strict=True))
    table = ArrayColumns.of(name, columns)
    chosen = table.names if options.channels else ()
    options = replace(
        options, layout=options.layout or "columns", channels=chosen, skip=(), names=()
    )
    return from_table(table, options, name)


def _from_array(
    array: NDArray[Any], rest: Variables, options: Options, name: str, alone: bool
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
        return from_arrays(array, case_names(name, len(array)))
    if array.ndim == 2 and _holds_cases(array, rest, options.layout, alone):
        return from_arrays(array, case_names(name, len(array)))
    samples = _one_recording(array, options, name)
    asked = {*map(match_key, options.label)}
    marks = [x for x in rest if match_key(x) in asked and rest[x].shape == samples.shape[1:]]
    is_named = any(_key(title) in _CHANNEL_NAMES or names_time(_key(title)) for title in rest)
    is_bare = samples is not array and not (is_named or options.layout or options.channels)
    if marks or (is_bare and _has_clock(samples)):
        columns = [(f"column {number}", each) for number, each in enumerate(samples, 1)]
        table = ArrayColumns.of(name, columns + [(title, rest.pop(title)) for title in marks])
        own = Options(label=tuple(marks), time_unit=options.time_unit, whole=options.whole)
        own = replace(own, layout="long" if marks else "columns")
        return replace(from_table(table, own, name), channels=None)
    note = f"shape {array.shape} taken as one recording of {len(samples)} channels"
    return replace(from_arrays([samples], [name]), notes=(note,) * (alone and array.ndim == 2))


def _has_clock(samples: NDArray[Any]) -> bool:
    """Whether the first of (channels, times) rises evenly but for jitter, unlike the next."""
    if samples.dtype.kind not in "iuf" or len(samples) < 2 or samples.shape[1] < _MIN_CLOCK:
        return False
    first, second = samples[:2].astype(float)
    # The steps of a rising measurement change smoothly.
    is_even = is_ramp(first) and np.std(np.diff(first, 2)) >= np.std(np.diff(first))
    return bool(is_even) and not is_ramp(second)


def _holds_cases(matrix: NDArray[Any], rest: Variables, layout: str | None, alone: bool) -> bool:
    """Whether a matrix is (cases, times), and not the channels of one recording."""
    if layout in ("rows", "columns"):
        return layout == "rows"
    height, width = matrix.shape
    labels = set()
    for title, array in rest.items():
        key = _key(title)
        if key in _CHANNEL_NAMES and array.size in matrix.shape:
            return False
        if key in ("y", *CLASS_NAMES):
            labels.add(len(_as_labels(array)))
    upright = width <= 32 and height > _CLEARLY_LONGER * width
    return height in labels or (alone and not upright and 1 not in labels)


def _one_recording(array: NDArray[Any], options: Options, name: str) -> NDArray[Any]:
    """(channels, times) from a vector, or from a matrix whose longer side is the time."""
    if array.ndim > 2:
        raise InputError(f"{name} has shape {array.shape}; save it as (cases, channels, times)")
    if array.ndim < 2:
        return np.atleast_2d(array)
    upright = options.layout is None and len(array) > max(2 * array.shape[1], 16)
    return array.T if upright or options.layout == "columns" else array


def _with_clock(found: Recordings, rest: Variables, time_unit: str | None) -> Recordings:
    """Use a vector of times, taking it out of `rest`."""
    shape = found.cases[0].shape
    clocks = [
        title
        for title, array in rest.items()
        if names_time(_key(title))
        and array.dtype.kind in "iuf"
        and array.shape == shape[1:] != (len(found),)
    ]
    if not clocks or any(case.shape != shape for case in found.cases):
        return found
    seconds = rest.pop(clocks[0]).astype(np.float64)
    names = [found.describe(case) for case in range(len(found))]
    _, step, _, changes = on_even_steps(found.cases[0], seconds, names[0])
    if changes:
        even = from_arrays([on_even_steps(x, seconds, names[0])[0] for x in found.cases], names)
        found = replace(found, cases=even.cases, lengths=even.lengths, notes=found.notes + changes)
    return replace(found, rate=clock_rate(time_unit or clocks[0], seconds[0], step))


def _as_labels(array: NDArray[Any]) -> NDArray[Any]:
    """Without axes of length one, with bytes as text, and with one-hot rows as class numbers."""
    values = np.atleast_1d(np.squeeze(array))
    if values.dtype.kind == "S":
        return np.char.decode(values, "utf-8", "replace")
    is_binary = values.ndim == 2 and values.dtype.kind in "biuf" and np.isin(values, (0, 1)).all()
    is_one_hot = is_binary and values.size and (values.sum(axis=1) == 1).all()
    return values.argmax(axis=1) if is_one_hot else values


def _with_descriptions(found: Recordings, rest: Variables, name: str) -> Recordings:
    """Attach channel names and every array with an entry a case, taking them out of `rest`."""
    channels, labels = found.channels, dict(found.labels)
    for title, array in list(rest.items()):
        key = _key(title)
        values = _as_labels(array)
        if values.ndim != 1 or values.dtype.kind not in "biufU":
            continue
        if key in _CHANNEL_NAMES and len(values) == found.n_channels:
            channels = tuple(numbered_apart([str(value) for value in values]))
        elif len(values) == len(found):
            labels[title] = values
        elif key in ("y", "label") and len(found) > 1:
            raise InputError(
                f"{name} has {len(found)} recordings but {len(values)} labels in {title}; "
                "save the samples as (cases, channels, times)"
            )
        else:
            continue
        del rest[title]
    return replace(found, channels=channels, labels=labels)
