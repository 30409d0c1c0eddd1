"""`pullback morph`."""

from pathlib import Path
from typing import Annotated

import pullback as pb
from pullback.cli.options import MASK_FORMATS, option, output_option
from pullback.cli.output import note
from pullback.cli.shape_arguments import Guide, Pair, load_shape_metric
from pullback.core.atomic import check_file
from pullback.core.errors import InputError


def command(
    pair: Pair,
    output: Annotated[Path, output_option("PATH", f"{MASK_FORMATS} Or a .gif.")] = Path(
        "morph.gif"
    ),
    steps: Annotated[int, option("N", "How many shapes, A and B included.", min=2)] = 10,
    model: Guide = None,
) -> None:
    """Make the shapes on the way from A to B, as an animation or as masks."""
    from pullback.io.shapes.mask_writers import check_mask_output

    is_animation = output.suffix.lower() == ".gif"
    (check_file if is_animation else check_mask_output)(output, [model, *pair.files()])
    a, b = pair.read()
    if not is_animation and not (a.size and b.size):
        raise InputError("outlines have no image size to draw masks at; write a .gif instead")
    shapes = pb.morph(a.shape, b.shape, steps, load_shape_metric(model) if model else None)
    if a.size and b.size and not is_animation:
        size = max(a.size[0], b.size[0]), max(a.size[1], b.size[1])
        pb.write_masks(output, enumerate(shape.to_mask(size) for shape in shapes))
    else:
        from pullback.report.animation import save_morph_animation

        save_morph_animation(shapes, output)
    note(f"Saved {steps} shapes from {a.name} to {b.name} as {output}.")
