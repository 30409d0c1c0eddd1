"""The Fisher metric of VAR(p) at the nodes of a path, sixteen nodes at a time.

This is the mathematics of `filter_space` and `noise`, compiled for the solver. It gains from the
shape of the companion matrix A, whose top rows are Φ = [Φ1 ... Φp] and whose others only shift.
Fields are (coordinates, nodes); `at` is the first of sixteen nodes, and d the number of channels.
`lagrangian` and `detour` are compiled by `solver`.
"""

import math

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.compiled.jit import subroutine
from pullback.core.compiled.simd import WIDTH, broadcast, lane_sum, load, store, where
from pullback.core.compiled.simd_matrices import (
    add_outer,
    add_symmetric,
    outer,
    place,
    transposed,
    zeros,
)
from pullback.dynamics.models.stein import MAX_SQUARINGS

# The squared norm of a power of A at which the rest of a Gramian's sum is left out. The
# second Gramian costs more, and serves only the gradient.
_VANISHED, _VANISHED_FOR_GRADIENT = 1e-12, 1e-7


@subroutine
def filter_size(d: int, field: Floats) -> int:
    return len(field) - d * (d + 1) // 2


@subroutine
def read(d: int, field: Floats, at: int) -> tuple[Floats, Floats]:
    """A field's parts as matrices: Φ, and the noise's W with s on its diagonal."""
    size = filter_size(d, field)
    wide, noise = zeros(d, size // d), zeros(d, d)
    for i in range(d):
        for lag in range(size // (d * d)):
            for j in range(d):
                store(wide, (i, lag * d + j, 0), load(field, ((lag * d + i) * d + j, at)))
        store(noise, (i, i, 0), load(field, (size + i, at)))
        for j in range(i):
            store(noise, (i, j, 0), load(field, (size + d + i * (i - 1) // 2 + j, at)))
    return wide, noise


@subroutine
def write(wide: Floats, noise: Floats, factor: float, field: Floats, at: int) -> None:
    """Undo `read`, times `factor`."""
    d, size = len(wide), wide.size // WIDTH
    for i in range(d):
        for lag in range(size // (d * d)):
            for j in range(d):
                store(field, ((lag * d + i) * d + j, at), factor * load(wide, (i, lag * d + j, 0)))
        store(field, (size + i, at), factor * load(noise, (i, i, 0)))
        for j in range(i):
            store(field, (size + d + i * (i - 1) // 2 + j, at), factor * load(noise, (i, j, 0)))


@subroutine
def noise_factors(noise: Floats) -> tuple[Floats, Floats]:
    """The lower triangular whitener and root of the noise, as in `Noise`."""
    d = len(noise)
    whitener, root = zeros(d, d), zeros(d, d)
    for i in range(d):
        for lane in range(WIDTH):
            whitener[i, i, lane] = math.exp(-noise[i, i, lane] / 2)
        scale = load(whitener, (i, i, 0))
        store(root, (i, i, 0), 1.0 / scale)
        for j in range(i):
            store(whitener, (i, j, 0), scale * load(noise, (i, j, 0)))
            entry = broadcast(0.0)
            for k in range(j, i):
                entry -= load(noise, (i, k, 0)) * load(root, (k, j, 0))
            store(root, (i, j, 0), entry)
    return whitener, root


@subroutine
def _advance(rows: Floats, tall: Floats, out: Floats) -> None:
    """out = rows · A, for `out` of zeros and `tall` = Φᵀ."""
    d = tall.shape[1]
    for i in range(len(rows)):
        for j in range(len(tall) - d):
            store(out, (i, j, 0), load(rows, (i, j + d, 0)))
    add_outer(out, 1.0, rows, tall)


@subroutine
def _gramians(tall: Floats, root: Floats, output: Floats) -> tuple[Floats, Floats]:
    """The lags' covariance Γ = Σ Aᵏ B Bᵀ Aᵏᵀ, NaN if unstable, and Σ Aᵏᵀ outputᵀ output Aᵏ.

    Each step doubles the number of terms. In a power of A each block row is the one below times A.
    A partial sum of Γ is block Toeplitz but for its last term, so its top rows give the others.
    """
    n, d = tall.shape[:2]
    power, lagged, seen, columns = zeros(n, n), zeros(n, n), zeros(n, n), transposed(output)
    place(transposed(tall), power)
    for i in range(d, n):
        store(power, (i, i - d, 0), broadcast(1.0))
    add_outer(lagged[:d], 1.0, root, root)
    add_symmetric(seen, 1.0, columns, columns)
    root, size = transposed(root), math.inf
    for _ in range(MAX_SQUARINGS):
        backward = transposed(power)
        add_outer(lagged[:d], 1.0, outer(power[:d], lagged), power)
        if size > _VANISHED_FOR_GRADIENT:
            add_symmetric(seen, 1.0, outer(backward, seen), backward)
        bottom, power = power[n - d :], zeros(n, n)
        add_outer(power[n - d :], 1.0, bottom, backward)
        for row in range(n - d, 0, -d):
            _advance(power[row : row + d], tall, power[row - d : row])
        last_term = outer(power, root)
        for i in range(n):
            for j in range(i, n):
                entry = load(lagged, (i, j, 0))
                if i >= d:
                    entry = load(lagged, (i - d, j - d, 0))
                    for k in range(d):
                        entry -= load(last_term, (i, k, 0)) * load(last_term, (j, k, 0))
                store(lagged, (i, j, 0), entry)
                store(lagged, (j, i, 0), entry)
        sq_norm = broadcast(0.0)
        for at in range(0, power.size, WIDTH):
            sq_norm += load(power, at) * load(power, at)
        size = lane_sum(sq_norm)
        if size < _VANISHED:
            return lagged, seen
        if not size < 1e60:
            break
    store(lagged, 0, broadcast(math.nan))
    return lagged, seen


def lagrangian(
    d: int, position: Floats, velocity: Floats
) -> tuple[Floats, Floats, Floats, tuple[Floats, Floats]]:
    """vᵀGv as (1, nodes), its gradients in position and velocity, and the position with its Γ."""
    n, count = filter_size(d, position) // d, position.shape[1]
    value, covariances = np.empty((1, count)), np.empty((count // WIDTH, n, n, WIDTH))
    force, momentum = np.empty(position.shape), np.empty(position.shape)
    for at in range(0, count, WIDTH):
        (wide, noise), (change, growth) = read(d, position, at), read(d, velocity, at)
        whitener, root = noise_factors(noise)
        tall, output = transposed(wide), outer(whitener, transposed(change))
        lagged, seen = _gramians(tall, root, output)
        place(lagged, covariances[at // WIDTH])
        by_output, ahead = outer(output, lagged), zeros(d, n)
        _advance(seen[:d], tall, ahead)

        scaled, upper = zeros(d, d), transposed(root)
        for i in range(d):
            for j in range(i):
                store(scaled, (i, j, 0), load(whitener, (i, i, 0)) * load(growth, (i, j, 0)))
        shear, changes = outer(scaled, upper), outer(by_output, output)
        pull, sheared = outer(upper, transposed(outer(seen[:d], upper))), transposed(shear)
        add_outer(pull, 1.0, sheared, sheared)
        for entry in range(0, pull.size, WIDTH):
            store(pull, entry, load(pull, entry) - load(changes, entry))
        noise_force, noise_momentum, speed = outer(pull, root), outer(shear, root), broadcast(0.0)
        for i in range(d):
            scale, rate, sq_norm = (
                load(whitener, (i, i, 0)),
                load(growth, (i, i, 0)),
                broadcast(0.0),
            )
            for j in range(i):
                sq_norm += load(shear, (i, j, 0)) * load(shear, (i, j, 0))
                store(noise_force, (i, j, 0), (0.0 - scale) * load(noise_force, (i, j, 0)))
                store(noise_momentum, (i, j, 0), scale * load(noise_momentum, (i, j, 0)))
            store(noise_force, (i, i, 0), 0.5 * (load(pull, (i, i, 0)) - sq_norm))
            store(noise_momentum, (i, i, 0), 0.5 * rate)
            speed += load(changes, (i, i, 0)) + 0.5 * rate * rate + sq_norm
        store(value, (0, at), where(speed >= 0.0, speed, math.nan))
        write(outer(ahead, lagged), noise_force, 2.0, force, at)
        write(outer(transposed(whitener), transposed(by_output)), noise_momentum, 2.0, momentum, at)
    return value, force, momentum, (position, covariances)


def detour(d: int, start: Floats, end: Floats, progress: Floats, radius: Floats) -> Floats:
    """A straight path whose lags keep their size beside the noise, its poles scaled by `radius`."""
    size, count = filter_size(d, start), len(progress)
    position = np.empty((len(start), count))
    for i in range(size, len(start)):
        for node in range(count):
            position[i, node] = start[i] + progress[node] * (end[i] - start[i])
    # Where the path dips as far as white noise, one filter can simply replace the other.
    replaced = radius[count // 2] < 0.1
    for i in range(size):
        lag, row, column = i // (d * d), size + i // d % d, size + i % d
        tilt = (end[row] - end[column] - start[row] + start[column]) / 2
        last = end[i] * math.exp(-tilt)
        for node in range(count):
            share = np.rint(progress[node]) if replaced else progress[node]
            scale = math.exp(tilt * progress[node]) * radius[node] ** (lag + 1)
            position[i, node] = (start[i] + share * (last - start[i])) * scale
    return position
