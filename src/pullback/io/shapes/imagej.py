"""ImageJ selections: one .roi file, or a RoiSet .zip."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np

from pullback.core import limits
from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.core.extras import import_extra
from pullback.data.names import name_some
from pullback.data.shapes.inputs import naming
from pullback.data.shapes.linking import link_objects
from pullback.data.shapes.packed import PackedMask, pack
from pullback.data.shapes.shape import Shape
from pullback.data.shapes.tracks import Track
from pullback.io.guards import about, check_zip, noting_log, reading
from pullback.io.shapes.drawings import CORNER_TO_CENTRE, Drawing, rounded_box

IMAGEJ_SUFFIXES = frozenset({".roi", ".zip"})

_AREAS = ("POLYGON", "RECT", "OVAL", "FREEHAND", "TRACED")
_LINES = ("LINE", "FREELINE", "POLYLINE")
_SPLINE_STEPS = 16
_MOVE_TO, _LINE_TO, _CLOSE = 0, 1, 4


def read_imagej(paths: Sequence[Path], notes: list[str]) -> tuple[list[Drawing], dict[str, range]]:
    """The ROIs of one stack, and its frames if they lie on several. Position p is frame p - 1.

    Areas are closed shapes, and lines are open curves.
    """
    members = [each for path in paths for each in _members(path, notes)]
    # ImageJ gives every plane of a stack with channels the time 1.
    has_times = len({roi.t_position for *_, roi in members}) > 1
    has_planes = not has_times and len({roi.z_position for *_, roi in members}) > 1
    drawings, skipped = [], []
    for path, name, roi in members:
        if roi.roitype.name not in _AREAS + _LINES or roi.subtype.name in ("TEXT", "IMAGE"):
            skipped.append(name)
            continue
        position = roi.t_position if has_times else roi.z_position if has_planes else 0
        position = position or _position(roi, name)
        label = re.search(r"label[ _-]?([0-9]{1,9})$", name)
        group = {"group": str(roi.group)} if roi.group and not label else {}
        with about(path), reading(path, "ImageJ ROIs"), naming(f"ROI {name}"):
            frame, identity = position - 1 if position > 0 else None, label and int(label[1])
            drawings.append(Drawing(_shape(roi), name, frame, identity, labels=group))
    if not drawings:
        raise InputError(f"{paths[0]} holds no area or line; outline the object in ImageJ")
    if skipped:
        notes.append(f"skipped {len(skipped)} point, angle or text ROIs: {name_some(skipped)}")
    frames = {each.frame for each in drawings if each.frame is not None}
    films = {"": range(max(frames) + 1)} if len(frames) > 1 else {}
    return _with_identities(drawings, notes), films


def roi_stack(files: Sequence[Path]) -> bool:
    """Whether the files are single ROIs that each state a place in a stack, and not all one."""
    with suppress(InputError):
        if {file.suffix.lower() for file in files} == {".roi"}:
            drawings, frames = read_imagej(files, [])
            return bool(frames) and all(each.frame is not None for each in drawings)
    return False


def write_imagej(path: Path, frames: Iterable[tuple[int, Any, dict[int, PackedMask]]]) -> None:
    """Write one ROI an object and frame, which encloses exactly the centres of its pixels."""
    roifile = import_extra("roifile", "Writing ImageJ ROIs")
    with ZipFile(path, "w") as archive:
        for number, _, objects in frames:
            for label, mask in objects.items():
                shape = Shape.from_mask(mask.crop()).transform(
                    shift=np.array(mask.box[1::-1]) - CORNER_TO_CENTRE
                )
                name = f"{number + 1:04d}-label{label}"
                roi = roifile.ImagejRoi.frompoints(shape.points, name=name, position=number)
                roi.group = label if label < 256 else 0
                if len(shape.offsets) > 2:
                    _make_composite(roi, shape, roifile)
                archive.writestr(ZipInfo(f"{name}.roi"), roi.tobytes(), ZIP_DEFLATED)


def _make_composite(roi: Any, shape: Shape, roifile: Any) -> None:
    path = []
    for ring in shape.rings:
        steps = np.column_stack([np.full(len(ring), _LINE_TO), ring])
        steps[0, 0] = _MOVE_TO
        path += [*steps.ravel(), _CLOSE]
    roi.roitype, roi.options = roifile.ROI_TYPE.RECT, roifile.ROI_OPTIONS(0)
    roi.integer_coordinates = roi.subpixel_coordinates = None
    roi.multi_coordinates = np.array(path, np.float32)
    roi.n_coordinates, roi.shape_roi_size = 0, len(path)


def _members(path: Path, notes: list[str]) -> list[tuple[Path, str, Any]]:
    """Each ROI of a file, after the file and its name."""
    roifile = import_extra("roifile", "Reading ImageJ ROIs")
    with reading(path, "ImageJ ROIs"), noting_log("roifile", notes):
        if path.suffix.lower() == ".roi":
            files = [(path, path.read_bytes())]
        else:
            check_zip(path, limits.ROI_BYTES)
            with ZipFile(path) as archive:
                names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)\.", name)]
                files = [(Path(x), archive.read(x)) for x in names if x[-4:].lower() == ".roi"]
            notes += [f"skipped {x}, which is no ROI" for x in names if x[-4:].lower() != ".roi"]
        rois = [(file.stem, roifile.ImagejRoi.frombytes(data)) for file, data in files]
    return [(path, roi.name or stem, roi) for stem, roi in rois]


def _position(roi: Any, name: str) -> int:
    """The place in a stack, or 0. The ROI Manager may keep it only in a name: slice-y-x."""
    named = re.fullmatch(r"([0-9]{4,6})-[0-9]{4,6}-[0-9]{4,6}", name)
    stated = roi.t_position if roi.t_position > 1 else roi.z_position or roi.t_position
    return int(stated or roi.position or (named[1] if named else 0))


def _shape(roi: Any) -> Shape:
    kind = roi.roitype.name
    is_spline = roi.options & type(roi.options).SPLINE_FIT and not roi.composite
    if kind in _LINES:
        # ImageJ draws lines through the centres of pixels, and areas along their edges.
        line = Shape.from_points(roi.coordinates(), closed=False)
        return Shape.from_points(_spline(line), closed=False) if is_spline else line
    if kind in ("RECT", "OVAL") and not roi.composite:
        low, high = np.array([[roi.left, roi.top], [roi.right, roi.bottom]], float)
        if roi.subpixelrect:
            low, high = np.cumsum([[roi.xd, roi.yd], [roi.widthd, roi.heightd]], axis=0)
        radius = np.inf if kind == "OVAL" else roi.rounded_rect_arc_size / 2
        rings = [rounded_box(low, high, np.full(2, radius))]
    else:
        rings = roi.coordinates(multi=True)
    area = Shape.from_points([np.asarray(ring, float) + CORNER_TO_CENTRE for ring in rings])
    return Shape.from_points(_spline(area)) if is_spline else area


def _spline(polygon: Shape) -> Floats:
    """ImageJ's curve through control points: cubic, with knots √distance apart."""
    from scipy.interpolate import CubicSpline

    nodes = np.vstack([polygon.points, polygon.points[: int(polygon.closed)]])
    knots = np.append(0, np.cumsum(np.hypot(*np.diff(nodes, axis=0).T) ** 0.5))
    curve = CubicSpline(knots, nodes, bc_type="periodic" if polygon.closed else "natural")
    places = np.arange((len(nodes) - 1) * _SPLINE_STEPS + (not polygon.closed)) / _SPLINE_STEPS
    return curve(np.interp(places, np.arange(len(nodes)), knots))


def _with_identities(drawings: list[Drawing], notes: list[str]) -> list[Drawing]:
    """Follow ROIs by their group or recurring name, or as one object where no frame has two."""
    names = Counter(each.name for each in drawings)
    kinds: dict[int | str | None, list[int]] = {}
    for at, each in enumerate(drawings):
        if each.frame is not None and each.identity is None:
            name = each.name if names[each.name] > 1 else None
            kinds.setdefault(int(each.labels.get("group", 0)) or name, []).append(at)
    identities: dict[int, int | str] = {}
    for kind, places in kinds.items():
        members = [drawings[at] for at in places]
        frames = {each.frame for each in members}
        if len(frames) == len(members) and (kind or len(members) == len(drawings)):
            identities |= dict.fromkeys(places, kind or 1)
        elif kind and all(getattr(each.shape, "closed", False) for each in members):
            notes.append("ROIs of one group or name that share a frame are linked by their places")
            identities |= {places[at]: f"{kind}.{label}" for at, label in _linked(members).items()}
        elif len(frames) > 1:
            notes.append("ROIs share frames; to follow them, give them a group or recurring names")
    return [
        replace(each, identity=identities.get(at, each.identity))
        for at, each in enumerate(drawings)
    ]


def _linked(drawings: list[Drawing]) -> dict[int, int]:
    """The track of each drawing that covers a pixel, by its index."""
    frames: dict[int, dict[int, PackedMask]] = {}
    for at, mask in enumerate(map(pack, Track([each.shape for each in drawings]).masks())):
        if mask:
            frames.setdefault(drawings[at].frame or 0, {})[at] = mask
    ordered = [frames[number] for number in sorted(frames)]
    return dict(zip(chain(*ordered), chain(*link_objects(ordered)[0]), strict=True))
