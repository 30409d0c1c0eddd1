"""The exact Fisher distance between one-channel models of order 1 or 2.

With a = -φ, u = asin(a1 / (1 + a2)), t = sqrt((1 + a2) / (1 - a2)) and r = 2 atan t, AR(2) is the
surface of revolution ds² = dr² + t² du², and AR(1) has ds = |du|.

Draw the two models in a plane, at radii t0 and t1 and an angle ψ apart. Let δ be the length of the
line between them, c its distance from the origin, w0 and w1 their places along it, and
k = sqrt(1 + c²). The line's image is the geodesic with Clairaut constant c, and

    σ = atan(w1 / k) - atan(w0 / k),    length = 2σ / k,    |Δu| / 2 = ψ - cσ / k.

The last rises with ψ, so a distance is one root, sought in tan(ψ / 2). Every difference is
rewritten so that it does not cancel, for nearly equal models and at the edge of stability alike.
"""

import math

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.compiled.jit import fast_kernel, kernel
from pullback.core.compiled.simd import WIDTH, Lanes, bits, broadcast, load, sqrt, store, where
from pullback.core.compiled.vector_math import as_columns, atan2

# Rows of a table. PLUS and MINUS are the lag polynomial at z = 1 and -1, each with the REST that
# rounding took from it. SINE and COSINE are those of r / 2.
_PLUS, _PLUS_REST, _PLUS_ROOT, _MINUS, _MINUS_REST, _MINUS_ROOT = range(6)
_A2, _T, _SINE, _COSINE, _GAIN, _NOISE, _LOG_NOISE = range(6, 13)
# What is left of the root's error enters the length in the third power.
_ROOT_TOLERANCE = 5e-4
_MAX_STEPS = 100


def _exact_sum(x: Floats | float, y: Floats) -> tuple[Floats, Floats]:
    """The rounded sum and its rounding error (Knuth's two-sum)."""
    total = x + y
    part = total - x
    return total, (x - (total - part)) + (y - part)


def tabulate(coefficients: Floats, noise: Floats) -> Floats:
    """All that the distance needs of each model, one model a row."""
    a1 = -coefficients[:, :1].sum(axis=1)
    a2 = -coefficients[:, 1:].sum(axis=1)
    base, base_rest = _exact_sum(1.0, a2)
    columns = []
    for sign in (1, -1):
        value, rest = _exact_sum(base, sign * a1)
        value, rest = _exact_sum(value, rest + base_rest)
        # A model that passed the stability check by rounding alone is taken to be on the edge.
        columns += [value, rest, np.sqrt(np.maximum(value, 1e-40))]
    sine, cosine = np.sqrt((1 + a2) / 2), np.sqrt((1 - a2) / 2)
    columns += [a2, sine / cosine, sine, cosine, 1 / (1 - a2), noise, np.log(noise)]
    return np.stack(columns, axis=1)


@fast_kernel
def _half_turn(a: Floats, i: int, b: Floats, j: int) -> Lanes:
    """|Δu| / 2, from tan(π/4 + u/2) = sqrt(PLUS / MINUS)."""
    plus, minus = load(a, (_PLUS, i)), load(a, (_MINUS, i))
    more_plus = load(b, (_PLUS, j)) - plus + (load(b, (_PLUS_REST, j)) - load(a, (_PLUS_REST, i)))
    more_minus = load(b, (_MINUS, j)) - minus
    more_minus += load(b, (_MINUS_REST, j)) - load(a, (_MINUS_REST, i))
    p0, m0 = load(a, (_PLUS_ROOT, i)), load(a, (_MINUS_ROOT, i))
    p1, m1 = load(b, (_PLUS_ROOT, j)), load(b, (_MINUS_ROOT, j))
    # Differences keep their digits for near models, and plain products for all others.
    near = abs(more_plus) * minus + abs(more_minus) * plus < plus * minus
    across = p1 * m0 + p0 * m1
    rise = where(near, more_plus * minus - more_minus * plus, (p1 * m0 - p0 * m1) * across)
    return atan2(abs(rise), across * (p0 * p1 + m0 * m1))


@fast_kernel
def _first_guess(a: Floats, i: int, b: Floats, j: int, target: Lanes) -> tuple[Lanes, Lanes]:
    """tan(ψ/2) from a quadratic that is right for small t and for large t, and its slope at 0."""
    c0, c1 = load(a, (_COSINE, i)), load(b, (_COSINE, j))
    sines = load(a, (_SINE, i)) * load(b, (_SINE, j))
    linear = 2.0 * (c0 * c0 + c1 * c1 - c0 * c0 * c1 * c1) / (1.0 + sines)
    linear -= (c0 - c1) * (c0 - c1) * sines * (1 / 3)
    squared = (c0 + c1) * (c0 + c1) * sines * sines * (math.pi / 8)
    squared *= target / (target + 1.5 * linear)
    stretched = target * (1.0 + target * (0.25 * sines * sines + target * 0.11))
    return 2.0 * stretched / (linear + sqrt(linear * linear + 4.0 * squared * stretched)), linear


@fast_kernel
def _second_order_length(a: Floats, i: int, b: Floats, j: int, target: Lanes) -> Lanes:
    """The length of the geodesic that turns by |Δu| = 2 target; NaN if its root is not found."""
    t0, t1 = load(a, (_T, i)), load(b, (_T, j))
    rise = 2.0 * (load(b, (_A2, j)) - load(a, (_A2, i))) / (t0 + t1)
    rise *= load(a, (_GAIN, i)) * load(b, (_GAIN, j))
    product = t0 * t1
    tangent, first_slope = _first_guess(a, i, b, j, target)
    low, high = broadcast(0.0), broadcast(math.inf)
    done = rise * rise + target * target < 1e-280
    length = where(done, 0.0, math.nan)
    for _ in range(_MAX_STEPS):
        sine = 2.0 * tangent / (1.0 + tangent * tangent)
        versine = tangent * sine
        chord = sqrt(rise * rise + 2.0 * product * versine)
        per_chord = 1.0 / chord
        c = product * sine * per_chord
        w0, w1 = t0 * (rise - t1 * versine) * per_chord, t1 * (rise + t0 * versine) * per_chord
        k = sqrt(1.0 + c * c)
        both = 1.0 / (k * (k + c))
        k_less_c, per_k, ck, ww = both * k, both * (k + c), c * k, w0 * w1
        sigma = atan2(k * chord, 1.0 + product * (1.0 - versine))
        psi_less_sigma = atan2(
            k_less_c * chord * (ck - ww), (ck + w0 * w0) * (ck + w1 * w1) + k_less_c * k_less_c * ww
        )
        missing = target - psi_less_sigma - both * sigma
        slope = (1.0 - sigma * per_k * ww * per_chord) * per_k * per_k
        step = missing / where(slope > 0.25 * first_slope, slope, 0.25 * first_slope)
        # d(length) / d|Δu| = c, and dc / dψ = w0 w1 / δ.
        corrected = 2.0 * (sigma * per_k + missing * (c + 0.5 * step * ww * per_chord))
        found = abs(missing) <= _ROOT_TOLERANCE * target + 4e-15 * sigma
        # A lane keeps its first answer, so that it does not depend on its neighbours.
        length = where(done, length, where(found, corrected, math.nan))
        done = done | found
        if bits(done) == (1 << WIDTH) - 1:
            break
        low, high = where(missing > 0.0, tangent, low), where(missing > 0.0, high, tangent)
        newton = tangent + step * (0.5 + 0.5 * tangent * tangent)
        bisection = where(high < math.inf, 0.5 * (low + high), 2.0 * low)
        tangent = where((newton > low) & (newton < high), newton, bisection)
    return length


@kernel
def _measure_columns(a: Floats, b: Floats, rows: int, order: int, every_pair: bool) -> Floats:
    """At [i, j], the distance to column j of `b` from column i of `a`, or else from its j."""
    out, repeated = np.empty((rows, b.shape[1])), np.empty((len(a), WIDTH))
    for row in range(rows):
        for feature in range(len(a)):
            store(repeated, (feature, 0), broadcast(a[feature, row]))
        source = repeated if every_pair else a
        for j in range(0, b.shape[1], WIDTH):
            i = 0 if every_pair else j
            turn = _half_turn(source, i, b, j)
            length = 2.0 * turn if order < 2 else _second_order_length(source, i, b, j, turn)
            v0, v1 = load(source, (_NOISE, i)), load(b, (_NOISE, j))
            ratio = load(b, (_LOG_NOISE, j)) - load(source, (_LOG_NOISE, i))
            ratio = where(abs(ratio) < 3e-5, 2.0 * (v1 - v0) / (v1 + v0), ratio)
            store(out, (row, j), sqrt(length * length + 0.5 * ratio * ratio))
    return out


def paired(a: Floats, b: Floats, order: int) -> Floats:
    """Distances between the rows of two tables."""
    return _measure_columns(as_columns(a), as_columns(b), 1, order, False)[0, : len(b)]


def cross(a: Floats, b: Floats, order: int) -> Floats:
    """Distances from every row of one table to every row of another."""
    return _measure_columns(as_columns(a), as_columns(b), len(a), order, True)[:, : len(b)]
