"""Reading masks, beside decoding the same files into arrays with Pillow."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import DATA, Figure, benchmark, seconds, speed

import pullback as pb


def decode(paths: list[Path]) -> None:
    from PIL import Image, ImageSequence

    for path in paths:
        with Image.open(path) as image:
            for page in ImageSequence.Iterator(image):
                np.asarray(page)


@benchmark
def weizmann() -> Iterator[Figure]:
    folder = DATA / "shapes" / "weizmann_actions"
    ours = seconds(lambda: pb.read_shapes(folder / "labels.csv"))
    peer = seconds(lambda: decode(sorted(folder.glob("masks/*.tif"))))
    yield speed("read and check 5,687 Weizmann masks", ours, "Pillow, decoding only", peer)


@benchmark
def long_stack(frames: int = 10_000) -> Iterator[Figure]:
    rows, columns = np.indices((144, 180))
    masks = ((k, np.hypot(rows - 70, columns - 50 - k % 80) < 40) for k in range(frames))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "stack.tif"
        pb.write_masks(path, masks)
        ours = seconds(lambda: pb.read_shapes(path), repeats=1, warm_up=False)
        peer = seconds(lambda: decode([path]), repeats=1, warm_up=False)
    yield speed(f"read and check a TIFF of {frames:,} masks", ours, "Pillow, decoding only", peer)
