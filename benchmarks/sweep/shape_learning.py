"""What is learned from shapes, and transport along them. Sizes count shapes or fields."""

from functools import cache

import numpy as np
from scipy.spatial import procrustes
from sklearn.decomposition import PCA
from sklearn.svm import SVC

import pullback as pb
from sweep.cases import Case, Count, Peer, each
from sweep.inputs import FRAMES, labels, local_metric, shape_metric, shapes, walks
from sweep.outlines import DTW, in_turn, pixels, resampled


def aligned(items):
    outlines = [np.transpose(resampled(shape)) for shape in items]
    return np.array([procrustes(outlines[0], outline)[1].ravel() for outline in outlines])


@cache
def fitted(make, inputs):
    return make().fit(inputs(100), labels(100))


def local_pca(shape):
    """The last step of `at` alone: the PCA of 100 deformations that are already in place."""
    return np.linalg.svd(local_metric().sample(100).reshape(100, -1), full_matrices=False)


def fields(count):
    return local_metric().sample(count)


def in_sequences(count):
    return [shapes(count)[start : start + FRAMES] for start in range(0, count, FRAMES)]


PROCRUSTES = Peer("SciPy procrustes", aligned, 100)
PROJECTION = Count(
    "one product with the modes",
    lambda data: 2 * len(data) * local_metric().modes.size,
)

CASES = [
    Case(
        "`MeanModes.fit`",
        100,
        shapes,
        pb.MeanModes().fit,
        Peer("SciPy procrustes and PCA, with no matching", lambda s: PCA(20).fit(aligned(s))),
    ),
    *(
        Case(f"`MeanModes.{name}`", 100, shapes, run, PROCRUSTES)
        for name, run in (
            ("transform", lambda items: fitted(pb.MeanModes, shapes).transform(items)),
            ("project", each(lambda shape: fitted(pb.MeanModes, shapes).project(shape))),
        )
    ),
    Case(
        "`ShapeClassifier.fit`",
        100,
        shapes,
        lambda items: pb.ShapeClassifier().fit(items, labels(len(items))),
        Peer("scikit-learn SVC, on pixels", lambda X: SVC().fit(X, labels(len(X))), inputs=pixels),
    ),
    Case(
        "`ShapeClassifier.predict`",
        30,
        shapes,
        lambda items: fitted(pb.ShapeClassifier, shapes).predict(items),
        Peer(
            "scikit-learn SVC, on pixels", lambda X: fitted(SVC, pixels).predict(X), inputs=pixels
        ),
    ),
    Case("`ShapeMetric.fit`", 300, lambda n: walks(n // FRAMES), pb.ShapeMetric().fit, DTW),
    *(
        Case(f"`ShapeMetric.{name}`", 20, shapes, run, peer)
        for name, run, peer in (
            (
                "at",
                each(lambda shape: shape_metric().at(shape)),
                Peer("NumPy SVD of 100 fields", each(local_pca), 20),
            ),
            ("distribution", each(lambda shape: shape_metric().distribution(shape)), DTW),
            ("distance", in_turn(lambda a, b: shape_metric().distance(a, b)), DTW),
            ("coefficients", lambda items: shape_metric().coefficients(items), DTW),
        )
    ),
    Case("`ShapeMetric.score`", FRAMES, in_sequences, lambda s: shape_metric().score(s), DTW),
    Case(
        "`ShapeMetric.correspond` and `Correspondence.map`",
        20,
        shapes,
        in_turn(lambda a, b: shape_metric().correspond(a, b).map(a.points)),
        DTW,
    ),
    Case("`LocalMetric.sample`", 500, range, lambda n: local_metric().sample(len(n)), PROJECTION),
    *(
        Case(
            f"`LocalMetric.{method}`",
            500,
            fields,
            lambda data, method=method: getattr(local_metric(), method)(data),
            PROJECTION,
        )
        for method in ("scores", "norm", "log_probability", "gradient")
    ),
    Case(
        "`covariant_derivative`",
        20,
        shapes,
        lambda items: pb.covariant_derivative(items, [shape.normals for shape in items]),
        DTW,
    ),
    Case(
        "`parallel_transport` under `turning_connection`",
        20,
        shapes,
        lambda items: pb.parallel_transport(items, items[0].normals, pb.turning_connection(1.0)),
        DTW,
    ),
]
