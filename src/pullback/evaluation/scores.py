"""Held-out predictions, and the scores that follow from them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.errors import InputError


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` found. The arrays have one entry for each case that was tested.

    Methods take the name of a classifier, by default the first. "chance" always guesses the class
    that is commonest among the tested cases.

    Attributes:
        protocol: How cases were held out, in words.
        cases: The place of each tested case in the data.
        folds: The fold in which each was tested.
        classes: The distinct labels, sorted.
        groups: The group of each, if groups were held out.
        truth: The true labels.
        predictions: The predicted labels, by the name of the classifier.
        notes: What limits the meaning of the scores.
        neighbors: If asked for: each case that the first classifier got wrong, with its nearest
            training cases.
        distances: The distances to those.
        pulls: For recordings: how far each channel and octave favours the wrong neighbour over the
            right.
        probabilities: (tested cases, classes), if the first classifier is one of this library's.
        regrouped: The first classifier again, with the groups of each column that divides the
            classes held out.
        sample_accuracy: For windows: the share of samples that are right in the first classifier's
            decoded timeline.
        event_f1: The F1 score of that timeline's segments against the events.

    Examples:
        >>> X, y = np.random.default_rng(0).normal(size=(30, 100)), ["noise", "drift"] * 15
        >>> X[1::2] = X[1::2].cumsum(axis=1)
        >>> pb.evaluate(X, y, folds=3).confusion().tolist()
        [[15, 0], [0, 15]]
    """

    protocol: str
    classes: NDArray[Any] = field(repr=False)
    cases: Ints = field(repr=False)
    folds: Ints = field(repr=False)
    groups: NDArray[Any] | None = field(repr=False)
    truth: NDArray[Any] = field(repr=False)
    predictions: dict[str, NDArray[Any]] = field(repr=False)
    notes: tuple[str, ...] = ()
    neighbors: dict[int, Ints] = field(default_factory=dict, repr=False)
    distances: dict[int, Floats] = field(default_factory=dict, repr=False)
    pulls: dict[int, Floats] = field(default_factory=dict, repr=False)
    probabilities: Floats | None = field(default=None, repr=False)
    regrouped: dict[str, "Evaluation"] = field(default_factory=dict, repr=False)
    sample_accuracy: float | None = None
    event_f1: float | None = None
    #: How many cases share each sample, which is over 1 for windows that overlap.
    overlap: float = 1.0

    def __repr__(self) -> str:
        scores = ", ".join(
            f"{name} {self.accuracy(name):.1%}" for name in (*self.predictions, "chance")
        )
        return f"<Evaluation of {len(self.cases):,} cases, {self.protocol}: {scores}>"

    def accuracy(self, name: str | None = None) -> float:
        """The share of the tested cases that got the right label.

        Args:
            name: That of a classifier, by default the first, or "chance".

        Returns:
            A share from 0 to 1.
        """
        return float(np.mean(self.is_right(name)))

    def is_right(self, name: str | None = None) -> Bools:
        """Whether each tested case got the right label.

        Args:
            name: That of a classifier, by default the first, or "chance".

        Returns:
            (tested cases,) booleans.
        """
        return self._predicted(name) == self.truth

    def p_value(self, name: str, other: str) -> float:
        """The chance of so large a difference between two classifiers that are equally good.

        It is McNemar's exact test, or with groups a t-test of their differences in right cases.

        Args:
            name: That of one classifier, or "chance".
            other: That of the other.

        Returns:
            The two-sided p-value.
        """
        gains = self.is_right(name).astype(int) - self.is_right(other)
        if self.groups is None or len(set(self.groups)) < 2:
            wins, losses = np.sum(gains > 0), np.sum(gains < 0)
            return min(2 * float(special.bdtr(min(wins, losses), wins + losses, 0.5)), 1.0)
        sums = np.bincount(np.unique(self.groups, return_inverse=True)[1], gains)
        # Whole cases are counted, so no spread is smaller than that of rounding.
        t = abs(sums.mean()) / np.sqrt(max(sums.var(ddof=1), 1 / 12) / len(sums))
        return float(2 * special.stdtr(len(sums) - 1, -t))

    def balanced_accuracy(self, name: str | None = None) -> float:
        """The mean, over the classes that were tested, of the accuracy within each.

        Args:
            name: That of a classifier, by default the first, or "chance".

        Returns:
            A share from 0 to 1.
        """
        confusion = self.confusion(name)
        sizes = confusion.sum(axis=1)
        return float(np.mean(confusion.diagonal()[sizes > 0] / sizes[sizes > 0]))

    def confusion(self, name: str | None = None) -> Ints:
        """Counts of cases by true class (rows) and predicted class, in the order of `classes`.

        Args:
            name: That of a classifier, by default the first, or "chance".

        Returns:
            (classes, classes) counts.
        """
        counts = np.zeros((len(self.classes),) * 2, dtype=np.int64)
        rows, columns = np.searchsorted(self.classes, [self.truth, self._predicted(name)])
        np.add.at(counts, (rows, columns), 1)
        return counts

    def interval(self, name: str | None = None) -> tuple[float, float]:
        """Wilson's 95% interval for the accuracy.

        Errors that cluster in groups say less than independent ones. With groups, the count of
        cases is divided by the design effect (the cluster-robust variance over the binomial one),
        and Student's quantile replaces the normal one.

        Args:
            name: That of a classifier, by default the first, or "chance".

        Returns:
            Its lower and its upper end.
        """
        right = self.is_right(name)
        share, count, quantile = right.mean(), len(right) / self.overlap, special.ndtri(0.975)
        if self.groups is not None:
            groups = np.unique(self.groups, return_inverse=True)[1]
            residuals = np.bincount(groups, right - share)
            if len(residuals) > 1:
                quantile = special.stdtrit(len(residuals) - 1, 0.975)
                variance = residuals.var(ddof=1) * len(residuals) / len(right) ** 2
                if variance > share * (1 - share) / count:
                    count = share * (1 - share) / variance
        pull = quantile**2 / count
        centre = (share + pull / 2) / (1 + pull)
        radius = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
        return float(max(centre - radius, 0)), float(min(centre + radius, 1))

    def equal_error_rate(self) -> float:
        """For verification: where false rejections and false acceptances are equally common.

        Each tested case claims each class in turn, and is accepted by its probability.
        """
        if self.probabilities is None:
            raise InputError("the equal error rate needs one of this library's classifiers first")
        is_genuine = self.truth[:, None] == self.classes
        genuine, false = (
            np.sort(self.probabilities[is_genuine]),
            np.sort(self.probabilities[~is_genuine]),
        )
        rejected = np.searchsorted(genuine, genuine) / len(genuine)
        accepted = 1 - np.searchsorted(false, genuine) / len(false)
        return float(np.maximum(rejected, accepted).min())

    def _predicted(self, name: str | None) -> NDArray[Any]:
        if name == "chance" and name not in self.predictions:
            values, counts = np.unique(self.truth, return_counts=True)
            return np.repeat(values[[counts.argmax()]], len(self.truth))
        return _named(self.predictions, name)


@dataclass(frozen=True, eq=False)
class RegressionEvaluation:
    """What `evaluate` found for a numeric target, with one entry for each case that was tested.

    Methods take the name of a regressor, by default the first. "chance" gives the training mean.

    Attributes:
        protocol: How cases were held out, in words.
        cases: The place of each tested case in the data.
        folds: The fold in which each was tested.
        truth: The true numbers.
        predictions: The predicted numbers, by the name of the regressor.
        deviations: The first regressor's standard deviations; NaN unless it is one of this
            library's.
        notes: What limits the meaning of the scores.

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> speed = rng.uniform(0.5, 1.5, 60)
        >>> X = np.sin(np.outer(speed, np.arange(200))) + 0.3 * rng.normal(size=(60, 200))
        >>> result = pb.evaluate(X, speed)
        >>> result.rmse() < result.rmse("chance") / 4
        True
    """

    protocol: str
    cases: Ints = field(repr=False)
    folds: Ints = field(repr=False)
    truth: Floats = field(repr=False)
    predictions: dict[str, Floats] = field(repr=False)
    deviations: Floats = field(repr=False)
    notes: tuple[str, ...] = ()

    def rmse(self, name: str | None = None) -> float:
        """The root of the mean squared error.

        Args:
            name: That of a regressor, by default the first, or "chance".

        Returns:
            The error, in the units of the target.
        """
        return float(np.sqrt(np.mean(self._errors(name) ** 2)))

    def mae(self, name: str | None = None) -> float:
        """The mean absolute error.

        Args:
            name: That of a regressor, by default the first, or "chance".

        Returns:
            The error, in the units of the target.
        """
        return float(np.mean(abs(self._errors(name))))

    def coverage(self) -> float:
        """The share of the true numbers that lie in the first regressor's 90% intervals."""
        radii = special.ndtri(0.95) * self.deviations
        return float(np.mean(np.where(np.isnan(radii), np.nan, abs(self._errors(None)) <= radii)))

    def _errors(self, name: str | None) -> Floats:
        return _named(self.predictions, name) - self.truth


def _named(predictions: dict[str, NDArray[Any]], name: str | None) -> NDArray[Any]:
    if name is not None and name not in predictions:
        raise InputError(f"no estimator is named {name!r}; use {', '.join(predictions)}")
    return predictions[next(iter(predictions)) if name is None else name]
