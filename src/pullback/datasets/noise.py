"""The faults of real segmentation, added to generated masks."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from pullback.core.arrays import Bools
from pullback.core.errors import InputError
from pullback.core.seeds import as_generator


def spoil_masks(masks: ArrayLike, seed: int = 0, strength: float = 1.0) -> Bools:
    """A copy of (frames, height, width) masks with ragged edges, specks, holes and lost limbs.

    Some faults change from frame to frame. Others last for the whole take, as they do when clothes
    match the background: the figure is a little too fat or thin, and one band of it often fails.
    Whatever is not zero is the figure. An empty frame stays empty.

    Args:
        masks: (frames, height, width).
        seed: Picks the faults.
        strength: Scales how large and how frequent they are.

    Returns:
        (frames, height, width) booleans.

    Examples:
        >>> walk = pb.Walker().masks(frames=3)
        >>> bool((pb.spoil_masks(walk) != walk).any())
        True
    """
    masks = np.asarray(masks) != 0
    if masks.ndim != 3 or not masks.any():
        raise InputError(
            f"the masks have shape {masks.shape}; give (frames, height, width), not all empty"
        )
    if not strength >= 0:
        raise InputError(f"strength must be 0 or more, got {strength}")
    rng = as_generator(seed)
    rows = np.flatnonzero(masks.any(axis=(0, 2)))
    height = len(rows)
    level = 0.5 + 0.12 * strength * rng.uniform(-1, 1)
    weak_row = rng.choice(rows)
    spoilt = np.zeros(masks.shape, bool)
    for mask, out in zip(masks.astype(np.float32), spoilt, strict=True):
        if not mask.any():
            continue
        ripple = cv2.resize(rng.normal(size=(32, 32)), mask.shape[::-1]).clip(-2, 2)
        soft = cv2.GaussianBlur(mask, (0, 0), 0.012 * height)
        image = (soft * (1 + 0.25 * strength * ripple) > level).astype(np.uint8)
        inside = np.argwhere(mask)[:, ::-1]
        for x, y in rng.choice(inside, rng.poisson(3 * strength)).tolist():
            cv2.circle(image, (x, y), round(rng.uniform(0.01, 0.04) * height), (0,), -1)
        if rng.random() < 0.3 * strength:
            (x, y), reach = rng.choice(inside), round(0.11 * height)
            image[max(y - reach, 0) : y + reach, max(x - reach, 0) : x + reach] = 0
        if rng.random() < 0.3 * strength:
            image[weak_row : weak_row + round(0.06 * height)] = 0
        for x, y in rng.integers(mask.shape[::-1], size=(rng.poisson(8 * strength), 2)).tolist():
            cv2.circle(image, (x, y), round(rng.uniform(0, 0.025) * height), (1,), -1)
        out[:] = image
    return spoilt
