"""One small fitted object of each kind, with a way to get numbers out of it.

Run this file to save the kinds that models/ lacks. Files already there stand for users' files.
"""

from pathlib import Path

import numpy as np

import pullback as pb

FOLDER = Path(__file__).parent / "models"
LABELS = np.array(["01", "é"] * 4)


def recordings():
    X = np.random.default_rng(0).normal(size=(8, 1, 48))
    X[::2, :, 1:] += 0.9 * X[::2, :, :-1]
    return X


def masks():
    """An ellipse that grows wider."""
    y, x = np.mgrid[-12:13, -12:13]
    return np.array([(x / width) ** 2 + (y / 7) ** 2 < 1 for width in (5, 6, 7.5, 9)])


def models(X):
    return pb.fit_ar(X, order=2)


def log_spectral(fitted, X):
    return pb.pairwise_distances(fitted, models(X), "log_spectral")


def learned(metric, X):
    return pb.pairwise_distances(models(X), metric=metric)


def transformed(estimator, X):
    return estimator.transform(models(X))


#: name: (what makes the input, what fits the object to it, what uses the object on it)
KINDS = {
    "ar_models": (recordings, models, log_spectral),
    "arma_models": (recordings, lambda X: pb.to_arma(models(X)), log_spectral),
    "state_space_models": (recordings, lambda X: pb.to_state_space(models(X)), log_spectral),
    "volume_metric": (recordings, lambda X: pb.PullbackMetric().fit(models(X)), learned),
    "labelled_metric": (recordings, lambda X: pb.PullbackMetric().fit(models(X), LABELS), learned),
    "dynamics_classifier": (
        recordings,
        lambda X: pb.DynamicsClassifier().fit(X, LABELS),
        lambda classifier, X: classifier.predict_proba(X[:, :, ::-1]),
    ),
    "clustering": (
        recordings,
        lambda X: pb.Clustering(n_clusters=2, metric="log_spectral").fit(models(X)),
        lambda clustering, X: clustering.predict(models(X)),
    ),
    "distance_kernel": (recordings, lambda X: pb.DistanceKernel().fit(models(X)), transformed),
    "distance_embedding": (
        recordings,
        lambda X: pb.DistanceEmbedding("martin").fit(models(X)),
        transformed,
    ),
    "shape": (masks, lambda X: pb.Shape.from_mask(X[0]), lambda shape, X: shape.normals),
    "many_shapes": (
        masks,
        lambda X: [None, *map(pb.Shape.from_mask, np.tile(X, (4, 1, 1)))],
        lambda shapes, X: np.concatenate([shape.points for shape in shapes[1:]]),
    ),
    "match": (
        masks,
        lambda X: pb.match(*map(pb.Shape.from_mask, X[:2])),
        lambda match, X: match.field,
    ),
    "shape_classifier": (
        masks,
        lambda X: pb.ShapeClassifier().fit(X[::3], LABELS[:2]),
        lambda classifier, X: classifier.predict_proba(X),
    ),
    "mean_modes": (
        masks,
        lambda X: pb.MeanModes(1, ("translation",)).fit(X),
        lambda model, X: model.transform(X),
    ),
    "segmenter": (
        masks,
        lambda X: pb.Segmenter().fit(X, X),
        lambda segmenter, X: segmenter.segment(X[1], box=(6, 5, 13, 15)),
    ),
    "shape_metric": (
        masks,
        lambda X: pb.ShapeMetric(n_modes=2).fit([X]),
        lambda metric, X: metric.at(X[1]).variances,
    ),
    "motion_classifier": (
        masks,
        lambda X: pb.MotionClassifier(["width", "bands"]).fit([X, X.mT], LABELS[:2]),
        lambda classifier, X: classifier.kneighbors([X[1:]], 2)[0],
    ),
}


def main():
    for name, (make_input, fit, use) in KINDS.items():
        if (FOLDER / f"{name}.pb").exists():
            continue
        X = make_input()
        fitted = fit(X)
        pb.save(fitted, FOLDER / f"{name}.pb")
        np.savez_compressed(FOLDER / f"{name}.npz", input=X, output=use(fitted, X))


if __name__ == "__main__":
    main()
