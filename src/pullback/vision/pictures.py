"""Images of any type, and the part of one that is worked on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from pullback.core import limits
from pullback.core.arrays import Bools, Floats
from pullback.core.errors import InputError
from pullback.data.shapes.inputs import naming
from pullback.data.shapes.packed import PackedMask

#: x, y, width and height, in whole pixels.
Box = tuple[int, int, int, int]

#: Down and across, from a pixel to four of its eight neighbours.
NEIGHBOURS = ((0, 1), (1, -1), (1, 0), (1, 1))


def as_picture(image: ArrayLike) -> NDArray:
    """A checked (height, width, 1 or 3) array of any real type. An alpha channel is dropped."""
    if hasattr(image, "getbands") and image.mode[0] not in "IF":  # type: ignore[union-attr]
        image = image.convert("RGB")  # type: ignore[union-attr]
    try:
        pixels = np.asarray(image)
    except ValueError as error:
        raise InputError("an image must be a rectangular array, but its rows differ") from error
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    if pixels.dtype.kind not in "buif" or pixels.ndim not in (2, 3) or not 0 < channels <= 4:
        raise InputError(
            "an image must be numbers as (height, width) or (height, width, 3), got "
            f"{pixels.dtype} of shape {pixels.shape}; open files with read_image"
        )
    if not pixels.size:
        raise InputError(f"the image has no pixels, as its shape is {pixels.shape}")
    limits.PIXELS.check(pixels.shape[0] * pixels.shape[1], "The image")
    pixels = np.atleast_3d(pixels)[..., : 1 if channels < 3 else 3]
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise InputError("the image holds NaN or inf; replace them, as with np.nan_to_num")
    return pixels


def as_video(frames: Any, name: str = "frames") -> Iterable[Any]:
    """A list or stream of pictures, which are not yet checked."""
    if isinstance(frames, str | Mapping) or not isinstance(frames, Iterable):
        raise InputError(f"{name} must be a list or stream of pictures; for a file use open_frames")
    return frames


def as_frame(frame: ArrayLike, number: int, size: tuple[int, ...]) -> NDArray:
    """A checked copy, since a stream may decode every frame into the same buffer."""
    with naming(f"frame {number}"):
        picture = as_picture(frame)
        if picture.shape[:2] != size:
            raise InputError(
                f"its size is {picture.shape[:2]}, but the masks have {size}; make them agree"
            )
    return picture.copy()


def as_box(box: ArrayLike, size: tuple[int, ...]) -> Box:
    """The whole pixels of (x, y, width, height) that lie in an image of (height, width)."""
    try:
        given = np.asarray(box, float)
    except (TypeError, ValueError, OverflowError):
        given = np.empty(0)
    if given.shape != (4,) or not np.isfinite(given).all():
        raise InputError(f"a box is four numbers, (x, y, width, height), got {box!r}")
    corner, sides = given.reshape(2, 2)
    (left, top), (right, bottom) = np.rint([corner, corner + sides]).clip(0, size[1::-1])
    if right <= left or bottom <= top:
        raise InputError(
            f"the box ({', '.join(f'{each:g}' for each in given)}) holds no pixel of an image "
            f"{size[1]} wide and {size[0]} high; give (x, y, width, height)"
        )
    return int(left), int(top), int(right - left), int(bottom - top)


def box_of(mask: Bools) -> Box:
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return x, y, width, height


def mask_error(a: Bools, b: Bools) -> float:
    """1 - IoU, which is 0 for two empty masks."""
    return float(np.count_nonzero(a ^ b) / (np.count_nonzero(a | b) or 1))


def widened(box: Box, share: float, size: tuple[int, ...]) -> Box:
    """A box with each side moved out by a share of its mean side, within an image."""
    reach = share * (box[2] + box[3]) / 2
    return as_box(np.add(box, reach * np.array([-1, -1, 2, 2])), size)


def unit_range(pixels: NDArray) -> Floats:
    """Pixels as float32 from 0 to 1, with one channel if grey. A few hot pixels are clipped."""
    if all(np.array_equal(pixels[..., 0], pixels[..., k]) for k in range(1, pixels.shape[2])):
        pixels = pixels[..., :1]
    step = 1 + int(np.sqrt(pixels.size) // 200)
    low, high = np.quantile(pixels[::step, ::step].astype(float), [0.001, 0.999])
    if low == high:
        low, high = float(pixels.min()), float(pixels.max())
    return ((pixels - low) / (high - low or 1)).clip(0, 1).astype(np.float32)


def blur(values: Floats, deviation: float) -> Floats:
    """A Gaussian blur that keeps the array's shape."""
    blurred = cv2.GaussianBlur(values, (0, 0), deviation)
    return np.asarray(blurred, values.dtype).reshape(values.shape)


def grey(picture: Floats) -> Floats:
    """The mean of a picture's channels."""
    return picture @ np.full(picture.shape[2], 1 / picture.shape[2], picture.dtype)


def neighbour_steps(plane: Floats) -> Floats:
    """The change from each pixel to its `NEIGHBOURS`, as (4, height, width)."""
    height, width = plane.shape
    padded = np.pad(plane, ((0, 1), (1, 1)), mode="reflect")
    return np.array([padded[r : r + height, 1 + c : 1 + c + width] - plane for r, c in NEIGHBOURS])


def resize(values: NDArray, size: tuple[int, ...]) -> Floats:
    """Values on a grid of another (height, width): averaged if coarser, else interpolated."""
    if values.shape[:2] == tuple(size[:2]):
        return values.astype(np.float32)
    method = cv2.INTER_AREA if size[0] < values.shape[0] else cv2.INTER_LINEAR
    resized = cv2.resize(values.astype(np.float32), (size[1], size[0]), interpolation=method)
    return np.asarray(resized, np.float32).reshape(*size[:2], *values.shape[2:])


@dataclass(frozen=True)
class Window:
    """A box with its surroundings, and the grid of (height, width) `size` that they are seen on."""

    rows: slice
    columns: slice
    size: tuple[int, int]

    @classmethod
    def of(cls, bounds: ArrayLike, image_size: tuple[int, ...]) -> "Window":
        """The image's own pixels within (top, left, bottom, right)."""
        top, left, bottom, right = np.clip(bounds, 0, image_size[:2] * 2).astype(int).tolist()
        return cls(slice(top, bottom), slice(left, right), (bottom - top, right - left))

    @classmethod
    def around(cls, box: Box, image_size: tuple[int, ...], side: float) -> "Window":
        """A box and a quarter of its mean side around, where it has at most `side`² pixels."""
        x, y, width, height = box
        reach = (width + height) // 8 + 2
        window = cls.of((y - reach, x - reach, y + height + reach, x + width + reach), image_size)
        return window.scaled(side / np.sqrt(width * height))

    def scaled(self, scale: float, min_side: int = 1) -> "Window":
        """The same window on a grid that is coarser by `scale`, if that is under 1."""
        height, width = (max(round(min(scale, 1) * side), min_side) for side in self.full_size)
        return Window(self.rows, self.columns, (height, width))

    @property
    def bounds(self) -> tuple[int, int, int, int]:
        return self.rows.start, self.columns.start, self.rows.stop, self.columns.stop

    @property
    def full_size(self) -> tuple[int, int]:
        return self.rows.stop - self.rows.start, self.columns.stop - self.columns.start

    @property
    def pixel(self) -> Floats:
        """The width and height of the grid's pixels, in the image's."""
        return np.divide(self.full_size, self.size, dtype=np.float32)[::-1]

    def places(self, other: "Window") -> Floats:
        """Where each pixel of the grid lies on another window's, as (height, width, 2) of x, y."""
        corner = np.subtract(self.bounds, other.bounds, dtype=np.float32)[1::-1]
        axes = zip(self.size[::-1], self.pixel, corner, other.pixel, strict=True)
        x, y = (((np.arange(n, dtype="f4") + 0.5) * a + b) / c - 0.5 for n, a, b, c in axes)
        # Complex numbers are pairs in memory, and their outer sum takes one pass.
        return np.add.outer(1j * y, x).astype(np.complex64, copy=False)[..., None].view(np.float32)

    def regrid(self, values: Floats, other: "Window", beyond: float | None = None) -> Floats:
        """Values on another window's grid, on this one's; `beyond` it, by default the nearest."""
        border = cv2.BORDER_REPLICATE if beyond is None else cv2.BORDER_CONSTANT
        places: Any = self.places(other)
        moved = cv2.remap(values, places, None, cv2.INTER_LINEAR, None, border, beyond or 0)
        return np.asarray(moved, np.float32)

    def unpack(self, *masks: PackedMask) -> Bools:
        """The union of masks that lie in the window, on the image's own pixels."""
        union = np.zeros(self.full_size, bool)
        for mask in masks:
            top, left, bottom, right = np.subtract(mask.box, self.bounds[:2] * 2)
            union[top:bottom, left:right] |= mask.crop()
        return union

    def read(self, values: NDArray) -> Floats:
        """An image-sized array, on the window's grid."""
        return resize(values[self.rows, self.columns], self.size)

    def picture(self, pixels: NDArray) -> Floats:
        """The window's part of a picture, from 0 to 1."""
        return resize(unit_range(pixels[self.rows, self.columns]), self.size)

    def corners(self, box: Box) -> Floats:
        """A box's top left and bottom right corners on the grid, as (2, 2) of x, y."""
        corners = np.cumsum(np.reshape(box, (2, 2)), axis=0) - (self.columns.start, self.rows.start)
        return corners * np.divide(self.size, self.full_size)[::-1] - 0.5

    def covered(self, box: Box) -> Bools:
        """The grid's pixels that touch a box."""
        (left, top), (right, bottom) = self.corners(box) + 0.5
        inside = np.zeros(self.size, bool)
        inside[int(top) : int(np.ceil(bottom)), int(left) : int(np.ceil(right))] = True
        return inside

    def paste(self, levels: Floats, image_size: tuple[int, ...]) -> Bools:
        """The image-sized mask of where `levels`, on any grid over the window, are positive."""
        mask = np.zeros(image_size[:2], bool)
        mask[self.rows, self.columns] = resize(levels, self.full_size) > 0
        return mask
