"""Batches of autoregressive models, of one channel (AR) or several (VAR)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.dynamics.batch import Batch, checked_noise, refuse_where
from pullback.dynamics.lags import (
    are_stable,
    as_matrices,
    as_stored,
    checked_lags,
    companion,
    padded_lags,
)
from pullback.dynamics.stein import solve_stein


@dataclass(frozen=True, eq=False, repr=False)
class ARModels(Batch):
    """A frozen batch of stable models y[k] = Σ φ_i y[k-i] + e[k]."""

    coefficients: Floats
    noise: Floats = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        lags = checked_lags(self.coefficients, "coefficients")
        refuse_where(~are_stable(lags), "is unstable")
        self._store(lags, checked_noise(self.noise, len(lags), as_matrices(lags).shape[2]))

    @classmethod
    def from_matrices(cls, matrices: Floats, covariances: Floats) -> Self:
        return cls.unchecked(
            as_stored(matrices), covariances[:, 0, 0] if matrices.shape[2] == 1 else covariances
        )

    @property
    def order(self) -> int:
        return self.coefficients.shape[1]

    @property
    def n_channels(self) -> int:
        return self.matrices.shape[2]

    @property
    def matrices(self) -> Floats:
        return as_matrices(self.coefficients)

    @property
    def covariances(self) -> Floats:
        return self.noise[:, None, None] if self.noise.ndim == 1 else self.noise

    def with_unit_noise(self) -> Self:
        return self.unchecked(self.coefficients, checked_noise(None, len(self), self.n_channels))

    def padded(self, order: int) -> Self:
        return self.unchecked(padded_lags(self.coefficients, order), self.noise)

    def lag_covariance(self) -> Floats:
        moves = companion(self.coefficients)
        driving = np.zeros_like(moves)
        driving[:, : self.n_channels, : self.n_channels] = self.covariances
        return solve_stein(moves, moves, driving)

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        if len({batch.n_channels for batch in batches}) > 1:
            raise InputError("models with different numbers of channels cannot be joined")
        order = max(batch.order for batch in batches)
        return super().concatenate([batch.padded(order) for batch in batches])
