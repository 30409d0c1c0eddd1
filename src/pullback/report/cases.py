"""Plots of cases under a metric: a query beside its neighbours, and embeddings."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from numpy.typing import ArrayLike

from pullback.core.errors import InputError
from pullback.data.cases import CasesLike
from pullback.data.recordings import Recordings
from pullback.data.shapes.shape import Shape
from pullback.estimators.choice import as_cases
from pullback.io.inputs import as_recordings
from pullback.report.axes import (
    BLUE,
    GREY,
    ORANGE,
    WIDE,
    add_legend,
    as_image,
    as_text,
    axes_or_new,
    by_class,
    caption,
)
from pullback.report.sketches import is_closed, sketches

_STEP = 1.16


def neighbors(
    query: CasesLike | Shape,
    found: CasesLike,
    labels: Iterable[object] | None = None,
    distances: ArrayLike | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw one recording, shape or sequence beside those `found` for it, nearest first.

    Recordings show the first 500 samples of up to six channels, at one scale for each channel.
    Sequences show four frames.

    Args:
        query: One case.
        found: Cases of the same kind.
        labels: One for each that was found.
        distances: One for each that was found.
        ax: The axes to draw on; by default those of a new figure.

    Returns:
        The axes.

    Examples:
        >>> X = np.random.default_rng(0).normal(size=(3, 1, 50))
        >>> ax = pb.plot.neighbors(X[0], X[1:], distances=[0.4, 0.7])
    """
    cases = _joined(query, found)
    count = len(cases) - 1
    texts = [f"neighbour {rank + 1}" for rank in range(count)] if labels is None else list(labels)
    if len(texts) != count or (distances is not None and np.size(distances) != count):
        raise InputError(f"{count} neighbours were given; give one label and one distance for each")
    texts = [as_text(text, 24) for text in texts]
    if distances is not None:
        texts = [f"{a}\nd = {b:.3g}" for a, b in zip(texts, np.ravel(distances), strict=True)]
    ax = axes_or_new(ax, (WIDE[0], WIDE[0] / len(cases) + 0.6))
    for place, paths in enumerate(sketches(cases)):
        colour, corner = BLUE if place else ORANGE, np.array([place * _STEP, 0])
        for path in paths:
            fill = to_rgba(colour, 0.2 * is_closed(path))
            moved = Path(path.vertices + corner, path.codes)
            ax.add_artist(PathPatch(moved, facecolor=fill, edgecolor=colour, lw=0.7, snap=False))
            ax.update_datalim(moved.vertices)
        ax.update_datalim([(corner[0], 0.5), (corner[0] + 1, 0.5)])
    for place, text in enumerate(["query", *texts]):
        caption(ax, text, place * _STEP + 0.5, ax.dataLim.y0)
    borders = np.arange(count) * _STEP + (1 + _STEP) / 2
    ax.vlines(borders, ax.dataLim.y0, ax.dataLim.y1, GREY, linewidth=0.8)
    return as_image(ax)


def _joined(query: Any, found: Any) -> Any:
    is_batch = isinstance(query, Recordings) or (
        isinstance(query, np.ndarray) and len(found) and query.ndim > np.ndim(found[0]) > 0
    )
    # `kneighbors` takes a batch, so one of a single case is likely to be passed on.
    query = query[0] if is_batch and len(query) == 1 else query
    return (as_recordings if isinstance(found, Recordings) else as_cases)([query, *found])


def embedding(points: ArrayLike, y: ArrayLike | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw points by class, on their two principal axes if they have more dimensions.

    Args:
        points: (cases, dimensions), from `DynamicsClassifier.transform` or `DistanceEmbedding`.
        y: (cases,) class labels, each of which gets a colour.
        ax: The axes to draw on; by default those of a new figure.

    Returns:
        The axes.

    Examples:
        >>> ax = pb.plot.embedding([[0, 0], [1, 2], [2, 1]], ["a", "b", "b"])
    """
    given = np.asarray(
        points if isinstance(points, list | tuple) or hasattr(points, "shape") else ()
    )
    is_table = given.ndim == 2 and given.size and given.dtype.kind in "iuf"
    if not (is_table and np.isfinite(given).all()):
        raise InputError(
            "an embedding is a (cases, dimensions) array of finite numbers; "
            "get one from DynamicsClassifier.transform or from DistanceEmbedding"
        )
    if given.shape[1] > 2:
        from sklearn.utils.extmath import randomized_svd

        left, lengths, _ = randomized_svd(given - given.mean(axis=0), 2, random_state=0)
        given = left * lengths
    plane = np.pad(given, ((0, 0), (0, 2 - given.shape[1])))
    ax = axes_or_new(ax)
    size = np.clip(4000 / len(plane), 4, 24)
    for cases, style in by_class(y, len(plane)):
        ax.scatter(plane[cases, 0], plane[cases, 1], s=size, alpha=0.85, linewidths=0, **style)
    ax.set(xticks=[], yticks=[])
    ax.set_aspect("equal", "datalim")
    add_legend(ax)
    return ax
