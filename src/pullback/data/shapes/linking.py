"""Labels that are numbered anew in each frame: telling them from tracks, and linking them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import lgamma

import numpy as np
from numpy.typing import ArrayLike

from pullback.core import limits
from pullback.core.arrays import Ints
from pullback.core.counts import check_count
from pullback.core.errors import InputError
from pullback.data.shapes.masks import as_labels
from pullback.data.shapes.packed import PackedMask, boxes_of, pack_labels, pack_parts, paint_labels

#: The objects of one frame, by label.
Objects = Mapping[int, PackedMask]

MAX_GAP = 2


@dataclass(frozen=True, eq=False)
class LinkedLabels:
    """Label images in which each label follows one object. `link_labels` makes them.

    Attributes:
        labels: (frames, height, width), with 0 for the background and tracks numbered from 1.
        parents: For each track that began in a division, the label of the track that divided.

    Examples:
        >>> linked = pb.link_labels(np.ones((3, 5, 5), bool))
        >>> linked.labels.shape, linked.parents
        ((3, 5, 5), {})
    """

    labels: Ints = field(repr=False)
    parents: dict[int, int]


def link_labels(label_images: Iterable[ArrayLike], max_gap: int = MAX_GAP) -> LinkedLabels:
    """Turn labels that are numbered anew in each frame into tracks.

    Objects may move, touch, enter, leave and divide. A track ends where it divides, and each
    daughter starts a new one. How far objects move and change is measured on the film itself.

    Args:
        label_images: (frames, height, width), or the frames one by one, with 0 for the background.
            In a film of plain masks, each connected part is an object.
        max_gap: For how many frames the segmenter may miss an object that keeps its label.

    Returns:
        `labels`, the same objects under the labels of their tracks, and their `parents`.

    Examples:
        >>> film = np.zeros((2, 20, 40), int)
        >>> film[0, 5:15, 10:30] = 7
        >>> film[1, 5:15, 8:18], film[1, 5:15, 22:32] = 1, 2
        >>> pb.link_labels(film).parents
        {2: 1, 3: 1}
    """
    frames, size = _packed(label_images)
    limits.EXPANDED_BYTES.check(4 * len(frames) * size[0] * size[1], "The linked film")
    linked, parents = link_objects(split_plain_masks(frames), max_gap)
    labels = np.zeros((len(frames), *size), np.int32)
    for objects, image in zip(linked, labels, strict=True):
        paint_labels(objects, image)
    return LinkedLabels(labels, parents)


def link_objects(
    frames: Sequence[Objects], max_gap: int = MAX_GAP
) -> tuple[list[Objects], dict[int, int]]:
    """The objects under the labels of their tracks, and the parent of each track that has one."""
    from pullback.data.shapes.assignment import find_predecessors

    check_count(max_gap, "max_gap", minimum=0)
    if not any(frames):
        return list(frames), {}
    previous = find_predecessors([list(each.values()) for each in frames], max_gap)
    has_sister = np.bincount(previous + 1)[previous + 1] > 1
    labels: list[int] = []
    parents, count = {}, 0
    for source, is_daughter in zip(previous.tolist(), has_sister, strict=True):
        count += bool(source < 0 or is_daughter)
        labels.append(count if source < 0 or is_daughter else labels[source])
        if source >= 0 and is_daughter:
            parents[count] = labels[source]
    numbers = iter(labels)
    return [{next(numbers): mask for mask in each.values()} for each in frames], parents


def split_plain_masks(frames: Sequence[Objects]) -> Sequence[Objects]:
    """If no frame tells objects apart, make each connected part one."""
    if len({label for each in frames for label in each}) > 1:
        return frames
    return [pack_parts(*each.values()) if each else {} for each in frames]


def labels_persist(frames: Sequence[Objects]) -> bool:
    """Whether nothing shows that the labels are numbered anew in each frame.

    The sign of it is a label that jumps or ends while another takes over its object's place. Fast
    objects also land in each other's places by chance, but then the nearest newcomer is not much
    nearer than the second: the ratio of their squared distances is about uniform.
    """
    from scipy.spatial import KDTree

    steps = jumps = renamed = 0
    evidence = 0.0
    frames = [each for each in frames if each]
    for old, new in pairwise(frames):
        steps += len(old)
        if old.keys() == new.keys() and len(old) == 1:
            continue
        before, after = boxes_of(old.values()), boxes_of(new.values())
        widths = (before[:, 2:] - before[:, :2]).mean(axis=1)
        distances, nearest = KDTree(after).query(before, 2)
        labels, heirs = np.array(list(old)), np.array(list(new))[nearest[:, 0]]
        own = boxes_of(new.get(label, mask) for label, mask in old.items())
        has_jumped = np.linalg.norm(own - before, axis=1) > widths
        is_replaced = (heirs != labels) & (distances[:, 0] < 1.5 * widths)
        # A label that ends may leave its object to one that was elsewhere.
        has_ended = ~np.isin(labels, list(new))
        has_jumped |= has_ended & np.isin(heirs, labels[has_jumped])
        ratios = np.where(is_replaced, (distances[:, 0] + 1) / (distances[:, 1] + 1), 1)
        # The logarithm of a uniform ratio is -1 on average.
        evidence += (-np.log(np.maximum(ratios**2, 0.01)) - 1.5)[has_jumped].sum()
        jumps += has_jumped.sum()
        renamed += is_replaced.sum() * old.keys().isdisjoint(new)
    # A few objects on a few frames may well have changed places.
    if steps < 5:
        return True
    counts = [len(each) for each in frames]
    are_counted = all(max(each) == len(each) for each in frames)
    # Tracks lose any labels as objects leave, not always the highest, and do not stay in the order
    # in which a scan of the image meets them.
    is_recounted = 4 < min(counts) < max(counts) and 2 * jumps > steps
    corners = [boxes_of(each[label] for label in sorted(each))[:, :2] for each in frames]
    is_scanned = np.all([(np.diff(each, axis=0) >= 0).all(axis=0) for each in corners], axis=0)
    is_sorted = is_scanned.any() and jumps > 1 and sum(lgamma(n + 1) for n in counts[1:]) > 5
    # Among objects that are otherwise slow, one clear jump is no chance.
    needed = 1 if are_counted and 4 * jumps < steps else 4
    is_numbered_anew = are_counted and (is_recounted or is_sorted)
    return not (is_numbered_anew or evidence > needed or 2 * renamed > steps)


def _packed(label_images: Iterable[ArrayLike]) -> tuple[list[Objects], tuple[int, ...]]:
    if isinstance(label_images, str | Mapping) or not isinstance(label_images, Iterable):
        raise InputError("expected label images as a (frames, height, width) array or a list")
    frames: list[Objects] = []
    size = None
    for number, image in enumerate(map(np.asarray, label_images)):
        size = size or image.shape
        if image.shape != size or image.ndim < 2:
            raise InputError(
                f"frame {number} has shape {image.shape}; give (frames, height, width) of one size"
            )
        limits.FRAMES.check(number + 1, "The sequence")
        frames.append(pack_labels(_labels(image)))
    if size is None:
        raise InputError("there are no frames; pass at least one")
    return frames, size[:2]


def _labels(image: Ints) -> Ints:
    """Whole numbers are labels as they stand, unless another tone than 0 fills all four corners."""
    if image.ndim == 2 and image.dtype.kind in "iu" and image.size:
        corners = image[[0, 0, -1, -1], [0, -1, 0, -1]]
        if not 0 < corners.min() == corners.max():
            return image.clip(0)
    return as_labels(image)
