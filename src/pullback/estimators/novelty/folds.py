"""Which normal cases to hold out together, so that they stand for new data."""

import numpy as np

from pullback.core.arrays import Bools, Ints
from pullback.core.errors import InputError
from pullback.data.cases import Origin

_FOLDS = 8
# More blocks than folds, so that no regime is held out whole for having been recorded in one go.
_BLOCKS = 24
# Fewer recordings than this are more likely one for each regime than one for each machine.
_MIN_SOURCES = 5


def held_out_folds(
    groups: Ints | None, origin: Origin | None, lengths: Ints
) -> tuple[str, list[tuple[Ints, Bools]]]:
    """What is held out, in words; and for each fold, its cases and which ones may judge them."""
    count = len(lengths)
    sources = None if origin is None else np.unique(origin.sources, return_inverse=True)[1]
    if groups is not None and np.ptp(groups):
        name, units = "groups", np.unique(groups, return_inverse=True)[1]
    elif sources is not None and sources.max() + 1 >= _MIN_SOURCES:
        name, units = "recordings", sources
    else:
        times = np.arange(count) if origin is None else np.lexsort((origin.starts, origin.sources))
        name, units = "blocks of time", times.argsort() * min(_BLOCKS, count) // count
    folds: list[tuple[Ints, Bools]] = []
    for fold in np.unique(units % _FOLDS):
        kept = units % _FOLDS != fold
        tested = np.flatnonzero(~kept)
        if origin is not None and sources is not None:
            # A window that shares samples with a tested one would give it away.
            starts, stops = origin.starts, origin.starts + lengths
            overlaps = (starts < stops[tested, None]) & (starts[tested, None] < stops)
            kept &= ~(overlaps & (sources == sources[tested, None])).any(axis=0)
        if kept.sum() < 2:
            raise InputError(
                f"too little is left when {name} are held out, so the normal range is unknown; "
                "give more normal data, or shorter windows"
            )
        folds.append((tested, kept))
    return name, folds
