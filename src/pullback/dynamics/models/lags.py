"""Lag polynomials I - Σ φ_i z^-i, held as (n, p) for one channel and (n, p, d, d) for several."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pullback.core import limits
from pullback.core.arrays import Complexes, Floats
from pullback.core.errors import InputError
from pullback.core.memory import check_memory
from pullback.dynamics.models.batch import FEWER_MODELS, checked_frequencies, finite_copy, real_copy


def checked_lags(values: Any, name: str) -> Floats:
    """A copy of `values` in the stored shape. Rows of unequal order are padded with zeros."""
    if isinstance(values, list | tuple):
        rows = [real_copy(row, name) for row in values]
        if all(row.ndim for row in rows):
            order = max(map(len, rows), default=0)
            values = [padded_lags(row[None], order)[0] for row in rows]
    lags = finite_copy(values, name)
    if not (lags.ndim == 2 or (lags.ndim == 4 and lags.shape[2] == lags.shape[3] > 0)):
        raise InputError(
            f"{name} have shape {lags.shape}; expected (models, order) or "
            "(models, order, channels, channels), so wrap a single model in a list"
        )
    limits.STATE_SIZE.check(lags.shape[1] * as_matrices(lags).shape[2], "Each model")
    return as_stored(lags)


def as_matrices(lags: Floats) -> Floats:
    """A view of shape (n, p, d, d), for one channel too."""
    return lags[:, :, None, None] if lags.ndim == 2 else lags


def as_stored(lags: Floats) -> Floats:
    """A view of shape (n, p) if there is one channel."""
    return lags[:, :, 0, 0] if lags.shape[2:] == (1, 1) else lags


def padded_lags(lags: Floats, order: int) -> Floats:
    """The same polynomials, written with `order` lags."""
    if order < lags.shape[1]:
        raise InputError(f"models of order {lags.shape[1]} cannot be written in order {order}")
    if order == lags.shape[1]:
        return lags
    padded = np.zeros((len(lags), order, *lags.shape[2:]), dtype=lags.dtype)
    padded[:, : lags.shape[1]] = lags
    return padded


def companion(lags: Floats) -> Floats:
    """The (n, pd, pd) matrices that move the stack (y[k-1], ..., y[k-p]) on by one sample."""
    matrices = as_matrices(lags)
    count, order, channels, _ = matrices.shape
    size = order * channels
    check_memory(8 * count * size**2, "The models' state-space form", FEWER_MODELS)
    moves = np.tile(np.eye(size, k=-channels), (count, 1, 1))
    if order:
        moves[:, :channels] = matrices.transpose(0, 2, 1, 3).reshape(count, channels, size)
    return moves


def observer_form(ar: Floats, ma: Floats) -> tuple[Floats, Floats, Floats]:
    """(A, K, C) of ARMA models, with the prediction of y as the first states."""
    order = max(ar.shape[1], ma.shape[1])
    ar, ma = as_matrices(padded_lags(ar, order)), as_matrices(padded_lags(ma, order))
    count, _, channels, _ = ar.shape
    size = order * channels
    C = np.tile(np.eye(channels, size), (count, 1, 1))
    return np.ascontiguousarray(companion(ar.mT).mT), (ar + ma).reshape(count, size, channels), C


def lag_response(lags: Floats, frequencies: ArrayLike, leading: Floats | None = None) -> Complexes:
    """`leading` (by default I) minus Σ φ_k e^-ikω, as (n, frequencies, d, d)."""
    matrices = as_matrices(lags)
    count, order, channels, _ = matrices.shape
    delays = np.exp(-1j * checked_frequencies(frequencies, count, channels**2))
    powers = np.cumprod(np.repeat(delays[:, :, None], order, axis=2), axis=2)
    sums = powers @ matrices.reshape(count, order, channels**2)
    sums = sums.reshape(*sums.shape[:2], channels, channels)
    return (np.eye(channels) if leading is None else leading[:, None]) - sums


def lag_roots(lags: Floats) -> Complexes:
    return np.linalg.eigvals(companion(lags)).astype(np.complex128)


def characteristic_lags(roots: Any) -> Floats:
    """The (n, p) one-channel lags that have these (n, p) roots, which come in conjugate pairs."""
    polynomial = np.zeros((len(roots), roots.shape[1] + 1), dtype=np.complex128)
    polynomial[:, 0] = 1
    for root in roots.T:
        polynomial[:, 1:] -= root[:, None] * polynomial[:, :-1]
    return -polynomial[:, 1:].real


def with_leading_one(lags: Floats) -> Floats:
    """(1, -φ_1, ..., -φ_p) for each row of one-channel lags."""
    return np.concatenate([np.ones((len(lags), 1)), -lags], axis=1)


def scaled_roots(lags: Floats, factor: float) -> Floats:
    """The polynomials whose roots are `factor` times these."""
    powers = factor ** np.arange(1, lags.shape[1] + 1)
    return lags * (powers if lags.ndim == 2 else powers[:, None, None])


def spectral_radius(matrices: Floats) -> Floats:
    return np.abs(np.linalg.eigvals(matrices)).max(axis=-1, initial=0.0)


def step_down(coefficients: Floats) -> Floats:
    """Reflection coefficients (partial autocorrelations) of one-channel coefficients (..., p)."""
    reflections = np.array(np.moveaxis(coefficients, -1, 0), dtype=np.float64, order="C")
    for m in range(len(reflections) - 1, 0, -1):
        k, lower = reflections[m], reflections[:m]
        # Even and odd parts are divided separately, which avoids cancellation as |k| nears 1.
        lower[:] = (lower + lower[::-1]) / (2 - 2 * k) + (lower - lower[::-1]) / (2 + 2 * k)
    return np.ascontiguousarray(np.moveaxis(reflections, 0, -1))


def step_up(reflections: Floats) -> Floats:
    """One-channel coefficients from reflection coefficients (..., p); stable if all |k| < 1."""
    coefficients = np.array(np.moveaxis(reflections, -1, 0), dtype=np.float64, order="C")
    for m in range(1, len(coefficients)):
        coefficients[:m] -= coefficients[m] * coefficients[:m][::-1]
    return np.ascontiguousarray(np.moveaxis(coefficients, 0, -1))
