"""Many shapes in flat arrays, as kernels take them."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from pullback.core import limits
from pullback.core.arrays import Bools, Floats, Ints
from pullback.data.shapes.shape import Shape


class Outlines(NamedTuple):
    """Shape k's offsets are `offsets[first_rings[k] + k : first_rings[k + 1] + k + 1]`."""

    points: Floats  # shape after shape
    offsets: Ints  # each shape's own, which start from 0
    first_rings: Ints  # the number of rings before each shape, and then of all
    closed: Bools

    @classmethod
    def of(cls, shapes: Sequence[Shape]) -> "Outlines":
        rings = [len(shape.offsets) - 1 for shape in shapes]
        limits.MATCH_RINGS.check(max(rings), "A shape to match")
        return cls(
            np.concatenate([shape.points for shape in shapes]),
            np.concatenate([shape.offsets for shape in shapes]),
            np.array([0, *accumulate(rings)]),
            np.array([shape.closed for shape in shapes], bool),
        )
