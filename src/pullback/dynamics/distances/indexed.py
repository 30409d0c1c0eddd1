"""Distances that measure a list of pairs by index, so that no model is copied once a pair."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.parallel import spans
from pullback.metrics.distance import Distance

_BLOCK_SIDE = 16


class IndexedDistance(Distance):
    """A symmetric distance defined by `between`."""

    @abstractmethod
    def between(self, a: Any, b: Any, rows: Ints, columns: Ints) -> Floats:
        """Distances from `a[rows[i]]` to `b[columns[i]]`."""

    def paired(self, a: Any, b: Any) -> Floats:
        places = np.arange(len(a))
        return self.between(a, b, places, places)

    def cross(self, a: Any, b: Any) -> Floats:
        rows, columns = np.indices((len(a), len(b))).reshape(2, -1)
        return self.between(a, b, rows, columns).reshape(len(a), len(b))

    def within(self, a: Any) -> Floats:
        rows, columns = (np.ascontiguousarray(each) for each in np.triu_indices(len(a), 1))
        square = np.zeros((len(a), len(a)))
        square[rows, columns] = square[columns, rows] = self.between(a, a, rows, columns)
        return square


def in_chunks(
    measure: Callable[[Any, Any, Ints, Ints], Floats],
    a: Any,
    b: Any,
    rows: Ints,
    columns: Ints,
    size: int,
) -> Floats:
    """`measure` on at most `size` pairs at a time. Equal models are 0 apart, and are left out.

    The pairs of a chunk share as many models as they can.
    """
    distances = np.zeros(len(rows))
    by_block = np.lexsort((columns // _BLOCK_SIDE, rows // _BLOCK_SIDE))
    for span in spans(len(rows), max(size, 1)):
        pairs = by_block[span]
        pairs = pairs[~a[rows[pairs]].equals(b[columns[pairs]])]
        if len(pairs):
            distances[pairs] = measure(a, b, rows[pairs], columns[pairs])
    return distances
