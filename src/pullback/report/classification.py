"""The part of the report on a classification: scores, confusions and mistakes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.path import Path
from numpy.typing import NDArray

from pullback.core.sampling import evenly_by_class
from pullback.data.recordings import Recordings
from pullback.evaluation.scores import Evaluation
from pullback.report import sketches
from pullback.report.page import render

_NEAREST_SHOWN = 3
_MOST_MISTAKES = 24
_MOST_CLASSES = 30
# Sketches are rounded to this many steps across.
_RESOLUTION = 1000
_BASELINES = {
    "unlearned": "compares the same models as the learned metric does, with no learning",
    "log_spectral": "compares the spectra of AR models of each channel",
    "martin": "compares the cepstra of AR models of each channel",
    "hausdorff": "is the widest gap between two outlines",
    "symmetric_difference": "measures the area that two shapes do not share",
    "mean_silhouette": "compares the mean pictures of sequences",
}


def classification_section(heading: str, result: Evaluation, cases: Any, y: NDArray[Any]) -> Markup:
    """`result` is the evaluation of the `Recordings` or `ShapeSet` `cases`, with labels `y`."""
    confusion = result.confusion()
    errors = confusion.sum(axis=0) + confusion.sum(axis=1) - 2 * confusion.diagonal()
    # Of many classes, those without an error are left out first.
    count = len(errors) if len(errors) <= _MOST_CLASSES else np.count_nonzero(errors) or None
    shown = np.sort(np.argsort(-errors, kind="stable")[:count][:_MOST_CLASSES])
    is_recordings = isinstance(cases, Recordings)
    return render(
        "classification.html",
        heading=heading,
        result=result,
        total=len(cases),
        classes=result.classes[shown],
        confusion=confusion[np.ix_(shown, shown)].tolist(),
        sizes=confusion.sum(axis=1)[shown].tolist(),
        wrong=int(errors.sum()) // 2,
        mistakes=list(_mistakes(result, cases, y)),
        kind="recordings" if is_recordings else "sequences" if cases.has_sequences else "shapes",
        sketches=sketches,
        baselines=_BASELINES,
    )


def _mistakes(result: Evaluation, cases: Any, y: NDArray[Any]) -> Iterator[dict[str, Any]]:
    """Some mistakes of every kind, the commonest kind first, each with its neighbours."""
    predicted = next(iter(result.predictions.values()))
    truth, guess = np.searchsorted(result.classes, [result.truth, predicted])
    pairs = truth * len(result.classes) + guess
    _, kinds, counts = np.unique(pairs, return_inverse=True, return_counts=True)
    kinds = np.argsort(np.argsort(-counts, kind="stable"))[kinds]
    chosen = evenly_by_class(np.flatnonzero(truth != guess), kinds, _MOST_MISTAKES)
    for place in chosen[np.argsort(kinds[chosen], kind="stable")]:
        case = int(result.cases[place])
        nearest = result.neighbors.get(case, np.empty(0, int))
        own = np.flatnonzero(y[nearest] == y[case])[:1]
        ranks = np.union1d(np.arange(len(nearest))[:_NEAREST_SHOWN], own)
        row = np.append(case, nearest[ranks])
        drawn = sketches.sketches(cases[row])
        tiles = [
            {
                "name": cases.describe(each),
                "label": y[each],
                "rank": rank,
                "paths": [(_svg_path(path), sketches.is_closed(path)) for path in paths],
            }
            for each, rank, paths in zip(row.tolist(), [0, *ranks + 1], drawn, strict=True)
        ]
        # Sketches are centred, so a row of flat ones is cut alike above and below.
        heights = np.hstack([0.5, *(np.asarray(p.vertices)[:, 1] for each in drawn for p in each)])
        top = round(_RESOLUTION * min(np.nanmin(heights), 1 - np.nanmax(heights), 0.4))
        view = f"0 {top} {_RESOLUTION} {_RESOLUTION - 2 * top}"
        yield {"truth": y[case], "guess": predicted[place], "tiles": tiles, "view": view}


def _svg_path(path: Path) -> str:
    """SVG path data in whole, relative steps, which is short. Lines break at missing samples."""
    text, before = [], np.zeros(2, int)
    cleaned = path.cleaned(remove_nans=True)
    points = np.rint(_RESOLUTION * np.asarray(cleaned.vertices)).astype(int)
    for code, point in zip(np.asarray(cleaned.codes), points, strict=True):
        if code == Path.CLOSEPOLY:
            text.append("z")
        elif code == Path.MOVETO:
            text.append("M{},{}l0,0".format(*point))
        elif code == Path.LINETO:
            text.append(" {},{}".format(*point - before))
        before = point
    return "".join(text)
