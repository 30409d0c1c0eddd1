"""Cellpose's outlines: a line for each cell of one image, as x,y,x,y."""

import re
from pathlib import Path

import numpy as np

from pullback.data.shapes.inputs import naming
from pullback.data.shapes.shape import Shape
from pullback.data.shapes.tracks import Track
from pullback.io.guards import reading
from pullback.io.text import read_text


def is_cellpose(path: Path) -> bool:
    """Whether the file has Cellpose's name, or its first line walks round from pixel to pixel."""
    if path.suffix.lower() != ".txt" or not path.is_file():
        return False
    with reading(path, "text"), path.open("rb") as file:
        line = file.readline(1 << 20).strip()
    if not re.fullmatch(rb"(\d{1,6},\d{1,6}(,|$)){8,}", line):
        return path.stem.endswith("_cp_outlines")
    points = np.array(line.rstrip(b",").split(b","), int).reshape(-1, 2)
    steps = np.abs(points - np.roll(points, 1, axis=0)).max(axis=1)
    return path.stem.endswith("_cp_outlines") or bool(steps.min() > 0 and steps.max() <= 2)


def read_cellpose(path: Path, notes: list[str]) -> list[Track]:
    """One shape a line. Its key is the line's number, which is the cell's label in the masks."""
    tracks = []
    with reading(path, "Cellpose outlines"):
        for number, line in enumerate(read_text(path).rstrip().split("\n"), 1):
            points = np.array(line.replace(",", " ").split(), float).reshape(-1, 2)
            if len(np.unique(points, axis=0)) < 3:
                notes.append("skipped outlines of fewer than three points")
                continue
            with naming(f"line {number}"):
                tracks.append(Track([Shape.from_points(points)], key=number))
    return tracks
