"""The inner loops of transport: cheapest paths, composed maps, and fields read through them."""

import heapq

import numpy as np

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.jit import fast_kernel, kernel

#: A stored position is a whole number of these parts of an edge.
PARTS = 64
# Neighbours that land further apart than this many edges have a break between them.
_LONGEST_STEP = 4


@kernel
def cheapest_paths(
    edge_starts: Ints,
    targets: Ints,
    costs: Floats,
    entries: Ints,
    entry_costs: Floats,
    limit: float,
    settled: Bools,
    nodes: Ints,
    parents: Ints,
    edges: Ints,
    totals: Floats,
) -> int:
    """Dijkstra's search from `entries`, until the outputs are full or the cost passes `limit`.

    Nodes that are `settled` already are not entered. Returns the number of rows written.
    Row r reaches `nodes[r]` from row `parents[r]` by `edges[r]`; or, where the parent is -1,
    from outside by entry `edges[r]`.
    """
    frontier = [(entry_costs[0], entries[0], -1, 0)]
    for entry in range(1, len(entries)):
        heapq.heappush(frontier, (entry_costs[entry], entries[entry], -1, entry))
    row = 0
    while frontier and row < len(nodes) and frontier[0][0] <= limit:
        total, node, parent, edge = heapq.heappop(frontier)
        if settled[node]:
            continue
        settled[node] = True
        nodes[row], parents[row], edges[row], totals[row] = node, parent, edge, total
        for edge in range(edge_starts[node], edge_starts[node + 1]):
            if not settled[targets[edge]]:
                heapq.heappush(frontier, (total + costs[edge], targets[edge], row, edge))
        row += 1
    return row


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
                out[j, k, axis] = (1 - fraction) * vectors[i, axis] + fraction * vectors[
                    ahead, axis
                ]
