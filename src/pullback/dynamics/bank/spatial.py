"""The covariance between channels, in the tangent space at that of the training recordings.

Every spatial pattern's log power is then close to linear in the coordinates, so a linear map can
learn what common spatial patterns would find, with no filters fitted to the labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pullback.core.arrays import Bools, Floats, Ints
from pullback.dynamics.bank.layout import Block
from pullback.dynamics.bank.signals import Signals
from pullback.dynamics.bank.views import channel_groups

_MAX_GROUP = 64
# Shares of the mean variance: added before whitening, and after it.
_SHRINKAGE, _FLOOR = 0.1, 0.01


@dataclass(frozen=True, eq=False)
class SpatialPatterns:
    """The matrix logarithm of each group's whitened covariance; a channel owns half of its row."""

    channels: Ints
    #: (channels, channels) each: the training mean, and the symmetric matrix that whitens it.
    covariance: Floats
    whitening: Floats
    #: (groups, size): places in `channels`.
    groups: Ints

    @classmethod
    def for_sample(cls, signals: Signals, channels: Ints) -> Self:
        covariance = _covariances(_samples(signals, channels)).mean(axis=0, dtype=np.float64)
        variances, axes = np.linalg.eigh(covariance)
        gains = (abs(variances) + _SHRINKAGE * variances.mean()) ** -0.5
        starts, size = channel_groups(len(channels), _MAX_GROUP)
        whitening = (axes * gains @ axes.T).astype(np.float32)
        return cls(channels, covariance, whitening, starts[:, None] + np.arange(size))

    def block(self) -> Block:
        return Block("spatial", self.channels[self.groups.ravel()], self.groups.shape[1] // 2 + 1)

    def features(self, pyramid: Sequence[Signals], trust: Floats) -> Floats:
        x = _samples(pyramid[0], self.channels)
        whitening = self.whitening[self.groups]
        covariances = _covariances(whitening @ x[:, None])
        lost = trust[:, self.channels] < 0.9
        for case in np.flatnonzero(lost.any(axis=1) & ~lost.all(axis=1)):
            expected = self._expected(_covariances(x[case]), lost[case])
            covariances[case] = whitening @ expected @ whitening.swapaxes(1, 2)
        variances, axes = np.linalg.eigh(covariances)
        logs = axes * np.log(abs(variances) + _FLOOR)[..., None, :] @ axes.swapaxes(2, 3)
        size = self.groups.shape[1]
        rows = np.arange(size)[:, None]
        return logs[:, :, rows, (rows + np.arange(size // 2 + 1)) % size].reshape(len(x), -1)

    def _expected(self, covariance: Floats, lost: Bools) -> Floats:
        """A case's covariance if its `lost` channels followed the others as in training."""
        kept = np.ix_(~lost, ~lost)
        ridge = 1e-6 * np.eye(len(lost))[kept]
        regression = np.linalg.solve(self.covariance[kept] + ridge, self.covariance[~lost])
        return self.covariance + regression.T @ (covariance - self.covariance)[kept] @ regression


def _samples(signals: Signals, channels: Ints) -> Floats:
    """Zero past each end, and scaled so that sums of products are means."""
    lengths = signals.lengths[:, None, None]
    weights = (np.arange(lengths.max()) < lengths) / np.sqrt(lengths)
    return signals.values[:, channels, : lengths.max()] * weights.astype(np.float32)


def _covariances(x: Floats) -> Floats:
    return x @ x.swapaxes(-1, -2)
