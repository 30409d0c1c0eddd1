"""Which object of one frame becomes which of the next: it moves, divides, or comes and goes.

Each possible move or division gains the logarithm of how much likelier it is than that its objects
vanish and appear. The compatible set with the greatest gain is sought: a linear assignment, with
three-way entries for divisions. How far objects move, how much they change and how they divide is
measured on the film itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csc_array
from scipy.spatial import KDTree

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.errors import ConvergenceError
from pullback.core.progress import track
from pullback.data.shapes.measures import pixel_moments
from pullback.data.shapes.packed import PackedMask, boxes_of

_CANDIDATES = 6
# In frames with fewer objects, the drift of the stage cannot be told from their own motion.
_MIN_FOR_DRIFT = 8
#: The chances, for one object and frame, that it divides, and that it vanishes or appears: far
#: from the border, near it, and on it.
_DIVIDES, _VANISHES = 0.02, (0.01, 0.04, 0.3)
#: The chances that a step is unlike the usual ones, and that a missed object is seen again.
_ODD_STEPS, _RETURNS = 0.05, 0.3
# An object's state is x, y, the logarithm of its area, and two numbers for its elongation.
_PLACE, _SIZE, _ = _PARTS = slice(0, 2), slice(2, 3), slice(3, 5)
#: Typical changes of size and form: where there is little to measure, and between strangers.
_USUAL_CHANGE, _STRANGERS = (0.1, 0.1), (0.7, 0.3)
#: Where there is little to measure, the middle and the scale of two logarithms: the daughters'
#: distance over their mother's radius, and their joint area over hers.
_USUAL_DIVISION = (0.6, 0.0), (0.4, 0.2)


def find_predecessors(frames: Sequence[Sequence[PackedMask]], max_gap: int) -> Ints:
    """For each object of each frame in turn, the index of the one it comes from, or -1.

    Two with one predecessor are its daughters. An object may be unseen for `max_gap` frames.
    """
    film = _Film(frames)
    previous = film.mutually_nearest()
    # The nearest pairs understate how far objects move, so the first links are measured again.
    for _ in range(3):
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
    #: As `_USUAL_DIVISION`.
    division: Floats
    #: The chance, for one object and frame, that it divides.
    division_rate: float


class _Film:
    def __init__(self, frames: Sequence[Sequence[PackedMask]]) -> None:
        masks = [mask for frame in frames for mask in frame]
        counts = np.array([len(frame) for frame in frames])
        self.times = np.repeat(np.arange(len(frames)), counts)
        self.members = np.split(np.arange(len(masks)), np.cumsum(counts)[:-1])
        areas, x, y, xx, yy, xy = pixel_moments(masks).T
        variance = xx + yy + 1 / 6
        self.states = np.c_[x, y, np.log(areas), (xx - yy) / variance, 2 * xy / variance]
        self.radii = np.sqrt(2 * variance)
        boxes, size = boxes_of(masks), masks[0].size
        self.margins = np.minimum(boxes[:, :2], size - boxes[:, 2:]).min(axis=1)
        self.densities = counts / (size[0] * size[1])

    def mutually_nearest(self) -> Ints:
        previous = np.full(len(self.times), -1)
        for old, new in zip(self.members, self.members[1:], strict=False):
            if len(old) and len(new):
                a, b = self.states[old, _PLACE], self.states[new, _PLACE]
                a = a + _stage_shift(a, b, np.median(self.radii[old]) / 2)
                back, ahead = KDTree(a).query(b)[1], KDTree(b).query(a)[1]
                previous[new] = np.where(ahead[back] == np.arange(len(new)), old[back], -1)
        return previous

    def measure(self, previous: Ints) -> _Motion:
        """The motion of the objects that go on undivided into the very next frame."""
        counts = np.bincount(previous + 1)[previous + 1] * (previous >= 0)
        moves = (counts == 1) & (self.times - self.times[previous] == 1)
        changes = self.states - self.states[previous]
        shared = [each[moves[each]] for each in self.members]
        drift = [
            np.median(changes[at, _PLACE], 0) if len(at) >= _MIN_FOR_DRIFT else (0, 0)
            for at in shared
        ]
        places = self.states[:, _PLACE] - np.array(drift).cumsum(axis=0)[self.times]
        steps = (places - places[previous]) * moves[:, None]
        before = steps[previous] * moves[:, None]
        persistence = float(np.clip(np.vdot(steps, before) / (np.vdot(before, before) + 1), 0, 1))
        changes[:, _PLACE] = steps - persistence * before
        radius = np.median(self.radii)
        usual = np.array([radius / 3, *_USUAL_CHANGE])
        lengths = np.c_[*(np.linalg.norm(changes[moves, part], axis=1) for part in _PARTS)]
        measured = np.median(np.vstack([lengths, *[usual] * 3]), axis=0)
        born = np.flatnonzero(counts == 2)
        sisters = born[np.argsort(previous[born])].reshape(-1, 2).T
        mothers = previous[sisters[0]]
        traits = _division_traits(self.states[mothers], self.radii[mothers], self.states[sisters])
        middle = np.median(np.vstack([traits, *[_USUAL_DIVISION[0]] * 5]), axis=0)
        scale = np.vstack([1.3 * abs(traits - middle), *[_USUAL_DIVISION[1]] * 5]).mean(axis=0)
        rate = (len(mothers) + 2) / (moves.sum() + 2 / _DIVIDES)
        scales = np.hypot(measured, usual / 4)
        return _Motion(scales, persistence, places, np.array([middle, scale]), rate)

    def link(self, motion: _Motion, max_gap: int) -> Ints:
        previous, waiting = np.full(len(self.times), -1), self.members[0]
        states = np.c_[motion.places, self.states[:, 2:]]
        velocities, births = np.zeros((len(states), 2)), np.full(len(states), -np.inf)
        # Many segmenters drop what touches the border, so objects also come and go near it.
        nearness = (self.margins <= 2 * motion.scales[0]).astype(int) + (self.margins == 0)
        vanishes = np.log(_VANISHES)[nearness]
        for time, new in track(enumerate(self.members[1:], 1), "Linking", len(self.members) - 1):
            waiting = waiting[time - self.times[waiting] <= max_gap + 1]
            if len(waiting) and len(new):
                lags, radii = time - self.times[waiting], self.radii[waiting]
                expected = states[waiting]
                expected[:, _PLACE] += motion.persistence * lags[:, None] * velocities[waiting]
                scales = np.outer(np.sqrt(lags), motion.scales)
                # What the border cuts changes quickly, and a large object's centre is less sure.
                scales[:, 1:] += np.outer(self.margins[waiting] == 0, _USUAL_CHANGE)
                scales[:, 0] = np.hypot(scales[:, 0], radii / 10)
                count = min(_CANDIDATES, len(new))
                tree = KDTree(states[new, _PLACE])
                near = tree.query(expected[:, _PLACE], range(1, count + 1))[1]
                pairs = near[:, np.triu_indices(count, 1)].transpose(1, 0, 2)
                old = expected[:, None], scales[:, None], radii[:, None]
                moves = _move_gains(*old, states[new[near]])
                is_cut = (self.margins[new[pairs]] == 0).any(axis=0)
                divisions = _division_gains(*old, states[new[pairs]], is_cut, motion)
                # A daughter seldom divides at once, and what has been missed may well come back.
                divisions -= 3 * (time - births[waiting, None] < 4) + 3 * (lags[:, None] > 1)
                lost = np.where(lags > 1, -np.log(_RETURNS), vanishes[waiting])[:, None]
                found = vanishes[new] + np.log(self.densities[time])
                gains = np.c_[moves - found[near], divisions - found[pairs].sum(axis=0)] - lost
                source, first, second = _best(
                    gains, np.c_[near, pairs[0]], np.c_[np.full(near.shape, -1), pairs[1]]
                )
                source, divides = waiting[source], second >= 0
                born = new[np.r_[first[divides], second[divides]]]
                previous[new[first]], previous[new[second[divides]]] = source, source[divides]
                steps = (states[new[first]] - states[source])[:, _PLACE]
                velocities[new[first]] = steps / (time - self.times[source, None])
                births[new[first]] = births[source]
                velocities[born], births[born] = 0, time
                waiting = np.setdiff1d(waiting, source)
            waiting = np.append(waiting, new)
        return previous


def _stage_shift(old: Floats, new: Floats, tolerance: float) -> Floats:
    """The shift that lays most `old` centres on `new` ones, if it lays far more than no shift."""
    if min(len(old), len(new)) < _MIN_FOR_DRIFT:
        return np.zeros(2)
    old = old[:: len(old) // 64 + 1]
    near = KDTree(new).query(old, min(len(new), 24))[1]
    shifts = np.vstack([(0, 0), *(new[near] - old[:, None])])
    votes = KDTree(shifts).query_ball_point(shifts, tolerance, return_length=True)
    return shifts[votes.argmax() if votes.max() > 2 * votes[0] + 4 else 0]


def _move_gains(old: Floats, scales: Floats, radii: Floats, new: Floats) -> Floats:
    """The log density of each new state, over that of a stranger's size and form."""
    change = new - old
    parts = [change[..., part] for part in _PARTS]
    usual = sum(map(_log_t, parts, np.moveaxis(scales, -1, 0)))
    # A cell that rounds up, or is badly segmented, changes in all ways at once.
    odd = sum(map(_log_t, parts, (np.hypot(scales[..., 0], 0.7 * radii), 0.4, _STRANGERS[1])))
    return np.logaddexp(usual, odd + np.log(_ODD_STEPS)) - sum(map(_log_t, parts[1:], _STRANGERS))


def _division_traits(old: Floats, radii: Floats, pairs: Floats) -> Floats:
    """The two logarithms of `_USUAL_DIVISION`, along the last axis."""
    distance = np.linalg.norm((pairs[0] - pairs[1])[..., _PLACE], axis=-1, keepdims=True)
    growth = np.logaddexp(*pairs[..., _SIZE]) - old[..., _SIZE]
    return np.concatenate([np.log((distance + 0.5) / radii[..., None]), growth], axis=-1)


def _division_gains(
    old: Floats, scales: Floats, radii: Floats, pairs: Floats, is_cut: Bools, motion: _Motion
) -> Floats:
    """Likewise for daughters, which lie on either side of their mother and are of one size."""
    sizes, traits = pairs[..., _SIZE], _division_traits(old, radii, pairs)
    centre = (np.exp(sizes - np.logaddexp(*sizes)) * pairs[..., _PLACE]).sum(axis=0)
    misses, (distance_scale, growth_scale) = traits - motion.division[0], motion.division[1]
    return (
        np.log(2 * motion.division_rate)
        + _log_t(centre - old[..., _PLACE], np.hypot(scales[..., 0], radii / 6))
        # From a density of the distance's logarithm to one of places in the plane.
        + _log_t(misses[..., :1], distance_scale)
        - np.log(2 * np.pi * (radii * np.exp(traits[..., 0])) ** 2)
        + _log_t(misses[..., 1:], np.hypot(scales[..., 1], growth_scale))
        + _log_t(sizes[0] - sizes[1], np.where(is_cut, 1.2, np.hypot(scales[..., 1], 0.15)))
        - _log_t(sizes - old[..., _SIZE], _STRANGERS[0]).sum(axis=0)
    )


def _log_t(offsets: Floats, scale: Floats | float) -> Floats:
    """The log density of Student's t with 4 degrees of freedom, in one or two dimensions."""
    dimensions = offsets.shape[-1]
    peak = (0.375, 0.5 / np.pi)[dimensions - 1] / scale**dimensions
    sq_norms = (offsets**2).sum(axis=-1) / scale**2
    return np.log(peak) - (2 + dimensions / 2) * np.log1p(sq_norms / 4)


def _best(gains: Floats, first: Ints, second: Ints) -> Ints:
    """The events with the greatest total gain in which no object takes part twice.

    Each row lists an old object's events: the new object that it becomes, and a second one or -1.
    """
    count, is_worthwhile = len(gains), gains > 0
    events = np.stack([is_worthwhile.nonzero()[0], first[is_worthwhile], second[is_worthwhile]])
    gains = gains[is_worthwhile]
    if not len(gains):
        return events
    role, event = np.nonzero(events >= 0)
    uses = csc_array((np.ones(len(role)), (events[role, event] + count * (role > 0), event)))
    # The linear relaxation is nearly always whole. What it takes whole is kept, and only the few
    # events that it splits need a search.
    once, taken = LinearConstraint(uses, ub=1), np.zeros(len(gains))
    for is_whole in False, True:
        settings = {"bounds": Bounds(taken > 0.999, 1), "options": {"presolve": is_whole}}
        result = milp(-gains, integrality=is_whole, constraints=once, **settings)
        if not result.success:
            raise ConvergenceError(f"the objects could not be linked: {result.message}")
        if np.allclose(taken := result.x, taken.round(), atol=1e-4):
            break
    return events[:, taken > 0.5]
