"""Columns of one value a case, such as labels and groups, checked and numbered."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.errors import InputError
from pullback.data.cases import Origin
from pullback.data.names import MAX_NUMBERED_CLASSES, as_numbers

_CLASS_NAME = re.compile(
    r"(?i)(^|[^a-z])(id|class|label|category|code|subject|person|participant|patient|user|speaker)"
    r"s?($|[^a-z])"
)


def encode_labels(y: Any, cases: int) -> tuple[NDArray[Any], Ints]:
    """`encode_column` for a classifier, which by scikit-learn's rules refuses fractions."""
    if y is None:
        raise InputError("a classifier requires y to be passed, but the target y is None")
    classes, codes = encode_column(y, cases, "label")
    if classes.dtype.kind == "f" and (classes % 1).any():
        raise InputError(
            "Unknown label type: continuous. Classes are whole numbers or text; "
            "for a measured number use a regressor, and if these are classes, pass them as text"
        )
    return classes, codes


def encode_numbers(y: Any, cases: int) -> Floats:
    """A regressor's targets, checked."""
    if y is None:
        raise InputError("a regressor requires y to be passed, but the target y is None")
    distinct, codes = encode_column(y, cases, "target")
    if (numbers := as_numbers(distinct)) is None:
        raise InputError("the targets must be finite numbers; for classes, use a classifier")
    return numbers[codes]


def is_measurement(values: NDArray[Any], name: str = "", origin: Origin | None = None) -> bool:
    """Whether numbers, in a column called `name`, are measurements and not names of classes.

    Classes are few, or are named as such, or are numbered with hardly a gap and each have several
    cases (or, as in a gallery, all have one).
    """
    numbers = values.astype(np.float64)
    if origin is not None and origin.window:
        # The windows of one recording repeat its value.
        sources = np.unique(origin.sources, return_inverse=True)[1]
        numbers = np.unique(np.column_stack([sources, numbers]), axis=0)[:, 1]
    distinct, sizes = np.unique(numbers, return_counts=True)
    if len(distinct) <= MAX_NUMBERED_CLASSES or _CLASS_NAME.search(name):
        return False
    if (distinct % 1).any() or np.ptp(distinct) > 2 * len(distinct):
        return True
    return bool(distinct[0] > 1 and np.mean(sizes == 1) > 0.1)


def merge_labels(y: Any, cases: int, classes: NDArray[Any]) -> Ints:
    """The place of each label among `classes`, and -1 where it is None, NaN, "" or -1."""
    labels = [None] * cases if y is None else np.array(y, dtype=object).ravel().tolist()
    if len(labels) != cases:
        raise InputError(f"there are {cases} cases and {len(labels)} labels; give one label a case")
    places = {-1: -1} | {label: place for place, label in enumerate(classes.tolist())}
    for label in labels:
        if not _is_missing(label) and label not in places:
            raise InputError(f"the classifier has no class {label!r}; add new classes with enroll")
    return np.array([-1 if _is_missing(label) else places[label] for label in labels])


def encode_column(values: Any, cases: int, meaning: str) -> tuple[NDArray[Any], Ints]:
    """The distinct values as written, in sorted order, and the number of each case's value."""
    try:
        column = column_or_1d(values, warn=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"give one {meaning} a case: {error}") from error
    if len(column) != cases:
        raise InputError(
            f"there are {cases} cases and {len(column)} {meaning}s; give one {meaning} a case"
        )
    # Among text in a list, NumPy has turned NaN into the word "nan".
    is_text = column.dtype.kind in "US" and isinstance(values, list | tuple)
    missing = _missing(np.array(values, dtype=object).ravel() if is_text else column)
    if missing.any():
        raise InputError(f"case {missing.argmax()} has no {meaning}; fill it in or remove the case")
    try:
        return np.unique(column, return_inverse=True)
    except TypeError as error:
        raise InputError(f"the {meaning}s must be all numbers or all text: {error}") from error


def _missing(column: NDArray[Any]) -> Bools:
    if column.dtype == object:
        return np.array([_is_missing(value) for value in column], dtype=bool)
    if column.dtype.kind in "US":
        return np.strings.str_len(column) == 0
    return ~np.isfinite(column)


def _is_missing(value: Any) -> bool:
    # NaN is unequal to itself, and pandas' NA is neither equal nor unequal.
    is_itself = value == value
    return value is None or not (is_itself is True or is_itself is np.True_) or value == ""
