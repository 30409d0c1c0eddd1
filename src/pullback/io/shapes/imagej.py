"""ImageJ selections: one .roi file, or a RoiSet .zip."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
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
from pullback.data.shapes.packed import PackedMask
from pullback.data.shapes.shape import Shape
from pullback.io.guards import check_zip, noting_log, reading
from pullback.io.shapes.drawings import CORNER_TO_CENTRE, Drawing, rounded_box

IMAGEJ_SUFFIXES = frozenset({".roi", ".zip"})

_AREAS = ("POLYGON", "RECT", "OVAL", "FREEHAND", "TRACED")
_LINES = ("LINE", "FREELINE", "POLYLINE")
_SPLINE_STEPS = 16
_MOVE_TO, _LINE_TO, _CLOSE = 0, 1, 4


def read_imagej(path: Path, notes: list[str]) -> list[Drawing]:
    """Areas as closed shapes and lines as open curves. A stack position p is frame p - 1."""
    roifile = import_extra("roifile", "Reading ImageJ ROIs")
    drawings, skipped = [], []
    with reading(path, "ImageJ ROIs"), noting_log("roifile", notes):
        members = [
            (name, roifile.ImagejRoi.frombytes(data)) for name, data in _members(path, notes)
        ]
        # ImageJ gives every plane of a stack with channels the time 1.
        has_times = len({roi.t_position for _, roi in members}) > 1
        has_planes = not has_times and len({roi.z_position for _, roi in members}) > 1
        for file_name, roi in members:
            name = roi.name or file_name
            if roi.roitype.name not in _AREAS + _LINES or roi.subtype.name in ("TEXT", "IMAGE"):
                skipped.append(name)
                continue
            position = roi.z_position if has_planes else _position(roi, name)
            label = re.search(r"label[ _-]?([0-9]{1,9})$", name)
            identity = int(label[1]) if label else roi.group or None
            with naming(f"ROI {name}"):
                drawings.append(
                    Drawing(_shape(roi), name, position - 1 if position > 0 else None, identity)
                )
    if not drawings:
        raise InputError(f"{path} holds no area or line selection; outline the object in ImageJ")
    if skipped:
        notes.append(f"skipped {len(skipped)} point, angle or text ROIs: {name_some(skipped)}")
    return _with_identities(drawings, notes)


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


def _members(path: Path, notes: list[str]) -> Iterable[tuple[str, bytes]]:
    if path.suffix.lower() == ".roi":
        yield path.stem, path.read_bytes()
        return
    check_zip(path, limits.ROI_BYTES)
    with ZipFile(path) as archive:
        for member in archive.infolist():
            name = Path(member.filename)
            if member.is_dir() or name.name.startswith("."):
                continue
            if name.suffix.lower() == ".roi":
                yield name.stem, archive.read(member)
            else:
                notes.append(f"skipped {name}, which is no ROI")


def _position(roi: Any, name: str) -> int:
    """The place in a stack, or 0. The ROI Manager may keep it only in a name: slice-y-x."""
    named = re.fullmatch(r"([0-9]{4,6})-[0-9]{4,6}-[0-9]{4,6}", name)
    return int(roi.t_position or roi.z_position or roi.position or (named[1] if named else 0))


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
    """Follow by name where names recur, or as one object where no frame has two."""
    placed = [each for each in drawings if each.frame is not None and each.identity is None]
    frames = Counter(each.frame for each in placed)
    names = Counter(each.name for each in placed)
    if len(frames) == len(placed) == len(drawings) and min(names.values()) == 1:
        return [replace(each, identity=1) for each in drawings]
    if len(frames) > 1 and max(names.values()) == 1:
        notes.append("ROIs share frames; to follow an object, give its ROIs one name or group")
    return [
        replace(each, identity=each.name)
        if each.identity is None and names[each.name] > 1
        else each
        for each in drawings
    ]
