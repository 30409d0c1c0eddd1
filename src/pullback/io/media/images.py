"""Image files and stacks, page by page, as mask regions or as pictures."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, ImageSequence
from PIL.PngImagePlugin import PngImageFile

from pullback.core import limits
from pullback.core.errors import InputError
from pullback.data.shapes.inputs import naming
from pullback.data.shapes.masks import Regions, find_regions, is_flat, two_tones
from pullback.io.guards import about, noting_log, reading
from pullback.io.media.tiff import TIFF_SUFFIXES, Plane, tiff_planes

IMAGE_SUFFIXES = TIFF_SUFFIXES | {
    *(".png", ".jpg", ".jpeg", ".gif", ".bmp", ".webp", ".pbm", ".pgm", ".ppm")
}

#: The Software field of the files that we write, whose values are then taken as they stand.
MASK_MARK, LABELS_MARK = "pullback mask", "pullback labels"

_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "WEBP", "PPM")
_LOSSY = ("JPEG", "MPO")
#: The palette index by which PASCAL VOC and DAVIS mark pixels that were not labelled.
_VOID = 255
#: TIFF's codes for indexed colour, and for JPEG compression.
_PALETTE, _JPEG = 3, (6, 7)

#: Valid until the next is asked for.
Page = Image.Image | Plane


def read_regions(path: Path, notes: list[str]) -> Iterator[tuple[int, Regions]]:
    """The regions of each page of a mask image or stack, after the number of its series."""
    with about(path), reading(path, "an image"):
        for number, (series, page) in enumerate(_pages(path, notes)):
            with naming(f"frame {number}" if number else None):
                yield series, _regions(page, notes)


def read_pictures(path: Path) -> Iterator[NDArray]:
    """Each page at its own bit depth, grey or RGB."""
    with about(path), reading(path, "an image"):
        for _, page in _pages(path, []):
            if isinstance(page, Plane):
                is_indexed = page.tags.photometric == _PALETTE
                yield page.tags.colormap.T[page.pixels() + 0] if is_indexed else page.pixels()
            else:
                yield _pixels(page)


def value_range(pictures: Iterator[NDArray]) -> tuple[float, float]:
    """The lowest and highest finite value of any picture, with 0 included."""
    low = high = 0.0
    for picture in pictures:
        finite = picture[np.isfinite(picture)]
        low, high = float(finite.min(initial=low)), float(finite.max(initial=high))
    return low, high


def as_rgb(pixels: NDArray, span: tuple[float, float] | None) -> NDArray[np.uint8]:
    """Grey or colour pixels as 8-bit RGB; any other depth has `span` mapped onto 0 to 255."""
    if span is not None and pixels.dtype != np.uint8:
        scaled = (np.nan_to_num(pixels.astype(float)) - span[0]) / (span[1] - span[0] or 1)
        pixels = np.rint(255 * scaled.clip(0, 1)).astype(np.uint8)
    pixels = np.atleast_3d(pixels)
    return np.array(pixels[..., :3]) if pixels.shape[2] >= 3 else pixels[..., :1].repeat(3, axis=2)


def count_pages(path: Path) -> int:
    series = [number for number, _ in _pages(path, [])]
    if any(series):
        raise InputError(f"{path} holds several series; save each as a file of its own")
    return len(series)


def single_page_size(path: Path) -> tuple[int, ...] | None:
    """(width, height) of a file that holds one picture; None for a stack."""
    sizes = [page.size for _, page in islice(_pages(path, []), 2)]
    return sizes[0] if len(sizes) == 1 else None


def is_marked(path: Path) -> bool:
    """Whether the file is a mask that we wrote."""
    pages = _pages(path, []) if path.suffix.lower() in IMAGE_SUFFIXES else ()
    return any(_software(page) in (MASK_MARK, LABELS_MARK) for _, page in pages)


def _software(page: Page) -> str | None:
    return page.tags.software if isinstance(page, Plane) else page.info.get("Software")


def _pages(path: Path, notes: list[str]) -> Iterator[tuple[int, Page]]:
    """Each page, not yet decoded, after the number of its series."""
    with reading(path, "an image"), path.open("rb") as file:
        if file.read(2) in (b"II", b"MM"):
            with noting_log("tifffile", notes):
                yield from tiff_planes(path)
            return
        try:
            image = Image.open(file, formats=_FORMATS)
        except Image.DecompressionBombError as error:
            limits.PIXELS.check(int(re.findall(r"\d+", str(error))[0]), str(path))
            raise
        # The further pictures in a camera's JPEG are previews and depth maps.
        pages = [image] if image.format in _LOSSY else ImageSequence.Iterator(image)
        for count, page in enumerate(pages, 1):
            limits.FRAMES.check(count, str(path))
            limits.PIXELS.check(page.width * page.height, str(path))
            yield 0, page


def _pixels(page: Image.Image) -> NDArray:
    """Upright; grey, RGB or RGBA."""
    if isinstance(page, PngImageFile) and page.fp and any(x[3] == "RGB;16B" for x in page.tile):
        from imagecodecs import png_decode

        # Pillow keeps the upper 8 bits, and so next to nothing of 12.
        page.fp.seek(0)
        return png_decode(page.fp.read())
    ImageOps.exif_transpose(page, in_place=True)
    if page.mode == "1":
        # Pillow's own bool arrays hold 255 for true, which compiled code does not expect.
        return np.asarray(page).view(np.uint8) != 0
    if page.mode[0] in "IF" or page.mode in ("L", "RGB", "RGBA", "LA"):
        return np.asarray(page)
    return np.asarray(page.convert("RGBA" if page.has_transparency_data else "RGB"))


def _regions(page: Page, notes: list[str]) -> Regions:
    software = _software(page)
    if isinstance(page, Plane):
        pixels, lossy = page.pixels(), page.tags.compression in _JPEG
    else:
        pixels, lossy = _pixels(page), page.format in _LOSSY
        if page.mode == "P" and page.format != "GIF":
            labels = np.asarray(page) if software == LABELS_MARK else _palette_labels(page, notes)
            if labels is not None:
                return Regions(labels)
    if software in (MASK_MARK, LABELS_MARK) and pixels.ndim == 2 and pixels.dtype.kind == "u":
        return Regions(pixels > 127 if software == MASK_MARK else pixels)
    # One bit a pixel may be black on white, unless it was saved from a bool array.
    if pixels.dtype == bool and pixels.ndim == 2 and software != "tifffile.py":
        return two_tones(pixels)
    return find_regions(pixels, lossy)


def _palette_labels(page: Image.Image, notes: list[str]) -> NDArray | None:
    """The indices, if they are labels: 0 is black or clear, and the others are colours."""
    indices = np.asarray(page)
    palette = np.zeros((256, 3), int)
    stated = np.reshape(page.getpalette() or [], (-1, 3))[:256]
    palette[: len(stated)] = stated
    used = [index for index, area in enumerate(page.histogram()) if area]
    is_grey = not np.ptp(palette[used], axis=1).any()
    has_background = not palette[0].any() or page.info.get("transparency") == 0
    if is_grey or not has_background or not is_flat(indices):
        return None
    if _VOID in used and len(used) > 2:
        notes.append(f"palette index {_VOID} marks unlabelled pixels, and is read as background")
        return np.where(indices == _VOID, 0, indices)
    return indices
