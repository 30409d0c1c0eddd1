"""The classical shape model: one mean outline, and the main ways in which shapes depart from it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from pullback.core.arrays import Floats
from pullback.core.blas import one_blas_thread
from pullback.core.counts import check_count
from pullback.core.display import PicturedEstimator
from pullback.core.errors import InputError
from pullback.core.seeds import Seed, as_generator
from pullback.data.shapes.inputs import as_shape, as_shapes
from pullback.data.shapes.shape import Shape
from pullback.metrics.euclidean import EmbeddedDistance
from pullback.shapes.distances.invariance import SIMILARITIES, checked_invariance
from pullback.shapes.matching.pairs import match, match_pairs
from pullback.shapes.metric.graph.nodes import Nodes
from pullback.shapes.metric.local_metric import LocalMetric, weighted_pca
from pullback.shapes.sobolev import as_complex, as_vectors

_ROUNDS = 3


class MeanModes(PicturedEstimator, TransformerMixin, BaseEstimator):
    """A mean outline, and the PCA of the deformations that take it to each training shape.

    The mean starts as the most typical shape, and is moved by its average match to all of them.
    That is done three times, with no check that the mean has stopped moving.
    The result is the same, to the last digit, in whatever order the shapes come.

    Args:
        n_modes: how many modes are kept.
        invariance: what is no part of a shape, as in `match`.
        n_jobs: workers for tracing and matching, as in joblib.

    Attributes:
        mean_: the mean `Shape`.
        metric_: the `LocalMetric` at the mean, with `modes` and `variances`.
        explained_variance_ratio_: each mode's share of the training shapes' variance.
        template_: the outline that is matched to new shapes. `mean_` has the same points, moved.
    """

    mean_: Shape
    template_: Shape
    metric_: LocalMetric
    explained_variance_ratio_: Floats

    def __init__(
        self,
        n_modes: int = 20,
        invariance: Collection[str] = ("translation", "scale", "rotation"),
        n_jobs: int | None = None,
    ) -> None:
        self.n_modes = n_modes
        self.invariance = invariance
        self.n_jobs = n_jobs

    @one_blas_thread
    def fit(self, X: Any, y: Any = None) -> Self:
        check_count(self.n_modes, "n_modes")
        checked_invariance(self.invariance, SIMILARITIES)
        shapes = sorted(as_shapes(X, self.n_jobs), key=lambda shape: shape.points.tobytes())
        mean = _most_typical(shapes)
        if "scale" in self.invariance:
            scale = np.mean([shape.size for shape in shapes]) / mean.size
            mean = mean.transform(scale, (1 - scale) * mean.centroid)
        # Poses are searched for once. After that the shapes lie on the mean, and are only refitted.
        laid, search = iter(shapes), self.invariance
        for _ in range(_ROUNDS):
            template = _evenly_sampled(mean)
            landings, laid = self._lay_on(template, list(laid), search)
            mean, search = template.with_points(landings.mean(axis=0)), ()
        fields = landings - mean.points
        self.template_, self.mean_ = template, mean
        self.metric_ = weighted_pca(mean, fields, np.ones(len(fields)), self.n_modes)
        total = self.metric_.sobolev.inner(fields, fields).sum()
        self.explained_variance_ratio_ = (self.metric_.scores(fields) ** 2).sum(0) / (total or 1)
        return self

    def deformations(self, X: Any) -> Floats:
        """The field from the mean to each shape, once it is laid on the mean, as (shapes, n, 2)."""
        check_is_fitted(self)
        shapes = self._lay_on(self.template_, as_shapes(X, self.n_jobs), self.invariance)[1]
        return self._lay_on(self.template_, list(shapes), ())[0] - self.mean_.points

    def transform(self, X: Any) -> Floats:
        """Each shape's scores along the modes, (shapes, n_modes), in the mean's units."""
        fields = self.deformations(X)
        return self.metric_.scores(fields)

    def inverse_transform(self, scores: ArrayLike) -> list[Shape]:
        """The outline for each row of scores, where the mean lies."""
        check_is_fitted(self)
        try:
            rows = np.array(scores, float, ndmin=2)
        except (TypeError, ValueError) as error:
            raise InputError("scores must be numbers, in rows of one length") from error
        return [self.metric_.outline(row) for row in rows]

    def project(self, shape: Any) -> Shape:
        """The model's nearest outline to one shape, in that shape's own place, size and pose."""
        given = as_shape(shape)
        (outline,) = self.inverse_transform(self.transform([given]))
        found = match(self.template_, given, invariance=self.invariance)
        landings = self.template_.points + found.field
        if np.linalg.det(found.alignment[:, :2]) < 0:
            outline, landings = outline.transform(np.diag([1, -1])), landings[outline.reversal]
        return outline.transform(*self._similarity(outline.points, landings, outline.weights))

    def mahalanobis(self, X: Any) -> Floats:
        """How many standard deviations each shape is from the mean, off the modes' span too."""
        fields = self.deformations(X)
        return self.metric_.norm(fields)

    def score_samples(self, X: Any) -> Floats:
        """The log density of each shape under the Gaussian prior."""
        fields = self.deformations(X)
        return self.metric_.log_probability(fields)

    def sample(self, count: int = 1, seed: Seed = 0) -> list[Shape]:
        """Outlines with scores drawn from the prior."""
        check_is_fitted(self)
        check_count(count, "count", least=0)
        noise = as_generator(seed).standard_normal((count, len(self.metric_.modes)))
        return self.inverse_transform(noise * np.sqrt(self.metric_.variances))

    def as_distance(self) -> EmbeddedDistance:
        """The Mahalanobis distance between two shapes, for `pairwise_distances` and its kin."""
        check_is_fitted(self)
        return EmbeddedDistance(_Standardised(self))

    def _lay_on(
        self, template: Shape, shapes: Sequence[Shape], search: Collection[str]
    ) -> tuple[Floats, Iterator[Shape]]:
        """Move each shape onto the template. Returns where its points land, and the shapes."""
        pairs = [(0, 1 + index) for index in range(len(shapes))]
        matches = match_pairs([template, *shapes], pairs, self.n_jobs, invariance=search)
        fields, poses = zip(*((found.field, found.alignment) for found in matches), strict=True)
        flips = np.ones((len(shapes), 1, 2))
        flips[:, 0, 1] = np.sign(np.linalg.det(np.array(poses)[..., :2]))
        points = (template.points + np.array(fields)) * flips
        matrices, shifts = self._similarity(points, template.points, template.weights)
        moved = map(Shape.transform, shapes, matrices * flips, shifts)
        return points @ matrices.mT + shifts[:, None], moved

    def _similarity(self, points: Floats, onto: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """The Procrustes matrices and shifts for (..., n, 2) points, among those allowed.

        A scale makes the sizes equal.
        """
        shares, here, there = weights / weights.sum(), as_complex(points), as_complex(onto)
        centres, goal = here @ shares, there @ shares
        here, there = here - centres[..., None], there - goal
        turns = np.ones_like(centres)
        if "rotation" in self.invariance:
            turns = np.exp(1j * np.angle(np.vecdot(here, shares * there)))
        if "scale" in self.invariance:
            turns *= np.sqrt(abs(there) ** 2 @ shares / (abs(here) ** 2 @ shares))
        shifts = (goal if "translation" in self.invariance else centres) - turns * centres
        matrices = as_vectors(turns[..., None] * np.array([1, 1j])).mT
        return matrices, np.stack([shifts.real, shifts.imag], axis=-1)


@dataclass(frozen=True)
class _Standardised:
    """Shapes as coordinates in which a model's Gaussian is the standard one."""

    model: MeanModes

    def transform(self, X: Any) -> Floats:
        return self.model.metric_.standardise(self.model.deformations(X))


def _most_typical(shapes: Sequence[Shape]) -> Shape:
    """The shape whose proportions are nearest to the median ones."""
    traits = np.array([(each.perimeter / each.size, each.area / each.size**2) for each in shapes])
    departures = abs(traits - np.median(traits, axis=0))
    return shapes[(departures / np.maximum(departures.mean(axis=0), 1e-12)).sum(axis=1).argmin()]


def _evenly_sampled(shape: Shape) -> Shape:
    nodes = Nodes.of([shape])
    return nodes[0].transform(nodes.sizes[0], nodes.centres[0])
