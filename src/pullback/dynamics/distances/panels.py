"""Gauss-Legendre panels of frequency, with a node in each vector lane.

Panels come from halving (0, π), and are numbered as in a heap: panel n has halves 2n and 2n + 1.
"""

import numpy as np
from numpy.polynomial import legendre

from pullback.core.arrays import Complexes, Floats, Ints
from pullback.core.compiled.simd import WIDTH

_NODES, WEIGHTS = legendre.leggauss(WIDTH)
#: From values at the nodes to the Legendre coefficients of degree 14 and 15.
_LAST_TERMS = legendre.legvander(_NODES, 15)[:, 14:] * WEIGHTS[:, None] * [14.5, 15.5]


def extent(panels: Ints) -> tuple[Floats, Floats]:
    """The centres and half-widths of panels."""
    fractions, levels = np.frexp(panels)
    radii = np.ldexp(np.pi, -levels)
    return np.pi * (2 * fractions - 1) + radii, radii


def nodes(panels: Ints) -> Floats:
    """The frequencies, as (panels, nodes)."""
    centres, radii = extent(panels)
    return centres[:, None] + radii[:, None] * _NODES


def halved(pairs: Ints, panels: Ints) -> tuple[Ints, Ints]:
    """Both halves of each panel, and the pairs that they belong to."""
    return np.repeat(pairs, 2), np.column_stack([2 * panels, 2 * panels + 1]).ravel()


def roughness(values: Floats | Complexes) -> Floats:
    """The size of the last two Legendre terms of each panel's values."""
    return np.abs(values @ _LAST_TERMS).sum(axis=1)
