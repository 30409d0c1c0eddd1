"""The one coordinate system in which tensors and tangents are given."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.dynamics.distances.fisher.noise import Noise
from pullback.dynamics.models.ar import ARModels
from pullback.dynamics.models.arma import ARMAModels
from pullback.dynamics.models.batch import finite_copy, refuse_where
from pullback.dynamics.models.convert import ModelsLike, as_processes, refuse_textures
from pullback.dynamics.models.linear import LinearModels, stored_noise
from pullback.dynamics.models.state_space import StateSpaceModels


def _echelon_form(A: Floats, K: Floats, C: Floats) -> tuple[Floats, Floats]:
    """(F, K) in the basis whose m states are the first m predicted values of y[k], y[k+1], ...

    In that basis C stacked on A is the identity stacked on F, so nothing else is free.
    """
    states, channels = K.shape[1:]
    blocks = [C]
    while len(blocks) * channels < states + channels:
        blocks.append(blocks[-1] @ A)
    seen = np.concatenate(blocks, axis=1)[:, : states + channels]
    sizes = np.linalg.norm(seen, axis=2, keepdims=True)
    sizes[sizes == 0] = 1
    window, following = np.split(seen / sizes, [states], axis=1)
    weights = following @ np.linalg.pinv(window, rtol=1e-12)
    refuse_where(
        np.abs(weights @ window - following).max(axis=(1, 2), initial=0) > 1e-7,
        "has a state that its first channels do not reveal; convert the models with to_arma",
    )
    return sizes[:, states:] * weights / sizes[:, :states].mT, seen[:, :states] @ K


def echelon_realization(F: Floats, K: Floats) -> tuple[Floats, Floats, Floats]:
    """(A, K, C) from the echelon form."""
    count, channels, states = F.shape
    stacked = np.concatenate([np.tile(np.eye(states), (count, 1, 1)), F], axis=1)
    return stacked[:, channels:], K, stacked[:, :channels]


def _filter_arrays(models: LinearModels) -> tuple[Floats, ...]:
    if isinstance(models, ARModels):
        return (models.coefficients,)
    if isinstance(models, ARMAModels):
        return models.ar, models.ma
    refuse_textures(models)
    return _echelon_form(*models.realization())


def flattened(*arrays: Floats) -> Floats:
    """The arrays side by side, one row for each item."""
    rows = [array.reshape(len(array), np.prod(array.shape[1:], dtype=int)) for array in arrays]
    return np.concatenate(rows, axis=1)


def unflattened(rows: Floats, shapes: list[tuple[int, ...]]) -> list[Floats]:
    """The arrays with items of these shapes that `rows` begins with, and then the rest."""
    *parts, rest = np.split(rows, np.cumsum([np.prod(shape) for shape in shapes]), axis=1)
    return [p.reshape(len(rows), *shape) for p, shape in zip(parts, shapes, strict=True)] + [rest]


def to_coordinates(models: ModelsLike) -> Floats:
    """One row of coordinates for each model: those of its filter, then those of its noise.

    The filter is `coefficients`, or `ar` and `ma`, flattened in C order. A state-space model is
    put in the basis where C stacked on A is the identity stacked on F; its filter is F and K.

    The noise of one channel is its log variance. With d channels, write Σ⁻¹ = Wᵀ diag(exp(-s)) W,
    W unit lower triangular: the noise is the d values s, then W below its diagonal, row by row.

    Args:
        models: Whatever `as_models` takes.

    Returns:
        (models, coordinates). Tangents and tensors of the Fisher distance are in these.

    Examples:
        >>> pb.to_coordinates(pb.ARModels([[0.5, 0.2]], noise=np.e))
        array([[0.5, 0.2, 1. ]])
    """
    models = as_processes(models)
    return flattened(*_filter_arrays(models), Noise.coordinates_of(models.covariances))


def checked_rows(values: ArrayLike, like: LinearModels, name: str) -> Floats:
    """A copy of `values`, if it is rows of coordinates of models such as `like`."""
    rows, size = finite_copy(values, name), to_coordinates(like[:0]).shape[1]
    if rows.ndim != 2 or rows.shape[1] != size:
        raise InputError(
            f"{name} have shape {rows.shape}; these models need (n, {size}), the noise included"
        )
    return rows


def from_coordinates(coordinates: ArrayLike, like: ModelsLike) -> LinearModels:
    """Undo `to_coordinates`.

    Args:
        coordinates: (models, coordinates).
        like: Models of the class, order and channels that are wanted.

    Returns:
        A model for each row. An unstable one raises `InputError`.

    Examples:
        >>> pb.from_coordinates([[0.3, 0.0]], like=pb.ARModels([[0.5]])).coefficients
        array([[0.3]])
    """
    like = as_processes(like)
    rows = checked_rows(coordinates, like, "coordinates")
    *arrays, noise = unflattened(rows, [array.shape[1:] for array in _filter_arrays(like[:0])])
    covariances = Noise(noise, like.n_channels).covariance
    if isinstance(like, StateSpaceModels):
        arrays = list(echelon_realization(*arrays))
    model_class: Any = type(like)
    return model_class(*arrays, stored_noise(covariances))
