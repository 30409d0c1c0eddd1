"""A shape of any topology as closed loops of evenly spread points, which are complex numbers."""

import numpy as np

from pullback.core.arrays import Complexes, Floats, Ints
from pullback.data.shapes.shape import Shape
from pullback.shapes.sobolev import as_complex, as_vectors

# Parts under this share of the largest, by area, or by length for open curves, are left out.
_MIN_PART = 0.03
_MAX_PARTS = 32
_BRIDGE_CANDIDATES = 256
_HULL_DIRECTIONS = np.exp(2j * np.pi * np.arange(128) / 128)
# Rounding out treats no loop as thinner than this, in variance across over variance along.
_MIN_ASPECT = 0.01


def tour(shape: Shape) -> Complexes:
    """One loop round all the outer rings, from the point that is farthest from their middle.

    Parts are joined by their shortest bridges, so a shape changes little when it splits. An open
    curve is walked there and back, so its direction does not matter.
    """
    rings = [as_complex(ring) for ring in shape.rings]
    if not shape.closed:
        rings = [np.concatenate([ring, ring[-2:0:-1]]) for ring in rings]
    if len(rings) > 1:
        extents = shape.ring_areas if shape.closed else shape.ring_lengths
        largest = np.argsort(-extents, kind="stable")[:_MAX_PARTS]
        kept = np.count_nonzero(extents[largest] > _MIN_PART * extents.max())
        rings = [rings[index] for index in largest[: max(kept, 1)]]
    loop = rings[0] if len(rings) == 1 else _bridged(rings)
    following = np.concatenate([loop[1:], loop[:1]])
    lengths = abs(following - loop)
    start = first_peak(abs(loop - lengths @ (loop + following) / (2 * lengths.sum())))
    return np.concatenate([loop[start:], loop[:start]])


def _bridged(rings: list[Complexes]) -> Complexes:
    """Join the rings one by one, the nearest first, as Prim's algorithm does."""
    loop, *others = (resampled(ring, _BRIDGE_CANDIDATES) for ring in rings)
    rest = np.array(others)
    gaps, anchors = np.full(rest.shape, np.inf), np.zeros_like(rest)
    newest = loop
    while len(rest):
        spans = abs(rest[..., None] - newest)
        nearer = spans.min(axis=2) < gaps
        gaps[nearer], anchors[nearer] = spans.min(axis=2)[nearer], newest[spans.argmin(2)][nearer]
        ring, place = np.unravel_index(gaps.argmin(), gaps.shape)
        at, newest = (loop == anchors[ring, place]).argmax(), np.roll(rest[ring], -place)
        loop = np.concatenate([loop[: at + 1], newest, newest[:1], loop[at:]])
        rest, gaps, anchors = (np.delete(each, ring, axis=0) for each in (rest, gaps, anchors))
    return loop


def resampled(loop: Complexes, count: int) -> Complexes:
    """`count` points at equal steps along a loop, from its first."""
    closed = np.concatenate([loop, loop[:1]])
    arcs = np.concatenate([[0], abs(closed[1:] - closed[:-1]).cumsum()])
    return np.interp(np.arange(count) * (arcs[-1] / count), arcs, closed)


def rounded_out(loop: Complexes) -> Complexes:
    """A centred loop, squeezed along its long axis until it spreads alike in all directions."""
    spread, skew = np.vdot(loop, loop).real, loop @ loop
    ratio = np.sqrt(
        ((1 + _MIN_ASPECT) * spread - abs(skew)) / ((1 + _MIN_ASPECT) * spread + abs(skew))
    )
    return loop - (1 - ratio) / (1 + ratio) * np.exp(1j * np.angle(skew)) * loop.conj()


def hull(loop: Complexes) -> Complexes:
    """The convex hull of a centred loop: its outermost point in each of a fan of directions."""
    directions = as_vectors(loop[0] * _HULL_DIRECTIONS)
    return loop[first_peak(directions @ as_vectors(loop).T)]


def first_peak(values: Floats) -> Ints:
    """`argmax` along the last axis, but rounding does not settle the ties of a symmetric shape."""
    top = values.max(axis=-1, keepdims=True)
    return (values >= top - 1e-9 * abs(top)).argmax(axis=-1)
