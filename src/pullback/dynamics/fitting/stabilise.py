"""Bringing estimated poles inside the unit circle, with the least change to the spectrum."""

import numpy as np

from pullback.core.arrays import Bools, Floats
from pullback.core.errors import ConvergenceError
from pullback.dynamics.models.lags import companion, scaled_roots
from pullback.dynamics.models.stability import are_stable
from pullback.dynamics.models.stein import solve_stein

#: Fitted poles stay this far inside the circle, so that rounding cannot push them out.
MARGIN = 1e-6


def pulled_inside(lags: Floats) -> Floats:
    """Shrink all roots of a polynomial by the least factor, of a short list, that clears MARGIN."""
    pulled, outside, shrink = lags.copy(), np.arange(len(lags)), MARGIN
    while len(outside := outside[_outside(pulled[outside])]):
        shrink *= 2
        pulled[outside] = scaled_roots(lags[outside], np.exp(-shrink))
    return pulled


def stabilised(matrices: Floats, covariances: Floats) -> Floats:
    """VAR coefficients (n, p, d, d) with each pole outside the circle mirrored into it.

    The other poles stay where they are, and the spectrum keeps its shape.
    """
    outside = np.flatnonzero(_outside(matrices))
    if len(outside) == 0:
        return matrices
    matrices = matrices.copy()
    _, order, channels, _ = matrices.shape
    for case in outside:
        deviations = np.sqrt(np.diag(covariances[case]))
        units = deviations[:, None] / deviations
        moves = companion(matrices[case, None] / units)[0]
        root = np.linalg.cholesky(covariances[case]) / deviations[:, None]
        change = root @ mirroring_feedback(moves, np.eye(len(moves), channels) @ root)
        matrices[case] -= change.reshape(channels, order, channels).transpose(1, 0, 2) * units
    matrices[outside] = pulled_inside(matrices[outside])
    return matrices


def mirroring_feedback(A: Floats, B: Floats) -> Floats:
    """The F of least energy for which A - B F has A's poles, the unstable ones mirrored inward."""
    from scipy.linalg import schur

    radius = 1 - 2 * MARGIN
    try:
        form, axes, count = schur(A.T / radius, sort="ouc")
        unstable, inputs = axes[:, :count].T, axes[:, :count].T @ B
        back = np.linalg.inv(form[:count, :count].T)
        reach = solve_stein(back, back, inputs @ inputs.T)
        return radius * np.linalg.solve(reach, inputs).T @ form[:count, :count].T @ unstable
    except (np.linalg.LinAlgError, ConvergenceError):
        # Poles too clustered to be told apart are left to the caller's uniform shrinking.
        return np.zeros_like(B.T)


def _outside(lags: Floats) -> Bools:
    return ~are_stable(scaled_roots(lags, 1 / (1 - MARGIN)))
