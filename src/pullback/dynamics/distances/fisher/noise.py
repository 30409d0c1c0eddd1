"""Noise covariances in unconstrained coordinates, and their metric ½ tr[(Σ⁻¹dΣ)²]."""

import numpy as np

from pullback.core.arrays import Bools, Floats


def _diagonals(matrices: Floats) -> Floats:
    return np.einsum("nii->ni", matrices)


def _below(channels: int) -> Bools:
    return np.tri(channels, k=-1, dtype=bool)


def _from_roots(roots: Floats) -> Floats:
    deviations = _diagonals(roots)
    unmixing = np.linalg.inv((roots / deviations[:, None]).mT).mT
    return np.hstack([2 * np.log(deviations), unmixing[:, _below(roots.shape[1])]])


class Noise:
    """A batch of covariances Σ = (Wᵀ diag(exp(-s)) W)⁻¹, from rows (s, W below its diagonal)."""

    def __init__(self, rows: Floats, channels: int) -> None:
        self.channels = channels
        self.scales = np.exp(-rows[:, :channels, None] / 2)
        lower, identity = self._strictly_lower(rows), np.eye(channels)
        self.whitener = self.scales * (lower + identity)
        # Forward substitution: pivoting would mix channels whose scales are far apart.
        self.root = identity / self.scales
        for i in range(1, channels):
            self.root[:, i : i + 1] -= lower[:, i : i + 1] @ self.root
        self.covariance = self.root @ self.root.mT

    @staticmethod
    def coordinates_of(covariances: Floats) -> Floats:
        return _from_roots(np.linalg.cholesky(covariances))

    def _strictly_lower(self, rows: Floats) -> Floats:
        matrices = np.zeros((len(rows), self.channels, self.channels))
        matrices[:, _below(self.channels)] = rows[:, self.channels :]
        return matrices

    def mixed(self, rows: Floats, mixing: Floats, inverse: Floats) -> Floats:
        """Tangents, after the channels are mixed by a lower triangular matrix."""
        lower = np.diag(mixing)[:, None] * self._strictly_lower(rows) @ inverse
        return np.hstack([rows[:, : self.channels], lower[:, _below(self.channels)]])

    def between(self, progress: Floats) -> Floats:
        """Coordinates along the geodesic from the first covariance to the second."""
        axes, ratios, _ = np.linalg.svd(self.whitener[0] @ self.root[1])
        roots = self.root[0] @ axes * ratios ** progress[:, None, None]
        # QR gives the triangular roots without squaring their condition.
        roots = np.linalg.qr(roots.mT).R.mT
        return _from_roots(roots * np.sign(_diagonals(roots))[:, None])

    def lagrangian(self, velocity: Floats, pull: Floats) -> tuple[Floats, Floats, Floats]:
        """The squared speed and its gradients in position and velocity.

        `pull` is Lᵀ X L, for L the root and X the gradient in Σ of the filter's squared speed. It
        is added to the first gradient.
        """
        growth, below = velocity[:, : self.channels], _below(self.channels)
        shear = self.scales * self._strictly_lower(velocity) @ self.root
        pull = pull + shear.mT @ shear
        by_scales = _diagonals(pull) - (shear**2).sum(axis=2)
        force = np.hstack([by_scales, (-2 * self.scales * pull @ self.root.mT)[:, below]])
        momentum = np.hstack([growth, (2 * self.scales * shear @ self.root.mT)[:, below]])
        return (growth**2).sum(axis=1) / 2 + (shear**2).sum(axis=(1, 2)), force, momentum

    def tensor(self) -> Floats:
        rows, columns = np.nonzero(_below(self.channels))
        size = self.channels + len(rows)
        tensor = np.tile(np.eye(size) / 2, (len(self.root), 1, 1))
        same_row = self.scales[:, rows] ** 2 * (rows[:, None] == rows)
        tensor[:, self.channels :, self.channels :] = (
            same_row * self.covariance[:, columns[:, None], columns]
        )
        return tensor
