"""Coordinates in which the stable AR models of one order fill a whole vector space."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.core.parallel import spans
from pullback.dynamics.models.ar import ARModels
from pullback.dynamics.models.batch import refuse_where
from pullback.dynamics.models.convert import ModelsLike, as_processes
from pullback.dynamics.models.lags import as_stored
from pullback.dynamics.models.reflections import from_reflections, to_reflections
from pullback.dynamics.models.stability import are_stable

_BLOCK_VALUES = 1 << 20
#: A fitted reflection may round to 1, which has no finite coordinate.
_LARGEST_REFLECTION = 1 - 1e-15
#: Beyond this, tanh rounds to 1.
_LARGEST_ENTRY = 18
_TOO_EXTREME = (
    "is mapped so near the edge of stability that its coefficients cannot be stored; "
    "fit the metric with more regularization, or on models like this one"
)


def as_ar_models(source: ModelsLike) -> ARModels:
    """Whatever `as_models` takes, provided that it is autoregressive."""
    models = as_processes(source)
    if not isinstance(models, ARModels):
        raise InputError(
            f"the chart and its maps hold AR and VAR models, not {type(models).__name__}; "
            "convert them with to_ar(models, order)"
        )
    return models


@dataclass(frozen=True)
class Chart:
    """A smooth one-to-one map from the stable AR models onto all of R^width.

    The coordinates are, in this order:

    1. atanh of each channel's own partial autocorrelations, lag by lag (`own_width` of them);
    2. the same between channels, with atanh applied to each lag's singular values;
    3. √2 log L_ii, then asinh(L_ij / L_ii), where L Lᵀ is the noise covariance.

    Euclidean distance in them agrees with the Fisher distance near unit white noise, and does not
    depend on the channels' units.

    Args:
        order: The number of lags.
        channels: The number of channels.

    Examples:
        >>> chart = pb.Chart(order=2, channels=1)
        >>> models = chart.models(np.array([[3.0, -2.0, 0.0]]))  # any point is a stable model
        >>> np.allclose(chart.points(models), [[3, -2, 0]])
        True
    """

    order: int
    channels: int

    @classmethod
    def of(cls, models: ARModels) -> Self:
        """The chart that holds some models.

        Args:
            models: AR or VAR models.

        Returns:
            The chart of their order and channels.
        """
        return cls(models.order, models.n_channels)

    @property
    def own_width(self) -> int:
        """How many coordinates are the channels' own partial autocorrelations."""
        return self.order * self.channels

    @property
    def width(self) -> int:
        """The number of coordinates."""
        return self.order * self.channels**2 + self.channels * (self.channels + 1) // 2

    def admit(self, source: ModelsLike) -> ARModels:
        """Write models of these channels, and of at most this order, in this order.

        Args:
            source: Whatever `as_models` takes.

        Returns:
            The same models, padded.
        """
        models = as_ar_models(source)
        if models.n_channels != self.channels:
            raise InputError(
                f"the metric was fitted on models of {self.channels} channel(s), and these have "
                f"{models.n_channels}; fit both to the same channels"
            )
        if models.order > self.order:
            raise InputError(
                f"the metric was fitted on models of order {self.order}, and these have order "
                f"{models.order}; use fit_ar(X, order={self.order}) or to_ar(models, {self.order})"
            )
        return models.padded(self.order)

    def points(self, source: ModelsLike) -> Floats:
        """The coordinates of models.

        Args:
            source: Whatever `as_models` takes.

        Returns:
            (models, width).
        """
        models = self.admit(source)
        points = np.empty((len(models), self.width))
        for span in self._blocks(len(models)):
            points[span] = self._points(models[span])
        return points

    def models(self, points: Floats) -> ARModels:
        """The models at these coordinates: undoes `points`.

        Args:
            points: (models, width).

        Returns:
            A stable model for each row.
        """
        count, order, channels = len(points), self.order, self.channels
        entries = np.empty((count, order * channels**2))
        entries[:, self._entry_order()] = points[:, : entries.shape[1]]
        log_deviations, slants = np.split(points[:, entries.shape[1] :], [channels], axis=1)
        matrices = entries.reshape(count, order, channels, channels)
        storable = np.hstack([np.abs(entries) < _LARGEST_ENTRY, np.abs(log_deviations) < 500])
        refuse_where(np.asarray(~storable.all(axis=1)), _TOO_EXTREME)
        roots = np.tile(np.eye(channels), (count, 1, 1))
        roots[:, *np.tril_indices(channels, -1)] = np.sinh(slants)
        roots *= np.exp(log_deviations / np.sqrt(2))[:, :, None]
        reflections = as_stored(_on_singular_values(np.tanh, matrices))
        try:
            models = from_reflections(reflections, roots @ roots.mT)
        except (np.linalg.LinAlgError, InputError) as error:
            raise InputError(f"a model {_TOO_EXTREME}") from error
        refuse_where(~are_stable(models.coefficients), _TOO_EXTREME)
        return models

    def _points(self, models: ARModels) -> Floats:
        try:
            reflections = to_reflections(models).reshape(models.matrices.shape)
        except np.linalg.LinAlgError as error:
            raise InputError(
                "a model is too near the edge of stability for its partial autocorrelations to be "
                "found; lower the order or the sampling rate, or use more regularization"
            ) from error
        entries = _on_singular_values(_bounded_atanh, reflections).reshape(len(models), -1)
        roots = np.linalg.cholesky(models.covariances)
        deviations = np.einsum("nii->ni", roots)
        slants = (roots / deviations[:, :, None])[:, *np.tril_indices(self.channels, -1)]
        return np.hstack(
            [entries[:, self._entry_order()], np.sqrt(2) * np.log(deviations), np.arcsinh(slants)]
        )

    def _entry_order(self) -> Ints:
        between = np.tile(~np.eye(self.channels, dtype=bool).ravel(), self.order)
        return np.argsort(between, kind="stable")

    def _blocks(self, count: int) -> list[slice]:
        return spans(count, max(1, _BLOCK_VALUES // (self.own_width + self.channels) ** 2))


def _bounded_atanh(values: Floats) -> Floats:
    return np.arctanh(values.clip(-_LARGEST_REFLECTION, _LARGEST_REFLECTION))


def _on_singular_values(odd_function: Callable[[Floats], Floats], matrices: Floats) -> Floats:
    if matrices.shape[-1] == 1:
        return odd_function(matrices)
    left, values, right = np.linalg.svd(matrices)
    return (left * odd_function(values)[..., None, :]) @ right
