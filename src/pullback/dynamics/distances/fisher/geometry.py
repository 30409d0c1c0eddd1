"""Geodesics between models of one class and order: their lengths, paths and first velocities."""

import math
from collections.abc import Iterator

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import ConvergenceError, InputError
from pullback.core.limits import FISHER_AR, FISHER_POLE_ZERO, FISHER_VAR
from pullback.dynamics.distances.fisher.ar_space import ARSpace
from pullback.dynamics.distances.fisher.coordinates import from_coordinates, to_coordinates
from pullback.dynamics.distances.fisher.pole_zero_spaces import ARMASpace, EchelonSpace
from pullback.dynamics.distances.fisher.quadrature import displacements
from pullback.dynamics.distances.fisher.space import Space
from pullback.dynamics.distances.fisher.var_space import VARSpace
from pullback.dynamics.models.ar import ARModels
from pullback.dynamics.models.arma import ARMAModels
from pullback.dynamics.models.linear import LinearModels

# Shares of a path's energy left to save. A length is off by the share, a path by its root.
_FOR_LENGTH, _FOR_PATH = 1e-7, 1e-13


def space_of(models: LinearModels) -> Space:
    """The Fisher metric of the class, order and channels of `models`."""
    channels, subject = models.n_channels, "For the Fisher geometry, each model"
    if isinstance(models, ARModels):
        if channels == 1:
            FISHER_AR.check(models.order, subject)
            return ARSpace(models.order)
        FISHER_VAR.check(models.order * channels**2, subject)
        return VARSpace(models.order, channels)
    space = (
        ARMASpace(*models.orders, channels)
        if isinstance(models, ARMAModels)
        else EchelonSpace(models.realization()[0].shape[1], channels)
    )
    FISHER_POLE_ZERO.check(space.size, subject)
    return space


def refuse_failures(distances: Floats, first: Ints, second: Ints) -> None:
    """Raise for the first distance that is NaN. The pairs' case numbers broadcast against them."""
    failed = np.isnan(distances)
    if failed.any():
        i, j = (np.broadcast_to(cases, failed.shape)[failed][0] for cases in (first, second))
        raise ConvergenceError(
            f"the Fisher geodesic from model {i} to model {j} was not found, as happens within "
            "rounding of instability or where a pole meets a zero; use a lower order, or the "
            '"log_spectral" distance'
        )


def _geodesics(
    space: Space, starts: Floats, ends: Floats, tolerance: float, cases: tuple[Ints, Ints]
) -> Iterator[tuple[float, Floats]]:
    for pair, (length, velocities) in enumerate(space.geodesics(starts, ends, tolerance)):
        if math.isnan(length):
            refuse_failures(np.array(length), cases[0][pair], cases[1][pair])
        yield length, velocities


def lengths(space: Space, starts: Floats, ends: Floats, cases: tuple[Ints, Ints]) -> Floats:
    """The distance between each two rows of coordinates, known to the user as `cases`."""
    distances = space.lengths(starts, ends, _FOR_LENGTH)
    refuse_failures(distances, *cases)
    return distances


def departures(
    space: Space,
    starts: Floats,
    ends: Floats,
    cases: tuple[Ints, Ints],
    tolerance: float = _FOR_PATH,
) -> tuple[Floats, Floats]:
    """The distances, and the velocities with which the geodesics leave `starts`."""
    distances, tangents = np.empty(len(starts)), np.empty(starts.shape)
    for pair, (length, velocities) in enumerate(_geodesics(space, starts, ends, tolerance, cases)):
        distances[pair], tangents[pair] = length, velocities[:, 0]
    return distances, tangents


def path(a: LinearModels, b: LinearModels, steps: int) -> LinearModels:
    """`steps` evenly spaced models from the one model `a` to the one model `b`."""
    start, end, first = to_coordinates(a), to_coordinates(b), np.zeros(1, dtype=int)
    ((_, velocities),) = _geodesics(space_of(a), start, end, _FOR_PATH, (first, first))
    times = np.linspace(0, 1, steps)[1:-1]
    try:
        between = from_coordinates(start + displacements(velocities, times), a)
    except InputError as error:
        raise ConvergenceError(
            "the geodesic runs within rounding of instability; ask for fewer steps"
        ) from error
    return type(a).concatenate([a, between, b])
