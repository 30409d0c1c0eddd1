"""The gap between one-channel ratios of polynomials, given their nu-gap.

For models n₁/m₁ and n₂/m₂ let d d* = n n* + m m*, e = n₁m₂ - n₂m₁ and r = n₂*n₁ + m₂*m₁. A level γ
above the nu-gap exceeds the gap exactly when ‖r(S) s(S)⁻¹‖ < 1, where s s* = γ² d₁d₁* d₂d₂* - e e*
and S is the shift compressed to the poles of 1/d₂ (Georgiou's two-block problem, by Sarason's
theorem). All polynomials are in the delay, and r is taken times the delay that makes it one.
"""

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.compiled.jit import fast_kernel
from pullback.dynamics.fitting.burg import subtract_mirror_image

#: Relative accuracy. At the nu-gap s has roots on the circle, so levels start this far above it.
TOLERANCE = 2e-6
_MAX_STEPS = 60


@fast_kernel
def polynomial_gaps(n1: Floats, m1: Floats, n2: Floats, m2: Floats, nu_gaps: Floats) -> Floats:
    """The gap of each row, for polynomials of one degree; NaN where rounding defeats the search."""
    gaps, terms = np.empty(len(nu_gaps)), n1.shape[1]
    size = 2 * terms - 1
    for pair in range(len(gaps)):
        na, ma, nb, mb = n1[pair], m1[pair], n2[pair], m2[pair]
        outer, inner, first, second = np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size)
        for i in range(terms):
            for j in range(terms):
                lag = terms - 1 + i - j
                outer[i + j] += na[i] * mb[j] - ma[i] * nb[j]
                inner[lag] += na[i] * nb[j] + ma[i] * mb[j]
                first[lag] += na[i] * na[j] + ma[i] * ma[j]
                second[lag] += nb[i] * nb[j] + mb[i] * mb[j]
        whole, apart = np.zeros(size), np.zeros(size)
        for lag in range(size):
            for i in range(size - lag):
                whole[lag] += first[i] * second[i + lag]
                apart[lag] += outer[i] * outer[i + lag]
        reflections, factor = np.zeros(terms), np.zeros(terms)
        if _factorise(second[terms - 1 :], factor):
            _step_down(factor, reflections, np.zeros(terms))
            gaps[pair] = _search(whole, apart, inner, _shift_powers(reflections), nu_gaps[pair])
        else:
            gaps[pair] = np.nan
    return gaps


@fast_kernel
def _search(whole: Floats, apart: Floats, inner: Floats, powers: Floats, nu_gap: float) -> float:
    """The level at which the norm is 1, by the Illinois method in t = √(γ² - nu_gap²)."""
    target, spectrum = _at_shift(inner, powers), np.empty(len(whole))
    factor, start = np.zeros(len(whole)), np.zeros(len(whole))
    t = low = high = nu_gap * np.sqrt(2 * TOLERANCE)
    low_excess = high_excess = 0.0
    side = 0
    for step in range(_MAX_STEPS):
        level = np.sqrt(nu_gap * nu_gap + t * t)
        for k in range(len(whole)):
            spectrum[k], factor[k] = level * level * whole[k] - apart[k], start[k]
        if not _factorise(spectrum, factor):
            return np.nan
        norm = _norm_of_quotient(_at_shift(factor, powers), target.copy())
        excess = 1 / norm - 1
        if step == 0 and norm <= 1:
            return nu_gap
        if step == 0:
            # The norm falls at least as fast as 1/γ, which bounds the gap above.
            t, low_excess = np.sqrt(min(level * norm, 1.0) ** 2 - nu_gap * nu_gap), excess
            continue
        if abs(excess) < TOLERANCE / 10 or (step == 1 and excess < 0):
            return min(level, 1.0)
        if excess > 0:
            low_excess /= 2 if side > 0 else 1
            high, high_excess, side = t, excess, 1
            start, factor = factor, start
        else:
            high_excess /= 2 if side < 0 else 1
            low, low_excess, side = t, excess, -1
        if high * high - low * low < TOLERANCE * level * level:
            return min(level, 1.0)
        t = (low * high_excess - high * low_excess) / (high_excess - low_excess)
    return np.nan


@fast_kernel
def _factorise(spectrum: Floats, factor: Floats) -> bool:
    """Wilson's Newton iteration for the stable `factor` whose autocorrelation is `spectrum`.

    It starts from `factor`, or from a constant if that is zero.
    """
    size = len(factor)
    reduced, reflections, change = np.empty(size), np.empty(size), np.empty(size)
    if factor[0] == 0:
        factor[0] = np.sqrt(spectrum[0])
    for step in range(_MAX_STEPS):
        for lag in range(size):
            later, total = factor[lag:], 0.0
            for i in range(len(later)):
                total += factor[i] * later[i]
            reduced[lag], change[lag] = factor[lag], spectrum[lag] - total
        if not _step_down(reduced, reflections, change):
            return False
        for m in range(1, size):
            subtract_mirror_image(change[: m + 1], reflections[m])
        for i in range(size):
            factor[i] += change[i]
        # After one step the factor is too large everywhere, so the mean excess measures the error.
        if step and abs(change[0]) < 1e-7 * factor[0]:
            return True
    return False


@fast_kernel
def _step_down(polynomial: Floats, reflections: Floats, right_side: Floats) -> bool:
    """Reduce a to a constant, and a* x + a x* = `right_side` with it; tell whether a is stable."""
    for m in range(len(polynomial) - 1, 0, -1):
        reflections[m] = polynomial[m] / polynomial[0]
        if not abs(reflections[m]) < 1:
            return False
        subtract_mirror_image(polynomial[: m + 1], reflections[m])
        right_side[m] /= polynomial[0]
        for k in range(1, m):
            right_side[k] -= right_side[m] * polynomial[m - k]
    right_side[0] /= 2 * polynomial[0]
    return True


@fast_kernel
def _shift_powers(reflections: Floats) -> Floats:
    """S⁰, ..., S^2p, each flattened. S is a product of plane reflections, cut to p × p."""
    p = len(reflections) - 1
    powers, rows = np.empty((2 * p + 1, p * p)), np.zeros((p + 1, p))
    for i in range(p):
        rows[i, i] = 1.0
    for power in range(len(powers)):
        for i in range(p):
            rows[p, i] = 0.0
            for j in range(p):
                powers[power, i * p + j] = rows[i, j]
        for i in range(p - 1, -1, -1):
            k = -reflections[i + 1]
            rest = np.sqrt(1 - k * k)
            for j in range(p):
                upper, lower = rows[i, j], rows[i + 1, j]
                rows[i, j], rows[i + 1, j] = k * upper + rest * lower, rest * upper - k * lower
    return powers


@fast_kernel
def _at_shift(polynomial: Floats, powers: Floats) -> Floats:
    matrix = np.zeros(powers.shape[1])
    for power in range(len(powers)):
        for entry in range(len(matrix)):
            matrix[entry] += polynomial[power] * powers[power, entry]
    return matrix.reshape(len(powers) // 2, len(powers) // 2)


@fast_kernel
def _norm_of_quotient(A: Floats, B: Floats) -> float:
    """‖A⁻¹ B‖, by elimination and then repeated squaring. Overwrites both."""
    p = len(A)
    for i in range(p):
        pivot = i
        for row in range(i + 1, p):
            pivot = row if abs(A[row, i]) > abs(A[pivot, i]) else pivot
        scale = 1 / A[pivot, i]
        for j in range(p):
            A[pivot, j], A[i, j] = A[i, j], A[pivot, j] * scale
            B[pivot, j], B[i, j] = B[i, j], B[pivot, j] * scale
        for row in range(p):
            weight = A[row, i] if row != i else 0.0
            for j in range(p):
                A[row, j] -= weight * A[i, j]
                B[row, j] -= weight * B[i, j]
    gram = np.empty_like(B)
    trace = _unit_gram(B, gram)
    power, spare = gram.copy(), A
    for _ in range(24):
        purity = _unit_gram(power, spare)
        power, spare = spare, power
        if purity > 1 - 1e-4:  # The new power is of rank one to 1e-8.
            break
    share = 0.0
    for i in range(p):
        for j in range(p):
            share += gram[i, j] * power[i, j]
    return np.sqrt(share * trace) if trace > 0 else 0.0


@fast_kernel
def _unit_gram(X: Floats, gram: Floats) -> float:
    """Write X Xᵀ, scaled to trace 1, to `gram`, and return the trace that it had."""
    trace = 0.0
    for i in range(len(X)):
        for k in range(len(X)):
            trace += X[i, k] * X[i, k]
    for i in range(len(X)):
        for j in range(i + 1):
            total = 0.0
            for k in range(len(X)):
                total += X[i, k] * X[j, k]
            gram[i, j] = gram[j, i] = total / trace
    return trace
