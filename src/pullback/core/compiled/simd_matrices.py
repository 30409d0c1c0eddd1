"""Sixteen real matrices at once, one a vector lane: arrays (rows, columns, WIDTH), in kernels.

LAPACK spends most of its time on overhead at these sizes. The functions are called rather than
inlined, since a copy at each use would take minutes to compile.
"""

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.compiled.jit import subroutine
from pullback.core.compiled.simd import WIDTH, broadcast, load, sqrt, store


@subroutine
def zeros(rows: int, columns: int) -> Floats:
    """Zero matrices that start on a cache line, so that no load straddles two."""
    size = rows * columns * WIDTH
    spare = np.zeros(size + 8)
    start = -np.intp(spare.ctypes.data) // 8 % 8
    return spare[start : start + size].reshape(rows, columns, WIDTH)


@subroutine
def place(source: Floats, out: Floats) -> None:
    """Copy as many rows as `source` has to the top of `out`."""
    for at in range(0, source.size, WIDTH):
        store(out, at, load(source, at))


@subroutine
def transposed(a: Floats) -> Floats:
    out = zeros(a.shape[1], a.shape[0])
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            store(out, (j, i, 0), load(a, (i, j, 0)))
    return out


@subroutine
def _add_strip(
    out: Floats, sign: float, a: Floats, b: Floats, top: int, j: int, depth: int
) -> None:
    """Add to three columns of `out` from row `top` down, nine sums at a time in registers.

    Past an edge the last row or column is repeated, which writes the same value twice.
    """
    last, edge = len(out) - 1, min(out.shape[1], len(b)) - 1
    j1, j2 = min(j + 1, edge), min(j + 2, edge)
    for i in range(top, last + 1, 3):
        i1, i2 = min(i + 1, last), min(i + 2, last)
        s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = broadcast(0.0)
        for k in range(depth):
            y0, y1, y2 = load(b, (j, k, 0)), load(b, (j1, k, 0)), load(b, (j2, k, 0))
            x0, x1, x2 = load(a, (i, k, 0)), load(a, (i1, k, 0)), load(a, (i2, k, 0))
            s00, s01, s02 = s00 + x0 * y0, s01 + x0 * y1, s02 + x0 * y2
            s10, s11, s12 = s10 + x1 * y0, s11 + x1 * y1, s12 + x1 * y2
            s20, s21, s22 = s20 + x2 * y0, s21 + x2 * y1, s22 + x2 * y2
        for row in range(i, i2 + 1):
            s00 = load(out, (row, j, 0)) + sign * s00
            s01 = load(out, (row, j1, 0)) + sign * s01
            s02 = load(out, (row, j2, 0)) + sign * s02
            store(out, (row, j, 0), s00)
            store(out, (row, j1, 0), s01)
            store(out, (row, j2, 0), s02)
            s00, s01, s02, s10, s11, s12 = s10, s11, s12, s20, s21, s22


@subroutine
def add_outer(out: Floats, sign: float, a: Floats, b: Floats) -> None:
    """out += sign · a bᵀ. Spare columns of `a` and of `out` are left out."""
    for j in range(0, len(b), 3):
        _add_strip(out, sign, a, b, 0, j, b.shape[1])


@subroutine
def outer(a: Floats, b: Floats) -> Floats:
    """a bᵀ."""
    out = zeros(len(a), len(b))
    add_outer(out, 1.0, a, b)
    return out


@subroutine
def add_symmetric(out: Floats, sign: float, a: Floats, b: Floats) -> None:
    """`add_outer` in half the time, where `out` and the product are symmetric."""
    for j in range(0, len(b), 3):
        _add_strip(out, sign, a, b, j, j, b.shape[1])
    for i in range(len(out)):
        for j in range(i):
            store(out, (j, i, 0), load(out, (i, j, 0)))


@subroutine
def cholesky_solve(stack: Floats) -> None:
    """For a square S = L Lᵀ stacked on any B, turn B into B L⁻ᵀ, and S's lower triangle into L.

    A lane in which S is not positive definite has NaN as the last entry of L.
    """
    size = stack.shape[1]
    for strip in range(0, size, 3):
        _add_strip(stack, -1.0, stack, stack, strip, strip, strip)
        for j in range(strip, min(strip + 3, size)):
            scale = broadcast(0.0)
            for i in range(j, len(stack)):
                entry = load(stack, (i, j, 0))
                for k in range(strip, j):
                    entry -= load(stack, (i, k, 0)) * load(stack, (j, k, 0))
                if i == j:
                    scale = 1.0 / sqrt(entry)
                store(stack, (i, j, 0), entry * scale)
