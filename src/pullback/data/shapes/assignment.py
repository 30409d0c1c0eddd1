"""Which object of one frame becomes which of the next: it moves, divides, or comes and goes.

Each possible move or division gains the logarithm of how much likelier it is than that its objects
vanish and appear. The compatible set with the greatest gain is taken: a linear assignment,
with three-way entries for divisions. How far objects move and how much
they change is measured on the film itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csc_array
from scipy.spatial import KDTree

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import ConvergenceError
from pullback.core.progress import track
from pullback.data.shapes.moments import pixel_moments
from pullback.data.shapes.packed import PackedMask, boxes_of

_CANDIDATES = 6
#: The chances, for one object and frame, that it divides, and that it vanishes or appears.
_DIVIDES, _VANISHES, _VANISHES_AT_BORDER = 0.02, 0.01, 0.3
# An object's state is x, y, the logarithm of its area, and two numbers for its elongation.
_PLACE, _SIZE, _FORM = _PARTS = slice(0, 2), slice(2, 3), slice(3, 5)
#: Typical changes of size and form: where there is little to measure, and between strangers.
_USUAL_CHANGE, _STRANGERS = (0.1, 0.1), (0.7, 0.3)


def find_predecessors(frames: Sequence[Sequence[PackedMask]], max_gap: int) -> Ints:
    """For each object of each frame in turn, the index of the one it comes from, or -1.

    Two with one predecessor are its daughters. An object may be unseen for `max_gap` frames.
    """
    film = _Film(frames)
    previous = film.mutually_nearest()
    # The nearest pairs understate how far objects move, so the first links are measured again.
    for _ in range(2):
        previous = film.link(film.measure(previous), max_gap)
    return previous


@dataclass(frozen=True)
class _Motion:
    #: Scales of the change in place, size and form from one frame to the next.
    scales: Floats
    #: The share of a step that is repeated in the next.
    persistence: float
    #: (objects, 2): centres, less the drift that all objects share.
    places: Floats


class _Film:
    def __init__(self, frames: Sequence[Sequence[PackedMask]]) -> None:
        masks = [mask for frame in frames for mask in frame]
        self.counts = np.array([len(frame) for frame in frames])
        self.times = np.repeat(np.arange(len(frames)), self.counts)
        self.members = np.split(np.arange(len(masks)), np.cumsum(self.counts)[:-1])
        self.areas, x, y, xx, yy, xy = pixel_moments(masks).T
        spread = xx + yy + 1 / 6
        self.states = np.c_[x, y, np.log(self.areas), (xx - yy) / spread, 2 * xy / spread]
        self.radii = np.sqrt(2 * spread)
        boxes, size = boxes_of(masks), masks[0].size
        self.margins = np.minimum(boxes[:, :2], size - boxes[:, 2:]).min(axis=1)
        self.densities = self.counts / (size[0] * size[1])

    def mutually_nearest(self) -> Ints:
        previous = np.full(len(self.times), -1)
        for old, new in zip(self.members, self.members[1:], strict=False):
            if len(old) and len(new):
                a, b = self.states[old, _PLACE], self.states[new, _PLACE]
                back, ahead = KDTree(a).query(b)[1], KDTree(b).query(a)[1]
                previous[new] = np.where(ahead[back] == np.arange(len(new)), old[back], -1)
        return previous

    def measure(self, previous: Ints) -> _Motion:
        """The motion of the objects that go on undivided into the very next frame."""
        moves = (previous >= 0) & (np.bincount(previous + 1)[previous + 1] == 1)
        moves &= self.times - self.times[previous] == 1
        changes = self.states - self.states[previous]
        shared = [each[moves[each]] for each in self.members]
        drift = np.array(
            [np.median(changes[at, _PLACE], 0) if len(at) > 7 else (0, 0) for at in shared]
        )
        places = self.states[:, _PLACE] - np.cumsum(drift, axis=0)[self.times]
        steps = (places - places[previous]) * moves[:, None]
        before = steps[previous] * moves[:, None]
        persistence = float(np.clip(np.vdot(steps, before) / (np.vdot(before, before) + 1), 0, 1))
        changes[:, _PLACE] = steps - persistence * before
        radius = np.median(self.radii)
        usual = np.array([radius / 3, *_USUAL_CHANGE])
        lengths = np.c_[*(np.linalg.norm(changes[moves, part], axis=1) for part in _PARTS)]
        measured = np.median(np.vstack([lengths, usual]), axis=0)
        return _Motion(np.hypot(measured, usual / 4), persistence, places)

    def link(self, motion: _Motion, max_gap: int) -> Ints:
        previous, waiting = np.full(len(self.times), -1), self.members[0]
        states = np.c_[motion.places, self.states[:, 2:]]
        velocities = np.zeros((len(states), 2))
        at_border = self.margins <= 2 * motion.scales[0]
        vanishes = np.log(np.where(at_border, _VANISHES_AT_BORDER, _VANISHES))
        for time, new in track(enumerate(self.members[1:], 1), "Linking", len(self.members) - 1):
            waiting = waiting[time - self.times[waiting] <= max_gap + 1]
            if len(waiting) and len(new):
                lags = time - self.times[waiting]
                expected = states[waiting]
                expected[:, _PLACE] += motion.persistence * lags[:, None] * velocities[waiting]
                scales = np.tile(motion.scales, (len(waiting), 1)) * np.sqrt(lags)[:, None]
                # What the border cuts changes quickly, and a large object's centre is less sure.
                scales[:, 1:] += np.outer(self.margins[waiting] == 0, _USUAL_CHANGE)
                scales[:, 0] = np.hypot(scales[:, 0], self.radii[waiting] / 10)
                lost = np.where(lags > 1, 0, vanishes[waiting])
                found = vanishes[new] + np.log(self.densities[time])
                events = _events(expected, scales, self.radii[waiting], states[new], lost, found)
                events[3][(events[2] >= 0) & (lags[events[0]] > 1)] = 0
                events[3][lags[events[0]] > 1] += np.log(_VANISHES_AT_BORDER)
                old, first, second = _best(*events, len(waiting))
                previous[new[first]] = waiting[old]
                previous[new[second[second >= 0]]] = waiting[old[second >= 0]]
                steps = (states[new[first]] - states[waiting[old]])[:, _PLACE] / lags[old, None]
                velocities[new[first]] = steps * (second < 0)[:, None]
                waiting = np.delete(waiting, old)
            waiting = np.append(waiting, new)
        return previous


def _events(
    old: Floats, scales: Floats, radii: Floats, new: Floats, lost: Floats, found: Floats
) -> tuple[Ints, Ints, Ints, Floats]:
    """The possible moves and divisions: an old object, one or two new ones (else -1), and a gain.

    `lost` and `found` are the log densities with which each object would vanish or appear.
    """
    count = min(_CANDIDATES, len(new))
    near = KDTree(new[:, _PLACE]).query(old[:, _PLACE], range(1, count + 1))[1]
    source, target = np.repeat(np.arange(len(old)), count), near.ravel()
    change = new[target] - old[source]
    moves = sum(_log_t(change[:, part], scales[source, at]) for at, part in enumerate(_PARTS))
    moves -= _log_t(change[:, _SIZE], _STRANGERS[0]) + _log_t(change[:, _FORM], _STRANGERS[1])
    moves -= lost[source] + found[target]

    first, second = (near[:, each].ravel() for each in np.triu_indices(count, 1))
    mother = np.repeat(np.arange(len(old)), count * (count - 1) // 2)
    a, b, radius = new[first], new[second], radii[mother]
    size = np.logaddexp(a[:, _SIZE], b[:, _SIZE])
    centre = np.exp(a[:, _SIZE] - size) * a[:, _PLACE] + np.exp(b[:, _SIZE] - size) * b[:, _PLACE]
    step = scales[mother, 0]
    # Daughters lie on either side of their mother, and share her area about equally.
    divisions = _log_t(centre - old[mother, _PLACE], np.hypot(step, radius / 6))
    divisions += _log_t((a - b)[:, _PLACE], np.hypot(step, 1.3 * radius)) + np.log(2 * _DIVIDES)
    divisions += _log_t(size - old[mother, _SIZE], np.hypot(scales[mother, 1], 0.2))
    divisions += _log_t((a - b)[:, _SIZE], np.hypot(scales[mother, 1], 0.15))
    for daughter in first, second:
        divisions -= found[daughter] + _log_t(new[daughter, _SIZE] - old[mother, _SIZE], 0.7)
    divisions -= lost[mother]
    lone = np.full(len(source), -1)
    return np.r_[source, mother], np.r_[target, first], np.r_[lone, second], np.r_[moves, divisions]


def _log_t(offsets: Floats, scale: Floats | float) -> Floats:
    """The log density of Student's t with 4 degrees of freedom, in one or two dimensions."""
    dimensions = offsets.shape[1]
    peak = (0.375, 0.5 / np.pi)[dimensions - 1] / scale**dimensions
    return np.log(peak) - (2 + dimensions / 2) * np.log1p((offsets**2).sum(axis=1) / (4 * scale**2))


def _best(old: Ints, first: Ints, second: Ints, gains: Floats, count: int) -> Ints:
    """The events with the greatest total gain in which no object takes part twice."""
    events, gains = np.stack([old, first, second])[:, gains > 0], gains[gains > 0]
    if not len(gains):
        return events
    role, event = np.nonzero(events >= 0)
    uses = csc_array((np.ones(len(role)), (events[role, event] + count * (role > 0), event)))
    result = milp(
        -gains, integrality=1, bounds=Bounds(0, 1), constraints=LinearConstraint(uses, ub=1)
    )
    if not result.success:
        raise ConvergenceError(f"the objects could not be linked: {result.message}")
    return events[:, result.x > 0.5]
