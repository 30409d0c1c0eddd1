"""Scores on held-out cases, for the learned metric beside fixed ones."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.dummy import DummyClassifier

from pullback.core.arrays import Bools, Ints
from pullback.core.errors import InputError
from pullback.core.progress import track
from pullback.data.cases import CasesLike, take
from pullback.estimators.choice import as_cases, baselines_for, classifier_for, regressor_for
from pullback.evaluation.folds import Folds, hold_out, nesting_columns
from pullback.evaluation.reasons import Reasons
from pullback.evaluation.scores import Evaluation, RegressionEvaluation
from pullback.evaluation.windows import timeline_scores
from pullback.learning.labels import encode_column, encode_numbers, is_measurement


def evaluate(
    X: CasesLike,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    split: ArrayLike | None = None,
    folds: int | None = None,
    classifiers: Mapping[str, BaseEstimator] | None = None,
    adapt: bool = False,
    neighbors: bool = False,
    n_jobs: int | None = None,
) -> Any:
    """Fit on some cases and predict the others.

    Cases that were cut from one recording or film stay on one side of each fold, and so do windows
    that overlap. Where another label column of `X` divides the classes, as the recordings of each
    fault do, the first classifier is also scored with that column's groups held out.

    Args:
        X: Recordings, shapes or sequences of shapes.
        y: (cases,) classes, or measured numbers, which get the library's regressor.
        groups: (cases,), such as the person. No group is on both sides of a fold, and the library's
            own estimators are fitted with them.
        split: (cases,) marks, "train" and "test" or False and True, in place of cross-validation.
        folds: By default 5 stratified folds, or one for each group if there are at most 10. A
            number as large as that of the groups (or cases) leaves out one at a time.
        classifiers: scikit-learn classifiers (or regressors) by name. By default "learned", which
            is this library's for the kind of data, and nearest neighbours under fixed metrics.
        adapt: Whether to add "adapted": the first classifier after `adapt` to each tested group,
            without its labels.
        neighbors: Whether to keep the nearest training cases of each mistake of the first
            classifier, if it has `kneighbors`.
        n_jobs: Workers, as in joblib.

    Returns:
        An `Evaluation`, or for numbers a `RegressionEvaluation`.

    Examples:
        >>> X, y = np.random.default_rng(0).normal(size=(30, 100)), ["noise", "drift"] * 15
        >>> X[1::2] = X[1::2].cumsum(axis=1)
        >>> result = pb.evaluate(X, y, folds=3)
        >>> result.accuracy(), result.accuracy("chance")
        (1.0, 0.5)
    """
    if classifiers is not None and not (isinstance(classifiers, Mapping) and classifiers):
        raise InputError('give at least one classifier by name, as in {"mine": classifier}')
    if adapt and groups is None:
        raise InputError("adapting needs the groups to adapt to; give groups (--group)")
    cases: Any = list(X) if isinstance(X, Iterator) else X
    cases = as_cases(cases) if classifiers is None else cases
    classes, codes = encode_column(y, len(cases), "label")
    if len(classes) < 2:
        raise InputError(f"every case has the label {classes[0]}; evaluation needs two classes")
    if classifiers is None and classes.dtype.kind in "iuf" and is_measurement(classes[codes]):
        classifiers = {"learned": regressor_for(cases, n_jobs)}
    classifiers = classifiers or {
        "learned": classifier_for(cases, n_jobs),
        **baselines_for(cases, n_jobs),
    }
    origin = getattr(cases, "origin", None)
    if is_regressor(next(iter(classifiers.values()))):
        if adapt:
            raise InputError("only a classifier can adapt, and the target is a number")
        numbers = encode_numbers(y, len(cases))
        ranges = np.argsort(np.argsort(numbers, kind="stable")) * 5 // len(numbers)
        return _regress(cases, numbers, hold_out(ranges, groups, split, folds, origin), classifiers)

    plan = hold_out(codes, groups, split, folds, origin)
    result = _classify(cases, classes, codes, plan, classifiers, adapt, neighbors)
    if origin is not None and origin.window:
        result = replace(result, overlap=max(origin.window[0] / origin.window[1], 1))
        if (shares := result.probabilities) is not None:
            by_sample, f1 = timeline_scores(origin[result.cases], codes[result.cases], shares)
            result = replace(result, sample_accuracy=by_sample, event_f1=f1)
    first = dict([next(iter(classifiers.items()))])
    nested = nesting_columns(getattr(cases, "labels", {}), codes, plan)
    regrouped = {
        name: _classify(cases, classes, codes, hold_out(codes, column, None, None, origin), first)
        for name, column in nested.items()
    }
    return replace(result, regrouped=regrouped)


def _classify(
    cases: Any,
    classes: NDArray[Any],
    codes: Ints,
    plan: Folds,
    classifiers: Mapping[str, BaseEstimator],
    adapt: bool = False,
    neighbors: bool = False,
) -> Evaluation:
    y, (first, *others) = classes[codes], classifiers
    predicted = {name: np.zeros_like(codes) for name in (first, *["adapted"] * adapt, *others)}
    shares = np.zeros((len(codes), len(classes)), np.float32)
    reasons = Reasons({}, {}, {})
    unseen = 0
    for train, test in track(plan, "Folds", len(plan)):
        unseen += np.isin(codes[test], codes[train], invert=True).sum()
        tested = take(cases, test)
        for name, classifier in classifiers.items():
            fitted = _fitted(classifier, cases, y, plan, train)
            if name == first and hasattr(fitted, "assess"):
                labels, found, _ = fitted.assess(tested)
                shares[np.ix_(test, np.searchsorted(classes, fitted.classes_))] = found
            else:
                labels = fitted.predict(tested)
            predicted[name][test] = np.searchsorted(classes, labels)
            if name == first and neighbors and hasattr(fitted, "kneighbors"):
                reasons.add(fitted, cases, codes, predicted[name], train, test)
            if name == first and adapt:
                labels = _adapted(fitted, tested, plan.groups[test])
                predicted["adapted"][test] = np.searchsorted(classes, labels)

    tested = np.flatnonzero(plan.fold_of >= 0)
    notes = [*plan.notes]
    if unseen:
        notes.insert(0, f"Tested cases with no training case of their class, so wrong: {unseen:,}.")
    return Evaluation(
        plan.protocol,
        classes,
        tested,
        plan.fold_of[tested],
        None if plan.groups is None else plan.groups[tested],
        y[tested],
        {name: classes[found[tested]] for name, found in predicted.items()},
        tuple(notes),
        *reasons,
        shares[tested] if shares.any() else None,
    )


def _regress(
    cases: Any, y: NDArray[Any], plan: Folds, regressors: Mapping[str, BaseEstimator]
) -> RegressionEvaluation:
    predicted = {name: np.zeros(len(y)) for name in (*regressors, "chance")}
    deviations, first = np.full(len(y), np.nan), next(iter(regressors))
    for train, test in track(plan, "Folds", len(plan)):
        predicted["chance"][test] = y[train].mean()
        for name, regressor in regressors.items():
            fitted, tested = _fitted(regressor, cases, y, plan, train), take(cases, test)
            if name == first and hasattr(fitted, "predict_interval"):
                predicted[name][test], deviations[test] = fitted.predict(tested, return_std=True)
            else:
                predicted[name][test] = fitted.predict(tested)
    tested = np.flatnonzero(plan.fold_of >= 0)
    found: dict[str, Any] = {name: values[tested] for name, values in predicted.items()}
    held_out = plan.protocol, tested, plan.fold_of[tested], y[tested]
    return RegressionEvaluation(*held_out, found, deviations[tested], plan.notes)


def _fitted(estimator: Any, cases: Any, y: NDArray[Any], plan: Folds, train: Bools) -> Any:
    # Holding out a class's only case can leave one class, which classifiers refuse.
    if len(np.unique(y[train])) == 1:
        return DummyClassifier().fit(np.zeros(train.sum()), y[train])
    takes_groups = plan.are_groups_given and hasattr(estimator, "takes")
    options = {"groups": plan.groups[train]} if takes_groups else {}
    return clone(estimator).fit(take(cases, train), y[train], **options)


def _adapted(fitted: Any, cases: Any, groups: NDArray[Any]) -> NDArray[Any]:
    if not hasattr(fitted, "adapt") and not isinstance(fitted, DummyClassifier):
        raise InputError(f"a {type(fitted).__name__} cannot adapt; leave the classifiers out")
    labels = np.empty(len(groups), fitted.classes_.dtype)
    for own in np.unique(groups)[:, None] == groups:
        batch = take(cases, own)
        labels[own] = (fitted.adapt(batch) if hasattr(fitted, "adapt") else fitted).predict(batch)
    return labels
