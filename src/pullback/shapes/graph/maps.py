"""Maps between nodes: how they are stored and composed, and fields read through them."""

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import fast_kernel

#: A stored position is a whole number of these parts of an edge.
PARTS = 64
# Neighbours that land further apart than this many edges have a break between them.
_LONGEST_STEP = 4


def stored(positions: Floats) -> Ints:
    """Positions on a node in 16 bits, rounded down so that each stays on its edge."""
    return (positions * PARTS).astype(np.uint16)


@fast_kernel
def compose(
    positions: Floats, parents: Ints, own: Ints, to: Ints, at: Ints, maps: Ints, successors: Ints
) -> None:
    """Fill each row of `positions` that has a parent, by sending the parent's row through a map.

    For each row, `own` and `to` are where the map's source and target start in `successors`,
    and `at` is where the map starts in `maps`.
    """
    for row in range(len(positions)):
        if parents[row] < 0:
            continue
        given, landed = positions[parents[row]], positions[row]
        landing, following, ahead = maps[at[row] :], successors[own[row] :], successors[to[row] :]
        for k in range(len(given)):
            i = np.uintp(given[k])
            fraction = given[k] - i
            first, last = np.int64(landing[i]), np.int64(landing[following[i]])
            point, steps = np.uintp(first // PARTS), 0
            while point != last // PARTS and steps <= _LONGEST_STEP:
                point, steps = np.uintp(ahead[point]), steps + 1
            if steps > _LONGEST_STEP:
                landed[k] = (first if fraction < 0.5 else last) / PARTS
                continue
            way = steps * PARTS + last % PARTS - first % PARTS
            past, point = (first % PARTS + fraction * way) / PARTS, np.uintp(first // PARTS)
            while past >= 1:
                point, past = np.uintp(ahead[point]), past - 1
            landed[k] = point + min(past, 0.999)


@fast_kernel
def read_vectors(
    positions: Floats,
    rows: Ints,
    own: Ints,
    at: Ints,
    values: Floats,
    successors: Ints,
    out: Floats,
) -> None:
    """`out[j]` = the vectors that start at `values[at[j]]`, read at `positions[rows[j]]`."""
    for j in range(len(rows)):
        places, vectors, following = positions[rows[j]], values[at[j] :], successors[own[j] :]
        for k in range(len(places)):
            i = np.uintp(places[k])
            fraction, ahead = places[k] - i, following[i]
            for axis in range(2):
                here, there = vectors[i, axis], vectors[ahead, axis]
                out[j, k, axis] = (1 - fraction) * here + fraction * there
