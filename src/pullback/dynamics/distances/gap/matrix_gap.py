"""The gap between VAR models, given their nu-gap.

On one-sided signals let T₁ and T₂ multiply by the lag polynomials. One graph is {(T₁u, u)}, and
the other's complement is {(w, -T₂ᵀw)}. The gap is the largest cosine between those, so it is below
γ exactly when this infinite matrix is positive definite:

    [ γ (I + T₁ᵀT₁)    (T₁ - T₂)ᵀ   ]
    [ T₁ - T₂          γ (I + T₂T₂ᵀ) ]

With p samples of u and w to a block it is block tridiagonal, and Toeplitz but for its first block.
Cyclic reduction eliminates every other block, so each step doubles the length that is tested.
"""

import numpy as np

from pullback.core.arrays import Bools, Floats
from pullback.core.compiled.jit import kernel
from pullback.core.compiled.simd import WIDTH, bits, broadcast, load, store
from pullback.core.compiled.simd_matrices import (
    add_outer,
    add_symmetric,
    cholesky_solve,
    place,
    transposed,
    zeros,
)
from pullback.core.compiled.vector_math import as_columns
from pullback.core.parallel import spans

#: Relative accuracy.
_TOLERANCE = 4e-6
# Steps settle long before this, unless rounding has put a level on the nu-gap itself.
_MAX_HALVINGS = 40
# The share of a diagonal entry that the blocks not yet eliminated may still take from it.
_NEGLIGIBLE = 1e-7


def matrix_gaps(a: Floats, b: Floats, nu_gaps: Floats) -> Floats:
    """The gap of each two lag polynomials (n, p, d, d), whose nu-gap is between 0 and 1."""
    low, high = nu_gaps.copy(), np.ones(len(a))
    # Most gaps equal their nu-gap, so that is tried first.
    pending, levels = np.arange(len(a)), nu_gaps[:, None] * (1 + _TOLERANCE)
    while len(pending):
        pairs = pending.repeat(levels.shape[1])
        above = np.empty(levels.shape, dtype=bool)
        for span in spans(len(pairs), WIDTH):
            above.flat[span] = _exceeds_gap(a[pairs[span]], b[pairs[span]], levels.ravel()[span])
        high[pending] = np.minimum(high[pending], np.where(above, levels, 1).min(axis=1))
        low[pending] = np.maximum(low[pending], np.where(above, 0, levels).max(axis=1))
        pending = pending[high[pending] > low[pending] * (1 + 1.5 * _TOLERANCE)]
        # Lanes that the pairs would leave idle try more levels.
        tries = max(WIDTH // max(len(pending), 1), 1)
        levels = np.geomspace(low[pending], high[pending], tries + 2)[1:-1].T
    return low


def _toeplitz(lags: Floats) -> Floats:
    """The first 2p × p blocks of T."""
    count, order, d, _ = lags.shape
    terms = np.zeros((count, 3 * order, d, d))
    terms[:, 0], terms[:, 1 : order + 1] = np.eye(d), -lags
    blocks = terms[:, np.subtract.outer(np.arange(2 * order), np.arange(order))]
    return blocks.transpose(0, 1, 3, 2, 4).reshape(count, 2 * order * d, order * d)


def _exceeds_gap(a: Floats, b: Floats, levels: Floats) -> Bools:
    """Whether each of at most sixteen levels is above the gap of its pair."""
    (now, later), (other_now, other_later) = (np.split(_toeplitz(x), 2, axis=1) for x in (a, b))
    count, n, _ = now.shape
    level, identity = levels[:, None, None], np.eye(n)
    first, below = np.zeros((2, count, 2 * n, 2 * n))
    first[:, :n, :n] = level * (identity + now.mT @ now + later.mT @ later)
    first[:, n:, n:] = level * (identity + other_now @ other_now.mT)
    first[:, n:, :n], first[:, :n, n:] = now - other_now, (now - other_now).mT
    diagonal = first.copy()
    diagonal[:, n:, n:] += level * (other_later @ other_later.mT)
    below[:, :n, :n], below[:, n:, :n] = level * (now.mT @ later), later - other_later
    below[:, n:, n:] = level * (other_later @ other_now.mT)
    blocks = [
        as_columns(block.reshape(count, -1)).reshape(2 * n, 2 * n, WIDTH)
        for block in (first, diagonal, below)
    ]
    # A call does about 10⁹ multiply-adds at most, or one step, so that Ctrl-C is seen.
    steps = int(np.clip(1e9 // (50 * (2 * n) ** 3), 1, _MAX_HALVINGS))
    for _ in range(0, _MAX_HALVINGS, steps):
        settled, definite = _reduce(*blocks, steps)
        if settled:
            break
    return definite >> np.arange(count) & 1 == 1


@kernel
def _reduce(first: Floats, diagonal: Floats, below: Floats, steps: int) -> tuple[bool, int]:
    """Take up to `steps` steps, in place: whether all lanes have settled, and the definite ones."""
    size, settled = len(first), False
    stack, taken = zeros(3 * size, size), zeros(size, size)
    down, up = stack[size : 2 * size], stack[2 * size :]
    for _ in range(steps):
        place(diagonal, stack)
        place(below, down)
        place(transposed(below), up)
        cholesky_solve(stack)
        taken.fill(0.0)
        below.fill(0.0)
        add_symmetric(taken, 1.0, up, up)
        add_symmetric(diagonal, -1.0, down, down)
        add_outer(below, -1.0, down, up)
        for at in range(0, taken.size, WIDTH):
            store(first, at, load(first, at) - load(taken, at))
            store(diagonal, at, load(diagonal, at) - load(taken, at))
        share = broadcast(0.0)
        for i in range(size):
            share += load(taken, (i, i, 0)) / abs(load(first, (i, i, 0)))
        # A lane that has met an indefinite block is NaN, and so counts as settled.
        settled = bits(share > _NEGLIGIBLE) == 0
        if settled:
            break
    place(first, taken)
    cholesky_solve(taken)
    return settled, bits(load(taken, (size - 1, size - 1, 0)) > 0.0)
