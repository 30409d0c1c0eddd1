"""Lists of coordinates as users give them, checked and turned into oriented rings."""

from typing import Any

import numpy as np

from pullback.core import limits
from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.data.shapes.polygons import encloses

# Points of a ring that are tried against another to tell whether it lies inside.
_PROBES = 64


def as_points(points: Any, name: str) -> Floats:
    """A finite float copy of (..., 2) coordinates."""
    try:
        array = np.array(points, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers in rows of x, y: {error}") from error
    if array.shape[-1:] != (2,):
        raise InputError(f"{name} must be rows of x, y, of shape (n, 2), got {array.shape}")
    if not (np.abs(array) < 1e100).all():
        raise InputError(f"{name} must be finite and under 1e100; remove the rows with NaN or inf")
    return array


def oriented_rings(rings: Any, closed: bool) -> list[Floats]:
    """The rings without repeated points; if closed, outer ones positive and holes negative."""
    parts = [_distinct(ring, number, closed) for number, ring in enumerate(_split(rings))]
    limits.OUTLINE_POINTS.check(sum(map(len, parts)), "The outline")
    if not closed:
        return parts
    return [
        np.roll(ring[::-1], 1, axis=0) if (_signed_area(ring) < 0) != hole else ring
        for ring, hole in zip(parts, _holes(parts), strict=True)
    ]


def _split(rings: Any) -> list[Any]:
    """One entry a ring. OpenCV's contours, (n, 1, 2), are one ring each."""
    if hasattr(rings, "__array__"):
        rings = np.asarray(rings)
    try:
        first = rings[0]
        several = np.ndim(first[0]) > 0 and len(first) > 1
    except (TypeError, IndexError, KeyError, ValueError) as error:
        raise InputError("an outline is an (n, 2) array of x, y, or a list of them") from error
    return list(rings) if several else [rings]


def _distinct(ring: Any, number: int, closed: bool) -> Floats:
    points = as_points(ring, f"the points of ring {number}").reshape(-1, 2)
    # A first point repeated through sin(2π) differs from itself by rounding.
    x, y = points.T
    tolerance = 1e-12 * max(np.ptp(x), np.ptp(y)) if len(points) else 0.0
    moved = np.ones(len(points), dtype=bool)
    moved[1:] = np.maximum(abs(x[1:] - x[:-1]), abs(y[1:] - y[:-1])) > tolerance
    points = points.compress(moved, axis=0)
    if closed and len(points) > 1 and np.abs(points[-1] - points[0]).max() <= tolerance:
        points = points[:-1]
    min_points = 3 if closed else 2
    if len(points) < min_points:
        raise InputError(
            f"ring {number} has {len(points)} distinct points and needs at least {min_points}; "
            "give more, or leave it out"
        )
    return points


def _signed_area(ring: Floats) -> float:
    x, y = (ring - ring[0]).T
    return 0.5 * float(x[:-1] @ y[1:] - x[1:] @ y[:-1])


def _holes(rings: list[Floats]) -> list[bool]:
    """Whether each ring lies inside an odd number of the others."""
    if len(rings) == 1:
        return [False]
    lows = np.array([ring.min(axis=0) for ring in rings])
    highs = np.array([ring.max(axis=0) for ring in rings])
    holes = []
    for ring, low, high in zip(rings, lows, highs, strict=True):
        probes = np.ascontiguousarray(ring[:: len(ring) // _PROBES + 1])
        around = np.flatnonzero(((lows <= low) & (highs >= high)).all(axis=1))
        holes.append(sum(encloses(rings[other], probes) for other in around) % 2 == 1)
    return holes
