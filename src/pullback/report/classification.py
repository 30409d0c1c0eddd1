"""The part of the report on a classification: scores, confusions, and each mistake explained."""

from base64 import b64encode
from collections.abc import Iterator
from typing import Any

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from pullback.core.arrays import Floats, Ints
from pullback.core.sampling import evenly_by_class
from pullback.evaluation.scores import Evaluation
from pullback.report.axes import channel_names
from pullback.report.page import render
from pullback.report.tiles import recording_tiles, shape_tiles

_MAX_CLASSES = 40
_MAX_MISTAKES = 5000
_MAX_CHANNELS = 6
_NEAREST_SHOWN = 3
_BINS = 10
_BASELINES = {
    "adapted": "is the learned metric after adapting to each tested group, without its labels",
    "unlearned": "compares the same models as the learned metric does, with no learning",
    "log_spectral": "compares the spectra of AR models of each channel",
    "martin": "compares the cepstra of AR models of each channel",
    "hausdorff": "is the widest gap between two outlines",
    "symmetric_difference": "measures the area that two shapes do not share",
    "mean_silhouette": "compares the mean pictures of sequences",
}


def classification_section(
    heading: str,
    result: Evaluation,
    cases: Any,
    y: NDArray[Any],
    label: str,
    group: str | None = None,
) -> Markup:
    """`result` is the evaluation of `cases`, whose column `label` is `y`, by the column `group`."""
    confusion = result.confusion()
    errors = confusion.sum(axis=0) + confusion.sum(axis=1) - 2 * confusion.diagonal()
    # Of many classes, those without an error are left out first.
    count = len(errors) if len(errors) <= _MAX_CLASSES else np.count_nonzero(errors) or None
    shown = np.sort(np.argsort(-errors, kind="stable")[:count][:_MAX_CLASSES])
    return render(
        "classification.html",
        heading=heading,
        result=result,
        label=label,
        group=group or "stretch or source",
        total=len(cases),
        kind="windows" if cases.origin and cases.origin.window else cases.kind,
        ranked=sorted(result.predictions, key=lambda name: -result.accuracy(name)),
        shown=shown.tolist(),
        confusion=confusion[np.ix_(shown, shown)].tolist(),
        sizes=confusion.sum(axis=1)[shown].tolist(),
        wrong=int(errors.sum()) // 2,
        groups=list(_by_group(result)),
        calibration=list(_calibration(result)),
        baselines=_BASELINES,
        data=_mistakes(result, cases, y, label),
    )


def _by_group(result: Evaluation) -> Iterator[tuple[Any, int, float]]:
    """(group, cases, accuracy), the worst first."""
    if result.groups is not None:
        names, numbers, sizes = np.unique(result.groups, return_inverse=True, return_counts=True)
        shares = np.bincount(numbers, result.is_right()) / sizes
        yield from ((names[at], sizes[at], shares[at]) for at in np.argsort(shares, kind="stable"))


def _calibration(result: Evaluation) -> Iterator[tuple[float, float, int]]:
    """(mean confidence, accuracy, cases) in each tenth of the range of confidence."""
    if result.probabilities is not None:
        confidence = result.probabilities.max(axis=1)
        bins = np.minimum(confidence * _BINS, _BINS - 1).astype(int)
        for own in np.unique(bins)[:, None] == bins:
            yield confidence[own].mean(), result.is_right()[own].mean(), own.sum()


def _mistakes(result: Evaluation, cases: Any, y: NDArray[Any], label: str) -> dict[str, Any]:
    """What the page's script needs: the mistakes, and every case that is drawn, once."""
    predicted = next(iter(result.predictions.values()))
    truth, guess = np.searchsorted(result.classes, [result.truth, predicted])
    kinds = np.unique(truth * len(result.classes) + guess, return_inverse=True)[1]
    places = np.sort(evenly_by_class(np.flatnonzero(truth != guess), kinds, _MAX_MISTAKES))
    pulls = [result.pulls[case] for case in result.cases[places].tolist() if case in result.pulls]
    count = getattr(cases, "n_channels", 0)
    channels = _telling_channels(pulls, count)
    mistakes, seen = [], set[int]()
    for place in places:
        case = int(result.cases[place])
        nearest = result.neighbors.get(case, np.empty(0, int))
        firsts = [np.flatnonzero(y[nearest] == each)[:1] for each in (y[case], predicted[place])]
        ranks = np.unique(np.concatenate([np.arange(len(nearest))[:_NEAREST_SHOWN], *firsts]))
        found = {"case": case, "pair": [int(truth[place]), int(guess[place])], "confidence": None}
        found["nearest"] = [
            [int(nearest[at]), int(at) + 1, float(f"{result.distances[case][at]:.3g}")]
            for at in ranks
        ]
        if result.probabilities is not None:
            found["confidence"] = round(float(result.probabilities[place].max()), 2)
        if case in result.pulls:
            found["pull"] = _packed_pull(result.pulls[case], channels)
        mistakes.append(found)
        seen |= {case, *nearest[ranks].tolist()}
    drawn = np.array(sorted(seen), int)
    some, tiles = cases[drawn], []
    if len(drawn):
        tiles = recording_tiles(some, channels) if len(channels) else shape_tiles(some)
    others = {
        name: values
        for name, values in cases.labels.items()
        if name.casefold() not in (label.casefold(), "is_test")
    }
    for case, tile in zip(drawn.tolist(), tiles, strict=True):
        tile["name"] = cases.describe(case)
        tile["class"] = int(np.searchsorted(result.classes, y[case]))
        tile["labels"] = [str(values[case]) for values in others.values()]
    names = channel_names(getattr(cases, "channels", None), count)
    return {
        "classes": list(map(str, result.classes)),
        "columns": list(others),
        "channels": [names[each] for each in channels],
        "rest": "the other channels, and " * (count > len(channels)) + "links between channels",
        "rate": getattr(cases, "rate", None),
        "mistakes": mistakes,
        "cases": dict(zip(drawn.tolist(), tiles, strict=True)),
    }


def _telling_channels(pulls: list[Floats], count: int) -> Ints:
    """The few channels that do most towards the mistakes, in their own order."""
    totals = sum((abs(each[:-1].sum(axis=1)) for each in pulls), np.zeros(count))
    return np.sort(np.argsort(-totals, kind="stable")[:_MAX_CHANNELS])


def _packed_pull(pull: Floats, channels: Ints) -> str:
    """Rows for `channels` and one for the rest, as signed bytes in 127ths of the largest cell."""
    cells = np.vstack([pull[channels], pull.sum(axis=0) - pull[channels].sum(axis=0)])
    steps = np.rint(127 * cells / (abs(cells).max() + 1e-30)).astype(np.int8)
    return b64encode(steps.tobytes()).decode()
