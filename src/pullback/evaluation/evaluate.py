"""Accuracy on held-out cases, for the learned metric beside fixed ones."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier

from pullback.core.arrays import Bools, Ints
from pullback.core.counts import check_count
from pullback.core.errors import InputError
from pullback.core.progress import track
from pullback.data.cases import take
from pullback.estimators.choice import as_cases, baselines_for, classifier_for
from pullback.evaluation.scores import Evaluation
from pullback.evaluation.splits import given_split, grouped_folds, stratified_folds
from pullback.learning.labels import encode_column

_FOLDS = 5
_NEIGHBORS = 20
_MOST_GROUPS_LEFT_OUT_SINGLY = 10


def evaluate(
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    split: Any = None,
    folds: int | None = None,
    classifiers: Mapping[str, BaseEstimator] | None = None,
    neighbors: bool = False,
    n_jobs: int | None = None,
) -> Evaluation:
    """Fit on some cases and predict the others.

    Args:
        X: Recordings, shapes or sequences of shapes.
        y: One label for each.
        groups: One value a case, such as the person. No group is on both sides of a fold.
        split: One mark a case, "train" and "test" or False and True, in place of cross-validation.
        folds: By default 5 stratified folds, or one for each group if there are at most 10. A
            number as large as that of the groups (or cases) leaves out one at a time.
        classifiers: scikit-learn classifiers by name. By default "learned", which is this library's
            classifier for the kind of data, and nearest neighbours under fixed metrics.
        neighbors: Whether to keep the 20 nearest training cases of each mistake of the first
            classifier, if it has `kneighbors`.
    """
    if classifiers is not None and not (isinstance(classifiers, Mapping) and classifiers):
        raise InputError('give at least one classifier by name, as in {"mine": classifier}')
    X = list(X) if isinstance(X, Iterator) else X
    cases = as_cases(X) if classifiers is None else X
    classes, codes = encode_column(y, len(cases), "label")
    y = classes[codes]
    if len(classes) < 2:
        raise InputError(f"every case has the label {classes[0]}; evaluation needs two classes")
    if groups is not None:
        groups = _checked(groups, len(cases), "group")
    if split is not None:
        split = _checked(split, len(cases), "split mark")
    fold_of, protocol = _hold_out(codes, groups, split, folds)
    if classifiers is None:
        classifiers = {"learned": classifier_for(cases, n_jobs), **baselines_for(cases, n_jobs)}

    predicted = {name: np.zeros_like(codes) for name in classifiers}
    unseen = 0
    nearest: dict[int, Ints] = {}
    count = int(fold_of.max()) + 1
    for fold in track(range(count), "Folds", count):
        held = fold_of == fold
        unseen += np.isin(codes[held], codes[~held], invert=True).sum()
        training, test = _take(cases, ~held), _take(cases, held)
        for position, (name, classifier) in enumerate(classifiers.items()):
            fitted = _fitted(classifier, training, y[~held])
            predicted[name][held] = np.searchsorted(classes, fitted.predict(test))
            if position == 0 and neighbors and hasattr(fitted, "kneighbors"):
                wrong = held & (predicted[name] != codes)
                nearest |= _neighbors(fitted, cases, wrong, ~held)

    tested = np.flatnonzero(fold_of >= 0)
    notes = []
    if unseen:
        notes.append(f"Tested cases with no training case of their class, so wrong: {unseen:,}.")
    if groups is not None and np.isin(groups[tested], groups[fold_of < 0]).any():
        notes.append("The split has groups on both sides, which may flatter the scores.")
    return Evaluation(
        protocol,
        classes,
        tested,
        fold_of[tested],
        None if groups is None else groups[tested],
        y[tested],
        {name: classes[found[tested]] for name, found in predicted.items()},
        tuple(notes),
        nearest,
    )


def _hold_out(
    codes: Ints, groups: NDArray[Any] | None, split: NDArray[Any] | None, folds: int | None
) -> tuple[Ints, str]:
    if split is not None:
        if folds is not None:
            raise InputError("a given split has no folds; ask for one or the other")
        return given_split(split), "the given split"
    if folds is not None:
        check_count(folds, "folds", least=2)
    if groups is None:
        folds = min(folds or _FOLDS, len(codes))
        if folds == len(codes):
            return stratified_folds(codes, folds), "each case left out in turn"
        return stratified_folds(codes, folds), f"{folds} stratified folds"
    names, numbers = np.unique(groups, return_inverse=True)
    if folds is None:
        folds = len(names) if len(names) <= _MOST_GROUPS_LEFT_OUT_SINGLY else _FOLDS
    fold_of = grouped_folds(codes, numbers, folds)
    if folds >= len(names):
        return fold_of, f"each of {len(names)} groups left out in turn"
    return fold_of, f"{fold_of.max() + 1} folds of whole groups"


def _fitted(classifier: BaseEstimator, training: Any, y: NDArray[Any]) -> Any:
    # Holding out a class's only case can leave one class, which classifiers refuse.
    if (y == y[0]).all():
        return DummyClassifier().fit(training, y)
    return clone(classifier).fit(training, y)


def _neighbors(fitted: Any, cases: Any, asked: Bools, known: Bools) -> dict[int, Ints]:
    if not asked.any():
        return {}
    training = np.flatnonzero(known)
    _, found = fitted.kneighbors(_take(cases, asked), min(_NEIGHBORS, len(training)))
    return dict(zip(np.flatnonzero(asked).tolist(), training[found], strict=True))


def _take(cases: Any, chosen: Bools) -> Any:
    return take(cases, np.flatnonzero(chosen))


def _checked(values: Any, cases: int, meaning: str) -> NDArray[Any]:
    distinct, codes = encode_column(values, cases, meaning)
    return distinct[codes]
