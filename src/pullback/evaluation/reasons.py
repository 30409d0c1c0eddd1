"""Why cases were mistaken: their neighbours, and the channels and frequencies that misled."""

from typing import Any, NamedTuple

import numpy as np

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.parallel import spans
from pullback.data.cases import take

_NEIGHBORS = 20
# Past this many training cases, the nearest of the true class is sought no further.
_MAX_RANK = 4096
_CHUNK = 256
_BROADBAND = ("level", "spectrum", "snippets")


class Reasons(NamedTuple):
    """By mistaken case."""

    neighbors: dict[int, Ints]
    distances: dict[int, Floats]
    pulls: dict[int, Floats]

    def add(
        self, fitted: Any, cases: Any, codes: Ints, guesses: Ints, train: Bools, test: Bools
    ) -> None:
        """Explain a fold's mistakes, by 20 neighbours or as many as reach one of their class."""
        training, wrong = np.flatnonzero(train), np.flatnonzero(test & (guesses != codes))
        left, count = wrong, _NEIGHBORS
        while len(left):
            count = min(count, len(training))
            distances, places = fitted.kneighbors(take(cases, left), count)
            is_own = codes[training[places]] == codes[left, None]
            ends = np.maximum(is_own.argmax(axis=1) + 1, _NEIGHBORS)
            for case, own, apart, end in zip(left.tolist(), places, distances, ends, strict=True):
                self.neighbors[case], self.distances[case] = training[own[:end]], apart[:end].copy()
            is_open = ~is_own.any(axis=1) & np.isin(codes[left], codes[training])
            left, count = left[is_open & (count < min(len(training), _MAX_RANK))], 16 * count
        if not (hasattr(cases, "channels") and hasattr(getattr(fitted, "bank_", None), "layout")):
            return
        triples = []
        for case in wrong.tolist():
            near = self.neighbors[case]
            sides = [near[codes[near] == each[case]] for each in (guesses, codes)]
            if all(map(len, sides)):
                triples.append([case, sides[0][0], sides[1][0]])
        if triples:
            found = _pulls(fitted, cases, np.array(triples))
            self.pulls.update(zip((each[0] for each in triples), found, strict=True))


def _pulls(classifier: Any, cases: Any, triples: Ints) -> Floats:
    """For rows (case, wrong neighbour, right neighbour): (rows, channels + 1, octaves + 1).

    An entry is the squared distance to the right neighbour less that to the wrong one, in the
    weighted coordinates of one channel and octave. The last channel is "several together", and
    the last octave is "no one frequency".
    """
    layout = classifier.bank_.layout()
    count = int(np.clip(np.log2(np.median(cases.lengths) / 4), 1, 10))
    top = (classifier.bank_.rate_ or 1) / 2
    # A model whose lags are 2^k samples apart sees mostly the kth octave from the top.
    by_band = np.log2(top / np.maximum(layout.band.mean(axis=1), 1e-9 * top))
    octaves = np.where(np.isnan(by_band), layout.octave, by_band).clip(0, count - 1).astype(int)
    octaves[np.isin(layout.families[layout.family], _BROADBAND)] = count
    shape = cases.n_channels + 1, count + 1
    cells = (
        np.where(layout.channel < cases.n_channels, layout.channel, -1) % shape[0] * shape[1]
        + octaves
    )
    found = []
    for rows in spans(len(triples), _CHUNK):
        own, wrong, right = (classifier._embed(cases[each]) for each in triples[rows].T)
        gaps = (own - right) ** 2 - (own - wrong) ** 2
        found += [np.bincount(cells, each, shape[0] * shape[1]).reshape(shape) for each in gaps]
    return np.array(found, np.float32)
