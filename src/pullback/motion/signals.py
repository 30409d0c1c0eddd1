"""Signals of a moving silhouette: transformers from sequences of masks to recordings."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import cv2
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from pullback.core.arrays import Floats
from pullback.core.parallel import run_tasks
from pullback.core.sampling import evenly
from pullback.data.shapes.aliases import SequencesLike
from pullback.data.shapes.tracks import Frame
from pullback.motion.figure import COLUMNS, FIGURE_ROWS, ROWS, Figure, pieces
from pullback.motion.kernels import add_all_edges
from pullback.motion.signal_models import autoregression, deviations, loadings
from pullback.vision.silhouettes.footage import as_tracks

if TYPE_CHECKING:
    from pullback.shapes.metric.reference_basis import ReferenceBasis

_BANDS = 16
_DIRECTIONS = 16
_EDGE_COLUMNS = 12
_EDGE_BLUR = 1.4
_BASIS_CLIPS, _CLIP_FRAMES = 24, 20


class ShapeSignals(TransformerMixin, BaseEstimator, ABC):
    """Base of the transformers from sequences of masks or outlines to recordings.

    `transform` gives a list of (channels, frames) arrays, with NaN where a frame is empty or holds
    only a scrap of the figure. Position, apparent size, specks and facing left or right are taken
    out. Lengths are in heights of the figure.

    Args:
        n_jobs: Workers, as in joblib.

    Examples:
        >>> class Area(pb.ShapeSignals):
        ...     shares = {"mean": 1.0}
        ...     def measure(self, figure):
        ...         return figure.pictures.mean(axis=(1, 2))
        ...     def models(self, signals):
        ...         return [signals.mean(axis=0)]
        >>> Area().transform([pb.Walker().masks(frames=8, size=64)])[0].shape
        (1, 8)
    """

    #: The models that `models` fits, and how much each counts in `MotionClassifier`.
    shares: ClassVar[dict[str, float]]

    def __init__(self, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    def fit(self, X: SequencesLike, y: object = None) -> Self:
        """Learn what the signals need, which for most is nothing.

        Args:
            X: Sequences of masks, each (frames, height, width), or of outlines; or paths of videos.
            y: Ignored.

        Returns:
            This transformer.
        """
        return self

    def transform(self, X: SequencesLike) -> list[Floats]:
        """Measure the signals in every frame.

        Args:
            X: Sequences of masks, each (frames, height, width), or of outlines; or paths of videos.

        Returns:
            A (channels, frames) recording for each sequence.
        """
        check_is_fitted(self)
        cases = as_tracks(X)
        runs = pieces(cases)
        parts = run_tasks(self._recorded, [(run,) for *_, run in runs], self.n_jobs, "Measuring")
        recordings: list[Floats] = []
        for part, (case, first, run) in zip(parts, runs, strict=True):
            if case == len(recordings):
                recordings.append(np.full((len(part), len(cases.tracks[case])), np.nan, part.dtype))
            recordings[case][:, first : first + len(run)] = part
        return recordings

    @abstractmethod
    def measure(self, figure: Figure) -> Floats:
        """The signals in each of the figure's pictures.

        Args:
            figure: A run of frames, brought to one position and size.

        Returns:
            (pictures, ...) signals.
        """

    def mirrored(self, signals: Floats) -> Floats:
        """What `measure` would give for the figure's mirror image.

        Args:
            signals: (pictures, ...), from `measure`.

        Returns:
            Signals of the same shape.
        """
        return signals

    @abstractmethod
    def models(self, signals: Floats) -> Sequence[Floats]:
        """The coordinates of each model in `shares`.

        Args:
            signals: (pictures, ...), from `measure`.

        Returns:
            An array for each model, whose size does not depend on the number of pictures.
        """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    def _recorded(self, run: Sequence[Frame]) -> Floats:
        figure = Figure.of(run)
        signals = self.measure(figure).reshape(len(figure.frames), -1)
        recording = np.full((signals.shape[1], len(run)), np.nan, signals.dtype)
        recording[:, figure.frames] = signals.T
        return recording


class BoxWidth(ShapeSignals):
    """One channel: the width of the box around the silhouette, as in Cuzzolin's experiments.

    Args:
        n_jobs: Workers, as in joblib.

    Examples:
        >>> walk = pb.Walker().masks(frames=8, size=64)
        >>> pb.BoxWidth().transform([walk])[0].shape
        (1, 8)
    """

    shares: ClassVar = {"mean": 0.05, "autoregression": 0.1}

    def measure(self, figure: Figure) -> Floats:
        return figure.widths

    def models(self, signals: Floats) -> Sequence[Floats]:
        return signals.mean(axis=0), autoregression(signals[:, None, None], 10, 2, 0.01)


class BandProfiles(ShapeSignals):
    """48 channels: the width, centre and spread of each of 16 horizontal bands, from the top.

    Args:
        n_jobs: Workers, as in joblib.

    Examples:
        >>> walk = pb.Walker().masks(frames=8, size=64)
        >>> pb.BandProfiles().transform([walk])[0].shape
        (48, 8)
    """

    shares: ClassVar = {"mean": 0.1, "autoregression": 0.2}

    def measure(self, figure: Figure) -> Floats:
        return _band_profiles(_shrunk(figure.pictures, _BANDS, COLUMNS))

    def mirrored(self, signals: Floats) -> Floats:
        return signals * (1, -1, 1)

    def models(self, signals: Floats) -> Sequence[Floats]:
        pairs = signals[:, ::2] + signals[:, 1::2]
        return signals.mean(axis=0), autoregression(pairs, 3, 3, 0.008)


class Occupancy(ShapeSignals):
    """1,728 channels: the covered share of each cell of a 48 × 36 grid, row by row.

    Args:
        n_jobs: Workers, as in joblib.

    Examples:
        >>> walk = pb.Walker().masks(frames=8, size=64)
        >>> pb.Occupancy().transform([walk])[0].shape
        (1728, 8)
    """

    shares: ClassVar = {"mean": 2.0, "deviation": 0.5, "step": 0.3, "loadings": 0.7}

    def measure(self, figure: Figure) -> Floats:
        return _shrunk(figure.pictures, ROWS // 2, COLUMNS // 2)

    def mirrored(self, signals: Floats) -> Floats:
        return signals[:, :, ::-1]

    def models(self, signals: Floats) -> Sequence[Floats]:
        coarse = _shrunk(signals, ROWS // 4, COLUMNS // 4)
        stride = _band_profiles(coarse[:, 15:22])[:, :, 2].mean(axis=1)
        # The arc sine evens out the variance of a share, so the rim of the figure counts more.
        mean = np.arcsin(0.98 * (2 * signals.mean(axis=0) - 1))
        return mean, *deviations(coarse), loadings(coarse, stride)


class EdgeDirections(ShapeSignals):
    """3,584 channels about the outline, as (16 bands, 14, 16 directions of its normal).

    The first 12 of the 14 are its length in 12 columns. The last two are how much its convex and
    its concave parts turn.

    Args:
        n_jobs: Workers, as in joblib.

    Examples:
        >>> walk = pb.Walker().masks(frames=8, size=64)
        >>> pb.EdgeDirections().transform([walk])[0].shape
        (3584, 8)
    """

    shares: ClassVar = {"cells": 1.5, "bands": 2.5, "turns": 2.5, "deviation": 0.5}

    def measure(self, figure: Figure) -> Floats:
        edges = np.zeros((len(figure.frames), _BANDS, _EDGE_COLUMNS + 2, _DIRECTIONS), np.float32)
        padded = np.pad(figure.pictures, ((0, 0), (4, 4), (0, 0)), "reflect")
        blurred = cv2.GaussianBlur(padded.reshape(-1, COLUMNS), (9, 9), _EDGE_BLUR)
        add_all_edges(blurred.reshape(padded.shape), 4, edges)
        return edges / FIGURE_ROWS

    def mirrored(self, signals: Floats) -> Floats:
        columns = np.r_[_EDGE_COLUMNS - 1 : -1 : -1, _EDGE_COLUMNS, _EDGE_COLUMNS + 1]
        directions = (_DIRECTIONS // 2 - np.arange(_DIRECTIONS)) % _DIRECTIONS
        return signals.take(columns, axis=2).take(directions, axis=3)

    def models(self, signals: Floats) -> Sequence[Floats]:
        # Roots even out the variance of counts.
        cells, turns = np.split(np.sqrt(signals.mean(axis=0)), [_EDGE_COLUMNS], axis=1)
        bands = np.ones(_EDGE_COLUMNS, signals.dtype) @ signals[:, :, :_EDGE_COLUMNS]
        return cells, np.sqrt(bands.mean(axis=0)), turns, np.sqrt(bands).std(axis=0)


class DeformationCoefficients(ShapeSignals):
    """`n_modes` channels: each frame's deformation to the next, in one learned basis.

    `fit` learns a `ShapeMetric` on up to 24 clips of 20 frames, and keeps its reference basis.
    Each frame costs two matches. The last frame before a gap or the end repeats the one before.

    Args:
        n_modes: The size of the basis.
        n_jobs: Workers, as in joblib.

    Examples:
        >>> walk = pb.Walker().masks(frames=8, size=64)
        >>> pb.DeformationCoefficients(n_modes=2).fit_transform([walk])[0].shape
        (2, 8)
    """

    shares: ClassVar = {"autoregression": 0.2, "coupling": 0.2}

    def __init__(self, n_modes: int = 12, n_jobs: int | None = None) -> None:
        self.n_modes = n_modes
        self.n_jobs = n_jobs

    def fit(self, X: SequencesLike, y: object = None) -> Self:
        from pullback.shapes.metric.shape_metric import ShapeMetric

        runs = pieces(as_tracks(X))
        clips = []
        for chosen in evenly(np.arange(len(runs)), _BASIS_CLIPS):
            masks = _masks(Figure.of(runs[chosen][2]))
            clips.append(masks[max(len(masks) - _CLIP_FRAMES, 0) // 2 :][:_CLIP_FRAMES])
        metric = ShapeMetric(self.n_modes, turning=None, n_jobs=self.n_jobs).fit(clips)
        self.basis_: ReferenceBasis = metric.reference_basis
        return self

    def measure(self, figure: Figure) -> Floats:
        steps = self.basis_.transform(_masks(figure), 1)
        known = np.flatnonzero(~np.isnan(steps[:, 0]))
        if not len(known):
            return np.zeros((len(figure.frames), steps.shape[1]))
        latest = known.searchsorted(figure.frames - figure.frames[0], side="right") - 1
        return steps[known[latest.clip(0)]]

    def models(self, signals: Floats) -> Sequence[Floats]:
        each, together = signals[:, :, None], signals[:, None]
        return autoregression(each, 6, 2, 0.001), autoregression(together, 1, 2, 0.001)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = True
        return tags


def _shrunk(pictures: Floats, rows: int, columns: int) -> Floats:
    """Means over whole blocks of cells, for all the pictures as one tall image."""
    tall = pictures.reshape(-1, pictures.shape[2])
    small = cv2.resize(tall, (columns, rows * len(pictures)), interpolation=cv2.INTER_AREA)
    return np.asarray(small, np.float32).reshape(-1, rows, columns)


def _band_profiles(bands: Floats) -> Floats:
    """The width, centre and spread of each row of (frames, bands, columns)."""
    side = COLUMNS / FIGURE_ROWS / bands.shape[2]
    x = side * (np.arange(bands.shape[2]) - (bands.shape[2] - 1) / 2)
    width, first, second = np.moveaxis(bands @ (side * np.vander(x, 3, increasing=True)), 2, 0)
    # A nearly empty band stays near the middle.
    centre, square = first / (width + 0.01), second / (width + 0.01)
    return np.stack([width, centre, np.sqrt(np.maximum(square - centre**2, 0))], axis=2)


def _masks(figure: Figure) -> list[Any]:
    """The figure's pictures as masks, with None for each gap between them."""
    masks = dict(zip(figure.frames.tolist(), figure.pictures, strict=True))
    numbers = range(figure.frames[0], figure.frames[-1] + 1)
    return [masks[k] >= masks[k].max() / 2 if k in masks else None for k in numbers]
