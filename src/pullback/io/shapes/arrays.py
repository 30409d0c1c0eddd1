"""Masks and outlines in NumPy's .npy and .npz files."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pullback.core import limits
from pullback.core.errors import InputError
from pullback.data.shapes.inputs import is_frame, naming, tracks_of
from pullback.data.shapes.tracks import Track, in_film
from pullback.io.guards import reading
from pullback.io.numpy_files import read_npy, read_npz
from pullback.io.sources import natural_key

ARRAY_SUFFIXES = frozenset({".npy", ".npz"})
_DATA_NAMES = ("masks", "mask", "silhouettes", "outlines", "shapes", "contours", "points", "x")


def read_shape_arrays(path: Path, notes: list[str], link: bool) -> list[Track]:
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

    def case(array: NDArray, name: str, own: dict[str, str]) -> list[Track]:
        with naming(f"case {name}"):
            tracks = tracks_of(array, notes, link=link)
        return [replace(track, labels=own) for track in in_film(tracks, name)]

    if len(data) > 1:
        return [track for name in data for track in case(arrays[name], name, {})]
    array = arrays[data[0]]
    limits.FRAMES.check(count or 1, "The array")
    is_stack = array.ndim == 3 or (array.ndim == 4 and array.shape[3] in (1, 3, 4))
    if count is None or (is_stack and array.shape[-1] != 2 and not labels):
        return tracks_of(array, notes, link=link)
    rows = ({name: each[row] for name, each in labels.items()} for row in range(count))
    return [track for row, own in enumerate(rows) for track in case(array[row], str(row), own)]


def _text(value: np.generic) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
