"""One object through its frames, and how mask images are sorted into such tracks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from pullback.core import limits
from pullback.core.arrays import Bools
from pullback.core.errors import InputError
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
    labels = sorted({label for frame in objects for label in frame if frame[label] is not None})
    if len(labels) <= 1:
        label = labels[0] if labels else 1
        key = None if label == 1 else label
        return [Track([frame.get(label) for frame in objects], is_sequence, size, key)]
    limits.OBJECT_FRAMES.check(len(labels) * len(objects), "The sequence")
    return [
        Track([frame.get(label) for frame in objects], is_sequence, size, label) for label in labels
    ]
