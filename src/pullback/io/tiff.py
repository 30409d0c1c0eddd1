"""TIFF stacks: long ones in linear time through Pillow, and scientific ones through tifffile."""

import mmap
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.TiffImagePlugin import TiffImageFile

from pullback.core import limits
from pullback.core.errors import InputError
from pullback.core.extras import import_extra

TIFF_SUFFIXES = frozenset({".tif", ".tiff"})

_DESCRIPTION, _PLANAR_CONFIGURATION = 270, 284


class _OnePage(mmap.mmap):
    """A private view of a TIFF file, altered in memory so that it holds a single page."""

    def keep_only(self, page: int | None) -> int:
        """Keep the page at this offset, or the first. Return the next one's offset, or 0."""
        order = "<" if self[:2] == b"II" else ">"
        is_big = b"+" in self[2:4]
        link, count = (struct.Struct(order + code) for code in ("QQ" if is_big else "IH"))
        # The header's link lies at its own size: byte 4, or byte 8 in a BigTIFF.
        page = page or link.unpack_from(self, link.size)[0]
        (entries,) = count.unpack_from(self, page)
        end = page + count.size + entries * (20 if is_big else 12)
        (following,) = link.unpack_from(self, end)
        link.pack_into(self, link.size, page)
        link.pack_into(self, end, 0)
        return int(following)

    def getvalue(self) -> "_OnePage":
        """Pillow hands this to libtiff, and would otherwise copy the file for each page."""
        return self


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


def pillow_pages(path: Path) -> Iterator[Image.Image]:
    """Each page, not yet decoded, and valid until the next is asked for.

    To decode one page, libtiff walks the list of all pages, so seeking through a stack takes
    quadratic time. Pillow also takes a list that breaks off for one that ends.
    """
    return map(TiffImageFile, _views(path))


def _views(path: Path) -> Iterator[Any]:
    offset = None
    seen: set[int | None] = set()
    with path.open("rb") as file:
        while offset != 0:
            if offset in seen:
                raise OSError("its pages form a loop")
            seen.add(offset)
            with _OnePage(file.fileno(), 0, access=mmap.ACCESS_COPY) as view:
                try:
                    offset = view.keep_only(offset)
                except struct.error:
                    raise OSError("it is cut short") from None
                yield view


def tifffile_pages(path: Path) -> Iterator[NDArray]:
    """Each frame as an array. A stack with more than one axis of pages is refused."""
    tifffile = import_extra("tifffile", f"Reading {path.name}")
    with tifffile.TiffFile(path) as tiff:
        # tifffile only logs that the list of pages breaks off; walking it raises.
        for count, _ in enumerate(_views(path), 1):
            limits.FRAMES.check(count, str(path))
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
            is_contiguous = series.dataoffset is not None
            for part in [series] if is_contiguous else series.pages:
                block = part.asarray(out="memmap" if is_contiguous else None)
                yield from np.asarray(block).reshape(-1, *page_shape)
