"""Batches of autoregressive models, of one channel (AR) or several (VAR)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pullback.core.arrays import Complexes, Floats
from pullback.dynamics.models.batch import checked_noise, refuse_where
from pullback.dynamics.models.lags import (
    as_matrices,
    as_stored,
    checked_lags,
    companion,
    lag_response,
    lag_roots,
    observer_form,
    padded_lags,
)
from pullback.dynamics.models.linear import LinearModels, inverses, stored_noise
from pullback.dynamics.models.stability import are_stable
from pullback.dynamics.models.stein import solve_stein

UNSTABLE = "is unstable: it has a pole on or outside the unit circle"


@dataclass(frozen=True, eq=False, repr=False)
class ARModels(LinearModels):
    """A frozen batch of stable models y[k] = Σ φ_i y[k-i] + e[k].

    Args:
        coefficients: φ, as (models, order) for one channel or (models, order, d, d) for several.
            A list of unequal orders is padded with zeros.
        noise: The covariance of e: one variance, one for each model, (d, d) or (models, d, d).
            None is 1.

    Attributes:
        coefficients: As given, read-only.
        noise: (models,) for one channel, else (models, d, d).

    Examples:
        >>> models = pb.ARModels([[0.5], [1.6, -0.9]], noise=[1.0, 4.0])
        >>> models
        ARModels(2 of order 2, channels=1)
        >>> models[1].simulate(100).shape
        (1, 1, 100)
    """

    coefficients: Floats
    noise: Floats

    def __init__(self, coefficients: ArrayLike, noise: ArrayLike | None = None) -> None:
        lags = checked_lags(coefficients, "coefficients")
        refuse_where(
            ~are_stable(lags), f"{UNSTABLE}; check the signs in y[k] = Σ φ_i y[k-i] + e[k]"
        )
        self._store(lags, checked_noise(noise, len(lags), as_matrices(lags).shape[2]))

    @classmethod
    def from_matrices(cls, matrices: Floats, covariances: Floats) -> Self:
        """Build from arrays that are known to be valid, with no check.

        Args:
            matrices: (models, order, d, d) coefficients.
            covariances: (models, d, d) noise.

        Returns:
            The models, sharing the arrays' memory.
        """
        return cls.unchecked(as_stored(matrices), stored_noise(covariances))

    @property
    def order(self) -> int:
        """The number of lags."""
        return self.coefficients.shape[1]

    @property
    def matrices(self) -> Floats:
        """The coefficients as (models, order, d, d), for one channel too."""
        return as_matrices(self.coefficients)

    def padded(self, order: int) -> Self:
        """The same models, written in a higher order.

        Args:
            order: At least the models' own.

        Returns:
            A batch whose added lags are zero.
        """
        return self._with(coefficients=padded_lags(self.coefficients, order))

    def lag_covariance(self) -> Floats:
        """The (models, pd, pd) covariance of the stack (y[k-1], ..., y[k-p])."""
        moves = companion(self.coefficients)
        driving = np.zeros_like(moves)
        driving[:, : self.n_channels, : self.n_channels] = self.covariances
        return solve_stein(moves, moves, driving)

    def realization(self) -> tuple[Floats, Floats, Floats]:
        return observer_form(self.coefficients, self.coefficients[:, :0])

    def transfer(self, frequencies: ArrayLike) -> Complexes:
        return inverses(lag_response(self.coefficients, frequencies))

    def whitening(self, frequencies: ArrayLike) -> Complexes:
        leading = np.linalg.inv(self._noise_roots())
        return lag_response(leading[:, None] @ self.matrices, frequencies, leading)

    def poles(self) -> Complexes:
        return lag_roots(self.coefficients)

    def zeros(self) -> Complexes:
        return np.empty((len(self), 0), dtype=np.complex128)
