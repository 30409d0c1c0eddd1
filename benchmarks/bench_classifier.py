"""DynamicsClassifier against the random-convolution classifiers on real sets, and at scale."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from harness import Figure, allocated_megabytes, benchmark, duration, printed_only, seconds, speed
from other_series import OTHER_SETS
from scipy.signal import lfilter
from series import SETS, load_split

import pullback as pb


def scored(make, split, pad_with_zeros=False):
    """(accuracy in %, CPU seconds to fit and predict)."""
    X, y, X_test, y_test = split
    if pad_with_zeros:
        X, X_test = np.nan_to_num(X), np.nan_to_num(X_test)
    start = time.process_time()
    predicted = make().fit(X, y).predict(X_test)
    return 100 * np.mean(predicted == y_test), time.process_time() - start


def compared(peer_name, splits, runs):
    from aeon.classification import convolution_based

    make_peer = partial(getattr(convolution_based, f"{peer_name}Classifier"), random_state=0)
    # Both compile here: the peer has one kernel for a single channel and another for several.
    for channels in (1, 2):
        X, y = np.random.default_rng(0).random((8, channels, 40), np.float32), np.arange(8) % 2
        scored(make_peer, (X, y, X, y))
        scored(pb.DynamicsClassifier, (X, y, X, y))
    ours, peer = (
        np.array([min(scored(make, each, pad) for _ in range(runs)) for each in splits.values()])
        for make, pad in ((pb.DynamicsClassifier, False), (make_peer, True))
    )
    for name, (a, a_time), (b, b_time) in zip(splits, ours, peer, strict=True):
        yield Figure(
            name,
            f"{a:.1f}% in {duration(a_time)}",
            f"{peer_name}: {b:.1f}% in {duration(b_time)}",
            f"{b_time / a_time:.1f}×",
        )
    yield Figure(
        "mean accuracy", f"{ours[:, 0].mean():.2f}%", f"{peer_name}: {peer[:, 0].mean():.2f}%"
    )
    yield speed("fit and predict, all of them", ours[:, 1].sum(), peer_name, peer[:, 1].sum())


@benchmark
def minirocket():
    yield from compared("MiniRocket", {name: load_split(name) for name in SETS}, 2)


@benchmark
def multirocket():
    yield from list(compared("MultiRocket", {name: load_split(name) for name in SETS}, 1))[-2:]


@benchmark
def other_sets():
    yield from compared("MiniRocket", {name: load() for name, load in OTHER_SETS.items()}, 2)


@benchmark
@printed_only
def unlearned():
    fixed = partial(pb.DynamicsClassifier, learn=False)
    accuracy = np.mean([scored(fixed, load_split(name))[0] for name in SETS])
    yield Figure("mean accuracy of the same models with no learned map", f"{accuracy:.2f}%")


def _write_resonances(path, cases, seed):
    """A .npy of (cases, 6, 256) whose six classes differ slightly in one resonance."""
    rng = np.random.default_rng(seed)
    X = np.lib.format.open_memmap(path, "w+", np.float32, (cases, 6, 256))
    for start in range(0, cases, 6000):
        for label in range(6):
            some = X[start + label : start + 6000 : 6]
            some[:] = lfilter([1], [1, -0.9 - 0.04 * label, 0.6], rng.normal(size=some.shape))
    X.flush()
    return np.load(path, mmap_mode="r"), np.arange(cases) % 6


@benchmark
def many_recordings():
    for cases in (20_000, 200_000):
        with tempfile.TemporaryDirectory() as folder:
            X, y = _write_resonances(Path(folder, "train.npy"), cases, 0)
            X_test, y_test = _write_resonances(Path(folder, "test.npy"), cases, 1)
            with allocated_megabytes() as peak:
                start = time.process_time()
                classifier = pb.DynamicsClassifier().fit(X, y)
                fitted = time.process_time()
                accuracy = classifier.score(X_test, y_test)
                predicted = time.process_time()
        yield Figure(
            f"{cases:,} memory-mapped recordings of 6×256, and as many to predict",
            f"fit {duration(fitted - start)}, predict {duration(predicted - fitted)}, "
            f"{accuracy:.1%} right, {peak():,.0f} MB",
        )


@benchmark
@printed_only
def long_recordings():
    rng = np.random.default_rng(0)
    X = np.stack([lfilter([1], [1, -0.1 * (i % 2)], rng.normal(size=50_000)) for i in range(20)])
    classifier = pb.DynamicsClassifier().fit(X, np.arange(20) % 2)
    for samples in (5_000_000, 50_000_000):
        x = rng.standard_normal(samples, dtype=np.float32)
        time_taken = seconds(lambda x=x: classifier.predict([x]), repeats=1, warm_up=False)
        yield Figure(f"predict one recording of {samples:,} samples", duration(time_taken))


@benchmark
def many_channels():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((4500, 306, 128), dtype=np.float32), np.arange(4500) % 2
    # One class has a faint rhythm in ten of the channels.
    phases = rng.uniform(0, 2 * np.pi, (2250, 1, 1))
    X[y == 1, 100:110] += 0.15 * np.sin(0.6 * np.arange(128) + phases)
    with allocated_megabytes() as peak:
        start = time.process_time()
        classifier = pb.DynamicsClassifier().fit(X[:4200], y[:4200])
        fitted = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        pb.save(classifier, path := Path(folder, "model.pb"))
        size = path.stat().st_size / 1e6
    yield Figure(
        "4,200 recordings of 306×128",
        f"fit {duration(fitted - start)}, {classifier.score(X[4200:], y[4200:]):.1%} right, "
        f"{peak():,.0f} MB beyond the data, a model of {size:,.0f} MB",
    )
