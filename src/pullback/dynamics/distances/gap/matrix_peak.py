"""The nu-gap of VAR models, on panels of frequency that are halved until they resolve both.

At each frequency a model's graph is the range of [A; I], for its lag polynomial A. The nu-gap is
the largest sine of an angle between two such ranges, or 1 if the determinant of M = I + A₂* A₁
winds about zero. The winding is the integral of Im tr(M' M⁻¹). That trace has a pole at each zero
of the determinant, which the nodes see from afar, where the phase could turn between two of them.
"""

import math

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import kernel
from pullback.core.compiled.simd import WIDTH, Lanes, broadcast, load, sqrt, store, where
from pullback.dynamics.distances.gap.complex_columns import (
    entry,
    inner,
    new_stack,
    orthonormalise,
    put,
    squared_singular_values,
    subtract,
)
from pullback.dynamics.distances.panels import WEIGHTS, extent, halved, nodes, roughness
from pullback.dynamics.models.ar import ARModels

# A panel resolves the graphs if neither turns by more than this over its half-width, in radians.
_LARGEST_TURN = 2.0
# The most that the last Legendre terms may add to the phase over a panel, in radians.
_PHASE_TOLERANCE = 0.05
_MAX_PANELS = 512
# A squared sine this near 1 makes the winding irrelevant.
_RIGHT_ANGLE = 1 - 2e-7
# A resolved peak is at most this share of its height above the nodes. Each zoom divides their
# spacing by 7.5.
_OVERSHOOTS = (0.2, 1e-2, 3e-4, 1e-5)


def matrix_peaks(own: ARModels, other: ARModels, rows: Ints, columns: Ints) -> Floats:
    """Nu-gaps between models of one order; NaN where too many panels would be needed."""
    a, b = own.matrices.copy(), other.matrices.copy()
    count, first = len(rows), 1 << max(a.shape[1] - 1, 1).bit_length()
    peaks, phases, spent = np.zeros(count), np.zeros(count), np.zeros(count)
    pairs: Ints = np.repeat(np.arange(count), first)
    panels: Ints = np.tile(np.arange(first, 2 * first), count)
    resolved = []
    while len(pairs):
        frequencies, radii = nodes(panels), extent(panels)[1]
        sines, speeds, real, imag = _samples(a, b, rows[pairs], columns[pairs], frequencies)
        np.maximum.at(peaks, pairs, np.nan_to_num(sines).max(axis=1))
        fine = (radii * speeds.max(axis=1) < _LARGEST_TURN) & np.isfinite(sines).all(axis=1)
        fine &= radii * roughness(real + 1j * imag) < _PHASE_TOLERANCE
        phases += np.bincount(pairs[fine], radii[fine] * (imag[fine] @ WEIGHTS), count)
        resolved.append((pairs[fine], frequencies[fine], sines[fine]))
        spent += np.bincount(pairs, minlength=count)
        going = ~fine & ((peaks < _RIGHT_ANGLE) & (spent < _MAX_PANELS))[pairs]
        pairs, panels = halved(pairs[going], panels[going])

    gaps = np.where((peaks >= _RIGHT_ANGLE) | (spent < _MAX_PANELS), 1.0, np.nan)
    unwound = (peaks < _RIGHT_ANGLE) & (spent < _MAX_PANELS) & (np.abs(phases) < np.pi / 2)
    pairs, heights, low, high = _summits(*map(np.concatenate, zip(*resolved, strict=True)))
    for overshoot in _OVERSHOOTS:
        kept = unwound[pairs] & (heights >= (1 - overshoot) * peaks[pairs])
        pairs, frequencies = pairs[kept], np.linspace(low[kept], high[kept], WIDTH).T.copy()
        sines = _samples(a, b, rows[pairs], columns[pairs], frequencies)[0]
        heights, beside = sines.max(axis=1), sines.argmax(axis=1)[:, None] + [-1, 1]
        low, high = np.take_along_axis(frequencies, beside.clip(0, WIDTH - 1), axis=1).T
        np.maximum.at(peaks, pairs, heights)
    return np.where(unwound, np.sqrt(np.minimum(peaks, 1)), gaps)


def _summits(
    pairs: Ints, frequencies: Floats, sines: Floats
) -> tuple[Ints, Floats, Floats, Floats]:
    """The local maxima over each pair's panels: pair, height, and the frequencies on each side."""
    order = np.lexsort((frequencies[:, 0], pairs))
    pairs, frequencies, sines = pairs[order].repeat(WIDTH), frequencies[order], sines[order].ravel()
    first, last = np.diff(pairs, prepend=-1) != 0, np.diff(pairs, append=-1) != 0
    top = (first | (sines > np.roll(sines, 1))) & (last | (sines >= np.roll(sines, -1)))
    low = np.where(first, 0, np.roll(frequencies.ravel(), 1))
    high = np.where(last, np.pi, np.roll(frequencies.ravel(), -1))
    return pairs[top], sines[top], low[top], high[top]


@kernel
def _graph(lags: Floats, cosine: Lanes, sine: Lanes, stack: Floats) -> Lanes:
    """Put [A'; A; I] R⁻¹ in `stack`, with [A; I] R⁻¹ orthonormal. Gives ‖A' R⁻¹‖², its speed."""
    d, zero = len(stack), broadcast(0.0)
    for j in range(d):
        for i in range(d):
            real = imag = slope_real = slope_imag = zero
            for lag in range(len(lags), 0, -1):
                real, slope_imag = (
                    real - lags[lag - 1, i, j],
                    slope_imag + lag * lags[lag - 1, i, j],
                )
                real, imag = real * cosine + imag * sine, imag * cosine - real * sine
                slope_real, slope_imag = (
                    slope_real * cosine + slope_imag * sine,
                    slope_imag * cosine - slope_real * sine,
                )
            unit = broadcast(1.0 if i == j else 0.0)
            put(stack, j, i, slope_real, slope_imag)
            put(stack, j, d + i, unit + real, imag)
            put(stack, j, 2 * d + i, unit, zero)
    orthonormalise(stack, d)
    speed = zero
    for j in range(d):
        speed += inner(stack, j, 0, stack, j, 0, d)[0]
    return speed


@kernel
def _samples(a: Floats, b: Floats, rows: Ints, columns: Ints, frequencies: Floats) -> Floats:
    """At each row of frequencies: sin², the faster graph's speed, and the parts of tr(M' M⁻¹)."""
    d, samples = a.shape[2], np.empty((4, len(rows), WIDTH))
    own, other, overlap = new_stack(d, 3 * d), new_stack(d, 3 * d), new_stack(d, 2 * d)
    wave, sq_singular = np.empty((2, WIDTH)), np.empty((d, WIDTH))
    for k in range(len(rows)):
        for lane in range(WIDTH):
            wave[0, lane] = math.cos(frequencies[k, lane])
            wave[1, lane] = math.sin(frequencies[k, lane])
        cosine, sine = load(wave, 0), load(wave, WIDTH)
        x, y = _graph(a[rows[k]], cosine, sine, own), _graph(b[columns[k]], cosine, sine, other)
        store(samples, (1, k, 0), sqrt(where(x > y, x, y)))

        for j in range(d):
            for i in range(d):
                (xr, xi), (yr, yi) = (
                    inner(other, i, 0, own, j, d, d),
                    inner(other, i, d, own, j, 0, d),
                )
                put(overlap, j, i, xr + yr, xi + yi)
            # What projection leaves has the sines as singular values, small ones with their digits.
            for i in range(d):
                real, imag = inner(other, i, d, own, j, d, 2 * d)
                put(overlap, j, d + i, real, imag)
            for i in range(d):
                real, imag = entry(overlap, j, d + i)
                subtract(own, j, real, imag, other, i)
        squared_singular_values(own, d, 2 * d, sq_singular)
        orthonormalise(overlap, d)
        largest = real = imag = broadcast(0.0)
        for j in range(d):
            largest = where(largest > load(sq_singular, (j, 0)), largest, load(sq_singular, (j, 0)))
            xr, xi = inner(overlap, j, d, overlap, j, 0, d)
            real, imag = real + xr, imag + xi
        store(samples, (0, k, 0), largest)
        store(samples, (2, k, 0), real)
        store(samples, (3, k, 0), imag)
    return samples
