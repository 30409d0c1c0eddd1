"""Which pixels of an image are object: masks and label images, however they were saved."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pullback.core import limits
from pullback.core.arrays import Bools, Ints
from pullback.core.errors import InputError

#: White is the background once it holds this share of the border, and three corners. An object
#: that covers half of the frame from one side holds 50%; a tightly cropped one leaves about 80%.
BACKGROUND_BORDER = 0.7
#: Grey levels that differ by less than this, out of 255, cannot be told apart by eye.
_FAINT = 32
#: White at each bit depth, and as a colour.
WHITES = (255, 65535, 0xFFFFFF)


@dataclass(frozen=True)
class Regions:
    """The flat regions of one image, before it is settled whether white is object or background.

    Attributes:
        pixels: Bool for an image of two tones, true on the lighter. Otherwise labels, 0 for none.
        tone: The value of the lighter tone, which may be an object's label in a stack.
        white_border: Evidence, from 0 to 1, that the lighter tone is the background. None where
            the image has no say.
        dark_tone: The label of the darker tone, should the sequence as a whole be black on
            white. None where the image's type leaves no doubt.
    """

    pixels: NDArray
    tone: int = 1
    white_border: float | None = None
    dark_tone: int | None = None

    @property
    def is_labelled(self) -> bool:
        return self.pixels.dtype != bool

    def objects(self) -> NDArray:
        """The mask or label image, for an image that stands alone."""
        is_reversed = self.dark_tone is not None and is_black_on_white([self.white_border])
        return ~self.pixels if is_reversed else self.pixels


def as_mask(image: ArrayLike) -> Bools:
    """The object in a picture of one object, as a (height, width) bool array.

    A bool array is taken as given. Any other may hold 0/1, 0/255, 16-bit or float values, colour,
    an alpha channel, soft edges, logits or JPEG ringing. The lighter tone is the object, unless it
    runs around the border. Photographs, and label images of several objects, are refused.

    Args:
        image: (height, width), or (height, width, 1 to 4) with colour or alpha.

    Returns:
        (height, width) bool, true on the object.

    Examples:
        >>> page = np.full((5, 5), 255)
        >>> page[2, 1:4] = 0
        >>> pb.as_mask(page)[2].tolist()
        [False, True, True, True, False]
    """
    pixels = _checked(image)
    if pixels.dtype == bool and pixels.ndim == 2:
        return pixels
    objects = find_regions(pixels).objects()
    if objects.dtype == bool:
        return objects
    count = np.count_nonzero(np.unique(objects))
    if count > 1:
        raise InputError(
            f"this is a label image of {count} objects, where one is expected; pass "
            "`image == label` for one, `image > 0` for their union, or use split_labels"
        )
    return objects != 0


def as_labels(image: ArrayLike) -> Ints:
    """A label image, 0 for the background. The object of a plain mask gets its value as label.

    White, or true, is label 1. A colour's label is its value as 0xRRGGBB.
    """
    regions = find_regions(image)
    objects = regions.objects()
    if regions.is_labelled:
        return objects
    tone = regions.tone if objects is regions.pixels else regions.dark_tone or 1
    return objects * np.int32(1 if tone in WHITES else tone)


def split_labels(image: ArrayLike) -> dict[int, Bools]:
    """One mask for each object of a label image.

    Args:
        image: (height, width) labels with 0 for the background, or flat colours.

    Returns:
        {label: (height, width) bool}, in rising order. A colour's label is its 0xRRGGBB.

    Examples:
        >>> masks = pb.split_labels([[0, 0, 0], [0, 7, 2], [0, 7, 0]])
        >>> {label: int(mask.sum()) for label, mask in masks.items()}
        {2: 1, 7: 2}
    """
    labels = as_labels(image)
    return {int(label): labels == label for label in np.unique(labels) if label}


def is_black_on_white(white_borders: list[float | None]) -> bool:
    """Decide once for all frames of a sequence, so that one close-up cannot reverse its frame."""
    votes = [vote for vote in white_borders if vote is not None]
    return bool(votes) and sum(votes) >= BACKGROUND_BORDER * len(votes)


def find_regions(image: ArrayLike, lossy: bool = False) -> Regions:
    """Sort the pixels of an image into regions. A `lossy` one (JPEG, video) holds no labels."""
    pixels = _checked(image)
    if pixels.dtype == bool:
        return Regions(pixels if pixels.ndim == 2 else _bool_channels(pixels))
    if pixels.ndim == 3 and pixels.shape[2] in (2, 4):
        alpha, pixels = pixels[..., -1], pixels[..., :-1]
        if alpha.min() < alpha.max():
            return _cut_out(pixels, alpha)
        if not alpha.any() and (pixels == pixels[0, 0]).all():
            return Regions(np.zeros(alpha.shape, bool))
    if pixels.ndim == 3 and (pixels.shape[2] == 1 or _is_grey(pixels)):
        pixels = np.ascontiguousarray(pixels[..., 0])
    return _grey_regions(pixels, lossy) if pixels.ndim == 2 else _colour_regions(pixels, lossy)


def two_tones(light: Bools, tone: int = 1, dark_tone: int = 1) -> Regions:
    """The regions of a black and white picture, in which either tone may be the object."""
    corners = int(light[0, 0]) + int(light[0, -1]) + int(light[-1, 0]) + int(light[-1, -1])
    if corners < 3:
        return Regions(light, tone, 0.0 if light.any() else None, dark_tone)
    share = None if light.all() else float(_border(light).mean())
    return Regions(light, tone, share, dark_tone)


def _checked(image: ArrayLike) -> NDArray:
    try:
        pixels = np.asarray(image)
    except ValueError as error:
        raise InputError("a mask must be a rectangular array, but its rows differ") from error
    if pixels.dtype.kind not in "buif":
        raise InputError(f"a mask must hold numbers, not {pixels.dtype}; use read_shapes for files")
    if pixels.size == 0 or not (pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)):
        raise InputError(
            f"a mask must be (height, width) or (height, width, 1 to 4), got {pixels.shape}"
        )
    limits.PIXELS.check(pixels.shape[0] * pixels.shape[1], "The mask")
    if pixels.dtype.kind == "f" and not max(-float(pixels.min()), float(pixels.max())) < 2**53:
        raise InputError("the mask holds NaN, inf or huge values; set those pixels to 0")
    return pixels


def _bool_channels(pixels: Bools) -> Bools:
    if pixels.shape[2] in (2, 4):
        alpha, pixels = pixels[..., -1], pixels[..., :-1]
        if not alpha.all():
            return alpha
    return np.asarray(pixels.any(axis=2))


def _border(pixels: NDArray) -> NDArray:
    return np.concatenate([pixels[0], pixels[-1], pixels[1:-1, 0], pixels[1:-1, -1]])


def _is_grey(rgb: NDArray) -> bool:
    return np.array_equal(rgb[..., 0], rgb[..., 1]) and np.array_equal(rgb[..., 1], rgb[..., 2])


def _cut_out(colours: NDArray, alpha: NDArray) -> Regions:
    """What is opaque is object. If it is painted in several flat colours, those are labels."""
    opaque = alpha > (float(alpha.min()) + float(alpha.max())) / 2
    codes = np.where(opaque, _colour_codes(colours) + 1, 0)
    if codes[opaque].min() == codes.max() or not is_flat(codes):
        return Regions(opaque)
    # Black keeps the 1 that was added, since 0 stands for the background.
    return Regions(np.where(codes > 1, codes - 1, codes))


def _colour_codes(colours: NDArray) -> Ints:
    """Each colour as one number, 0xRRGGBB."""
    top = float(colours.max())
    if colours.dtype != np.uint8 and top > 0 and not 1 < top <= 255:
        colours = np.rint(colours.astype(float).clip(0) / top * 255)
    codes = np.zeros(colours.shape[:2], np.int32)
    for channel in np.moveaxis(colours, 2, 0):
        codes = codes << 8 | channel.clip(0).astype(np.uint8)
    return codes


def _colour_regions(rgb: NDArray, lossy: bool) -> Regions:
    if not lossy:
        codes = _colour_codes(rgb)
        low, high = int(codes.min()), int(codes.max())
        if ((codes == low) | (codes == high)).all():
            dark, light = sorted((low, high), key=lambda code: sum(code.to_bytes(3)))
            return two_tones((codes == light) & (light != 0), _label_of(light), _label_of(dark))
        if is_flat(codes):
            return _label_regions(codes)
    channels = np.moveaxis(rgb, 2, 0)
    clearest = max(channels, key=lambda channel: float(channel.max()) - float(channel.min()))
    regions = _grey_regions(np.ascontiguousarray(clearest), lossy=True)
    if any(_shows_more(channel, clearest, regions.pixels) for channel in channels):
        raise InputError(
            "this mask has objects of several colours, blurred by compression or soft edges; "
            "save it as PNG or TIFF with flat colours, or paint them all in one"
        )
    return regions


def _shows_more(channel: NDArray, clearest: NDArray, mask: Bools) -> bool:
    """Whether a colour channel has a clear region that is not the `mask` of the `clearest`."""
    low, high = float(channel.min()), float(channel.max())
    if high - low < 0.6 * (float(clearest.max()) - float(clearest.min())):
        return False
    differs = (channel > (low + high) / 2) != mask
    differs = ~differs if 2 * np.count_nonzero(differs) > differs.size else differs
    area = min(np.count_nonzero(mask), np.count_nonzero(~mask))
    if not 0 < area < 20 * np.count_nonzero(differs):
        return False
    from scipy.ndimage import minimum_filter

    # Colour is stored more coarsely than brightness, so thin fringes differ in any lossy image.
    return bool(minimum_filter(differs, 5).any())


def _label_of(tone: float) -> int:
    return int(tone) if tone == int(tone) and 0 < tone < 2**31 else 1


def _grey_regions(grey: NDArray, lossy: bool) -> Regions:
    low, high = grey.min(), grey.max()
    if low == high:
        is_light = high > 127 if lossy and grey.dtype == np.uint8 else high > 127 or 0 < high <= 1
        return two_tones(np.full(grey.shape, is_light), 1 if lossy else _label_of(float(high)))
    light = grey == high
    if np.count_nonzero(light) + np.count_nonzero(grey == low) == grey.size:
        if lossy:
            is_blank = grey.dtype == np.uint8 and high - low < _FAINT
            return two_tones(np.full(grey.shape, high > 127) if is_blank else light)
        if low == 0 and 1 < high < 128:
            # Too dark for a background, so it is a label wherever it lies.
            return Regions(light, _label_of(float(high)), 0.0)
        return two_tones(light, _label_of(float(high)), _label_of(float(low)))
    whole = grey.dtype.kind != "f" or np.array_equal(grey, np.rint(grey))
    if not lossy and whole and is_flat(grey):
        is_small = max(-int(low), int(high)) < 2**31
        return _label_regions(grey.astype(np.int32 if is_small else np.int64))
    # Logits, which no ringing at an edge takes this far below 0.
    if not whole and low < min(-1, -high / 4):
        chances = 0.5 + 0.5 * np.tanh(grey / 2)
        return two_tones(_soft_mask(chances, 0, 1) if high > 0 else grey > 0)
    white = 255 if whole else 1
    if float(high) - float(low) < _FAINT * white / 255 and (lossy or not whole):
        return two_tones(np.full(grey.shape, high > white / 2))
    return two_tones(_soft_mask(grey, float(low), float(high)))


def is_flat(values: NDArray) -> bool:
    """Whether the values fill regions, as labels do, and do not fringe them, as soft edges do."""
    across, down = values[:, 1:] == values[:, :-1], values[1:] == values[:-1]
    if values.size > 256 and across.sum() + down.sum() < (across.size + down.size) / 2:
        return False
    if values.min() >= -1 and values.max() < _FAINT:
        # Too dark to be a picture of anything, so even one-pixel regions are labels.
        return True
    solid = np.pad(across, ((0, 0), (1, 0))) | np.pad(across, ((0, 0), (0, 1)))
    solid &= np.pad(down, ((1, 0), (0, 0))) | np.pad(down, ((0, 1), (0, 0)))
    levels, areas = np.unique(values, return_counts=True)
    fringes = np.bincount(np.searchsorted(levels, values[~solid]), minlength=len(levels))
    return bool(np.mean(fringes / areas) < 0.3)


def _label_regions(labels: Ints) -> Regions:
    """Set the background to 0. It is 0 already, unless white or one tone runs around the border."""
    tones, counts = np.unique(_border(labels), return_counts=True)
    tone = tones[counts.argmax()]
    is_white = tone in WHITES
    if counts.max() >= BACKGROUND_BORDER * counts.sum() and (is_white or labels.all()):
        # A black object cannot keep the label 0.
        black = tone if (labels == 1).any() else 1
        labels = np.where(labels == tone, 0, np.where(labels == 0, black, labels))
        return Regions(labels.clip(0), white_border=float(is_white))
    return Regions(labels.clip(0), white_border=0.0)


def _has_clean_side(level: NDArray, reach: int) -> bool:
    """Whether the dark or the light part is of one tone, out of `reach` of the edge between."""
    from scipy.ndimage import minimum_filter

    for error in (level, 1 - level):
        inner = minimum_filter(error < 0.5, 2 * reach + 1)
        if np.count_nonzero(error[inner] > 0.15) <= 0.06 * np.count_nonzero(inner):
            return True
    return False


def _soft_mask(grey: NDArray, low: float, high: float) -> Bools:
    """Cut a mask with soft edges or ringing halfway between its tones; refuse a photograph."""
    level = (grey.astype(np.float32) - low) / (high - low)
    light = level > 0.5
    dark_area, light_area = np.count_nonzero(level < 0.25), np.count_nonzero(level > 0.75)
    between = grey.size - dark_area - light_area
    smaller = min(dark_area, light_area)
    edge = np.count_nonzero(light[1:] != light[:-1])
    edge += np.count_nonzero(light[:, 1:] != light[:, :-1])
    pure = np.count_nonzero(np.abs(level - 0.5) > 0.45) / grey.size
    # A thin or blurred object has many half-tones, but only at its edge, on a clean background.
    is_blurred = pure > 0.5 and between <= min(8 * edge, 2 * smaller)
    if between <= smaller / 8 or (is_blurred and _has_clean_side(level, int(between // edge) + 2)):
        return light
    raise InputError(
        f"this looks like a photograph, not a mask ({between / grey.size:.0%} of it is "
        "half-tones); threshold or segment it first"
    )
