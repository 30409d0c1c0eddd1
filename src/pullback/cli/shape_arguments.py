"""What the commands on shapes share: a pair of shapes to read, and a saved shape metric."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import pullback as pb
from pullback.cli.data import DataSource
from pullback.cli.options import Closed, flag, input_argument, option
from pullback.cli.output import note
from pullback.core.errors import InputError

Guide = Annotated[
    Path | None,
    option(
        "MODEL",
        "A model from `fit` on silhouettes that move alike.",
        "--model",
        exists=True,
        dir_okay=False,
    ),
]
Invariance = Annotated[
    str, option("NAMES", "What to take out: none, or any of translation,scale,rotation,mirror.")
]
YUp = Annotated[
    bool | None, flag("--y-up/--y-down", "Where y points; by default up, except in images.")
]


class Picked(NamedTuple):
    """A shape from a file, and the (height, width) of its image if it has one."""

    shape: "pb.Shape"
    name: str
    size: tuple[int, int] | None


@dataclass(frozen=True)
class Pair:
    """Two shapes: one of each file, or two of the first. Frames of sequences count as shapes."""

    first: Annotated[Path, input_argument("A", "A mask, an outline or a sequence.")]
    second: Annotated[Path | None, input_argument("B", "The same; by default A's next shape.")] = (
        None
    )
    frames: Annotated[
        tuple[int, int] | None, option("I J", "Which frame or shape of A and of B, counted from 0.")
    ] = None
    closed: Closed = None

    def files(self) -> list[Path]:
        """What no output may overwrite."""
        return [*DataSource(self.first).files(), *DataSource(self.second or self.first).files()]

    def read(self) -> list[Picked]:
        from pullback.data.shapes.inputs import as_shape

        paths, pair, read = (self.first, self.second or self.first), [], {}
        for path in dict.fromkeys(paths):
            read[path] = DataSource(path, "shapes", closed=self.closed).read(quiet=True)
            prefix = f"{path.name}: "
            note(*(prefix + line.removeprefix(prefix) for line in read[path].notes))
        for path, index in zip(paths, self.frames or (0, 0 if self.second else 1), strict=True):
            shapes = read[path].frames()
            if not 0 <= index < len(shapes):
                remedy = "give a second file" if len(shapes) == 1 else "choose others with --frames"
                raise InputError(
                    f"{path} has no shape {index}, as it holds {len(shapes)}; {remedy}"
                )
            name = path.name if len(shapes) == 1 else f"{path.name} [{index}]"
            pair.append(
                Picked(as_shape(shapes[index : index + 1]), name, shapes.tracks[index].size)
            )
        return pair


def invariances(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip() != "none"]


def points_up(source: DataSource, shapes: "pb.ShapeSet", said: bool | None) -> bool:
    """Whether y points up: as the user said, or else unless the shapes come from images."""
    from pullback.io.shapes.annotations import ANNOTATION_SUFFIXES

    if said is not None:
        return said
    files = [*source.files(), *source.path.rglob("*")]
    is_drawn = any(file.suffix.lower() in ANNOTATION_SUFFIXES for file in files)
    if is_drawn or any(track.size for track in shapes.tracks):
        return False
    note("Outlines are drawn with y up; if these are an image's coordinates, add --y-down.")
    return True


def load_shape_metric(model: Path, loaded: Any = None) -> "pb.ShapeMetric":
    """The shape metric in the file `model`, which may be `loaded` already."""
    loaded = pb.load(model) if loaded is None else loaded
    # A classifier or segmenter may have learned a shape metric on the way.
    for part in (loaded, *getattr(loaded, "__dict__", {}).values()):
        if isinstance(part, pb.ShapeMetric) and hasattr(part, "graph_"):
            return part
    raise InputError(
        f"{model} holds a {type(loaded).__name__}, which has no modes or shape metric; "
        "fit a model on silhouettes, without --label"
    )
