"""Masks at rest: cropped, one bit a pixel and deflated, so that long sequences fit in memory."""

import zlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Bools


@dataclass(frozen=True, slots=True)
class PackedMask:
    """A mask that is not empty. A silhouette takes a few hundred bytes."""

    #: (height, width) of the whole frame.
    size: tuple[int, int]
    #: (top, left, bottom, right) of the object; bottom and right are exclusive.
    box: tuple[int, int, int, int]
    bits: bytes

    def crop(self) -> Bools:
        """The part of the mask that lies in `box`."""
        top, left, bottom, right = self.box
        rows = np.frombuffer(zlib.decompress(self.bits), np.uint8).reshape(bottom - top, -1)
        return np.unpackbits(rows, axis=1, count=right - left).view(bool)

    def unpack(self) -> Bools:
        top, left, bottom, right = self.box
        mask = np.zeros(self.size, bool)
        mask[top:bottom, left:right] = self.crop()
        return mask


def pack(mask: Bools) -> PackedMask | None:
    """Pack `mask`; an empty one gives None."""
    rows = np.flatnonzero(mask.any(axis=1))
    if not len(rows):
        return None
    top, bottom = int(rows[0]), int(rows[-1]) + 1
    columns = np.flatnonzero(mask[top:bottom].any(axis=0))
    left, right = int(columns[0]), int(columns[-1]) + 1
    return _pack_crop(mask[top:bottom, left:right], top, left, mask.shape)


def pack_labels(labels: NDArray) -> dict[int, PackedMask]:
    """Pack each object of a label image, in time that does not grow with their number."""
    from scipy.ndimage import find_objects

    present = np.union1d(labels, [0])
    ranks = np.searchsorted(present, labels)
    return {
        int(present[rank]): _pack_crop(ranks[box] == rank, box[0].start, box[1].start, labels.shape)
        for rank, box in enumerate(find_objects(ranks), 1)
    }


def _pack_crop(crop: Bools, top: int, left: int, size: tuple[int, ...]) -> PackedMask:
    box = (top, left, top + crop.shape[0], left + crop.shape[1])
    bits = zlib.compress(np.packbits(crop, axis=1).tobytes(), 1)
    return PackedMask((size[0], size[1]), box, bits)
