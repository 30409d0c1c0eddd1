"""An outline of any topology."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, starmap

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pullback.core import limits
from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.counts import check_count
from pullback.core.display import Pictured
from pullback.core.errors import InputError
from pullback.core.parallel import spans
from pullback.data.shapes import polygons
from pullback.data.shapes.masks import as_mask
from pullback.data.shapes.packed import PackedMask
from pullback.data.shapes.rings import as_points, oriented_rings
from pullback.data.shapes.tracing import trace_mask, trace_packed

# Point-to-edge distances in one kernel call, so that Ctrl-C is seen between calls.
_DISTANCES_A_CALL = 1 << 26


@dataclass(frozen=True, eq=False, repr=False)
class Shape(Pictured):
    """One or more polygonal rings, or open curves. Build one with `from_mask` or `from_points`.

    Outer rings have positive signed area and holes negative. A *position* names a place on the
    outline by one number: `i + t` lies a fraction `t` along the edge that leaves point `i`.

    Attributes:
        points: (n, 2) as x, y, ring after ring. Pixel (row r, column c) is at (c, r).
        offsets: ring k is `points[offsets[k]:offsets[k + 1]]`.
        closed: whether each ring's last point joins its first.

    Examples:
        >>> square = pb.Shape.from_points([(0, 0), (2, 0), (2, 2), (0, 2)])
        >>> square, square.area, square.perimeter
        (Shape(4 points, 1 ring), 4.0, 8.0)
        >>> mask = np.pad(np.ones((3, 4), bool), 1)
        >>> np.array_equal(pb.Shape.from_mask(mask).to_mask(mask.shape), mask)
        True
    """

    points: Floats
    offsets: Ints
    closed: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", _for_kernels(self.points, np.float64))
        object.__setattr__(self, "offsets", _for_kernels(self.offsets, np.int64))

    @classmethod
    def from_mask(cls, mask: ArrayLike) -> "Shape":
        """The smooth sub-pixel outline of a mask image, of which `to_mask` is the exact inverse.

        Args:
            mask: (height, width), in any form that `as_mask` takes.

        Returns:
            A closed shape with a ring for each part and hole.
        """
        points, offsets = trace_mask(as_mask(mask))
        if not len(points):
            raise InputError("the mask is empty, so it has no outline; give one with an object")
        return cls(points, offsets)

    @classmethod
    def from_points(cls, rings: ArrayLike | Sequence[ArrayLike], closed: bool = True) -> "Shape":
        """The shape through one (n, 2) ring of x, y, or through a list of them.

        Repeated points are dropped. A closed ring is reversed about its first point if its
        direction needs it, and one that lies inside an odd number of others is a hole.

        Args:
            rings: (n, 2) points, or a list of such arrays.
            closed: False for open curves.

        Returns:
            The shape, on a copy of the points.
        """
        parts = oriented_rings(rings, closed)
        return cls(np.concatenate(parts), np.cumsum([0, *map(len, parts)]), closed)

    def __repr__(self) -> str:
        count = len(self.offsets) - 1
        kind = ("ring" if self.closed else "open curve") + "s" * (count != 1)
        return f"Shape({len(self.points)} points, {count} {kind})"

    @property
    def rings(self) -> list[Floats]:
        """The points of each ring, as views."""
        return [self.points[first:end] for first, end in pairwise(self.offsets)]

    @property
    def ring_index(self) -> Ints:
        """The ring of each point."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    @property
    def successors(self) -> Ints:
        """The index of the next point on each point's ring. An open curve's end is its own."""
        following = np.arange(1, len(self.points) + 1)
        last = self.offsets[1:] - 1
        following[last] = self.offsets[:-1] if self.closed else last
        return following

    @property
    def predecessors(self) -> Ints:
        """The index of the point before each on its ring. An open curve's start is its own."""
        preceding = np.arange(-1, len(self.points) - 1)
        first = self.offsets[:-1]
        preceding[first] = self.offsets[1:] - 1 if self.closed else first
        return preceding

    @property
    def edges(self) -> Floats:
        """The vector from each point to its successor."""
        return self.points.take(self.successors, axis=0) - self.points

    @property
    def edge_lengths(self) -> Floats:
        """(n,), from each point to its successor."""
        return _lengths(self.edges)

    @property
    def arcs(self) -> Floats:
        """The arc length to each point from its ring's first."""
        travelled = np.concatenate([[0], np.cumsum(self.edge_lengths[:-1])])
        return travelled - travelled[self.offsets[self.ring_index]]

    @property
    def weights(self) -> Floats:
        """The arc length that each point stands for: half of each of its edges."""
        lengths = self.edge_lengths
        return 0.5 * (lengths + np.bincount(self.successors, lengths, len(lengths)))

    @property
    def normals(self) -> Floats:
        """(n, 2) unit vectors that point out of the object, and so into its holes."""
        points = self.points
        chords = points.take(self.successors, axis=0) - points.take(self.predecessors, axis=0)
        normals = np.column_stack([chords[:, 1], -chords[:, 0]])
        lengths = _lengths(normals)
        # At the tip of a spike of no width, the normal points along the spike.
        if (tips := lengths == 0).any():
            normals[tips] = -self.edges[tips]
            lengths = np.maximum(_lengths(normals), np.finfo(float).tiny)
        return normals / lengths[:, None]

    @cached_property
    def perimeter(self) -> float:
        """The length of all rings together."""
        return float(self.edge_lengths.sum())

    @property
    def ring_lengths(self) -> Floats:
        """(rings,), the length of each."""
        return np.add.reduceat(self.edge_lengths, self.offsets[:-1])

    @property
    def ring_areas(self) -> Floats:
        """The signed area of each ring, negative for a hole. Open curves are closed by a chord."""
        arms = self.points - self.points.take(self.offsets[self.ring_index], axis=0)
        edges = self.edges
        swept = arms[:, 0] * edges[:, 1] - arms[:, 1] * edges[:, 0]
        return 0.5 * np.add.reduceat(swept, self.offsets[:-1])

    @cached_property
    def area(self) -> float:
        """The area of the parts, less that of the holes."""
        return abs(float(self.ring_areas.sum()))

    @cached_property
    def centroid(self) -> Floats:
        """The centre of mass of the region, or of the curve if it encloses next to nothing."""
        arms, edges = self.points - self.points[0], self.edges
        swept = arms[:, 0] * edges[:, 1] - arms[:, 1] * edges[:, 0]
        if self.closed and abs(swept.sum()) > 1e-6 * self.perimeter**2:
            return self.points[0] + swept @ (2 * arms + edges) / (3 * swept.sum())
        return np.average(self.points, axis=0, weights=self.weights)

    @cached_property
    def size(self) -> float:
        """The root mean square distance of the outline from its own mean, by arc length."""
        edges, lengths = self.edges, self.edge_lengths
        middles = self.points + 0.5 * edges
        arms = middles - lengths @ middles / self.perimeter
        return float(np.sqrt(lengths @ ((arms**2).sum(axis=1) + lengths**2 / 12) / self.perimeter))

    def to_mask(self, size: tuple[int, ...]) -> Bools:
        """Draw the shape.

        Args:
            size: (height, width) of the image.

        Returns:
            (height, width) bool, true where a pixel's centre lies inside.
        """
        if not self.closed:
            raise InputError("an open curve has no inside; build the shape with closed=True")
        if np.shape(size) != (2,):
            raise InputError(f"a mask's size is (height, width), got {size!r}")
        for side in size:
            check_count(side, "each of a mask's (height, width)", minimum=0)
        limits.PIXELS.check(int(size[0]) * int(size[1]), "The mask")
        if not np.isfinite(self.points).all():
            raise InputError("the shape has points that are NaN or inf; correct them")
        mask = np.zeros(size, bool)
        polygons.fill(self.points, self.successors, mask)
        return mask

    def locate(self, points: ArrayLike) -> Floats:
        """Find the nearest places on the outline.

        Args:
            points: (..., 2) as x, y.

        Returns:
            (...,) positions.
        """
        given = as_points(points, "points")
        queries = given.reshape(-1, 2)
        found, successors = np.zeros(len(queries)), self.successors
        for span in spans(len(queries), _DISTANCES_A_CALL // len(self.points)):
            polygons.nearest_positions(self.points, successors, queries[span], found[span])
        return found.reshape(given.shape[:-1])

    def interpolate(self, values: Floats, positions: Floats) -> Floats:
        """Read values between the points, linearly along each edge.

        Args:
            values: (n, ...), one for each point.
            positions: Where to read them, in any shape.

        Returns:
            (*positions.shape, ...) values.
        """
        index = np.asarray(positions).astype(np.intp)
        fraction = np.reshape(positions - index, index.shape + (1,) * (values.ndim - 1))
        here, ahead = values.take(index, axis=0), values.take(self.successors[index], axis=0)
        return here + fraction * (ahead - here)

    def even_positions(self, spacing: float) -> tuple[Floats, Ints]:
        """Spread positions evenly on each ring.

        Args:
            spacing: About how far apart, by arc length.

        Returns:
            The positions, and the `offsets` at which each ring's begin.
        """
        if not spacing > 0:
            raise InputError(f"the spacing must be positive, got {spacing}")
        limits.OUTLINE_POINTS.check(self.perimeter / spacing, "The resampled shape")
        lengths = self.ring_lengths
        steps = np.maximum(np.rint(lengths / spacing), 3 if self.closed else 1).astype(int)
        counts = steps + (not self.closed)
        offsets = np.concatenate([[0], np.cumsum(counts)])
        rings = np.repeat(np.arange(len(counts)), counts)
        arcs = (np.arange(offsets[-1]) - offsets[rings]) * (lengths / steps)[rings]
        return self.positions_at(rings, arcs), offsets

    def positions_at(self, rings: Ints, arcs: Floats) -> Floats:
        """Turn arc lengths into positions.

        Args:
            rings: (k,) indices of rings.
            arcs: (k,) lengths from each ring's first point. They wrap round a closed ring.

        Returns:
            (k,) positions.
        """
        lengths = self.edge_lengths
        travelled = np.concatenate([[0], np.cumsum(lengths)])
        first, end = self.offsets[rings], self.offsets[rings + 1]
        if self.closed:
            arcs = arcs % np.maximum(travelled[end] - travelled[first], np.finfo(float).tiny)
        arcs = arcs + travelled[first]
        index = np.clip(np.searchsorted(travelled, arcs, side="right") - 1, first, end - 1)
        fraction = (arcs - travelled[index]) / np.where(lengths[index] > 0, lengths[index], np.inf)
        return index + np.clip(fraction, 0, 1 - 1e-9)

    def resample(self, count: int | None = None, *, spacing: float | None = None) -> "Shape":
        """The shape on evenly spread points.

        Args:
            count: How many. With several rings it is approximate, as each takes at least three.
            spacing: Or else, about how far apart they lie.

        Returns:
            A new shape.
        """
        if spacing is None and count is not None and count > 1:
            spacing = self.perimeter / (count - (not self.closed))
        elif spacing is None or count is not None:
            raise InputError("give either a count of at least 2 or a spacing to resample at")
        positions, offsets = self.even_positions(spacing)
        return Shape(self.interpolate(self.points, positions), offsets, self.closed)

    def with_points(self, points: Floats) -> "Shape":
        """The same rings through other points, such as `shape.points + field`.

        Args:
            points: (n, 2), one for each present point.

        Returns:
            A new shape, whose rings are not reoriented.
        """
        if np.shape(points) != self.points.shape:
            raise InputError(
                f"expected {self.points.shape} points, got {np.shape(points)}; "
                "Shape.from_points takes any number"
            )
        return Shape(points, self.offsets, self.closed)

    def transform(self, matrix: ArrayLike = 1.0, shift: ArrayLike = 0.0) -> "Shape":
        """The image under x -> matrix @ x + shift.

        A mirroring also reverses each ring, so that normals still point outwards.

        Args:
            matrix: (2, 2), or a scale.
            shift: (2,) as x, y.

        Returns:
            A new shape.
        """
        linear = np.asarray(matrix, float)
        if linear.shape not in ((), (2, 2)):
            raise InputError(
                f"the matrix must be 2 × 2 or a scale, got {linear.shape}; give the shift apart"
            )
        if linear.ndim == 0:
            linear = linear * np.eye(2)
        points = self.points @ linear.T + np.asarray(shift, float)
        if linear[0, 0] * linear[1, 1] < linear[0, 1] * linear[1, 0]:
            points = points[self.reversal]
        return self.with_points(points)

    @property
    def reversal(self) -> Ints:
        """The order of points that runs through each ring backwards."""
        ends = self.offsets[:-1] + self.offsets[1:] - 1
        return ends[self.ring_index] - np.arange(len(self.points))

    def select_rings(self, keep: ArrayLike) -> "Shape":
        """The shape made of some rings, in their present order.

        Args:
            keep: The indices of the rings, or a bool for each.

        Returns:
            A new shape.
        """
        numbers = np.arange(len(self.offsets) - 1)
        try:
            chosen = np.isin(numbers, numbers[np.asarray(keep)])
        except IndexError:
            chosen = numbers < 0
        if not chosen.any():
            raise InputError(
                f"choose at least one of the {len(numbers)} rings, by index or by a bool for "
                f"each; got {keep!r:.60}"
            )
        counts = np.diff(self.offsets)
        offsets = np.concatenate([[0], np.cumsum(counts[chosen])])
        return Shape(self.points[np.repeat(chosen, counts)], offsets, self.closed)

    def without_specks(self, share: float = 0.005) -> "Shape":
        """The shape less its smallest parts and holes.

        Open curves are compared by their squared lengths.

        Args:
            share: The least area that is kept, as a share of the largest ring's.

        Returns:
            The shape made of the other rings.
        """
        if len(self.offsets) == 2:
            return self
        areas = np.abs(self.ring_areas) if self.closed else self.ring_lengths**2
        return self.select_rings(areas >= share * areas.max())


def outlines(masks: Sequence[PackedMask]) -> list[Shape]:
    """`Shape.from_mask` of each, in time that does not depend on the size of their frames."""
    return list(starmap(Shape, trace_packed(masks)))


def _lengths(vectors: Floats) -> Floats:
    """np.hypot takes several times as long, to guard against sizes that no outline has."""
    x, y = vectors.T
    return np.sqrt(x * x + y * y)


def _for_kernels(values: ArrayLike, dtype: type) -> NDArray:
    """Kernels are compiled for one dtype and layout. np.require would take as long as a trace."""
    array: NDArray = np.ascontiguousarray(values, dtype)
    return array if array.flags.writeable else array.copy()
