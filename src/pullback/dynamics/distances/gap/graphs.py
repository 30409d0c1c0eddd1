"""The gap and nu-gap of any two systems, from the normalised symbols of their graphs.

All work is in continuous time. A discrete system is factorised first and carried over after, by
the bilinear map, which changes neither distance and cannot meet a pole of a stable factor.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg
from scipy.optimize import brentq

from pullback.core.arrays import Floats
from pullback.core.errors import ConvergenceError, InputError
from pullback.dynamics.models.systems import LinearSystems

_PEAK_TOLERANCE = 1e-7
_GAP_TOLERANCE = 5e-6
_MAX_LEVELS = 40


class _System(NamedTuple):
    A: Floats
    B: Floats
    C: Floats
    D: Floats

    def transposed(self) -> "_System":
        return _System(self.A.T, self.C.T, self.B.T, self.D.T)

    def adjoint(self) -> "_System":
        return _System(-self.A.T, -self.C.T, self.B.T, self.D.T)

    def after(self, first: "_System") -> "_System":
        """The series connection, with the states of `first` first."""
        A = linalg.block_diag(first.A, self.A)
        A[len(first.A) :, : len(first.A)] = self.B @ first.C
        B, C = np.vstack([first.B, self.B @ first.D]), np.hstack([self.D @ first.C, self.C])
        return _System(A, B, C, self.D @ first.D)

    def with_feedback(self, F: Floats, weight: Floats) -> "_System":
        """The system under u = F x + weight^-½ v."""
        scale = np.linalg.inv(np.linalg.cholesky(weight)).T
        return _System(self.A + self.B @ F, self.B @ scale, self.C + self.D @ F, self.D @ scale)

    def largest_gain(self, frequencies: Floats) -> float:
        shifted = 1j * frequencies[:, None, None] * np.eye(len(self.A)) - self.A
        responses = self.D + self.C @ np.linalg.solve(shifted, self.B)
        return float(np.linalg.norm(responses, 2, axis=(1, 2)).max(initial=0))

    def hamiltonian(self, level: float) -> tuple[Floats, Floats]:
        """The matrix whose eigenvalues are the zeros of level² - G* G, and that at infinity."""
        A, B, C, D = self
        weight = level**2 * np.eye(D.shape[1]) - D.T @ D
        direct, adjoint = np.linalg.solve(weight, D.T @ C), np.linalg.solve(weight, B.T)
        top = A + B @ direct
        return np.block([[top, B @ adjoint], [-C.T @ (C + D @ direct), -top.T]]), weight


@dataclass(frozen=True)
class Graph:
    """For P = N M⁻¹ = M̃⁻¹ Ñ: the isometry [N; M] onto its graph, and [-M̃, Ñ], which annuls it."""

    image: _System
    kernel: _System

    @classmethod
    def of(cls, systems: LinearSystems, index: int) -> Self:
        system = _System(systems.A[index], systems.B[index], systems.C[index], systems.D[index])
        discrete, inputs = bool(systems.dt[index]), systems.D.shape[2]
        try:
            image = _normalised_image(system, discrete)
            A, B, C, D = _normalised_image(system.transposed(), discrete).transposed()
        except ValueError as error:
            raise InputError(
                "a system has an unstable mode that its inputs or outputs do not reach, or "
                "channels in units over 1e8 apart; cancel common factors, or rescale the channels"
            ) from error
        B, D = (np.hstack([-each[:, inputs:], each[:, :inputs]]) for each in (B, D))
        return cls(image, _System(A, B, C, D))

    def nu_gap(self, other: Self) -> float:
        peak = _peak_gain(other.kernel.after(self.image))
        if peak > 1 - _PEAK_TOLERANCE:
            return 1.0
        # The determinant of G₂* G₁ does not wind if it has as many unstable zeros as poles.
        A, B, C, D = other.image.adjoint().after(self.image)
        zeros = np.linalg.eigvals(A - B @ np.linalg.solve(D, C))
        return peak if np.count_nonzero(zeros.real > 0) == len(other.image.A) else 1.0

    def gap(self, other: Self) -> float:
        """inf ‖G₁ - G₂ Q‖ over stable Q. Where the nu-gap is below 1, both directions agree."""
        nu_gap, nehari = self.nu_gap(other), _hankel_norm(other.image, self.image)
        low, high = max(nu_gap + _GAP_TOLERANCE, nehari), min(np.hypot(nu_gap, nehari), 1.0)
        if high - low < _GAP_TOLERANCE:
            return float(high)
        apart = other.kernel.after(self.image)
        seen = np.pad(self.image.C, ((0, 0), (0, len(other.kernel.A))))
        image = _System(apart.A, apart.B, seen, self.image.D)

        def excess(level: float) -> float:
            """Positive exactly above the gap."""
            hamiltonian, weight = apart.hamiltonian(level)
            _, axes, stable = linalg.schur(hamiltonian, sort="lhp")
            if stable != len(apart.A):
                raise ConvergenceError("the gap is lost in rounding; rescale the systems' signals")
            cost = np.linalg.solve(axes[:stable, :stable].T, axes[stable:, :stable].T)
            F = np.linalg.solve(weight, apart.B.T @ cost + apart.D.T @ apart.C)
            return 1 / _hankel_norm(other.image, image.with_feedback(F, weight)) - 1

        if excess(low) >= 0:
            return max(nu_gap, nehari)
        if excess(high) <= 0:
            return float(high)
        return brentq(excess, low, high, xtol=_GAP_TOLERANCE / 10)


def _normalised_image(system: _System, discrete: bool) -> _System:
    A, B, C, D = system
    size, inputs = B.shape
    weight = np.eye(inputs) + D.T @ D
    solve = linalg.solve_discrete_are if discrete else linalg.solve_continuous_are
    cost = solve(A, B, C.T @ C, weight, s=C.T @ D) if size else A
    weight = weight + B.T @ cost @ B if discrete else weight
    F = -np.linalg.solve(weight, B.T @ cost @ (A if discrete else np.eye(size)) + D.T @ C)
    with_input = _System(A, B, np.pad(C, ((0, inputs), (0, 0))), np.vstack([D, np.eye(inputs)]))
    A, B, C, D = with_input.with_feedback(F, weight)
    if discrete:
        inverse = np.linalg.inv(A + np.eye(size))
        A, D = np.eye(size) - 2 * inverse, D - C @ inverse @ B
        B, C = np.sqrt(2) * inverse @ B, np.sqrt(2) * C @ inverse
    if (np.linalg.eigvals(A).real >= 0).any():
        raise np.linalg.LinAlgError("no feedback stabilises the system")
    return _System(A, B, C, D)


def _peak_gain(system: _System) -> float:
    """The largest gain over frequency, by the level sets of Bruinsma and Steinbuch (1990)."""
    corners = np.unique(np.abs(np.append(np.linalg.eigvals(system.A), 0)))
    peak = max(system.largest_gain(corners), float(np.linalg.norm(system.D, 2)))
    for _ in range(_MAX_LEVELS):
        level = max(peak * (1 + _PEAK_TOLERANCE), 1e-12)
        zeros = np.linalg.eigvals(system.hamiltonian(level)[0])
        # A zero wrongly taken to be imaginary costs only time, so the test is lenient.
        edges = np.unique(np.abs(zeros[np.abs(zeros.real) <= 0.05 * np.abs(zeros)].imag))
        between = np.append(np.sqrt(edges[1:] * edges[:-1]), edges[:1] / 2)
        gain = system.largest_gain(between)
        if gain <= level:
            return max(peak, gain)
        peak = gain
    raise ConvergenceError("the nu-gap's peak over frequency was not found")


def _hankel_norm(left: _System, right: _System) -> float:
    """The distance from left* · right to the stable systems, for stable `left` and `right`."""
    if len(left.A) == 0:
        return 0.0
    coupling = left.C.T @ right.D
    if len(right.A):
        coupling += linalg.solve_sylvester(left.A.T, right.A, -left.C.T @ right.C) @ right.B
    reach = linalg.solve_continuous_lyapunov(left.A, -left.B @ left.B.T)
    sight = linalg.solve_continuous_lyapunov(left.A.T, -coupling @ coupling.T)
    return float(np.sqrt(np.abs(np.linalg.eigvals(reach @ sight)).max()))
