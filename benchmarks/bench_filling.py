"""Filling masks between keys: error against a blend of distance maps, confidence, and speed."""

from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np
from harness import DATA, Figure, benchmark, seconds, speed
from scipy import ndimage
from scipy.stats import spearmanr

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
        filled = pb.fill_masks(keys_of(truth, step), **option)
        found = errors(filled, truth, step)
        ours.append(list(found.values()))
        doubts.append([1 - filled.confidence[k] for k in found])
        theirs.append(list(errors(blend(keys_of(truth, step)), truth, step).values()))
    error, baseline = (np.mean([np.mean(each) for each in side]) for side in (ours, theirs))
    gain = f"{1 - error / baseline:.0%} less"
    yield Figure(f"{work}: 1 - IoU", f"{error:.3f}", f"distance-map blend: {baseline:.3f}", gain)
    within = np.mean([spearmanr(*pair)[0] for pair in zip(ours, doubts, strict=True)])
    pooled = spearmanr(np.concatenate(ours), np.concatenate(doubts))[0]
    yield Figure(
        f"{work}: rank correlation of confidence and IoU",
        f"{within:.2f} within a sequence, {pooled:.2f} over all",
    )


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
def frame_rate() -> Iterator[Figure]:
    cv2.setNumThreads(1)
    truth, film = video("camel")
    keys = keys_of(truth[:17], 8)

    def grabcut() -> None:
        for mask, frame in zip(truth[1:4], film[1:4], strict=True):
            box = cv2.boundingRect(mask.astype(np.uint8))
            cv2.grabCut(frame, None, box, None, None, 5, cv2.GC_INIT_WITH_RECT)

    ours = seconds(lambda: pb.fill_masks(keys, film)) / 14
    yield speed("fill one 427×240 frame, with frames", ours, "GrabCut", seconds(grabcut, 1) / 3)
    ours, peer = seconds(lambda: pb.fill_masks(keys)) / 14, seconds(lambda: blend(keys)) / 14
    yield speed("fill one 427×240 frame, masks alone", ours, "distance-map blend", peer)
