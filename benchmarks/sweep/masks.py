"""Morphing, filling and segmentation, at 96 × 96 pixels. Sizes count pairs or frames."""

from functools import cache

import cv2
import numpy as np
from bench_filling import blend

import pullback as pb
from sweep.cases import Case, Peer, each
from sweep.inputs import masks, pictures, shape_metric, shapes, walks
from sweep.outlines import DTW, in_turn


def keys(count):
    return dict(list(enumerate(masks(count + 1)))[::5])


def scenes(count):
    """(picture, a box around its figure)."""
    boxes = (cv2.boundingRect(mask.view(np.uint8)) for mask in masks(count))
    return list(zip(pictures(count), boxes, strict=True))


def grabcut(scene):
    colour = cv2.cvtColor(scene[0], cv2.COLOR_GRAY2RGB)
    return cv2.grabCut(colour, None, scene[1], None, None, 5, cv2.GC_INIT_WITH_RECT)


def chan_vese(scene):
    from skimage.segmentation import morphological_chan_vese

    return morphological_chan_vese(scene[0], 50, inside(scene))


def inside(scene):
    picture, (x, y, width, height) = scene
    mask = np.zeros(picture.shape, bool)
    mask[y : y + height, x : x + width] = True
    return mask


def evolved(scene):
    start = inside(scene)
    energy = pb.RegionEnergy.from_image(scene[0], start) + pb.EdgeEnergy(scene[0])
    return pb.evolve(start, energy, steps=50).shape


@cache
def segmenter():
    return pb.Segmenter().fit(walks(4))


BLEND = Peer("SciPy, blended distance maps", blend, inputs=keys)
BLENDED_STEPS = Peer(BLEND.name, in_turn(lambda a, b: blend({0: a, 9: b})), 10, inputs=masks)
GRABCUT = Peer("OpenCV GrabCut", each(grabcut), 10, inputs=scenes)

CASES = [
    Case("`morph`, 10 steps", 10, shapes, in_turn(pb.morph), BLENDED_STEPS),
    Case(
        "`ShapeMetric.morph`, 10 steps",
        5,
        shapes,
        in_turn(lambda a, b: shape_metric().morph(a, b)),
        BLENDED_STEPS,
    ),
    Case("`fill_masks` to `FilledMasks`, masks alone", 20, keys, pb.fill_masks, BLEND),
    Case(
        "`fill_frames` to `FilledFrame`, with frames",
        20,
        lambda n: (keys(n), pictures(n + 1)),
        lambda data: list(pb.fill_frames(*data)),
        GRABCUT,
    ),
    Case(
        "`evolve` to an `Evolution` under `RegionEnergy` and `EdgeEnergy`, 50 steps",
        3,
        scenes,
        each(evolved),
        Peer("scikit-image Chan-Vese", each(chan_vese), 10),
    ),
    Case("`Segmenter.fit`", 60, masks, pb.Segmenter().fit, DTW),
    Case("`Segmenter.segment`", 2, scenes, each(lambda s: segmenter().segment(*s)), GRABCUT),
    Case(
        "`Segmenter.follow`",
        5,
        pictures,
        lambda frames: list(segmenter().follow(frames, mask=masks(1)[0])),
        GRABCUT,
    ),
]
