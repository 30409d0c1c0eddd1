"""The MATLAB structures of EEGLAB and FieldTrip, whose fields say which axis is which."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.core.errors import InputError
from pullback.data.cases import Events
from pullback.data.marking import in_seconds
from pullback.data.recordings import Recordings, from_arrays
from pullback.data.resampling import is_rate
from pullback.io.tables.names import numbered_apart

Variables = dict[str, NDArray[Any]]


def from_toolbox(variables: Variables, name: str) -> Recordings | None:
    """The recordings, if the variables are the fields of one such structure."""
    found = []
    for prefix in {title[: title.rfind(".") + 1] for title in variables if "cfg." not in title}:
        fields = {
            key.removeprefix(prefix): x for key, x in variables.items() if key.startswith(prefix)
        }
        if fields.keys() >= {"data", "nbchan"} and fields["data"].dtype.kind in "iuf":
            found.append((_from_eeglab, fields))
        elif fields.keys() >= {"trial", "label"} and fields.keys() & {"time", "fsample"}:
            found.append((_from_fieldtrip, fields))
    if len(found) != 1:
        return None
    try:
        return found[0][0](found[0][1], name)
    except (ValueError, TypeError, IndexError, ZeroDivisionError) as error:
        raise InputError(
            f"{name}: its fields do not fit each other ({error}); save it again"
        ) from error


def _from_eeglab(fields: Variables, name: str) -> Recordings:
    data, rate = fields["data"], float(fields.get("srate", 0))
    # MATLAB drops axes of length one from (channels, points, trials).
    shape = (int(fields["nbchan"]), -1, int(fields.get("trials", 1)))
    cases = data if data.ndim == 3 else data.reshape(shape)
    found = _recordings(cases.transpose(2, 0, 1), fields.get("chanlocs.labels"), rate, name)
    if not fields.keys() >= {"event.type", "event.latency"}:
        return found
    kinds, samples = _as_text(fields["event.type"]), np.atleast_1d(fields["event.latency"]) - 1.0
    if len(found) == 1:
        return replace(found, events=[in_seconds(Events(samples, 0 * samples, kinds), found.rate)])
    # An epoch's label is the event at its time zero.
    zeros = np.arange(len(found)) * cases.shape[1] - float(fields.get("xmin", 0)) * rate
    return replace(found, labels={"label": kinds[[abs(samples - zero).argmin() for zero in zeros]]})


def _from_fieldtrip(fields: Variables, name: str) -> Recordings:
    trials, count = fields["trial"], fields["label"].size
    is_one = trials.dtype != np.object_ and trials.ndim == 1 + (count > 1)
    cases = [np.reshape(each, (count, -1)) for each in ([trials] if is_one else trials)]
    if "fsample" in fields:
        rate = float(fields["fsample"])
    else:
        rate = float(f"{1 / float(np.diff(np.hstack([*fields['time']])[:2])[0]):.9g}")
    columns = np.reshape(fields.get("trialinfo", np.empty(0)), (len(cases), -1)).T
    titles = numbered_apart(["trialinfo"] * len(columns))
    found = _recordings(cases, fields["label"], rate, name)
    return replace(found, labels=dict(zip(titles, columns, strict=True)))


def _recordings(cases: Any, channels: NDArray[Any] | None, rate: float, name: str) -> Recordings:
    found = from_arrays(cases, case_names(name, len(cases)))
    titles = () if channels is None else tuple(numbered_apart(_as_text(channels).tolist()))
    found = replace(found, rate=rate if is_rate(rate) else None)
    return replace(found, channels=titles) if len(titles) == found.n_channels else found


def _as_text(cells: NDArray[Any]) -> NDArray[np.str_]:
    return np.array([f"{x:g}" if isinstance(x, float) else str(x) for x in cells.ravel().tolist()])


def case_names(name: str, count: int) -> list[str]:
    return [name] if count == 1 else [f"{name}, case {case}" for case in range(count)]
