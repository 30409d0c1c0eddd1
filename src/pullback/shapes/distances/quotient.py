"""Distances between shapes as sets of points, and their quotients by groups of maps."""

from abc import abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from pullback.core.arrays import Complexes, Floats, Ints
from pullback.core.distance import Distance
from pullback.core.limits import Limit
from pullback.shapes.distances.invariance import SIMILARITIES, checked_invariance
from pullback.shapes.inputs import as_shapes
from pullback.shapes.shape import Shape

_GROUPS = (*SIMILARITIES, "affine")
# Outlines keep up to this many points, or the lesser number if rotation is searched for. Longer
# ones are resampled, and no edge is longer than the lesser number's share of the perimeter.
_MOST_EDGES, _FEWEST_EDGES = 2048, 256
_RINGS = Limit(1_000, "rings", "remove the specks, as Shape.without_specks does")
_FAN = 36
# The best few of the fan's local minima are each refined, by halving the step.
_REFINED, _HALVINGS = 3, 7
_LEFT_RIGHT = np.diag([-1.0, 1.0])
_UNTURNED = np.ones(1, complex)


@dataclass(frozen=True, eq=False)
class Polygon:
    """A shape in standard form, as (4, edges) rows: x and y of each start, then of each end."""

    edges: Floats
    mirrored: Floats
    #: Puts the two sides of a pair in one order, which makes the distance exactly symmetric.
    key: float


@dataclass(frozen=True)
class QuotientDistance(Distance):
    """A distance that is unchanged when both shapes move rigidly, less the maps in `invariance`.

    Translation, scale and shear are taken out by giving each shape standard moments. Rotation and
    mirroring are searched for. The result is a metric between the classes of shapes.
    """

    invariance: Collection[str] = ()

    def __post_init__(self) -> None:
        names = checked_invariance(self.invariance, _GROUPS)
        if "affine" in names:
            names = checked_invariance({*names, "translation", "scale", "rotation"}, _GROUPS)
        object.__setattr__(self, "invariance", names)

    @abstractmethod
    def turned(self, a: Floats, b: Floats, turns: Complexes) -> Floats:
        """The distance from `a`'s edges, multiplied by each of `turns`, to `b`'s."""

    def tile_for(self, a: Any) -> int:
        return 12 if "rotation" in self.invariance else self.tile

    def prepare(self, *batches: Any) -> tuple[Any, ...]:
        return tuple(np.array([*map(self._polygon, as_shapes(batch))]) for batch in batches)

    def paired(self, a: Any, b: Any) -> Floats:
        return np.array([self._between(*pair) for pair in zip(a, b, strict=True)])

    def _between(self, a: Polygon, b: Polygon) -> float:
        if a.key > b.key:
            a, b = b, a
        sides = (a.edges, a.mirrored) if "mirror" in self.invariance else (a.edges,)
        if "rotation" in self.invariance:
            return min(self._best_turn(side, b.edges) for side in sides)
        return min(self.turned(side, b.edges, _UNTURNED)[0] for side in sides)

    def _best_turn(self, a: Floats, b: Floats) -> float:
        step = 2 * np.pi / _FAN
        values = self.turned(a, b, np.exp(1j * step * np.arange(_FAN)))
        dips = np.flatnonzero((values <= np.roll(values, 1)) & (values <= np.roll(values, -1)))
        best: Ints = dips[np.argsort(values[dips], kind="stable")[:_REFINED]]
        angles, values, each = step * best, values[best], np.arange(len(best))
        for _ in range(_HALVINGS):
            step /= 2
            tried = np.stack([angles, angles - step, angles + step])
            found = np.append(values, self.turned(a, b, np.exp(1j * tried[1:].ravel())))
            chosen = found.reshape(tried.shape).argmin(axis=0)
            angles, values = tried[chosen, each], found.reshape(tried.shape)[chosen, each]
        return float(values.min())

    def _polygon(self, shape: Shape) -> Polygon:
        _RINGS.check(len(shape.offsets) - 1, "A shape to measure")
        most = _FEWEST_EDGES if "rotation" in self.invariance else _MOST_EDGES
        shape = _in_short_edges(self._standard(shape), most)
        edges, mirrored = (
            np.hstack([each.points, each.points[each.successors]]).T.copy()
            for each in (shape, shape.transform(_LEFT_RIGHT))
        )
        return Polygon(edges, mirrored, float(np.sin(edges).sum()))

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


def _second_moments(shape: Shape) -> Floats:
    """∫ x xᵀ over the region, up to a factor. For an open curve, the mean along it."""
    starts, ends = shape.points, shape.points[shape.successors]
    swept = starts[:, 0] * ends[:, 1] - starts[:, 1] * ends[:, 0]
    weights = swept / swept.sum() if shape.closed and shape.area else shape.edge_lengths
    return np.sum([(each.T * weights) @ each for each in (starts, ends, starts + ends)], axis=0)


def _in_short_edges(shape: Shape, most: int) -> Shape:
    if len(shape.points) > most:
        return shape.resample(most)
    pieces = 1 + (shape.edge_lengths * (_FEWEST_EDGES / shape.perimeter)).astype(int)
    starts = np.concatenate([[0], pieces.cumsum()])
    positions = np.interp(np.arange(starts[-1]), starts, np.arange(len(starts)))
    return Shape(shape.interpolate(shape.points, positions), starts[shape.offsets], shape.closed)
