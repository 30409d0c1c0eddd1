"""The user's key masks: checked, sorted into tracks, and painted back in their own form."""

from collections.abc import Mapping, Sequence
from itertools import count, filterfalse
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pullback.core import limits
from pullback.core.errors import InputError
from pullback.data.shapes.inputs import naming
from pullback.data.shapes.linking import Objects
from pullback.data.shapes.masks import WHITES, as_labels, find_regions, is_black_on_white
from pullback.data.shapes.packed import PackedMask, pack, pack_labels
from pullback.vision.filling.lineage import find_tracks


class Keys:
    """Key frames in rising order.

    Attributes:
        numbers, images: each key's frame number, and its image as it was given.
        objects: each key's masks by track.
        values: each key's label for each of its tracks.
    """

    def __init__(self, keys: Mapping[int, ArrayLike]) -> None:
        if not isinstance(keys, Mapping) or not keys:
            raise InputError("give the key masks by frame number, as in {0: mask, 8: mask}")
        for number in keys:
            if not isinstance(number, Integral) or number < 0:
                raise InputError(f"frame numbers are whole and count from 0, got {number!r}")
        self.numbers = sorted(map(int, keys))
        self.span = range(self.numbers[0], self.numbers[-1] + 1)
        limits.FRAMES.check(self.span.stop - self.span.start, "The filled sequence")
        flats, white_borders = zip(*(_flat(keys[n], n) for n in self.numbers), strict=True)
        self.images, self.size = [np.asarray(keys[n]) for n in self.numbers], flats[0].shape
        for number, flat in zip(self.numbers, flats, strict=True):
            if flat.shape != self.size:
                raise InputError(
                    f"key {number}: its size is {flat.shape}, but that of key {self.numbers[0]} "
                    f"is {self.size}; give all keys one size"
                )
        self._paper = _background(flats, list(white_borders))
        labelled = _with_one_white([_objects(flat, self._paper) for flat in flats])
        self._dtype = np.result_type(*{flat.dtype for flat in flats})
        self._palette: dict[int, NDArray[Any]] = {}
        if all(flat is not image for flat, image in zip(flats, self.images, strict=True)):
            self._take_colours(flats, labelled)
        self.objects, self.values, self._is_renumbered = find_tracks(labelled)
        if self._is_renumbered and not self._palette:
            max_label = 2 * max(map(len, labelled))
            self._dtype = np.result_type(self._dtype, np.min_scalar_type(max_label))

    def blank(self) -> NDArray[Any]:
        """A frame with no object."""
        paper = self.pixel(self._paper)
        return np.full(self.size + np.shape(paper), paper, self._dtype)

    def pixel(self, label: int) -> ArrayLike:
        """How the keys show a label."""
        return self._palette.get(label, label)

    def values_after(self, gap: int) -> dict[int, int]:
        """Each track's label up to the next key: as in key `gap`, or else as in the next."""
        before, after = self.values[gap : gap + 2]
        if not self._is_renumbered:
            return after | before
        # A newcomer's number may be another's in the key before.
        taken = {self._paper, *before.values()}
        free = filterfalse(taken.__contains__, count(1))
        return {track: next(free) for track in after.keys() - before} | before

    def _take_colours(self, flats: Sequence[NDArray[Any]], labelled: Sequence[Objects]) -> None:
        """Keys in colour or with soft edges show each label by its median pixel."""
        form = self.images[0]
        self._dtype = form.dtype
        for image, flat, objects in zip(self.images, flats, labelled, strict=True):
            for label in {0, *objects} - self._palette.keys() if image.shape == form.shape else ():
                if len(pixels := image[objects[label].unpack() if label else flat == 0]):
                    self._palette[label] = np.sort(pixels, axis=0)[len(pixels) // 2]


def _flat(key: ArrayLike, number: int) -> tuple[NDArray[Any], float | None]:
    """The key itself if it holds flat whole values, or else its labels; and its rim's whiteness."""
    with naming(f"key {number}"):
        regions, image = find_regions(key), np.asarray(key)
    low, high = image.min(), image.max()
    is_flat = regions.is_labelled or ((image == low) | (image == high)).all()
    if image.ndim == 2 and is_flat and low == int(low) and high == int(high):
        return image, regions.white_border
    return as_labels(image), None


def _background(keys: Sequence[NDArray[Any]], white_borders: list[float | None]) -> int:
    """White if the keys are black on white, else 0, or with no 0 the rim's commonest value."""
    top = int(max(key.max() for key in keys))
    if top > 127 and is_black_on_white(white_borders):
        return top
    if not all(key.all() for key in keys):
        return 0
    rims = np.concatenate([rim.ravel() for key in keys for rim in (key[[0, -1]], key[:, [0, -1]])])
    values, counts = np.unique(rims, return_counts=True)
    return int(values[counts.argmax()])


def _objects(image: NDArray[Any], paper: int) -> dict[int, PackedMask]:
    # A plain mask among others that are black on white has no white of its own.
    marked = image != (0 if paper > 127 and paper > image.max() else paper)
    values = image[marked]
    if not len(values) or (low := int(values.min())) == values.max():
        return {int(values[0]): mask for mask in [pack(marked)] if mask}
    ranks = np.where(marked, image.astype(np.int64) - low + 1, 0)
    return {rank + low - 1: mask for rank, mask in pack_labels(ranks).items()}


def _with_one_white(objects: list[dict[int, PackedMask]]) -> list[dict[int, PackedMask]]:
    """Plain masks show one object, though one key may hold it as True and the next as 255."""
    labels = {label for key in objects for label in key}
    if max(map(len, objects)) > 1 or not labels <= {0, 1, *WHITES}:
        return objects
    label = 0 if 0 in labels else max(labels, default=0)
    return [dict(zip([label], key.values(), strict=False)) for key in objects]
