"""The classical shape model: one mean outline, and the main ways in which shapes depart from it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from pullback.core.arrays import Floats
from pullback.core.blas import one_blas_thread
from pullback.core.counts import check_count
from pullback.core.display import PicturedEstimator
from pullback.core.errors import InputError
from pullback.core.sampling import evenly
from pullback.core.seeds import Seed, as_generator
from pullback.data.cases import take
from pullback.data.shapes.aliases import ShapeLike, ShapesLike
from pullback.data.shapes.inputs import as_shape, as_shapes
from pullback.data.shapes.shape import Shape
from pullback.metrics.euclidean import EmbeddedDistance
from pullback.shapes.distances.invariance import SIMILARITIES, checked_invariance
from pullback.shapes.graph.nodes import Nodes
from pullback.shapes.matching.knots import ADVANCE, LANDING_RING
from pullback.shapes.matching.pairs import match, match_pairs
from pullback.shapes.matching.result import Match
from pullback.shapes.matching.samples import REFINEMENT
from pullback.shapes.metric.local_metric import LocalMetric, weighted_pca
from pullback.shapes.sobolev import as_complex, as_vectors

# The template is the mean of a quarter of the shapes, and of this many at the least.
_TEMPLATE_STRIDE, _MIN_FOR_TEMPLATE = 4, 12
# A match has failed if it reaches less than this share of the shape's longest ring.
_MIN_COVERAGE = 0.9


class MeanModes(
    PicturedEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator
):
    """A mean outline, and the PCA of the deformations that take it to each training shape.

    A template starts as the most typical shape, and is moved twice by its average match to some of
    the others. The mean is the average of where it then lands on all of them, after Procrustes
    alignment. The PCA is in H¹. The order of the shapes changes no digit.

    Args:
        n_modes: how many modes are kept.
        invariance: what is no part of a shape, as in `match`.
        n_jobs: workers for tracing and matching, as in joblib.

    Attributes:
        mean_: the mean `Shape`.
        metric_: the `LocalMetric` at the mean, with `modes` and `variances`.
        explained_variance_ratio_: (n_modes,), each mode's share of the training shapes' variance.
        template_: the outline that is matched to new shapes. `mean_` has the same points, moved.

    Examples:
        >>> t = np.linspace(0, 2 * np.pi, 100, endpoint=False)
        >>> ovals = [np.c_[np.cos(t), width * np.sin(t)] for width in (0.5, 0.55, 0.6, 0.65)]
        >>> model = pb.MeanModes(n_modes=2).fit(ovals)
        >>> model.transform(ovals).shape
        (4, 2)
        >>> print(model.explained_variance_ratio_[0] > 0.95)
        True
    """

    takes = "shapes"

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

    def fit(self, X: ShapesLike, y: object = None) -> Self:
        """Find the mean and the modes.

        Args:
            X: shapes, masks or outlines.
            y: ignored.

        Returns:
            The model itself.
        """
        self._fit(X)
        return self

    def fit_transform(self, X: ShapesLike, y: object = None) -> Floats:
        """`fit`, then `transform`, without matching the shapes again.

        Args:
            X: shapes, masks or outlines.
            y: ignored.

        Returns:
            (shapes, n_modes) scores.
        """
        fields = self._fit(X)
        return self.metric_.scores(fields)

    def deformations(self, X: ShapesLike) -> Floats:
        """The field from the mean to each shape, once that is laid on the mean.

        Args:
            X: shapes, masks or outlines.

        Returns:
            (shapes, n, 2) displacements of `mean_.points`.
        """
        check_is_fitted(self)
        return self._align(self.template_, as_shapes(X, self.n_jobs)) - self.mean_.points

    def transform(self, X: ShapesLike) -> Floats:
        """Each shape's scores along the modes.

        Args:
            X: shapes, masks or outlines.

        Returns:
            (shapes, n_modes), in the mean's units.
        """
        fields = self.deformations(X)
        return self.metric_.scores(fields)

    def inverse_transform(self, scores: ArrayLike) -> list[Shape]:
        """The outlines that have given scores.

        Args:
            scores: (shapes, k) with k up to `n_modes`; the rest are zero.

        Returns:
            An outline for each row, where the mean lies.
        """
        check_is_fitted(self)
        try:
            rows = np.array(scores, float, ndmin=2)
        except (TypeError, ValueError) as error:
            raise InputError("scores must be numbers, in rows of one length") from error
        return [self.metric_.outline(row) for row in rows]

    def project(self, shape: ShapeLike) -> Shape:
        """The model's nearest outline to one shape.

        Args:
            shape: a shape, mask or outline.

        Returns:
            The outline, in that shape's own place, size and pose.
        """
        check_is_fitted(self)
        given = as_shape(shape)
        outline = self.metric_.outline(self.metric_.scores(self.deformations([given])[0]))
        found = match(self.template_, given, invariance=self.invariance)
        landings = _landings(found, "rotation" in self.invariance)
        if np.linalg.det(found.alignment[:, :2]) < 0:
            outline, landings = outline.transform(np.diag([1, -1])), landings[outline.reversal]
        return outline.transform(*self._similarity(outline.points, landings, outline.weights))

    def mahalanobis(self, X: ShapesLike) -> Floats:
        """How many standard deviations each shape is from the mean, off the modes' span too.

        Args:
            X: shapes, masks or outlines.

        Returns:
            (shapes,) distances.
        """
        fields = self.deformations(X)
        return self.metric_.norm(fields)

    def score_samples(self, X: ShapesLike) -> Floats:
        """The log density of each shape under the Gaussian prior.

        Args:
            X: shapes, masks or outlines.

        Returns:
            (shapes,) log densities, as in `LocalMetric.log_probability`.
        """
        fields = self.deformations(X)
        return self.metric_.log_probability(fields)

    def sample(self, count: int = 1, seed: Seed = 0) -> list[Shape]:
        """Outlines with scores drawn from the prior.

        Args:
            count: how many to draw.
            seed: a number or a NumPy generator.

        Returns:
            `count` outlines, where the mean lies.
        """
        check_is_fitted(self)
        check_count(count, "count", minimum=0)
        noise = as_generator(seed).standard_normal((count, len(self.metric_.modes)))
        return self.inverse_transform(noise * np.sqrt(self.metric_.variances))

    def as_distance(self) -> EmbeddedDistance:
        """The Mahalanobis distance between two shapes, for `pairwise_distances` and its kin."""
        check_is_fitted(self)
        return EmbeddedDistance(_Standardised(self))

    @property
    def _n_features_out(self) -> int:
        return len(self.metric_.modes)

    @one_blas_thread
    def _fit(self, X: ShapesLike) -> Floats:
        """Fit, and return `deformations(X)`."""
        check_count(self.n_modes, "n_modes")
        checked_invariance(self.invariance, SIMILARITIES)
        given = as_shapes(X, self.n_jobs)
        keys = [(shape.perimeter / shape.size, shape.points.tobytes()) for shape in given]
        order = np.array(sorted(range(len(given)), key=keys.__getitem__))
        shapes = take(given, order)
        mean = _most_typical(shapes)
        if "scale" in self.invariance:
            scale = np.mean([shape.size for shape in shapes]) / mean.size
            mean = mean.transform(scale, (1 - scale) * mean.centroid)
        some = take(given, evenly(order, max(len(order) // _TEMPLATE_STRIDE, _MIN_FOR_TEMPLATE)))
        # Poses are searched for once. After that the shapes lie on the mean, and are only refitted.
        for search in (self.invariance, ()):
            template = _evenly_sampled(mean)
            landings, laid = self._lay_on(template, some, search)
            mean, some = template.with_points(landings.mean(axis=0)), list(laid)
        self.template_ = _evenly_sampled(mean)
        landings = self._align(self.template_, shapes)
        self.mean_ = self.template_.with_points(landings.mean(axis=0))
        fields = landings - self.mean_.points
        self.metric_ = weighted_pca(self.mean_, fields, np.ones(len(fields)), self.n_modes)
        total = self.metric_.sobolev.inner(fields, fields).sum()
        self.explained_variance_ratio_ = (self.metric_.scores(fields) ** 2).sum(0) / (total or 1)
        return fields[np.argsort(order)]

    def _align(self, template: Shape, shapes: Sequence[Shape]) -> Floats:
        """Where the template's points land on each shape, once its pose is found and refitted."""
        laid = self._lay_on(template, shapes, self.invariance)[1]
        return self._lay_on(template, list(laid), ())[0]

    def _lay_on(
        self, template: Shape, shapes: Sequence[Shape], search: Collection[str]
    ) -> tuple[Floats, Iterator[Shape]]:
        """Move each shape onto the template. Returns where its points land, and the shapes."""
        pairs = [(0, 1 + index) for index in range(len(shapes))]
        matches = match_pairs([template, *shapes], pairs, self.n_jobs, invariance=search)
        placed = ((_landings(found, "rotation" in search), found.alignment) for found in matches)
        landings, poses = zip(*placed, strict=True)
        flips = np.ones((len(shapes), 1, 2))
        flips[:, 0, 1] = np.sign(np.linalg.det(np.array(poses)[..., :2]))
        points = np.array(landings) * flips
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

    def transform(self, X: ShapesLike) -> Floats:
        return self.model.metric_.standardise(self.model.deformations(X))


def _landings(found: Match, may_turn: bool) -> Floats:
    """Where the template's points go on a shape, reaching all of the shape's longest ring.

    A match pays nothing for what it skips on its target. On an outline that is much more ragged
    than the template it skips most, or shrinks to a point. Then equal shares of the two longest
    rings correspond, from the start that fits best.
    """
    source, target, knots = found.source, found.target, found.knots
    landings, lengths = source.points + found.field, target.ring_lengths
    advances = knots[knots[:, LANDING_RING] == lengths.argmax(), ADVANCE]
    if np.nansum(abs(advances)) >= _MIN_COVERAGE * lengths.max():
        return landings
    own = source.ring_index == source.ring_lengths.argmax()
    ring, count = target.select_rings(np.arange(len(lengths)) == lengths.argmax()), own.sum()
    aligned = as_complex(source.points[own] @ found.alignment[:, :2].T)
    aligned = aligned - aligned.mean()
    places = as_complex(ring.resample(count * (REFINEMENT if target.closed else 1)).points)
    score = np.abs if may_turn else np.real
    if target.closed:
        steps = np.arange(count) * REFINEMENT * int(np.sign(np.linalg.det(found.alignment[:, :2])))
        comb = np.zeros_like(places)
        comb[steps] = aligned
        # The circular correlation gives the fit of every start at once.
        start = score(np.fft.ifft(np.fft.fft(places) * np.fft.fft(comb).conj())).argmax()
        places = places.take(start + steps, mode="wrap")
    elif score(np.vdot(aligned, places[::-1])) > score(np.vdot(aligned, places)):
        places = places[::-1]
    landings[own] = as_vectors(places)
    return landings


def _most_typical(shapes: Sequence[Shape]) -> Shape:
    """The shape whose proportions are nearest to the median ones."""
    traits = np.array([(each.perimeter / each.size, each.area / each.size**2) for each in shapes])
    departures = abs(traits - np.median(traits, axis=0))
    return shapes[(departures / np.maximum(departures.mean(axis=0), 1e-12)).sum(axis=1).argmin()]


def _evenly_sampled(shape: Shape) -> Shape:
    nodes = Nodes.of([shape])
    return nodes[0].transform(nodes.sizes[0], nodes.centres[0])
