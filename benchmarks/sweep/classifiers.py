"""Classifying recordings of 6 channels. Sizes count recordings, or windows of one."""

from functools import cache

import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import balanced_accuracy_score, confusion_matrix
from sklearn.model_selection import cross_val_predict

import pullback as pb
from sweep.cases import Case, Peer
from sweep.inputs import SAMPLES, labels, recordings, six_channels


def mini_rocket():
    from aeon.classification.convolution_based import MiniRocketClassifier

    return MiniRocketClassifier(random_state=0)


def rocket_features(X):
    from aeon.transformations.collection.convolution_based import MiniRocket

    return MiniRocket(random_state=0).fit_transform(X)


@cache
def fitted(make):
    return make().fit(six_channels(100), labels(100))


@cache
def table(count):
    return pb.ModelBank().fit_transform(six_channels(count))


def evaluation(count):
    y, cases = labels(count), np.arange(count)
    guesses = {"guess": np.random.default_rng(0).permutation(y)}
    return pb.Evaluation("generated", np.arange(4), cases, cases % 5, cases // 10, y, guesses)


def scikit_learn_scores(result):
    pair = result.truth, result.predictions["guess"]
    return confusion_matrix(*pair), balanced_accuracy_score(*pair)


PREDICTING = Peer(
    "MiniRocket predict", lambda X: fitted(mini_rocket).predict(X), 100, inputs=six_channels
)

CASES = [
    Case(
        "`ModelBank.fit_transform`",
        100,
        six_channels,
        pb.ModelBank().fit_transform,
        Peer("MiniRocket", rocket_features),
    ),
    Case(
        "`DiscriminantMap.fit`",
        100,
        table,
        lambda rows: pb.DiscriminantMap().fit(rows, labels(len(rows))),
        Peer(
            "scikit-learn KernelRidge, nothing tuned",
            lambda rows: KernelRidge(kernel="rbf").fit(rows, np.eye(4)[labels(len(rows))]),
        ),
    ),
    Case(
        "`DynamicsClassifier.fit`",
        100,
        six_channels,
        lambda X: pb.DynamicsClassifier().fit(X, labels(len(X))),
        Peer("MiniRocket", lambda X: mini_rocket().fit(X, labels(len(X)))),
    ),
    *(
        Case(
            f"`DynamicsClassifier.{method}`",
            100,
            six_channels,
            lambda X, method=method: getattr(fitted(pb.DynamicsClassifier), method)(X),
            PREDICTING,
        )
        for method in ("predict", "kneighbors", "transform")
    ),
    Case(
        "`timelines` and `Timeline.merged`",
        100,
        lambda n: np.hstack(six_channels(n))[None],
        lambda X: pb.timelines(fitted(pb.DynamicsClassifier), X, SAMPLES, SAMPLES)[0].merged(),
        PREDICTING,
    ),
    Case(
        "`evaluate`, 1 channel, with three baselines",
        50,
        recordings,
        lambda X: pb.evaluate(X, labels(len(X))),
        Peer("MiniRocket alone", lambda X: cross_val_predict(mini_rocket(), X, labels(len(X)))),
    ),
    Case(
        "`Evaluation`, its scores",
        10_000,
        evaluation,
        lambda result: (result.confusion(), result.balanced_accuracy(), result.interval()),
        Peer("scikit-learn, with no interval", scikit_learn_scores),
    ),
]
