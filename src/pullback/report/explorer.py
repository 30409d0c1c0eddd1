"""The part of the report in which one steps through frames and drags the outline along modes."""

from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from markupsafe import Markup

from pullback.core.arrays import Floats
from pullback.core.progress import track
from pullback.core.sampling import evenly
from pullback.data.shapes.shape import Shape
from pullback.report.modes import swings
from pullback.report.page import render
from pullback.report.sketches import simplified
from pullback.shapes.metric.local_metric import LocalMetric
from pullback.shapes.metric.shape_metric import ShapeMetric

# A point takes 4 bytes, and 2 more for each mode; with these the page stays under 10 MB.
_MAX_SEQUENCES, _MAX_FRAMES, _MAX_POINTS = 200, 6000, 750_000
_MAX_MODES, _MAX_MODE_POINTS = 12, 1_000_000
_POINTS_PER_FRAME = (125, 400)
# Finding the modes at a frame takes milliseconds, and this keeps the whole to seconds.
_MAX_WITH_MODES = 700
# The sliders reach this much further than the pictures of modes do.
_REACH = 1.5

#: (sequence, frame)
Place = tuple[int, int]


@dataclass(frozen=True)
class Sequences:
    """Named sequences, of which `shape_at(sequence, frame)` gives a frame, or None if empty."""

    names: Sequence[str]
    lengths: Sequence[int]
    shape_at: Callable[[int, int], Shape | None]


def explorer_section(
    heading: str, metric: ShapeMetric, sequences: Sequences, start: Place, n_modes: int
) -> Markup:
    """The modes of `metric` along `sequences`, opening at `start`, which is not an empty frame."""
    reels = _reels(sequences, start)
    frames = sum(map(len, reels))
    points = int(np.clip(_MAX_POINTS / frames, *_POINTS_PER_FRAME))
    n_modes = min(n_modes, _MAX_MODES)
    budget = min(_MAX_WITH_MODES, _MAX_MODE_POINTS // (points * n_modes))
    # The opening sequence may take half of the budget, or all that the others leave.
    own = next(len(reel) for reel in reels if start in reel)
    own_share = min(own, max(budget // 2, budget - frames + own))
    records = []
    for reel in track(reels, "Finding modes", len(reels)):
        share = own_share if start in reel else (budget - own_share) * len(reel) // (frames - own)
        records.append(_reel_record(metric, sequences, reel, start, max(share, 1), points, n_modes))
    records = [record for record in records if record["frames"]]
    kept = [frame for record in records for frame in record["frames"]]
    return render(
        "explorer.html",
        heading=heading,
        reels=records,
        noun="frame" if min(sequences.lengths) > 1 else "shape",
        total=sum(sequences.lengths),
        kept=len(kept),
        with_modes=sum("modes" in frame for frame in kept),
    )


def _reels(sequences: Sequences, start: Place) -> list[list[Place]]:
    """The places to show: a list for each sequence, and one for all the single shapes."""
    lengths = np.asarray(sequences.lengths)
    moving = evenly(np.flatnonzero(lengths > 1), _MAX_SEQUENCES).tolist()
    if lengths[start[0]] > 1:
        moving = sorted({*moving, start[0]})
    reels = [[(case, frame) for frame in range(lengths[case])] for case in moving]
    singles = np.flatnonzero(lengths == 1).tolist()
    reels += [[(case, 0) for case in singles]] * bool(singles)
    stride = -(-sum(map(len, reels)) // _MAX_FRAMES)
    return [reel[reel.index(start) % stride if start in reel else 0 :: stride] for reel in reels]


def _reel_record(
    metric: ShapeMetric,
    sequences: Sequences,
    reel: list[Place],
    start: Place,
    with_modes: int,
    points: int,
    n_modes: int,
) -> dict[str, Any]:
    are_singles = sequences.lengths[reel[0][0]] == 1
    shapes = dict(_centred(sequences, reel, points))
    widest = max((np.abs(shape.points).max() for shape in shapes.values()), default=1)
    stride = -(-len(shapes) // with_modes)
    phase = list(shapes).index(start) if start in shapes else 0
    frames, previous = [], None
    for at, (place, shape) in enumerate(shapes.items()):
        extent = np.abs(shape.points).max() if are_singles else widest
        frame = {
            "name": sequences.names[place[0]] if are_singles else f"frame {place[1]}",
            "rings": shape.offsets.tolist(),
            "closed": int(shape.closed),
            "points": _packed(shape.points / extent, np.int16),
        }
        if (at - phase) % stride == 0:
            previous = _signed_like(metric.at(shape), previous, n_modes)
            frame |= _mode_record(previous, extent, n_modes)
        frames.append(frame | {"opening": 1} if place == start else frame)
    name = "single shapes" if are_singles else sequences.names[reel[0][0]]
    return {"name": name, "singles": int(are_singles), "frames": frames}


def _centred(sequences: Sequences, reel: list[Place], points: int) -> Iterator[tuple[Place, Shape]]:
    for place in reel:
        if (shape := sequences.shape_at(*place)) is not None:
            yield place, simplified(shape, points).transform(1, -shape.centroid)


def _signed_like(local: LocalMetric, previous: LocalMetric | None, n_modes: int) -> LocalMetric:
    """Turn modes round where needed, so that a slider keeps its meaning from frame to frame."""
    if previous is not None:
        places = previous.shape.locate(local.shape.points)
        for mode, before in zip(local.modes[:n_modes], previous.modes, strict=False):
            mode *= np.copysign(1, np.vdot(mode, previous.shape.interpolate(before, places)))
    return local


def _mode_record(local: LocalMetric, extent: float, n_modes: int) -> dict[str, Any]:
    """Each mode's field at the end of its slider, as `reach` times numbers from -1 to 1."""
    scores = _REACH * swings(local, n_modes)
    fields = scores[:, None, None] * local.modes[:n_modes] / extent
    reach = np.abs(fields).max()
    variances = local.variances[:n_modes]
    return {
        "modes": _packed(fields / reach, np.int8),
        "reach": round(float(reach), 4),
        "deviations": (scores / np.sqrt(variances)).round(2).tolist(),
        "shares": (variances / local.variances.sum()).round(3).tolist(),
    }


def _packed(values: Floats, kind: type[np.integer[Any]]) -> str:
    """Numbers from -1 to 1 over the range of an integer type, in base 64."""
    whole = np.rint(values * np.iinfo(kind).max).astype(np.dtype(kind).newbyteorder("<"))
    return b64encode(whole.tobytes()).decode()
