"""Dense correspondence between two outlines, for one pair or for many."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from functools import cache
from numbers import Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from pullback.core import limits
from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.simd import WIDTH
from pullback.core.counts import check_count
from pullback.core.errors import InputError
from pullback.core.parallel import run_tasks, spans
from pullback.data.shapes.aliases import ShapeLike, ShapesLike
from pullback.data.shapes.inputs import as_shape, naming
from pullback.data.shapes.shape import Shape
from pullback.shapes.distances.invariance import SIMILARITIES, checked_invariance
from pullback.shapes.matching.knots import land_points
from pullback.shapes.matching.landmarks import Landmarks
from pullback.shapes.matching.outlines import Outlines
from pullback.shapes.matching.poses import COARSE_SAMPLES, best_poses
from pullback.shapes.matching.result import Match
from pullback.shapes.matching.samples import MAX_SAMPLES, REFINEMENT, sample
from pullback.shapes.matching.solver import Freedom, Solutions, solve

T = TypeVar("T")

#: A task has this many pairs, or fewer if their tables are larger than usual.
PAIRS_PER_TASK = 256
_USUAL_CELLS = 640**2
_TRANSLATION = Freedom(translation=True, scale=False, rotation=False, mirror=False)
_ONE_PAIR = np.array([[0, 1]])
_NO_PINS = np.empty((0, 2), np.int64)


def match(
    a: ShapeLike,
    b: ShapeLike,
    *,
    invariance: Collection[str] = ("translation",),
    landmarks: ArrayLike | None = None,
    stiffness: float | None = None,
    samples: int | None = None,
) -> Match:
    """Find where each place on outline `a` goes on outline `b`.

    The field f from `a` to `b` minimises ∫ |f|² + α|f'|² ds, plus costs for unlike tangents and
    bends, for breaks, and for stretches that vanish. Each ring of `a` is matched to the union of
    `b`'s rings, so parts may split and merge and holes may open and close. Matching is not
    symmetric.

    Args:
        a, b: shapes, masks or outlines.
        invariance: what to take out first: any of "translation", "scale", "rotation", "mirror".
        landmarks: (points on a, points on b), two (k, 2) arrays that are known to correspond.
        stiffness: √α as a share of `a`'s size. By default it grows with the gap between the shapes.
        samples: how many places on `a` the programme matches; by default 16 to each size's length.

    Returns:
        The match, with its field and energy.

    Examples:
        >>> square = np.array([(0, 0), (4, 0), (4, 4), (0, 4)])
        >>> print(pb.match(square, square + 10).map([[4, 4]]).round(1))
        [[14. 14.]]

    References:
        Charpiat, "Learning shape metrics based on deformations and transport".
    """
    source, target = as_shape(a), as_shape(b)
    known = None if landmarks is None else Landmarks.on(source, target, landmarks)
    matcher, outlines = Matcher.of(invariance, stiffness, samples), Outlines.of((source, target))
    return _unpack(matcher.solve(outlines, _ONE_PAIR, known), 0, source, target)


def match_pairs(
    shapes: ShapesLike,
    pairs: Iterable[ArrayLike],
    n_jobs: int | None = None,
    *,
    invariance: Collection[str] = ("translation",),
    stiffness: float | None = None,
    samples: int | None = None,
) -> Iterator[Match]:
    """Match many pairs of shapes, in parallel.

    A shape is sampled once for each run of 256 pairs that it is in, so keep its pairs together.

    Args:
        shapes: a list of shapes, masks or outlines.
        pairs: (k, 2) rows of source and target, as indices into `shapes`.
        n_jobs: workers, as in joblib.
        invariance, stiffness, samples: as in `match`.

    Returns:
        An iterator over `match(shapes[i], shapes[j])` for each row (i, j), in order.

    Examples:
        >>> t = np.linspace(0, 2 * np.pi, 100, endpoint=False)
        >>> ovals = [np.c_[np.cos(t), width * np.sin(t)] for width in (0.5, 0.55, 0.6, 0.65)]
        >>> [found.field.shape for found in pb.match_pairs(ovals, [(0, 1), (0, 3)])]
        [(100, 2), (100, 2)]
    """
    matcher = Matcher.of(invariance, stiffness, samples)
    return (
        _unpack(solutions, row, used[i], used[j])
        for (used, tile), solutions in _run_tiles(matcher.solve, shapes, pairs, samples, n_jobs)
        for row, (i, j) in enumerate(tile.tolist())
    )


def match_energies(
    shapes: ShapesLike,
    pairs: Iterable[ArrayLike],
    n_jobs: int | None = None,
    *,
    invariance: Collection[str] = ("translation",),
    stiffness: float | None = None,
    samples: int | None = None,
) -> Floats:
    """The energy of each of `match_pairs`.

    Args:
        shapes: a list of shapes, masks or outlines.
        pairs: (k, 2) rows of source and target, as indices into `shapes`.
        n_jobs: workers, as in joblib.
        invariance, stiffness, samples: as in `match`.

    Returns:
        (k,) energies.

    Examples:
        >>> t = np.linspace(0, 2 * np.pi, 100, endpoint=False)
        >>> ovals = [np.c_[np.cos(t), width * np.sin(t)] for width in (0.5, 0.55, 0.6, 0.65)]
        >>> near, far = pb.match_energies(ovals, [(0, 1), (0, 3)])
        >>> print(near < far)
        True
    """
    matcher = Matcher.of(invariance, stiffness, samples)
    results = _run_tiles(matcher.energies, shapes, pairs, samples, n_jobs)
    return np.concatenate([np.empty(0), *(energies for _, energies in results)])


@dataclass(frozen=True)
class Matcher:
    """Checked options, by default those of `match`, and one task's work under them."""

    freedom: Freedom = _TRANSLATION
    stiffness: float = 0.0
    samples: int | None = None

    @classmethod
    def of(
        cls, invariance: Collection[str], stiffness: float | None, samples: int | None
    ) -> "Matcher":
        if stiffness is not None and not (isinstance(stiffness, Real) and 1e-3 <= stiffness <= 1e3):
            raise InputError(
                f"stiffness is a share of the shape's size, from 0.001 to 1000; got {stiffness!r}"
            )
        if samples is not None:
            check_count(samples, "samples", minimum=4)
            samples = int(samples)
            limits.MATCH_SAMPLES.check(samples, "The match")
        names = checked_invariance(invariance, SIMILARITIES)
        return cls(_freedom(names), float(stiffness or 0), samples)

    def solve(self, outlines: Outlines, pairs: Ints, known: Landmarks | None = None) -> Solutions:
        if self.freedom.rotation or self.freedom.mirror:
            coarse = sample(outlines, COARSE_SAMPLES)
            pins = known.pins(coarse) if known else _NO_PINS
            poses = best_poses(coarse, pairs, self.freedom, pins)
        else:
            poses = np.zeros((len(pairs), 4))
        fine = sample(outlines, self.samples)
        pins = known.pins(fine) if known else _NO_PINS
        solutions = solve(fine, pairs, poses, self.freedom, self.stiffness, pins)
        if known:
            known.make_exact(solutions.knots[: solutions.knot_offsets[1]], pins)
        # The spare room need not be sent back from a worker.
        return solutions._replace(knots=solutions.knots[: solutions.knot_offsets[-1]])

    def energies(self, outlines: Outlines, pairs: Ints) -> Floats:
        return self.solve(outlines, pairs).energies

    def landings(self, outlines: Outlines, pairs: Ints) -> tuple[Floats, Floats, Floats]:
        """The energies; and match after match, `Match.positions` and the ends of `Match.field`."""
        energies, alignments, _, knots, knot_offsets = self.solve(outlines, pairs)
        counts = outlines.offsets[outlines.first_rings[1:] + np.arange(len(outlines.closed))]
        total = counts[pairs[:, 0]].sum()
        positions, ends = np.empty(total), np.empty((total, 2))
        solutions = knots, knot_offsets, alignments
        land_points(solutions, pairs, outlines, counts.cumsum(), positions, ends)
        return energies, positions, ends


def renumbered(pairs: Ints) -> tuple[Ints, Ints]:
    """The shapes that some pairs use, and the pairs as indices among those."""
    used, own = np.unique(pairs, return_inverse=True)
    return used, own.reshape(-1, 2)


@cache
def _freedom(names: tuple[str, ...]) -> Freedom:
    return Freedom(*(name in names for name in Freedom._fields))


def _unpack(solutions: Solutions, row: int, source: Shape, target: Shape) -> Match:
    knots = solutions.knots[solutions.knot_offsets[row] : solutions.knot_offsets[row + 1]]
    energy = float(solutions.energies[row])
    return Match(source, target, energy, solutions.alignments[row].copy(), knots.copy())


def _run_tiles(
    work: Callable[[Outlines, Ints], T],
    shapes: Any,
    pairs: Iterable[ArrayLike],
    samples: int | None,
    n_jobs: int | None,
) -> Iterator[tuple[tuple[list[Shape], Ints], T]]:
    """Runs of pairs, each as (shapes, pairs among them) and with the result of `work` on it."""
    if isinstance(shapes, Iterator):
        shapes = list(shapes)
    if not isinstance(shapes, Sized):
        raise InputError(f"shapes must be a list for the pairs to index, got {shapes!r}")
    indices, rows = renumbered(_checked_pairs(pairs, len(shapes)))
    used = [_shape_at(shapes, index) for index in indices.tolist()]
    rings = max((len(shape.offsets) for shape in used), default=0)
    cells = (int(samples or MAX_SAMPLES) + WIDTH // REFINEMENT * rings) ** 2
    size = min(max(PAIRS_PER_TASK * _USUAL_CELLS // cells, 1), PAIRS_PER_TASK)
    tiles = [(used, rows[span]) for span in spans(len(rows), size)]
    tasks = (_task(*tile) for tile in tiles)
    return zip(tiles, run_tasks(work, tasks, n_jobs, "Matching outlines", len(tiles)), strict=True)


def _task(shapes: Sequence[Shape], pairs: Ints) -> tuple[Outlines, Ints]:
    needed, own = renumbered(pairs)
    return Outlines.of([shapes[index] for index in needed.tolist()]), own


def _shape_at(shapes: Any, index: int) -> Shape:
    with naming(f"shape {index}"):
        return as_shape(shapes[index])


def _checked_pairs(pairs: Iterable[ArrayLike], count: int) -> Ints:
    try:
        rows = np.asarray(list(pairs) if isinstance(pairs, Iterator) else pairs)
    except ValueError as error:
        raise InputError("pairs are rows of two whole numbers, but some rows differ") from error
    if not rows.size:
        return np.empty((0, 2), np.int64)
    if rows.dtype.kind not in "iu" or rows.ndim > 2 or rows.shape[-1:] != (2,):
        raise InputError(
            f"pairs are rows of two whole numbers, (k, 2); got {rows.dtype} of shape {rows.shape}. "
            "Give the two arrays of np.triu_indices as np.column_stack(...)"
        )
    if not 0 <= rows.min() <= rows.max() < count:
        raise InputError(f"pairs must hold indices from 0 to {count - 1}")
    return rows
