"""MATLAB files, v4 to v7.3."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.core.extras import import_extra
from pullback.core.limits import EXPANDED_BYTES
from pullback.io.guards import reading
from pullback.io.recordings.mat_elements import check_elements

_ELEMENTS_VERSION, _HDF5_VERSION = 1, 2


def read_mat(path: Path) -> dict[str, NDArray[Any]]:
    """A file's variables. Fields of structs are named a.b, and cell arrays are object arrays."""
    from scipy.io import matlab

    with reading(path, "a MATLAB file"), path.open("rb") as file, warnings.catch_warnings():
        # Variables that the readers cannot make sense of are reported as skipped by the caller.
        warnings.simplefilter("ignore")
        version = matlab.matfile_version(file)[0]
        if version == _HDF5_VERSION:
            variables = _read_hdf5(path)
        else:
            if version == _ELEMENTS_VERSION:
                check_elements(path.read_bytes(), str(path))
            variables = matlab.loadmat(file, simplify_cells=True)
        return dict(_flatten(variables, ""))


def _read_hdf5(path: Path) -> dict[str, Any]:
    reader = import_extra("pymatreader", "reading MATLAB v7.3 files")
    h5py = import_extra("h5py", "reading MATLAB v7.3 files")
    sizes: list[int] = []
    with h5py.File(path, "r") as file:
        file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
    EXPANDED_BYTES.check(sum(sizes), str(path))
    return reader.read_mat(path)


def _flatten(variables: dict[str, Any], prefix: str) -> Iterator[tuple[str, NDArray[Any]]]:
    for name, value in variables.items():
        if name.startswith("__"):
            continue
        if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
            value = {field: [each[field] for each in value] for field in value[0]}
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        elif isinstance(value, list) or getattr(value, "dtype", None) == np.object_:
            # MATLAB counts cells down the columns, and v7.3 files come in that order.
            cells = list(value.ravel("F") if isinstance(value, np.ndarray) else value)
            yield prefix + name, _cells(cells)
        else:
            array = np.asarray(value)
            # The rows of a char matrix are padded with spaces.
            yield prefix + name, np.char.rstrip(array) if array.dtype.kind == "U" else array


def _cells(cells: list[Any]) -> NDArray[Any]:
    if all(np.isscalar(cell) for cell in cells):
        return np.array(cells)
    return np.fromiter(cells, dtype=object, count=len(cells))
