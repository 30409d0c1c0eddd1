"""The H¹ inner product between vector fields on an outline."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from pullback.core.arrays import Complexes, Floats, Ints
from pullback.core.compiled.jit import kernel
from pullback.core.errors import InputError
from pullback.data.shapes.shape import Shape
from pullback.shapes.tridiagonal import factor, solve_lower, solve_upper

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


def as_complex(vectors: Floats) -> Complexes:
    """(..., 2) as x + iy, without a copy where it can. NumPy is slow along so short an axis."""
    return np.ascontiguousarray(vectors, float).view(complex)[..., 0]


def as_vectors(values: Complexes) -> Floats:
    """The inverse of `as_complex`."""
    return np.ascontiguousarray(values, complex)[..., None].view(float)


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

    @cached_property
    def springs(self) -> Floats:
        """The weight of |f[successor] - f|² at each point, (n,)."""
        shape = self.shape
        length = DEFAULT_LENGTH * shape.size if self.length is None else self.length
        springs = length**2 / shape.perimeter / np.maximum(shape.edge_lengths, self._shortest_edge)
        return springs * (shape.successors != np.arange(len(springs)))

    def inner(self, f: ArrayLike, g: ArrayLike) -> Floats:
        """⟨f, g⟩, broadcast over leading axes."""
        return np.vecdot(self.whiten(f), self.whiten(g))

    def gram(self, f: ArrayLike, g: ArrayLike) -> Floats:
        """⟨f[i], g[j]⟩ for all i and j."""
        return self.whiten(f) @ self.whiten(g).T

    def apply(self, fields: ArrayLike) -> Floats:
        """(1 - length² d²/ds²) f, the field whose L² product with g is ⟨f, g⟩."""
        f = as_fields(fields, self.shape)
        return f + self.from_edges(f[..., self.shape.successors, :] - f)

    def from_edges(self, changes: Floats) -> Floats:
        """-length² f″, for the f that changes by `changes` from each point to its successor."""
        tensions = _on_both_axes(self.springs) * changes
        return (tensions.take(self._before, axis=-2) - tensions) / _on_both_axes(self.mass)

    def gradient(self, l2_gradient: ArrayLike) -> Floats:
        """An energy's L² gradient smoothed into its H¹ gradient, by (1 - length² d²/ds²)⁻¹."""
        return self._solve(as_fields(l2_gradient, self.shape) * _on_both_axes(self.mass), False)

    def whiten(self, fields: ArrayLike) -> Floats:
        """Coordinates (..., 2n) in an orthonormal basis, so that ⟨f, g⟩ is their dot product."""
        f, offsets = as_fields(fields, self.shape), self.shape.offsets
        inverse, behind, border = _on_both_axes(self._factor)
        # The matrix is L D Lᵀ, and these are √D Lᵀ f.
        white = f + border * f[..., offsets[1:] - 1, :].repeat(np.diff(offsets), axis=-2)
        white[..., :-1, :] += behind[1:] * f[..., 1:, :]
        white *= inverse**-0.5
        return white.reshape(*f.shape[:-2], self.shape.points.size)

    def unwhiten(self, coordinates: Floats) -> Floats:
        """The inverse of `whiten`."""
        shape = *coordinates.shape[:-1], *self.shape.points.shape
        return self._solve(np.array(coordinates, float).reshape(shape), True)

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
        arcs = shape.arcs / ring_lengths[shape.ring_index]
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
    def _before(self) -> Ints:
        """Each point's predecessor. An open curve is a ring whose closing spring is slack."""
        return replace(self.shape, closed=True).predecessors

    @cached_property
    def _factor(self) -> Floats:
        """The three arrays of `tridiagonal.factor`, ring after ring."""
        behind = self.springs[self._before]
        rows = np.array([self.mass + self.springs + behind, -behind, behind])
        for first, end in pairwise(self.shape.offsets.tolist()):
            factor(*rows[:, first:end])
        return rows

    def _solve(self, fields: Floats, is_white: bool) -> Floats:
        inverse, behind, border = self._factor
        scales, fields = np.sqrt(inverse) if is_white else inverse, np.ascontiguousarray(fields)
        stack = fields.reshape(-1, *self.shape.points.shape)
        _solve_rings(behind, border, scales, self.shape.offsets, stack, is_white)
        return fields


@dataclass(frozen=True, eq=False)
class WeightedSobolev(Sobolev):
    """H¹ with f·g weighted by `density`, (n,), which says how firmly each point keeps its place."""

    density: Floats = field(kw_only=True)

    @cached_property
    def mass(self) -> Floats:
        # Beside its springs, the mass of a speck could be lost to rounding.
        return np.maximum(Sobolev(self.shape).mass * self.density, 1e-10 * self.springs)


def _on_both_axes(values: Floats) -> Floats:
    """(..., n) as (..., n, 2), which multiplies fields several times as fast as (..., n, 1)."""
    return values[..., None].repeat(2, axis=-1)


@kernel
def _solve_rings(
    behind: Floats, border: Floats, scales: Floats, offsets: Ints, fields: Floats, is_white: bool
) -> None:
    """In place, L⁻ᵀ (scales × L⁻¹ f); for white coordinates, without the L⁻¹."""
    for ring in range(len(offsets) - 1):
        own = slice(offsets[ring], offsets[ring + 1])
        band, row, scale = behind[own], border[own], scales[own]
        for k in range(len(fields)):
            for axis in range(2):
                if not is_white:
                    solve_lower(band, row, fields[k, own, axis])
                solve_upper(band, row, scale, fields[k, own, axis])
