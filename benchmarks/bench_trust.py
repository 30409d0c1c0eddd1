"""Whether the classifiers know when they do not know."""

import numpy as np
from bench_motion import noisy_walks
from harness import Figure, benchmark
from series import SETS, load_split
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

import pullback as pb


def spoiled(X):
    """The recordings with each of five faults."""
    rng, cases = np.random.default_rng(0), np.arange(len(X))
    lengths, present = np.isfinite(X[:, 0]).sum(axis=1), np.where(np.isnan(X), np.nan, 1)
    wild, dead = X.copy(), X.copy()
    wild[cases, rng.integers(X.shape[1], size=len(X)), rng.integers(lengths)] = -9999
    dead[:, 0] *= 0
    noise = 10 * np.nanstd(X, axis=(0, 2))[:, None] * rng.normal(size=X.shape) * present
    return {
        "one wild sample": wild,
        "units × 1,000": 1000 * X,
        "silence": 0 * X,
        "loud noise": X + noise,
        "a dead channel": dead,
    }


@benchmark
def confident_errors():
    shares = {}
    for name in SETS:
        X, y, X_test, y_test = load_split(name)
        classifier = pb.DynamicsClassifier().fit(X, y)
        for fault, cases in {"clean": X_test, **spoiled(X_test)}.items():
            labels, probabilities, _ = classifier.assess(cases)
            is_bad = (labels != y_test) & (probabilities.max(axis=1) > 0.9)
            shares.setdefault(fault, {})[name] = is_bad.mean()
    yield Figure(
        f"wrong at confidence over 0.9, worst of nine sets: {'; '.join(shares)}",
        "; ".join(f"{max(by_set.values()):.1%}" for by_set in shares.values()),
    )


@benchmark
def unseen_classes():
    areas = []
    for name in SETS:
        X, y, X_test, y_test = load_split(name)
        for unseen in np.unique(y)[:4]:
            found = pb.DynamicsClassifier().fit(X[y != unseen], y[y != unseen]).assess(X_test)
            scores = found.familiarity, found.probabilities.max(axis=1)
            areas.append([roc_auc_score(y_test != unseen, each) for each in scores])
    familiarity, confidence = np.mean(areas, axis=0)
    yield Figure(
        "AUC of familiarity between known and unseen classes, nine sets",
        f"{familiarity:.3f}",
        f"its confidence: {confidence:.3f}",
    )


@benchmark
def calibration():
    rejected, gaps = [], []
    for name in SETS:
        X, y, X_test, y_test = load_split(name)
        X, y = np.concatenate([X, X_test]), np.concatenate([y, y_test])
        familiarity, surplus = np.empty((2, len(y)))
        for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
            found = pb.DynamicsClassifier().fit(X[train], y[train]).assess(X[test])
            familiarity[test] = found.familiarity
            surplus[test] = found.probabilities.max(axis=1) - (found.labels == y[test])
        rejected.append(np.mean(familiarity < 0.05))
        gaps.append(surplus.mean())
    yield Figure(
        "known cases with familiarity under 0.05, five random folds of each of nine sets",
        f"{np.mean(rejected):.1%} ({min(rejected):.1%} to {max(rejected):.1%})",
    )
    yield Figure("the same: mean confidence less accuracy", f"{min(gaps):+.1%} to {max(gaps):+.1%}")


@benchmark
def strangers():
    walks, person, take = noisy_walks()
    enrolled = (person < 20) & (take < 3)
    classifier = pb.MotionClassifier().fit(
        [walks[k] for k in np.flatnonzero(enrolled)], person[enrolled]
    )
    found = classifier.assess([walks[k] for k in np.flatnonzero(~enrolled)])
    is_known = person[~enrolled] < 20
    sure = np.sum(found.probabilities[~is_known].max(axis=1) > 0.9)
    yield Figure(
        "generated walkers: AUC of familiarity between 20 enrolled people and 20 strangers",
        f"{roc_auc_score(is_known, found.familiarity):.3f}; {sure} of {np.sum(~is_known)} "
        f"strangers' walks have confidence over 0.9; {np.sum(found.familiarity[is_known] < 0.05)} "
        f"of {is_known.sum()} known ones have familiarity under 0.05",
    )


@benchmark
def more_data():
    rng = np.random.default_rng(0)

    def crops(X, y, count):
        cases, starts = rng.integers(len(X), size=count), rng.integers(X.shape[2] - 63, size=count)
        return np.stack([X[i, :, t : t + 64] for i, t in zip(cases, starts, strict=True)]), y[cases]

    X, y, X_test, y_test = load_split("har_gait_id")
    (X, y), test = crops(X, y, 10_000), crops(X_test, y_test, 4000)
    scores = [pb.DynamicsClassifier().fit(X[:n], y[:n]).score(*test) for n in (4096, 4097, 10_000)]
    yield Figure(
        "64-sample crops of har_gait_id: 4,096; 4,097; 10,000 training cases",
        "; ".join(f"{each:.1%}" for each in scores),
    )
