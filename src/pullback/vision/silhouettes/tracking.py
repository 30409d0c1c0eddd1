"""Moving parts joined into objects, and followed from frame to frame."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from pullback.core.arrays import Floats, Ints

#: An object is reported if it is seen in this many frames running, and given up after as many lost.
PROOF_FRAMES = 8
_MIN_SHARE = 0.0004


@dataclass(eq=False)
class MovingObject:
    """One object. Its `label` is 0 until it has been seen for long enough."""

    centre: Floats
    size: Floats
    velocity: Floats
    seen: int = 0
    lost: int = 0
    label: int = 0

    def update(self, pixels: Ints, is_crowded: bool, elapsed: int) -> None:
        low, high = pixels.min(axis=0), pixels.max(axis=0) + 1
        error = (low + high) / 2 - self.centre
        # In a crowd the box is partly a guess, so the object mostly keeps its course and size.
        trust = 0.25 if is_crowded and self.label else 1.0
        self.centre = self.centre + trust * error
        if self.seen:
            self.velocity = self.velocity + trust**2 * max(0.25, 1 / self.seen) * error / elapsed
        self.size = self.size + 0.3 * trust**2 * (high - low - self.size)
        self.seen, self.lost = self.seen + 1, 0


class Tracker:
    """Gives each moving part to the object that was expected there, or to a new one."""

    def __init__(self) -> None:
        self.movers: list[MovingObject] = []
        self.count = 0

    def follow(self, labels: Ints, boxes: Ints, elapsed: int = 1) -> dict[MovingObject, Ints]:
        """The (n, 2) pixels, as x and y, of each object `elapsed` frames after the last."""
        for mover in self.movers:
            mover.centre, mover.lost = mover.centre + elapsed * mover.velocity, mover.lost + 1
        found: dict[MovingObject, list[Ints]] = {}
        crowded: set[MovingObject] = set()
        smallest = _MIN_SHARE * labels.size
        wholes = _stacked(labels, boxes, smallest / 8)
        for pixels, owners in zip(wholes, self._owners(wholes), strict=True):
            if not owners and len(pixels) >= smallest:
                low, high = pixels.min(axis=0), pixels.max(axis=0) + 1.0
                owners = [MovingObject((low + high) / 2, high - low, np.zeros(2))]
                self.movers += owners
            if len(owners) == 1:
                found.setdefault(owners[0], []).append(pixels)
            elif owners:
                crowded.update(owners)
                offsets = [(pixels - mover.centre) / mover.size for mover in owners]
                nearest = np.linalg.norm(offsets, axis=2).argmin(axis=0)
                for place in np.unique(nearest):
                    found.setdefault(owners[place], []).append(pixels[nearest == place])
        objects = {mover: np.concatenate(parts) for mover, parts in found.items()}
        objects = {mover: pixels for mover, pixels in objects.items() if 2 * len(pixels) > smallest}
        for mover, pixels in objects.items():
            mover.update(pixels, mover in crowded, elapsed)
            if mover.seen == PROOF_FRAMES:
                mover.label = self.count = self.count + 1
        self.movers = [x for x in self.movers if x.lost <= (PROOF_FRAMES if x.label else 0)]
        return objects

    def _owners(self, wholes: list[Ints]) -> list[list[MovingObject]]:
        """For each whole, the objects that it shows. Most show one."""
        owners: list[list[MovingObject]] = [[] for _ in wholes]
        if not (wholes and self.movers):
            return owners
        low = np.array([pixels.min(axis=0) for pixels in wholes])[:, None]
        high = np.array([pixels.max(axis=0) + 1 for pixels in wholes])[:, None]
        centres, sizes = np.stack([(mover.centre, mover.size) for mover in self.movers], axis=1)
        # An object whose speed is not known yet may have moved by its own width.
        reach = sizes * [[0.6 if mover.seen > 1 else 1.2] for mover in self.movers]
        shared = (np.minimum(high, centres + reach) - np.maximum(low, centres - reach)).clip(0)
        shared, areas, expected = shared.prod(axis=2), (high - low).prod(axis=2), sizes.prod(axis=1)
        fits = shared / (areas + expected - np.minimum(shared, expected))
        # Older objects choose first.
        for place in sorted(range(len(self.movers)), key=lambda k: -self.movers[k].seen):
            mover, best = self.movers[place], fits[:, place].argmax()
            if not owners[best]:
                is_there = fits[best, place] > 0.1
            else:
                is_inside = shared[best, place] > 0.5 * expected[place]
                is_there = bool(mover.label) and is_inside and _is_distinct(mover, owners[best])
            if is_there:
                owners[best].append(mover)
        # A loose hand or foot goes with the object that it lies in. Someone who leaves a group is
        # about as tall as the group, and becomes a new object.
        shared *= (high - low)[..., 1] < 0.7 * sizes[:, 1]
        for whole in np.flatnonzero(shared.max(axis=1) > 0.6 * areas[:, 0]):
            owners[whole] = owners[whole] or [self.movers[shared[whole].argmax()]]
        return owners


def _is_distinct(mover: MovingObject, others: list[MovingObject]) -> bool:
    """Whether `mover` is an object of its own, and not a scrap or a double of the others."""
    is_double = any(
        (abs(mover.centre - other.centre) < 0.25 * other.size).all()
        and np.hypot(*(mover.velocity - other.velocity)) < 0.02 * other.size.max()
        for other in others
    )
    return mover.size.prod() > 0.2 * others[0].size.prod() and not is_double


def _stacked(labels: Ints, boxes: Ints, smallest: float) -> list[Ints]:
    """The pixels of the parts. Those that stand one on another, as in a cut figure, are joined."""
    parts = np.flatnonzero(boxes[:, 2] * boxes[:, 3] >= smallest)
    low, size = boxes[parts, :2], boxes[parts, 2:]
    shared = np.minimum((low + size)[:, None], low + size) - np.maximum(low[:, None], low)
    smaller, larger = np.minimum(size[:, None], size), np.maximum(size[:, None], size)
    is_above = shared[..., 0] > 0.5 * smaller[..., 0]
    is_near = -shared[..., 1] < 0.2 * larger[..., 1]
    # Two whole people, one behind the other, are each far taller than wide.
    is_whole = size[:, 1] > 2 * size[:, 0]
    is_pair = is_whole & is_whole[:, None] & (smaller[..., 1] > 0.7 * larger[..., 1])
    count, groups = connected_components(csr_array(is_above & is_near & ~is_pair), directed=False)
    wholes: list[list[Ints]] = [[] for _ in range(count)]
    for part, group in zip(parts, groups, strict=True):
        x, y, width, height = boxes[part]
        inside = labels[y : y + height, x : x + width] == part + 1
        wholes[group].append(np.argwhere(inside.T) + boxes[part, :2])
    return [np.concatenate(pixels) for pixels in wholes]
