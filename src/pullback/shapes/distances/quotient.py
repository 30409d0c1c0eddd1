"""Distances between shapes as sets of points, and their quotients by groups of maps."""

from abc import abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pullback.core import limits
from pullback.core.arrays import Complexes, Floats, Ints
from pullback.core.parallel import spans
from pullback.data.shapes.aliases import ShapesLike
from pullback.data.shapes.inputs import as_shapes
from pullback.data.shapes.shape import Shape
from pullback.metrics.distance import Distance, Prepared
from pullback.shapes.distances.invariance import SIMILARITIES, checked_invariance

_GROUPS = (*SIMILARITIES, "affine")
# Outlines keep up to this many points, or the lesser number if rotation is searched for. Longer
# ones are resampled, and no edge is longer than the lesser number's share of the perimeter.
_MAX_EDGES, _MIN_EDGES = 2048, 256
_FAN = 36
# The best few of the fan's local minima are each refined, by halving the step.
_REFINED, _HALVINGS = 3, 7
_LEFT_RIGHT = np.diag([-1.0, 1.0])
_PAIRS_PER_CALL = 512


@dataclass(frozen=True, eq=False)
class Polygon:
    """A shape in standard form, as the table of its edges, and that of its mirror image if used."""

    tables: list[Floats]
    #: Puts the two sides of a pair in one order, which makes the distance exactly symmetric.
    key: float


@dataclass(frozen=True)
class QuotientDistance(Distance):
    """A distance that is unchanged when both shapes move rigidly, less the maps in `invariance`.

    Translation, scale and shear are taken out by giving each shape standard moments. Rotation and
    mirroring are searched for. The result is a metric between the classes of shapes.
    """

    takes = "shapes"

    invariance: Collection[str] = ()

    def __post_init__(self) -> None:
        names = checked_invariance(self.invariance, _GROUPS)
        if "affine" in names:
            names = checked_invariance({*names, "translation", "scale", "rotation"}, _GROUPS)
        object.__setattr__(self, "invariance", names)

    @abstractmethod
    def turned(self, tables: Floats, starts: Ints, pairs: Ints, turns: Complexes) -> Floats:
        """The distance from each pair's first shape, times each of its `turns`, to its second.

        Args:
            tables: Each shape's `_table`, flattened, one after another.
            starts: Shape k is `tables[starts[k]:starts[k + 1]]`.
            pairs: The indices of the two shapes of each pair.
            turns: (pairs, turns) complex factors.

        Returns:
            (pairs, turns) distances.
        """

    @abstractmethod
    def _table(self, shape: Shape) -> Floats:
        """What `turned` needs to know of each edge, as (rows, edges)."""

    def tile_for(self, a: Prepared) -> int:
        return 12 if "rotation" in self.invariance else self.tile

    def prepare(self, *batches: ShapesLike) -> tuple[Any, ...]:
        return tuple(np.array([*map(self._polygon, as_shapes(batch))]) for batch in batches)

    def paired(self, a: Prepared, b: Prepared) -> Floats:
        parts = [self._between(a[span], b[span]) for span in spans(len(a), _PAIRS_PER_CALL)]
        return np.concatenate([np.empty(0), *parts])

    def _between(self, a: Any, b: Any) -> Floats:
        polygons = sorted(dict.fromkeys([*a, *b]), key=lambda each: each.key)
        ranks = {each: rank for rank, each in enumerate(polygons)}
        tables = [table for each in polygons for table in each.tables]
        sides, starts = len(a[0].tables), np.cumsum([0, *map(len, tables)])
        pairs = sides * np.sort(np.column_stack([list(map(ranks.__getitem__, x)) for x in (a, b)]))
        pairs = np.vstack([np.add(pairs, (side, 0)) for side in range(sides)])
        measure = partial(self.turned, np.concatenate(tables), starts, pairs)
        if "rotation" in self.invariance:
            values = _min_over_turns(measure, len(pairs))
        else:
            values = measure(np.ones((len(pairs), 1), complex))
        return values.reshape(sides, -1).min(axis=0)

    def _polygon(self, shape: Shape) -> Polygon:
        limits.COMPARED_RINGS.check(len(shape.offsets) - 1, "A shape to measure")
        max_edges = _MIN_EDGES if "rotation" in self.invariance else _MAX_EDGES
        shape = _in_short_edges(self._standard(shape), max_edges)
        sides = [shape, shape.transform(_LEFT_RIGHT)] if "mirror" in self.invariance else [shape]
        tables = [self._table(each).ravel() for each in sides]
        return Polygon(tables, float(np.sin(tables[0]).sum()))

    def _standard(self, shape: Shape) -> Shape:
        """Maps that are ignored act about the origin, where translation puts the centroid."""
        if "translation" in self.invariance:
            shape = shape.transform(shift=-shape.centroid)
        if "affine" in self.invariance:
            values, axes = np.linalg.eigh(_second_moments(shape))
            shape = shape.transform(axes / np.sqrt(values + 1e-12 * values[-1]) @ axes.T)
        if "scale" in self.invariance:
            shape = shape.transform(1 / shape.size)
        if "rotation" in self.invariance:
            # The farthest point goes on the mirror's axis, so the fan of angles turns with a shape.
            x, y = shape.points[np.hypot(*shape.points.T).argmax()]
            shape = shape.transform(np.array([[y, -x], [x, y]]) / np.hypot(x, y))
        return shape


def _min_over_turns(measure: Callable[[Complexes], Floats], count: int) -> Floats:
    """The least distance of each of `count` pairs, which `measure` gives for (count, m) turns."""
    step = 2 * np.pi / _FAN
    values = measure(np.tile(np.exp(1j * step * np.arange(_FAN)), (count, 1)))
    is_dip = (values <= np.roll(values, 1, axis=1)) & (values <= np.roll(values, -1, axis=1))
    best = np.argsort(np.where(is_dip, values, np.inf), kind="stable")[:, :_REFINED]
    angles, values = step * best, np.take_along_axis(values, best, axis=1)
    for _ in range(_HALVINGS):
        step /= 2
        for tried in (angles - step, angles + step):
            found = measure(np.exp(1j * tried))
            angles, values = np.where(found < values, tried, angles), np.minimum(found, values)
    return values.min(axis=1)


def _second_moments(shape: Shape) -> Floats:
    """∫ x xᵀ over the region, up to a factor. For an open curve, the mean along it."""
    starts, ends = shape.points, shape.points[shape.successors]
    swept = starts[:, 0] * ends[:, 1] - starts[:, 1] * ends[:, 0]
    weights = swept / swept.sum() if shape.closed and shape.area else shape.edge_lengths
    return np.sum([(each.T * weights) @ each for each in (starts, ends, starts + ends)], axis=0)


def _in_short_edges(shape: Shape, max_edges: int) -> Shape:
    if len(shape.points) > max_edges:
        return shape.resample(max_edges)
    pieces = 1 + (shape.edge_lengths * (_MIN_EDGES / shape.perimeter)).astype(int)
    starts = np.concatenate([[0], pieces.cumsum()])
    positions = np.interp(np.arange(starts[-1]), starts, np.arange(len(starts)))
    return Shape(shape.interpolate(shape.points, positions), starts[shape.offsets], shape.closed)
