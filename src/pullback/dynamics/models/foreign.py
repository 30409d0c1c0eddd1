"""Models from statsmodels, scipy.signal and python-control, recognised by their attributes."""

from itertools import zip_longest
from typing import Any

import numpy as np

from pullback.core.arrays import Complexes, Floats
from pullback.core.errors import InputError
from pullback.core.parallel import spans
from pullback.dynamics.models.ar import ARModels
from pullback.dynamics.models.arma import ARMAModels
from pullback.dynamics.models.lags import as_stored, padded_lags
from pullback.dynamics.models.linear import LinearModels
from pullback.dynamics.models.spectral_factor import innovation_form
from pullback.dynamics.models.systems import LinearSystems, reachable_basis

Matrices = tuple[Floats, Floats, Floats, Floats]

_IMPROPER = "a transfer function has more zeros than poles; add a fast pole to it"


def from_foreign(source: Any) -> LinearModels | LinearSystems | None:
    """`source` as a batch of one, or None if it is no model of another library."""

    def has(*names: str) -> bool:
        return all(hasattr(source, name) for name in names)

    if has("polynomial_reduced_ar", "polynomial_reduced_ma"):  # ARIMA, SARIMAX
        fitted = dict(zip(source.model.param_names, np.asarray(source.params), strict=True))
        variance = fitted.get("sigma2", source.scale * source.model.state_error)
        ar, ma = source.polynomial_reduced_ar, source.polynomial_reduced_ma
        seen = _differenced(ar, source.model)
        return _arma(-ar[1:], *_observed(source, ma[:, None, None], variance, seen[:, None, None]))
    if has("ar_lags", "sigma2"):  # AutoReg, ARDL
        return _arma(_own_lags(source), None, source.sigma2)
    if has("coefs", "sigma_u"):  # VAR
        return _arma(source.coefs, None, source.sigma_u)
    if has("coefficient_matrices_var", "coefficient_matrices_vma"):  # VARMAX
        noise = source.filter_results.state_cov[:, :, 0]
        one, lags = np.eye(len(noise))[None], np.empty((0, *noise.shape))
        ar, ma = source.coefficient_matrices_var, source.coefficient_matrices_vma
        ar, ma = (lags if each is None else each for each in (ar, ma))
        return _arma(ar, *_observed(source, np.r_[one, ma], noise, np.r_[one, -ar]))
    if has("arcoefs", "macoefs"):  # ArmaProcess
        # Leading zeros are a delay, which no spectrum shows.
        ar, ma = (np.trim_zeros(each, "f") for each in (source.ar, source.ma))
        return _arma(-ar[1:] / ar[0], ma[1:] / ma[0], (ma[0] / ar[0]) ** 2)
    if has("dt", "A", "B", "C", "D"):
        return _system(source.A, source.B, source.C, source.D, source.dt)
    if has("dt", "zeros", "poles", "gain"):  # scipy.signal
        return _system(*_cascade(source.zeros, source.poles, source.gain, source.dt), source.dt)
    if has("dt", "to_zpk"):  # scipy.signal, with one row of the numerator for each output
        rows = [[(numerator, source.den)] for numerator in np.atleast_2d(source.num)]
        return _system(*_realized(rows), source.dt)
    if has("dt", "num", "den"):  # python-control
        rows = [list(zip(*row, strict=True)) for row in zip(source.num, source.den, strict=True)]
        return _system(*_realized(rows), source.dt)
    return None


def _own_lags(result: Any) -> Floats:
    """The coefficients of the series' own past, among those of trends and exogenous terms."""
    fitted = dict(zip(result.model.exog_names, np.asarray(result.params), strict=True))
    lags = np.zeros(max(result.ar_lags or [0]))
    for lag in result.ar_lags or []:
        if (name := f"{result.model.endog_names}.L{lag}") not in fitted:
            raise InputError("a model in error-correction form is no AR model; fit it as ARDL")
        lags[lag - 1] = fitted[name]
    return lags


def _differenced(polynomial: Floats, model: Any) -> Floats:
    """`polynomial` times the differences that a SARIMAX model takes of its observations."""
    steps = [1] * model.k_diff + [model.seasonal_periods] * model.k_seasonal_diff
    for step in () if model.simple_differencing else steps:
        polynomial = np.pad(polynomial, (0, step)) - np.pad(polynomial, (step, 0))
    return polynomial


def _observed(result: Any, ma: Floats, noise: Any, ar: Floats) -> tuple[Floats, Floats]:
    """The MA lags and noise of ma(L) e + ar(L) v, for the result's measurement error v.

    The polynomials are (terms, d, d), and start with I.
    """
    error, channels = result.filter_results.obs_cov[:, :, 0], ma.shape[1]
    if not error.any():
        return ma[1:], noise
    terms = max(len(ma), len(ar))
    variances, axes = np.linalg.eigh([np.atleast_2d(noise), error])
    roots = axes * np.sqrt(variances.clip(0))[:, None]
    inputs = padded_lags(ma[None], terms) @ roots[0], padded_lags(ar[None], terms) @ roots[1]
    D, B = np.split(np.concatenate(inputs, axis=3).reshape(-1, 2 * channels), [channels])
    # Where the state only shifts, the Kalman gain is the MA lags.
    K, noise = innovation_form(np.eye(len(B), k=channels), B, np.eye(channels, len(B)), D)
    return K.reshape(-1, channels, channels), noise


def _arma(ar: Any, ma: Any, noise: Any) -> LinearModels:
    ar = as_stored(np.asarray(ar)[None])
    if ma is None or len(ma) == 0:
        return ARModels(ar, noise)
    return ARMAModels(ar, as_stored(np.asarray(ma)[None]), noise)


def _system(A: Floats, B: Floats, C: Floats, D: Floats, dt: float | None) -> LinearSystems:
    return LinearSystems(A[None], B[None], C[None], D[None], float(dt or 0))


def _cascade(zeros: Any, poles: Any, gain: float, dt: float | None) -> Matrices:
    """(A, B, C, D) as a chain of sections of one or two poles.

    A single polynomial would move clustered poles by a high root of its rounding.
    """
    if len(zeros) > len(poles):
        raise InputError(_IMPROPER)
    A, B, C, D = np.empty((0, 0)), np.empty((0, 1)), np.empty((1, 0)), np.ones((1, 1))
    numerators, denominators = _real_factors(zeros), _real_factors(poles)
    # Each factor of two zeros needs two poles, and those of two come first.
    for own_zeros, own_poles in zip_longest(numerators, denominators, fillvalue=np.empty(0)):
        # About their centre, the section's poles are as far apart as they are large.
        centre = own_poles.real.mean()
        size = np.abs(own_poles).min() if not dt else np.abs(1 - np.abs(own_poles)).min()
        size = max(size, np.abs(own_poles - centre).max()) or 1.0
        shifted = (np.poly((each - centre) / size).real for each in (own_zeros, own_poles))
        a, b, c, d = _controller_form(*shifted)
        unit = np.linalg.norm(np.c_[c, d])
        gain *= unit * size ** (len(own_zeros) - len(own_poles))
        a, b, c, d = centre * np.eye(len(a)) + size * a, size * b, c / unit, d / unit
        # The newest states go first: LAPACK finds the poles of an upper triangle block by block.
        A = np.block([[a, b @ C], [np.zeros((len(A), len(a))), A]])
        B, C, D = np.r_[b @ D, B], np.c_[c, d @ C], d @ D
    return A, B, gain * C, gain * D


def _real_factors(roots: Any) -> list[Complexes]:
    """The roots of real polynomials of degree 2, and at most a last one of degree 1."""
    is_real = np.abs(roots.imag) <= 1e-13 * np.abs(roots)
    upper, real = roots[~is_real & (roots.imag > 0)], np.sort(roots[is_real].real)
    if not np.allclose(np.poly(roots).imag, 0) or 2 * len(upper) + len(real) != len(roots):
        raise InputError("a system's zeros and poles must be real or in conjugate pairs")
    pairs = [np.array([root, root.conjugate()]) for root in upper]
    return pairs + [real[span] for span in spans(len(real), 2)]


def _realized(rows: list[list[tuple[Any, Any]]]) -> Matrices:
    """(A, B, C, D) of a matrix of (numerator, denominator) pairs."""
    from scipy.linalg import block_diag, matrix_balance

    outputs, inputs = len(rows), len(rows[0])
    entries = [_controller_form(*entry) for row in rows for entry in row]
    A, B, C, D = (block_diag(*matrices) for matrices in zip(*entries, strict=True))
    scatter = np.tile(np.eye(inputs), (outputs, 1))
    gather = np.repeat(np.eye(outputs), inputs, axis=1)
    B, C, D = B @ scatter, gather @ C, gather @ D @ scatter
    if len(A):
        A, (scale, _) = matrix_balance(A, permute=False, separate=True)
        B, C = B / scale[:, None], C * scale
    if len(entries) > 1:
        # Entries that share an unstable pole would each hold a copy that no feedback can reach.
        kept = reachable_basis(A, B)
        A, B, C = kept.T @ A @ kept, kept.T @ B, C @ kept
        kept = reachable_basis(A.T, C.T)
        A, B, C = kept.T @ A @ kept, kept.T @ B, C @ kept
    return A, B, C, D


def _controller_form(numerator: Any, denominator: Any) -> Matrices:
    numerator = np.trim_zeros(np.array(numerator, np.float64, ndmin=1), "f")
    denominator = np.trim_zeros(np.asarray(denominator, dtype=np.float64), "f")
    if len(numerator) > len(denominator):
        raise InputError(_IMPROPER)
    order = len(denominator) - 1
    numerator = np.pad(numerator, (order + 1 - len(numerator), 0)) / denominator[0]
    feedback = denominator[1:] / denominator[0]
    A = np.eye(order, k=-1)
    A[:1] = -feedback
    C = numerator[1:] - numerator[0] * feedback
    return A, np.eye(order, 1), C[None], numerator[None, :1]
