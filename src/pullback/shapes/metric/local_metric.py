"""The metric on the deformations of one shape, and the weighted PCA that finds it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pullback.core.arrays import Floats
from pullback.core.counts import check_count
from pullback.core.display import Pictured
from pullback.core.errors import InputError
from pullback.core.seeds import Seed, as_generator
from pullback.data.shapes.shape import Shape
from pullback.shapes.pca import principal_axes
from pullback.shapes.sobolev import Sobolev

# The floor is at least this share of the top variance, so that the metric stays well conditioned.
_MIN_SHARE = 1e-4
# Motion below this share of the shape's size is rounding error.
_MIN_MOTION = 1e-5
# Where no motion was seen, nothing gives the metric a scale; this share of the size stands in.
_PLAIN_MOTION = 0.02


@dataclass(frozen=True, eq=False, repr=False)
class LocalMetric(Pictured):
    """An inner product on the deformations of one shape, and the Gaussian that goes with it.

    With scores s_k = ⟨f, modes[k]⟩ and the rest r = f - Σ s_k modes[k], both in H¹,

        ‖f‖² = Σ s_k² / variances[k] + ⟨r, r⟩ / floor.

    Fields are (..., n, 2) displacements of `shape.points`, in the shape's units.

    Attributes:
        sobolev: the H¹ product on the shape.
        modes: (k, n, 2), orthonormal in H¹ and without unit.
        variances: (k,), largest first, in squared units.
        floor: the variance of every direction outside the modes' span.

    Examples:
        >>> square = pb.Shape.from_points([(0, 0), (9, 0), (9, 9), (0, 9)]).resample(40)
        >>> local = pb.LocalMetric.plain(square, n_modes=4)
        >>> print(local.scores(local.field([2.0, 1.0]))[:2].round(6))
        [2. 1.]

    References:
        Charpiat, "Estimating metrics suitable to an empirical manifold of shapes", 2011.
    """

    sobolev: Sobolev
    modes: Floats
    variances: Floats
    floor: float

    @classmethod
    def plain(cls, shape: Shape, n_modes: int = 20) -> "LocalMetric":
        """The H¹ metric itself: Fourier modes, all of one variance.

        Args:
            shape: where the metric is.
            n_modes: how many modes it lists.

        Returns:
            The metric.
        """
        check_count(n_modes, "n_modes")
        return weighted_pca(shape, np.empty((0, *shape.points.shape)), np.empty(0), n_modes)

    def __repr__(self) -> str:
        return f"LocalMetric({len(self.modes)} modes at {self.shape})"

    @property
    def shape(self) -> Shape:
        """The shape whose deformations are measured."""
        return self.sobolev.shape

    def scores(self, fields: ArrayLike) -> Floats:
        """How far each field goes along each mode.

        Args:
            fields: (..., n, 2).

        Returns:
            (..., k), in the shape's units.
        """
        return self.sobolev.whiten(fields) @ self._axes.T

    def field(self, scores: ArrayLike) -> Floats:
        """The deformation Σ scores[..., k] modes[k].

        Args:
            scores: (..., k). Those left off the end are zero.

        Returns:
            (..., n, 2).
        """
        given = np.atleast_1d(np.asarray(scores, dtype=float))
        if given.shape[-1] > len(self.modes) or not np.isfinite(given).all():
            raise InputError(
                f"give at most {len(self.modes)} finite scores, one a mode; got shape {given.shape}"
            )
        return np.tensordot(given, self.modes[: given.shape[-1]], axes=1)

    def outline(self, scores: ArrayLike) -> Shape:
        """The shape moved by `field(scores)`.

        Args:
            scores: (k,).

        Returns:
            The moved shape.
        """
        if np.ndim(scores) > 1:
            raise InputError(f"an outline takes one row of scores, got {np.shape(scores)}")
        return self.shape.with_points(self.shape.points + self.field(scores))

    def inner(self, f: ArrayLike, g: ArrayLike) -> Floats:
        """The learned inner product.

        Args:
            f, g: (..., n, 2) fields, broadcast against each other.

        Returns:
            (...,) products.
        """
        return np.vecdot(self.standardise(f), self.standardise(g))

    def norm(self, fields: ArrayLike) -> Floats:
        """The learned norm: the number of standard deviations that each field amounts to.

        Args:
            fields: (..., n, 2).

        Returns:
            (...,) norms.
        """
        return np.linalg.norm(self.standardise(fields), axis=-1)

    def log_probability(self, fields: ArrayLike) -> Floats:
        """The log density of the Gaussian ∝ exp(-‖f‖²/2), in H¹-orthonormal coordinates.

        Args:
            fields: (..., n, 2).

        Returns:
            (...,) log densities.
        """
        dimension = self.shape.points.size
        volume = dimension * np.log(2 * np.pi * self.floor)
        volume += np.log(self.variances / self.floor).sum()
        return -0.5 * (self.norm(fields) ** 2 + volume)

    def sample(self, count: int = 1, seed: Seed = 0) -> Floats:
        """Deformations drawn from the Gaussian.

        Args:
            count: how many to draw.
            seed: a number or a NumPy generator.

        Returns:
            (count, n, 2).
        """
        check_count(count, "count", minimum=0)
        noise = as_generator(seed).standard_normal((count, self.shape.points.size))
        return self.sobolev.unwhiten(self._scale(noise, 0.5))

    def gradient(self, l2_gradient: ArrayLike) -> Floats:
        """The field u with `inner(u, f)` = the mean over the outline of l2_gradient·f, for all f.

        A step against u lowers an energy by the most probable deformation.

        Args:
            l2_gradient: (..., n, 2), an energy's gradient in L².

        Returns:
            (..., n, 2), its gradient under this metric.
        """
        smooth = self.sobolev.gradient(l2_gradient)
        return self.floor * smooth + self.field(self.scores(smooth) * (self.variances - self.floor))

    def standardise(self, fields: ArrayLike) -> Floats:
        """Coordinates in which the learned inner product is the dot product.

        Args:
            fields: (..., n, 2).

        Returns:
            (..., 2n).
        """
        return self._scale(self.sobolev.whiten(fields), -0.5)

    @cached_property
    def _axes(self) -> Floats:
        return self.sobolev.whiten(self.modes)

    def _scale(self, white: Floats, power: float) -> Floats:
        """Multiply H¹-orthonormal coordinates by a power of the covariance."""
        axes = self._axes
        excess = self.variances**power - self.floor**power
        return self.floor**power * white + (white @ axes.T * excess) @ axes


def weighted_pca(
    shape: Shape,
    fields: ArrayLike,
    weights: ArrayLike,
    n_modes: int = 20,
    length: float | None = None,
) -> LocalMetric:
    """The uncentred PCA, in `Sobolev(shape, length)`, of fields (m, n, 2) with weights (m,).

    The floor is the first variance left out. Among the Gaussians with no variance below it, the
    result has the greatest likelihood, which is the least Kullback-Leibler divergence from the
    data. Where the fields span fewer than `n_modes` directions, Fourier modes fill up.
    """
    sobolev = Sobolev(shape, length)
    shares = np.asarray(weights, dtype=float)
    rows = sobolev.whiten(fields)
    rows *= np.sqrt(shares / (shares.sum() or 1))[:, None]
    return metric_from_axes(sobolev, *principal_axes(rows, n_modes + 1), n_modes)


def metric_from_axes(sobolev: Sobolev, values: Floats, axes: Floats, n_modes: int) -> LocalMetric:
    """The metric with the given variances along H¹-orthonormal axes, cut or filled to `n_modes`."""
    shape = sobolev.shape
    n_modes = min(n_modes, shape.points.size)
    if values.max(initial=0) > (_MIN_MOTION * shape.size) ** 2:
        floor = values[n_modes:].max(initial=_MIN_SHARE * values[0])
    else:
        floor = (_PLAIN_MOTION * shape.size) ** 2
    axes = axes[values > floor]
    variances = np.full(n_modes, floor)
    variances[: len(axes)] = values[: len(axes)]
    if len(axes) < n_modes:
        filling = sobolev.whiten(sobolev.fourier_modes(n_modes - len(axes)))
        axes = np.linalg.qr(np.vstack([axes, filling]).T)[0].T
    modes = sobolev.unwhiten(axes)
    # A mode's sign is free. Fixing it by a skew moment makes it independent of the solver.
    lean = modes @ (1.0, 0.618)
    modes[(lean * lean * lean) @ sobolev.mass < 0] *= -1
    return LocalMetric(sobolev, modes, variances, float(floor))
