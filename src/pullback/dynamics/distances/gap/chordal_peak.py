"""The nu-gap of one-channel ratios of polynomials, on a grid that is checked to resolve them.

A model n/m is the line through v = (n, m). The nu-gap is the largest sine of the angle between
two such lines over frequency, or 1 if their inner product winds about zero.
"""

from functools import lru_cache

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import fast_kernel
from pullback.core.parallel import spans

_POINTS_PER_LAG = 16
_MAX_TABLE_ENTRIES = 1 << 19
_TABLE_ENTRIES_PER_CALL = 1 << 29
# The grid resolves v if no step changes it by more than this share of its length.
_LARGEST_STEP = 0.4
# A resolved peak is at most this share of its height above the grid.
_OVERSHOOT = 0.2
# Three points that bend by less than this share are at the top of a peak.
_FLAT = 1e-6
_ROUNDING = 1e-14
_MAX_CLIMBS = 50

Ratios = tuple[Floats, Floats]


def chordal_peaks(a: Ratios, b: Ratios, rows: Ints, columns: Ints) -> Floats:
    """Nu-gaps between (numerators, denominators); NaN where no affordable grid resolves a pair."""
    terms = max(polynomials.shape[1] for polynomials in a)
    peaks, pending = np.full(len(rows), np.nan), np.arange(len(rows))
    points = _POINTS_PER_LAG * max(terms - 1, 2)
    while len(pending) and points * terms <= _MAX_TABLE_ENTRIES:
        waves = _waves(terms, points)
        for span in spans(len(pending), _TABLE_ENTRIES_PER_CALL // waves.size):
            pairs = pending[span]
            peaks[pairs] = _peaks(*a, *b, rows[pairs], columns[pairs], waves)
        pending, points = pending[np.isnan(peaks[pending])], 2 * points
    return peaks


@lru_cache(maxsize=8)
def _waves(terms: int, points: int) -> Floats:
    phases = np.outer(np.arange(terms), np.linspace(0, np.pi, points))
    return np.stack([np.cos(phases), np.sin(phases)], axis=1)


@fast_kernel
def _peaks(
    n1: Floats, m1: Floats, n2: Floats, m2: Floats, rows: Ints, columns: Ints, waves: Floats
) -> Floats:
    points = waves.shape[2]
    peaks = np.empty(len(rows))
    u, v, grid = np.empty((4, points)), np.empty((4, points)), np.empty((3, points))
    row, resolved = -1, False
    for pair in range(len(rows)):
        if rows[pair] != row:
            row = rows[pair]
            resolved = _sample(n1[row], m1[row], waves, u)
        column = columns[pair]
        if resolved and _sample(n2[column], m2[column], waves, v):
            for k in range(points):
                grid[0, k], grid[1, k], grid[2, k] = _compare(
                    complex(u[0, k], u[1, k]),
                    complex(u[2, k], u[3, k]),
                    complex(v[0, k], v[1, k]),
                    complex(v[2, k], v[3, k]),
                )
            peaks[pair] = _refined_peak(n1[row], m1[row], n2[column], m2[column], grid)
        else:
            peaks[pair] = np.nan
    return peaks


@fast_kernel
def _sample(numerator: Floats, denominator: Floats, waves: Floats, v: Floats) -> bool:
    """Put the parts of n and m on the grid in `v`, and tell whether the grid resolves them."""
    v.fill(0.0)
    for i, polynomial in enumerate((numerator, denominator)):
        for part in range(2):
            values = v[2 * i + part]
            for lag in range(len(polynomial)):
                weight, wave = polynomial[lag], waves[lag, part]
                for k in range(len(values)):
                    values[k] += weight * wave[k]
    coarse = 0
    for k in range(v.shape[1] - 1):
        step = size = 0.0
        for part in range(4):
            step += (v[part, k + 1] - v[part, k]) ** 2
            size += v[part, k + 1] * v[part, k]
        coarse += step > _LARGEST_STEP**2 * size
    return coarse == 0


@fast_kernel
def _compare(n1: complex, m1: complex, n2: complex, m2: complex) -> tuple[float, float, float]:
    """The squared sine between (n1, m1) and (n2, m2), and the parts of their inner product."""
    outer, inner = n1 * m2 - n2 * m1, n2.conjugate() * n1 + m2.conjugate() * m1
    apart = outer.real**2 + outer.imag**2
    return apart / (apart + inner.real**2 + inner.imag**2), inner.real, inner.imag


@fast_kernel
def _horner(polynomial: Floats, w: complex) -> complex:
    value = 0j
    for lag in range(len(polynomial) - 1, -1, -1):
        value = value * w + polynomial[lag]
    return value


@fast_kernel
def _crossing(x0: float, y0: float, x1: float, y1: float) -> int:
    """±1 if the segment crosses the negative real axis, by its direction; else 0."""
    turn = x0 * y1 - x1 * y0
    return int((y0 >= 0) & (y1 < 0) & (turn > 0)) - int((y0 < 0) & (y1 >= 0) & (turn < 0))


@fast_kernel
def _refined_peak(n1: Floats, m1: Floats, n2: Floats, m2: Floats, grid: Floats) -> float:
    """The nu-gap, from `grid`'s squared sines and inner products."""
    sines, x, y = grid[0], grid[1], grid[2]
    last = len(sines) - 1
    peak, winding, sign = sines[last], 0, 1.0 if x[0] > 0 else -1.0
    for k in range(last):
        winding += _crossing(sign * x[k], y[k], sign * x[k + 1], y[k + 1])
    for k in range(last):
        peak = sines[k] if sines[k] > peak else peak
    if x[0] * x[last] <= 0:
        return 1.0
    if peak < 1e-30:  # Equal models, but for the rounding of a fused multiply-add.
        return 0.0
    lowest, spacing = (1 - _OVERSHOOT) * peak, np.pi / last
    for k in range(last + 1):
        if sines[k] < lowest:
            continue
        # The squared sine is even about both ends of the grid.
        before, middle, after = sines[abs(k - 1)], sines[k], sines[last - abs(last - k - 1)]
        if middle < max(before, after):
            continue
        frequency, reach, real, imag = k * spacing, spacing, x[k], y[k]
        for climb in range(_MAX_CLIMBS):
            bend = 2 * middle - before - after
            if middle < max(before, after) - _ROUNDING * np.sqrt(middle):
                frequency += reach if after > before else -reach
            elif climb and bend <= _FLAT * middle + _ROUNDING * np.sqrt(middle):
                break
            else:
                frequency += reach * (after - before) / (2 * max(bend, abs(after - before), 1e-300))
                reach /= 8
            frequency = np.pi - abs(np.pi - abs(frequency))
            before, _, _ = _compare_at(n1, m1, n2, m2, frequency - reach)
            after, _, _ = _compare_at(n1, m1, n2, m2, frequency + reach)
            middle, real, imag = _compare_at(n1, m1, n2, m2, frequency)
        else:
            return np.nan
        peak = max(peak, middle)
        # The inner product passes closest to zero here, so its path must take in this point.
        k = min(int(frequency / spacing), last - 1)
        x0, x1, real = sign * x[k], sign * x[k + 1], sign * real
        winding += _crossing(x0, y[k], real, imag) + _crossing(real, imag, x1, y[k + 1])
        winding -= _crossing(x0, y[k], x1, y[k + 1])
    return np.sqrt(peak) if winding == 0 else 1.0


@fast_kernel
def _compare_at(
    n1: Floats, m1: Floats, n2: Floats, m2: Floats, frequency: float
) -> tuple[float, float, float]:
    w = complex(np.cos(frequency), np.sin(frequency))
    return _compare(_horner(n1, w), _horner(m1, w), _horner(n2, w), _horner(m2, w))
