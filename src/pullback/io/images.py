"""Image files and stacks, page by page, as mask regions or as pictures."""

import re
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.TiffImagePlugin import TiffImageFile

from pullback.core import limits
from pullback.core.errors import InputError
from pullback.core.extras import import_extra
from pullback.io.guards import reading
from pullback.shapes.masks import Regions, find_regions, is_flat, two_tones

TIFF_SUFFIXES = frozenset({".tif", ".tiff"})
IMAGE_SUFFIXES = TIFF_SUFFIXES | {
    *(".png", ".jpg", ".jpeg", ".gif", ".bmp", ".webp", ".pbm", ".pgm", ".ppm")
}

#: The Software field of the files that we write, whose values are then taken as they stand.
MASK_MARK, LABELS_MARK = "pullback mask", "pullback labels"

_FORMATS = ("PNG", "JPEG", "TIFF", "GIF", "BMP", "WEBP", "PPM")
_LOSSY = ("JPEG", "MPO")
_DESCRIPTION, _PLANAR_CONFIGURATION, _SOFTWARE = 270, 284, 305
#: The palette index by which PASCAL VOC and DAVIS mark pixels that were not labelled.
_VOID = 255

#: Pillow's current page, valid until the next is asked for, or a page that tifffile decoded.
Page = Image.Image | NDArray


def read_regions(path: Path, notes: list[str]) -> Iterator[Regions]:
    """The regions of each page of a mask image or stack."""
    for number, page in enumerate(_pages(path)):
        try:
            yield find_regions(page) if isinstance(page, np.ndarray) else _regions(page, notes)
        except InputError as error:
            raise type(error)(f"frame {number}: {error}" if number else str(error)) from error


def read_pictures(path: Path) -> Iterator[NDArray]:
    """Each page at its own bit depth, grey or RGB."""
    return map(_pixels, _pages(path))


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
    with reading(path, "an image"):
        image = _open(path)
        if image is None:
            return sum(1 for _ in _tifffile_pages(path))
        with image:
            return 1 if image.format in _LOSSY else getattr(image, "n_frames", 1)


def single_page_size(path: Path) -> tuple[int, int] | None:
    """(width, height) of a file that holds one picture; None for a stack."""
    with reading(path, "an image"):
        image = _open(path)
        if image is None:
            first, *more = islice(_tifffile_pages(path), 2)
            return None if more else (first.shape[1], first.shape[0])
        with image:
            is_stack = image.format not in _LOSSY and getattr(image, "is_animated", False)
            return None if is_stack else image.size


def _pixels(page: Page) -> NDArray:
    if isinstance(page, np.ndarray):
        return page
    return np.asarray(page if page.mode[0] in "IF" else page.convert("RGB"))


def _open(path: Path) -> Image.Image | None:
    """The image, or None for a TIFF that only tifffile reads rightly."""
    try:
        image = Image.open(path, formats=_FORMATS)
    except Image.DecompressionBombError as error:
        limits.PIXELS.check(int(re.findall(r"\d+", str(error))[0]), str(path))
        raise
    except UnidentifiedImageError:
        if path.suffix.lower() in TIFF_SUFFIXES:
            return None
        raise
    tags = getattr(image, "tag_v2", {})
    # tifffile stores a stack of three or four frames as the colour planes of one page.
    is_planar = tags.get(_PLANAR_CONFIGURATION) == 2
    description = str(tags.get(_DESCRIPTION, ""))
    if (is_planar and '"shape"' in description) or _is_scientific(description):
        image.close()
        return None
    return image


def _is_scientific(description: str) -> bool:
    """Whether a TIFF's description says that its pages may be more than a plain run of frames."""
    if description.startswith("ImageJ="):
        return len(re.findall(r"^(?:channels|slices|frames)=(?!1$)", description, re.M)) > 1
    if description.startswith('{"shape"'):
        return description.partition("]")[0].count(",") > 2
    return "<OME" in description


def _pages(path: Path) -> Iterator[Page]:
    with reading(path, "an image"):
        image = _open(path)
        if image is None:
            yield from _tifffile_pages(path)
            return
        with image:
            description = str(getattr(image, "tag_v2", {}).get(_DESCRIPTION, ""))
            for number in count():
                limits.FRAMES.check(number + 1, str(path))
                limits.PIXELS.check(image.width * image.height, str(path))
                image.load()
                ImageOps.exif_transpose(image, in_place=True)
                yield image
                if image.format in _LOSSY or not _turn_page(image):
                    break
        stated = re.search(r"^images=(\d+)$", description, re.M)
        if stated and int(stated[1]) > number + 1:
            # ImageJ lists only the first page of a very large stack.
            yield from (page for at, page in enumerate(_tifffile_pages(path)) if at > number)


def _turn_page(image: Image.Image) -> bool:
    try:
        image.seek(image.tell() + 1)
    except EOFError:
        # Where a TIFF's list of pages breaks off, Pillow acts as if the stack had ended.
        if isinstance(image, TiffImageFile) and getattr(image.tag_v2, "next", None) != 0:
            raise OSError("it is cut short") from None
        return False
    return True


def _tifffile_pages(path: Path) -> Iterator[NDArray]:
    tifffile = import_extra("tifffile", f"Reading {path.name}")
    with tifffile.TiffFile(path) as tiff:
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


def _regions(page: Image.Image, notes: list[str]) -> Regions:
    software = getattr(page, "tag_v2", {}).get(_SOFTWARE) or page.info.get("Software")
    if software in (MASK_MARK, LABELS_MARK) and page.mode in ("L", "P", "I", "I;16"):
        return Regions(np.asarray(page) > 127 if software == MASK_MARK else np.asarray(page))
    if page.mode == "1":
        # Pillow's own bool arrays hold 255 for true, which compiled code does not expect.
        return two_tones(np.asarray(page).view(np.uint8) != 0)
    if page.mode == "P" and page.format != "GIF":
        labels = _palette_labels(page, notes)
        if labels is not None:
            return Regions(labels)
    if page.mode[0] in "IF" or page.mode in ("L", "RGB", "RGBA", "LA"):
        return find_regions(np.asarray(page), lossy=page.format in _LOSSY)
    colours = page.convert("RGBA" if page.has_transparency_data else "RGB")
    return find_regions(np.asarray(colours), lossy=page.format in _LOSSY)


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
