"""Class labels, checked and numbered."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from pullback.core.arrays import Ints
from pullback.core.errors import InputError


def encode_labels(y: Any, cases: int) -> tuple[NDArray[Any], Ints]:
    """The classes as written, in sorted order, and the number of each case's class."""
    if y is None:
        raise InputError("a classifier requires y to be passed, but the target y is None")
    try:
        labels = column_or_1d(y, warn=True)
        classes, codes = np.unique(labels, return_inverse=True)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"give one label a case, all of one kind, none missing: {error}"
        ) from error
    if len(labels) != cases:
        raise InputError(f"there are {cases} cases and {len(labels)} labels; give one label a case")
    if labels.dtype.kind == "f":
        if not np.isfinite(labels).all():
            raise InputError(f"case {np.isfinite(labels).argmin()} has no label (NaN or inf)")
        if (classes % 1).any():
            raise InputError(
                "Unknown label type: continuous. Classes are whole numbers or text; "
                "if these numbers are classes, pass them as text"
            )
    return classes, codes
