"""DataFrames as recordings, without importing their library."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.data.joining import join
from pullback.data.recordings import Recordings, from_arrays, is_data_frame
from pullback.io.tables.columns import ArrayColumns
from pullback.io.tables.layouts import dates_cases, from_table
from pullback.io.tables.names import CASE_NAMES, LABEL_NAMES, split_unit, without_counter
from pullback.io.tables.options import Options
from pullback.io.tables.roles import SHORTEST_ROW, find_roles, is_whole

_NAME = "the DataFrame"


def frames_as_cases(X: Any) -> Recordings:
    """An estimator's X: a frame of cases, or a list of frames that are each (times, channels).

    As in scikit-learn a row is a case, unless the frame has a time column or repeats an id.
    """
    if not is_data_frame(X):
        names = [f"case {case}" for case in range(len(X))]
        options = Options(layout="columns")
        parts = [from_frame(frame, options, name) for frame, name in zip(X, names, strict=True)]
        return join(parts, names, None)
    if _is_nested(X):
        return _from_nested(X, _NAME)
    table = _columns(X, _NAME)
    roles = find_roles(table, Options())
    repeats = any(2 * len(table.factor(column).values) <= len(table) for column in roles.ids)
    is_timed = roles.times and not dates_cases(table, roles)
    if is_timed or (repeats and (roles.counters or len(roles.channels) < SHORTEST_ROW)):
        return from_table(table, Options("long" if roles.ids or roles.labels else "columns"), _NAME)
    return from_table(table, Options("rows"), _NAME)


def from_frame(frame: Any, options: Options, name: str = _NAME) -> Recordings:
    """The recordings in a frame, read as the same table would be from a file."""
    if _is_nested(frame):
        return _from_nested(frame, name)
    return from_table(_columns(frame, name), options, name)


def _series(frame: Any) -> Sequence[tuple[Any, Any]]:
    if hasattr(frame, "items"):
        return list(frame.items())
    return [(name, frame[name]) for name in frame.columns]


def _columns(frame: Any, name: str) -> ArrayColumns:
    columns = [(str(title), _values(series)) for title, series in _series(frame)]
    index = getattr(frame, "index", None)
    if index is None:
        return ArrayColumns.of(name, columns)
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    leading = [
        (_id_name(level.name, number), _values(level)) for number, level in enumerate(levels[:-1])
    ]
    last = levels[-1]
    if last.dtype.kind in "mM" or (last.name is None and last.dtype.kind == "f"):
        leading.append(("time (s)" if last.dtype.kind == "m" else "time", _values(last)))
    elif len(levels) > 1:
        leading.append(("time", _values(last)))
    elif last.name is not None:
        leading.append((str(last.name), _values(last)))
    table = ArrayColumns.of(name, leading + columns)
    if leading or last.dtype.kind not in "iu":
        return table
    # `dropna` and filters leave gaps in the default index where they take rows out.
    counts = np.asarray(last, dtype=float)
    steps = np.diff(counts)
    has_gaps = (steps > 0).all() and 0 < 2 * np.count_nonzero(steps > 1) < len(steps)
    return replace(table, counts=counts) if has_gaps else table


def _id_name(name: Any, level: int) -> str:
    """A name by which an outer level of the index is known to tell cases apart."""
    title = f"outer{level}" if name is None else str(name)
    known = without_counter(split_unit(title)[0]) in (*CASE_NAMES, *LABEL_NAMES)
    return title if known else f"{title}_id"


def _values(series: Any) -> NDArray[Any]:
    """A plain array: numbers where the column holds them, whatever its own type."""
    values = np.asarray(series.to_numpy())
    if values.dtype.kind == "m":
        return values / np.timedelta64(1, "s")
    if values.dtype.kind != "O":
        return values
    # pandas has several kinds of missing value, and Polars has only None.
    missing = np.asarray(series.isna() if hasattr(series, "isna") else series.is_null())
    kinds = set(map(type, values[~missing]))
    if kinds and all(issubclass(kind, Real | Decimal | np.bool_) for kind in kinds):
        return np.where(missing, np.nan, values).astype(np.float64)
    # Measurements may have been read as text. Codes such as 01, or a few doses, are labels.
    if kinds == {str}:
        with suppress(ValueError):
            numbers = np.where(missing, np.nan, values).astype(np.float64)
            if not is_whole(numbers) and 2 * len(np.unique(numbers)) > len(numbers):
                return numbers
    return np.where(missing, "", values)


def _is_nested(frame: Any) -> bool:
    """Whether cells hold whole series, as in sktime's nested frames."""
    return len(frame) > 0 and any(np.ndim(top.to_numpy()[0]) for _, top in _series(frame.head(1)))


def _from_nested(frame: Any, name: str) -> Recordings:
    columns = {str(title): series.to_numpy() for title, series in _series(frame)}
    channels = {title: cells for title, cells in columns.items() if np.ndim(cells[0])}
    cases = [list(cells) for cells in zip(*channels.values(), strict=True)]
    return replace(
        from_arrays(cases, [f"{name}, row {row}" for row in range(len(cases))]),
        channels=tuple(channels),
        labels={title: cells for title, cells in columns.items() if title not in channels},
    )
