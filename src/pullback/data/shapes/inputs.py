"""The one door by which masks, outlines and sequences in memory enter the library."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np

from pullback.core import limits
from pullback.core.errors import InputError, LimitError
from pullback.core.parallel import run_tasks, spans
from pullback.data.shapes.collection import ShapeSet, name_tracks, shared_origin
from pullback.data.shapes.linking import LinkedLabels
from pullback.data.shapes.masks import Regions, as_mask, find_regions
from pullback.data.shapes.packed import PackedMask, pack
from pullback.data.shapes.shape import Shape, outlines
from pullback.data.shapes.tracks import Track, follow_objects, link_if_untracked, with_parents

_MASKS_A_TASK = 256
_PIXELS_A_TASK = 1 << 26


def as_shape(x: Any) -> Shape:
    """One shape, from a `Shape`, a mask, (n, 2) points, a list of rings or a set of one."""
    if isinstance(x, ShapeSet):
        if x.lengths.sum() != 1:
            raise InputError(f"expected one shape, got {x.lengths.sum()}; pick one by its index")
        return as_shapes(x)[0]
    x = _as_array(x)
    if isinstance(x, Shape):
        return x
    if isinstance(x, np.ndarray) and _is_image(x):
        return Shape.from_mask(as_mask(x))
    return _outline(x)


def as_shapes(xs: Any, n_jobs: int | None = None) -> list[Shape]:
    """A flat list of shapes, each given as `as_shape` takes it. An empty mask is refused.

    A label image gives one shape a label, and a `ShapeSet` of sequences gives all their frames.
    """
    cases = as_shape_set(xs, sequences=False).frames()
    empty = [cases.describe(at) for at, track in enumerate(cases.tracks) if track.frames[0] is None]
    if empty:
        more = f" and {len(empty) - 10} more" if len(empty) > 10 else ""
        raise InputError(f"empty mask in {', '.join(empty[:10])}{more}; a shape needs an object")
    return [shape for (shape,) in as_sequences(cases, n_jobs) if shape is not None]


def as_sequences(xs: Any, n_jobs: int | None = None) -> list[list[Shape | None]]:
    """The outlines of a list of sequences, with None for each empty frame.

    In a flat, unordered list each shape becomes a sequence of one frame.
    """
    cases = as_shape_set(xs)
    frames = [frame for track in cases.tracks for frame in track.frames]
    if all(frame is None for frame in frames):
        raise InputError("every mask is empty; pass masks in which the object is non-zero")
    masks = [frame for frame in frames if isinstance(frame, PackedMask)]
    try:
        traced = iter(_trace_in_tasks(masks, n_jobs) if masks else ())
    except LimitError:
        # Traced one at a time, the mask that is past the limit can be named.
        singles = cases.frames()
        for case, name in enumerate(singles.names):
            with naming(name):
                singles[case]
        raise
    return [
        [next(traced) if isinstance(frame, PackedMask) else frame for frame in track.frames]
        for track in cases.tracks
    ]


def _trace_in_tasks(masks: list[PackedMask], n_jobs: int | None) -> list[Shape]:
    max_pixels = max(height * width for height, width in {mask.size for mask in masks})
    step = min(_MASKS_A_TASK, _PIXELS_A_TASK // max_pixels + 1)
    tasks = [(masks[span],) for span in spans(len(masks), step)]
    parts = run_tasks(outlines, tasks, n_jobs, "Tracing outlines", local=True)
    return list(chain.from_iterable(parts))


def as_shape_set(xs: Any, sequences: bool = True) -> ShapeSet:
    """Check and pack `xs` without tracing it. It may be a generator, and so may each sequence.

    A case that is a list of point arrays is a sequence of outlines; if `sequences` is false it is
    the rings of one shape. Sequences of label images give one case a label.
    """
    if isinstance(xs, ShapeSet):
        return xs
    xs = _as_array(xs)
    if is_frame(xs) or isinstance(xs, LinkedLabels):
        xs = [xs]
    _refuse_frames_last(xs)
    tracks: list[Track] = []
    names: list[str] = []
    notes: list[str] = []
    sources: list[str] = []
    for number, case in enumerate(xs):
        name, remarks = f"case {number}", list[str]()
        with naming(name):
            found = tracks_of(case, remarks, sequences)
        tracks += found
        names += name_tracks(name, found)
        sources += [name] * len(found)
        notes += [f"{name}: {remark}" for remark in remarks]
    if not tracks:
        raise InputError("there are no shapes; pass at least one")
    origin = shared_origin(sources, tracks)
    return ShapeSet(tracks, np.array(names), notes=tuple(notes), origin=origin)


@contextmanager
def naming(subject: str | None) -> Iterator[None]:
    """Put `subject` in front of the message of any `InputError` in this block."""
    try:
        yield
    except InputError as error:
        if subject is None:
            raise
        raise type(error)(f"{subject}: {error}") from error


def tracks_of(
    case: Any, notes: list[str], sequences: bool = True, link: bool = True
) -> list[Track]:
    """The objects of one case: one, unless it is made of label images."""
    case = _as_array(case)
    if isinstance(case, ShapeSet):
        return list(case.tracks)
    if isinstance(case, LinkedLabels):
        return with_parents(follow_objects(map(Regions, case.labels), notes, True), case.parents)
    if is_frame(case) or not sequences:
        return follow_objects([_frame(case)], notes)
    _refuse_frames_last(case)
    if isinstance(case, np.ndarray) and case.dtype == bool and case.ndim == 3 and case.size:
        # Nothing about these frames needs deciding, which takes longer than packing them.
        limits.FRAMES.check(len(case), "The sequence")
        limits.PIXELS.check(case[0].size, "The mask")
        return [Track(list(map(pack, case)), True, case.shape[1:])]
    tracks = follow_objects(_frames(case), notes, is_sequence=True)
    return link_if_untracked(tracks, notes) if link else tracks


def _refuse_frames_last(stack: Any) -> None:
    """Refuse (height, width, frames), as MATLAB keeps masks.

    Cut the wrong way, it starts and ends blank, and in between its object spans the whole width.
    """
    if not isinstance(stack, np.ndarray) or stack.ndim != 3 or min(stack.shape) < 5:
        return
    background = stack[0, 0, 0]
    if (stack[0] != background).any() or (stack[-1] != background).any():
        return
    columns = stack[..., [0, stack.shape[2] // 2, -1]]
    left, middle, right = (columns != background).any(axis=1).T
    if 2 * np.sum(left & middle & right) > max(np.sum(left | middle | right), 4):
        raise InputError(
            f"masks of shape {stack.shape} look like (height, width, frames); put the frames "
            "first with np.moveaxis(masks, -1, 0), or pass list(masks) if they are"
        )


def _frames(sequence: Iterable[Any]) -> Iterator[Regions | Shape | None]:
    for number, frame in enumerate(sequence):
        with naming(f"frame {number}"):
            yield _frame(_as_array(frame))


def _frame(x: Any) -> Regions | Shape | None:
    if x is None or isinstance(x, Shape):
        return x
    if isinstance(x, np.ndarray) and _is_image(x):
        return find_regions(x)
    if isinstance(x, np.ndarray) and _is_points(x) and not len(without_padding(x)):
        return None
    return _outline(x)


def without_padding(points: np.ndarray) -> np.ndarray:
    """(n, 2) points, less the rows of NaN at the end that bring outlines to one length."""
    if points.dtype.kind != "f":
        return points
    return points[: np.flatnonzero(~np.isnan(points).all(axis=1)).max(initial=-1) + 1]


def _outline(x: Any) -> Shape:
    is_ring = isinstance(x, np.ndarray) and x.ndim == 2
    rings = [x] if is_ring or x is None else [_as_array(ring) for ring in x]
    if not rings or not all(isinstance(ring, np.ndarray) and _is_points(ring) for ring in rings):
        raise InputError(
            "expected one shape: a (height, width) mask, (n, 2) points or a list of such rings; "
            "if this is a sequence, pass its frames as shapes of their own"
        )
    return Shape.from_points([without_padding(ring) for ring in rings])


def _as_array(x: Any) -> Any:
    """Arrays, images, tables and nested numbers as arrays; other collections as they are."""
    if x is None or isinstance(x, Shape | ShapeSet | LinkedLabels):
        return x
    if isinstance(x, str | bytes | os.PathLike):
        raise InputError(f"expected shapes, got the text {x!r}; open files with read_shapes")
    if hasattr(x, "columns"):
        columns = {str(column).casefold(): column for column in x.columns}
        x = x[[columns["x"], columns["y"]]] if {"x", "y"} <= columns.keys() else x
    if hasattr(x, "getbands") and x.mode not in ("L", "I", "I;16", "F"):
        x = x.convert("RGBA")
    if hasattr(x, "__array__") or hasattr(x, "getbands") or _is_nested_numbers(x):
        try:
            x = np.asarray(x)
        except ValueError as error:
            raise InputError("the rows of a mask or outline must have one length") from error
        if x.ndim == 1 and x.dtype.kind == "c":
            return np.column_stack([x.real, x.imag])
        if x.ndim < 2 - (x.dtype == object):
            raise InputError(f"expected a mask or (n, 2) points, got an array of shape {x.shape}")
        # OpenCV's contours are (n, 1, 2).
        return x[:, 0] if x.shape[1:] == (1, 2) else x
    if isinstance(x, Mapping) or not isinstance(x, Iterable):
        remedy = "; pass np.stack(list(masks.values()))" * isinstance(x, Mapping)
        raise InputError(f"expected masks, point arrays or Shapes, got {type(x).__name__}{remedy}")
    return x


def _is_nested_numbers(x: Any) -> bool:
    """Whether `x` is a list of rows of numbers."""
    if not (isinstance(x, list | tuple) and x and isinstance(x[0], list | tuple | np.ndarray)):
        return False
    is_row = getattr(x[0], "ndim", 1) == 1 and len(x[0]) > 0
    return is_row and np.isscalar(x[0][0]) and not np.iscomplexobj(x[0][0])


def _is_points(x: np.ndarray) -> bool:
    return x.ndim == 2 and x.shape[1] == 2 and x.dtype != bool


def _is_image(x: np.ndarray) -> bool:
    if x.ndim == 2 and x.dtype != bool:
        is_transposed, is_spatial = len(x) == 2 < x.shape[1], x.shape[1] == 3 < len(x)
        if (is_transposed or is_spatial) and len(np.unique(x)) > 2:
            remedy = "transpose them" if is_transposed else "keep the columns x and y"
            raise InputError(f"points must be (n, 2), got {x.shape}; {remedy}")
    return (x.ndim == 2 and not _is_points(x)) or (x.ndim == 3 and x.shape[2] in (1, 3, 4))


def is_frame(x: Any) -> bool:
    """Whether `x` is one image, outline or gap, and not a collection of them."""
    if isinstance(x, np.ndarray):
        return _is_points(x) or _is_image(x)
    return x is None or isinstance(x, Shape)
