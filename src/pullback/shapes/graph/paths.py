"""Cheapest paths along directed links."""

import heapq
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.compiled.jit import kernel
from pullback.shapes.graph.nodes import starts_of

#: Nodes, and the cost of entering or leaving by each.
_Ways = tuple[Ints, Floats]


class Paths(NamedTuple):
    """A tree of cheapest paths, cheapest first.

    Row r reaches `nodes[r]` at `costs[r]`, from row `parents[r]` by edge `edges[r]`. Where the
    parent is -1, the path starts there, and `edges[r]` is the number of the entry.
    """

    nodes: Ints
    parents: Ints
    edges: Ints
    costs: Floats

    def to(self, row: int) -> list[int]:
        """The nodes on the path that ends in `row`."""
        backwards = []
        while row >= 0:
            backwards.append(int(self.nodes[row]))
            row = self.parents[row]
        return backwards[::-1]


class Links(NamedTuple):
    """Directed edges with costs. Node i's are `starts[i]` to `starts[i + 1]`."""

    starts: Ints
    targets: Ints
    costs: Floats

    @classmethod
    def both_ways(cls, count: int, pairs: Ints, costs: Floats) -> "Links":
        """Links along `pairs` and against them, at the mean cost where both ways are given."""
        codes = np.concatenate([pairs @ (count, 1), pairs @ (1, count)])
        codes, inverse = np.unique(codes, return_inverse=True)
        means = np.bincount(inverse, np.tile(costs, 2)) / np.bincount(inverse)
        sources, targets = np.divmod(codes, count)
        return cls(starts_of(np.bincount(sources, minlength=count)), targets, means.astype(float))

    def search(
        self,
        entries: ArrayLike,
        entry_costs: ArrayLike,
        count: int | None = None,
        limit: float = np.inf,
        barred: Bools | None = None,
        exits: tuple[ArrayLike, ArrayLike] = ((), ()),
    ) -> Paths:
        """The paths from `entries` to the `count` cheapest nodes that cost at most `limit`.

        `exits` are nodes and the costs of leaving by them. The best way out is a limit too.
        """
        size = len(self.starts) - 1
        settled = np.zeros(size, bool) if barred is None else barred.copy()
        found = [np.empty(count or size, kind) for kind in (np.int64, np.int64, np.int64, float)]
        ways_in = np.array(entries, np.int64), np.array(entry_costs, float)
        ways_out = np.array(exits[0], np.int64), np.array(exits[1], float)
        rows = _cheapest_paths(self, ways_in, ways_out, float(limit), settled, Paths(*found))
        return Paths(*(column[:rows] for column in found))


@kernel
def _cheapest_paths(
    links: Links, ways_in: _Ways, ways_out: _Ways, limit: float, settled: Bools, paths: Paths
) -> int:
    """Dijkstra's search, into `paths`. Returns the number of rows written."""
    edge_starts, targets, costs = links
    (entries, entry_costs), (exits, exit_costs) = ways_in, ways_out
    nodes, parents, edges, totals = paths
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
        for k in range(len(exits)):
            if exits[k] == node:
                limit = min(limit, total + exit_costs[k])
        for edge in range(edge_starts[node], edge_starts[node + 1]):
            if not settled[targets[edge]]:
                heapq.heappush(frontier, (total + costs[edge], targets[edge], row, edge))
        row += 1
    return row
