"""Held-out predictions, and the scores that follow from them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from pullback.core.arrays import Ints
from pullback.core.errors import InputError


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` found. The arrays have one entry for each case that was tested.

    Methods take the name of a classifier, by default the first.
    """

    #: How cases were held out, in words.
    protocol: str
    classes: NDArray[Any] = field(repr=False)
    #: The place of each tested case in the data.
    cases: Ints = field(repr=False)
    folds: Ints = field(repr=False)
    groups: NDArray[Any] | None = field(repr=False)
    truth: NDArray[Any] = field(repr=False)
    #: The predicted labels, by the name of the classifier.
    predictions: dict[str, NDArray[Any]] = field(repr=False)
    #: What limits the meaning of the scores.
    notes: tuple[str, ...] = ()
    #: If asked for: each case that the first classifier got wrong, with its nearest training cases.
    neighbors: dict[int, Ints] = field(default_factory=dict, repr=False)

    def __repr__(self) -> str:
        scores = ", ".join(f"{name} {self.accuracy(name):.1%}" for name in self.predictions)
        return f"<Evaluation of {len(self.cases):,} cases, {self.protocol}: {scores}>"

    def accuracy(self, name: str | None = None) -> float:
        """The share of the tested cases that got the right label."""
        return float(np.mean(self._predicted(name) == self.truth))

    def balanced_accuracy(self, name: str | None = None) -> float:
        """The mean, over the classes that were tested, of the accuracy within each."""
        confusion = self.confusion(name)
        sizes = confusion.sum(axis=1)
        return float(np.mean(confusion.diagonal()[sizes > 0] / sizes[sizes > 0]))

    def confusion(self, name: str | None = None) -> Ints:
        """Counts of cases by true class (rows) and predicted class, in the order of `classes`."""
        counts = np.zeros((len(self.classes),) * 2, dtype=np.int64)
        rows, columns = np.searchsorted(self.classes, [self.truth, self._predicted(name)])
        np.add.at(counts, (rows, columns), 1)
        return counts

    def interval(self, name: str | None = None) -> tuple[float, float]:
        """Wilson's 95% interval for the accuracy.

        Errors that cluster in groups say less than independent ones. With groups, the count of
        cases is divided by the design effect (the cluster-robust variance over the binomial one),
        and Student's quantile replaces the normal one.
        """
        right = self._predicted(name) == self.truth
        share, count, quantile = right.mean(), float(len(right)), special.ndtri(0.975)
        if self.groups is not None:
            groups = np.unique(self.groups, return_inverse=True)[1]
            residuals = np.bincount(groups, right - share)
            if len(residuals) > 1:
                quantile = special.stdtrit(len(residuals) - 1, 0.975)
                variance = residuals.var(ddof=1) * len(residuals) / count**2
                if variance > share * (1 - share) / count:
                    count = share * (1 - share) / variance
        pull = quantile**2 / count
        centre = (share + pull / 2) / (1 + pull)
        radius = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
        return float(max(centre - radius, 0)), float(min(centre + radius, 1))

    def _predicted(self, name: str | None) -> NDArray[Any]:
        if name is not None and name not in self.predictions:
            raise InputError(f"no classifier is named {name!r}; use {', '.join(self.predictions)}")
        return self.predictions[next(iter(self.predictions)) if name is None else name]
