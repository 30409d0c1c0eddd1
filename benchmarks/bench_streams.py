"""Timelines, change points and live windows."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from harness import DATA, Figure, benchmark, duration, seconds, speed
from scipy.signal import lfilter
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import pullback as pb
from pullback.cli.app import run

WINDOW = 52


def people():
    """Each person's holds joined, as (samples, labels) of two cycles to train and two to test."""
    data = np.load(DATA / "jobs" / "emg_holds.npz")
    X, y, late = data["X"], data["y"], data["cycle"] >= 2
    for person in np.unique(data["person"]):
        halves = [(data["person"] == person) & (late == half) for half in (False, True)]
        yield [(np.hstack(X[half]), y[half].repeat(X.shape[2])) for half in halves]


def time_domain_features(X):
    """Hudgins' four: mean absolute value, waveform length, zero crossings, slope sign changes."""
    slopes = np.diff(X)
    crossings = [(each[..., 1:] * each[..., :-1] < 0).sum(axis=2) for each in (X, slopes)]
    return np.hstack([abs(X).mean(axis=2), abs(slopes).sum(axis=2), *crossings])


@benchmark
def gestures():
    ours, theirs, segments = [], [], []
    for (a, known), (b, truth) in people():
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            for name, x, y in (("a.csv", a, known), ("b.csv", b, truth)):
                table = pd.DataFrame(x.T).add_prefix("emg").assign(gesture=y)
                table.to_csv(name, index=False)
            run(f"fit a.csv --label gesture --window {WINDOW} -o m.pb -j 1".split())
            run(["predict", "m.pb", "b.csv", "-o", "found.csv", "-j", 1])
            found = pd.read_csv("found.csv")
        ours.append(np.mean(np.repeat(found.prediction, found.end - found.start) != truth))
        segments.append(len(found) / (1 + np.count_nonzero(np.diff(truth))))
        train, test = pb.windows([a], WINDOW, events=known), pb.windows([b], WINDOW)
        peer = LinearDiscriminantAnalysis().fit(time_domain_features(train.X), train.y)
        nearest = np.clip((np.arange(len(truth)) - WINDOW // 4) // (WINDOW // 2), 0, len(test) - 1)
        theirs.append(np.mean(peer.predict(time_domain_features(test.X))[nearest] != truth))
    work = "emg_holds joined, 12 people, by `fit --window 52` and `predict`"
    lda = f"time-domain features with LDA: {np.mean(theirs):.2%}"
    yield Figure(f"{work}: wrong samples", f"{np.mean(ours):.2%}", lda)
    yield Figure(f"{work}: segments for each true one", f"{np.mean(segments):.3f}")


def covering(true, found, length):
    """The mean, over samples, of their true segment's best overlap with a found one."""
    a, b = np.r_[0, true, length], np.r_[0, found, length]
    shared = (np.minimum(a[1:, None], b[1:]) - np.maximum(a[:-1, None], b[:-1])).clip(0)
    return np.diff(a) @ (shared / (np.diff(a)[:, None] + np.diff(b) - shared)).max(axis=1) / length


def changing_series():
    return [dict(np.load(path)) for path in sorted((DATA / "changes").glob("*.npz"))]


@benchmark
def change_points():
    series = changing_series()
    for title, published in (("unknown", "clasp"), ("given", "clasp_count_given")):
        scores = []
        for each in series:
            found = pb.change_points(each["x"], len(each["changes"]) if title == "given" else None)
            scores.append(covering(each["changes"], found, len(each["x"])))
        peer = f"ClaSP, as published: {np.mean([each[published] for each in series]):.3f}"
        yield Figure(f"covering of 38 TSSB series, count {title}", f"{np.mean(scores):.3f}", peer)


@benchmark
def change_point_speed():
    from claspy.segmentation import BinaryClaSPSegmentation

    series = [each["x"].astype(float) for each in changing_series()[::3]]
    BinaryClaSPSegmentation(n_jobs=1).fit_predict(series[0])
    ours = seconds(lambda: [pb.change_points(x) for x in series], repeats=1)
    peer = seconds(
        lambda: [BinaryClaSPSegmentation(n_jobs=1).fit_predict(x) for x in series], 1, False
    )
    yield speed("`change_points` in every third TSSB series", ours, "claspy", peer)


@benchmark
def false_changes():
    rng, quiet = np.random.default_rng(0), 0
    for trial in range(100):
        noise = rng.normal(size=(1 + 2 * (trial % 5 == 0), int(10 ** rng.uniform(2.7, 4.3))))
        quiet += not len(
            pb.change_points(lfilter([1], [1, -(0, 0.5, 0.9, -0.7)[trial % 4]], noise))
        )
    yield Figure("stationary noise of 500 to 20,000 samples: no change found", f"{quiet} of 100")


@benchmark
def long_change_points():
    rng = np.random.default_rng(0)
    pb.change_points(rng.normal(size=500))
    for count in (5, 50):
        poles = np.resize([0.6, 0, -0.6], count)
        x = np.concatenate([lfilter([1], [1, -pole], rng.normal(size=200_000)) for pole in poles])
        start = time.process_time()
        found = pb.change_points(x)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
        taken = duration(time.process_time() - start)
        score = covering(200_000 * np.arange(1, count), found, len(x))
        result = f"{taken}, {peak:.0f} MB in the process; {len(found)} found, covering {score:.4f}"
        yield Figure(f"{count - 1} changes in {len(x):,} samples", result)


@benchmark
def live_window():
    from aeon.classification.convolution_based import MiniRocketClassifier

    (samples, labels), (later, _) = next(people())
    cut = pb.windows([samples], WINDOW, 6, labels)[:2000]
    stream = pb.Stream(pb.DynamicsClassifier().fit(cut, cut.y), step=WINDOW)
    chunks = np.split(later[:, : 200 * WINDOW], 200, axis=1)
    ours = seconds(lambda: [stream.push(chunk) for chunk in chunks]) / 200
    rocket = MiniRocketClassifier(random_state=0).fit(cut.X, cut.y)
    peer = seconds(lambda: [rocket.predict(chunk[None]) for chunk in chunks[:20]]) / 20
    yield speed("one live window of 8×52, against 2,000", ours, "MiniRocket, one case", peer)


@benchmark
def whole_day():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((3, 8_640_000), np.float32)
    levels = np.resize(np.float32([1, 2, 4]), 1440).repeat(6000)
    x *= levels
    cut = pb.windows([x[:, :72_000]], 200, events=levels[:72_000].astype(int))
    classifier = pb.DynamicsClassifier().fit(cut, cut.y)
    batch = pb.windows([x[:, :500_100]], 200).X
    rate = seconds(lambda cases=batch: classifier.predict(cases), repeats=1) / len(batch)
    with tempfile.TemporaryDirectory() as folder:
        pb.save(classifier, Path(folder, "m.pb"))
        np.save(Path(folder, "day.npy"), x.T)
        del x, cut, batch, levels
        words = ["-m", "pullback", "predict", "m.pb", "day.npy", "-o", "found.csv", "-j", "1"]
        usage = os.wait4(subprocess.Popen([sys.executable, *words], cwd=folder).pid, 0)[2]
        segments = len(pd.read_csv(Path(folder, "found.csv")))
    work = "`predict` on a day of 3 channels at 100 Hz, 2 s windows"
    taken = (usage.ru_utime + usage.ru_stime) / 86_399
    yield speed(f"{work}: a window, with start-up", taken, "a batch in memory", rate)
    yield Figure(
        f"{work}: peak memory", f"{usage.ru_maxrss / 1e3:.0f} MB; {segments} of 1440 found"
    )
