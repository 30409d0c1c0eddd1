"""WAV sound."""

import io
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.data.recordings import Recordings, from_arrays
from pullback.io.guards import reading

_PCM, _A_LAW, _MU_LAW = b"\1\0", b"\6\0", b"\7\0"


def read_wav(path: Path, name: str) -> Recordings:
    """One recording, scaled to ±1 so that files of different bit depths agree."""
    from scipy.io import wavfile

    with reading(path, "WAV sound"), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        data = bytearray(path.read_bytes())
        # SciPy does not know telephone sound, which is stored as 8-bit sound is but for its levels.
        at = data.find(b"fmt ") + 8
        law = bytes(data[at : at + 2])
        if is_companded := law in (_A_LAW, _MU_LAW):
            data[at : at + 2] = _PCM
        rate, stored = wavfile.read(io.BytesIO(data))
    if rate <= 0:
        raise InputError(f"{path} states no sampling rate; export it again")
    samples = np.atleast_2d(stored.T).astype(np.result_type(stored.dtype, np.float32), order="C")
    if stored.dtype.kind == "u":
        samples = _levels(law)[samples.astype(int)] if is_companded else (samples - 128) / 128
    elif stored.dtype.kind == "i":
        samples /= -float(np.iinfo(stored.dtype).min)
    cut_short = any("EOF" in str(each.message) for each in caught)
    notes = ("the file ends before the length that it states",) * cut_short
    return replace(from_arrays([samples], [name]), rate=float(rate), notes=notes)


def _levels(law: bytes) -> Floats:
    """The value of each byte under ITU-T G.711: a sign, 3 bits of exponent and 4 of mantissa."""
    codes = np.arange(256) ^ (0x7F if law == _MU_LAW else 0x55)
    exponent, mantissa = codes >> 4 & 7, codes & 15
    if law == _MU_LAW:
        sizes = (8 * mantissa + 132 << exponent) - 132
    else:
        sizes = np.where(exponent, 8 * mantissa + 132 << exponent, 16 * mantissa + 8)
    return np.where(codes & 128, sizes, -sizes) / 32768
