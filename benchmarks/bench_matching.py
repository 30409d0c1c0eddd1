"""Tracing and matching outlines: speed, landmark error, and real video masks."""

import csv
from collections.abc import Iterator
from functools import partial
from itertools import pairwise, permutations

import numpy as np
from harness import DATA, Figure, benchmark, printed_only, seconds, speed
from PIL import Image, ImageSequence

import pullback as pb
from pullback.shapes.matching.pairs import match_energies, match_pairs

SHAPES = DATA / "shapes"


def rows_of(name: str) -> list[dict[str, str]]:
    with (SHAPES / name).open() as stream:
        return list(csv.DictReader(stream))


def masks_of(folder: str, row: dict[str, str]) -> list[np.ndarray]:
    with Image.open(SHAPES / folder / row["path"]) as stack:
        return [np.array(page) > 0 for page in ImageSequence.Iterator(stack)]


def percent_error(mapped: np.ndarray, truth: np.ndarray, target: pb.Shape) -> float:
    return 100 * np.linalg.norm(mapped - truth, axis=1).mean() / target.perimeter


def largest_ring(shape: pb.Shape) -> pb.Shape:
    return shape.select_rings(shape.ring_areas == shape.ring_areas.max())


@benchmark
def consecutive_frames() -> Iterator[Figure]:
    from dtaidistance import dtw_ndim

    sequences = rows_of("weizmann_actions/labels.csv")[::9]
    frames = [masks_of("weizmann_actions", row)[10:12] for row in sequences]
    shapes = [largest_ring(pb.Shape.from_mask(m)).resample(200) for two in frames for m in two]
    pairs = list(zip(shapes[::2], shapes[1::2], strict=True))

    def warp(starts: int) -> None:
        for a, b in pairs:
            for start in range(starts):
                dtw_ndim.distance_fast(a.points, np.roll(b.points, start, axis=0))

    # The peer warps open curves under a plainer energy. Only every start solves a closed one.
    once, every = (seconds(partial(warp, starts), repeats=2) / len(pairs) for starts in (1, 200))
    many = pairs * 50
    indices = np.tile(np.arange(len(shapes)).reshape(-1, 2), (50, 1))
    for work, run in {
        "one match of consecutive frames, 200 points": lambda: [pb.match(a, b) for a, b in many],
        "the same, with its field": lambda: [pb.match(a, b).field for a, b in many],
        "the same, at 200 samples": lambda: [pb.match(a, b, samples=200) for a, b in many],
        "the same, in bulk": lambda: match_energies(shapes, indices),
    }.items():
        taken = seconds(run) / len(many)
        yield speed(work, taken, "dtaidistance from one start", once)
    yield speed(work, taken, "dtaidistance from every start", every)


@benchmark
@printed_only
def tracing() -> Iterator[Figure]:
    import cv2
    from contourpy import contour_generator

    masks = masks_of("weizmann_actions", rows_of("weizmann_actions/labels.csv")[0])
    ours = seconds(lambda: [pb.Shape.from_mask(mask) for mask in masks]) / len(masks)
    for name, trace in {
        "contourpy": lambda mask: contour_generator(z=mask).lines(0.5),
        "OpenCV, on whole pixels": lambda mask: cv2.findContours(
            mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
        ),
    }.items():
        peer = seconds(lambda trace=trace: [trace(mask) for mask in masks]) / len(masks)
        yield speed("outline of a 180×144 mask", ours, name, peer)


@benchmark
def hands() -> Iterator[Figure]:
    """The given vertices are the landmarks, so the matcher sees only random other places."""
    rng = np.random.default_rng(0)
    landmarks = [
        np.loadtxt(SHAPES / "hands_stegmann" / row["path"], delimiter=",", skiprows=1)
        for row in rows_of("hands_stegmann/labels.csv")
    ]
    shapes = []
    for given in map(pb.Shape.from_points, landmarks):
        count = rng.integers(150, 251)
        arcs = np.sort(rng.uniform(0, given.perimeter, count))
        points = given.interpolate(given.points, given.positions_at(np.zeros(count, int), arcs))
        listed = np.roll(points, rng.integers(count), axis=0)[:: rng.choice([-1, 1])]
        shapes.append(pb.Shape.from_points(listed))
    pairs = list(permutations(range(len(shapes)), 2))
    ours, nearest = [], []
    for (i, j), found in zip(pairs, match_pairs(shapes, pairs), strict=True):
        a, b = shapes[i], shapes[j]
        closest = b.interpolate(b.points, b.locate(landmarks[i] - a.centroid + b.centroid))
        ours.append(percent_error(found.map(landmarks[i]), landmarks[j], b))
        nearest.append(percent_error(closest, landmarks[j], b))
    yield Figure(
        f"hands, {len(pairs):,} ordered pairs matched directly: landmark error / perimeter",
        f"{np.mean(ours):.2f}%",
        f"nearest point: {np.mean(nearest):.2f}%",
    )


def elastic_map(a: pb.Shape, b: pb.Shape, points: np.ndarray, count: int) -> np.ndarray:
    """Where fdasrsf's elastic match sends `points`. Like ours, it leaves the shapes upright."""
    from fdasrsf import curve_functions as elastic

    a, b = a.resample(count), b.resample(count)
    qa, qb = (elastic.curve_to_q(np.vstack([s.points, s.points[:1]]).T)[0] for s in (a, b))
    best, _, warp = elastic.find_rotation_and_seed_unique(qa, qb, closed=1, rotation=False)

    # It does not return the start that it chose, so find the one that gives its result.
    def miss(start: int) -> float:
        curve = elastic.q_to_curve(elastic.shift_f(qb, start))
        warped = elastic.curve_to_q(elastic.group_action_by_gamma_coord(curve, warp))[0]
        return np.linalg.norm(warped - best)

    start = min(range(0, count + 2, 4), key=miss)
    positions = count * np.interp(a.locate(points), np.arange(count + 1), warp)
    return b.interpolate(b.points, (positions - start) % count)


@benchmark
def hearts() -> Iterator[Figure]:
    outlines: dict[str, list[tuple[float, float]]] = {}
    for row in rows_of("hearts_momocs/outlines.csv"):
        outlines.setdefault(row["id"], []).append((float(row["x"]), float(row["y"])))
    rows, rng = rows_of("hearts_momocs/labels.csv"), np.random.default_rng(0)
    shapes = [pb.Shape.from_points(outlines[row["id"]]) for row in rows]
    marks = [
        np.array([outlines[row["id"]][int(row[f"landmark{k}"])] for k in range(4)]) for row in rows
    ]
    ours, peer = [], []
    for i, j in rng.permutation(len(shapes))[:60].reshape(-1, 2):
        a, b = shapes[i], shapes[j]
        ours.append(percent_error(pb.match(a, b).map(marks[i]), marks[j], b))
        peer.append(percent_error(elastic_map(a, b, marks[i], 80), marks[j], b))
    yield Figure(
        f"hearts, {len(ours)} random pairs: landmark error / perimeter",
        f"{np.mean(ours):.2f}%",
        f"fdasrsf at 80 points: {np.mean(peer):.2f}%",
    )


@benchmark
@printed_only
def davis() -> Iterator[Figure]:
    returns, vanished, changes = [], [], 0
    for row in rows_of("davis/labels.csv"):
        for a, b in pairwise(map(pb.Shape.from_mask, masks_of("davis", row))):
            there, back = pb.match(a, b), pb.match(b, a)
            home = a.interpolate(a.points, back.map_positions(there.positions))
            returns.append(np.linalg.norm(home - a.points, axis=1)[~there.vanished].mean())
            vanished.append(there.vanished.mean())
            changes += len(a.offsets) != len(b.offsets)
    yield Figure(
        f"DAVIS, {len(returns)} consecutive masks, {changes} changing their number of rings: "
        "miss after matching there and back",
        f"{np.mean(returns):.2f} px, worst pair {np.max(returns):.2f} px; "
        f"{np.mean(vanished):.1%} of points vanish",
    )
