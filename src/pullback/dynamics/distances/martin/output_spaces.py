"""Spaces of free responses (C x, C A x, C A² x, ...), held in orthonormal bases."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import ConvergenceError
from pullback.dynamics.models.arma import ARMAModels
from pullback.dynamics.models.batch import Batch
from pullback.dynamics.models.convert import comparable, in_arma_form, is_texture, to_state_space
from pullback.dynamics.models.lags import observer_form, step_down
from pullback.dynamics.models.state_space import StateSpaceModels, suits_polynomials
from pullback.dynamics.models.stein import MAX_DOUBLINGS, TOO_CLOSE, triangular_form
from pullback.dynamics.models.systems import reachable_basis


@dataclass(frozen=True, eq=False)
class OutputSpaces(Batch):
    """Pairs with AᵀA + CᵀC = I, so that the observability matrix has orthonormal columns."""

    A: Floats
    C: Floats

    @property
    def size(self) -> int:
        return self.A.shape[1]

    @classmethod
    def of_lags(cls, lags: Floats) -> Self:
        """The spaces that have the roots of these lag polynomials as their poles."""
        if lags.ndim == 4:
            A, _, C = observer_form(lags, lags[:, :0])
            return cls.of_pair(A, C)
        # The normalised lattice filter is orthogonal as it stands.
        order = lags.shape[1]
        lattice = np.tile(np.eye(order + 1), (len(lags), 1, 1))
        for j, k in enumerate(step_down(lags).clip(-1 + 1e-15, 1 - 1e-15).T):
            rest = np.sqrt((1 - k) * (1 + k))
            lattice[:, :, j : j + 2] @= np.array([[k, rest], [rest, -k]]).T
        return cls.unchecked(lattice[:, :order, :order], lattice[:, order:, :order])

    @classmethod
    def of_pair(cls, A: Floats, C: Floats) -> Self:
        """The spaces of observable pairs."""
        size = A.shape[1]
        stacked = _orthonormalised(*_in_schur_form(A, C))
        # A second pass takes out the rounding that the root's condition let in. The nearest
        # isometry would too, but it moves the poles, which matters near the unit circle.
        rough = np.abs(stacked.mT @ stacked - np.eye(size)).max(axis=(1, 2), initial=0) > 1e-13
        if rough.any():
            stacked[rough] = _orthonormalised(stacked[rough, :size], stacked[rough, size:])
        return cls.unchecked(stacked[:, :size], stacked[:, size:])

    def leading(self, size: int) -> Self:
        return self.unchecked(self.A[:, :size, :size], self.C[:, :, :size])

    def followed_by(self, other: "OutputSpaces | None") -> Self:
        """The spaces with the poles of both: these, and `other` through these all-pass filters."""
        if other is None:
            return self
        count, size = len(self), self.size
        complement = np.linalg.qr(np.concatenate([self.A, self.C], axis=1), mode="complete").Q
        B, D = complement[:, :size, size:], complement[:, size:, size:]
        # A complement is fixed only up to a rotation; take the one that leaves constants alone.
        steady = D + self.C @ np.linalg.solve(np.eye(size) - self.A, B)
        fed = steady.mT @ other.C
        A = np.block([[self.A, B @ fed], [np.zeros((count, other.size, size)), other.A]])
        return self.unchecked(A, np.concatenate([self.C, D @ fed], axis=2))


@dataclass(frozen=True, eq=False)
class ModelSpaces(Batch):
    """The free responses of models, and of their inverses where those count."""

    poles: OutputSpaces
    zeros: OutputSpaces | None
    #: How many states of each model no output shows. As many last rows and columns are padding.
    hidden: Ints

    @property
    def entries(self) -> int:
        """About how many numbers the matrices of one pair hold."""
        size = self.poles.size + (0 if self.zeros is None else self.zeros.size)
        return size * (size + self.poles.C.shape[1])

    @classmethod
    def of_arma(cls, models: ARMAModels) -> Self:
        zeros = OutputSpaces.of_lags(-models.ma) if models.orders[1] else None
        return cls.unchecked(OutputSpaces.of_lags(models.ar), zeros, np.zeros(len(models), int))

    def shown(self, hidden: int) -> tuple[OutputSpaces, OutputSpaces | None]:
        zeros = None if self.zeros is None else self.zeros.leading(self.zeros.size - hidden)
        return self.poles.leading(self.poles.size - hidden), zeros


def model_spaces(*sources: Any) -> tuple[ModelSpaces, ...]:
    batches: list[Any] = comparable(*sources)
    if suits_polynomials(*batches) or not any(isinstance(b, StateSpaceModels) for b in batches):
        return tuple(ModelSpaces.of_arma(models) for models in in_arma_form(*batches))
    textures = any(map(is_texture, batches))
    return tuple(_of_state_space(to_state_space(models), textures) for models in batches)


def _of_state_space(models: StateSpaceModels, without_zeros: bool) -> ModelSpaces:
    A, K, C = models.realization()
    count, size = len(models), models.order
    bases, hidden = np.tile(np.eye(size), (count, 1, 1)), np.zeros(count, dtype=int)
    roots = _gramian_roots(*_in_schur_form(A, C))
    singular = np.abs(np.einsum("nii->ni", roots)) <= 1e-14 * np.linalg.norm(roots, axis=1)
    for case in np.flatnonzero(singular.any(axis=1)):
        shown = reachable_basis(A[case].T, C[case].T)
        bases[case, :, : shown.shape[1]], hidden[case] = shown, size - shown.shape[1]

    def spaces_of(moves: Floats) -> OutputSpaces:
        all_A, all_C = np.zeros(A.shape), np.zeros(C.shape)
        for kept in size - np.unique(hidden[hidden < size]):
            group = hidden == size - kept
            basis = bases[group, :, :kept]
            spaces = OutputSpaces.of_pair(basis.mT @ moves[group] @ basis, C[group] @ basis)
            all_A[group, :kept, :kept], all_C[group, :, :kept] = spaces.A, spaces.C
        return OutputSpaces.unchecked(
            all_A, all_C if models.basis is None else models.basis @ all_C
        )

    return ModelSpaces.unchecked(
        spaces_of(A), None if without_zeros else spaces_of(A - K @ C), hidden
    )


def _in_schur_form(A: Floats, C: Floats) -> tuple[Floats, Floats]:
    A, basis, _ = triangular_form(A)
    return A, C @ basis


def _orthonormalised(A: Floats, C: Floats) -> Floats:
    """A stacked on C, in the basis where the observability Gramian is the identity."""
    root = _gramian_roots(A, C)
    return np.linalg.solve(root.mT, np.concatenate([root @ A, C], axis=1).mT).mT


def _gramian_roots(A: Floats, C: Floats) -> Floats:
    """Triangular roots of the observability Gramians."""
    root, power = np.pad(C, ((0, 0), (0, A.shape[1]), (0, 0))), A
    for _ in range(MAX_DOUBLINGS):
        root = np.linalg.qr(np.concatenate([root, root @ power], axis=1)).R
        power = power @ power
        if np.abs(power).max(initial=0) < 1e-17:
            return root
    raise ConvergenceError(TOO_CLOSE)
