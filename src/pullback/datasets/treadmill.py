"""A synthetic set of walks with the design of the CMU MoBo database, which it does not contain."""

from itertools import product

import numpy as np

from pullback.core.counts import check_count
from pullback.core.parallel import run_tasks
from pullback.data.shapes.collection import ShapeSet
from pullback.data.shapes.packed import pack
from pullback.data.shapes.tracks import Track
from pullback.datasets.walker import GAITS, Walker

VIEWS = (0, 45, 90, 150, 210, 270)
_SIZE = 96


def synthetic_walks(people: int = 25, frames: int = 90, n_jobs: int | None = None) -> ShapeSet:
    """Generated people × 4 gaits × 6 views, with the labels "person", "action" and "view".

    As on a treadmill with six cameras, all views show the same take. Views are in degrees.

    Args:
        people: How many.
        frames: In each walk.
        n_jobs: Workers, as in joblib.

    Returns:
        24 sequences of 96 × 96 masks for each person.

    Examples:
        >>> walks = pb.synthetic_walks(people=1, frames=2)
        >>> len(walks), list(walks.labels)
        (24, ['person', 'action', 'view'])
    """
    check_count(people, "people")
    design = list(product(range(people), GAITS, VIEWS))
    tracks = run_tasks(_walk, [(*each, frames) for each in design], n_jobs, "Drawing walks")
    columns = map(np.array, zip(*design, strict=True))
    names = np.array([f"synthetic/{person}/{gait}/{view}" for person, gait, view in design])
    labels = dict(zip(("person", "action", "view"), columns, strict=True))
    return ShapeSet(list(tracks), names, labels)


def _walk(person: int, gait: str, view: int, frames: int) -> Track:
    take = person * len(GAITS) + list(GAITS).index(gait)
    masks = Walker.person(person).masks(frames, gait, view, _SIZE, seed=take)
    return Track([pack(mask) for mask in masks], is_sequence=True, size=(_SIZE, _SIZE))
