"""The lineage table of the Cell Tracking Challenge: label, first frame, last frame, parent."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from pullback.data.shapes.linking import Objects
from pullback.io.guards import reading
from pullback.io.side_files import LINEAGE_FILES
from pullback.io.text import read_text


def read_parents(folder: Path) -> dict[int, int] | None:
    """The parent of each track that has one, or None if the folder has no lineage table."""
    for path in (folder / name for name in LINEAGE_FILES):
        if path.is_file():
            with reading(path, "rows of label, first frame, last frame and parent"):
                rows = np.array(read_text(path).split(), np.int64).reshape(-1, 4).tolist()
            return {label: parent for label, _, _, parent in rows if parent}
    return None


def unbroken_tracks(
    frames: Sequence[Objects], parents: Mapping[int, int]
) -> tuple[list[Objects], str]:
    """The objects and their table. The layout has no gaps: a track goes on as its own child."""
    rows: dict[int, list[int]] = {}
    latest: dict[int, int] = {}
    spare = max(max(each, default=0) for each in frames)
    renamed: list[Objects] = []
    for number, objects in enumerate(frames):
        for label in objects:
            if label not in latest:
                rows[label] = [number, number, latest.get(parents.get(label, 0), 0)]
                latest[label] = label
            elif rows[latest[label]][1] < number - 1:
                spare += 1
                rows[spare], latest[label] = [number, number, latest[label]], spare
            rows[latest[label]][1] = number
        renamed.append({latest[label]: mask for label, mask in objects.items()})
    return renamed, "".join("{} {} {} {}\n".format(key, *rows[key]) for key in sorted(rows))
