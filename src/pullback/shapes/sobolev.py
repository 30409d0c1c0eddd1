"""The H¹ inner product between vector fields on an outline."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.linalg.lapack import dtbtrs

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.shapes.shape import Shape

#: The default length scale, as a share of the shape's size.
DEFAULT_LENGTH = 0.1


def as_fields(fields: ArrayLike, shape: Shape) -> Floats:
    """One vector field on `shape` or a stack of them, checked to be finite and (..., n, 2)."""
    array = np.asarray(fields, dtype=float)
    if array.shape[-2:] != shape.points.shape:
        raise InputError(
            f"a field on this shape has one vector a point, {shape.points.shape}, got {array.shape}"
        )
    if not np.isfinite(array).all():
        raise InputError("the field holds NaN or inf; give a finite vector at every point")
    return array


@dataclass(frozen=True, eq=False)
class Sobolev:
    """⟨f, g⟩ = the mean over the outline of f·g + length² f′·g′, with ′ along arc length.

    Fields are (..., n, 2). Being a mean, the product gives a translation its own length as norm,
    whatever the outline's size and sampling. `length` is in the shape's units: 0 gives L², and
    None a tenth of the shape's size.
    """

    shape: Shape
    length: float | None = None

    @cached_property
    def mass(self) -> Floats:
        """The share of the outline that each point stands for, (n,)."""
        weights = np.maximum(self.shape.weights, self._shortest_edge)
        return weights / weights.sum()

    def inner(self, f: ArrayLike, g: ArrayLike) -> Floats:
        """⟨f, g⟩, broadcast over leading axes."""
        return np.vecdot(self.whiten(f), self.whiten(g))

    def gram(self, f: ArrayLike, g: ArrayLike) -> Floats:
        """⟨f[i], g[j]⟩ for all i and j."""
        return self.whiten(f) @ self.whiten(g).T

    def apply(self, fields: ArrayLike) -> Floats:
        """(1 - length² d²/ds²) f, the field whose L² product with g is ⟨f, g⟩."""
        f = as_fields(fields, self.shape)
        tension = self._springs[:, None] * (f[..., self.shape.successors, :] - f)
        before = self.shape.predecessors
        follows = (before != np.arange(len(before)))[:, None]
        return f + (follows * tension[..., before, :] - tension) / self.mass[:, None]

    def gradient(self, l2_gradient: ArrayLike) -> Floats:
        """The inverse of `apply`, which smooths an energy's L² gradient into its H¹ gradient."""
        load = as_fields(l2_gradient, self.shape) * self.mass[:, None]
        columns = self._fold(load).reshape(-1, len(self.mass)).T
        solved = cho_solve_banded((self._factor, False), columns, check_finite=False)
        return self._unfold(solved, load.shape[:-2])

    def whiten(self, fields: ArrayLike) -> Floats:
        """Coordinates (..., 2n) in an orthonormal basis, so that ⟨f, g⟩ is their dot product."""
        folded = self._fold(as_fields(fields, self.shape))
        white = folded * self._factor[2]
        white[..., :-1] += folded[..., 1:] * self._factor[1, 1:]
        white[..., :-2] += folded[..., 2:] * self._factor[0, 2:]
        return white.reshape(*white.shape[:-2], self.shape.points.size)

    def unwhiten(self, coordinates: Floats) -> Floats:
        """The inverse of `whiten`."""
        columns = coordinates.reshape(-1, len(self.mass)).T
        # Given no columns, SciPy's dtbtrs corrupts the heap.
        solved = dtbtrs(self._factor, columns)[0] if columns.size else columns
        return self._unfold(solved, coordinates.shape[:-1])

    def fourier_modes(self, count: int) -> Floats:
        """The `count` smoothest fields, orthonormal, as (count, n, 2); at most 2n of them."""
        shape = self.shape
        count = min(count, shape.points.size)
        terms, ring_lengths = np.arange((count + 1) // 2), shape.ring_lengths
        half_waves = 2 * ((terms + 1) // 2) if shape.closed else terms
        # A constant counts as a long wave, so that the translation of a speck does not come first.
        wavelengths = ring_lengths[:, None] / np.maximum(half_waves, 0.5)
        wavelengths[terms >= np.diff(shape.offsets)[:, None]] = 0
        chosen = np.argsort(-wavelengths, axis=None, kind="stable")[: len(terms)]
        rings, terms = np.unravel_index(chosen, wavelengths.shape)
        arcs = np.cumsum(shape.edge_lengths) - shape.edge_lengths
        arcs = (arcs - arcs[shape.offsets[shape.ring_index]]) / ring_lengths[shape.ring_index]
        is_sine = shape.closed & (terms % 2 == 0) & (terms > 0)
        waves = np.cos(np.pi * (np.outer(half_waves[terms], arcs) - 0.5 * is_sine[:, None]))
        waves *= shape.ring_index == rings[:, None]
        fields = (waves[:, None, :, None] * np.eye(2)[:, None, :]).reshape(-1, len(arcs), 2)
        return self.unwhiten(np.linalg.qr(self.whiten(fields[:count]).T)[0].T)

    @property
    def _shortest_edge(self) -> float:
        """Points that have run together are held this far apart, to keep the product finite."""
        return 1e-6 * self.shape.perimeter / len(self.shape.points)

    @cached_property
    def _springs(self) -> Floats:
        """The weight of |f[successor] - f|² at each point."""
        shape = self.shape
        length = DEFAULT_LENGTH * shape.size if self.length is None else self.length
        springs = length**2 / shape.perimeter / np.maximum(shape.edge_lengths, self._shortest_edge)
        return springs * (shape.successors != np.arange(len(springs)))

    @cached_property
    def _rank(self) -> Ints:
        """Each point's place in the order first, last, second, ... of its ring.

        Folded so, the neighbours on a closed ring are at most two apart, and the matrix is banded.
        """
        ring, index = self.shape.ring_index, np.arange(len(self.shape.points))
        first, last = self.shape.offsets[ring], self.shape.offsets[ring + 1] - 1
        return first + np.minimum(2 * (index - first), 2 * (last - index) + 1)

    @cached_property
    def _factor(self) -> Floats:
        """The upper Cholesky factor of the folded matrix, in LAPACK's banded form."""
        here, there = self._rank, self._rank[self.shape.successors]
        band = np.zeros((3, len(here)))
        band[2, here] = self.mass + self._springs
        np.add.at(band[2], there, self._springs)
        np.add.at(band, (2 - np.abs(here - there), np.maximum(here, there)), -self._springs)
        return cholesky_banded(band, check_finite=False)

    def _fold(self, fields: Floats) -> Floats:
        return np.swapaxes(fields, -1, -2).take(np.argsort(self._rank), axis=-1)

    def _unfold(self, columns: Floats, leading: tuple[int, ...]) -> Floats:
        folded = columns.T.reshape(*leading, 2, len(columns))
        return np.swapaxes(folded, -1, -2).take(self._rank, axis=-2)
