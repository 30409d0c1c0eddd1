"""Recordings or shapes: which of the two a path holds."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.core.errors import InputError
from pullback.io.numpy_files import read_npy, read_npz
from pullback.io.recordings.read import RECORDING_SUFFIXES
from pullback.io.side_files import is_text_table
from pullback.io.sources import Listing, Source, find_sources
from pullback.io.tables.columns import is_whole
from pullback.io.tables.names import point_columns
from pullback.io.tables.options import Options
from pullback.io.tables.read import TABLE_SUFFIXES, read_table
from pullback.io.tables.roles import find_stated_roles
from pullback.io.tables.survey import Survey, is_ramp
from pullback.io.tables.table_columns import Table

_SAMPLE_FILES = 3
#: An outline is at most this many times as long as it is wide. A signal goes round far more often.
_MAX_OUTLINE_LENGTH = 10


def list_either_kind(path: Path, decimal: str | None, sheet: str | None) -> Listing:
    known = RECORDING_SUFFIXES
    if path.suffix.lower() not in known or path.is_dir():
        from pullback.io.shapes.files import SHAPE_SUFFIXES

        known |= SHAPE_SUFFIXES
    if path.is_file() and path.suffix.lower() not in known and not is_text_table(path):
        raise InputError(f"{path} is of no known format: {' '.join(sorted(known))}")
    return find_sources(path, known, decimal, sheet, any_text=True)


def find_kind(
    path: Path, sources: list[Source], decimal: str | None, sheet: str | None
) -> tuple[str, str | None]:
    """The kind, and a note if it was judged from the numbers in a table."""
    either = [
        source
        for source in sources
        if source.path.suffix.lower() in RECORDING_SUFFIXES or _is_other_table(source.path)
    ]
    # A table of labels beside one of outlines says nothing about the kind.
    either = [source for source in either if not source.path.stem.endswith("_meta")] or either
    if 4 * len(either) <= len(sources):
        return "shapes", None
    sample = either[:: -(-len(either) // _SAMPLE_FILES)]
    if 2 * sum(_holds_shapes(source, decimal, sheet) for source in sample) > len(sample):
        is_table = sample[0].path.suffix.lower() in TABLE_SUFFIXES
        note = "the tables are read as outlines (the kind option can make them recordings)"
        return "shapes", note if is_table else None
    if 4 * len(either) < 3 * len(sources):
        raise InputError(
            f"{path} holds {len(either)} files that may be recordings and "
            f"{len(sources) - len(either)} that may be shapes; choose with the kind option"
        )
    return "recordings", None


def _is_other_table(path: Path) -> bool:
    from pullback.io.shapes.files import SHAPE_SUFFIXES

    return path.suffix.lower() not in SHAPE_SUFFIXES and is_text_table(path)


@np.errstate(over="ignore", invalid="ignore")
def _holds_shapes(source: Source, decimal: str | None, sheet: str | None) -> bool:
    path, suffix = source.path, source.path.suffix.lower()
    if path.stem.endswith("_cp_outlines"):
        return True
    # The reader names a bad file, together with any others.
    with suppress(InputError):
        if suffix in TABLE_SUFFIXES:
            return _is_outline_table(source.table or read_table(path, decimal, sheet))
        if suffix == ".npy":
            return _is_shape_array(read_npy(path, mapped=True))
        if suffix == ".npz":
            arrays = read_npz(path).values()
            return any(_is_shape_array(each) for each in sorted(arrays, key=np.size)[-1:])
    return False


def _is_outline_table(table: Table) -> bool:
    """Whether the only measurements are x and y, and they trace a curve rather than a signal."""
    if point_columns(table.names):
        return not point_columns(table.names, "z")
    has_y = any(re.search(r"(\b|_)y(\b|_)", name, re.I) for name in table.names)
    if not (has_y if table.has_header else len(table.names) == 2):
        return False
    survey = find_stated_roles(Survey(table, Options()))
    axes = [x for x in survey.channels if re.search(r"(\b|_)[xy](\b|_)", x.name, re.I)]
    axes = axes if table.has_header else survey.channels
    if len(axes) != 2:
        return False
    # The rows of one outline share an id and a frame, while a recording's time never stands still.
    first = np.ones(len(table), dtype=bool)
    for column in survey.of("id", "label", "time", "counter", "index"):
        same = table.factor(column.at).codes == 0
        if same[:3].all():
            first &= same
        elif column.role == "time":
            return False
    extras = survey.numbers([column for column in survey.channels if column not in axes])[first]
    points = survey.numbers(axes)[first]
    return is_whole(extras) and not is_ramp(points[:, 0]) and _is_curve(points)


def _is_shape_array(array: NDArray[Any]) -> bool:
    if array.ndim < 2 or array.size == 0 or array.dtype.kind not in "biuf":
        return False
    if array.ndim > 3:
        return True
    middle = np.asarray(array if array.ndim == 2 else array[len(array) // 2])
    if middle.shape[1] == 2:
        return _is_curve(middle.astype(np.float64))
    # In a mask, most pixels equal their neighbours in both directions.
    flat = (middle[1:, 1:] == middle[:-1, 1:]) & (middle[1:, 1:] == middle[1:, :-1])
    return min(middle.shape) >= 4 and (array.dtype == bool or bool(flat.mean() > 0.6))


def _is_curve(points: NDArray[Any]) -> bool:
    points = points[(abs(points) < 1e100).all(axis=1)]
    if len(points) < 3:
        return False
    steps = np.diff(points, axis=0)
    is_short = np.hypot(*steps.T).sum() <= _MAX_OUTLINE_LENGTH * np.hypot(*np.ptp(points, axis=0))
    # Noise turns back on itself at most steps.
    turns_back = len(points) > 12 and np.mean((steps[1:] * steps[:-1]).sum(axis=1) < 0) > 0.35
    return bool(is_short and not turns_back)
