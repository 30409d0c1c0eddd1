"""What a distance is, and how one is measured over many pairs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Protocol, TypeAlias

import numpy as np

from pullback.core import limits
from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.core.memory import check_memory
from pullback.core.parallel import run_tasks, spans

#: A batch in whatever form a distance takes: models, shapes, recordings, or rows of numbers.
Items: TypeAlias = Any
#: What `Distance.prepare` makes of a batch. It supports `len`, slices and index arrays.
Prepared: TypeAlias = Any


class Distance(ABC):
    """A distance between the items of batches, be they models or shapes.

    A new distance needs only `paired`. A fast one also moves the work that belongs to one item
    into `prepare`, and overrides `cross`.

    Attributes:
        tile: Items on each side of one task's tile, which should take well under a second.
        symmetric: Whether d(a, b) = d(b, a), in which case half of a square matrix is enough.
        local: Whether tiles cost more to send to another machine than to measure on this one.
        lower_bound: A cheaper distance that never exceeds this one, for neighbour search.

    Examples:
        >>> class Taxicab(pb.Distance):
        ...     def paired(self, a, b):
        ...         return np.abs(a - b).sum(axis=1)
        >>> pb.pairwise_distances(np.eye(2), metric=Taxicab())
        array([[0., 2.],
               [2., 0.]])
    """

    tile: int = 64
    symmetric: bool = True
    local: bool = False
    lower_bound: "Distance | None" = None

    def prepare(self, *batches: Items) -> tuple[Prepared, ...]:
        """Turn each batch into what `paired` and `cross` take.

        Args:
            *batches: All those of a call, so that they can be brought to one order or grid.

        Returns:
            One result for each, which supports `len`, slices and index arrays.
        """
        return batches

    def tile_for(self, a: Prepared) -> int:
        """`tile`, for a distance whose cost depends on the prepared batch.

        Args:
            a: A prepared batch.

        Returns:
            The items on each side of a tile.
        """
        return self.tile

    @abstractmethod
    def paired(self, a: Prepared, b: Prepared) -> Floats:
        """Distances from `a[i]` to `b[i]`.

        Args:
            a: n prepared items.
            b: As many.

        Returns:
            (n,) distances.
        """

    def indexed(self, a: Prepared, b: Prepared, rows: Ints, columns: Ints) -> Floats:
        """Distances from `a[rows[i]]` to `b[columns[i]]`.

        Args:
            a: Prepared items.
            b: Prepared items.
            rows: (pairs,) indices into `a`.
            columns: (pairs,) indices into `b`.

        Returns:
            (pairs,) distances.
        """
        return self.paired(a[rows], b[columns])

    def cross(self, a: Prepared, b: Prepared) -> Floats:
        """Distances from every `a[i]` to every `b[j]`.

        Args:
            a: n prepared items.
            b: m prepared items.

        Returns:
            (n, m) distances.
        """
        rows, columns = np.divmod(np.arange(len(a) * len(b)), len(b))
        return self.indexed(a, b, rows, columns).reshape(len(a), len(b))

    def within(self, a: Prepared) -> Floats:
        """`cross(a, a)`, exactly zero on the diagonal, with each pair measured once.

        Args:
            a: n prepared items.

        Returns:
            (n, n) distances.
        """
        measured = np.ones((len(a), len(a)), dtype=bool)
        np.fill_diagonal(measured, False)
        rows, columns = np.array(np.nonzero(np.triu(measured) if self.symmetric else measured))
        square = np.zeros(measured.shape)
        if len(rows):
            square[rows, columns] = self.indexed(a, a, rows, columns)
        return square + square.T if self.symmetric else square

    def descriptors(self, a: Prepared) -> Floats | None:
        """A row for each prepared item, whose Euclidean distance is a cheap guide to this one.

        Neighbour search then measures only a shortlist, and so may miss a neighbour.

        Args:
            a: n prepared items.

        Returns:
            (n, width), or None if the distance has none.
        """
        return None

    def bounding_points(self, a: Prepared) -> Floats | None:
        """A row for each prepared item, whose Euclidean distance never exceeds this one.

        Neighbour search then uses a tree, and stays exact.

        Args:
            a: n prepared items.

        Returns:
            (n, width), or None if the distance has none.
        """
        return None


class IndexedDistance(Distance):
    """A distance defined by `indexed`, so that no item is copied once for each of its pairs."""

    @abstractmethod
    def indexed(self, a: Prepared, b: Prepared, rows: Ints, columns: Ints) -> Floats: ...

    def paired(self, a: Prepared, b: Prepared) -> Floats:
        return self.indexed(a, b, np.arange(len(a)), np.arange(len(a)))


class MatrixDistance(Distance):
    """A distance whose `cross` costs less than picking out half of the pairs would."""

    tile = 256

    @abstractmethod
    def cross(self, a: Prepared, b: Prepared) -> Floats: ...

    def within(self, a: Prepared) -> Floats:
        upper = np.triu(self.cross(a, a), 1)
        return upper + upper.T


class FittedMetric(Protocol):
    """An estimator that has learned a distance."""

    def as_distance(self) -> Distance: ...


#: A distance, its name, or None for the default of the items' kind.
MetricLike: TypeAlias = str | Distance | FittedMetric | None


def prepared(distance: Distance, a: Items, b: Items | None) -> tuple[Prepared, Prepared | None]:
    """`a` and `b` as `distance` measures them; no `b` stays None."""
    return (distance.prepare(a)[0], None) if b is None else distance.prepare(a, b)


def _measure_tile(distance: Distance, a: Prepared, b: Prepared | None) -> Floats:
    return distance.within(a) if b is None else distance.cross(a, b)


def distance_tiles(
    distance: Distance, a: Prepared, b: Prepared | None, n_jobs: int | None
) -> Iterator[tuple[slice, slice, Floats]]:
    """Yield (rows, columns, distances) until the matrix of prepared `a` to `b` is covered."""
    square = b is None
    mirrored = square and distance.symmetric
    other = a if b is None else b
    side = distance.tile_for(a)
    places = [
        (rows, columns)
        for rows in spans(len(a), side)
        for columns in spans(len(other), side)
        if not (mirrored and columns.start < rows.start)
    ]
    tasks = (
        (distance, a[rows], None if square and rows == columns else other[columns])
        for rows, columns in places
    )
    tiles = run_tasks(
        _measure_tile, tasks, n_jobs, "Measuring distances", len(places), local=distance.local
    )
    for tile, (rows, columns) in zip(tiles, places, strict=True):
        yield rows, columns, tile
        if mirrored and rows != columns:
            yield columns, rows, tile.T


def distance_matrix(distance: Distance, a: Items, b: Items | None, n_jobs: int | None) -> Floats:
    """All distances from batch `a` to batch `b`, or within `a`."""
    a, b = prepared(distance, a, b)
    shape = (len(a), len(a if b is None else b))
    entries, subject = shape[0] * shape[1], f"A {shape[0]:,} × {shape[1]:,} matrix"
    limits.MATRIX_ENTRIES.check(entries, subject)
    check_memory(8 * entries, subject, limits.MATRIX_ENTRIES.remedy)
    matrix = np.empty(shape)
    for rows, columns, tile in distance_tiles(distance, a, b, n_jobs):
        matrix[rows, columns] = tile
    return matrix


def distance_pairs(distance: Distance, a: Items, b: Items, n_jobs: int | None) -> Floats:
    """The distance from each item of batch `a` to the one at the same place in `b`."""
    a, b = distance.prepare(a, b)
    if len(a) != len(b):
        raise InputError(
            f"paired distances need batches of one length, got {len(a)} and {len(b)}; "
            "use pairwise_distances for all pairs"
        )
    tasks = [(a[span], b[span]) for span in spans(len(a), distance.tile_for(a) ** 2)]
    return np.concatenate(
        [
            np.empty(0),
            *run_tasks(distance.paired, tasks, n_jobs, "Measuring distances", local=distance.local),
        ]
    )
