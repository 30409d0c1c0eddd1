"""DataFrames as recordings, without importing their library."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.data.joining import join, padded
from pullback.data.recordings import Recordings, from_arrays, is_data_frame
from pullback.io.tables.columns import ArrayColumns, is_whole
from pullback.io.tables.layouts import Form, from_table
from pullback.io.tables.names import CASE_NAMES, LABEL_NAMES, split_unit, without_counter
from pullback.io.tables.options import Options
from pullback.io.tables.roles import find_stated_roles
from pullback.io.tables.survey import Survey, is_ramp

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
    bare = ArrayColumns.of(_NAME, _own_columns(X))
    form = Form(find_stated_roles(Survey(bare, Options())))
    # Numbered samples make a row a case, whatever the index says about it.
    is_numbered = form.has_series or form.names_times or (form.is_wide and form.stem == "")
    table = bare if is_numbered else _with_index(bare, X)
    survey = find_stated_roles(Survey(table, Options()))
    form = Form(survey)
    repeats = any(2 * len(column.mark.values) <= len(table) for column in survey.of("id"))
    is_timed = form.has_times and not (form.names_times and form.labels_rows)
    if is_timed or (repeats and (form.has_counter or not form.is_wide)):
        return from_table(table, Options("long" if survey.of("id", "label") else "columns"), _NAME)
    return from_table(bare, Options("rows"), _NAME)


def from_frame(frame: Any, options: Options, name: str = _NAME) -> Recordings:
    """The recordings in a frame, read as the same table would be from a file."""
    if _is_nested(frame):
        return _from_nested(frame, name)
    return from_table(_with_index(ArrayColumns.of(name, _own_columns(frame)), frame), options, name)


def _series(frame: Any) -> Sequence[tuple[Any, Any]]:
    if hasattr(frame, "items"):
        return list(frame.items())
    return [(name, frame[name]) for name in frame.columns]


def _own_columns(frame: Any) -> list[tuple[str, NDArray[Any]]]:
    return [(str(title), _values(series)) for title, series in _series(frame)]


def _with_index(table: ArrayColumns, frame: Any) -> ArrayColumns:
    """The table with the index as its first columns, if that holds times or ids."""
    if (index := getattr(frame, "index", None)) is None:
        return table
    *outer, last = (index.get_level_values(level) for level in range(index.nlevels))
    leading = [(_id_name(level.name, number), _values(level)) for number, level in enumerate(outer)]
    kind, values = last.dtype.kind, _values(last)
    if outer or kind in "mM" or (last.name is None and kind == "f" and is_ramp(values)):
        leading.append(("time (s)" if kind == "m" else "time", values))
    elif last.name is not None:
        leading.append((str(last.name), values))
    elif kind in "iu":
        # `dropna` and filters leave gaps in the default index where they take rows out.
        steps = np.diff(values.astype(float))
        if (steps > 0).all() and 0 < 2 * np.count_nonzero(steps > 1) < len(steps):
            return replace(table, row_counts=values.astype(float))
    return ArrayColumns.of(table.source, [*leading, *zip(table.names, table.arrays, strict=True)])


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
    cases = [padded(cells, name) for cells in zip(*channels.values(), strict=True)]
    return replace(
        from_arrays(cases, [f"{name}, row {row}" for row in range(len(cases))]),
        channels=tuple(channels),
        labels={title: cells for title, cells in columns.items() if title not in channels},
    )
