"""Models from statsmodels, scipy.signal and python-control, recognised by their attributes."""

from typing import Any

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.dynamics.models.ar import ARModels
from pullback.dynamics.models.arma import ARMAModels
from pullback.dynamics.models.linear import LinearModels
from pullback.dynamics.models.systems import LinearSystems, reachable_basis


def from_foreign(source: Any) -> LinearModels | LinearSystems | None:
    """`source` as a batch of one, or None if it is no model of another library."""

    def has(*names: str) -> bool:
        return all(hasattr(source, name) for name in names)

    if has("polynomial_reduced_ar", "polynomial_reduced_ma"):  # ARIMA, SARIMAX
        fitted = dict(zip(source.model.param_names, np.asarray(source.params), strict=True))
        ar, ma = source.polynomial_reduced_ar, source.polynomial_reduced_ma
        return _arma(-ar[1:], ma[1:], fitted.get("sigma2", source.scale))
    if has("ar_lags", "sigma2"):  # AutoReg, ARDL
        return _arma(_own_lags(source), None, source.sigma2)
    if has("coefs", "sigma_u"):  # VAR
        return _arma(source.coefs, None, source.sigma_u)
    if has("coefficient_matrices_var", "coefficient_matrices_vma"):  # VARMAX
        noise = source.filter_results.state_cov[:, :, 0]
        ar = source.coefficient_matrices_var
        ar = np.empty((0, *noise.shape)) if ar is None else ar
        return _arma(ar, source.coefficient_matrices_vma, noise)
    if has("arcoefs", "macoefs"):  # ArmaProcess
        return _arma(source.arcoefs, source.macoefs, 1.0)
    if has("dt", "A", "B", "C", "D"):
        return _system(source.A, source.B, source.C, source.D, source.dt)
    if has("dt", "to_zpk"):  # scipy.signal, with one row of the numerator for each output
        ratio = source.to_tf()
        rows = [[(numerator, ratio.den)] for numerator in np.atleast_2d(ratio.num)]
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


def _arma(ar: Any, ma: Any, noise: Any) -> LinearModels:
    if ma is None or len(ma) == 0:
        return ARModels(np.asarray(ar)[None], noise)
    return ARMAModels(np.asarray(ar)[None], np.asarray(ma)[None], noise)


def _system(A: Floats, B: Floats, C: Floats, D: Floats, dt: float | None) -> LinearSystems:
    return LinearSystems(A[None], B[None], C[None], D[None], float(dt or 0))


def _realized(rows: list[list[tuple[Any, Any]]]) -> tuple[Floats, Floats, Floats, Floats]:
    """(A, B, C, D) of a matrix of (numerator, denominator) pairs."""
    from scipy.linalg import block_diag, matrix_balance

    outputs, inputs = len(rows), len(rows[0])
    entries = [_controller_form(*entry) for row in rows for entry in row]
    A, B, C, D = (block_diag(*matrices) for matrices in zip(*entries, strict=True))
    spread = np.tile(np.eye(inputs), (outputs, 1))
    gather = np.repeat(np.eye(outputs), inputs, axis=1)
    B, C, D = B @ spread, gather @ C, gather @ D @ spread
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


def _controller_form(numerator: Any, denominator: Any) -> tuple[Floats, Floats, Floats, Floats]:
    numerator = np.trim_zeros(np.asarray(numerator, dtype=np.float64), "f")
    denominator = np.trim_zeros(np.asarray(denominator, dtype=np.float64), "f")
    if len(numerator) > len(denominator):
        raise InputError("a transfer function has more zeros than poles; add a fast pole to it")
    order = len(denominator) - 1
    numerator = np.pad(numerator, (order + 1 - len(numerator), 0)) / denominator[0]
    feedback = denominator[1:] / denominator[0]
    A = np.eye(order, k=-1)
    A[:1] = -feedback
    C = numerator[1:] - numerator[0] * feedback
    return A, np.eye(order, 1), C[None], numerator[None, :1]
