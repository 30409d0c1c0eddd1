"""The stable, invertible model that has the spectrum of a system driven by white noise."""

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.dynamics.models.ar import ARModels
from pullback.dynamics.models.arma import ARMAModels
from pullback.dynamics.models.lags import characteristic_lags, spectral_radius
from pullback.dynamics.models.linear import LinearModels
from pullback.dynamics.models.state_space import StateSpaceModels, suits_polynomials
from pullback.dynamics.models.systems import LinearSystems

_ROUNDING = 1e-11


def innovation_form(A: Floats, B: Floats, C: Floats, D: Floats) -> tuple[Floats, Floats]:
    """The Kalman gain and innovation covariance of x' = A x + B u, y = C x + D u, cov u = I."""
    from scipy.linalg import solve_discrete_are

    # The Riccati solver is accurate only for outputs of about unit size.
    sizes = np.sqrt(np.sum((C @ B) ** 2 + D**2, axis=1, keepdims=True))
    sizes[sizes == 0] = 1.0
    C, D = C / sizes, D / sizes
    states = solve_discrete_are(A.T, C.T, B @ B.T, D @ D.T, s=B @ D.T) if len(A) else A
    noise = C @ states @ C.T + D @ D.T
    noise = (noise + noise.T) / 2
    gain = np.linalg.solve(noise, C @ states @ A.T + D @ B.T).T
    return gain / sizes.T, noise * sizes * sizes.T


def driven_by_noise(systems: LinearSystems, index: int) -> LinearModels:
    """One system's output under unit white noise, as a batch of one in the narrowest class."""
    A, B, C, D = (matrices[index] for matrices in (systems.A, systems.B, systems.C, systems.D))
    remedy = 'only "gap" and "nu_gap" can measure it'
    if systems.dt[index] == 0:
        raise InputError(f"system {index} is in continuous time; {remedy} until it is discretised")
    if spectral_radius(A) >= 1:
        raise InputError(f"system {index} is unstable, so it has no spectrum; {remedy}")
    try:
        K, noise = innovation_form(A, B, C, D)
        models = StateSpaceModels(A[None], K[None], C[None], noise)
    except ValueError as error:
        raise InputError(
            f"system {index} has a spectrum that vanishes somewhere; {remedy}"
        ) from error
    if not suits_polynomials(models):
        return models
    ar = _trimmed(characteristic_lags(models.poles()))
    ma = _trimmed(-characteristic_lags(models.zeros()))
    return ARMAModels(ar, ma, noise) if ma.size else ARModels(ar, noise)


def _trimmed(lags: Floats) -> Floats:
    return lags[:, : np.flatnonzero(np.abs(lags[0]) > _ROUNDING).max(initial=-1) + 1]
