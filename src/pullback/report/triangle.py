"""A plot of the triangle of stable AR(2) models."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.dynamics.distances.fisher.distance import FisherDistance
from pullback.dynamics.models.ar import ARModels
from pullback.dynamics.models.chart import Chart
from pullback.dynamics.models.convert import ModelsLike
from pullback.dynamics.models.lags import step_up
from pullback.learning.pullback_metric import PullbackMetric
from pullback.report.axes import add_legend, axes_or_new, by_class

AR2 = Chart(order=2, channels=1)
_GRID_LINES, _GRID_STEPS, _GRID_REACH = 19, 400, 8
_GEODESIC_STEPS = 40
# Finely sampled signals crowd into a corner. Models within a square of this side get an inset,
# in the empty space above the triangle's left edge.
_CROWDED, _INSET = 0.6, (0.008, 0.485, 0.257, 0.5)


def triangle(
    models: ModelsLike | None = None,
    y: ArrayLike | None = None,
    *,
    metric: PullbackMetric | None = None,
    geodesics: ArrayLike = (),
    ax: Axes | None = None,
) -> Axes:
    """Draw models y[k] = φ₁ y[k-1] + φ₂ y[k-2] + e[k] in the triangle of the stable ones.

    Those below the dotted parabola oscillate. If the models crowd together, an inset enlarges them.

    Args:
        models: AR(2) models of one channel.
        y: (models,) class labels, each of which gets a colour.
        metric: adds the grid that its map takes to an even one. Where the cells are narrow, the
            learned metric has stretched the space.
        geodesics: (pairs, 2) indices of models, to join under the Fisher distance and `metric`.
        ax: The axes to draw on; by default those of a new figure.

    Returns:
        The axes.

    Examples:
        >>> models = pb.ARModels([[0.5, -0.3], [1.2, -0.6]])
        >>> ax = pb.plot.triangle(models)
    """
    models = ARModels.unchecked(np.empty((0, 2)), np.empty(0)) if models is None else models
    models = _as_ar2(models)
    indices = np.ravel(geodesics)
    if len(indices) % 2 or not np.isin(indices, np.arange(-len(models), len(models))).all():
        raise InputError(f"geodesics join pairs of indices of the {len(models)} models")
    pairs = indices.astype(int).reshape(-1, 2)
    distances: dict[str, Any] = {"Fisher": FisherDistance()}
    grid = [] if metric is None else list(_warped_grid(metric, models))
    if metric is not None:
        distances["learned"] = metric
    paths = {
        name: [
            distance.geodesic(models[a], models[b], _GEODESIC_STEPS).coefficients
            for a, b in pairs.tolist()
        ]
        for name, distance in distances.items()
    }
    ax = axes_or_new(ax)
    _draw(ax, models, y, grid, paths)
    ax.set(xlim=(-2.1, 2.1), ylim=(-1.08, 1.08), xlabel="φ₁", ylabel="φ₂", aspect=1)
    ax.set(xticks=range(-2, 3), yticks=range(-1, 2))
    add_legend(ax, loc="upper right")
    if len(models) > 1:
        low, high = np.percentile(models.coefficients, [2, 98], axis=0)
        if 0 < (side := 1.2 * (high - low).max()) < _CROWDED:
            across, up = (low + high)[:, None] / 2 + (-side / 2, side / 2)
            inset = ax.inset_axes(_INSET, xlim=across, ylim=up, xticks=[], yticks=[])
            _draw(inset, models, y, grid, paths)
            corner = across[0], up[0]
            ax.add_patch(Rectangle(corner, side, side, fill=False, linewidth=0.8, zorder=3))
    return ax


def _draw(
    ax: Axes, models: ARModels, y: Any, grid: list[Floats], paths: dict[str, list[Floats]]
) -> None:
    ax.fill((-2, 2, 0), (-1, -1, 1), facecolor="#f7f8fa", edgecolor="0.3", zorder=0)
    across = np.linspace(-2, 2, 201)
    ax.plot(across, -(across**2) / 4, ":", color="0.5", linewidth=1)
    if grid:
        ax.add_collection(LineCollection(grid, colors="0.72", linewidths=0.6, zorder=0.5))
    for cases, style in by_class(y, len(models)):
        first, second = models.coefficients[cases].T
        ax.scatter(first, second, s=12, alpha=0.8, linewidths=0, **style)
    for name, geodesics in paths.items():
        dashes = "--" if name == "Fisher" else "-"
        for number, path in enumerate(geodesics):
            style = {"label": None if number else f"{name} geodesic", "markevery": [0, -1]}
            ax.plot(*path.T, dashes, color="black", linewidth=1.3, marker=".", **style)


def _as_ar2(source: Any) -> ARModels:
    try:
        return AR2.admit(source)
    except InputError as error:
        raise InputError(
            "the triangle holds AR(2) models of one channel; get them with fit_ar(X, order=2)"
        ) from error


def _warped_grid(metric: PullbackMetric, models: ARModels) -> Floats:
    """The lines, as (lines, steps, 2), whose images have one partial autocorrelation constant."""
    if not (
        isinstance(metric, PullbackMetric) and hasattr(metric, "map_") and metric.map_.chart == AR2
    ):
        raise InputError(
            "the triangle shows a PullbackMetric fitted on AR(2) models of one channel"
        )
    mapping = metric.map_
    levels = np.arctanh(np.linspace(-1, 1, _GRID_LINES + 2)[1:-1])
    along = np.sinh(np.linspace(-1, 1, _GRID_STEPS) * np.arcsinh(_GRID_REACH))
    lines = np.stack(np.meshgrid(levels, along, indexing="ij"), axis=-1)
    images = np.vstack([lines, lines[..., ::-1]]).reshape(-1, 2)
    noise = mapping.moved(AR2.points(models))[:, 2].mean() if len(models) else 0
    images = np.column_stack([images, np.full(len(images), noise)])
    # Far points round to the triangle's edge, which may be drawn but is no model.
    points = mapping.family.invert(mapping.parameters, images[:, : mapping.width])
    return step_up(np.tanh(points[:, :2])).reshape(-1, _GRID_STEPS, 2)
