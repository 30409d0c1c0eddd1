"""Singular values of P Q⁻¹ for many small complex matrices, one matrix a vector lane.

Column operations make Q unitary and carry P along. One-sided Jacobi rotations then make P's
columns orthogonal. Neither step branches on the data or squares a condition number.
"""

import numpy as np

from pullback.core.arrays import Complexes, Floats, Ints
from pullback.core.jit import fast_kernel

_LANES = 64
_MOST_SWEEPS = 30


@fast_kernel
def squared_singular_values(P: Complexes, Q: Complexes, p_index: Ints, q_index: Ints) -> Floats:
    """σ² of P[p_index[k]] Q[q_index[k]]⁻¹, as (k, d). NaN where the rotations do not settle."""
    count, d = len(p_index), P.shape[1]
    squares = np.empty((count, d))
    # Indexed by column, row (P's, then Q's), real or imaginary part, and lane.
    stack = np.empty((d, 2 * d, 2, _LANES))
    sums, mix, progress = np.empty((4, _LANES)), np.empty((5, _LANES)), np.empty((2, _LANES))
    for first in range(0, count, _LANES):
        for lane in range(_LANES):
            k = min(first + lane, count - 1)
            for row in range(d):
                for column in range(d):
                    p, q = P[p_index[k], row, column], Q[q_index[k], row, column]
                    stack[column, row, 0, lane], stack[column, row, 1, lane] = p.real, p.imag
                    stack[column, d + row, 0, lane] = q.real
                    stack[column, d + row, 1, lane] = q.imag
        _divide(stack, sums, mix)
        settled = False
        for _ in range(_MOST_SWEEPS):
            settled = _sweep(stack, sums, mix, progress)
            if settled:
                break
        for column in range(d):
            _inner_products(stack[column, :d], stack[column, :d], sums)
            for lane in range(min(_LANES, count - first)):
                squares[first + lane, column] = sums[0, lane] if settled else np.nan
    return squares


@fast_kernel
def _divide(stack: Floats, sums: Floats, mix: Floats) -> None:
    """Modified Gram-Schmidt on Q's columns."""
    d = len(stack)
    mix.fill(0.0)
    for i in range(d):
        _inner_products(stack[i, d:], stack[i, d:], sums)
        for lane in range(_LANES):
            mix[0, lane], sums[0, lane] = 1.0, 1 / np.sqrt(sums[0, lane])
        for row in range(2 * d):
            for lane in range(_LANES):
                stack[i, row, 0, lane] *= sums[0, lane]
                stack[i, row, 1, lane] *= sums[0, lane]
        for j in range(i + 1, d):
            _inner_products(stack[i, d:], stack[j, d:], sums)
            for lane in range(_LANES):
                mix[3, lane], mix[4, lane] = -sums[2, lane], -sums[3, lane]
            _mix_columns(stack[i], stack[j], mix)


@fast_kernel
def _sweep(stack: Floats, sums: Floats, mix: Floats, progress: Floats) -> bool:
    """Rotate each pair of P's columns once; tell whether they were all but orthogonal before."""
    d = len(stack)
    # With the row lengths known, the compiler sees that rows do not overlap, and vectorises.
    sums, mix = sums.reshape(4, _LANES), mix.reshape(5, _LANES)
    progress = progress.reshape(2, _LANES)
    progress.fill(0.0)
    for i in range(d):
        for j in range(i + 1, d):
            _inner_products(stack[i, :d], stack[j, :d], sums)
            for lane in range(_LANES):
                x, y, real, imag = sums[0, lane], sums[1, lane], sums[2, lane], sums[3, lane]
                half, overlap = (y - x) / 2, real * real + imag * imag
                progress[0, lane] += overlap / (x * y)
                progress[1, lane] += half * half / (x * y)
                tangent = (1.0 if half >= 0 else -1.0) / (
                    abs(half) + np.sqrt(half * half + overlap) + 1e-300
                )
                real, imag = tangent * real, tangent * imag
                cosine = 1 / np.sqrt(1 + real * real + imag * imag)
                mix[0, lane], mix[1, lane], mix[3, lane] = cosine, -cosine * real, cosine * real
                mix[2, lane] = mix[4, lane] = cosine * imag
            _mix_columns(stack[i, :d], stack[j, :d], mix)
    settled = True
    for lane in range(_LANES):
        # Near-equal spectra have σ near 1, so the overlap is judged against their spread.
        settled &= progress[0, lane] <= 1e-5 * min(progress[1, lane], 1.0) + 1e-26
    return settled


@fast_kernel
def _inner_products(x: Floats, y: Floats, sums: Floats) -> None:
    """‖x‖², ‖y‖², and the real and imaginary parts of x* y."""
    sums.fill(0.0)
    for row in range(len(x)):
        for lane in range(x.shape[2]):
            xr, xi, yr, yi = x[row, 0, lane], x[row, 1, lane], y[row, 0, lane], y[row, 1, lane]
            sums[0, lane] += xr * xr + xi * xi
            sums[1, lane] += yr * yr + yi * yi
            sums[2, lane] += xr * yr + xi * yi
            sums[3, lane] += xr * yi - xi * yr


@fast_kernel
def _mix_columns(x: Floats, y: Floats, mix: Floats) -> None:
    """x, y = c x + u y, v x + c y, where `mix` holds c and the parts of u and v."""
    for row in range(len(x)):
        for lane in range(x.shape[2]):
            xr, xi, yr, yi = x[row, 0, lane], x[row, 1, lane], y[row, 0, lane], y[row, 1, lane]
            c, ur, ui, vr, vi = mix[0, lane], mix[1, lane], mix[2, lane], mix[3, lane], mix[4, lane]
            x[row, 0, lane] = c * xr + ur * yr - ui * yi
            x[row, 1, lane] = c * xi + ur * yi + ui * yr
            y[row, 0, lane] = c * yr + vr * xr - vi * xi
            y[row, 1, lane] = c * yi + vr * xi + vi * xr
