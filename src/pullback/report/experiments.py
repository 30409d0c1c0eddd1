"""The three result figures of the paper on pullback metrics, redrawn with error bars."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pullback.core.arrays import Floats, Ints
from pullback.core.atomic import atomic_file
from pullback.estimators.experiments import FIXED, METRICS, Experiment
from pullback.report.axes import offscreen_figure

_TITLES = {
    "cyclic": "pullback (19)",
    "simplex": "pullback (10)",
    "regularised": "(10), regularised",
    "labelled": "from labels",
}
_COLOURS = {"cyclic": "C1", "simplex": "C3", "regularised": "C4", "labelled": "C2"}
_COLUMNS = 3


def save_metrics(experiment: Experiment, source: str, path: Path) -> None:
    """Figure 3: each metric's accuracy, averaged over the sizes."""
    figure = offscreen_figure((6.4, 3.8))
    axes = figure.subplots()
    rates = 100 * np.array([experiment.by_repeat(name) for name in METRICS])
    axes.barh(
        [_TITLES.get(name, name) for name in METRICS],
        rates.mean(axis=1),
        xerr=rates.std(axis=1, ddof=1),
        color=["C0" if name in FIXED else _COLOURS[name] for name in METRICS],
    )
    axes.invert_yaxis()
    axes.set_xlabel("% right")
    _save(figure, experiment, source, path)


def save_sizes(overall: Experiment, views: list[Experiment], source: str, path: Path) -> None:
    """Figure 4: the best fixed distance and map (19) by size, and both in the fifth view."""
    figure = offscreen_figure((10.5 if views else 7, 3.6))
    panels = figure.subplots(1, 3 if views else 2, sharey=True)
    for axes, name in zip(panels, (overall.best_fixed(), "cyclic"), strict=False):
        for size, rates in zip(overall.training_sizes, overall.accuracy[name], strict=True):
            _curve(axes, overall.test_sizes, rates, f"{size} in training")
        axes.set(title=f"{_TITLES.get(name, name)}, all views", xlabel="test sequences")
    panels[0].set_ylabel("% right")
    panels[1].legend(fontsize="small", ncols=2)
    if views:
        view = views[:5][-1]
        for name in (view.best_fixed(), "cyclic"):
            rates, colour = view.accuracy[name][:, -1], _COLOURS.get(name, "C0")
            _curve(panels[2], view.training_sizes, rates, _TITLES.get(name, name), colour)
        panels[2].set(title=f"view {view.view}", xlabel="training sequences")
        panels[2].legend(fontsize="small")
    _save(figure, overall, source, path)


def save_views(views: list[Experiment], source: str, path: Path) -> None:
    """Figure 5: the best fixed distance and map (10) in each view, by size of the test set."""
    columns, rows = min(len(views), _COLUMNS), -(-len(views) // _COLUMNS)
    figure = offscreen_figure((max(3.5 * columns, 6.4), 0.6 + 2.8 * rows))
    for place, view in enumerate(views, 1):
        axes = figure.add_subplot(rows, columns, place)
        for name in (view.best_fixed(), "simplex", "labelled"):
            rates, colour = view.accuracy[name].mean(axis=0), _COLOURS.get(name, "C0")
            _curve(axes, view.test_sizes, rates, _TITLES.get(name, name), colour)
        title = "all views" if view.view is None else f"view {view.view}"
        axes.set(title=title, xlabel="test sequences", ylabel="% right")
        axes.legend(fontsize="x-small")
    _save(figure, views[0], source, path)


def _curve(axes: Axes, sizes: Ints, rates: Floats, label: str, colour: str | None = None) -> None:
    """`rates` is (sizes, repeats). Curves are nudged apart so that their bars can be told apart."""
    x = sizes + 0.008 * np.ptp(sizes) * len(axes.containers)
    means, deviations = 100 * rates.mean(axis=1), 100 * rates.std(axis=1, ddof=1)
    axes.errorbar(x, means, deviations, label=label, color=colour, marker=".", elinewidth=0.8)


def _save(figure: Figure, experiment: Experiment, source: str, path: Path) -> None:
    repeats = len(experiment.by_repeat(FIXED[0]))
    title = f"{experiment.label} in {source}\nmean ± standard deviation of {repeats} repeats"
    figure.suptitle(title, fontsize="medium", parse_math=False)
    with atomic_file(path) as draft:
        figure.savefig(draft, dpi=90)
