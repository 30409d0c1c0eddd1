"""NumPy's .npy and .npz files. Nothing is ever unpickled."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.core.errors import InputError
from pullback.io.guards import check_zip, reading


def read_npy(path: Path, mapped: bool) -> NDArray[Any]:
    """The array in a file, left on disk if `mapped`. Each mapping holds the file open."""
    with reading(path, "a NumPy array"), _refusing_objects(str(path)):
        # Mapping first checks the stated shape against the file's size, before any allocation.
        array = np.lib.format.open_memmap(path, mode="r")
        return array if mapped else np.array(array)


def read_npz(path: Path) -> dict[str, NDArray[Any]]:
    """All the arrays in an archive."""
    check_zip(path)
    arrays = {}
    with reading(path, "a NumPy archive"), np.load(path, allow_pickle=False) as archive:
        for name in archive.files:
            with _refusing_objects(f"{path}: {name}"):
                arrays[name] = np.asarray(archive[name])
            if (dtype := arrays[name].dtype).kind == "U":
                # NumPy does not check that stored text is text.
                arrays[name].tobytes().decode("utf-32-be" if dtype.str[0] == ">" else "utf-32-le")
    return arrays


@contextmanager
def _refusing_objects(subject: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        if "object" not in str(error).lower():
            raise
        raise InputError(
            f"{subject} holds Python objects, and loading those could run code; "
            "save labels with .astype(str), and pad unequal recordings with NaN"
        ) from error
