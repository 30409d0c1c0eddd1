"""Cases that belong together: those of one person, session, machine or recording."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from pullback.core.arrays import Bools, Floats, Ints
from pullback.data.cases import Origin

# A block of time is this many windows long, so that few of its windows overlap another's.
_WINDOWS_PER_BLOCK = 8
# Up to this many codes, BLAS beats a sparse product.
_MAX_DENSE = 16
_MIN_SHARE_WITH_CLASSMATES = 0.8
# Copies are this close, as a share of the mean squared distance.
_COPY = 1e-5


def independent_units(codes: Ints, groups: Ints | None, origin: Origin | None) -> Ints:
    """For each case, the unit that is held out with it, so that it stands for new data.

    These are the groups, else the sources, else blocks of time, else the single cases: the first
    that leaves most cases a classmate in another unit.
    """
    for units in _candidates(groups, origin):
        if share_with_classmates(codes, units) >= _MIN_SHARE_WITH_CLASSMATES:
            return units
    return np.arange(len(codes))


def share_with_classmates(codes: Ints, units: NDArray[Any]) -> float:
    """The share of the cases whose class also occurs in another unit."""
    numbers = np.unique(units, return_inverse=True)[1]
    classes = np.unique(np.column_stack([codes, numbers]), axis=0)[:, 0]
    return float(np.mean(np.bincount(classes)[codes] > 1))


def are_copies(sq_distances: Floats) -> Bools:
    """Which pairs of cases differ by no more than rounding."""
    return sq_distances <= _COPY * sq_distances.mean()


def with_copies_joined(units: Ints, sq_distances: Floats) -> Ints:
    """`units`, with each case in that of its first copy, which would give it away."""
    return np.unique(units[are_copies(sq_distances).argmax(axis=1)], return_inverse=True)[1]


def sums_by(codes: Ints, rows: Floats, count: int) -> Floats:
    """The sum of the `rows` of each of `count` codes."""
    members = codes == np.arange(count)[:, None]
    return (members.astype(rows.dtype) if count <= _MAX_DENSE else csr_array(members)) @ rows


def means_by(codes: Ints, rows: Floats) -> Floats:
    """The mean of the `rows` of each code."""
    sizes = np.bincount(codes)
    return sums_by(codes, rows, len(sizes)) / np.maximum(sizes, 1).astype(rows.dtype)[:, None]


def between_group_share(table: Floats, totals: Floats, codes: Ints, groups: Ints) -> Floats:
    """The share of each column's sum of squares, `totals`, that lies between a class's groups."""
    _, first, cells = np.unique(codes * (groups.max() + 1) + groups, True, True)
    offsets = means_by(cells, table) - means_by(codes, table)[codes[first]]
    return np.bincount(cells).astype(table.dtype) @ offsets**2 / (totals + 1e-20)


def _candidates(groups: Ints | None, origin: Origin | None) -> Iterator[Ints]:
    if groups is not None:
        yield groups
    if origin is not None:
        sources = np.unique(origin.sources, return_inverse=True)[1]
        yield sources
        for count in (_WINDOWS_PER_BLOCK, _WINDOWS_PER_BLOCK // 2) if origin.window else ():
            blocks = origin.starts // (count * (origin.window or (1,))[0])
            yield np.unique(sources * (blocks.max() + 1) + blocks, return_inverse=True)[1]
