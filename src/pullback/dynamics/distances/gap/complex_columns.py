"""Column operations on sixteen complex matrices at once, one a vector lane, in kernels.

A stack is indexed by column, row, real or imaginary part, and lane. No step branches on the data
or squares a condition number.
"""

import math

from pullback.core.arrays import Floats
from pullback.core.compiled.jit import kernel
from pullback.core.compiled.simd import WIDTH, Lanes, bits, broadcast, load, sqrt, store, where
from pullback.core.compiled.simd_matrices import zeros

_MAX_SWEEPS = 30


@kernel
def new_stack(columns: int, rows: int) -> Floats:
    return zeros(columns, 2 * rows).reshape(columns, rows, 2, WIDTH)


@kernel
def entry(stack: Floats, column: int, row: int) -> tuple[Lanes, Lanes]:
    return load(stack, (column, row, 0, 0)), load(stack, (column, row, 1, 0))


@kernel
def put(stack: Floats, column: int, row: int, real: Lanes, imag: Lanes) -> None:
    store(stack, (column, row, 0, 0), real)
    store(stack, (column, row, 1, 0), imag)


@kernel
def inner(
    x: Floats, i: int, top: int, y: Floats, j: int, other_top: int, count: int
) -> tuple[Lanes, Lanes]:
    """The parts of x* y, over `count` rows of column i from `top` and of j from `other_top`."""
    rr = ii = ri = ir = broadcast(0.0)
    for row in range(count):
        (xr, xi), (yr, yi) = entry(x, i, top + row), entry(y, j, other_top + row)
        rr, ii, ri, ir = rr + xr * yr, ii + xi * yi, ri + xr * yi, ir + xi * yr
    return rr + ii, ri - ir


@kernel
def subtract(y: Floats, j: int, real: Lanes, imag: Lanes, x: Floats, i: int) -> None:
    """Take a multiple of column i of `x` from column j of `y`."""
    for row in range(y.shape[1]):
        (xr, xi), (yr, yi) = entry(x, i, row), entry(y, j, row)
        put(y, j, row, yr - real * xr + imag * xi, yi - real * xi - imag * xr)


@kernel
def orthonormalise(stack: Floats, top: int) -> None:
    """Modified Gram-Schmidt on the rows from `top` down, which carries the others along."""
    count = stack.shape[1] - top
    for i in range(len(stack)):
        scale = 1.0 / sqrt(inner(stack, i, top, stack, i, top, count)[0])
        for row in range(stack.shape[1]):
            real, imag = entry(stack, i, row)
            put(stack, i, row, scale * real, scale * imag)
        for j in range(i + 1, len(stack)):
            real, imag = inner(stack, i, top, stack, j, top, count)
            subtract(stack, j, real, imag, stack, i)


@kernel
def squared_singular_values(stack: Floats, top: int, count: int, sq_singular: Floats) -> None:
    """Fill `sq_singular` (columns, lanes) for these rows, which Jacobi rotations overwrite.

    They are NaN if the rotations do not settle.
    """
    d, settled = len(stack), False
    for _ in range(_MAX_SWEEPS):
        for i in range(d):
            store(sq_singular, (i, 0), inner(stack, i, top, stack, i, top, count)[0])
        if settled:
            return
        overlaps = spreads = broadcast(0.0)
        # Pairs with one sum i + j have no column in common, so the processor overlaps their work.
        for total in range(1, 2 * d - 2):
            for i in range(max(0, total - d + 1), (total + 1) // 2):
                j = total - i
                x, y = load(sq_singular, (i, 0)), load(sq_singular, (j, 0))
                real, imag = inner(stack, i, top, stack, j, top, count)
                half, overlap = (y - x) * 0.5, real * real + imag * imag
                per_size = 1.0 / (abs(x * y) + 1e-300)
                overlaps, spreads = overlaps + overlap * per_size, spreads + half * half * per_size
                tangent = where(half >= 0.0, 1.0, -1.0) / (
                    abs(half) + sqrt(half * half + overlap) + 1e-150
                )
                shift = tangent * overlap
                store(sq_singular, (i, 0), x - shift)
                store(sq_singular, (j, 0), y + shift)
                cosine = 1.0 / sqrt(1.0 + tangent * shift)
                real, imag = cosine * tangent * real, cosine * tangent * imag
                for row in range(top, top + count):
                    (xr, xi), (yr, yi) = entry(stack, i, row), entry(stack, j, row)
                    ur, ui = (
                        cosine * xr - real * yr - imag * yi,
                        cosine * xi - real * yi + imag * yr,
                    )
                    vr, vi = (
                        cosine * yr + real * xr - imag * xi,
                        cosine * yi + real * xi + imag * xr,
                    )
                    put(stack, i, row, ur, ui)
                    put(stack, j, row, vr, vi)
        # Near-equal spectra have σ near 1, so the overlap is judged against their spread.
        allowed = 1e-5 * where(spreads < 1.0, spreads, 1.0) + 1e-26
        settled = bits(overlaps <= allowed) == (1 << WIDTH) - 1
    for i in range(d):
        store(sq_singular, (i, 0), broadcast(math.nan))
