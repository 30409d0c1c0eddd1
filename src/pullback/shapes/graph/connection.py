"""Transport of vectors across a match, the covariant derivative it implies, and the way back.

Plain transport reads a field where each point lands, and keeps its direction in the plane.
Turning transport also turns it as the outline has turned there, on average over `turning` times
the shape's size: a small scale follows each limb, and a large one the shape as a whole.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from pullback.core.arrays import Complexes, Floats
from pullback.core.counts import check_positive
from pullback.core.errors import InputError
from pullback.data.shapes.aliases import ShapesLike
from pullback.data.shapes.inputs import as_shapes
from pullback.data.shapes.shape import Shape
from pullback.shapes.matching.pairs import match
from pullback.shapes.sobolev import Sobolev, as_complex, as_fields, as_vectors

#: Γ(shape, velocity, field) in ∇_X V = dV/dt + Γ(shape, X, V), where d/dt follows matched points.
Connection = Callable[[Shape, Floats, Floats], Floats]

_SUBSTEPS = 4


def turns(shape: Shape, tangents: Floats, turning: float) -> Complexes:
    """The unit rotations (..., n) that bring `tangents`, (..., n, 2), onto the shape's edges."""
    local = _unit(as_complex(shape.edges) * as_complex(tangents).conj())
    return _unit(_along(shape, local, turning))


def carry_field(
    field: ArrayLike, source: Shape, target: Shape, positions: Floats, turning: float | None
) -> Floats:
    """Fields (..., n, 2) on `source` as fields on `target`, whose points come from `positions`."""
    by_point = np.moveaxis(as_fields(field, source), -2, 0)
    carried = np.moveaxis(source.interpolate(by_point, positions), 0, -2)
    if turning is None:
        return carried
    rotations = turns(target, source.interpolate(source.edges, positions), turning)
    return as_vectors(as_complex(carried) * rotations)


def covariant_derivative(
    shapes: ShapesLike, fields: Sequence[ArrayLike], turning: float | None = None
) -> list[Floats]:
    """How a field changes along a sequence of shapes, apart from being carried by them.

    ∇V at frame t is T(V[t + 1]) - V[t], with T the transport back to frame t.

    Args:
        shapes: a sequence of shapes, masks or outlines.
        fields: an (n, 2) field on each shape.
        turning: the transport, as in `ShapeMetric`; None keeps directions.

    Returns:
        An (n, 2) derivative, per frame, on each shape but the last.

    Examples:
        >>> t = np.linspace(0, 2 * np.pi, 100, endpoint=False)
        >>> ovals = [np.c_[np.cos(t), width * np.sin(t)] for width in (0.5, 0.55, 0.6, 0.65)]
        >>> fields = [np.full((100, 2), frame) for frame in range(4)]
        >>> print(pb.covariant_derivative(ovals, fields)[0][0])
        [1. 1.]
    """
    if turning is not None:
        check_positive(turning, "turning")
    frames = as_shapes(shapes)
    if len(fields) != len(frames):
        raise InputError(f"got {len(fields)} fields for {len(frames)} shapes; give one for each")
    return [
        carry_field(ahead, b, a, match(a, b).positions, turning) - as_fields(here, a)
        for (a, b), (here, ahead) in zip(pairwise(frames), pairwise(fields), strict=True)
    ]


def parallel_transport(
    shapes: ShapesLike, field: ArrayLike, connection: Connection
) -> list[Floats]:
    """A field on the first of a sequence of shapes, carried to each by solving ∇V = 0.

    Args:
        shapes: a sequence of shapes, masks or outlines.
        field: (n, 2) on the first shape.
        connection: Γ(shape, velocity, field), such as a `turning_connection`.

    Returns:
        An (n, 2) field on each shape.

    Examples:
        >>> t = np.linspace(0, 2 * np.pi, 100, endpoint=False)
        >>> ovals = [np.c_[np.cos(t), width * np.sin(t)] for width in (0.5, 0.55, 0.6, 0.65)]
        >>> flat = lambda shape, velocity, field: 0 * field
        >>> print(pb.parallel_transport(ovals, np.ones((100, 2)), flat)[-1][0])
        [1. 1.]
    """
    frames = as_shapes(shapes)
    carried = [as_fields(field, frames[0])]
    for a, b in pairwise(frames):
        origins = match(b, a).positions
        start = a.interpolate(a.points, origins)
        vectors, velocity = carry_field(carried[-1], a, b, origins, None), b.points - start
        # The midpoint rule, as each point moves in a straight line from one frame to the next.
        for time in (np.arange(_SUBSTEPS) + 0.5) / _SUBSTEPS:
            between = b.with_points(start + time * velocity)
            halfway = vectors - connection(between, velocity, vectors) / (2 * _SUBSTEPS)
            vectors = vectors - connection(between, velocity, halfway) / _SUBSTEPS
        carried.append(vectors)
    return carried


def turning_connection(turning: float) -> Connection:
    """The connection of turning transport: Γ = -ω J V, ω being the outline's rate of turning.

    Args:
        turning: the share of the shape's size over which the outline's turning is averaged.

    Returns:
        The function Γ(shape, velocity, field), for `parallel_transport`.

    Examples:
        >>> square = pb.Shape.from_points([(0, 0), (4, 0), (4, 4), (0, 4)])
        >>> spin = square.points[:, ::-1] * (-1, 1)
        >>> print(pb.turning_connection(0.5)(square, spin, np.ones((4, 2)))[0].round(6))
        [ 1. -1.]
    """
    check_positive(turning, "turning")

    def connection(shape: Shape, velocity: Floats, field: Floats) -> Floats:
        edges, stretch = as_complex(shape.edges), as_complex(velocity[shape.successors] - velocity)
        rates = (stretch * edges.conj()).imag / np.maximum(np.abs(edges), 1e-9 * shape.size) ** 2
        return as_vectors(as_complex(field) * _along(shape, -1j * rates, turning))

    return connection


def _along(shape: Shape, values: Complexes, turning: float) -> Complexes:
    """Values averaged along the outline."""
    return as_complex(Sobolev(shape, turning * shape.size).gradient(as_vectors(values)))


def _unit(values: Complexes) -> Complexes:
    """Directions; where there is none, no turn."""
    lengths = np.abs(values)
    none = lengths < np.finfo(float).tiny
    return (values + none) * (1 / (lengths + none))
