"""Which object of one key is which of the next, where the labels do not say so."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from pullback.data.shapes.linking import Objects, labels_persist, link_objects
from pullback.data.shapes.packed import PackedMask, as_bytes, pack_parts

# A label with more parts than this is a crowd, whose members move each on its own.
_MAX_PARTS = 16


class Family(NamedTuple):
    """The tracks of one object at the two ends of a gap: none, one, or in the end two daughters."""

    before: list[int]
    after: list[int]


def find_tracks(keys: Sequence[Objects]) -> tuple[list[Objects], list[dict[int, int]], bool]:
    """Each key's masks by track, each key's label for each track, and whether those change."""
    if not labels_persist(keys):
        linked = link_objects(keys, max_gap=0)[0]
        labels = [dict(zip(*pair, strict=True)) for pair in zip(linked, keys, strict=True)]
        return linked, labels, True
    tracks: dict[tuple[int, int], int] = {}
    objects: list[dict[int, PackedMask]] = [{} for _ in keys]
    values: list[dict[int, int]] = [{} for _ in keys]
    for label in sorted({label for key in keys for label in key}):
        for key, members in enumerate(_members([key.get(label) for key in keys])):
            for member, mask in members.items():
                track = tracks.setdefault((label, member), len(tracks))
                objects[key][track], values[key][track] = mask, label
    return list(objects), values, False


def families(before: Objects, after: Objects) -> list[Family]:
    """Every object that either of two keys shows. A mother may pass her label on to a daughter."""
    found = defaultdict(lambda: Family([], []), {track: Family([track], []) for track in before})
    mothers: dict[int, int] = {}
    if before and len(after) > 1 and after.keys() - before:
        (old, new), parents = link_objects([before, after], max_gap=0)
        tracks = dict(zip(new, after, strict=True))
        old_tracks = dict(zip(old, before, strict=True))
        for parent in set(parents.values()):
            mother = old_tracks[parent]
            daughters = {tracks[d] for d in new if parents.get(d) == parent}
            if daughters & before.keys() == {mother} & after.keys():
                mothers |= dict.fromkeys(daughters, mother)
    for track in after:
        found[mothers.get(track, track)].after.append(track)
    return list(found.values())


def _members(masks: Sequence[PackedMask | None]) -> Sequence[Objects]:
    """One label's masks as they are, or if they show a crowd, its linked parts."""
    parts = [cv2.connectedComponents(as_bytes(m.crop()))[0] - 1 for m in masks if m]
    if max(parts) <= _MAX_PARTS:
        return [{0: mask} if mask else {} for mask in masks]
    crowds = [pack_parts(mask) if mask else {} for mask in masks]
    # A body among specks is known by its size, however far it has moved.
    bodies = {key: _body(crowd) for key, crowd in enumerate(crowds) if crowd}
    kept = {key: crowds[key].pop(body) for key, body in bodies.items() if all(bodies.values())}
    linked = link_objects(crowds, max_gap=0)[0]
    return [{0: kept[key], **each} if key in kept else each for key, each in enumerate(linked)]


def _body(parts: Objects) -> int:
    """The part that holds most of the area, or else 0."""
    areas = {part: np.count_nonzero(mask.crop()) for part, mask in parts.items()}
    half = sum(areas.values()) / 2
    return next((part for part, area in areas.items() if area > half), 0)
