"""Names for the array types in annotations, and what an array is a view of."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Complexes = NDArray[np.complexfloating]
Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]


def mapped_file(array: object) -> "np.memmap[Any, Any] | None":
    """The read-only mapping of a named file that `array` is a view of, if there is one."""
    while isinstance(array, np.ndarray) and isinstance(array.base, np.ndarray):
        array = array.base
    is_mapping = isinstance(array, np.memmap) and array.filename and array.mode == "r"
    return array if is_mapping else None  # type: ignore[return-value]
