"""Reflection coefficients: coordinates in which the stable AR models fill a product of balls."""

import numpy as np
from numpy.typing import ArrayLike

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.dynamics.models.ar import ARModels
from pullback.dynamics.models.batch import checked_noise, refuse_where
from pullback.dynamics.models.lags import checked_lags, step_down, step_up


class _Predictors:
    """Whittle's recursion: the forward and backward predictors of rising order."""

    def __init__(self, variance: Floats, order: int) -> None:
        self.forward = np.zeros((len(variance), order, *variance.shape[1:]))
        self.backward = np.zeros_like(self.forward)
        self.forward_root = self.backward_root = np.linalg.cholesky(variance)

    def add_lag(self, m: int, reflection: Floats) -> None:
        ahead = self.forward_root @ reflection @ np.linalg.inv(self.backward_root)
        behind = self.backward_root @ reflection.mT @ np.linalg.inv(self.forward_root)
        forward, backward = self.forward[:, :m], self.backward[:, :m]
        forward[:], backward[:] = (
            forward - ahead[:, None] @ backward[:, ::-1],
            backward - behind[:, None] @ forward[:, ::-1],
        )
        self.forward[:, m], self.backward[:, m] = ahead, behind
        eye = np.eye(reflection.shape[1])
        self.forward_root = self.forward_root @ np.linalg.cholesky(eye - reflection @ reflection.mT)
        self.backward_root = self.backward_root @ np.linalg.cholesky(
            eye - reflection.mT @ reflection
        )


def to_reflections(models: ARModels) -> Floats:
    """Partial autocorrelations, shaped like `models.coefficients`.

    With one channel each lies in (-1, 1). With several, each is the correlation matrix of the
    forward and backward prediction errors, whitened by their Cholesky factors, and its singular
    values are below 1. These depend on the noise covariance too.

    Args:
        models: AR or VAR models.

    Returns:
        (models, order) for one channel, else (models, order, d, d).

    Examples:
        >>> pb.to_reflections(pb.ARModels([[0.4, 0.2]]))
        array([[0.5, 0.2]])
    """
    if not isinstance(models, ARModels):
        raise InputError(
            f"expected ARModels, got {type(models).__name__}; use to_ar(models, order)"
        )
    if models.n_channels == 1:
        return step_down(models.coefficients)
    count, order, channels, _ = models.matrices.shape
    stacked = models.padded(order + 1).lag_covariance()[:, :channels]
    lagged = stacked.reshape(count, channels, order + 1, channels).transpose(0, 2, 1, 3)
    predictors = _Predictors(lagged[:, 0], order)
    reflections = np.empty(models.matrices.shape)
    for m in range(order):
        unexplained = lagged[:, m + 1] - (predictors.forward[:, :m] @ lagged[:, m:0:-1]).sum(axis=1)
        whitened = np.linalg.solve(predictors.forward_root, unexplained)
        reflections[:, m] = np.linalg.solve(predictors.backward_root, whitened.mT).mT
        predictors.add_lag(m, reflections[:, m])
    return reflections


def from_reflections(reflections: ArrayLike, noise: ArrayLike | None = None) -> ARModels:
    """The models with these partial autocorrelations and this noise: undoes `to_reflections`.

    Args:
        reflections: (models, order) or (models, order, d, d), each of size below 1.
        noise: As in `ARModels`.

    Returns:
        Stable models.

    Examples:
        >>> pb.from_reflections([[0.5, 0.2]]).coefficients
        array([[0.4, 0.2]])
    """
    reflections = checked_lags(reflections, "reflection coefficients")
    scalar = reflections.ndim == 2
    sizes = np.abs(reflections) if scalar else np.linalg.norm(reflections, 2, axis=(2, 3))
    refuse_where(
        ~(sizes.max(axis=1, initial=0) < 1), "has a reflection coefficient of size 1 or more"
    )
    count, order = sizes.shape
    if scalar:
        return ARModels.unchecked(step_up(reflections), checked_noise(noise, count, 1))
    channels = reflections.shape[2]
    covariances = checked_noise(noise, count, channels).reshape(count, channels, channels)
    predictors = _Predictors(np.tile(np.eye(channels), (count, 1, 1)), order)
    for m in range(order):
        predictors.add_lag(m, reflections[:, m])
    # A triangular change of channels sets the noise and leaves the reflections as they are.
    mixing = (np.linalg.cholesky(covariances) @ np.linalg.inv(predictors.forward_root))[:, None]
    return ARModels.from_matrices(mixing @ predictors.forward @ np.linalg.inv(mixing), covariances)
