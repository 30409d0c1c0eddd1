"""The one door by which recordings in memory enter the library."""

from collections.abc import Iterator, Sequence
from typing import Any

from pullback.data.joining import join
from pullback.data.recordings import Recordings, from_arrays, is_data_frame, is_mne


def as_recordings(X: Any, names: Sequence[str] | None = None, n_jobs: int | None = 1) -> Recordings:
    """Check `X` and wrap it, without copying arrays. `names` are what errors call the cases."""
    if isinstance(X, Recordings):
        return X
    X = list(X) if isinstance(X, Iterator) and not is_mne(X) else X
    items = X if isinstance(X, list | tuple) and X else [X]
    if all(map(is_data_frame, items)):
        # Arrays should not wait for the table readers to load.
        from pullback.io.tables.data_frames import frames_as_cases

        return frames_as_cases(X)
    if all(map(is_mne, items)):
        from pullback.io.recordings.eeg import from_mne

        items = [from_mne(item, f"item {number}") for number, item in enumerate(items)]
    if all(isinstance(item, Recordings) for item in items):
        return join(items, [f"item {number}" for number in range(len(items))], None)
    return from_arrays(X, names, n_jobs)
