"""What learning does to some labelled recordings, in four panels."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from numpy.typing import NDArray

from pullback.core.arrays import Bools
from pullback.data.recordings import Recordings
from pullback.dynamics.fitting.ar import fit_ar
from pullback.estimators.dynamics_classifier import DynamicsClassifier
from pullback.report.cases import embedding
from pullback.report.spectra import spectra
from pullback.report.weights import weights

_ORDER = 24


def draw_learning(
    panels: Sequence[Axes], recordings: Recordings, y: NDArray[Any], held_out: Bools, n_jobs: int
) -> None:
    """Spectra by class, the learned weights, and the held-out cases before and after learning."""
    first_channel = fit_ar([case[0] for case in recordings], _ORDER, n_jobs)
    spectra(first_channel, y, rate=recordings.rate, ax=panels[0]).set_title("spectra by class")
    for ax, name in zip(panels[2:], ("fixed", "learned"), strict=True):
        classifier = DynamicsClassifier(learn=name == "learned", n_jobs=n_jobs)
        classifier.fit(recordings[~held_out], y[~held_out])
        embedding(classifier.transform(recordings[held_out]), y[held_out], ax=ax)
        right = classifier.score(recordings[held_out], y[held_out])
        ax.set_title(f"{name} metric: {right:.0%} right")
        ax.set_xlabel("held-out cases")
        ax.legend().remove()
    weights(classifier, ax=panels[1]).set_title("what the metric learns to weigh")
