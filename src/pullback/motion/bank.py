"""The transformer from sequences of masks to the coordinates of their signals' models."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from pullback.core.arrays import Floats, Ints
from pullback.core.blas import one_blas_thread
from pullback.core.errors import InputError
from pullback.core.parallel import run_tasks
from pullback.data.shapes.aliases import SequencesLike
from pullback.data.shapes.collection import ShapeSet
from pullback.data.shapes.tracks import Frame
from pullback.motion.figure import Figure, pieces
from pullback.motion.signals import (
    BandProfiles,
    BoxWidth,
    DeformationCoefficients,
    EdgeDirections,
    Occupancy,
    ShapeSignals,
)
from pullback.vision.silhouettes.footage import as_tracks

SIGNALS: dict[str, type[ShapeSignals]] = {
    "width": BoxWidth,
    "bands": BandProfiles,
    "occupancy": Occupancy,
    "edges": EdgeDirections,
    "deformation": DeformationCoefficients,
}
DEFAULT_SIGNALS = ("width", "bands", "occupancy", "edges")
_LONGEST_HELD_GAP = 4


class MotionBank(TransformerMixin, BaseEstimator):
    """Fit small linear models to the signals of each sequence, and return their coordinates.

    Args:
        signals: One or more of "width", "bands", "occupancy", "edges" and "deformation", or
            `ShapeSignals`.
        n_jobs: Workers, as in joblib.

    Attributes:
        signals_: the fitted `ShapeSignals`.
        families_: the name of each family of models.
        shares_: how much each family counts.
        family_: for each coordinate, the index of its family.

    Examples:
        >>> walk = pb.Walker().masks(frames=8, size=64)
        >>> pb.MotionBank("width").fit_transform([walk]).shape[:2]
        (1, 2)
    """

    def __init__(
        self,
        signals: str | ShapeSignals | Sequence[str | ShapeSignals] = DEFAULT_SIGNALS,
        n_jobs: int | None = None,
    ) -> None:
        self.signals = signals
        self.n_jobs = n_jobs

    @one_blas_thread
    def fit(self, X: SequencesLike, y: object = None) -> Self:
        """Fit the signals, and lay out the coordinates.

        Args:
            X: Sequences of masks, each (frames, height, width), or of outlines; or paths of videos.
            y: Ignored.

        Returns:
            This bank.
        """
        cases = as_tracks(X)
        self.signals_ = [each.set_params(n_jobs=self.n_jobs).fit(cases) for each in self._chosen()]
        shares = [
            (f"{type(each).__name__} {name}", share)
            for each in self.signals_
            for name, share in each.shares.items()
        ]
        self.families_, self.shares_ = map(np.array, zip(*shares, strict=True))
        figure = Figure.of(pieces(cases[:1])[0][2][:1])
        sizes = [np.size(x) for each in self.signals_ for x in each.models(each.measure(figure))]
        self.family_ = np.repeat(np.arange(len(sizes)), sizes)
        return self

    def transform(self, X: SequencesLike) -> Floats:
        """The coordinates of each sequence's models.

        Args:
            X: Sequences of masks, each (frames, height, width), or of outlines; or paths of videos.

        Returns:
            (cases, 2, coordinates): the part that a mirror keeps, and the part whose sign it
            changes.
        """
        return self._coordinates(as_tracks(X), with_halves=False)[:, 0]

    def transform_with_drift(self, X: SequencesLike) -> tuple[Floats, Floats]:
        """The coordinates, and half of their change from each sequence's first half to its last.

        Args:
            X: Sequences of masks, each (frames, height, width), or of outlines; or paths of videos.

        Returns:
            Two (cases, 2, coordinates) arrays.
        """
        whole, first, last = self._coordinates(as_tracks(X), with_halves=True).swapaxes(0, 1)
        return whole.copy(), (last - first) / 2

    def _chosen(self) -> list[ShapeSignals]:
        given = self.signals if isinstance(self.signals, list | tuple) else [self.signals]
        if not given or not all(isinstance(x, ShapeSignals) or str(x) in SIGNALS for x in given):
            raise InputError(
                f"signals={self.signals!r} is unknown; choose one or more of {', '.join(SIGNALS)}"
            )
        return [SIGNALS[each]() if isinstance(each, str) else clone(each) for each in given]

    def _coordinates(self, cases: ShapeSet, with_halves: bool) -> Floats:
        check_is_fitted(self)
        runs = pieces(cases)
        tasks = [(self.signals_, run, with_halves) for *_, run in runs]
        results = run_tasks(_fit_models, tasks, self.n_jobs, "Fitting models")
        sums = np.zeros((len(cases), 3 if with_halves else 1, 2, len(self.family_)), np.float32)
        frames = np.zeros(len(cases))
        for (coordinates, count), (case, *_) in zip(results, runs, strict=True):
            sums[case] += count * coordinates
            frames[case] += count
        sums /= frames[:, None, None, None]
        return sums


def _fit_models(
    kinds: list[ShapeSignals], run: Sequence[Frame], with_halves: bool
) -> tuple[Floats, int]:
    """(spans, 2, coordinates) for the run, and its halves if asked; and its usable frames."""
    figure = Figure.of(run)
    times = _without_gaps(figure.frames)
    spans = [slice(None)]
    if with_halves:
        spans += [slice((len(times) + 1) // 2), slice(len(times) // 2, None)]
    blocks = []
    for kind in kinds:
        signals = kind.measure(figure)[times]
        ways = signals, kind.mirrored(signals)
        blocks.append(
            [[np.concatenate(kind.models(way[span]), axis=None) for span in spans] for way in ways]
        )
    given, mirrored = np.concatenate(blocks, axis=2)
    return np.stack([given + mirrored, given - mirrored], axis=1) / 2, len(figure.frames)


def _without_gaps(frames: Ints) -> Ints:
    """Indices of `frames` that hold the last one through a short gap, and cut a long one short."""
    stays = np.diff(frames, append=frames[-1] + 1)
    return np.repeat(np.arange(len(frames)), np.minimum(stays, _LONGEST_HELD_GAP + 1))
