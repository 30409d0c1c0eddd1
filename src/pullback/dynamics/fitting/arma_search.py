"""The search for the most likely ARMA lags, for a batch of cases."""

import numpy as np

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.compiled.jit import fast_kernel
from pullback.core.parallel import spans
from pullback.dynamics.fitting.arma_likelihood import (
    fill_slopes,
    loss_and_gradient,
    prediction_errors,
)
from pullback.dynamics.fitting.least_squares import RIDGE

#: Derivatives of errors, over all cases, that are in memory at once.
SLOPES_AT_ONCE = 1 << 22
# A gain in log-likelihood that no test could detect.
_NEGLIGIBLE_GAIN = 1e-3
_MAX_ROUNDS, _STEPS_PER_ROUND = 50, 200
_PRODUCTS_PER_CALL = 1 << 28


def maximum_likelihood(
    samples: Floats, counted: Bools, lags: Floats, p: int
) -> tuple[Floats, Bools]:
    """The lags at a minimum of each case's loss, from these, and whether it was reached.

    Each round of BFGS starts from the Gauss-Newton matrix. Updates can come to underrate what is
    left to gain, so only a whole round that gains nothing ends the search.
    """
    lags, settled = lags.copy(), np.zeros(len(lags), dtype=bool)
    for _ in range(_MAX_ROUNDS):
        rest = np.flatnonzero(~settled)
        lags[rest], gains = _round(samples[rest], counted[rest], lags[rest], p)
        settled[rest] = gains < _NEGLIGIBLE_GAIN
        if settled.all():
            break
    return lags, settled


def error_covariance(errors: Floats, counted: Bools) -> Floats:
    return errors @ errors.mT / counted.sum(axis=1)[:, None, None] + RIDGE * np.eye(errors.shape[1])


def with_ridge(normal: Floats) -> Floats:
    """Normal matrices, made positive definite in place."""
    diagonal = np.einsum("nii->ni", normal)
    diagonal += RIDGE * np.where(diagonal > 0, diagonal, 1.0)
    return normal


def _round(samples: Floats, counted: Bools, lags: Floats, p: int) -> tuple[Floats, Floats]:
    """The lags after one round, and how far the loss fell."""
    count, order, channels, _ = lags.shape
    inverse = np.linalg.inv(_gauss_newton(samples, counted, lags, p))
    gradient, step = np.zeros((2, *inverse.shape[:2]))
    loss, steps_left = np.full(count, np.inf), np.full(count, _STEPS_PER_ROUND)
    state = samples, counted, p, lags, loss, gradient, inverse, step, steps_left
    _advance(*state, 1)
    before = loss.copy()
    # Ctrl-C is seen only between calls.
    products = 4 * order * channels * samples.size + 2 * inverse.size
    products += 100 * count * ((order - p) * channels) ** 3
    while steps_left.any():
        _advance(*state, max(_PRODUCTS_PER_CALL // products, 1))
    with np.errstate(invalid="ignore"):
        return lags, before - loss


def _gauss_newton(samples: Floats, counted: Bools, lags: Floats, p: int) -> Floats:
    count, order, channels, _ = lags.shape
    errors, size = prediction_errors(samples, counted, lags, p), order * channels**2
    roots = np.linalg.cholesky(error_covariance(errors, counted))
    whitening = np.linalg.inv(roots)
    ma = whitening[:, None] @ lags[:, p:] @ roots[:, None]
    normal = np.zeros((count, size, size))
    # The matrix only guides the steps, so its filter may restart at each of a few long pieces.
    for span in spans(samples.shape[2], max(SLOPES_AT_ONCE // (size * channels), 50 * order)):
        slopes = np.zeros((count, span.stop - span.start, channels, order, channels**2))
        fill_slopes(samples, errors, counted, ma, whitening, span.start, slopes)
        slopes = slopes.reshape(count, -1, size)
        normal += slopes.mT @ slopes
    return with_ridge(normal)


@fast_kernel
def _advance(
    samples: Floats,
    counted: Bools,
    p: int,
    lags: Floats,
    loss: Floats,
    gradient: Floats,
    inverse: Floats,
    step: Floats,
    steps_left: Ints,
    trials: int,
) -> None:
    """Try up to `trials` steps for each case, halving those that do not gain enough."""
    size = step.shape[1]
    ahead, derivatives = np.empty(lags.shape[1:]), np.empty(lags.shape[1:])
    trial, new_gradient = ahead.reshape(size), derivatives.reshape(size)
    for case in range(len(lags)):
        at, move = lags[case].reshape(size), step[case]
        for _ in range(trials):
            if steps_left[case] == 0:
                break
            slope = 0.0
            for i in range(size):
                trial[i] = at[i] + move[i]
                slope += move[i] * gradient[case, i]
            new_loss = loss_and_gradient(samples[case], counted[case], ahead, p, derivatives)
            if new_loss < loss[case] + 0.1 * slope:
                loss[case] = new_loss
                for i in range(size):
                    at[i] = trial[i]
                promise = _next_step(gradient[case], new_gradient, inverse[case], move)
                steps_left[case] = steps_left[case] - 1 if promise > _NEGLIGIBLE_GAIN / 10 else 0
            elif -slope > 1e-12:
                for i in range(size):
                    move[i] /= 2
            else:
                steps_left[case] = 0  # Downhill cannot be told from rounding any more.


@fast_kernel
def _next_step(gradient: Floats, new_gradient: Floats, inverse: Floats, step: Floats) -> float:
    """BFGS's update of all but `new_gradient`, after `step`. Returns the next step's slope down."""
    size, curvature, spread = len(step), 0.0, 0.0
    half = np.empty(size)
    for i in range(size):
        undone = 0.0
        for j in range(size):
            undone += inverse[i, j] * (new_gradient[j] - gradient[j])
        half[i] = undone
        curvature += step[i] * (new_gradient[i] - gradient[i])
        spread += undone * (new_gradient[i] - gradient[i])
    if curvature > 0:
        for i in range(size):
            half[i] = ((1 + spread / curvature) / 2 * step[i] - half[i]) / curvature
        for i in range(size):
            for j in range(size):
                inverse[i, j] += half[i] * step[j] + step[i] * half[j]
    promise = 0.0
    for i in range(size):
        move = 0.0
        for j in range(size):
            move -= inverse[i, j] * new_gradient[j]
        step[i], gradient[i] = move, new_gradient[i]
        promise -= move * new_gradient[i]
    return promise
