"""The deformations seen at one shape, as a density."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from pullback.core.arrays import Floats
from pullback.core.counts import check_count
from pullback.core.seeds import Seed, as_generator
from pullback.shapes.metric.local_metric import LocalMetric, weighted_pca
from pullback.shapes.sobolev import Sobolev


@dataclass(frozen=True, eq=False, repr=False)
class KernelDensity:
    """The deformations seen at a shape, each spread out by a Gaussian kernel in H¹.

    p(f) = Σ weights[j] N(f; fields[j], bandwidth²). Unlike the Gaussian of a `LocalMetric`, it
    can tell that an arm goes up or down but does not stay still.

    Attributes:
        fields: (m, n, 2), in the shape's units.
        weights: (m,), summing to 1.
        bandwidth: the kernel's standard deviation along each H¹-orthonormal direction.
    """

    sobolev: Sobolev
    fields: Floats
    weights: Floats
    bandwidth: float

    def __repr__(self) -> str:
        return f"KernelDensity({len(self.fields)} deformations of {self.sobolev.shape})"

    def log_probability(self, fields: ArrayLike) -> Floats:
        """The log density, in the same coordinates as `LocalMetric.log_probability`."""
        given, centres = (self.sobolev.whiten(f) / self.bandwidth for f in (fields, self.fields))
        sq_norms = np.vecdot(given, given)[..., None] + np.vecdot(centres, centres)
        volume = centres.shape[1] * np.log(2 * np.pi * self.bandwidth**2)
        return logsumexp(given @ centres.T - sq_norms / 2, axis=-1, b=self.weights) - volume / 2

    def sample(self, count: int = 1, seed: Seed = 0) -> Floats:
        """Deformations drawn from the density, (count, n, 2)."""
        check_count(count, "count", minimum=0)
        rng = as_generator(seed)
        noise = self.bandwidth * rng.standard_normal((count, self.sobolev.shape.points.size))
        centres = rng.choice(len(self.fields), count, p=self.weights)
        return self.fields[centres] + self.sobolev.unwhiten(noise)

    def metric(self, n_modes: int = 20) -> LocalMetric:
        """The Gaussian that fits best: the fields' PCA, with bandwidth² added to each variance."""
        check_count(n_modes, "n_modes")
        variance = self.bandwidth**2
        if not self.fields.any():
            modes = self.sobolev.fourier_modes(n_modes)
            return LocalMetric(self.sobolev, modes, np.full(len(modes), variance), variance)
        shape, length = self.sobolev.shape, self.sobolev.length
        pca = weighted_pca(shape, self.fields, self.weights, n_modes, length)
        return LocalMetric(self.sobolev, pca.modes, pca.variances + variance, pca.floor + variance)
