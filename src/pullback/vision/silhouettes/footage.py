"""From the video of a fixed camera to one track of silhouettes for each moving object."""

import os
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pullback.core import limits
from pullback.core.errors import InputError
from pullback.core.progress import track
from pullback.data.shapes.collection import ShapeSet
from pullback.data.shapes.inputs import as_shape_set
from pullback.data.shapes.packed import PackedMask, pack_labels
from pullback.data.shapes.tracks import Track
from pullback.io.media.frames import Frames, open_frames
from pullback.io.media.images import as_rgb
from pullback.vision.silhouettes.background import Background, Picture
from pullback.vision.silhouettes.tracking import PROOF_FRAMES, Tracker

_FRAMES_SURVEYED = 1000


def silhouettes(
    video: str | os.PathLike[str] | Iterable[ArrayLike],
    background: str | os.PathLike[str] | ArrayLike | None = None,
) -> Iterator[tuple[int, NDArray[np.int32]]]:
    """Find and follow what moves in front of a fixed camera, in memory that does not grow.

    Args:
        video: A path that `open_frames` takes, or a list or array of uint8 RGB or grey frames.
        background: A picture of the empty scene, or its path. It is needed for whoever stays in
            one place for half of the time.

    Yields:
        (frame number, label image), as `write_masks` takes them. A label follows one object. The
        numbers count from 0, and skip the frames that the camera dropped.

    Examples:
        >>> video = np.zeros((20, 40, 120), np.uint8)
        >>> for k, frame in enumerate(video):
        ...     frame[10:30, 5 * k : 5 * k + 12] = 200
        >>> print(dict(pb.silhouettes(video))[10].max())
        1
    """
    frames = open_frames(video) if isinstance(video, str | os.PathLike) else video
    if not isinstance(frames, Iterable) or isinstance(frames, Iterator):
        raise InputError("the video is read twice; give its path, or a list or array of frames")
    count = frames.count if isinstance(frames, Frames) else None
    places = iter(frames.places().tolist() if isinstance(frames, Frames) else ())
    if isinstance(background, str | os.PathLike):
        background = next(iter(open_frames(background)))
    empty = None if background is None else next(_pictures([background]))
    surveyed = islice(_pictures(frames), _FRAMES_SURVEYED)
    scene = Background(track(surveyed, "Finding the background", None), empty)
    tracker = Tracker()
    # Frames wait here until it is known which of their objects last.
    waiting: deque[tuple[int, dict[Any, Any]]] = deque()

    def oldest() -> tuple[int, NDArray[np.int32]]:
        (number, objects), labels = waiting.popleft(), np.zeros(scene.limit.shape, np.int32)
        for mover, pixels in objects.items():
            labels[pixels[:, 1], pixels[:, 0]] = mover.label
        return number, labels

    number = -1
    for frame in track(_pictures(frames), "Following objects", count):
        last, number = number, next(places, number + 1)
        waiting.append((number, tracker.follow(*scene.parts(frame), number - last)))
        if len(waiting) == PROOF_FRAMES:
            yield oldest()
    while waiting:
        yield oldest()


def moving_objects(path: Path, notes: list[str]) -> list[Track]:
    """The `segmenter` by which `read_shapes` reads the video of a fixed camera.

    Args:
        path: A video, as for `silhouettes`.
        notes: A list to which remarks on the reading are added.

    Returns:
        A track for each moving object. The one that shows most comes first.

    Examples:
        >>> import tempfile
        >>> masks = {k: np.roll(np.pad(np.ones((9, 9), bool), 20), 2 * k) for k in range(12)}
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     pb.write_masks(folder, masks)
        ...     len(pb.moving_objects(folder, []))
        1
    """
    frames = open_frames(path)
    objects: dict[int, dict[int, PackedMask]] = {}
    areas: Counter[int] = Counter()
    for number, labels in silhouettes(frames):
        for label, mask in pack_labels(labels).items():
            objects.setdefault(label, {})[number] = mask
            areas[label] += int(np.count_nonzero(mask.crop()))
    if not objects:
        raise InputError(
            "nothing moves across this video; for someone who stays in place, make masks with "
            "`pullback silhouettes --background`"
        )
    limits.OBJECT_FRAMES.check(len(objects) * number, "The video")
    notes += [*frames.notes, "silhouettes were found by background subtraction"]
    size = (labels.shape[0], labels.shape[1])
    return [
        Track([objects[label].get(k) for k in range(number + 1)], True, size, label)
        for label in sorted(objects, key=lambda label: -areas[label])
    ]


def as_tracks(X: Any) -> ShapeSet:
    """`as_shape_set`, for a list that may also hold paths. A video gives its main object."""
    if not (isinstance(X, list | tuple) and any(isinstance(x, str | os.PathLike) for x in X)):
        return as_shape_set(X)
    from pullback.io.shapes.read import read_shapes

    cases = as_shape_set(
        read_shapes(x, sequences=True, segmenter=lambda *video: moving_objects(*video)[:1])
        if isinstance(x, str | os.PathLike)
        else x
        for x in X
    )
    if len(cases) != len(X):
        return cases
    pairs = zip(X, cases.names, strict=True)
    names = [x if isinstance(x, str | os.PathLike) else name for x, name in pairs]
    return replace(cases, names=np.array(names, dtype=str))


def _pictures(frames: Iterable[Any]) -> Iterator[Picture]:
    size = None
    for number, frame in enumerate(map(np.asarray, frames)):
        size = size or frame.shape
        is_picture = frame.size and (frame.ndim == 2 or frame.shape[2:] in ((3,), (4,)))
        if frame.shape != size or not is_picture or frame.dtype != np.uint8:
            raise InputError(
                f"frame {number} is {frame.dtype} of shape {frame.shape}; give uint8 frames of "
                "one size, as (height, width) or (height, width, 3)"
            )
        yield np.ascontiguousarray(as_rgb(frame, None))
