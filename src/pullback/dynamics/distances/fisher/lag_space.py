"""What VAR and ARMA models share: their coordinates are the matrices of lag polynomials."""

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.errors import PullbackError
from pullback.dynamics.distances.fisher.coordinates import flattened
from pullback.dynamics.distances.fisher.filter_space import FilterSpace
from pullback.dynamics.models.ar import ARModels
from pullback.dynamics.models.reflections import from_reflections, to_reflections


class LagSpace(FilterSpace):
    def __init__(self, p: int, q: int, channels: int) -> None:
        super().__init__((p + q) * channels**2, channels)
        self.p, self.q = p, q

    def _lags(self, rows: Floats) -> Floats:
        """The AR lags and then the MA lags."""
        return rows[:, : self.size].reshape(len(rows), self.p + self.q, *[self.channels] * 2)

    def _mixed(self, points: Floats, mixing: Floats, unmixing: Floats) -> Floats:
        return flattened(mixing[..., None, :, :] @ self._lags(points) @ unmixing[..., None, :, :])

    def contracted(self, points: Floats, radius: Floats) -> Floats:
        powers = np.r_[1 : self.p + 1, 1 : self.q + 1].repeat(self.channels**2)
        return np.hstack(
            [points[:, : self.size] * radius[:, None] ** powers, points[:, self.size :]]
        )

    def _between(self, start: Floats, end: Floats, progress: Floats) -> Floats:
        first, last = self._lags(np.stack([start, end]))
        ar = _lags_between(first[: self.p], last[: self.p], progress)
        ma = -_lags_between(-first[self.p :], -last[self.p :], progress)
        return flattened(ar, ma)


def _lags_between(start: Floats, end: Floats, progress: Floats) -> Floats:
    """Stable lag matrices (n, p, d, d) from those of one stable polynomial to those of another.

    The path is straight in the reflection coefficients, or, if rounding spoils these, in the lags.
    """
    noise = np.tile(np.eye(start.shape[1]), (2, 1, 1))
    try:
        first, last = to_reflections(ARModels.from_matrices(np.stack([start, end]), noise))
        return from_reflections(first + np.multiply.outer(progress, last - first)).matrices
    except (np.linalg.LinAlgError, PullbackError):
        return start + np.multiply.outer(progress, end - start)
