"""WAV sound."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from pullback.core.errors import InputError
from pullback.data.recordings import Recordings, from_arrays
from pullback.io.guards import reading


def read_wav(path: Path, name: str) -> Recordings:
    """One recording, scaled to ±1 so that files of different bit depths agree."""
    from scipy.io import wavfile

    with reading(path, "WAV sound"), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        rate, stored = wavfile.read(path)
    if rate <= 0:
        raise InputError(f"{path} states no sampling rate; export it again")
    samples = np.atleast_2d(stored.T).astype(np.result_type(stored.dtype, np.float32), order="C")
    if stored.dtype.kind == "u":
        samples = (samples - 128) / 128
    elif stored.dtype.kind == "i":
        samples /= -float(np.iinfo(stored.dtype).min)
    cut_short = any("EOF" in str(each.message) for each in caught)
    notes = ("the file ends before the length that it states",) * cut_short
    return replace(from_arrays([samples], [name]), rate=float(rate), notes=notes)
