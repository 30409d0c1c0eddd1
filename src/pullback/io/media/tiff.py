"""TIFF files through tifffile: their series, read by their stated axes, as the values stored."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pullback.core import limits
from pullback.core.errors import InputError

TIFF_SUFFIXES = frozenset({".tif", ".tiff"})

#: Time, unnamed axes, and depth, which is what ImageJ calls the axis of a plain stack.
_FRAME_AXES = "TIQZ"
_MIN_PAGE_BYTES = 32


class Plane(NamedTuple):
    """One frame. `tags` is tifffile's page, and `stored` decodes it while the file is open."""

    tags: Any
    stored: Callable[[], NDArray]

    @property
    def size(self) -> tuple[int, int]:
        return self.tags.imagewidth, self.tags.imagelength

    def pixels(self) -> NDArray:
        """(height, width) or (height, width, samples), upright."""
        pixels = self.stored()
        if pixels.ndim == 3 and self.tags.axes == "SYX":
            pixels = np.moveaxis(pixels, 0, 2)
        if self.tags.photometric == 5:  # CMYK
            light = 1 - pixels / np.iinfo(pixels.dtype).max
            pixels = np.rint(255 * light[..., :3] * light[..., 3:4]).astype(np.uint8)
        turn, flips = divmod(self.tags.tags.valueof("Orientation", 1) - 1, 4)
        pixels = np.flip(pixels.swapaxes(0, turn), ((), (1,), (0, 1), (0,))[flips])
        return np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("="))


def tiff_planes(path: Path) -> Iterator[tuple[int, Plane]]:
    """Each frame, after the number of its series. Previews are no frames."""
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        _check_page_list(tiff)
        # A film that is written frame by frame has a series for each.
        if all(_is_just_pages(series) for series in tiff.series):
            stated = (tiff.imagej_metadata or {}).get("images", 1)
            if len(tiff.pages) < stated:
                raise OSError(f"it holds {len(tiff.pages)} of its {stated} frames")
            pages = (page.aspage() for page in tiff.pages)
            for count, page in enumerate(pages):
                if not (count and page.is_reduced):
                    _frame_shape(page.axes, page.shape, page, False)
                    yield 0, Plane(page, partial(_decode, page))
            return
        for number, series in enumerate(tiff.series):
            if not (number and series.keyframe.is_reduced):
                yield from ((number, plane) for plane in _planes(series))


def _is_just_pages(series: Any) -> bool:
    is_single = series.kind == "shaped" and series.axes in ("YX", "YXS")
    return is_single or series.kind in ("generic", "uniform")


def _check_page_list(tiff: Any) -> None:
    """tifffile takes a list of pages that breaks off for one that ends, and may follow a loop."""
    file = tiff.filehandle
    with suppress(IndexError):
        tiff.pages[min(file.size // _MIN_PAGE_BYTES, limits.FRAMES.most)]
        raise OSError(f"its pages form a loop, or number over {limits.FRAMES.most:,}")
    file.seek(tiff.pages.next_page_offset)
    if file.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
        raise OSError("it is cut short, or its pages form a loop")


def _planes(series: Any) -> Iterator[Plane]:
    tags = series.keyframe
    # tifffile stores an array of three or four frames as the colour planes of one page.
    shape = _frame_shape(series.axes, series.shape, tags, series.kind == "shaped")
    limits.FRAMES.check(series.size / math.prod(shape), "It")
    if series.is_truncated:
        blocks = [series.asarray(out="memmap")]
    elif series.size == len(series) * math.prod(shape):
        yield from (Plane(tags, partial(_decode, page)) for page in series)
        return
    else:
        limits.EXPANDED_BYTES.check(series.nbytes, "It")
        blocks = [_decode(page) for page in series]
    for block in blocks:
        yield from (Plane(tags, frame.view) for frame in block.reshape(-1, *shape))


def _frame_shape(axes: str, shape: tuple[int, ...], tags: Any, has_planes: bool) -> list[int]:
    """The shape of one frame. Channels, or several axes beside the frame's own, are refused."""
    lengths = [(axis, n) for axis, n in zip(axes, shape, strict=True) if n > 1 or axis in "YX"]
    own = tags.axes.lstrip("ZS" if has_planes else "Z")
    stacked = [axis for axis, _ in lengths[: -len(own)]]
    is_grey = tags.photometric < 2 and "S" in own
    has_channels = is_grey and not (len(tags.extrasamples) == 1 and tags.extrasamples[0])
    if has_channels or "".join(stacked) not in ("", *_FRAME_AXES, "S"):
        raise InputError(
            f"it has the axes {axes}, {shape}; save one channel and plane of it, or if the "
            "channels (C) are frames, save it with the axes TYX"
        )
    limits.PIXELS.check(tags.imagelength * tags.imagewidth, "It")
    return [length for _, length in lengths[-len(own) :]]


def _decode(page: Any) -> NDArray:
    # tifffile fills in what is missing.
    ends = np.add(page.dataoffsets, page.databytecounts) if page else ()
    if not page or len(ends) < math.prod(page.chunked) or max(ends) > page.parent.filehandle.size:
        raise OSError("it holds fewer pixels than it states")
    return np.asarray(page.asarray(maxworkers=1))
