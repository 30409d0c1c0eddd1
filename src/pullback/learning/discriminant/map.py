"""A one-to-one map of a table's rows, learned from labels."""

from collections.abc import Callable
from functools import reduce
from operator import iadd
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import check_is_fitted, validate_data

from pullback.core.arrays import Floats, Ints
from pullback.core.blas import one_blas_thread
from pullback.core.parallel import by_columns, run_tasks, spans, sum_tasks
from pullback.core.sampling import evenly_by_class
from pullback.learning.discriminant.scores import Scores, normal_equations
from pullback.learning.discriminant.weights import (
    class_indicators,
    coordinate_weights,
    group_weights,
    held_out_sq_distances,
)
from pullback.learning.groups import between_group_share, with_copies_joined
from pullback.metrics.euclidean import sq_distances_from, squared_distances, squared_norms

#: Up to this many training cases, each is an anchor and the map is one-to-one.
MAX_ANCHORS = 4096
_CHUNK = 512
# A term of the normal equations is as large as their sum, so it covers many cases.
_CASES_PER_SUM, _MAX_TERMS = 2048, 32
_KEPT_DIRECTIONS = 64
# A row with more than this share of unknown coordinates takes them from so many anchors.
_MIN_UNKNOWN, _DONORS = 0.02, 8
# Groups are weighed on this many anchors, or on an eighth of them if that is more.
_CASES_FOR_GROUP_WEIGHTS = 224
# Below this many numbers, double precision costs nothing.
_SMALL_TABLE = 1 << 17
#: Two unrelated cases are this far apart in the weighted table; two classes' scores are √2 apart.
BASE_SHARE = 0.5


class DiscriminantMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """F(x) = (class scores of x, a share of the weighted x), for rows x of a table.

    Coordinates are weighted by how well each separates the classes, and groups of them by the
    evidence that they add. The scores are a kernel ridge regression of the class indicators in that
    weighted space. Distances between images under F are small within a class, and still tell any
    two different rows apart.

    With over 4,096 training cases, that many are anchors, through which the others shape the
    scores, and `transform` keeps the weighted x only along its 64 leading directions.

    Args:
        groups: (coordinates,) integers. Coordinates of one group share a learned weight.
        n_jobs: Workers, as in joblib.

    Attributes:
        weights_: (coordinates,), the weight of each.
        anchors_: (anchors, coordinates), the centred and weighted anchor cases.

    Examples:
        >>> y = np.arange(40) % 2
        >>> X = np.random.default_rng(0).normal(size=(40, 3)) + np.outer(y, [0, 4, 0])
        >>> learned = pb.DiscriminantMap().fit(X, y)
        >>> int(learned.weights_.argmax()), learned.transform(X).shape
        (1, (40, 5))
    """

    def __init__(self, groups: ArrayLike | None = None, n_jobs: int | None = None) -> None:
        self.groups = groups
        self.n_jobs = n_jobs

    @one_blas_thread
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the map.

        Args:
            X: (cases, coordinates).
            y: (cases,) classes.

        Returns:
            The fitted map.
        """
        table, y = validate_data(self, X, y, dtype=[np.float64, np.float32])
        codes = np.unique(y, return_inverse=True)[1]
        chosen = anchor_cases(codes)
        anchors = self._fit_weights(table[chosen], codes[chosen])
        units = np.arange(len(codes))
        self._fit_scores(anchors, table, self._weighted, codes, units, units[:0])
        return self

    @one_blas_thread
    def transform(self, X: ArrayLike) -> Floats:
        """F(x) for each row.

        Args:
            X: (cases, coordinates).

        Returns:
            (cases, classes + coordinates), in the dtype of `X`.
        """
        check_is_fitted(self)
        table = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        return self._image(self._weighted(table)).astype(table.dtype, copy=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return self.images_.shape[1] + (len(self.weights_) if self.directions_ is None else 0)

    def _fit_weights(self, table: Floats, codes: Ints, people: Ints | None = None) -> Floats:
        """The anchors' `table`, weighted in place to a mean squared distance of 1.

        What varies within a class between `people` (or sessions, or machines) is discounted.
        """
        table = table.astype(np.float64 if table.size < _SMALL_TABLE else np.float32, copy=False)
        self.n_features_in_ = table.shape[1]
        groups = np.zeros(table.shape[1]) if self.groups is None else self.groups
        groups = np.unique(groups, return_inverse=True)[1]

        def centre_and_measure(columns: slice) -> tuple[Floats, Floats, Floats]:
            part = table[:, columns]
            centre = part.mean(axis=0)
            part -= centre
            totals = np.einsum("ij,ij->j", part, part)
            weights = coordinate_weights(part, totals, codes)
            if people is not None:
                weights /= 1 + 2 * between_group_share(part, totals, codes, people)
            return centre, totals, weights

        measured = by_columns(centre_and_measure, table, self.n_jobs)
        self.centre_, totals, weights = map(np.concatenate, zip(*measured, strict=True))
        by_content = np.argsort(squared_norms(table), kind="stable")
        few = evenly_by_class(by_content, codes, max(_CASES_FOR_GROUP_WEIGHTS, len(table) // 8))
        sample = table[few]
        sample *= weights
        self.group_weights_, self.noise_ = group_weights(sample, codes[few], groups, self.n_jobs)
        weights *= np.sqrt(self.group_weights_)[groups]
        typical = 2 * totals @ weights**2 / len(table)
        self.weights_ = weights / np.sqrt(typical) if typical > 0 else weights
        table *= self.weights_
        return table

    def _keep(self, columns: Ints, groups: Ints) -> None:
        """From now on, take tables of only these columns, which have `groups`."""
        self.group_weights_ = self.group_weights_[np.unique(np.asarray(self.groups)[columns])]
        self.centre_, self.weights_ = self.centre_[columns], self.weights_[columns]
        self.groups, self.n_features_in_ = groups, len(columns)

    def _fit_scores(
        self,
        anchors: Floats,
        cases: Any,
        rows: Callable[[Any], Floats],
        codes: Ints,
        units: Ints,
        tested: Ints,
        doubt: Floats | None = None,
        taught_weights: bool = False,
    ) -> Floats:
        """Fit the scores on any number of `cases`; `rows` gives the weighted table of some.

        `doubt` adds to the noise of each case. Returns the squared distances under F from the
        `tested` anchors to all, each placed as if its unit had been held out, and infinite within
        a unit. If these cases `taught_weights`, it is held out of the weights too.
        """
        self.anchors_, self.anchor_cases_ = anchors, anchor_cases(codes)
        self.sq_norms_ = squared_norms(anchors)
        chosen, everyone = self.anchor_cases_, np.arange(len(codes))
        sq_distances = squared_distances(anchors, None, self.n_jobs)
        kernel = np.exp(-sq_distances)
        units = with_copies_joined(units[chosen], sq_distances)
        indicators = class_indicators(codes, anchors.dtype)
        noise = np.full(len(chosen), self.noise_, anchors.dtype)
        noise += 0 if doubt is None else doubt[chosen]
        self.scores_, root = Scores.exact(kernel, indicators[chosen], noise)
        # What a ridge regression leaves of its targets is the noise times the duals.
        self.images_ = indicators[chosen] - noise[:, None] * self.scores_.duals
        self.directions_ = None
        base = sq_distances[tested]
        if taught_weights:
            base = held_out_sq_distances(anchors, codes[chosen], units, tested, self.n_jobs)
        scores = self.scores_.held_out(base, root, units, tested, self.n_jobs)
        held_out = squared_distances(scores, self.images_)
        held_out += BASE_SHARE**2 * base
        held_out[units[tested, None] == units] = np.inf
        if len(chosen) == len(codes):
            return held_out

        priors, is_local = indicators.mean(axis=0), isinstance(cases, np.ndarray)

        def equations(some: Any, targets: Floats) -> Floats:
            parts = [self._to_anchors(rows(some[run])) for run in spans(len(some), _CHUNK)]
            return normal_equations(np.exp(-np.concatenate(parts)), targets - priors)

        def term(some: Any, targets: Floats) -> Floats:
            runs = spans(len(some), _CASES_PER_SUM)
            return reduce(iadd, (equations(some[run], targets[run]) for run in runs))

        others = np.setdiff1d(everyone, chosen)
        runs = spans(len(others), _CASES_PER_SUM * -(-len(others) // (_CASES_PER_SUM * _MAX_TERMS)))
        terms = ((cases[others[run]], indicators[others[run]]) for run in runs)
        total = sum_tasks(term, terms, self.n_jobs, "Learning", len(runs), local=is_local)
        runs = spans(len(chosen), _CASES_PER_SUM)
        known = [(kernel[run], indicators[chosen[run]] - priors) for run in runs]
        total += sum_tasks(normal_equations, known, self.n_jobs, "Learning", len(runs), local=True)
        self.scores_ = Scores.solved(kernel, total, priors, self.noise_)
        self.directions_ = _leading_directions(anchors, sq_distances)

        def place(some: Any) -> Floats:
            return self._image(rows(some))

        runs = spans(len(others), _CHUNK)
        chunks = ((cases[others[run]],) for run in runs)
        images = run_tasks(place, chunks, self.n_jobs, "Placing cases", len(runs), local=is_local)
        own = np.hstack([self.scores_(sq_distances), BASE_SHARE * (anchors @ self.directions_)])
        self.images_ = np.concatenate([own, *images])[np.argsort(np.r_[chosen, others])]
        return held_out

    def _weighted(self, table: Floats) -> Floats:
        weighted = np.subtract(table, self.centre_, dtype=self.centre_.dtype)
        weighted *= self.weights_
        return weighted

    def _completed(self, table: Floats, offset: Floats | None = None) -> Floats:
        """`_weighted` less `offset`, where exact zeros are unknown and follow the nearest anchors.

        The training mean is no neutral guess: it favours the classes that lie near it.
        """
        weighted, anchors = self._weighted(table), self.anchors_
        if offset is not None:
            weighted -= offset
        zeros = table == 0
        if np.count_nonzero(zeros) <= _MIN_UNKNOWN * table.shape[1]:
            return weighted
        unknown = zeros & (anchors[0] != 0)
        rows = np.flatnonzero(np.count_nonzero(unknown, axis=1) > _MIN_UNKNOWN * table.shape[1])
        if len(rows):
            known = (~unknown[rows]).astype(anchors.dtype)
            sq_norms = known @ np.square(anchors).T
            costs = sq_norms - 2 * (known * weighted[rows]) @ anchors.T
            # What is unknown would depart from the donors as far as the rest does.
            stretch = np.sqrt(self.sq_norms_.sum() / (sq_norms.sum(axis=1) + 1e-9)).clip(1, 3)
            for at, nearest in enumerate(np.argsort(costs)[:, :_DONORS]):
                guess = anchors[nearest].mean(axis=0)
                weighted[rows[at]] = guess + stretch[at] * known[at] * (weighted[rows[at]] - guess)
        return weighted

    def _to_anchors(self, weighted: Floats) -> Floats:
        def products(rows: slice, columns: slice) -> Floats:
            return weighted[rows] @ self.anchors_[columns].T

        return sq_distances_from(products, squared_norms(weighted), self.sq_norms_, 1)

    def _sq_distances(self, weighted: Floats) -> Floats:
        """‖F(x) - F(anchor)‖², with all of the weighted x, in one product of the long rows."""
        base = self._to_anchors(weighted)
        return squared_distances(self.scores_(base), self._anchor_scores()) + BASE_SHARE**2 * base

    def _anchor_scores(self) -> Floats:
        return self.images_[self.anchor_cases_, : len(self.scores_.priors)]

    def _image(self, weighted: Floats) -> Floats:
        base = weighted if self.directions_ is None else weighted @ self.directions_
        return np.hstack([self.scores_(self._to_anchors(weighted)), BASE_SHARE * base])

    def _training_images(self) -> Floats:
        if self.directions_ is not None:
            return self.images_
        return np.hstack([self.images_, BASE_SHARE * self.anchors_])


def anchor_cases(codes: Ints) -> Ints:
    """The training cases that are anchors, in order."""
    return np.sort(evenly_by_class(np.arange(len(codes)), codes, MAX_ANCHORS))


def _leading_directions(anchors: Floats, sq_distances: Floats) -> Floats:
    """Orthonormal columns along which the centred `anchors` vary most."""
    norms = squared_norms(anchors)
    gram = norms[:, None] + norms - sq_distances
    return np.linalg.qr(anchors.T @ randomized_svd(gram, _KEPT_DIRECTIONS, random_state=0)[0])[0]
