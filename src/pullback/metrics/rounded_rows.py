"""Long float32 rows rounded to 16-bit integers, whose products AVX-512 takes several times faster.

Each row is scaled to a length of almost 2¹⁵, so that no sum overflows and all are exact. Rounding
then changes a product by about 1e-5 of the product of the lengths, however long the rows are, and
by about 1e-3 if it goes the same way in every column.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import fast_kernel, kernel
from pullback.core.compiled.simd import (
    WIDTH,
    add_pair_products,
    aligned_zeros,
    broadcast,
    has_avx512,
    integer_sum,
    load,
)
from pullback.core.parallel import run_in_place, spans
from pullback.metrics.euclidean import squared_distances, squares_from

_LENGTH = 32_000.0
# Below this width BLAS is as fast.
_NARROWEST = 1024
# This many words of four rows stay in the first cache, and of `_ROWS` rows in the second.
_WORDS, _ROWS = 1024, 96


@dataclass(frozen=True, eq=False)
class RoundedRows:
    """Rows as `scales` times integers."""

    #: Two int16 to each int32, padded with zeros.
    words: Ints
    scales: Floats
    squared_norms: Floats

    @classmethod
    def of(cls, rows: Floats, n_jobs: int | None) -> Self:
        # An odd number of cache lines keeps the rows from competing for one place in the cache.
        width = (-(-rows.shape[1] // (2 * WIDTH)) | 1) * WIDTH
        words = aligned_zeros(len(rows) * width).view(np.int32).reshape(len(rows), width)
        scales, squares = np.empty((2, len(rows)), np.float32)
        arrays = np.require(rows, np.float32, ["C", "W"]), words.view(np.int16), scales, squares
        tasks = [tuple(each[span] for each in arrays) for span in spans(len(rows), 512)]
        run_in_place(_round, tasks, n_jobs)
        return cls(words, scales, squares)


def rounded(rows: Floats, n_jobs: int | None = 1) -> RoundedRows | Floats:
    """`rows` as `rough_squares` takes them: rounded only where that is faster.

    Narrower vector units have too few registers for the kernel to beat BLAS.
    """
    repays = rows.dtype == np.float32 and rows.shape[1] >= _NARROWEST and has_avx512()
    return RoundedRows.of(rows, n_jobs) if repays else rows


def rough_squares(a: Any, b: Any = None, n_jobs: int | None = 1) -> Floats:
    """`squared_distances` between `rounded` rows of one dtype and width."""
    if not isinstance(a, RoundedRows):
        return squared_distances(a, b, n_jobs)
    other = a if b is None else b

    def products(rows: slice, columns: slice) -> Floats:
        left, right = a.words[rows], other.words[columns]
        mirrored = b is None and rows == columns
        sums = np.zeros((len(left) + 3, len(right) + 3), np.int32)
        _multiply(left, right, mirrored, sums)
        sums = sums[:-3, :-3]
        if mirrored:
            sums = np.where(np.tri(len(sums), dtype=bool), sums.T, sums)
        return sums.astype(np.float32) * np.outer(a.scales[rows], other.scales[columns])

    return squares_from(products, a.squared_norms, None if b is None else b.squared_norms, n_jobs)


@fast_kernel
def _round(rows: Floats, integers: Ints, scales: Floats, squares: Floats) -> None:
    for row in range(len(rows)):
        total = 0.0
        for k in range(rows.shape[1]):
            total += np.float64(rows[row, k]) * rows[row, k]
        scales[row] = max(np.sqrt(total) / _LENGTH, 1e-30)
        gain, square = np.float32(1) / scales[row], np.int32(0)
        for k in range(rows.shape[1]):
            integers[row, k] = value = np.int32(np.rint(rows[row, k] * gain))
            square = np.int32(square + value * value)
        squares[row] = np.float32(square) * (scales[row] * scales[row])


@kernel
def _add_row(sums: Any, u: Any, v: Any) -> Any:
    return (
        add_pair_products(sums[0], u, v[0]),
        add_pair_products(sums[1], u, v[1]),
        add_pair_products(sums[2], u, v[2]),
        add_pair_products(sums[3], u, v[3]),
    )


@kernel
def _load_four(words: Ints, starts: Any, k: int) -> Any:
    a, b, c, d = starts
    return load(words, a + k), load(words, b + k), load(words, c + k), load(words, d + k)


@kernel
def _starts(first: int, count: int, width: int) -> tuple[int, int, int, int]:
    """Where four rows begin. Past the end, the last one is repeated."""
    at, last = first * width, (count - 1) * width
    return at, min(at + width, last), min(at + 2 * width, last), min(at + 3 * width, last)


@kernel
def _multiply(a: Ints, b: Ints, upper_only: bool, out: Ints) -> None:
    """Add a bᵀ to `out`, which has three spare rows and columns, in tiles of four by four."""
    width, zero = a.shape[1], broadcast(np.int32(0))
    for start in range(0, width, _WORDS):
        for block in range(0, len(b), _ROWS):
            for i in range(0, len(a), 4):
                u = _starts(i, len(a), width)
                for j in range(max(block, i * upper_only), min(block + _ROWS, len(b)), 4):
                    v = _starts(j, len(b), width)
                    p = q = r = s = (zero, zero, zero, zero)
                    for k in range(start, min(start + _WORDS, width), WIDTH):
                        w = _load_four(b, v, k)
                        p = _add_row(p, load(a, u[0] + k), w)
                        q = _add_row(q, load(a, u[1] + k), w)
                        r = _add_row(r, load(a, u[2] + k), w)
                        s = _add_row(s, load(a, u[3] + k), w)
                    for column in range(4):
                        out[i, j + column] += integer_sum(p[column])
                        out[i + 1, j + column] += integer_sum(q[column])
                        out[i + 2, j + column] += integer_sum(r[column])
                        out[i + 3, j + column] += integer_sum(s[column])
