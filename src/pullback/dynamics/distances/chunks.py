"""Lists of pairs of models, measured a chunk at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.parallel import spans

_BLOCK_SIDE = 16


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
