"""Plots of the paper's experiments on pullback metrics, and its three figures with error bars."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from matplotlib.axes import Axes

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.report.axes import (
    BLUE,
    GREEN,
    ORANGE,
    PINK,
    YELLOW,
    add_legend,
    as_text,
    axes_or_new,
    offscreen_axes,
    offscreen_figure,
    save_picture,
)

if TYPE_CHECKING:
    from pullback.evaluation.experiments import Experiment

_TITLES = {
    "cyclic": "pullback (19)",
    "simplex": "pullback (10)",
    "regularised": "(10), regularised",
    "dynamics": "DynamicsMetric",
    "labelled": "from labels",
}
_COLOURS = {
    "cyclic": YELLOW,
    "simplex": ORANGE,
    "regularised": PINK,
    "dynamics": "0.2",
    "labelled": GREEN,
}
_FIXED_DASHES = ("-", "--", ":", "-.", (0, (6, 3)), (0, (3, 1, 1, 1, 1, 1)))
_COLUMNS = 3


def experiment(
    result: "Experiment",
    metrics: Sequence[str] | None = None,
    *,
    by: Literal["metric", "training", "test"] = "metric",
    ax: Axes | None = None,
) -> Axes:
    """Draw the accuracies in one result of `paper_experiments`, with their spread over the repeats.

    Fixed distances are blue.

    Args:
        result: One `Experiment`.
        metrics: Keys of `result.accuracy`; by default all for bars, and for curves the best fixed
            distance and the learned metrics.
        by: "metric" gives bars, averaged over the sizes. "training" gives curves over the size of
            the training set, for the largest test set. "test" gives curves over the size of the
            test set, averaged over the training sets.
        ax: Where to draw.

    Returns:
        The axes.

    Examples:
        >>> rates = {"fisher": np.array([[[0.5, 1.0]], [[0.7, 0.8]]])}
        >>> ax = pb.plot.experiment(pb.Experiment("gait", None, [10, 20], [50], rates))
    """
    if not hasattr(result, "by_repeat"):
        raise InputError(f"pass one result of paper_experiments, not a {type(result).__name__}")
    if by not in ("metric", "training", "test"):
        raise InputError(f'by={by!r}; choose "metric", "training" or "test"')
    names = metrics or (
        list(result.accuracy) if by == "metric" else [result.best_fixed(), *_TITLES]
    )
    if not set(names) <= set(result.accuracy):
        raise InputError(f"metrics={metrics!r}; list some of {', '.join(result.accuracy)}")
    ax = axes_or_new(ax)
    titles = [_TITLES.get(name, name) for name in names]
    colours = [_COLOURS.get(name, BLUE) for name in names]
    if by == "metric":
        means, deviations = _percent(np.array([result.by_repeat(name) for name in names]))
        ax.barh(titles, means, xerr=deviations, color=colours)
        ax.yaxis.set_inverted(True)
        ax.set_xlabel("% right")
        return ax
    sizes = result.training_sizes if by == "training" else result.test_sizes
    dashes = iter(_FIXED_DASHES)
    for name, title, colour in zip(names, titles, colours, strict=True):
        rates = result.accuracy[name]
        rates = rates[:, -1] if by == "training" else rates.mean(axis=0)
        style = "-" if name in _COLOURS else next(dashes, "-")
        _curve(ax, sizes, rates, label=title, color=colour, linestyle=style)
    ax.set(xlabel=f"{by} sequences", ylabel="% right")
    add_legend(ax)
    return ax


def save_metrics(result: "Experiment", source: str, path: Path) -> None:
    """Figure 3: each metric's accuracy, averaged over the sizes."""
    _save(experiment(result, ax=offscreen_axes((6.4, 3.8))), result, source, path)


def save_sizes(overall: "Experiment", views: "list[Experiment]", source: str, path: Path) -> None:
    """Figure 4: the best fixed distance and map (19) by size, and both in the fifth view."""
    figure = offscreen_figure((10.5 if views else 7, 3.6))
    panels = figure.subplots(1, 3 if views else 2, sharey=True)
    for ax, name in zip(panels, (overall.best_fixed(), "cyclic"), strict=False):
        for size, rates in zip(overall.training_sizes, overall.accuracy[name], strict=True):
            _curve(ax, overall.test_sizes, rates, label=f"{size} in training")
        ax.set(title=f"{_TITLES.get(name, name)}, all views", xlabel="test sequences")
    panels[0].set_ylabel("% right")
    add_legend(panels[1])
    if views:
        view = views[:5][-1]
        experiment(view, (view.best_fixed(), "cyclic"), by="training", ax=panels[2])
        panels[2].set(title=_view_name(view), ylabel="")
    _save(panels[0], overall, source, path)


def save_views(views: "list[Experiment]", source: str, path: Path) -> None:
    """Figure 5: the best fixed distance and map (10) in each view, by size of the test set."""
    columns, rows = min(len(views), _COLUMNS), -(-len(views) // _COLUMNS)
    figure = offscreen_figure((max(3.5 * columns, 6.4), 1 + 2.8 * rows))
    learned = "simplex", "dynamics", "labelled"
    for place, view in enumerate(views, 1):
        ax, best = figure.add_subplot(rows, columns, place), view.best_fixed()
        experiment(view, (best, *learned), by="test", ax=ax).legend().remove()
        ax.set_title(f"{_view_name(view)}: {best}")
    names = "best fixed distance", *map(_TITLES.__getitem__, learned)

    figure.legend(
        ax.get_legend_handles_labels()[0], names, loc="outside lower center", ncols=len(names)
    )
    _save(ax, views[0], source, path)


def _view_name(result: "Experiment") -> str:
    return "all views" if result.view is None else f"view {as_text(result.view)}"


def _percent(rates: Floats) -> tuple[Floats, Floats]:
    """The mean and the standard deviation of each row of repeats."""
    return 100 * rates.mean(axis=1), 100 * rates.std(axis=1, ddof=1)


def _curve(ax: Axes, sizes: Ints, rates: Floats, **style: Any) -> None:
    """Curves are nudged apart so that their bars can be told apart."""
    x = sizes + 0.008 * np.ptp(sizes) * len(ax.containers)
    ax.errorbar(x, *_percent(rates), marker=".", elinewidth=0.8, **style)


def _save(ax: Axes, result: "Experiment", source: str, path: Path) -> None:
    repeats = len(result.by_repeat("fisher"))
    subject = as_text(f"{result.label} in {source}", 70)
    title = f"{subject}\nmean ± standard deviation of {repeats} repeats"
    ax.figure.suptitle(title, fontsize="medium")
    save_picture(ax, path)
