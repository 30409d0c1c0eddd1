"""Linear algebra on fields along a path: arrays (coordinates, nodes), in whole lanes of nodes."""

from pullback.core.arrays import Floats
from pullback.core.compiled.jit import kernel
from pullback.core.compiled.simd import WIDTH, broadcast, lane_sum, load, store


@kernel
def inner(x: Floats, y: Floats) -> float:
    total = broadcast(0.0)
    for i in range(x.shape[0]):
        for j in range(0, x.shape[1], WIDTH):
            total += load(x, (i, j)) * load(y, (i, j))
    return lane_sum(total)


@kernel
def add_scaled(x: Floats, factor: float, y: Floats, out: Floats) -> None:
    """out = x + factor · y."""
    for i in range(x.shape[0]):
        for j in range(0, x.shape[1], WIDTH):
            store(out, (i, j), load(x, (i, j)) + factor * load(y, (i, j)))


@kernel
def add_product(x: Floats, matrix: Floats, out: Floats) -> None:
    """out += x @ matrix."""
    for j in range(0, matrix.shape[1], WIDTH):
        for i in range(x.shape[0]):
            even, odd = load(out, (i, j)), broadcast(0.0)
            for k in range(0, x.shape[1], 2):
                even += x[i, k] * load(matrix, (k, j))
                odd += x[i, k + 1] * load(matrix, (k + 1, j))
            store(out, (i, j), even + odd)


@kernel
def weigh(x: Floats, weights: Floats) -> None:
    """x *= weights."""
    for i in range(x.shape[0]):
        for j in range(0, x.shape[1], WIDTH):
            store(x, (i, j), load(x, (i, j)) * load(weights, (j,)))


@kernel
def row_sum(x: Floats, row: int, weights: Floats) -> float:
    total = broadcast(0.0)
    for j in range(0, x.shape[1], WIDTH):
        total += load(x, (row, j)) * load(weights, (j,))
    return lane_sum(total)


@kernel
def remove_mean(x: Floats, weights: Floats) -> None:
    """Make velocities integrate to zero, so that they leave the far end of a path in place."""
    for i in range(x.shape[0]):
        mean = row_sum(x, i, weights)
        for j in range(0, x.shape[1], WIDTH):
            store(x, (i, j), load(x, (i, j)) - mean)
