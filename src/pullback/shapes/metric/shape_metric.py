"""A metric on the deformations of every shape, learned from examples."""

from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from pullback.core.arrays import Floats, Ints
from pullback.core.blas import one_blas_thread
from pullback.core.counts import check_count, check_positive
from pullback.core.display import PicturedEstimator
from pullback.core.errors import InputError
from pullback.data.shapes.aliases import SequencesLike, ShapeLike, ShapesLike
from pullback.data.shapes.inputs import as_sequences, as_shape, as_shape_set
from pullback.data.shapes.shape import Shape
from pullback.shapes.graph.connection import carry_field
from pullback.shapes.graph.correspondence import Correspondence, correspond
from pullback.shapes.graph.frames import runs_of, training_frames
from pullback.shapes.graph.nodes import Nodes
from pullback.shapes.graph.shape_graph import ENTRIES, ShapeGraph
from pullback.shapes.graph.thumbnails import thumbnails
from pullback.shapes.metric.distance import GraphDistance
from pullback.shapes.metric.kernel_density import KernelDensity
from pullback.shapes.metric.local_metric import LocalMetric, weighted_pca
from pullback.shapes.metric.reference_basis import ReferenceBasis
from pullback.shapes.metric.transport import Neighbourhood
from pullback.shapes.metric.transport_choice import best_turning, held_out_scores, motion_explained
from pullback.shapes.morphing.morph import morph
from pullback.shapes.sobolev import Sobolev


class ShapeMetric(PicturedEstimator, BaseEstimator):
    """Learns how shapes deform, and gives the metric that says so at any shape.

    Close shapes are matched into a graph. The metric at a shape is the weighted H¹ PCA of the
    deformations observed near it, each transported along its most reliable path. Position and size
    do not matter; orientation does.

    Args:
        n_modes: how many modes each local metric has.
        turning: how vectors are transported. None keeps their direction; a number turns them with
            the outline, on average over that share of the shape's size; "auto" turns them if
            that explains clearly more held-out motion, at the scale that explains most.
        smoothing: ε, to weigh neighbours by solving (I + εΔ) C = C⁰ for the local covariances.
            None weighs each by its path's reliability.
        n_jobs: workers, as in joblib.

    Attributes:
        graph_: the training shapes and their matches.
        names_, lengths_: the name and number of frames of each training sequence.
        frame_nodes_: the graph's node for each training frame, or -1 if it is empty.
        turning_: the transport in use, as `turning`.
        turning_scores_: with "auto", (turning, share of held-out motion explained) for each tried.

    Examples:
        >>> walk = pb.Walker().masks(12, size=64)
        >>> metric = pb.ShapeMetric(n_modes=5).fit([walk])
        >>> metric.at(walk[3])
        LocalMetric(5 modes at Shape(...))

    References:
        Charpiat, "Estimating metrics suitable to an empirical manifold of shapes", 2011.
    """

    takes = "shapes"

    def __init__(
        self,
        n_modes: int = 20,
        turning: float | str | None = "auto",
        smoothing: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_modes = n_modes
        self.turning = turning
        self.smoothing = smoothing
        self.n_jobs = n_jobs

    @one_blas_thread
    def fit(self, sequences: SequencesLike, y: object = None) -> Self:
        """Learn how the shapes deform. An empty frame is a gap, across which nothing is learned.

        Args:
            sequences: a list of sequences of masks or outlines, or one flat list in no order.
            y: ignored.

        Returns:
            The metric itself.
        """
        return self._learn(sequences, None)

    def partial_fit(self, sequences: SequencesLike, y: object = None) -> Self:
        """Add sequences or shapes, without matching the old ones again.

        Args:
            sequences: as in `fit`.
            y: ignored.

        Returns:
            The metric itself.
        """
        return self._learn(sequences, getattr(self, "graph_", None))

    @one_blas_thread
    def at(self, shape: ShapeLike) -> LocalMetric:
        """The metric at any shape, seen or not.

        Args:
            shape: a shape, mask or outline.

        Returns:
            The local metric, on the shape's own points and in its own units.
        """
        check_is_fitted(self)
        given = as_shape(shape)
        place, near = self._near(given)
        fields, weights = near.main_deformations(self.turning_, self.smoothing, self.n_modes)
        return weighted_pca(given, _on_shape(fields, place, given), weights, self.n_modes)

    def distribution(self, shape: ShapeLike, bandwidth: float | None = None) -> KernelDensity:
        """The deformations transported to a shape, as a kernel density.

        Args:
            shape: a shape, mask or outline.
            bandwidth: in the shape's units; by default, the root of the local metric's floor.

        Returns:
            The density, with `log_probability`, `sample` and `metric`.
        """
        check_is_fitted(self)
        if bandwidth is not None:
            check_positive(bandwidth, "bandwidth")
        given = as_shape(shape)
        place, near = self._near(given)
        fields, weights = near.deformations(self.turning_, self.smoothing)
        fields = _on_shape(fields, place, given)
        if not len(fields):
            fields, weights = np.zeros((1, *given.points.shape)), np.ones(1)
        bandwidth = bandwidth or weighted_pca(given, fields, weights, self.n_modes).floor ** 0.5
        return KernelDensity(Sobolev(given), fields, weights, bandwidth)

    def correspond(self, a: ShapeLike, b: ShapeLike) -> Correspondence:
        """Where each place on `a` goes on `b`, along the most reliable path through the graph.

        Args:
            a, b: shapes, masks or outlines.

        Returns:
            The correspondence, which maps points and transports fields.
        """
        check_is_fitted(self)
        return correspond(self.graph_, as_shape(a), as_shape(b), self.turning_)

    def morph(self, a: ShapeLike, b: ShapeLike, steps: int = 10) -> list[Shape]:
        """The path from `a` to `b` by way of the training shapes; see `morph`.

        Args:
            a, b: shapes, masks or outlines.
            steps: how many shapes, both ends included.

        Returns:
            The shapes on the way.
        """
        return morph(a, b, steps, self)

    def distance(self, a: ShapeLike, b: ShapeLike) -> float:
        """The length, under the learned metric, of the shortest path from `a` to `b` in the graph.

        For many pairs, pass the fitted metric to `pairwise_distances`.

        Args:
            a, b: shapes, masks or outlines.

        Returns:
            The length, in standard deviations of the motion between frames.
        """
        distance = self.as_distance()
        return float(distance.paired(*distance.prepare([as_shape(a)], [as_shape(b)]))[0])

    def as_distance(self) -> GraphDistance:
        """`distance` as a `Distance`, for `pairwise_distances` and its kin."""
        check_is_fitted(self)
        return self._distance

    def coefficients(self, sequence: ShapesLike) -> Floats:
        """Each step of a sequence, seen or not, in `reference_basis`.

        Args:
            sequence: masks or outlines of one object.

        Returns:
            (frames - 1, n_modes), with NaN at gaps.
        """
        return self.reference_basis.transform(sequence, self.n_jobs)

    @cached_property
    def reference_basis(self) -> ReferenceBasis:
        """One set of modes for all shapes. It is built on first use, by one match a node."""
        check_is_fitted(self)
        return ReferenceBasis.of(self.graph_, self.n_modes, self.n_jobs)

    def score(self, sequences: SequencesLike, y: object = None) -> float:
        """The share of the sequences' next-frame normal motion that the local modes explain.

        Args:
            sequences: a list of sequences of masks or outlines.
            y: ignored.

        Returns:
            A share from 0 to 1, pooled over all steps.
        """
        runs = (run for each in as_sequences(sequences, self.n_jobs) for run in runs_of(each))
        steps = (step for run in runs for step in pairwise(run))
        return motion_explained(steps, lambda shape: self.at(shape).modes)

    def training_shape(self, sequence: int = 0, frame: int = 0) -> Shape:
        """A shape that was trained on, as the graph keeps it: resampled, and without specks.

        Args:
            sequence, frame: which one, counted from 0.

        Returns:
            The shape, in its own place and units.
        """
        check_is_fitted(self)
        check_count(sequence, "sequence", minimum=0)
        check_count(frame, "frame", minimum=0)
        if sequence >= len(self.lengths_):
            raise InputError(
                f"there is no sequence {sequence}; choose from 0 to {len(self.lengths_) - 1}"
            )
        name, length = self.names_[sequence], self.lengths_[sequence]
        if frame >= length:
            raise InputError(f"{name} has no frame {frame}; choose from 0 to {length - 1}")
        node, nodes = self.frame_nodes_[self.lengths_[:sequence].sum() + frame], self.graph_.nodes
        if node < 0:
            raise InputError(f"frame {frame} of {name} is empty; choose another")
        return nodes.placed(node, nodes.sizes[node], nodes.centres[node])

    @cached_property
    def _distance(self) -> GraphDistance:
        return GraphDistance(self.graph_, self.n_modes, self.turning_, self.smoothing, self.n_jobs)

    def _learn(self, sequences: SequencesLike, old: ShapeGraph | None) -> Self:
        check_count(self.n_modes, "n_modes")
        if self.turning not in ("auto", None):
            check_positive(self.turning, 'turning, unless "auto" or None,')
        if self.smoothing is not None:
            check_positive(self.smoothing, "smoothing")
        cases = as_shape_set(sequences)
        names, lengths = cases.names, cases.lengths
        frames, frame_nodes = training_frames(as_sequences(cases, self.n_jobs), self.n_jobs)
        graph = ShapeGraph.build(frames, bool(lengths.max() == 1), old, self.n_jobs)
        scores = [] if old is None else self.turning_scores_
        # A few more frames do not change which transport is best.
        if self.turning == "auto" and (not scores or len(frames.nodes) > len(graph.nodes) / 2):
            scores = held_out_scores(graph, self.n_jobs)
        if old is not None:
            frame_nodes[frame_nodes >= 0] += len(old.nodes)
            frame_nodes = np.append(self.frame_nodes_, frame_nodes)
            names, lengths = np.append(self.names_, names), np.append(self.lengths_, lengths)
        self.graph_: ShapeGraph = graph
        self.names_: NDArray[np.str_] = names
        self.lengths_: Ints = lengths
        self.frame_nodes_: Ints = frame_nodes
        self.turning_scores_: list[tuple[float | None, float]] = scores
        self.turning_ = best_turning(scores) if isinstance(self.turning, str) else self.turning
        for cached in ("reference_basis", "_distance"):
            self.__dict__.pop(cached, None)
        return self

    def _near(self, shape: Shape) -> tuple[Nodes, Neighbourhood]:
        """The shape as a node, and the training shapes near it."""
        place = Nodes.of([shape])
        (entries,) = self.graph_.index.nearest(thumbnails(place), ENTRIES)
        return place, Neighbourhood.around(self.graph_, place[0], entries)


def _on_shape(fields: Floats, place: Nodes, shape: Shape) -> Floats:
    """Fields on a shape's node, as fields on the shape itself. Specks move with what is nearest."""
    node, size = place[0], place.sizes[0]
    positions = node.locate((shape.points - place.centres[0]) / size)
    return size * carry_field(fields, node, shape, positions, None)
