"""Batches of state-space models in innovation form."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pullback.core.arrays import Complexes, Floats
from pullback.core.errors import InputError
from pullback.core.seeds import Seed
from pullback.dynamics.models.ar import UNSTABLE
from pullback.dynamics.models.arma import NOT_INVERTIBLE
from pullback.dynamics.models.batch import (
    checked_frequencies,
    checked_noise,
    finite_copy,
    refuse_where,
)
from pullback.dynamics.models.lags import characteristic_lags, spectral_radius
from pullback.dynamics.models.linear import LinearModels
from pullback.dynamics.models.systems import with_idle_states


@dataclass(frozen=True, eq=False, repr=False)
class StateSpaceModels(LinearModels):
    """A frozen batch of models x[k+1] = A x[k] + K e[k], y[k] = C x[k] + e[k].

    Args:
        A: (models, m, m), stable.
        K: (models, m, d), such that A - KC is stable.
        C: (models, d, m).
        noise: The covariance of e, as in `ARModels`.
        basis: (models, pixels, d) with orthonormal columns, for dynamic textures, which have too
            many channels for a full spectrum. Their frames are `basis @ y[k]`. Noise, transfer
            function and spectrum are those of y, while `simulate` gives frames.

    Attributes:
        A, K, C, basis: As given, read-only.
        noise: (models,) for one channel, else (models, d, d).

    Examples:
        >>> models = pb.StateSpaceModels([[[0.5]]], [[[0.75]]], [[[1.0]]])
        >>> models.zeros().real
        array([[-0.25]])
    """

    A: Floats
    K: Floats
    C: Floats
    noise: Floats
    basis: Floats | None

    def __init__(
        self,
        A: ArrayLike,
        K: ArrayLike,
        C: ArrayLike,
        noise: ArrayLike | None = None,
        basis: ArrayLike | None = None,
    ) -> None:
        A, K, C = finite_copy(A, "A"), finite_copy(K, "K"), finite_copy(C, "C")
        if K.ndim != 3 or A.shape != (*K.shape[:2], K.shape[1]) or C.shape != K.mT.shape:
            raise InputError(
                f"A, K and C have shapes {A.shape}, {K.shape} and {C.shape}; expected (models, m, "
                "m), (models, m, channels) and (models, channels, m)"
            )
        refuse_where(spectral_radius(A) >= 1, f"{UNSTABLE}; pass it as LinearSystems")
        refuse_where(spectral_radius(A - K @ C) >= 1, f"{NOT_INVERTIBLE}; use the Kalman gain as K")
        count, _, channels = K.shape
        if basis is not None:
            basis = finite_copy(basis, "basis")
            if basis.ndim != 3 or basis.shape[::2] != (count, channels):
                raise InputError(
                    f"basis has shape {basis.shape}, not ({count}, pixels, {channels})"
                )
            skewed = np.abs(basis.mT @ basis - np.eye(channels)).max(axis=(1, 2)) > 1e-6
            refuse_where(skewed, "has a basis that is not orthonormal; take its QR factor")
        self._store(A, K, C, checked_noise(noise, count, channels), basis)

    @property
    def order(self) -> int:
        """The number of states."""
        return self.A.shape[1]

    @property
    def n_channels(self) -> int:
        return (self.C if self.basis is None else self.basis).shape[1]

    def padded(self, order: int) -> Self:
        """The same models, with idle states added.

        Args:
            order: At least the present number of states.

        Returns:
            A batch with the same responses.
        """
        if order == self.order:
            return self
        A, K, C = with_idle_states(self.A, self.K, self.C, order)
        return self._with(A=A, K=K, C=C)

    def realization(self) -> tuple[Floats, Floats, Floats]:
        return self.A, self.K, self.C

    def transfer(self, frequencies: ArrayLike) -> Complexes:
        entries = (self.order + self.C.shape[1]) ** 2
        z = np.exp(1j * checked_frequencies(frequencies, len(self), entries))[:, :, None, None]
        states = np.linalg.solve(z * np.eye(self.order) - self.A[:, None], self.K[:, None])
        return np.eye(self.C.shape[1], dtype=np.complex128) + self.C[:, None] @ states

    def poles(self) -> Complexes:
        return np.linalg.eigvals(self.A).astype(np.complex128)

    def zeros(self) -> Complexes:
        return np.linalg.eigvals(self.A - self.K @ self.C).astype(np.complex128)

    def simulate(self, length: int, seed: Seed = 0) -> Floats:
        outputs = super().simulate(length, seed)
        return outputs if self.basis is None else self.basis @ outputs


def suits_polynomials(*batches: LinearModels, tolerance: float = 1e-5) -> bool:
    """Whether models have one channel, and spectra that lag polynomials hold to this share.

    The rounding of a polynomial's coefficients swamps its value near a cluster of roots.
    """
    if batches[0].n_channels > 1:
        return False
    for batch in batches:
        for roots in (batch.poles(), batch.zeros()) if isinstance(batch, StateSpaceModels) else ():
            rounding = np.finfo(float).eps * (1 + np.abs(characteristic_lags(roots)).sum(axis=1))
            values = np.abs(np.exp(1j * np.angle(roots))[:, :, None] - roots[:, None]).prod(axis=2)
            if (rounding[:, None] > tolerance * values).any():
                return False
    return True
