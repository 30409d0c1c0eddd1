"""Comparing shapes: retrieval, classification, and the mean and its modes."""

import time
from collections.abc import Iterator

import numpy as np
from harness import DATA, Figure, benchmark, duration, printed_only, seconds, speed
from joblib import parallel_config

import pullback as pb

SHAPES = DATA / "shapes"


def mpeg7() -> tuple[pb.ShapeSet, np.ndarray]:
    shapes = pb.read_shapes(SHAPES / "mpeg7/labels.csv")
    return shapes, shapes.labels["class"]


@benchmark
def bullseye() -> Iterator[Figure]:
    shapes, y = mpeg7()
    for metric in ("elastic", "diffusion"):
        pb.nearest_neighbors(shapes[:8], metric=metric)
        start = time.process_time()
        _, found = pb.nearest_neighbors(shapes, k=39, metric=metric)
        taken = time.process_time() - start
        # By the protocol, a shape is the first of its own 40 results.
        score = ((y[found] == y[:, None]).sum(axis=1) + 1).mean() / 20
        yield Figure(
            f"MPEG-7 bullseye from masks, {metric}",
            f"{score:.2%} in {duration(taken)}",
            "published: inner distance 85.4%, graph transduction 91.6%",
        )


@benchmark
def leaving_one_out() -> Iterator[Figure]:
    for name, column in (
        ("mpeg7", "class"),
        ("hearts_momocs", "author"),
        ("hands_stegmann", "person"),
    ):
        shapes = pb.read_shapes(SHAPES / name / "labels.csv")
        y = shapes.labels[column]
        predicted = pb.ShapeClassifier().fit(shapes, y).leave_one_out()
        _, found = pb.nearest_neighbors(shapes, metric="symmetric_difference:translation,scale")
        yield Figure(
            f"ShapeClassifier on {name} by {column}, one left out",
            f"{np.mean(predicted == y):.1%}",
            f"nearest by symmetric difference: {np.mean(y[found[:, 0]] == y):.1%}",
        )


@benchmark
@printed_only
def shortlist_recall() -> Iterator[Figure]:
    shapes, _ = mpeg7()
    # By distance, not by index, since the set has identical shapes. The first is the query itself.
    exact = np.sort(pb.pairwise_distances(shapes[::7], shapes))[:, 1:]
    for k in (1, 5):
        found = pb.nearest_neighbors(shapes, k=k)[0][::7]
        recall = (found <= exact[:, k - 1 : k] * (1 + 1e-5) + 1e-9).mean()
        yield Figure(f"MPEG-7, share of the {k} nearest that the shortlist finds", f"{recall:.1%}")


@benchmark
@printed_only
def mean_and_modes() -> Iterator[Figure]:
    from fdasrsf import fdacurve

    hearts = [
        each.resample(40) for each in pb.read_shapes(SHAPES / "hearts_momocs/labels.csv")[:50]
    ]

    def peer() -> None:
        curves = fdacurve(np.stack([each.points.T for each in hearts], axis=2), mode="C", N=40)
        # Work in other processes would be missing from its CPU time.
        with parallel_config(backend="sequential"):
            curves.karcher_mean()
            curves.shape_pca()

    ours = seconds(lambda: pb.MeanModes().fit(hearts))
    theirs = seconds(peer, repeats=1, warm_up=False)
    yield speed("mean and PCA of 50 closed outlines, 40 points", ours, "fdasrsf", theirs)
