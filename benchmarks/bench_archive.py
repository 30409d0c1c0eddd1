"""DynamicsClassifier on the UCR and UEA archives against published accuracies, and on EEG."""

import numpy as np
import pandas as pd
from bench_classifier import compared, scored
from harness import DATA, Figure, benchmark
from scipy.linalg import eigh
from scipy.stats import wilcoxon
from series import load_split
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import pullback as pb


def _published(archive):
    return 100 * pd.read_csv(DATA / "archive" / f"{archive}_published.csv", index_col="set")


def _against_published(archive):
    published = _published(archive)
    splits = (load_split(name, f"archive/{archive}") for name in published.index)
    ours = np.array([scored(pb.DynamicsClassifier, split)[0] for split in splits])
    for peer, theirs in published.items():
        # The tables are rounded, so a tie would otherwise count as a win or a loss.
        gains = (ours - theirs).round(2).dropna()
        yield Figure(
            f"mean accuracy on {len(gains)} {archive.upper()} sets",
            f"{ours[theirs.notna()].mean():.2f}%",
            f"{peer}, as published: {theirs.mean():.2f}%",
            f"{(gains > 0).sum()} wins, {(gains < 0).sum()} losses, "
            f"signed-rank p = {wilcoxon(gains).pvalue:.2g}",
        )


@benchmark
def ucr():
    yield from _against_published("ucr")


@benchmark
def uea():
    yield from _against_published("uea")


@benchmark
def ucr_minirocket():
    splits = {name: load_split(name, "archive/ucr") for name in _published("ucr").index}
    yield from list(compared("MiniRocket", splits, 2))[-2:]


def _csp_with_lda(X, y, X_test):
    """The log power of two common spatial patterns for each of two classes."""
    covariances, later = (np.array([np.cov(case) for case in each]) for each in (X, X_test))
    filters = eigh(covariances[y == y[0]].mean(axis=0), covariances.mean(axis=0))[1]
    filters = filters[:, [0, 1, -2, -1]]
    known, new = (np.log((each @ filters * filters).sum(axis=1)) for each in (covariances, later))
    return LinearDiscriminantAnalysis().fit(known, y).predict(new)


@benchmark
def motor_imagery():
    with np.load(DATA / "jobs" / "eeg_left_right.npz") as file:
        X, y, runs = file["X"], file["y"], file["run"]
    ours, peer = np.empty_like(y), np.empty_like(y)
    for held in (runs == run for run in np.unique(runs)):
        ours[held] = pb.DynamicsClassifier().fit(X[~held], y[~held]).predict(X[held])
        peer[held] = _csp_with_lda(X[~held], y[~held], X[held])
    yield Figure(
        "eeg_left_right, one run left out",
        f"{np.mean(ours == y):.1%}",
        f"CSP with LDA: {np.mean(peer == y):.1%}",
    )
