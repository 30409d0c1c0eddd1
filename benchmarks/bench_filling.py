"""Filling masks between keys: error against a blend of distance maps, confidence, and speed."""

from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np
import tifffile
from harness import DATA, Figure, benchmark, seconds, speed
from scipy import ndimage

import pullback as pb

SHAPES = DATA / "shapes"
VIDEOS = ("dance-twirl", "camel", "blackswan")


def blend(keys: dict) -> dict:
    """The baseline: signed distance maps, moved with the centroid and mixed in proportion."""
    filled = dict(keys)
    for first, last in pairwise(keys):
        ends = keys[first], keys[last]
        a, b = (
            ndimage.distance_transform_edt(m) - ndimage.distance_transform_edt(~m) for m in ends
        )
        travel = np.subtract(*map(ndimage.center_of_mass, ends[::-1]))
        for number in range(first + 1, last):
            t = (number - first) / (last - first)
            mixed = (1 - t) * ndimage.shift(a, t * travel, order=1, mode="nearest")
            mixed += t * ndimage.shift(b, (t - 1) * travel, order=1, mode="nearest")
            filled[number] = mixed > 0
    return filled


def keys_of(truth: np.ndarray, step: int) -> dict:
    return {k: truth[k] for k in range(0, len(truth), step)}


def errors(filled: dict, truth: np.ndarray, step: int) -> dict:
    """1 - IoU on each frame that is not a key."""
    return {k: (m ^ truth[k]).sum() / (m | truth[k]).sum() for k, m in filled.items() if k % step}


def compare(work: str, truths: list, step: int, options: list[dict]) -> Iterator[Figure]:
    """The mean error over the sequences, and how well the confidence ranks their frames."""
    ours, theirs, doubts = [], [], []
    for truth, option in zip(truths, options, strict=True):
        filled = pb.fill_masks(keys_of(truth, step), extend=False, **option)
        found = errors(filled, truth, step)
        ours.append(list(found.values()))
        doubts.append([1 - filled.confidence[k] for k in found])
        theirs.append(list(errors(blend(keys_of(truth, step)), truth, step).values()))
    error, baseline = (np.mean([np.mean(each) for each in side]) for side in (ours, theirs))
    gain = f"{abs(1 - error / baseline):.0%} {'less' if error < baseline else 'more'}"
    expected = 1 - np.mean([np.mean(each) for each in doubts])
    shown = f"{error:.3f}, and {1 - expected:.3f} by its confidence"
    yield Figure(f"{work}: 1 - IoU", shown, f"distance-map blend: {baseline:.3f}", gain)


def video(name: str) -> tuple[np.ndarray, list]:
    masks = pb.read_shapes(SHAPES / "davis" / "masks" / f"{name}.tif").masks(0)
    return masks, list(pb.open_frames(SHAPES / "davis" / "frames" / name))


@benchmark
def davis() -> Iterator[Figure]:
    truths, films = zip(*map(video, VIDEOS), strict=True)
    yield from compare("fill DAVIS, every 8th kept, masks alone", truths, 8, [{}] * len(films))
    options = [{"frames": film} for film in films]
    yield from compare("fill DAVIS, every 8th kept, with frames", truths, 8, options)


@benchmark
def weizmann() -> Iterator[Figure]:
    """The metric is fitted on all actions of the other eight people."""
    cases = pb.read_shapes(SHAPES / "weizmann_actions" / "labels.csv")
    people, actions = cases.labels["person"], cases.labels["action"]
    for person, chosen in (("daria", ["jack", "wave2", "walk"]), ("shahar", actions)):
        metric = pb.ShapeMetric(turning=None).fit(cases[np.flatnonzero(people != person)])
        own = np.flatnonzero((people == person) & np.isin(actions, chosen))
        truths = [cases.masks(case) for case in own]
        work = f"fill {len(own)} Weizmann actions of {person}, every 6th kept"
        yield from compare(f"{work}, masks alone", truths, 6, [{}] * len(own))
        yield from compare(f"{work}, with a metric", truths, 6, [{"metric": metric}] * len(own))


@benchmark
def one_object_films() -> Iterator[Figure]:
    """The metric is fitted on the half of each film that is not filled."""
    fish = pb.read_shapes(SHAPES / "mpeg7_bream" / "labels.csv").masks(0)
    edge = np.array([frame[..., 0] > 0 for frame in pb.open_frames(DATA / "cells" / "ptk1")])
    for name, films, step in (
        ("the bream", [fish], 8),
        ("the ptk1 cell", [edge], 4),
        ("DAVIS's first halves", [video(name)[0] for name in VIDEOS], 8),
    ):
        truths = [film[: len(film) // 2] for film in films]
        metric = pb.ShapeMetric(turning=None).fit([film[len(film) // 2 :] for film in films])
        for way, option in ("masks alone", {}), ("with a metric", {"metric": metric}):
            work = f"fill {name}, every {step}th kept, {way}"
            yield from compare(work, truths, step, [option] * len(films))


def best_overlaps(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each true object's IoU with the found one that fits it best, whatever their labels."""
    counts = np.zeros((truth.max() + 1, found.max() + 1))
    np.add.at(counts, (truth, found), 1)
    unions = counts.sum(axis=1, keepdims=True) + counts.sum(axis=0) - counts
    return (counts / unions.clip(1))[1:, 1:].max(axis=1)[counts[1:].any(axis=1)]


@benchmark
def hela() -> Iterator[Figure]:
    """The labels are numbered anew in each frame. The metric is fitted on the linked film."""
    truth = tifffile.imread(DATA / "cells" / "hela_unlinked.tif")
    keys, between = keys_of(truth, 8), [k for k in range(16) if k % 8]
    metric = pb.ShapeMetric(turning=None).fit([pb.link_labels(truth).labels])

    def score(masks: dict) -> float:
        return np.mean([best_overlaps(masks[k], truth[k]).mean() for k in between])

    last, nearest = (score({k: keys[8 * pick(k / 8)] for k in between}) for pick in (int, round))
    for way, option in ("masks alone", None), ("with a metric", metric):
        filled = pb.fill_masks(keys, metric=option)
        confidence = np.mean([filled.confidence[k] for k in between])
        yield Figure(
            f"fill unlinked HeLa nuclei, every 8th kept, {way}: IoU of each nucleus",
            f"{score(filled):.3f}, at a confidence of {confidence:.2f}",
            f"copying the last key: {last:.3f}; the nearest: {nearest:.3f}",
        )


@benchmark
def frame_rate() -> Iterator[Figure]:
    cv2.setNumThreads(1)
    truth, film = video("camel")
    keys = keys_of(truth[:17], 8)

    def grabcut() -> None:
        for mask, frame in zip(truth[1:4], film[1:4], strict=True):
            box = cv2.boundingRect(mask.astype(np.uint8))
            cv2.grabCut(frame, None, box, None, None, 5, cv2.GC_INIT_WITH_RECT)

    ours = seconds(lambda: pb.fill_masks(keys, film, extend=False)) / 14
    yield speed("fill one 427×240 frame, with frames", ours, "GrabCut", seconds(grabcut, 1) / 3)
    ours, peer = seconds(lambda: pb.fill_masks(keys)) / 14, seconds(lambda: blend(keys)) / 14
    yield speed("fill one 427×240 frame, masks alone", ours, "distance-map blend", peer)
