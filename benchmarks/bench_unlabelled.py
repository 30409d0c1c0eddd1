"""Learning without labels: the metric, clusters and alarms, beside Welch spectra and MiniRocket."""

import numpy as np
from harness import DATA, Figure, benchmark, seconds
from scipy.signal import welch
from scipy.stats import spearmanr
from series import SETS, load_split
from sklearn.cluster import AgglomerativeClustering
from sklearn.ensemble import IsolationForest
from sklearn.metrics import adjusted_rand_score, roc_auc_score

import pullback as pb
from pullback.io.inputs import as_recordings
from pullback.metrics.euclidean import squared_distances


def whole_set(name):
    X, y, new, new_y = load_split(name)
    return (
        np.concatenate([X, new]),
        np.concatenate([y, new_y]),
        np.arange(len(y) + len(new_y)) < len(y),
    )


def welch_spectra(X):
    cases = as_recordings(X)
    segment = min(256, int(cases.lengths.min()))
    return np.array([np.log(welch(case, nperseg=segment)[1] + 1e-12).ravel() for case in cases])


def mean_row(work, scores, form):
    """`scores` has a list of one value a set for each method; ours comes first."""
    (_, ours), *peers = scores.items()
    others = "; ".join(f"{name}: {np.mean(values):{form}}" for name, values in peers)
    return Figure(work, f"{np.mean(ours):{form}}", others)


def one_example_accuracy(points, y, is_known):
    rng, known = np.random.default_rng(0), np.flatnonzero(is_known)
    classes = np.unique(y[known])
    draws = [[rng.choice(known[y[known] == each]) for each in classes] for _ in range(20)]
    nearest = [squared_distances(points[~is_known], points[each]).argmin(axis=1) for each in draws]
    return np.mean(classes[nearest] == y[~is_known])


@benchmark
def one_example():
    scores = {"ours": [], "ModelBank": [], "Welch": []}
    for X, y, is_known in map(whole_set, SETS):
        fitted = pb.DynamicsMetric().fit(X[is_known]), pb.ModelBank().fit(X[is_known])
        tables = *(each.transform(X) for each in fitted), welch_spectra(X)
        for values, points in zip(scores.values(), tables, strict=True):
            values.append(one_example_accuracy(points, y, is_known))
    yield mean_row("nine sets, accuracy from one labelled example a class", scores, ".1%")


@benchmark
def clusters():
    given = {"ours": [], "Ward on ModelBank": [], "Ward on Welch": [], "AR models": []}
    unaided, labelled = {"ours": [], "AR models": []}, {"ours": []}
    for X, y, _ in map(whole_set, SETS):
        count, models = len(np.unique(y)), pb.fit_ar(X)
        ward = AgglomerativeClustering(count).fit_predict
        found = pb.Clustering().fit(X)
        labels = (
            pb.Clustering(count, found.metric_).fit_predict(X),
            ward(pb.ModelBank().fit_transform(X)),
            ward(welch_spectra(X)),
            pb.Clustering(count).fit_predict(models),
            found.labels_,
            pb.Clustering().fit_predict(models),
        )
        for values, each in zip([*given.values(), *unaided.values()], labels, strict=True):
            values.append(adjusted_rand_score(y, each))
        labelled["ours"].append(np.mean(y[found.typical_][found.labels_] == y))
    yield mean_row("nine sets, adjusted Rand index, the number of clusters given", given, ".3f")
    yield mean_row("nine sets, adjusted Rand index, the number not given", unaided, ".3f")
    yield mean_row(
        "nine sets, accuracy from labelling each cluster's typical case", labelled, ".1%"
    )


def novelty_aucs(name, departures):
    """Each of the first eight classes is normal in turn. `departures` maps two index arrays."""
    _, y, is_known = whole_set(name)
    new = np.flatnonzero(~is_known)
    normals = {each: np.flatnonzero(is_known & (y == each))[:200] for each in np.unique(y)[:8]}
    return np.mean([roc_auc_score(y[new] != c, departures(own, new)) for c, own in normals.items()])


@benchmark
def novelty():
    scores = {"ours": [], "Welch": []}
    for name in SETS:
        X = whole_set(name)[0]
        spectra = welch_spectra(X)

        def ours(own, new, X=X):
            return -pb.NoveltyDetector().fit(X[own]).score_samples(X[new])

        def nearest(own, new, spectra=spectra):
            return squared_distances(spectra[new], spectra[own]).min(axis=1)

        scores["ours"].append(novelty_aucs(name, ours))
        scores["Welch"].append(novelty_aucs(name, nearest))
    yield mean_row("nine sets, novelty AUC", scores, ".3f")
    worst = np.subtract(*scores.values()).argmin()
    own = {method: values[worst] for method, values in scores.items()}
    yield mean_row(f"the same on {SETS[worst]}, the worst against Welch", own, ".3f")


@benchmark
def novelty_by_minirocket():
    from aeon.transformations.collection.convolution_based import MiniRocket

    scores = {"nearest": [], "forest": []}
    for name in SETS:
        X = np.nan_to_num(whole_set(name)[0])
        kept = {}

        def features(own, new, X=X, kept=kept):
            if own[0] not in kept:
                rocket = MiniRocket(n_kernels=2_000, random_state=0).fit(X[own])
                kept[own[0]] = rocket.transform(X[own]), rocket.transform(X[new])
            return kept[own[0]]

        def nearest(own, new, features=features):
            return squared_distances(*features(own, new)).min(axis=0)

        def forest(own, new, features=features):
            known, tested = features(own, new)
            return -IsolationForest(random_state=0).fit(known).score_samples(tested)

        scores["nearest"].append(novelty_aucs(name, nearest))
        scores["forest"].append(novelty_aucs(name, forest))
    for method, name in (("nearest", "the nearest case"), ("forest", "an isolation forest")):
        peer = f"MiniRocket (2,000 features) with {name}: {np.mean(scores[method]):.3f}"
        yield Figure(f"nine sets, novelty AUC of a peer: {name}", "", peer)


@benchmark
def false_alarms():
    rates = {"all classes": [], "one class": []}
    for X, y, _ in map(whole_set, SETS):
        order = np.random.default_rng(0).permutation(len(y))
        for name, kinds in zip(
            rates, ([order], [order[y[order] == c] for c in np.unique(y)[:8]]), strict=True
        ):
            halves = [(np.sort(each[::2]), each[1::2]) for each in kinds]
            alarms = [pb.NoveltyDetector().fit(X[own]).predict(X[new]) < 0 for own, new in halves]
            rates[name].append(np.concatenate(alarms).mean())
    for name, values in rates.items():
        shown = f"{np.mean(values):.1%}; at most {max(values):.1%}"
        yield Figure(f"nine sets, false alarms at 1% on new cases, {name} normal", shown)
    with np.load(DATA / "series" / "har_activity.npz") as file:
        X, y, people, is_test = (file[name] for name in ("X", "y", "subject", "is_test"))
    for name, kinds in (("all classes", [y == y]), ("one class", y == np.unique(y)[:, None])):
        alarms = [
            pb.NoveltyDetector().fit(X[own], groups=people[own]).predict(X[new]) < 0
            for own, new in ((each & ~is_test, each & is_test) for each in kinds)
        ]
        work = f"har_activity, false alarms at 1% on new people, {name} normal"
        yield Figure(work, f"{np.concatenate(alarms).mean():.1%}")


@benchmark
def bearing_lives():
    with np.load(DATA / "jobs" / "bearing_lives.npz") as file:
        X, bearings, life = (file[name] for name in ("X", "bearing", "life"))
    scores, firsts = {"ours": [], "Welch": []}, []
    for bearing in np.unique(bearings):
        run, ages = X[bearings == bearing], life[bearings == bearing]
        normal, spectra = ages <= 0.1, welch_spectra(run)
        table = pb.NoveltyDetector().fit(run[normal]).monitor(run[~normal])
        peer = squared_distances(spectra[~normal], spectra[normal]).min(axis=1)
        for values, departures in zip(scores.values(), (table["departure"], peer), strict=True):
            values.append(spearmanr(ages[~normal], departures).statistic)
        firsts.append(ages[~normal][table["alarm"]].min(initial=np.inf))
    shown = (
        f"{np.count_nonzero(np.less(firsts, 1))} of 6, at {min(firsts):.0%} to {max(firsts):.0%}"
    )
    yield Figure("bearing_lives, first alarms before failure, and the life used by then", shown)
    yield mean_row("bearing_lives, rank correlation of the score with age", scores, ".3f")


@benchmark
def fitting_time():
    kinds = pb.DynamicsClassifier, pb.DynamicsMetric, pb.NoveltyDetector
    times = np.array(
        [
            [seconds(lambda kind=kind, X=X, y=y: kind(n_jobs=1).fit(X, y), 2) for kind in kinds]
            for X, y, *_ in map(load_split, SETS)
        ]
    )
    for kind, own in zip(kinds[1:], times.T[1:], strict=True):
        shown = f"{own.sum() / times[:, 0].sum():.2f}×; at most {max(own / times[:, 0]):.2f}×"
        yield Figure(f"nine sets, time of {kind.__name__}.fit over the classifier's", shown)
