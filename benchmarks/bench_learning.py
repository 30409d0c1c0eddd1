"""Learned against fixed distances by 1-NN, for docs/which-distance.md, and the cost of learning."""

import contextlib
import csv

import numpy as np
from harness import DATA, Figure, benchmark, duration, printed_only, seconds
from PIL import Image, ImageSequence
from series import SETS, load_split

import pullback as pb

CONTENDERS_ON_AR2 = {
    "Frobenius": "frobenius",
    "Fisher": "fisher",
    "printed": pb.PullbackMetric("fisher", "simplex", "printed_volume", regularization=0),
    "corrected": pb.PullbackMetric("fisher", "simplex", "volume", regularization=0),
    "default": pb.PullbackMetric(),
    "λ from labels": pb.PullbackMetric("fisher", "simplex", "neighbors"),
    "default from labels": pb.PullbackMetric(objective="neighbors"),
}


def one_model_each(name, channels):
    """(training models, labels, test models, labels), in the largest order that every case fits."""
    X, y, X_test, y_test = load_split(name)
    X = np.concatenate([X, X_test])[:, channels]
    for order in range(10 if X.shape[1] == 1 else 4, 0, -1):
        with contextlib.suppress(pb.InputError):
            models = pb.fit_ar(X, order)
            break
    return models[: len(y)], y, models[len(y) :], y_test


def accuracy(metric, models, y, test_models, y_test, labelled=True):
    if isinstance(metric, pb.PullbackMetric):
        metric = metric.fit(models, y if labelled else None)
    _, nearest = pb.nearest_neighbors(test_models, models, metric=metric)
    return 100 * np.mean(y[nearest[:, 0]] == y_test)


def row(title, scores):
    return Figure(
        title, " ".join(f"{score:.1f}" for score in scores), f"mean {np.mean(scores):.1f}"
    )


def nine_sets(channels, bases, fixed):
    splits = [one_model_each(name, channels) for name in SETS]
    yield Figure("1-NN accuracy in %", " ".join(SETS))
    for base in bases:
        learned = [accuracy(pb.PullbackMetric(base), *split) for split in splits]
        yield row(f"learned from labels, over {base}", learned)
    for name in fixed:
        yield row(name, [accuracy(name, *split) for split in splits])


@benchmark
@printed_only
def all_channels():
    """Takes minutes, nearly all of them for the log-spectral distance between 6-channel models."""
    yield from nine_sets(slice(None), ["chart"], ("chart", "frobenius", "martin", "log_spectral"))


@benchmark
@printed_only
def first_channel():
    fixed = "chart", "frobenius", "martin", "log_spectral", "subspace_angles", "nu_gap", "gap"
    yield from nine_sets(slice(1), ["chart", "log_spectral"], (*fixed, "fisher"))


@benchmark
@printed_only
def without_labels():
    """What each family costs against its base under the default objective."""
    splits = [one_model_each(name, slice(1)) for name in SETS]
    yield row("log_spectral", [accuracy("log_spectral", *split) for split in splits])
    for maps in ("simplex", "cyclic", "linear", "nonlinear"):
        metric = pb.PullbackMetric("log_spectral", maps)
        yield row(f"{maps}, volume", [accuracy(metric, *split, labelled=False) for split in splits])


def box_widths():
    """The width of each Weizmann silhouette's box, frame by frame, and the actions."""
    folder = DATA / "shapes" / "weizmann_actions"
    with (folder / "labels.csv").open() as file:
        cases = list(csv.DictReader(file))
    signals = []
    for case in cases:
        with Image.open(folder / case["path"]) as stack:
            filled = [np.asarray(page).any(axis=0) for page in ImageSequence.Iterator(stack)]
        signals.append([np.ptp(np.flatnonzero(columns)) + 1.0 for columns in filled])
    return [np.array(signal) for signal in signals], np.array([case["action"] for case in cases])


def ar2_tasks():
    yield "Weizmann actions", *box_widths()
    for name in ("har_activity", "epilepsy_wrist", "bonn_eeg", "cwru_bearing"):
        X, y, X_test, y_test = load_split(name)
        yield name, np.concatenate([X, X_test])[:, 0], np.concatenate([y, y_test])


@benchmark
@printed_only
def papers_method():
    """AR(2) with unit noise on one signal; 20 random splits, of at most 100 training cases."""
    yield Figure("1-NN accuracy in %", ", ".join(CONTENDERS_ON_AR2))
    table = []
    for name, X, y in ar2_tasks():
        models, rng = pb.fit_ar(X, 2).with_unit_noise(), np.random.default_rng(0)
        scores = []
        for _ in range(20):
            train, test = np.split(rng.permutation(len(y)), [min(100, len(y) // 2)])
            split = models[train], y[train], models[test], y[test]
            scores.append(
                [
                    accuracy(metric, *split, labelled="labels" in title)
                    for title, metric in CONTENDERS_ON_AR2.items()
                ]
            )
        table.append(np.mean(scores, axis=0))
        yield Figure(name, " ".join(f"{score:.1f}" for score in table[-1]))
    yield Figure("mean", " ".join(f"{score:.1f}" for score in np.mean(table, axis=0)))


@benchmark
@printed_only
def fitting_time():
    for name in ("bonn_eeg", "har_activity"):
        models, y, _, _ = one_model_each(name, slice(None))
        work = {
            "PullbackMetric from labels": lambda m=models, y=y: pb.PullbackMetric().fit(m, y),
            "PullbackMetric without labels": lambda m=models: pb.PullbackMetric().fit(m),
            "Clustering under chart": lambda m=models: pb.Clustering(6, "chart").fit(m),
        }
        for title, run in work.items():
            yield Figure(f"{title}, {models!r}", duration(seconds(run)))
