"""Whether lag polynomials are stable, without finding their roots where that can be helped."""

import numpy as np

from pullback.core.arrays import Bools, Floats
from pullback.core.compiled.jit import kernel
from pullback.core.compiled.simd import WIDTH, bits, broadcast, load
from pullback.core.compiled.simd_matrices import outer, transposed, zeros
from pullback.dynamics.models.lags import as_stored, companion, spectral_radius, step_down

_SQUARINGS = 12
# Up to this size, much of a product's time in BLAS goes on a lock that all threads share.
_SMALL = 32


def are_stable(lags: Floats) -> Bools:
    """Whether all roots of each polynomial are strictly inside the unit circle."""
    lags = as_stored(lags)
    if lags.ndim == 2:
        with np.errstate(all="ignore"):
            return np.abs(step_down(lags)).max(axis=1, initial=0) < 1
    # A power of norm below 1 proves stability, at a twentieth of the cost of eigenvalues.
    moves, stable = companion(lags), np.zeros(len(lags), dtype=bool)
    if moves.shape[1] <= _SMALL:
        _mark_vanishing_in_lanes(moves, stable)
    else:
        _mark_vanishing(moves, stable)
    stable[~stable] = spectral_radius(moves[~stable]) < 1
    return stable


def _mark_vanishing(powers: Floats, vanishes: Bools) -> None:
    with np.errstate(all="ignore"):
        for _ in range(_SQUARINGS):
            powers = powers @ powers
            small = np.einsum("nij,nij->n", powers, powers) < 0.5
            if small.any():
                vanishes[~vanishes], powers = small, powers[~small]


@kernel
def _mark_vanishing_in_lanes(moves: Floats, vanishes: Bools) -> None:
    size = moves.shape[1]
    for first in range(0, len(moves), WIDTH):
        count, power = min(WIDTH, len(moves) - first), zeros(size, size)
        for lane in range(count):
            for i in range(size):
                for j in range(size):
                    power[i, j, lane] = moves[first + lane, i, j]
        small = 0
        for _ in range(_SQUARINGS):
            power, norm = outer(power, transposed(power)), broadcast(0.0)
            for at in range(0, power.size, WIDTH):
                norm += load(power, at) * load(power, at)
            small |= bits(norm < 0.5)
            if small == (1 << WIDTH) - 1:
                break
        for lane in range(count):
            vanishes[first + lane] = small >> lane & 1
