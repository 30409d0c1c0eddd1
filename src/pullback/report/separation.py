"""A picture of how well metrics keep the classes of some recordings apart."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from pullback.core.arrays import Floats
from pullback.core.atomic import atomic_file
from pullback.dynamics.recordings import Recordings

_TRACES_A_CLASS = 2
_SAMPLES_SHOWN = 160


def save_separation(
    recordings: Recordings, y: NDArray[Any], points: Mapping[str, Floats], path: Path
) -> None:
    """Draw a few recordings of each class, then each titled embedding on its two main axes."""
    figure = Figure(figsize=(4.4 * (1 + len(points)), 4.4), layout="constrained")
    traces, *maps = figure.subplots(1, 1 + len(points))
    _draw_traces(traces, recordings, y)
    for axes, (title, embedding) in zip(maps, points.items(), strict=True):
        left, lengths, _ = np.linalg.svd(embedding - embedding.mean(axis=0), full_matrices=False)
        for label in np.unique(y):
            axes.scatter(*(left[y == label, :2] * lengths[:2]).T, s=22, label=label, linewidths=0)
        axes.set(title=title, xticks=[], yticks=[])
        axes.set_aspect("equal", "datalim")
    maps[-1].legend()
    with atomic_file(path) as draft:
        figure.savefig(draft, dpi=120)


def _draw_traces(axes: Axes, recordings: Recordings, y: NDArray[Any]) -> None:
    labels: list[str] = []
    for colour, label in enumerate(np.unique(y)):
        for case in np.flatnonzero(y == label)[:_TRACES_A_CLASS].tolist():
            samples = recordings[case][0, :_SAMPLES_SHOWN]
            axes.plot(0.45 * samples / abs(samples).max() + len(labels), f"C{colour}", linewidth=1)
            labels.append(str(label))
    axes.set_yticks(range(len(labels)), labels)
    axes.set(title="recordings, first channel", xlabel="sample")
    axes.invert_yaxis()
