"""Class scores by kernel ridge regression on squared distances to anchor cases."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from pullback.core.arrays import Floats
from pullback.core.parallel import run_in_place, spans

_BLOCK = 256


@dataclass(frozen=True, eq=False)
class Scores:
    """score(x) = exp(-squares(x, anchors)) @ duals + priors, fitted to class indicators."""

    duals: Floats
    priors: Floats

    def __call__(self, squares: Floats) -> Floats:
        return np.exp(-squares) @ self.duals + self.priors

    @classmethod
    def exact(
        cls, squares: Floats, indicators: Floats, noise: float, n_jobs: int | None
    ) -> "Scores":
        """With every training case an anchor. Spoils `squares`."""
        priors = indicators.mean(axis=0)
        upper = _kernel_factor(squares, noise, n_jobs).T
        return cls(cho_solve((upper, False), indicators - priors, check_finite=False), priors)

    @classmethod
    def streamed(
        cls,
        anchor_squares: Floats,
        batches: Iterable[tuple[Floats, Floats]],
        priors: Floats,
        noise: float,
    ) -> "Scores":
        """With few anchors (Nyström), from the `normal_equations` of batches of cases."""
        # The small extra diagonal keeps anchors that are copies of each other solvable.
        normal = noise * (np.exp(-anchor_squares) + 1e-3 * np.eye(len(anchor_squares)))
        moments = np.zeros((len(normal), len(priors)))
        for own_normal, own_moments in batches:
            normal += own_normal
            moments += own_moments
        duals = cho_solve(cho_factor(normal.T, overwrite_a=True), moments)
        return cls(duals.astype(priors.dtype), priors)


def normal_equations(squares: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """(KᵀK, Kᵀ targets) for the kernel K from some cases to the anchors."""
    kernel = np.exp(-squares).astype(np.float64)
    return kernel.T @ kernel, kernel.T @ targets


def _kernel_factor(squares: Floats, noise: float, n_jobs: int | None) -> Floats:
    """Turn the lower triangle of `squares` into the Cholesky factor of exp(-squares) + noise I.

    It goes by blocks on our threads, since LAPACK's own would make the rounding depend on `n_jobs`.
    """

    def remainder(rows: slice, columns: slice) -> Floats:
        done = slice(columns.start)
        return np.exp(-squares[rows, columns]) - squares[rows, done] @ squares[columns, done].T

    def fill(rows: slice, columns: slice, inverse: Floats) -> None:
        squares[rows, columns] = remainder(rows, columns) @ inverse.T

    blocks = spans(len(squares), _BLOCK)
    for number, block in enumerate(blocks, 1):
        identity = np.eye(block.stop - block.start, dtype=squares.dtype)
        corner = remainder(block, block) + noise * identity
        squares[block, block] = root = cho_factor(corner, lower=True, check_finite=False)[0]
        if below := blocks[number:]:
            inverse = solve_triangular(root, identity, lower=True, check_finite=False)
            run_in_place(fill, [(rows, block, inverse) for rows in below], n_jobs)
    return squares
