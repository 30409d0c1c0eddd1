"""Batches of autoregressive moving-average models, of one channel or several."""

from dataclasses import dataclass
from typing import Self

from numpy.typing import ArrayLike

from pullback.core.arrays import Complexes, Floats
from pullback.core.errors import InputError
from pullback.dynamics.models.ar import UNSTABLE
from pullback.dynamics.models.batch import checked_noise, refuse_where
from pullback.dynamics.models.lags import (
    as_matrices,
    checked_lags,
    lag_response,
    lag_roots,
    observer_form,
    padded_lags,
)
from pullback.dynamics.models.linear import LinearModels, inverses
from pullback.dynamics.models.stability import are_stable

NOT_INVERTIBLE = "is not invertible: it has a zero on or outside the unit circle"


@dataclass(frozen=True, eq=False, repr=False)
class ARMAModels(LinearModels):
    """A frozen batch of stable, invertible models y[k] = Σ φ_i y[k-i] + e[k] + Σ θ_i e[k-i].

    Args:
        ar: φ, as (models, p) for one channel or (models, p, d, d) for several.
        ma: θ, as (models, q) or (models, q, d, d).
        noise: The covariance of e, as in `ARModels`.

    Attributes:
        ar: As given, read-only.
        ma: As given, read-only.
        noise: (models,) for one channel, else (models, d, d).

    Examples:
        >>> models = pb.ARMAModels([[0.5]], [[0.2]])
        >>> models.poles().real, models.zeros().real
        (array([[0.5]]), array([[-0.2]]))
    """

    ar: Floats
    ma: Floats
    noise: Floats

    def __init__(self, ar: ArrayLike, ma: ArrayLike, noise: ArrayLike | None = None) -> None:
        ar, ma = checked_lags(ar, "AR coefficients"), checked_lags(ma, "MA coefficients")
        if len(ar) != len(ma) or ar.shape[2:] != ma.shape[2:]:
            raise InputError(
                f"ar has shape {ar.shape} and ma has {ma.shape}; they may differ in order only"
            )
        refuse_where(~are_stable(ar), f"{UNSTABLE}; check the signs of ar")
        refuse_where(~are_stable(-ma), f"{NOT_INVERTIBLE}; replace each such zero z by 1/z")
        self._store(ar, ma, checked_noise(noise, len(ar), as_matrices(ar).shape[2]))

    @property
    def orders(self) -> tuple[int, int]:
        """(p, q): the numbers of AR and MA lags."""
        return self.ar.shape[1], self.ma.shape[1]

    def padded(self, p: int, q: int) -> Self:
        """The same models, written in higher orders.

        Args:
            p: At least the models' own number of AR lags.
            q: The same for MA lags.

        Returns:
            A batch whose added lags are zero.
        """
        return self._with(ar=padded_lags(self.ar, p), ma=padded_lags(self.ma, q))

    def realization(self) -> tuple[Floats, Floats, Floats]:
        return observer_form(self.ar, self.ma)

    def transfer(self, frequencies: ArrayLike) -> Complexes:
        return inverses(lag_response(self.ar, frequencies)) @ lag_response(-self.ma, frequencies)

    def poles(self) -> Complexes:
        return lag_roots(self.ar)

    def zeros(self) -> Complexes:
        return lag_roots(-self.ma)

    def _orders(self) -> tuple[int, int]:
        return self.orders
