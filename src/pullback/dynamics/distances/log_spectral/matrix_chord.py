"""The log-spectral distance of several channels, by adaptive Gauss-Legendre quadrature.

Pairs share their panels, so a model is evaluated once on each.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pullback.core.arrays import Bools, Complexes, Floats, Ints
from pullback.core.compiled.jit import kernel
from pullback.core.compiled.simd import WIDTH, broadcast, load, log, store
from pullback.core.errors import ConvergenceError
from pullback.core.parallel import spans
from pullback.dynamics.distances.chunks import in_chunks
from pullback.dynamics.distances.gap.complex_columns import (
    new_stack,
    orthonormalise,
    squared_singular_values,
)
from pullback.dynamics.distances.panels import WEIGHTS, extent, halved, nodes, roughness
from pullback.dynamics.models.batch import Batch
from pullback.dynamics.models.linear import LinearModels

# The rule is exact to degree 31, so its error is some thousand times below the `roughness`.
_TOLERANCE, _ROUNDING = 1e-5, 1e-14
# A panel is halved unseen if a root lies in the ellipse about it with this major axis.
_CLEARANCE = 2.1
_FINEST_PANEL = 1 << 44
_MAX_PANELS_PER_PAIR = 4096
# Pairs × channels³.
_WORK_PER_CHUNK = 1 << 18


@dataclass(frozen=True, eq=False)
class Spectra(Batch):
    models: LinearModels
    #: The complex frequencies at which the spectrum or its inverse is infinite.
    singularities: Complexes

    @classmethod
    def of(cls, models: LinearModels) -> Self:
        roots = np.concatenate([models.poles(), models.zeros()], axis=1)
        depths = -np.log(np.maximum(np.abs(roots), 1e-9))
        return cls.unchecked(models, np.abs(np.angle(roots)) + 1j * depths)

    def _distinct(self, cases: Ints, panels: Ints) -> tuple[Ints, Ints, Ints]:
        """Each case and panel that occur together, once, and where those given are among them."""
        numbers, ranks = np.unique(panels, return_inverse=True)
        needed, slots = np.unique(ranks * len(self) + cases, return_inverse=True)
        return needed % len(self), numbers[needed // len(self)], slots

    def is_sharp(self, cases: Ints, panels: Ints) -> Bools:
        cases, panels, slots = self._distinct(cases, panels)
        centres, radii = extent(panels)
        places = (self.singularities[cases] - centres[:, None]) / radii[:, None]
        return (np.abs(places - 1) + np.abs(places + 1) < _CLEARANCE).any(axis=1)[slots]

    def whitening(self, cases: Ints, panels: Ints) -> tuple[Floats, Ints]:
        """A table of whitening filters, one stack of columns a panel, and where each is in it."""
        cases, panels, slots = self._distinct(cases, panels)
        channels, frequencies = self.models.n_channels, nodes(panels)
        table = np.empty((len(cases), channels, channels, 2, WIDTH))
        for span in spans(len(cases), 128):
            filters = self.models[cases[span]].whitening(frequencies[span]).transpose(0, 3, 2, 1)
            table[span, :, :, 0], table[span, :, :, 1] = filters.real, filters.imag
        return table, slots


def matrix_chords(a: Spectra, b: Spectra, rows: Ints, columns: Ints) -> Floats:
    return in_chunks(_integrate, a, b, rows, columns, _WORK_PER_CHUNK // a.models.n_channels**3)


def _integrate(a: Spectra, b: Spectra, rows: Ints, columns: Ints) -> Floats:
    count = len(rows)
    totals = np.zeros(count)
    pairs: Ints = np.arange(count)
    panels: Ints = np.ones(count, dtype=np.int64)
    while len(pairs):
        pairs, panels = halved(pairs, panels)
        if panels[0] > _FINEST_PANEL or len(pairs) > _MAX_PANELS_PER_PAIR * count:
            raise ConvergenceError(
                "the log-spectral integral did not settle, because a spectrum is singular to "
                "within rounding; drop redundant channels or lower the order"
            )
        unsettled = a.is_sharp(rows[pairs], panels) | b.is_sharp(columns[pairs], panels)
        smooth = np.flatnonzero(~unsettled)
        if len(smooth):
            owners, radii = pairs[smooth], extent(panels[smooth])[1]
            values = _integrand(
                *a.whitening(rows[owners], panels[smooth]),
                *b.whitening(columns[owners], panels[smooth]),
            )
            integrals = radii * (values @ WEIGHTS)
            estimates = totals + np.bincount(owners, integrals, count)
            settled = roughness(values) <= _TOLERANCE * estimates[owners] / radii + _ROUNDING
            totals += np.bincount(owners[settled], integrals[settled], count)
            unsettled[smooth] = ~settled
        pairs, panels = pairs[unsettled], panels[unsettled]
    return np.sqrt(totals / (2 * np.pi))


@kernel
def _integrand(P: Floats, p_slots: Ints, Q: Floats, q_slots: Ints) -> Floats:
    """Σ log² of the eigenvalues of S₁⁻¹ S₂, which are the squared singular values of P Q⁻¹."""
    d, values = P.shape[1], np.empty((len(p_slots), WIDTH))
    stack, sq_singular = new_stack(d, 2 * d), np.empty((d, WIDTH))
    for k in range(len(values)):
        for j in range(d):
            for i in range(d):
                for part in range(2):
                    store(stack, (j, i, part, 0), load(P, (p_slots[k], j, i, part, 0)))
                    store(stack, (j, d + i, part, 0), load(Q, (q_slots[k], j, i, part, 0)))
        # Column operations that make Q unitary leave the singular values to P.
        orthonormalise(stack, d)
        squared_singular_values(stack, 0, d, sq_singular)
        total = broadcast(0.0)
        for j in range(d):
            logarithm = log(load(sq_singular, (j, 0)))
            total += logarithm * logarithm
        store(values, (k, 0), total)
    return values
