"""Class scores by kernel ridge regression on squared distances to anchor cases."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from pullback.core.arrays import Floats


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
        batches: Iterable[tuple[Floats, Floats]],
        priors: Floats,
        noise: float,
    ) -> "Scores":
        """With few anchors (Nyström), from batches of (squares to the anchors, indicators)."""
        # The small extra diagonal keeps anchors that are copies of each other solvable.
        normal = noise * (np.exp(-anchor_squares) + 1e-3 * np.eye(len(anchor_squares)))
        moments = np.zeros((len(normal), len(priors)))
        for squares, indicators in batches:
            kernel = np.exp(-squares).astype(np.float64)
            normal += kernel.T @ kernel
            moments += kernel.T @ (indicators - priors)
        duals = cho_solve(cho_factor(normal, overwrite_a=True), moments)
        return cls(duals.astype(priors.dtype), priors)
