"""A plot of what a learned metric weighs more, and less, than the fixed one that it began as."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from sklearn.utils.validation import check_is_fitted

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.dynamics.models.ar import ARModels
from pullback.dynamics.models.convert import ModelsLike, to_ar
from pullback.estimators.dynamics_classifier import DynamicsClassifier
from pullback.learning.pullback_metric import PullbackMetric
from pullback.metrics.distance import distance_pairs
from pullback.report.axes import as_text, axes_or_new, channel_names
from pullback.report.spectra import unit

_MAX_TICKS = 24
_MAX_PROBED_CHANNELS = 12
_BUMP = 0.01


def weights(
    metric: PullbackMetric | DynamicsClassifier,
    models: ModelsLike | None = None,
    *,
    by: Literal["frequency", "octave", "family"] = "frequency",
    rate: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw which channels and frequencies count for more (red) than under the fixed metric.

    For a `DynamicsClassifier` a cell is its coordinates' share of the training cases' squared
    distances, over their share before learning. `by` "frequency" divides up the log-spectra alone;
    "octave" divides all the models by channel and octave, and "family" by family and octave.

    For a `PullbackMetric` a cell is the squared distance made by a small bump in one channel's
    spectrum, over that under the base, relative to the median cell. The bump is added to the mean
    of `models`; without them, to the map's centre if it has one, else to white noise.

    Args:
        metric: A fitted metric or classifier.
        models: For a `PullbackMetric`, those at whose mean it is probed.
        by: "frequency", or for a classifier "octave" or "family".
        rate: Samples a second, to show frequencies in hertz.
        ax: The axes to draw on; by default those of a new figure.

    Returns:
        The axes.

    Examples:
        >>> X, y = np.random.default_rng(0).normal(size=(20, 100)), ["noise", "drift"] * 10
        >>> X[1::2] = X[1::2].cumsum(axis=1)
        >>> ax = pb.plot.weights(pb.DynamicsClassifier().fit(X, y))
    """
    if not isinstance(metric, PullbackMetric | DynamicsClassifier):
        raise InputError(
            f"weights are those of a PullbackMetric or a DynamicsClassifier, not of a "
            f"{type(metric).__name__}"
        )
    check_is_fitted(metric)
    is_classifier = isinstance(metric, DynamicsClassifier)
    if by != "frequency" and not (is_classifier and by in ("octave", "family")):
        raise InputError(f'by={by!r}; choose "frequency", or for a classifier "octave" or "family"')
    if isinstance(metric, DynamicsClassifier):
        ratios, names = _share_ratios(metric, by)
        rate = rate or metric.bank_.rate_
    else:
        ratios, names = _bump_ratios(metric, models)
    ax, top, count = axes_or_new(ax), (rate or 1) / 2, ratios.shape[1]
    if by == "frequency":
        # The first and last frequency are 0 and the highest.
        edges = ((np.arange(count + 1) - 0.5) * top / (count - 1)).clip(0, top)
    else:
        # Octaves count downwards from the highest frequency.
        edges = -np.arange(count + 1.0)
        ticks = edges[:: 1 + (count > 5)]
        ax.set_xticks(ticks, [f"{top * 2**tick:.3g}" for tick in ticks])
    ax.set_xlabel(f"{'frequency' if by == 'frequency' else 'octave'} ({unit(rate)})")
    _draw_ratios(ax, ratios, edges, names)
    return ax


def _draw_ratios(ax: Axes, ratios: Floats, edges: Floats, names: Sequence[str]) -> None:
    cells = np.ma.masked_invalid(ratios)
    reach = 2 ** np.ceil(np.clip(np.abs(np.ma.log2(cells)).filled(0).max(), 1, 4))
    rows = np.arange(len(names) + 1) - 0.5
    mesh = ax.pcolormesh(edges, rows, cells, cmap="RdBu_r", norm=LogNorm(1 / reach, reach))
    bar = ax.figure.colorbar(mesh, ax=ax, pad=0.03)
    bar.set_ticks([1 / reach, 1, reach], labels=[f"÷ {reach:g}", "as fixed", f"× {reach:g}"])
    bar.minorticks_off()
    ticks = range(0, len(names), -(-len(names) // _MAX_TICKS))
    ax.set_yticks(ticks, [as_text(names[row], 24) for row in ticks])
    ax.yaxis.set_inverted(True)
    # Grey cells have no models.
    ax.set_facecolor("0.8")


def _share_ratios(classifier: DynamicsClassifier, by: str) -> tuple[Floats, list[str]]:
    """(rows, frequencies or octaves) and the rows' names."""
    bank, learned = classifier.bank_, classifier.map_
    if learned is None:
        raise InputError("this classifier has learned no weights; fit one with learn=True")
    after = np.einsum("ij,ij->j", learned.anchors_, learned.anchors_).astype(float)
    variances = np.stack([after, after / learned.weights_**2])
    layout, channels = bank.plan_.layout(), len(bank.plan_.scale)
    names = [*channel_names(bank.channels_, channels), "between channels"]
    row, middles = layout.channel % (channels + 1), layout.band.mean(axis=1)
    of_spectra = -np.log2(2 * middles).clip(-layout.octave.max())
    column = np.where(np.isnan(middles), layout.octave, of_spectra).astype(int)
    if by == "frequency":
        chosen = layout.families[layout.family] == "log spectrum"
        variances, row = variances[:, chosen], row[chosen]
        column = np.rint(2 * middles[chosen] * (len(bank.plan_.frequencies) - 1)).astype(int)
    elif by == "family":
        row, names = bank.family_, bank.families_.tolist()
    names = names[: row.max() + 1]
    totals = np.zeros((2, len(names), column.max() + 1))
    for total, each in zip(totals, variances, strict=True):
        np.add.at(total, (row, column), each)
    shares = np.ma.divide(totals, totals.sum(axis=(1, 2), keepdims=True))
    return np.ma.divide(*shares).filled(np.nan), names


def _bump_ratios(metric: PullbackMetric, models: Any) -> tuple[Floats, list[str]]:
    """(channels, frequencies) and the channels' names."""
    chart = metric.map_.chart
    point = np.zeros((1, chart.width))
    if models is None:
        point[:, : metric.map_.width] = getattr(metric.map_.family, "centre", 0)
    else:
        point[0] = chart.points(models).mean(axis=0)
    centre = chart.models(point)
    # The bumps are as narrow as the order allows, so more of them would show nothing new.
    count = min(2 * chart.order + 4, 48)
    frequencies = np.linspace(0, np.pi, count)
    centres, rows = centre[np.zeros(count, int)], []
    for channel in range(min(chart.channels, _MAX_PROBED_CHANNELS)):
        bumped = _bumped(centre, channel, frequencies)
        learned, fixed = (distance_pairs(d, centres, bumped, None) for d in (metric, metric.base_))
        rows.append((learned / fixed) ** 2)
    return np.array(rows) / np.median(rows), channel_names(None, len(rows))


def _bumped(model: ARModels, channel: int, frequencies: Floats) -> ARModels:
    """For each frequency, the nearest model of its order to `model` with a bump in one channel."""
    order, lags = model.order, np.arange(model.order + 1)
    # A filter with this cepstrum adds Fejér's kernel, which is never negative, to the log-spectrum.
    cepstra = _BUMP * (1 - lags / (order + 1)) * np.cos(np.outer(frequencies, lags))
    polynomial = np.concatenate([np.eye(model.n_channels)[None], -model.matrices[0]])
    product = np.zeros((len(frequencies), 2 * order + 1, *polynomial.shape[1:]))
    product[:, : order + 1] = polynomial
    for lag in lags[1:]:
        taken = cepstra[:, lag, None, None] * polynomial[:, :, channel]
        product[:, lag : lag + order + 1, :, channel] -= taken
    gains = np.ones(model.n_channels)
    gains[channel] = np.exp(_BUMP / 2)
    noise = np.tile(model.covariances * np.outer(gains, gains), (len(frequencies), 1, 1))
    return to_ar(ARModels.from_matrices(-product[:, 1:] * np.outer(gains, 1 / gains), noise), order)
