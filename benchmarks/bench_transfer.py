"""New people, loads and views: groups, adaptation and enrolment."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np
from bench_motion import DRIFT
from harness import DATA, Figure, benchmark, seconds
from series import load_split

import pullback as pb
from pullback.datasets.treadmill import VIEWS


def halves(name):
    """(X, y, groups, is_training) for each half of the people or loads in turn."""
    with np.load(DATA / ("series" if name == "cwru_bearing" else "jobs") / f"{name}.npz") as file:
        X, y = file["X"], file["y"]
        groups = np.unique(file["load" if "load" in file else "person"], return_inverse=True)[1]
    first = groups < 2 if name == "cwru_bearing" else groups % 2 == 0
    X = X[:, :, 300:700] if name == "emg_holds" else X
    return [(X, y, groups, first), (X, y, groups, ~first)]


def new_groups(name):
    """Yield a classifier, its training cases, and the cases of a group that it has not seen."""
    for X, y, groups, train in halves(name):
        classifier = pb.DynamicsClassifier().fit(X[train], y[train], groups[train])
        for group in np.unique(groups[~train]):
            yield classifier, (X[train], y[train]), (X[groups == group], y[groups == group])


@benchmark
def adaptation():
    rng = np.random.default_rng(0)
    for name in ("emg_holds", "sports_arm", "cwru_bearing"):
        errors = defaultdict(list)
        for classifier, _, (X, y) in new_groups(name):
            before = classifier.predict(X) != y
            batches = [("the whole group", np.arange(len(y)))]
            batches += [("one class", np.flatnonzero(y == each)) for each in np.unique(y)]
            for _ in range(8):
                classes = rng.permutation(np.unique(y))
                batches += [
                    ("two classes", np.flatnonzero(np.isin(y, classes[:2]))),
                    ("five cases", rng.permutation(len(y))[:5]),
                ]
            for kind, batch in batches:
                after = classifier.adapt(X[batch]).predict(X) != y
                errors[kind].append(
                    [e.mean() for e in (after[batch], before[batch], after, before)]
                )
        means = {kind: np.mean(values, axis=0) for kind, values in errors.items()}
        after, before, *_ = means.pop("the whole group")
        work = f"{name}: errors on a new group, adapted without labels"
        yield Figure(work, f"{after:.1%}", f"not adapted: {before:.1%}")
        worst = max(100 * max(each[::2] - each[1::2]) for each in means.values())
        work = "the same from one class, two, or five cases: worst change, in the batch or group"
        yield Figure(work, f"{worst:+.1f} points")


@benchmark
def peers():
    from aeon.classification.convolution_based import MiniRocketClassifier
    from pyriemann.estimation import TimeDelayCovariances
    from pyriemann.tangentspace import TangentSpace
    from sklearn.linear_model import LogisticRegression

    for name in ("emg_holds", "sports_arm", "cwru_bearing"):
        errors = []
        for X, y, groups, train in halves(name):
            matrices = TimeDelayCovariances(4, "oas").fit_transform(X.astype(float))
            # Each group's tangent space at its own mean is what re-centring gives.
            order = np.argsort(np.argsort(groups, kind="stable"))
            tangents = [
                TangentSpace().fit_transform(matrices[groups == g]) for g in np.unique(groups)
            ]
            tangents = np.concatenate(tangents)[order]
            fitted = [
                (pb.DynamicsClassifier().fit(X[train], y[train], groups[train]), X),
                (pb.DynamicsClassifier().fit(X[train], y[train]), X),
                (LogisticRegression(max_iter=1000).fit(tangents[train], y[train]), tangents),
                (MiniRocketClassifier(random_state=0).fit(X[train], y[train]), X),
            ]
            errors.append([1 - model.score(cases[~train], y[~train]) for model, cases in fitted])
        grouped, plain, recentred, rocket = np.mean(errors, axis=0)
        yield Figure(
            f"{name}: errors on new groups, fitted with groups; without",
            f"{grouped:.1%}; {plain:.1%}",
            f"pyRiemann re-centred on each group: {recentred:.1%}; MiniRocket: {rocket:.1%}",
        )


@benchmark
def few_labels():
    errors = []
    for classifier, (X_old, y_old), (X, y) in new_groups("emg_holds"):
        for cycle in range(2):
            given = np.isin(np.arange(len(y)), [np.flatnonzero(y == c)[cycle] for c in set(y)])
            everything = np.concatenate([X_old, X[given]]), np.concatenate([y_old, y[given]])
            fitted = (
                classifier.adapt(X[given], y[given]),
                pb.DynamicsClassifier().fit(X[given], y[given]),
                pb.DynamicsClassifier().fit(*everything),
            )
            errors.append([1 - each.score(X[~given], y[~given]) for each in fitted])
    adapted, alone, refitted = np.mean(errors, axis=0)
    yield Figure(
        "emg_holds, adapted with one labelled hold a gesture: errors",
        f"{adapted:.1%}",
        f"trained on those alone: {alone:.1%}; refitted on everything: {refitted:.1%}",
    )


@benchmark
def enrolment():
    for name in ("walker_id", "har_gait_id"):
        X, y, *test = load_split(name)
        is_even = np.unique(y, return_inverse=True)[1] % 2 == 0
        refit = partial(pb.DynamicsClassifier().fit, X, y)
        enrolments = [
            partial(pb.DynamicsClassifier().fit(X[half], y[half]).enroll, X[~half], y[~half])
            for half in (is_even, ~is_even)
        ]
        yield Figure(
            f"{name}: metric from half of the people, the others enrolled",
            f"{np.mean([each().score(*test) for each in enrolments]):.1%}",
            f"refitted: {refit().score(*test):.1%}",
            f"{seconds(refit) / seconds(enrolments[0]):.1f}×",
        )


def walks_in_views(people, takes):
    """(sequences, person, take, view): each walk has its own style and faults."""
    design = np.array([(p, t, v) for p in people for t in range(takes) for v in VIEWS])
    sequences = []
    for case, (person, _, view) in enumerate(design.tolist()):
        rng, walker = np.random.default_rng([person, case]), pb.Walker.person(2000 + person)
        style = {name: rng.normal(getattr(walker, name), drift) for name, drift in DRIFT.items()}
        seed = int(rng.integers(1 << 30))
        masks = replace(walker, **style).masks(50, view=view, size=96, seed=seed)
        sequences.append(pb.spoil_masks(masks, seed=seed))
    return np.fromiter(sequences, object), *design.T


@benchmark
def gait_across_views():
    X, person, _, _ = walks_in_views(range(30), 1)
    classifier = pb.MotionClassifier().fit(list(X), person)
    X, person, take, view = walks_in_views(range(30, 50), 2)
    same, across = [], []
    for each in VIEWS:
        given = (take == 0) & (view == each)
        enrolled = classifier.enroll(list(X[given]), person[given], replace=True)
        right = enrolled.predict(list(X[take == 1])) == person[take == 1]
        same.append(right[view[take == 1] == each].mean())
        across.append(right[view[take == 1] != each].mean())
    yield Figure(
        "20 new generated people enrolled from one noisy walk: same view; the five others",
        f"{np.mean(same):.1%}; {np.mean(across):.1%}",
    )
