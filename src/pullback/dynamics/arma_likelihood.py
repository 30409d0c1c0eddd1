"""The likelihood that an ARMA fit maximises, its derivatives, and the search for its peak."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.errors import ConvergenceError
from pullback.dynamics.filters import undo_moving_average
from pullback.dynamics.lags import companion
from pullback.dynamics.least_squares import RIDGE
from pullback.dynamics.stein import gramian, squarings

# A gain in log-likelihood that no test could detect.
_NEGLIGIBLE_GAIN = 1e-3
_MOST_ROUNDS, _STEPS_A_ROUND, _MOST_HALVINGS = 50, 200, 40


@dataclass(frozen=True, eq=False)
class Trial:
    """One choice of `lags`, p of AR and then those of MA, for (times, channels) pieces of data.

    Its loss is (n log det Σ + w log det P) / 2, where Σ is the covariance of the n errors
    and P the state covariance of the inverted moving average. The first term alone often falls
    all the way to a zero on the unit circle, and then has no minimum among invertible models.
    The second, which for one channel is the exact likelihood's determinant, is infinite there.

    The weight w is 1 where samples far outnumber parameters, and grows where they do not. Such a
    model could otherwise go on gaining from ever larger transients of its filter.
    """

    pieces: list[Floats]
    lags: Floats
    p: int

    @property
    def count(self) -> int:
        return sum(max(len(piece) - self.p, 0) for piece in self.pieces)

    @cached_property
    def errors(self) -> list[Floats]:
        """Prediction errors, taken as zero for the first p samples of a piece."""
        p, errors = self.p, [np.zeros_like(piece) for piece in self.pieces]
        for piece, error in zip(self.pieces, errors, strict=True):
            if len(piece) > p:
                error[p:] = piece[p:]
                for lag in range(1, p + 1):
                    error[p:] -= piece[p - lag : -lag] @ self.lags[lag - 1].T
                undo_moving_average(np.ascontiguousarray(self.lags[p:]), error[:, :, None])
        return errors

    @cached_property
    def noise(self) -> Floats:
        squares = np.sum([error.T @ error for error in self.errors], axis=0)
        return squares / self.count + RIDGE * np.eye(len(squares))

    @cached_property
    def loss(self) -> float:
        if not np.isfinite(self._states).all():
            return np.inf
        signs, sizes = zip(*map(np.linalg.slogdet, (self.noise, self._states)), strict=True)
        return (self.count * sizes[0] + self._weight * sizes[1]) / 2 if min(signs) > 0 else np.inf

    @cached_property
    def gradient(self) -> Floats:
        """The derivative of the loss, flattened; it takes one pass of the filter backwards."""
        p, q, channels = self.p, len(self.lags) - self.p, self.lags.shape[1]
        gradient, precision = np.zeros_like(self.lags), np.linalg.inv(self.noise)
        for piece, error in zip(self.pieces, self.errors, strict=True):
            pull = error[p:][::-1] @ precision
            undo_moving_average(self.lags[p:].mT.copy(), pull[:, :, None])
            gradient -= pull[::-1].T @ _past(piece, error, p, q)[p:].swapaxes(0, 1)
        powers, states = self._powers, self._states
        adjoint = np.linalg.inv(states)
        for power in powers:
            adjoint = adjoint + power.T @ adjoint @ power
        if powers:
            top = self._weight * adjoint[:channels] @ powers[0] @ states
            gradient[p:] -= top.reshape(channels, -1, channels).swapaxes(0, 1)
        return gradient.ravel()

    def moved(self, step: Floats) -> "Trial":
        return replace(self, lags=self.lags + step.reshape(self.lags.shape))

    @property
    def _weight(self) -> float:
        return 1 + (4 * self.lags.size / self.count) ** 2

    @cached_property
    def _powers(self) -> list[Floats]:
        return squarings(companion(-self.lags[None, self.p :])[0])

    @cached_property
    def _states(self) -> Floats:
        channels = self.lags.shape[1]
        return gramian(self._powers, np.eye((len(self.lags) - self.p) * channels, channels))


def most_likely(trial: Trial) -> Trial:
    """Descend to a minimum of the loss, by rounds of BFGS that start from the Gauss-Newton matrix.

    Updates can come to underrate what is left to gain, so only a whole round that gains nothing
    ends the search.
    """
    for _ in range(_MOST_ROUNDS):
        before, trial = trial.loss, _descend(trial)
        if before - trial.loss < _NEGLIGIBLE_GAIN:
            return trial
    raise ConvergenceError(f"the likelihood still rose after {_MOST_ROUNDS} rounds of search")


def _descend(trial: Trial) -> Trial:
    p, ma = trial.p, trial.lags[trial.p :]
    inverse = np.linalg.inv(normal_equations(trial.pieces, trial.errors, trial.noise, p, ma, p)[0])
    for _ in range(_STEPS_A_ROUND):
        step = -inverse @ trial.gradient
        if -step @ trial.gradient < _NEGLIGIBLE_GAIN / 10:
            break
        for _ in range(_MOST_HALVINGS):
            ahead = trial.moved(step)
            if ahead.loss < trial.loss + 0.1 * step @ trial.gradient:
                break
            step = step / 2
        else:
            break  # Downhill cannot be told from rounding any more.
        change = ahead.gradient - trial.gradient
        if (curvature := step @ change) > 0:
            undone = inverse @ change
            half = ((1 + change @ undone / curvature) / 2 * step - undone) / curvature
            inverse += np.outer(half, step) + np.outer(step, half)
        trial = ahead
    return trial


def normal_equations(
    pieces: list[Floats], errors: list[Floats], noise: Floats, p: int, ma: Floats, start: int
) -> tuple[Floats, Floats]:
    """For regressing the samples from `start` on, on past samples and errors with `ma` undone."""
    q, channels, _ = ma.shape
    weight = np.linalg.inv(np.linalg.cholesky(noise))
    size = (p + q) * channels**2
    normal, moment = np.zeros((size, size)), np.zeros(size)
    for piece, error in zip(pieces, errors, strict=True):
        past = _past(piece, error, p, q)[start:]
        slopes = np.einsum("tlj,ri->trlij", past, np.eye(channels), order="C")
        slopes = slopes.reshape(-1, channels, size)
        undo_moving_average(np.ascontiguousarray(ma), slopes)
        slopes = (weight @ slopes).reshape(-1, size)
        normal += slopes.T @ slopes
        moment += slopes.T @ (piece[start:] @ weight.T).ravel()
    diagonal = np.diag(normal)
    return normal + np.diag(RIDGE * np.where(diagonal > 0, diagonal, 1.0)), moment


def _past(piece: Floats, error: Floats, p: int, q: int) -> Floats:
    """What each lag multiplies at each time, (times, p + q, channels)."""
    past = np.zeros((len(piece), p + q, piece.shape[1]))
    for place in range(p + q):
        series, lag = (piece, place + 1) if place < p else (error, place - p + 1)
        past[lag:, place] = series[:-lag]
    return past
