"""Outlines in tables: a point a row, or a specimen a row."""

import re
from dataclasses import replace

import numpy as np

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.errors import InputError
from pullback.data.cases import take
from pullback.data.shapes.inputs import naming, without_padding
from pullback.data.shapes.shape import Shape
from pullback.data.shapes.tracks import Track
from pullback.io.media.timing import frame_places
from pullback.io.shapes.closing import Polyline
from pullback.io.shapes.drawings import Drawing, join_drawings
from pullback.io.tables.columns import codes_of, is_merged, last_filled
from pullback.io.tables.names import LABEL_NAMES, point_columns
from pullback.io.tables.table_columns import Table

X_NAMES = (
    *("x", "pos_x", "position_x", "x_coord", "coord_x", "x_coordinate", "x_pos"),
    *(f"x_{unit}" for unit in ("px", "pixels", "m", "cm", "mm", "um", "μm", "nm")),
)
Y_NAMES = tuple(re.sub(r"(^|(?<=_))x", "y", name) for name in X_NAMES)
ID_NAMES = (
    *("id", "specimen_id", "specimen id", "specimen", "shape_id", "shape", "outline_id", "outline"),
    *("object_id", "object", "track_id", "track", "case", "sample_id", "name"),
)
FRAME_NAMES = ("frame", "frame_id", "frame_number", "slice")
_TIME_NAMES = ("t", "time")
_RING_NAMES = ("ring", "ring_id", "part", "part_id", "curve", "curve_id")
_ORDER_NAMES = ("coord_id", "point", "point_id", "vertex", "vertex_id", "landmark", "order")
_NOT_FLAT = "z varies along it; project it onto a plane"


def read_outline_table(table: Table, notes: list[str]) -> list[Track]:
    """The outlines of a table, with the columns that are constant along each as its labels."""
    notes += table.notes
    if wide := point_columns(table.names):
        return _read_wide(table, wide)
    x, y = _coordinate_columns(table)
    points = table.numbers([x, y])
    # MATLAB puts a row of NaN between outlines, where others put an empty one.
    if len(table.names) == 2 and 0 < (gaps := np.isnan(points).all(axis=1)).sum() < len(table) / 3:
        notes.append("rows without x and y are taken as empty rows")
        kept = np.flatnonzero(~gaps)
        table = replace(table, rows=take(table.rows, kept), line_numbers=table.line_numbers[kept])
        points = points[kept]
    if (bad := ~np.isfinite(points).all(axis=1)).any():
        raise InputError(f"{table.place(int(bad.argmax()))} lacks x or y; fill it in or remove it")
    others = [column for column in range(len(table.names)) if column not in (x, y)]
    cells = {column: table.text(column) for column in others}
    named = table.find(*ID_NAMES)
    if named is not None and is_merged(cells[named]):
        cells[named] = cells[named][last_filled(cells[named])]
    frame, ring = table.find(*FRAME_NAMES), table.find(*_RING_NAMES)
    order, depth = table.find(*_ORDER_NAMES), table.find("z")
    time = table.find(*_TIME_NAMES)
    if frame is None and time is not None and _comes_in_runs(cells[time]):
        frame = time
    if order is not None and not table.is_numeric(order):
        order = None
    rest = [column for column in others if column not in (frame, ring, order, depth)]
    ranks = None if order is None else _finite(table, order)
    times = np.zeros(len(table)) if frame is None else _finite(table, frame)
    numbers = frame_places(times)
    rings = np.zeros(len(table), int) if ring is None else codes_of(cells[ring])
    ids = _id_columns(table, cells, rest)
    cases = codes_of(np.zeros(len(table)), *(cells[column] for column in ids))
    if ids and ids != [named]:
        notes.append(f"outlines are told apart by {' and '.join(table.names[at] for at in ids)}")
    if not ids and frame is None and ring is None:
        cases = np.cumsum(_unmarked_starts(table, points, ranks)) - 1
        if cases[-1] and ranks is None:
            notes.append("a new outline is taken to start at each empty row or restarted index")
    found = {column: _label_of_each(table, column, cells[column], cases) for column in rest}
    constant = {column: values for column, values in found.items() if values is not None}
    if unused := [table.names[column] for column in rest if column not in constant]:
        notes.append(f"columns not used: {', '.join(unused)}")
    drawings = []
    for rows in _groups(codes_of(cases, numbers)):
        first = rows[0]
        name = " ".join(cells[column][first] for column in ids) or str(cases[first])
        with naming(f"outline {name}, from {table.place(first)}"):
            if depth is not None and len(set(cells[depth][rows])) > 1:
                raise InputError(_NOT_FLAT)
            parts = [_in_order(rows[part], ranks) for part in _groups(rings[rows])]
            shape = Polyline.through([points[part] for part in parts])
        labels = {table.names[at]: str(values[cases[first]]) for at, values in constant.items()}
        labels = {key: value for key, value in labels.items() if key.casefold() not in ID_NAMES}
        drawings.append(Drawing(shape, name, int(numbers[first]), name, labels=labels))
    return join_drawings(drawings, {} if frame is None else {"": range(numbers.max() + 1)})


def _coordinate_columns(table: Table) -> tuple[int, int]:
    x, y = table.find(*X_NAMES), table.find(*Y_NAMES)
    if x is not None and y is not None:
        return x, y
    count = len(table.names)
    if not table.has_header and count == 2:
        return 0, 1
    if not table.has_header and count == 3:
        if _comes_in_runs(table.text(0)):
            return 1, 2
        first = table.numbers([0])[:, 0]
        if (first[1:] == first[:-1] + 1).all():
            return 1, 2
    raise InputError(
        f"no columns are named x and y (found {', '.join(table.names[:8])}); name them, or for a "
        "manifest name the column of files path"
    )


def _id_columns(table: Table, cells: dict[int, np.ndarray], rest: list[int]) -> list[int]:
    """The columns that together tell one outline from another."""
    in_runs = [column for column in rest if _comes_in_runs(cells[column])]
    named = table.find(*ID_NAMES)
    if named in rest and named is not None and len(set(cells[named])) < len(table):
        ids = cells[named]
        runs = np.cumsum(np.concatenate([[0], ids[1:] != ids[:-1]]))
        # Ids may start again in each group, which is named further left or changes only with them.
        outer = [each for each in in_runs if each < named or _is_constant(cells[each], runs)]
        is_unique = all(_is_constant(cells[column], ids) for column in outer)
        return [named] if is_unique else list(dict.fromkeys([*outer, named]))
    in_runs = [column for column in in_runs if len(set(cells[column])) > 1]
    if not in_runs:
        return []
    finest = max(in_runs, key=lambda column: len(set(cells[column])))
    is_enough = all(_is_constant(cells[column], cells[finest]) for column in in_runs)
    return [finest] if is_enough else in_runs


@np.errstate(over="ignore", invalid="ignore")
def _unmarked_starts(table: Table, points: Floats, ranks: Floats | None) -> Bools:
    """Where outlines without ids start: with their count of points, or after an empty row."""
    if ranks is None and table.has_header and table.is_unnamed(0) and table.is_numeric(0):
        index = table.numbers([0])[:, 0]
        ranks = index if np.isfinite(index).all() else None
    if ranks is not None:
        return ranks == ranks[0]
    steps, breaks = np.hypot(*np.diff(points, axis=0).T), np.diff(table.line_numbers) > 1
    starts, ends = np.append(True, breaks), np.append(breaks, True)
    if not 0 < breaks.sum() < len(steps) / 3:
        return np.arange(len(points)) == 0
    # A stray empty row lies between neighbouring points, and what is above it does not close.
    longest = steps[~breaks].max()
    closes = np.hypot(*(points[starts] - points[ends]).T).max() <= 1.1 * longest
    return np.append(True, breaks & (closes or np.median(steps[breaks]) > longest))


def _label_of_each(table: Table, column: int, cells: np.ndarray, cases: Ints) -> np.ndarray | None:
    """Each case's one value, empty cells aside, or None if the column describes points."""
    filled = np.flatnonzero(cells != "")
    values = np.zeros(cases.max() + 1, cells.dtype)
    values[cases[filled]] = cells[filled]
    mixed = np.unique(cases[filled][values[cases[filled]] != cells[filled]])
    if not len(mixed):
        return values
    # A mark on some points is found in every outline. A slip is found in few, among long runs.
    starts = np.flatnonzero(np.append(True, cells[1:] != cells[:-1]))
    lengths = np.diff(starts, append=len(cells))
    slips = starts[(lengths < 3) & np.isin(cases[starts], mixed)]
    is_label = table.find(*LABEL_NAMES) == column or len({*cells[starts[lengths >= 3]]} - {""}) > 1
    if is_label and 2 * len(mixed) <= max(len(values), 2) and 0 < 20 * len(slips) <= len(cells):
        raise InputError(
            f"{table.place(slips[0])}: {table.names[column]} is {str(cells[slips[0]])!r}, unlike "
            "in the rest of its outline; correct it, or remove the column"
        )
    return None


def _comes_in_runs(cells: np.ndarray) -> bool:
    """Whether every value is held for three rows or more, as an outline's id is."""
    changes = np.flatnonzero(cells[1:] != cells[:-1]) + 1
    return bool(np.diff(changes, prepend=0, append=len(cells)).min() >= 3)


def _is_constant(cells: np.ndarray, groups: np.ndarray) -> bool:
    return bool(codes_of(groups, cells).max() == codes_of(groups).max())


def _groups(codes: Ints) -> list[Ints]:
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def _in_order(rows: Ints, ranks: Floats | None) -> Ints:
    if ranks is None:
        return rows
    if len(np.unique(ranks[rows])) < len(rows):
        raise InputError("a point number occurs twice; give each outline an id of its own")
    return rows[np.argsort(ranks[rows])]


def _finite(table: Table, column: int) -> Floats:
    values = table.numbers([column])[:, 0]
    if not (usable := np.abs(values) < 2**53).all():
        raise InputError(f"{table.place(int(usable.argmin()))} lacks {table.names[column]}; add it")
    return values


def _read_wide(table: Table, columns: list[int]) -> list[Track]:
    depths = point_columns(table.names, "z")
    depths = depths if 2 * len(depths) == len(columns) else []
    if depths:
        z = table.numbers(depths)
        if (varies := np.fmax.reduce(z, axis=1) > np.fmin.reduce(z, axis=1)).any():
            raise InputError(f"{table.place(int(varies.argmax()))}: {_NOT_FLAT}")
    named = table.find(*ID_NAMES)
    names = np.arange(len(table)).astype(str) if named is None else table.text(named)
    others = sorted(set(range(len(table.names))) - {*columns, *depths, named})
    labels = {table.names[column]: table.text(column) for column in others}
    tracks = []
    for row, points in enumerate(table.numbers(columns).reshape(len(table), -1, 2)):
        with naming(table.place(row)):
            shape: Shape = Polyline.through([without_padding(points)])
        own = {column: str(cells[row]) for column, cells in labels.items()}
        tracks.append(Track([shape], key=str(names[row]), labels=own))
    return tracks
