"""Masks and outlines in NumPy's .npy and .npz files."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pullback.core import limits
from pullback.core.errors import InputError
from pullback.data.shapes.inputs import is_frame, naming, tracks_of
from pullback.data.shapes.tracks import Track
from pullback.io.guards import reading
from pullback.io.numpy_files import read_npy, read_npz
from pullback.io.sources import natural_key

ARRAY_SUFFIXES = frozenset({".npy", ".npz"})
_DATA_NAMES = ("masks", "mask", "silhouettes", "outlines", "shapes", "contours", "points", "x")


def read_shape_arrays(path: Path, notes: list[str]) -> list[Track]:
    """A stack of masks is a sequence. One of outlines, or one with labels beside it, is a set."""
    is_archive = path.suffix.lower() == ".npz"
    arrays = read_npz(path) if is_archive else {path.stem: read_npy(path, mapped=True)}
    data = sorted(
        (name for name in arrays if arrays[name].ndim >= 2 and arrays[name].size), key=natural_key
    )
    data = [name for name in data if name.casefold() in _DATA_NAMES][:1] or data
    if not data:
        raise InputError("it holds no masks or outlines; they need at least two axes")
    count = None if len(data) > 1 or is_frame(arrays[data[0]]) else len(arrays[data[0]])
    with reading(path, "NumPy arrays"):
        labels = {
            name: list(map(_text, values))
            for name, values in arrays.items()
            if values.shape == (count,)
        }
    unused = [name for name in arrays if name not in (*data, *labels)]
    if unused:
        notes.append(f"arrays not used: {', '.join(unused)}")
    if len(data) > 1:
        tracks = []
        for name in data:
            with naming(f"array {name}"):
                tracks += _case(arrays[name], name, {}, notes)
        return tracks
    array = arrays[data[0]]
    limits.FRAMES.check(count or 1, "The array")
    is_stack = array.ndim == 3 or (array.ndim == 4 and array.shape[3] in (1, 3, 4))
    if count is None or (is_stack and array.shape[-1] != 2 and not labels):
        return _case(array, None, {}, notes)
    return [
        track
        for row in range(count)
        for track in _case(
            array[row], str(row), {name: each[row] for name, each in labels.items()}, notes
        )
    ]


def _text(value: np.generic) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _case(
    array: NDArray, name: str | None, labels: dict[str, str], notes: list[str]
) -> list[Track]:
    with naming(name and f"case {name}"):
        tracks = tracks_of(array, notes)
    if name is None:
        return tracks
    return [
        replace(track, key=name if len(tracks) == 1 else f"{name}#{track.key}", labels=labels)
        for track in tracks
    ]
