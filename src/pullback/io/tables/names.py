"""The names that people give to columns."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from numpy.typing import NDArray

from pullback.core.errors import InputError
from pullback.data.names import CLASS_NAMES, match_key

PATH_NAMES = ("path", "paths", "filepath", "file_path", "relative_path")
#: What is going on in a stretch of a recording.
STRETCH_NAMES = (*CLASS_NAMES, "action", "gesture", "condition")
#: Whose recording it is.
GROUP_NAMES = (
    *("group", "split", "fold", "is_test"),
    *("subject", "person", "participant", "patient", "user", "session"),
)
LABEL_NAMES = (*STRETCH_NAMES, *GROUP_NAMES)
#: Labels if they hold whole numbers in long runs, and otherwise measurements.
STATE_NAMES = (
    *("stimulus", "restimulus", "repetition", "rerepetition", "state", "stage", "phase", "mode"),
    *("task", "exercise", "movement", "posture", "fault", "anomaly", "event", "annotation"),
    *("gt", "truth", "code", "type", "act"),
)
CASE_NAMES = (
    *("id", "case", "recording", "series", "instance", "instances", "trial", "segment"),
    *("sequence", "window", "run", "file", "filename", "record"),
)
#: How far through a movement a sample is.
PERCENT_NAMES = ("percent", "percentage", "%", "gait_cycle", "%_gait_cycle", "%_cycle", "%cycle")
#: Numbers that rows got when they were written, which show no lost samples.
INDEX_NAMES = (
    *("index", "idx", "i", "n", "k", "#", "no", "nr", "row", "step", "unnamed:_0", "level_0"),
    *("timestep", "time_step", "timepoint", "timepoints", "time_index", "time_idx", "sub_frame"),
    *PERCENT_NAMES,
)
#: Numbers that a device gave its samples.
COUNTER_NAMES = (
    *("sample", "samples", "frame", "frames", "tick", "counter", "packet"),
    *("n_seq", "seq"),
)
TIME_NAMES = (
    *("time", "t", "times", "timestamp", "timestamps", "time_stamp", "ts", "datetime", "date"),
    *("date_time", "elapsed", "clock", "utc", "epoch", "seconds", "secs", "sec", "ms", "millis"),
    *("milliseconds", "micros", "zeit", "uhrzeit", "datum", "temps", "tiempo", "tempo", "tijd"),
    *("sekunden", "secondes", "segundos", "zeitstempel", "x_value"),
)
KNOWN_NAMES = frozenset({*CASE_NAMES, *LABEL_NAMES, *TIME_NAMES, "frame", "sample_index"})
#: Names that are also those of quantities, such as T for temperature. Their numbers must rise.
WEAK_NAMES = frozenset(
    {"t", "ts", "ms", "i", "n", "k", "no", "step", "sample", "samples", "tempo", "packet", "seq"}
    | {"x_value", *PERCENT_NAMES}
)
#: The parts of a time that is written over several columns.
CALENDAR_NAMES = ("year", "month", "day", "hour", "minute", "second", "millisecond")
#: In a table with one value a row, the column that says which channel the value belongs to.
CHANNEL_NAMES = ("channel", "variable", "sensor", "axis", "dimension", "dim", "kind", "signal")
_PREFIXES = {"": 1.0, "m": 1e-3, "u": 1e-6, "μ": 1e-6, "n": 1e-9}
_PREFIXES |= {"milli": 1e-3, "micro": 1e-6, "nano": 1e-9}
SECONDS_IN = {
    **{
        prefix + unit: seconds
        for prefix, seconds in _PREFIXES.items()
        for unit in ("s", "sec", "secs", "second", "seconds")
    },
    **dict.fromkeys(("min", "minutes"), 60.0),
    **dict.fromkeys(("h", "hours"), 3600.0),
    **dict.fromkeys(("d", "days"), 86400.0),
}

_UNIT_SUFFIX = re.compile(r"\s*(?:[(\[](.*)[)\]]|(?: ?/ ?| in )(\S+))\s*$")


@lru_cache(maxsize=4096)
def split_unit(name: str) -> tuple[str, str]:
    """A name as lower-case words joined by "_", and the unit written after it."""
    # The capital in mSec and milliSec starts no word.
    name = re.sub(
        r"(?i:(?<![a-z])[mun]|milli|micro|nano)S(?=ec|\b)", lambda x: x[0][:-1] + "s", name[:200]
    )
    name = match_key(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name))
    suffix = _UNIT_SUFFIX.search(name)
    unit = ""
    if suffix is not None and suffix.start() > 0:
        name, unit = name[: suffix.start()], (suffix[1] or suffix[2] or "").strip()
    return re.sub(r"[\s_.-]+", "_", name).strip("_"), unit


def seconds_in(name: str, unit: str = "") -> float:
    """The seconds in the unit of time that a name such as time_ms or a `unit` states, or 0."""
    key, own = split_unit(name)
    written = (own, unit.strip("()[] ").casefold(), *key.split("_")[::-1])
    return next((SECONDS_IN[each] for each in written if each in SECONDS_IN), 0.0)


def names_time(name: str) -> bool:
    """Whether a name is a usual one for the time, with or without a unit."""
    key, _ = split_unit(name)
    first, _, last = key.rpartition("_")
    return key in TIME_NAMES or (first in TIME_NAMES and last in SECONDS_IN)


def without_counter(key: str) -> str:
    """The first part of subject_id, subject_no and the like."""
    return re.sub(r"_(id|idx|index|no|nr|num|number|name|counter|count)$", "", key)


def numbered_apart(names: Sequence[str]) -> list[str]:
    """The names, with (2), (3) and so on after any that repeat."""
    if len(set(map(match_key, names))) == len(names):
        return list(names)
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        key = match_key(name)
        seen[key] += 1
        numbered.append(name if seen[key] == 1 else f"{name} ({seen[key]})")
    return numbered


def point_columns(names: Sequence[str], axes: str = "xy") -> list[int]:
    """Where x1, y1, x2, y2, ... are, or geomorph's 1.X, 1.Y, ..., if three points have them all."""
    found = {}
    for at, name in enumerate(names):
        axis_first = re.sub(r"^([0-9]+)[ ._]?([xyz])$", r"\2\1", name.casefold())
        if match := re.fullmatch(f"([{axes}])[ ._]?([0-9]{{1,9}})", axis_first):
            found[int(match[2]), match[1]] = at
    is_whole = len(found) == len(axes) * len({number for number, _ in found}) >= 3 * len(axes)
    return [found[key] for key in sorted(found)] if is_whole else []


def near_twins(labels: Mapping[str, NDArray[Any]]) -> Iterator[str]:
    """A note for each column with labels that differ only in letter case or a closing stop."""
    for column, values in labels.items():
        first: dict[str, str] = {}
        for value in dict.fromkeys(values.tolist()) if values.dtype.kind == "U" else ():
            twin = first.setdefault(match_key(value).rstrip("."), value)
            if twin != value:
                yield f"{column} has both {twin!r} and {value!r}, which are kept apart"
                break


def find_name(names: Sequence[str], wanted: Sequence[str]) -> int | None:
    """Where the first of `wanted` that occurs is in `names`, whatever its case or its unit."""
    own = [match_key(name) for name in names]
    bare = [split_unit(name)[0] for name in names]
    for name in wanted:
        if match_key(name) in own:
            return own.index(match_key(name))
        if split_unit(name)[0] in bare:
            return bare.index(split_unit(name)[0])
    return None


def find_channels(names: Sequence[str], wanted: Sequence[str], source: str) -> list[int]:
    """Where each of `wanted`, a name or a number from 1, is in `names`. None wanted means all."""
    numbers = [str(number + 1) for number in range(len(names))]
    found = []
    for name in wanted:
        position = find_name(names, [name])
        if position is None and name not in numbers:
            raise InputError(f"{source} has no {name!r}; choose from {', '.join(names[:40])}")
        found.append(numbers.index(name) if position is None else position)
    return found or list(range(len(names)))
