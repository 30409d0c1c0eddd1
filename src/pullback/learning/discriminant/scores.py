"""Class scores by kernel ridge regression on squared distances to anchor cases."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, get_lapack_funcs

from pullback.core.arrays import Floats, Ints
from pullback.metrics.euclidean import products

# Keeps anchors that are copies of each other solvable.
_JITTER = 1e-4


@dataclass(frozen=True, eq=False)
class Scores:
    """score(x) = exp(-‖x - anchors‖²) @ duals + priors, fitted to class indicators."""

    duals: Floats
    priors: Floats

    def __call__(self, sq_distances: Floats) -> Floats:
        return np.exp(-sq_distances) @ self.duals + self.priors

    @classmethod
    def exact(cls, kernel: Floats, targets: Floats, noise: Floats) -> tuple["Scores", Floats]:
        """With every training case an anchor. Also R, such that R Rᵀ inverts the noisy kernel."""
        priors = targets.mean(axis=0)
        noisy = kernel.T.copy(order="F")
        noisy[np.diag_indices(len(noisy))] += noise
        potrf, trtri = get_lapack_funcs(["potrf", "trtri"], [noisy])
        factor, failed = potrf(noisy, lower=True, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("the kernel of the training cases is not positive")
        root = trtri(factor, lower=True, overwrite_c=True)[0].T
        duals = root @ (root.T @ (targets - priors))
        return cls(duals, priors), root

    def held_out(
        self, sq_distances: Floats, root: Floats, units: Ints, tested: Ints, n_jobs: int | None
    ) -> Floats:
        """The scores of the `tested` anchors, from their rows, as if fitted without their units."""
        kernel = np.exp(-sq_distances)
        influence = products(products(kernel, root.T, n_jobs), root, n_jobs)
        influence *= units[tested, None] == units
        residuals = held_out_residuals(root, self.duals, units)
        return kernel @ self.duals + self.priors - influence @ residuals

    @classmethod
    def solved(cls, kernel: Floats, equations: Floats, priors: Floats, noise: float) -> "Scores":
        """With more cases than anchors (Nyström), spoiling their `normal_equations`."""
        normal, moments = np.split(equations, [len(kernel)])
        normal += noise * kernel
        normal[np.diag_indices(len(normal))] += noise * _JITTER
        duals = cho_solve(cho_factor(normal.T, overwrite_a=True), moments.T)
        return cls(duals.astype(priors.dtype), priors)


def normal_equations(to_anchors: Floats, centred_targets: Floats) -> Floats:
    """KᵀK stacked on the targets' product with the kernel K. Those of batches add up."""
    kernel, size = to_anchors.astype(np.float64), to_anchors.shape[1]
    equations = np.empty((size + centred_targets.shape[1], size))
    np.matmul(kernel.T, kernel, out=equations[:size])
    equations[size:] = centred_targets.T @ kernel
    return equations


def held_out_residuals(root: Floats, duals: Floats, units: Ints) -> Floats:
    """What a kernel ridge regression leaves of each target when the case's unit is left out.

    With P = root rootᵀ the inverse of the noisy kernel, those of a unit I are P[I, I]⁻¹ duals[I].
    """
    residuals = duals / np.vecdot(root, root)[:, None]
    for unit in np.flatnonzero(np.bincount(units) > 1):
        members = np.flatnonzero(units == unit)
        rows = root[members]
        residuals[members] = np.linalg.solve(rows @ rows.T, duals[members])
    return residuals
