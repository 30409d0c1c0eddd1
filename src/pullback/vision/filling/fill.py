"""Masks for the frames between those that were drawn on."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from itertools import count, islice, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pullback.core import limits
from pullback.core.errors import InputError
from pullback.core.memory import check_memory
from pullback.core.parallel import run_tasks
from pullback.core.progress import track
from pullback.shapes.graph.shape_graph import HasGraph
from pullback.shapes.morphing.morph import graph_of
from pullback.vision.filling.gap import GapFiller
from pullback.vision.filling.guidance import checked_guide
from pullback.vision.filling.keys import Keys
from pullback.vision.filling.lineage import families
from pullback.vision.filling.outlines import Guide
from pullback.vision.pictures import as_frame, as_video
from pullback.vision.propagation.propagator import MaskPropagator
from pullback.vision.propagation.soft_masks import SoftMask, paint

Video = Iterable[ArrayLike] | Mapping[int, ArrayLike]

# Bytes for each pixel: while a frame is made, and for each frame that is held beside its picture.
_WORKING_BYTES, _HELD_BYTES = 64, 8


class FilledFrame(NamedTuple):
    """One frame of `fill_frames`.

    Attributes:
        number: the frame's number.
        mask: its mask or label image, in the form of the keys.
        confidence: an estimate of its IoU with the truth; 1 on keys alone, 0 if all is lost.

    Examples:
        >>> next(pb.fill_frames({3: np.eye(4, dtype=bool)})).number
        3
    """

    number: int
    mask: NDArray[Any]
    confidence: float


class FilledMasks(dict[int, NDArray[Any]]):
    """{frame number: mask}, as `fill_masks` gives them.

    Attributes:
        confidence: {frame number: estimated IoU with the truth}. Draw next where it is lowest.

    Examples:
        >>> walk = pb.Walker.person(0).masks(3)
        >>> masks = pb.fill_masks({0: walk[0], 2: walk[2]})
        >>> min(masks, key=masks.confidence.get)
        1
    """

    confidence: dict[int, float]


def fill_masks(
    keys: Mapping[int, ArrayLike],
    frames: Video | None = None,
    metric: HasGraph | None = None,
    *,
    extend: bool = True,
    n_jobs: int | None = None,
) -> FilledMasks:
    """A mask for every frame of a video, or without one, from the first key to the last.

    Args:
        keys: {frame number: (height, width) mask or label image}. Each label is an object, which
            may come, go or divide. Labels that are numbered anew in each key are linked.
        frames: the video, RGB or grey, where `frames[k]` goes with key k. It may be a stream that
            starts at frame 0, such as `open_frames(path)`.
        metric: a `ShapeMetric` fitted on sequences of objects that move as these do. It is used
            if it helps to fill its own training sequences.
        extend: whether to follow the objects through the `frames` beyond the outer keys.
        n_jobs: workers, as in joblib.

    Returns:
        {frame number: mask} in rising order, with a `confidence` for each. The keys come back
        unchanged, and the masks made have their type and values.

    Examples:
        >>> walk = pb.Walker.person(0).masks(6)
        >>> list(pb.fill_masks({1: walk[1], 4: walk[4]}))
        [1, 2, 3, 4]
        >>> list(pb.fill_masks({1: walk[1]}, frames=100.0 * walk))
        [0, 1, 2, 3, 4, 5]
    """
    drawn, masks = Keys(keys), FilledMasks()
    masks.confidence = {}
    total = len(frames) if extend and isinstance(frames, Sized) else len(drawn.span)
    working, each = _WORKING_BYTES * np.prod(drawn.size), drawn.blank().nbytes
    remedy = "take the masks one at a time from fill_frames"
    check_memory(working + total * each, f"Holding {total:,} masks", remedy)
    for number, mask, confidence in _fill(drawn, frames, metric, extend, n_jobs):
        masks[number], masks.confidence[number] = mask, confidence
        # A stream does not tell its length.
        check_memory(working + min(len(masks) * each, 1 << 27), "Holding more masks", remedy)
    return masks


def fill_frames(
    keys: Mapping[int, ArrayLike],
    frames: Video | None = None,
    metric: HasGraph | None = None,
    *,
    extend: bool = True,
    n_jobs: int | None = None,
) -> Iterator[FilledFrame]:
    """`fill_masks` as a stream, which holds only the frames from one key to the next.

    Args:
        keys, frames, metric, extend, n_jobs: as in `fill_masks`.

    Returns:
        An iterator of (number, mask, confidence), in rising order.

    Examples:
        >>> walk = pb.Walker.person(0).masks(3)
        >>> [number for number, mask, confidence in pb.fill_frames({0: walk[0], 2: walk[2]})]
        [0, 1, 2]
    """
    return _fill(Keys(keys), frames, metric, extend, n_jobs)


def _fill(
    keys: Keys, frames: Video | None, metric: HasGraph | None, extend: bool, n_jobs: int | None
) -> Iterator[FilledFrame]:
    guide = checked_guide(graph_of(metric), np.diff(keys.numbers), n_jobs)
    pixels, numbers = int(np.prod(keys.size)), keys.span
    check_memory(_WORKING_BYTES * pixels, "Filling one frame", "scale the masks down")
    if frames is None:
        return track(_from_keys(keys, None, guide, n_jobs), "Filling masks", len(numbers))
    longest = np.diff(keys.numbers).max(initial=0)
    limits.GAP_PIXELS.check(longest * pixels, "The video between two keys")
    start = _first_frame(frames, keys) if extend else numbers.start
    pictures = _pictures(frames, keys, start, max(longest, numbers.start - start) + 1)
    filled = _from_keys(keys, pictures, guide, n_jobs, numbers.start - start)
    if extend:
        return track(filled, "Filling masks", len(frames) if isinstance(frames, Sized) else None)
    return track(islice(filled, len(numbers)), "Filling masks", len(numbers))


def _from_keys(
    keys: Keys,
    pictures: Iterator[NDArray[Any]] | None,
    guide: Guide | None,
    n_jobs: int | None,
    lead: int = 0,
) -> Iterator[FilledFrame]:
    """The `lead` frames before the first key, the keys and their gaps, and the frames after."""
    frames = list(islice(pictures or (), lead + 1))
    if lead:
        yield from reversed(list(_beyond(keys, 0, frames[-1], frames[-2::-1], -1, n_jobs)))
    yield FilledFrame(keys.numbers[0], keys.images[0].copy(), 1.0)
    for gap, (first, last) in enumerate(pairwise(keys.numbers)):
        del frames[:-1]
        frames.extend(islice(pictures or (), last - first))
        if last - first > 1:
            yield from _between(keys, gap, frames, guide, n_jobs)
        yield FilledFrame(last, keys.images[gap + 1].copy(), 1.0)
    if pictures:
        yield from _beyond(keys, -1, frames[-1], pictures, 1, n_jobs)


def _between(
    keys: Keys, gap: int, frames: Sequence[NDArray[Any]], guide: Guide | None, n_jobs: int | None
) -> Iterator[FilledFrame]:
    (first, last), values = keys.numbers[gap : gap + 2], keys.values_after(gap)
    members = families(*keys.objects[gap : gap + 2])
    tasks = [(keys, gap, family, frames, guide, n_jobs) for family in members]
    fillers = list(run_tasks(GapFiller, tasks, n_jobs, local=True))

    def frame(number: int) -> FilledFrame:
        found = (each for filler in fillers for each in filler.at(number - first))
        return _painted(keys, number, ((values[label], mask) for label, mask in found))

    return run_tasks(frame, zip(range(first + 1, last)), n_jobs, local=True)


def _beyond(
    keys: Keys,
    key: int,
    start: NDArray[Any],
    frames: Iterable[NDArray[Any]],
    way: int,
    n_jobs: int | None,
) -> Iterator[FilledFrame]:
    """The objects of an outer key, followed from its frame `start` through the `frames`."""
    values, propagators = keys.values[key].values(), list[MaskPropagator]()
    for number, frame in zip(count(keys.numbers[key] + way, way), frames, strict=False):
        propagators = propagators or [MaskPropagator(start, m) for m in keys.objects[key].values()]
        tasks = [(each, frame) for each in propagators]
        found = run_tasks(MaskPropagator.advance, tasks, n_jobs, local=True)
        filled = _painted(keys, number, zip(values, found, strict=True))
        # With nothing to follow, nothing says that the frame is empty.
        yield filled if propagators else filled._replace(confidence=0.0)


def _painted(keys: Keys, number: int, objects: Iterable[tuple[int, SoftMask]]) -> FilledFrame:
    image = keys.blank()
    confidence = paint(image, ((keys.pixel(label), mask) for label, mask in objects))
    return FilledFrame(number, image, confidence)


def _first_frame(frames: Video, keys: Keys) -> int:
    """Where following backwards from the first key ends. The frames up to there must be held."""
    first, start = keys.numbers[0], 0
    if isinstance(frames, Mapping):
        start = next(number for number in count(first, -1) if number - 1 not in frames)
    if first - start <= (max_held := int(limits.GAP_PIXELS.most // np.prod(keys.size))):
        return start
    message = f"objects are followed back to frame {first - max_held} only; draw an earlier key"
    warnings.warn(message, stacklevel=4)
    return first - max_held


def _pictures(frames: Video, keys: Keys, start: int, held: int) -> Iterator[NDArray[Any]]:
    """The checked frames from number `start` on, of which `held` are in memory at once."""
    stream: Iterator[Any]
    if isinstance(frames, Mapping):
        stream = map(frames.get, count(start))
    else:
        stream = islice(as_video(frames), start, None)
    number = start
    while (frame := next(stream, None)) is not None:
        picture = as_frame(frame, number, keys.size)
        if number == start:
            needed = held * (picture.nbytes + _HELD_BYTES * np.prod(keys.size))
            check_memory(needed, f"Following through {held:,} frames", "draw more keys")
        yield picture
        number += 1
    if number <= keys.numbers[-1]:
        raise InputError(
            f"the video has no frame {number}, but the keys run from {keys.numbers[0]} to "
            f"{keys.numbers[-1]}; frames[k] goes with key k"
        )
