"""DynamicsClassifier against the random-convolution classifiers, on the nine sets."""

import time

import numpy as np
from harness import Figure, benchmark, duration, speed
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


def compared(peer_name, make_peer):
    # Both compile here: the peer has one kernel for a single channel and another for several.
    for name in ("acsf1", "basic_motions"):
        scored(make_peer, name, True)
        scored(pb.DynamicsClassifier, name)
    ours = np.array([scored(pb.DynamicsClassifier, name) for name in SETS])
    peer = np.array([scored(make_peer, name, True) for name in SETS])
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

    yield from compared("MiniRocket", lambda: MiniRocketClassifier(random_state=0))


@benchmark
def multirocket():
    from aeon.classification.convolution_based import MultiRocketClassifier

    yield from compared("MultiRocket", lambda: MultiRocketClassifier(random_state=0))


@benchmark
def unlearned():
    accuracy = np.mean([scored(lambda: pb.DynamicsClassifier(learn=False), n)[0] for n in SETS])
    yield Figure("mean accuracy of the same models with no learned map", f"{accuracy:.2f}%")
