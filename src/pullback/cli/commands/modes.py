"""`pullback modes`."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import pullback as pb
from pullback.cli.data import DataSource, load_model
from pullback.cli.options import (
    PAGE_SUFFIXES,
    PICTURE_SUFFIXES,
    Json,
    Model,
    Report,
    input_argument,
    option,
    output_option,
)
from pullback.cli.output import files_in, note
from pullback.cli.shape_arguments import load_shape_metric
from pullback.cli.tables import write_table
from pullback.core.atomic import check_file
from pullback.core.errors import InputError

if TYPE_CHECKING:
    from pullback.report.explorer import Place, Sequences

_ANIMATION = ".gif"
_FRAMES_TRIED = 24
# The label in cells.tif#3, or the number in cell_03.tif.
_NUMBER = re.compile(r"(\d+)(\.[a-z]\w*)?$", re.IGNORECASE)


def command(
    model: Model,
    data: Annotated[
        Path | None, input_argument("DATA", "A mask, outline or sequence, seen before or not.")
    ] = None,
    output: Annotated[
        Path | None,
        output_option(
            "PATH", "A folder for modes.png and modes.gif, or one .png, .pdf, .svg, .gif or .html."
        ),
    ] = None,
    report: Report = None,
    sequence: Annotated[
        str | None, option("NAME", "A sequence, by a part of its name or by its label or number.")
    ] = None,
    frame: Annotated[
        int | None, option("N", "A frame of that sequence, or of all in a row.", min=0)
    ] = None,
    count: Annotated[int, option("N", "How many modes to show.", min=1)] = 6,
    as_json: Json = False,
) -> None:
    """Draw and animate the main ways in which a shape deforms.

    MODEL comes from `fit` on silhouettes. The shape is a frame of DATA, or else of the training
    data. Frames count from 0, and with no --frame a typical one is chosen. The report steps
    through all the frames, with a slider for each mode. With neither -o nor --report, the pictures
    go to the current folder.
    """
    source = None if data is None else DataSource(data, kind="shapes")
    output = output or report or Path()
    inputs = [model, *(source.files() if source else ())]
    paths = list(dict.fromkeys([*_destinations(output, inputs), *filter(None, [report])]))
    loaded, kept = load_model(model)
    metric = load_shape_metric(model, loaded)
    from pullback.report.explorer import Sequences, explorer_section
    from pullback.report.modes import save_modes_animation, save_modes_picture
    from pullback.report.page import save_report

    if source is None:
        frames = Sequences(metric.names_.tolist(), metric.lengths_.tolist(), _trained(metric))
    else:
        shapes = source.read_for(kept)
        frames = Sequences(shapes.names.tolist(), shapes.lengths.tolist(), _read(shapes))
    (case, number), local = _pick(frames, data or model, metric, sequence, frame)
    name = frames.names[case] + f", frame {number}" * (frames.lengths[case] > 1)
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        if path.suffix.lower() in PAGE_SUFFIXES:
            section = explorer_section(
                "How the shapes deform", metric, frames, (case, number), count
            )
            save_report(path, f"Modes of {model.name}", section)
        elif path.suffix.lower() == _ANIMATION:
            save_modes_animation(local, path, count)
        else:
            save_modes_picture(local, path, count)
    rows = (
        (number, variance**0.5, round(variance / local.variances.sum(), 4))
        for number, variance in enumerate(local.variances[:count], 1)
    )
    write_table(("mode", "deviation", "share"), rows, None, as_json)
    note(f"Saved the modes at {name} as {', '.join(map(str, paths))}.")


def _destinations(output: Path, inputs: list[Path]) -> list[Path]:
    if output.suffix.lower() in (*PICTURE_SUFFIXES, _ANIMATION, *PAGE_SUFFIXES):
        check_file(output, inputs)
        return [output]
    if output.suffix and not output.is_dir():
        raise InputError(
            f"cannot draw {output}; name a folder, or a .png, .pdf, .svg, .gif or .html"
        )
    return files_in(output, ["modes.png", "modes.gif"], inputs)


def _trained(metric: "pb.ShapeMetric") -> "Callable[[int, int], pb.Shape | None]":
    def shape_at(sequence: int, frame: int) -> "pb.Shape | None":
        is_empty = metric.frame_nodes_[metric.lengths_[:sequence].sum() + frame] < 0
        return None if is_empty else metric.training_shape(sequence, frame)

    return shape_at


def _read(shapes: "pb.ShapeSet") -> "Callable[[int, int], pb.Shape | None]":
    from pullback.data.shapes.tracks import trace

    return lambda sequence, frame: trace(shapes.tracks[sequence].frames[frame])


def _pick(
    frames: "Sequences",
    path: Path,
    metric: "pb.ShapeMetric",
    sequence: str | None,
    frame: int | None,
) -> "tuple[Place, pb.LocalMetric]":
    """The chosen frame of those in `path`, and the metric at it."""
    names = frames.names
    cases = range(len(names)) if sequence is None else [_find(names, path, sequence)]
    places = [(case, number) for case in cases for number in range(frames.lengths[case])]
    subject = path if sequence is None else names[cases[0]]
    if frame is None:
        places = places[:: -(-len(places) // _FRAMES_TRIED)]
    elif frame < len(places):
        places = [places[frame]]
    else:
        raise InputError(f"{subject} has no frame {frame}; the last is {len(places) - 1}")
    shapes = {at: shape for at in places if (shape := frames.shape_at(*at)) is not None}
    if not shapes:
        raise InputError(f"frame {places[0][1]} of {subject} is empty; choose another --frame")
    found = [(at, metric.at(shapes[at])) for at in _typical(shapes)]
    # Next to a broken mask there is the most motion, and at rest the least.
    found.sort(key=lambda each: each[1].variances.sum() / each[1].shape.size ** 2)
    return found[(len(found) - 1) // 2]


def _typical(shapes: "dict[Place, pb.Shape]") -> "list[Place]":
    """The third of the shapes that are most like the others, in form and size."""
    import numpy as np

    count, places = len(shapes), list(shapes)
    energies = pb.match_energies(list(shapes.values()), np.ndindex(count, count)).reshape(
        count, count
    )
    ranked = np.median(energies + energies.T, axis=1).argsort(kind="stable")
    return [places[at] for at in ranked[: -(-count // 3)]]


def _find(names: Sequence[str], path: Path, sequence: str) -> int:
    from pullback.data.names import name_some

    matches = [at for at, name in enumerate(names) if sequence in (name, Path(name).stem)]
    if sequence.isdecimal() and not matches:
        numbers = [int(found[1]) if (found := _NUMBER.search(name)) else None for name in names]
        # Only names that have no numbers of their own are counted off.
        if not any("#" in name for name in names) and len({*numbers} - {None}) < len(names):
            numbers = list(range(len(names)))
        matches = [at for at, number in enumerate(numbers) if number == int(sequence)]
    elif not matches:
        matches = [at for at, name in enumerate(names) if sequence in name]
    if len(matches) != 1:
        choices = name_some([names[at] for at in matches] or list(names))
        raise InputError(
            f"{len(matches)} sequences in {path} match {sequence!r}; choose from {choices}"
        )
    return matches[0]
