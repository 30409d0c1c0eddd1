"""The loss that an ARMA fit minimises, and its derivatives.

The loss is (n log det Σ + w log det P) / 2, where Σ is the covariance of the n prediction errors
and P the state covariance of the inverted moving average. The first term alone often falls all the
way to a zero on the unit circle, and then has no minimum among invertible models. The second, which
for one channel is the exact likelihood's determinant, is infinite there.

The weight w is 1 where samples far outnumber parameters, and grows where they do not. Such a model
could otherwise go on gaining from ever larger transients of its filter.

A case has (d, times) `samples` that are zero in gaps, and (p + q, d, d) `lags`, those of AR first.
Errors are zero at the times that are not `counted`. The matrices are so small that a call of BLAS
would cost more than their arithmetic.
"""

import math

import numpy as np

from pullback.core.arrays import Bools, Floats
from pullback.core.compiled.jit import fast_kernel, kernel
from pullback.dynamics.fitting.least_squares import RIDGE
from pullback.dynamics.models.stein import MAX_SQUARINGS

# A literal 0 would have the callees compiled twice.
_NO_LAG = np.intp(0)


def prediction_errors(samples: Floats, counted: Bools, lags: Floats, p: int) -> Floats:
    """The errors of a batch of cases."""
    errors = np.empty(samples.shape)
    _predict_each(samples, counted, np.ascontiguousarray(lags), p, errors)
    return errors


@fast_kernel
def loss_and_gradient(
    samples: Floats, counted: Bools, lags: Floats, p: int, gradient: Floats
) -> float:
    """The loss of one case, or inf. Its `gradient` takes one pass of the filter backwards."""
    channels, count = len(samples), 0
    for is_counted in counted:
        count += is_counted
    errors, pull = np.empty(samples.shape), np.zeros(samples.shape)
    _predict(samples, counted, lags, p, errors)
    noise = np.zeros((channels, channels))
    for i in range(channels):
        noise[i, i] = RIDGE
    _add_correlations(1 / count, errors, errors, _NO_LAG, noise)
    loss = count * _invert(noise) / 2
    _add_product(1.0, noise, errors, _NO_LAG, pull)
    _undo_moving_average(lags[p:], counted, pull, np.bool_(True))
    gradient.fill(0.0)
    for k in range(len(lags)):
        past, lag = (samples, k + 1) if k < p else (errors, k - p + 1)
        _add_correlations(-1.0, pull, past, lag, gradient[k])
    loss += _barrier(lags[p:], 1 + (4 * lags.size / count) ** 2, gradient[p:])
    return np.inf if math.isnan(loss) else loss


@fast_kernel
def fill_slopes(
    samples: Floats,
    errors: Floats,
    counted: Bools,
    ma: Floats,
    whitening: Floats,
    start: int,
    slopes: Floats,
) -> None:
    """How whitened errors fall as each lag's entries grow, as (cases, times, d, p + q, d²).

    `ma` acts on whitened errors. `slopes` comes as zeros, and its times begin at `start`.
    """
    cases, times, channels, order, _ = slopes.shape
    p, flat = order - ma.shape[1], slopes.reshape(cases, times, channels, order * channels**2)
    for case in range(cases):
        for t in range(times):
            for row in range(channels * counted[case, start + t]):
                for k in range(order):
                    then = start + t - (k + 1 if k < p else k - p + 1)
                    for j in range(channels * (then >= 0)):
                        past = samples[case, j, then] if k < p else errors[case, j, then]
                        for i in range(channels):
                            slopes[case, t, row, k, i * channels + j] = (
                                whitening[case, row, i] * past
                            )
                for lag in range(min(t, ma.shape[1])):
                    for source in range(channels):
                        weight, then = ma[case, lag, row, source], t - 1 - lag
                        for k in range(flat.shape[3]):
                            flat[case, t, row, k] -= weight * flat[case, then, source, k]


@fast_kernel
def _predict_each(samples: Floats, counted: Bools, lags: Floats, p: int, errors: Floats) -> None:
    for case in range(len(samples)):
        _predict(samples[case], counted[case], lags[case], p, errors[case])


@fast_kernel
def _predict(samples: Floats, counted: Bools, lags: Floats, p: int, errors: Floats) -> None:
    for row in range(len(samples)):
        for t in range(len(counted)):
            errors[row, t] = samples[row, t]
    for k in range(p):
        _add_product(-1.0, lags[k], samples, k + 1, errors)
    _undo_moving_average(lags[p:], counted, errors, np.bool_(False))


@kernel
def _undo_moving_average(ma: Floats, counted: Bools, series: Floats, is_adjoint: bool) -> None:
    """Solve e[t] + Σ θ_i e[t-i] = series[t] in place, or the adjoint, with θ_iᵀ and e[t+i]."""
    channels, length = series.shape
    for done in range(length):
        t = length - 1 - done if is_adjoint else done
        for row in range(channels):
            total = series[row, np.uintp(t)]
            for lag in range(min(done, len(ma))):
                then = np.uintp(t + 1 + lag if is_adjoint else t - 1 - lag)
                for source in range(channels):
                    weight = ma[lag, source, row] if is_adjoint else ma[lag, row, source]
                    total -= weight * series[source, then]
            series[row, np.uintp(t)] = total if counted[np.uintp(t)] else 0.0


@fast_kernel
def _barrier(ma: Floats, weight: float, gradient: Floats) -> float:
    """w log det P / 2, or NaN. Its derivative is added to `gradient`."""
    channels, size = ma.shape[1], len(ma) * ma.shape[1]
    work = np.zeros((6, size, size))
    moves, transposed, states, adjoint, half, slope = (
        work[0], work[1], work[2], work[3], work[4], work[5]
    )  # fmt: skip
    for i in range(size):
        states[i, i] = i < channels
        for j in range(size):
            entry = -ma[j // channels, i, j % channels] if i < channels else i - j == channels
            moves[i, j] = transposed[j, i] = entry
    if not _accumulate(moves, states):
        return np.nan
    for i in range(size):
        for j in range(size):
            adjoint[i, j] = states[i, j]
    log_det = _invert(adjoint)
    _accumulate(transposed, adjoint)
    _add_product(weight, adjoint[:channels], moves, _NO_LAG, half)
    _add_product(1.0, half[:channels], states, _NO_LAG, slope)
    for i in range(channels):
        for j in range(size):
            gradient[j // channels, i, j % channels] -= slope[i, j]
    return weight * log_det / 2


@fast_kernel
def _accumulate(moves: Floats, total: Floats) -> bool:
    """Turn X into Σ_k A^k X (Aᵀ)^k by doubling, and tell whether the powers of A vanished."""
    power, spare, size = moves.copy(), np.empty(moves.shape), 0.0
    for _ in range(MAX_SQUARINGS):
        size = 0.0
        for i in range(len(power)):
            for j in range(len(power)):
                size += power[i, j] ** 2
        if not 1e-18 < size < 1e60:
            break
        spare.fill(0.0)
        _add_product(1.0, power, total, _NO_LAG, spare)
        _add_correlations(1.0, spare, power, _NO_LAG, total)
        spare.fill(0.0)
        _add_product(1.0, power, power, _NO_LAG, spare)
        power, spare = spare, power
    return size <= 1e-18


@fast_kernel
def _invert(matrix: Floats) -> float:
    """Invert in place, by Gauss-Jordan. Returns log det, or NaN if not positive definite."""
    log_det = 0.0
    for k in range(len(matrix)):
        pivot, matrix[k, k] = matrix[k, k], 1.0
        log_det += math.log(pivot) if pivot > 0 else np.nan
        for j in range(len(matrix)):
            matrix[k, j] /= pivot
        for i in range(len(matrix)):
            if i != k:
                share, matrix[i, k] = matrix[i, k], 0.0
                for j in range(len(matrix)):
                    matrix[i, j] -= share * matrix[k, j]
    return log_det


@fast_kernel
def _add_product(scale: float, a: Floats, b: Floats, lag: int, out: Floats) -> None:
    """out += scale · a b, with the columns of b moved right by `lag`."""
    for i in range(len(a)):
        for j in range(len(b)):
            weight = scale * a[i, j]
            for t in range(b.shape[1] - lag):
                out[i, np.uintp(t + lag)] += weight * b[j, t]


@fast_kernel
def _add_correlations(scale: float, a: Floats, b: Floats, lag: int, out: Floats) -> None:
    """out += scale · a bᵀ, with the columns of b moved right by `lag`."""
    for i in range(len(a)):
        for j in range(len(b)):
            total = 0.0
            for t in range(b.shape[1] - lag):
                total += a[i, np.uintp(t + lag)] * b[j, t]
            out[i, j] += scale * total
