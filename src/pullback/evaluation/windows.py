"""Folds and scores for windows, which share samples with their neighbours."""

import numpy as np

from pullback.core.arrays import Bools, Floats, Ints
from pullback.data.cases import Origin
from pullback.estimators.timeline import Timeline, persistence
from pullback.evaluation.splits import grouped_folds
from pullback.learning.groups import share_with_classmates

# Units are held out whole if this share of the windows then has its class in training.
_MIN_SHARE_TRAINED = 0.95


def window_folds(origin: Origin, codes: Ints, folds: int) -> tuple[Ints, Bools]:
    """At most `folds` folds: of whole sources, else of whole events, else of blocks of time.

    Returns each window's fold, and (folds, windows) masks of the other folds' windows that overlap
    or touch a fold's own, and so must not train for it.
    """
    order, starts, length, step = _on_one_axis(origin)
    codes, sources = codes[order], np.unique(origin.sources[order], return_inverse=True)[1]
    events = np.append(0, (np.diff(codes) != 0) | (np.diff(starts) > length + step)).cumsum()
    if _can_hold_out(sources, codes):
        fold_of = grouped_folds(codes, sources, folds)
    else:
        units = events if _can_hold_out(events, codes) else np.arange(len(codes))
        fold_of = np.empty_like(codes)
        for own in (codes == code for code in np.unique(codes)):
            ranks = np.unique(units[own], return_inverse=True)[1]
            fold_of[own] = ranks * min(folds, ranks[-1] + 1) // (ranks[-1] + 1)
    held = fold_of == np.arange(fold_of.max() + 1)[:, None]
    counts = np.pad(held.cumsum(axis=1), ((0, 0), (1, 0)))
    first, end = starts.searchsorted(starts - length), starts.searchsorted(starts + length, "right")
    places = order.argsort()
    return fold_of[places], ((counts[:, end] > counts[:, first]) & ~held)[:, places]


def timeline_scores(origin: Origin, codes: Ints, probabilities: Floats) -> tuple[float, float]:
    """Merge held-out windows' `probabilities` into segments, and score those against `codes`.

    Returns the share of the samples that got the right label, and the F1 score by event. A segment
    finds an event of its label if they share over half of their union.
    """
    order, starts, length, step = _on_one_axis(origin)
    codes, classes = codes[order], np.arange(probabilities.shape[1])
    # The end of an event is too short for one more window. That gap must not give the event away.
    following = np.append(starts[1:], starts[-1])
    ends = np.where(following - starts < length + step, following, 0).clip(starts + length)
    counts = np.zeros((len(classes),) * 2, dtype=int)
    np.add.at(counts, (codes[:-1], codes[1:]), 1)
    windows = starts, ends, classes, probabilities[order]
    true = Timeline(*windows, codes=codes).merged()
    found = Timeline(*windows, persistence=persistence(counts, (length, step))).merged()
    # Both cover the same samples, which their starts cut into pieces of one pair of segments each.
    pieces = np.union1d(true.starts, found.starts)
    a, b = (each.starts.searchsorted(pieces, "right") - 1 for each in (true, found))
    shared = (np.minimum(true.ends[a], found.ends[b]) - pieces) * (
        true.labels[a] == found.labels[b]
    )
    sizes = true.ends - true.starts, found.ends - found.starts
    hits = np.count_nonzero(3 * shared > sizes[0][a] + sizes[1][b])
    return float(shared.sum() / sizes[0].sum()), 2 * hits / (len(true) + len(found))


def _on_one_axis(origin: Origin) -> tuple[Ints, Ints, int, int]:
    """The windows' order, their starts in it with the sources far apart, their length and step."""
    assert origin.window is not None
    sources = np.unique(origin.sources, return_inverse=True)[1]
    starts = origin.starts + sources * (origin.starts.max() + 2 * sum(origin.window))
    order = starts.argsort(stable=True)
    return order, starts[order], *origin.window


def _can_hold_out(units: Ints, codes: Ints) -> bool:
    return share_with_classmates(codes, units) >= _MIN_SHARE_TRAINED
