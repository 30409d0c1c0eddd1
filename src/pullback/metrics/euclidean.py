"""Euclidean distances between the rows of wide tables, as tiled matrix products."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.memory import check_memory
from pullback.core.parallel import run_in_place, run_tasks, spans
from pullback.metrics.distance import MatrixDistance

_TILE = 512


def squared_norms(rows: Floats) -> Floats:
    return np.vecdot(rows, rows)


def products(a: Floats, b: Floats, n_jobs: int | None) -> Floats:
    """`a @ b.T`, with the rows of `b` shared among the workers."""
    tiles = [(a, b[rows].T) for rows in spans(len(b), _TILE)]
    return np.hstack(list(run_tasks(np.matmul, tiles, n_jobs, local=True)))


def squared_distances(a: Floats, b: Floats | None = None, n_jobs: int | None = 1) -> Floats:
    """‖a[i] - b[j]‖², in the dtype of the rows; with no `b`, within `a` at half the cost."""
    other = a if b is None else b
    norms = squared_norms(a), None if b is None else squared_norms(b)
    return sq_distances_from(lambda rows, columns: a[rows] @ other[columns].T, *norms, n_jobs)


def sq_distances_from(
    tile_of: Callable[[slice, slice], Floats],
    norms: Floats,
    other_norms: Floats | None,
    n_jobs: int | None,
) -> Floats:
    """`squared_distances` from the rows' squared norms and a tile of their products at a time."""
    other = norms if other_norms is None else other_norms
    size, subject = norms.nbytes * len(other), f"A {len(norms):,} × {len(other):,} matrix"
    check_memory(size, subject, "pass fewer cases at once")
    sq_distances = np.empty((len(norms), len(other)), dtype=np.result_type(norms, other))

    def fill(rows: slice, columns: slice) -> None:
        tile = tile_of(rows, columns)
        tile *= -2
        tile += norms[rows, None] + other[columns]
        np.maximum(tile, 0, out=sq_distances[rows, columns])
        if other_norms is None and rows != columns:
            sq_distances[columns, rows] = sq_distances[rows, columns].T

    places = [
        (rows, columns)
        for rows in spans(len(norms), _TILE)
        for columns in spans(len(other), _TILE)
        if other_norms is not None or columns.start >= rows.start
    ]
    run_in_place(fill, places, n_jobs)
    if other_norms is None:
        np.fill_diagonal(sq_distances, 0)
    return sq_distances


@dataclass(frozen=True)
class EmbeddedDistance(MatrixDistance):
    """The Euclidean distance pulled back through a fitted transformer."""

    transformer: Any

    local = True

    def prepare(self, *batches: Any) -> tuple[Floats, ...]:
        return tuple(self.transformer.transform(batch) for batch in batches)

    def paired(self, a: Floats, b: Floats) -> Floats:
        return np.sqrt(squared_norms(a - b), dtype=np.float64)

    def cross(self, a: Floats, b: Floats) -> Floats:
        return np.sqrt(squared_distances(a.astype(np.float64), b.astype(np.float64)))
