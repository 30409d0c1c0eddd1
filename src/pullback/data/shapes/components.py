"""The connected parts of a mask."""

import cv2
import numpy as np

from pullback.core.arrays import Ints
from pullback.core.compiled.jit import kernel


def connected_parts(mask: Ints) -> tuple[Ints, Ints, Ints]:
    """A label image from 1, and each label's box as x, y, width, height, and its area."""
    # OpenCV's own statistics go over the background too, and take most of the time of a video.
    count, labels = cv2.connectedComponents(mask)
    boxes, areas = np.zeros((count - 1, 4), np.int64), np.zeros(count - 1, np.int64)
    boxes[:, :2] = mask.shape[::-1]
    _measure(labels, boxes, areas)
    boxes[:, 2:] -= boxes[:, :2]
    return np.asarray(labels, np.int32), boxes, areas


@kernel
def _measure(labels: Ints, corners: Ints, areas: Ints) -> None:
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if labels[y, x]:
                part = labels[y, x] - 1
                corners[part, 0] = min(corners[part, 0], x)
                corners[part, 1] = min(corners[part, 1], y)
                corners[part, 2], corners[part, 3] = max(corners[part, 2], x + 1), y + 1
                areas[part] += 1
