"""EDF, EDF+ and BDF biosignals."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from pullback.core.errors import InputError
from pullback.core.extras import import_extra
from pullback.data.recordings import Recordings, from_arrays
from pullback.data.resampling import at_one_rate, is_rate
from pullback.io.guards import reading
from pullback.io.tables.names import find_channels, numbered_apart
from pullback.io.tables.options import Options


def read_edf(path: Path, name: str, options: Options) -> Recordings:
    """One recording in physical units. Signals of different rates need `channels` or `rate`."""
    edfio = import_extra("edfio", "reading EDF files")
    with reading(path, "EDF"), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        read = edfio.read_bdf if path.suffix.lower() == ".bdf" else edfio.read_edf
        file = read(path, header_encoding="latin-1")
        if not file.signals:
            raise InputError(f"{path} holds annotations but no signals; remove it")
        if file.reserved.endswith("+D") and not file.is_continuous:
            raise InputError(f"{path} has interruptions (EDF+D); export each stretch on its own")
        titles = numbered_apart([signal.label for signal in file.signals])
        chosen = find_channels(titles, options.channels, str(path))
        notes = []
        if not options.channels and len(chosen) > 1 and titles[-1] == "Status":
            # BioSemi's amplifiers end every file with this signal, whose values are bit flags.
            notes.append(f"skipped the trigger codes in {titles[chosen.pop()]}")
        rates = [float(file.signals[each].sampling_frequency) for each in chosen]
        signals = [file.signals[each].data[None] for each in chosen]
        notes += [" ".join(str(each.message).split()) for each in caught]
        if len(file.annotations):
            notes.append("annotations are not read")
    titles = [titles[each] for each in chosen]
    if not all(map(is_rate, rates)):
        raise InputError(f"{path} states no sampling rate; export it again")
    if len(set(rates)) > 1 and options.rate is None:
        listed = ", ".join(
            f"{title} {rate:g} Hz" for title, rate in zip(titles, rates, strict=True)
        )
        raise InputError(
            f"{path} mixes sampling rates ({listed}); choose signals with the channels option, "
            "or resample them with the rate option"
        )
    signals, rate, resampled = at_one_rate(signals, rates, titles, options.rate)
    length = min(signal.shape[1] for signal in signals)
    samples = np.concatenate([signal[:, :length] for signal in signals])
    recordings = from_arrays([samples], [name])
    return replace(recordings, channels=tuple(titles), rate=rate, notes=(*notes, *resampled))
