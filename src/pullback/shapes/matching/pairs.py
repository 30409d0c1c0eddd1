"""Dense correspondence between two outlines, for one pair or for many."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pullback.core import limits
from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.core.parallel import run_tasks, spans
from pullback.shapes.distances.invariance import SIMILARITIES, checked_invariance
from pullback.shapes.inputs import as_shape
from pullback.shapes.matching.blocks import LANES
from pullback.shapes.matching.knots import land_points
from pullback.shapes.matching.landmarks import Landmarks
from pullback.shapes.matching.poses import COARSE_SAMPLES, best_poses
from pullback.shapes.matching.result import Match
from pullback.shapes.matching.samples import MOST_SAMPLES, REFINEMENT, sample
from pullback.shapes.matching.solver import Freedom, Solutions, solve
from pullback.shapes.shape import Shape

__all__ = ["Match", "match", "match_energies", "match_landings", "match_pairs"]

# A task has up to 256 pairs, and fewer if their tables are larger than usual.
_PAIRS_A_TASK, _USUAL_CELLS = 256, 640**2
_ONE_PAIR = np.array([[0, 1]])
_NO_PINS = np.empty((0, 2), np.int64)


def match(
    a: Shape | ArrayLike,
    b: Shape | ArrayLike,
    *,
    invariance: Collection[str] = ("translation",),
    landmarks: ArrayLike | None = None,
    stiffness: float | None = None,
    samples: int | None = None,
) -> Match:
    """Find where each place on outline `a` goes on outline `b`.

    The field f from `a` to `b` minimises ∫ |f|² + α|f'|² ds, plus costs for unlike tangents and
    bends, for breaks, and for stretches that vanish (after Charpiat, "Learning shape metrics based
    on deformations and transport"). Each ring of `a` is matched to the union of `b`'s rings, so
    parts may split and merge and holes may open and close. Matching is not symmetric.

    Args:
        a, b: shapes, masks or outlines.
        invariance: what to take out first: any of "translation", "scale", "rotation", "mirror".
        landmarks: (points on a, points on b), two (k, 2) arrays that are known to correspond.
        stiffness: √α as a share of `a`'s size. By default it grows with the gap between the shapes.
        samples: how many places on `a` the programme matches; by default 16 to each size's length.
    """
    source, target = as_shape(a), as_shape(b)
    known = None if landmarks is None else Landmarks.on(source, target, landmarks)
    matcher = _Matcher.of(invariance, stiffness, samples)
    return _unpack(matcher.solve((source, target), _ONE_PAIR, known), 0, source, target)


def match_pairs(
    shapes: Sequence[Shape],
    pairs: ArrayLike,
    n_jobs: int | None = None,
    *,
    invariance: Collection[str] = ("translation",),
    stiffness: float | None = None,
    samples: int | None = None,
) -> Iterator[Match]:
    """Yield `match(shapes[i], shapes[j])` for each row (i, j) of `pairs`, in order.

    A shape is sampled once for each run of 256 pairs that it is in, so keep its pairs together.
    """
    matcher = _Matcher.of(invariance, stiffness, samples)
    tiles = _Tiles(shapes, pairs, matcher.samples)
    results = run_tasks(matcher.solve, tiles, n_jobs, "Matching outlines")
    for solutions, span in zip(results, tiles.spans, strict=True):
        for row, (i, j) in enumerate(tiles.pairs[span].tolist()):
            yield _unpack(solutions, row, shapes[i], shapes[j])


def match_energies(
    shapes: Sequence[Shape],
    pairs: ArrayLike,
    n_jobs: int | None = None,
    *,
    invariance: Collection[str] = ("translation",),
    stiffness: float | None = None,
    samples: int | None = None,
) -> Floats:
    """The energy of each of `match_pairs`."""
    matcher = _Matcher.of(invariance, stiffness, samples)
    tiles = _Tiles(shapes, pairs, matcher.samples)
    results = run_tasks(matcher.energies, tiles, n_jobs, "Matching outlines")
    return np.concatenate([np.empty(0), *results])


def match_landings(
    shapes: Sequence[Shape], pairs: ArrayLike, n_jobs: int | None = None
) -> Iterator[tuple[slice, Floats, Floats, Floats]]:
    """Yield runs of `pairs` as (rows, energies, positions, ends), with no Python for each pair.

    Match after match, `positions` holds each `Match.positions`, and `ends` each source's points
    plus `Match.field`.
    """
    tiles = _Tiles(shapes, pairs, None)
    matcher = _Matcher.of(("translation",), None, None)
    results = run_tasks(matcher.landings, tiles, n_jobs, "Matching outlines")
    for found, span in zip(results, tiles.spans, strict=True):
        yield span, *found


def _unpack(solutions: Solutions, row: int, source: Shape, target: Shape) -> Match:
    knots = solutions.knots[solutions.knot_offsets[row] : solutions.knot_offsets[row + 1]]
    energy = float(solutions.energies[row])
    return Match(source, target, energy, solutions.alignments[row].copy(), knots.copy())


class _Tiles:
    """Runs of pairs, each with only the shapes that it needs."""

    def __init__(self, shapes: Sequence[Shape], pairs: ArrayLike, samples: int | None) -> None:
        self.pairs = np.asarray(pairs, np.int64).reshape(-1, 2)
        used = np.unique(self.pairs).tolist()
        if used and not 0 <= used[0] <= used[-1] < len(shapes):
            raise InputError(f"pairs must hold indices from 0 to {len(shapes) - 1}")
        self.shapes = shapes
        rings = max((len(shapes[index].offsets) for index in used), default=0)
        cells = ((samples or MOST_SAMPLES) + LANES // REFINEMENT * rings) ** 2
        size = min(max(_PAIRS_A_TASK * _USUAL_CELLS // cells, 1), _PAIRS_A_TASK)
        self.spans = spans(len(self.pairs), size)

    def __len__(self) -> int:
        return len(self.spans)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        for span in self.spans:
            used, pairs = np.unique(self.pairs[span], return_inverse=True)
            yield [self.shapes[index] for index in used.tolist()], pairs.reshape(-1, 2)


@cache
def _freedom(names: tuple[str, ...]) -> Freedom:
    return Freedom(*(name in names for name in Freedom._fields))


@dataclass(frozen=True)
class _Matcher:
    """Checked options."""

    freedom: Freedom
    stiffness: float
    samples: int | None

    @classmethod
    def of(
        cls, invariance: Collection[str], stiffness: float | None, samples: int | None
    ) -> "_Matcher":
        if stiffness is not None and not 1e-3 <= stiffness <= 1e3:
            raise InputError(
                f"stiffness is a share of the shape's size, from 0.001 to 1000; got {stiffness}"
            )
        if samples is not None:
            if not samples >= 4:
                raise InputError(f"a match needs at least 4 samples, got {samples}")
            limits.MATCH_SAMPLES.check(samples, "The match")
            samples = int(samples)
        names = checked_invariance(invariance, SIMILARITIES)
        return cls(_freedom(names), float(stiffness or 0), samples)

    def solve(
        self, shapes: Sequence[Shape], pairs: Ints, known: Landmarks | None = None
    ) -> Solutions:
        for shape in shapes:
            limits.MATCH_RINGS.check(len(shape.offsets) - 1, "A shape to match")
        if self.freedom.rotation or self.freedom.mirror:
            coarse = sample(shapes, COARSE_SAMPLES)
            poses = best_poses(
                coarse, pairs, self.freedom, known.pins(coarse) if known else _NO_PINS
            )
        else:
            poses = np.zeros((len(pairs), 4))
        fine = sample(shapes, self.samples)
        pins = known.pins(fine) if known else _NO_PINS
        solutions = solve(fine, pairs, poses, self.freedom, self.stiffness, pins)
        if known:
            known.make_exact(solutions.knots[: solutions.knot_offsets[1]], pins)
        # The spare room need not be sent back from a worker.
        return solutions._replace(knots=solutions.knots[: solutions.knot_offsets[-1]])

    def energies(self, shapes: Sequence[Shape], pairs: Ints) -> Floats:
        return self.solve(shapes, pairs).energies

    def landings(self, shapes: Sequence[Shape], pairs: Ints) -> tuple[Floats, Floats, Floats]:
        energies, alignments, _, knots, knot_offsets = self.solve(shapes, pairs)
        points, offsets = [shape.points for shape in shapes], [shape.offsets for shape in shapes]
        starts = np.cumsum([0, *map(len, points)])
        packed = (
            np.concatenate(points),
            starts,
            np.concatenate(offsets),
            np.cumsum([0, *map(len, offsets)]),
            np.array([shape.closed for shape in shapes]),
        )
        count = np.diff(starts)[pairs[:, 0]].sum()
        positions, ends = np.empty(count), np.empty((count, 2))
        land_points(knots, knot_offsets, alignments, pairs, packed, positions, ends)
        return energies, positions, ends
