"""Video files, decoded one upright frame at a time."""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from pullback.core import limits
from pullback.core.arrays import Ints
from pullback.core.errors import InputError
from pullback.io.guards import reading
from pullback.io.media.timing import places_in_time

VIDEO_SUFFIXES = frozenset(
    {".avi", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv"}
)


def video_header(path: Path) -> tuple[int | None, float | None]:
    """The number of frames and the frames a second that the file states, if it does."""
    import cv2

    with _capture(path) as capture:
        count, rate = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
    return int(count) if count > 0 else None, rate if rate > 0 else None


def video_places(path: Path, notes: list[str]) -> Ints:
    """Each frame's place from 0, by its timestamp: dropped frames or a lower rate leave gaps."""
    import cv2

    times: list[float] = []
    with _capture(path) as capture:
        while len(times) <= limits.FRAMES.most and capture.grab():
            times.append(capture.get(cv2.CAP_PROP_POS_MSEC))
    places = places_in_time(np.array(times))
    if gaps := places.max(initial=-1) + 1 - len(places):
        notes.append(f"by its timestamps {gaps} frames are missing, which are kept as gaps")
    return places


def read_video(path: Path, notes: list[str]) -> Iterator[NDArray[np.uint8]]:
    """Each frame as (height, width, 3) RGB, as it is shown: upright, and with square pixels."""
    import cv2

    with _capture(path) as capture:
        stated, done = capture.get(cv2.CAP_PROP_FRAME_COUNT), 0
        wide, high = capture.get(cv2.CAP_PROP_SAR_NUM), capture.get(cv2.CAP_PROP_SAR_DEN)
        aspect = wide / high if min(wide, high) > 0 else 1
        stretch = (1, aspect) if capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180 else (aspect, 1)
        while (frame := capture.read()[1]) is not None:
            done += 1
            limits.FRAMES.check(done, str(path))
            if aspect != 1:
                size = np.rint(np.multiply(frame.shape[1::-1], stretch))
                limits.PIXELS.check(size.prod(), str(path))
                frame = cv2.resize(frame, size.clip(1).astype(int).tolist())
            yield np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB), np.uint8)
    if not done:
        raise InputError(f"{path} has no frame that can be decoded; convert it to H.264 MP4")
    # Not an error, since sound files state an estimate, or count frames that they skip.
    if done < stated - 1:
        notes.append(f"it states {stated:.0f} frames, but {done} were decoded")


def _stated_size(file: BinaryIO, size: int) -> int:
    """How long an AVI, Matroska or MP4 file says it is, or else 0.

    FFmpeg takes a file that breaks off for one that ends, and the count of frames is no proof.
    """
    head = file.read(256)
    if head.startswith(b"RIFF"):
        # A file that was written to a pipe has all bits set, for an unknown length.
        return 0 if head[4:8] == b"\xff" * 4 else 8 + int.from_bytes(head[4:8], "little")
    if head.startswith(b"\x1aE\xdf\xa3") and (segment := head.find(b"\x18S\x80g\x01")) >= 0:
        length = head[segment + 5 : segment + 12]
        return 0 if length == b"\xff" * 7 else segment + 12 + int.from_bytes(length)
    end, kind = 0, b""
    while head[4:8] == b"ftyp" and end + 16 <= size:
        file.seek(end)
        length, kind, long_length = struct.unpack(">I4sQ", file.read(16))
        length = long_length if length == 1 else length
        if length < 8:
            return 0
        end += length
    # Some cameras append data of their own, which is no box.
    return end if kind in (b"mdat", b"moov", b"moof") else 0


def is_footage(path: Path) -> bool:
    """Whether `path` is a video of a scene, and not of masks, which are nearly black and white."""
    if path.suffix.lower() not in VIDEO_SUFFIXES or not path.is_file():
        return False
    first = next(read_video(path, []))
    return bool(((first > 32) & (first < 223)).any(axis=2).mean() > 0.25)


@contextmanager
def _capture(path: Path) -> Iterator[Any]:
    # FFmpeg would otherwise write its own complaints to the terminal.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    import cv2

    with reading(path, "a video"), path.open("rb") as file:
        size = path.stat().st_size
        if (stated := _stated_size(file, size)) > size:
            raise InputError(
                f"{path} is cut short, at {size:,} of {stated:,} bytes; copy it again, or "
                "convert it to a new file to keep the frames that are left"
            )
    # An absolute path cannot be taken for a URL.
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    cv2.utils.logging.setLogLevel(level)
    try:
        if not capture.isOpened():
            raise InputError(f"{path} cannot be read as a video; export or copy it again")
        # OpenCV's default for this has changed between releases.
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        pixels = capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
        limits.PIXELS.check(pixels, str(path))
        limits.FRAMES.check(capture.get(cv2.CAP_PROP_FRAME_COUNT), str(path))
        yield capture
    finally:
        capture.release()
