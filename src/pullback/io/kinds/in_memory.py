"""Telling shapes from models and from recordings, where a function takes either.

Only the first item is looked at, and the shapes' half of the library is not loaded.
"""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Bools, Complexes
from pullback.core.errors import InputError
from pullback.core.sampling import evenly

#: Fewer random points than this form a ring without crossings too often.
_MIN_RING_POINTS = 12
_EDGE_PAIRS = 1 << 16
_CASES_ASKED = 9
#: A drawn outline may cross itself this often.
_CHANCE_CROSSINGS = 2


def are_shapes_not_models(batch: Any) -> bool:
    """Whether `batch` holds shapes. Bare numbers do unless they have the form of coefficients.

    Those are (models, order) or (models, order, d, d).
    """
    lengths, item = _first_item(batch)
    if _is_shape_object(item):
        return True
    if not (np.isscalar(item) or hasattr(item, "__array__")):
        return False
    values = np.asarray(item)
    form = (*lengths, *values.shape)
    if values.dtype.kind in "bc" or values.dtype == np.uint8:
        return True
    if form[1:] == (2,):
        # No stable AR(2) model has a coefficient this large.
        return is_bare_outline(batch) and np.abs(batch).max() >= 2
    if len(form) == 2:
        return values.ndim == 2 and looks_like_mask(values) and values.max() >= 1
    return len(form) > 2 and not (len(form) == 4 and form[2] == form[3])


def are_shapes_not_recordings(X: Any) -> bool:
    """Whether `X` holds masks, outlines, sequences of either, or the paths of such."""
    first = _first_case(X)
    if not isinstance(first, np.ndarray):
        return _is_shape_object(first) or are_paths(X)
    if first.shape[1:] == (2,):
        _refuse_tangled(X)
    return _is_shape_not_recording(first)


def are_paths(X: Any) -> bool:
    """Whether `X` is a list that starts with the path of a video or of masks."""
    return isinstance(X, list | tuple) and isinstance(_first_case(X), str | os.PathLike)


def are_sequences(X: Any) -> bool:
    """Whether cases that are known to run in time are frames of shapes, and not recordings."""
    if isinstance(X, np.ndarray):
        return X.ndim > 3 or (X.ndim == 3 and X.dtype == bool)
    first = X[0] if isinstance(X, list | tuple) and X else None
    if isinstance(first, list | tuple) and first:
        return first[0] is None or hasattr(first[0], "points") or np.ndim(first[0]) > 1
    return isinstance(first, np.ndarray) and first.ndim > 2


def are_recordings(batch: Any) -> bool:
    """Whether `batch` holds (channels, times) cases that can be neither models nor soft masks."""
    lengths, item = _first_item(batch)
    if lengths and hasattr(item, "columns"):
        # One outline a frame has just x and y.
        return [str(name).lower() for name in item.columns] not in (["x", "y"], ["0", "1"])
    if not isinstance(item, np.ndarray) or len(lengths) + item.ndim != 3 or not item.size:
        return type(item).__name__ == "Recordings"
    case = item[0] if item.ndim == 3 else item
    if case.dtype.kind not in "if" or case.ndim != 2 or _is_shape_not_recording(case):
        return False
    return len(case) <= 2 or bool((case < 0).any() or (case > 1).any())


def is_bare_outline(batch: Any) -> bool:
    """Whether `batch` is (n, 2) numbers that go once round a region, as no set of models would."""
    lengths, item = _first_item(batch)
    if not (np.isscalar(item) or hasattr(item, "__array__")):
        return False
    form = (*lengths, *np.shape(item))
    if form[1:] != (2,) or form[0] < _MIN_RING_POINTS:
        return False
    try:
        points = np.asarray(batch, dtype=np.float64)
    except (TypeError, ValueError):
        return False
    steps = np.linalg.norm(np.roll(points, -1, axis=0) - points, axis=1)
    # A sweep through the models does not cross itself either, but it ends far from its start.
    return bool(0 < steps.max() <= 2 * steps[:-1].max()) and crossings(points) == 0


def crossings(points: NDArray[Any]) -> float:
    """How often the ring through (n, 2) points crosses itself; a long one's is estimated."""
    starts = points[np.isfinite(points).all(axis=1)] @ np.array([1, 1j])
    edges = np.stack([starts, np.roll(starts, -1)])
    tried = evenly(np.arange(len(starts)), max(_EDGE_PAIRS // max(len(starts), 1), 8))
    crossed = _straddle(edges, edges[:, tried, None]) & _straddle(edges[:, tried, None], edges)
    return crossed.sum() * len(starts) / max(2 * len(tried), 1)


def _is_shape_object(item: Any) -> bool:
    """Whether `item` is a `Shape`, a `ShapeSet` or a Pillow image."""
    return type(item).__name__ in ("Shape", "ShapeSet") or hasattr(item, "getbands")


def _is_shape_not_recording(case: NDArray[Any]) -> bool:
    """Whether an array is a stack of masks, (n, 2) points, a mask or a label image."""
    if case.ndim != 2:
        return case.ndim > 2
    if len(case) <= 2:
        return False
    return case.shape[1] == 2 or case.dtype == bool or looks_like_mask(case) or _has_regions(case)


def _has_regions(image: NDArray[Any]) -> bool:
    """Whether it is a label image: most of what is not 0 equals its neighbours both ways."""
    if image.dtype.kind not in "iu" or min(image.shape) < 8 or not 0 == image.min() < image.max():
        return False
    inner = image[1:, 1:]
    is_flat = (inner == image[:-1, 1:]) & (inner == image[1:, :-1]) & (inner > 0)
    return bool(2 * np.count_nonzero(is_flat) > np.count_nonzero(image))


def looks_like_mask(image: NDArray[Any]) -> bool:
    """Whether there are two levels, neither negative, and little but soft edges between them."""
    if image.dtype.kind not in "iuf" or image.size == 0:
        return False
    low, high = image.min(), image.max()
    dark, light = np.count_nonzero(image == low), np.count_nonzero(image == high)
    return bool(0 <= low < high and image.size - dark - light <= min(dark, light))


def _refuse_tangled(cases: Any) -> None:
    """Outlines and recordings laid out as (times, 2) differ only in how often they cross."""
    asked = [each for each in cases[:_CASES_ASKED] if isinstance(each, np.ndarray)]
    counts = [crossings(each) for each in asked if each.shape[1:] == (2,)]
    if counts and np.median(counts) > _CHANCE_CROSSINGS:
        raise InputError(
            "these (n, 2) cases cross themselves too often to be outlines; if they are recordings, "
            "transpose each to (channels, times), and if outlines, pass Shape.from_points of each"
        )


def _first_case(X: Any) -> Any:
    """The first row of an array, or the first thing in nested lists that is no empty frame."""
    first = X[0] if isinstance(X, np.ndarray) and X.ndim and len(X) else X
    while isinstance(first, list | tuple) and first:
        first = next((each for each in first if each is not None), None)
    return first


def _straddle(edges: Complexes, lines: Complexes) -> Bools:
    """Whether an edge's ends are on opposite sides of a line. The first axis holds the ends."""
    first, last = (((end - lines[0]) * (lines[1] - lines[0]).conj()).imag for end in edges)
    # The margin is for ends that lie on the line, but for rounding.
    return first * last < -1e-12 * np.abs(lines[1] - lines[0]) ** 4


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
