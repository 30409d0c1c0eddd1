"""Euclidean distances between the rows of wide tables, as tiled matrix products."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.distance import MatrixDistance
from pullback.core.parallel import run_in_place, spans

_TILE = 512


def squared_norms(rows: Floats) -> Floats:
    return np.vecdot(rows, rows)


def inner_products(a: Floats, b: Floats | None = None, n_jobs: int | None = 1) -> Floats:
    """a[i] · b[j], in the dtype of the rows; with no `b`, within `a` at half the cost."""
    other = a if b is None else b
    products = np.empty((len(a), len(other)), dtype=np.result_type(a, other))

    def fill(rows: slice, columns: slice) -> None:
        tile = np.matmul(a[rows], other[columns].T, out=products[rows, columns])
        if b is None and rows != columns:
            products[columns, rows] = tile.T

    places = [
        (rows, columns)
        for rows in spans(len(a), _TILE)
        for columns in spans(len(other), _TILE)
        if b is not None or columns.start >= rows.start
    ]
    run_in_place(fill, places, n_jobs)
    return products


def squared_distances(a: Floats, b: Floats | None = None, n_jobs: int | None = 1) -> Floats:
    """‖a[i] - b[j]‖², as `inner_products` takes and gives them."""
    squares = inner_products(a, b, n_jobs)
    norms = squares.diagonal().copy() if b is None else squared_norms(a)
    squares *= -2
    squares += norms[:, None]
    squares += norms if b is None else squared_norms(b)
    return np.maximum(squares, 0, out=squares)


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
