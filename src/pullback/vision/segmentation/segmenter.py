"""Segmentation with a shape prior learned from masks."""

from collections.abc import Iterable, Iterator
from copy import copy
from functools import cached_property, reduce
from itertools import zip_longest
from operator import add
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from pullback.core.arrays import Bools
from pullback.core.blas import one_blas_thread
from pullback.core.display import PicturedEstimator
from pullback.core.errors import InputError
from pullback.data.shapes.collection import ShapeSet
from pullback.data.shapes.inputs import as_shape_set, as_shapes, naming, tracks_of
from pullback.data.shapes.packed import PackedMask
from pullback.data.shapes.shape import Shape
from pullback.shapes.metric.mean_modes import MeanModes
from pullback.shapes.metric.shape_metric import ShapeMetric
from pullback.vision.pictures import (
    Box,
    Window,
    as_box,
    as_picture,
    as_video,
    blur,
    box_of,
    resize,
    widened,
)
from pullback.vision.segmentation.appearance import ColourCounts
from pullback.vision.segmentation.examples import Examples, spaced_indices
from pullback.vision.segmentation.following import carry
from pullback.vision.segmentation.products import Gradient, as_product
from pullback.vision.segmentation.scene import Scene
from pullback.vision.segmentation.search import Search

_MAX_SHAPES = 2000
# The search sees the box at no more than this many pixels squared, and the last cut at this many.
_SEARCH_SIDE, _CUT_SIDE = 150, 600
# How far the object may reach past the box of a rough mask, as a share of its mean side.
_SLACK = 0.12
# The weight of colours seen in other pictures, beside the picture's own.
_HINT = 0.2
# An object that stands out less than this, against its first frame, is only the prior's guess.
_MIN_CONTRAST = 0.1


class Segmenter(PicturedEstimator, BaseEstimator):
    """Finds an object in an image, from a box or a rough mask, by what such objects look like.

    The training shapes that fit the image best, mirrored and turned as needed, evolve towards it
    under the learned metric. They are then the prior of a graph cut on colour, texture and edges,
    and stand in for the image where something hides the object.

    Args:
        metric: what outlines evolve under. None learns a `ShapeMetric` from the masks. A
            `ShapeMetric` or `MeanModes` is fitted on them unless it is fitted already, and with
            `MeanModes` the mean is the only starting shape. Or a name that `evolve` takes.
        n_jobs: workers for fitting, as in joblib.

    Attributes:
        metric_: the metric in use.
        examples_: the starting shapes and their poses.
        colours_: the colours of the training objects and backgrounds; None without images.
    """

    def __init__(self, metric: Any = None, n_jobs: int | None = None) -> None:
        self.metric = metric
        self.n_jobs = n_jobs

    @one_blas_thread
    def fit(self, masks: Any, images: Iterable[ArrayLike] | None = None) -> Self:
        """Learn from masks or closed outlines, in a flat list or in sequences.

        `images` are optional: one for each mask, or for each frame of the sequences in a row.
        """
        cases = as_shape_set(masks)
        # In a sequence an empty mask is a gap; on its own it is a mistake, which as_shapes names.
        frames = cases.frames()
        if not len(frames):
            raise InputError("every mask is empty; pass masks in which the object is non-zero")
        colours = None if images is None else _colours_of(cases, as_video(images, "images"))
        shapes = as_shapes(frames[spaced_indices(len(frames), _MAX_SHAPES)], self.n_jobs)
        if not all(shape.closed for shape in shapes):
            raise InputError("an open curve has no inside to segment; read it with closed=True")
        metric = (
            ShapeMetric(turning=None, n_jobs=self.n_jobs) if self.metric is None else self.metric
        )
        if isinstance(metric, ShapeMetric | MeanModes):
            is_fitted = hasattr(metric, "graph_") or hasattr(metric, "mean_")
            # The copy shares the model's arrays, and does not change if that is fitted again.
            metric = copy(metric) if is_fitted else clone(metric).fit(shapes)
        as_product(metric)  # Refuses an unknown metric now, and not at the first image.
        self.metric_, self.colours_ = metric, colours
        self.__dict__.pop("_gradients", None)
        self.examples_ = Examples.of([metric.mean_] if isinstance(metric, MeanModes) else shapes)
        return self

    @one_blas_thread
    def segment(self, image: ArrayLike, box: ArrayLike | None = None, mask: Any = None) -> Bools:
        """The object's (height, width) mask, hidden parts included.

        Args:
            image: RGB or grey, of any numeric type.
            box: (x, y, width, height) round the whole object, best tight. Nothing outside it is
                returned.
            mask: a rough mask or outline of the object.
        """
        check_is_fitted(self)
        pixels = as_picture(image)
        size = pixels.shape[:2]
        rough = None if mask is None else _rough_mask(mask, size)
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
        self, frames: Iterable[ArrayLike], box: ArrayLike | None = None, mask: Any = None
    ) -> Iterator[Bools]:
        """The object's mask in each frame of a video, one at a time.

        `box` or `mask` places it in the first frame, as in `segment`. In a frame where nothing
        stands out the mask is empty, and the object is looked for again where it was last seen.
        """
        stream = enumerate(as_video(frames))
        for _, frame in stream:
            last = self.segment(frame, box, mask)
            if not last.any():
                raise InputError("no object was found in the first frame; check the box or mask")
            before = as_picture(frame).copy()
            first_colours = last_colours = _colours_in(before, last)
            yield last.copy()
            break
        for number, frame in stream:
            with naming(f"frame {number}"):
                pixels = as_picture(frame)
                if pixels.shape[:2] != last.shape:
                    raise InputError(f"its size is {pixels.shape[:2]}, after {last.shape} before")
            carried = carry(last, before, pixels)
            bounds = widened(box_of(carried), _SLACK, last.shape)
            found = self._find(pixels, bounds, carried, first_colours + last_colours)
            colours = _colours_in(pixels, found) if found.any() else None
            if colours and colours.contrast >= _MIN_CONTRAST * first_colours.contrast:
                last, before, last_colours = found.copy(), pixels.copy(), colours
            else:
                found[:] = False
            yield found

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
        if not isinstance(self.metric_, ShapeMetric | MeanModes):
            return as_product(self.metric_)(shape)
        if example not in self._gradients:
            self._gradients[example] = as_product(self.metric_)(shape)
        return self._gradients[example]

    @cached_property
    def _gradients(self) -> dict[int, Gradient]:
        return {}


def _rough_mask(mask: Any, size: tuple[int, ...]) -> Bools:
    tracks = tracks_of(mask, [], sequences=False)
    if (count := sum(map(len, tracks))) > 1:
        raise InputError(f"the rough mask shows {count} objects; pass one, as `image == label`")
    if tracks[0].frames[0] is None:
        raise InputError("the rough mask is empty; mark the object in it, or give a box instead")
    return _drawn(tracks[0].frames[0], size)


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


def _colours_in(pixels: NDArray, mask: Bools) -> ColourCounts:
    window = Window.around(box_of(mask), mask.shape, _SEARCH_SIDE)
    return ColourCounts.of(window.picture(pixels), window.read(mask))


def _colours_of(cases: ShapeSet, images: Iterable[ArrayLike]) -> ColourCounts:
    def each() -> Iterator[ColourCounts]:
        frames = (frame for track in cases.tracks for frame in track.frames)
        missing: Any = object()
        for number, (frame, image) in enumerate(zip_longest(frames, images, fillvalue=missing)):
            if frame is missing or image is missing:
                raise InputError(f"give one image for each of the {cases.lengths.sum()} masks")
            if frame is not None:
                with naming(f"image {number}"):
                    pixels = as_picture(image)
                    yield _colours_in(pixels, _drawn(frame, pixels.shape[:2]))

    return reduce(add, each())
