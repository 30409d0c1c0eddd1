"""The log-spectral distance of several channels, by adaptive Gauss-Legendre quadrature.

Panels come from halving (0, π), and are numbered as in a heap: panel n has halves 2n and 2n + 1.
Pairs therefore share panels, and a model is evaluated once on each.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.polynomial import legendre

from pullback.core.arrays import Bools, Complexes, Floats, Ints
from pullback.core.errors import ConvergenceError
from pullback.core.parallel import spans
from pullback.dynamics.batch import Batch
from pullback.dynamics.distances.indexed import in_chunks
from pullback.dynamics.distances.singular_values import squared_singular_values
from pullback.dynamics.linear import LinearModels

_NODES, _WEIGHTS = legendre.leggauss(16)
#: From values at the nodes to the Legendre coefficients of degree 14 and 15.
_LAST_TERMS = legendre.legvander(_NODES, 15)[:, 14:] * _WEIGHTS[:, None] * [14.5, 15.5]
# The rule is exact to degree 31, so its error is some thousand times below those coefficients.
_TOLERANCE, _ROUNDING = 1e-5, 1e-14
# A panel is halved unseen if a root lies in the ellipse about it with this major axis.
_CLEARANCE = 2.1
_FINEST_PANEL = 1 << 44
_MOST_PANELS_A_PAIR = 4096
_ENTRIES_A_CHUNK = 1 << 14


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

    def is_sharp(self, cases: Ints, panels: Ints) -> Bools:
        centres, radii = _geometry(panels)
        places = (self.singularities[cases] - centres[:, None]) / radii[:, None]
        return (np.abs(places - 1) + np.abs(places + 1) < _CLEARANCE).any(axis=1)

    def whitening(self, cases: Ints, panels: Ints) -> tuple[Complexes, Ints]:
        """A table of whitening filters, and where in it each node of each panel is."""
        numbers, ranks = np.unique(panels, return_inverse=True)
        needed, slots = np.unique(ranks * len(self) + cases, return_inverse=True)
        centres, radii = _geometry(numbers[needed // len(self)])
        frequencies = centres[:, None] + radii[:, None] * _NODES
        channels = self.models.n_channels
        table = np.empty((*frequencies.shape, channels, channels), dtype=np.complex128)
        for span in spans(len(needed), 128):
            table[span] = self.models[needed[span] % len(self)].whitening(frequencies[span])
        places = slots[:, None] * len(_NODES) + np.arange(len(_NODES))
        return table.reshape(-1, channels, channels), places.ravel()


def matrix_chords(a: Spectra, b: Spectra, rows: Ints, columns: Ints) -> Floats:
    return in_chunks(_integrate, a, b, rows, columns, _ENTRIES_A_CHUNK // a.models.n_channels**2)


def _geometry(panels: Ints) -> tuple[Floats, Floats]:
    """The centres and half-widths of panels."""
    fractions, levels = np.frexp(panels)
    radii = np.ldexp(np.pi, -levels)
    return np.pi * (2 * fractions - 1) + radii, radii


def _integrate(a: Spectra, b: Spectra, rows: Ints, columns: Ints) -> Floats:
    count = len(rows)
    totals = np.zeros(count)
    pairs: Ints = np.arange(count)
    panels: Ints = np.ones(count, dtype=np.int64)
    while len(pairs):
        pairs, panels = np.repeat(pairs, 2), np.column_stack([2 * panels, 2 * panels + 1]).ravel()
        if panels[0] > _FINEST_PANEL or len(pairs) > _MOST_PANELS_A_PAIR * count:
            raise ConvergenceError(
                "the log-spectral integral did not settle, because a spectrum is singular to "
                "within rounding; drop redundant channels or lower the order"
            )
        unsettled = a.is_sharp(rows[pairs], panels) | b.is_sharp(columns[pairs], panels)
        smooth = np.flatnonzero(~unsettled)
        if len(smooth):
            owners, radii = pairs[smooth], _geometry(panels[smooth])[1]
            values = _integrand(a, b, rows[owners], columns[owners], panels[smooth])
            integrals = radii * (values @ _WEIGHTS)
            estimates = totals + np.bincount(owners, integrals, count)
            errors = np.abs(values @ _LAST_TERMS).sum(axis=1)
            settled = errors <= _TOLERANCE * estimates[owners] / radii + _ROUNDING
            totals += np.bincount(owners[settled], integrals[settled], count)
            unsettled[smooth] = ~settled
        pairs, panels = pairs[unsettled], panels[unsettled]
    return np.sqrt(totals / (2 * np.pi))


def _integrand(a: Spectra, b: Spectra, rows: Ints, columns: Ints, panels: Ints) -> Floats:
    """Σ log² of the eigenvalues of S₁⁻¹ S₂, as (panels, nodes)."""
    (P, p_index), (Q, q_index) = a.whitening(rows, panels), b.whitening(columns, panels)
    logs = np.log(squared_singular_values(P, Q, p_index, q_index))
    return np.einsum("ij,ij->i", logs, logs).reshape(len(panels), -1)
