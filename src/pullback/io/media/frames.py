"""Ordinary pictures as a stream of RGB frames: an image, a stack, a folder or a video."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pullback.core import limits
from pullback.core.arrays import Ints
from pullback.core.errors import InputError
from pullback.io.media.images import IMAGE_SUFFIXES, as_rgb, count_pages, read_pictures, value_range
from pullback.io.media.timing import frame_places
from pullback.io.media.video import VIDEO_SUFFIXES, read_video, video_header, video_places
from pullback.io.sources import Source, existing, list_folder, read_each, skipping_notes

#: Marks the name of a file as that of a frame.
FRAME_WORD = re.compile(r"frame|slice|(^|[^a-z])t[0-9]", re.I)
#: What Roboflow and Label Studio add to a file's name.
_HASH = re.compile(r"\.rf\.\w+$|^(?![0-9]{8})[0-9a-f]{8}-|[0-9a-f]{32}")


@dataclass(frozen=True, eq=False)
class Frames:
    """Frames on disk. Each pass over them decodes one (height, width, 3) uint8 array at a time."""

    path: Path
    #: The images of a folder, or the one file.
    files: Sequence[Path] = field(repr=False)
    #: How many there are. A video's count is what it states: it may be off, or absent.
    count: int | None
    #: The number of each frame: the one in its file's name, or else its place from 0.
    numbers: Sequence[int] = field(repr=False)
    #: Frames a second, for a video.
    rate: float | None = None
    #: What was skipped. A video that ends early adds a note once it has been read.
    notes: list[str] = field(default_factory=list)

    def __iter__(self) -> Iterator[NDArray[np.uint8]]:
        if self.files[0].suffix.lower() in VIDEO_SUFFIXES:
            yield from read_video(self.files[0], self.notes)
            return
        span, size = None, None
        for file, pixels in self._pictures():
            size = size or pixels.shape[:2]
            if pixels.shape[:2] != size:
                raise InputError(
                    f"{file} has a frame of size {pixels.shape[:2]} after one of {size}; "
                    "the frames of a sequence must have one size"
                )
            if span is None and pixels.dtype != np.uint8:
                # One scale for all frames, so that they do not flicker.
                span = value_range(picture for _, picture in self._pictures())
            yield as_rgb(pixels, span)

    def places(self) -> Ints:
        """Each frame's place in time from 0, with gaps as timestamps or file names show them."""
        if self.files[0].suffix.lower() in VIDEO_SUFFIXES:
            return video_places(self.files[0], self.notes)
        return frame_places(np.subtract(self.numbers, self.numbers[0]))

    def _pictures(self) -> Iterator[tuple[Path, NDArray]]:
        return ((file, pixels) for file in self.files for pixels in read_pictures(file))


def open_frames(path: str | os.PathLike[str]) -> Frames:
    """Open pictures for streaming, so that a long film need not fit in memory.

    Args:
        path: An image, a TIFF or GIF stack, a folder of images, or a video.

    Returns:
        The frames. Each pass over them decodes one (height, width, 3) uint8 RGB array at a time,
        upright and with square pixels. They have a `count`, `numbers`, `notes` and, for a video,
        a `rate`. `places()` gives each one's place in time, by its timestamp or name.

    Examples:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     pb.write_masks(folder + "/film.tif", {0: np.eye(4) > 0, 1: np.eye(4) < 1})
        ...     [frame.shape for frame in pb.open_frames(folder + "/film.tif")]
        [(4, 4, 3), (4, 4, 3)]
    """
    path = existing(path)
    if path.is_file() and path.suffix.lower() in VIDEO_SUFFIXES:
        count, rate = video_header(path)
        return Frames(path, [path], count, range(count or limits.FRAMES.most), rate)
    notes: list[str] = []
    files = list_files(path, IMAGE_SUFFIXES, notes) if path.is_dir() else [path]
    sources = [Source(file, file.name) for file in files]
    count = sum(read_each(sources, lambda source: count_pages(source.path)))
    limits.FRAMES.check(count, str(path))
    numbers = file_numbers(files) if path.is_dir() and count == len(files) else None
    return Frames(path, files, count, numbers or range(count), notes=notes)


def read_image(path: str | os.PathLike[str]) -> NDArray[np.uint8]:
    """Read one picture.

    Args:
        path: A PNG, JPEG, TIFF, GIF, BMP, WebP or PNM file, of any bit depth.

    Returns:
        (height, width, 3) uint8 RGB, upright. A deeper picture is scaled by its highest value.

    Examples:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     pb.write_masks(folder + "/a.png", {0: np.eye(4) > 0})
        ...     pb.read_image(folder + "/a.png")[0, 0].tolist()
        [255, 255, 255]
    """
    frames = open_frames(path)
    if frames.count != 1:
        raise InputError(f"{path} holds several frames, not one picture; use open_frames")
    return next(iter(frames))


def list_files(folder: Path, suffixes: frozenset[str], notes: list[str]) -> list[Path]:
    """The files of some kinds directly in `folder`, in natural order. Others are noted."""
    entries = list_folder(folder)
    files = [entry for entry in entries if entry.suffix.lower() in suffixes]
    limits.FRAMES.check(len(files), str(folder))
    skipped = [entry.name for entry in entries if entry.suffix.lower() not in suffixes]
    notes += skipping_notes(folder, suffixes, len(files), skipped)
    return files


def file_numbers(files: Sequence[Path]) -> list[int] | None:
    """The frame number of each file, if their names differ in one number and at most a hash."""
    parts = [re.split(r"([0-9]{1,18})", _HASH.sub("", file.stem.casefold())) for file in files]
    if len({len(each) for each in parts}) > 1 or len(parts[0]) == 1:
        return None
    varying = [at for at, column in enumerate(zip(*parts, strict=True)) if len(set(column)) > 1]
    at, *others = varying or [len(parts[0]) - 2]
    if others or at % 2 == 0:
        return None
    numbers = [int(each[at]) for each in parts]
    return numbers if len(set(numbers)) == len(numbers) else None
