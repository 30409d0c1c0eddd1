"""The gap metric of Zames and El-Sakkary."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.parallel import spans
from pullback.dynamics.arma import ARMAModels
from pullback.dynamics.distances.indexed import IndexedDistance, in_chunks
from pullback.dynamics.distances.nu_gap import (
    GRAPH_PAIRS_A_CHUNK,
    GRAPH_TILE,
    NuGapDistance,
    graph_pairs,
    ratios,
)
from pullback.dynamics.distances.polynomial_gap import TOLERANCE, polynomial_gaps

# Polynomial coefficients cannot hold a spectrum that spans more than this.
_WIDEST_RANGE = 1e9
_WORK_A_CALL = 1 << 21
_NU_GAP = NuGapDistance()


@dataclass(frozen=True)
class GapDistance(IndexedDistance):
    """The norm of the difference between the projections onto two systems' graphs, from 0 to 1.

    It is never below the nu-gap, and takes models and systems in the same way. Computed to 1e-5
    from Georgiou's (1988) formula inf ‖G₁ - G₂ Q‖ over stable Q, for normalised graph symbols G.
    """

    lower_bound = _NU_GAP

    def tile_for(self, a: Any) -> int:
        return 64 if isinstance(a, ARMAModels) else GRAPH_TILE

    def prepare(self, *batches: Any) -> tuple[Any, ...]:
        return _NU_GAP.prepare(*batches)

    def between(self, a: Any, b: Any, rows: Ints, columns: Ints) -> Floats:
        if isinstance(a, ARMAModels):
            gaps = _by_polynomials(a, b, rows, columns)
        else:
            gaps = np.full(len(rows), np.nan)
        rest = np.isnan(gaps)
        gaps[rest] = in_chunks(_by_graphs, a, b, rows[rest], columns[rest], GRAPH_PAIRS_A_CHUNK)
        return gaps


def _by_polynomials(a: ARMAModels, b: ARMAModels, rows: Ints, columns: Ints) -> Floats:
    gaps = _NU_GAP.between(a, b, rows, columns)
    order = max(*a.orders, 1)
    (n1, m1), (n2, m2) = ratios(a.padded(order, order)), ratios(b.padded(order, order))
    undecided = (gaps > 0) & (gaps < 1 - TOLERANCE)
    wide = _spectral_range(n1, m1)[rows] * _spectral_range(n2, m2)[columns] > _WIDEST_RANGE
    gaps[undecided & wide] = np.nan
    pending = np.flatnonzero(undecided & ~wide)
    for span in spans(len(pending), max(_WORK_A_CALL // max(order, 10) ** 3, 1)):
        pairs = pending[span]
        i, j = rows[pairs], columns[pairs]
        gaps[pairs] = polynomial_gaps(n1[i], m1[i], n2[j], m2[j], gaps[pairs])
    return gaps


def _spectral_range(numerators: Floats, denominators: Floats) -> Floats:
    """The mean of |n|² + |m|² over frequency, divided by its least value."""
    values = np.fft.rfft([numerators, denominators], 32 * numerators.shape[1])
    power = (np.abs(values) ** 2).sum(axis=0)
    return power.mean(axis=1) / power.min(axis=1)


def _by_graphs(a: Any, b: Any, rows: Ints, columns: Ints) -> Floats:
    return np.array([first.gap(second) for first, second in graph_pairs(a, b, rows, columns)])
