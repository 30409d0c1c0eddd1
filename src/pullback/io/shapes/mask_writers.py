"""Masks and label images to disk: a folder of PNGs, a TIFF stack, COCO or an ImageJ ROI set."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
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
from pullback.data.shapes.linking import LinkedLabels, Objects
from pullback.data.shapes.packed import PackedMask, pack, pack_labels, paint_labels
from pullback.data.shapes.tracks import Size
from pullback.io.media.images import LABELS_MARK, MASK_MARK, is_marked
from pullback.io.media.tiff import TIFF_SUFFIXES
from pullback.io.shapes.coco import write_coco
from pullback.io.shapes.imagej import write_imagej
from pullback.io.shapes.lineage import unbroken_tracks
from pullback.io.side_files import LINEAGE_FILES

_FRAME_FILES, _TRACK_FILES = "frame*.png", "*.t[ix][ft]"
_FILE_SUFFIXES = TIFF_SUFFIXES | {".png", ".json", ".zip"}
_EXTRAS = {".json": "pycocotools", ".zip": "roifile"}
_MAX_LABEL = 65535

Numbered = Iterable[tuple[int, NDArray]]


def check_mask_output(
    path: PathLike, inputs: Iterable[PathLike | None] = (), lineage: bool = False
) -> None:
    """Refuse, before any long work, a place where writing would fail or overwrite `inputs`."""
    suffix = _suffix(Path(path))
    if suffix in _EXTRAS:
        import_extra(_EXTRAS[suffix], f"Writing {suffix} masks")
    if suffix:
        return check_file(path, inputs)
    pattern = _TRACK_FILES if lineage else _FRAME_FILES
    check_folder(path, pattern, inputs)
    # Masks that someone drew may well be named as ours are.
    for file in Path(path).glob(pattern):
        if file.name != LINEAGE_FILES[0] and not is_marked(file):
            raise InputError(f"{path} already holds {file.name}; name a new or empty folder")


def write_masks(
    path: PathLike, masks: Mapping[int, ArrayLike] | Iterable[tuple[int, ArrayLike]] | LinkedLabels
) -> None:
    """Write masks or label images, whole or not at all. `read_key_masks` reads them back.

    Args:
        path: The suffix chooses the format: none for a folder of PNGs, .png for a single frame,
            .tif for a stack whose page k is frame k, .json for COCO, .zip for an ImageJ ROI set.
        masks: {frame number: (height, width) bool mask or label image}, or such pairs in rising
            order as they come. Or the result of `link_labels`, for which a folder has the layout of
            the Cell Tracking Challenge, with the parents.

    Examples:
        >>> import os, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     pb.write_masks(folder, {8: np.eye(4) > 0})
        ...     os.listdir(folder)
        ['frame00008.png']
    """
    if isinstance(masks, LinkedLabels):
        objects = [pack_labels(image) for image in masks.labels]
        return write_tracks(Path(path), objects, masks.parents, masks.labels.shape[1:])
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


def write_tracks(
    path: Path, frames: Sequence[Objects], parents: Mapping[int, int], size: tuple[int, ...]
) -> None:
    """Write linked objects as `write_masks` does, painting one frame at a time."""
    check_mask_output(path, lineage=True)
    frames, table = (frames, "") if _suffix(path) else unbroken_tracks(frames, parents)
    images = enumerate(paint_labels(each, np.zeros(size, np.int32)) for each in frames)
    if _suffix(path):
        return write_masks(path, images)
    with atomic_folder(path, _TRACK_FILES) as folder:
        (folder / LINEAGE_FILES[0]).write_text(table)
        for number, image in _checked(images):
            digits = max(3, len(str(len(frames))))
            _write_stack(folder / f"mask{number:0{digits}d}.tif", [(0, image)])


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
        if image.dtype.kind not in "bui" or image.min() < 0 or image.max() > _MAX_LABEL:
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
    import tifffile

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
