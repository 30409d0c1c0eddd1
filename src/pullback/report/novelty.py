"""Plots of a novelty detector's scores over time, and of the reason for an alarm."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FormatStrFormatter, MaxNLocator, NullFormatter

from pullback.core.errors import InputError
from pullback.data.cases import CasesLike
from pullback.estimators.novelty.spectra import welch_decibels
from pullback.report.axes import BLUE, GREY, ORANGE, add_legend, axes_or_new, channel_names, titled
from pullback.report.spectra import unit

if TYPE_CHECKING:
    from pandas import DataFrame

    from pullback.estimators.novelty.detector import NoveltyDetector


def departures(detector: "NoveltyDetector", table: "DataFrame", *, ax: Axes | None = None) -> Axes:
    """Draw each case's departure from normal, the trend, and the threshold of alarm.

    Args:
        detector: A fitted `NoveltyDetector`.
        table: What its `monitor` gave.
        ax: Where to draw.

    Returns:
        The axes.

    Examples:
        >>> X = np.random.default_rng(0).normal(size=(40, 1, 128))
        >>> detector = pb.NoveltyDetector().fit(X[:20])
        >>> ax = pb.plot.departures(detector, detector.monitor(X))
    """
    ax = axes_or_new(ax)
    times, name = np.arange(len(table)), "case"
    if "end" in table:
        rate, name = getattr(detector.bank_, "rate_", None), "window"
        if table["case"].nunique() == 1:
            name = "seconds" if rate else "frame" if detector.takes == "sequences" else "sample"
            times = table["end"].to_numpy() / (rate or 1)
    for shown, color, label in (
        (~table["alarm"], BLUE, "normal"),
        (table["alarm"], ORANGE, "alarm"),
    ):
        ax.scatter(times[shown], table["departure"][shown], 9, color, linewidths=0, label=label)
    ax.plot(times, table["trend"], color="0.2", linewidth=1, label="trend")
    label = f"{100 * detector.false_alarms:g}% false alarms"
    ax.axhline(-detector.offset_, color=ORANGE, linestyle="--", linewidth=1, label=label)
    ax.set(xlabel=name, ylabel="departure (1 is typical)", yscale="log")
    if np.divide(*ax.get_ylim()) > 0.1:
        ax.yaxis.set_major_locator(MaxNLocator(6))
    ax.yaxis.set(major_formatter=FormatStrFormatter("%g"), minor_formatter=NullFormatter())
    add_legend(ax)
    return ax


def reason(
    detector: "NoveltyDetector", X: CasesLike, row: int = 0, *, ax: Axes | None = None
) -> Axes:
    """Draw one case's spectrum against the normal range, in the channel whose band departs most.

    Args:
        detector: A `NoveltyDetector` fitted on recordings.
        X: Recordings, as for its `monitor`.
        row: Which row of that table to draw.
        ax: Where to draw.

    Returns:
        The axes. The range is that of 99% of the normal cases of the nearest regime.

    Examples:
        >>> X = np.random.default_rng(0).normal(size=(21, 2, 256))
        >>> X[20, 1] += np.sin(np.arange(256))
        >>> ax = pb.plot.reason(pb.NoveltyDetector().fit(X[:20]), X, 20)
    """
    cases = detector.cut(X)
    if detector.takes != "recordings":
        raise InputError("only recordings have a spectrum to draw; see the column `nearest`")
    if row not in range(-len(cases), len(cases)):
        raise InputError(f"there is no row {row!r}; choose from 0 to {len(cases) - 1}")
    bank, normal, segment = detector.bank_, detector.spectra_, detector.segment_
    decibels = welch_decibels(bank.checked(cases[[row]]), segment)
    _, (channel,), band, (change,) = normal.worst_band(decibels)
    frequencies = np.fft.rfftfreq(segment) * (bank.rate_ or 1)
    low, high = normal.range_for(decibels)[:, 0, channel]
    ax = axes_or_new(ax)
    ax.fill_between(frequencies, low, high, color=GREY, label="normal")
    ax.plot(frequencies, decibels[0, channel], color=BLUE, linewidth=1, label="this case")
    edges = (band[:, 0] - 0.5) * frequencies[1]
    ax.axvspan(*edges, color=ORANGE, alpha=0.25, linewidth=0, label=f"{change:+.1f} dB")
    ax.set(xlim=frequencies[[0, -1]], xlabel=f"frequency ({unit(bank.rate_)})", ylabel="power (dB)")
    add_legend(ax)
    return titled(ax, channel_names(bank.channels_, len(decibels[0]))[channel])
