"""Single outlines, matches and fixed distances between them. Sizes count shapes."""

from functools import partial
from itertools import combinations, pairwise

import cv2
import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import directed_hausdorff
from sklearn.neighbors import NearestNeighbors

import pullback as pb
from sweep.cases import Case, Peer, each
from sweep.inputs import SIDE, masks, shapes


def warp(a, b):
    from dtaidistance import dtw_ndim

    return dtw_ndim.distance_fast(np.array(a.points), np.array(b.points))


def in_turn(function):
    """`function` on each shape and the next."""
    return lambda items: [function(a, b) for a, b in pairwise(items)]


def all_pairs(function):
    return lambda items: [function(a, b) for a, b in combinations(items, 2)]


def consecutive(items):
    return np.array(list(pairwise(range(len(items)))))


def filled(shape):
    rings = [np.rint(ring).astype(np.int32) for ring in shape.rings]
    return cv2.fillPoly(np.zeros((SIDE, SIDE), np.uint8), rings, 1)


def resampled(shape):
    arcs = np.linalg.norm(np.diff(shape.points, axis=0, prepend=0), axis=1).cumsum()
    return [np.interp(np.linspace(arcs[0], arcs[-1], 100), arcs, x) for x in shape.points.T]


def pixels(count):
    return masks(count).reshape(count, -1).astype(np.float32)


def label_images(count):
    return [mask * (1 + np.arange(SIDE)[:, None] // 24) for mask in masks(count)]


def measured(shape):
    fresh = shape.with_points(shape.points)
    return fresh.normals, fresh.area, fresh.perimeter, fresh.centroid


def opencv_measures(shape):
    ring = shape.points.astype(np.float32)
    return cv2.moments(ring), cv2.arcLength(ring, True)


def hausdorff(a, b):
    return max(directed_hausdorff(a.points, b.points), directed_hausdorff(b.points, a.points))


DTW = Peer("dtaidistance, from one start", in_turn(warp), 100, inputs=shapes)
NEAREST_POINTS = Peer(
    "SciPy KDTree of the vertices", in_turn(lambda a, b: KDTree(a.points).query(b.points)), 100
)
NEAREST_MASKS = Peer(
    "scikit-learn, on pixels", lambda X: NearestNeighbors().fit(X).kneighbors(), inputs=pixels
)

CASES = [
    Case(
        "`as_mask`",
        100,
        lambda n: masks(n) * np.uint8(255),
        each(pb.as_mask),
        Peer("OpenCV Otsu", each(lambda image: cv2.threshold(image, 0, 1, cv2.THRESH_OTSU))),
    ),
    Case(
        "`split_labels`",
        100,
        label_images,
        each(pb.split_labels),
        Peer("NumPy", each(lambda image: [image == k for k in np.unique(image)[1:]])),
    ),
    Case(
        "`Shape.from_mask`",
        100,
        masks,
        each(pb.Shape.from_mask),
        Peer(
            "OpenCV, on whole pixels",
            each(
                lambda m: cv2.findContours(m.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
            ),
        ),
    ),
    Case(
        "`Shape.to_mask`",
        100,
        shapes,
        each(lambda shape: shape.to_mask((SIDE, SIDE))),
        Peer("OpenCV fillPoly", each(filled)),
    ),
    Case(
        "`Shape`, its normals, area, perimeter and centroid",
        100,
        shapes,
        each(measured),
        Peer("OpenCV, with no normals", each(opencv_measures)),
    ),
    Case(
        "`Shape.resample`",
        100,
        shapes,
        each(lambda shape: shape.resample(100)),
        Peer("NumPy interp", each(resampled)),
    ),
    Case("`Shape.locate`", 100, shapes, in_turn(lambda a, b: a.locate(b.points)), NEAREST_POINTS),
    Case("`match`", 100, shapes, in_turn(pb.match), DTW),
    Case(
        "`match` and `Match.map`",
        100,
        shapes,
        in_turn(lambda a, b: pb.match(a, b).map(a.points)),
        DTW,
    ),
    Case("`match_pairs`", 100, shapes, lambda s: list(pb.match_pairs(s, consecutive(s))), DTW),
    Case("`match_energies`", 100, shapes, lambda s: pb.match_energies(s, consecutive(s)), DTW),
    *(
        Case(
            f"all pairs, `{type(metric).__name__}`",
            20,
            shapes,
            partial(pb.pairwise_distances, metric=metric),
            Peer(name, all_pairs(function), 30, 2, inputs),
        )
        for metric, name, function, inputs in (
            (pb.ElasticDistance(), "dtaidistance, from one start", warp, shapes),
            (pb.HausdorffDistance(), "SciPy, between vertices", hausdorff, shapes),
            (pb.SymmetricDifference(), "NumPy, on pixels", lambda a, b: (a ^ b).sum(), masks),
        )
    ),
    Case("`nearest_neighbors` of shapes", 100, shapes, pb.nearest_neighbors, NEAREST_MASKS),
    Case("`DiffusionDistance.fit`", 100, shapes, pb.DiffusionDistance().fit, NEAREST_MASKS),
]
