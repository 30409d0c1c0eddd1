"""Image files and stacks, page by page, as mask regions or as pictures."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError
from PIL.TiffImagePlugin import TiffImageFile

from pullback.core import limits
from pullback.data.shapes.inputs import naming
from pullback.data.shapes.masks import Regions, find_regions, is_flat, two_tones
from pullback.io.guards import noting_log, reading
from pullback.io.media.tiff import TIFF_SUFFIXES, needs_tifffile, pillow_pages, tifffile_pages

IMAGE_SUFFIXES = TIFF_SUFFIXES | {
    *(".png", ".jpg", ".jpeg", ".gif", ".bmp", ".webp", ".pbm", ".pgm", ".ppm")
}

#: The Software field of the files that we write, whose values are then taken as they stand.
MASK_MARK, LABELS_MARK = "pullback mask", "pullback labels"

_FORMATS = ("PNG", "JPEG", "TIFF", "GIF", "BMP", "WEBP", "PPM")
_LOSSY = ("JPEG", "MPO")
_SOFTWARE = 305
#: The palette index by which PASCAL VOC and DAVIS mark pixels that were not labelled.
_VOID = 255

#: Pillow's current page, valid until the next is asked for, or a page that tifffile decoded.
Page = Image.Image | NDArray


def read_regions(path: Path, notes: list[str]) -> Iterator[Regions]:
    """The regions of each page of a mask image or stack."""
    with reading(path, "an image"):
        for number, page in enumerate(_pages(path, notes)):
            with naming(f"frame {number}" if number else None):
                yield find_regions(page) if isinstance(page, np.ndarray) else _regions(page, notes)


def read_pictures(path: Path) -> Iterator[NDArray]:
    """Each page at its own bit depth, grey or RGB."""
    with reading(path, "an image"):
        yield from map(_pixels, _pages(path, []))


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
    return sum(1 for _ in _pages(path, [], decode=False))


def single_page_size(path: Path) -> tuple[int, ...] | None:
    """(width, height) of a file that holds one picture; None for a stack."""
    sizes = [
        page.shape[1::-1] if isinstance(page, np.ndarray) else page.size
        for page in islice(_pages(path, [], decode=False), 2)
    ]
    return sizes[0] if len(sizes) == 1 else None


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
    if isinstance(image, TiffImageFile) and needs_tifffile(image):
        image.close()
        return None
    return image


def _pages(path: Path, notes: list[str], decode: bool = True) -> Iterator[Page]:
    with reading(path, "an image"), noting_log("PIL.TiffImagePlugin", notes):
        image = _open(path)
        if image is None:
            with noting_log("tifffile", notes):
                yield from tifffile_pages(path)
            return
        with image:
            if isinstance(image, TiffImageFile):
                yield from pillow_pages(path, notes, decode)
                return
            # The further pictures in a camera's JPEG are previews and depth maps.
            pages = [image] if image.format in _LOSSY else ImageSequence.Iterator(image)
            for count, page in enumerate(pages, 1):
                limits.FRAMES.check(count, str(path))
                limits.PIXELS.check(page.width * page.height, str(path))
                if decode:
                    ImageOps.exif_transpose(page, in_place=True)
                yield page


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
