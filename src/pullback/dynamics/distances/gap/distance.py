"""The gap metric of Zames and El-Sakkary."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.parallel import spans
from pullback.dynamics.distances.gap.matrix_gap import matrix_gaps
from pullback.dynamics.distances.gap.nu_gap import NuGapDistance, completed_by_graphs, ratios
from pullback.dynamics.distances.gap.polynomial_gap import TOLERANCE, polynomial_gaps
from pullback.dynamics.models.ar import ARModels
from pullback.dynamics.models.arma import ARMAModels
from pullback.metrics.distance import IndexedDistance

# Polynomial coefficients cannot hold a spectrum that spans more than this.
_WIDEST_RANGE = 1e9
# The test for VAR models squares their coefficients, and holds sixteen matrices of twice the state.
_LARGEST_COEFFICIENT, _MAX_STATES = 1e4, 256
_WORK_PER_CALL = 1 << 21
_NU_GAP = NuGapDistance()


@dataclass(frozen=True)
class GapDistance(IndexedDistance):
    """The norm of the difference between the projections onto two systems' graphs, from 0 to 1.

    It is never below the nu-gap, and takes models and systems in the same way. Computed to 1e-5
    from Georgiou's (1988) formula inf ‖G₁ - G₂ Q‖ over stable Q, for normalised graph symbols G.
    """

    lower_bound = _NU_GAP

    def tile_for(self, a: Any) -> int:
        if isinstance(a, ARModels):
            return min(max(576 // max(a.order * a.n_channels, 1), 4), 64)
        return min(_NU_GAP.tile_for(a), 64)

    def prepare(self, *batches: Any) -> tuple[Any, ...]:
        return _NU_GAP.prepare(*batches)

    def indexed(self, a: Any, b: Any, rows: Ints, columns: Ints) -> Floats:
        gaps = np.full(len(rows), np.nan)
        if isinstance(a, ARMAModels | ARModels):
            gaps = _NU_GAP.indexed(a, b, rows, columns)
            undecided = (gaps > 0) & (gaps < 1 - TOLERANCE)
            measure = _of_one_channel if isinstance(a, ARMAModels) else _of_several_channels
            gaps[undecided] = measure(a, b, rows[undecided], columns[undecided], gaps[undecided])
        return completed_by_graphs(gaps, "gap", a, b, rows, columns)


def _of_several_channels(a: Any, b: Any, rows: Ints, columns: Ints, nu_gaps: Floats) -> Floats:
    gaps = np.full(len(rows), np.nan)
    if a.order * a.n_channels <= _MAX_STATES:
        own, other = (np.abs(each.matrices).max(axis=(1, 2, 3), initial=0) for each in (a, b))
        tame = np.maximum(own[rows], other[columns]) < _LARGEST_COEFFICIENT
        gaps[tame] = matrix_gaps(a.matrices[rows[tame]], b.matrices[columns[tame]], nu_gaps[tame])
    return gaps


def _of_one_channel(a: Any, b: Any, rows: Ints, columns: Ints, nu_gaps: Floats) -> Floats:
    order = max(*a.orders, 1)
    (n1, m1), (n2, m2) = ratios(a.padded(order, order)), ratios(b.padded(order, order))
    wide = _spectral_range(n1, m1)[rows] * _spectral_range(n2, m2)[columns] > _WIDEST_RANGE
    gaps, pending = np.full(len(rows), np.nan), np.flatnonzero(~wide)
    for span in spans(len(pending), max(_WORK_PER_CALL // max(order, 10) ** 3, 1)):
        pairs = pending[span]
        i, j = rows[pairs], columns[pairs]
        gaps[pairs] = polynomial_gaps(n1[i], m1[i], n2[j], m2[j], nu_gaps[pairs])
    return gaps


def _spectral_range(numerators: Floats, denominators: Floats) -> Floats:
    """The mean of |n|² + |m|² over frequency, divided by its least value."""
    values = np.fft.rfft([numerators, denominators], 32 * numerators.shape[1])
    power = (np.abs(values) ** 2).sum(axis=0)
    return power.mean(axis=1) / power.min(axis=1)
