"""Choosing how to hold cases out, so that no score is flattered."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Bools, Ints
from pullback.core.counts import check_count
from pullback.core.errors import InputError
from pullback.data.cases import Origin
from pullback.evaluation.splits import given_split, grouped_folds, stratified_folds
from pullback.evaluation.windows import window_folds
from pullback.learning.groups import share_with_classmates
from pullback.learning.labels import encode_column

_FOLDS = 5
_MAX_GROUPS_LEFT_OUT_SINGLY = 10
_MAX_NESTING_COLUMNS = 2
_ONE_SOURCE = (
    "Most classes were cut from a single recording or film, which therefore cannot be held out. "
    "The scores say nothing about another one; add more of them."
)


@dataclass(frozen=True, eq=False)
class Folds:
    """Iterating gives the masks of each fold's training and test cases."""

    #: The fold that tests each case, or -1 for never.
    fold_of: Ints
    #: How cases are held out, in words.
    protocol: str
    #: What is held out whole, for each case.
    groups: Any = None
    #: Whether those are the caller's, and not the recordings that cases were cut from.
    are_groups_given: bool = False
    #: (folds, cases): what else may not train for a fold.
    excluded: Bools | None = None
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return int(self.fold_of.max()) + 1

    def __iter__(self) -> Iterator[tuple[Bools, Bools]]:
        for fold in range(len(self)):
            test = self.fold_of == fold
            yield ~test if self.excluded is None else ~(test | self.excluded[fold]), test


def hold_out(
    codes: Ints, groups: Any, split: Any, folds: int | None, origin: Origin | None
) -> Folds:
    """The given split, else folds of whole groups, of whole sources, of time, or of cases."""
    if folds is not None:
        if split is not None:
            raise InputError("a given split has no folds; ask for one or the other")
        check_count(folds, "folds", 2)
    groups = None if groups is None else _checked(groups, len(codes), "group")
    sources = None if origin is None or len(set(origin.sources)) == len(codes) else origin.sources
    if split is not None:
        fold_of = given_split(_checked(split, len(codes), "split mark"))
        whole, what = (sources, "cases of one source") if groups is None else (groups, "groups")
        is_mixed = whole is not None and np.isin(whole[fold_of < 0], whole[fold_of == 0]).any()
        notes = (f"The split has {what} on both sides, which may flatter the scores.",) * bool(
            is_mixed
        )
        return Folds(fold_of, "the given split", groups, groups is not None, notes=notes)
    if groups is not None:
        return replace(_by_groups(codes, groups, folds, "groups"), are_groups_given=True)
    if origin is not None and origin.window:
        fold_of, excluded = window_folds(origin, codes, folds or _FOLDS)
        protocol = f"{fold_of.max() + 1} folds of windows that do not touch"
        return Folds(fold_of, protocol, _stretches(origin, codes), excluded=np.asarray(excluded))
    if sources is not None and share_with_classmates(codes, sources) >= 0.5:
        return _by_groups(codes, sources, folds, "recordings or films")
    folds = min(folds or _FOLDS, len(codes))
    protocol = "each case left out in turn" if folds == len(codes) else f"{folds} stratified folds"
    return Folds(
        stratified_folds(codes, folds), protocol, notes=(_ONE_SOURCE,) * (sources is not None)
    )


def nesting_columns(
    columns: Mapping[str, NDArray[Any]], codes: Ints, plan: Folds
) -> dict[str, NDArray[Any]]:
    """The columns, coarsest first, whose groups each lie in one class and yet span folds."""
    found: dict[str, Ints] = {}
    for name, column in columns.items():
        values, groups = np.unique(column.astype(str), return_inverse=True)
        in_classes, in_folds = (_pairs(groups, each) for each in (codes, plan.fold_of + 1))
        is_nested = len(in_classes) == len(values) < len(in_folds) and "" not in values
        is_new = all(len(values) != other.max() + 1 for other in found.values())
        if is_nested and is_new and share_with_classmates(codes, groups) >= 0.5:
            found[name] = groups
    return dict(sorted(found.items(), key=lambda item: item[1].max())[:_MAX_NESTING_COLUMNS])


def _stretches(origin: Origin, codes: Ints) -> NDArray[np.str_]:
    """For each window, the name of its run of one label, whose errors are not independent."""
    order = np.lexsort((origin.starts, origin.sources))
    sources, codes = origin.sources[order], codes[order]
    is_first = np.append(True, (sources[1:] != sources[:-1]) | (codes[1:] != codes[:-1]))
    firsts = order[is_first]
    names = [f"{origin.sources[first]} from {origin.starts[first]}" for first in firsts]
    return np.array(names)[is_first.cumsum() - 1][order.argsort()]


def _pairs(a: Ints, b: Ints) -> Ints:
    return np.unique(a * (b.max() + 1) + b)


def _by_groups(codes: Ints, groups: NDArray[Any], folds: int | None, what: str) -> Folds:
    names, numbers = np.unique(groups, return_inverse=True)
    folds = folds or (len(names) if len(names) <= _MAX_GROUPS_LEFT_OUT_SINGLY else _FOLDS)
    fold_of = grouped_folds(codes, numbers, folds)
    if folds >= len(names):
        return Folds(fold_of, f"each of {len(names)} {what} left out in turn", groups)
    return Folds(fold_of, f"{fold_of.max() + 1} folds of whole {what}", groups)


def _checked(values: Any, cases: int, meaning: str) -> NDArray[Any]:
    distinct, codes = encode_column(values, cases, meaning)
    return distinct[codes]
