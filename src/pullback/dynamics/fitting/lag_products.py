"""Sums of lagged products, which take nearly all the time of a fit."""

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import fast_kernel

#: Lags that one pass over the samples takes, so that each load of x serves several products.
LAGS_PER_PASS = 4


@fast_kernel
def add_lag_products(x: Floats, y: Floats, sums: Floats) -> None:
    """sums[k] += Σ_t x[t] y[t + k]. `len(sums)` is a multiple of `LAGS_PER_PASS`."""
    for k in range(0, len(sums), LAGS_PER_PASS):
        y0, y1, y2, y3 = y[k:], y[k + 1 :], y[k + 2 :], y[k + 3 :]
        s0 = s1 = s2 = s3 = 0.0
        for t in range(len(x)):
            s0 += x[t] * y0[t]
            s1 += x[t] * y1[t]
            s2 += x[t] * y2[t]
            s3 += x[t] * y3[t]
        sums[k] += s0
        sums[k + 1] += s1
        sums[k + 2] += s2
        sums[k + 3] += s3


@fast_kernel
def shift_and_sum(samples: Floats, origin: float, shifted: Floats) -> float:
    """Write `samples - origin` to the start of `shifted`, and return its sum."""
    total = 0.0
    for t in range(len(samples)):
        value = samples[t] - origin
        shifted[t] = value
        total += value
    return total


@fast_kernel
def add_window_moments(block: Floats, lengths: Ints, origins: Floats, moments: Floats) -> None:
    """Add v vᵀ to each case's `moments` for every window v = (1, y[t-p], ..., y[t]) without NaN.

    y is `block` minus `origins`. Only the lower triangle is meaningful afterwards.
    """
    count, channels, times = block.shape
    size = moments.shape[1]
    order = (size - 1) // channels - 1
    y = np.zeros((channels, times + LAGS_PER_PASS))
    products = np.zeros((channels, channels, (order // LAGS_PER_PASS + 1) * LAGS_PER_PASS))
    own, ends = np.zeros((size, size)), np.zeros((2, size))
    for case in range(count):
        length, total = lengths[case], 0.0
        for c in range(channels):
            total += shift_and_sum(block[case, c, :length], origins[case, c], y[c])
        own.fill(0.0)
        products.fill(0.0)
        start = np.intp(0)  # A literal 0 would have the callees compiled twice.
        while start < length:
            stop = _end_of_run(y, start, length) if np.isnan(total) else length
            if stop - start > order:
                _add_run(y, start, stop, order, products, own, ends)
            start = stop + 1
        _fill_triangle(products, own, moments[case])


@fast_kernel
def _end_of_run(y: Floats, start: int, length: int) -> int:
    for t in range(start, length):
        for c in range(len(y)):
            if np.isnan(y[c, t]):
                return t
    return length


@fast_kernel
def _add_run(
    y: Floats, start: int, stop: int, order: int, products: Floats, own: Floats, ends: Floats
) -> None:
    """Add the products with the oldest lag, and to `own` what changes from one lag to the next."""
    channels, last = len(y), stop - order
    own[0, 0] += last - start
    leaving, entering = ends[0], ends[1]
    for c in range(channels):
        oldest, total = y[c, start:last], 0.0
        for t in range(len(oldest)):
            total += oldest[t]
        own[1 + c, 0] += total
        for other in range(channels):
            add_lag_products(oldest, y[other, start:], products[other, c])
        for lag in range(order):
            leaving[lag * channels + c] = y[c, start + lag]
            entering[lag * channels + c] = y[c, last + lag]
    for i in range(order * channels):
        own[1 + channels + i, 0] += entering[i] - leaving[i]
        row = own[1 + channels + i, 1 + channels :]
        for j in range(i + 1):
            row[j] += entering[i] * entering[j] - leaving[i] * leaving[j]


@fast_kernel
def _fill_triangle(products: Floats, own: Floats, moments: Floats) -> None:
    """Fill the lower triangle by running sums along the block diagonals, and add it."""
    channels = len(products)
    moments[0, 0] += own[0, 0]
    for i in range(1, len(own)):
        lag, channel = divmod(i - 1, channels)
        row, total = own[i], moments[i]
        for c in range(channels):
            row[1 + c] = products[channel, c, lag]
        if lag:
            above, rest = own[i - channels, 1:], row[1 + channels :]
            row[0] += own[i - channels, 0]
            for j in range(i - channels):
                rest[j] += above[j]
        for j in range(i + 1):
            total[j] += row[j]
