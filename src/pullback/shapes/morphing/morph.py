"""The path between two shapes."""

from itertools import pairwise
from numbers import Integral

import numpy as np

from pullback.core import limits
from pullback.core.errors import InputError
from pullback.data.shapes.aliases import ShapeLike
from pullback.data.shapes.inputs import as_shape
from pullback.data.shapes.shape import Shape
from pullback.shapes.graph.correspondence import correspond
from pullback.shapes.graph.shape_graph import HasGraph, ShapeGraph
from pullback.shapes.matching.pairs import match_energies
from pullback.shapes.morphing.examples import Example, find_clips
from pullback.shapes.morphing.parts import pair_outlines
from pullback.shapes.morphing.swing import Swing

# A clip that guides a morph is from 2 to 32 steps long.
_USUAL_STEPS, _LEEWAY = 8, 4


def morph(
    a: ShapeLike, b: ShapeLike, steps: int = 10, metric: HasGraph | None = None
) -> list[Shape]:
    """The path from `a` to `b` as `steps` shapes, of which the first is `a` and the last `b`.

    Limbs swing, parts that split or merge move apart or together, and holes open and close.

    Args:
        a, b: shapes, masks or outlines, in one system of coordinates.
        steps: how many shapes to make, the ends included.
        metric: a fitted `ShapeMetric`, whose training shapes then show the way. With None, the
            path is the one of least change in H¹.

    Returns:
        The `steps` shapes, at equal intervals of time.

    Examples:
        >>> square = np.array([(0, 0), (2, 0), (2, 2), (0, 2)])
        >>> pb.morph(square, square + 10, steps=3)[1].centroid.round().tolist()
        [6.0, 6.0]
    """
    if not isinstance(steps, Integral) or steps < 2:
        raise InputError(f"steps counts both ends, so it is a whole number from 2; got {steps!r}")
    limits.FRAMES.check(steps, "The morph")
    graph = graph_of(metric)
    source, target = as_shape(a), as_shape(b)
    stops = [source, target] if graph is None else _stops(graph, source, target)
    legs = [Swing(*pair_outlines(*pair)) for pair in pairwise(stops)]
    times = np.linspace(0, len(legs), steps)[1:-1]
    return [source, *(legs[int(time)].at(time % 1) for time in times), target]


def graph_of(metric: HasGraph | None) -> ShapeGraph | None:
    """The training shapes of a `metric` argument, which is a fitted `ShapeMetric` or None."""
    if metric is not None and not isinstance(getattr(metric, "graph_", None), ShapeGraph):
        raise InputError(
            f"metric must be None or a fitted ShapeMetric, got {metric!r}; "
            "make one with ShapeMetric().fit(sequences)"
        )
    return None if metric is None else metric.graph_


def _stops(graph: ShapeGraph, a: Shape, b: Shape) -> list[Shape]:
    """`a`, the training shapes that lead to `b`, and `b`.

    Motion that was observed is a better guide than a chain of look-alikes, so it comes first.
    """
    clips = find_clips(graph, [None, a, b, None], _USUAL_STEPS, count=1, leeway=_LEEWAY)
    path = clips[0].shapes(graph) if clips else correspond(graph, a, b, None).path
    if any(shape.closed != a.closed for shape in path):
        return [a, b]
    if not clips:
        return path
    example = Example(path, a, b)
    start, *between, end = (example.at(time) for time in np.linspace(0, 1, len(path)))
    direct, *misfits = match_energies([a, b, start, end], [(0, 1), (0, 2), (1, 3)])
    # Shapes that are more like each other than like the clip's ends gain nothing by the detour.
    return [a, *between, b] if sum(misfits) < direct else [a, b]
