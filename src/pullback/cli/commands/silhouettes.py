"""`pullback silhouettes`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import pullback as pb
from pullback.cli.options import MASK_FORMATS, Json, input_argument, option, output_option
from pullback.cli.output import note
from pullback.cli.tables import write_table
from pullback.core.errors import InputError


def command(
    video: Annotated[Path, input_argument("VIDEO", "A video, or a folder of its frames.")],
    output: Annotated[
        Path | None, output_option("PATH", f"{MASK_FORMATS} By default VIDEO-silhouettes/, here.")
    ] = None,
    background: Annotated[
        Path | None,
        option("IMAGE", "The empty scene, for someone who stays in place.", exists=True),
    ] = None,
    as_json: Json = False,
) -> None:
    """Find what moves in front of a fixed camera, and write one label for each object.

    The table lists each object's label, its first and last frame, and the frames that show it.
    """
    import numpy as np

    from pullback.io.shapes.mask_writers import check_mask_output

    output = output or Path(f"{video.resolve().stem}-silhouettes")
    check_mask_output(output, [video, background])
    frames = pb.open_frames(video)
    empty = None if background is None else pb.read_image(background)
    objects: dict[int, list[int]] = {}

    def listed() -> Iterator[tuple[int, Any]]:
        for number, labels in pb.silhouettes(frames, empty):
            for label in np.unique(labels[labels > 0]).tolist():
                first, _, count = objects.get(label, (number, number, 0))
                objects[label] = [first, number, count + 1]
            yield number, labels
        if not objects:
            raise InputError(
                f"nothing moves across {video}; for someone who stays in place, give a picture of "
                "the empty scene with --background"
            )

    pb.write_masks(output, listed())
    note(*frames.notes, f"Saved the silhouettes in {output}. Objects found: {len(objects):,}.")
    rows = ([label, *objects[label]] for label in sorted(objects))
    write_table(["label", "first_frame", "last_frame", "frames"], rows, None, as_json)
