"""Draw the pictures of the README and the manual from generated data.

Run `python examples/make_pictures.py [FOLDER]`; the folder is docs/images by default.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from scipy.signal import lfilter

import pullback as pb
from pullback.datasets.machines import machine_recordings
from pullback.report.learning import learning_panels

rng = np.random.default_rng(0)
machines = machine_recordings(240)
condition, held_out = machines.labels["condition"], np.arange(240) >= 120
*known, new = (pb.Walker.person(number).masks(seed=number) for number in range(6))
walking = pb.ShapeMetric().fit(known)
frames = [pb.Shape.from_mask(mask) for mask in new]
widest = max(range(len(frames) - 8), key=lambda number: frames[number].perimeter)
stride, later, passing = (frames[widest + step] for step in (0, 3, 8))


def overview() -> Figure:
    figure = Figure((13, 6.3), layout="constrained")
    top, bottom = figure.subfigures(2, 1, hspace=0.05)
    panels = learning_panels(machines, condition, held_out, n_jobs=1)
    for draw, ax in zip(panels, top.subplots(1, 4), strict=True):
        draw(ax=ax)
    left, right = bottom.subplots(1, 2, width_ratios=(4, 2.85))
    pb.plot.modes(walking.at(stride), 4, ax=left)
    pb.plot.correspondence(pb.match(stride, later), ax=right)
    style = {"x": 0.005, "ha": "left", "weight": "bold"}
    top.suptitle("Recordings: learn which differences matter", **style)
    bottom.suptitle("Shapes: learn how outlines move, and what goes where", **style)
    return figure


def models() -> Figure:
    figure = Figure((12, 6.4), layout="constrained")
    top, bottom = figure.subfigures(2, 1, height_ratios=(1.2, 1))
    left, right = top.subplots(1, 2, width_ratios=(2, 1))
    pitch = np.resize(["low", "middle", "high"], 150)
    angles = np.resize([1.0, 1.35, 1.7], 150) + rng.normal(0, 0.07, 150)
    radii = rng.uniform(0.45, 0.95, 150)
    ringing = pb.ARModels(np.column_stack([2 * radii * np.cos(angles), -(radii**2)]))
    metric = pb.PullbackMetric().fit(ringing, pitch)
    pb.plot.triangle(ringing, pitch, metric=metric, geodesics=[(3, 2)], ax=left)
    pb.plot.poles(ringing, pitch, ax=right)

    left, middle, right = bottom.subplots(1, 3)
    fitted = pb.fit_ar(machines, order=12)
    metric = pb.PullbackMetric().fit(fitted, condition)
    pb.plot.spectra(fitted, condition, rate=machines.rate, ax=left)
    pb.plot.weights(metric, fitted, rate=machines.rate, ax=middle).set_title("PullbackMetric")
    classifier = pb.DynamicsClassifier().fit(machines, condition)
    pb.plot.weights(classifier, by="family", ax=right).set_title("DynamicsClassifier")
    return figure


def neighbors() -> Figure:
    figure = Figure((11, 2.5), layout="constrained")
    classifier = pb.DynamicsClassifier().fit(machines[1:], condition[1:])
    (distances,), (found,) = classifier.kneighbors(machines[:1], 4)
    nearest = machines[1:][found]
    pb.plot.neighbors(machines[0], nearest, nearest.y, distances, ax=figure.add_subplot())
    return figure


def shapes() -> Figure:
    figure = Figure((12, 5.6), layout="constrained")
    top, bottom = figure.subfigures(2, 1)
    pb.plot.correspondence(walking.correspond(stride, passing), ax=top.add_subplot())
    left, right = bottom.subplots(1, 2, width_ratios=(3, 1))
    pb.plot.morph(walking.morph(stride, passing, steps=5), ax=left)
    truth = new[widest]
    image = truth + rng.normal(0, 0.5, truth.shape)
    corner, size = stride.points.min(axis=0) - 4, np.ptp(stride.points, axis=0) + 8
    box = (*corner.astype(int), *size.astype(int))
    found = pb.Segmenter().fit(np.concatenate(known)[::3]).segment(image, box=box)
    pb.plot.segmentation(image, found, truth=truth, box=box, ax=right)
    return figure


def timeline() -> Figure:
    def hums(poles: list[float]) -> np.ndarray:
        return np.hstack([lfilter([1], [1, -pole], noise.normal(size=(2, 700))) for pole in poles])

    noise, labels = np.random.default_rng(0), np.repeat(["rest", "walk", "run"] * 3, 700)
    cut = pb.windows([hums([0.9, 0.3, -0.6] * 3)], 100, events=labels)
    new = hums([0.3, 0.9, -0.6, 0.3, 0.9])
    new[0, 1600:1900] += 8 * np.sin(np.arange(300))
    classifier = pb.DynamicsClassifier().fit(cut, cut.y)
    (line,) = pb.timelines(classifier, [new], merge=True, reject=0.001)
    figure = Figure((11, 3.3), layout="constrained")
    pb.plot.timeline(line, new, rate=100, ax=figure.add_subplot())
    return figure


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "docs" / "images"
    folder.mkdir(exist_ok=True)
    for draw in (overview, models, neighbors, shapes, timeline):
        path = folder / f"{draw.__name__}.png"
        draw().savefig(path, dpi=110)
        # A palette makes the files a third of the size.
        Image.open(path).convert("RGB").quantize(256, kmeans=1).save(path)
        print(path)
