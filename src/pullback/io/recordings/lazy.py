"""The files of a folder or manifest, read by a cluster's workers and left where they are."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.core.parallel import run_tasks, spans
from pullback.data.joining import (
    join,
    joined_events,
    joined_labels,
    joined_origin,
    with_one_spelling,
)
from pullback.data.recordings import Recordings
from pullback.data.stored import Stored
from pullback.io.sources import Source

#: Gives the recordings of each of some files, and all of them joined.
Reader = Callable[[list[Source]], tuple[list[Recordings], Recordings]]

_MAX_FILES_PER_TASK, _MIN_TASKS = 256, 256


def read_lazily(sources: list[Source], read: Reader, rate: float | None) -> Recordings:
    """What `read` would join. Every file is checked, but only its description comes back."""
    size = int(np.clip(len(sources) // _MIN_TASKS, 1, _MAX_FILES_PER_TASK))
    here, runs = Path.cwd(), spans(len(sources), size)
    files = [(str(each.path), each.name, each.labels) for each in sources]
    tasks = [(files[run],) for run in runs]
    found = list(run_tasks(partial(_describe, read, here), tasks, None, "reading"))
    if errors := [str(each) for each in found if isinstance(each, InputError)]:
        raise InputError("\n".join(errors))
    parts, counts, keys = zip(*cast(Any, found), strict=True)
    # Channels and rates are matched on one sample of each part.
    heads = [
        replace(part, lengths=np.ones(1, int), labels={}, events=None, origin=None, notes=())
        for part in parts
    ]
    titles = [sources[run.start].name for run in runs]
    common = join(heads, titles, rate)
    reader = _FileReader(read, here, common.channels, common.n_channels, uuid.uuid4().hex)
    places = [(path, tuple(labels)) for path, _, labels in files]
    stored = Stored.of(reader, places, np.concatenate(counts), common.n_channels)
    # Parts repeat the same remarks about different files.
    notes = {note.partition(": ")[2] or note: note for part in parts[::-1] for note in part.notes}
    return replace(
        common,
        cases=replace(stored, sort_keys=np.concatenate(keys)),
        lengths=np.concatenate([part.lengths for part in parts]),
        names=np.concatenate([part.names for part in parts]),
        labels=joined_labels(with_one_spelling(parts)),
        events=joined_events(parts, common.rate),
        origin=joined_origin(parts, titles, common.rate),
        notes=(*notes.values(), *common.notes),
    )


def _describe(
    read: Reader, folder: Path, files: list[tuple[Any, ...]]
) -> tuple[Recordings, list[int], Floats] | InputError:
    """The files' recordings with one blank sample for all, their numbers, and their sort keys."""
    try:
        parts, joined = read([Source(folder / path, *rest) for path, *rest in files])
    except InputError as error:
        return error
    blank = replace(joined, cases=np.zeros((1, joined.n_channels, 1)))
    return blank, list(map(len, parts)), joined.sort_keys()


@dataclass(frozen=True)
class _FileReader:
    read: Reader = field(compare=False)
    folder: Path
    channels: tuple[str, ...] | None
    count: int
    #: Tells this reading from an earlier one of the same files.
    token: str

    def __call__(self, place: tuple[str, tuple[str, ...]], rows: Ints) -> list[Any]:
        found = _cases(self, *place)
        return [found[row] for row in rows.tolist()]


@lru_cache(maxsize=2)
def _cases(reader: _FileReader, path: str, labels: tuple[str, ...]) -> Recordings:
    """A file of many cases serves several tasks in a row."""
    _, found = reader.read([Source(reader.folder / path, path, dict.fromkeys(labels, ""))])
    return found.with_channels(reader.channels, reader.count)
