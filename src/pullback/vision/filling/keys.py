"""The user's key masks: checked, packed object by object, and painted back in their own form."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.core import limits
from pullback.core.errors import InputError
from pullback.data.shapes.inputs import naming
from pullback.data.shapes.masks import WHITES, as_labels, find_regions, is_black_on_white
from pullback.data.shapes.packed import PackedMask, pack, pack_labels


@dataclass(frozen=True)
class Keys:
    """Key frames in rising order.

    Attributes:
        images: each key as it is given back.
        objects: each key's masks by label.
        paper: the value of the background: 0, or white where the keys are black on white.
        dtype: a type that holds the values of all keys.
    """

    numbers: list[int]
    images: list[NDArray[Any]]
    objects: list[dict[int, PackedMask]]
    paper: int
    dtype: np.dtype[Any]

    @classmethod
    def of(cls, keys: Mapping[int, Any]) -> "Keys":
        if not isinstance(keys, Mapping) or not keys:
            raise InputError("give the key masks by frame number, as in {0: mask, 8: mask}")
        for number in keys:
            if not isinstance(number, Integral) or number < 0:
                raise InputError(f"frame numbers are whole and count from 0, got {number!r}")
        numbers = sorted(map(int, keys))
        limits.FRAMES.check(numbers[-1] - numbers[0] + 1, "The filled sequence")
        images: list[NDArray[Any]] = []
        white_borders = []
        for number in numbers:
            with naming(f"key {number}"):
                image, white_border = _flat_image(keys[number])
                if images and image.shape != images[0].shape:
                    raise InputError(
                        f"its size is {image.shape}, but that of key {numbers[0]} is "
                        f"{images[0].shape}; give all keys one size"
                    )
            images.append(image)
            white_borders.append(white_border)
        top = int(max(image.max() for image in images))
        paper = top if top > 127 and is_black_on_white(white_borders) else 0
        objects = [_objects(image, paper if image.max() == paper else 0) for image in images]
        dtype = np.result_type(*{image.dtype for image in images})
        return cls(numbers, images, _with_one_white(objects), paper, dtype)

    @property
    def size(self) -> tuple[int, ...]:
        return self.images[0].shape

    def blank(self) -> NDArray[Any]:
        """A frame with no object."""
        return np.full(self.size, self.paper, self.dtype)


def _objects(image: NDArray[Any], paper: int) -> dict[int, PackedMask]:
    marked = image != image.dtype.type(paper)
    values = image[marked]
    if len(values) and values.min() < values.max():
        return pack_labels(image.astype(np.int64) ^ paper)
    mask = pack(marked)
    return {int(values[0]) ^ paper: mask} if mask else {}


def _with_one_white(objects: list[dict[int, PackedMask]]) -> list[dict[int, PackedMask]]:
    """Plain masks show one object, though one key may hold it as True and the next as 255."""
    labels = {label for key in objects for label in key}
    if max(map(len, objects)) > 1 or not labels <= {1, *WHITES}:
        return objects
    return [{max(labels): mask for mask in key.values()} for key in objects]


def _flat_image(key: Any) -> tuple[NDArray[Any], float | None]:
    """The key if it holds flat whole values, or else its labels; and how white its rim is."""
    regions, image = find_regions(key), np.asarray(key)
    is_flat = regions.is_labelled or ((image == 0) | (image == image.max())).all()
    if image.ndim == 2 and is_flat and image.min() >= 0 and image.max() == int(image.max()):
        return image, regions.white_border
    return as_labels(image), None
