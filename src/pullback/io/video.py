"""Video files, decoded one upright frame at a time."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.core import limits
from pullback.core.errors import InputError

VIDEO_SUFFIXES = frozenset(
    {".avi", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv"}
)


def video_header(path: Path) -> tuple[int | None, float | None]:
    """The number of frames and the frames a second that the file states, if it does."""
    import cv2

    with _capture(path) as capture:
        count, rate = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
    return int(count) if count > 0 else None, rate if rate > 0 else None


def read_video(path: Path, notes: list[str]) -> Iterator[NDArray[np.uint8]]:
    """Each frame as (height, width, 3) RGB, turned as the file's rotation tag asks."""
    import cv2

    with _capture(path) as capture:
        stated, done = capture.get(cv2.CAP_PROP_FRAME_COUNT), 0
        while (frame := capture.read()[1]) is not None:
            done += 1
            limits.FRAMES.check(done, str(path))
            yield np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB), np.uint8)
    if not done:
        raise InputError(f"{path} has no frame that can be decoded; convert it to H.264 MP4")
    # Not an error, since sound files state an estimate, or count frames that they skip.
    if done < stated - 1:
        notes.append(f"{done} of the {stated:.0f} frames stated were decoded; it may be cut short")


@contextmanager
def _capture(path: Path) -> Iterator[Any]:
    # FFmpeg would otherwise write its own complaints to the terminal.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    import cv2

    # An absolute path cannot be taken for a URL.
    capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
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
