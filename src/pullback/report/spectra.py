"""Plots of the spectra and the poles of models, by class."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle
from numpy.typing import ArrayLike

from pullback.core.errors import InputError
from pullback.core.sampling import evenly
from pullback.dynamics.models.convert import ModelsLike, as_processes
from pullback.report.axes import add_legend, axes_or_new, by_class

_FREQUENCIES = 256
# Each class is drawn from a sample, so that time and memory stay small.
_MAX_MODELS, _MAX_ENTRIES = 300, 1 << 14


def spectra(
    models: ModelsLike,
    y: ArrayLike | None = None,
    *,
    channel: int = 0,
    rate: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each class's median spectrum of one channel, in a band that holds half of its models.

    Args:
        models: AR, ARMA or state-space models.
        y: (models,) class labels, each of which gets a colour.
        channel: Its index.
        rate: Samples a second, to show frequencies in hertz.
        ax: The axes to draw on; by default those of a new figure.

    Returns:
        The axes.

    Examples:
        >>> models = pb.ARModels([[0.5, -0.3], [1.2, -0.6]])
        >>> ax = pb.plot.spectra(models, ["damped", "ringing"], rate=100)
    """
    models = as_processes(models)
    if not len(models):
        raise InputError("there are no models to draw; pass at least one")
    if channel not in range(models.n_channels):
        raise InputError(
            f"there is no channel {channel!r}; choose from 0 to {models.n_channels - 1}"
        )
    ax = axes_or_new(ax)
    cycles = np.linspace(0, 0.5, _FREQUENCIES)
    frequencies = cycles * (rate or 1)
    max_models = min(_MAX_MODELS, _MAX_ENTRIES // models.n_channels**2 + 1)
    for cases, style in by_class(y, len(models)):
        power = models[evenly(cases, max_models)].spectrum(2 * np.pi * cycles)[
            :, :, channel, channel
        ]
        low, median, high = np.percentile(10 * np.log10(power.real), [25, 50, 75], axis=0)
        ax.fill_between(frequencies, low, high, color=style["color"], alpha=0.15, linewidth=0)
        ax.plot(frequencies, median, **style)
    ax.set(xlim=frequencies[[0, -1]], xlabel=f"frequency ({unit(rate)})", ylabel="power (dB)")
    add_legend(ax)
    return ax


def poles(models: ModelsLike, y: ArrayLike | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw the poles in the unit circle. The angle is a frequency, and those near the rim ring.

    Args:
        models: AR, ARMA or state-space models.
        y: (models,) class labels, each of which gets a colour.
        ax: The axes to draw on; by default those of a new figure.

    Returns:
        The axes.

    Examples:
        >>> models = pb.ARModels([[0.5, -0.3], [1.2, -0.6]])
        >>> ax = pb.plot.poles(models)
    """
    models = as_processes(models)
    ax = axes_or_new(ax)
    ax.add_patch(Circle((0, 0), 1, fill=False, edgecolor="0.4"))
    for cases, style in by_class(y, len(models)):
        found = models[evenly(cases, _MAX_MODELS // models.n_channels + 1)].poles().ravel()
        ax.scatter(found.real, found.imag, s=9, alpha=0.6, linewidths=0, **style)
    ax.set(xlim=(-1.08, 1.08), ylim=(-1.08, 1.08), xticks=(-1, 0, 1), yticks=(-1, 0, 1), aspect=1)
    ax.set(xlabel="real part", ylabel="imaginary part")
    add_legend(ax, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def unit(rate: float | None) -> str:
    """The unit of frequencies."""
    return "Hz" if rate else "cycles a sample"
