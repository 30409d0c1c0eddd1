"""`pullback fill`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

import pullback as pb
from pullback.cli.options import (
    MASK_FORMATS,
    Jobs,
    Json,
    Overwrite,
    input_argument,
    option,
    output_option,
)
from pullback.cli.output import check_earlier_result, note
from pullback.cli.shape_arguments import Guide, load_shape_metric
from pullback.cli.tables import write_table
from pullback.core import limits
from pullback.core.errors import InputError


def command(
    keys: Annotated[
        Path,
        input_argument(
            "KEYS",
            "The drawn masks: a folder numbered by frame, a TIFF stack, COCO or ImageJ ROIs.",
        ),
    ],
    output: Annotated[Path, output_option("PATH", MASK_FORMATS)],
    frames: Annotated[
        Path | None, option("VIDEO", "A video, stack or folder of pictures.", exists=True)
    ] = None,
    model: Guide = None,
    extend: Annotated[
        bool, typer.Option(help="With --frames, follow the objects beyond the outer keys too.")
    ] = True,
    overwrite: Overwrite = False,
    as_json: Json = False,
    jobs: Jobs = -1,
) -> None:
    """Make the masks of all frames from those that were drawn.

    Lists each frame's confidence, and names the one that is best drawn next.
    """
    from pullback.io.shapes.mask_writers import check_mask_output

    check_mask_output(output, [keys, frames, model])
    check_earlier_result(output, overwrite)
    video = None if frames is None else pb.open_frames(frames)
    notes: list[str] = []
    drawn = pb.read_key_masks(keys, None if video is None else next(iter(video)).shape[:2], notes)
    note(*notes)
    if len(drawn) < 2 and video is None:
        raise InputError(
            f"{keys} has a mask on frame {min(drawn)} only; draw more, or give --frames"
        )
    numbers = _numbering(keys, drawn, video.numbers if video and video.path.is_dir() else ())
    is_labelled = any(image.max() > 1 for image in drawn.values())
    placed = {numbers.index(n): image if is_labelled else image > 0 for n, image in drawn.items()}
    metric = load_shape_metric(model) if model else None
    filled = pb.fill_frames(placed, video, metric, extend=extend, n_jobs=jobs)
    rows = []

    def masks() -> Iterator[tuple[int, Any]]:
        for place, mask, confidence in filled:
            rows.append((numbers[place], int(place in placed), round(confidence, 4)))
            yield numbers[place], mask

    pb.write_masks(output, masks())
    write_table(("frame", "key", "confidence"), rows, None, as_json)
    note(*(video.notes if video else ()), f"Saved {len(rows)} masks as {output}.")
    number, is_key, confidence = min(rows, key=lambda row: (row[1], row[2]))
    if not is_key:
        note(f"Draw frame {number} next: its confidence, {confidence:.2f}, is the lowest.")


def _numbering(keys: Path, drawn: Iterable[int], named: Sequence[int]) -> Sequence[int]:
    """The number by which the keys call each frame: the one in its name, or its place from 0."""
    missing = [number for number in drawn if number not in named]
    if named and missing and keys.is_dir():
        raise InputError(
            f"there is a key for frame {missing[0]}, but the frames are numbered {named[0]} to "
            f"{named[-1]} without it; number each key's file as its frame is"
        )
    is_by_name = not missing and (keys.is_dir() or keys.suffix.lower() == ".json")
    return named if is_by_name else range(limits.FRAMES.most)
