"""MNE's `Raw` and `Epochs`, and the EEG formats that it reads."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pullback.core.errors import InputError
from pullback.core.extras import import_extra
from pullback.core.limits import SAMPLES
from pullback.data.cases import Events
from pullback.data.marking import in_seconds, merged, triggers
from pullback.data.names import name_some
from pullback.data.recordings import Recordings, from_arrays
from pullback.io.guards import reading
from pullback.io.recordings.edf import unit_scale

EEG_SUFFIXES = frozenset({".vhdr", ".set", ".fif", ".gdf"})


def read_eeg(path: Path, name: str) -> Recordings:
    """A BrainVision, EEGLAB, FIF or GDF file."""
    mne = import_extra("mne", f"reading {path.suffix} files")
    with reading(path, "EEG"), mne.use_log_level("error"):
        if path.stem.endswith(("-epo", "_epo")) and path.suffix.lower() == ".fif":
            return from_mne(mne.read_epochs(path), name)
        if path.suffix.lower() == ".gdf":
            return from_mne(_in_volts(mne.io.read_raw_gdf(path, preload=True), path), name)
        try:
            return from_mne(mne.io.read_raw(path), name)
        except TypeError:
            # This is how MNE says that an EEGLAB file holds epochs.
            return from_mne(mne.read_epochs_eeglab(path), name)


def _in_volts(raw: Any, path: Path) -> Any:
    """GDF 1 states units as text, of which MNE converts uV alone."""
    with path.open("rb") as file:
        if float(file.read(8)[4:]) < 1.9:
            file.seek(256 + 96 * len(raw.ch_names))
            for at in range(len(raw.ch_names)):
                if not (unit := file.read(8).decode("latin-1").strip("\0 ")).startswith("uV"):
                    raw[at] = raw[at][0] * unit_scale(unit)
    return raw


def from_mne(data: Any, name: str) -> Recordings:
    """One recording with its annotations and triggers as events, or epochs with their labels."""
    titles, rate = np.array(data.ch_names), float(data.info["sfreq"])
    is_trigger = np.array(data.get_channel_types()) == "stim"
    if is_trigger.all():
        raise InputError(f"{name} holds triggers but no signals; remove it")
    SAMPLES.check(len(titles) * len(data.times), name)
    values = data.get_data(verbose="error")
    notes = [f"{name_some(titles[is_trigger].tolist())} holds triggers"] * bool(is_trigger.any())
    if bad := data.info["bads"]:
        values = np.where(np.isin(titles, bad)[:, None], np.nan, values)
        notes.append(f"channels marked as bad are taken as missing: {name_some(bad)}")
    if values.ndim == 3:
        kinds = {code: label for label, code in data.event_id.items()}
        found = from_arrays(values[:, ~is_trigger], [f"{name}, epoch {k}" for k in data.selection])
        found = replace(found, labels={"label": np.array([kinds[k] for k in data.events[:, 2]])})
    else:
        marks, texts = data.annotations, np.array([*data.annotations.description], str)
        # Their times count from the start of the measurement, which may have been cropped.
        parts = [Events(marks.onset - data.first_time, marks.duration, texts)]
        events = merged(parts + [in_seconds(triggers(codes), rate) for codes in values[is_trigger]])
        found = from_arrays([values[~is_trigger]], [name])
        found = replace(found, events=[events] if len(events) else None)
    channels = tuple(titles[~is_trigger].tolist())
    return replace(found, channels=channels, rate=rate, notes=tuple(notes))
