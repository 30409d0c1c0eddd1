"""Burg's estimate of one-channel AR models: stable by construction, and sharp on short records."""

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import fast_kernel
from pullback.dynamics.fitting.lag_products import LAGS_PER_PASS, add_lag_products, shift_and_sum

# Lag sums lose digits as the prediction error falls; below this share the samples are filtered.
_TRUSTED_SHARE = 1e-8
# Prediction errors below this share of the variance are rounding, and are not modelled.
_ERROR_FLOOR = 1e-15


def burg(block: Floats, lengths: Ints, order: int) -> tuple[Floats, Floats, Ints]:
    """Reflection coefficients, noise variances and counts of whole windows, for (n, 1, times)."""
    reflections, noise = np.zeros((len(block), order)), np.empty(len(block))
    windows = np.maximum(lengths - order, 0)
    _from_lag_sums(block, lengths, reflections, noise)
    doubtful = np.flatnonzero(np.isnan(noise))
    if len(doubtful):
        _from_samples(block, lengths, doubtful, reflections, noise, windows)
    return reflections, noise, windows


@fast_kernel
def _from_lag_sums(block: Floats, lengths: Ints, reflections: Floats, noise: Floats) -> None:
    """Burg's recursion in O(order²) after the lag sums. Leaves NaN noise where it cannot serve.

    The error sums over the zero-padded recording follow from its autocorrelation. What the padding
    adds to them comes from the two ends alone, which go through the lattice and are subtracted.
    """
    p = reflections.shape[1]
    sums = np.zeros((p // LAGS_PER_PASS + 1) * LAGS_PER_PASS)
    y = np.zeros(block.shape[2] + len(sums))
    filtered, a = np.zeros(2 * p + 1), np.zeros(p + 1)
    forward, backward = np.zeros(3 * p + 1), np.zeros(3 * p + 1)
    for case in range(len(block)):
        length, noise[case] = lengths[case], np.nan
        samples = block[case, 0, :length]
        mean = samples[0] + shift_and_sum(samples, samples[0], y) / length
        if np.isnan(mean) or length <= p:
            continue
        shift_and_sum(samples, mean, y)
        for k in range(len(sums)):
            sums[k] = y[length + k] = 0.0
        add_lag_products(y[:length], y, sums)
        for k in range(p + 1):
            filtered[p + k] = filtered[p - k] = sums[k]
            forward[p + k] = backward[p + k] = a[k] = 0.0
        for k in range(p):
            forward[k] = backward[k] = y[length - p + k]
            forward[2 * p + 1 + k] = backward[2 * p + 1 + k] = y[k]
        a[0], error = 1.0, 2 * sums[0]
        for m in range(1, p + 1):
            power = cross = size = 0.0
            for i in range(m):
                power += 2 * a[i] * filtered[p + i]
                cross += a[i] * filtered[p + m - i]
                size += a[i] * a[i]
            # backward is kept m samples late, so that a stage pairs equal places of two views.
            ahead = forward[m:]
            padding, behind = forward[p : 2 * p + 1 + m], backward[p - m :]
            for t in range(len(padding)):
                power -= padding[t] * padding[t] + behind[t] * behind[t]
                cross -= padding[t] * behind[t]
            reflection = 2 * cross / power
            reflections[case, m - 1] = reflection
            error = power * (1 - reflection * reflection)
            if not min(power, error) > _TRUSTED_SHARE * size * sums[0]:
                error = np.nan
                break
            _lattice_stage(ahead, backward, reflection)
            subtract_mirror_image(a[: m + 1], reflection)
            subtract_mirror_image(filtered[m:], reflection)
        noise[case] = error / (2 * (length - p))


@fast_kernel
def _from_samples(
    block: Floats, lengths: Ints, cases: Ints, reflections: Floats, noise: Floats, windows: Ints
) -> None:
    """Burg's lattice on the samples. NaN spreads to each error that a gap would touch."""
    forward, backward = np.zeros(block.shape[2]), np.zeros(block.shape[2])
    for case in cases:
        samples = block[case, 0, : lengths[case]]
        origin, total, count = samples[-1], 0.0, 0
        for value in samples:
            if not np.isnan(value):
                total += value - origin
                count += 1
        variance = 0.0
        for t in range(len(samples)):
            forward[t] = backward[t] = samples[t] - origin - total / count
            variance += 0.0 if np.isnan(forward[t]) else forward[t] ** 2 / count
        noise[case] = variance
        for m in range(1, reflections.shape[1] + 1):
            ahead = forward[m : len(samples)]
            power, cross, count = 0.0, 0.0, 0
            for t in range(len(ahead)):
                product = ahead[t] * backward[t]
                whole = not np.isnan(product)
                power += ahead[t] ** 2 + backward[t] ** 2 if whole else 0.0
                cross += product if whole else 0.0
                count += whole
            power += 2 * count * _ERROR_FLOOR * variance
            reflection = 2 * cross / power if power > 0 else 0.0
            reflections[case, m - 1], windows[case] = reflection, count
            error = power * (1 - reflection * reflection) / (2 * max(count, 1))
            noise[case] = max(error, _ERROR_FLOOR * variance)
            _lattice_stage(ahead, backward, reflection)


@fast_kernel
def _lattice_stage(forward: Floats, backward: Floats, reflection: float) -> None:
    for t in range(len(forward)):
        ahead, behind = forward[t], backward[t]
        forward[t], backward[t] = ahead - reflection * behind, behind - reflection * ahead


@fast_kernel
def subtract_mirror_image(values: Floats, reflection: float) -> None:
    """Levinson's step, in place: values - reflection · reversed values."""
    last = len(values) - 1
    for i in range(last // 2 + 1):
        low, high = values[i], values[last - i]
        values[i], values[last - i] = low - reflection * high, high - reflection * low
