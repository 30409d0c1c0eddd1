"""`pullback demo`."""

from pathlib import Path
from typing import TYPE_CHECKING

import pullback as pb
from pullback.cli.options import FolderOutput, Jobs
from pullback.cli.output import aligned, files_in, note, write_text
from pullback.cli.reports import save_panels
from pullback.cli.scores import score_table

if TYPE_CHECKING:
    from markupsafe import Markup

_FILES = ("report.html", "recordings.png", "modes.png", "modes.gif")
_MACHINES = 240
_PEOPLE = 5
_MODES = 10


def command(
    output: FolderOutput = Path("pullback-demo"),
    jobs: Jobs = -1,
) -> None:
    """Compare learned and fixed metrics on generated data, and save a report and pictures."""
    output.mkdir(parents=True, exist_ok=True)
    report, recordings, modes, animation = files_in(output, _FILES)
    note("All data here is generated. The first run also compiles, which takes a while.")
    from pullback.report.page import save_report

    machines = _machines(recordings, jobs)
    walkers = _walkers(modes, animation, jobs)
    save_report(report, "pullback, on generated data", *machines, *walkers)
    note(f"Saved pictures and a report in {output}. Open {report} in a browser.")


def _machines(picture: Path, jobs: int) -> "tuple[Markup, Markup]":
    import numpy as np

    from pullback.datasets.machines import machine_recordings
    from pullback.report.classification import classification_section
    from pullback.report.learning import learning_panels
    from pullback.report.page import picture_section

    recordings = machine_recordings(_MACHINES)
    y, held_out = recordings.labels["condition"], np.arange(_MACHINES) >= _MACHINES // 2
    result = pb.evaluate(recordings, y, split=held_out, neighbors=True, n_jobs=jobs)
    write_text(
        "\nRecordings: a machine's condition from its vibration. By design, speed and loudness\n"
        f"vary more than the condition does. Nearest neighbour among {(~held_out).sum()} "
        f"recordings, for {held_out.sum()} new ones;\nall metrics but the first are fixed.\n"
    )
    write_text(score_table(result))
    panels = learning_panels(recordings, y, held_out, jobs)
    save_panels(picture, panels, (14, 3.4))
    text = (
        "Machines in three conditions. The condition moves one weak resonance near 300 Hz, while "
        "speed and loudness vary far more. Learning weighs what tells the conditions apart."
    )
    return (
        picture_section("Recordings: what the metric learns", text, panels),
        classification_section(
            "Recordings: predicting the condition", result, recordings, y, "condition"
        ),
    )


def _walkers(picture: Path, animation: Path, jobs: int) -> "tuple[Markup, Markup]":
    from itertools import pairwise

    from pullback.data.shapes.inputs import as_shapes
    from pullback.report.explorer import Sequences, explorer_section
    from pullback.report.modes import save_modes_animation, save_modes_picture
    from pullback.report.page import picture_section
    from pullback.shapes.metric.transport_choice import motion_explained

    *known, new = (pb.Walker.person(number).masks(seed=number) for number in range(_PEOPLE + 1))
    metric = pb.ShapeMetric(n_modes=_MODES, n_jobs=jobs).fit(known)
    frames = as_shapes(list(new))
    write_text(
        "\nSilhouettes: how a walking figure deforms from one frame to the next.\n"
        f"The share of a new person's motion that {_MODES} modes explain, "
        f"after seeing {_PEOPLE} others.\n"
    )
    rows = [["metric", "explained"]]
    for name, modes_at in (
        ("learned", lambda shape: metric.at(shape).modes),
        ("fixed H1 (Fourier modes)", lambda shape: pb.LocalMetric.plain(shape, _MODES).modes),
    ):
        rows.append([name, f"{motion_explained(pairwise(frames), modes_at):.1%}"])
    write_text(aligned(rows) + "\n")
    mid_stride = max(range(len(frames)), key=lambda number: frames[number].perimeter)
    local = metric.at(frames[mid_stride])
    save_modes_picture(local, picture)
    save_modes_animation(local, animation)
    walk = Sequences(["a person not seen in training"], [len(frames)], lambda _, at: frames[at])
    text = (
        "A mode is a way in which an outline tends to move: an arrow at each of its points. The "
        f"metric learns the modes of every pose from {_PEOPLE} walking people. The table gives the "
        f"share of a new person's motion, from frame to frame, that {_MODES} modes explain."
    )
    scores = {name: column for name, *column in zip(*rows, strict=True)}
    return (
        picture_section("Silhouettes: what the metric learns", text, [], scores),
        explorer_section("Silhouettes: how a walker deforms", metric, walk, (0, mid_stride), 6),
    )
