"""A table of measures, with a row for each object and frame."""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.counts import check_count, check_positive
from pullback.core.errors import InputError
from pullback.core.parallel import run_tasks, spans
from pullback.core.progress import track
from pullback.data.shapes.aliases import SequencesLike
from pullback.data.shapes.collection import ShapeSet
from pullback.data.shapes.inputs import as_sequences, as_shape_set
from pullback.data.shapes.linking import LinkedLabels
from pullback.data.shapes.measures import pixel_measures, pixel_moments
from pullback.data.shapes.packed import PackedMask, boxes_of
from pullback.data.shapes.polygons import nearest_positions
from pullback.data.shapes.shape import Shape, outlines

if TYPE_CHECKING:
    from pandas import DataFrame

    from pullback.shapes.metric.mean_modes import MeanModes
    from pullback.shapes.metric.shape_metric import ShapeMetric

_ROWS_PER_TASK = 1024
# Masks that usually have more parts than this are likely to show a crowd.
_MAX_PARTS = 3


def shape_features(
    shapes: SequencesLike | LinkedLabels,
    pixel_size: float = 1.0,
    interval: float = 1.0,
    modes: "int | MeanModes" = 0,
    metric: "bool | ShapeMetric" = False,
    n_jobs: int | None = None,
) -> "DataFrame":
    """Measure every object in every frame.

    Args:
        shapes: Masks, label images, outlines or sequences of them, or the result of `read_shapes`
            or `link_labels`. One (frames, height, width) array is a film.
        pixel_size: The side of a pixel, in the unit that lengths should have.
        interval: The time from one frame to the next.
        modes: How many modes to fit to these shapes and score them on, or a fitted `MeanModes`.
        metric: A fitted `ShapeMetric` by which to judge each step, or True to learn one from
            these sequences.
        n_jobs: Workers, as in joblib.

    Returns:
        A row for each object and frame that shows it, with these columns.

        - `name`, `source` (its film or image), `label`, `parent` (0 for none), `frame`, `time`,
          and the set's own label columns.
        - `centroid_x`, `centroid_y`, `area`, `perimeter`, `area_convex`, `solidity`, `extent`,
          `equivalent_diameter_area`, `feret_diameter_max`, `axis_major_length`,
          `axis_minor_length`, `eccentricity`, `orientation` and `euler_number`: of a mask as in
          scikit-image's `regionprops`, and of an outline those of its polygon.
        - `circularity`, 4π area / perimeter², and `touches_border`.
        - Of the step from the frame before, or NaN: the centroid's `speed`, and
          `deformation_speed`, the root mean square speed of the outline along its normal once that
          motion is taken out.
        - With `modes`: the scores `mode_1`, `mode_2`, ...
        - With `metric`: `surprise`, the step's length in standard deviations of the learned motion.

    Examples:
        >>> film = np.zeros((2, 20, 20), int)
        >>> film[0, 5:9, 5:11] = film[1, 5:9, 8:14] = 3
        >>> pb.shape_features(film, pixel_size=0.5)[["label", "frame", "area", "speed"]]
           label  frame  area  speed
        0      3      0   6.0    NaN
        1      3      1   6.0    1.5
    """
    from pandas import DataFrame

    check_positive(pixel_size, "pixel_size")
    check_positive(interval, "interval")
    is_film = isinstance(shapes, np.ndarray) and shapes.ndim == 3 and shapes.shape[2] > 4
    cases = as_shape_set([shapes] if is_film else shapes)
    frames = [frame for each in cases.tracks for frame in each.frames]
    objects = [frame for frame in frames if frame is not None]
    if not objects:
        raise InputError("every mask is empty; pass masks in which the object is non-zero")
    shown, starts = np.flatnonzero([f is not None for f in frames]), np.cumsum([0, *cases.lengths])
    case = np.searchsorted(starts, shown, side="right") - 1
    number = shown - starts[case]
    follows = np.append(False, (np.diff(case) == 0) & (np.diff(number) == 1))
    # A task also takes the row before its first, from which the step is measured.
    parts = [slice(max(span.start - 1, 0), span.stop) for span in spans(len(case), _ROWS_PER_TASK)]
    tasks = [(objects[part], follows[part]) for part in parts]
    results = run_tasks(_measure, tasks, n_jobs, "Measuring", local=True)
    measured = np.vstack([each[bool(at) :] for at, each in enumerate(results)])
    area, x, y, xx, yy, xy, perimeter, convex, feret, euler, *box, speed, deformation = measured.T
    if cases.tracks[0].key is None and np.median(euler) > _MAX_PARTS:
        warnings.warn(
            "most masks have several parts, which are measured as one object; for a row for each "
            "part, pass the masks through link_labels or `pullback link` first",
            stacklevel=2,
        )
    top, left, bottom, right = box
    height, width = np.array([each.size or (np.nan, np.nan) for each in cases.tracks])[case].T
    mean, excess = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    diagonal = np.where(xy > 0, 1, -1) * np.pi / 4
    frame = number + (0 if cases.origin is None else cases.origin.starts[case])
    with np.errstate(divide="ignore", invalid="ignore"):
        major, minor = 4 * np.sqrt([mean + excess, (mean - excess).clip(0)])
        columns = {
            "name": cases.names[case],
            "source": (cases.names if cases.origin is None else cases.origin.sources)[case],
            "label": np.array([1 if t.key is None else t.key for t in cases.tracks])[case],
            "parent": np.array([each.parent or 0 for each in cases.tracks])[case],
            "frame": frame,
            "time": frame * interval,
            "centroid_x": x * pixel_size,
            "centroid_y": y * pixel_size,
            "area": area * pixel_size**2,
            "perimeter": perimeter * pixel_size,
            "area_convex": convex * pixel_size**2,
            "solidity": area / convex,
            "extent": area / ((bottom - top) * (right - left)),
            "equivalent_diameter_area": np.sqrt(4 * area / np.pi) * pixel_size,
            "feret_diameter_max": feret * pixel_size,
            "axis_major_length": major * pixel_size,
            "axis_minor_length": minor * pixel_size,
            "eccentricity": np.where(major == 0, 0, np.sqrt(1 - (minor / major) ** 2)),
            "orientation": np.where(xx == yy, diagonal, np.arctan2(2 * xy, yy - xx) / 2),
            "euler_number": euler.astype(int),
            "circularity": np.where(perimeter > 0, 4 * np.pi * area / perimeter**2, np.nan),
            "touches_border": np.min([top, left, height - bottom, width - right], axis=0) < 0.5,
            "speed": speed * pixel_size / interval,
            "deformation_speed": deformation * pixel_size / interval,
        }
    if modes or metric:
        traced = [shape for each in as_sequences(cases, n_jobs) for shape in each if shape]
    if modes:
        scores = _mode_scores(traced, modes, n_jobs) * pixel_size
        columns |= {f"mode_{at}": each for at, each in enumerate(scores.T, 1)}
    if metric:
        columns["surprise"] = _surprise(cases, traced, metric, np.flatnonzero(follows), n_jobs)
    known = {f"known {k}" if k in columns else k: v[case] for k, v in cases.labels.items()}
    return DataFrame(columns | known)


def _measure(objects: Sequence[PackedMask | Shape], follows: Bools) -> Floats:
    """For each object: 6 moments, 4 `pixel_measures`, its box, and the 2 speeds of its step."""
    table = np.full((len(objects), 16), np.nan)
    masks = {at: each for at, each in enumerate(objects) if isinstance(each, PackedMask)}
    shapes = {at: each for at, each in enumerate(objects) if isinstance(each, Shape)}
    packed = list(masks.values())
    table[list(masks), :14] = np.c_[pixel_moments(packed), pixel_measures(packed), boxes_of(packed)]
    for at, shape in shapes.items():
        table[at, :14] = _polygon_measures(shape)
    if not follows[1:].any():
        return table
    shapes |= dict(zip(masks, outlines(packed), strict=True))
    # As one shape of many rings, all the outlines are handled by a few calls.
    ordered = [shapes[at] for at in range(len(objects))]
    counts = np.array([len(each.points) for each in ordered])
    starts = np.cumsum([0, *counts])
    points = np.concatenate([each.points for each in ordered])
    points -= table[:, 1:3].repeat(counts, axis=0)
    offsets = [each.offsets[:-1] + start for each, start in zip(ordered, starts, strict=False)]
    whole = Shape(points, np.concatenate([*offsets, starts[-1:]]), ordered[0].closed)
    successors, found = whole.successors - starts[:-1].repeat(counts), np.zeros(len(points))
    steps = np.flatnonzero(follows[1:]) + 1
    for first, middle, end in starts[np.add.outer(steps, [-1, 0, 1])].tolist():
        old, new = slice(first, middle), slice(middle, end)
        nearest_positions(points[old], successors[old], points[new], found[new])
    found += np.append(0, starts[:-2]).repeat(counts)
    gaps, weights = points - whole.interpolate(points, found), whole.weights
    total, length = np.add.reduceat([weights * np.vecdot(gaps, gaps), weights], starts[:-1], axis=1)
    table[steps, 14] = np.hypot(*(table[steps, 1:3] - table[steps - 1, 1:3]).T)
    table[steps, 15] = np.sqrt(total / length)[steps]
    return table


def _polygon_measures(shape: Shape) -> list[float]:
    from scipy.spatial import ConvexHull
    from scipy.spatial.distance import pdist

    # One open curve is closed by a chord. Several have no inside.
    ring = Shape(shape.points, shape.offsets)
    a = ring.points - ring.centroid
    b = a[ring.successors]
    swept = a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]
    covariance = sum(each.T * swept @ each for each in (a, b, a + b)) / (12 * swept.sum() or np.nan)
    # With each point twice and joggled, even a straight line has a hull.
    hull = ConvexHull(np.vstack([a, b]) / ring.size, qhull_options="QJ")
    extents = [hull.volume * ring.size**2, pdist(hull.points[hull.vertices]).max() * ring.size]
    box = np.r_[ring.points.min(axis=0)[::-1], ring.points.max(axis=0)[::-1]] + 0.5
    moments = [ring.area, *ring.centroid, *np.ravel(covariance)[[0, 3, 1]]]
    if not shape.closed and len(shape.offsets) > 2:
        moments = [np.nan, *shape.centroid, np.nan, np.nan, np.nan]
    euler = np.sign(ring.ring_areas).sum() if shape.closed else len(shape.rings)
    return [*moments, shape.perimeter, *extents, euler, *box]


def _mode_scores(shapes: list[Shape], modes: "int | MeanModes", n_jobs: int | None) -> Floats:
    from pullback.shapes.metric.mean_modes import MeanModes

    if isinstance(modes, MeanModes):
        return np.asarray(modes.transform(shapes))
    check_count(modes, "modes, unless a fitted MeanModes,")
    return np.asarray(MeanModes(modes, n_jobs=n_jobs).fit_transform(shapes))


def _surprise(
    cases: ShapeSet, shapes: list[Shape], metric: Any, steps: Ints, n_jobs: int | None
) -> Floats:
    from pullback.shapes.matching.pairs import match
    from pullback.shapes.metric.shape_metric import ShapeMetric

    if not len(steps):
        raise InputError("a metric judges steps, but no object is in two frames in a row")
    if metric is not True and not isinstance(metric, ShapeMetric):
        raise InputError(f"metric must be True or a fitted ShapeMetric, got {metric!r:.60}")
    learned = ShapeMetric(n_jobs=n_jobs).fit(cases) if metric is True else metric
    lengths = np.full(len(shapes), np.nan)
    for at in track(steps, "Judging steps", len(steps)):
        before = shapes[at - 1]
        lengths[at] = learned.at(before).norm(match(before, shapes[at]).deformation)
    return lengths
