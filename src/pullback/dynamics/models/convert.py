"""Conversions between the classes of models, and from whatever a user holds."""

import os
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from pullback.core import limits
from pullback.core.arrays import Floats
from pullback.core.counts import check_count
from pullback.core.errors import InputError
from pullback.data.recordings import Recordings, is_data_frame
from pullback.dynamics.models.ar import ARModels
from pullback.dynamics.models.arma import ARMAModels
from pullback.dynamics.models.batch import in_one_order
from pullback.dynamics.models.foreign import from_foreign
from pullback.dynamics.models.lags import as_stored, characteristic_lags
from pullback.dynamics.models.linear import LinearModels
from pullback.dynamics.models.spectral_factor import driven_by_noise
from pullback.dynamics.models.state_space import StateSpaceModels, suits_polynomials
from pullback.dynamics.models.stein import solve_stein
from pullback.dynamics.models.systems import LinearSystems
from pullback.dynamics.models.table import from_table

Models = LinearModels | LinearSystems
#: A result or system of statsmodels, scipy.signal or python-control, known by its attributes.
ForeignModel: TypeAlias = object
#: Whatever `as_models` takes.
ModelsLike: TypeAlias = Models | ArrayLike | ForeignModel | Iterable[Models | ForeignModel]

FIT_FIRST = "if these are recordings, pass fit_ar(X), or metric=DynamicsMetric().fit(X)"

_WORST_OBSERVABILITY = 1e8


def as_models(source: ModelsLike) -> Models:
    """A batch of models from whatever holds some.

    Args:
        source: One of these, or a list of them:

            - a batch, which is returned as it is;
            - AR coefficients, (models, order) or (models, order, d, d), with unit noise;
            - a statsmodels result (`AutoReg`, `ARDL`, `ARIMA`, `SARIMAX`, `VAR`, `VARMAX`) or
              `ArmaProcess`;
            - a scipy.signal or python-control system;
            - the DataFrame that `PullbackMetric` gives under `set_output`.

    Returns:
        One batch, of the narrowest class that holds them all; `LinearSystems` for systems.

    Examples:
        >>> from scipy import signal
        >>> pb.as_models(signal.dlti([2, 1], [1, -0.5]))
        LinearSystems(1 of order 1, inputs=1, outputs=1)
    """
    if isinstance(source, str | os.PathLike | Recordings):
        raise InputError(
            "expected models, got recordings or a path; pass fit_ar(read_recordings(path)), "
            "or read_shapes(path) for shapes"
        )
    source = list(source) if isinstance(source, Iterator) else source
    known = _recognised(source)
    if known is not None:
        return known
    if isinstance(source, list | tuple) and source and _recognised(source[0]) is not None:
        batches = [as_models(each) for each in source]
        if not all(isinstance(batch, LinearSystems) for batch in batches):
            return _joined(in_one_class(*batches))
        return _joined(batches)
    try:
        return ARModels(cast(ArrayLike, source))
    except InputError as error:
        raise type(error)(f"{error}; or, {FIT_FIRST}") from error


def as_processes(source: ModelsLike) -> LinearModels:
    """Like `as_models`, but a system becomes the process that it makes of unit white noise."""
    models = as_models(source)
    if isinstance(models, LinearModels):
        return models
    return _joined(in_one_class(*(driven_by_noise(models, i) for i in range(len(models)))))


def as_systems(source: ModelsLike) -> LinearSystems:
    """Like `as_models`, but a model becomes its filter H, with H(∞) = I."""
    models = as_models(source)
    if isinstance(models, LinearSystems):
        return models
    A, K, C = models.realization()
    passed = np.tile(np.eye(C.shape[1]), (len(A), 1, 1))
    return LinearSystems.unchecked(A, K, C, passed, np.ones(len(A)))


def comparable(*sources: ModelsLike) -> list[LinearModels]:
    """`as_processes` of each source, checked to have the same channels."""
    batches = [as_processes(source) for source in sources]
    counts = sorted({batch.n_channels for batch in batches})
    if len(counts) > 1:
        raise InputError(
            f"models of {counts[0]} and of {counts[-1]} channels cannot be compared; "
            "fit all of them to the same channels"
        )
    return batches


def in_one_class(*sources: ModelsLike) -> tuple[Any, ...]:
    """The same models, all in the narrowest class and the lowest order that holds every one."""
    batches: list[Any] = comparable(*sources)
    if any(isinstance(batch, StateSpaceModels) for batch in batches):
        batches = [to_state_space(batch) for batch in batches]
    elif any(isinstance(batch, ARMAModels) for batch in batches):
        return in_arma_form(*batches)
    return in_one_order(batches)


def in_arma_form(*sources: ModelsLike) -> tuple[ARMAModels, ...]:
    """The same models, as ARMA models of one pair of orders."""
    return in_one_order([to_arma(batch) for batch in comparable(*sources)])


def is_texture(models: Models) -> bool:
    return isinstance(models, StateSpaceModels) and models.basis is not None


def refuse_textures(*batches: Models) -> None:
    """Stop work that needs a spectrum of full rank."""
    if any(map(is_texture, batches)):
        raise InputError(
            "dynamic textures each lie in a subspace of their own, so they have no common "
            'spectrum or coefficients; compare them by "martin" or "subspace_angles"'
        )


def refuse_clustered_roots(*batches: LinearModels) -> None:
    """Stop work in coefficients, where they cannot hold a model of one channel."""
    if batches[0].n_channels == 1 and not suits_polynomials(*batches, tolerance=1e-2):
        raise InputError(
            "a model's poles or zeros are too clustered for the coefficients of a polynomial; "
            'keep it in state-space form, and compare by "log_spectral", "martin" or "nu_gap"'
        )


def to_state_space(source: ModelsLike) -> StateSpaceModels:
    """The same models in innovation form. AR and ARMA models take the observer canonical form.

    Args:
        source: Whatever `as_models` takes.

    Returns:
        One model for each, with the same spectrum.

    Examples:
        >>> pb.to_state_space(pb.ARModels([[0.5, 0.2]])).A
        array([[[0.5, 1. ],
                [0.2, 0. ]]])
    """
    models = as_processes(source)
    if isinstance(models, StateSpaceModels):
        return models
    return StateSpaceModels.unchecked(*models.realization(), models.noise, None)


def to_arma(source: ModelsLike) -> ARMAModels:
    """The same models as ARMA models, in a form that does not depend on the state basis.

    m states and d channels give orders (m/d, m/d) where the first m/d outputs determine the state.
    Otherwise the orders are (m, m), and every channel has the characteristic polynomial as AR part.

    Args:
        source: Whatever `as_models` takes.

    Returns:
        One model for each, with the same spectrum.

    Examples:
        >>> pb.to_arma(pb.StateSpaceModels([[[0.5]]], [[[0.75]]], [[[1.0]]])).ma
        array([[0.25]])
    """
    models = as_processes(source)
    if isinstance(models, ARMAModels):
        return models
    if isinstance(models, ARModels):
        return ARMAModels.unchecked(models.coefficients, models.coefficients[:, :0], models.noise)
    refuse_textures(models)
    A, K, C = models.realization()
    if models.n_channels == 1:
        refuse_clustered_roots(models)
        ar, ma = characteristic_lags(models.poles()), -characteristic_lags(models.zeros())
        return ARMAModels.unchecked(ar, ma, models.noise)
    return ARMAModels.concatenate(
        [
            ARMAModels.unchecked(*_matrix_fraction(A[i], K[i], C[i]), models.noise[i : i + 1])
            for i in range(len(models))
        ]
    )


def to_ar(source: ModelsLike, order: int) -> ARModels:
    """The AR models of `order` that predict these models best: always stable, and exact if AR.

    Args:
        source: Whatever `as_models` takes.
        order: The number of lags.

    Returns:
        One model for each, whose noise is the error of its prediction.

    Examples:
        >>> pb.to_ar(pb.ARMAModels([[0.0]], [[0.5]]), order=1).coefficients.round(3)
        array([[0.4]])
    """
    check_count(order, "order", minimum=0)
    models = as_processes(source)
    limits.STATE_SIZE.check(order * models.covariances.shape[1], "Each model")
    if isinstance(models, ARModels) and order >= models.order:
        return models.padded(order)
    refuse_textures(models)
    refuse_clustered_roots(models)
    A, K, C = models.realization()
    noise, channels = models.covariances, models.n_channels
    states = solve_stein(A, A, K @ noise @ K.mT)
    lagged, ahead = [C @ states @ C.mT + noise], A @ states @ C.mT + K @ noise
    for _ in range(order):
        lagged.append(C @ ahead)
        ahead = A @ ahead
    both_ways = np.stack([*(each.mT for each in lagged[:0:-1]), *lagged], axis=1)
    lags, size = np.arange(order + 1), (order + 1) * channels
    joint = both_ways[:, order + lags - lags[:, None]].swapaxes(2, 3).reshape(len(A), size, size)
    weights = np.linalg.solve(joint[:, channels:, channels:], joint[:, channels:, :channels])
    residual = lagged[0] - joint[:, :channels, channels:] @ weights
    matrices = weights.reshape(len(models), order, channels, channels).mT
    return ARModels(matrices, (residual + residual.mT) / 2)


def _recognised(source: ModelsLike) -> Models | None:
    if isinstance(source, Models):
        return source
    return from_table(source) if is_data_frame(source) else from_foreign(source)


def _joined(batches: Any) -> Any:
    return type(batches[0]).concatenate(batches)


def _matrix_fraction(A: Floats, K: Floats, C: Floats) -> tuple[Floats, Floats]:
    """The AR and MA lags of one model, as a batch of one."""
    channels, size = C.shape
    seen = [C]
    for _ in range(size):
        seen.append(seen[-1] @ A)
    order, spare = divmod(size, channels)
    window = np.concatenate(seen[:order][::-1] or [C])
    lengths = np.linalg.norm(window, axis=1, keepdims=True)
    if (
        size
        and not spare
        and lengths.all()
        and np.linalg.cond(window / lengths) < _WORST_OBSERVABILITY
    ):
        ar = np.linalg.solve(window.T, seen[order].T).reshape(order, channels, channels).mT
    else:
        ar = characteristic_lags(np.linalg.eigvals(A)[None])[0, :, None, None] * np.eye(channels)
    impulse = np.array([np.eye(channels), *(row @ K for row in seen)])
    ma = np.empty_like(ar)
    for lag in range(len(ar)):
        ma[lag] = impulse[lag + 1] - (ar[: lag + 1] @ impulse[lag::-1]).sum(axis=0)
    return as_stored(ar[None]), as_stored(ma[None])
