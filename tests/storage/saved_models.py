"""One small fitted object of each kind, with a way to get numbers out of it.

Run this file to save the kinds that models/ lacks. Files already there stand for users' files.
"""

from pathlib import Path

import numpy as np
import pandas as pd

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


def assessed(classifier, X):
    return np.column_stack(classifier.assess(X[:, :, ::-1])[1:])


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
    "dynamics_metric": (
        recordings,
        lambda X: pb.DynamicsMetric().fit(X),
        lambda metric, X: pb.pairwise_distances(X[:, :, ::-1], metric=metric),
    ),
    "novelty_detector": (
        recordings,
        lambda X: pb.NoveltyDetector().fit(X),
        lambda detector, X: detector.decision_function(X[:, :, ::-1]),
    ),
    "shape_novelty_detector": (
        masks,
        lambda X: pb.NoveltyDetector().fit(X),
        lambda detector, X: detector.decision_function(X[:, 8:]),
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
    "shape_trend": (
        masks,
        lambda X: pb.ShapeTrend().fit(range(len(X)), X),
        lambda trend, X: trend.predict([0.5])[0].points,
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
    "two_channel_classifier": (
        lambda: recordings().reshape(8, 2, 24),
        lambda X: pb.DynamicsClassifier().fit(X, LABELS),
        lambda classifier, X: classifier.kneighbors(X[:, :, ::-1], 3)[0],
    ),
    "unlearned_classifier": (
        lambda: recordings()[:, 0, :16],
        lambda X: pb.DynamicsClassifier(learn=False).fit(X, LABELS),
        lambda classifier, X: classifier.predict_proba(X[:, ::-1]),
    ),
    "model_bank": (recordings, lambda X: pb.ModelBank().fit(X), lambda bank, X: bank.transform(X)),
    "discriminant_map": (
        lambda: recordings()[:, 0],
        lambda X: pb.DiscriminantMap().fit(X, LABELS),
        lambda learned, X: learned.transform(X[:, ::-1]),
    ),
    "nonlinear_metric": (
        recordings,
        lambda X: pb.PullbackMetric(maps="nonlinear").fit(models(X), LABELS),
        learned,
    ),
    "recordings": (
        recordings,
        lambda X: pb.read_recordings(pd.DataFrame(X[:, 0]), layout="rows"),
        lambda kept, X: kept[1:].X,
    ),
    "timeline": (
        recordings,
        lambda X: pb.timelines(pb.DynamicsClassifier().fit(X, LABELS), X[:1], 40, 4)[0],
        lambda timeline, X: timeline.merged().probabilities,
    ),
    "evaluation": (
        recordings,
        lambda X: pb.evaluate(X, LABELS, folds=2),
        lambda result, X: result.confusion(),
    ),
    "shape_set": (
        masks,
        lambda X: pb.synthetic_walks(1, frames=2)[:1],
        lambda shapes, X: shapes.frames().masks(1).sum(axis=0),
    ),
    "diffusion_distance": (
        masks,
        lambda X: pb.DiffusionDistance().fit(X),
        lambda distance, X: pb.pairwise_distances(X, metric=distance),
    ),
    "shape_clustering": (
        masks,
        lambda X: pb.Clustering(2, metric="hausdorff").fit(X),
        lambda clustering, X: clustering.predict(X),
    ),
    "deformation_classifier": (
        masks,
        lambda X: pb.MotionClassifier(["deformation"], learn=False).fit([X, X.mT], LABELS[:2]),
        lambda classifier, X: classifier.predict_proba([X[1:]]),
    ),
    "adapted_classifier": (
        recordings,
        lambda X: pb.DynamicsClassifier().fit(X, LABELS).adapt(1.5 * X[:3]),
        assessed,
    ),
    "spatial_bank": (
        lambda: recordings().reshape(2, 16, 12),
        lambda X: pb.ModelBank(axes=[(0, 1, 2)]).fit(X),
        lambda bank, X: bank.transform(X[:, :, ::-1])[:, ::50],
    ),
    "windowed_classifier": (
        recordings,
        lambda X: pb.DynamicsClassifier().fit(pb.windows(X[:2], 12, 12), LABELS[:2].repeat(4)),
        lambda classifier, X: pb.timelines(classifier, X[2:3])[0].probabilities,
    ),
    "enrolled_motion_classifier": (
        masks,
        lambda X: pb.MotionClassifier(["bands"]).fit([X, X.mT], LABELS[:2]).enroll([X[:2]], ["c"]),
        lambda classifier, X: classifier.predict_proba([X[1:]]),
    ),
    "dynamics_regressor": (
        recordings,
        lambda X: pb.DynamicsRegressor().fit(X, X.std(axis=(1, 2))),
        lambda regressor, X: regressor.predict_interval(X[:, :, ::-1]),
    ),
    "shape_regressor": (
        masks,
        lambda X: pb.ShapeRegressor().fit(X, X.mean(axis=(1, 2))),
        lambda regressor, X: regressor.predict_interval(X[:, 6:]),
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
