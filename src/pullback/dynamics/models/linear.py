"""What AR, ARMA and state-space models have in common: white noise through a stable filter."""

from abc import abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pullback.core.arrays import Complexes, Floats
from pullback.core.counts import check_count
from pullback.core.memory import check_memory
from pullback.core.seeds import Seed, as_generator
from pullback.dynamics.models.batch import ModelBatch, checked_noise
from pullback.dynamics.models.stein import solve_stein


class LinearModels(ModelBatch):
    """A frozen batch of models y = H(z) e, where H and its inverse are stable and H(∞) = I.

    Batches support `len`, slices, index arrays and masks.
    """

    #: The covariance of e: (models,) for one channel, else (models, channels, channels).
    noise: Floats

    @abstractmethod
    def realization(self) -> tuple[Floats, Floats, Floats]:
        """(A, K, C) such that x[k+1] = A x[k] + K e[k] and y[k] = C x[k] + e[k].

        Returns:
            Arrays of shapes (models, m, m), (models, m, d) and (models, d, m), for m states.
        """

    @abstractmethod
    def transfer(self, frequencies: ArrayLike) -> Complexes:
        """The frequency response H(e^iω).

        Args:
            frequencies: ω in radians a sample: (frequencies,) for all models, or a row for each.

        Returns:
            (models, frequencies, d, d), complex.
        """

    @abstractmethod
    def zeros(self) -> Complexes:
        """The poles of each model's inverse, as (models, zeros)."""

    @property
    def covariances(self) -> Floats:
        """The noise as (models, d, d), for one channel too."""
        return self.noise[:, None, None] if self.noise.ndim == 1 else self.noise

    @property
    def n_channels(self) -> int:
        return self.covariances.shape[1]

    def with_unit_noise(self) -> Self:
        """The same filters, driven by noise of covariance I."""
        return self._with(noise=checked_noise(None, len(self), self.covariances.shape[1]))

    def whitening(self, frequencies: ArrayLike) -> Complexes:
        """(H L)⁻¹ with L Lᵀ the noise: the filter that turns y into unit white noise.

        Args:
            frequencies: ω in radians a sample: (frequencies,) for all models, or a row for each.

        Returns:
            (models, frequencies, d, d), complex.
        """
        return inverses(self.transfer(frequencies) @ self._noise_roots()[:, None])

    def spectrum(self, frequencies: ArrayLike) -> Complexes | Floats:
        """The spectral density S(ω) = H Σ H*, whose mean over (-π, π) is the covariance of y.

        Args:
            frequencies: ω in radians a sample: (frequencies,) for all models, or a row for each.

        Returns:
            (models, frequencies, d, d); real for one channel.
        """
        transfer = self.transfer(frequencies)
        if transfer.shape[2] == 1:
            return self.covariances[:, None] * (transfer.real**2 + transfer.imag**2)
        root = transfer @ self._noise_roots()[:, None]
        return root @ root.conj().mT

    def simulate(self, length: int, seed: Seed = 0) -> Floats:
        """One stationary Gaussian recording of each model.

        Args:
            length: The number of samples.
            seed: A number or a NumPy generator.

        Returns:
            (models, channels, length).
        """
        from pullback.dynamics.models.filters import run_filters

        check_count(length, "length", minimum=0)
        size = 24 * len(self) * self.n_channels * int(length)
        check_memory(size, "The simulation", "ask for fewer models or samples at once")
        rng = as_generator(seed)
        A, K, C = self.realization()
        variances, axes = np.linalg.eigh(solve_stein(A, A, K @ self.covariances @ K.mT))
        weights = np.sqrt(variances.clip(0)) * rng.standard_normal(variances.shape)
        states = (axes @ weights[:, :, None])[:, :, 0]
        innovations = self._noise_roots() @ rng.standard_normal((*C.shape[:2], length))
        return run_filters(A, K, C, states, innovations)

    def _noise_roots(self) -> Floats:
        return np.linalg.cholesky(self.covariances)


def inverses(matrices: Complexes) -> Complexes:
    """`np.linalg.inv`, without a call of LAPACK for each 1 × 1 matrix."""
    return 1 / matrices if matrices.shape[-1] == 1 else np.linalg.inv(matrices)


def stored_noise(covariances: Floats) -> Floats:
    """(n, d, d) covariances in the shape of `LinearModels.noise`."""
    return covariances[:, 0, 0] if covariances.shape[1] == 1 else covariances
