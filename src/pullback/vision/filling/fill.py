"""Masks for the frames between those that were drawn on."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pullback.core import limits
from pullback.core.errors import InputError
from pullback.core.progress import track
from pullback.data.shapes.inputs import naming
from pullback.shapes.graph.shape_graph import ShapeGraph
from pullback.shapes.morphing.morph import graph_of
from pullback.vision.filling.keys import Keys
from pullback.vision.filling.passage import Passage
from pullback.vision.pictures import as_picture, as_video

if TYPE_CHECKING:
    from pullback.shapes.metric.shape_metric import ShapeMetric

Video = Iterable[ArrayLike] | Mapping[int, ArrayLike]


class FilledFrame(NamedTuple):
    """One frame. Its confidence estimates the IoU with the truth, and is 1 on keys alone."""

    number: int
    mask: NDArray[Any]
    confidence: float


class FilledMasks(dict[int, NDArray[Any]]):
    """{frame number: mask}. `confidence` has the same keys; draw next where it is lowest."""

    confidence: dict[int, float]


def fill_masks(
    keys: Mapping[int, ArrayLike], frames: Video | None = None, metric: "ShapeMetric | None" = None
) -> FilledMasks:
    """A mask for every frame from the first key to the last. The keys come back unchanged.

    Args:
        keys: {frame number: mask or label image}. Each label is an object, which a key may lack.
            The masks made have the keys' type and values.
        frames: the video, RGB or grey, where `frames[k]` goes with key k. It may be a stream that
            starts at frame 0, such as `open_frames(path)`.
        metric: a `ShapeMetric` fitted on sequences of objects that move as these do.
    """
    masks = FilledMasks()
    masks.confidence = {}
    for number, mask, confidence in fill_frames(keys, frames, metric):
        masks[number], masks.confidence[number] = mask, confidence
    return masks


def fill_frames(
    keys: Mapping[int, ArrayLike], frames: Video | None = None, metric: "ShapeMetric | None" = None
) -> Iterator[FilledFrame]:
    """`fill_masks` as a stream, which holds only the frames from one key to the next."""
    graph, drawn = graph_of(metric), Keys.of(keys)
    numbers = range(drawn.numbers[0], drawn.numbers[-1] + 1)
    pictures = None
    if frames is not None:
        longest = np.diff(drawn.numbers).max(initial=0)
        limits.GAP_PIXELS.check(longest * np.prod(drawn.size), "The video between two keys")
        pictures = _pictures(frames, numbers, drawn.size)
    return track(_fill(drawn, pictures, graph), "Filling masks", len(numbers))


def _fill(
    keys: Keys, pictures: Iterator[NDArray[Any]] | None, graph: ShapeGraph | None
) -> Iterator[FilledFrame]:
    frames = [next(pictures)] if pictures else []
    yield FilledFrame(keys.numbers[0], keys.images[0].copy(), 1.0)
    for gap, (first, last) in enumerate(pairwise(keys.numbers)):
        if pictures:
            del frames[:-1]
            frames.extend(islice(pictures, last - first))
        if last - first > 1:
            yield from _fill_gap(keys, gap, frames, graph)
        yield FilledFrame(last, keys.images[gap + 1].copy(), 1.0)


def _fill_gap(
    keys: Keys, gap: int, frames: Sequence[NDArray[Any]], graph: ShapeGraph | None
) -> Iterator[FilledFrame]:
    """Each pixel goes to the object that is surest of it."""
    first, last = keys.numbers[gap : gap + 2]
    labels = sorted(keys.objects[gap].keys() | keys.objects[gap + 1].keys())
    passages = {label: Passage(keys, gap, label, frames, graph) for label in labels}
    for number in range(first + 1, last):
        image, surest, errors = keys.blank(), np.zeros(keys.size, np.float32), []
        for label, passage in passages.items():
            soft, error = passage.at(number - first)
            best = surest[passage.window]
            image[passage.window][soft > best] = label ^ keys.paper
            np.maximum(best, soft, out=best)
            errors.append(error)
        # Between empty keys too, nobody has looked.
        yield FilledFrame(number, image, float(np.exp(-np.mean(errors or [0.01]))))


def _pictures(frames: Video, numbers: range, size: tuple[int, ...]) -> Iterator[NDArray[Any]]:
    """The checked frames with those numbers, as grey or three colours."""
    stream: Iterator[Any]
    if isinstance(frames, Mapping):
        stream = map(frames.get, numbers)
    else:
        stream = islice(as_video(frames), numbers.start, None)
    for number in numbers:
        frame = next(stream, None)
        if frame is None:
            raise InputError(
                f"the video has no frame {number}, but the keys run from {numbers[0]} to "
                f"{numbers[-1]}; frames[k] goes with key k"
            )
        with naming(f"frame {number}"):
            picture = as_picture(frame)
            if picture.shape[:2] != size:
                raise InputError(
                    f"its size is {picture.shape[:2]}, but the masks have {size}; make them agree"
                )
        # A stream may decode every frame into the same buffer.
        yield picture.copy()
