"""DynamicsClassifier against the random-convolution classifiers, on the nine sets."""

import tempfile
import time
from pathlib import Path

import numpy as np
from harness import Figure, allocated_megabytes, benchmark, duration, seconds, speed
from scipy.signal import lfilter
from series import SETS, load_split

import pullback as pb


def scored(make, name, pad_with_zeros=False):
    """(accuracy in %, CPU seconds to fit and predict)."""
    X, y, X_test, y_test = load_split(name)
    if pad_with_zeros:
        X, X_test = np.nan_to_num(X), np.nan_to_num(X_test)
    start = time.process_time()
    predicted = make().fit(X, y).predict(X_test)
    return 100 * np.mean(predicted == y_test), time.process_time() - start


def compared(peer_name, make_peer, runs):
    # Both compile here: the peer has one kernel for a single channel and another for several.
    for name in ("acsf1", "basic_motions"):
        scored(make_peer, name, True)
        scored(pb.DynamicsClassifier, name)
    ours = np.array([min(scored(pb.DynamicsClassifier, n) for _ in range(runs)) for n in SETS])
    peer = np.array([min(scored(make_peer, n, True) for _ in range(runs)) for n in SETS])
    for name, (a, a_time), (b, b_time) in zip(SETS, ours, peer, strict=True):
        yield Figure(
            name,
            f"{a:.1f}% in {duration(a_time)}",
            f"{peer_name}: {b:.1f}% in {duration(b_time)}",
            f"{b_time / a_time:.1f}×",
        )
    yield Figure(
        "mean accuracy", f"{ours[:, 0].mean():.2f}%", f"{peer_name}: {peer[:, 0].mean():.2f}%"
    )
    yield speed("fit and predict, nine sets", ours[:, 1].sum(), peer_name, peer[:, 1].sum())


@benchmark
def minirocket():
    from aeon.classification.convolution_based import MiniRocketClassifier

    yield from compared("MiniRocket", lambda: MiniRocketClassifier(random_state=0), 2)


@benchmark
def multirocket():
    from aeon.classification.convolution_based import MultiRocketClassifier

    yield from compared("MultiRocket", lambda: MultiRocketClassifier(random_state=0), 1)


@benchmark
def unlearned():
    accuracy = np.mean([scored(lambda: pb.DynamicsClassifier(learn=False), n)[0] for n in SETS])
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
def long_recordings():
    rng = np.random.default_rng(0)
    X = np.stack([lfilter([1], [1, -0.1 * (i % 2)], rng.normal(size=50_000)) for i in range(20)])
    classifier = pb.DynamicsClassifier().fit(X, np.arange(20) % 2)
    for samples in (5_000_000, 50_000_000):
        x = rng.standard_normal(samples, dtype=np.float32)
        time_taken = seconds(lambda x=x: classifier.predict([x]), repeats=1, warm_up=False)
        yield Figure(f"predict one recording of {samples:,} samples", duration(time_taken))
