"""What is known about which models belong together: labels, or pairs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.learning.labels import encode_column


@dataclass(frozen=True, eq=False)
class ClassLabels:
    """A class number for each model."""

    classes: Ints

    def sample(self, size: int) -> tuple[Ints, Ints]:
        """At most `size` models, and their relations: 1 alike, -1 unlike, 0 unknown or the same.

        Classes are drawn in runs, so that a model finds others of its class however many there are.
        """
        rng = np.random.default_rng(0)
        counts = np.bincount(self.classes)
        by_class = np.lexsort((rng.random(len(self.classes)), self.classes))
        ranks = np.arange(len(by_class)) - np.repeat(counts.cumsum() - counts, counts)
        turns = rng.permutation(len(counts))[self.classes[by_class]]
        runs = ranks // max(4, size // len(counts))
        chosen = np.sort(by_class[np.lexsort((turns, runs))[:size]])
        classes = self.classes[chosen]
        relations = np.where(classes[:, None] == classes, 1, -1)
        np.fill_diagonal(relations, 0)
        return chosen, relations

    def scatter(self, points: Floats) -> Floats:
        """The covariance of points about others like them."""
        counts = np.bincount(self.classes)
        sums = np.zeros((len(counts), points.shape[1]))
        np.add.at(sums, self.classes, points)
        residuals = points - (sums / counts[:, None])[self.classes]
        return residuals.T @ residuals / len(points)


@dataclass(frozen=True, eq=False)
class KnownPairs:
    """(k, 2) indices of models that are alike, and of models that are not."""

    similar: Ints
    dissimilar: Ints

    def sample(self, size: int) -> tuple[Ints, Ints]:
        """As `ClassLabels.sample`, drawing whole pairs of the two kinds in turn."""
        rng = np.random.default_rng(0)
        pairs = np.concatenate([self.similar, self.dissimilar])
        counts = len(self.similar), len(self.dissimilar)
        turns = np.concatenate([rng.permutation(count) for count in counts])
        models, first_seen = np.unique(pairs[turns.argsort(kind="stable")], return_index=True)
        chosen = np.sort(models[first_seen.argsort()[:size]])
        inside = np.isin(pairs, chosen).all(axis=1)
        rows, columns = np.searchsorted(chosen, pairs[inside]).T
        relations = np.zeros((len(chosen), len(chosen)), dtype=np.int64)
        relations[rows, columns] = relations[columns, rows] = np.repeat([1, -1], counts)[inside]
        return chosen, relations

    def scatter(self, points: Floats) -> Floats:
        """The covariance of points about others like them."""
        gaps = points[self.similar[:, 0]] - points[self.similar[:, 1]]
        return gaps.T @ gaps / (2 * len(gaps))


Supervision = ClassLabels | KnownPairs


def as_supervision(count: int, y: Any, similar: Any, dissimilar: Any) -> Supervision | None:
    """What the arguments of `fit` say about `count` models."""
    if similar is None and dissimilar is None:
        return None if y is None else ClassLabels(encode_column(y, count, "label")[1])
    if y is not None:
        raise InputError("both labels and pairs were given; give y, or similar and dissimilar")
    known = KnownPairs(
        checked_pairs(similar, "similar", count), checked_pairs(dissimilar, "dissimilar", count)
    )
    alike, unlike = (np.sort(pairs) @ [count, 1] for pairs in (known.similar, known.dissimilar))
    if len(both := np.intersect1d(alike, unlike)):
        raise InputError(
            f"the pair {divmod(int(both[0]), count)} is both similar and dissimilar; keep one"
        )
    return known


def checked_pairs(values: Any, name: str, count: int) -> Ints:
    pairs = np.asarray([] if values is None else values)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs) or pairs.dtype.kind not in "iu":
        raise InputError(f"{name} must hold at least one pair of model indices, shaped (pairs, 2)")
    bad = ((pairs < 0) | (pairs >= count)).any(axis=1) | (pairs[:, 0] == pairs[:, 1])
    if bad.any():
        raise InputError(
            f"{name} has the pair {pairs[bad][0].tolist()}; "
            f"give two different indices from 0 to {count - 1}"
        )
    return pairs.astype(np.int64)
