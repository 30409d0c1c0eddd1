"""The .ts format of the UEA and UCR archives, sktime and aeon."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.core.limits import SAMPLES
from pullback.data.joining import padded
from pullback.data.recordings import Recordings, from_arrays
from pullback.data.resampling import Sampled, at_one_rate, on_even_steps
from pullback.io.tables.stamps import parse_stamps
from pullback.io.text import read_text

_PAIR = re.compile(r"\(([^(),]*),([^(),]*)\)")


def read_ts(path: Path, name: str, rate: float | None) -> Recordings:
    """Read a .ts file. Its header is often wrong, so the data lines decide."""
    header: dict[str, str] = {}
    lines = {}
    remarks: list[str] = []
    for number, line in enumerate(map(str.strip, read_text(path, remarks).split("\n")), 1):
        if line.startswith("@"):
            key, *words = line.lower().split()
            header[key] = words[0] if words else ""
        elif line and line[0] not in "#%":
            lines[number] = line
    if not lines:
        raise InputError(f"{path} has no recordings after @data; export it again or remove it")
    tails = {number: line.rpartition(":")[2].strip() for number, line in lines.items()}
    bare = [at for at, tail in tails.items() if ":" not in lines[at] or "," in tail or not tail]
    declared = "true" in (header.get("@classlabel"), header.get("@targetlabel"))
    if declared and 0 < len(bare) < len(lines):
        raise InputError(f"{path}, line {bare[0]}: the label is missing; add it after a colon")

    names = [f"{name}, line {number}" for number in lines]
    sampled = [
        _read_case(line.rstrip(":") if bare else line.rpartition(":")[0], f"{path}, line {number}")
        for number, line in lines.items()
    ]
    rates = [each.step and 1 / each.step for each in sampled]
    cases, rate, notes = at_one_rate([each.samples for each in sampled], rates, names, rate)
    recordings = from_arrays(cases, names)
    notes += dict.fromkeys(change for each in sampled for change in each.changes)
    notes += _contradictions(header, recordings, declared == bool(bare))
    labels = {} if bare else {"label": np.array([*tails.values()])}
    return replace(recordings, rate=rate, labels=labels, notes=(*remarks, *notes))


def _read_case(line: str, place: str) -> Sampled:
    if line.startswith("("):
        return _read_stamped(line, place)
    channels = [_numbers(channel.rstrip(", ").split(","), place) for channel in line.split(":")]
    samples = padded(channels, place)
    return Sampled(samples, None, np.arange(float(samples.shape[1])))


def _read_stamped(line: str, place: str) -> Sampled:
    """A case of (time,value) pairs. Channels are aligned on all the times that occur."""
    if _PAIR.sub("", line).strip(",: "):
        raise InputError(f"{place}: expected only (time,value) pairs; correct the line")
    channels = [_PAIR.findall(channel) for channel in re.split(r"(?<=\))\s*:", line)]
    stamps = [stamp.strip() for channel in channels for stamp, _ in channel]
    seconds = parse_stamps(stamps)
    times, places = np.unique(
        _numbers(stamps, place) if seconds is None else seconds, return_inverse=True
    )
    SAMPLES.check(len(channels) * len(times), place)
    samples = np.full((len(channels), len(times)), np.nan)
    for row, channel in zip(samples, channels, strict=True):
        own, places = np.split(places, [len(channel)])
        if len(set(own)) < len(own):
            raise InputError(f"{place}: a channel has two values at one time; remove one")
        row[own] = _numbers([value for _, value in channel], place)
    sampled = on_even_steps(samples, times, place)
    return sampled._replace(step=None) if seconds is None else sampled


def _numbers(cells: list[str], place: str) -> Floats:
    with suppress(ValueError):
        return np.array(cells, dtype=np.float64)
    cells = ["nan" if cell.strip() in ("?", "") else cell for cell in cells]
    try:
        return np.array(cells, dtype=np.float64)
    except ValueError as error:
        raise InputError(f"{place}: {str(error)[:80]}; write a missing value as ?") from error


def _contradictions(header: dict[str, str], recordings: Recordings, of_labels: bool) -> list[str]:
    found = {"@dimensions": recordings.n_channels, "@serieslength": recordings.lengths.max()}
    wrong = [key for key, value in found.items() if header.get(key, str(value)) != str(value)]
    wrong += ["@classlabel"] if of_labels else []
    return [f"the data contradicts the header's {', '.join(wrong)} and was followed"] * bool(wrong)
