"""Cases as a few lines in a unit square, with y down, for plots and for the report alike."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.path import Path
from numpy.typing import NDArray

from pullback.core.arrays import Floats
from pullback.core.sampling import evenly
from pullback.data.recordings import Recordings

if TYPE_CHECKING:
    from pullback.data.shapes.collection import ShapeSet
    from pullback.data.shapes.shape import Shape

MAX_CHANNELS, MAX_SAMPLES = 6, 500
MAX_FRAMES = 4
_POINTS_A_FRAME = 200
_MAX_RINGS = 16


def sketches(cases: "Recordings | ShapeSet") -> list[list[Path]]:
    """For each case, the beginnings of its first channels, or the outlines of a few frames."""
    if not isinstance(cases, Recordings):
        return [_outlines(cases, case) for case in range(len(cases))]
    shown = lanes([case[:MAX_CHANNELS, :MAX_SAMPLES] for case in cases])
    times = np.linspace(0, 1, max(case.shape[1] for case in shown))
    return [
        [Path(np.column_stack([times[: len(lane)], (lane + 0.5) / len(case)])) for lane in case]
        for case in shown
    ]


def is_closed(path: Path) -> bool:
    return path.codes is not None and Path.CLOSEPOLY in np.asarray(path.codes)


def lanes(cases: Sequence[NDArray[Any]]) -> list[Floats]:
    """Channel c of each case scaled to lie about c, with high values up; alike in all the cases."""
    joined = np.ma.masked_invalid(np.hstack(cases).astype(float))
    low, high = joined.min(axis=1, keepdims=True), joined.max(axis=1, keepdims=True)
    scaled = (0.9 * ((low + high) / 2 - joined) / (high - low)).filled(0)
    scaled[np.ma.getmaskarray(joined)] = np.nan
    scaled += np.arange(len(scaled))[:, None]
    return np.hsplit(scaled, np.cumsum([case.shape[1] for case in cases[:-1]], dtype=int))


def some_frames(shapes: "ShapeSet", case: int) -> "list[Shape]":
    """The outlines of a few frames from all over one case."""
    from pullback.data.shapes.tracks import trace

    frames = [frame for frame in shapes.tracks[case].frames if frame is not None]
    chosen = evenly(np.arange(len(frames)), MAX_FRAMES)
    return list(filter(None, (trace(frames[at]) for at in chosen)))


def simplified(shape: "Shape", points: int) -> "Shape":
    """A shape's largest rings, on about `points` points at most."""
    ranks = np.argsort(np.argsort(-shape.ring_lengths))
    kept = shape.select_rings(ranks < _MAX_RINGS) if len(ranks) > _MAX_RINGS else shape
    return kept.resample(points) if len(kept.points) > points else kept


def _outlines(shapes: "ShapeSet", case: int) -> list[Path]:
    from pullback.report.outlines import path_of, side_by_side

    frames = [simplified(frame, _POINTS_A_FRAME) for frame in some_frames(shapes, case)]
    if not frames:
        return []
    row = side_by_side(frames)
    points = np.vstack([each.points for each in row])
    scale = 1 / np.ptp(points, axis=0).max()
    shift = 0.5 - scale * (points.min(axis=0) + points.max(axis=0)) / 2
    return [path_of(each.transform(scale, shift)) for each in row]
