"""The public functions and the commands, on a small generated input and on one ten times as large.

Each case is a function of the size that returns the work to time. The ratio is that of the two
times: about 10 where the work is linear, and about 100 for all pairs.
"""

import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
from bench_startup import PULLBACK, waited
from harness import Figure, benchmark, duration, seconds
from PIL import Image
from scipy.signal import lfilter

import pullback as pb


@cache
def recordings(count, channels=1):
    noise = np.random.default_rng(count).normal(size=(count, channels, 700))
    return np.stack(
        [lfilter([1], [1, -0.3 * c, 0.5], x) for x, c in zip(noise, labels(count), strict=True)]
    )


def labels(count):
    return np.arange(count) % 4


@cache
def models(count, order=6, channels=1):
    return pb.fit_ar(recordings(count, channels), order)


@cache
def walks(count):
    return [pb.Walker.person(k % 4).masks(30, size=96, seed=k) for k in range(count)]


@cache
def shapes(count):
    return [pb.Shape.from_mask(mask) for mask in np.concatenate(walks(count // 30 + 1))[:count]]


@cache
def shape_metric():
    return pb.ShapeMetric().fit(walks(4))


def each(function, items):
    return lambda: [function(item) for item in items]


def pictures(count):
    masks = np.concatenate(walks(count // 30 + 1))[:count]
    noise = np.random.default_rng(0).normal(0, 15, masks.shape)
    return masks, np.clip(70 + 110 * masks + noise, 0, 255).astype(np.uint8)


def filling(count, with_frames):
    masks, frames = pictures(count + 1)
    keys = {k: masks[k] for k in range(0, count + 1, 5)}
    return partial(pb.fill_masks, keys, frames if with_frames else None)


def following(count):
    masks, frames = pictures(count)
    segmenter = pb.Segmenter().fit(walks(4))
    return lambda: list(segmenter.follow(frames, mask=masks[0]))


def paired(metric, order=6, channels=1):
    def work(count):
        a = models(count, order, channels)
        return partial(pb.paired_distances, a, a[::-1], metric)

    return work


def fitting(make, data, supervised=True):
    return lambda n: partial(make().fit, data(n), labels(n) if supervised else None)


def table(cases, clock):
    for work, small, prepare in cases:
        short, long = (clock(prepare(size)) for size in (small, 10 * small))
        times = f"{duration(short)}; {duration(long)}"
        yield Figure(f"{work}: {small:,}; {10 * small:,}", times, "", f"grows {long / short:.0f}×")


def in_process(cases):
    for work, small, prepare in cases:
        prepare(small)()
        yield from table([(work, small, prepare)], partial(seconds, repeats=1, warm_up=False))


@benchmark
def dynamics():
    fisher, six = pb.FisherDistance(), partial(recordings, channels=6)
    cases = [
        ("`fit_ar`, order chosen", 500, lambda n: partial(pb.fit_ar, recordings(n))),
        ("`fit_arma` (2, 1)", 100, lambda n: partial(pb.fit_arma, recordings(n), (2, 1))),
        ("`fit_state_space`, 6 channels", 30, lambda n: partial(pb.fit_state_space, six(n), 4)),
        ("`simulate`", 500, lambda n: partial(models(n).simulate, 700)),
        ("`spectrum`", 500, lambda n: partial(models(n).spectrum, np.linspace(0, 3, 128))),
        ("`poles`", 500, lambda n: models(n).poles),
        *(
            (f"paired `{name}`, AR(6)", 500, paired(name))
            for name in ("fisher", "log_spectral", "martin", "subspace_angles", "nu_gap", "gap")
        ),
        *(
            (f"paired `{name}`, VAR(2) of 3", 10, paired(name, 2, 3))
            for name in ("fisher", "log_spectral", "martin", "nu_gap", "gap")
        ),
        ("Fisher `nearest_neighbors`", 500, lambda n: partial(pb.nearest_neighbors, models(n))),
        ("Fisher `mean`", 50, lambda n: partial(fisher.mean, models(n))),
        ("Fisher `metric_tensor`", 500, lambda n: partial(fisher.metric_tensor, models(n))),
        ("`PullbackMetric`, no labels", 200, fitting(pb.PullbackMetric, models, False)),
        ("`PullbackMetric`, labels", 200, fitting(pb.PullbackMetric, models)),
        ("`Clustering`", 100, fitting(partial(pb.Clustering, 4), models, False)),
        ("`DistanceKernel`", 200, lambda n: partial(pb.DistanceKernel().fit_transform, models(n))),
        ("`DistanceEmbedding`", 50, fitting(pb.DistanceEmbedding, models, False)),
        ("`DynamicsClassifier`, 6 channels", 100, fitting(pb.DynamicsClassifier, six)),
        ("`evaluate`", 100, lambda n: partial(pb.evaluate, recordings(n), labels(n))),
    ]
    yield from in_process(cases)


@benchmark
def outlines():
    metric, first = shape_metric(), shapes(1)[0]
    cases = [
        ("`Shape.from_mask`", 100, lambda n: each(pb.Shape.from_mask, pictures(n)[0])),
        ("`to_mask`", 100, lambda n: each(lambda shape: shape.to_mask((96, 96)), shapes(n))),
        ("`match`, any two frames", 100, lambda n: each(partial(pb.match, first), shapes(n))),
        *(
            (
                f"all pairs, `{name}`",
                20,
                lambda n, m=name: partial(pb.pairwise_distances, shapes(n), None, m),
            )
            for name in ("elastic", "hausdorff", "symmetric_difference")
        ),
        ("`nearest_neighbors` of shapes", 100, lambda n: partial(pb.nearest_neighbors, shapes(n))),
        ("`MeanModes`", 100, fitting(pb.MeanModes, shapes, False)),
        ("`ShapeClassifier`", 100, fitting(pb.ShapeClassifier, shapes)),
        ("`ShapeMetric`, walks of 30", 10, fitting(pb.ShapeMetric, walks, False)),
        ("`at`", 20, lambda n: each(metric.at, shapes(n))),
        ("`correspond`", 20, lambda n: each(partial(metric.correspond, first), shapes(n))),
        ("`morph`, 10 steps", 10, lambda n: each(partial(pb.morph, first), shapes(n))),
        ("`fill_masks`, masks alone", 20, partial(filling, with_frames=False)),
        ("`fill_masks`, with frames", 20, partial(filling, with_frames=True)),
        ("`Segmenter.follow`", 5, following),
        ("`MotionClassifier`, walks of 30", 20, fitting(pb.MotionClassifier, walks)),
    ]
    yield from in_process(cases)


@benchmark
def commands():
    """Wall time of a new process on one core, with kernels already compiled."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def series(count):
            np.savez(folder / "series.npz", X=recordings(count), y=labels(count))
            return folder / "series.npz"

        def stack(images, file):
            pages = [Image.fromarray(image) for image in images]
            pages[0].save(folder / file, save_all=True, append_images=pages[1:])
            return folder / file

        def masks(count):
            return stack(pictures(count)[0], "masks.tif")

        def keys(count):
            return stack(
                pictures(count + 1)[0] & (np.arange(count + 1) % 5 == 0)[:, None, None], "keys.tif"
            )

        def command(*words):
            return lambda n: [*PULLBACK, *(w(n) if callable(w) else w for w in words)]

        model, out, one_core = folder / "model.pb", folder / "out", ("-j", "1")
        cases = [
            ("`info`, recordings", 200, command("info", series)),
            ("`fit --label`", 200, command("fit", series, "--label", "y", "-o", model, *one_core)),
            ("`predict`", 200, command("predict", model, series, *one_core)),
            ("`evaluate`", 100, command("evaluate", series, "--label", "y", *one_core)),
            ("`distances`", 50, command("distances", series, "-o", f"{out}.npy", *one_core)),
            ("`neighbors`", 200, command("neighbors", series, *one_core)),
            ("`cluster`", 100, command("cluster", series, "-k", "4", *one_core)),
            ("`fit`, frames", 100, command("fit", masks, "-o", model, *one_core)),
            ("`modes`", 10, command("modes", model, masks, "-o", f"{out}.png")),
            ("`match`", 10, command("match", masks, "--frames", "0", "3", "-o", f"{out}.png")),
            (
                "`morph`, steps",
                10,
                command(
                    "morph",
                    lambda _: masks(9),
                    "--frames",
                    "0",
                    "8",
                    "--steps",
                    str,
                    "-o",
                    f"{out}.gif",
                ),
            ),
            ("`fill`", 20, command("fill", keys, "-o", f"{out}.tif", "--overwrite")),
        ]
        yield from table(cases, partial(waited, repeats=2))
