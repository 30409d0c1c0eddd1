"""Shapes and sequences in memory, with what is known about them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Bools, Ints
from pullback.core.errors import InputError
from pullback.data.cases import CaseKind, Cases, Events, Origin, take
from pullback.data.shapes.shape import Shape
from pullback.data.shapes.tracks import Size, Track, trace

Case = Shape | list[Shape | None] | None


@dataclass(frozen=True, eq=False)
class ShapeSet(Cases):
    """Cases that are each a single shape, or a sequence of frames.

    `shapes[i]` is a `Shape`, or for a sequence a list of them with None for each empty frame.
    A slice or an index array gives a `ShapeSet`. Masks are stored compressed, and traced only
    when their outlines are asked for. `read_shapes` makes one.

    Attributes:
        tracks: Each case as it is stored, with its `key` in its source and its `parent`.
        names: (cases,). One object of several in a file is named `file#label`.
        labels: {column: (cases,) values}.
        notes: What was skipped or had to be decided in reading.
        origin: Where cases share a film or image, its name for each case, as `origin.sources`.
        events: For each case its marked stretches, if any are known.

    Examples:
        >>> walks = pb.synthetic_walks(people=1, frames=3)[:2]
        >>> walks.lengths.tolist(), walks.masks(0).shape, len(walks.frames())
        ([3, 3], (3, 96, 96), 6)
    """

    tracks: Sequence[Track] = field(repr=False)
    names: NDArray[np.str_] = field(repr=False)
    labels: Mapping[str, NDArray[Any]] = field(default_factory=dict, repr=False)
    notes: tuple[str, ...] = ()
    origin: Origin | None = field(default=None, repr=False)
    events: list[Events] | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.tracks)

    def __repr__(self) -> str:
        frames = f", {self.lengths.sum()} frames" if self.has_sequences else ""
        return f"ShapeSet({len(self)} cases{frames}, labels {list(self.labels)})"

    def __iter__(self) -> Iterator[Case]:
        return (self[case] for case in range(len(self)))

    @overload
    def __getitem__(self, index: int) -> Case: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | NDArray[Any]) -> "ShapeSet": ...
    def __getitem__(self, index: Any) -> "Case | ShapeSet":
        if isinstance(index, int | np.integer):
            track = self.tracks[int(index)]
            shapes = [trace(frame) for frame in track.frames]
            return shapes if track.is_sequence else shapes[0]
        return self._subset(index, tracks=take(list(self.tracks), index))

    @property
    def shape(self) -> tuple[int]:
        """(cases,). With this, scikit-learn's splitters index the set instead of tracing it."""
        return (len(self),)

    @property
    def lengths(self) -> Ints:
        """Frames in each case, gaps included."""
        return np.array([len(track) for track in self.tracks], dtype=np.int64)

    @property
    def has_sequences(self) -> bool:
        """Whether any case is a sequence of frames."""
        return any(track.is_sequence for track in self.tracks)

    @property
    def kind(self) -> CaseKind:
        """Either "sequences", if any case is one, or "shapes"."""
        return "sequences" if self.has_sequences else "shapes"

    @property
    def frame_size(self) -> Size | None:
        """(height, width), if all cases come from images of one size."""
        sizes = {track.size for track in self.tracks}
        return sizes.pop() if len(sizes) == 1 else None

    @property
    def closed(self) -> bool | None:
        """Whether the cases that came as outlines are closed. None if none did, or they differ."""
        frames = (frame for track in self.tracks for frame in track.frames)
        ends = {frame.closed for frame in frames if isinstance(frame, Shape)}
        return ends.pop() if len(ends) == 1 else None

    def describe(self, case: int, frame: int | None = None) -> str:
        """How a message names a case, or one of its frames.

        Args:
            case: Its index.
            frame: The frame's place in it.

        Returns:
            A name such as `walk.tif[3]`.
        """
        track, name = self.tracks[case], str(self.names[case])
        if frame is None or not track.is_sequence:
            return name
        return f"{name}/{track.frame_names[frame]}" if track.frame_names else f"{name}[{frame}]"

    def masks(self, case: int, size: Size | None = None) -> Bools:
        """Draw a case. `tracks[case].masks()` gives a long sequence one frame at a time.

        Args:
            case: Its index.
            size: (height, width) at which outlines are drawn; by default that of their image.

        Returns:
            (height, width) bool, or for a sequence (frames, height, width).
        """
        track = self.tracks[case]
        masks = list(track.masks(size))
        if len({mask.shape for mask in masks}) > 1:
            raise InputError(f"the frames of {self.names[case]} differ in size; pad them to one")
        return np.stack(masks) if track.is_sequence else masks[0]

    def frames(self) -> "ShapeSet":
        """Take the sequences apart.

        Returns:
            Every frame as a case of its own, with its labels and origin. Gaps are skipped.
        """
        if not self.has_sequences:
            return self
        cases, numbers, tracks = [], [], []
        for case, track in enumerate(self.tracks):
            single = partial(replace, track, is_sequence=False, frame_names=None)
            for number, frame in enumerate(track.frames):
                if frame is not None:
                    cases.append(case)
                    numbers.append(number)
                    tracks.append(single(frames=[frame]))
        singles = self._subset(np.array(cases, dtype=int), tracks=tracks)
        names = list(map(self.describe, cases, numbers))
        origin = singles.origin or Origin(singles.names, np.zeros(len(cases), dtype=int))
        origin = Origin(origin.sources, origin.starts + np.array(numbers, dtype=int))
        return replace(singles, names=np.array(names, dtype=str), origin=origin, events=None)


def name_tracks(name: str, tracks: Sequence[Track], is_one_of_several: bool = False) -> list[str]:
    """Names for the objects of one source: its own if there is one object, else `name#key`."""
    if len(tracks) == 1 and not is_one_of_several:
        return [name]
    return [f"{name}#{at if track.key is None else track.key}" for at, track in enumerate(tracks)]


def shared_origin(sources: Sequence[str], tracks: Sequence[Track]) -> Origin | None:
    """The film or image of each track, given its file or array. None if no two have the same."""
    films = [
        f"{at}#{each.film}" if each.film else at for at, each in zip(sources, tracks, strict=True)
    ]
    is_shared = len(set(films)) < len(films)
    return Origin(np.array(films), np.zeros(len(films), int)) if is_shared else None
