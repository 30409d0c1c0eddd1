"""Segmentation with a shape prior: horses from their boxes, and people behind a bar."""

import csv

import numpy as np
from bench_filling import VIDEOS, video
from harness import DATA, Figure, benchmark, seconds, speed

import pullback as pb
from pullback.io.media.frames import read_image
from pullback.vision.pictures import box_of

UNSEEN_PEOPLE = ("eli", "moshe", "shahar")
BARS = {"background-coloured": 0.0, "grey": 0.5}
NOISE = 0.3


def iou(found, truths):
    return np.mean([(a & b).sum() / (a | b).sum() for a, b in zip(found, truths, strict=True)])


def grabcut(image, box):
    import cv2

    cv2.setRNGSeed(0)
    labels = np.zeros(image.shape[:2], np.uint8)
    cv2.grabCut(image, labels, box, np.zeros((1, 65)), np.zeros((1, 65)), 5, cv2.GC_INIT_WITH_RECT)
    return labels % 2 == 1


@benchmark
def horses():
    folder = DATA / "shapes" / "weizmann_horses"
    masks, images = {"train": [], "test": []}, []
    for row in csv.DictReader((folder / "labels.csv").read_text().splitlines()):
        masks[row["split"]].append(read_image(folder / row["path"])[..., 0] > 0)
        if row["split"] == "test":
            images.append(read_image(folder / row["image"]))
    segmenter, boxes = pb.Segmenter().fit(masks["train"]), list(map(box_of, masks["test"]))

    def score_and_time(method):
        method(images[0], boxes[0])
        found = []
        taken = seconds(lambda: found.extend(map(method, images, boxes)), 1, warm_up=False)
        return iou(found, masks["test"]), taken / len(images)

    (ours, our_time), (peer, peer_time) = map(score_and_time, (segmenter.segment, grabcut))
    yield Figure("60 test horses from tight boxes, IoU", f"{ours:.3f}", f"GrabCut: {peer:.3f}")
    yield speed("one horse from its box", our_time, "GrabCut, 5 rounds", peer_time)


@benchmark
def following():
    """The prior is fitted on the other two videos. A cut to one of those loses the object."""
    videos = list(map(video, VIDEOS))
    found, copied, confidence, flagged = [], [], [], 0
    for k, (truth, film) in enumerate(videos):
        segmenter = pb.Segmenter().fit([videos[k - n][0][::3] for n in (1, 2)])
        masks = segmenter.follow([*film[:40], videos[k - 1][1][0]], mask=truth[0])
        found.append(iou(list(masks)[1:40], truth[1:40]))
        copied.append(iou([truth[0]] * 39, truth[1:40]))
        confidence.append(np.mean(masks.confidence[1:40]))
        flagged += masks.confidence[40] == 0 and min(masks.confidence[:40]) > 0
    work = "follow DAVIS from the first mask, 40 frames"
    yield Figure(
        f"{work}: 1 - IoU", f"{1 - np.mean(found):.3f}", f"first mask: {1 - np.mean(copied):.3f}"
    )
    yield Figure(
        f"{work}: mean confidence", f"{np.mean(confidence):.2f}", f"true IoU: {np.mean(found):.2f}"
    )
    yield Figure(f"{work}: flagged as lost at a cut, and not before", f"{flagged} of {len(videos)}")


def behind_a_bar(mask, level, rng):
    """A noisy picture of a mask, with a level bar over a fifth of its area."""
    start = rng.uniform(0, 0.8)
    top, bottom = np.quantile(np.nonzero(mask)[0], [start, start + 0.2]).astype(int)
    image = mask.astype(float)
    image[top:bottom] = level
    return image + rng.normal(0, NOISE, mask.shape)


def without_prior(image, box):
    """H¹ evolution from the box, on grey levels and length."""
    x, y, width, height = box
    start = np.zeros(image.shape, bool)
    start[y : y + height, x : x + width] = True
    energy = pb.RegionEnergy.from_image(image, start) + 2 * pb.EdgeEnergy()
    return pb.evolve(start, energy, "h1", steps=100).shape.to_mask(image.shape) & start


@benchmark
def hidden_people():
    shapes = pb.read_shapes(DATA / "shapes" / "weizmann_actions" / "labels.csv")
    is_unseen = np.isin(shapes.labels["person"], UNSEEN_PEOPLE)
    training, unseen = shapes[~is_unseen].frames(), shapes[is_unseen].frames()
    rng = np.random.default_rng(0)
    truths = [unseen.masks(case) for case in rng.choice(len(unseen), 45, replace=False)]
    boxes = list(map(box_of, truths))
    mean = pb.MeanModes(invariance=("translation", "scale")).fit(training[::10])
    ours = pb.Segmenter().fit(training).segment
    peers = {
        "no prior": without_prior,
        "mean + modes": pb.Segmenter(mean).fit(training[::10]).segment,
        "training shapes under H¹": pb.Segmenter("h1").fit(training).segment,
    }
    for name, level in BARS.items():
        images = [behind_a_bar(truth, level, rng) for truth in truths]
        error = 1 - iou(map(ours, images, boxes), truths)
        theirs = "; ".join(
            f"{peer}: {1 - iou(map(method, images, boxes), truths):.3f}"
            for peer, method in peers.items()
        )
        yield Figure(f"unseen people behind a {name} bar, 1 - IoU", f"{error:.3f}", theirs)
