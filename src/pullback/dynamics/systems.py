"""Batches of input-output systems, which have their own gain and need not be stable."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pullback.core.arrays import Complexes, Floats
from pullback.core.errors import InputError
from pullback.dynamics.batch import Batch, finite_copy, refuse_where

_NEGLIGIBLE = 1e-10


@dataclass(frozen=True, eq=False, repr=False)
class LinearSystems(Batch):
    """A frozen batch of systems x' = A x + B u, y = C x + D u, stable or not.

    Each matrix has a leading axis of systems. `dt` is the sampling period, for all or for each,
    and 0 means continuous time. The gap and nu-gap take any such system. The other distances
    take stable discrete ones, as the process that unit white noise u gives.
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

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        """Join batches, adding idle states to those of lower order."""
        order = max(batch.order for batch in batches)
        return super().concatenate([batch._padded(order) for batch in batches])

    @property
    def order(self) -> int:
        return self.A.shape[1]

    @property
    def n_channels(self) -> int:
        """The number of outputs."""
        return self.D.shape[1]

    def poles(self) -> Complexes:
        return np.linalg.eigvals(self.A).astype(np.complex128)

    def _padded(self, order: int) -> Self:
        same, more = (0, 0), (0, order - self.order)
        A = np.pad(self.A, (same, more, more))
        # An idle state must be stable, which 0 is only in discrete time.
        added = np.arange(self.order, order)
        A[:, added, added] = np.where(self.dt == 0, -1.0, 0.0)[:, None]
        return self._with(
            A=A, B=np.pad(self.B, (same, more, same)), C=np.pad(self.C, (same, same, more))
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
