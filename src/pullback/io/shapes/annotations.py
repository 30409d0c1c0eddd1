"""Annotation files of any tool, as drawings."""

import json
from pathlib import Path

from pullback.core.errors import InputError
from pullback.io.guards import reading
from pullback.io.shapes.coco import read_coco
from pullback.io.shapes.drawings import Drawing
from pullback.io.shapes.imagej import IMAGEJ_SUFFIXES, read_imagej
from pullback.io.shapes.labelme import read_labelme
from pullback.io.text import read_text

ANNOTATION_SUFFIXES = IMAGEJ_SUFFIXES | {".json"}


def read_drawings(path: Path, notes: list[str]) -> tuple[list[Drawing], dict[str, range]]:
    """The drawings of an ImageJ, COCO or labelme file, and the frames of each film in it."""
    if path.suffix.lower() in IMAGEJ_SUFFIXES:
        return read_imagej([path], notes)
    with reading(path, "COCO or labelme JSON"):
        document = json.loads(read_text(path))
        if isinstance(document, dict) and {"images", "annotations"} <= document.keys():
            return read_coco(document, notes)
        if isinstance(document, dict) and "shapes" in document:
            return read_labelme(document, notes), {}
    raise InputError(
        f'{path} has neither COCO\'s "images" and "annotations" nor labelme\'s "shapes"; '
        "export it as one of these"
    )
