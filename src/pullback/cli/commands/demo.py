"""`pullback demo`."""

from pathlib import Path
from typing import Annotated

import typer

from pullback.cli.options import Jobs
from pullback.cli.output import aligned, note, write_text
from pullback.cli.scores import score_table
from pullback.core.atomic import check_file

_PICTURES = ("recordings.png", "modes.png", "modes.gif")
_MACHINES = 240
_PEOPLE = 5
_MODES = 10


def command(
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="DIR", help="The folder for the pictures.")
    ] = Path("pullback-demo"),
    jobs: Jobs = -1,
) -> None:
    """Compare learned and fixed metrics on generated data, and save pictures."""
    output.mkdir(parents=True, exist_ok=True)
    recordings, modes, animation = pictures = [output / name for name in _PICTURES]
    for picture in pictures:
        check_file(picture)
    note("All data here is generated. The first run also compiles, which takes a while.")
    _machines(recordings, jobs)
    _walkers(modes, animation, jobs)
    note(f"Saved {', '.join(_PICTURES)} in {output}.")


def _machines(picture: Path, jobs: int) -> None:
    import numpy as np

    from pullback.dynamics.machines import machine_recordings
    from pullback.estimators.dynamics_classifier import DynamicsClassifier
    from pullback.estimators.evaluation import evaluate
    from pullback.report.separation import save_separation

    recordings = machine_recordings(_MACHINES)
    y, held_out = recordings.labels["condition"], np.arange(_MACHINES) >= _MACHINES // 2
    result = evaluate(recordings, y, split=held_out, n_jobs=jobs)
    write_text(
        "\nRecordings: a machine's condition from its vibration. By design, speed and loudness\n"
        f"vary more than the condition does. Nearest neighbour among {(~held_out).sum()} "
        f"recordings, for {held_out.sum()} new ones;\nall metrics but the first are fixed.\n"
    )
    write_text(score_table(result))
    points = {}
    for name in ("unlearned", "learned"):
        classifier = DynamicsClassifier(learn=name == "learned", n_jobs=jobs)
        classifier.fit(recordings[~held_out], y[~held_out])
        title = f"new cases, {name} metric: {result.accuracy(name):.0%} right"
        points[title] = classifier.transform(recordings[held_out])
    save_separation(recordings[held_out], y[held_out], points, picture)


def _walkers(picture: Path, animation: Path, jobs: int) -> None:
    from itertools import pairwise

    from pullback.motion.walker import Walker
    from pullback.report.modes import save_modes_animation, save_modes_picture
    from pullback.shapes.inputs import as_shapes
    from pullback.shapes.local_metric import LocalMetric
    from pullback.shapes.metric import ShapeMetric
    from pullback.shapes.transport_choice import motion_explained

    *known, new = (Walker.person(number).masks(seed=number) for number in range(_PEOPLE + 1))
    metric = ShapeMetric(n_modes=_MODES, n_jobs=jobs).fit(known)
    frames = as_shapes(list(new))
    write_text(
        "\nSilhouettes: how a walking figure deforms from one frame to the next.\n"
        f"The share of a new person's motion that {_MODES} modes explain, "
        f"after seeing {_PEOPLE} others.\n"
    )
    rows = [["metric", "explained"]]
    for name, modes_at in (
        ("learned", lambda shape: metric.at(shape).modes),
        ("fixed H1 (Fourier modes)", lambda shape: LocalMetric.plain(shape, _MODES).modes),
    ):
        rows.append([name, f"{motion_explained(pairwise(frames), modes_at):.1%}"])
    write_text(aligned(rows) + "\n")
    mid_stride = metric.at(max(frames, key=lambda frame: frame.perimeter))
    save_modes_picture(mid_stride, picture)
    save_modes_animation(mid_stride, animation)
