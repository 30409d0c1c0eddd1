"""MotionClassifier on real and generated silhouettes, what each signal adds, and speed."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import DATA, Figure, benchmark, duration, printed_only, seconds, speed

import pullback as pb

VIDEO = Path("/usr/share/doc/opencv-doc/examples/data/vtest.avi")
# How much a person's style differs from one walk to the next.
DRIFT = {"period": 0.8, "stride": 0.012, "arm_swing": 0.06, "elbow_bend": 0.05, "lean": 0.012}


def weizmann():
    return pb.read_shapes(DATA / "shapes" / "weizmann_actions" / "labels.csv")


def noisy_walks(people=40, takes=4):
    """(sequences, person, take): walks left and right, each with its own style and faults."""
    sequences = []
    for case in range(people * takes):
        rng, walker = np.random.default_rng(case), pb.Walker.person(1000 + case // takes)
        style = {name: rng.normal(getattr(walker, name), drift) for name, drift in DRIFT.items()}
        view, frames = rng.normal(180 * (case % 2), 4), int(rng.integers(40, 70))
        masks = replace(walker, **style).masks(frames, view=view, size=96, seed=case)
        sequences.append(pb.spoil_masks(masks, seed=case))
    return sequences, *np.divmod(np.arange(people * takes), takes)


def scored(work, X, y, groups):
    result = pb.evaluate(X, y, groups=groups)
    right = {name: np.sum(labels == result.truth) for name, labels in result.predictions.items()}
    peers = f"mean silhouette: {right['mean_silhouette']}; no learning: {right['unlearned']}"
    return Figure(work, f"{right['learned']} of {len(y)}", peers)


@benchmark
def weizmann_actions():
    cases = weizmann()
    action, person = cases.labels["action"], cases.labels["person"]
    yield scored("Weizmann actions, one person left out", cases, action, person)


@benchmark
def weizmann_identity():
    cases = weizmann()
    action, person = cases.labels["action"], cases.labels["person"]
    yield scored("Weizmann identity, one action left out", cases, person, action)


@benchmark
def generated_identity():
    yield scored("identity of 40 generated people from three noisy walks", *noisy_walks())


@benchmark
@printed_only
def signals():
    """The table in docs/motion.md. Models are fitted once, and only the metric in each fold."""
    from pullback.learning.whitening import WithinClassMap, mirror_sq_distances

    kinds = ["width", "bands", "deformation", "occupancy", "edges"]
    default = list(pb.MotionClassifier().signals)
    choices = [[kind] for kind in kinds] + [default]
    choices += [[kind for kind in kinds if (kind in default) != (kind == other)] for other in kinds]
    right = [[] for _ in choices]
    real, (generated, person, take) = weizmann(), noisy_walks()
    actions = real.labels["action"], real.labels["person"]
    for X, tasks in ((real, [actions, actions[::-1]]), (generated, [(person, take)])):
        bank = pb.MotionBank(kinds).fit(X)
        tables = bank.transform_with_drift(X)
        kind_of = np.repeat(kinds, [len(each.shares) for each in bank.signals_])[bank.family_]
        for choice, counts in zip(choices, right, strict=True):
            table, drift = (each.compress(np.isin(kind_of, choice), axis=2) for each in tables)
            used, family = np.unique(bank.family_[np.isin(kind_of, choice)], return_inverse=True)
            for y, groups in tasks:
                codes, count = np.unique(y, return_inverse=True)[1], 0
                for held in np.unique(groups)[:, None] == groups:
                    learned = WithinClassMap.learned(
                        table[~held], drift[~held], codes[~held], family, bank.shares_[used]
                    )
                    squares = mirror_sq_distances(learned(table[held]), learned(table[~held]))
                    count += np.sum(codes[~held][squares.argmin(axis=1)] == codes[held])
                counts.append(f"{count}/{len(y)}")
    for choice, counts in zip(choices, right, strict=True):
        yield Figure(f"actions, identity, generated: {' + '.join(choice)}", ", ".join(counts))


@benchmark
@printed_only
def masks_to_prediction():
    import cv2

    cases = weizmann()
    X, y = [cases.masks(case) for case in range(30)], cases.labels["action"][:30]
    large = cv2.resize(pb.Walker().masks(1)[0].view(np.uint8), (400, 328))
    peer = seconds(lambda: [cv2.findContours(large, 3, cv2.CHAIN_APPROX_NONE) for _ in range(999)])
    default = pb.MotionClassifier().signals
    for name, chosen in (("default", default), ("with deformation", (*default, "deformation"))):
        classifier = pb.MotionClassifier(chosen).fit(X[10:], y[10:])
        ours = seconds(lambda fitted=classifier: fitted.predict(X[:10])) / sum(map(len, X[:10]))
        work = f"masks to prediction, a 180×144 frame, {name}"
        yield speed(work, ours, "OpenCV, tracing one 328×400 mask", peer / 999)


@benchmark
def video_to_silhouettes():
    import cv2

    if not VIDEO.exists():
        yield Figure("video to tracked silhouettes", "skipped: install Debian's opencv-doc")
        return
    frames, mixture = pb.open_frames(VIDEO), cv2.createBackgroundSubtractorMOG2()
    ours = seconds(lambda: sum(1 for _ in pb.silhouettes(frames)), 1, False) / frames.count
    peer = seconds(lambda: sum(mixture.apply(x).size for x in frames), 1, False) / frames.count
    work = "video to tracked silhouettes, a 768×576 frame"
    yield Figure(work, duration(ours), f"OpenCV MOG2, no tracking: {duration(peer)}")
