"""`pullback segment`."""

from collections.abc import Iterator
from functools import partial
from itertools import tee
from pathlib import Path
from typing import Annotated, Any

import pullback as pb
from pullback.cli.data import DataSource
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
from pullback.cli.reports import save_panels
from pullback.cli.shape_arguments import load_shape_metric
from pullback.cli.tables import write_table
from pullback.core.atomic import check_file
from pullback.core.errors import InputError
from pullback.core.progress import track

_FRAMES_SHOWN, _COLUMNS = 12, 4
_MIN_CONFIDENCE = 0.5


def command(
    prior: Annotated[Path, input_argument("PRIOR", "Masks of such objects, or a model.")],
    image: Annotated[
        Path, input_argument("IMAGE", "A picture; or a video, stack or folder of frames.")
    ],
    output: Annotated[Path, output_option("PATH", f"{MASK_FORMATS} Or a .png for one picture.")],
    box: Annotated[str | None, option("X,Y,W,H", "A box round the whole object.")] = None,
    mask: Annotated[
        Path | None, option("FILE", "A mask, or a label image of several objects.", exists=True)
    ] = None,
    images: Annotated[
        Path | None, option("PATH", "The pictures of PRIOR's masks, in their order.", exists=True)
    ] = None,
    overlay: Annotated[
        Path | None, option("PNG", "Where to draw the result; by default beside the output.")
    ] = None,
    save_model: Annotated[Path | None, option("FILE", "Keep the fitted segmenter.")] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    jobs: Jobs = -1,
) -> None:
    """Find objects in a picture, or follow them through a video.

    --box or --mask places them in the first frame. Lists each one's area, box and confidence.
    """
    from pullback.io.shapes.mask_writers import check_mask_output
    from pullback.storage.archive import is_saved_model
    from pullback.vision.pictures import as_box, box_of

    if box is None and mask is None:
        raise InputError("say where the object is, with --box X,Y,W,H or --mask FILE")
    is_model = is_saved_model(prior)
    inputs = [image, mask, images, *([prior] if is_model else DataSource(prior).files())]
    check_mask_output(output, inputs)
    overlay = overlay or output.with_name(f"{output.stem}-overlay.png")
    _check_outputs(output, overlay, save_model, inputs, overwrite)
    frames = pb.open_frames(image)
    size = next(iter(frames)).shape[:2]
    place = None if box is None else as_box(_numbers(box), size)
    drawn = {} if mask is None else pb.read_key_masks(mask, size)
    if len(drawn) > 1:
        raise InputError(f"{mask} has masks on {len(drawn)} frames; give the first frame's alone")
    first = next(iter(drawn.values()), None)
    segmenter = _loaded(prior, images, jobs) if is_model else _fitted(prior, images, jobs)
    if frames.count == 1 and first is not None:
        first = _refined(segmenter, next(iter(frames)), place, first)
    rows: list[tuple[Any, ...]] = []
    shown: list[tuple[int, Any, Any]] = []

    def masks() -> Iterator[tuple[int, Any]]:
        # Each frame is decoded once, and is needed again for the overlay.
        pictures, copies = tee(track(frames, "Segmenting", frames.count))
        found = segmenter.follow(copies, place, first)
        every = -(-(frames.count or 1) // _FRAMES_SHOWN)
        for at, (picture, result) in enumerate(zip(pictures, found, strict=True)):
            number = frames.numbers[at] if image.is_dir() else at
            for label, confidence in found.object_confidence[at].items():
                own = result == label
                # The confidence is that of following, of which a single picture has none.
                rated = round(confidence, 4) if frames.count != 1 else None
                rows.append((number, int(own.sum()), *box_of(own), label, rated))
            if at % every == 0 and len(shown) < _FRAMES_SHOWN:
                shown.append((number, picture, result > 0))
            yield number, result

    pb.write_masks(output, masks())
    _save_overlay(shown, overlay)
    if save_model:
        pb.save(segmenter, save_model)
    columns = "frame", "area", "x", "y", "width", "height", "label", "confidence"
    write_table(columns, rows, None, as_json)
    if doubtful := sorted(
        {row[0] for row in rows if frames.count != 1 and row[-1] < _MIN_CONFIDENCE}
    ):
        note(
            f"An object is lost or in doubt in {len(doubtful)} frames, first in {doubtful[0]}; "
            "draw it there, and use `pullback fill`."
        )
    note(*frames.notes, f"Saved {output} and {overlay}.")


def _refined(segmenter: "pb.Segmenter", picture: Any, box: Any, rough: Any) -> Any:
    """In a single picture there is nothing to follow, so each label is a rough mask."""
    import numpy as np

    labels = np.zeros_like(rough)
    for label in np.unique(rough[rough > 0]):
        found = segmenter.segment(picture, box, rough == label)
        labels[found & ((labels == 0) | (rough == label))] = label
    return labels


def _check_outputs(
    output: Path, overlay: Path, model: Path | None, inputs: list[Path | None], overwrite: bool
) -> None:
    if overlay.suffix.lower() != ".png":
        raise InputError(f"cannot draw {overlay}; name a .png file")
    files = [overlay, model] if model else [overlay]
    if len({path.resolve() for path in (output, *files)}) <= len(files):
        raise InputError("the masks, the overlay and the model need a name each")
    check_file(overlay, inputs)
    check_earlier_result(output, overwrite)


def _numbers(box: str) -> list[float]:
    try:
        return [float(part) for part in box.replace(",", " ").split()]
    except ValueError:
        raise InputError(f"--box takes four numbers, as in 10,20,80,60; got {box!r}") from None


def _loaded(model: Path, images: Path | None, jobs: int) -> "pb.Segmenter":

    if images is not None:
        raise InputError(f"--images go with masks, but {model} is a saved model; leave them out")
    loaded = pb.load(model)
    if isinstance(loaded, pb.Segmenter):
        return loaded.set_params(n_jobs=jobs)
    metric = load_shape_metric(model, loaded)
    return pb.Segmenter(metric, jobs).fit(list(metric.graph_.nodes))


def _fitted(masks: Path, images: Path | None, jobs: int) -> "pb.Segmenter":
    from pullback.io.media.frames import list_files
    from pullback.io.media.images import IMAGE_SUFFIXES

    shapes = DataSource(masks, kind="shapes").read()
    if images is None:
        return pb.Segmenter(n_jobs=jobs).fit(shapes)
    # File by file, since the pictures of unrelated masks differ in size.
    files = list_files(images, IMAGE_SUFFIXES, []) if images.is_dir() else [images]
    pictures = (picture for file in files for picture in pb.open_frames(file))
    return pb.Segmenter(n_jobs=jobs).fit(shapes, pictures)


def _save_overlay(shown: list[tuple[int, Any, Any]], path: Path) -> None:
    from pullback.report.outlines import segmentation

    def draw(number: int, picture: Any, mask: Any, ax: Any) -> None:
        segmentation(picture, mask, ax=ax).set_title(f"frame {number}" if len(shown) > 1 else "")

    columns, rows = min(len(shown), _COLUMNS), -(-len(shown) // _COLUMNS)
    height, width = shown[0][2].shape
    side = (7 if len(shown) == 1 else 3.5) / max(height, width)
    size = columns * side * width, rows * (side * height + 0.4)
    save_panels(path, [partial(draw, *each) for each in shown], size, rows)
