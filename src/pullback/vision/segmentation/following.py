"""Objects through a video: each is carried by the flow, and found anew where the prior is good."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Bools
from pullback.data.shapes.packed import PackedMask, pack
from pullback.vision.pictures import Window, mask_error
from pullback.vision.propagation.propagator import MaskPropagator
from pullback.vision.propagation.soft_masks import SoftMask
from pullback.vision.segmentation.appearance import ColourCounts

#: Finds the object in a picture, from a rough mask and its colours in other pictures.
Finder = Callable[[NDArray[Any], Bools, ColourCounts], Bools]

# The prior is used if it finds the first mask again with no more error than this. Where it does
# worse, its errors feed on themselves from frame to frame.
_MAX_STRAY = 0.04


class FollowedMasks(Iterator[NDArray[Any]]):
    """A mask for each frame, made as it is asked for: the result of `Segmenter.follow`.

    Args:
        frames: each frame's mask, with the confidence of each of its objects.

    Attributes:
        confidence: for each frame so far, an estimate of its IoU with the truth, as a mean over
            the objects. An object that is lost has no pixels and counts 0.
        object_confidence: for each frame so far, {label: that estimate}.

    Examples:
        >>> walk = pb.Walker.person(0).masks(6, size=64)
        >>> followed = pb.Segmenter().fit(walk[:4]).follow(200.0 * walk[4:], mask=walk[4])
        >>> [mask.shape for mask in followed], len(followed.confidence)
        ([(64, 64), (64, 64)], 2)
    """

    def __init__(self, frames: Iterable[tuple[NDArray[Any], dict[int, float]]]) -> None:
        self._frames = iter(frames)
        self.confidence: list[float] = []
        self.object_confidence: list[dict[int, float]] = []

    def __next__(self) -> NDArray[Any]:
        mask, confidence = next(self._frames)
        self.confidence.append(float(np.mean(list(confidence.values()))))
        self.object_confidence.append(confidence)
        return mask


class Follower:
    """One object, from its mask in the first frame on. `stray` is the prior's error there."""

    def __init__(self, find: Finder, frame: NDArray[Any], mask: PackedMask) -> None:
        self._find, self._propagator = find, MaskPropagator(frame, mask)
        first = mask.unpack()
        self._colours = ColourCounts.around(frame, first)
        self.stray = mask_error(find(frame, first, self._colours), first)

    def advance(self, frame: NDArray[Any]) -> SoftMask:
        window, levels, error = carried = self._propagator.advance(frame)
        if self.stray > _MAX_STRAY or error == np.inf:
            return carried
        mask = pack(self._find(frame, window.paste(levels, frame.shape), self._colours))
        if mask is None:
            return carried
        self._propagator.correct(mask)
        return SoftMask(Window.of(mask.box, frame.shape), mask.crop() - 0.5, error + self.stray)
