"""Batches of input-output systems, which have their own gain and need not be stable."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pullback.core.arrays import Complexes, Floats
from pullback.core.errors import InputError
from pullback.dynamics.models.batch import ModelBatch, finite_copy, refuse_where

_NEGLIGIBLE = 1e-10


@dataclass(frozen=True, eq=False, repr=False)
class LinearSystems(ModelBatch):
    """A frozen batch of systems x' = A x + B u, y = C x + D u, stable or not.

    The gap and nu-gap take any such system. The other distances take stable discrete ones, as the
    process that unit white noise u gives.

    Args:
        A: (systems, m, m).
        B: (systems, m, inputs).
        C: (systems, outputs, m).
        D: (systems, outputs, inputs).
        dt: The sampling period, for all or for each. 0 means continuous time.

    Attributes:
        A, B, C, D: As given, read-only.
        dt: (systems,).

    Examples:
        >>> one = np.ones((2, 1, 1))
        >>> plants = pb.LinearSystems([[[0.001]], [[-0.001]]], one, one, 0 * one, dt=0)
        >>> pb.paired_distances(plants[0], plants[1], metric="nu_gap").round(3)
        array([0.002])
    """

    A: Floats
    B: Floats
    C: Floats
    D: Floats
    dt: Floats

    def __init__(
        self, A: ArrayLike, B: ArrayLike, C: ArrayLike, D: ArrayLike, dt: ArrayLike = 1.0
    ) -> None:
        A, B, C, D = (finite_copy(m, name) for m, name in zip((A, B, C, D), "ABCD", strict=True))
        dt = finite_copy(dt, "dt")
        if not (
            B.ndim == D.ndim == 3
            and A.shape == (*B.shape[:2], B.shape[1])
            and C.shape == (*D.shape[:2], B.shape[1])
            and D.shape[::2] == B.shape[::2]
            and dt.shape in ((), (len(A),))
        ):
            raise InputError(
                f"A, B, C, D and dt have shapes {A.shape}, {B.shape}, {C.shape}, {D.shape} and "
                f"{dt.shape}; expected (systems, m, m), (systems, m, inputs), "
                "(systems, outputs, m), (systems, outputs, inputs) and () or (systems,)"
            )
        dt = np.full(len(A), dt)
        refuse_where(
            dt < 0, "has a negative dt; give the sampling period, or 0 for continuous time"
        )
        self._store(A, B, C, D, dt)

    def __repr__(self) -> str:
        outputs, inputs = self.D.shape[1:]
        return f"LinearSystems({len(self)} of order {self.order}, {inputs=}, {outputs=})"

    @property
    def order(self) -> int:
        """The number of states."""
        return self.A.shape[1]

    @property
    def n_channels(self) -> int:
        """The number of outputs."""
        return self.D.shape[1]

    def poles(self) -> Complexes:
        return np.linalg.eigvals(self.A).astype(np.complex128)

    def padded(self, order: int) -> Self:
        """The same systems, with idle states added.

        Args:
            order: At least the present number of states.

        Returns:
            A batch with the same responses.
        """
        A, B, C = with_idle_states(self.A, self.B, self.C, order)
        # An idle state must be stable, which 0 is only in discrete time.
        added = np.arange(self.order, order)
        A[:, added, added] = np.where(self.dt == 0, -1.0, 0.0)[:, None]
        return self._with(A=A, B=B, C=C)


def with_idle_states(A: Floats, B: Floats, C: Floats, order: int) -> tuple[Floats, Floats, Floats]:
    """Batches of matrices, padded with zeros to `order` states."""
    if order < A.shape[1]:
        raise InputError(f"models of order {A.shape[1]} cannot be written in order {order}")
    same, more = (0, 0), (0, order - A.shape[1])
    return (
        np.pad(A, (same, more, more)),
        np.pad(B, (same, more, same)),
        np.pad(C, (same, same, more)),
    )


def reachable_basis(A: Floats, B: Floats) -> Floats:
    """An orthonormal basis of the span of B, AB, A²B, ..."""
    basis, fresh = B[:, :0], B
    while fresh.size and basis.shape[1] < len(A):
        floor = _NEGLIGIBLE * np.linalg.norm(A if basis.size else B)
        for _ in range(2):
            fresh = fresh - basis @ (basis.T @ fresh)
        directions, sizes, _ = np.linalg.svd(fresh, full_matrices=False)
        directions = directions[:, sizes > floor]
        basis, fresh = np.hstack([basis, directions]), A @ directions
    return basis
