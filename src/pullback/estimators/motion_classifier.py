"""Classify sequences of silhouettes by action, identity or any other label."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.preprocessing import FunctionTransformer

from pullback.core.arrays import Floats, Ints
from pullback.core.parallel import run_tasks, with_jobs
from pullback.core.sampling import evenly_by_class
from pullback.data.cases import CasesLike
from pullback.data.shapes.collection import ShapeSet
from pullback.estimators.classifier import HeldOut, NeighborClassifier
from pullback.learning.whitening import MirrorDistance, WithinClassMap, mirror_sq_distances
from pullback.motion.bank import DEFAULT_SIGNALS, MotionBank
from pullback.motion.figure import pieces
from pullback.motion.signals import ShapeSignals
from pullback.vision.silhouettes.footage import as_tracks

_FOLDS = 3
_MAX_CALIBRATED = 256


class MirroredNeighbors(NeighborClassifier):
    """For items of shape (2, coordinates), whose second row a mirror negates."""

    takes = "sequences"

    def _cases(self, X: Any, reset: bool, y: Any = None) -> ShapeSet:
        cases = as_tracks(X)
        # This refuses single shapes, before their length is remarked on.
        pieces(cases[:1])
        return cases

    def _metric(self) -> MirrorDistance:
        return MirrorDistance(FunctionTransformer())

    def _sq_distances(self, items: Floats) -> Floats:
        return mirror_sq_distances(items, self.gallery_)

    def _positions(self, items: Floats) -> Floats:
        return items[:, 0]

    def _shifted(self, items: Floats, offset: Floats) -> Floats:
        return items - np.stack([offset, 0 * offset]).astype(items.dtype)


class MotionClassifier(MirroredNeighbors):
    """Signals of each sequence, linear models of them, a learned metric, and nearest neighbours.

    `X` is a list of sequences of any lengths and image sizes: (frames, height, width) masks, lists
    of masks or outlines, or paths of videos from a fixed camera; or what `read_shapes` returns.
    Position, apparent size and facing left or right do not matter. An empty frame is a gap.

    Args:
        signals: Any of "width", "bands", "occupancy", "edges", "deformation", or `ShapeSignals`.
        learn: If False, the metric between the models is not learned, for comparison.
        n_jobs: Workers, as in joblib.

    Attributes:
        classes_: The labels, sorted.
        bank_: The fitted `MotionBank`.
        window_: (length, step) if the training cases were `windows`, else None.

    Examples:
        >>> gaits = ["slow", "ball"]
        >>> X = [pb.Walker.person(k).masks(30, gait, size=64) for k in range(3) for gait in gaits]
        >>> pb.MotionClassifier().fit(X[:4], gaits * 2).predict(X[4:]).tolist()
        ['slow', 'ball']
    """

    _temperature = 0.05

    def __init__(
        self,
        signals: str | Sequence[str | ShapeSignals] = DEFAULT_SIGNALS,
        learn: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.signals = signals
        self.learn = learn
        self.n_jobs = n_jobs

    def transform(self, X: CasesLike) -> Floats:
        """Each sequence as a point on the unit sphere.

        Args:
            X: Sequences.

        Returns:
            (cases, 2, coordinates); a mirror negates the second row.
        """
        return self._all_items(self._checked(X))

    def as_distance(self) -> MirrorDistance:
        """The learned metric between sequences, for `pairwise_distances` and its kin."""
        return MirrorDistance(self)

    def _learn(self, cases: ShapeSet, groups: Ints | None, units: Ints) -> HeldOut:
        bank = self.bank_ = MotionBank(self.signals, self.n_jobs).fit(cases)
        codes = self.codes_
        tested = np.sort(evenly_by_class(np.arange(len(codes)), codes, _MAX_CALIBRATED))
        if not self.learn:
            table = bank.transform(cases)
            self.map_ = WithinClassMap.unlearned(table, bank.family_, bank.shares_)
            return self._store(self.map_(table), units, tested)
        table, drift = bank.transform_with_drift(cases)

        def learned(some: Any) -> tuple[WithinClassMap, Floats]:
            people = None if groups is None else groups[some]
            found = WithinClassMap.learned(
                table[some], drift[some], codes[some], bank.family_, bank.shares_, people
            )
            return found, found(table)

        # The map draws its own training cases together, so calibration needs maps that lack them.
        _, first, ranks = np.unique(units[tested], return_index=True, return_inverse=True)
        folds = np.argsort(np.argsort(codes[tested][first], kind="stable"))[ranks] % _FOLDS
        helds = np.unique(folds)[:, None] == folds
        tasks = [(slice(None),), *((tested if held.all() else tested[~held],) for held in helds)]
        maps = run_tasks(learned, tasks, self.n_jobs, local=True)
        self.map_, self.gallery_ = next(maps)
        sq_distances = np.empty((len(tested), len(codes)), table.dtype)
        for held, (_, points) in zip(helds, maps, strict=True):
            sq_distances[held] = mirror_sq_distances(points[tested[held]], points)
        return tested, self._held_out(sq_distances, units, tested)

    def _embed(self, cases: ShapeSet) -> Floats:
        return self.map_(with_jobs(self.bank_, self.n_jobs).transform(cases))
