"""What learning does to some labelled recordings, in four panels."""

from collections.abc import Callable
from functools import partial
from typing import Any

from matplotlib.axes import Axes
from numpy.typing import NDArray

from pullback.core.arrays import Bools
from pullback.data.recordings import Recordings
from pullback.dynamics.fitting.ar import fit_ar
from pullback.estimators.dynamics_classifier import DynamicsClassifier
from pullback.report.axes import titled
from pullback.report.cases import embedding
from pullback.report.spectra import spectra
from pullback.report.weights import weights

_ORDER = 24


def learning_panels(
    recordings: Recordings, y: NDArray[Any], held_out: Bools, n_jobs: int
) -> list[Callable[..., Axes]]:
    """Spectra by class, the learned weights, and the held-out cases before and after learning."""
    first_channel = fit_ar([case[0] for case in recordings], _ORDER, n_jobs)
    known, new = (recordings[~held_out], y[~held_out]), (recordings[held_out], y[held_out])
    fixed, learned = (DynamicsClassifier(learn=x, n_jobs=n_jobs).fit(*known) for x in (False, True))

    def cases(classifier: DynamicsClassifier, name: str, ax: Axes) -> Axes:
        embedding(classifier.transform(new[0]), new[1], ax=ax).legend().remove()
        ax.set_xlabel("held-out cases")
        return titled(ax, f"{name} metric: {classifier.score(*new):.0%} right")

    return [
        lambda ax: titled(
            spectra(first_channel, y, rate=recordings.rate, ax=ax), "spectra by class"
        ),
        lambda ax: titled(weights(learned, ax=ax), "what the metric learns to weigh"),
        partial(cases, fixed, "fixed"),
        partial(cases, learned, "learned"),
    ]
