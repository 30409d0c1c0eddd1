"""Telling shapes from models and from recordings, where a function takes either.

Only the first item is looked at, and the shapes' half of the library is not loaded.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def are_shapes_not_models(batch: Any) -> bool:
    """Whether `batch` holds shapes. Bare numbers do unless they have the form of coefficients.

    Those are (models, order) or (models, order, d, d), so one bare outline reads as AR(2) models.
    """
    lengths, item = _first_item(batch)
    if is_shape_object(item):
        return True
    if not (np.isscalar(item) or hasattr(item, "__array__")):
        return False
    values = np.asarray(item)
    form = (*lengths, *values.shape)
    if values.dtype.kind in "bc" or values.dtype == np.uint8:
        return True
    if len(form) == 2:
        return values.ndim == 2 and looks_like_mask(values) and values.max() >= 1
    return len(form) > 2 and not (len(form) == 4 and form[2] == form[3])


def is_shape_object(item: Any) -> bool:
    """Whether `item` is a `Shape`, a `ShapeSet` or a Pillow image."""
    return type(item).__name__ in ("Shape", "ShapeSet") or hasattr(item, "getbands")


def is_shape_not_recording(case: NDArray[Any]) -> bool:
    """Whether an array is a stack of masks, (n, 2) points or a mask."""
    if case.ndim != 2:
        return case.ndim > 2
    return len(case) > 2 and (case.shape[1] == 2 or case.dtype == bool or looks_like_mask(case))


def looks_like_mask(image: NDArray[Any]) -> bool:
    """Whether there are two levels, neither negative, and little but soft edges between them."""
    if image.dtype.kind not in "iuf" or image.size == 0:
        return False
    low, high = image.min(), image.max()
    dark, light = np.count_nonzero(image == low), np.count_nonzero(image == high)
    return bool(0 <= low < high and image.size - dark - light <= min(dark, light))


def _first_item(batch: Any) -> tuple[list[int], Any]:
    """The lengths of the nested lists on the way to the first thing that is no list, and that."""
    lengths = []
    while _is_list(batch) and len(batch):
        lengths.append(len(batch))
        batch = batch[0]
    return lengths, batch


def _is_list(x: Any) -> bool:
    holds_objects = isinstance(x, np.ndarray) and x.dtype == object and x.ndim > 0
    return holds_objects or isinstance(x, list | tuple)
