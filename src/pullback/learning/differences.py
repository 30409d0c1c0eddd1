"""Central differences, for the derivatives that a user's own part does not give."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pullback.core.arrays import Floats


def central_differences(
    function: Callable[[Floats], Any], at: Floats, step: float = 1e-5
) -> Floats:
    """Derivatives of `function` along the last axis of `at`, stacked on a new last axis.

    All rows of `at` move together, so for a function that works row by row this is the Jacobian
    of each row.
    """
    moves = step * np.eye(at.shape[-1])
    slopes = [(function(at + move) - function(at - move)) / (2 * step) for move in moves]
    return np.stack(slopes, axis=-1)
