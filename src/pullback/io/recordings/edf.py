"""EDF, EDF+ and BDF biosignals."""

import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pullback.core.errors import InputError
from pullback.core.extras import import_extra
from pullback.data.cases import Events
from pullback.data.joining import side_by_side
from pullback.data.marking import in_seconds, merged, triggers
from pullback.data.recordings import Recordings
from pullback.data.resampling import is_rate
from pullback.io.guards import reading
from pullback.io.tables.names import numbered_apart
from pullback.io.tables.options import Options

_PREFIXES = {"p": 1e-12, "n": 1e-9, "u": 1e-6, "U": 1e-6, "m": 1e-3, "c": 1e-2, "k": 1e3}
_PREFIXED = re.compile(r"([pnuUmck])([Vv](?:olts?)?|[ATSgm]|Pa|Ohm|m/s\^?2?)")


def read_edf(path: Path, name: str, options: Options) -> Recordings:
    """One recording in units without a prefix. Signals of different rates need an option."""
    edfio = import_extra("edfio", "reading EDF files")
    with reading(path, "EDF"), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        read = edfio.read_bdf if np.fromfile(path, np.uint8, 1)[0] == 255 else edfio.read_edf
        file = read(path, header_encoding="latin-1")
        if not file.signals:
            raise InputError(f"{path} holds annotations but no signals; remove it")
        marks = [_annotations(file)]
        if file.reserved.endswith("+D") and not file.is_continuous:
            raise InputError(f"{path} has interruptions (EDF+D); export each stretch on its own")
        titles = numbered_apart([signal.label for signal in file.signals])
        chosen, notes = options.chosen(titles, str(path)), []
        if not options.channels and len(chosen) > 1 and titles[chosen[-1]] == "Status":
            # BioSemi's amplifiers end every file with this signal. Its low 16 bits are triggers.
            status = file.signals[chosen.pop()]
            marks.append(in_seconds(triggers(status.digital & 0xFFFF), status.sampling_frequency))
            notes.append("the trigger codes in Status are events")
        signals = [file.signals[each] for each in chosen]
        scales = [1 if options.stored_units else unit_scale(x.physical_dimension) for x in signals]
        samples = [signal.data * scale for signal, scale in zip(signals, scales, strict=True)]
        notes += [" ".join(str(each.message).split()) for each in caught]
        rates = [float(signal.sampling_frequency) for signal in signals]
    if not all(map(is_rate, rates)) or not rates:
        raise InputError(f"{path} has no signals with a sampling rate; export it again")
    if {*scales} != {1}:
        notes.append("units such as uV and mV are converted to V")
    found = side_by_side(samples, rates, [titles[each] for each in chosen], name, options.rate)
    events = merged(marks)
    return replace(found, notes=(*notes, *found.notes), events=[events] if len(events) else None)


def unit_scale(unit: str) -> float:
    """What takes a value to the unit without its prefix."""
    # The micro sign comes in several encodings.
    unit = re.sub(r"^(micro|[^ -~]+)", "u", unit.strip()).replace("milli", "m")
    return _PREFIXES[match[1]] if (match := _PREFIXED.fullmatch(unit)) else 1.0


def _annotations(file: Any) -> Events:
    """EDF+ prescribes UTF-8, but older recorders write Latin-1, which edfio refuses."""
    try:
        found = [(each.onset, each.duration or 0, each.text) for each in file.annotations]
    except UnicodeDecodeError:
        raw = b"".join(each.digital.tobytes() for each in file._annotation_signals)
        lists = re.findall(r"([+-][\d.]+)(?:\x15([\d.]+))?\x14([^\0]*)", raw.decode("latin-1"))
        first = float(lists[0][0])
        found = [
            (float(onset) - first, float(duration or 0), label)
            for onset, duration, labels in lists
            for label in filter(None, labels.split("\x14"))
        ]
    onsets, durations, labels = zip(*found, strict=True) if found else ((), (), ())
    return Events(np.array(onsets, float), np.array(durations, float), np.array(labels, str))
