"""TIFF stacks: long ones in linear time through Pillow, and scientific ones through tifffile."""

import math
import mmap
import re
import struct
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.TiffImagePlugin import TiffImageFile

from pullback.core import limits
from pullback.core.errors import InputError
from pullback.core.extras import import_extra
from pullback.io.media.libtiff import libtiff_errors

TIFF_SUFFIXES = frozenset({".tif", ".tiff"})

#: The tags whose values say how a page's bytes become pixels, wherever those bytes lie.
_LAYOUT_TAGS = frozenset({254, 256, 257, 258, 259, 262, 266, 274, 277, 284, 320, 338, 339, 530})
_SUBFILE_TYPE, _DESCRIPTION, _ORIENTATION, _PLANAR_CONFIGURATION = 254, 270, 274, 284
# What has been read or altered in a view stays in memory until the view is closed.
_PAGES_A_VIEW = 64
_LACKS_PIXELS = "it holds fewer pixels than it states"


class _OnePage(mmap.mmap):
    """A private view of a TIFF file, altered in memory so that it holds a single page."""

    #: The kept page's tags, with the values of those that say how to decode it.
    layout: list[tuple[Any, ...]]

    def keep_only(self, page: int | None) -> tuple[int, int]:
        """Keep the page at this offset, or the first. Return its offset and the next's, or 0."""
        order = "<" if self[:2] == b"II" else ">"
        link, count, entry = _structures(order, is_big=b"+" in self[2:4])
        # The header's link lies at its own size: byte 4, or byte 8 in a BigTIFF.
        page = page or link.unpack_from(self, link.size)[0]
        start = page + count.size
        end = start + count.unpack_from(self, page)[0] * entry.size
        (following,) = link.unpack_from(self, end)
        entries = entry.iter_unpack(self[start:end])
        self.layout = [each if each[0] in _LAYOUT_TAGS else each[:-1] for each in entries]
        link.pack_into(self, link.size, page)
        link.pack_into(self, end, 0)
        self.seek(0)
        return int(page), int(following)

    def getvalue(self) -> "_OnePage":
        """Pillow hands this to libtiff, and would otherwise copy the file for each page."""
        return self


@cache
def _structures(order: str, is_big: bool) -> list[struct.Struct]:
    """A link to a page, a page's count of tags, and a tag with its type, count and value."""
    codes = ("Q", "Q", "HHQQ") if is_big else ("I", "H", "HHII")
    return [struct.Struct(order + code) for code in codes]


def needs_tifffile(image: TiffImageFile) -> bool:
    """Whether the pages that Pillow sees may be something other than the file's frames."""
    description = str(image.tag_v2.get(_DESCRIPTION, ""))
    if description.startswith("ImageJ="):
        axes = re.findall(r"^(?:channels|slices|frames)=(?!1$)", description, re.M)
        # ImageJ lists only the first page of a very large stack.
        return len(axes) > 1 or (len(axes) == 1 and not image.is_animated)
    if description.startswith('{"shape"'):
        # tifffile stores a stack of three or four frames as the colour planes of one page.
        is_planar = image.tag_v2.get(_PLANAR_CONFIGURATION) == 2
        return is_planar or "truncated" in description or description.split("]")[0].count(",") > 2
    return "<OME" in description


def pillow_pages(path: Path, notes: list[str], decode: bool) -> Iterator[Image.Image]:
    """Each page but the previews, valid until the next is asked for, and upright if decoded.

    To decode one page, libtiff walks the list of all pages, so seeking through a stack takes
    quadratic time. Pillow also takes a list that breaks off for one that ends.
    """
    page, layout, decoding = None, None, None
    for view in _views(path):
        if page and decoding and view.layout == layout:
            # Pillow takes longer to read the tags of a mask than to decode it.
            with libtiff_errors(notes):
                page.frombytes(view, "libtiff", decoding)
            yield page
            continue
        is_first, page, layout, decoding = page is None, TiffImageFile(view), view.layout, None
        if not is_first and page.tag_v2.get(_SUBFILE_TYPE, 0) & 1:
            continue
        limits.PIXELS.check(page.width * page.height, str(path))
        if decode:
            decoding = _load(page, notes)
        yield page


def _load(page: TiffImageFile, notes: list[str]) -> tuple[Any, ...] | None:
    """Decode a page. Return libtiff's arguments, if they serve for any page of its layout."""
    tiles: list[Any] = page.tile
    # Pillow leaves black whatever no strip covers.
    if sum((x1 - x0) * (y1 - y0) for _, (x0, y0, x1, y1), *_ in tiles) < page.width * page.height:
        raise OSError(_LACKS_PIXELS)
    codec, _, _, arguments = tiles[0]
    is_reusable = codec == "libtiff" and page.getexif().get(_ORIENTATION, 1) == 1
    with libtiff_errors(notes):
        page.load()
    # The last argument is the page's offset, and 0 stands for the first.
    return (*arguments[:-1], 0) if is_reusable else None


def _views(path: Path) -> Iterator[Any]:
    offset = None
    seen: set[int] = set()
    with path.open("rb") as file:
        while True:
            with _OnePage(file.fileno(), 0, access=mmap.ACCESS_COPY) as view:
                for _ in range(_PAGES_A_VIEW):
                    if offset in seen:
                        raise OSError("its pages form a loop")
                    try:
                        page, offset = view.keep_only(offset)
                    except struct.error:
                        raise OSError("it is cut short") from None
                    seen.add(page)
                    limits.FRAMES.check(len(seen), str(path))
                    yield view
                    if offset == 0:
                        return


def tifffile_pages(path: Path) -> Iterator[NDArray]:
    """Each frame as an array. A stack with more than one axis of pages is refused."""
    tifffile = import_extra("tifffile", f"Reading {path.name}")
    with tifffile.TiffFile(path) as tiff:
        # tifffile only logs that the list of pages breaks off; walking it raises.
        for _ in _views(path):
            pass
        for series in tiff.series:
            axes = dict(zip(series.axes, series.shape, strict=True))
            is_colour = series.axes.endswith("S")
            page_shape = series.shape[-3:] if is_colour else series.shape[-2:]
            stacked = [length for length in series.shape[: -len(page_shape)] if length > 1]
            if len(stacked) > 1:
                raise InputError(f"{path} has the axes {axes}; save one channel and plane of it")
            limits.PIXELS.check(page_shape[0] * page_shape[1], str(path))
            limits.FRAMES.check(max(stacked, default=1), str(path))
            limits.EXPANDED_BYTES.check(series.nbytes, str(path))
            if len(series.keyframe.dataoffsets) < math.prod(series.keyframe.chunked):
                raise OSError(_LACKS_PIXELS)
            is_contiguous = series.dataoffset is not None
            for part in [series] if is_contiguous else series.pages:
                block = part.asarray(out="memmap" if is_contiguous else None)
                yield from np.asarray(block).reshape(-1, *page_shape)
