"""Class scores by kernel ridge regression on squared distances to anchor cases."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from pullback.core.arrays import Floats
from pullback.core.euclidean import inner_products

_BATCHES_A_PRODUCT = 8


@dataclass(frozen=True, eq=False)
class Scores:
    """score(x) = exp(-squares(x, anchors)) @ duals + priors, fitted to class indicators."""

    duals: Floats
    priors: Floats

    def __call__(self, squares: Floats) -> Floats:
        return np.exp(-squares) @ self.duals + self.priors

    @classmethod
    def exact(cls, squares: Floats, indicators: Floats, noise: float) -> "Scores":
        """With every training case an anchor."""
        priors = indicators.mean(axis=0)
        kernel = np.exp(-squares).T
        kernel[np.diag_indices(len(kernel))] += noise
        factor = cho_factor(kernel, lower=True, overwrite_a=True, check_finite=False)
        return cls(cho_solve(factor, indicators - priors, check_finite=False), priors)

    @classmethod
    def streamed(
        cls,
        anchor_squares: Floats,
        batches: Iterator[Floats],
        indicators: Floats,
        noise: float,
        n_jobs: int | None,
    ) -> "Scores":
        """With few anchors (Nyström), from batches of the cases' squares to them, in order."""
        priors = indicators.mean(axis=0, dtype=np.float64)
        # The small extra diagonal keeps anchors that are copies of each other solvable.
        normal = noise * (np.exp(-anchor_squares) + 1e-3 * np.eye(len(anchor_squares)))
        moments, done = np.zeros((len(normal), len(priors))), 0
        while some := list(islice(batches, _BATCHES_A_PRODUCT)):
            kernel = np.concatenate([np.exp(-each) for each in some], dtype=np.float64)
            normal += inner_products(kernel.T, None, n_jobs)
            moments += kernel.T @ (indicators[done : done + len(kernel)] - priors)
            done += len(kernel)
        duals = cho_solve(cho_factor(normal, overwrite_a=True), moments)
        return cls(duals.astype(indicators.dtype), priors.astype(indicators.dtype))
