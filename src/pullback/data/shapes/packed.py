"""Masks at rest: cropped and run-length coded, so that long sequences fit in memory.

Kernels work on a *framed* crop: the object's box with a border of one background pixel, as a flat
array of 0 and 1. In it every object pixel has all its neighbours.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Bools, Ints
from pullback.core.compiled.jit import kernel

#: (top, left, bottom, right); bottom and right are exclusive.
Box = tuple[int, int, int, int]

# Background is skipped this many pixels at a time, since a loop that may stop at any is scalar.
_BLOCK = 256
_EIGHT_ONES = np.uint64(0x0101010101010101)


@dataclass(frozen=True, slots=True)
class PackedMask:
    """A mask that is not empty. A silhouette takes a few hundred bytes."""

    #: (height, width) of the whole frame.
    size: tuple[int, int]
    box: Box
    #: The framed crop's runs of background and object in turn, each length in LEB128.
    runs: bytes

    def crop(self) -> Bools:
        """The part of the mask that lies in `box`."""
        top, left, bottom, right = self.box
        framed = np.zeros((bottom - top + 2, right - left + 2), np.uint8)
        decode(self.runs, 0, framed.ravel())
        return framed[1:-1, 1:-1].copy().view(bool)

    def unpack(self) -> Bools:
        top, left, bottom, right = self.box
        mask = np.zeros(self.size, bool)
        mask[top:bottom, left:right] = self.crop()
        return mask


def pack(mask: Bools) -> PackedMask | None:
    """Pack `mask`; an empty one gives None."""
    framed, box = framed_crop(as_bytes(mask))
    return PackedMask(mask.shape, box, _encode(framed).tobytes()) if len(framed) else None


def pack_labels(labels: NDArray) -> dict[int, PackedMask]:
    """Pack each object of a label image, in time that does not grow with their number."""
    from scipy.ndimage import find_objects

    # find_objects lists every number up to the highest, and colours as labels go up to millions.
    is_dense = labels.max() < 4096
    present = np.arange(int(labels.max()) + 1) if is_dense else np.union1d(labels, [0])
    ranks = labels if is_dense else np.searchsorted(present, labels)
    packed = {}
    for rank, window in enumerate(find_objects(ranks), 1):
        if window is not None:
            rows, columns = window
            box = (rows.start, columns.start, rows.stop, columns.stop)
            runs = _encode(framed_crop(as_bytes(ranks[window] == rank))[0])
            packed[int(present[rank])] = PackedMask(labels.shape, box, runs.tobytes())
    return packed


def pack_parts(mask: PackedMask) -> dict[int, PackedMask]:
    """The connected parts of a mask, numbered from 1."""
    from scipy.ndimage import label

    return pack_labels(label(mask.unpack(), np.ones((3, 3)))[0])


def paint_labels(objects: Mapping[int, PackedMask], image: Ints) -> Ints:
    """Paint each object's label into `image`, and return that. The inverse of `pack_labels`."""
    for label, mask in objects.items():
        top, left, bottom, right = mask.box
        image[top:bottom, left:right][mask.crop()] = label
    return image


def boxes_of(masks: Iterable[PackedMask]) -> Ints:
    """(masks, 4): the box of each."""
    return np.fromiter((edge for mask in masks for edge in mask.box), np.int64).reshape(-1, 4)


def as_bytes(mask: Bools) -> Ints:
    """A mask in the one type and layout that the kernels are compiled for."""
    flags = mask.flags
    is_ready = mask.dtype == bool and flags.c_contiguous and flags.writeable
    return (mask if is_ready else np.array(mask, bool, order="C")).view(np.uint8)


@kernel
def framed_crop(pixels: Ints) -> tuple[Ints, Box]:
    """The framed crop of the pixels that are not 0, and its box. An empty mask has no pixels."""
    width, flat = pixels.shape[1], pixels.reshape(pixels.size)
    first, end = 0, len(flat)
    while first < end and _is_blank(flat[first : first + _BLOCK]):
        first += _BLOCK
    if first >= end:
        return np.empty(0, np.uint8), (0, 0, 0, 0)
    while end > _BLOCK and _is_blank(flat[end - _BLOCK : end]):
        end -= _BLOCK
    while flat[first] == 0:
        first += 1
    while flat[end - 1] == 0:
        end -= 1
    top, bottom = first // width, (end - 1) // width + 1
    columns = np.zeros(width, np.uint8)
    for r in range(top, bottom):
        row = pixels[r]
        for c in range(width):
            columns[c] |= row[c]
    left, right = 0, width
    while columns[left] == 0:
        left += 1
    while columns[right - 1] == 0:
        right -= 1
    stride = right - left + 2
    framed = np.zeros((bottom - top + 2) * stride, np.uint8)
    for r in range(top, bottom):
        source, target = pixels[r, left:right], framed[(r - top + 1) * stride + 1 :]
        for c in range(len(source)):
            target[c] = source[c] != 0
    return framed, (top, left, bottom, right)


@kernel
def _is_blank(pixels: Ints) -> bool:
    filled = np.uint8(0)
    for at in range(len(pixels)):
        filled = np.uint8(filled | pixels[at])
    return bool(filled == 0)


@kernel
def _encode(framed: Ints) -> Ints:
    words = framed[: len(framed) // 8 * 8].view(np.uint64)
    # No run takes more bytes than it has pixels.
    runs = np.empty(len(framed), np.uint8)
    count = at = value = 0
    while at < len(framed):
        start = at
        while at < len(framed) and framed[at] == value:
            at += 1
            if at & 7 == 0:
                while at >> 3 < len(words) and words[at >> 3] == _EIGHT_ONES * np.uint64(value):
                    at += 8
        length = at - start
        while length >= 128:
            runs[count] = length & 127 | 128
            count, length = count + 1, length >> 7
        runs[count] = length
        count, value = count + 1, 1 - value
    return runs[:count]


@kernel
def decode(runs: bytes, place: int, framed: Ints) -> int:
    """Paint the runs from `place` on into a blank framed crop, and return where they end."""
    at, is_object = 0, False
    while at < len(framed):
        length = shift = 0
        while runs[place] >= 128:
            length |= (runs[place] & 127) << shift
            place, shift = place + 1, shift + 7
        length |= runs[place] << shift
        if is_object:
            run = framed[at : at + length]
            for i in range(len(run)):
                run[i] = 1
        place, at, is_object = place + 1, at + length, not is_object
    return place
