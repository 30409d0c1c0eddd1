"""Masks and label images to disk: a folder of PNGs, a TIFF stack, COCO or an ImageJ ROI set."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from pullback.core import limits
from pullback.core.atomic import PathLike, atomic_file, atomic_folder, check_file, check_folder
from pullback.core.errors import InputError
from pullback.core.extras import import_extra
from pullback.data.shapes.packed import PackedMask, pack, pack_labels
from pullback.data.shapes.tracks import Size
from pullback.io.guards import reading
from pullback.io.media.images import LABELS_MARK, MASK_MARK
from pullback.io.media.tiff import TIFF_SUFFIXES
from pullback.io.shapes.coco import write_coco
from pullback.io.shapes.imagej import write_imagej

_FRAME_FILES = "frame*.png"
_FILE_SUFFIXES = TIFF_SUFFIXES | {".png", ".json", ".zip"}
_EXTRAS = {".tif": "tifffile", ".tiff": "tifffile", ".json": "pycocotools", ".zip": "roifile"}
_MOST_LABELS = 65535

Numbered = Iterable[tuple[int, NDArray]]


def check_mask_output(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse, before any long work, a place where writing would fail or overwrite `inputs`."""
    suffix = _suffix(Path(path))
    if suffix in _EXTRAS:
        import_extra(_EXTRAS[suffix], f"Writing {suffix} masks")
    if suffix:
        check_file(path, inputs)
    else:
        check_folder(path, _FRAME_FILES, inputs)
        # Masks that someone drew may well be named as ours are.
        for file in Path(path).glob(_FRAME_FILES):
            with reading(file, "an image"), Image.open(file) as image:
                if image.info.get("Software") not in (MASK_MARK, LABELS_MARK):
                    raise InputError(
                        f"{path} already holds {file.name}; name a new or empty folder"
                    )


def write_masks(
    path: PathLike, masks: Mapping[int, ArrayLike] | Iterable[tuple[int, ArrayLike]]
) -> None:
    """Write {frame number: bool mask or label image}, or such pairs in rising order as they come.

    The suffix chooses the format: none for a folder of PNGs, .png for a single frame, .tif for a
    stack whose page k is frame k, .json for COCO, .zip for an ImageJ ROI set. The output appears
    whole or not at all, and `read_key_masks` reads it back.
    """
    path = Path(path)
    check_mask_output(path)
    pairs = sorted(masks.items(), key=itemgetter(0)) if isinstance(masks, Mapping) else masks
    frames, suffix = _checked(pairs), _suffix(path)
    if not suffix:
        with atomic_folder(path, _FRAME_FILES) as folder:
            for number, image in frames:
                _write_png(folder / f"frame{number:05d}.png", image)
        return
    with atomic_file(path) as draft:
        if suffix == ".png":
            _write_png(draft, next(frames)[1])
            if next(frames, None) is not None:
                raise InputError(f"{path} can hold one frame; name a folder or a .tif file")
        elif suffix in TIFF_SUFFIXES:
            _write_stack(draft, frames)
        else:
            (write_coco if suffix == ".json" else write_imagej)(draft, _objects(frames))


def _suffix(path: Path) -> str:
    suffix = "" if path.is_dir() else path.suffix.lower()
    if suffix and suffix not in _FILE_SUFFIXES:
        raise InputError(
            f"cannot write masks as {suffix}; name a folder, or a .png, .tif, .json (COCO) "
            "or .zip (ImageJ) file"
        )
    return suffix


def _checked(pairs: Iterable[tuple[int, ArrayLike]]) -> Iterator[tuple[int, NDArray]]:
    last, size = -1, None
    for number, mask in pairs:
        image = np.asarray(mask)
        size = size or image.shape
        if not isinstance(number, int | np.integer) or number <= last:
            raise InputError(f"frame numbers must be whole and rise from 0 on, got {number}")
        limits.FRAMES.check(number + 1, "The sequence")
        if image.ndim != 2 or image.shape != size or not image.size:
            raise InputError(
                f"frame {number} has shape {image.shape}; give all one (height, width)"
            )
        if image.dtype.kind not in "bui" or image.min() < 0 or image.max() > _MOST_LABELS:
            raise InputError(f"frame {number} must be bool, or whole labels from 0 to 65,535")
        last = int(number)
        yield last, image
    if size is None:
        raise InputError("there are no masks to write; pass at least one")


def _objects(frames: Numbered) -> Iterator[tuple[int, Size, dict[int, PackedMask]]]:
    for number, image in frames:
        if image.dtype == bool:
            mask = pack(image)
            objects = {} if mask is None else {1: mask}
        else:
            objects = pack_labels(image)
        yield number, (image.shape[0], image.shape[1]), objects


def _write_png(path: Path, image: NDArray) -> None:
    """Masks are white on black. Labels are palette indices, or 16-bit grey if there are many."""
    if image.dtype == bool:
        picture = Image.fromarray(image * np.uint8(255))
    elif image.max() < 255:
        picture = Image.fromarray(image.astype(np.uint8))
        picture.putpalette(_palette())
    else:
        picture = Image.fromarray(image.astype(np.uint16))
    text = PngInfo()
    text.add_text("Software", MASK_MARK if image.dtype == bool else LABELS_MARK)
    picture.save(path, "PNG", pnginfo=text)


@cache
def _palette() -> bytes:
    """PASCAL VOC's colours: a label's bits are dealt to red, green and blue, high bit first."""
    bits = np.arange(256)[:, None, None] >> np.arange(9).reshape(3, 3) & 1
    return (bits << np.array([[7], [6], [5]])).sum(axis=1).astype(np.uint8).tobytes()


def _write_stack(path: Path, frames: Numbered) -> None:
    tifffile = import_extra("tifffile", "Writing TIFF stacks")
    written = 0
    with tifffile.TiffWriter(path) as stack:
        for number, image in frames:
            is_mask = image.dtype == bool
            page = image * np.uint8(255) if is_mask else image.astype(np.uint16)
            for pixels in [*[np.zeros_like(page)] * (number - written), page]:
                stack.write(
                    pixels,
                    photometric="minisblack",
                    compression="zlib",
                    metadata=None,
                    software=MASK_MARK if is_mask else LABELS_MARK,
                )
            written = number + 1
