"""One object through its frames, and how mask images are sorted into such tracks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pullback.core import limits
from pullback.core.arrays import Bools
from pullback.core.errors import InputError
from pullback.data.shapes.linking import Objects, labels_persist, link_objects
from pullback.data.shapes.masks import WHITES, Regions, is_black_on_white
from pullback.data.shapes.packed import PackedMask, pack, pack_labels
from pullback.data.shapes.shape import Shape, outlines

#: An object in one frame, as it was given. None where it is absent.
Frame = PackedMask | Shape | None
Size = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Track:
    """One case: a single shape, or one object followed through a sequence of frames."""

    frames: Sequence[Frame] = field(repr=False)
    is_sequence: bool = False
    #: (height, width) of the image, where the source states one.
    size: Size | None = None
    #: What tells this object from the others of its source: a label, an id or a name.
    key: int | str | None = None
    #: What the source says about the object, such as its category.
    labels: Mapping[str, str] = field(default_factory=dict)
    #: The file of each frame, for a folder of frames.
    frame_names: Sequence[str] | None = field(default=None, repr=False)
    #: Which film or image shows the object, where its source holds several.
    film: str = ""
    #: The key of the track from whose division it came.
    parent: int | None = None

    def __len__(self) -> int:
        return len(self.frames)

    def masks(self, size: Size | None = None) -> Iterator[Bools]:
        """The mask of each frame, made one at a time; a gap is all false.

        Masks come back as given. Outlines are drawn at `size`, or else at the size of their image,
        or else on the smallest image that holds them all.
        """
        size = size or self.size or self.extent()
        limits.PIXELS.check(size[0] * size[1], "The image that holds these outlines")
        for frame in self.frames:
            if frame is None:
                yield np.zeros(size, bool)
            else:
                yield frame.unpack() if isinstance(frame, PackedMask) else frame.to_mask(size)

    def extent(self) -> Size:
        """(height, width) of the smallest image that holds every frame."""
        sizes = [
            frame.size if isinstance(frame, PackedMask) else frame.points.max(axis=0)[::-1] + 1
            for frame in self.frames
            if frame is not None
        ]
        height, width = np.ceil(np.max([(1, 1), *sizes], axis=0))
        return int(height), int(width)


def trace(frame: Frame) -> Shape | None:
    """The outline of a frame."""
    return outlines([frame])[0] if isinstance(frame, PackedMask) else frame


def follow_objects(
    images: Iterable[Regions | Shape | None], notes: list[str], is_sequence: bool | None = None
) -> list[Track]:
    """Sort frames into one track a label, holding only one of them unpacked at a time.

    Plain masks and outlines give one track. Several frames are a sequence unless `is_sequence`
    says. Whatever the user should know about the reading is added to `notes`.
    """
    objects: list[Mapping[int, Frame]] = []
    reversible: dict[int, tuple[Size, int]] = {}
    votes = []
    size, has_labels = None, False
    for number, image in enumerate(images):
        limits.FRAMES.check(number + 1, "The sequence")
        if not isinstance(image, Regions):
            objects.append({1: image})
            continue
        frame_size = (image.pixels.shape[0], image.pixels.shape[1])
        size = size or frame_size
        has_labels |= image.is_labelled
        votes.append(image.white_border)
        if image.dark_tone is not None:
            reversible[number] = frame_size, image.dark_tone
        pixels = image.pixels
        objects.append(pack_labels(pixels) if image.is_labelled else {image.tone: pack(pixels)})
    if not objects:
        raise InputError("there are no frames; pass at least one")
    if is_black_on_white(votes):
        notes.append("white runs around the border, so the dark part is taken as the object")
        for number, (frame_size, tone) in reversible.items():
            (light,) = objects[number].values()
            dark = ~light.unpack() if isinstance(light, PackedMask) else np.ones(frame_size, bool)
            objects[number] = {tone: pack(dark)}
    if not has_labels:
        # Among plain masks, 0/1 and 0/255 show the same object.
        objects = [
            {1 if tone in WHITES else tone: mask for tone, mask in frame.items()}
            for frame in objects
        ]
    is_sequence = len(objects) > 1 if is_sequence is None else is_sequence
    tracks = tracks_by_label(objects, Track([], is_sequence, size))
    return [replace(tracks[0], key=None)] if len(tracks) == 1 and tracks[0].key == 1 else tracks


def tracks_by_label(frames: Sequence[Mapping[int, Frame]], like: Track) -> list[Track]:
    """One track a label, in rising order, and otherwise `like` a given one."""
    labels = sorted({label for each in frames for label in each if each[label] is not None}) or [1]
    limits.OBJECT_FRAMES.check(len(labels) * len(frames), "The sequence")
    return [replace(like, frames=[each.get(key) for each in frames], key=key) for key in labels]


def objects_by_frame(tracks: Sequence[Track]) -> list[Objects]:
    """The masks of each frame of one film, by label."""
    keys = [track.key if isinstance(track.key, int) else 1 for track in tracks]
    return [
        {key: mask for key, mask in zip(keys, masks, strict=True) if isinstance(mask, PackedMask)}
        for masks in zip(*(track.frames for track in tracks), strict=True)
    ]


def link_if_untracked(tracks: list[Track], notes: list[str]) -> list[Track]:
    """The tracks of one film of label images, linked if its labels are numbered anew."""
    are_labels = len(tracks) > 1 and all(isinstance(track.key, int) for track in tracks)
    if not are_labels or labels_persist(frames := objects_by_frame(tracks)):
        return tracks
    frames, parents = link_objects(frames)
    notes.append("the labels are numbered anew in each frame, so objects were linked into tracks")
    return with_parents(tracks_by_label(frames, tracks[0]), parents)


def with_parents(tracks: list[Track], parents: Mapping[Any, int]) -> list[Track]:
    return [replace(track, parent=parents.get(track.key)) for track in tracks]


def spread_out(tracks: list[Track], places: Sequence[int]) -> list[Track]:
    """The tracks with their frames moved to `places`, and gaps between."""
    frame_at = {place: number for number, place in enumerate(places)}
    order = [frame_at.get(place) for place in range(max(places) + 1)]
    limits.OBJECT_FRAMES.check(len(tracks) * len(order), "The sequence")
    names = tracks[0].frame_names
    names = names and [f"gap {k}" if at is None else names[at] for k, at in enumerate(order)]
    frames = ([None if at is None else each.frames[at] for at in order] for each in tracks)
    return [replace(each, frames=next(frames), frame_names=names) for each in tracks]


def in_film(tracks: list[Track], film: str) -> list[Track]:
    """The tracks, named as those of one film among several."""
    keys = (film if len(tracks) == 1 else f"{film}#{each.key}" for each in tracks)
    return [replace(each, key=next(keys), film=film) for each in tracks]
