"""The Euclidean distance between coefficients."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from pullback.core.arrays import Floats
from pullback.dynamics.models.convert import in_arma_form
from pullback.metrics.distance import MatrixDistance


@dataclass(frozen=True)
class FrobeniusDistance(MatrixDistance):
    """d² = Σ ‖φ_i - φ'_i‖² + Σ ‖θ_i - θ'_i‖², in the canonical form of `to_arma`.

    The noise plays no part.
    """

    def prepare(self, *batches: Any) -> tuple[Floats, ...]:
        joined = (np.concatenate([m.ar, m.ma], axis=1) for m in in_arma_form(*batches))
        return tuple(lags.reshape(len(lags), np.prod(lags.shape[1:])) for lags in joined)

    def paired(self, a: Floats, b: Floats) -> Floats:
        return np.linalg.norm(a - b, axis=1)

    def cross(self, a: Floats, b: Floats) -> Floats:
        return cdist(a, b)
