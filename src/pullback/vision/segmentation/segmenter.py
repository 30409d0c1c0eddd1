"""Segmentation with a shape prior learned from masks."""

from collections.abc import Iterable, Iterator
from copy import copy
from functools import cached_property
from itertools import zip_longest
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from pullback.core.arrays import Bools
from pullback.core.blas import one_blas_thread
from pullback.core.display import PicturedEstimator
from pullback.core.errors import InputError
from pullback.core.parallel import run_tasks
from pullback.core.sampling import evenly
from pullback.data.shapes.aliases import SequencesLike, ShapeLike
from pullback.data.shapes.collection import ShapeSet
from pullback.data.shapes.inputs import as_shape_set, as_shapes, naming, tracks_of
from pullback.data.shapes.packed import PackedMask, pack, paint_labels
from pullback.data.shapes.shape import Shape
from pullback.shapes.metric.mean_modes import MeanModes
from pullback.shapes.metric.shape_metric import ShapeMetric
from pullback.vision.pictures import (
    Box,
    Window,
    as_box,
    as_frame,
    as_picture,
    as_video,
    blur,
    box_of,
    mask_error,
    resize,
    widened,
)
from pullback.vision.propagation.soft_masks import paint
from pullback.vision.segmentation.appearance import ColourCounts
from pullback.vision.segmentation.examples import Examples
from pullback.vision.segmentation.following import FollowedMasks, Follower
from pullback.vision.segmentation.inner_products import Gradient, MetricLike, as_product
from pullback.vision.segmentation.scene import Scene
from pullback.vision.segmentation.search import Search
from pullback.vision.trials import is_clear_gain

_MAX_SHAPES = 2000
# The search sees the box at no more than this many pixels squared, and the last cut at this many.
_SEARCH_SIDE, _CUT_SIDE = 150, 600
# How far the object may reach past the box of a rough mask, as a share of its mean side.
_SLACK = 0.12
# The weight of colours seen in other pictures, beside the picture's own.
_HINT = 0.2
# A learned metric is tried on this many of the last training shapes, if there are twice as many.
_TRIALS = 10


class Segmenter(PicturedEstimator, BaseEstimator):
    """Finds an object in an image, from a box or a rough mask, by what such objects look like.

    The training shapes that fit the image best, mirrored and turned as needed, evolve towards it.
    They are then the prior of a graph cut on colour, texture and edges, and stand in for the image
    where something hides the object.

    Args:
        metric: what outlines evolve under. None learns a `ShapeMetric` from the masks. A
            `ShapeMetric` or `MeanModes` is fitted on them unless it is fitted already, and with
            `MeanModes` the mean is the only starting shape. Or a name that `evolve` takes.
        n_jobs: workers, as in joblib.

    Attributes:
        metric_: the metric, fitted.
        uses_metric_: false if `metric_` is a `ShapeMetric` that did not find held-out training
            shapes clearly better than H¹, which is then used instead.
        examples_: the starting shapes and their poses.
        colours_: the colours of the training objects and backgrounds; None without images.

    Examples:
        >>> walk = pb.Walker.person(0).masks(6, size=64)
        >>> found = pb.Segmenter().fit(walk[:5]).segment(200.0 * walk[5], mask=walk[4])
        >>> bool((found ^ walk[5]).sum() < 0.1 * walk[5].sum())
        True

    References:
        Charpiat, "Learning shape metrics based on deformations and transport".
        Chambolle, "Total variation minimization and a class of binary MRF models", 2005.
    """

    def __init__(self, metric: MetricLike | None = None, n_jobs: int | None = None) -> None:
        self.metric = metric
        self.n_jobs = n_jobs

    @one_blas_thread
    def fit(self, masks: SequencesLike, images: Iterable[ArrayLike] | None = None) -> Self:
        """Learn what such objects look like.

        Args:
            masks: (height, width) masks or closed outlines, in a flat list or in sequences.
            images: optionally one for each mask, or for each frame of the sequences in a row.

        Returns:
            This segmenter.
        """
        cases = as_shape_set(masks)
        # In a sequence an empty mask is a gap; on its own it is a mistake, which as_shapes names.
        frames = cases.frames()
        if not len(frames):
            raise InputError("every mask is empty; pass masks in which the object is non-zero")
        colours = None if images is None else _colours_of(cases, as_video(images, "images"))
        shapes = as_shapes(frames[evenly(np.arange(len(frames)), _MAX_SHAPES)], self.n_jobs)
        if not all(shape.closed for shape in shapes):
            raise InputError("an open curve has no inside to segment; read it with closed=True")
        metric = self.metric or ShapeMetric(turning=None, n_jobs=self.n_jobs)
        is_tried = isinstance(metric, ShapeMetric) and len(shapes) >= 2 * _TRIALS
        known = shapes[:-_TRIALS] if is_tried else shapes
        is_fitted = hasattr(metric, "graph_") or hasattr(metric, "mean_")
        if isinstance(metric, ShapeMetric | MeanModes):
            # The copy shares the model's arrays, and does not change if that is fitted again.
            metric = copy(metric) if is_fitted else clone(metric).fit(known)
        as_product(metric)  # Refuses an unknown metric now, and not at the first image.
        self.metric_, self.colours_ = metric, colours
        self.uses_metric_ = not isinstance(metric, ShapeMetric)
        if is_tried:
            self.uses_metric_ = self._metric_helps(known, shapes[-_TRIALS:])
            if isinstance(metric, ShapeMetric) and not is_fitted:
                metric.partial_fit(shapes[-_TRIALS:])
        self.__dict__.pop("_gradients", None)
        self.examples_ = Examples.of([metric.mean_] if isinstance(metric, MeanModes) else shapes)
        return self

    @one_blas_thread
    def segment(
        self, image: ArrayLike, box: ArrayLike | None = None, mask: ShapeLike | None = None
    ) -> Bools:
        """Find one object.

        Args:
            image: (height, width) grey or (height, width, 3) RGB, of any numeric type.
            box: (x, y, width, height) round the whole object, best tight. Nothing outside it is
                returned.
            mask: a rough mask or outline of the object.

        Returns:
            The object's (height, width) mask, hidden parts included.
        """
        check_is_fitted(self)
        pixels = as_picture(image)
        size = pixels.shape[:2]
        objects = {} if mask is None else _objects(mask, size)
        if len(objects) > 1:
            raise InputError(
                f"the rough mask shows {len(objects)} objects; pass one, as `image == label`"
            )
        rough = next((each.unpack() for each in objects.values()), None)
        if box is not None:
            bounds = as_box(box, size)
        elif rough is not None:
            bounds = widened(box_of(rough), _SLACK, size)
        else:
            raise InputError("say where the object is, with box=(x, y, width, height) or a mask")
        if rough is not None:
            rough = _within(rough, bounds)
            if not rough.any():
                raise InputError("the rough mask lies outside the box; give one or the other")
        return self._find(pixels, bounds, rough, self.colours_)

    def follow(
        self,
        frames: Iterable[ArrayLike],
        box: ArrayLike | None = None,
        mask: ShapeLike | None = None,
    ) -> FollowedMasks:
        """Follow objects through a video.

        Args:
            frames: pictures of one size, as `segment` takes them; they may come from a stream.
            box: (x, y, width, height) round the object in the first frame, if there is no `mask`.
            mask: the first frame's mask, outline or label image, which comes back unaltered.

        Returns:
            An iterator of (height, width) masks, or of label images if `mask` has several labels.
            Its list `confidence` gains each frame's estimated IoU. An object that is lost has no
            pixels and a confidence of 0, and is looked for again where it was last seen.
        """
        check_is_fitted(self)
        return FollowedMasks(self._follow(iter(as_video(frames)), box, mask))

    def _follow(
        self, frames: Iterator[ArrayLike], box: ArrayLike | None, mask: ShapeLike | None
    ) -> Iterator[tuple[NDArray[Any], dict[int, float]]]:
        if (frame := next(frames, None)) is None:
            return
        first = as_picture(frame).copy()
        size = first.shape[:2]
        if mask is None and not (found := self.segment(first, box)).any():
            raise InputError("no object was found in the first frame; check the box")
        objects = _objects(found if mask is None else mask, size)
        dtype = bool if len(objects) == 1 else np.min_scalar_type(max(objects))
        tasks = [(self._find_again, first, each) for each in objects.values()]
        followers = list(run_tasks(Follower, tasks, self.n_jobs, local=True))
        # What was found from a box is no surer than the prior is steady.
        doubt = followers[0].stray if mask is None else 0
        yield paint_labels(objects, np.zeros(size, dtype)), dict.fromkeys(objects, 1.0 - doubt)
        for number, frame in enumerate(frames, 1):
            picture, image = as_frame(frame, number, size), np.zeros(size, dtype)
            steps = [(each, picture) for each in followers]
            advanced = run_tasks(Follower.advance, steps, self.n_jobs, local=True)
            masks = dict(zip(objects, advanced, strict=True))
            paint(image, masks.items())
            yield image, {k: (1 - doubt) * float(np.exp(-m.error)) for k, m in masks.items()}

    def _find_again(self, pixels: NDArray[Any], rough: Bools, colours: ColourCounts) -> Bools:
        return self._find(pixels, widened(box_of(rough), _SLACK, rough.shape), rough, colours)

    def _metric_helps(self, known: list[Shape], held_out: list[Shape]) -> bool:
        """Whether it beats H¹ at finding unseen shapes, in noise and behind a bar."""
        self.examples_, rng, gains = Examples.of(known), np.random.default_rng(0), []
        self.__dict__.pop("_gradients", None)
        for shape in held_out:
            scale = 60 / np.ptp(shape.points, axis=0).max()
            truth = shape.transform(scale, 10 - scale * shape.points.min(axis=0)).to_mask((80, 80))
            picture, top = truth + rng.normal(0, 0.4, truth.shape), rng.integers(10, 60)
            picture[top : top + 10] -= truth[top : top + 10]
            box, errors = box_of(truth) if truth.any() else (0, 0, 80, 80), []
            for self.uses_metric_ in (False, True):
                errors.append(mask_error(self._find(picture[..., None], box, None, None), truth))
            gains.append(errors[0] - errors[1])
        return is_clear_gain(gains)

    def _find(
        self, pixels: NDArray, bounds: Box, rough: Bools | None, colours: ColourCounts | None
    ) -> Bools:
        def scene_in(window: Window, guess: NDArray) -> Scene:
            picture = window.picture(pixels)
            hint = 0.0 if colours is None else _HINT * colours.evidence(picture)
            return Scene.of(picture, guess, window.covered(bounds), hint)

        window = Window.around(bounds, pixels.shape, _SEARCH_SIDE)
        box = window.corners(bounds if rough is None else box_of(rough))
        drawn = None if rough is None else blur(window.read(rough), 1.5)
        guess = self.examples_.typical(box, window.size) if drawn is None else drawn
        scene = scene_in(window, guess)
        search = Search(scene, self.examples_, self._product, box, window.corners(bounds), drawn)
        found = search.run(guess)
        levels, fine = found.levels, Window.around(bounds, pixels.shape, _CUT_SIDE)
        if fine.size[0] > 1.3 * window.size[0]:
            levels = found.refined(scene_in(fine, resize(levels > 0, fine.size)))
        return _within(window.paste(levels, pixels.shape), bounds)

    def _product(self, example: int, shape: Shape) -> Gradient:
        """The metric at an example. A model's is dear to find, and is kept for later images."""
        if not (self.uses_metric_ and isinstance(self.metric_, ShapeMetric | MeanModes)):
            return as_product(self.metric_ if self.uses_metric_ else "h1")(shape)
        if example not in self._gradients:
            self._gradients[example] = as_product(self.metric_)(shape)
        return self._gradients[example]

    @cached_property
    def _gradients(self) -> dict[int, Gradient]:
        return {}


def _objects(mask: ShapeLike, size: tuple[int, ...]) -> dict[int, PackedMask]:
    """The objects of a mask, outline or label image, by label."""
    tracks = tracks_of(mask, [], sequences=False)
    if tracks[0].frames[0] is None:
        raise InputError("the rough mask is empty; mark the object in it, or give a box instead")
    frames = [(track.key, frame) for track in tracks for frame in track.frames if frame is not None]
    return {
        key if isinstance(key, int) and len(tracks) > 1 else place: packed
        for place, (key, frame) in enumerate(frames, 1)
        if (packed := pack(_drawn(frame, size)))
    }


def _drawn(frame: Shape | PackedMask, size: tuple[int, ...]) -> Bools:
    rough = frame.to_mask(size) if isinstance(frame, Shape) else frame.unpack()
    if rough.shape != size:
        raise InputError(
            f"the mask's size is {rough.shape} and the image's {size}; make them equal"
        )
    if not rough.any():
        raise InputError("the outline covers no pixel of the image; give it in pixels, as x, y")
    return rough


def _within(mask: Bools, box: Box) -> Bools:
    x, y, width, height = box
    kept = np.zeros_like(mask)
    kept[y : y + height, x : x + width] = mask[y : y + height, x : x + width]
    return kept


def _colours_of(cases: ShapeSet, images: Iterable[ArrayLike]) -> ColourCounts:
    frames = (frame for track in cases.tracks for frame in track.frames)
    missing: Any = object()
    total = np.zeros(1)
    for number, (frame, image) in enumerate(zip_longest(frames, images, fillvalue=missing)):
        if frame is missing or image is missing:
            raise InputError(f"give one image for each of the {cases.lengths.sum()} masks")
        if frame is not None:
            with naming(f"image {number}"):
                pixels = as_picture(image)
                total = total + ColourCounts.around(pixels, _drawn(frame, pixels.shape[:2])).counts
    return ColourCounts(total)
