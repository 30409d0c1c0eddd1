"""One object between two keys, from its outlines alone: several paths vote on each pixel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.interpolate import CubicSpline

from pullback.core.arrays import Bools, Floats
from pullback.data.shapes.shape import Shape
from pullback.shapes.graph.nodes import main_rings
from pullback.shapes.graph.shape_graph import ShapeGraph
from pullback.shapes.matching.pairs import match
from pullback.shapes.morphing.examples import Example, find_clips
from pullback.shapes.morphing.parts import pair_outlines
from pullback.shapes.morphing.swing import Swing
from pullback.vision.filling.soft_vote import soft_vote
from pullback.vision.pictures import mask_error

_STIFFNESSES = (0.08, 0.3)
_CLIPS = 12
# A morph that stretches the outline less than this has explained the change by bending alone.
_LITTLE_STRAIN = 0.035
# Soft masks rise over this share of the size, up to some pixels.
_RAMP, _MAX_RAMP = 0.08, 8.0
# Clips weigh this many times as much as all else, and half of that at a cost of `_FAIR_COST`.
_TRUST, _FAIR_COST = 12.0, 30.0
_STILL = np.zeros(2)


@dataclass(frozen=True)
class _Voter:
    """A path from time 0 to 1, and its weight at those two times."""

    at: Callable[[float], Shape]
    weights: tuple[float, float]
    knows_its_course: bool = False


class Guide(NamedTuple):
    """Training motion whose clips join the vote, and the nodes that they must leave out."""

    graph: ShapeGraph
    held_out: range = range(0)


class OutlineVote:
    """The guesses for an object that both keys of a gap show.

    Args:
        track: its outlines by frame number, on the gap's keys and on the keys around them.
        first, last: the frame numbers of the gap's keys.
        masks: its masks on those two, in the window in which the outlines lie.
    """

    def __init__(
        self,
        track: dict[int, Shape],
        first: int,
        last: int,
        masks: Sequence[Bools],
        guide: Guide | None,
    ) -> None:
        a, b = track[first], track[last]
        self._size, self._ramp = masks[0].shape, min(max(_RAMP * a.size, 1.0), _MAX_RAMP)
        self._travel = b.centroid - a.centroid
        self._detour = _detour(track, first, last)
        if np.array_equal(masks[0], masks[1]):
            # Matching may pair one speck with another, and so set a still object astir.
            self._voters = [_Voter(lambda _: a, (1, 1))]
        else:
            self._voters = _voters(track, first, last, masks)
        total = sum(sum(voter.weights) for voter in self._voters) / 2
        clips = [] if guide is None else _example_voters(guide, track, first, last, total)
        self._voters += clips
        guided = 1 - total / sum(sum(voter.weights) / 2 for voter in self._voters)
        self._expected_error = _expected_error(track, first, last, masks[0]) * (1 - 0.6 * guided)
        # Bending cannot give a clip a key's gaps and details, so those are carried along as pixels.
        self._details = []
        for time, shape in enumerate([a, b] if clips else []):
            own = soft_vote([shape], [_STILL], [1.0], self._ramp, self._size)[0]
            self._details.append(own - self._vote(time, _STILL)[0])

    def at(self, time: float) -> tuple[Floats, float]:
        """The soft mask at `time`, from 0 to 1, and the error (-log IoU) to be expected of it."""
        soft, shares = self._vote(time, self._detour(time))
        for own_time, details in enumerate(self._details):
            since = time - own_time
            soft += (1 - abs(since)) * ndimage.shift(details, since * self._travel[::-1], order=1)
        dissent = np.minimum(shares, 1 - shares).sum() / max(shares.sum(), 1)
        return soft, float(0.25 * dissent + 2 * np.sqrt(time * (1 - time)) * self._expected_error)

    def _vote(self, time: float, detour: Floats) -> tuple[Floats, Floats]:
        weights = np.array([voter.weights for voter in self._voters]) @ (1 - time, time)
        shapes = [voter.at(time) for voter in self._voters]
        shifts = [(not voter.knows_its_course) * detour for voter in self._voters]
        return soft_vote(shapes, shifts, weights / weights.sum(), self._ramp, self._size)


def _expected_error(track: dict[int, Shape], first: int, last: int, mask: Bools) -> float:
    """The error to expect halfway. The factors are rounded from a least-squares fit."""
    a, b, numbers = track[first], track[last], sorted(track)
    travel = b.centroid - a.centroid
    change = mask_error(mask, b.transform(shift=-travel).to_mask(mask.shape))
    # The error that one pixel of shift makes grows with the outline there is to an area.
    rim = (a.perimeter + b.perimeter) / (a.area + b.area)
    # What travels much farther than its own width is more likely to keep its course.
    far = min(rim * np.hypot(*travel), 2.5)
    # What changes its velocity from gap to gap wanders within one too.
    velocities = np.diff([track[n].centroid for n in numbers], axis=0) / np.diff(numbers)[:, None]
    turns = rim * (last - first) * np.hypot(*np.diff(velocities, axis=0).T)
    return float(0.1 * (change + far) + 0.3 * rim + 0.06 * (turns.mean() if len(turns) else far))


def _voters(track: dict[int, Shape], first: int, last: int, masks: Sequence[Bools]) -> list[_Voter]:
    """The morph; and each key moved along its matches to the other, trusted most near that key."""
    start, end = pair_outlines(track[first], track[last])
    before, after = (shape.edge_lengths / shape.perimeter for shape in (start, end))
    strain = ((np.sqrt(before) - np.sqrt(after)) ** 2).sum()
    weight = 0.2 + 8 / (1 + (strain / _LITTLE_STRAIN) ** 4)
    voters = [_Voter(Swing(start, end).at, (weight, weight))]
    if strain < _LITTLE_STRAIN / 3:
        return voters

    def moved(shape: Shape, field: Floats, swerve: Floats, own_time: int, time: float) -> Shape:
        way = abs(time - own_time) * field - time * (1 - time) / 2 * swerve
        return shape.with_points(shape.points + way)

    for own_time, (own, other) in enumerate([(first, last), (last, first)]):
        shape, goal = main_rings(track[own]), track[other]
        # With a key as far on the other side, each point takes the parabola through three places.
        behind = track.get(2 * own - other)
        back = _STILL if behind is None else _field(shape, behind, _STIFFNESSES[0])
        for stiffness in _STIFFNESSES:
            field = _field(shape, goal, stiffness)
            swerve = _STILL
            if behind:
                # The centroid's part in that is the spline's.
                swerve = field + back - (goal.centroid + behind.centroid - 2 * shape.centroid)
            arrival = shape.with_points(shape.points + field).to_mask(masks[0].shape)
            fit = 1.5 * (1 - mask_error(arrival, masks[1 - own_time])) ** 2
            path = partial(moved, shape, field, swerve, own_time)
            voters.append(_Voter(path, (0, fit) if own_time else (fit, 0)))
    return voters


def _field(shape: Shape, goal: Shape, stiffness: float) -> Floats:
    return match(shape, main_rings(goal), stiffness=stiffness).field


def _example_voters(
    guide: Guide, track: dict[int, Shape], first: int, last: int, others: float
) -> list[_Voter]:
    """Training clips, which outvote the weight of the `others` if they are like the keys."""
    steps, a, b = last - first, track[first], track[last]
    keys = [track.get(first - steps), a, b, track.get(last + steps)]
    clips = find_clips(guide.graph, keys, steps, _CLIPS, held_out=guide.held_out)
    if not clips:
        return []
    shares = np.array([(clip.cost + 1) ** -2 for clip in clips])
    weights = shares / shares.sum() * others * _TRUST / (1 + (clips[0].cost / _FAIR_COST) ** 4)
    return [
        _Voter(Example(clip.shapes(guide.graph), a, b).at, (weight, weight), knows_its_course=True)
        for clip, weight in zip(clips, weights, strict=True)
    ]


def _detour(track: dict[int, Shape], first: int, last: int) -> Callable[[float], Floats]:
    """How far a spline through the keys' centroids leaves the straight line, at each time."""
    numbers = sorted(track)
    course = CubicSpline(numbers, [track[n].centroid for n in numbers], bc_type="natural")
    start, end = course([first, last])
    # Keys close together would pass their drawing noise on as a speed, and a stop is no overshoot.
    trust = np.diff(numbers).min() / (last - first) * (not np.allclose(start, end))
    return lambda t: trust * (course(first + t * (last - first)) - (1 - t) * start - t * end)
