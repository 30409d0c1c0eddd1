"""Whether lists of points are closed outlines or open curves, where their file does not say."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.data.shapes.inputs import naming
from pullback.data.shapes.shape import Shape
from pullback.data.shapes.tracks import Frame, Track
from pullback.io.kinds.in_memory import crossings

#: One long side may be chance. The same side left out of this many outlines is an opening.
_MIN_OUTLINES = 5


class Polyline(Shape):
    """Points in their file's order, until `settle_ends` closes them or leaves them open."""

    @classmethod
    def through(cls, rings: Sequence[Floats]) -> Shape:
        return cls.from_points(rings, closed=False)

    def has_opening(self) -> bool:
        """Whether the way back to the first point is longer than any step, and than most by far."""
        if len(self.offsets) > 2 or len(self.points) < 12:
            return False
        steps = self.edge_lengths[:-1]
        gap = np.hypot(*(self.points[0] - self.points[-1]))
        return bool(gap > max(1.25 * steps.max(), 3 * np.median(steps)))


def settle_ends(
    tracks: Sequence[Track], names: Sequence[str], closed: bool | None, notes: list[str]
) -> list[Track]:
    """Make every `Polyline` a shape, deciding once for the whole data set unless told."""
    lines = [frame for track in tracks for frame in track.frames if isinstance(frame, Polyline)]
    if not lines:
        return list(tracks)
    if closed is None:
        openings = sum(line.has_opening() for line in lines)
        closed = len(lines) < _MIN_OUTLINES or openings < 0.9 * len(lines)
        if openings:
            notes.append(
                f"{openings} of {len(lines)} outlines end far from their start; all are read as "
                f"{'closed' if closed else 'open curves'} (closed={not closed} changes that)"
            )

    def settled(frame: Frame) -> Frame:
        if not isinstance(frame, Polyline):
            return frame
        if closed:
            check_order(frame)
        return Shape.from_points(frame.rings, closed)

    results = []
    for track, name in zip(tracks, names, strict=True):
        with naming(name):
            results.append(replace(track, frames=[settled(frame) for frame in track.frames]))
    return results


def check_order(outline: Shape) -> None:
    """Refuse points that are shuffled, or sorted by x or y so that they go from side to side."""
    for ring in outline.rings:
        steps = np.diff(ring, axis=0)
        is_long = len(ring) >= 8 and np.hypot(*steps.T).sum() > 2 * np.ptp(ring, axis=0).sum()
        is_sorted = max(*(steps >= 0).sum(axis=0), *(steps <= 0).sum(axis=0)) >= len(steps) - 1
        if is_long and (is_sorted or crossings(ring) > len(ring) / 3):
            raise InputError(
                "its points are not in order along the outline; put them in order. In a table, a "
                "column `order` can number them, and landmarks are read with closed=False"
            )
