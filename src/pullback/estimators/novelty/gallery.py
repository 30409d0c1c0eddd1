"""The normal cases, and how far other cases lie from them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from pullback.core.arrays import Bools, Floats, Ints
from pullback.metrics.distance import Distance, Prepared
from pullback.metrics.search import nearest, smallest

# No coordinate is taken to vary less than this share of what those of its aspect do.
_MIN_VARIANCE = 0.1
# A copy lies within this squared distance, in variances a coordinate.
_COPY = 1e-7


@dataclass(frozen=True, eq=False)
class TableGallery:
    """Cases as rows, whose columns come in runs: the aspects, such as spectrum and waveform.

    Each aspect finds its own nearest case, with every coordinate in units of its normal spread.
    """

    #: (cases × views, coordinates); a sequence has a second view, its mirror image.
    rows: Floats
    #: (aspects + 1,): where each aspect's columns start.
    edges: Ints
    #: (coordinates,): a variance to add to that between the rows.
    noise: Floats
    views: int = 1

    @cached_property
    def precision(self) -> Floats:
        return self._precision(np.ones(len(self.rows), bool))

    @cached_property
    def _sq_rows(self) -> Floats:
        return self.rows**2

    def compare(self, table: Floats, kept: Bools | None = None) -> tuple[Floats, Ints]:
        """(cases, aspects) squared distances to the nearest of the `kept` cases, and its row."""
        is_kept = np.ones(len(self.rows), bool) if kept is None else np.repeat(kept, self.views)
        precision = self.precision if kept is None else self._precision(is_kept)
        sq_distances = np.empty((len(table), len(self.edges) - 1))
        found = np.empty(sq_distances.shape, np.int64)
        for aspect, (start, stop) in enumerate(pairwise(self.edges)):
            own, rows, weights = (each[..., start:stop] for each in (table, self.rows, precision))
            halves = np.where(is_kept, self._sq_rows[:, start:stop] @ weights / 2, np.inf)
            costs = halves - (own * weights) @ rows.T
            best = costs.argmin(axis=1)
            if kept is None:
                costs[np.arange(len(own)), best] = np.inf
                two = np.stack([best, costs.argmin(axis=1)])
                # The product loses the digits of small distances, so these are measured again.
                exact = np.vecdot((own - rows[two]) ** 2, weights)
                best = _past_a_copy(*smallest(exact.T, two.T, 2), _COPY * len(weights))[1]
            # Far coordinates count by their logarithm, as under Student's t with two degrees.
            sq_distances[:, aspect] = np.log1p((own - rows[best]) ** 2 * (weights / 2)).sum(axis=1)
            found[:, aspect] = best
        return sq_distances, found

    def items(self, cases: Ints) -> Floats:
        return self.rows[cases * self.views]

    def _precision(self, is_kept: Bools) -> Floats:
        shares = (is_kept / is_kept.sum()).astype(self.rows.dtype)
        variances = (shares @ self._sq_rows - (shares @ self.rows) ** 2).clip(0) + self.noise
        sizes = np.diff(self.edges)
        typical = np.repeat(np.add.reduceat(variances, self.edges[:-1]) / sizes, sizes)
        return (1 / (variances + _MIN_VARIANCE * typical + 1e-9)).astype(self.rows.dtype)


@dataclass(frozen=True, eq=False)
class ShapeGallery:
    """The same for shapes, which have one aspect: their `distance`."""

    distance: Distance
    shapes: Prepared

    views = 1

    def compare(self, shapes: Prepared, kept: Bools | None = None) -> tuple[Floats, Ints]:
        among = np.arange(len(self.shapes)) if kept is None else np.flatnonzero(kept)
        distances, found = nearest(self.distance, shapes, self.shapes[among], 1 + (kept is None))
        sq_distances, found = _past_a_copy(distances**2, found, _COPY * distances[:, -1] ** 2)
        return sq_distances[:, None], among[found, None]

    def items(self, cases: Ints) -> Prepared:
        return self.shapes[cases]


def _past_a_copy(
    sq_distances: Floats, found: Ints, tolerance: Floats | float
) -> tuple[Floats, Ints]:
    """The nearest, unless it is a copy: a normal case that is scored is judged by the others."""
    place = np.arange(len(found)), np.where(sq_distances[:, 0] <= tolerance, -1, 0)
    return sq_distances[place], found[place]
