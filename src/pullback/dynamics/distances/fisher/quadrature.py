"""The grids on which a path is held: its velocities at Gauss-Lobatto nodes, piece by piece."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from pullback.core.arrays import Floats


class Grid(NamedTuple):
    """Rows of values at the nodes are multiplied by these matrices from the right."""

    times: Floats
    weights: Floats
    #: Velocities of zero mean, to displacements.
    integral: Floats
    #: Forces on the nodes' positions, to the gradient with respect to the velocities.
    adjoint: Floats
    #: Positions to velocities.
    derivative: Floats
    #: Values on the grid before, to values on this one.
    refinement: Floats
    #: How closely, as a share, the length must agree with that on the grid before.
    agreement: float
    #: How many paths to try before moving on to the next grid. None at all ends the search.
    patience: int


@cache
def _lobatto(count: int) -> tuple[Floats, Floats, Floats]:
    """Nodes and weights on [0, 1], and the matrix from values there to Legendre terms."""
    # The inner nodes are the eigenvalues of the Jacobi matrix of the weight 1 - x².
    k = np.arange(1.0, count - 2)
    inside = np.linalg.eigvalsh(np.diag(np.sqrt(k * (k + 2) / (2 * k + 1) / (2 * k + 3)), -1))
    nodes = np.concatenate([[0], (inside + 1) / 2, [1]])
    values = _polynomials(count, nodes)
    return nodes, 1 / (count * (count - 1) * values[-1] ** 2), np.linalg.inv(values)


def _polynomials(count: int, places: Floats) -> Floats:
    return legendre.legvander(2 * places - 1, count - 1).T


@dataclass(frozen=True)
class _Level:
    #: The nodes in each piece.
    count: int
    #: Where the first half of [0, 1] is cut. The second half mirrors it.
    cuts: tuple[float, ...]
    agreement: float
    patience: int

    @property
    def edges(self) -> Floats:
        half = np.array([0, *self.cuts])
        return np.unique([half, 1 - half])

    def integral_to(self, times: Floats) -> Floats:
        _, weights, terms = _lobatto(self.count)
        antiderivatives = legendre.legint(terms, lbnd=-1, scl=0.5, axis=1)
        blocks = []
        for start, width in zip(self.edges, np.diff(self.edges), strict=False):
            places = (times - start) / width
            within = antiderivatives @ _polynomials(self.count + 1, places.clip(0, 1))
            covered = np.where(places >= 1, weights[:, None], within * (places > 0))
            # The second half is measured back from the end, which rounding then cannot move.
            blocks.append(width * (covered - weights[:, None] * (times > 0.5)))
        return np.concatenate(blocks)

    def values_at(self, times: Floats, inside: Floats) -> Floats:
        """Interpolation to `times`, each in the piece that holds the matching time of `inside`."""
        edges = self.edges
        pieces = np.searchsorted(edges, inside) - 1
        places = (times - edges[pieces]) / np.diff(edges)[pieces]
        values = _lobatto(self.count)[2] @ _polynomials(self.count, places)
        return np.concatenate([values * (pieces == piece) for piece in range(len(edges) - 1)])

    def grid(self, before: "_Level") -> Grid:
        nodes, weights, terms = _lobatto(self.count)
        starts, widths = self.edges[:-1, None], np.diff(self.edges)[:, None]
        times, weights = (starts + widths * nodes).ravel(), (widths * weights).ravel()
        integral = self.integral_to(times)
        slopes = legendre.legder(terms, scl=2, axis=1) @ _polynomials(self.count - 1, nodes)
        derivative = np.kron(np.diag(1 / widths[:, 0]), slopes)
        refinement = before.values_at(times, np.repeat(starts + widths / 2, self.count))
        adjoint = np.ascontiguousarray(integral.T * weights[:, None])
        return Grid(
            times, weights, integral, adjoint, derivative, refinement, self.agreement, self.patience
        )


# One polynomial serves most pairs. A model very near instability needs pieces that shrink towards
# the ends: the metric there changes by many orders of magnitude, and within one polynomial every
# change in the middle of the path would leak into the ends.
_CUTS = (2**-11, 2**-8, 2**-6, 3 / 64, 7 / 64, 13 / 64, 11 / 32, 1 / 2)
_LEVELS = (
    _Level(16, (), 0.0, 60),
    _Level(32, (), 3e-5, 100),
    _Level(8, _CUTS[1::2], 3e-5, 3000),
    _Level(8, _CUTS, 1e-4, 4000),
    _Level(16, _CUTS, 1e-3, 4000),
    _Level(24, _CUTS, 1e-3, 1000),
)


@cache
def grids() -> tuple[Grid, ...]:
    """All grids, from coarse to fine."""
    return tuple(map(_Level.grid, _LEVELS, _LEVELS[:1] + _LEVELS))


def grid_of(field: Floats) -> Grid:
    """The grid at whose nodes `field`, of shape (coordinates, nodes), is given."""
    return next(grid for grid in grids() if len(grid.times) == field.shape[1])


def displacements(velocities: Floats, times: Floats) -> Floats:
    """How far a path with these velocities at the nodes has come at `times`, one time a row."""
    level = next(
        each for each in _LEVELS if each.count * (len(each.edges) - 1) == velocities.shape[1]
    )
    chord = velocities @ grid_of(velocities).weights
    return np.outer(times, chord) + ((velocities - chord[:, None]) @ level.integral_to(times)).T
