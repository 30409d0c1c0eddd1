"""`pullback link`."""

from pathlib import Path
from typing import Annotated

import pullback as pb
from pullback.cli.options import Json, Overwrite, input_argument, option, output_option
from pullback.cli.output import check_earlier_result, note
from pullback.cli.tables import write_table
from pullback.core.errors import InputError

_FORMATS = "A folder in the Cell Tracking Challenge's layout, or a .tif, .json (COCO) or .zip file."


def command(
    labels: Annotated[Path, input_argument("LABELS", "A stack or folder of label images.")],
    output: Annotated[Path, output_option("PATH", _FORMATS)],
    max_gap: Annotated[int, option("N", "Frames for which an object may be missed.", min=0)] = 2,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Turn labels that are numbered anew in each frame into tracks, with divisions.

    The table lists each track's label, its first and last frame, and its parent or 0.
    """
    from pullback.data.shapes.linking import link_objects, split_plain_masks
    from pullback.data.shapes.tracks import objects_by_frame
    from pullback.io.shapes.mask_writers import check_mask_output, write_tracks

    check_mask_output(output, [labels], lineage=True)
    check_earlier_result(output, overwrite)
    film = pb.read_shapes(labels, sequences=True, link=False)
    note(*film.notes)
    films = set(film.names if film.origin is None else film.origin.sources)
    frames = objects_by_frame(film.tracks) if len(films) == 1 and film.closed is None else []
    sizes = {mask.size for objects in frames for mask in objects.values()}
    if len(frames) < 2 or len(sizes) != 1:
        raise InputError(f"{labels} is not one film; give a stack or folder of masks of one size")
    frames, parents = link_objects(split_plain_masks(frames), max_gap)
    write_tracks(output, frames, parents, sizes.pop())
    seen: dict[int, list[int]] = {}
    for number, objects in enumerate(frames):
        for label in objects:
            seen.setdefault(label, []).append(number)
    rows = ([label, at[0], at[-1], parents.get(label, 0)] for label, at in seen.items())
    write_table(["label", "first_frame", "last_frame", "parent"], rows, None, as_json)
    note(f"Saved {len(seen):,} tracks with {len(parents) // 2:,} divisions as {output}.")
