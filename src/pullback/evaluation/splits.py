"""Ways to hold cases out. Each gives the fold that tests every case, or -1 for never."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedGroupKFold

from pullback.core.arrays import Ints
from pullback.core.errors import InputError

_TRAINING_MARKS = ("0", "0.0", "false", "no", "train", "training")
_TEST_MARKS = ("1", "1.0", "true", "yes", "test", "testing")


def given_split(marks: NDArray[Any]) -> Ints:
    """One fold, from a column that marks each case as train or test."""
    words = np.strings.lower(np.strings.strip(marks.astype(str)))
    tested = np.isin(words, _TEST_MARKS)
    unknown = ~tested & ~np.isin(words, _TRAINING_MARKS)
    if unknown.any():
        case = int(unknown.argmax())
        raise InputError(
            f"the split marks case {case} as {str(marks[case])!r}; "
            "use train and test, or false and true"
        )
    if tested.all() or not tested.any():
        raise InputError("the split puts every case on one side; it needs train and test cases")
    return np.where(tested, 0, -1)


def stratified_folds(classes: Ints, folds: int) -> Ints:
    """Deal the shuffled cases of each class to the folds in turn, however few they are."""
    shuffled = np.random.default_rng(0).permutation(len(classes))
    dealt = shuffled[np.argsort(classes[shuffled], kind="stable")]
    return np.argsort(dealt) % folds


def grouped_folds(classes: Ints, groups: Ints, folds: int) -> Ints:
    """Keep each group, numbered from 0, in one fold, and balance the classes as far as possible."""
    if groups.max() == 0:
        raise InputError("all cases are in one group; holding groups out needs at least two")
    if folds > groups.max():
        return groups
    if folds > np.bincount(classes).max():
        return groups % folds
    fold_of = np.empty(len(classes), dtype=np.int64)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        for fold, (_, tested) in enumerate(
            StratifiedGroupKFold(folds).split(classes, classes, groups)
        ):
            fold_of[tested] = fold
    return np.unique(fold_of, return_inverse=True)[1]
