"""The TPS format of tpsDig: landmarks, curves and outlines of specimens."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.data.shapes.inputs import naming
from pullback.data.shapes.shape import Shape
from pullback.data.shapes.tracks import Track
from pullback.io.shapes.closing import Polyline
from pullback.io.text import read_text

#: Fewer landmarks than this are not taken to trace an outline.
_MIN_OUTLINE_POINTS = 12


@dataclass
class _Specimen:
    #: Blocks of points under "LM", "CURVES" and "OUTLINES".
    blocks: dict[str, list[Floats]] = field(default_factory=dict)
    fields: dict[str, str] = field(default_factory=dict)
    scale: float | None = None


def read_tps(path: Path, notes: list[str]) -> list[Track]:
    """One shape a specimen: its outlines, or else its curves, or else its landmarks.

    Coordinates are multiplied by SCALE if every specimen has one. y points up, as in the file.
    """
    specimens = _parse(read_text(path, notes).split("\n"))
    unscaled = sum(specimen.scale is None for specimen in specimens)
    if not unscaled:
        notes.append("coordinates are multiplied by each specimen's SCALE")
    elif unscaled < len(specimens):
        notes.append(f"{unscaled} of {len(specimens)} specimens have no SCALE, so none is scaled")
    tracks = []
    for number, specimen in enumerate(specimens):
        name = specimen.fields.get("ID") or specimen.fields.get("IMAGE") or str(number)
        with naming(f"specimen {name}"):
            shape = _shape(specimen, 1.0 if unscaled else specimen.scale or 1.0, notes)
        tracks.append(Track([shape], key=name, film=specimen.fields.get("IMAGE") or str(number)))
    return tracks


def _shape(specimen: _Specimen, scale: float, notes: list[str]) -> Shape:
    kinds = [kind for kind in ("OUTLINES", "CURVES", "LM") if kind in specimen.blocks]
    if not kinds:
        raise InputError("it has no points; digitise it or remove it")
    kind, *unused = kinds
    if unused:
        notes.append(f"the shapes are the {kind}; points under {' and '.join(unused)} are not used")
    blocks = specimen.blocks[kind]
    points = np.concatenate(blocks)
    # tpsDig marks a missing point as -1 -1, and other programs as NaN.
    marked = (points == -1).all(axis=1)
    if np.isnan(points).any() or (marked.any() and (points[~marked] >= 0).all()):
        raise InputError(f"a point under {kind} is missing; estimate it or remove the specimen")
    with np.errstate(over="ignore"):
        rings = [block * scale for block in blocks]
    if kind != "OUTLINES" and len(rings) == 1 and len(points) >= _MIN_OUTLINE_POINTS:
        return Polyline.through(rings)
    return Shape.from_points(rings, closed=kind == "OUTLINES")


def _parse(text: list[str]) -> list[_Specimen]:
    lines = ((number, line.strip()) for number, line in enumerate(text, 1) if line.strip())
    specimens: list[_Specimen] = []
    kind = "CURVES"
    for number, line in lines:
        key, equals, value = (part.strip() for part in line.partition("="))
        key = key.upper()
        if key == "LM":
            specimens.append(_Specimen())
            kind = "CURVES"
        if key == "LM3":
            raise InputError(f"line {number}: these landmarks are 3-D; project them onto a plane")
        if not equals or not specimens:
            raise InputError(
                f"line {number}: {line[:40]!r} is under no LM= or POINTS=; correct the count above"
            )
        if key in ("LM", "POINTS"):
            if not value.isdecimal() or len(value) > 9:
                raise InputError(f"line {number}: {key}= needs a count of points; correct it")
            rows = [_numbers(*next(lines, (len(text), "")), 2) for _ in range(int(value))]
            if rows:
                blocks = specimens[-1].blocks.setdefault("LM" if key == "LM" else kind, [])
                blocks.append(np.array(rows))
        elif key in ("CURVES", "OUTLINES"):
            kind = key
        elif key == "SCALE":
            (scale,) = _numbers(number, value, 1)
            specimens[-1].scale = scale if scale > 0 else None
        else:
            specimens[-1].fields[key] = value
    if not specimens:
        raise InputError("it holds no specimen; each starts with LM=")
    return specimens


def _numbers(number: int, line: str, count: int) -> list[float]:
    # tpsDig writes the decimal mark of the computer that it runs on.
    try:
        values = [float(cell) for cell in re.sub(r"\bNA\b", "nan", line).replace(",", ".").split()]
    except ValueError:
        values = []
    if len(values) != count or any(map(math.isinf, values)):
        raise InputError(
            f"line {number}: expected {count} number{'s' * (count > 1)}, got {line[:40]!r}; "
            "correct it, or the count of points above it"
        )
    return values
